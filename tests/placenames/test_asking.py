"""Input that is ambiguous is asked about, each answer works, and no order of rows matters."""

import bz2
import csv
import gzip
import json
import lzma
import random
import shlex
import zipfile

import duckdb
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.tables import reading

TOWNS = """id,name,country,state,lat,lon
1,Windhoek,NA,21,-22.56,17.08
2,Kenosha,US,WI,42.58,-87.82
3,Baden,AT,NA,48.01,16.23
4,Baden,CH,AG,47.47,8.31
100000,Köln,DE,NW,50.93,6.95
"""


@pytest.fixture
def run(command, tmp_path):
    """Write a table, run a command on it, and give the JSON or else the message."""

    def run(name, content, options="", gazetteer=TOWNS):
        (tmp_path / "in.csv").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        (tmp_path / "gaz.csv").write_text(gazetteer, "utf-8")
        more = ["--gazetteer", "gaz.csv"] if name == "placenames" else []
        arguments = [name, "in.csv", *more, "--method", "paper", *shlex.split(options), "--json"]
        finished = command(*arguments, cwd=tmp_path)
        assert finished.returncode in (0, 2), finished.stderr
        return finished.stderr if finished.returncode else json.loads(finished.stdout)

    return run


def check_answers(run, name, content, answers, **more):
    message = run(name, content, **more)
    for answer, histogram in answers.items():
        assert answer in message
        assert run(name, content, answer, **more)["histogram"] == histogram


@pytest.mark.parametrize("repeats", [2, 10, 11, 500])
def test_ids_that_part_equal_rows_are_asked_about_however_many(run, repeats):
    names = "id,name\n" + "".join(f"{row},Kenosha\n" for row in range(repeats))
    check_answers(run, "placenames", names, {"--id id": [0, repeats], "--id none": [0, 1]})
    assert run("placenames", names, "--id none")["merged_across_ids"] == repeats - 1


@pytest.mark.parametrize(
    ("names", "answers"),
    [
        ("name,city\nBaden,Köln\n", {"--name name": [0, 0, 1], "--name city": [0, 1]}),
        (
            "name,country,country_code\nKöln,DE,AT\n",
            {"--country country": [0, 1], "--country country_code": [1]},
        ),
        ("name\nKöln\nNULL\n", {"--missing NULL": [0, 1], "--not-missing NULL": [1, 1]}),
        ("name,country\nKenosha,NA\n", {"--missing NA": [0, 1], "--not-missing NA": [1]}),
        ("name,county\nKöln,.\nKöln,\n", {"--missing .": [0, 1]}),
    ],
)
def test_each_answer_about_a_list_works(run, names, answers):
    check_answers(run, "placenames", names, answers)


@pytest.mark.parametrize(
    ("gazetteer", "answers"),
    [
        ("id,name\n07,Mark\n7,Mark\n", {"--ids-as text": [0, 0, 1], "--ids-as numbers": [0, 1]}),
        ("id,name\n-1,Mark\n-1,Mark\n", {"--not-missing -1": [0, 1]}),
        (
            "id,uri,name\n1,a,Mark\n1,b,Mark\n",
            {"--gazetteer-id id": [0, 1], "--gazetteer-id uri": [0, 0, 1]},
        ),
        (
            'id,name,aliases\n1,Clemens,"Twain, Mark"\n',
            {"--alternates-separator ,": [0, 1], "--alternates-separator none": [1]},
        ),
        (
            'id,name,alternatenames\n1,A,"B,Mark"\n2,C,D;E\n',
            {"--alternates-separator ,": [0, 1], "--alternates-separator ';'": [1]},
        ),
        ("id,name,country\n1,Mark,AT\n1,Marc,NA\n", {"--missing NA": [0, 1]}),
    ],
)
def test_each_answer_about_a_gazetteer_works(run, gazetteer, answers):
    check_answers(run, "placenames", "name\nMark\n", answers, gazetteer=gazetteer)


@pytest.mark.parametrize(
    "names",
    [
        "name,country\nWindhoek,NA\nAtlantis,NA\n",
        "name,city,country,country_code\nKöln,Köln,Germany,DEU\nAu,Au,AT,Austria\n",
        "place_id,name\n2,Kenosha\n1,Atlantis\n",
        "id,name,admin1,admin1_code\n1,Köln,Rhineland,07\n1,Köln,Rhineland,07\n2,Au,Tyrol,07\n",
    ],
)
def test_clear_lists_need_no_option(run, names):
    result = run("placenames", names, gazetteer=TOWNS.replace("AT,NA", "AT,3"))
    assert (result["histogram"], result["measured"]) == ([1, 1], None)


def test_a_gazetteers_marker_is_asked_about_only_in_a_column_that_is_searched(run):
    names = "name,state\nKenosha,WI\n"
    assert "gaz.csv, column 'state', row 4" in run("placenames", names)
    assert run("placenames", names, "--scope world")["histogram"] == [0, 1]


def test_na_as_no_value_does_not_silently_take_namibia_from_a_gazetteer(run):
    names = "name,country\nKenosha,NA\nWindhoek,Namibia\n"
    assert "Write Namibia" in run("placenames", names, "--missing NA")
    mended = TOWNS.replace("Windhoek,NA", "Windhoek,Namibia")
    assert run("placenames", names, "--missing NA", mended)["histogram"] == [0, 2]


def test_one_column_takes_one_role(run):
    assert "both the" in run("placenames", "name,x\nKöln,1\n", "--lat x --lon x")
    assert "both the" in run("completeness", "hits\n1\n", "--count hits")


