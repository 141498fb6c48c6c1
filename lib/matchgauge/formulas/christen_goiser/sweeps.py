"""The confusion matrix at every threshold, which gives the paper's graphs (section 4, Fig. 4)."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matchgauge.errors import InputError
from matchgauge.formulas.christen_goiser.confusion import QualityMeasures
from matchgauge.formulas.values import (
    Floats,
    checked_counts,
    checked_scores,
    checked_truth,
    whole_count,
)

Counts = np.ndarray[Any, np.dtype[np.int64]]


@dataclass(frozen=True, kw_only=True, eq=False)
class CountsByThreshold(QualityMeasures[Counts, Floats]):
    """One row per distinct score, highest first. A pair is a match if its score ≥ the threshold.

    Each measure of Table 2 is an array here. True matches that were never scored are false
    negatives in every row.
    """

    thresholds: np.ndarray
    tp: Counts = field()
    fp: Counts = field()
    total_matches: int = field()
    total_pairs: int | None = None
    distances: bool = False  # then the lowest comes first, and a match is ≤ the threshold

    @classmethod
    def from_pairs(
        cls,
        scores: ArrayLike,
        is_match: ArrayLike,
        *,
        total_matches: int | Literal["all"],
        total_pairs: int | None = None,
    ) -> Self:
        """From each pair's score, and whether it is a true match."""
        values = checked_scores(scores)
        truth = checked_truth(is_match, values.size)
        # Sorting values is several times quicker than sorting indices, so the labels do not travel
        # with the scores: the matches are sorted apart, and looked up among the thresholds.
        ordered = np.sort(values)[::-1]
        ends = _run_ends(ordered)
        thresholds = ordered if ends.all() else ordered[ends]
        below = np.searchsorted(thresholds[::-1], np.sort(values.compress(truth)))
        # Fresh memory costs more than the arithmetic, so both counts are built in place:
        # TP is the running sum of the matches, and FP is the pairs so far less TP.
        tp = np.bincount(thresholds.size - 1 - below, minlength=thresholds.size)
        tp.cumsum(out=tp)
        fp = np.flatnonzero(ends)
        fp += 1
        fp -= tp
        return cls._with_totals(thresholds, tp, fp, total_matches, total_pairs)

    @classmethod
    def from_counts(
        cls,
        scores: ArrayLike,
        matches: ArrayLike,
        non_matches: ArrayLike,
        *,
        total_matches: int | Literal["all"],
        total_pairs: int | None = None,
    ) -> Self:
        """From the numbers of true matches and non-matches at each score.

        Scores may come in any order and may repeat. One that no pair has gives no row.
        """
        values = checked_scores(scores)
        hits = checked_counts("matches", matches, values.size)
        misses = checked_counts("non_matches", non_matches, values.size)
        if not (used := (hits | misses) > 0).all():
            values, hits, misses = values[used], hits[used], misses[used]
        if not (values[1:] <= values[:-1]).all():
            order = np.argsort(values)[::-1]
            values, hits, misses = values[order], hits[order], misses[order]
        ends = _run_ends(values)
        tp, fp = hits.cumsum()[ends], misses.cumsum()[ends]
        return cls._with_totals(values[ends], tp, fp, total_matches, total_pairs)

    @classmethod
    def _with_totals(
        cls,
        thresholds: NDArray[Any],
        tp: Counts,
        fp: Counts,
        total_matches: object,
        total_pairs: object,
    ) -> Self:
        """A read-only sweep, if its counts can lie within those totals."""
        scored, false = (int(tp[-1]), int(fp[-1])) if tp.size else (0, 0)
        matches = scored if total_matches == "all" else whole_count("total_matches", total_matches)
        if matches < scored:
            raise InputError(
                f"total_matches is {matches:,}, but {scored:,} scored pairs are true matches."
            )
        pairs = None if total_pairs is None else whole_count("total_pairs", total_pairs)
        if pairs is not None and pairs < matches + false:
            raise InputError(
                f"total_pairs is {pairs:,}, but {matches:,} true matches and {false:,} scored"
                f" non-matches need at least {matches + false:,}."
            )
        for array in (thresholds, tp, fp):
            array.flags.writeable = False
        return cls(thresholds=thresholds, tp=tp, fp=fp, total_matches=matches, total_pairs=pairs)

    @property
    def fn(self) -> Counts:
        """Section 3: FN = |M| − TP."""
        return self.total_matches - self.tp

    @property
    def tn(self) -> Counts | None:
        """Eq. 6, or None without `total_pairs`. Beyond 2^63 the array holds Python integers."""
        if self.total_pairs is None:
            return None
        non_matches = self.total_pairs - self.total_matches
        return non_matches - (self.fp if non_matches < 2**63 else self.fp.astype(object))

    @property
    def matches(self) -> Counts:
        """The number of true matches with exactly each score."""
        return np.diff(self.tp, prepend=0)

    @property
    def non_matches(self) -> Counts:
        """The number of true non-matches with exactly each score."""
        return np.diff(self.fp, prepend=0)


def _run_ends(ordered: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the last of each run of equal values."""
    ends = np.ones(ordered.size, dtype=bool)
    np.not_equal(ordered[:-1], ordered[1:], out=ends[:-1])
    return ends
