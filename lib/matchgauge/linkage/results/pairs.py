"""What an evaluation of scored pairs gives, by whichever route the pairs were counted."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from matchgauge import display
from matchgauge.display import wording
from matchgauge.display.groups import group_notes
from matchgauge.display.text import Section, readable
from matchgauge.formulas import Confusion, match_probability, matches_among_top, ratio
from matchgauge.linkage.results import pair_sentences, pair_tables
from matchgauge.linkage.results.pair_counts import VARIANTS, PairCounts
from matchgauge.linkage.results.ranking import Ranked

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class LinkageResult(PairCounts):
    """One system's result. Counts and measures at the threshold are read directly.

    Attributes
    ----------
    tp, fp, fn, tn, precision, recall, f_measure, f_star, threshold
        At the threshold. `confusion` holds the same as one matrix.
    best : Confusion or None
        The matrix at the threshold with the best F, whichever threshold is in use.
    sweep : Sweep
        The matrix at every threshold, in the user's own scores or distances.
    blocking : Blocking
        What choosing the candidates saved and cost.
    closure, one_to_one, blocked, review, errors
        None unless they were asked for.
    groups : tuple of Group
        The counts and measures for each `column` and `group` that was asked for.

    Examples
    --------
    >>> import matchgauge as mg
    >>> pairs = {"id_l": ["a", "b"], "id_r": ["b", "c"], "score": [0.9, 0.4]}
    >>> result = mg.evaluate_linkage(pairs, {"id": ["a", "b", "c"], "entity": [1, 1, 2]})
    >>> result.threshold, result.precision, result.sweep.at(0.4).precision
    (0.9, 1.0, 0.5)
    """

    @property
    def summary(self) -> Systems:
        """What a report is made from: counts and settings, and nothing about any record."""
        return Systems(results=(self,)).summary

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. Parts that were not asked for are absent."""
        parts = {
            "name": self.name,
            "mode": self.mode,
            "records": list(self.records),
            "total_pairs": self.total_pairs,
            "total_matches": self.total_matches,
            "threshold": self.threshold,
            "threshold_source": self.threshold_source,
            **self.confusion.to_dict(),
            "beta": self.choice.beta,
            "f_beta": self.f_beta(self.choice.beta),
            "average_precision": self.average_precision,
            "never_compared": self.never_compared,
            "entity_space": self.entity_space and self.entity_space.to_dict(),
            "blocking": self.blocking.to_dict(),
            **self._input_dict(*wording.PAIR_UNTIDY),
        }
        if self.best:
            parts["best"] = {"threshold": self.best.threshold} | self.best.to_dict()
        if self._is_splink_weight and self.threshold is not None:
            parts["threshold_probability"] = match_probability(self.threshold)
        for name, (sweep, matrix, best) in self.variants.items():
            parts[name] = matrix.to_dict() | {
                "threshold": matrix.threshold,
                "average_precision": sweep.average_precision,
                "best": {"threshold": best.threshold if self.scored else None} | best.to_dict(),
            }
        if self.groups:
            parts["groups"] = [group.to_dict() for group in self.groups]
        if self.blocking_keys:
            parts["blocking_keys"] = [{"key": k} | v.to_dict() for k, v in self.key_costs.items()]
        if self.review:
            parts["review"] = asdict(self.review)
        if self.resolution is not None:
            parts["resolution"] = self.resolution
        if self.compared:
            parts["rejected"] = self.rejected
        if self.sweep.distances:
            parts["distances"] = True
        return parts

    def to_frame(self) -> pd.DataFrame:
        """The sweep, with any counts after closure, one link each or blocking beside it."""
        frame = self.sweep.to_frame()
        for name, variant in self.variants.items():
            beside = variant.sweep.on_thresholds_of(self.sweep)
            for column in ("tp", "fp", "fn", "precision", "recall", "f_measure"):
                frame[f"{name}_{column}"] = getattr(beside, column)
        return frame

    def plot(self, ax: Axes | None = None) -> Axes:
        """Precision against recall, with the threshold and the recall ceiling marked."""
        ax = self._plot_curve(ax, self._label)
        for name, (sweep, mark, _) in self.variants.items():
            display.plot_precision_recall(
                sweep, ax=ax, label=VARIANTS[name], mark=mark, ceiling=name == "blocked"
            )
        display.dot_advised(ax, self.sweep, self._advised)
        return ax

    def plot_thresholds(self) -> Figure:
        """The measures against the threshold, above the scores that they come from."""
        return display.plot_thresholds(
            self.sweep, mark=self.confusion, review=self.review, advised=self._advised
        )

    @property
    def _advised(self) -> dict[str, Confusion]:
        """The results at each threshold that the text names, besides the one in use."""
        closure = self.variants.get("closure")
        named = {
            f"Best for {self.choice.f_name}:": self.best_beside,
            "Best for clusters:": closure and closure.best,
            "For one link each:": self.one_to_one,
        }
        return {name: at for name, at in named.items() if at and at.threshold != self.threshold}

    def plot_closure(self, ax: Axes | None = None) -> Axes:
        """The F-measure against the threshold, before and after transitive closure."""
        ax = display.plot_measures(self.sweep, ["f_measure"], ax=ax, label=self._label)
        if self.closure_sweep:
            closed, label = self.closure_sweep.on_thresholds_of(self.sweep), VARIANTS["closure"]
            display.plot_measures(closed, ["f_measure"], ax=ax, label=label, mark=self.confusion)
        display.mark_advised(ax, self.sweep, self._advised)
        display.legend_above(ax, columns=2)
        return ax

    def sections(self) -> list[Section]:
        return pair_tables.own_tables(self)

    def paragraphs(self) -> Iterable[str]:
        return pair_sentences.paragraphs(self)

    def remarks(self) -> list[str]:
        remarks = [*self.notes, *group_notes(self.groups)]
        if self.one_to_one and not self.scored:
            remarks.append(
                f"{self.name} has no scores, so ids alone decide which link a record keeps."
            )
        is_given = self.choice.threshold is not None
        if is_given and self.sweep.thresholds.size and not self.predicted_matches:
            remarks.insert(0, pair_sentences.nothing_matched(self))
        return remarks

    @property
    def _label(self) -> str:
        """What `sweep` counts, for a legend."""
        if self.blocked_sweep:
            return "All pairs"
        return "Accepted pairs" if self.compared else "Scored pairs"

    def _plot_curve(self, ax: Axes | None, label: str) -> Axes:
        ceiling = self.blocking if self.compared else self.scored
        return display.plot_precision_recall(
            self.sweep, ax=ax, label=label, mark=self.confusion, ceiling=ceiling
        )


