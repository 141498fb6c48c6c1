"""The risk of each unique match, from the names and the gazetteer alone.

Everything is counted per query. Which rows are merged into one name depends on their coordinates
and true ids, and those must not reach a risk.
"""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from matchgauge.formulas import (
    ALTERNATE_WEIGHTS,
    RISK_WEIGHTS,
    Floats,
    alternate_risk,
    alternate_traits,
    risks_of_scores,
    strongest_signs,
    unmatchable_names,
)
from matchgauge.placenames.estimates.estimate import estimate_from_histogram
from matchgauge.placenames.indices import (
    Flags,
    Indices,
    is_filled,
    occurrences,
    positions,
    taken,
)
from matchgauge.placenames.inputs.gazetteers import Gazetteer
from matchgauge.placenames.inputs.geonames import PACKAGED
from matchgauge.placenames.searching.queries import Queries
from matchgauge.placenames.searching.search import Hits

REASONS = {
    "like": "found only through an alternate name like its main one",
    "unlike": "found only through an alternate name unlike its main one",
    "retried": "not found as written",
    "state_name": "also the name of a country or US state",
    "short": "a short name",
    "common": "many names begin or end like this place's",
    "small": "a small place for this list",
    "obscure": "a place with few other names",
    "remote": "far from the list's other matches",
    "passed_over": "the list names few of the places around it",
    "wide_search": "searched in a large area",
}
NO_REASON = "nothing stands out"
_LARGE_CITY = 500_000  # people; New York and Singapore are meant as often as their states
_ALIKE = 0.75  # the share of two names' letters that they have in common, in order
_MOST_HITS_SEEN = 20  # of one name; a phrase may have millions
_LETTERS = 4  # that make the beginning or the end of a name


@dataclass(frozen=True, eq=False)
class Risks:
    """Per name, the chance that its unique match is wrong and why; NaN and null for the others.

    A match whose area is in doubt has a reason but no chance, as none was measured for such rows.
    """

    chance: Floats
    reason: pa.Array


def match_risks(matches: Hits) -> Risks:
    """Give each unique match the risk of its kind, and rank those by a main name by their signs."""
    names, hits = matches.queries.first_name, matches.hits
    unique = names[hits[names] == 1]
    chance, reason = np.full(len(hits), np.nan), np.full(len(hits), None)
    if len(unique):
        kinds, precision = kinds_of(matches, unique), estimated_precision(matches)
        if (is_main := kinds == "main").any():
            signs, main = signs_of(matches, unique), unique[is_main]
            parts = np.array([RISK_WEIGHTS[sign] * signs[sign][is_main] for sign in RISK_WEIGHTS])
            chance[main] = risks_of_scores(parts.sum(axis=0), precision)
            reason[main] = [REASONS.get(sign, NO_REASON) for sign in strongest_signs(parts)]
        for kind, traits in traits_of(matches, unique, kinds, precision).items():
            some = unique[kinds == kind]
            chance[some] = alternate_risk(traits, len(unique), ALTERNATE_WEIGHTS[kind])
            reason[some] = REASONS[kind]
    first, in_doubt = names[matches.queries.query_of_name], is_filled(matches.area_doubts)
    return Risks(
        np.where(in_doubt, np.nan, chance[first].round(4).clip(1e-4, 1 - 1e-4)),
        pc.if_else(in_doubt, matches.area_doubts, pa.array(reason[first], pa.string())),
    )


def _inside(matches: Hits) -> Indices:
    """One name for each query, but for the misses from areas that the gazetteer does not cover."""
    names = matches.queries.first_name
    return names[(matches.hits[names] > 0) | ~matches.queries.uncovered[names]]


def estimated_precision(matches: Hits) -> float:
    """The precision that the hit counts give, with each query counted once."""
    inside = _inside(matches)
    histogram = np.bincount(matches.hits[inside])
    return estimate_from_histogram(histogram, unmatchable=unmatchable(matches, inside)).precision


def kinds_of(matches: Hits, unique: Indices) -> NDArray[np.str_]:
    """Whether each was found by a "main" name, or by another that is "like" or "unlike" it."""
    kinds, alternate = np.full(len(unique), "main", "U6"), matches.main_hits[unique] == 0
    names = unique[alternate]
    kinds[alternate] = _likeness(matches, names, matches.only_place[names])
    return kinds


def _likeness(matches: Hits, names: Indices, rows: Indices) -> NDArray[np.str_]:
    """A name is like a place's main name if it is another spelling, or one is part of the other."""
    from rapidfuzz.distance import Indel

    gazetteer = matches.gazetteer
    mains = gazetteer.spelling.keys(gazetteer.cells("name", rows))
    pairs = zip(matches.found_keys.take(names).to_pylist(), mains.to_pylist(), strict=True)
    alike = [
        f" {a} " in f" {b} " or f" {b} " in f" {a} " or Indel.normalized_similarity(a, b) >= _ALIKE
        for a, b in pairs
    ]
    return np.where(alike, "like", "unlike")


def traits_of(
    matches: Hits, unique: Indices, kinds: NDArray[np.str_], precision: float
) -> dict[str, Floats]:
    """The `alternate_traits` of each kind of alternate name among the unique matches' `kinds`.

    A name that is found as a main name shows how often chance adds a hit through an alternate one.
    The names whose own place is missing get such a hit about as often, and it is then unique.
    """
    inside, hits = _inside(matches), matches.hits
    missed, in_state = int((hits[inside] == 0).sum()), matches.within_state[unique]
    by_main = inside[(hits[inside] > 1) & (matches.main_hits[inside] > 0)]
    name, at = matches.hits_of(by_main, _MOST_HITS_SEEN)
    name, row = name[matches.is_alternate[at]], matches.places[at[matches.is_alternate[at]]]
    likeness, traits = _likeness(matches, name, row), {}
    for kind in sorted(ALTERNATE_WEIGHTS.keys() & {*kinds.tolist()}):
        rate = (len(np.unique(name[likeness == kind])) + 0.5) / (len(inside) - missed)
        by_chance = rate * (missed - unmatchable(matches, inside) + 1)
        ours = in_state[kinds == kind]
        traits[kind] = alternate_traits(len(ours), len(unique), precision, by_chance, ours.sum())
    return traits


