"""States, countries, qualifiers and second tries, mostly on the bundled gazetteer."""

import json
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pycountry
import pytest

import matchgauge as mg
from matchgauge.datasets import airport_cities
from matchgauge.placenames.estimates.truth import judge
from matchgauge.placenames.inputs.areas import area_keys

PARIS_TX, MUNICH, TORONTO, SYDNEY = "4717560", "2867714", "6167865", "2147714"


def ids(names, *gazetteer, **options):
    """For each row, the ids of its hits."""
    matches = mg.match_placenames(names, *gazetteer, merge=False, **options)
    name, row = matches.candidates(np.arange(len(matches.hits)))
    found = np.array(matches.gazetteer.places["id"].take(row).cast(pa.string()).to_pylist())
    return ["|".join(found[name == number]) for number in range(len(matches.hits))]


def frame(text, columns="name state country"):
    return pd.DataFrame([row.split(",") for row in text.split(";")], columns=columns.split())


def test_states_by_name_translation_and_code():
    states = {
        ("Paris", "US", PARIS_TX): "TX|Texas|tex.|US-TX|State of Texas",
        ("München", "DE", MUNICH): "Bayern|Bavaria|Bavière|BY|DE-BY",
        ("Toronto", "CA", TORONTO): "ON|Ont.|Ontario",
        ("Sydney", "AU", SYDNEY): "NSW|N.S.W.|New South Wales",
        ("Ajo", "US", ""): "NM|New Mexico",
        ("München", "DE", ""): "Hessen",
    }
    rows = [(*place, state) for place, some in states.items() for state in some.split("|")]
    names = pd.DataFrame(rows, columns=["name", "country", "expected", "state"])
    for columns in (names, names.drop(columns="country")):
        assert ids(columns) == names["expected"].tolist()
    assert ids(names, scope="state=admin1") == names["expected"].tolist()
    assert "" not in ids(names, scope="country")


def test_a_territory_written_as_a_state_is_searched_as_its_own_country():
    names = frame("Carolina,PR,US;Carolina,Puerto Rico,USA;Saint-Denis,Réunion,FR;Ajo,PR,US")
    matches = mg.match_placenames(names)
    assert mg.link_placenames(matches)["link_country"][:3].tolist() == ["PR", "PR", "RE"]
    assert (matches.hits[3], matches.unknown_areas) == (0, [])
    assert "" not in ids(frame("Curitiba,PR,BR;Parma,PR,IT;Kansas City,MO,US"))


def test_a_code_without_a_country_means_each_state_that_has_it():
    found = mg.match_placenames(frame("Perth,WA;Seattle,WA;Chicago,WA", "name state"))
    assert found.hits.tolist() == [1, 1, 0]


def test_a_smaller_area_stands_for_its_state():
    rows = frame("Dublin,Co. Dublin,IE;Dublin,Cork,IE;Milano,MI,IT;Milano,RM,IT")
    assert [bool(found) for found in ids(rows, "cities15000")] == [True, False, True, False]


def test_an_unknown_state_is_named_and_is_no_miss(command, tmp_path):
    # As a number, 13 is Tokyo in ISO 3166 and Hyōgo in GeoNames.
    rows = frame("Ajo,Arizonna,US;Ajo,Bayern,US;Tokyo,13,JP;Singapore,Singapore,SG;Ajo,,US")
    rows.to_csv(tmp_path / "names.csv", index=False)
    printed = command("placenames", tmp_path / "names.csv").stdout
    assert "state is not a known one for 4 names ('13', 'Arizonna', 'Bayern'," in printed
    result = json.loads(command("placenames", tmp_path / "names.csv", "--json").stdout)
    assert (result["unknown_area"], result["not_found"]) == (4, 0)
    assert "Arizonna" not in str(result)


def test_numbers_are_geonames_codes_where_the_user_says_so():
    rows = frame("Kobe,13,JP;Tokyo,13,JP", "name admin1 country")
    assert mg.match_placenames(rows).hits.tolist() == [1, 0]
    rows = rows.rename(columns={"admin1": "state"})
    assert mg.match_placenames(rows, scope="state=admin1").hits.tolist() == [1, 0]


