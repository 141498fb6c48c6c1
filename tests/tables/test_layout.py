"""Files that have one reading are read, and no row is lost on the way."""

import codecs
import csv
import io
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchgauge import File, InputError
from matchgauge.tables.reading import read_table, tabs_of
from matchgauge.tables.settings import Reading

READING = Reading().looking_for(["id", "entity", "name", "city", "score", None, "@1", "2"])
# LibreOffice saved these three from one made-up workbook, with a sheet of notes and a hidden one.
SAVED = [Path(__file__).parent / "saved" / f"records.{end}" for end in ("ods", "xls", "xlsx")]


def text_table(tmp_path, content, **settings):
    (tmp_path / "t.csv").write_bytes(content if type(content) is bytes else content.encode())
    return read_table(File(tmp_path / "t.csv", **settings), READING)


def workbook(tmp_path, **tabs):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        for row in rows:
            tab.append([None if cell == "" else cell for cell in row])
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def values(table, name):
    return table.to_arrow([table.find([name])])[0].to_pylist()


def scores(table):
    return table.fetch({}, {"n": table.find(["score"])})["n"].to_pylist()


@pytest.mark.parametrize(
    "above",
    [
        "Scored pairs\n",
        "Scored pairs;;\n;;\n",
        "Pairs, scored in May, by hand, twice\nSecond line\n\n",
        '"Scored\npairs";;\n',
        "Made:;May;\n\n",
        "sep=;\n",
        '\ufeff"sep=;"\r\nScored pairs\r\n',
    ],
)
def test_what_stands_above_the_header(tmp_path, above):
    table = text_table(tmp_path, above + "id;x;score\na;;0,5\nb;;1\n")
    assert (values(table, "id"), scores(table)) == (["a", "b"], [0.5, 1])
    assert table.row_number(1) == len([*csv.reader(io.StringIO(above, newline=""))]) + 2


def test_a_sep_line_names_any_separator_and_is_no_row(tmp_path):
    assert values(text_table(tmp_path, "sep=^\nid^a,b,c\nx^1\n"), "a,b,c") == ["1"]
    table = text_table(tmp_path, "sep=;\na;b\n", header=0)
    assert (values(table, "column 1"), table.row_number(1)) == (["a"], 2)


@pytest.mark.parametrize(
    "rows",
    [
        [["name", ""], ["Paris", "city"]],  # a note beside a column
        [["", "name"], ["0", "city"]],  # a saved index
        [["Ort", ""], ["Paris", "2"]],  # no name is known, and a position is none
        [["a", "", "0.9"], ["id", "x", "score"], ["b", "y", "1"]],  # sorted with its header
        [["Paris", ""], ["Lyon", "city"], ["Nice", "city"]],  # no header at all
        [["Paris"], ["City"], ["Rome"]],
    ],
)
def test_a_first_row_that_could_be_a_header_or_data_stays(tmp_path, rows):
    text = text_table(tmp_path, "\n".join(map(",".join, rows)))
    for table in (text, read_table(workbook(tmp_path, a=rows), READING)):
        assert [column.header for column in table.columns] == rows[0]
        assert len(table.to_arrow()) == len(rows) - 1


def test_a_single_column_with_a_comma_in_every_row(tmp_path):
    table = text_table(tmp_path, "name\nKansas, City\nParis, Texas\n")
    assert values(table, "name") == ["Kansas, City", "Paris, Texas"]
    assert values(text_table(tmp_path, "My towns\n\nname\nParis\n"), "name") == ["Paris"]


