"""The whole-number confusion matrices that fit printed measures. The method is ours.

With |M| and the size of the space fixed, each measure of Table 2 is a ratio of two linear forms
in TP and FP. So a printed value is two half-planes, and the matrices are a polygon's whole points.
They are counted in exact integers, in time that grows with the digits of the counts.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from itertools import combinations, pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from matchgauge.formulas.extensions.printed import Printed

Linear = tuple[int, int, int]  # a, b and c of a·x + b·y + c
Rounding = Literal["nearest", "any"]


def fitting_counts(
    printed: Mapping[str, Printed], matches: int, total: int | None, rounding: Rounding = "nearest"
) -> WholePoints:
    """Each (TP, FP) at which all the measures, named as in `Confusion`, could be printed so.

    `total` is TP + FP + FN + TN in the space meant. Rounding to the "nearest" may break a tie
    either way, and "any" also allows cutting digits off, or rounding up.

    Examples
    --------
    >>> from matchgauge.formulas import parse_printed
    >>> fits = fitting_counts({"f_measure": parse_printed("0.80")}, matches=3, total=10)
    >>> [fits.point(n) for n in range(fits.count)]
    [(2, 0)]
    """
    parts_and_wholes = _parts_and_wholes(matches, total or 0)
    sides = [(1, 0, 0), (-1, 0, matches), (0, 1, 0)]
    for name, number in printed.items():
        (a, b, c), (d, e, f) = parts_and_wholes[name]
        sides.append((d, e, f - 1))  # an undefined measure has no digits to print
        for sign, limit, is_strict in _limits(number, rounding):
            p, q = sign * limit.numerator, sign * limit.denominator
            # Among whole numbers, > 0 is ≥ 1.
            sides.append((q * a - p * d, q * b - p * e, q * c - p * f - is_strict))
    # Without a total, a lid above every corner stands for "no limit".
    lid = 1 + max(abs(a) * matches + abs(c) for a, _, c in sides)
    most_fp = lid if total is None else total - matches
    return WholePoints([*sides, (0, -1, most_fp)], lid=lid if total is None else None)


def fits_as_mean(
    printed: Mapping[str, Printed], matches: int, total: int | None, rounding: Rounding = "nearest"
) -> bool:
    """Whether the measures could be means over runs that all have these `matches` and `total`.

    The means of any number of runs fill the convex hull of the single runs' measures. A linear
    program looks there, among mixtures of a grid of matrices. The grid has every matrix of a small
    space. In a large one it can miss a mean at the very edge of the hull.

    Examples
    --------
    >>> from matchgauge.formulas import parse_printed
    >>> both = dict.fromkeys(["precision", "recall"], parse_printed("0.80"))
    >>> [fits_as_mean(both | {"f_measure": parse_printed(f)}, 50, None) for f in ("0.75", "0.85")]
    [True, False]
    """
    from scipy.optimize import linprog

    most_fp = 1000 * matches if total is None else total - matches
    tp, fp = np.meshgrid(_spread_over(matches), _spread_over(most_fp))
    counts = np.stack([tp.ravel(), fp.ravel(), np.ones(tp.size)])
    ratios = _parts_and_wholes(matches, total or 0)
    margins = []  # by how many last digits each matrix is within each limit
    for name, number in printed.items():
        part, whole = np.array(ratios[name], float) @ counts
        values = part / np.where(whole, whole, np.nan)
        for sign, limit, is_strict in _limits(number, rounding):
            margin = sign * (values - float(limit)) / float(number.last_digit)
            margins.append(margin - is_strict * 1e-4)
    table = np.array(margins)
    table = table[:, ~np.isnan(table).any(axis=0)]
    # Only the signs of the mixture's margins count, so each matrix can have its own scale.
    table /= abs(table).max(axis=0, initial=1)
    ones = np.ones(table.shape[1])
    if not ones.size:
        return False
    # With so few rows, a presolve would take most of the time.
    return linprog(ones, -table, [0] * len(table), [ones], [1], options={"presolve": False}).success


def _spread_over(most: int) -> NDArray[np.float64]:
    """Whole numbers from 0 to `most`, which lie closer together near both ends."""
    steps = np.geomspace(1, most + 1.0, 100).round() - 1
    return np.unique([steps, most - steps])


def _parts_and_wholes(matches: int, total: int) -> dict[str, tuple[Linear, Linear]]:
    """Each measure's numerator and denominator, in terms of TP and FP."""
    return {
        "precision": ((1, 0, 0), (1, 1, 0)),
        "recall": ((1, 0, 0), (0, 0, matches)),
        "f_measure": ((2, 0, 0), (1, 1, matches)),
        "accuracy": ((1, -1, total - matches), (0, 0, total)),
        "false_positive_rate": ((0, 1, 0), (0, 0, total - matches)),
    }


