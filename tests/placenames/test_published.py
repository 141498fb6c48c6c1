"""Files in the layouts of their publishers, with made-up rows, need no option."""

import numpy as np
import pytest

import matchgauge as mg

DARWIN_CORE = """id,occurrenceID,country,countryCode,stateProvince,municipality,locality,\
decimalLatitude,decimalLongitude
1,a,,US,Texas,Lamar,Paris,33.66,-95.55
2,b,Brasil,BR,São Paulo,Campinas,Campinas,-22.9,-47.06
3,c,,AT,,,Graz,0,0
4,d,,AT,,,Graz,,
"""
LINKED_PLACES = """id\ttitle\ttitle_source\tccodes\tmatches\tvariants\tgeowkt
1\tValencia\tx\tES;PT\twd:Q8818;gn:2509954\tValència@ca;Valentia, Colonia@la\t
2\tToledo\tx\tES\twd:Q5836\t\t
3\tGraz\tx\tAT\t\tGradec@sl\tPOINT (15.44 47.07)
"""
PLEIADES = """title,uri,id,representative_latitude,representative_longitude
Alpha/Beta,https://pleiades.stoa.org/places/11,11,50,5
Gamma,https://pleiades.stoa.org/places/12,12,,
"""
GNIS = """\ufefffeature_id|feature_name|feature_class|state_name|prim_lat_dec|prim_long_dec
11|Beta|Valley|New Mexico|50|5
12|Beta|Valley|Arizona|0.0|0.0
"""
WIKIDATA = """place,placeLabel,placeAltLabel,country,countryLabel,coord,population
http://www.wikidata.org/entity/Q11,Alpha,"Beta, Delta",http://www.wikidata.org/entity/Q30,\
United States,Point(5 50),1200
http://www.wikidata.org/entity/Q12,Beta,,http://www.wikidata.org/entity/Q40,Austria,,
"""


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / f"{len(text)}.txt"
        path.write_text(text, "utf-8")
        return path

    return save


def verdicts(*sources, **options):
    return mg.match_placenames(*sources, **options).to_frame()["match_holds_truth"].tolist()


def test_darwin_core(saved):
    matches = mg.match_placenames(saved(DARWIN_CORE), "cities15000")
    assert matches.hits.tolist() == [1, 1, 1]
    assert verdicts(saved(DARWIN_CORE), "cities15000") == ["yes", "yes", "undecided", "undecided"]


def test_linked_places_on_either_side(saved):
    assert verdicts(saved(LINKED_PLACES), "cities15000") == ["yes", "undecided", "yes"]
    without_points = "".join(row.rsplit("\t", 1)[0] + "\n" for row in LINKED_PLACES.splitlines())
    assert verdicts(saved(without_points), "cities15000") == ["yes", "undecided", "undecided"]
    names = {"name": ["Valentia, Colonia", "Gradec", "Valencia"], "country": ["PT", "AT", "FR"]}
    assert mg.match_placenames(names, saved(LINKED_PLACES)).hits.tolist() == [1, 1, 0]


@pytest.mark.parametrize("gazetteer", [PLEIADES, GNIS, WIKIDATA])
def test_gazetteers_bring_their_coordinates(saved, gazetteer):
    names = {"name": ["Beta"] * 2, "state": ["NM"] * 2, "country": ["US"] * 2}
    names |= {"lat": [50.1, 60], "lon": [5, 5]}
    assert mg.match_placenames(names, saved(gazetteer)).hits.tolist() == [1, 1]
    assert verdicts(names, saved(gazetteer)) == ["yes", "no"]


@pytest.mark.parametrize(
    ("gazetteer", "ids"),
    [
        (PLEIADES, ["https://pleiades.stoa.org/places/11#this", "pl:11", "11", "pl:12", "gn:11"]),
        (WIKIDATA, ["https://www.wikidata.org/wiki/Q11", "wd:Q11", "Q11", "Q12", "gn:11"]),
    ],
)
def test_true_ids_count_within_their_scheme(saved, gazetteer, ids):
    names = {"name": ["Alpha"] * 5, "true_id": ids}
    assert verdicts(names, saved(gazetteer)) == ["yes", "yes", "yes", "no", "undecided"]
    assert (
        mg.load_gazetteer(saved(gazetteer)).describe(np.array([0]))["uri"][0].as_py().endswith("11")
    )


def test_a_wikidata_export_as_the_list(saved):
    gazetteer = {"id": [1], "name": ["Alpha"], "country": ["US"], "lat": [50], "lon": [5]}
    assert mg.measure_truth(mg.match_placenames(saved(WIKIDATA), gazetteer)).precision == (1, 1)


def test_a_title_is_the_name_only_if_nothing_else_could_be():
    gazetteer = {"id": [1], "name": ["Au"]}
    assert mg.match_placenames({"title": ["A vase"], "town": ["Au"]}, gazetteer).hits == [1]
    with pytest.raises(mg.InputError, match="name='title' or name='locality'"):
        mg.match_placenames({"title": ["A vase"], "locality": ["Au"]}, gazetteer)


