"""The counts of one system's scored pairs, and every number that follows from them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from matchgauge.display import wording
from matchgauge.display.groups import Group
from matchgauge.display.views import Blocking, Sweep
from matchgauge.errors import InputError
from matchgauge.formulas import (
    Confusion,
    ConfusionMeasures,
    Mode,
    ReviewBand,
    ThresholdRule,
    comparison_space,
    entity_space,
    review_band,
)
from matchgauge.linkage.results.base import FromRecords

# Other ways to take the same pairs, with their titles. For each NAME a result has the field
# NAME_sweep, and the matrix NAME.
VARIANTS = {
    "closure": "After transitive closure",
    "one_to_one": "With one link each",
    "blocked": "With blocking",
}


class Variant(NamedTuple):
    """One of the `VARIANTS`: at every threshold, at the one in use, and at its own best."""

    sweep: Sweep
    confusion: Confusion
    best: Confusion


@dataclass(frozen=True, kw_only=True)
class KeyCost:
    """What one blocking key keeps on its own."""

    key: str
    candidates: int
    true_candidates: int


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PairCounts(ConfusionMeasures[int, float], FromRecords):
    """The numbers of a `LinkageResult`, which describes them and adds the ways to show them."""

    name: str
    sweep: Sweep
    mode: Mode
    records: tuple[int, ...]  # labelled records in each source
    choice: ThresholdRule = field(default_factory=ThresholdRule)
    duplicate_free: bool = False  # no source holds an entity twice
    scored: bool = True  # otherwise every pair is a predicted match
    resolution: float | None = None
    closure_sweep: Sweep | None = None
    one_to_one_sweep: Sweep | None = None
    groups: tuple[Group, ...] = ()
    # Where `sweep` covers all pairs: the same for those that blocking would keep, and its keys.
    blocked_sweep: Sweep | None = None
    blocking_keys: tuple[KeyCost, ...] = ()
    # Where the system decided, `sweep` has the accepted pairs, and this counts all candidates.
    compared: Confusion | None = None

    @cached_property
    def confusion(self) -> Confusion:
        return self._pick(self.sweep)

    @property
    def _has_threshold(self) -> bool:
        """A system's own decisions stand, unless a threshold was asked for."""
        return self.scored and (self.compared is None or not self.choice.is_default)

    @property
    def tp(self) -> int:
        return self.confusion.tp

    @property
    def fp(self) -> int:
        return self.confusion.fp

    @property
    def fn(self) -> int:
        return self.confusion.fn

    @property
    def tn(self) -> int | None:
        return self.confusion.tn

    @property
    def total_matches(self) -> int:
        return self.confusion.total_matches

    @property
    def total_pairs(self) -> int | None:
        return self.confusion.total_pairs

    @property
    def threshold(self) -> float | None:
        return self.confusion.threshold

    @property
    def threshold_source(self) -> str:
        if self.compared is None:
            return self.choice.described() if self.scored else "no score: every pair is a match"
        if self._has_threshold:
            return f"{self.choice.described()}, among the accepted pairs"
        return "as decided"

    @cached_property
    def best(self) -> Confusion | None:
        """None without scores, or where looser pairs with an unlabelled record could flatter it."""
        if not (self.scored and self.sweep.thresholds.size):
            return None
        best = self.sweep.best(self.choice.beta)
        is_looser = best.predicted_matches > self.predicted_matches
        return None if is_looser and self.untidy.get("unlabelled_pairs") else best

    @property
    def best_beside(self) -> Confusion | None:
        """The `best` matrix, unless that is how the threshold in use was chosen."""
        return None if self.choice.is_default and self._has_threshold else self.best

    @cached_property
    def average_precision(self) -> float:
        return self.sweep.average_precision

    @property
    def blocking(self) -> Blocking:
        return Blocking(self.compared or (self.blocked_sweep or self.sweep).all_accepted)

    @property
    def never_compared(self) -> int:
        """The false negatives that are not among the system's pairs."""
        return (self.compared or self.sweep.all_accepted).fn

    @property
    def rejected(self) -> int:
        """The false negatives that the system compared and decided against."""
        return self.sweep.all_accepted.fn - self.never_compared

    @property
    def entity_space(self) -> Confusion | None:
        """The matrix with TN counted in entities, when linking two duplicate-free sources."""
        is_defined = self.mode == "link" and len(self.records) == 2 and self.duplicate_free
        return entity_space(self.confusion, *self.records) if is_defined else None

    @property
    def closure(self) -> Confusion | None:
        """The matrix at the same threshold after transitive closure, if that was asked for."""
        return self._at_threshold(self.closure_sweep)

    @cached_property
    def one_to_one(self) -> Confusion | None:
        """The matrix with at most one link for each record. Its threshold follows the same rule."""
        if self.one_to_one_sweep is None:
            return None
        try:
            return self._pick(self.one_to_one_sweep)
        except InputError as error:
            raise InputError(f"With one link for each record: {error}") from error

    @property
    def blocked(self) -> Confusion | None:
        """The matrix at the same threshold for `blocked_sweep`."""
        return self._at_threshold(self.blocked_sweep)

    @cached_property
    def variants(self) -> dict[str, Variant]:
        """Those of the `VARIANTS` that were asked for."""
        return {
            name: Variant(sweep, getattr(self, name), sweep.best(self.choice.beta))
            for name in VARIANTS
            if (sweep := getattr(self, f"{name}_sweep"))
        }

    @cached_property
    def review(self) -> ReviewBand | None:
        if self.choice.max_false is None or self.choice.max_missed is None:
            return None
        return review_band(
            self.sweep, max_false=self.choice.max_false, max_missed=self.choice.max_missed
        )

    @property
    def key_costs(self) -> dict[str, Blocking]:
        """Each blocking key, judged as if it were the only one."""
        costs = {}
        for cost in self.blocking_keys:
            tp, fp = cost.true_candidates, cost.candidates - cost.true_candidates
            kept = Confusion(tp=tp, fp=fp, fn=self.total_matches - tp)
            pairs = self.total_pairs
            costs[cost.key] = Blocking(kept if pairs is None else comparison_space(kept, pairs))
        return costs

    def threshold_text(self, threshold: float | None) -> str:
        """A threshold as it was given, or with just enough digits to select the same pairs."""
        is_exact = threshold == self.choice.threshold or self.resolution is not None
        return wording.threshold_text(threshold, None if is_exact else self.sweep)

    def threshold_words(self, threshold: float | None) -> str:
        """`threshold_text`, and for Splink's match weight also the probability."""
        text = self.threshold_text(threshold)
        if threshold is None or not self._is_splink_weight:
            return text
        return f"{text} (match probability {wording.probability_text(threshold, self.sweep)})"

    @property
    def _is_splink_weight(self) -> bool:
        return self.columns.get("score", "").casefold() == "match_weight"

    def _pick(self, sweep: Sweep) -> Confusion:
        return self.choice.pick(sweep) if self._has_threshold else sweep.all_accepted

    def _at_threshold(self, sweep: Sweep | None) -> Confusion | None:
        if sweep is None:
            return None
        return sweep.all_accepted if self.threshold is None else sweep.at(self.threshold)
