"""Measures, with intervals, from the whole entities of a sample. Neither paper has them.

Every pair with a labelled record is settled, so only the unlabelled records need an estimate. A
record's *open* partners are the predicted ones that are unlabelled or of its own entity. Their
number is known for every record, and records with about as many form a stratum. In each stratum
the sample gives a rate for each of the `Totals`, and the rate is applied to what is known: this is
the post-stratified ratio estimator. Its intervals are those of Fay and Feuer (1997).

The estimator takes any set of pairs. A system's matches give its measures, those of one group give
the group's, and the pairs on which two systems differ give their differences.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from matchgauge.formulas.extensions.estimator import LEVEL
from matchgauge.formulas.values import Floats

EntityDesign: TypeAlias = Literal["entities", "records"]
_TAIL = (1 - LEVEL) / 2
_MISSED = slice(2, 4)  # the `Totals` fn and lost, which no known total bounds
_FALSE_ALARMS = 0.001  # the most often that a fair sample is said to contradict the known totals


class Bounded(NamedTuple):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float


class Partners(NamedTuple):
    """A set of pairs as its records see it. Each row stands for `records` that are alike.

    Records without a row have no partner in the set. Unlabelled rows need only their `open` ones,
    and for B-cubed their `predicted` ones.
    """

    entity: Any  # numbered from 0, and −1 for an unlabelled record
    records: Any
    predicted: Any
    open: Any
    right: Any  # both predicted and true
    missed: Any  # true, but not predicted
    lost: Any  # true, but never compared

    def where(self, is_kept: Any) -> "Partners":
        return Partners(*(column[is_kept] for column in self))

    @property
    def stratum(self) -> Any:
        """For 0, 1, 2 to 3, 4 to 7, ... open partners."""
        return np.frexp(self.open)[1]

    @property
    def pairs(self) -> int:
        """All predicted ones. Those between a labelled and an unlabelled record are added twice."""
        ends = self.open + (self.entity >= 0) * (self.predicted - self.right)
        return round(float(self.records @ ends) / 2)

    def adding(self, right: Any, missed: Any, lost: Any) -> Floats:
        """What each row adds to each of the `Totals`, if its records have such partners."""
        halves = (each / 2 for each in (right, self.open - right, missed, lost))
        b_cubed = (right + 1) / (self.predicted + 1), (right + 1) / (right + 1 + missed)
        return np.array([self.records * each for each in (*halves, *b_cubed, 1)])


class Totals(NamedTuple):
    """Sums over records, of which every measure is a function."""

    tp: Any
    fp: Any
    fn: Any
    lost: Any  # the true pairs that were never compared
    purity: Any  # each record's B-cubed precision
    unity: Any  # and its B-cubed recall
    records: Any

    def f_beta(self, beta: float = 1) -> Any:
        return self.tp / (self.tp + (self.fp + beta**2 * self.fn) / (1 + beta**2))


class _Part(NamedTuple):
    """The `Totals` of a set of pairs. The last three have a row for falling and one for rising."""

    totals: Floats
    pulls: Floats  # of each entity on each total; their squares sum to its variance
    unreached: Floats  # the most that the strata without a sampled record can change each total
    more: Floats  # the most that a further draw can change it, for each such draw in each stratum
    limits: Floats  # the most that all unlabelled records can change it


def _shares(beta: float) -> dict[str, Callable[[Totals], Any]]:
    return {
        "precision": lambda t: t.tp / (t.tp + t.fp),
        "recall": lambda t: t.tp / (t.tp + t.fn),
        "f_measure": Totals.f_beta,
        "f_beta": lambda t: t.f_beta(beta),
    }


@dataclass(frozen=True)
class EntityDraw:
    """How the entities were drawn, from which every estimate and interval follows.

    Attributes
    ----------
    design : {"records", "entities"}
        Whether these are the entities of random records, or were each equally likely.
    sizes : array
        The records of each sampled entity.
    records : int
        The number of all records.
    max_entity : int, optional
        The most records that any entity has, if that is known. No sample can show it. Without it,
        no unlabelled record is taken to lack more partners than the largest sampled entity gives.
    unsure : int
        Draws whose entity was not found. Each is put where it moves a bound most.
    is_scaled : bool
        Whether to scale to the known totals. If not, the estimates are plain weighted ratios.

    Examples
    --------
    Of 1,000 predicted pairs, 100 were drawn, and all are right.

    >>> draw = EntityDraw("entities", np.full(100, 2), records=2000)
    >>> rows = [[entity, 2, 1, 1, 1, 0, 0] for entity in range(100)] + [[-1, 1800, 1, 1, 0, 0, 0]]
    >>> [round(each, 3) for each in draw.pairwise(Partners(*np.array(rows).T))["precision"]]
    [1.0, 0.964, 1.0]
    """

    design: EntityDesign
    sizes: Any
    records: int
    max_entity: int | None = None
    unsure: int = 0
    is_scaled: bool = True

    @cached_property
    def rate(self) -> float:
        """Random records miss an entity of size a with the chance exp(−rate × a).

        That holds however often they hit the others (successive sampling). The rate is such that
        the sample stands for all records, so the number of draws is not needed.
        """
        sizes, rate = self.sizes, self.sizes.size / self.records  # Newton's method rises from here
        for _ in range(100):
            odds = 1 / np.expm1(np.minimum(rate * sizes, 100))
            rate += (step := (sizes @ (1 + odds) - self.records) / (sizes**2 @ (odds * (1 + odds))))
            if step < 1e-12 * rate:
                break
        return float(rate)

    @property
    def largest(self) -> int:
        """The size of entity up to which the bounds allow for missed matches."""
        return self.max_entity or int(self.sizes.max(initial=2))

    def odds(self, size: Any) -> Any:
        """How many unseen entities a sampled one stands for: (1 − π) / π, at a chance π."""
        if self.design == "entities":
            return np.full(np.shape(size), self.records / self.sizes.sum() - 1)
        return 1 / np.expm1(np.minimum(self.rate * size, 100))

    def pairwise(
        self, pairs: Partners, *, beta: float = 1, blocking: bool = False
    ) -> dict[str, Bounded]:
        """The measures and counts. `blocking` adds F-beta and the pairs never compared."""
        part, shares = self._part(self.with_all_records(pairs)), _shares(beta)
        shares["f_star"] = lambda t: t.tp / (t.tp + t.fp + t.fn)
        counts = {"fn": lambda t: t.fn, "total_matches": lambda t: t.tp + t.fn}
        if blocking:
            shares["blocking.pairs_completeness"] = lambda t: 1 - t.lost / (t.tp + t.fn)
            counts["never_compared"] = counts["blocking.matches_lost"] = lambda t: t.lost
        else:
            del shares["f_beta"]
        found = {name: self._bounded(share, part) for name, share in shares.items()}
        if blocking:  # every match that was found was compared
            own = found["blocking.pairs_completeness"]
            found["blocking.pairs_completeness"] = own._replace(
                low=max(own.low, found["recall"].low)
            )
        counted = {name: self._bounded(f, part, most=self.records**2) for name, f in counts.items()}
        tp, low, high = (np.nan_to_num(found["precision"]) * pairs.pairs).tolist()
        counted["tp"] = Bounded(tp, low, high)
        counted["fp"] = Bounded(*(pairs.pairs - each for each in (tp, high, low)))
        found |= counted if self.is_scaled else dict.fromkeys(counted, Bounded(*[np.nan] * 3))
        if np.isnan(found["recall"].value) and not pairs.pairs:  # no pair of any kind is known
            found |= dict.fromkeys(shares.keys() - {"precision"}, Bounded(np.nan, 0.0, 1.0))
        return _if_seen(found, pairs.open[pairs.entity >= 0].any() or not pairs.open.any())

    def b_cubed(self, members: Partners) -> dict[str, Bounded]:
        """Bagga and Baldwin's measures, as means over the records that have a row."""
        shares = {
            "precision": lambda t: t.purity / t.records,
            "recall": lambda t: t.unity / t.records,
            "f_measure": lambda t: 2 * t.purity * t.unity / (t.purity + t.unity) / t.records,
        }
        part = self._part(members)
        found = {name: self._bounded(share, part) for name, share in shares.items()}
        return _if_seen(found, members.entity.max() >= 0)

    def differences(
        self, both: Partners, first: Partners, second: Partners, *, beta: float = 1
    ) -> dict[str, Bounded]:
        """The first system's measures minus the second's.

        `both` has the pairs that both predict, and as `missed` those that neither does. `first`
        and `second` have the pairs that this system alone predicts.
        """

        def gap(share: Callable[[Totals], Any]) -> Callable[..., Any]:
            def of(shared: Totals, own: Totals, other: Totals) -> Any:
                tp, fp, fn = shared.tp + own.tp, shared.fp + own.fp, shared.fn + other.tp
                return share(shared._replace(tp=tp, fp=fp, fn=fn))

            return lambda shared, one, other: of(shared, one, other) - of(shared, other, one)

        parts = [self._part(self.with_all_records(each)) for each in (both, first, second)]
        return {name: self._bounded(gap(f), *parts, least=-1) for name, f in _shares(beta).items()}

    def contradiction(self, pairs: Partners) -> tuple[int, int, int] | None:
        """A stratum whose size the weighted sample cannot explain: it, and both sizes.

        Each size is held against Fay and Feuer's gamma interval, with Bonferroni's correction.
        """
        from scipy.special import gammainc

        rows = self.with_all_records(pairs)
        known, odds = np.bincount(rows.stratum, rows.records), self.odds(self.sizes)
        [seen] = self._by_entity(rows, rows.records[None])
        implied, variance = (1 + odds) @ seen, odds * (1 + odds) @ seen**2 + 1
        more = self._weight(2.0 ** np.arange(known.size))
        below, above = (
            gammainc(mean**2 / spread, known * mean / spread)
            for mean, spread in ((implied + 1e-9, variance), (implied + more, variance + more**2))
        )
        chance = 2 * np.count_nonzero(known) * np.where(known, np.fmin(below, 1 - above), 1)
        at = int(chance.argmin())
        return (at, round(implied[at]), round(known[at])) if chance[at] < _FALSE_ALARMS else None

    def with_all_records(self, pairs: Partners) -> Partners:
        """Add rows for the records that have no partner."""
        sizes = np.r_[self.records - self.sizes.sum(), self.sizes]
        others = np.zeros((len(pairs), sizes.size), np.int64)
        others[0] = np.arange(sizes.size) - 1
        others[1] = sizes - np.bincount(pairs.entity + 1, pairs.records, sizes.size)
        return Partners(*np.c_[np.array(pairs), others])

    def _by_entity(self, rows: Partners, values: Floats) -> Floats:
        """The labelled rows' sums, as values × entities × strata."""
        strata = rows.stratum.max(initial=0) + 1
        cells, size = (rows.entity + 1) * strata + rows.stratum, (self.sizes.size + 1) * strata
        sums = [np.bincount(cells, each, size) for each in values]
        return np.reshape(sums, (len(values), -1, strata))[:, 1:]

    def _weight(self, size: Any) -> Any:
        """The records that one more draw stands for, if it finds an entity of up to this size."""
        if self.design == "records":
            return 1 + self.odds(1)
        return (1 + self.odds(1)) * np.maximum(size, self.largest)

    def _part(self, rows: Partners) -> _Part:
        counted = rows.adding(rows.right, rows.missed, rows.lost)
        if not self.is_scaled:
            counted[1] = rows.records * (rows.predicted - rows.right) / 2
            partners = np.where(rows.entity >= 0, rows.predicted, rows.open)
            return self._weighted(self._by_entity(rows, counted).sum(2), partners.max())
        is_labelled, odds = rows.entity >= 0, self.odds(self.sizes)[:, None]
        strata = np.equal.outer(rows.stratum, np.arange(rows.stratum.max(initial=0) + 1))
        rest = strata * ~is_labelled[:, None]
        settled = counted @ is_labelled
        # A false pair may have its other end in an unlabelled row, so FP is what the others leave.
        settled[1] = rows.pairs - settled[0] - rows.records * rows.open @ ~is_labelled / 2

        # TP and FP are rates of the open partners, and the other totals are rates of the records.
        bases = rows.records * np.array([rows.open] * 2 + [np.ones_like(rows.open)] * 5)
        y, x = self._by_entity(rows, counted), self._by_entity(rows, bases)
        seen_y, seen_x, known = (odds * y).sum(1), (odds * x).sum(1), bases @ rest
        is_reached, rate = seen_x[-1] > 0, _over(seen_y, seen_x)

        # The unlabelled records at their worst and best. A larger entity would have been drawn.
        unseen = max(-np.log(_TAIL) / self.rate, 1) if self.design == "records" else np.inf
        missed = min(self.largest - 1, unseen)
        worst = rows.adding(0, missed, missed) @ rest
        worst[5] = 0  # so B-cubed recall needs no largest entity
        best = rows.adding(rows.open.clip(max=missed if self.max_entity else unseen), 0, 0) @ rest
        ends = np.sort([worst, best], axis=0)

        # A stratum that was not reached takes the overall rates, with no more right partners than
        # were ever seen. Only the estimate depends on this guess, and neither bound does.
        overall = 2 * _over(seen_y.sum(1), seen_x.sum(1))
        right = (overall[0] * rows.open).clip(max=rows.right.max(initial=0))
        guess = rows.adding(right, *overall[2:4]) @ rest
        estimate = np.where(is_reached, known * rate, guess).clip(*ends)

        # An entity that dominates a stratum hides its own residual, which its leverage undoes.
        scaled = odds * _over(known, seen_x)[:, None]
        leverage = _over(odds * x, seen_x[:, None]).clip(max=1 - 1e-9)
        pulls = (y - rate[:, None] * x) * np.sqrt(scaled * (1 + scaled) / (1 - leverage))

        # Each further draw takes its share of a stratum's weight, and so of the room to its ends.
        room, weight = ends - estimate, self._weight(_over(known[0], known[-1]) + 1)
        draws = np.arange(self.unsure + 2)[:, None] * weight
        steps = np.diff(_over(draws, draws + seen_x[-1]), axis=0) * is_reached
        more = (room[:, :, None] * steps).reshape(2, len(settled), -1)
        totals = settled + estimate.sum(1)
        return _Part(totals, pulls.sum(2), room @ ~is_reached, more, room.sum(2))

    def _weighted(self, counted: Floats, most_partners: int) -> _Part:
        """Without known totals, a further draw is as large as any entity or cluster at hand."""
        pulls = counted / self.sizes if self.design == "records" else counted
        records = pulls[-1].max()
        predicted, true = records * most_partners / 2, records * (self.largest - 1) / 2
        largest = Totals(min(true, predicted), predicted, true, true, records, records, records)
        more = np.outer([0, 1], largest)[..., None].repeat(self.unsure + 1, axis=2)
        return _Part(pulls.sum(1), pulls, 0 * more[..., 0], more, np.nan * more[..., 0])

    def _bounded(
        self, measure: Callable[..., Any], *parts: _Part, least: int = 0, most: int = 1
    ) -> Bounded:
        """A function of each part's `Totals`, which lies between `least` and `most`.

        The variance is that of the linearised measure, between entities. For each bound, one more
        draw is added where it moves the measure most: its effect δ to the mean, and δ² to the
        variance. So a plain proportion gets about the interval of Clopper and Pearson, also where
        the sample has no error. The bound also holds the measure at the missed pairs' own bound.
        """

        def at(totals: Any) -> Any:
            return measure(*(Totals(*each) for each in totals))

        def slopes(totals: Floats) -> Any:  # by a complex step, from just inside the range
            steps = 1e-20j * np.eye(totals.size).reshape(*totals.shape, -1)
            return at(totals[..., None] + 1e-9 + steps).imag.reshape(totals.shape) * 1e20

        def chosen(towards: Floats, changes: Any) -> Any:
            falling, rising = np.swapaxes(changes, 0, 1)
            return np.where(towards > 0, rising, falling)

        totals, pulls, unreached, more, limits = zip(*parts, strict=True)
        point, variances, bounds = np.array(totals), np.square(pulls).sum(2), []
        with np.errstate(all="ignore"):
            for side, tail in ((-1, _TAIL), (1, 1 - _TAIL)):
                start = point + chosen(side * slopes(point), unreached)
                towards, worst = side * slopes(start), []
                for slope, (falling, rising) in zip(towards, more, strict=True):
                    changes = np.where(slope[:, None] > 0, rising, falling)
                    worst.append(changes[:, np.argsort(-slope @ changes)[: self.unsure + 1]])
                start += np.array(worst)[..., 1:].sum(2)
                mean = at(start + np.array(worst)[..., 0])
                effects = np.r_[towards.ravel() @ np.vstack(pulls), mean - at(start)]
                bound = _beta_quantile(tail, mean, np.nansum(effects**2), least, most)
                # Missed pairs that rest on an entity or two are too uncertain for a linear view.
                own, is_low = start[:, _MISSED], towards[:, _MISSED] < 0
                fewest = _beta_quantile(_TAIL, own, variances[:, _MISSED], 0, self.records**2)
                start[:, _MISSED] = np.where(is_low, fewest, own)
                bound = side * np.fmax(side * bound, side * at(start))
                if len(parts) == 1:  # a difference need not be most extreme at these limits
                    limit = at(point + chosen(towards, limits))
                    bound = side * np.fmin(side * bound, side * limit)
                bounds.append(bound)
            value = at(point)
        low, high = (extreme.reduce([value, *bounds]) for extreme in (np.fmin, np.fmax))
        return Bounded(*np.clip([value, low, high], least, most).tolist())


def _if_seen(found: dict[str, Bounded], is_seen: bool) -> dict[str, Bounded]:
    """Of what the sample has not seen at all, only the bounds are known."""
    return found if is_seen else {name: each._replace(value=np.nan) for name, each in found.items()}


def _beta_quantile(tail: float, mean: Any, variance: Any, least: int, most: int) -> Any:
    """Of the beta distribution with these moments and this range. Near `least` it is a gamma."""
    from scipy.special import betaincinv

    share = (mean - least) / (most - least)
    count = np.clip((mean - least) * (most - mean) / variance - 1, 1, None)
    found = least + (most - least) * betaincinv(share * count, (1 - share) * count, tail)
    return np.where(np.isnan(found), mean, found)  # without any spread


def _over(top: Any, bottom: Any) -> Any:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), 0)
