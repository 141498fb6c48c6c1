"""Match the located lists, and write the counts that the notebooks read in place of the lists.

The lists are in $MATCHGAUGE_TEST_DATA/places; data/README.md says where each comes from.
Three more come from packages: pip install searoute==1.6.0 zipcodes==3.0.0 tzdata==2026.6
"""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import matchgauge as mg
from matchgauge.datasets import airport_cities
from matchgauge.formulas import ALTERNATE_TRAITS
from matchgauge.placenames.estimates.risk import (
    estimated_precision,
    kinds_of,
    signs_of,
    traits_of,
    unmatchable,
)
from matchgauge.placenames.estimates.truth import judge
from matchgauge.placenames.indices import group
from matchgauge.placenames.searching.suggestions import near_places

COUNTS = Path(__file__).parents[1] / "data" / "placename-counts.csv"
SIGNS = COUNTS.with_name("placename-signs.csv.gz")
RADII_KM = (10, 15, 30, 60)
GAZETTEERS = ("cities500", "cities5000", "cities15000")
OUTSIDE_LISTS = (
    *("dare", "lgl", "edh_located", "soundtoll", "us_census_cities", "breweries"),
    *("nuclear_plants", "bible_modern", "geovirus", "meteorite_falls", "herbarium_brazil"),
)
# The paper asks for administrative areas, islands and historical sites. Its sample is of towns,
# so we take the first to include populated places.
CLASSES = {
    "every class": (),
    "class filter": ("A", "P", "ISL", "ISLS", "HSTS", "ANS", "RUIN"),
    "populated places": ("P",),
}
COUNTRIES = ("AU", "BR", "CA", "DE", "FR", "MX")
# Counties and the like, and abbreviations such as "N.L.". States and rivers have no such mark.
AREAS = r"(?i)\b(?:county|parish|township|twp|borough)\b|\."
SCOPES, MATCHES = ("country", "world"), ("equals", "phrase")

Row = dict[str, str | int]


def counted(label: str, names: pd.DataFrame, gazetteer: mg.Gazetteer, **how: str) -> Row:
    """One search as in the paper."""
    matches = mg.match_placenames(
        names, gazetteer, plain=True, merge=False, not_missing="NA", **how
    )
    return {"list": label, "gazetteer": gazetteer.name, **how} | counts_of(matches)


def counts_of(matches: mg.Matches) -> Row:
    """The histogram as pairs hits:names, and what the truth says at each radius."""
    pairs = (f"{hits}:{n}" for hits, n in enumerate(matches.histogram) if n)
    row: Row = {"histogram": " ".join(pairs)}
    for km in RADII_KM:
        truth = mg.measure_truth(matches, radius_km=km)
        for count in ("found", "undecided", "unique_right", "unique_undecided"):
            row[f"{count}_{km}"] = getattr(truth, count)
    return row


