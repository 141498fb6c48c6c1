import json
import os
import re
import sys

import pandas as pd
import pytest

import matchgauge as mg
from matchgauge import read_hits
from matchgauge.bundled import DATA
from matchgauge.formulas import GAZETTEER_MEASURES, MOST_HITS, MOST_NAMES

EXAMPLES = DATA / "examples"
PAINTERS = (EXAMPLES / "painters-cited.csv", "--gazetteer", EXAMPLES / "painters.csv")


def printed_json(finished):
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def test_both_commands_agree_with_python(command, tmp_path):
    names = EXAMPLES / "placenames.csv"
    matches = mg.match_placenames(names, "cities15000", match="phrase", scope="world")
    hits = matches.hits
    pd.DataFrame({"Hits": hits}).to_csv(tmp_path / "hits.csv")
    options = ("--gazetteer", "cities15000", "--match", "phrase", "--scope", "world", "--json")
    matched = printed_json(command("placenames", names, *options))
    counted = printed_json(command("completeness", tmp_path / "hits.csv", "--json"))
    for result, expected in (
        (matched, matches.estimate()),
        (counted, mg.estimate_completeness(hits)),
    ):
        assert result["histogram"] == expected.histogram.tolist()
        for measure in GAZETTEER_MEASURES:
            assert result[measure] == pytest.approx(getattr(expected, measure))
            for kind in ("intervals", "sampling_intervals"):
                assert result[kind][measure] == pytest.approx(getattr(expected, kind)[measure])
    assert matched["rows"] - matched["merged_rows"] == matched["searched_worldwide"] == len(hits)
    assert matched["measured"]["unique"] == (hits == 1).sum()


def test_matches_file_has_every_row_with_its_own_columns(command, tmp_path):
    out = tmp_path / "rows.csv"
    finished = command("placenames", *PAINTERS, "--rule", "umlauts", "--matches", out)
    assert "Of 5 names, 3 matched one place, 1 several and 1 none." in finished.stdout
    assert "6 read, 1 merged" in finished.stdout
    assert "1 name with no known parent worldwide" in finished.stdout
    given, rows = (pd.read_csv(path, dtype=str).fillna("") for path in (PAINTERS[0], out))
    assert rows[given.columns].equals(given)
    assert rows[["match_status", "match_ids", "match_near"]].to_numpy().tolist() == [
        ["unique", "p3", ""],
        ["ambiguous", "p4|p5", ""],
        ["unique", "p6", ""],
        ["unique", "p1", ""],
        ["not found", "", "El Greco, Spanish [p6]"],
        ["unique", "p3", ""],
    ]
    again = mg.match_placenames(out, PAINTERS[2], plain=True).to_frame()
    assert again["match_status"][0] == "unique"
    assert again["match2_status"][0] == "not found"


def test_repeated_headers_keep_their_values(tmp_path):
    (tmp_path / "names.csv").write_text("name,note,note\nEl Greco,a,b\n")
    rows = mg.match_placenames(tmp_path / "names.csv", PAINTERS[2]).to_frame()
    assert (rows["note"][0], rows["note (2)"][0]) == ("a", "b")


def test_report_compares_four_runs_and_holds_no_names(command, tmp_path):
    names = tmp_path / "names.csv"
    names.write_text(
        "name,<b>$x$\nGyor,HU\nSecretville,HU\nBaden,AT\nWindhoek,NA\nNeustadt,\nAu,Secretland\n"
    )
    page = tmp_path / "report.html"
    options = ("--gazetteer", "cities15000", "--country", "<b>$x$", "--report", page, "--json")
    result = printed_json(command("placenames", names, *options))
    counts = mg.load_result(tmp_path / "report.counts.npz")
    assert json.loads(json.dumps(counts.to_dict())) == result
    html = page.read_text()
    for match in ("equals", "phrase"):
        assert f"{match}, within country" in html
        assert f"{match}, worldwide" in html
    assert "&lt;b&gt;$x$" in html
    text = re.sub("<[^>]+>", "", html)
    assert "matchgauge placenames names.csv --gazetteer cities15000 --country" in text
    assert "--pick not-found" in text
    assert "--review sample.xlsx" in text and "row 2" in html and "from GeoNames" in html
    assert result["unknown_country"] == 1
    assert not any(b"Secret" in path.read_bytes() for path in tmp_path.glob("report.*"))


@pytest.mark.parametrize("method", ["likelihood", "paper"])
@pytest.mark.parametrize("hits", [[0], [1], [0, 0, 1], [2, 3], [0] * 50 + [1, 5000]])
def test_every_part_of_the_report_copes_with_extreme_counts(hits, method):
    import matplotlib.pyplot as plt

    counts = read_hits({"hits": hits}, method=method)
    assert "nan" not in counts.findings()["conclusion"]
    assert len(counts.tables()[0].rows) == len(GAZETTEER_MEASURES)
    assert len(counts.compare_misspelt([0.1])) == 1 + (0 in hits)
    bars = counts.plot().patches
    assert sum(bar.get_height() for bar in bars) == len(hits)
    plt.close("all")


