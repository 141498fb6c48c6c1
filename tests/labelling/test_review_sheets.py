"""Answers are saved in the right cell, and nothing else in the file changes."""

import csv
import io
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import matchgauge as mg
from matchgauge.labelling import sheets
from matchgauge.labelling.labels import LabelSheet
from matchgauge.tables.writing import write_table

PAIRS = pd.DataFrame(
    {
        "id_l": ["007", "7", "-x7Q", "1e5"],
        "id_r": ["a", "a", "b", "<c> & d"],
        "label": ["", "", "yes", ""],
        "draw": "opaque",
    }
)


def opened(path):
    sheet = LabelSheet(path)
    return sheet, list(sheet.view())


def labels(path):
    return [row["label"] for row in LabelSheet(path).view().values()]


def read(path):
    reader = partial(pd.read_excel, engine="openpyxl") if path.suffix == ".xlsx" else pd.read_csv
    return reader(path, dtype=str, keep_default_na=False)


def save(frame, path):
    (frame.to_excel if path.suffix == ".xlsx" else frame.to_csv)(path, index=False)


@pytest.fixture(params=["xlsx", "csv"])
def path(request, tmp_path):
    write_table(PAIRS, path := tmp_path / f"sheet.{request.param}")
    return path


def test_answers_are_saved_and_found_again(path):
    before, (sheet, keys) = read(path), opened(path)
    for key, label in zip([*keys[:2], keys[3]], ["yes", "no", "unsure"], strict=True):
        sheet.answer(key, label)
    assert read(path).equals(before.assign(label=["1", "0", "yes", "?"]))
    assert labels(path) == ["yes", "no", "yes", "unsure"]
    sheet.answer(keys[1], "", seen="no")
    assert read(path).equals(before.assign(label=["1", "", "yes", "?"]))


@pytest.mark.parametrize("ending", ["csv", "tsv", "csv.gz", "xlsx", "parquet"])
def test_every_format_that_we_write_takes_any_label(tmp_path, ending):
    write_table(PAIRS.assign(label=None, lat=1.5), path := tmp_path / f"sheet.{ending}")
    sheet, keys = opened(path)
    given = ["yes", "12", 'id:<a>, "b" & c', "unsure"]
    for key, label in zip(keys, given, strict=True):
        sheet.answer(key, label)
    assert labels(path) == given
    assert [row.cells[0] for row in sheet.rows.values()] == PAIRS["id_l"].tolist()


def test_a_label_changes_only_if_it_was_seen(path):
    sheet, keys = opened(path)
    for seen in ("", "unsure"):
        with pytest.raises(mg.InputError, match="Row 4 was labelled 'yes'"):
            sheet.answer(keys[2], "no", seen)
    sheet.answer(keys[2], "yes")
    assert read(path)["label"][2] == "yes"
    sheet.answer(keys[2], "no", seen="yes")
    assert read(path)["label"][2] == "0"


def test_an_answer_follows_its_pair_through_other_changes(path):
    sheet, keys = opened(path)
    edited = read(path).assign(label=["", "FALSE", "yes", ""], notes=["odd", "", "", "ask"])
    save(edited.iloc[::-1, ::-1], path)
    sheet.answer(keys[0], "unsure")
    edited.loc[0, "label"] = "?"
    assert read(path).equals(edited.iloc[::-1, ::-1].reset_index(drop=True))


def test_an_answer_never_goes_to_a_lookalike(path):
    sheet, keys = opened(path)
    save(read(path)[1:], path)
    before = path.read_bytes()
    with pytest.raises(mg.InputError, match="changed or removed"):
        sheet.answer(keys[0], "yes")
    assert path.read_bytes() == before


def test_a_drawn_pair_is_found_after_its_id_became_a_number(tmp_path):
    (path := tmp_path / "s.csv").write_text("id,label,draw\n007,,p\n7,,q\n")
    sheet, keys = opened(path)
    path.write_text("id;label;draw\n7;;q\n7;;p\n")
    sheet.answer(keys[0], "yes")
    assert path.read_text() == "id;label;draw\n7;;q\n7;1;p\n"


def test_equal_rows_are_labelled_one_by_one(tmp_path):
    (path := tmp_path / "s.csv").write_text("name,label\nAjo,\nAjo,\n")
    sheet, keys = opened(path)
    sheet.answer(keys[1], "no")
    assert path.read_text() == "name,label\nAjo,\nAjo,0\n"


def test_two_reviews_at_once_lose_nothing(tmp_path):
    write_table(pd.DataFrame({"id": range(6), "label": ""}), path := tmp_path / "s.xlsx")

    def work(first, label):
        sheet, keys = opened(path)
        for key in keys[first::2]:
            sheet.answer(key, label)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, (0, 1), ("no", "yes")))
    assert read(path)["label"].tolist() == [*"010101"]