def test_columns_by_position(run):
    options = "--name @2 --country @1 --read in.csv=header:0"
    assert run("placenames", "AT,Baden\nDE,Köln\n", options)["histogram"] == [0, 2]


@pytest.mark.parametrize("written", ["1e+05", "0100000"])
def test_a_true_id_in_another_spelling(run, written):
    names = f"name,true_id\nKöln,{written}\nKenosha,2\n"
    assert "--ids-as numbers" in run("placenames", names)
    for answer, right in (("numbers", 2), ("text", 1)):
        assert run("placenames", names, f"--ids-as {answer}")["measured"]["found"] == right


def test_geonames_ids_are_numbers():
    names = {"name": ["Vienna", "Vienna"], "true_id": ["2.761369e+06", "1|2761369.0"]}
    assert mg.measure_truth(mg.match_placenames(names, "cities15000")).found == 2


def test_the_advice_on_encoding_leaves_the_other_file_alone(run):
    names = "name\nKöln\n".encode("cp1252")
    check_answers(run, "placenames", names, {"--encoding in.csv=cp1252": [0, 1]})
    options = "--encoding cp1252 --encoding gaz.csv=utf-8"
    assert run("placenames", names, options)["histogram"] == [0, 1]


def test_python_messages_name_keywords():
    with pytest.raises(mg.InputError, match=r"id='id'.*id='none'"):
        mg.match_placenames({"id": [1, 2], "name": ["Au", "Au"]}, {"id": [1], "name": ["Au"]})


@pytest.mark.parametrize(
    ("hits", "answers"),
    [
        ("hits,wie_oft\n0,7\n1,8\n1,3\n", {"--count wie_oft": [7, 11], "--count none": [1, 2]}),
        ("ort,hits\nSumme,3\nAu,1\nBerg,2\n", {"--total": [0, 1, 1], "--no-total": [0, 1, 1, 1]}),
    ],
)
def test_each_answer_about_hits_works(run, hits, answers):
    check_answers(run, "completeness", hits, answers)


def test_columns_that_cannot_be_counts_are_not_asked_about(run):
    assert run("completeness", "name,hits,score\nAu,0,0.5\nBerg,1,1\nDorf,1,\n")["names"] == 3


DUMP = "\t".join(["1", "Au", "Au", "Aue", "47", "16", "P", "PPL", "AT", *[""] * 10]) + "\n"


@pytest.mark.parametrize("content", [DUMP, "id,name,aliases\n1,Au,Aue\n"])
@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip"])
def test_packed_dumps_and_tables(tmp_path, content, ending):
    path = tmp_path / f"places.txt.{ending}"
    if ending == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("places.txt", content)
    else:
        path.write_bytes({"gz": gzip, "bz2": bz2, "xz": lzma}[ending].compress(content.encode()))
    assert mg.match_placenames(["Aue", "Berg"], path).hits.tolist() == [1, 0]


def test_matches_in_a_workbook_keep_their_cells(run, tmp_path):
    run("placenames", "code,name\n007,Köln\n=1+1,Au\n", "--matches out.xlsx")
    rows = pd.read_excel(tmp_path / "out.xlsx", dtype=str, engine="calamine")
    assert rows[["code", "match_status"]].to_numpy().tolist() == [
        ["007", "unique"],
        ["=1+1", "not found"],
    ]
    assert "is an input" in run("placenames", "name\nAu\n", "--matches new/../gaz.csv")


def test_order_padding_and_threads_change_nothing(run, tmp_path, monkeypatch):
    towns = {"Kenosha,US": "2", "Baden,AT": "3", "Baden,": "3|4", "Donau,HU": "7", "Badne,": ""}
    rows = [(number, town) for number, town in enumerate([*towns] * 500)]
    rows.sort(key=lambda row: row[1])
    header, *places = TOWNS.splitlines(keepends=True)
    places += ["7,Danube,AT,,48,16\n", "7,Duna,HU,,47,19\n", "7,Donau,,,,\n"]
    seen = []
    for threads, padding in ((1, ""), (8, "x" * 2000)):
        monkeypatch.setattr(
            reading, "connect", lambda n=threads: duckdb.connect(config={"threads": n})
        )
        lines = "".join(f"{n},{town},47,19,{len(town) % 3},{padding}\n" for n, town in rows)
        table = "id,name,country,lat,lon,hits,note\n" + lines
        matched = run("placenames", table, "--matches out.csv", header + "".join(places))
        with (tmp_path / "out.csv").open(encoding="utf-8") as file:
            written = [row | {"note": ""} for row in csv.DictReader(file)]
        assert [(int(row["id"]), row["match_ids"]) for row in written] == [
            (n, towns[t]) for n, t in rows
        ]
        assert matched["measured"]["found"] == 1  # the river, by its row in Hungary
        counted = run("completeness", table, "--count id")
        seen.append((matched, counted, sorted(written, key=lambda row: row["id"])))
        random.Random(threads).shuffle(rows)
        places.reverse()
    assert seen[0] == seen[1]


def test_every_result_has_the_same_methods():
    import matplotlib.pyplot as plt

    matches = mg.match_placenames({"name": ["Au"], "true_id": [1]}, {"id": [1], "name": ["Au"]})
    for result in (matches, matches.summary, matches.estimate(), mg.measure_truth(matches)):
        assert result.to_dict()["names"] == 1
        assert len(result.to_frame()) == (1 if result is matches else 5)
        assert result.plot().has_data()
        assert "precision" in repr(result)
    plt.close("all")
