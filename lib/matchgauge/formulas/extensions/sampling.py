"""Estimates from a stratified sample of checked items, and where to check next. These are ours.

Each stratum has a rate of right items. The rates' logits have a Gaussian prior, through which
strata borrow from their neighbours. The first half of this file holds for any strata, and the
second lays them out for scored pairs. notebooks/linkage-sampling.ipynb derives both.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchgauge.formulas.extensions.risk import expit
from matchgauge.formulas.values import Counts, Floats, Seed

SAMPLED_MEASURES = ("precision", "recall_of_candidates", "f_measure_of_candidates")

# The constants here and in `ranked_prior` were calibrated: docs/sampling.md says on what.
_DRAWS = 4000
_TAIL = 0.01  # of the posterior, on each side: no prior suits all data, so 95% needs a reserve
_MARGIN = 0.035  # over the root of the number of labels, for rates too near 0 or 1 to be seen
_STRAYS = (0.35, 0.04)  # gamma shape and scale of the share that is wrong in any stratum at all
_DOUBT_IN_ESTIMATE, _DOUBT_IN_PLAN = 0.4, 0.8  # shares of the posterior's deviation
_EVEN_ACCEPTED, _EVEN_REJECTED = 0.2, 0.05  # shares of the labels that ignore the model
_NODES = np.linspace(-5, 5, 21)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


@dataclass(frozen=True)
class Strata:
    """For each stratum its size, and how many checked items were right, wrong and unsure."""

    size: Counts
    right: Counts
    wrong: Counts
    unsure: Counts

    @property
    def checked(self) -> Counts:
        return self.right + self.wrong + self.unsure

    @property
    def unknown(self) -> Counts:
        """The items that are unchecked or unsure."""
        return self.size - self.right - self.wrong

    def settled(self, as_right: bool) -> "Strata":
        """With every unsure item taken as right, or as wrong."""
        right, wrong = (
            self.right + self.unsure * as_right,
            self.wrong + self.unsure * (not as_right),
        )
        return replace(self, right=right, wrong=wrong, unsure=0 * self.unsure)


@dataclass(frozen=True)
class Logits:
    """A Gaussian belief about the logits of the strata's rates."""

    mean: Floats
    covariance: Floats

    def rates(self, doubt: float) -> Floats:
        """Each stratum's rate at the nodes of a quadrature, with its deviation times `doubt`."""
        deviation = doubt * np.sqrt(self.covariance.diagonal())
        return expit(self.mean[:, None] + deviation[:, None] * _NODES)


def fit_logits(strata: Strata, prior: Logits) -> Logits:
    """The posterior, by expectation propagation (Minka 2001). Unsure items count as unchecked.

    Each binomial likelihood is replaced by the Gaussian factor that gives its stratum the same
    mean and variance. Unlike a fit at the mode, that also suits a sample with no right item.

    Examples
    --------
    >>> strata = Strata(*np.array([[1000], [30], [10], [0]]))
    >>> fit_logits(strata, Logits(np.zeros(1), 9 * np.eye(1))).mean.round(1)  # near log(30 / 10)
    array([1.1])
    """
    return _given(prior, *_factors(strata, prior))


def _given(prior: Logits, precision: Floats, pull: Floats) -> Logits:
    """The prior times exp(pull · x − precision · x² / 2) for each logit x."""
    root = np.sqrt(precision)
    scaled = root[:, None] * prior.covariance
    covariance = prior.covariance - scaled.T @ np.linalg.solve(
        np.eye(root.size) + scaled * root, scaled
    )
    return Logits(prior.mean + covariance @ (pull - precision * prior.mean), covariance)


def _factors(strata: Strata, prior: Logits) -> tuple[Floats, Floats]:
    seen = np.flatnonzero(strata.right + strata.wrong)
    right, labels = strata.right[seen], (strata.right + strata.wrong)[seen]
    among_seen = Logits(prior.mean[seen], prior.covariance[np.ix_(seen, seen)])
    rate = (right + 0.5) / (labels + 1)
    precision = labels * rate * (1 - rate)
    pull = precision * np.log(rate / (1 - rate))
    for _ in range(10 if seen.size else 0):
        fit = _given(among_seen, precision, pull)
        variance = fit.covariance.diagonal()
        x = fit.mean + np.sqrt(variance) * _NODES[:, None]
        misfit = right * x - labels * np.logaddexp(0, x) - x * (pull - precision * x / 2)
        weights = np.exp(misfit - misfit.max(axis=0)) * _WEIGHTS[:, None]
        weights /= weights.sum(axis=0)
        mean = (weights * x).sum(axis=0)
        wanted = np.maximum((weights * (x - mean) ** 2).sum(axis=0), variance / 20)
        # All factors move at once, so each goes only part of the way.
        moved = np.maximum(precision + 0.7 * (1 / wanted - 1 / variance), 1e-6)
        pull = pull + 0.7 * (mean - fit.mean) / variance + (moved - precision) * mean
        precision = moved
    factors = np.zeros((2, strata.size.size))
    factors[:, seen] = precision, pull
    return factors[0], factors[1]


