"""No hit outside the area that a row gives is free of doubt."""

import io
import random

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.placenames.inputs import doubts

COLUMNS = ["id", "name", "country", "state", "county"]
PLACES = pd.read_csv(
    io.StringIO("""swinton,Swinton,GB,England
hamilton,Hamilton,GB,Scotland
ajo,Ajo,US,Arizona,Pima
paris,Paris,US,Texas,Lamar
milan,Milan,IT,Lombardia
ponce,Ponce,PR
carolina,Carolina,US,Alabama
carolina-pr,Carolina,PR
kinshasa,Kinshasa,CD
denmark,Denmark,US,South Carolina
singapore,Singapore,SG
texas,Texas,AU,Queensland
athens,Athens,US,Georgia
perth,Perth,AU,Western Australia
tbilisi,Tbilisi,GE
uk,Uk,RU
lost,Lost,US
aurora,Aurora,US,Colorado
mexican,Pueblo Colorado,MX,Guerrero"""),
    names=COLUMNS,
)


def outcomes(rows, gazetteer=PLACES, **options):
    """For each row written as name|country|state|county, the ids of its hits and their doubt."""
    cells = [(row + "|||").split("|")[:4] for row in rows]
    names = pd.DataFrame(cells, columns=COLUMNS[1:])
    found = mg.match_placenames(names, gazetteer, **options).to_frame().astype(object).fillna("")
    return [
        *zip(found["match_ids"], map(doubts.REASONS.index, found["match_area_doubt"]), strict=True)
    ]


@pytest.mark.parametrize(
    ("row", "place", "doubt"),
    [
        ("Swinton|Scotland", "", doubts.NONE),
        ("Hamilton|Schottland", "hamilton", doubts.NONE),
        ("Hamilton|Scotland;Wales", "hamilton", doubts.NONE),
        ("Hamilton|Scotland|England", "", doubts.NONE),
        ("Hamilton|GB|South Lanarkshire", "hamilton", doubts.WIDER),
        ("Ajo|US|New Mexco", "ajo", doubts.UNKNOWN),
        ("Aurora|US|US", "aurora", doubts.UNKNOWN),
        ("Aurora|US|US-CO", "aurora", doubts.NONE),
        ("Milan||MN", "milan", doubts.AMBIGUOUS),
        ("Perth||WA", "perth", doubts.AMBIGUOUS),
        ("Perth|AU|WA", "perth", doubts.NONE),
        ("Kinshasa|Congo", "kinshasa", doubts.AMBIGUOUS),
        ("Kinshasa|CD;CG", "kinshasa", doubts.NONE),
        ("Ponce|United States", "ponce", doubts.TERRITORY),
        ("Ponce|US|Puerto Rico", "ponce", doubts.NONE),
        ("Ponce, United States", "ponce", doubts.TERRITORY),
        ("UK", "uk", doubts.NAMES_AN_AREA),
        ("Uk", "uk", doubts.NONE),
        ("Ponce|US|Texas", "", doubts.NONE),
        ("Carolina|US", "carolina", doubts.NONE),
        ("Carolina|US|PR", "carolina-pr", doubts.NONE),
        ("Lost|US|Ohio", "lost", doubts.UNCONFIRMED),
        ("Denmark", "denmark", doubts.NAMES_AN_AREA),
        ("Texas", "texas", doubts.NAMES_AN_AREA),
        ("Denmark|US", "denmark", doubts.NONE),
        ("Singapore", "singapore", doubts.NONE),
        ("Paris, Texas", "paris", doubts.NONE),
        ("Paris, Texas, USA", "paris", doubts.NONE),
        ("Paris, Bell County, Texas", "paris", doubts.WIDER),
        ("Paris, Yukon, USA", "paris", doubts.WIDER),
        ("Swinton, Scotland", "", doubts.NONE),
        ("Athens, Georgia", "athens", doubts.AMBIGUOUS),
        ("Athens, Georgia|US", "athens", doubts.NONE),
        ("Pueblo, Colorado", "mexican", doubts.UNCONFIRMED),
        ("Paris|US|TX|Lamar County", "paris", doubts.NONE),
        ("Paris|US|TX|Bell", "paris", doubts.UNCONFIRMED),
    ],
)
def test_each_kind_of_area(row, place, doubt):
    assert outcomes([row]) == [(place, doubt)]


