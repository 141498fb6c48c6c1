"""Every format gives the same table, and a folder only its own parts."""

import csv
import datetime
import io
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchgauge import File, InputError
from matchgauge.tables.reading import read_table

VALUES = {"id": ["007", 'é, "x"', "2020-01-02"], "score": [0.1, 2.5, -3.0]}
FRAME = pd.DataFrame(VALUES)


def values(source):
    table = read_table(source)
    return table.fetch({"id": table.find(["id"])}, {"score": table.find(["score"])}).to_pydict()


def zstd(path):
    with pa.output_stream(path, compression="zstd") as stream:
        stream.write(FRAME.to_csv().encode())


WRITERS = {
    **dict.fromkeys(("t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.csv.zip"), FRAME.to_csv),
    "t.csv.zst": zstd,
    "t.tsv": lambda path: FRAME.to_csv(path, sep="\t"),
    "t.parq": FRAME.to_parquet,
    "t.feather": FRAME.to_feather,
    "t.xlsx": FRAME.to_excel,
    "t.json": lambda path: FRAME.to_json(path, orient="records"),
    "columns.json.gz": FRAME.to_json,
    "t.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.dta": lambda path: FRAME.astype({"score": "float32"}).to_stata(path, version=118),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert values(tmp_path / name) == VALUES


CELL = st.text('ab,;\t"\n é', max_size=5).map(lambda text: f"<{text}>")


@settings(max_examples=30)
@given(st.lists(st.tuples(CELL, CELL), max_size=4), st.sampled_from(",;\t"))
def test_text_is_what_the_standard_library_wrote(tmp_path_factory, rows, separator):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "written.txt"
    csv.writer(text, delimiter=separator).writerows([("a", "b"), *rows])
    path.write_bytes(text.getvalue().encode())
    for file in (File(path), File(path, quoted=True)):
        try:
            found = read_table(file).to_arrow().to_pylist()
        except InputError as error:
            assert not file.quoted
            assert "quoted=True" in str(error)
        else:
            assert [tuple(row.values()) for row in found] == rows


def test_quotation_marks_between_tabs_are_text(tmp_path):
    notes = ['"tall form', '"Old Mill" meadow', 'stem 12"']
    (tmp_path / "t.tsv").write_text("n\tnote\n" + "".join(f"1\t{note}\n" for note in notes))
    assert read_table(tmp_path / "t.tsv").to_arrow()["note"].to_pylist() == notes


def test_rows_keep_their_order_and_numbers_across_blocks(tmp_path):
    rows = [f"{i},{'x' * 500}" for i in range(12_000)]
    (tmp_path / "t.csv").write_text("\n".join(["n,note", *rows[:9000], "", "  ", *rows[9000:]]))
    table = read_table(tmp_path / "t.csv")
    assert table.fetch({}, {"n": table.columns[0]})["n"].to_pylist() == list(range(12_000))
    assert table.place(table.columns[0], 11_000).endswith("row 11004")


def write_parts(folder, suffix, parts):
    for name, frame in parts.items():
        path = folder / f"{name}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        (frame.to_csv if suffix == ".csv" else frame.to_parquet)(path, index=False)
    return folder


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_folder_is_its_parts_and_no_leftovers(tmp_path, suffix):
    parts = {
        "k=a%20b/part-0": pd.DataFrame({"id": [7], "score": [1]}),
        "k=c/part-0": pd.DataFrame({"score": [0.6], "id": [8.0]}).astype({"score": "float32"}),
        "k=c/part-1": pd.DataFrame({"id": ["x"], "score": [0.3]}),
        **dict.fromkeys(("_temporary/0/part-0", "k=c/.part-1", ".ipynb_checkpoints/a"), FRAME),
    }
    folder = write_parts(tmp_path / "score=0.5" / "t", suffix, parts)
    (folder / "_SUCCESS").touch()
    eight = "8.0" if suffix == ".csv" else "8"
    assert values(folder) == {"id": ["7", eight, "x"], "score": [1, 0.6, 0.3]}
    assert read_table(folder).to_arrow()["k"].to_pylist() == ["a b", "c", "c"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_folders_that_are_no_table(tmp_path, suffix):
    write_parts(tmp_path, suffix, {"a": FRAME, "b": FRAME[["id"]]})
    with pytest.raises(InputError, match="no parts of one table"):
        read_table(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        read_table(tmp_path)


def test_an_archive_holds_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("export/t.json", FRAME.to_json())
        archive.writestr("__MACOSX/export/._t.json", "\0")
    assert values(tmp_path / "t.zip") == VALUES
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("other.csv", "id\n")
    with pytest.raises(InputError, match="holds 2 files"):
        read_table(tmp_path / "t.zip")


def test_dates_that_a_spreadsheet_cannot_give(tmp_path):
    born = [datetime.date(1950, 3, 1), datetime.date(1850, 3, 1), datetime.date(1861, 7, 9)]
    FRAME.assign(born=born).to_excel(tmp_path / "t.xlsx", index=False, engine="openpyxl")
    assert values(tmp_path / "t.xlsx") == VALUES
    with pytest.raises(InputError, match="column 'born', row 3: a date before 1900"):
        read_table(tmp_path / "t.xlsx").to_arrow()


def test_another_sheet_under_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["this book"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", startrow=2, index=False)
        pd.DataFrame({"A title": []}).to_excel(book, sheet_name="Data", index=False)
    for file, advice in (
        (File(tmp_path / "t.xlsx"), "sheet='Data'"),
        (File(tmp_path / "t.xlsx", sheet="Data"), "header=3"),
    ):
        with pytest.raises(InputError, match=advice):
            read_table(file).role("id", ["id"])
    assert values(File(tmp_path / "t.xlsx", sheet="Data", header=3)) == VALUES


@pytest.mark.parametrize(("decimal", "count"), [("comma", 2000), ("point", 2)])
def test_a_count_that_could_be_in_thousands(tmp_path, decimal, count):
    (tmp_path / "t.csv").write_text("id;score\na;2.000\n")
    table = read_table(tmp_path / "t.csv")
    with pytest.raises(InputError, match=f"decimal='{decimal}'"):
        table.check_counts(table.columns[1])
    assert values(File(tmp_path / "t.csv", decimal=decimal))["score"] == [count]
