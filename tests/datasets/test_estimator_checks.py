"""Both estimators against the truth, scored as the studies score them."""

import math
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge import datasets


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return import_module


@pytest.fixture
def grid(script):
    return script("studies.estimator_grid")


@pytest.fixture(scope="module")
def samples():
    tails = ["1 + Poisson(0.8)", "Zipf(2)"]
    return datasets.simulate_estimates(tails, [2000], [0.3, 0.7], repeats=100, seed=0)


@pytest.mark.study
def test_the_default_is_efficient_and_its_intervals_cover(grid, samples):
    summary = grid.summary_by_tail(grid.scores(samples))
    assert summary.filter(like="RMSE ratio").max(axis=None) <= 1.15
    assert summary["lowest coverage"].min() >= 0.9 - 2 * math.sqrt(0.9 * 0.1 / 100)
    assert summary["mean coverage"].between(0.9, 0.99).all()


def test_the_default_beats_the_paper_at_low_completeness(grid, samples):
    low = grid.summary_by_completeness(samples).loc[0.3]
    assert low["likelihood, mean error"] < low["paper, mean error"]


def test_rmse_leaves_out_the_samples_where_the_paper_abstains(grid):
    cell = {"tail": "a", "names": 9, "completeness": 0.7, "measure": "precision", "truth": 0.5}
    answers = {"paper": [0.7, np.nan], "likelihood": [0.6, 0.9], "low": [0.4, 0.8], "high": 1.0}
    scores = grid.scores(pd.DataFrame(cell | answers)).iloc[0]
    assert scores[["rmse_ratio", "coverage", "width"]].tolist() == pytest.approx([0.5, 0.5, 0.4])


def test_the_default_halves_the_papers_error_on_us_airports_against_large_cities():
    for _, case in datasets.placename_counts().loc["airports-US"].loc["cities15000"].iterrows():
        truth = case["unique_right"] / case["unique"]
        ours, theirs = (
            abs(mg.estimate_from_histogram(case["histogram"], method=method).precision - truth)
            for method in ("likelihood", "paper")
        )
        assert ours < theirs / 2


@pytest.fixture
def counter(script):
    return script("data_builders.placename_counts")


def assert_committed(counter, study, rows):
    rebuilt, keys = pd.DataFrame(rows), ["list", "gazetteer", "scope", "match"]
    committed = pd.read_csv(counter.COUNTS).query("study == @study").drop(columns="study")
    same = rebuilt[keys].merge(committed, on=keys).dropna(axis=1)
    pd.testing.assert_frame_equal(rebuilt, same, check_dtype=False)


def test_a_search_is_counted_at_each_radius(counter):
    # A degree of latitude is 111 km, so the one A lies 22 km from the first name.
    places = {"id": list("123"), "name": list("ABB"), "lat": [0.2, 10, 20], "lon": [1] * 3}
    names = pd.DataFrame({"name": list("AXYBA"), "lat": [0, 0, 0, 10, 50], "lon": 1})
    row = counter.counted("mine", names, mg.load_gazetteer(places), scope="world", match="equals")
    assert row["histogram"] == "0:2 1:2 2:1"
    assert [row[f"found_{km}"] for km in (10, 15, 30, 60)] == [1, 1, 2, 2]
    assert [row[f"unique_right_{km}"] for km in (10, 15, 30, 60)] == [0, 0, 1, 1]


def test_the_committed_counts_of_german_airports_can_be_rebuilt(counter):
    names = datasets.airport_cities("DE")
    assert_committed(counter, "parts", counter.list_rows("airports-DE", names))


@pytest.mark.parametrize(
    ("study", "label", "file"),
    [("panel", "lgl", "lgl"), ("austria-hungary", "as written", "edh_austria_hungary")],
)
def test_the_committed_counts_of_outside_lists_can_be_rebuilt(
    counter, outside_data, study, label, file
):
    names = counter.read_list(outside_data / "places", file)
    assert_committed(counter, study, counter.list_rows(label, names))


def test_the_committed_counts_with_a_class_filter_can_be_rebuilt(counter, outside_data):
    assert_committed(counter, "classes", counter.class_rows(outside_data / "places"))


def test_the_committed_counts_and_signs_under_our_defaults_can_be_rebuilt(counter, outside_data):
    names = counter.read_list(outside_data / "places", "lgl")
    searches = list(counter.default_searches("lgl", names, sources=["cities15000"]))
    assert_committed(counter, "calibration", [counter.default_row(*each) for each in searches])
    committed = pd.read_csv(counter.SIGNS).query("list == 'lgl' and gazetteer == 'cities15000'")
    rebuilt = pd.concat(counter.sign_counts(*each) for each in searches)
    assert rebuilt.fillna(0).to_dict("list") == committed.fillna(0).to_dict("list")


def test_the_counts_are_read_at_the_radius_asked_for():
    near, far = (datasets.placename_counts("austria-hungary", km).iloc[0] for km in (10, 60.0))
    assert near.drop("histogram").to_dict() == {
        "names": 731,
        "found": 385,
        "undecided": 53,
        "unique": 429,
        "unique_right": 376,
        "unique_undecided": 51,
    }
    assert far["found"] == 387


@pytest.mark.parametrize(
    ("given", "advice"),
    [({"study": "ports"}, "choose from panel"), ({"radius_km": 20}, "10, 15, 30, 60")],
)
def test_counts_that_were_never_made_are_refused(given, advice):
    with pytest.raises(mg.InputError, match=advice):
        datasets.placename_counts(**given)