def test_a_former_country_is_in_doubt():
    rows = ["Milan|Austria-Hungary", "Milan|Italy", "Milan|ZZ"]
    assert outcomes(rows) == [("milan", doubts.UNKNOWN), *[("milan", doubts.NONE)] * 2]


def test_nations_are_not_merged():
    assert outcomes(["Swinton|England", "Swinton|Scotland"]) == [("swinton", 0), ("", 0)]


def test_a_nation_goes_before_its_countrys_code():
    names = {"countryCode": ["GB"], "country": ["Scotland"], "name": ["Swinton"]}
    assert mg.match_placenames(names, PLACES).hits.tolist() == [0]


def test_the_other_rows_say_which_country_a_code_is_in():
    found = outcomes(["Paris||TX", "Aurora||CO", "Milan||MN"])
    assert found == [("paris", 0), ("aurora", 0), ("milan", doubts.ABROAD)]


@pytest.mark.parametrize(
    ("lacking", "row", "doubt"),
    [
        (["state"], "Ajo|US|New Mexico", doubts.UNCONFIRMED),
        (["state"], "Swinton|Scotland", doubts.UNCONFIRMED),
        (["country"], "Ajo|FR", doubts.UNCONFIRMED),
        (["country"], "Ajo|US", doubts.NONE),
        (["country", "state"], "Ajo|US", doubts.UNCONFIRMED),
    ],
)
def test_a_gazetteer_that_lacks_the_column(lacking, row, doubt):
    gazetteer = PLACES.drop(columns=[*lacking, "county"])
    assert outcomes([row], gazetteer)[0][1] == doubt
    assert outcomes([row], gazetteer, scope="world")[0][1] == doubts.NONE


def test_a_scope_drops_an_area_only_if_it_says_so():
    row = ["Paris|US|Ohio|Lamar"]
    assert outcomes(row, scope="county") == [("paris", doubts.UNCONFIRMED)]
    assert outcomes(row, scope="country") == [("paris", doubts.NONE)]


@pytest.mark.parametrize("seed", range(12))
def test_a_hit_without_doubt_lies_in_every_area_given(seed):
    """Whatever is left out or misspelt on either side. The oracle is the whole gazetteer."""
    chance = random.Random(seed)
    areas = [
        ("US", "Texas"),
        ("US", "Ohio"),
        ("GB", "Wales"),
        ("GB", "England"),
        ("AU", "Tasmania"),
    ]
    world = [(str(i), f"Town{i % 25}", *chance.choice(areas)) for i in range(50)]
    gazetteer = pd.DataFrame(world, columns=COLUMNS[:4])
    gazetteer.loc[chance.sample(range(50), 10), "state"] = ""
    gazetteer = gazetteer.drop(columns=[[], ["state"], ["country"]][seed % 3])
    meant = [(f"Town{i % 25}", *chance.choice(areas)) for i in range(100)]
    forms = ["{0}|{1}|{2}", "{0}||{2}", "{0}|{1}|{2}x", "{0}, {2}", "{0}, {2}, {1}", "{0}|{1}"]
    written = [chance.choice(forms) for _ in meant]
    found = outcomes(
        [form.format(*row) for form, row in zip(written, meant, strict=True)], gazetteer
    )
    sure = [at for at, (ids, doubt) in enumerate(found) if ids and not doubt]
    for at in sure:
        end = 4 if "{2}" in written[at] else 3
        assert {world[int(id)][1:end] for id in found[at][0].split("|")} == {meant[at][: end - 1]}
    assert sure
    assert np.any([doubt for _, doubt in found])
