"""Christen and Goiser's matrix and sweep, with the measures that the field has added since.

These are F-beta, F*, average precision and the three ratios of blocking.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from matchgauge.errors import InputError
from matchgauge.formulas.christen_goiser.confusion import (
    COUNTS,
    ConfusionMatrix,
    Count,
    QualityMeasures,
    Share,
)
from matchgauge.formulas.christen_goiser.spaces import comparison_space
from matchgauge.formulas.christen_goiser.sweeps import Counts, CountsByThreshold
from matchgauge.formulas.values import Floats, ratio

MEASURES = {
    "precision": "Precision",
    "recall": "Recall",
    "f_measure": "F-measure",
    "f_star": "F*",
    "accuracy": "Accuracy",
    "false_positive_rate": "False positive rate",
}
BLOCKING_MEASURES = {
    "candidates": "Candidate pairs",
    "pairs_removed": "Pairs removed",
    "matches_lost": "True matches lost",
    "reduction_ratio": "Reduction ratio",
    "pairs_completeness": "Pairs completeness",
    "pairs_quality": "Pairs quality",
}


class ConfusionMeasures(QualityMeasures[Count, Share]):
    """The measures of the paper's Table 2, and two more that do not use TN."""

    def f_beta(self, beta: float) -> Share:
        """(1 + β²) TP / (TP + FP + β² |M|), where recall counts β times."""
        if not 0 < beta < 1e100:
            raise InputError(f"beta is {beta!r}; it must be a finite number above 0.")
        weight = beta * beta
        return self._share((1 + weight) * self.tp, self.tp + self.fp + weight * self.total_matches)

    @property
    def f_star(self) -> Share:
        """TP / (TP + FP + FN), which equals F / (2 − F)."""
        return self._share(self.tp, self.fp + self.total_matches)


@dataclass(frozen=True, kw_only=True, eq=False)
class Confusion(ConfusionMatrix, ConfusionMeasures[int, float]):
    """Counts of true and false positives and negatives. An undefined measure is NaN.

    Parameters
    ----------
    tp, fp, fn : int
        True matches found, false matches, and true matches missed.
    tn : int, optional
        Without it there is no accuracy or false positive rate.
    threshold : float, optional
        Where on a sweep the counts were taken, if they were.

    Examples
    --------
    >>> Confusion(tp=650_000, fp=250_000, fn=50_000).f_measure
    0.8125
    """

    threshold: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """The four counts and every measure, by attribute name."""
        return {name: getattr(self, name) for name in (*COUNTS, *MEASURES)}


@dataclass(frozen=True)
class Blocking:
    """What blocking saved and cost, which the paper's section 6 asks authors to report.

    Parameters
    ----------
    kept : Confusion
        Blocking seen as a classifier, with every candidate pair as a predicted match.

    Examples
    --------
    >>> blocking = Blocking(Confusion(tp=3, fp=7, fn=1, tn=89))
    >>> blocking.reduction_ratio, blocking.pairs_completeness, blocking.pairs_quality
    (0.9, 0.75, 0.3)
    """

    kept: Confusion

    @property
    def candidates(self) -> int:
        return self.kept.predicted_matches

    @property
    def true_candidates(self) -> int:
        return self.kept.tp

    @property
    def matches_lost(self) -> int:
        """True matches that were never compared, and are false negatives at every threshold."""
        return self.kept.fn

    @property
    def pairs_removed(self) -> int | None:
        """Pairs that were never compared, if the size of the full space is known."""
        return None if self.kept.tn is None else self.kept.tn + self.kept.fn

    @property
    def reduction_ratio(self) -> float:
        """The share of all pairs that was removed."""
        return float(ratio(self.pairs_removed, self.kept.total_pairs))

    @property
    def pairs_completeness(self) -> float:
        """The share of true matches that was kept: no threshold has a higher recall."""
        return self.kept.recall

    @property
    def pairs_quality(self) -> float:
        """The share of candidates that are true matches."""
        return self.kept.precision

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in BLOCKING_MEASURES}


