"""Measures, with intervals, from the whole entities of a sample. Neither paper has them.

Every pair with a labelled record is settled, so only the unlabelled records need an estimate. A
record's *open* partners are the predicted ones that are unlabelled or of its own entity. Their
number is known for every record, and records with about as many form a stratum. In each stratum
the sample gives a rate for each of the `Totals`, and the rate is applied to what is known.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from matchgauge.formulas.extensions.estimator import LEVEL
from matchgauge.formulas.values import Floats

EntityDesign: TypeAlias = Literal["entities", "records"]
Odds: TypeAlias = Callable[[Floats], Floats]
# These four were calibrated on synthetic clusterings.
_HEADROOM = 1.5  # an unseen entity may be this many times the largest seen,
_FEW = 2  # or as large as its cluster, in a stratum with fewer entities seen than this
_UNSEEN_WEIGHT = 0.8  # against one that was seen
_INFLATION = 1.2  # of the variance, which a skewed sample tends to understate
_SIZES = 6  # of unseen entities that are tried
_OF_OPEN = [0, 2]  # the `Totals` that are rates of the open partners
_REVERSED = [0, 2, 1]  # a value and its bounds, for a function that falls
_STEP = 1e-4  # for derivatives


class Bounded(NamedTuple):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float


class Totals(NamedTuple):
    """Sums over records, each with t right partners of m true ones, in a cluster of b."""

    tp: Any  # Σ t / 2
    fn: Any  # Σ (m − t) / 2
    purity: Any  # Σ t / b; B-cubed precision counts the record itself too, which adds Σ 1 / b
    unity: Any  # Σ (t + 1) / (m + 1), the sum behind B-cubed recall
    lost: Any  # Σ (m − c) / 2, where c of the true partners were compared

    @classmethod
    def of(cls, right: Any, true: Any, compared: Any, cluster_size: Any = 1) -> Floats:
        """What one record adds to each."""
        b_cubed = right / cluster_size, (right + 1) / (true + 1)
        return np.array([right / 2, (true - right) / 2, *b_cubed, (true - compared) / 2])


@dataclass(frozen=True, kw_only=True)
class Partners:
    """Rows of `records` that are alike. The last four fields are for labelled ones."""

    records: Any
    open: Any
    cluster_size: Any = 1.0
    entity: Any = None  # numbered from 0
    right: Any = None
    true: Any = None
    compared: Any = 0

    @property
    def stratum(self) -> Any:
        """For 0, 1, 2 to 3, 4 to 7, ... open partners."""
        return np.frexp(self.open * 1.0)[1]

    @property
    def known(self) -> Any:
        """What each of the `Totals` is a rate of: the open partners, or the records."""
        ones, share = np.ones_like(self.open), self.open / self.cluster_size
        return self.records * np.array([self.open / 2, ones, share, ones, ones])


def odds_of_missing(sizes: Floats, unlabelled: float, design: EntityDesign) -> Odds:
    """How many unseen entities one of each size stands for: (1 − π) / π, at a chance π to be drawn.

    Random records find an entity of size a with π = 1 − exp(−λ a), however often they hit it
    (successive sampling). λ is such that the sample stands for all records, Σ a / π = N, so the
    number of draws is not needed. With equally likely entities, π is the share of records seen.
    """
    if design == "entities" or not unlabelled:
        return lambda size: np.full(np.shape(size), unlabelled / sizes.sum())

    def odds(size: Floats) -> Any:
        return 1 / np.expm1(np.minimum(rate * size, 100))

    rate = sizes.size / (unlabelled + sizes.sum())  # too low; Newton's method rises to the root
    for _ in range(100):
        each = odds(sizes)
        rate += (step := (sizes @ each - unlabelled) / (sizes**2 @ (each * (1 + each))))
        if step < 1e-12 * rate:
            break
    return odds


def _estimate(
    sample: Partners,
    rest: Partners,
    design: EntityDesign,
    shares: Callable[[Totals], Mapping[str, Any]],
) -> dict[str, Bounded]:
    """Estimate `shares`, which are functions of the `Totals` with values from 0 to 1.

    The variance is that of the linearised share, by entity. It is 0 for a sample without errors,
    so each bound also allows for the one unseen entity that would move the share most. Strata of
    which nothing was seen go to their extremes.
    """
    strata = int(max(sample.stratum.max(), rest.stratum.max(initial=0))) + 1
    sizes = np.bincount(sample.entity, sample.records).astype(float)
    odds_at = odds_of_missing(sizes, rest.records.sum(), design)
    odds = odds_at(sizes)[:, None]

    def by_stratum(values: Floats, cells: Any, rows: int) -> Floats:
        sums = [np.bincount(cells, each, rows * strata) for each in values]
        return np.reshape(sums, (-1, rows, strata))

    # These arrays are totals × entities × strata, with one row where entities are summed.
    cells = sample.entity * strata + sample.stratum
    counted = sample.records * Totals.of(
        sample.right, sample.true, sample.compared, sample.cluster_size
    )
    y, x = (by_stratum(values, cells, sizes.size) for values in (counted, sample.known))
    unlabelled = by_stratum(rest.known, rest.stratum, 1)
    seen_y, seen_x = ((odds * values).sum(1, keepdims=True) for values in (y, x))
    records, entities = unlabelled[1], np.count_nonzero(x[1], axis=0)
    partners = _over(2 * unlabelled[0], records)

    # An unseen stratum takes the overall rates, but no more right partners than were ever seen.
    guess = _over(seen_y.sum(2), seen_x.sum(2), 0.5)[:, :, None] * np.ones(strata)
    guess[_OF_OPEN] = np.minimum(guess[_OF_OPEN], _over(max(sample.right.max(), 1), partners, 1))
    rate = _over(seen_y, seen_x, guess)
    settled = counted.sum(1)[:, None]
    totals = settled + (unlabelled * rate).sum(2)

    # Each entity's pull on the totals. One that dominates a stratum hides its own residual.
    leverage = np.minimum(_over(odds * x, seen_x), 1 - 1e-9)
    residual = (y - rate * x) * np.sqrt(odds * (1 + odds) / (1 - leverage))
    pulls = (_over(unlabelled, seen_x) * residual).sum(2)

    # Equally likely entities miss a large one as easily as a small one: it may be all the records
    # of a stratum that the entities seen there do not surely stand for.
    unexplained = records - seen_x[1] * (1 - 2 / np.sqrt(entities.clip(4)))
    hidden = unexplained if design == "entities" else (entities < _FEW) * records
    extreme, mass = _unseen_entities(sizes, odds_at, partners, hidden)
    weight = _over(mass, mass + seen_x[1]) * (entities > 0)
    change = unlabelled * (extreme - rate)
    starts = totals + (change * (entities == 0)).sum(2)[:, [_SIZES - 1, -1]]
    ends = starts[:, :, None] + (change * weight).reshape(len(totals), 1, -1)
    spread = ((1 - weight) / (1 + weight)).ravel()  # a beta's variance, over its squared mean

    # What the labels alone prove: the rest adds nothing to each total, or as much as it can.
    others = max(records.sum() - 1, 0) / 2
    room = unlabelled.sum(2) * np.c_[[1, others, 1, 1, others]]
    corners = settled + room * np.indices([2] * len(room)).reshape(len(room), -1)

    cases = totals, totals + _STEP * pulls, starts[:, :, None], ends, corners
    with np.errstate(invalid="ignore", divide="ignore"):
        at = [shares(Totals(*case)) for case in cases]
    return {name: _bounded(spread, *(case[name] for case in at)) for name in at[0]}


def _unseen_entities(
    sizes: Floats, odds_at: Odds, partners: Floats, hidden: Floats
) -> tuple[Floats, Floats]:
    """Their rates, as totals × kinds × strata, and the records that each would stand for.

    The first kinds, of rising size, are found whole. The others are missed wholly, and go up to
    the size of the entity of the average true pair.
    """
    largest = np.minimum(np.maximum(_HEADROOM * sizes.max(), hidden), partners + 1)
    found = np.geomspace(1, largest[0], _SIZES)
    pairs = odds_at(sizes) * sizes * (sizes - 1)
    missed = np.geomspace(np.ones(found.shape[1]), _over(pairs @ sizes, pairs.sum(), 2), _SIZES)
    rates = np.hstack([Totals.of(*[found - 1] * 3), Totals.of(0 * missed, missed - 1, 0)])
    rates[_OF_OPEN] = _over(2 * rates[0], partners)
    size = np.vstack([found, missed])
    return rates, _UNSEEN_WEIGHT * odds_at(size) * size


def _bounded(
    spread: Floats, value: Any, pulled: Floats, start: Floats, end: Floats, corners: Floats
) -> Bounded:
    """Quantiles of a beta distribution, after the unseen entity that moves the share most.

    It adds its shift δ to the mean and δ² to the variance V, as in Fay and Feuer's interval for
    rates. Of the shift we keep the part δ² / (δ² + V). For a plain proportion this comes close to
    the rule of three where no error was seen, and to the mid-p bound otherwise.
    """
    from scipy.special import betaincinv

    if np.isnan(end).all():
        return Bounded(np.nan, np.nan, np.nan)
    chosen = [np.nanargmin(end), np.nanargmax(end)]
    shift = np.nan_to_num(end - start)
    variance = _INFLATION * np.nansum(((pulled - value) / _STEP) ** 2)
    means = (end - shift * _over(variance, variance + shift**2)).ravel()[chosen]
    variances = (variance + spread * shift**2).ravel()[chosen]
    mean = means.clip(1e-15, 1 - 1e-15)
    count = np.maximum(_over(mean * (1 - mean), variances, 1) - 1, 1).clip(max=1e12)
    bounds = betaincinv(mean * count, (1 - mean) * count, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    bounds = np.where(variances > 1e-20, bounds, means)
    least, most = np.fmin.reduce(corners), np.fmax.reduce(corners)
    value, low, high = np.clip([value[0], *bounds], least, most)
    return Bounded(float(value), float(np.fmin(low, value)), float(np.fmax(high, value)))


def _over(top: Any, bottom: Any, otherwise: Any = 0.0) -> Any:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def estimate_pairwise(
    sample: Partners,
    rest: Partners,
    design: EntityDesign,
    predicted: int,
    *,
    beta: float = 1.0,
    blocking: bool = False,
) -> dict[str, Bounded]:
    """The measures and counts of pairs, given the exact number of `predicted` matches.

    `blocking` is for scored pairs. It adds the true pairs that were never compared, and F-beta.
    """
    most = float(sample.records.sum() + rest.records.sum()) ** 2  # makes a count a share

    def shares(totals: Totals) -> dict[str, Any]:
        tp, true = totals.tp, totals.tp + totals.fn
        found = {
            "precision": tp / predicted,
            "recall": tp / true,
            "f_measure": 2 * tp / (predicted + true),
            "fn": totals.fn / most,
        }
        if blocking:
            found["f_beta"] = (1 + beta**2) * tp / (predicted + beta**2 * true)
            found["blocking.pairs_completeness"] = (1 - totals.lost / true).clip(0)
            found["never_compared"] = totals.lost / most
        return found

    found = {k: np.array(v) for k, v in _estimate(sample, rest, design, shares).items()}
    tp = np.nan_to_num(found["precision"] * predicted)
    tp[1:] = np.floor(tp[1].round(4)), np.ceil(tp[2].round(4))  # pairs are whole
    with np.errstate(all="ignore"):
        found["precision"] = _spanning(found["precision"], tp / predicted)
        # A large entity that was not seen adds misses in step with its matches, so these counts
        # also span what the bounds of the shares allow.
        fn = _spanning(found["fn"] * most, tp * (1 / found["recall"][_REVERSED] - 1))
        fn = fn.clip(max=most / 2)
        if blocking:
            implied = (tp + fn) * (1 - found["blocking.pairs_completeness"][_REVERSED])
            lost = np.fmin(_spanning(found["never_compared"] * most, implied), fn)
            found |= {"never_compared": lost, "blocking.matches_lost": lost}
    found["f_star"] = found["f_measure"] / (2 - found["f_measure"])
    found |= {"tp": tp, "fp": predicted - tp[_REVERSED], "fn": fn, "total_matches": tp + fn}
    if rest.records @ rest.open and not sample.open.any():  # nothing but the bounds is known
        for values in found.values():
            values[0] = np.nan
    return {name: Bounded(*values.tolist()) for name, values in found.items()}


def _spanning(one: Floats, other: Floats) -> Floats:
    return np.array([one[0], np.fmin(one[1], other[1]), np.fmax(one[2], other[2])])


def estimate_b_cubed(
    sample: Partners, rest: Partners, design: EntityDesign, clusters: int
) -> dict[str, Bounded]:
    """Bagga and Baldwin's measures. Over all records, Σ 1 / b is the number of `clusters`."""
    records = sample.records.sum() + rest.records.sum()

    def shares(totals: Totals) -> dict[str, Any]:
        precision, recall = (totals.purity + clusters) / records, totals.unity / records
        f_measure = 2 * precision * recall / (precision + recall)
        return {"precision": precision, "recall": recall, "f_measure": f_measure}

    return _estimate(sample, rest, design, shares)