def _limits(number: Printed, rounding: Rounding) -> list[tuple[int, Fraction, bool]]:
    """Of each limit: 1 if it is a lower one or else −1, its value, and whether it is strict."""
    value = Fraction(number.value)
    if number.bound:
        return [(1 if number.bound in ">≥" else -1, value, number.bound in "<>")]
    reach = Fraction(number.last_digit) / (2 if rounding == "nearest" else 1)
    return [(sign, value - sign * reach, rounding == "any") for sign in (1, -1)]


class WholePoints:
    """The whole (x, y) in a bounded polygon, at which a·x + b·y + c ≥ 0 for each of its sides.

    If a point has y = `lid`, the polygon was cut off there, and there are really endlessly many.
    """

    def __init__(self, sides: Iterable[Linear], lid: int | None = None) -> None:
        self.sides, self.lid = list(sides), lid

    @cached_property
    def count(self) -> int:
        return sum(_count(*strip) for strip in self._strips)

    @property
    def is_endless(self) -> bool:
        return self.lid is not None and WholePoints([*self.sides, (0, 1, -self.lid)]).count > 0

    def point(self, index: int) -> tuple[int, int]:
        """The point at this place, from 0, in the order of x and then y."""
        for first, last, floor, roof in self._strips:
            if index >= (within := _count(first, last, floor, roof)):
                index -= within
                continue
            low, high = first, last
            while low < high:
                middle = (low + high) // 2
                if _count(first, middle, floor, roof) > index:
                    high = middle
                else:
                    low = middle + 1
            a, b, c = floor
            return low, index - _count(first, low - 1, floor, roof) - (a * low + c) // b
        raise IndexError(index)

    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The least and greatest x, and the same for y."""
        turned = WholePoints((b, a, c) for a, b, c in self.sides)
        x, y = ((each.point(0)[0], each.point(self.count - 1)[0]) for each in (self, turned))
        return x, y

    @cached_property
    def _strips(self) -> list[tuple[int, int, Linear, Linear]]:
        """The first and last x of each stretch that has one side as floor and one as roof."""
        floors, roofs = ([side for side in self.sides if sign * side[1] > 0] for sign in (1, -1))
        # Fourier-Motzkin: y drops out of a floor and a roof, which leaves a wall a·x + c ≥ 0.
        walls = [(a, c) for a, b, c in self.sides if b == 0]
        walls += [(b * d - e * a, b * f - e * c) for a, b, c in floors for d, e, f in roofs]
        first = max(-(c // a) for a, c in walls if a > 0)
        last = min(c // -a for a, c in walls if a < 0)
        if first > last or any(c < 0 for a, c in walls if a == 0):
            return []
        corners = {
            x + 1 for group in (floors, roofs) for x in _crossings(group) if first <= x < last
        }
        return [
            (start, stop - 1, _nearest(floors, start + stop - 1), _nearest(roofs, start + stop - 1))
            for start, stop in pairwise(sorted({first, *corners, last + 1}))
        ]


def _crossings(sides: list[Linear]) -> Iterator[int]:
    for (a, b, c), (d, e, f) in combinations(sides, 2):
        if slope := a * e - d * b:
            yield (f * b - c * e) // slope


def _nearest(sides: list[Linear], twice_x: int) -> Linear:
    """Of several floors the highest, and of several roofs the lowest."""
    common = math.prod(abs(b) for _, b, _ in sides)
    return min(sides, key=lambda side: (side[0] * twice_x + 2 * side[2]) * (common // abs(side[1])))


def _count(first: int, last: int, floor: Linear, roof: Linear) -> int:
    """Above each x, y runs from −⌊(a·x + c) / b⌋ on the floor to ⌊(a·x + c) / −b⌋ on the roof."""
    n = last - first + 1
    return n + sum(_floor_sum(n, a, a * first + c, abs(b)) for a, b, c in (floor, roof))


def _floor_sum(n: int, a: int, c: int, m: int) -> int:
    """The sum of ⌊(a·i + c) / m⌋ for i below n, by swapping the axes as Euclid's algorithm does."""
    total = 0
    while n:
        (slope, a), (height, c) = divmod(a, m), divmod(c, m)
        total += slope * n * (n - 1) // 2 + height * n
        (n, c), a, m = divmod(a * n + c, m), m, a
    return total
