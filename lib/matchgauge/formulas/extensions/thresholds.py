"""Choosing a threshold, or two with clerical review between them, from a sweep.

The rules are our own. Christen & Goiser (section 2.2) take the thresholds as given.
"""

from dataclasses import dataclass

import numpy as np

from matchgauge.errors import InputError, option
from matchgauge.formulas.extensions.measures import Confusion, Sweep


@dataclass(frozen=True, kw_only=True)
class ThresholdRule:
    """How the threshold is found: as given, from a requirement, or else by the best F-beta.

    Parameters
    ----------
    threshold, min_precision, min_recall : float, optional
        At most one of them.
    beta : float, default 1
        How many times as much recall counts as precision.
    max_false, max_missed : float, optional
        Together they ask for review thresholds as well; see `review_band`.

    Examples
    --------
    >>> scored = Sweep.from_counts([3, 2, 1], [4, 1, 1], [0, 1, 5], total_matches="all")
    >>> ThresholdRule(min_recall=0.8).pick(scored).threshold
    2.0
    """

    threshold: float | None = None
    min_precision: float | None = None
    min_recall: float | None = None
    beta: float = 1.0
    max_false: float | None = None
    max_missed: float | None = None

    def __post_init__(self) -> None:
        if [self.threshold, self.min_precision, self.min_recall].count(None) < 2:
            raise InputError(
                f"Give only one of {option('threshold')}, {option('min_precision')} and "
                f"{option('min_recall')}."
            )
        if (self.max_false is None) != (self.max_missed is None):
            raise InputError(
                f"Review thresholds need both {option('max_false')} and {option('max_missed')}."
            )
        for name in ("min_precision", "min_recall", "max_false", "max_missed"):
            if (share := getattr(self, name)) is not None and not 0 <= share <= 1:
                raise InputError(f"{option(name, share)} must be a share from 0 to 1.")
        # A bad beta or threshold should be refused before any file is read.
        nothing = Sweep.from_counts([], [], [], total_matches=0)
        nothing.at(self.threshold or 0).f_beta(self.beta)

    @property
    def is_default(self) -> bool:
        """Neither a threshold nor a requirement on precision or recall was given."""
        return self.threshold is None and self.min_precision is None and self.min_recall is None

    @property
    def needs_scores(self) -> bool:
        return not self.is_default or self.max_false is not None

    @property
    def f_name(self) -> str:
        return "F" if self.beta == 1 else f"F{self.beta:g}"

    def described(self, chosen_on: str = "truth") -> str:
        """How the threshold was found, in words."""
        if self.threshold is not None:
            return "as given"
        if self.min_precision is not None:
            return f"best recall at precision >= {self.min_precision:g}, chosen on the {chosen_on}"
        if self.min_recall is not None:
            return f"best precision at recall >= {self.min_recall:g}, chosen on the {chosen_on}"
        return f"best {self.f_name}, chosen on the {chosen_on}"

    def pick(self, sweep: Sweep) -> Confusion:
        if self.threshold is not None:
            return sweep.at(self.threshold)
        if self.min_precision is not None:
            return best_recall(sweep, self.min_precision)
        if self.min_recall is not None:
            return best_precision(sweep, self.min_recall)
        return sweep.best(self.beta)


def best_recall(sweep: Sweep, min_precision: float) -> Confusion:
    """The strictest threshold with the best recall among those of at least this precision."""
    allowed = sweep.precision >= min_precision
    if not allowed.any():
        most = float(sweep.precision.max(initial=0))
        raise InputError(f"No threshold has precision {min_precision:g}; the highest is {most}.")
    return sweep.row(int(np.where(allowed, sweep.tp, -1).argmax()))


def best_precision(sweep: Sweep, min_recall: float) -> Confusion:
    """The loosest threshold with the best precision among those of at least this recall."""
    allowed = sweep.recall >= min_recall
    if not allowed.any():
        most = sweep.blocking.pairs_completeness
        raise InputError(f"No threshold has recall {min_recall:g}; the scored pairs allow {most}.")
    return sweep.row(-1 - int(np.where(allowed, sweep.precision, -1)[::-1].argmax()))


@dataclass(frozen=True, kw_only=True)
class ReviewBand:
    """Accept scores ≥ `upper`, reject those < `lower`, and review the pairs between.

    With distances, accept those ≤ `upper` and reject those > `lower`.
    """

    upper: float | None  # None if nothing can be accepted unseen
    lower: float | None  # None if every pair can be rejected
    accepted: int
    false_accepted: int
    to_review: int
    matches_in_review: int
    matches_missed: int


def review_band(sweep: Sweep, *, max_false: float, max_missed: float) -> ReviewBand:
    """The two thresholds of section 2.2's rule that leave the fewest pairs to review.

    Unlike the false positive rate by which Fellegi and Sunter set them, neither bound uses TN.

    Parameters
    ----------
    sweep : Sweep
    max_false : float
        The largest share of the accepted pairs that may be false.
    max_missed : float
        The largest share of all true matches that may be rejected or never compared.

    Returns
    -------
    ReviewBand

    Examples
    --------
    >>> scored = Sweep.from_counts([3, 2, 1], [4, 1, 1], [0, 1, 5], total_matches="all")
    >>> band = review_band(scored, max_false=0, max_missed=0.2)
    >>> band.upper, band.lower, band.to_review
    (3.0, 2.0, 2)
    """
    if (lost := sweep.blocking.matches_lost / max(sweep.total_matches, 1)) > max_missed:
        raise InputError(
            f"{option('max_missed', max_missed)} cannot be met: the scored pairs miss {lost}."
        )
    clean_enough = np.flatnonzero(sweep.fp / sweep.predicted_matches <= max_false)
    accepted_rows = int(clean_enough.max(initial=-1)) + 1
    missed = np.r_[sweep.total_matches, sweep.fn] / max(sweep.total_matches, 1)
    kept_rows = max(int(np.count_nonzero(missed > max_missed)), accepted_rows)
    nothing = Confusion(tp=0, fp=0, fn=sweep.total_matches)
    accepted, kept = (sweep.row(n - 1) if n else nothing for n in (accepted_rows, kept_rows))
    return ReviewBand(
        upper=accepted.threshold,
        lower=kept.threshold,
        accepted=accepted.predicted_matches,
        false_accepted=accepted.fp,
        to_review=kept.predicted_matches - accepted.predicted_matches,
        matches_in_review=kept.tp - accepted.tp,
        matches_missed=kept.fn,
    )


def matches_among_top(sweep: Sweep, pairs: int) -> float:
    """The true matches among the `pairs` best scored, on average over the ways to break a tie.

    NaN if fewer pairs were scored.
    """
    predicted = sweep.predicted_matches
    row = int(predicted.searchsorted(pairs))
    around = slice(max(row - 1, 0), row + 1)
    steps = np.r_[0, predicted[around]], np.r_[0, sweep.tp[around]]
    return float(np.interp(pairs, *steps, right=np.nan))