def unmatchable(matches: Hits, names: Indices | slice = slice(None)) -> int:
    """How many of these names miss because they cannot match, and not by chance."""
    is_one_word = ~np.asarray(pc.match_substring(matches.names.keys, " "))
    missed, unique = (matches.hits == 0) & ~matches.queries.uncovered, matches.hits == 1
    kinds = missed, missed & is_one_word, unique, unique & is_one_word
    return unmatchable_names(*(int(kind[names].sum()) for kind in kinds))


def signs_of(matches: Hits, unique: Indices) -> dict[str, Indices]:
    """The signs of these unique matches, one for each query, in whole steps towards risk.

    The first two are 0 where they are absent. The rest count doublings from what is usual in the
    list, so that they mean the same in any gazetteer, and are 0 where it does not tell.
    """
    gazetteer, keys = matches.gazetteer, matches.found_keys.take(unique)
    rows = matches.only_place[unique]
    people = np.asarray(gazetteer.cells("population", rows), float)
    people = np.where(people > 0, people, np.nan)  # GeoNames' 0 means unknown
    names_of_row = np.bincount(gazetteer.row_of_key)
    known_as = np.bincount(gazetteer.place_of_row, names_of_row)  # how many names each place has
    remote, passed_over = _surroundings(gazetteer, rows)
    query = matches.queries.query_of_name[unique]
    may_mean_state = _name_states(gazetteer, keys) & ~matches.within_state[unique]
    signs = {
        "retried": matches.retried[unique],
        "state_name": may_mean_state & (people < _LARGE_CITY),
        "short": _doublings(np.asarray(pc.utf8_length(keys), float) ** -3),
        "common": _doublings(_named_alike(gazetteer, rows)),
        "small": _doublings(1 / people),
        "obscure": _doublings(1 / known_as[gazetteer.place_of_row[rows]]),
        "remote": _doublings(remote),
        "passed_over": _doublings(passed_over),
        "wide_search": _doublings(_rows_searched(matches.queries, len(gazetteer.places))[query]),
    }
    return {sign: steps.astype(np.int64) for sign, steps in signs.items()}


def _doublings(values: Floats) -> Floats:
    """How often the geometric mean must be doubled to reach each value; 0 for NaN."""
    logs = np.log2(values)
    known = np.sort(logs[~np.isnan(logs)])  # sorted, so that no order of rows changes their sum
    steps: Floats = np.nan_to_num(logs - known.sum() / max(len(known), 1)).round()
    return steps


def _name_states(gazetteer: Gazetteer, keys: pa.Array) -> Flags:
    """Which keys are the English name of a country or a US state."""
    files = (json.loads((PACKAGED / f).read_bytes()) for f in ("countries.json", "us_states.json"))
    states = [state["name"] for file in files for state in file.values()]
    return positions(keys, gazetteer.spelling.keys(states)) >= 0


def _named_alike(gazetteer: Gazetteer, rows: Indices) -> Floats:
    """How many places begin like each of these, times how many end like it."""
    names = gazetteer.places["name"]
    parts = (pc.utf8_slice_codeunits(names, *cut) for cut in ([0, _LETTERS], [-_LETTERS]))
    begin, end = (occurrences(taken(part, rows), part) for part in parts)
    return np.multiply(begin, end, dtype=float)


def _surroundings(gazetteer: Gazetteer, rows: Indices) -> tuple[Floats, Floats]:
    """How few other matches lie near each: in themselves, and for the places that lie there."""
    ours, matched = gazetteer.points(rows), gazetteer.points(np.unique(rows))
    near = [_others_near(ours, matched, degrees) for degrees in (0.5, 1, 3, 10)]
    places = _others_near(ours, gazetteer.points(np.arange(len(gazetteer.places))), 0.5)
    expected = places * np.nansum(near[0]) / max(np.nansum(places), 1)
    return np.prod(np.add(near[1:], 0.5), axis=0) ** (-1 / 3), (expected + 1) / (near[0] + 1)


def _others_near(ours: Floats, points: Floats, degrees: float) -> Floats:
    """How many other `points` lie in the cell of a grid that holds each of ours, or around it."""
    size = round(360 / degrees)  # in both directions, so that the poles do not meet

    def cells(some: Floats) -> Indices:
        rows, columns = np.floor(np.nan_to_num(some) / degrees).astype(np.int32)
        return np.asarray(np.ravel_multi_index((rows, columns), (size, size), mode="wrap"))

    grid = np.bincount(cells(points), np.isfinite(points).all(axis=0), size**2).reshape(size, size)
    for axis in (0, 1):
        grid = grid + np.roll(grid, 1, axis) + np.roll(grid, -1, axis)
    return np.where(np.isfinite(ours).all(axis=0), grid.take(cells(ours)) - 1, np.nan)


def _rows_searched(queries: Queries, rows: int) -> Floats:
    """Per query, the number of the gazetteer's rows within its areas."""
    searched = np.full(len(queries.query_of_choice), rows)
    for areas, of_rows in zip(queries.areas, queries.areas_of_rows, strict=True):
        searched = np.minimum(searched, np.where(areas < 0, rows, np.bincount(of_rows)[areas]))
    return np.asarray(np.bincount(queries.query_of_choice, searched, len(queries)), float)
