"""Our own estimator for Doerr and Papagelis's model, and intervals for theirs and ours.

The model (eq. 1) and the measures (eq. 4-7) are the paper's. The rest is not: the paper leaves F_R
free and gives no intervals. docs/estimator.md gives the reasons. The file runs in this order:
the shapes of F_R, their likelihood, the posterior of completeness, and the whole fit.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from matchgauge.errors import InputError, option
from matchgauge.formulas.doerr_papagelis.measures import (
    GAZETTEER_MEASURES,
    GazetteerMeasures,
    measures_of_real,
    measures_of_shares,
    paper_measures,
)
from matchgauge.formulas.doerr_papagelis.smoothing import SMOOTHING_TRIALS, smooth
from matchgauge.formulas.doerr_papagelis.thinning import real_distribution, shares
from matchgauge.formulas.values import Counts, Floats, Intervals, checked_histogram

# 1. Shapes. A shape of F_R is a curve of log-odds: that a name with at least k places has more than
# k. Against log k its slope is -1 for a Poisson tail, 0 for a geometric one and +1 for a power law.
# Every curve gives a distribution on 1, 2, ..., so F_R(0) = 0 and no share is negative. The curve
# is straight between knots, and its parameters are its height at k = 1 and the slope after each.

KNOTS = np.array([1, 2, 3, 4, 6, 12])
MOST_PLACES = 2000


class Tail(NamedTuple):
    """A kind of shape: a normal prior on the parameters, and its weight among the kinds."""

    weight: float
    mean: tuple[float, ...]
    spread: tuple[float, ...]  # of each parameter alone
    tilt: float  # a further spread that moves all slopes together

    @property
    def covariance(self) -> Floats:
        covariance = np.diag(np.square(self.spread))
        covariance[1:, 1:] += self.tilt**2
        return covariance


# Set on simulations, and on how often names repeat in GeoNames; docs/estimator.md says how.
TAILS = (
    # Near a power law, as real placenames are.
    Tail(0.35, (-1.0, 2.0, 1.3, 1.1, 1.0, 0.8, 0.5), (1.4, 0.6, *[0.25] * 5), 0.25),
    # Mostly names with one place, and any tail beyond them.
    Tail(0.30, (-1.3, 3.2, *[0.3] * 5), (1.4, 1.0, *[0.4] * 5), 0.9),
    # Light: Poisson, geometric, and what lies between and around them.
    Tail(0.27, (0.0, *[-0.3] * 6), (1.6, 0.4, *[0.2] * 5), 0.8),
    # Almost free, so that enough names can overrule the other three.
    Tail(0.08, (0.0, 0.0, -1.0, -1.0, -1.0, -0.5, -0.5), (2.0, 2.0, *[2.5] * 5), 2.0),
)


def basis(places: Floats) -> Floats:
    """The matrix that turns parameters into the log-odds at each number of places."""
    lengths = np.diff(np.log(KNOTS), append=np.inf)
    stretches = np.clip(np.log(places[:, None] / KNOTS), 0, lengths)
    return np.column_stack([np.ones(len(places)), stretches])


def distribution_of(shape: Floats) -> Floats:
    """F_R from 0 places to `MOST_PLACES`, which stands for that many or more."""
    log_odds = basis(np.arange(1.0, MOST_PLACES)) @ shape
    more = np.exp(-np.cumsum(np.logaddexp(0, -log_odds)))
    return np.asarray(np.abs(np.diff(more, prepend=[1, 1], append=0)))


# 2. Likelihood, and the best shape at a given completeness. All fits run side by side: arrays have
# one row for each kind of tail in `TAILS` and one column for each completeness.

# Each bin starts at one of these hit counts. How far a name lies beyond the last says next to
# nothing about unique hits, so a name with thousands costs no time and has no leverage.
BINS = np.array([0, 1, 2, 3, 4, 5, 6, 8, 12])

# Numbers of places are taken one by one at first, and then in blocks that grow by a quarter.
_BLOCKS = np.concatenate([np.arange(1, 14), np.geomspace(14, MOST_PLACES, 21).round()])
_WIDTHS = np.diff(_BLOCKS)
_PLACES = _BLOCKS + np.append(_WIDTHS - 1, 0) / 2
_BASIS = basis(_PLACES[:-1])

_PRIOR_MEAN = np.array([[tail.mean] for tail in TAILS])
_PRIOR_INFORMATION = np.linalg.inv([tail.covariance for tail in TAILS])
_PRIOR_LOG_SCALE = (
    np.log([tail.weight for tail in TAILS]) + np.linalg.slogdet(_PRIOR_INFORMATION).logabsdet / 2
)

_MOST_STEPS = 60
_LONGEST_STEP = 2.0
_SMALL_GAIN = 0.01
_HOPELESS = 15.0  # a fit that stays this far below the best log posterior need not converge
_LEAST_SHARE = 1e-14


class Fits(NamedTuple):
    """The most probable shapes, and what Laplace's approximation says around them."""

    shape: Floats
    log_evidence: Floats  # of the tail and the counts, with the shape integrated out
    expected: Floats  # F_G, in bins
    jacobian: Floats  # of `expected` by `shape`
    information: Floats  # the inverse covariance of `shape`


