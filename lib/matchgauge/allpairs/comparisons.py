"""The one definition of the comparators, their levels and missing values.

Values are compared as text, without surrounding spaces and with accents composed. An empty value
is missing. A pair's outcome is an index into `Field.weights`: a level, disagreement or missing.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import partial
from itertools import product
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import JaroWinkler, Levenshtein

from matchgauge.allpairs.model import Field, in_units

Codes = NDArray[np.int32]
Positions = NDArray[np.intp]
# A row (code, start, stop, gain) says: against the value `code`, the values from `start` up to
# `stop` weigh `gain` more than disagreement. Where rows overlap, their gains add.
Agreements = NDArray[np.int32]

MISSING = -1
SIMILARITIES = {
    "jaro_winkler": JaroWinkler.normalized_similarity,
    "levenshtein": Levenshtein.normalized_similarity,
}
# In floating point 1 - 4/5 is less than 0.2, yet a similarity on a level's bound must reach it.
_FLOAT_NOISE = 1e-12
# RapidFuzz's cutoff is only a shortcut here, so it stays well clear of the lowest bound.
_CUTOFF_MARGIN = 1e-4
NUMBER = re.compile(r"[-+]?(\d{1,100}(\.\d{0,100})?|\.\d{1,100})([eE][-+]?\d{1,3})?")
_ARITHMETIC = Context(prec=2_500)  # digits enough to add any two such numbers exactly
_SHORT_TEXTS_PER_TASK = 768  # on each side
_SHORT_TEXT = 16  # characters; beyond that, the time grows with both lengths


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values in ascending order, and each record's place among them."""

    values: NDArray[np.object_]
    codes: Codes


def encode(cells: Sequence[str | None], *, numeric: bool = False) -> Coded:
    """Give equal values equal codes, and empty ones `MISSING`. A `NUMBER` is read exactly."""
    read = Decimal if numeric else partial(normalize, "NFC")
    distinct = dict.fromkeys(cells)
    value_of = {cell: read(cell.strip()) for cell in distinct if cell and not cell.isspace()}
    values: list[Any] = sorted(set(value_of.values()))
    place = {value: code for code, value in enumerate(values)}
    code_of = {cell: place[value_of[cell]] if cell in value_of else MISSING for cell in distinct}
    codes = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    return Coded(np.array(values, dtype=object), codes)


def codes_in_use(codes: Codes) -> Positions:
    """The distinct codes in ascending order, without `MISSING`."""
    return np.flatnonzero(np.bincount(codes[codes != MISSING]))


def key_codes(columns: Sequence[Codes]) -> Codes:
    """Codes that are equal where all the columns agree. An empty value agrees with nothing."""
    combined = columns[0]
    for column in columns[1:]:
        both = np.unique(combined.astype(np.int64) << 32 | column, return_inverse=True)[1]
        is_missing = (combined == MISSING) | (column == MISSING)
        combined = np.where(is_missing, MISSING, both).astype(np.int32)
    return combined


def outcome_units(field: Field) -> NDArray[np.int32]:
    """The weight of each outcome, in whole hundredths."""
    return np.array([in_units(weight) for weight in field.weights], dtype=np.int32)


def _windows(field: Field, values: NDArray[np.object_]) -> tuple[Codes, Codes]:
    """For an exact or numeric field, the codes `start <= code < stop` that reach each level.

    Both arrays have a row per value and a column per level.
    """
    if field.compare == "exact":
        start = np.arange(len(values), dtype=np.int32)[:, None]
        return start, start + 1
    numbers = values.tolist()
    start, stop = np.empty((2, len(numbers), len(field.levels)), dtype=np.int32)
    for level, bound in enumerate(field.bounds):
        reach = Decimal(repr(bound))
        start[:, level] = [bisect_left(numbers, _ARITHMETIC.subtract(x, reach)) for x in numbers]
        stop[:, level] = [bisect_right(numbers, _ARITHMETIC.add(x, reach)) for x in numbers]
    return start, stop