@given(st.lists(st.lists(st.sampled_from(["", "a", "1", "id", "name"]), min_size=2, max_size=2)))
def test_a_known_header_in_the_first_row_keeps_every_row(tmp_path_factory, rows):
    text = "\n".join(map(",".join, [["name", ""], *rows]))
    found = values(text_table(tmp_path_factory.getbasetemp(), text), "name")
    assert found == [row[0] or None for row in rows if any(row)]


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("named", [None, "cp1252"])
def test_a_byte_order_mark_decides(tmp_path, codec, named):
    content = "\ufeffid\tscore\r\nŁódź\t0,5\r\n".encode(codec)
    table = text_table(tmp_path, content, encoding=named)
    assert (values(table, "id"), scores(table)) == (["Łódź"], [0.5])
    assert values(text_table(tmp_path, content, header=0), "column 1") == ["id", "Łódź"]
    (tmp_path / "t.json").write_bytes('\ufeff[{"id": "Ł"}]'.encode(codec))
    assert values(read_table(tmp_path / "t.json"), "id") == ["Ł"]


def test_encodings_that_are_named(tmp_path):
    content = codecs.BOM_UTF32_LE + "id\né\n".encode("utf-32-le")
    assert values(text_table(tmp_path, content, encoding="utf-32"), "id") == ["é"]
    for unknown in ("base64", "klingon"):
        with pytest.raises(InputError, match="not a known text encoding"):
            text_table(tmp_path, "id\n", encoding=unknown)


def test_a_comma_is_a_decimal_mark_only_where_its_column_shows_it(tmp_path):
    assert scores(text_table(tmp_path, "id\tscore\na\t12,345\nb\t0,125\n")) == [12.345, 0.125]
    for rows in ("1,2\t12,345\n", "a\t0,5\nb\t0.5\n"):
        with pytest.raises(InputError, match="decimal='comma'"):
            scores(text_table(tmp_path, "id\tscore\n" + rows))


def test_line_breaks_in_quoted_values(tmp_path):
    address = "12 High St, Flat 2\nHeadingley, Leeds"
    table = text_table(tmp_path, f'name,address\nLeeds,"{address}"\nYork,"1 Low St"\n')
    assert values(table, "address") == [address, "1 Low St"]
    for doubtful in ('Leeds,"tall, thin\nHull,x\nYork,"y"\n', 'Leeds,"\nYork,"\n'):
        with pytest.raises(InputError, match="swallow rows"):
            text_table(tmp_path, "name,address\n" + doubtful).to_arrow()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.suffix)
def test_workbooks_that_a_spreadsheet_saved(path):
    table = read_table(path, READING)
    assert values(table, "id") == ["a", "b", "c", "007"]
    assert values(table, "lookup") == ["x", "#N/A", "#DIV/0!", "y"]
    assert values(table, "card") == [*["4.00012341234123E+15"] * 2, "123456789012345", "7"]
    assert table.row_number(1) == 4
    if path.suffix == ".ods":
        with pytest.raises(InputError, match=r"row 5: this cell may be merged.*\.xlsx"):
            values(table, "entity")
    else:
        assert values(table, "entity") == ["e1", "e1", "e2", "e3"]
    assert [tab.sheet for tab in tabs_of(path)] == ["Records", "Notes"]
    assert [tab.sheet for tab in tabs_of(path, hidden=True)] == ["Records", "Notes", "Old"]


@pytest.mark.parametrize(
    "second",
    [
        [["id", "entity"], ["b", 2]],
        [["June"], [], ["Entity", "ID", "note"], [2, "b", "new"]],
        [["b", 2]],
    ],
)
def test_a_second_tab_of_the_same_table_is_asked_about(tmp_path, second):
    path = workbook(tmp_path, May=[["id", "entity"], ["a", 1]], June=second)
    with pytest.raises(InputError, match=r"(?s)'May', 'June'.*sheet='May'"):
        read_table(path, READING)
    assert values(read_table(File(path, sheet="May"), READING), "id") == ["a"]


def test_tabs_of_other_things_are_not(tmp_path):
    others = {"Notes": [["Made in May"]], "Towns": [["name", "city"], ["x", "y"]], "Empty": []}
    path = workbook(tmp_path, May=[["id", "entity"], ["a", 1]], **others)
    assert values(read_table(path, READING), "id") == ["a"]