@pytest.mark.parametrize("obstacle", ["~${}", ".~lock.{}#", ".{}.lock", "read-only"])
def test_a_file_that_is_not_ours_to_write_stays(path, obstacle):
    (sheet, keys), before = opened(path), path.read_bytes()
    if obstacle == "read-only":
        path.chmod(0o444)
    else:
        path.with_name(obstacle.format(path.name)).touch()
    with pytest.raises(mg.InputError, match=r"read-only|open in a spreadsheet|is saving it"):
        sheet.answer(keys[0], "yes")
    assert (path.read_bytes(), sheet.view()[keys[0]]["label"]) == (before, "")


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    (sheet, keys), before = opened(path), path.read_bytes()
    monkeypatch.setattr(sheets.os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        sheet.answer(keys[0], "yes")
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_save_during_ours_is_kept(path, monkeypatch):
    (sheet, keys), edits = opened(path), [read(path).assign(label=["", "no", "no", "no"])]
    monkeypatch.setattr(sheets.os, "fsync", lambda _: edits and save(edits.pop(), path))
    sheet.answer(keys[0], "yes")
    assert read(path)["label"].tolist() == ["1", "no", "no", "no"]
    assert list(path.parent.iterdir()) == [path]


def test_a_save_while_we_read_is_taken_in(path, monkeypatch):
    edits, read_rows = [read(path).assign(label=["", "no", "no", "no"])[::-1]], sheets._read

    def read_after_a_save(*what):
        if edits:
            save(edits.pop(), path)
        return read_rows(*what)

    monkeypatch.setattr(sheets, "_read", read_after_a_save)
    sheet, keys = opened(path)
    sheet.answer(keys[3], "yes")
    assert read(path)["label"].tolist() == ["no", "no", "no", "1"]


def test_rows_are_told_apart_after_their_columns_are_renamed(path):
    sheet, _ = opened(path)
    save(edited := read(path).rename(columns={"id_l": "a", "id_r": "b"}), path)
    sheet.reload()
    save(edited[::-1], path)
    sheet.answer(next(iter(sheet.view())), "no")
    assert read(path).set_index("a")["label"]["007"] == "0"


def test_an_edit_that_goes_astray_is_not_saved(tmp_path, monkeypatch):
    (path := tmp_path / "s.csv").write_text("id,label\na,\nb,\n")
    sheet, keys = opened(path)
    monkeypatch.setattr(sheet, "_edit", lambda *_: b"id,label\na,\nb,1\n")
    with pytest.raises(mg.InputError, match="would not read back"):
        sheet.answer(keys[0], "yes")
    assert path.read_text() == "id,label\na,\nb,\n"


def test_a_link_and_a_change_of_folder_keep_the_file(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    (link := path.with_stem("link")).symlink_to(path)
    sheet, keys = opened(link.name)
    monkeypatch.chdir(path.parent.parent)
    sheet.answer(keys[0], "yes")
    assert link.is_symlink() and read(path)["label"][0] == "1"


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ('\ufeff"i,d";label;x\r\n007;;"a\r\nb"\r\n\r\n;;\r\n  \r\n-x7Q;@;1,50\r\n', {}),
        ("id,label\n1,\n2,@", {"encoding": "utf-8-sig"}),
        ("id;label;x\rMüller;;€\r5' 7\";@;é\r", {"encoding": "cp1252"}),
        ('id\tlabel\n"open\t\nŁódź\t@\n', {"encoding": "utf-16"}),
        ("A title\n\nLabel,id\n,1\n@,2\n", {"header": 3}),
        ("A title, or two\nid;label\n1;\n2;@\n", {}),
        ("sep=;\nid;label\n1;\n2;@\n", {}),
        ("label,x\n1,,a\n2,@,b\n", {"row_names": True}),
    ],
)
def test_text_keeps_every_other_byte(tmp_path, text, settings):
    codec = settings.get("encoding", "utf-8")
    (path := tmp_path / "s.csv").write_bytes(text.replace("@", "").encode(codec))
    sheet, keys = opened(mg.File(path, **settings))
    sheet.answer(keys[-1], "yes")
    assert path.read_bytes() == text.replace("@", "1").encode(codec)


@settings(max_examples=15)
@given(st.lists(st.text('a,;"\n é', max_size=5), min_size=6, max_size=6), st.integers(0, 2))
def test_text_agrees_with_the_csv_module(tmp_path_factory, texts, chosen):
    def written(label):
        rows = [[i, texts[i], label * (i == chosen), texts[i + 3]] for i in range(3)]
        csv.writer(text := io.StringIO()).writerows([["id", "a", "label", "b"], *rows])
        return text.getvalue().encode()

    (path := tmp_path_factory.mktemp("text") / "s.csv").write_bytes(written(""))
    sheet, keys = opened(mg.File(path, quoted=True))
    sheet.answer(keys[chosen], "unsure")
    assert path.read_bytes() == written("?")


def parts(path):
    with ZipFile(path) as book:
        return {name: book.read(name) for name in book.namelist()}