def _similar_texts(
    field: Field, left: NDArray[np.object_], right: NDArray[np.object_]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Compare every left text with every right one: (left, right, level) where a level holds."""
    similarity = process.cdist(left, right, **_scoring(field)).ravel()
    found = np.flatnonzero(similarity >= field.bounds[-1] - _FLOAT_NOISE)
    rows, columns = np.divmod(found, len(right))
    return rows, columns, _level_reached(field, similarity[found])


def pair_outcomes(field: Field, column: Coded, left: Codes, right: Codes) -> NDArray[np.intp]:
    """The outcome of each pair of codes `left[k]`, `right[k]`."""
    outcomes = np.full(len(left), len(field.weights) - 1, dtype=np.intp)
    present = (left != MISSING) & (right != MISSING)
    left, right = left[present], right[present]
    if field.compare in SIMILARITIES:
        similarity = process.cpdist(column.values[left], column.values[right], **_scoring(field))
        outcomes[present] = _level_reached(field, similarity)
    else:
        start, stop = _windows(field, column.values)
        outside = (right[:, None] < start[left]) | (right[:, None] >= stop[left])
        outcomes[present] = outside.sum(axis=1)  # each window holds the one before
    return outcomes


def window_agreements(field: Field, column: Coded, weights: NDArray[np.int32]) -> Agreements:
    """For an exact or numeric field. Each level adds what it weighs above the next."""
    start, stop = _windows(field, column.values)
    code = np.arange(len(start), dtype=np.int32)[:, None]
    gain = -np.diff(weights[:-1])
    return np.stack(np.broadcast_arrays(code, start, stop, gain), axis=-1).reshape(-1, 4)


@dataclass(frozen=True)
class TextComparison:
    """The distinct texts of a fuzzy field in one set of records, or in each of two."""

    field: Field
    texts: NDArray[np.object_]
    left: Positions
    right: Positions
    is_symmetric: bool
    relative_length: float

    @classmethod
    def of(cls, field: Field, column: Coded, sides: list[Positions]) -> TextComparison:
        used = [codes_in_use(column.codes[side]) for side in sides]
        length = sum(map(len, column.values)) / max(len(column.values), 1)
        relative_length = max(length / _SHORT_TEXT, 1)
        return cls(field, column.values, used[0], used[-1], len(sides) == 1, relative_length)

    @property
    def effort(self) -> float:
        """The work of comparing them all, in comparisons of two short texts."""
        pairs = len(self.left) * len(self.right) / (2 if self.is_symmetric else 1)
        return pairs * self.relative_length**2

    @property
    def _per_task(self) -> int:
        return max(int(_SHORT_TEXTS_PER_TASK / self.relative_length), 1)

    def blocks(self) -> Iterator[tuple[int, int]]:
        """The corner of each block of comparisons that is needed."""
        starts = (range(0, len(side), self._per_task) for side in (self.left, self.right))
        return (
            (top, side) for top, side in product(*starts) if top <= side or not self.is_symmetric
        )

    def agreements(
        self, weights: NDArray[np.int32], corner: tuple[int, int]
    ) -> tuple[Agreements, float]:
        """The agreements in one block, and the effort that they took."""
        (top, side), size = corner, self._per_task
        left, right = self.left[top : top + size], self.right[side : side + size]
        rows, columns, levels = _similar_texts(self.field, self.texts[left], self.texts[right])
        ends = [(left[rows], right[columns])]
        if self.is_symmetric and top != side:
            ends.append(ends[0][::-1])
        gains = (weights[:-2] - weights[-2])[levels]
        found = [np.stack([a, b, b + 1, gains], axis=1, dtype=np.int32) for a, b in ends]
        pairs = len(left) * len(right) / (2 if self.is_symmetric and top == side else 1)
        return np.concatenate(found), pairs * self.relative_length**2


def _scoring(field: Field) -> dict[str, Any]:
    cutoff = max(field.bounds[-1] - _CUTOFF_MARGIN, 0)
    return {"scorer": SIMILARITIES[field.compare], "score_cutoff": cutoff, "dtype": np.float64}


def _level_reached(field: Field, similarity: NDArray[Any]) -> NDArray[np.intp]:
    """The first level that holds, which is the number of stricter levels that do not."""
    return np.asarray(np.digitize(similarity + _FLOAT_NOISE, (math.inf, *field.bounds)) - 1)
