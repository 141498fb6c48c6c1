"""The paper's two ways to compare names (section 4.1), and ours for near spellings.

The index is built on the names asked for, which are few, so a gazetteer of any size goes by once.
A search yields (position among the keys asked for, position among the names searched).
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from matchgauge.placenames.indices import Indices, as_text, distinct, joined, positions, ranges
from matchgauge.placenames.inputs.gazetteers import Search

LONGEST = 200  # a longer cell is a description, and is only looked up as it stands
_KEYS_AT_ONCE = 1 << 14
_FILTER_SHIFT = np.uint64(40)
_WEIGHTS = np.random.default_rng(0).integers(0, 2**64, LONGEST + 2, np.uint64)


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


def near(asked: pa.Array) -> Search:
    """Find the names that agree with a key once at most one letter is dropped from each.

    Hashing every such shortening finds the pairs in one pass, where comparing each with each would
    take minutes.
    """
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
        piece = pc.utf8_slice_codeunits(piece, 0, LONGEST + 2)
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
