"""Which rows are linked without a label, which are held back, and that labels outrank both."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.placenames.checking import curation

# On the equator and the prime meridian, a degree is 111 km.
PLACES = pd.DataFrame(
    [
        ("1", "Berg", "", "AT", "Tirol", 10.0, 300),
        ("2", "Berg", "", "AT", "Tirol", 12.0, 200),
        ("3", "Berg", "", "AT", "Tirol", 12.1, 100),
        ("4", "Stadt", "", "AT", "Tirol", 20.0, 200_000),
        ("5", "Au", "Stadt|Dorf", "AT", "Tirol", 22.0, 400),
        ("6", "Dorf", "", "AT", "Tirol", 24.0, 900),
        ("7", "Einzel", "", "AT", "Tirol", 30.0, 500),
    ],
    columns=["id", "name", "alternates", "country", "state", "lon", "population"],
).assign(lat=1.0)


def decided(places=PLACES, **row):
    names = pd.DataFrame([{"country": "AT"} | ({"lat": 1.0} if "lon" in row else {}) | row])
    linked = mg.link_placenames(mg.match_placenames(names, places))
    return linked["link_decision"][0], linked["link_id"].fillna("")[0]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"name": "Berg"}, ("ambiguous", "")),
        ({"name": "Berg", "lon": 10.1}, ("by coordinates", "1")),
        ({"name": "Berg", "lon": 12.0}, ("ambiguous", "")),
        ({"name": "Berg", "lon": 11.0}, ("ambiguous", "")),
        ({"name": "Berg", "lon": 10.0, "coordinateUncertaintyInMeters": 3e5}, ("ambiguous", "")),
        ({"name": "Berg", "lon": 10.0, "true_id": "2"}, ("ambiguous", "")),
        ({"name": "Berg", "lon": 12.0, "true_id": "3"}, ("by true id", "3")),
        ({"name": "Berg", "true_id": "2"}, ("by true id", "2")),
        ({"name": "Stadt"}, ("by main name", "4")),
        ({"name": "Stadt", "country": ""}, ("ambiguous", "")),
        ({"name": "Stadt", "lon": 22.0}, ("by coordinates", "5")),
        ({"name": "Stadt", "lon": 50.0}, ("ambiguous", "")),
        ({"name": "Stadt", "true_id": "7"}, ("ambiguous", "")),
        ({"name": "Dorf"}, ("ambiguous", "")),
        ({"name": "Dorf", "state": "Tirol"}, ("by main name", "6")),
        ({"name": "Einzel", "lon": 40.0}, ("contradicted", "")),
        ({"name": "Einzel", "lon": 40.0, "coordinateUncertaintyInMeters": 2e6}, ("unique", "7")),
    ],
)
def test_a_row_is_linked_only_if_the_list_decides_it(row, expected):
    assert decided(**row) == expected


def test_coordinates_do_not_rule_out_a_place_that_has_none():
    places = PLACES.assign(lon=PLACES["lon"].mask(PLACES["id"] == "2"))
    assert decided(places, name="Berg", lon=10.0) == ("ambiguous", "")


def test_a_large_town_is_not_trusted_in_a_gazetteer_without_villages():
    assert decided(PLACES.eval("population = population + 5000"), name="Stadt")[0] == "ambiguous"


def test_links_by_coordinates_agree_with_a_loop_and_leave_the_counts_alone():
    rng = np.random.default_rng(0)
    places = pd.DataFrame({"id": range(300), "name": rng.integers(80, size=300), "lat": 0.0})
    places = places.assign(name="n" + places["name"].astype(str), lon=rng.uniform(1, 4, 300))
    names = places.sample(200, random_state=0)[["name", "lat"]].assign(lon=rng.uniform(1, 4, 200))
    expected = []
    for row in names.itertuples():
        hits = places[places["name"] == row.name]
        near = hits[abs(hits["lon"] - row.lon) * math.radians(6371.0088) <= 30]
        expected.append(str(near["id"].item()) if len(near) == 1 else "")
    matches = mg.match_placenames(names, places)
    assert mg.link_placenames(matches)["link_id"].fillna("").tolist() == expected
    values, bare = matches.to_dict(), mg.match_placenames(names[["name"]], places, merge=False)
    assert values["decisions"]["by coordinates"] > 30
    assert values["precision"] == bare.estimate().precision
    assert values["measured"]["unique"] == (bare.hits == 1).sum()


@pytest.mark.parametrize(
    ("label", "expected"), [(0, ["rejected", ""]), ("?", ["unsure", ""]), (2, ["chosen", "5"])]
)
def test_a_link_by_a_rule_comes_last_on_a_sheet_and_a_label_overrules_it(label, expected):
    matches = mg.match_placenames({"name": ["Stadt", "Nirgends"], "country": ["AT"] * 2}, PLACES)
    sheet = mg.sample_placenames(matches, pick="open")
    assert sheet["match_status"].tolist() == ["not found", "by main name"]
    linked = mg.link_placenames(matches, sheet.assign(label=[0, label])).fillna({"link_id": ""})
    assert linked.loc[0, ["link_decision", "link_id"]].tolist() == expected


def test_a_row_whose_area_is_in_doubt_waits_for_a_label():
    names = pd.DataFrame({"name": ["Einzel", "Berg", "Dorf"], "state": ["Tirl", "Tirl", "Tirol"]})
    matches = mg.match_placenames(names.assign(country="AT", lat=1, lon=[30, 10, 24]), PLACES)
    linked = mg.link_placenames(matches)
    assert linked["link_decision"].tolist() == ["area in doubt"] * 2 + ["by coordinates"]
    assert linked["link_area_doubt"].notna().tolist() == linked["link_id"].isna().tolist()
    assert matches.to_frame()["match_risk"].isna().all()
    sheets = [mg.sample_placenames(matches, 1, pick=pick) for pick in ("sample", "open")]
    linked = mg.link_placenames(matches, [sheet.assign(label=1) for sheet in sheets])
    assert linked["link_id"].tolist() == ["7", "1", "6"]


def test_labels_outrank_coordinates_in_every_figure():
    places = pd.DataFrame({"id": range(40), "lat": 1.0, "lon": 10.0})
    places["name"] = "Town " + places["id"].astype(str)
    matches = mg.match_placenames(places.drop(columns="id").assign(lon=[10, 50] * 20), places)
    sheet = mg.sample_placenames(matches, 20, pick="riskiest").assign(label=[1] * 13 + [0] * 7)
    counts = matches.counts(labels=sheet, compare=True)
    assert "overrule them for 13, 7 of the 40 unique" in counts.findings()["conclusion"]
    assert {run.truth.precision for run in counts.runs if run.match == "equals"} == {(0.825, 0.825)}
    assert matches.to_frame(labels=sheet)["match_holds_truth"].eq("no").sum() == 7


@pytest.mark.parametrize(("lat", "lon"), [(1, -1), (-1, 1), (-1, -1)])
def test_lost_minus_signs_are_asked_about(lat, lon):
    names = pd.DataFrame({"name": ["Einzel"], "lat": lat, "lon": 30 * lon})
    with pytest.raises(mg.InputError, match="opposite sign"):
        mg.measure_truth(mg.match_placenames(names, PLACES))
    insisted = mg.match_placenames(names, PLACES, lat="lat", lon="lon")
    assert mg.measure_truth(insisted).precision == (0, 0)


@pytest.fixture
def folder(tmp_path):
    """A list with a row of each decision, in a folder whose name is private."""
    (private := tmp_path / "PATIENT=7").mkdir()
    (tmp_path / "work").mkdir()
    names = {"name": ["Berg", "Stadt", "Einzel", "Einzel", "Au"], "country": "AT"}
    names |= {"state": ["Tirol"] * 3 + ["Tirl", "Tirol"], "lon": [10, None, 30, None, 50]}
    names |= {"lat": [1, None, 1, None, 1]}
    pd.DataFrame(names).to_csv(private / "list.csv", index=False)
    PLACES.to_csv(private / "places.csv", index=False)
    return tmp_path / "work"


LINE = ["placenames", "../PATIENT=7/list.csv", "--gazetteer", "../PATIENT=7/places.csv"]


def test_every_output_has_the_same_decisions_from_one_computation(command, folder, monkeypatch):
    calls, match_risks = [], curation.match_risks
    monkeypatch.setattr(curation, "match_risks", lambda m: calls.append(m) or match_risks(m))
    done = command(*LINE, "--matches", "m.csv", "--linked", "l.geojson", cwd=folder)
    assert (done.returncode, len(calls)) == (0, 1)
    expected = ["by coordinates", "by main name", "unique", "area in doubt", "contradicted"]
    features = json.loads((folder / "l.geojson").read_bytes())["features"]
    assert [each["properties"]["link_decision"] for each in features] == expected
    assert [bool(each["geometry"]) for each in features] == [True] * 3 + [False] * 2
    assert pd.read_csv(folder / "m.csv")["match_decision"].tolist() == expected
    for said in ("1 by coordinates, 1 by main name", "3 of them with a place", "in doubt: 1."):
        assert said in done.stdout
    assert features[3]["properties"]["link_area_doubt"] in done.stdout
    values = json.loads(command(*LINE, "--json", cwd=folder).stdout)
    assert values["decisions"] == dict.fromkeys(expected, 1)


def test_no_folder_of_an_input_reaches_a_report(command, folder):
    assert command(*LINE, "--review", "../PATIENT=7/s.csv", cwd=folder).returncode == 0
    done = command(
        *LINE,
        *("--labels", "../PATIENT=7/s.csv", "--read", "../PATIENT=7/list.csv=header:1"),
        *("--encoding", f"{folder.parent}/PATIENT=7/places.csv=latin-1", "--report", "r.html"),
        cwd=folder,
    )
    assert done.returncode == 0, done.stderr
    assert "--read list.csv=header:1" in re.sub(
        "<[^>]+>", "", (folder / "r.html").read_text("utf-8")
    )
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in files if b"PATIENT" in path.read_bytes()]