@pytest.mark.parametrize("row", ["Gyor,17.6,47.7", "Tokyo,139.7,35.7"])
def test_swapped_coordinates_are_asked_about(command, saved, row):
    arguments = ["placenames", saved(f"name,lat,lon\n{row}\n"), "--gazetteer", "cities15000"]
    asked = command(*arguments)
    assert asked.returncode == 2
    assert "--lat lon --lon lat" in asked.stderr
    assert verdicts(arguments[1], "cities15000", lat="lon", lon="lat") == ["yes"]


def test_coordinates_may_be_meant_as_they_stand():
    names = {"name": ["Gyor"], "lat": [17.6], "lon": [47.7]}
    assert verdicts(names, "cities15000", lat="lat", lon="lon") == ["no"]


@pytest.mark.parametrize(("lat", "lon"), [(500, 10), (100, 100), (10, 500)])
def test_no_swap_is_advised_where_it_would_not_help(lat, lon):
    with pytest.raises(mg.InputError, match=r"decimal degrees from -\d+ to \d+\.$"):
        mg.match_placenames({"name": ["Gyor"], "lat": [lat], "lon": [lon]}, "cities15000")


def test_each_darwin_core_row_falls_back_on_its_own():
    names = {"locality": ["Wien", "", ""], "verbatimLocality": ["x", "Graz", ""]}
    names["municipality"] = ["y", "z", "Linz"]
    gazetteer = {"id": [1, 2, 3], "name": ["Wien", "Graz", "Linz"]}
    assert mg.match_placenames(names, gazetteer).to_frame()["match_ids"].tolist() == ["1", "2", "3"]
    assert mg.match_placenames(names, gazetteer, name="locality").row_hits.tolist() == [1, 0, 0]


def test_a_name_has_the_largest_uncertainty_of_its_rows():
    names = {
        "locality": ["Au", "Au", "Bu"],
        "decimalLatitude": [1] * 3,
        "decimalLongitude": [1] * 3,
    }
    names["coordinateUncertaintyInMeters"] = [30, 2500, None]
    matches = mg.match_placenames(names, {"id": [1], "name": ["Au"]})
    assert matches.names.uncertainty_km.tolist() == [2.5, 0]


def test_a_linked_places_geometry_goes_before_lat_and_lon():
    names = {"title": ["Au"] * 4, "title_source": ["x"] * 4, "lat": [1, 1, None, 1]}
    names |= {"lon": [2, 2, None, 2], "approximation": ["25", "", "", "gvp:containedWithin"]}
    names["geowkt"] = ["", "POINT(9.7 47.5)", "POLYGON ((0 0, 6 0, 6 8, 0 0))", "POINT(5 6)"]
    read = mg.match_placenames(names, {"id": [1], "name": ["Au"]}).names
    assert read.coordinates.tolist() == [[1, 47.5, 4, 6], [2, 9.7, 3, 5]]
    assert read.uncertainty_km == pytest.approx([25, 0, 5 * 111.2, 0], rel=0.01)


def test_a_linked_places_parent_is_checked():
    names = {"title": ["Milan"] * 3, "ccodes": ["IT"] * 3}
    names["parent_name"] = ["Lombardia, Italia", "Sicily", "Illyricum"]
    found = mg.match_placenames(names, "cities15000").area_doubts.to_pylist()
    assert [bool(doubt) for doubt in found] == [False, True, True]


@pytest.mark.parametrize(
    "dump",
    [
        "id,path,reprLat,reprLong,title\n11,/places/11,41,29,Alpha/Beta\n",
        "id,path,pid,reprLat,reprLong,title\nalpha,/places/11/alpha,/places/11,41,29,Alpha\n",
    ],
)
def test_pleiades_dumps(saved, dump):
    assert verdicts({"name": ["Alpha"] * 2, "true_id": ["pl:11", "pl:12"]}, saved(dump)) == [
        "yes",
        "no",
    ]


def test_a_wikidata_query_with_several_labels():
    places = {"type": ["Q515"], "typeLabel": ["city"], "item": ["Q1"], "itemLabel": ["Graz"]}
    assert mg.match_placenames(["Graz"], places).hits.tolist() == [1]
    places = {header.replace("item", "seat"): cells for header, cells in places.items()}
    with pytest.raises(mg.InputError, match=r"(?s)gazetteer_id='seat'.*gazetteer_name='seatLabel'"):
        mg.match_placenames(["Graz"], places)
    answered = mg.match_placenames(
        ["Graz"], places, gazetteer_id="seat", gazetteer_name="seatLabel"
    )
    assert answered.hits.tolist() == [1]


def test_the_questions_about_list_and_gazetteer_come_together():
    names = {"id": [1, 2, 3], "name": ["Au", "Au", "NULL"], "state": ["", "", "NA"]}
    places = {"id": [1], "name": ["Au"], "aliases": ["a,b"]}
    with pytest.raises(mg.InputError, match="4 things to settle"):
        mg.match_placenames(names, places)
    answers = {"id": "none", "missing": ["NULL", "NA"], "alternates_separator": ","}
    assert mg.match_placenames(names, places, **answers).hits.tolist() == [1]
