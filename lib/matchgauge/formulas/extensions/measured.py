"""Doerr and Papagelis's five measures, counted against a truth that leaves some names undecided."""

import math

from matchgauge.formulas.values import Intervals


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
