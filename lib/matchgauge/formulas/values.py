"""The kinds of value that formulas take, and the checks that refuse any other.

They stand here so that the papers' folders can hold the equations alone.
"""

import math
from collections.abc import Iterator, ValuesView
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matchgauge.errors import InputError

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]
Seed = np.random.Generator | int | None
Intervals = dict[str, tuple[float, float]]

MOST_HITS = 10_000_000
MOST_NAMES = 10**12


def ratio(part: Any, whole: Any) -> Any:
    """`part / whole` for numbers or arrays, and NaN where there is no whole to take a part of."""
    if not isinstance(part, np.ndarray):
        return part / whole if whole else math.nan
    with np.errstate(invalid="ignore"):
        return np.true_divide(part, whole, dtype=float, casting="unsafe")


def whole_count(name: str, value: object) -> int:
    """`value` as a Python integer, which cannot overflow. A whole float such as 5e12 will do."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not is_whole or isinstance(value, bool) or cast(int, value) < 0:
        raise InputError(f"{name} is {value!r}; it must be a whole number, 0 or more.")
    return int(cast(int, value))


def source_sizes(records: Any, name: str = "A count of records") -> tuple[int, ...]:
    """The number of records in each source, from one count, several or None.

    Examples
    --------
    >>> source_sizes(25), source_sizes([25, 20]), source_sizes(None)
    ((25,), (25, 20), ())
    """
    counts = () if records is None else records if hasattr(records, "__len__") else (records,)
    return tuple(whole_count(name, count) for count in counts)


def checked_scores(scores: ArrayLike) -> NDArray[Any]:
    """A score for each pair, as floats that keep distinct scores apart."""
    column = _as_column("scores", scores)
    if column.dtype.kind in "iu":
        too_large = (column > 2**53) | (column < -(2**53))
        _refuse("scores", column, too_large, "scores beyond 2^53 would merge, so use their ranks")
    # float32 stays as it is, so that `at(0.7)` accepts what `scores >= 0.7` does.
    if column.dtype != np.float32:
        try:
            column = column.astype(float, copy=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"Every score must be a number: {error}.") from error
    _refuse("scores", column, np.isnan(column), "give every pair a score, or leave the pair out")
    return column


def checked_truth(is_match: ArrayLike, size: int) -> NDArray[np.bool_]:
    """True or false for each of `size` pairs."""
    column = _as_column("is_match", is_match, size)
    if column.dtype == bool:
        return column
    if column.dtype.kind in "iuf":
        bad = (column != 0) & (column != 1)
    else:  # pandas' NA cannot be compared, but it can be looked up
        bad = np.array([label not in {0, 1} for label in column.tolist()], dtype=bool)
    _refuse("is_match", column, bad, "each label must be True, False, 1 or 0")
    return column.astype(bool)


def checked_counts(name: str, counts: ArrayLike, size: int) -> Counts:
    """A number of pairs for each of `size` scores."""
    column = _as_column(name, counts, size)
    with np.errstate(invalid="ignore"):
        whole = column.astype(np.int64, copy=False)
    _refuse(name, column, (whole < 0) | (whole != column), "counts are whole numbers, 0 or more")
    return whole


def _as_column(name: str, values: ArrayLike, size: int | None = None) -> NDArray[Any]:
    column = np.asarray(values)
    if column.ndim != 1:
        raise InputError(f"{name} has shape {column.shape}; give one value per pair.")
    if size is not None and column.size != size:
        raise InputError(f"There are {size:,} scores but {column.size:,} values of {name}.")
    return column


def _refuse(name: str, column: NDArray[Any], bad: NDArray[np.bool_], remedy: str) -> None:
    if bad.any():
        position = int(bad.argmax())
        raise InputError(f"{name}[{position}] is {column.item(position)!r}; {remedy}.")


def histogram_of(hits: ArrayLike) -> Counts:
    """The number of names with 0, 1, 2, ... hits, from one count for each name."""
    return checked_histogram(np.bincount(_whole_numbers(hits, "hits", MOST_HITS)))


def checked_histogram(histogram: ArrayLike) -> Counts:
    """A read-only copy that ends at the largest number of hits."""
    counts = np.trim_zeros(_whole_numbers(histogram, "histogram", MOST_NAMES), "b").copy()
    if not counts.size:
        raise InputError("There are no names to estimate from. Give the hits of at least one.")
    counts.flags.writeable = False
    return counts


def _whole_numbers(values: Any, name: str, most: int) -> Counts:
    wanted = f"{name} must be one list, array or column of whole numbers"
    try:
        array = np.asarray(list(values) if isinstance(values, Iterator | ValuesView) else values)
    except ValueError as error:
        raise InputError(f"{wanted}, not lists of different lengths.") from error
    if array.ndim != 1:
        found = f"an array of shape {array.shape}" if array.ndim else type(values).__name__
        raise InputError(f"{wanted}, not {found}.")
    if array.dtype.kind == "b":
        raise InputError(f"{wanted}, not true and false: the estimate needs how many were found.")
    numbers = array
    if array.dtype.kind not in "iuf":
        # NumPy turns a whole list into text for one text in it, which would hide the culprit.
        array = np.asarray(values, dtype=object) if isinstance(values, list | tuple) else array
        numbers = np.array([v if isinstance(v, Real | Decimal) else np.nan for v in array], float)
    valid = (numbers >= 0) & (numbers <= most) & (numbers == np.floor(numbers))
    if not valid.all():
        at = int(valid.argmin())
        raise InputError(
            f"{name}[{at}] is {array[at : at + 1].tolist()[0]!r}; each must be a whole number"
            f" from 0 to {most:,}. A name that was not found has 0 hits."
        )
    return numbers.astype(np.int64, copy=False)
