"""Section 4.2.1: few names have many hits, so the tail of F_G is noisy, and is replaced."""

import numpy as np
from numpy.typing import ArrayLike

from matchgauge.errors import InputError
from matchgauge.formulas.values import Floats

LAST_UNSMOOTHED = 4
# The paper does not say how many trials its binomial tail has.
SMOOTHING_TRIALS = 40
_NEWTON_STEPS = 60


def smooth(histogram: ArrayLike, trials: int = SMOOTHING_TRIALS) -> Floats:
    """Section 4.2.1: above 4 hits, put a binomial tail of equal mass that passes through F_G(4).

    No such tail exists where no name has exactly 4 hits. That histogram is left as it is.
    """
    last = LAST_UNSMOOTHED
    if trials <= last:
        raise InputError(f"trials is {trials}; a tail above {last} hits needs at least {last + 1}.")
    counts = np.asarray(histogram, dtype=float)
    smoothed = np.zeros((*counts.shape[:-1], max(counts.shape[-1], trials + 1)))
    smoothed[..., : counts.shape[-1]] = counts
    rows = smoothed.reshape(-1, smoothed.shape[-1])
    anchor, mass = rows[:, last], rows[:, last + 1 :].sum(axis=1)
    fits = (anchor > 0) & (mass > 0)
    tails = mass[fits, None] * _binomial_tail(np.log(mass[fits] / anchor[fits]), trials)
    rows[fits, last + 1 :] = 0
    rows[fits, last + 1 : trials + 1] = tails
    return smoothed


def _binomial_tail(log_ratio: Floats, trials: int) -> Floats:
    """The shares of 5, 6, ... hits in the binomial whose log(P(above 4) / P(4)) is as given.

    P(h) / P(4) is C(trials, h) / C(trials, 4) times the odds to the power h − 4. The odds are
    solved for, so that these ratios add up to the given one.
    """
    hits = np.arange(LAST_UNSMOOTHED + 1, trials + 1)
    steps = hits - LAST_UNSMOOTHED
    log_choices = np.cumsum(np.log((trials - hits + 1) / hits))
    # The log ratio is convex in the log odds, so Newton's method descends safely from this bound.
    log_odds = ((log_ratio[:, None] - log_choices) / steps).min(axis=1)
    for _ in range(_NEWTON_STEPS):
        terms = np.exp(log_choices + np.outer(log_odds, steps) - log_ratio[:, None])
        total = terms.sum(axis=1)
        if np.all(np.abs(total - 1) < 1e-13):
            break
        log_odds -= np.log(total) * total / (terms @ steps)
    return np.asarray(terms / total[:, None])