def test_a_cell_in_jupyter_says_what_the_command_says():
    matches = mg.match_placenames(["Au", "Berg", "<b>"], {"id": [1, 2], "name": ["Au", "Berg"]})
    for result in (matches, matches.counts(), matches.estimate()):
        shown = result._repr_html_()
        assert "Of 3 names, 2 matched one place, 0 several and 1 none." in shown
        assert "an estimate that no check has tested" in shown
        assert "no confidence interval" in shown and "95%" not in shown
    assert "3 read, 0 merged as repeats" in matches._repr_html_()


def test_misspelt_names_are_taken_from_the_misses():
    counts = read_hits({"hits": [0, 1, 2], "n": [300, 600, 100]}, count="n").supposing(0.1)
    rest = mg.estimate_completeness([0] * 200 + [1] * 600 + [2] * 100)
    assert counts.to_dict()["if_misspelt"]["completeness"] == rest.completeness


def test_names_from_a_country_that_the_gazetteer_lacks_leave_precision_alone():
    names = {"name": ["Au", "Berg", "Dorf", "Au", "Berg"], "country": ["AT"] * 3 + ["HU"] * 2}
    gazetteer = {"id": [1, 2, 3], "name": ["Au", "Berg", "Berg"], "country": ["AT"] * 3}
    matches, inside = mg.match_placenames(names, gazetteer), mg.estimate_completeness([1, 2, 0])
    for estimate in (matches.estimate(), matches.summary.estimate):
        assert estimate.histogram.tolist() == [3, 1, 1]
        assert (estimate.precision, estimate.recall) == (inside.precision, inside.recall)
        assert estimate.completeness == pytest.approx(inside.completeness * 3 / 5)
        assert estimate.recall == pytest.approx(estimate.success_rate / estimate.completeness)
        assert estimate.if_misspelt(1 / 5).completeness == 2 / 4
    assert "in the country of 2 names" in matches.remarks()[-1]


def test_one_countrys_dump_against_a_list_from_two(outside_data):
    folder = outside_data / "places"
    matches = mg.match_placenames(folder / "edh_austria_hungary.csv", folder / "geonames_HU.txt")
    estimate, truth = matches.estimate(), mg.measure_truth(matches)
    for measure in GAZETTEER_MEASURES:
        assert getattr(estimate, measure) == pytest.approx(getattr(truth, measure)[0], abs=0.02)


def test_an_estimate_makes_a_report(tmp_path):
    estimate = mg.estimate_completeness([0] * 30 + [1] * 60 + [2] * 10, method="paper")
    mg.write_report(estimate, tmp_path / "report.html")
    assert f"a precision of {estimate.precision:.1%} (" in (tmp_path / "report.html").read_text()
    saved = mg.load_result(tmp_path / "report.counts.npz")
    assert saved.estimate.to_dict() == estimate.to_dict()


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize("rows", [f"{10**15},1", f"{MOST_HITS + 1},1", f"2,{MOST_NAMES + 1}"])
def test_counts_past_the_limits_are_refused_under_a_cap(matchgauge, tmp_path, rows):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    (tmp_path / "hits.csv").write_text(f"hits,n\n0,30\n1,60\n{rows}\n")
    few_threads = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    options = {"cwd": tmp_path, "preexec_fn": cap, "env": few_threads}
    finished = matchgauge("completeness", "hits.csv", "--count", "n", **options)
    assert finished.returncode == 2
    assert "row 4" in finished.stderr
    assert "limit" in finished.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("hits\n1\n-1\n", "row 3"),
        ("name,hits\nAu,\n", "row 2"),
        ("hits\n1\n99999999999\n", "limit"),
        ("hits\n", "no rows"),
        ("name,hits\nAu,1\nBerg,2\nTotal,3\n", "row 4: this is the sum"),
        ("found\n1\n", "hits="),
        ("hits,count\n0,30\n1,60\n", "count='count'"),
    ],
)
def test_bad_hits_are_refused(tmp_path, content, message):
    (tmp_path / "hits.csv").write_text(content)
    with pytest.raises(mg.InputError, match=message):
        read_hits(tmp_path / "hits.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--matches", "names.csv"], "is an input"),
        (["--gazetteer", "cities50"], "cities500, cities1000"),
        (["--gazetteer", PAINTERS[2], "--misspelt", "10", "--matches", "out.csv"], "between 0"),
    ],
)
def test_mistakes_exit_with_2_and_write_nothing(command, tmp_path, options, message):
    (tmp_path / "names.csv").write_text("name\nDürer\n", "utf-8")
    finished = command("placenames", "names.csv", *options, cwd=tmp_path)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert message in finished.stderr
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == ["name\nDürer\n"]
