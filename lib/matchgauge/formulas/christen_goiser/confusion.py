"""The confusion matrix and its quality measures (Christen & Goiser, Tables 1 and 2)."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from matchgauge.formulas.values import ratio, whole_count

Count = TypeVar("Count")
Share = TypeVar("Share")

COUNTS = ("tp", "fp", "fn", "tn")
# The paper's point: these two use TN, which swamps every other count in a space of record pairs.
INFLATED_BY_TN = ("accuracy", "false_positive_rate")


class QualityMeasures(Generic[Count, Share]):
    """Table 2, for one confusion matrix (numbers) or one per threshold (arrays).

    A subclass supplies TP, FP, |M| = TP + FN and, if it is known, the number of all pairs.
    """

    if TYPE_CHECKING:

        @property
        def tp(self) -> Any: ...
        @property
        def fp(self) -> Any: ...
        @property
        def total_matches(self) -> int: ...
        @property
        def total_pairs(self) -> int | None: ...

    @property
    def predicted_matches(self) -> Count:
        """Section 3: |M̃| = TP + FP."""
        return cast(Count, self.tp + self.fp)

    @property
    def precision(self) -> Share:
        """Table 2: TP / (TP + FP)."""
        return self._share(self.tp, self.predicted_matches)

    @property
    def recall(self) -> Share:
        """Table 2: TP / (TP + FN)."""
        return self._share(self.tp, self.total_matches)

    @property
    def f_measure(self) -> Share:
        """Table 2: the harmonic mean of precision and recall, 2 TP / (2 TP + FP + FN)."""
        return self._share(2 * self.tp, self.tp + self.fp + self.total_matches)

    @property
    def accuracy(self) -> Share:
        """Table 2: (TP + TN) / (TP + FP + TN + FN). Inflated by TN, and NaN without it."""
        if self.total_pairs is None:
            return self._undefined()
        non_matches = float(self.total_pairs - self.total_matches)
        return self._share(self.tp - self.fp + non_matches, self.total_pairs)

    @property
    def false_positive_rate(self) -> Share:
        """Table 2: FP / (TN + FP). Flattered by TN, and NaN without it."""
        if self.total_pairs is None:
            return self._undefined()
        return self._share(self.fp, self.total_pairs - self.total_matches)

    def _share(self, part: Any, whole: Any) -> Share:
        return cast(Share, ratio(part, whole))

    def _undefined(self) -> Share:
        return cast(Share, self.tp * math.nan)


@dataclass(frozen=True, kw_only=True, eq=False)
class ConfusionMatrix(QualityMeasures[int, float]):
    """Table 1: true matches found (TP), false matches (FP), true matches missed (FN), and TN."""

    tp: int = field()
    fp: int = field()
    fn: int
    tn: int | None = None

    def __post_init__(self) -> None:
        for name in COUNTS[:3] if self.tn is None else COUNTS:
            object.__setattr__(self, name, whole_count(name, getattr(self, name)))

    def __eq__(self, other: object) -> bool:
        """Equal counts make equal matrices, whatever else a subclass holds."""
        return isinstance(other, ConfusionMatrix) and self._counts() == other._counts()

    def __hash__(self) -> int:
        return hash(self._counts())

    def _counts(self) -> tuple[int | None, ...]:
        return self.tp, self.fp, self.fn, self.tn

    @property
    def total_matches(self) -> int:
        """|M| = TP + FN."""
        return self.tp + self.fn

    @property
    def total_pairs(self) -> int | None:
        """TP + FP + FN + TN."""
        return None if self.tn is None else self.tp + self.fp + self.fn + self.tn
