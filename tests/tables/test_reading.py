import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from matchgauge import File, InputError, evaluate_linkage
from matchgauge.tables.reading import read_table

CLEAN = {"id": ["007", "#2", "NA"], "score": ["1.5", None, "3"]}
GZIPPED = gzip.compress(b"a\n" + b"".join(b"%d\n" % number for number in range(50_000)))


def table_of(tmp_path, content, name="t.csv", **options):
    path = tmp_path / name
    path.write_bytes(content)
    return read_table(File(path, **options))


def numbers(table, position):
    return table.fetch({}, {"n": table.columns[position]})["n"].to_pylist()


@pytest.mark.parametrize(
    "content",
    [
        b"id,score\n007,1.5\n#2,\nNA,3\n",
        b"id,score\n007,1.5\n#2,\nNA,3",
        b"\xef\xbb\xbfid;score\r\n007;1.5\r\n#2;\r\nNA;3\r\n",
        b'\xef\xbb\xbf"id","score"\n"007","1.5"\n"#2",""\n"NA","3"\n',
        b"id\tscore\r007\t1.5\r#2\t\rNA\t3\r",
        b"id|score\r\n007|1.5\n#2|\r\nNA|3\n",
        b"\n,\nid,score\n007,1.5\n   \n#2,\n,\n\nNA,3\n\n",
        b"id,score\n007,1.5\n , \n#2,\n,\n\nNA,3\n\n",
        b" id , score\n 007 , 1.5\n#2\xc2\xa0, \nNA,3\t\n",
        b'id,score\n007\xe3\x80\x80,1.5\n"#2\r",\nNA,3\n',
        b"id,score\n007,1.5,\n#2,,\nNA,3,\n",
    ],
)
def test_ways_of_saving_change_nothing(tmp_path, content):
    assert table_of(tmp_path, content).to_arrow().to_pydict() == CLEAN
    assert table_of(tmp_path, gzip.compress(content), "t.CSV.GZ").to_arrow().to_pydict() == CLEAN


def test_a_single_column_keeps_its_commas(tmp_path):
    table = table_of(tmp_path, b'name\nParis\nWashington, DC\n"A, B"\n')
    assert table.to_arrow()["name"].to_pylist() == ["Paris", "Washington, DC", "A, B"]


@pytest.mark.parametrize("name", ["a b;c.csv", "*?.csv", "{x}%20.txt", "né=1.CSV", "-", "x.tab"])
def test_odd_file_names(tmp_path, name):
    assert table_of(tmp_path, b"id\n1\n", name).to_arrow().to_pydict() == {"id": ["1"]}


