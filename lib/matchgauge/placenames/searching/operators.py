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

    Every run of words in every name is looked up: first the single words, then the runs of two,
    and so on. A run ends at a word that no key has.
    """
    asked_words = pc.ascii_split_whitespace(asked)
    most_words = np.diff(asked_words.offsets).max()

    def search(names: pa.ChunkedArray) -> tuple[Indices, Indices]:
        split = pc.ascii_split_whitespace(as_text(names))
        words, name = split.values, np.asarray(pc.list_parent_indices(split), np.int64)
        is_known = np.asarray(pc.is_in(words, asked_words.values))
        goes_on = np.append(is_known[1:] & (name[1:] == name[:-1]), False)
        last = np.flatnonzero(is_known)  # the last word of each run
        runs, keys, found = words.take(last), [last[:0]], [last[:0]]
        while len(last) and len(keys) <= most_words:
            key = positions(runs, asked)
            keys.append(key[key >= 0])
            found.append(name[last[key >= 0]])
            runs, last = runs.filter(goes_on[last]), last[goes_on[last]] + 1
            runs = pc.binary_join_element_wise(runs, words.take(last), " ")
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
