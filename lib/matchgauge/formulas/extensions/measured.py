"""What is counted, with no model: a checked random sample, and placenames against a truth."""

import math
from bisect import bisect_left

import numpy as np

from matchgauge.formulas.values import Intervals


def exact_interval(found: int, drawn: int, size: int, level: float = 0.95) -> tuple[int, int]:
    """The fewest and the most items of a kind in a population, from a simple random sample.

    This is the interval of Clopper and Pearson (1934) for a draw without replacement. It keeps
    every total under which the hypergeometric chance of finding so many, and that of finding so
    few, both exceed (1 - level) / 2. So it holds at least as often as `level`, whatever the total.

    Parameters
    ----------
    found, drawn, size : int
        The sample has `found` of that kind among its `drawn` items, of `size` in all.
    level : float

    Examples
    --------
    >>> exact_interval(found=90, drawn=100, size=1000)
    (828, 948)
    """

    def fewest(found: int) -> int:
        def is_plausible(total: int) -> bool:
            return _chance_of_at_least(found, drawn, total, size) > (1 - level) / 2

        possible = range(found, size - (drawn - found) + 1)
        return possible[bisect_left(possible, True, key=is_plausible)]

    return fewest(found), size - fewest(drawn - found)


def _chance_of_at_least(found: int, drawn: int, total: int, size: int) -> float:
    """The hypergeometric tail, from the ratios of its terms. SciPy has it, but is slow to load."""
    least = max(0, drawn - (size - total))
    k = np.arange(least, min(drawn, total), dtype=float)
    ratios = (total - k) * (drawn - k) / ((k + 1) * (size - total - drawn + k + 1))
    logs = np.append(0, np.log(ratios).cumsum())
    chances = np.exp(logs - logs.max())
    return float(chances[found - least :].sum() / chances.sum())


def measured_bounds(
    *, names: int, found: int, undecided: int, unique: int, unique_right: int, unique_undecided: int
) -> Intervals:
    """What eq. 4-7 estimate, counted against a truth.

    Parameters
    ----------
    names, found, undecided : int
        All names; those whose intended place is among their hits; those where that is unknown.
    unique, unique_right, unique_undecided : int
        The same three among the names with exactly one hit.

    Returns
    -------
    dict
        The least and the most that each measure can be, however the undecided names turn out.
    """

    def bounds(certain: int, unknown: int, total: int) -> tuple[float, float]:
        return (certain / total, (certain + unknown) / total) if total else (math.nan, math.nan)

    precision = bounds(unique_right, unique_undecided, unique)
    # Recall is least if only the undecided ambiguous names are right, most if only the unique are.
    low, _ = bounds(unique_right, 0, found + undecided - unique_undecided)
    _, high = bounds(unique_right, unique_undecided, found + unique_undecided)
    return {
        "completeness": bounds(found, undecided, names),
        "precision": precision,
        "recall": (high if math.isnan(low) else low, low if math.isnan(high) else high),
        "success_rate": bounds(unique_right, unique_undecided, names),
        "semantic_inconsistency": (1 - precision[1], 1 - precision[0]),
    }
