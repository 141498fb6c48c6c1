"""Files that a release stored. Never regenerate them: if one stops opening, write a migration."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

import matchgauge as mg
from matchgauge.allpairs.model import load_model
from matchgauge.claims.recording import locate
from matchgauge.claims.verdicts import judge
from matchgauge.formulas import parse_printed
from matchgauge.running.notebooks import figures_of, read_notebook, records_of

FORMAT_1 = Path(__file__).parent / "released" / "1"
FORMAT_2 = FORMAT_1.with_name("2")
FORMAT_3 = FORMAT_1.with_name("3")


def test_claims():
    paper = mg.load_claims(FORMAT_1 / "claims.toml")
    assert [claim.expected for claim in paper.claims] == [
        "contradicted",
        "reproduced",
        "not checkable",
    ]
    allowed = [claim.allowance(parse_printed(claim.published)) for claim in paper.claims[:2]]
    assert allowed == [Decimal("0.01"), 20]
    assert (paper.findings[0].show, paper.notebooks["a"].inputs) == (("curve",), ("a.csv",))


def test_a_model_and_its_saved_result():
    [saved] = mg.load_result(FORMAT_1 / "allpairs.counts.npz").to_list()
    model = load_model(FORMAT_1 / "model.toml")
    fresh = mg.evaluate_all_pairs(FORMAT_1 / "people.csv", model).to_dict()
    for key in ("threshold", "tp", "fp", "fn", "tn", "blocked", "blocking_keys"):
        assert saved[key] == fresh[key]


def test_a_model_that_pairs_columns():
    model = load_model(FORMAT_2 / "model.toml")
    assert [model.header("surname", side) for side in (0, 1)] == ["surname", "Last name"]


def test_saved_results():
    [linkage] = mg.load_result(FORMAT_1 / "linkage.counts.npz").to_list()
    assert [linkage[key] for key in ("tp", "fp", "fn", "tn")] == [19, 7, 2, 407]
    assert (linkage["closure"]["fp"], linkage["review"]["to_review"]) == (49, 21)
    clusters = mg.load_result(FORMAT_1 / "clusters.counts.npz")
    assert clusters.pairwise.precision == pytest.approx(21 / 70)
    names = mg.load_result(FORMAT_1 / "placenames.counts.npz")
    assert (names.to_dict()["unique"], names.to_dict()["merged_rows"], len(names.runs)) == (
        271,
        40,
        4,
    )


def test_saved_distances_and_decisions():
    result = mg.load_result(FORMAT_2 / "distances.counts.npz")
    assert (result.tp, result.fp, result.rejected, result.sweep.at(0.7).fp) == (1, 0, 1, 1)


def test_saved_groups_links_and_differences():
    pairs = mg.load_result(FORMAT_2 / "ranked-pairs.counts.npz").to_list()
    assert [(g["group"], g["tp"]) for g in pairs[0]["groups"][:2]] == [("north", 8), ("south", 8)]
    assert (pairs[0]["one_to_one"]["tp"], pairs[1]["rank"]) == (11, 2)
    interval = pairs[1]["differences"][0]["f_measure"]["interval"]
    assert interval == pytest.approx([-0.378, 0.0744], abs=5e-4)
    clusters = mg.load_result(FORMAT_2 / "ranked-clusters.counts.npz")
    assert (clusters.ranking, clusters[0].groups[0].b_cubed.recall) == ([1, 0], 1)


def test_saved_estimates_from_entities():
    clusters = mg.load_result(FORMAT_2 / "entity-clusters.counts.npz")
    assert clusters.intervals["pairwise.precision"] == pytest.approx((2 / 7, 3 / 7))
    pairs = mg.load_result(FORMAT_2 / "entity-pairs.counts.npz")
    assert (pairs.precision, pairs.sample.records) == (0.5, 9)
    assert pairs.to_frame().predicted_matches.tolist() == [1, 2, 2]


def test_the_records_in_a_notebook_open_and_are_judged():
    notebook, paper = read_notebook(FORMAT_1 / "a.ipynb"), mg.load_claims(FORMAT_1 / "claims.toml")
    records = records_of(notebook)
    assert records["table"].data == [[0.25, [0.5, "inf"]], [None, True]]
    assert records["curve"].data == [{"labels": ["", "", ""], "series": [[0, 1], [1, 2]]}]
    assert figures_of(notebook)["curve"].startswith(b"\x89PNG")
    stored = [judge(claim, locate(records[claim.value], claim)[1]) for claim in paper.claims[:2]]
    assert [(j.computed, j.verdict) for j in stored] == [
        (0.25, "contradicted"),
        (210, "reproduced"),
    ]
    assert list(mg.verify_claims(paper.path).judgements.values())[:2] == stored


def test_claims_and_records_of_format_2():
    records = records_of(read_notebook(FORMAT_2 / "a.ipynb"))
    [axes] = records["curve"].data
    assert axes["series"] == [[0, 1], [1, 2]] and axes["limits"] == [[0, 1], [0, 3]]
    assert axes["legend"] == [["rising", axes["looks"][0][0]]]
    assert records["by-radius"].variations() == [("15", True), ("30", True)]

    audit = mg.verify_claims(FORMAT_2 / "claims.toml")
    assert audit.failures == []
    assert [(row["id"], row["verdict"], row["is_finding"]) for row in audit.to_list()] == [
        ("cell-own", "reproduced", False),
        ("cell-sum", "coherent", False),
        ("cell-fit", "calibrated", False),
        ("shape", "differs", False),
        ("private", "not checkable", False),
        ("gap", "holds", True),
    ]
    [paper] = audit.papers
    assert paper.summary == "Of 200 records, {some} are 25%."
    assert paper.findings[0].text == "It is 0.50 at 30 km, against 12.5%."
    assert "The gap is 0.9." in audit.judgements["shape"].reason
    rows = [(row.place, list(groups)) for row, groups in audit.scorecard(paper)]
    assert rows == [
        ("Table 1", ["reproduced", "coherent", "calibrated"]),
        ("Fig. 1", ["differs"]),
        ("Other claims", ["not checkable"]),
    ]


@pytest.mark.parametrize(
    ("name", "shown"), [("allpairs", "120"), ("linkage", "407"), ("placenames", "271")]
)
@pytest.mark.rebuild
def test_a_report_is_rebuilt_from_its_counts(name, shown, command, tmp_path):
    done = command("report", FORMAT_1 / f"{name}.counts.npz", "--report", tmp_path / "r.html")
    assert done.returncode == 0, done.stderr
    written = sorted(path.name for path in tmp_path.iterdir())
    assert written == ["r.counts.npz", "r.html", "r.ipynb", "r_files"]
    assert f">{shown}<" in (tmp_path / "r.html").read_text("utf-8")
    assert figures_of(read_notebook(tmp_path / "r.ipynb"))


@pytest.mark.rebuild
def test_a_report_is_rebuilt_in_place_and_nothing_is_lost(command, tmp_path):
    counts, notebook = (
        shutil.copy(FORMAT_1 / name, tmp_path / name)
        for name in ("clusters.counts.npz", "clusters.ipynb")
    )
    page = tmp_path / "clusters.html"
    page.write_text('<footer id="provenance">the hashes of the data</footer>')
    (tmp_path / "clusters.old.html").write_text("older still")
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    for kept in (2, 0):  # the second run replaces nothing that it does not write again
        done = command("report", counts, "--report", page)
        assert (done.returncode, done.stdout.count("Kept")) == (0, kept), done.stderr
    after = {path.name: path.read_bytes() for path in tmp_path.glob("*.*")}
    assert b">0.3<" in after.pop(page.name)
    assert b"matchgauge.linkage" not in after.pop(notebook.name)
    renamed = {page.name: "clusters.old2.html", notebook.name: "clusters.old.ipynb"}
    assert after == {renamed.get(name, name): content for name, content in before.items()}


def test_a_sheet_of_pairs_and_its_saved_estimate():
    saved = mg.load_result(FORMAT_2 / "sheet.counts.npz")
    fresh = mg.estimate_linkage(FORMAT_2 / "sampled-pairs.csv", FORMAT_2 / "sheet.csv")
    for each in (saved, fresh):
        assert (each.threshold, each.labels, each.strata.right.sum()) == (0.5, 30, 11)
    assert saved.intervals == fresh.intervals
    low, high = saved.intervals["precision"]
    assert low < 19 / 30 <= high and saved.floor == fresh.floor < 0.5


def test_sheets_of_pairs_with_a_floor_and_a_recheck():
    folder = FORMAT_1.with_name("4")
    sheets = [folder / "pairs-sheet.csv", folder / "pairs-recheck.csv"]
    found = mg.estimate_linkage(FORMAT_2 / "sampled-pairs.csv", sheets)
    assert (found.floor, found.labels, found.looked_again, found.unsure) == (0.3, 30, 14, 1)
    assert "".join(map(str, found.strata.zone)) == "0001122355677700044000000"


@pytest.mark.parametrize("folder", [FORMAT_2, FORMAT_3], ids=["2", "3"])
def test_a_threshold_that_was_chosen_on_the_sample_keeps_its_caveat(folder):
    saved = mg.load_result(folder / "saved" / "EntityEstimate.counts.npz")
    assert saved.chosen_on_sample and "flatters" in saved.remarks()[0]


def test_a_threshold_that_was_given_has_no_such_caveat():
    assert not mg.load_result(FORMAT_2 / "entity-pairs.counts.npz").chosen_on_sample


def test_saved_links_and_labels_that_overrule_coordinates():
    saved = mg.load_result(FORMAT_3 / "saved" / "HitCounts.counts.npz")
    assert (saved.decisions["by coordinates"], saved.runs[0].truth.unique_overruled) == (1, 13)
    assert "overrule them for 13, 7 of the 40" in saved.statement()


@pytest.mark.parametrize(
    ("report", "counts", "said"),
    [
        ("checked-pairs", "sheet", "We checked 30 pairs"),
        ("clusters", "ranked-clusters", "comes first"),
        ("entities", "entity-pairs", "We resolved"),
        ("linkage", "ranked-pairs", "keeps at most one link"),
        ("placenames", "towns", "Of 5 names, 3 matched one place"),
    ],
)
def test_the_notebook_beside_a_report_of_the_second_release_still_runs(
    report, counts, said, monkeypatch
):
    """These files hold the code cells of that release's notebooks."""
    recorded = []
    monkeypatch.setattr(mg, "record", lambda name, value, caption="": recorded.append(value))
    parameters, *cells = read_notebook(FORMAT_2 / "reports" / f"{report}.ipynb").cells
    names = {}
    exec(parameters.source, names)
    names["saved"] = FORMAT_2 / f"{counts}.counts.npz"
    for cell in cells:
        exec(cell.source, names)
    assert any(said in value for value in recorded if isinstance(value, str))


def test_claims_of_format_3():
    audit = mg.verify_claims(FORMAT_1.with_name("4") / "paper" / "claims.toml")
    assert audit.counts == {"reproduced": 12, "not checkable": 1}
    read = [audit.judgements[name].claim.published for name in ("best-f1", "gain", "pairs")]
    assert read == ["83%", "28", "20"]
    assert audit.judgements["gain"].computed == pytest.approx(100 * (5 / 6 - 5 / 9))
    assert [each.text for each in audit.coverage.unchecked] == ["20", "0.8"]
