import math

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.gazetteer.studies import panel, simulation
from matchgauge.gazetteer.studies.airports import airport_cities


@pytest.fixture(scope="module")
def samples():
    tails = ["1 + Poisson(0.8)", "Zipf(2)"]
    return simulation.simulate(tails, [2000], [0.3, 0.7], repeats=100, seed=0)


def test_population_values_match_a_closed_form():
    # The namesakes found are Poisson(0.8p), and a unique hit is right if none is.
    observed, truth = simulation.population("1 + Poisson(0.8)", 0.5)
    assert observed[0] == pytest.approx(0.5 * math.exp(-0.4))
    assert truth.recall == pytest.approx(math.exp(-0.4))
    assert truth.precision == pytest.approx(1 / 1.4)


def test_the_default_is_efficient_and_its_intervals_cover(samples):
    summary = simulation.summary_by_tail(simulation.scores(samples))
    assert summary.filter(like="RMSE ratio").max(axis=None) <= 1.15
    assert summary["lowest coverage"].min() >= 0.9 - 2 * math.sqrt(0.9 * 0.1 / 100)
    assert summary["mean coverage"].between(0.9, 0.99).all()


def test_the_default_beats_the_paper_at_low_completeness(samples):
    low = simulation.summary_by_completeness(samples).loc[0.3]
    assert low["likelihood, mean error"] < low["paper, mean error"]


def test_a_cell_does_not_depend_on_the_rest_of_the_grid(samples):
    alone = simulation.simulate(["Zipf(2)"], [2000], [0.7], repeats=2, seed=0)
    within = samples.query("tail == 'Zipf(2)' and completeness == 0.7").head(len(alone))
    assert alone.likelihood.tolist() == within.likelihood.tolist()


def test_rmse_leaves_out_the_samples_where_the_paper_abstains():
    cell = {"tail": "a", "names": 9, "completeness": 0.7, "measure": "precision", "truth": 0.5}
    answers = {"paper": [0.7, np.nan], "likelihood": [0.6, 0.9], "low": [0.4, 0.8], "high": 1.0}
    scores = simulation.scores(pd.DataFrame(cell | answers)).iloc[0]
    assert scores[["rmse_ratio", "coverage", "width"]].tolist() == pytest.approx([0.5, 0.5, 0.4])


def test_panel_errors_cap_the_paper_and_count_its_abstentions():
    cases = pd.DataFrame(
        {
            "true precision": [0.9, 0.8, 0.4],
            "likelihood precision": [0.8, 0.8, 0.6],
            "paper precision": [1.5, np.nan, 0.7],
            "low": 0.7,
            "high": 0.85,
        },
        index=pd.Index(["b", "b", "a"], name="list"),
    )
    errors = panel.precision_errors(cases)
    assert errors.index.tolist() == ["b", "a", "all"]
    assert errors.loc["all"].tolist() == pytest.approx([0.1, 0.2, 0.5 / 3, 3, 0, 1, 1, 1])


def test_namesakes_are_the_hits_other_than_the_intended_place():
    places = pd.DataFrame({"id": list("123"), "name": list("ABB"), "lat": [0, 10, 20], "lon": 0})
    names = pd.DataFrame({"name": list("AXYBA"), "lat": [0, 0, 0, 10, 50], "lon": 0})
    found = panel.found_by_namesakes(mg.match_placenames(names, places, scope="world"))
    assert found == pytest.approx({"no namesake": 1 / 3, "some namesake": 1 / 2})


def test_the_default_halves_the_papers_error_on_us_airports_against_large_cities():
    cases = panel.run_panel({"US": airport_cities("US")}, ["cities15000"])
    errors = panel.precision_errors(cases).loc["all"]
    assert errors["likelihood"] < errors["paper"] / 2
