"""The notebooks on Christen & Goiser, run in this process with other parameters."""

import matplotlib.pyplot as plt
import nbformat
import pytest

import matchgauge as mg
from matchgauge.bundled import NOTEBOOKS
from matchgauge.claims.recording import html_with_claims
from matchgauge.running.records import Record, table_fields


@pytest.fixture
def run(monkeypatch):
    def run_with(notebook, **parameters):
        cells = nbformat.read(NOTEBOOKS / f"linkage-{notebook}.ipynb", 4).cells
        defaults, *rest = (cell.source for cell in cells if cell.cell_type == "code")
        records, variables = {}, {}
        monkeypatch.setattr(mg, "record", lambda name, value, **_: records.update({name: value}))
        exec(defaults, variables)
        variables |= parameters
        for source in rest:
            exec(source, variables)
        return records

    yield run_with
    plt.close("all")


@pytest.mark.parametrize(
    ("notebook", "name", "value"),
    [
        ("spaces", "size_a", 0),
        ("spaces", "size_b", 1_000),
        ("spaces", "matched", 600_000),
        ("spaces", "true_positives", -1),
        ("spaces", "false_positives", 5 * 10**12),
        ("mdc", "lower_threshold", 51),
        ("mdc", "size", 1_000_001),
        ("all-pairs", "moves", 1.5),
        ("all-pairs", "left_out", ["zip"]),
        *(
            (notebook, name, value)
            for notebook in ("mdc", "all-pairs")
            for name, value in {"size": 60, "removed_low": 0, "deviations": 0, "seed": -1}.items()
        ),
    ],
)
def test_an_impossible_parameter_is_refused_by_its_name(run, notebook, name, value):
    with pytest.raises(mg.InputError, match=rf"\b{name}\b"):
        run(notebook, **{name: value})


def test_more_false_links_than_unmatched_entities_leave_their_tn_undefined(run):
    records = run("spaces", size_a=3, size_b=2, matched=2, true_positives=1, false_positives=4)
    assert records["example-counts"].loc["TN"].tolist() == [None, 0]
    quality = records["quality-in-both-spaces"]
    assert quality["Comparison space"].tolist() == pytest.approx([1 / 6, 1 / 5, 1 / 2, 2 / 7, 1])
    assert quality["Entity space"].isna().tolist() == [True, False, False, False, True]


def test_listing_and_counting_agree_on_the_smallest_stand_in(run):
    listed, counted = run("mdc", size=2_000, seed=5), run("all-pairs", size=2_000, seed=5)
    table = listed["mdc-best-threshold"]
    assert table.equals(counted["all-pairs-thresholds"][table.columns])
    assert table.loc["Record pairs", "Full space, our simulation"] == 1_999_000


def test_a_changed_parameter_keeps_the_papers_units(run):
    table = run("spaces", false_positives=100_000)["quality-in-both-spaces"]
    record = Record(format=2, name="quality-in-both-spaces", **table_fields(table))
    html = html_with_claims(record, mg.paper("christen-goiser").claims, changed=True)
    # Among entities, 50,000 misses and 100,000 false links are the errors of 5,300,000 cases.
    assert f"{1 - 150_000 / 5_300_000:.5%}<br><small>paper: 94.340% (other inputs)" in html
    assert html.count("%<br>") == table.size


@pytest.mark.study
def test_the_blocked_threshold_is_judged_as_counting_the_pairs_judges_it(run):
    records, model = mg.datasets.mdc_like(2_000, rng=5)
    every, kept = (
        mg.datasets.candidate_pairs(records.assign(same=1), model, keys)
        for keys in ([["same"]], model.blocking)
    )
    entity = records["entity"].to_numpy()

    def f_at(threshold, pairs):
        true = entity[pairs["left"]] == entity[pairs["right"]]
        linked = pairs["weight"].to_numpy() >= threshold - 1e-9
        return 2 * (true & linked).sum() / (true.sum() + linked.sum())

    chosen = max(sorted(set(kept["weight"]), reverse=True), key=lambda t: f_at(t, kept))
    row = run("all-pairs", size=2_000, seed=5)["threshold-by-stand-in"].loc["as built", "this run"]
    expected = [chosen, f_at(chosen, kept), f_at(chosen, every)]
    assert row.iloc[:3].tolist() == pytest.approx(expected)