def expected_right(strata: Strata, prior: Logits) -> Floats:
    """The estimate of how many items of each stratum are right.

    It lies between the posterior's median and its mean, which huge strata would dominate.
    """
    rates = fit_logits(strata, prior).rates(_DOUBT_IN_ESTIMATE) @ _WEIGHTS
    return np.asarray(strata.right + strata.unknown * rates)


def plausible_right(strata: Strata, prior: Logits, rng: Seed = 0) -> Counts:
    """Posterior draws, one a row, of how many items of each stratum are right.

    Draws from `fit_logits` are reweighted by the exact likelihood, in which a small unknown share
    of the items is wrong however good their stratum looks.
    """
    generator = np.random.default_rng(rng)
    precision, pull = _factors(strata, prior)
    fit = _given(prior, precision, pull)
    noise = generator.standard_normal((_DRAWS, fit.mean.size))
    logits = fit.mean + noise @ np.linalg.cholesky(fit.covariance).T
    rates = expit(logits) * (1 - generator.gamma(*_STRAYS, (_DRAWS, 1)).clip(max=0.9))
    misfit = np.log(rates) @ strata.right + np.log1p(-rates) @ strata.wrong
    misfit -= logits @ pull - logits**2 @ precision / 2
    weights = np.exp(misfit - misfit.max())
    weights = np.minimum(weights, weights.mean() * math.sqrt(_DRAWS))  # Ionides (2008)
    kept = np.repeat(np.arange(_DRAWS), _rounded(weights / weights.sum() * _DRAWS / 2, 0.5))
    return strata.right + generator.binomial(strata.unknown, rates[kept])


def plausible_range(
    draws: Floats, labels: int, tail: float = _TAIL, margin: float = _MARGIN
) -> Floats:
    """The 95% interval of a share, from its posterior `draws` along the first axis."""
    margin /= math.sqrt(max(labels, 1))
    low, high = np.quantile(draws, [tail, 1 - tail], axis=0)
    return np.array([low - margin, high + margin]).clip(0, 1)


def _rounded(amounts: Floats, start: float) -> Counts:
    """Whole numbers with the same total, each less than 1 from its amount."""
    return np.asarray(np.diff(np.floor(start + np.r_[0, amounts.cumsum()])), np.int64)


def allocate(strata: Strata, prior: Logits, effect: Floats, size: int, fixed: Counts) -> Counts:
    """How many of `size` more labels each stratum gets: the `fixed` ones, then one by one.

    Each goes where it takes most from the variance of Σ effect × (number right), in a linear
    model of the rates. For independent strata that tends to Neyman's allocation.
    """
    fit = fit_logits(strata, prior)
    rates = fit.rates(_DOUBT_IN_PLAN)
    slope = (rates * (1 - rates)) @ _WEIGHTS  # of the rate in its logit; also a label's variance
    covariance, room = fit.covariance.copy(), strata.size - strata.checked
    added = np.zeros_like(room)
    first = np.repeat(np.arange(room.size), np.minimum(fixed, room))
    for label in range(min(size, room.sum())):
        with_total = covariance @ (effect * (strata.unknown - added) * slope) + effect
        variance = covariance.diagonal() + 1 / slope
        gain = np.where(added < room, with_total**2 / variance, -1)
        best = first[label] if label < first.size else gain.argmax()
        covariance -= np.outer(covariance[best], covariance[best] / variance[best])
        added[best] += 1
    return added


def _places(scores: Floats, pairs: Floats, threshold: float) -> Floats:
    """How far each score lies below the threshold: in rank near it, in log rank, and in score."""
    accepted = pairs[scores >= threshold].sum()
    scale, rank = max(accepted, 20), pairs.cumsum() - pairs / 2
    finite = scores[np.isfinite(scores)]
    values = np.r_[threshold, scores].clip(finite.min(initial=0), finite.max(initial=0))
    values /= np.abs(values).max() or 1  # or squares could overflow
    on_top = np.diff(np.r_[0, np.minimum(pairs.cumsum(), 2 * scale)])
    spread = math.sqrt(np.cov(values[1:], aweights=on_top, ddof=0))
    near = np.arcsinh((rank - accepted) / (0.07 * scale))
    far = np.log((rank + scale / 10) / (accepted + scale / 10))
    return np.array([near, far, ((values[0] - values[1:]) / (spread + 1e-12)).clip(-4, 4)])


def score_bands(scores: Floats, pairs: Floats, thresholds: Sequence[float]) -> Floats:
    """The lowest score of each band, falling. Bands are narrowest, in rank, at the thresholds.

    Parameters
    ----------
    scores, pairs : array
        The distinct scores in falling order, and how many pairs have each.
    thresholds : list of float

    Examples
    --------
    >>> score_bands(np.array([3.0, 2, 1]), np.array([50.0, 50, 900]), [1.5])
    array([ 3. ,  2. ,  1.5, -inf])
    """
    edges = [*thresholds, -math.inf]
    for threshold in thresholds:
        near, far, _ = _places(scores, pairs, threshold)
        edges += [*scores[:-1][np.diff(np.floor((near + 1.5 * far) / 0.6)) > 0]]
    return np.unique(edges)[::-1]


