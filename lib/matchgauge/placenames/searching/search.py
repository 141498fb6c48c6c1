"""The paper's searches (section 4.1): two name operators and "part of", and near spellings.

The index is built on the names asked for, which are few, so a gazetteer of any size goes by once.
A search yields (position among the keys asked for, position among the names searched).
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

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
    joined,
    positions,
    ranges,
    taken,
)
from matchgauge.placenames.inputs import doubts
from matchgauge.placenames.inputs.areas import area_keys, countries_in, country_codes, named_states
from matchgauge.placenames.inputs.gazetteers import MAIN, Gazetteer, Search
from matchgauge.placenames.inputs.reading import NAMIBIA, Citations
from matchgauge.placenames.searching.queries import Queries, Scope, plan_queries
from matchgauge.placenames.searching.retries import RESPELT, WHOLE, base_names, second_tries

_PER_PLACE = 2 * len(doubts.REASONS)  # room in a number for a doubt and the kind of name
_SHORTEST = 4  # a shorter key is near to hundreds of names
_LONGEST = 200
_KEYS_AT_ONCE = 1 << 14
_FILTER_SHIFT = np.uint64(40)
_WEIGHTS = np.random.default_rng(0).integers(0, 2**64, _LONGEST + 2, np.uint64)


def equals(asked: pa.Array) -> Search:
    """Find the names that are one of the distinct keys `asked`."""

    def search(names: pa.ChunkedArray) -> tuple[Indices, Indices]:
        key = positions(names, asked)
        found = np.flatnonzero(key >= 0)
        return key[found], found

    return search


def phrase(asked: pa.Array) -> Search:
    """Find the names that hold all the words of a key, next to each other and in order.

    The keys form a trie of words. All words of all names walk down it together, a level a step.
    """
    split = pc.ascii_split_whitespace(asked)
    vocabulary = pc.unique(split.values)
    words, offsets = positions(split.values, vocabulary), np.asarray(split.offsets, np.int64)
    levels: list[tuple[pa.Array, Indices]] = []  # each node's edge, and the key that ends there
    key, node = np.arange(len(asked)), np.zeros(len(asked), np.int64)
    while len(key):
        at = offsets[key] + len(levels)
        edges, node = np.unique(node * len(vocabulary) + words[at], return_inverse=True)
        ends = at + 1 == offsets[key + 1]
        ending = np.full(len(edges), -1)
        ending[node[ends]] = key[ends]
        levels.append((pa.array(edges), ending))
        key, node = key[~ends], node[~ends]

    def search(names: pa.ChunkedArray) -> tuple[Indices, Indices]:
        split = pc.ascii_split_whitespace(names)
        # A last, unknown word stops any walk that reaches the end.
        word = np.append(positions(pc.list_flatten(split), vocabulary), -1)
        owner = np.append(np.asarray(pc.list_parent_indices(split), np.int64), -1)
        at = np.flatnonzero(word >= 0)
        node = np.zeros(len(at), np.int64)
        keys, found = [at[:0]], [at[:0]]
        for edges, ending in levels:
            node = positions(pa.array(node * len(vocabulary) + word[at]), edges)
            at, node = at[node >= 0], node[node >= 0]
            ends = ending[node] >= 0
            keys.append(ending[node[ends]])
            found.append(owner[at[ends]])
            goes_on = (word[at + 1] >= 0) & (owner[at + 1] == owner[at])
            at, node = at[goes_on] + 1, node[goes_on]
        return np.concatenate(keys), np.concatenate(found)

    return search


OPERATORS = {"equals": equals, "phrase": phrase}


@dataclass(frozen=True, eq=False, repr=False)
class Hits:
    """The places that each name of a sample matches."""

    names: Citations
    gazetteer: Gazetteer
    match: str
    scope: Scope  # empty for a worldwide search
    plain: bool  # as in the paper: no second try, and every name that the gazetteer lists counts
    queries: Queries
    places: NDArray[np.int32]  # gazetteer rows, query after query
    offsets: Indices  # where each query's places start, and where the last one's end
    is_alternate: Flags  # beside `places`: found under none of its main names
    doubt: NDArray[np.int8]  # beside `places`: why it may be outside the area given, or 0
    is_retried: Flags  # per query
    key_of_query: pa.Array  # the one that found it

    @classmethod
    def search(
        cls, names: Citations, gazetteer: Gazetteer, match: str, scope: Scope, plain: bool = False
    ) -> Self:
        """One search for a sample that has been read already."""
        queries, span = plan_queries(names, gazetteer, scope), _PER_PLACE * len(gazetteer)
        found = _found(queries, gazetteer, match, codes=plain)
        rules, keys = np.zeros(len(queries), np.int64), queries.keys.take(queries.key)
        strays = np.zeros(len(queries), bool)  # found, but not within the name's own qualifier
        if not plain:
            failed = ~_has_good_hit(found, span, len(queries))
            tries, query, rank = second_tries(names, gazetteer, queries, failed)
            tried, places = np.divmod(_found(tries, gazetteer, match), span)
            best = tried[group(query[tried])[1]]  # a query's tries are in the order of their ranks
            rules[query[best]] = rank[best]
            strays[query[rank == WHOLE]] = True
            strays[query[best[rank[best] != RESPELT]]] = False
            source = np.arange(len(queries))
            source[query[best]] = len(queries) + tries.key[best]
            keys = pa.concat_arrays([keys, tries.keys]).take(source)
            counts = rank[tried] == rules[query[tried]]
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
        hits = cls(
            *(names, gazetteer, match, scope, plain, queries, gazetteer.row_of_place[found]),
            *(offsets, is_alternate, doubt, rules > 0, keys),
        )
        if "country" in scope:
            _ask_about_namibia(hits)
        return hits

    @cached_property
    def area_doubts(self) -> pa.Array:
        """Per name, why one of its hits may lie outside the area that its row gives, or ""."""
        per_query = np.zeros(len(self.queries), np.int8)
        per_query[self.offsets[:-1] < self.offsets[1:]] = np.maximum.reduceat(
            self.doubt, np.unique(self.offsets)[:-1]
        )
        per_name = per_query[self.queries.query_of_name]
        areas = _areas_taken_for_places(self)
        per_name[areas[per_name[areas] == doubts.NONE]] = doubts.NAMES_AN_AREA
        return pa.array(doubts.REASONS).take(per_name)

    @property
    def retried(self) -> Flags:
        """Per name, whether only a second try found it."""
        return self.is_retried[self.queries.query_of_name]

    @property
    def found_keys(self) -> pa.Array:
        """Per name, the key that found it, such as "paris" for "Paris, Texas"; else its own."""
        return self.key_of_query.take(self.queries.query_of_name)

    @property
    def by_alternate(self) -> Flags:
        """Per name, whether it has hits, and all of them only through alternate names."""
        alternates = np.diff(np.r_[0, self.is_alternate.cumsum()][self.offsets])
        return np.asarray((alternates[self.queries.query_of_name] == self.hits) & (self.hits > 0))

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
        query = self.queries.query_of_name[names]
        counts = (self.offsets[query + 1] - self.offsets[query]).clip(max=most)
        rows = self.places[ranges(self.offsets[query], counts)]
        return np.repeat(names, counts), rows.astype(np.int64)


def _found(queries: Queries, gazetteer: Gazetteer, match: str, *, codes: bool = False) -> Indices:
    """In order, each hit as one number: query, place, doubt, and whether by an alternate name."""
    found = [np.empty(0, np.int64)]
    if len(queries):
        for key, row, at in gazetteer.find(OPERATORS[match](queries.keys), codes=codes):
            choice, pair = queries.within(key, row)
            query, place = queries.query_of_choice[choice], gazetteer.place_of_row[row[pair]]
            how = 2 * queries.doubt[choice] + (gazetteer.kind_of_key[at[pair]] != MAIN)
            found.append(distinct((query * len(gazetteer) + place) * _PER_PLACE + how))
    together = np.concatenate(found)
    found.clear()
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
    places = found.gazetteer.places
    if "country" not in places.column_names:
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
    theirs = area_keys("country", as_text(taken(places.select(["country"]), row)[0])).to_pylist()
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


def near_places(matches: Hits, most: int) -> tuple[Indices, Indices]:
    """Pairs (query, gazetteer row): the `most` nearest for each failed query.

    Two keys are near if they agree once at most one letter is dropped from each. Hashing every such
    shortening finds the pairs in one pass, where comparing each with each would take minutes.
    A name such as "near Tucson" or "Neusiedl/See" is also near to those that hold its base name.
    """
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import cpdist

    queries, gazetteer = matches.queries, matches.gazetteer
    failed = np.diff(matches.offsets) == 0
    length = np.asarray(pc.utf8_length(queries.keys))[queries.key]
    misspelt = np.flatnonzero(failed & (length >= _SHORTEST) & (length <= _LONGEST))
    keys = queries.keys.take(queries.key[misspelt])
    best = np.empty((3, 0), np.int64)
    query, bases, wholes = base_names(matches.names, gazetteer, queries, failed)
    searches = [
        (_near, queries.asking(misspelt, keys), misspelt, keys),
        (phrase, queries.asking(query, bases), query, wholes),
    ]
    if matches.scope.keys() - {"country"}:  # the name may be right, and its state wrong
        country = Scope(pair for pair in matches.scope.items() if pair[0] == "country")
        wide, query = plan_queries(matches.names, gazetteer, country), np.flatnonzero(failed)
        name = group(queries.query_of_name)[1][query]
        keys = matches.names.keys.take(name)
        searches.append((equals, wide.asking(wide.query_of_name[name], keys), query, keys))
    for operator, tries, query, whole in searches:
        for key, row, at in gazetteer.find(operator(tries.keys)) if len(tries) else ():
            choice, pair = tries.within(key, row)
            tried = tries.query_of_choice[choice]
            ours, theirs = whole.take(tried), taken(pa.table({"key": gazetteer.keys}), at[pair])[0]
            edits = cpdist(ours.to_pylist(), theirs.to_pylist(), scorer=OSA.distance)
            found = np.stack([query[tried], edits, gazetteer.place_of_row[row[pair]]])
            best = _nearest(np.hstack([best, found]), most)
    return best[0], gazetteer.row_of_place[best[2]].astype(np.int64)


def _nearest(found: Indices, most: int) -> Indices:
    """Of columns (query, edits, place), keep each query's first few distinct places."""
    found = found[:, np.lexsort(found[::-1])]
    found = found[:, group(found[0], found[2])[1]]
    return found[:, np.arange(found.shape[1]) - np.searchsorted(found[0], found[0]) < most]