@pytest.mark.parametrize(("name", "part"), [("first", 3), ("second round", 4)])
def test_a_workbook_keeps_everything_else(tmp_path, name, part):
    with xlsxwriter.Workbook(path := tmp_path / "s.xlsx") as book:
        hidden, _, *rounds = map(book.add_worksheet, ["old", "empty", "first", "second round"])
        for page in (hidden, *rounds):
            page.write_row("B2", ["id", "label", "sum"])
            page.write_column("B3", ["007", "008", "009"])
            page.write_blank("C3", None, book.add_format({"bold": True}))
            page.write_formula("D4", "=1+2", None, 3)
            page.write_comment("B3", "a comment")
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=first!$D$3:$D$5"})
        page.insert_chart("F1", chart)
        page.activate()
        hidden.hide()
    before, (sheet, keys) = parts(path), opened(mg.File(path, sheet=name))
    for key, label in zip(keys, ["yes", "unsure", "no"], strict=True):
        sheet.answer(key, label)
    after, changed = parts(path), f"xl/worksheets/sheet{part}.xml"
    for content in (before, after):
        content[changed] = re.sub(rb'<c r="C[345]"[^>]*?(/>|>.*?</c>)', b"", content[changed])
    assert after == before
    page = openpyxl.load_workbook(path, data_only=True)[name]
    assert [cell.value for cell in page["C"][2:]] == [1, "?", 0]
    assert page["C3"].font.bold and page["D4"].value == 3


def test_every_tab_of_a_sheet_is_shown_and_saved_in_its_own_place(tmp_path):
    tabs = {
        "legend": pd.DataFrame({"label": ["1"], "meaning": ["a match"]}),
        "Monday": PAIRS[:2],
        "Tuesday": PAIRS.iloc[2:, ::-1],
    }
    tabs["Monday"] = tabs["Monday"].assign(draw=["mg1:a", "mg1:b"])
    with pd.ExcelWriter(path := tmp_path / "s.xlsx") as book:
        for name, rows in tabs.items():
            rows.to_excel(book, sheet_name=name, index=False)
    sheet, keys = opened(path)
    assert [row.tab for row in sheet.rows.values()] == ["Monday"] * 2 + ["Tuesday"] * 2
    sheet.answer(keys[0], "no")
    sheet.answer(keys[3], "unsure")
    saved = pd.read_excel(path, None, engine="openpyxl", dtype=str, keep_default_na=False)
    assert [rows["label"].tolist() for rows in saved.values()] == [["1"], ["0", ""], ["yes", "?"]]


def test_a_formula_among_the_labels_stays(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "s.xlsx") as book:
        page = book.add_worksheet()
        page.write_column("A1", ["id", "a"])
        page.write_column("B1", ["label", "=1-1"])
    sheet, [key] = opened(path)
    with pytest.raises(mg.InputError, match="B2 holds a formula"):
        sheet.answer(key, "yes", seen="no")


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_reads_our_answers_and_we_go_on_after_it(tmp_path):
    write_table(PAIRS, path := tmp_path / "sheet.xlsx")
    sheet, keys = opened(path)
    sheet.answer(keys[0], "unsure")
    sheet.answer(keys[1], "no")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "out", path]
    subprocess.run(convert, cwd=tmp_path, check=True, timeout=300)
    (tmp_path / "out" / path.name).replace(path)
    sheet.answer(keys[3], "yes")
    assert read(path).equals(PAIRS.assign(label=["?", "0", "yes", "1"]))


SCORED = mg.datasets.EXAMPLES / "pairs.csv"


@pytest.mark.parametrize("kind", ["pairs", "placenames"])
def test_a_sorted_sheet_is_followed_as_it_was_drawn(tmp_path, kind):
    if kind == "pairs":
        drawn = mg.sample_pairs(SCORED, threshold=0.5, size=12)
    else:
        places = {"id": range(12), "name": [letter * 4 for letter in "abcdefghijkl"]}
        drawn = mg.sample_placenames(mg.match_placenames({"name": places["name"]}, places), size=12)
    save(drawn.sample(frac=1, random_state=1), path := tmp_path / "sorted.xlsx")
    sheet, keys = opened(path)
    for key in keys[:5]:
        sheet.answer(key, "yes")
    assert list(sheet.view()) == keys
    assert set(read(path).query("label != ''")["draw"]) == set(drawn["draw"][:5])


def test_the_next_step_fits_the_round(tmp_path):
    def step(*frames):
        save(pd.concat(frames), tmp_path / "s.csv")
        return LabelSheet(tmp_path / "s.csv").next_step("THIS")

    first = mg.sample_pairs(SCORED, threshold=0.5, size=10).assign(label=[0, 1] * 5)
    second = mg.sample_pairs(SCORED, labels=first, size=10)
    recheck = mg.sample_pairs(SCORED, labels=first, recheck=True)
    for whole in step(first), step(first, second):
        assert "estimate_linkage(pairs, THIS)" in whole and "At the end" in whole
    for later in step(second), step(recheck):
        assert "estimate_linkage(pairs, sheets), where sheets lists THIS and all before" in later
    assert "still due" in step(recheck) and "At the end" not in step(recheck)
    assert "no rows" in step(recheck[:0])
    assert "threshold=" in step(first.drop(columns="draw"))
    matches = mg.match_placenames({"name": ["Au"]}, {"id": [1, 2], "name": ["Au", "Au"]})
    assert "estimate" not in step(mg.sample_placenames(matches, pick="open"))