def binned(histogram: Floats) -> Floats:
    """The number of names in each bin."""
    padded = np.concatenate([histogram, np.zeros(BINS[-1] + 1)])
    return np.add.reduceat(padded, BINS)


def deviance(counts: Floats, expected: Floats) -> float:
    """Twice the log likelihood that the fit loses against the counts themselves."""
    seen = counts > 0
    return float(2 * counts[seen] @ np.log(counts[seen] / (counts.sum() * expected[seen])))


def fit_shapes(counts: Floats, completeness: Floats, start: Floats | None = None) -> Fits:
    """Maximise the multinomial likelihood times the prior, by Fisher scoring with damped steps."""
    chances = _bin_chances(completeness)
    # F_G is that of names with one place, plus a change for each block that a name outgrows.
    single, changes = chances[..., 0], np.diff(chances)

    def evaluate(shape: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        hazard = np.logaddexp(0, -shape @ _BASIS.T)
        terms = changes * np.exp(-np.cumsum(_WIDTHS * hazard, axis=-1))[..., None, :]
        onward = np.cumsum(terms[..., ::-1], axis=-1)[..., ::-1]
        expected = np.maximum(single + onward[..., 0], _LEAST_SHARE)
        jacobian = (onward * (_WIDTHS * -np.expm1(-hazard))[..., None, :]) @ _BASIS
        pull = (shape - _PRIOR_MEAN) @ _PRIOR_INFORMATION
        height = np.log(expected) @ counts - np.vecdot(pull, shape - _PRIOR_MEAN) / 2
        return height, expected, jacobian, pull

    shape = np.repeat(_PRIOR_MEAN, len(completeness), axis=1) if start is None else start.copy()
    state = height, expected, jacobian, pull = evaluate(shape)
    damping = np.ones_like(height)
    for _ in range(_MOST_STEPS):
        scores = (jacobian / expected[..., None]).mT
        gradient = scores @ counts - pull
        information = counts.sum() * scores @ jacobian + _PRIOR_INFORMATION[:, None]
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        gain = damping * np.vecdot(step, gradient)
        if not np.any((gain > _SMALL_GAIN) & (height + 2 * gain > height.max() - _HOPELESS)):
            break
        step *= (damping / np.maximum(1, np.abs(step).max(axis=-1) / _LONGEST_STEP))[..., None]
        trial = evaluate(shape + step)
        # A tie counts as better, or else each processor's rounding would decide the last steps.
        better = trial[0] > height - 1e-12 * np.abs(height)
        shape[better] += step[better]
        for kept, tried in zip(state, trial, strict=True):
            kept[better] = tried[better]
        damping = np.where(better, np.minimum(2 * damping, 1), damping / 4)
    log_evidence = _PRIOR_LOG_SCALE[:, None] + height - np.linalg.slogdet(information).logabsdet / 2
    return Fits(shape, log_evidence, expected, jacobian, information)


def _bin_chances(completeness: Floats) -> Floats:
    """Eq. 1, by completeness, bin of hits and block of places."""
    p, hits = completeness[:, None, None], np.arange(BINS[-1])[:, None]
    missing = np.maximum(_PLACES - hits, 0)
    choices = np.cumprod(np.vstack([np.ones_like(_PLACES), missing[:-1] / hits[1:]]), axis=0)
    chances = np.add.reduceat(choices * p**hits * (1 - p) ** missing, BINS[:-1], axis=1)
    return np.concatenate([chances, 1 - chances.sum(axis=1, keepdims=True)], axis=1)


# 3. Posterior: completeness and its intervals, averaged over the shapes.

# A good fit leaves up to five degrees of freedom, and exceeds this deviance once in a thousand.
_FREEDOM, _POOR_FIT = 5, 20.5
_GRID, _FINE_GRID = 20, 100
_MOST_ZOOMS = 12
_NEGLIGIBLE = 8.0  # in log posterior, below the best
_NORMAL_SCORES = np.array([NormalDist().inv_cdf((rank + 0.5) / 100) for rank in range(100)])
_EDGE = 1e-12
_WIDEST_SPREAD = 4.0  # a share within rounding of 1 would otherwise have no bound at all


class Posterior(NamedTuple):
    """The median completeness, F_R fitted at it, and intervals that allow for other shapes."""

    completeness: float
    real: Floats
    intervals: Intervals
    poor_fit: bool


def posterior(histogram: Floats, level: float) -> Posterior:
    """Fit a histogram that has at least one hit. The prior on completeness is uniform."""
    counts = binned(histogram)
    angles, fits = _scan(counts)
    best = np.unravel_index(fits.log_evidence.argmax(), fits.log_evidence.shape)
    misfit = deviance(counts, fits.expected[best])
    if poor_fit := misfit > _POOR_FIT:
        # Quasi-likelihood: trust the counts as far as a sample with that much noise.
        counts = counts * _FREEDOM / misfit
        angles, fits = _scan(counts)

    fine = np.linspace(angles[0], angles[-1], _FINE_GRID)

    def refined(values: Floats) -> Floats:
        return np.array([np.interp(fine, angles, row) for row in values])

    weights = _weights(refined(_log_posterior(angles, fits)))
    (median,) = _quantiles(np.sin(fine) ** 2, weights.sum(axis=0), [0.5])
    # For the intervals each tail counts by the square root of its weight. Otherwise a true shape
    # that the prior finds unusual is outvoted, and covered too rarely.
    weights /= np.sqrt(weights.sum(axis=1, keepdims=True) + _EDGE)
    # With no misses nothing speaks against a completeness of 1, so its bound is one-sided.
    outside = (1 - level) / 2 if counts[0] else 1 - level
    low, high = _quantiles(np.sin(fine) ** 2, weights.sum(axis=0), [outside, (1 + level) / 2])
    intervals = {"completeness": (low, high)}
    for name, (centre, spread) in _log_odds_of_measures(np.sin(angles) ** 2, fits).items():
        log_odds = refined(centre)[..., None] + refined(spread)[..., None] * _NORMAL_SCORES
        levels = [outside if name == "precision" else (1 - level) / 2, (1 + level) / 2]
        low, high = (1 + np.tanh(_quantiles(log_odds, weights[..., None], levels) / 2)) / 2
        intervals[name] = (low, high)

    nearest = np.abs(np.sin(angles) ** 2 - median).argmin()
    fitted = fit_shapes(counts, np.array([median]), fits.shape[:, [nearest]])
    distributions = [distribution_of(shape) for shape in fitted.shape[:, 0]]
    real = _weights(fitted.log_evidence[:, 0]) @ distributions
    return Posterior(float(median), real, intervals, poor_fit)


def _scan(counts: Floats) -> tuple[Floats, Fits]:
    """Fit on a grid that closes in on the posterior until it resolves it.

    The grid is of angles whose squared sine is the completeness. On that scale the posterior is
    about as wide near 0 and 1 as in the middle.
    """
    low, high = 0.0, np.pi / 2
    middles = (np.arange(_GRID) + 0.5) / _GRID
    start = None
    for _ in range(_MOST_ZOOMS):
        angles = low + (high - low) * middles
        fits = fit_shapes(counts, np.sin(angles) ** 2, start)
        heights = _log_posterior(angles, fits).max(axis=0)
        first, last = np.flatnonzero(heights > heights.max() - _NEGLIGIBLE)[[0, -1]]
        if last - first >= _GRID // 3:
            break
        low, high = np.concatenate([[low], angles, [high]])[[first, last + 2]]
        nearest = np.abs(low + (high - low) * middles[:, None] - angles).argmin(axis=1)
        start = fits.shape[:, nearest]
    return angles, fits


def _log_posterior(angles: Floats, fits: Fits) -> Floats:
    return np.asarray(fits.log_evidence + np.log(np.sin(2 * angles)))


def _log_odds_of_measures(p: Floats, fits: Fits) -> dict[str, tuple[Floats, Floats]]:
    """The mean and, by the delta method, the deviation of each measure's log-odds in each fit.

    With F_R(0) = 0, eq. 4-7 reduce to recall = F_G(0) / (1 − p), success = p × recall and
    precision = success / F_G(1).
    """
    scores = fits.jacobian / fits.expected[..., None]
    by_misses, by_uniques = scores[..., 0, :], scores[..., 1, :]
    recall = fits.expected[..., 0] / (1 - p)

    def log_odds(value: Floats, log_gradient: Floats) -> tuple[Floats, Floats]:
        value = value.clip(_EDGE, 1 - _EDGE)
        solved = np.linalg.solve(fits.information, log_gradient[..., None])[..., 0]
        spread = np.sqrt(np.vecdot(log_gradient, solved)) / (1 - value)
        return np.log(value / (1 - value)), np.minimum(spread, _WIDEST_SPREAD)

    return {
        "precision": log_odds(p * recall / fits.expected[..., 1], by_misses - by_uniques),
        "recall": log_odds(recall, by_misses),
        "success_rate": log_odds(p * recall, by_misses),
    }


def _weights(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def _quantiles(values: Floats, weights: Floats, levels: list[float]) -> Floats:
    order = np.argsort(values, axis=None)
    ordered = np.broadcast_to(weights, values.shape).ravel()[order]
    below = (np.cumsum(ordered) - ordered / 2) / ordered.sum()
    return np.interp(levels, below, values.ravel()[order])


# 4. The whole fit, by either method.

Method = Literal["likelihood", "paper"]
METHODS: tuple[Method, ...] = get_args(Method)
LEVEL = 0.95
_RESAMPLES = 1000


@dataclass(frozen=True, eq=False)
class HistogramFit:
    """The five measures by name, NaN where there is no estimate, with their 95% intervals."""

    values: dict[str, float]
    intervals: Intervals
    real: Floats  # F_R by places; empty without an estimate
    poor_fit: bool

    def diluted(self, share: float) -> "HistogramFit":
        """The fit if its names are this share of a list, and the gazetteer has none of the rest.

        Only the completeness and the success rate are shares of all names.
        """
        values, intervals = dict(self.values), dict(self.intervals)
        for name in ("completeness", "success_rate"):
            low, high = intervals[name]
            values[name], intervals[name] = share * values[name], (share * low, share * high)
        return replace(self, values=values, intervals=intervals)


def fit_histogram(histogram: ArrayLike, method: Method = "likelihood") -> HistogramFit:
    """Estimate completeness and eq. 4-7, with intervals for sampling error under the model.

    Parameters
    ----------
    histogram : array_like
        The number of names with 0, 1, 2, ... hits.
    method : {"likelihood", "paper"}
        Our posterior median, or the paper's root with a percentile bootstrap.

    Returns
    -------
    HistogramFit

    Examples
    --------
    >>> round(fit_histogram([30, 60, 10], "paper").values["completeness"], 4)
    0.6449
    """
    if method not in METHODS:
        known = " or ".join(option("method", each) for each in METHODS)
        raise InputError(f"There is no method {method!r}; choose {known}.")
    counts = checked_histogram(histogram)
    fit = _by_likelihood if method == "likelihood" else _by_root_finding
    measures, real, bounds, poor_fit = fit(counts) if len(counts) > 1 else _without_hits(counts)
    values = {name: float(getattr(measures, name)) for name in GAZETTEER_MEASURES}
    return HistogramFit(values, _all_intervals(bounds, values, counts), real, poor_fit)


class _Point(NamedTuple):
    measures: GazetteerMeasures
    real: Floats
    bounds: Intervals
    poor_fit: bool = False


def _without_hits(counts: Counts) -> _Point:
    """No estimate. A name whose place is registered has a hit, which bounds the completeness."""
    below = (0.0, 1 - (1 - LEVEL) ** (1 / int(counts[0])))
    undefined = measures_of_shares(math.nan, math.nan, math.nan)
    return _Point(undefined, np.empty(0), {"completeness": below, "success_rate": below})


def _by_likelihood(counts: Counts) -> _Point:
    completeness, real, bounds, poor_fit = posterior(counts.astype(float), LEVEL)
    if counts[0]:
        return _Point(measures_of_real(real, completeness), real, bounds, poor_fit)
    # With no misses the counts are fitted exactly by a complete gazetteer, where no hit is wrong.
    real = shares(counts)
    measures = replace(
        measures_of_real(real, 1),
        precision=np.array(1.0),
        semantic_inconsistency=np.array(0.0),
    )
    return _Point(measures, real, bounds)


def _by_root_finding(counts: Counts) -> _Point:
    """The paper's measures and smoothed F_R, with a percentile bootstrap from a fixed seed."""
    measures = paper_measures(counts)
    if np.isnan(measures.completeness):
        return _Point(measures, np.empty(0), {})
    # Smoothing keeps only the mass of the far tail, so it can be lumped.
    lumped = np.bincount(np.arange(len(counts)).clip(max=SMOOTHING_TRIALS), counts)
    with np.errstate(over="ignore", invalid="ignore"):
        real = real_distribution(smooth(lumped), float(measures.completeness))
    if not counts[0] or len(counts) == 2:
        # Without a miss, or without a second hit, every resample would have a precision of 1.
        return _Point(measures, real, _by_likelihood(counts).bounds)
    resamples = np.random.default_rng(0).multinomial(counts.sum(), shares(lumped), _RESAMPLES)
    again = paper_measures(resamples)
    bounds = {}
    for name in GAZETTEER_MEASURES:
        # A resample without an answer counts against both ends.
        values = np.clip(getattr(again, name), 0, 1)
        low = np.quantile(np.nan_to_num(values, nan=0), (1 - LEVEL) / 2)
        bounds[name] = (low, np.quantile(np.nan_to_num(values, nan=1), (1 + LEVEL) / 2))
    return _Point(measures, real, bounds)


def _all_intervals(bounds: Intervals, values: dict[str, float], counts: Counts) -> Intervals:
    """An interval in [0, 1] for each measure, which reaches every value that fits exactly."""
    intervals = {}
    for name in GAZETTEER_MEASURES[:-1]:
        low, high = bounds.get(name, (0.0, 1.0))
        if len(counts) <= 2 and name in ("precision", "recall"):
            high = 1.0  # no name has two hits, so it may be that none has two places
        value = np.clip(values[name], 0, 1)
        intervals[name] = (float(np.fmin(low, value)), float(np.fmax(high, value)))
    low, high = intervals["precision"]
    return intervals | {"semantic_inconsistency": (1 - high, 1 - low)}