def test_a_path_is_not_a_pattern(tmp_path):
    (tmp_path / "it's p1.csv").write_text("id\nwrong\n")
    assert (
        table_of(tmp_path, b"id\nright\n", "it's p[1].csv").to_arrow()["id"][0].as_py() == "right"
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_other_encodings_must_be_named(tmp_path, encoding):
    content = "name,n\nŠibenik,1\n".encode(encoding)
    assert table_of(tmp_path, content, encoding=encoding).to_arrow()["name"][0].as_py() == "Šibenik"
    with pytest.raises(InputError, match=f"encoding='{encoding}'"):
        table_of(tmp_path, content).to_arrow()


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "t.csv", "is empty"),
        (b"a,b\n1,2\n3,0,5\n", "t.csv", "row 3: 3 values"),
        (b"a,b\n1,2\n\n3\n", "t.csv", "row 4: 1 values"),
        (b'a,b\n1,"2\n3,4\n', "t.csv", "row 2.*quotation mark.*never closed"),
        (b'a,b\n1,2\n3,"0.9', "t.csv", "row 3.*never closed"),
        (b'a,b\n1,"tall\n3,4\n5,6"\n', "t.csv", "row 2.*swallow rows"),
        (b'a,b,c\n1,"tall,2\n3,4,5\n', "t.csv", "row 2.*not closed"),
        (b"a,b\n1,2,\n3,4,5\n", "t.csv", "row 3: '5' lies beyond"),
        (b"a,b\n" + b"1,2\n" * 600_000 + b"1,\0\n", "t.csv", "NUL"),
        (gzip.compress(b"X\n\0\0\0\3"), "t.rds", "ending of a name"),
        (b"a,b\n1,2\n", "t.csv.xz", "no .xz file"),
        (b"a,b\n1,2\n", "t.csv.zst", "no .zst file"),
        (b"a,b\n1,2\n", "t.zip", "no .zip file"),
        (b'[{"a": 1}', "t.json", "as JSON"),
        (b"a,b\n", "t.dta", "as Stata"),
        (b"a,b\n", "t.feather", "as Feather"),
        (b"a,b\n" + b"1,2\n" * 9000 + b"1,\xe9\n", "t.csv", r"not utf-8.*\n.*'1,é'"),
        (gzip.compress(b"a,b\n" + b"1,2\n" * 9000)[:-12], "t.csv.gz", "truncated"),
        (GZIPPED[: len(GZIPPED) // 2], "t.csv.gz", "truncated"),
        (GZIPPED[:-8] + b"0000" + GZIPPED[-4:], "t.csv.gz", "CRC"),
        (b"a,b\n1,2\n3," + b"4" * 9_000_000, "t.csv", "limit"),
        (b"a,b\n1,2\n3," + b"4" * 9_000_000 + b"\n5,6\n", "t.csv", "limit"),
        (b"a" * 3_000_000, "t.csv", "limit"),
        (b"a,b\n", "t.parquet", "not Parquet"),
        (b"a,b\n", "t.xlsx", "spreadsheet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(tmp_path, content, name, message):
    with pytest.raises(InputError, match=message):
        table_of(tmp_path, content, name).to_arrow()


def test_columns_are_found_by_role(tmp_path):
    table = table_of(tmp_path, b"ID, Rec Id ,x,X\n")
    assert table.find(["unique_id", "rec_id", "id"]).header == "Rec Id"
    with pytest.raises(InputError, match="Give id='Rec Id' or id='ID'"):
        table.role("id", ["rec_id", "id"])
    assert table.role("id", ["rec_id", "id"], choose=lambda fitting: fitting[-1]).header == "ID"
    assert table.role("id", ["rec_id"], "id").header == "ID"
    with pytest.raises(InputError, match=r"(?s)no score column.*'ID', 'Rec Id'.*--score"):
        table.role("score", ["score"], remedy="--score")
    with pytest.raises(InputError, match="2 columns named x"):
        table.find(["x"])


def test_numbers_name_the_row_that_the_user_sees(tmp_path):
    table = table_of(tmp_path, b'a,b\n1,2\n\n"x\ny",-inf\n3,"0,5"\n4,0.5\n')
    with pytest.raises(InputError, match=r"t.csv, column 'b', row 5: found '0,5'.*decimal='comma'"):
        numbers(table, 1)
    with pytest.raises(InputError, match=r"row 4: found '-inf', not a whole number"):
        table.check_counts(table.columns[1])


def test_semicolons_go_with_decimal_commas(tmp_path):
    table = table_of(tmp_path, "a;b\n1;0,5\n2;\n3;−1.25\n".encode())
    assert numbers(table, 1) == [0.5, None, -1.25]


def test_numeric_ids_become_exact_text(tmp_path):
    frame = pd.DataFrame({"small": [7.0, None], "long": [2**62 + 1, 10], "mixed": [7, "007"]})
    expected = {"small": ["7", None], "long": [str(2**62 + 1), "10"], "mixed": ["7", "007"]}
    assert read_table(frame).to_arrow().to_pydict() == expected
    frame[["small", "long"]].to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").to_arrow()["long"].to_pylist() == expected["long"]


def test_a_parquet_folder_keeps_its_partition_columns(tmp_path):
    pd.DataFrame({"id": [1, 1], "source": ["01", "1"]}).to_parquet(
        tmp_path, partition_cols="source"
    )
    assert read_table(tmp_path).to_arrow().to_pydict() == {"id": ["1", "1"], "source": ["01", "1"]}


def test_damaged_parquet(tmp_path):
    content = pd.DataFrame({"id": range(100)}).to_parquet()
    with pytest.raises(InputError, match=r"t\.parquet could not be read"):
        table_of(tmp_path, content[:4] + b"\xff" * 96 + content[100:], "t.parquet").to_arrow()


def test_damage_that_a_later_query_meets_is_named(tmp_path):
    content = pd.DataFrame({"id_l": range(100), "id_r": 1}).to_parquet()
    (tmp_path / "t.parquet").write_bytes(content[:4] + b"\xff" * 96 + content[100:])
    with pytest.raises(InputError, match=r"t\.parquet could not be read"):
        evaluate_linkage(tmp_path / "t.parquet", {"id": range(100), "entity": range(100)})


def test_a_hidden_sheet_is_passed_over(tmp_path):
    workbook = pytest.importorskip("openpyxl").Workbook()
    workbook.active.append(["old"])
    workbook.create_sheet().append(["new"])
    workbook.active.sheet_state = "hidden"
    workbook.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").columns[0].header == "new"


@pytest.mark.filterwarnings("error")
def test_spreadsheets(tmp_path):
    pytest.importorskip("openpyxl")
    frame = pd.DataFrame({"id": [7, "007"], "score": [0.5, "high"]})
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    table = read_table(tmp_path / "t.xlsx")
    assert table.to_arrow(table.named_columns)["id"].to_pylist() == ["7", "007"]
    with pytest.raises(InputError, match="column 'score', row 5: found 'high'"):
        numbers(table, 2)


def test_kinds_of_frame():
    pl = pytest.importorskip("polars")
    indexed = pd.DataFrame(CLEAN).astype("category").set_index("id")
    for frame in (CLEAN, indexed, pa.table(CLEAN), pl.DataFrame(CLEAN), pl.LazyFrame(CLEAN)):
        assert read_table(frame).to_arrow().to_pydict() == CLEAN


def test_single_precision_keeps_its_decimal_value():
    table = read_table({"score": np.array([0.9], dtype=np.float32)})
    assert numbers(table, 0) == [0.9]


def test_a_csv_file_needs_no_pandas(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    script = (
        "import sys; from matchgauge.tables.reading import read_table; t = read_table('t.csv');"
        "t.check_counts(t.columns[0]); sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