class Systems(Ranked[LinkageResult]):
    """Several systems' results against one truth: a sequence of `LinkageResult`, as given.

    Attributes
    ----------
    ranking : list of int
        The systems' places, best F first.
    differences : tuple of Difference
        Each system against each other one, with 95% intervals from resampling entities.
    """

    template = "linkage"
    rows_of = staticmethod(pair_tables.ranking_rows)

    @cached_property
    def at_equal_matches(self) -> dict[int, list[float]]:
        """Each system's TP when all predict the same number of matches; NaN if it scored fewer.

        F weights precision and recall by the number of predicted matches, so only then are two
        systems on one scale. The numbers are each system's own and that of the true matches.
        """
        own = (result.predicted_matches for result in self)
        numbers = sorted({*own, self[0].total_matches} - {0})
        return {n: [matches_among_top(result.sweep, n) for result in self] for n in numbers}

    def to_list(self) -> list[dict[str, Any]]:
        """What `--json` prints."""
        systems = super().to_list()
        for at, parts in enumerate(systems):
            parts["at_equal_matches"] = [
                {
                    "predicted_matches": n,
                    "tp": tp[at],
                    "precision": tp[at] / n,
                    "recall": ratio(tp[at], self[0].total_matches),
                }
                for n, tp in self.at_equal_matches.items()
            ]
        return systems

    def to_frame(self) -> pd.DataFrame:
        """The sweeps one below another, with a `system` column."""
        return self._stacked([result.to_frame() for result in self])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The precision-recall curves, overlaid."""
        if len(self) == 1:
            return self[0].plot(ax)
        ax = display.axes_or_new(ax)
        for result in self:
            result._plot_curve(ax, result.name)
        return ax

    def paragraphs(self) -> Iterable[str]:
        return self[0].paragraphs() if len(self) == 1 else super().paragraphs()

    def remarks(self) -> list[str]:
        if len(self) == 1:
            return self[0].remarks()
        rules = self._ranks_with([result.threshold_source for result in self])
        said = [f"Threshold{ranks}: {rule}." for rule, ranks in rules.items()]
        if self.differences and (self[0].closure or self[0].one_to_one):
            said.append("Ranks and intervals are of the pairs as scored, not of clusters or links.")
        return said + super().remarks()

    def sections(self) -> list[Section]:
        if len(self) == 1:
            return self[0].sections()
        leading = (self[at].predicted_matches for at in self.ranking[:2])
        numbers = sorted({*leading, self[0].total_matches} - {0})
        precisions = {
            label: [self.at_equal_matches[n][at] / n for n in numbers]
            for at, label in self._labels.items()
        }
        title = "Precision at equal predicted matches"
        equal = Section(title, [f"{n:,}" for n in numbers], precisions)
        quality, differences, counts, *others = super().sections()
        return [pair_tables.space_table(self[0]), quality, differences, counts, equal, *others]

    def _ranked_by(self) -> tuple[str, str, list[float]]:
        rule = self[0].choice
        return "f_beta", rule.f_name, [result.f_beta(rule.beta) for result in self]

    def _comparison(self) -> list[str]:
        if not self[0].total_matches:
            return super()._comparison()
        best = max(result.average_precision for result in self)
        leaders = " and ".join(result.name for result in self if result.average_precision == best)
        return [
            *super()._comparison(),
            f"The highest average precision, which needs no threshold, is {readable(best)}, for "
            f"{leaders}.",
        ]