def _near(asked: pa.Array) -> Search:
    hashes, owners = map(np.concatenate, zip(*_shortenings(asked), strict=True))
    order = np.argsort(hashes)
    hashes, owners = hashes[order], owners[order]
    # A look at the top bits rules out nearly every name before the slower binary search.
    possible = np.zeros(1 << (64 - int(_FILTER_SHIFT)), bool)
    possible[hashes >> _FILTER_SHIFT] = True

    def search(names: pa.ChunkedArray) -> tuple[Indices, Indices]:
        pairs = []
        for offered, name in _shortenings(names):
            kept = np.flatnonzero(possible[(offered >> _FILTER_SHIFT).view(np.int64)])
            start = np.searchsorted(hashes, offered[kept], "left")
            count = np.searchsorted(hashes, offered[kept], "right") - start
            pairs.append(owners[ranges(start, count)] * len(names) + np.repeat(name[kept], count))
        return np.divmod(distinct(np.concatenate(pairs)), len(names))

    return search


def _shortenings(keys: pa.Array) -> Iterator[tuple[NDArray[np.uint64], Indices]]:
    """Hashes of each key, whole and without each letter in turn, and the key of each hash."""
    for first in range(0, len(keys), _KEYS_AT_ONCE):
        piece = as_text(keys[first : first + _KEYS_AT_ONCE])
        # A key cut off here is too long to be near any that was asked for, before and after.
        piece = pc.utf8_slice_codeunits(piece, 0, _LONGEST + 2)
        lengths = np.asarray(pc.utf8_length(piece), np.int64)
        letters = np.frombuffer(joined(piece, "").encode("utf-32-le"), np.uint32)
        ends = lengths.cumsum()
        starts, owner = ends - lengths, np.repeat(np.arange(len(piece)), lengths)
        position = np.arange(len(letters)) - starts[owner]
        # The hash is the sum of letter × weight[position]; letters after a gap move up by one.
        stay, move = np.zeros((2, len(letters) + 1), np.uint64)
        np.cumsum(letters * _WEIGHTS[position], out=stay[1:])
        np.cumsum(letters * _WEIGHTS[position - 1], out=move[1:])
        yield stay[ends] - stay[starts], first + np.arange(len(piece))
        yield stay[:-1] - move[1:] + (move[ends] - stay[starts])[owner], first + owner
