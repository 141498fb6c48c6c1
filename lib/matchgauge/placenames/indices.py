"""Joining and grouping by position, on whole arrays at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Indices = NDArray[np.signedinteger[Any]]  # of 64 bits, but for some with an entry for each place
Flags = NDArray[np.bool_]


def positions(values: pa.Array | Indices, among: pa.Array | Indices) -> Indices:
    """Where each value first occurs in `among`, or -1."""
    among = pa.array(among) if isinstance(among, np.ndarray) else among
    return np.asarray(pc.index_in(values, among).fill_null(-1), np.int64)


def group(*columns: pa.Array | Indices) -> tuple[Indices, Indices]:
    """Number the distinct rows in order of appearance: each row's group, each group's first row."""
    number = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        number = _numbered(number * len(column) + _numbered(column))
    is_first = np.diff(np.maximum.accumulate(number), prepend=-1) > 0
    return number, np.flatnonzero(is_first)


def distinct(values: Indices) -> Indices:
    """The distinct values in order. This sorts in place, where `np.unique` would copy and hash."""
    values.sort()
    is_new = np.ones(len(values), bool)
    is_new[1:] = values[1:] != values[:-1]
    return values[is_new]


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """The concatenation of range(start, start + length) for each start and length."""
    shift: Indices = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return shift + np.arange(len(shift))


def join(left: Indices, right: Indices) -> tuple[Indices, Indices]:
    """Every pair of positions at which the two hold the same value, in the order of `left`."""
    first = positions(right, right)
    sizes, at = np.bincount(first, minlength=len(right)), positions(left, right)
    found = np.flatnonzero(at >= 0)
    starts, counts = (sizes.cumsum() - sizes)[at[found]], sizes[at[found]]
    return np.repeat(found, counts), first.argsort(kind="stable")[ranges(starts, counts)]


def is_among_first(groups: Indices, most: int) -> Flags:
    """For sorted `groups`, whether each entry is one of the first `most` of its group."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups) < most


def occurrences(values: pa.Array | Indices, among: pa.Array | Indices) -> Indices:
    """How often each value occurs in `among`."""
    counts = np.bincount(positions(among, values) + 1, minlength=len(values) + 1)
    return counts[positions(values, values) + 1]


def taken(column: pa.ChunkedArray, rows: Indices) -> pa.Array:
    """`column.take(rows)`, for which Arrow would first copy the whole column."""
    is_wanted = np.zeros(len(column), bool)
    is_wanted[rows] = True
    return column.filter(is_wanted).combine_chunks().take(np.unique(rows, return_inverse=True)[1])


def is_filled(texts: pa.Array) -> Flags:
    """Which texts are not empty."""
    return np.asarray(pc.not_equal(texts, ""), bool)


def _numbered(values: pa.Array | Indices) -> Indices:
    return np.asarray(pc.dictionary_encode(values, null_encoding="encode").indices, np.int64)


def as_text(values: Iterable[str | None] | pa.Array) -> pa.Array:
    """One Arrow array of strings, with "" for what is missing."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    array = values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)
    return array.cast(pa.string()).fill_null("")


def joined(texts: pa.Array, separator: str) -> str:
    """All the texts as one string, without making a Python object of each."""
    whole = pa.ListArray.from_arrays([0, len(texts)], texts)
    return str(pc.binary_join(whole, separator)[0].as_py())
