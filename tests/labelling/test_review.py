"""The function, and what it shows."""

import inspect
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matchgauge as mg
from matchgauge.bundled import EXAMPLES
from matchgauge.labelling.fields import chosen_fields, differences, shown


@pytest.fixture
def path(tmp_path):
    (tmp_path / "sheet.csv").write_text("id_l,id_r,label\nsecret,b,\n")
    return tmp_path / "sheet.csv"


def test_its_help_is_that_of_the_function():
    assert list(inspect.signature(mg.review).parameters)[:2] == ["sheet", "fields"]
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
    widget._reply(widget, {"id": "1", "call": "open"}, [])
    [key] = replies[0]["keys"]
    path.unlink()
    widget._reply(widget, {"id": "2", "call": "answer", "key": key, "label": "yes"}, [])
    assert "No such file" in replies[1]["problem"]
    assert replies[1]["changed"] == {} and not path.exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.xlsx", "no such file"),
        ("plain.csv", "no column named label"),
        ("sheet.ods", r"Save it as \.xlsx or \.csv"),
        ("sheet.xlsx.gz", r"Save it as \.xlsx or \.csv"),
    ],
)
def test_what_cannot_be_labelled_is_refused_at_once(tmp_path, name, message):
    for present in ("plain.csv", "sheet.ods", "sheet.xlsx.gz"):
        (tmp_path / present).write_text("a,b\n1,2\n")
    with pytest.raises(mg.InputError, match=message):
        mg.review(tmp_path / name)


def test_a_frame_is_refused():
    with pytest.raises(mg.InputError, match="give its path"):
        mg.review(pd.DataFrame({"label": [""]}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": "pairs.csv"}, "pairs= goes with records="),
        ({"encoding": "cp1252"}, "encoding= goes with records="),
        ({"fields": ["nmae"]}, "no field 'nmae'. Give fields= some of 'id'"),
        ({"gazetteer": EXAMPLES / "painters.csv"}, "not drawn with this gazetteer"),
        ({"records": EXAMPLES / "patients.csv"}, "no column named entity"),
        ({"records": "r.csv", "gazetteer": "g.csv"}, "gazetteer= is for a sheet of placenames"),
    ],
)
def test_an_option_that_does_not_fit_the_sheet_is_refused(path, options, message):
    with pytest.raises(mg.InputError, match=message):
        mg.review(path, **options)


def test_a_sheet_of_records_needs_the_records_that_it_was_drawn_from(tmp_path):
    mg.sample_records(EXAMPLES / "patients.csv", size=3, out=(path := tmp_path / "e.csv"))
    with pytest.raises(mg.InputError, match=r"sheet of records\. Give them all as records="):
        mg.review(path)
    with pytest.raises(mg.InputError, match=r"records\.csv has no record 'p"):
        mg.review(path, records=EXAMPLES / "records.csv")
    with pytest.raises(mg.InputError, match="fields= must be given to RecordSearch"):
        mg.review(path, records=mg.RecordSearch(EXAMPLES / "patients.csv"), fields="town")


def lines(row, wanted=None):
    chosen, hidden = chosen_fields(list(row), wanted)
    return [(x["name"], len(x["sides"]), x["sign"]) for x in shown(row, chosen)], hidden


def test_beside_compared_fields_nothing_stands_alone_unless_it_is_chosen():
    row = {
        **{"id_l": "1", "id_r": "2", "town_r": "Ajo", "town_l": "Ajo", "born_l": "", "born_r": "7"},
        **dict.fromkeys(["entity_l", "entity_r", "tf_a_l", "tf_a_r", "p", "draw"], "9"),
    }
    compared = [("id", 2, ""), ("town", 2, "="), ("born", 2, "")]
    assert lines(row) == (compared, ["entity", "tf_a", "p"])
    assert lines(row, ["P", "town_r"]) == (
        [("p", 1, ""), compared[1]],
        ["id", "born", "entity", "tf_a"],
    )


def test_among_other_fields_scores_decisions_and_truths_are_left_out():
    leading = ["z_score", "selected", "truth", "true_match", "Match Weight", "gamma_town"]
    row = dict.fromkeys(["id_l", "id_r", "name.x", "name.y", *leading], "1")
    assert lines(row) == ([("id", 2, ""), ("name.x", 1, ""), ("name.y", 1, "")], leading)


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
