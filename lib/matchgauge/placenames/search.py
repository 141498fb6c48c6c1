"""The paper's searches (section 4.1): two name operators and "part of", and near spellings.

The index is built on the names asked for, which are few, so a gazetteer of any size goes by once.
A search yields (position among the keys asked for, position among the names searched).
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from matchgauge.errors import InputError
from matchgauge.placenames.gazetteers import MAIN, Gazetteer, Search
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
from matchgauge.placenames.queries import Queries, Scope, plan_queries
from matchgauge.placenames.reading import NAMIBIA, Citations
from matchgauge.placenames.retries import base_names, second_tries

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
    is_retried: Flags  # per query
    key_of_query: pa.Array  # the one that found it

    @classmethod
    def search(
        cls, names: Citations, gazetteer: Gazetteer, match: str, scope: Scope, plain: bool = False
    ) -> Self:
        """One search for a sample that has been read already."""
        queries, span = plan_queries(names, gazetteer, scope), 2 * len(gazetteer)
        found = _found(queries, gazetteer, match, codes=plain)
        starts = np.arange(len(queries) + 1) * span
        failed = np.diff(np.searchsorted(found, starts)) == 0
        rules, keys = np.zeros(len(queries), np.int64), queries.keys.take(queries.key)
        if not plain:
            tries, query, rank = second_tries(names, gazetteer, queries, failed)
            tried, places = np.divmod(_found(tries, gazetteer, match), span)
            best = tried[group(query[tried])[1]]  # a query's tries are in the order of their ranks
            rules[query[best]] = rank[best]
            source = np.arange(len(queries))
            source[query[best]] = len(queries) + tries.key[best]
            keys = pa.concat_arrays([keys, tries.keys]).take(source)
            counts = rank[tried] == rules[query[tried]]
            if len(best):
                found = found[source[found // span] < len(queries)]
                found = distinct(np.r_[found, query[tried[counts]] * span + places[counts]])
        is_first = np.ones(len(found), bool)  # a main name sorts before an alternate one
        is_first[1:] = (found[1:] ^ found[:-1]) > 1
        found = found[is_first]
        offsets = np.searchsorted(found, starts)
        found %= span
        is_alternate = (found & 1).astype(bool)
        found >>= 1
        hits = cls(
            *(names, gazetteer, match, scope, plain, queries, gazetteer.row_of_place[found]),
            *(offsets, is_alternate, rules > 0, keys),
        )
        if "country" in scope:
            _ask_about_namibia(hits)
        return hits

    @property
    def area_doubts(self) -> pa.Array:
        """Per name, why its hits may lie outside the area that its row gives, or ""."""
        unknown = np.r_[self.queries.unknown_area, self.queries.unknown.get("country", [])]
        return pc.if_else(np.isin(np.arange(len(self.names)), unknown), "its area is not known", "")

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
    """In order, each as one number: the query, the place, and whether by an alternate name."""
    found = [np.empty(0, np.int64)]
    if len(queries):
        for key, row, at in gazetteer.find(OPERATORS[match](queries.keys), codes=codes):
            query, pair = queries.within(key, row)
            pairs = query * len(gazetteer) + gazetteer.place_of_row[row[pair]]
            found.append(distinct(2 * pairs + (gazetteer.kind_of_key[at[pair]] != MAIN)))
    together = np.concatenate(found)
    found.clear()
    return distinct(together)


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
        country = {ours: theirs for ours, theirs in matches.scope.items() if ours == "country"}
        wide, query = plan_queries(matches.names, gazetteer, country), np.flatnonzero(failed)
        name = group(queries.query_of_name)[1][query]
        keys = matches.names.keys.take(name)
        searches.append((equals, wide.asking(wide.query_of_name[name], keys), query, keys))
    for operator, tries, query, whole in searches:
        for key, row, at in gazetteer.find(operator(tries.keys)) if len(tries) else ():
            tried, pair = tries.within(key, row)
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
