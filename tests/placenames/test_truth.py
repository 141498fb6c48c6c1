import math
from itertools import product

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge import InputError, match_placenames
from matchgauge.datasets import airport_cities
from matchgauge.placenames.estimates import truth as truth_module
from matchgauge.placenames.estimates.estimate import MeasuredQuality
from matchgauge.placenames.estimates.truth import great_circle_km, judge, measure_truth

PLACES = {
    "id": ["1", "2", "3", "4,a"],
    "name": ["Au", "Berg", "Berg", "Dorf"],
    "lat": [0, 10, 20, None],
    "lon": [179.9, 0, 0, None],
}


def verdicts(names, **options):
    right, undecided = judge(match_placenames(names, PLACES), **options)
    return "".join(np.select([right, undecided], ["y", "?"], "n"))


def test_distances_against_closed_forms():
    starts, ends = np.array([[0, 0, 60], [0, 179.5, 0]]), np.array([[90, 0, 60], [0, -179.5, 180]])
    assert great_circle_km(starts, ends) == pytest.approx(111.19508 * np.array([90, 1, 60]))


def test_coordinates_decide(monkeypatch):
    monkeypatch.setattr(truth_module, "_PAIRS_AT_ONCE", 1)
    names = {
        "name": ["Berg", "Au", "Au", "Au", "Dorf", "Nowhere"],
        "lat": [20.1, 0, 1, None, 5, None],
        "lon": [0, -179.9, 179.9, None, 5, None],
    }
    assert verdicts(names) == "yyn??n"
    assert verdicts(names, radius_km=22) == "ynn??n"  # 0.2 degrees are 22.2 km


def test_ids_decide_alone_but_only_acquit_beside_coordinates():
    names = {"name": ["Au", "Au", "Au", "Berg", "Dorf"], "true_id": ["1", "11", "", "9 | 3", "4,a"]}
    assert verdicts(names) == "yn?yy"
    assert verdicts({**names, "lat": [50, None, 1, 1, 1], "lon": [0, None, 0, 0, 0]}) == "y?nyy"


def test_true_ids_as_pandas_and_geonames_write_them():
    ids = ["1.0", "https://sws.geonames.org/1/", "9; www.geonames.org/1/au.html", "10", "1.5"]
    assert verdicts({"name": ["Au"] * 5, "true_id": ids}) == "yyynn"


def test_ids_of_another_scheme_decide_nothing():
    assert verdicts({"name": ["Au", "Berg", "Nowhere"], "true_id": ["P1", "P2", "P3"]}) == "??n"


def test_marks_for_no_value_leave_a_name_undecided():
    assert verdicts({"name": ["Au", "Au"], "true_id": ["1", "NA"]}) == "y?"
    assert verdicts({"name": ["Au", "Au"], "lat": ["0", "NA"], "lon": ["180", "NaN"]}) == "y?"


def test_bounds_are_the_extremes_over_every_way_to_decide():
    truth = MeasuredQuality(20, 9, 5, 11, 6, 3, radius_km=30, by_id=False)
    ways = list(product(range(3 + 1), range(2 + 1)))  # undecided unique and ambiguous names
    values = {
        "completeness": [(9 + u + a) / 20 for u, a in ways],
        "precision": [(6 + u) / 11 for u, _ in ways],
        "semantic_inconsistency": [(5 - u) / 11 for u, _ in ways],
        "success_rate": [(6 + u) / 20 for u, _ in ways],
        "recall": [(6 + u) / (9 + u + a) for u, a in ways],
    }
    for measure, possible in values.items():
        assert getattr(truth, measure) == pytest.approx((min(possible), max(possible)))


def test_precision_is_undefined_without_unique_matches():
    truth = measure_truth(match_placenames({"name": ["Berg"], "true_id": [2]}, PLACES))
    assert truth.completeness == (1, 1)
    assert all(map(math.isnan, truth.precision))


def test_truth_needs_something_to_go_by():
    with pytest.raises(InputError, match="needs true ids"):
        measure_truth(match_placenames(["Au"], PLACES))
    with pytest.raises(InputError, match="'lat', row 1: found '95'"):
        match_placenames({"name": ["Au"], "lat": [95], "lon": [0]}, PLACES)


def test_inscriptions_of_austria_and_hungary(outside_data):
    matches = match_placenames(
        outside_data / "places" / "edh_austria_hungary.csv", merge=False, plain=True
    )
    assert matches.histogram.tolist() == [291, 429, 8, 3]
    assert measure_truth(matches, radius_km=10).precision == pytest.approx((0.876, 0.995), abs=5e-4)


def test_panel_against_an_independent_matcher(outside_data):
    """That matcher treats punctuation and rows without a country a little differently."""
    folder = outside_data / "places"
    airports = {"airports": airport_cities(), "airports-US": airport_cities("US")}
    panel = pd.read_csv(folder / "panel_prototype.csv").query("gazetteer == 'cities15000'")
    for case in panel.itertuples():
        names = airports.get(case.list, folder / f"{case.list}.csv")
        truth = measure_truth(
            match_placenames(
                names, case.gazetteer, scope=case.scope, plain=True, merge=False, not_missing="NA"
            )
        )
        assert truth.names == case.names
        assert truth.completeness[0] == pytest.approx(case.true_completeness, abs=0.005)
        assert truth.precision[0] == pytest.approx(case.true_precision, abs=0.005)


def test_a_radius_is_refused_for_names_without_coordinates():
    matches = mg.match_placenames(["Au"], {"id": [1], "name": ["Au"], "lat": [1], "lon": [2]})
    for use in (mg.link_placenames, mg.sample_placenames, mg.Matches.to_frame, mg.Matches.counts):
        with pytest.raises(mg.InputError, match="needs names with coordinates"):
            use(matches, radius_km=5)