def test_a_region_without_a_country_narrows_nothing():
    assert mg.match_placenames(frame("Seattle,West", "name region")).hits.tolist() == [1]


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        (["Texas", "Maine"], ["1", "1", ""]),
        (["TX", "ME"], ["1", "1", ""]),
        (["TX", ""], ["1|2", "1|2", "2"]),
        (["48", "23"], ["1|2"] * 3),  # codes that we do not know rule nothing out
    ],
)
def test_a_table_may_write_its_states_in_another_way(theirs, expected):
    gazetteer = {"id": [1, 2], "name": ["Paris"] * 2, "state_name": theirs}
    assert ids(frame("Paris,TX,US;Paris,Texas,US;Paris,Ohio,US"), gazetteer) == expected


def test_states_agree_with_the_coordinates_of_airports():
    """airportsdata names its states independently of GeoNames, with mistakes of its own."""
    narrow, wide = (
        mg.match_placenames(airport_cities(), scope=scope, merge=False, not_missing="NA")
        for scope in ("areas", "country")
    )
    assert judge(narrow)[0].sum() > 0.97 * judge(wide)[0].sum()
    assert (narrow.hits > 1).sum() < 0.3 * (wide.hits > 1).sum()
    assert narrow.to_dict()["unknown_area"] < 0.04 * len(narrow.hits)


@pytest.mark.parametrize("name", ["breweries", "us_census_cities", "herbarium_brazil"])
def test_states_of_real_lists_lose_hardly_any_right_match(outside_data, name):
    path = outside_data / "places" / f"{name}.csv"
    narrow, wide = (mg.match_placenames(path, scope=scope) for scope in ("areas", "country"))
    assert (judge(wide)[0] & ~judge(narrow)[0]).mean() < 0.002
    assert narrow.to_dict()["unknown_area"] < 0.005 * len(narrow.hits)
    assert mg.measure_truth(narrow).unique_right > 1.2 * mg.measure_truth(wide).unique_right


def test_qualifiers():
    expected = {
        **dict.fromkeys(["Paris, Texas", "Paris (Tex.)", "Paris TX", "Paris/Texas"], PARIS_TX),
        **dict.fromkeys(["Paris, Texas, USA", "Paris, Lamar County, Texas"], PARIS_TX),
        "Toronto, Ontario, Canada": TORONTO,
        "Muenchen, Deutschland": MUNICH,
        "Frankfurt (Oder), Brandenburg": "2925535",
        "Tbilisi, Georgia": "611717",
        "Macon, Georgia": "4207400",
        **dict.fromkeys(["Ajo, NM", "Ajo, New Mexico, USA", "Paris, Nowhere", "Paris (2)"], ""),
        **dict.fromkeys(["Lake Michigan", "near Tucson", ", Texas", "?, Texas"], ""),
    }
    assert dict(zip(expected, ids([*expected], "cities15000"), strict=True)) == expected
    assert ids(["Paris, Texas"], plain=True) == [""]
    assert ids({"name": ["Paris, Texas"] * 2, "country": ["US", "FR"]}) == [PARIS_TX, ""]


def test_a_qualifier_counts_even_if_the_whole_is_a_name_elsewhere():
    names = [
        "Pueblo, Colorado",
        "Friedberg (Hessen)",
        "Bangor - Wales",
        "Bangor [Northern Ireland]",
    ]
    assert mg.match_placenames(names).to_frame()["match_places"].str.split(" \\[").str[
        0
    ].tolist() == ["Pueblo, CO, US", "Friedberg, Hessen, DE", "Bangor, WLS, GB", "Bangor, NIR, GB"]
    assert mg.match_placenames(names).hits.tolist() == [1] * 4


