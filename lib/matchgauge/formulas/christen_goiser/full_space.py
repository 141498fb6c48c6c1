"""The blocked space and the simulated full space (Christen & Goiser, section 5 and Fig. 4)."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from matchgauge.errors import InputError
from matchgauge.formulas.christen_goiser.sweeps import CountsByThreshold

Sweep = TypeVar("Sweep", bound=CountsByThreshold)


def blocked_space(scored: Sweep) -> Sweep:
    """Section 5's blocked space: the candidates are taken to be all the pairs there are.

    Parameters
    ----------
    scored : Sweep
        The pairs that blocking kept.

    Returns
    -------
    Sweep
        The same pairs, with the removed ones forgotten, true matches too.

    Examples
    --------
    >>> scored = CountsByThreshold.from_counts([9], [1], [0], total_matches=2)
    >>> scored.recall, blocked_space(scored).recall
    (array([0.5]), array([1.]))
    """
    matches, non_matches = _kept(scored)
    return replace(scored, total_matches=matches, total_pairs=matches + non_matches)


def simulated_full_space(
    scored: Sweep, *, low: float, high: float, deviations: float = 3.0, step: float = 0.1
) -> Sweep:
    """Section 5's full space: removed pairs get weights "normally distributed between" two limits.

    The paper gives no mean or spread. Our distribution is centred, and cut off at the limits.
    Each weight gets its expected number of pairs, so nothing is drawn and the counts add up.

    Parameters
    ----------
    scored : Sweep
        The pairs that blocking kept, with `total_pairs`.
    low, high : float
        The limits. The paper's are −43 and −10.
    deviations : float, default 3
        The number of standard deviations from the middle to either limit.
    step : float, default 0.1
        About how far apart the weights are.

    Returns
    -------
    Sweep
        Every pair, with a weight.

    Examples
    --------
    >>> scored = CountsByThreshold.from_counts([9], [1], [0], total_matches=1, total_pairs=1_001)
    >>> simulated_full_space(scored, low=-3, high=-1, step=1).non_matches.tolist()
    [0, 66, 868, 66]
    """
    from scipy.special import ndtr

    if scored.distances:
        raise InputError("The sweep is of distances; give one of weights, where high means alike.")
    if scored.total_pairs is None:
        raise InputError("The sweep has no total_pairs, so the number of removed pairs is unknown.")
    if not (-np.inf < low < high < np.inf and 0 < deviations < np.inf and step > 0):
        raise InputError("low must be below high, deviations and step above 0, and all finite.")
    matches, non_matches = _kept(scored)
    removed_matches = scored.total_matches - matches
    removed_non_matches = scored.total_pairs - scored.total_matches - non_matches
    intervals = max(1, round((high - low) / step))
    # Rounding makes a weight such as -12.3 the same float as that of a scored pair.
    weights = np.linspace(low, high, intervals + 1).round(9)
    # The share of the distribution below each border, which lies halfway between two weights.
    borders = np.r_[-1, np.linspace(-1, 1, 2 * intervals + 1)[1::2], 1]
    below = ndtr(deviations * borders)
    below = (below - below[0]) / (below[-1] - below[0])
    return scored.from_counts(
        np.r_[scored.thresholds, weights],
        np.r_[scored.matches, np.diff(np.rint(below * removed_matches))],
        np.r_[scored.non_matches, np.diff(np.rint(below * removed_non_matches))],
        total_matches=scored.total_matches,
        total_pairs=scored.total_pairs,
    )


def _kept(scored: CountsByThreshold) -> tuple[int, int]:
    """The true matches and the true non-matches among the pairs that blocking kept."""
    return int(scored.tp.max(initial=0)), int(scored.fp.max(initial=0))
