"""No column that says where a place lies is passed over, and no note on a map is lost."""

import json

import pytest

import matchgauge as mg

PLACES = {
    "id": [1, 2, 3, 4, 5],
    "name": ["Ajo", "Tucson", "Killarney", "Springfield", "Springfield"],
    "country": ["US", "US", "IE", "US", "US"],
    "state": ["Arizona", "Arizona", "Munster", "Illinois", "Missouri"],
    "lat": [32.4, 32.2, 52.1, 39.8, 37.2],
    "lon": [-112.9, -111.0, -9.5, -89.6, -93.3],
}


def decisions(names, **options):
    linked = mg.link_placenames(mg.match_placenames(names, PLACES, **options))
    return linked["link_decision"].tolist()


@pytest.mark.parametrize(
    ("columns", "use", "aside"),
    [
        ({"State/Province": ["NM", "AZ"], "country": ["US", "US"]}, "scope", "scope"),
        ({"ST": ["New Mexico", "Arizona"]}, "scope", "scope"),
        ({"nation": ["Ireland", "United States"]}, "country", "country"),
    ],
)
def test_a_column_of_areas_is_asked_about_and_each_answer_works(columns, use, aside):
    names, header = {"name": ["Ajo", "Tucson"], **columns}, next(iter(columns))
    used = {use: f"{header}=state" if use == "scope" else header}
    unused = {aside: "country" if aside == "scope" else "none"}
    with pytest.raises(mg.InputError, match="full of known areas") as asked:
        decisions(names)
    for keyword, value in [*used.items(), *unused.items()]:
        assert f"{keyword}={value!r}" in str(asked.value)
    assert decisions(names, **used) == ["not found", "unique"]
    assert decisions(names, **unused) == decisions(names, scope="world") == ["unique"] * 2


def test_numbers_letters_notes_and_our_own_columns_are_no_areas():
    names = {"name": ["Ajo", "Tucson"], "n": [1, 2], "sex": ["M", "F"], "note": ["Texas", "big"]}
    linked = mg.link_placenames(mg.match_placenames(names | {"empty": [None, None]}, PLACES))
    assert mg.match_placenames(linked, PLACES).hits.tolist() == [1, 1]


@pytest.mark.parametrize("options", [{}, {"country": "country"}, {"country": "countryCode"}])
def test_two_columns_of_countries_fill_each_other(options):
    names = {"locality": ["Tucson"] * 3, "country": ["Ireland", "", "USA"]}
    names["countryCode"] = ["", "IE", "US"]
    assert decisions(names, **options) == ["not found", "not found", "unique"]


def test_a_county_in_another_state_puts_a_hit_in_doubt():
    names = {"name": ["Killarney"] * 4, "country": ["IE"] * 4}
    names["county"] = ["Donegal", "Kerry", "Nowhereshire", ""]
    assert decisions(names) == ["area in doubt", "unique", "unique", "unique"]


@pytest.mark.parametrize(
    "column",
    [
        {"parent_name": ["Illinois", "Missouri"]},
        {"geowkt": ["POINT(-89.6 39.8)", "POINT(-93.3 37.2)"]},
    ],
)
def test_names_that_only_a_parent_or_a_geometry_tells_apart_get_their_own_labels(column):
    names = {"title": ["Springfield"] * 2, "ccodes": ["US"] * 2, **column}
    matches = mg.match_placenames(names, PLACES)
    sheet = mg.sample_placenames(matches, pick="open")
    [(header, cells)] = column.items()
    sheet["label"] = sheet[header].map(dict(zip(cells, ["id:4", "id:5"], strict=True)))
    assert mg.link_placenames(matches, sheet)["link_id"].tolist() == ["4", "5"]


def test_a_map_is_replaced_only_while_nobody_has_added_a_property(tmp_path):
    matches, path = mg.match_placenames(["Ajo", "Nowhere"], PLACES), tmp_path / "map.geojson"
    mg.link_placenames(matches, path=path)
    mg.link_placenames(matches, path=path)
    content = json.loads(path.read_text())
    content["features"][1]["properties"]["note"] = "ask the archive"
    for text in (json.dumps(content), "[1]", "no JSON"):
        path.write_text(text)
        with pytest.raises(mg.InputError, match="Write somewhere else"):
            mg.link_placenames(matches, path=path)
        assert path.read_text() == text


@pytest.mark.parametrize(
    ("source", "options"),
    [("cities15000", {"gazetteer_name": "title"}), (PLACES, {"alternates_separator": ";"})],
)
def test_an_option_for_columns_that_are_not_there_is_refused(source, options):
    with pytest.raises(mg.InputError, match="alternates="):
        mg.load_gazetteer(source, **options)


def test_a_seed_is_refused_where_nothing_is_random():
    with pytest.raises(mg.InputError, match="rng= goes with pick='sample'"):
        mg.sample_placenames(mg.match_placenames(["Springfield"], PLACES), rng=2, pick="open")