def test_a_qualifier_that_the_gazetteer_cannot_check_links_nothing():
    gazetteer = {"id": [1], "name": ["Springfield"], "country": ["US"]}
    assert ids(["Springfield, Ohio", "Springfield, USA"], gazetteer) == ["", "1"]
    assert ids(["Smith, Virginia", "Smith, Chad"], {"id": [1], "name": ["Smith"]}) == ["", ""]


def test_rows_that_merge_give_one_result_in_any_order():
    for names in (["Paris Texas", "Paris, Texas"], ["Paris, Texas", "Paris Texas"]):
        assert mg.match_placenames(names, "cities15000").hits.tolist() == [1]


def test_suggestions_for_what_cannot_be_linked():
    expected = {
        ("Neusiedl/See", "", "AT"): "Neusiedl am See,",
        ("near Tucson", "", "US"): "Tucson,",
        ("5 km N of Tucson", "AZ", "US"): "Tucson,",
        ("Frankfurt a. M.", "", "DE"): "Frankfurt am Main,",
        ("Ajo", "NM", "US"): "Ajo,",
    }
    rows = mg.match_placenames(pd.DataFrame([*expected], columns=["name", "state", "country"]))
    assert not rows.hits.any()
    assert [re.match("[^,]*,", near)[0] for near in rows.to_frame()["match_near"]] == [
        *expected.values()
    ]


def test_spelling_rules_are_a_second_try():
    places = ["Saint-Gaudens", "Züssow", "Buer", "Bur", "Muenster", "Neuenbürg", "Neunburg", "Saul"]
    gazetteer = {"id": range(len(places)), "name": places}
    names = ["St Gaudens", "Zuessow", "Buer", "Bur", "Münster", "Neuenbuerg", "Manster", "Sauel"]
    assert ids(names, gazetteer) == ["0", "1", "2", "3", "4", "5", "", ""]
    for options in ({"plain": True}, {"spelling": mg.Spelling(strict=True)}):
        assert ids(names, gazetteer, **options) == ["", "", "2", "3", "", "", "", ""]


def test_each_name_says_how_it_was_found():
    names = ["Munich", "Monaco di Baviera", "Zuessow", "Paris, Texas", "Atlantis of old"]
    matches = mg.match_placenames(names)
    assert matches.retried.tolist() == [False, False, True, True, False]
    assert ((matches.hits > 0) & (matches.main_hits == 0)).tolist() == [
        False,
        True,
        False,
        False,
        False,
    ]
    assert matches.found_keys.to_pylist()[2:] == ["zussow", "paris", "atlantis of old"]
    [munich] = matches.gazetteer.describe(matches.candidates(np.array([1]))[1]).to_pylist()
    assert (munich["area"], munich["uri"]) == ("Bayern", f"https://sws.geonames.org/{MUNICH}/")
    assert 1e6 < munich["population"] < 2e6


def test_an_airports_code_is_no_name():
    assert ids(["Spa", "LAX", "Ulm"], "cities15000") == ["", "", "2820256"]
    assert all(ids(["Spa", "LAX"], "cities15000", plain=True))
    assert ids(["MIT"], {"id": [1], "name": ["An institute"], "aliases": ["MIT"]}) == ["1"]


def test_countries_in_isos_forms_and_other_languages():
    expected = {
        name: country.alpha_2
        for country in pycountry.countries
        for form, name in country
        if form.endswith("name") or form.startswith("alpha")
    }
    expected |= {"Brasil": "BR", "Österreich": "AT", "Russland": "RU", "États-Unis": "US"}
    expected |= {"Россия": "RU", "日本": "JP", "U.S.A.": "US", "UK": "GB", "Congo": "CD|CG"}
    expected |= {
        "Iran (Islamic Republic of)": "IR",
        "Trinidad & Tobago": "TT",
        "PT; Spain": "ES;PT",
    }
    expected |= {"Prussia": "prussia", "Czechoslovakia": "czechoslovakia", "": "", ";": ""}
    expected |= {"n/a": "n a", "s.d.": "s d", "Congo, Democratic Republic of the": "CD"}
    found = area_keys("country", pa.array([*expected])).to_pylist()
    assert dict(zip(expected, found, strict=True)) == expected
