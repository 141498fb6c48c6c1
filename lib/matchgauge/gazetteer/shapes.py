"""The shapes that the real distribution of places per name, F_R, may take.

A shape is a curve of log-odds: that a name with at least k places has more than k. Against log k
its slope is -1 for a Poisson tail, 0 for a geometric one and +1 for a power law. Every curve gives
a distribution on 1, 2, ..., so F_R(0) = 0 and no share is negative. The curve is straight between
knots, and its parameters are its height at k = 1 and the slope after each knot.
"""

from typing import NamedTuple

import numpy as np

from matchgauge.gazetteer.roots import Floats

KNOTS = np.array([1, 2, 3, 4, 6, 12])
MOST_PLACES = 2000


class Tail(NamedTuple):
    """A normal prior on the parameters of a shape."""

    weight: float
    height: float
    height_spread: float
    slopes: tuple[float, ...]
    shared_spread: float  # of all slopes together
    own_spread: float  # of each slope alone
    first_spread: float  # of the first slope, which sets the excess of names with one place

    @property
    def mean(self) -> Floats:
        return np.array([self.height, *self.slopes])

    @property
    def covariance(self) -> Floats:
        later = [self.own_spread] * (len(KNOTS) - 1)
        covariance = np.diag(np.square([self.height_spread, self.first_spread, *later]))
        covariance[1:, 1:] += self.shared_spread**2
        return covariance


TAILS = (
    Tail(0.7, -0.5, 1.2, (1.7, 1.25, 1.0, 0.9, 0.8, 0.5), 0.3, 0.3, 0.8),
    Tail(0.25, 0.0, 1.5, (-0.4,) * 6, 0.7, 0.2, 0.5),
    Tail(0.05, 0.0, 2.5, (0.0,) * 6, 1.5, 2.0, 2.0),
)


class Prior(NamedTuple):
    """Several tails as arrays, each with one row for each tail."""

    mean: Floats
    information: Floats
    log_scale: Floats


def prior_of(tails: tuple[Tail, ...]) -> Prior:
    information = np.linalg.inv([tail.covariance for tail in tails])
    log_weights = np.log([tail.weight for tail in tails])
    log_scale = log_weights + np.linalg.slogdet(information).logabsdet / 2
    return Prior(np.array([[tail.mean] for tail in tails]), information, log_scale[:, None])


PRIOR = prior_of(TAILS)


def basis(places: Floats) -> Floats:
    """The matrix that turns parameters into the log-odds at each number of places."""
    lengths = np.diff(np.log(KNOTS), append=np.inf)
    stretches = np.clip(np.log(places[:, None] / KNOTS), 0, lengths)
    return np.column_stack([np.ones(len(places)), stretches])


def distribution_of(shape: Floats) -> Floats:
    """F_R from 0 places to `MOST_PLACES`, which stands for that many or more."""
    log_odds = basis(np.arange(1.0, MOST_PLACES)) @ shape
    more = np.exp(-np.cumsum(np.logaddexp(0, -log_odds)))
    return -np.diff(more, prepend=[1, 1], append=0)
