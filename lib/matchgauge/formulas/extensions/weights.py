"""Matching weights beyond Christen and Goiser's eq. 3: as probabilities, and from counted pairs."""

import numpy as np
from numpy.typing import NDArray


def match_probability(log2_odds: float) -> float:
    """The probability that Splink's match weight stands for: eq. 3's R times the prior odds.

    Examples
    --------
    >>> match_probability(0), match_probability(2)
    (0.5, 0.8)
    """
    lesser_odds = 2.0 ** -abs(log2_odds)  # which cannot overflow
    return float((1 if log2_odds > 0 else lesser_odds) / (1 + lesser_odds))


def outcome_shares(outcomes: NDArray[np.intp], possible: int) -> NDArray[np.float64]:
    """An estimate of m or u: each outcome gains half a pair, so that none has chance 0."""
    counts = np.bincount(outcomes, minlength=possible) + 0.5
    return np.asarray(counts / counts.sum())