def ranked_prior(
    scores: Floats,
    pairs: Floats,
    thresholds: Sequence[float],
    edges: Floats,
    band: Counts,
    best_of: Counts,
) -> Logits:
    """The prior for strata of pairs: a trend that falls with the score, random walks and noise.

    Parameters
    ----------
    scores, pairs, thresholds
        As for `score_bands`.
    edges : array
        The lowest score of each band.
    band, best_of : array of int
        Each stratum's band, and of how many of their two records its pairs are the best.
    """
    places = np.mean([_places(scores, pairs, threshold) for threshold in thresholds], axis=0)
    bands = np.searchsorted(-edges, -scores)
    filled = np.unique(bands)
    sums = [np.bincount(bands, pairs * place)[filled] for place in (1, *places)]
    near, far, drop = (np.interp(band, filled, each / sums[0]) for each in sums[1:])
    along, unrivalled = near + 1.5 * far, best_of - 1.0
    is_alike = best_of[:, None] == best_of
    trends = np.array([2 + 0 * near, 0.7 * near, far, 1.5 * drop, 1.5 * unrivalled])
    walk = (abs(along)[:, None] + abs(along) - abs(along[:, None] - along)) / 2
    own = 1.5**2 + 0.2**2 * np.outer(along, along) + 0.6**2 * walk
    covariance = trends.T @ trends + 0.75**2 * walk + is_alike * own + 0.5**2 * np.eye(band.size)
    return Logits(1.25 * unrivalled - 1.2 * near - 0.6 * far - 2.3 * drop, covariance)


def allocate_pairs(
    strata: Strata, prior: Logits, is_accepted: NDArray[np.bool_], size: int, rng: Seed
) -> Counts:
    """How many of `size` more labels each stratum gets, to narrow the interval of F most.

    A quarter are spread evenly over the pairs of each side, to find what the model does not expect.
    """
    right, room = expected_right(strata, prior), strata.size - strata.checked
    f = max(2 * right[is_accepted].sum() / (strata.size[is_accepted].sum() + right.sum() + 1), 0.1)
    side = np.where(is_accepted, room[is_accepted].sum(), room[~is_accepted].sum())
    even = size * np.where(is_accepted, _EVEN_ACCEPTED, _EVEN_REJECTED) * room / side.clip(1)
    fixed = _rounded(even, np.random.default_rng(rng).random())
    return allocate(strata, prior, np.where(is_accepted, 2 - f, -f), size, fixed)


def sampled_measures(strata: Strata, prior: Logits, accepted: NDArray[np.bool_]) -> Floats:
    """Precision, and recall and F among the strata, with 95% intervals that hold pointwise.

    The intervals hold whichever way the unsure labels fall, and never pass what the labels prove.

    Parameters
    ----------
    strata : Strata
    prior : Logits
    accepted : array of bool
        A row for each stratum and a column for each threshold.

    Returns
    -------
    array
        By estimate, low end and high end; then by measure; then by threshold.
    """
    predicted = strata.size @ accepted

    def measures(for_tp: NDArray[Any], for_fn: NDArray[Any]) -> Floats:
        tp, fn = for_tp @ (1.0 * accepted), for_fn @ (1.0 * ~accepted)
        wholes = np.stack([predicted + 0 * tp, tp + fn, (predicted + tp + fn) / 2], axis=-2)
        return np.asarray(tp[..., None, :] / np.maximum(wholes, 1e-300))

    right, draws = expected_right(strata, prior), plausible_right(strata, prior)
    cases = [(draws, draws)]
    if strata.unsure.any():
        few, many = (plausible_right(strata.settled(way), prior) for way in (False, True))
        cases += [(few, many), (many, few)]
    ends = np.array([plausible_range(measures(*case), strata.checked.sum()) for case in cases])
    value, fewest, most = measures(right, right), strata.right, strata.size - strata.wrong
    low = np.minimum(np.maximum(ends[:, 0].min(axis=0), measures(fewest, most)), value)
    high = np.maximum(np.minimum(ends[:, 1].max(axis=0), measures(most, fewest)), value)
    if not fewest.any():  # there may be no match at all, and then any recall
        low[1], high[1] = 0, 1
    is_undefined = [
        predicted == 0,
        np.full(predicted.size, not most.any()),
        predicted + most.sum() == 0,
    ]
    return np.where(is_undefined, np.nan, [value, low, high])


def labels_for_width(labels: int, width: float, wanted: float, lasting: float = 0.0) -> float:
    """About how many more labels narrow an interval to `wanted`, by the square root law.

    `lasting` is the part of the width that comes from unsure labels, which more do not remove.

    Examples
    --------
    >>> labels_for_width(100, width=0.2, wanted=0.1)
    300
    """
    if width <= wanted:
        return 0
    if wanted <= lasting:
        return math.inf
    return math.ceil(labels * ((width - lasting) / (wanted - lasting)) ** 2) - labels
