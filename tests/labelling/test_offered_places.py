"""The places that a row offers, and the search for others."""

import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.labelling.labels import LabelSheet

PLACES = pd.DataFrame(
    {
        "id": ["a", "b", "c|1", "d", "e"],
        "name": ["Au", "Au", "Au", "Grünau", "Berg"],
        "country": ["AT", "DE", "CH", "AT", "AT"],
        "population": [5, 50, 20, 900, 1],
        "uri": [f"https://example.org/{n}" for n in range(5)],
    }
)


@pytest.fixture
def work(tmp_path):
    matches = mg.match_placenames(["Au", "Nowhere"], PLACES)
    mg.sample_placenames(matches, pick="open", out=(path := tmp_path / "s.csv"))
    return matches, LabelSheet(path, gazetteer=matches.gazetteer)


def test_a_drawn_sheet_offers_each_names_places_with_their_pages(work):
    several, none = work[1].view().values()
    assert [place["uri"][-1] for place in several["places"]] == [*"120"]
    assert several["places"][0]["text"].startswith("Au, DE [b]")
    assert none["places"] == []
    assert [line["name"] for line in several["lines"]] == ["name"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("au", ["b", "c|1", "a", "d"]),  # the very name comes before a larger place
        ("AU , at", ["a", "d"]),
        ("grun", ["d"]),
        ("ID: c|1", ["c|1"]),
        ("id:f", []),
        ("b.*g", []),
        (", ch", ["c|1"]),
    ],
)
def test_the_search(work, text, ids):
    found = work[1].find(text)
    assert ([place["id"] for place in found["places"]], found["hits"]) == (ids, len(ids))


def test_a_place_that_was_not_offered_is_linked(work):
    matches, sheet = work
    [place] = sheet.find("berg")["places"]
    sheet.answer([*sheet.view()][1], f"id:{place['id']}")
    assert mg.link_placenames(matches, sheet.path)["link_name"].tolist()[1] == "Berg"


def test_another_gazetteer_is_refused(work):
    with pytest.raises(mg.InputError, match="not drawn with this gazetteer"):
        LabelSheet(work[1].path, gazetteer=PLACES[1:]).view()