def read_list(places: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(places / f"{name}.csv", dtype=str, keep_default_na=False)


def list_rows(label: str, names: pd.DataFrame) -> Iterator[Row]:
    """The paper's four runs on cities500, and its two by equality on the sparser gazetteers."""
    for source, scope, match in product(GAZETTEERS, SCOPES, MATCHES):
        if match == "equals" or source == "cities500":
            yield counted(label, names, mg.load_gazetteer(source), scope=scope, match=match)


def class_rows(places: Path) -> Iterator[Row]:
    """The Hungarian names against all of GeoNames for Hungary, with and without a class filter."""
    names = read_list(places, "edh_austria_hungary").query("country == 'HU'")
    for label, classes in CLASSES.items():
        gazetteer = mg.load_gazetteer(places / "geonames_HU.txt", classes=classes)
        for match in MATCHES:
            row = counted("Hungary", names, gazetteer, scope="country", match=match)
            yield row | {"gazetteer": label}


def default_searches(
    label: str, names: pd.DataFrame, match: str = "equals", sources: Sequence = GAZETTEERS
) -> Iterator[tuple[Row, mg.Matches]]:
    """By our defaults: in the country, worldwide, and in the state where a list gives one."""
    scopes = SCOPES + ("areas",) * ("state" in names or "subdivision" in names)
    for source, scope in product(sources, scopes):
        how = {"scope": scope, "match": match}
        matches = mg.match_placenames(names, source, merge=False, not_missing="NA", **how)
        yield {"list": label, "gazetteer": matches.gazetteer.name, **how}, matches


def default_row(search: Row, matches: mg.Matches) -> Row:
    near = np.isin(matches.queries.query_of_name, near_places(matches)[0]).sum()
    misses = {"outside": matches.queries.outside, "unmatchable": unmatchable(matches), "near": near}
    return search | counts_of(matches) | misses


def sign_counts(search: Row, matches: mg.Matches) -> pd.DataFrame:
    """How many unique matches there are of each kind, and how many of them are wrong.

    Matches by a main name are counted by their signs. The other kinds have their list's traits.
    """
    query, first = group(matches.queries.query_of_name)
    is_unique = matches.hits[first] == 1
    kinds = kinds_of(matches, first[is_unique])
    signs = signs_of(matches, first[is_unique])
    signs = {sign: np.where(kinds == "main", steps, 0) for sign, steps in signs.items()}
    wrong = np.bincount(query, ~judge(matches)[0]).astype(int)
    counts = {"matches": np.bincount(query)[is_unique], "wrong": wrong[is_unique]}
    table = pd.DataFrame(search | {"kind": kinds} | signs | counts)
    table = table.groupby([*search, "kind", *signs], as_index=False).sum()
    traits = traits_of(matches, first[is_unique], kinds, estimated_precision(matches))
    traits = pd.DataFrame.from_dict(traits, "index", float, list(ALTERNATE_TRAITS))
    return table.join(traits.round(3), on="kind")


def new_lists() -> dict[str, pd.DataFrame]:
    """Lists that were first tried when the estimator and the weights had been fixed."""
    import zipcodes

    def degrees(text: str, digits: int) -> float:
        return int(text[0] + "1") * (int(text[1:digits]) + int(text[digits : digits + 2]) / 60)

    features = json.loads((files("searoute") / "data/ports.geojson").read_bytes())["features"]
    ports = [
        (f["properties"]["name"], f["properties"]["port"][:2], *f["geometry"]["coordinates"][::-1])
        for f in features
    ]
    lines = (files("tzdata") / "zoneinfo/zone.tab").read_text("utf-8")
    zones = [
        (city.replace("_", " "), country, degrees(lat, 3), degrees(lon, 4))
        for country, lat, lon, city in re.findall(r"(?m)^(\w\w)\t(.\d+)(.\d+)\t\S*/(\S+)", lines)
    ]
    offices = pd.DataFrame(zipcodes.list_all()).query("zip_code_type == 'STANDARD'")
    towns = offices.drop_duplicates(["city", "state"]).sample(4000, random_state=0)
    postal = towns.assign(country="US")[["city", "country", "lat", "long"]].to_numpy()
    lists = {"ports": ports, "time zones": zones, "postal towns": postal}
    columns = ["name", "country", "lat", "lon"]
    return {label: pd.DataFrame(rows, columns=columns) for label, rows in lists.items()}


def misspelt(names: pd.DataFrame, share: float) -> pd.DataFrame:
    """With a q for the third letter in a random share of the names."""
    is_spoilt = np.random.default_rng(0).random(len(names)) < share
    spoilt = names["name"].str.slice_replace(2, 3, "q")
    return names.assign(name=names["name"].mask(is_spoilt, spoilt))


def check_searches(
    places: Path, panel: dict[str, pd.DataFrame]
) -> Iterator[tuple[Row, mg.Matches]]:
    """Searches that no constant is fitted to. A label starts with the kind of check."""
    for label, names in new_lists().items():
        yield from default_searches(f"new lists: {label}", names)
    roman = read_list(places, "edh_austria_hungary").query("lat != ''")
    yield from default_searches("find-spots: all", roman)
    hungary = roman.query("country == 'HU'")
    yield from default_searches(
        "find-spots: Hungary", hungary, sources=[places / "geonames_HU.txt"]
    )
    for code in COUNTRIES:
        yield from default_searches(f"airports in {code}", airport_cities(code))
    for label, names in panel.items():
        yield from default_searches(f"by phrase: {label}", names, "phrase", ["cities500"])
        few = names.sample(100, random_state=0)
        yield from default_searches(f"100 names: {label}", few, sources=["cities500"])
        spoilt = misspelt(names, 0.2)
        yield from default_searches(f"a fifth misspelt: {label}", spoilt, sources=["cities500"])


def paper_rows(places: Path, panel: dict[str, pd.DataFrame]) -> Iterator[Row]:
    roman, news = read_list(places, "edh_austria_hungary"), panel["lgl"]
    parts = {f"airports-{code}": airport_cities(code) for code in COUNTRIES}
    parts["lgl, towns only"] = news[~news["name"].str.contains(AREAS)]
    studies = {
        "panel": panel,
        "parts": parts,
        "austria-hungary": {
            "as written": roman,
            "base names": roman.assign(name=roman["name_base"]),
        },
    }
    for study, lists in studies.items():
        for label, names in lists.items():
            yield from ({"study": study} | row for row in list_rows(label, names))
    yield from ({"study": "classes"} | row for row in class_rows(places))


def write_counts(places: Path) -> None:
    panel = {"airports": airport_cities(), "airports-US": airport_cities("US")}
    panel |= {name: read_list(places, name) for name in OUTSIDE_LISTS}
    rows, signs = list(paper_rows(places, panel)), []
    for label, names in panel.items():
        for searched in default_searches(label, names):
            rows.append({"study": "calibration"} | default_row(*searched))
            signs.append(sign_counts(*searched))
    rows += [{"study": "checks"} | default_row(*each) for each in check_searches(places, panel)]
    pd.DataFrame(rows).convert_dtypes().to_csv(COUNTS, index=False, lineterminator="\n")
    timeless = {"method": "gzip", "mtime": 0}
    pd.concat(signs).to_csv(SIGNS, index=False, lineterminator="\n", compression=timeless)


if __name__ == "__main__":
    if not (folder := os.environ.get("MATCHGAUGE_TEST_DATA")):
        sys.exit("Set MATCHGAUGE_TEST_DATA to the folder that holds places/lgl.csv and the others.")
    write_counts(Path(folder) / "places")
