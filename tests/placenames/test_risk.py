"""Each unique match's risk and reason."""

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.datasets import airport_cities, placename_signs
from matchgauge.placenames.estimates.risk import NO_REASON, REASONS, _others_near, match_risks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RISK = ["match_risk", "match_reason"]


def risks(names, gazetteer="cities15000", **options):
    return mg.match_placenames(names, gazetteer, **options).to_frame()


@pytest.fixture(scope="module")
def airports():
    return airport_cities("US")[["name", "country", "lat", "lon"]][:3000]


def test_every_unique_match_has_a_risk_and_the_riskiest_are_more_often_wrong(airports):
    rows = risks(airports).query("match_decision != 'area in doubt'")
    assert rows[RISK].notna().eq(rows["match_status"] == "unique", axis=0).all(axis=None)
    rows = rows.dropna(subset=RISK).sort_values("match_risk")
    assert rows["match_risk"].between(0, 1, "neither").all()
    assert {*rows["match_reason"]} <= {*REASONS.values(), NO_REASON}
    wrong = (rows["match_holds_truth"] == "no").to_numpy()
    safest, *_, riskiest = np.array_split(wrong, 5)
    assert riskiest.mean() > 2 * safest.mean()


def test_risks_ignore_the_truth_the_order_and_the_merging_of_rows(airports):
    expected = risks(airports)[RISK]
    assert risks(airports[["name", "country"]])[RISK].equals(expected)
    assert risks(airports.assign(lat=1.0, true_id="5"), merge=False)[RISK].equals(expected)
    shuffled = airports.sample(frac=1, random_state=0)
    assert risks(shuffled)[RISK].set_axis(shuffled.index).sort_index().equals(expected)


def test_the_risks_by_main_names_add_up_to_the_estimate(airports):
    matches = mg.match_placenames(airports[["name", "country"]], "cities15000")
    wrong = matches.estimate().semantic_inconsistency
    by_main_names = match_risks(matches).chance[(matches.main_hits > 0) | (matches.hits == 0)]
    assert np.nanmean(by_main_names) == pytest.approx(wrong, abs=0.03)


@pytest.mark.parametrize(
    ("sign", "name", "changed"),
    [
        ("unlike", "Otherwise", {"alternates": "Otherwise"}),
        ("like", "x00 plase", {"alternates": "x00 plase"}),
        ("like", "x00", {"alternates": "x00"}),
        ("state_name", "Louisiana", {"name": "Louisiana"}),
        ("short", "Ab", {"name": "Ab"}),
        ("small", "x00 place", {"population": 10}),
        ("remote", "x00 place", {"lat": -40.0}),
    ],
)
def test_the_one_match_that_differs_is_the_riskiest_and_says_why(sign, name, changed):
    usual = {"alternates": "", "population": 50_000, "lat": 47.0, "lon": 15.0}
    places = [{"id": str(n), "name": f"x{n:02} {n:05}", **usual} for n in range(40)]
    places[0] |= {"name": "x00 place"} | changed
    rows = risks([name, *(place["name"] for place in places[1:])], pd.DataFrame(places))
    assert rows["match_risk"][0] > rows["match_risk"][1:].max()
    assert REASONS[sign] in rows["match_reason"][0]
    assert {*rows["match_reason"][1:]} == {NO_REASON}


@pytest.mark.parametrize(
    "columns",
    [{}, {"population": [0, None]}, {"lat": [None, 90.0], "lon": [None, 180.0]}],
    ids=["bare", "no people", "half located"],
)
@pytest.mark.parametrize("names", [["Aaa"], ["Aaa", "Bbb"], ["Aaa", "", "Ccc"]])
def test_short_lists_and_bare_gazetteers_get_an_ordinary_risk(names, columns):
    places = pd.DataFrame({"id": ["1", "2"], "name": ["Aaa", "Bbb"], **columns})
    rows = risks(names, places)
    assert rows["match_risk"].notna().tolist() == [name in ("Aaa", "Bbb") for name in names]
    assert rows["match_risk"].dropna().between(0.05, 0.15).all()
    assert rows["match_reason"][0] == NO_REASON


def test_an_unlike_name_in_a_short_list_gets_about_the_usual_risk_of_its_kind():
    names = pd.DataFrame({"name": ["Franklinville", "Trenton"], "state": "NJ", "country": "US"})
    counts = placename_signs().query("kind == 'unlike'")[["wrong", "matches"]].sum()
    rows = risks(names, "cities500")
    assert rows["match_reason"][0] == REASONS["unlike"]
    assert rows["match_risk"][0] == pytest.approx(counts["wrong"] / counts["matches"], abs=0.1)


def test_a_town_with_the_name_of_a_state_is_no_risk_if_its_state_is_given():
    names = pd.DataFrame({"name": ["Delaware"], "state": "OH", "country": "US"})
    assert risks(names)["match_reason"][0] == NO_REASON
    assert risks(names, scope="country")["match_reason"][0] == REASONS["state_name"]


def test_a_list_without_a_unique_match_has_no_risks():
    assert risks(["Xyzzy", "Springfield"])[RISK].isna().all(axis=None)


@pytest.mark.parametrize("degrees", [3, 10])
def test_neighbours_are_counted_across_the_date_line_but_not_from_pole_to_pole(degrees):
    points = np.random.default_rng(0).uniform([[-90], [-180]], [[90], [180]], (2, 1500))
    row, column = np.floor(points / degrees)
    apart = np.abs(column[:, None] - column)
    is_near = (np.abs(row[:, None] - row) <= 1) & (np.minimum(apart, 360 / degrees - apart) <= 1)
    assert _others_near(points, points, degrees).tolist() == (is_near.sum(axis=1) - 1).tolist()


def test_counties_among_the_misses_leave_the_precision_nearly_alone(airports):
    towns = airports[["name", "country"]].drop_duplicates()
    counties = towns[:1000].assign(name=towns["name"][:1000] + " Xyzzy County")
    clean, mixed = (
        mg.match_placenames(n, "cities15000") for n in (towns, pd.concat([towns, counties]))
    )
    assert mixed.estimate().unmatchable - clean.estimate().unmatchable == pytest.approx(
        1000, abs=10
    )
    assert mixed.estimate().precision == pytest.approx(clean.estimate().precision, abs=0.005)
    assert mg.estimate_completeness(mixed.hits).precision < clean.estimate().precision - 0.05
