import gzip
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from matchgauge import InputError, Spelling, load_gazetteer, match_placenames
from matchgauge.placenames.inputs import gazetteers

TOWNS = {
    "id": ["1", "2", "3", "4", "5", "6"],
    "name": ["Győr", "Baden", "Baden", "Baden-Baden", "Black Forest Drive", "Windhoek"],
    "aliases": ["Győr|Raab|", "Baden bei Wien", "", "Baden", "", ""],
    "country": ["HU", "AT", "CH", "DE", "US", "NA"],
    "region": ["08", "03", "AG", "01", "CO", ""],
}


def brute_force(key, areas, places, match):
    """The ids that a key finds among (id, keys, areas), straight from the paper's definitions."""
    country, region = (*areas, "", "")[:2]
    is_known = region and any(
        a[1] == region and (a[0] in (country, "") or not country) for *_, a in places
    )
    return {
        place
        for place, keys, theirs in places
        if (not country or theirs[0] == country)
        and (not is_known or theirs[1] in (region, ""))
        and key
        and any(key == k if match == "equals" else f" {key} " in f" {k} " for k in keys)
    }


def found_ids(matches):
    return [set(ids.split("|")) - {""} for ids in matches.to_frame()["match_ids"].fillna("")]


def dump_row(number, name, alternates="", kind="P", code="PPL", country="AT"):
    cells = [number, name, name, alternates, 47.5, 16.5, kind, code, country, "", "01"]
    return "\t".join(map(str, cells + [""] * 7 + ["2017-01-01"])) + "\n"


phrases = st.lists(st.sampled_from(["a", "b", "ab", "c"]), max_size=4).map(" ".join)
areas = st.tuples(st.sampled_from(["", "AT", "HU"]), st.sampled_from(["", "x1", "y1"]))


