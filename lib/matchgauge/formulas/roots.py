"""The numerical search behind Doerr and Papagelis's fit. The paper does not say how it solved it.

The polynomial is Σ c_g (−x)^g, with every c_g ≥ 0 and c_0 > 0. Its degree may be in the thousands,
so it is evaluated in t = log x and divided by the sum of its terms' sizes. That *balance* lies in
[−1, 1], has the same roots, and cannot overflow.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from matchgauge.formulas.values import Floats

_NOISE = 1e-13  # a balance this near zero has no trustworthy sign
_TINY = np.finfo(float).tiny
_REACH = 40.0  # the scan covers |t| up to this, beyond any ratio of two counts
_STEPS_PER_UNIT = 32
_HALVINGS = 20  # which leave a bracket so narrow that a straight line finds the other digits
_ROWS_AT_ONCE = 2048


def first_root(coefficients: Floats) -> Floats:
    """The least x > 0 with Σ c_g (−x)^g = 0 for each row c, or NaN where there is none."""
    roots = np.empty(len(coefficients))
    for start in range(0, len(roots), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        roots[rows] = np.exp(_first_log_root(coefficients[rows]))
    return roots


def _first_log_root(coefficients: Floats) -> Floats:
    degrees = np.flatnonzero(coefficients.any(axis=0))
    coefficients = coefficients[:, degrees]
    grid = _grid(degrees[-1])
    scanned = _scan(coefficients, degrees, grid)

    negative = scanned < -_NOISE
    crossing = np.where(negative.any(axis=1), negative.argmax(axis=1), len(grid))
    padded = np.append(grid, np.nan)
    low, high = padded[crossing - 1], padded[crossing]

    # Two close roots, or a double one, show on the grid only as a dip that stays positive.
    before, middle, after = scanned[:, :-2], scanned[:, 1:-1], scanned[:, 2:]
    dips = (middle < before) & (middle <= after) & (2 * middle + _NOISE < np.maximum(before, after))
    rows, at = np.nonzero(dips)
    early = (at + 1 < crossing[rows]) & (after[rows, at] > _NOISE) & (before[rows, at] > _NOISE)
    rows, at = rows[early], at[early]
    if rows.size:
        balance = _balance(coefficients[rows], degrees)
        nudge = (grid[at + 1] - grid[at]) / 1000
        bottom = _bisect(lambda t: balance(t - nudge) - balance(t + nudge), grid[at], grid[at + 2])
        touches = balance(bottom) <= _NOISE
        np.minimum.at(low, rows[touches], grid[at[touches]])
        np.fmin.at(high, rows[touches], bottom[touches])
    return _bisect(_balance(coefficients, degrees), low, high)


def _grid(degree: int) -> Floats:
    """Terms d degrees apart compete only where |t| is about 1/d, so the steps shrink near t = 0."""
    scale = max(degree, 1)
    span = np.arcsinh(_REACH * scale)
    return np.sinh(np.linspace(-span, span, 2 * int(span * _STEPS_PER_UNIT))) / scale


def _scan(coefficients: Floats, degrees: NDArray[np.intp], grid: Floats) -> Floats:
    """Each row's balance at each grid point. Rows of one degree share a table of powers."""
    ends = len(degrees) - (coefficients[:, ::-1] > 0).argmax(axis=1)
    scanned = np.empty((len(coefficients), len(grid)))
    for end in np.unique(ends):
        used = degrees[:end]
        powers = np.exp(np.outer(used, grid) - used[-1] * np.maximum(grid, 0))
        rows = coefficients[ends == end, :end]
        scanned[ends == end] = ((rows * (-1.0) ** used) @ powers) / (rows @ powers)
    return scanned


def _balance(coefficients: Floats, degrees: NDArray[np.intp]) -> Callable[[Floats], Floats]:
    """The function from one t for each row to that row's balance."""
    with np.errstate(divide="ignore"):
        logs = np.ascontiguousarray(np.log(coefficients).T)
    signs = (-1.0) ** degrees

    def balance(t: Floats) -> Floats:
        exponents = logs + np.outer(degrees, t)
        sizes = np.exp(exponents - exponents.max(axis=0))
        return np.asarray(signs @ sizes / sizes.sum(axis=0))

    return balance


def _bisect(function: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
    """Where a function that is positive at `low` stops being so."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        positive = function(middle) > 0
        low, high = np.where(positive, middle, low), np.where(positive, high, middle)
    above, below = function(low).clip(min=_TINY), function(high).clip(max=0)
    return np.asarray(low + (high - low) * above / (above - below))