class Sweep(CountsByThreshold, ConfusionMeasures[Counts, Floats]):
    """One row per distinct score, highest first. A pair is a match if its score ≥ the threshold.

    Each measure of `Confusion` is an array here. True matches that were never scored are false
    negatives in every row. Build one with `sweep` or `Sweep.from_counts`.

    In a sweep of `distances` the lowest comes first, and a match has distance ≤ the threshold.
    """

    def as_distances(self) -> Self:
        """Take the scores as negated distances, and give every threshold as a distance.

        Examples
        --------
        >>> sweep([-0.1, -0.4, -2.0], [1, 1, 0], total_matches=2).as_distances().best().threshold
        0.4
        """
        if self.distances:
            return self
        thresholds = 0 - self.thresholds  # unlike a bare minus, this never gives -0.0
        thresholds.flags.writeable = False
        return replace(self, thresholds=thresholds, distances=True)

    @property
    def sign(self) -> int:
        """1 for scores and -1 for distances: a threshold times this is higher where stricter."""
        return -1 if self.distances else 1

    @property
    def all_accepted(self) -> Confusion:
        """The confusion matrix when every scored pair is a match."""
        return self._accepting(self.thresholds.size, None)

    @property
    def average_precision(self) -> float:
        """Σ precision × rise in recall: the area under Table 2's graph. Lost matches add none."""
        steps = self._steps()
        return float(ratio(float((steps.matches * steps.precision).sum()), self.total_matches))

    @property
    def blocking(self) -> Blocking:
        """The scored pairs, judged as the outcome of blocking."""
        return Blocking(self.all_accepted)

    def at(self, threshold: float) -> Confusion:
        """The matrix when a match has score ≥ `threshold`, or distance ≤ it."""
        threshold = float(threshold)
        if math.isnan(threshold):
            raise InputError("The threshold is NaN; give a number.")
        sign = self.sign
        rows = bisect_left(self.thresholds, True, key=lambda each: sign * each < sign * threshold)
        return self._accepting(rows, threshold)

    def row(self, index: int) -> Confusion:
        """The confusion matrix at `thresholds[index]`."""
        return self.at(self.thresholds[index])

    def best(self, beta: float = 1) -> Confusion:
        """The row with the best F-measure (or F-beta); of several, the strictest.

        The threshold is chosen on the truth, so new data will usually do a little worse.
        """
        steps = self._steps()
        quality = steps.f_beta(beta)
        return steps.row(int(quality.argmax())) if quality.size else self._accepting(0, None)

    def on_thresholds_of(self, other: Sweep) -> Self:
        """This sweep row for row with another, which may have rows where this one has none."""
        rows = (-self.sign * self.thresholds).searchsorted(-self.sign * other.thresholds, "right")
        tp, fp = np.r_[0, self.tp][rows], np.r_[0, self.fp][rows]
        return replace(self, thresholds=other.thresholds, tp=tp, fp=fp)

    def _steps(self) -> Sweep:
        """The first row and those where recall rises. The rest only add false matches."""
        rises = np.ones(self.tp.size, dtype=bool)
        np.greater(self.tp[1:], self.tp[:-1], out=rises[1:])
        rows = np.flatnonzero(rises)
        return replace(self, thresholds=self.thresholds[rows], tp=self.tp[rows], fp=self.fp[rows])

    def _accepting(self, rows: int, threshold: float | None) -> Confusion:
        tp, fp = (int(self.tp[rows - 1]), int(self.fp[rows - 1])) if rows else (0, 0)
        counts = Confusion(tp=tp, fp=fp, fn=self.total_matches - tp, threshold=threshold)
        return counts if self.total_pairs is None else comparison_space(counts, self.total_pairs)


def sweep(
    scores: ArrayLike,
    is_match: ArrayLike,
    *,
    total_matches: int | Literal["all"],
    total_pairs: int | None = None,
) -> Sweep:
    """The counts at every threshold t, a match being a score ≥ t.

    The parameters are those of `matchgauge.sweep`, whose result can also be shown and drawn.
    """
    return Sweep.from_pairs(scores, is_match, total_matches=total_matches, total_pairs=total_pairs)


def largest_gaps(first: Sweep, second: Sweep) -> dict[str, float]:
    """How far apart each of Fig. 4's graphs gets in two spaces: max over t of |m₁(t) − m₂(t)|.

    Parameters
    ----------
    first, second : Sweep
        The two spaces, each with `total_pairs`.

    Returns
    -------
    dict
        The gap in accuracy, false positive rate and F-measure, and that between the areas under
        the precision-recall graphs.

    Examples
    --------
    >>> from matchgauge.formulas import blocked_space
    >>> scored = Sweep.from_counts([9], [1], [1], total_matches=1, total_pairs=5)
    >>> largest_gaps(scored, blocked_space(scored))["False positive rate"]
    0.75
    """
    loosest_first = np.union1d(first.sign * first.thresholds, first.sign * second.thresholds)
    rows = replace(first, thresholds=first.sign * loosest_first[::-1])
    one, other = first.on_thresholds_of(rows), second.on_thresholds_of(rows)
    gaps = {
        MEASURES[name]: float(np.abs(getattr(one, name) - getattr(other, name)).max())
        for name in ("accuracy", "false_positive_rate", "f_measure")
    }
    return gaps | {"Average precision": abs(first.average_precision - second.average_precision)}