@pytest.mark.parametrize("match", ["equals", "phrase"])
@settings(max_examples=25)
@given(
    places=st.lists(st.tuples(st.lists(phrases, min_size=1, max_size=3), areas), max_size=12),
    asked=st.lists(st.tuples(phrases, areas), max_size=10),
    depth=st.integers(0, 2),
)
def test_matches_equal_brute_force(match, places, asked, depth):
    places, asked = [*places, (["c a"], ("AT", "x1"))], [*asked, ("a", ("AT", "x1"))]
    rows = [(str(i), keys[0], "|".join(keys[1:]), *area) for i, (keys, area) in enumerate(places)]
    gazetteer = pd.DataFrame(rows, columns=["id", "name", "aliases", "country", "region"])
    names = pd.DataFrame([(k, *area) for k, area in asked], columns=["name", "country", "region"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gazetteers, "_NAMES_AT_ONCE", 5)  # so that places straddle blocks
        scope = ["world", "country", "region"][depth]
        matches = match_placenames(names, gazetteer, match=match, scope=scope)
        found = found_ids(matches)
    listed = [(str(i), keys, area[:depth]) for i, (keys, area) in enumerate(places)]
    expected = [brute_force(key, area[:depth], listed, match) for key, area in asked]
    assert found == expected
    assert matches.row_hits.tolist() == list(map(len, expected))
    assert len(matches.hits) == len({row for row in asked if row[0]})


@pytest.mark.parametrize("country", ["HU", "SK"])
@pytest.mark.parametrize(("match", "classes"), [("equals", ()), ("phrase", ("P", "STM"))])
def test_real_dumps_equal_brute_force(outside_data, country, match, classes):
    path = outside_data / "places" / f"geonames_{country}.txt"
    rows = [line.split("\t") for line in path.read_text("utf-8").split("\n") if line]
    names = [row[1] for row in rows[:: len(rows) // 30]]
    names += ["Dolna", "Nagy", *[row[1] for row in rows if '"' in row[1] + row[3]][:3]]
    rows = [row for row in rows if not classes or {row[6], row[7]} & set(classes)]
    spellings = [[row[1], row[2], *row[3].split(",")] for row in rows]
    keys = iter(Spelling().keys([name for some in spellings for name in some]).to_pylist())
    places = [(r[0], [next(keys) for _ in s], ()) for r, s in zip(rows, spellings, strict=True)]
    expected = [brute_force(key, (), places, match) for key in Spelling().keys(names).to_pylist()]
    matches = match_placenames(names, path, match=match, classes=classes, merge=False, plain=True)
    assert len(matches.gazetteer) == len(rows)
    assert matches.hits.tolist() == list(map(len, expected))


def test_the_papers_example_of_a_phrase():
    gazetteer = {
        "id": [1, 2, 3],
        "name": ["Black Forest Drive", "Forest Lake Drive", "Drive Forest"],
    }
    assert found_ids(match_placenames(["forest drive"], gazetteer, match="phrase")) == [{"1"}]


def polars_series(values):
    return pytest.importorskip("polars").Series(values)


@pytest.mark.parametrize(
    "form", [list, tuple, iter, np.array, pd.Series, pd.Index, polars_series, pa.array]
)
def test_any_sequence_of_names_will_do(form):
    assert match_placenames(form(["Gyor", "Baden", "Atlantis"]), TOWNS).hits.tolist() == [1, 3, 0]


def test_bundled_sets_are_read_once_and_count_places_not_names():
    gazetteer = load_gazetteer("cities15000")
    assert gazetteer is load_gazetteer("cities15000")
    names = {"name": ["Gyor", "Vienna", "", "Windhoek"], "country": ["Hungary", "AUT", "AT", "NA"]}
    assert found_ids(match_placenames(names, gazetteer)) == [
        {"3052009"},
        {"2761369"},
        set(),
        {"3352136"},
    ]


def test_countries_by_code_or_name_and_worldwide_without_one():
    countries = ["at", "Austria", " AUT", "Switzerland", "The United Kingdom", "", None]
    matches = match_placenames({"name": ["Baden"] * 7, "country": countries}, TOWNS)
    assert matches.row_hits.tolist() == [1, 1, 1, 1, 0, 3, 3]
    assert matches.queries.worldwide.tolist() == [False, False, False, True]
    assert matches.queries.uncovered.tolist() == [False, False, True, False]


def test_a_few_unknown_countries_are_searched_worldwide_and_named():
    countries = ["AT", "CH", "DE", "Austria-Hungary", "Serbia and Montenegro"]
    matches = match_placenames({"name": ["Baden"] * 5, "country": countries}, TOWNS)
    assert matches.hits.tolist() == [1, 1, 1, 3, 3]
    run = matches.summary.runs[0]
    assert (run.worldwide, run.unknown_country, run.outside) == (2, 2, 0)
    assert matches.unknown_countries == countries[3:]


def test_a_column_of_unknown_countries_is_refused_only_where_it_would_be_used(tmp_path):
    path = tmp_path / "names.csv"
    path.write_text("name,country\nBaden,AT\n\nBaden,Cisleithania\nBaden,Aargau\n", "utf-8")
    with pytest.raises(InputError, match=r"'country', row 4.*'Cisleithania'"):
        match_placenames(path, TOWNS)
    worldwide = match_placenames(path, TOWNS, scope="world")
    assert list(worldwide.summary.compare_searches()) == [
        "equals, worldwide",
        "phrase, worldwide",
    ]


def test_a_gazetteer_without_countries_is_searched_whole():
    names, gazetteer = {"name": ["Baden"], "country": ["AT"]}, {**TOWNS, "country": [""] * 6}
    assert match_placenames(names, gazetteer).hits.tolist() == [3]


def test_the_gazetteers_countries_may_have_any_header():
    names = {"name": ["Baden"], "country": ["AT"]}
    gazetteer = {"id": [1, 2], "name": ["Baden", "Baden"], "Nation": ["Austria", "Switzerland"]}
    assert match_placenames(names, gazetteer, scope="country=nation").hits.tolist() == [1]
    assert match_placenames(names, TOWNS, scope=["World"]).hits.tolist() == [3]


def test_any_parent_column_scopes():
    names = {"name": ["Baden", "Baden"], "land": [3, 8]}
    assert match_placenames(names, TOWNS, scope="land=region").hits.tolist() == [1, 0]
    with pytest.raises(InputError, match="no column 'land'"):
        match_placenames(names, TOWNS, scope="land")
    with pytest.raises(InputError, match="'Hinterland' is no region"):
        match_placenames({"name": ["Baden"], "region": ["Hinterland"]}, TOWNS, scope="region")
    assert match_placenames({"name": ["Baden"], "Region": ["ag"]}, TOWNS).hits.tolist() == [1]


@pytest.mark.parametrize("scope", ["country", "world"])
@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"note": ["a", "b", "c"]}, 1),
        ({"country": ["AT", "Austria", "CH"]}, 2),
        ({"province": ["a", "A", "b"]}, 2),
        ({"geonames_id": ["007", "007", "8"]}, 2),
        ({"lat": ["48", "48.0", "47"], "lon": [16, 16, 16]}, 2),
        ({"lat": [None, None, 47], "lon": [None, None, 16]}, 2),
        ({"lat": [0.0, -0.0, 0.0], "lon": [16, 16, 16]}, 1),
    ],
)
def test_repeats_merge_unless_something_tells_the_places_apart(scope, columns, names):
    rows = {"name": ["Baden", "BADEN", "baden "], **columns}
    merged = match_placenames(rows, TOWNS, scope=scope)
    assert (len(merged.hits), merged.names.merged_rows) == (names, 3 - names)
    assert len(match_placenames(rows, TOWNS, scope=scope, merge=False).hits) == 3


