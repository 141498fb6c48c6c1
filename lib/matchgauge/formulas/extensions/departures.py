"""Allowing for the ways in which real lists depart from Doerr and Papagelis's model.

A name that is misspelt, or of a kind that the gazetteer lacks, finds neither its place nor a
namesake, and makes the estimates too low. A row that names the wrong town makes them too high.
"""

from collections.abc import Mapping
from math import isnan

from matchgauge.formulas.values import Counts, Intervals

# The lowest and the highest error, measured less estimated, in the 93 searches of real lists in
# data/placename-counts.csv. They are rounded outwards, and gazetteer-estimators.ipynb checks them.
ERRORS_SEEN: dict[str, Intervals] = {
    "counts": {
        "completeness": (-0.079, 0.283),
        "precision": (-0.193, 0.289),
        "recall": (-0.182, 0.012),
        "success_rate": (-0.076, 0.056),
    },
    "names": {
        "completeness": (-0.085, 0.122),
        "precision": (-0.26, 0.136),
        "recall": (-0.129, 0.02),
        "success_rate": (-0.078, 0.031),
    },
}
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


def with_errors_seen(
    values: Mapping[str, float], sampling: Intervals, histogram: Counts, errors: Intervals
) -> Intervals:
    """Where each measure would lie if its estimate were off as far as on any of the other lists.

    A range never passes what the hits allow, and is never narrower than the sampling interval.

    Examples
    --------
    >>> import numpy as np
    >>> sampling, errors = {"precision": (0.7, 0.85)}, {"precision": (-0.05, 0.125)}
    >>> with_errors_seen({"precision": 0.8}, sampling, np.array([5, 4, 1]), errors)["precision"]
    (0.7, 0.925)
    """
    ranges = dict(sampling)
    # A name is found only if it has a hit, and is a success only if it has exactly one.
    at_most = {"completeness": histogram[1:], "success_rate": histogram[1:2]}
    for name, (lowest, highest) in errors.items():
        value, (low, high) = values[name], sampling[name]
        most = float(at_most.get(name, histogram).sum() / histogram.sum())
        if not isnan(value):
            ranges[name] = min(max(value + lowest, 0.0), low), max(min(value + highest, most), high)
    low, high = ranges["precision"]
    return ranges | {"semantic_inconsistency": (1 - high, 1 - low)}
