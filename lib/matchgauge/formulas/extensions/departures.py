"""Allowing for the ways in which real lists depart from Doerr and Papagelis's model.

A name that is misspelt, or of a kind that the gazetteer lacks, finds neither its place nor a
namesake, and makes the estimates too low. A row that names the wrong town makes them too high.
"""

from collections.abc import Iterable, Mapping
from math import hypot, isnan, sqrt

from matchgauge.formulas.values import Counts, Intervals

Allowances = Mapping[str, tuple[float, float]]
Case = tuple[Mapping[str, float], Intervals, Counts, Mapping[str, float]]

# Calibrated: `calibrate_allowances` on data/placename-counts.csv, which a test repeats. A measure
# may lie lower by the first share of its value, or higher by the second share of its headroom.
ALLOWANCES: dict[str, Allowances] = {
    "counts": {
        "completeness": (0.09, 0.641),
        "precision": (0.094, 0.615),
        "recall": (0.234, 0.097),
        "success_rate": (0.089, 0.404),
    },
    "names": {
        "completeness": (0.131, 0.598),
        "precision": (0.135, 0.592),
        "recall": (0.168, 0.367),
        "success_rate": (0.128, 0.413),
    },
}
# The next list may be worse than any of ours. From counts alone the intervals are too wide already.
ALLOWANCE_MARGINS = {"counts": 1.0, "names": 1.25}
_MOST_MISSPELT = 0.25  # of all names, about as many as in the paper's uncleaned sample
_STEADYING_NAMES = 5  # added to both counts, so that a short list is left nearly as it is


def unmatchable_names(misses: int, one_word_misses: int, unique: int, one_word_unique: int) -> int:
    """How many misses could not have matched, as section 4.5 leaves to future work.

    Under eq. 1 it is chance that decides whether a name without a namesake is a miss or a unique
    match, so both have the same share of one-word names. Misses beyond that are names such as
    "Rapides Parish" or "Tell el Hesi". Those of one word, and so most misspellings, go unseen.

    Examples
    --------
    Of the unique matches 80% are one word, so 400 such misses stand for about 500:

    >>> unmatchable_names(misses=1000, one_word_misses=400, unique=2000, one_word_unique=1600)
    497
    """
    expected = misses * one_word_unique / max(unique, 1)
    ordinary = (one_word_misses + _STEADYING_NAMES) / (expected + _STEADYING_NAMES)
    return round(misses * max(1 - ordinary, 0))


def widened_intervals(
    values: Mapping[str, float], sampling: Intervals, histogram: Counts, allowances: Allowances
) -> Intervals:
    """Add the allowances to the sampling error, as independent errors add: in squares.

    Our lists are mostly spelt well, so the upper end also allows for a quarter of misspelt names.

    Examples
    --------
    >>> import numpy as np
    >>> sampling, allowed = {"precision": (0.77, 0.85)}, {"precision": (0.05, 0.6)}
    >>> wide = widened_intervals({"precision": 0.8}, sampling, np.array([5, 4, 1]), allowed)
    >>> np.round(wide["precision"], 3)
    array([0.75, 0.93])
    """
    intervals = dict(sampling)
    # The wrong hits are about in proportion to the misses, and this share of those may be misspelt.
    misspelt = min(_MOST_MISSPELT * int(histogram.sum()) / max(int(histogram[0]), 1), 1)
    for name, (lower, higher) in allowances.items():
        value, (low, high) = values[name], sampling[name]
        if not isnan(value):
            below = hypot(value - low, lower * value)
            share = higher if name == "recall" else max(higher, misspelt)
            above = hypot(high - value, share * _headroom(name, value, histogram))
            intervals[name] = min(max(value - below, 0.0), low), max(min(value + above, 1.0), high)
    low, high = intervals["precision"]
    return intervals | {"semantic_inconsistency": (1 - high, 1 - low)}


def calibrate_allowances(cases: Iterable[Case], margin: float = 1.0) -> Allowances:
    """The least allowances that alone hold the truth in every case, times a margin.

    A case is the first three arguments of `widened_intervals`, and then the measured values.

    Examples
    --------
    >>> import numpy as np
    >>> fit = {"precision": 0.8}, {"precision": (0.77, 0.85)}, np.array([5, 4, 1])
    >>> calibrate_allowances([(*fit, {"precision": 0.75}), (*fit, {"precision": 0.93})])
    {'precision': (0.05, 0.6)}
    """
    allowances: dict[str, tuple[float, float]] = {}
    for values, sampling, histogram, measured in cases:
        for name, truth in measured.items():
            value, (low, high) = values[name], sampling[name]
            lower, higher = allowances.get(name, (0.0, 0.0))
            if truth < low:
                lower = max(lower, sqrt((value - truth) ** 2 - (value - low) ** 2) / value)
            if truth > high:
                lacking = sqrt((truth - value) ** 2 - (high - value) ** 2)
                higher = max(higher, lacking / _headroom(name, value, histogram))
            allowances[name] = lower, higher
    return {
        name: (round(margin * lower, 3), round(margin * higher, 3))
        for name, (lower, higher) in allowances.items()
    }


def _headroom(name: str, value: float, histogram: Counts) -> float:
    """How far a measure lies below what it would be if every hit held the intended place."""
    counted = {"completeness": histogram[1:], "success_rate": histogram[1:2]}.get(name, histogram)
    return max(float(counted.sum() / histogram.sum()) - value, 0)
