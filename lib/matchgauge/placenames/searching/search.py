"""Searching a gazetteer for a list of names, and what each name then matches.

A phrase may have many millions of hits, so while a search runs, each hit is one number:

    ((query * places + place) * doubts + doubt) * 2 + whether it is by an alternate name

Sorting these puts a query's hits together, and the best way in which a place was found first.
"""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from matchgauge.errors import InputError
from matchgauge.placenames.indices import (
    Flags,
    Indices,
    as_text,
    distinct,
    group,
    positions,
    ranges,
)
from matchgauge.placenames.inputs import doubts
from matchgauge.placenames.inputs.areas import area_keys, countries_in, country_codes, named_states
from matchgauge.placenames.inputs.columns import NAMIBIA
from matchgauge.placenames.inputs.gazetteers import MAIN, Gazetteer
from matchgauge.placenames.inputs.names import Citations
from matchgauge.placenames.searching.operators import OPERATORS
from matchgauge.placenames.searching.queries import Queries, plan_queries
from matchgauge.placenames.searching.retries import RESPELT, WHOLE, second_tries
from matchgauge.placenames.searching.scope import Scope

_PER_PLACE = 2 * len(doubts.REASONS)  # room in a number for a doubt and the kind of name


@dataclass(frozen=True, eq=False, repr=False)
class Hits:
    """The places that each name of a sample matches."""

    names: Citations
    gazetteer: Gazetteer
    match: str
    scope: Scope  # empty for a worldwide search
    plain: bool  # as in the paper: no second try, and every name that the gazetteer lists counts
    queries: Queries
    places: Indices  # gazetteer rows, query after query
    offsets: Indices  # where each query's places start, and where the last one's end
    is_alternate: Flags  # beside `places`: found under none of its main names
    doubt: NDArray[np.int8]  # beside `places`: why it may be outside the area given, or 0
    retried: Flags  # per name, whether only a second try found it
    found_keys: pa.Array  # per name, the key that found it ("paris" for "Paris, Texas"), or its own

    @classmethod
    def search(
        cls, names: Citations, gazetteer: Gazetteer, match: str, scope: Scope, plain: bool = False
    ) -> Self:
        """One search for a sample that has been read already."""
        queries, span = plan_queries(names, gazetteer, scope), _PER_PLACE * len(gazetteer)
        found = _found(queries, gazetteer, match, codes=plain)
        ranks, keys = np.full(len(queries), WHOLE), queries.keys.take(queries.key)
        strays = np.zeros(len(queries), bool)  # found, but not within the name's own qualifier
        if not plain:
            failed = ~_has_good_hit(found, span, len(queries))
            tries, query, rank = second_tries(names, gazetteer, queries, failed)
            tried, places = np.divmod(_found(tries, gazetteer, match), span)
            best = tried[group(query[tried])[1]]  # a query's tries are in the order of their ranks
            ranks[query[best]] = rank[best]
            strays[query[rank == WHOLE]] = True
            strays[query[best[rank[best] != RESPELT]]] = False
            # The tries of the best rank take the place of their query, with their key and hits.
            source = np.arange(len(queries))
            source[query[best]] = len(queries) + tries.key[best]
            keys = pa.concat_arrays([keys, tries.keys]).take(source)
            counts = rank[tried] == ranks[query[tried]]
            if len(best):
                found = found[source[found // span] < len(queries)]
                found = distinct(np.r_[found, query[tried[counts]] * span + places[counts]])
        is_first = np.ones(len(found), bool)  # the least doubt sorts first, and then a main name
        is_first[1:] = (found[1:] ^ found[:-1]) >= _PER_PLACE
        found = found[is_first]
        offsets = np.searchsorted(found, np.arange(len(queries) + 1) * span)
        is_alternate, doubt = (found & 1).astype(bool), _doubt_in(found)
        doubt[np.repeat(strays, np.diff(offsets)) & (doubt == doubts.NONE)] = doubts.UNCONFIRMED
        found %= span
        found //= _PER_PLACE
        rows, query = gazetteer.row_of_place[found], queries.query_of_name
        hits = cls(
            names,
            gazetteer,
            match,
            scope,
            plain,
            queries,
            rows,
            offsets,
            is_alternate,
            doubt,
            ranks[query] != WHOLE,
            keys.take(query),
        )
        if "country" in scope:
            _ask_about_namibia(hits)
        return hits

    @cached_property
    def area_doubts(self) -> pa.Array:
        """Per name, why one of its hits may lie outside the area that its row gives, or ""."""
        per_name = self._per_name(np.maximum, self.doubt)
        areas = _areas_taken_for_places(self)
        per_name[areas[per_name[areas] == doubts.NONE]] = doubts.NAMES_AN_AREA
        return pa.array(doubts.REASONS).take(per_name)

    def _per_name(self, combine: np.ufunc, values: NDArray[Any]) -> Indices:
        """The values beside `places`, combined over each name's hits; 0 for a name with none."""
        per_query, has_hits = np.zeros(len(self.queries), np.int64), np.diff(self.offsets) > 0
        per_query[has_hits] = combine.reduceat(values, self.offsets[:-1][has_hits])
        return per_query[self.queries.query_of_name]

    @property
    def main_hits(self) -> Indices:
        """Per name, how many of its hits bear it as a main name, and not as an alternate one."""
        return self._per_name(np.add, ~self.is_alternate)

    @property
    def within_state(self) -> Flags:
        """Per name, whether it was searched only within areas below the country."""
        below = [at for at, role in enumerate(self.scope) if role != "country"]
        return ~self.queries.is_free(below)

    @property
    def hits(self) -> Indices:
        """The number of distinct places per name. Merged and empty rows have no entry."""
        return np.diff(self.offsets)[self.queries.query_of_name]

    @property
    def only_place(self) -> Indices:
        """Per name, the gazetteer's row of its unique match, or -1."""
        first = np.append(self.places, -1)[self.offsets[self.queries.query_of_name]]
        return np.where(self.hits == 1, first, -1).astype(np.int64)

    @property
    def row_hits(self) -> Indices:
        """The number of distinct places for every input row, 0 for a row without a name."""
        return np.append(self.hits, 0)[self.names.name_of_row]

    @property
    def histogram(self) -> Indices:
        """How many names have 0, 1, 2, ... hits."""
        return np.bincount(self.hits)

    def candidates(self, names: Indices, most: int = sys.maxsize) -> tuple[Indices, Indices]:
        """Pairs (name, gazetteer row) for the hits of these names, at `most` so many for each."""
        name, at = self.hits_of(names, most)
        return name, self.places[at].astype(np.int64)

    def hits_of(self, names: Indices, most: int = sys.maxsize) -> tuple[Indices, Indices]:
        """The same pairs, with positions in `places` and the arrays beside it in place of rows."""
        query = self.queries.query_of_name[names]
        counts = (self.offsets[query + 1] - self.offsets[query]).clip(max=most)
        return np.repeat(names, counts), ranges(self.offsets[query], counts)


def _found(queries: Queries, gazetteer: Gazetteer, match: str, codes: bool = False) -> Indices:
    """In order, each hit as one number: query, place, doubt, and whether by an alternate name."""
    found = [np.empty(0, np.int64)]
    for choice, place, at in queries.search(gazetteer, OPERATORS[match], codes):
        how = 2 * queries.doubt[choice] + (gazetteer.kind_of_key[at] != MAIN)
        query = queries.query_of_choice[choice]
        found.append(distinct((query * len(gazetteer) + place) * _PER_PLACE + how))
    together = np.concatenate(found)
    found.clear()
    # A hit that is a last resort goes if its query has a better one.
    span, is_poor = _PER_PLACE * len(gazetteer), _doubt_in(together) >= doubts.LAST_RESORT
    is_poor[is_poor] = _has_good_hit(together, span, len(queries))[together[is_poor] // span]
    return distinct(together[~is_poor])


def _doubt_in(found: Indices) -> NDArray[np.int8]:
    return (found % _PER_PLACE).astype(np.int8) >> 1


def _has_good_hit(found: Indices, span: int, queries: int) -> Flags:
    """Per query, whether it has a hit that is not a last resort."""
    return np.bincount(found[_doubt_in(found) < doubts.LAST_RESORT] // span, minlength=queries) > 0


def _areas_taken_for_places(found: Hits) -> Indices:
    """The names such as Danmark or Texas that give no area, and have a hit in another country."""
    if not found.gazetteer.has("country"):
        return np.empty(0, np.int64)
    # UK is a country's code, but Bol is a town.
    written = found.names.cells["name"].take(found.names.first_row)
    is_short_word = np.asarray(pc.match_substring_regex(written, r"^.\p{Ll}{0,2}$"))
    names = np.flatnonzero(found.queries.worldwide & (found.hits > 0) & ~is_short_word)
    keys = found.names.keys.take(names)
    meanings = zip(
        country_codes(keys.to_pylist()), named_states(keys, [()] * len(keys), 1), strict=True
    )
    lands = {
        at: countries_in(country or ";".join(states))
        for at, (country, states) in zip(names.tolist(), meanings, strict=True)
        if country or states
    }
    name, row = found.candidates(np.array([*lands], np.int64))
    theirs = area_keys("country", as_text(found.gazetteer.cells("country", row))).to_pylist()
    is_abroad = [key[:2] not in lands[at] for at, key in zip(name.tolist(), theirs, strict=True)]
    return np.compress(is_abroad, name)


def _ask_about_namibia(found: Hits) -> None:
    """The country NA is Namibia, unless the search shows that it may stand for no value."""
    names, gazetteer = found.names, found.gazetteer
    missed = (found.hits == 0) & np.asarray(pc.equal(names.areas["country"], NAMIBIA))
    if missed.any() and gazetteer.source and NAMIBIA in gazetteer.source[0].reading.missing:
        table, column = gazetteer.source[0], gazetteer.source[1][found.scope["country"]]
        if pc.any(pc.equal(table.to_arrow([column])[0], NAMIBIA)).as_py():
            raise InputError(
                f"{table.where(column)}: NA was read as no value, but there are names from "
                "Namibia.\nWrite Namibia where that is meant, and leave the other cells empty."
            )
    is_na = np.asarray(pc.equal(names.cells["country"], NAMIBIA))
    rows = np.flatnonzero(is_na & np.append(missed, False)[names.name_of_row])
    if not len(rows) or NAMIBIA not in names.table.reading.unexplained:
        return
    name = names.name_of_row[rows]
    asked = pc.unique(names.keys.take(name))
    search = OPERATORS[found.match](asked)
    elsewhere = np.concatenate([key for key, *_ in gazetteer.find(search)])
    matters = np.isin(positions(names.keys.take(name), asked), elsewhere)
    for row in rows[matters | found.queries.uncovered[name]][:1]:
        place = names.table.place(names.columns["country"], int(row))
        raise names.table.reading.ask_about(NAMIBIA, f"{place} (a name not found in Namibia)")
