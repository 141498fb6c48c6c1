"""The rules that choose among a name's several hits, where nobody has labelled it."""

import numpy as np

from matchgauge.display.checking import RULES
from matchgauge.placenames.estimates.truth import RADIUS_KM, Evidence, evidence_for
from matchgauge.placenames.indices import Flags, Indices
from matchgauge.placenames.searching.search import Hits

_LARGE_TOWN, _VILLAGE = 100_000, 5_000  # people


def chosen_by_rules(matches: Hits, radius_km: float = RADIUS_KM) -> dict[str, Indices]:
    """For each rule in order of precedence, the gazetteer's row that it gives each name, or -1.

    No rule gives a place that the row's own coordinates or true ids speak against.
    """
    chosen = {rule: np.full(len(matches.hits), -1) for rule in RULES}
    several = np.flatnonzero(matches.hits > 1)
    by_main_name = trusted_main_names(matches)
    for seen in evidence_for(matches, several, radius_km):
        # Coordinates single out a hit only if they rule out every other one.
        only_near = seen.near & _is_only(seen, seen.near | ~seen.far)
        only_listed = seen.listed & _is_only(seen, seen.listed)
        is_main = by_main_name[seen.name] == seen.row
        picks = (
            only_near & _is_unopposed(seen, seen.listed),
            only_listed & _is_unopposed(seen, seen.near),
            is_main & ~seen.wrong & _is_unopposed(seen, seen.listed, seen.near),
        )
        for rule, pick in zip(RULES, picks, strict=True):
            chosen[rule][seen.name[pick]] = seen.row[pick]
    return chosen


def _is_only(seen: Evidence, flags: Flags) -> Flags:
    """Per hit, whether exactly one hit of its name has the flag."""
    return np.asarray(np.bincount(seen.name, flags)[seen.name] == 1)


def _is_unopposed(seen: Evidence, *tests: Flags) -> Flags:
    """Per hit, whether it passes each of these tests that any hit of its name passes."""
    passes = [test | ~np.isin(seen.name, seen.name[test]) for test in tests]
    return np.asarray(np.all(passes, axis=0))


def only_main_names(matches: Hits) -> Indices:
    """Per name with several hits, the row of the only one that bears it as its main name, or -1."""
    found = np.full(len(matches.hits), -1)
    if matches.match == "equals":  # a phrase may be just a part of the main name
        name, at = matches.hits_of(np.flatnonzero((matches.hits > 1) & (matches.main_hits == 1)))
        is_main = ~matches.is_alternate[at]
        found[name[is_main]] = matches.places[at[is_main]]
    return found


def trusted_main_names(matches: Hits) -> Indices:
    """The same in the two cases in which real lists show that hit right nine times in ten.

    One is a search within a state or smaller area. The other is a search within a country, if the
    hit is a large town, larger than the other hits, and the gazetteer is mostly of villages.
    In a sparser gazetteer, the row too often means a smaller namesake that is missing.
    """
    found, gazetteer = only_main_names(matches), matches.gazetteer
    is_trusted = matches.within_state
    if gazetteer.has("population") and (found[~is_trusted] >= 0).any():
        people = np.asarray(gazetteer.places["population"], float)
        has_villages = (people < _VILLAGE).mean() > 0.5
        name, row = matches.candidates(np.flatnonzero(found >= 0))
        as_large = np.bincount(name, people[row] >= people[found[name]], len(found))
        is_large = (people[found] >= _LARGE_TOWN) & (as_large == 1)
        is_trusted |= has_villages & is_large & ~matches.queries.worldwide
    return np.where(is_trusted, found, -1)