def test_a_list_without_a_header_loses_no_name(tmp_path):
    (tmp_path / "names.txt").write_text("Baden\nGyor\n")
    with pytest.raises(InputError, match=r"starts with 'Baden'.*\n.*add a first line"):
        match_placenames(tmp_path / "names.txt", TOWNS)


@pytest.mark.parametrize("rules", ["saints", ["saints"]])
def test_rules_may_be_one_word_or_a_list(rules):
    assert {Spelling(rules=rules)} == {Spelling(rules=("saints",))}


def test_rows_that_share_an_id_are_one_place():
    gazetteer = {
        "id": ["7", "7", "007", "7"],
        "name": ["Danube", "Donau", "Donau", "Danube"],
        "country": ["AT", "", "DE", "HU"],
    }
    names = {"name": ["Danube", "Donau", "Donau", "Danube"], "country": ["", "", "AT", "HU"]}
    assert found_ids(match_placenames(names, gazetteer, ids_as="text")) == [
        {"7"},
        {"7", "007"},
        {"7"},
        {"7"},
    ]


def test_strict_spelling_applies_to_both_sides():
    strict = Spelling(strict=True)
    matches = match_placenames(["Gyo\u030br", "Gyor", "győr"], TOWNS, spelling=strict)
    assert matches.hits.tolist() == [1, 0, 0]
    with pytest.raises(InputError, match="loaded already"):
        match_placenames(["Gyor"], load_gazetteer(TOWNS), spelling=strict)


@pytest.mark.parametrize("form", ["plain", "windows", "gz", "zip"])
def test_dumps_in_every_form(tmp_path, form):
    text = dump_row(1, '"Au', "Aue,") + dump_row(2, "Au", kind="H", code="STM") + dump_row(1, "Au")
    path = tmp_path / {"gz": "AT.txt.gz", "zip": "AT.zip"}.get(form, "AT[1].txt")
    if form == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("readme.txt", "About")
            archive.writestr("AT.txt", text)
    else:
        text = "\ufeff" + text.replace("\n", "\r\n") + "\r\n" if form == "windows" else text
        path.write_bytes(gzip.compress(text.encode()) if form == "gz" else text.encode())
    assert match_placenames(["Au", "Aue"], path).hits.tolist() == [2, 1]
    assert match_placenames(["Au", "Aue"], path, classes="stm").hits.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.txt", dump_row(1, "Au") + "2\tAue\n", "Expected 19 columns"),
        ("cut.txt", dump_row(1, "Au") + dump_row("", "Aue"), "is damaged"),
        ("bad.zip", "no archive", "damaged"),
        ("bad.txt.gz", "no archive", "damaged"),
        ("g.csv", "id,name\n1,Au\n,Aue\n", "row 3"),
        ("g.csv", "id,name\n", "has no places"),
        ("g.csv", "id,name\n1,\n", "has no names"),
        ("g.csv", "key,name\n1,Au\n", "gazetteer_id="),
    ],
)
def test_damaged_gazetteers_are_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load_gazetteer(tmp_path / name)


words = st.text("abő", min_size=1, max_size=6)


@settings(max_examples=25)
@given(st.lists(words, min_size=1, max_size=15), st.lists(words, min_size=1, max_size=6))
def test_near_spellings_equal_brute_force(places, asked):
    def shortened(word):
        return {word} | {word[:i] + word[i + 1 :] for i in range(len(word))}

    gazetteer = {"id": list(range(len(places))), "name": places}
    table = match_placenames(asked, gazetteer, spelling=Spelling(strict=True)).to_frame()
    for name, near in zip(asked, table["match_near"].fillna(""), strict=True):
        ranked = sorted(
            (OSA.distance(name, place), i)
            for i, place in enumerate(places)
            if len(name) >= 4 and name not in places and shortened(name) & shortened(place)
        )
        assert near == " | ".join(f"{places[i]} [{i}]" for _, i in ranked[:5])


def test_near_spellings_keep_to_the_scope():
    names = {"name": ["Badne", "Badne", "Baden"], "country": ["CH", "HU", "CH"]}
    near = match_placenames(names, TOWNS).to_frame()["match_near"].fillna("")
    assert near.tolist() == ["Baden, AG, CH [3]", "", ""]
