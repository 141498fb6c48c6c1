"""The function, and what it shows."""

import inspect
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matchgauge as mg
from matchgauge.labelling.fields import differences, shown


@pytest.fixture
def path(tmp_path):
    (tmp_path / "sheet.csv").write_text("id_l,id_r,label\nsecret,b,\n")
    return tmp_path / "sheet.csv"


def test_its_help_is_that_of_the_function():
    assert list(inspect.signature(mg.review).parameters) == ["sheet"]
    assert "Parameters" in inspect.getdoc(mg.review)


def test_outside_jupyter_it_says_what_to_do(path):
    with pytest.warns(UserWarning, match="only in Jupyter.*spreadsheet"):
        widget = mg.review(path)
    assert "secret" not in str(widget.get_state())


def test_without_the_library_it_says_what_to_install(path, monkeypatch):
    monkeypatch.delitem(sys.modules, "matchgauge.labelling.widget", raising=False)
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(mg.InputError, match="pip install anywidget"):
        mg.review(path)


@pytest.mark.filterwarnings("ignore:mg.review shows only")
def test_a_fault_reaches_the_page(path, monkeypatch):
    widget, replies = mg.review(path), []
    monkeypatch.setattr(widget, "send", replies.append)
    widget._reply(widget, {"id": "1"}, [])
    [key] = replies[0]["pairs"]
    path.unlink()
    widget._reply(widget, {"id": "2", "key": key, "label": "yes", "seen": ""}, [])
    assert "No such file" in replies[1]["problem"]
    assert replies[1]["labels"] == {key: ""} and not path.exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.xlsx", "no such file"),
        ("plain.csv", "no column named label"),
        ("sheet.parquet", r"Save it as \.xlsx or \.csv"),
        ("sheet.csv.gz", r"Save it as \.xlsx or \.csv"),
    ],
)
def test_what_cannot_be_labelled_is_refused_at_once(tmp_path, name, message):
    for present in ("plain.csv", "sheet.parquet", "sheet.csv.gz"):
        (tmp_path / present).write_text("a,b\n1,2\n")
    with pytest.raises(mg.InputError, match=message):
        mg.review(tmp_path / name)


def test_a_frame_is_refused():
    with pytest.raises(mg.InputError, match="give its path"):
        mg.review(pd.DataFrame({"label": [""]}))


def test_fields_stand_side_by_side_or_alone_and_scores_are_left_out():
    row = {
        **{"id_l": "1", "id_r": "2", "town_r": "Ajo", "town_l": "Ajo", "area_l": "NM"},
        **{"born_l": "", "born_r": "1971", "score_l": "3", "score_r": "4", "match": "Ajo"},
        **dict.fromkeys(["Match Weight", "score", "gamma_town", "tf_a_l", "tf_a_r", "draw"], "9"),
    }
    assert [(x["name"], len(x["sides"]), x["sign"]) for x in shown(list(row.items()))] == [
        *[("id", 2, ""), ("town", 2, "="), ("area_l", 1, ""), ("born", 2, "")],
        *[("score", 2, "≠"), ("match", 1, "")],
    ]


@pytest.mark.parametrize(
    "marked",
    [
        ("Sm[i]th", "Sm[y]th"),
        ("12 [Mill] Lane", "12 [Station] Lane"),
        ("Ann [Marie ]Lee", "Ann Lee"),
        ("197[1]-03-04", "197[7]-03-04"),
    ],
)
def test_typos_are_marked_by_letter_and_the_rest_by_word(marked):
    sides = differences(*(text.replace("[", "").replace("]", "") for text in marked))
    assert tuple("".join(f"[{t}]" if m else t for t, m in side) for side in sides) == marked


@given(st.text("ab é\n-", max_size=12), st.text("ab é\n-", max_size=12))
def test_the_pieces_are_the_texts_and_what_is_not_marked_is_shared(left, right):
    sides = differences(left, right)
    assert ["".join(text for text, _ in side) for side in sides] == [left, right]
    one, other = ("".join(text for text, differs in side if not differs) for side in sides)
    assert one == other
