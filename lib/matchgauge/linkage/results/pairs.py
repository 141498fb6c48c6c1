"""What an evaluation of scored pairs gives, by whichever route the pairs were counted."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from matchgauge import display
from matchgauge.display import wording
from matchgauge.display.groups import Group, group_notes, group_sentences, group_tables
from matchgauge.display.text import Result, Section, readable
from matchgauge.display.views import Blocking, Sweep
from matchgauge.errors import InputError
from matchgauge.formulas import (
    BLOCKING_MEASURES,
    Confusion,
    ConfusionMeasures,
    Difference,
    Mode,
    ReviewBand,
    ThresholdRule,
    comparison_space,
    entity_space,
    match_probability,
    matches_among_top,
    ratio,
    review_band,
)
from matchgauge.linkage.results.ranking import Ranked

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PER_KEY = ("candidates", "matches_lost", "pairs_completeness", "pairs_quality")
_ONE_LINK, _CLOSED = "With one link each", "After transitive closure"


@dataclass(frozen=True, kw_only=True)
class KeyCost:
    """What one blocking key keeps on its own."""

    key: str
    candidates: int
    true_candidates: int


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinkageResult(ConfusionMeasures[int, float], Result):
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

    name: str
    sweep: Sweep
    mode: Mode
    records: tuple[int, ...]  # labelled records in each source
    choice: ThresholdRule = field(default_factory=ThresholdRule)
    duplicate_free: bool = False  # no source holds an entity twice
    scored: bool = True  # otherwise every pair is a predicted match
    resolution: float | None = None
    columns: dict[str, str] = field(default_factory=dict)  # the header used for each role
    untidy: dict[str, int] = field(default_factory=dict)  # keys are those of wording.UNTIDY
    notes: tuple[str, ...] = ()
    closure_sweep: Sweep | None = None
    one_to_one_sweep: Sweep | None = None
    groups: tuple[Group, ...] = ()
    # Where `sweep` covers all pairs: the same for those that blocking would keep, and its keys.
    blocked_sweep: Sweep | None = None
    blocking_keys: tuple[KeyCost, ...] = ()
    # Where the system decided, `sweep` has the accepted pairs, and this counts all candidates.
    compared: Confusion | None = None
    errors: Any = None  # a frame of the false and missed matches; never saved or reported

    @cached_property
    def confusion(self) -> Confusion:
        return self.choice.pick(self.sweep) if self._has_threshold else self.sweep.all_accepted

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
            return self.choice.description if self.scored else "no score: every pair is a match"
        if self._has_threshold:
            return f"{self.choice.description}, among the accepted pairs"
        return "as decided"

    @cached_property
    def best(self) -> Confusion | None:
        """None without scores, or where looser pairs with an unlabelled record could flatter it."""
        if not (self.scored and self.sweep.thresholds.size):
            return None
        best = self.sweep.best(self.choice.beta)
        is_looser = best.predicted_matches > self.confusion.predicted_matches
        return None if is_looser and self.untidy.get("unlabelled_pairs") else best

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
        if (sweep := self.one_to_one_sweep) is None:
            return None
        try:
            return self.choice.pick(sweep) if self._has_threshold else sweep.all_accepted
        except InputError as error:
            raise InputError(f"With one link for each record: {error}") from error

    @property
    def blocked(self) -> Confusion | None:
        """The matrix at the same threshold for `blocked_sweep`."""
        return self._at_threshold(self.blocked_sweep)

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
            kept = Confusion(tp=tp, fp=fp, fn=self.sweep.total_matches - tp)
            pairs = self.sweep.total_pairs
            costs[cost.key] = Blocking(kept if pairs is None else comparison_space(kept, pairs))
        return costs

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
            "total_pairs": self.sweep.total_pairs,
            "total_matches": self.sweep.total_matches,
            "threshold": self.confusion.threshold,
            "threshold_source": self.threshold_source,
            **self.confusion.to_dict(),
            "beta": self.choice.beta,
            "f_beta": self.confusion.f_beta(self.choice.beta),
            "average_precision": self.average_precision,
            "never_compared": self.never_compared,
            "entity_space": self.entity_space and self.entity_space.to_dict(),
            "blocking": self.blocking.to_dict(),
            "columns": self.columns,
            "untidy": dict.fromkeys(wording.PAIR_UNTIDY, 0) | self.untidy,
            "notes": list(self.remarks()),
        }
        if self.best:
            parts["best"] = {"threshold": self.best.threshold} | self.best.to_dict()
        if self._is_splink_weight and self.threshold is not None:
            parts["threshold_probability"] = match_probability(self.threshold)
        for name, matrix, sweep in (
            ("closure", self.closure, self.closure_sweep),
            ("one_to_one", self.one_to_one, self.one_to_one_sweep),
            ("blocked", self.blocked, self.blocked_sweep),
        ):
            if matrix and sweep:
                best = sweep.best(self.choice.beta)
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
        if self.compared is not None:
            parts["rejected"] = self.rejected
        if self.sweep.distances:
            parts["distances"] = True
        return parts

    def to_frame(self) -> pd.DataFrame:
        """The sweep, with any counts after closure, one link each or blocking beside it."""
        frame = self.sweep.to_frame()
        for name in ("closure", "one_to_one", "blocked"):
            if (other := getattr(self, f"{name}_sweep")) is not None:
                beside = other.on_thresholds_of(self.sweep)
                for column in ("tp", "fp", "fn", "precision", "recall", "f_measure"):
                    frame[f"{name}_{column}"] = getattr(beside, column)
        return frame

    def plot(self, ax: Axes | None = None) -> Axes:
        """Precision against recall, with the threshold and the recall ceiling marked."""
        taken = "Scored pairs" if self.compared is None else "Accepted pairs"
        ax = self._plot_curve(ax, "All pairs" if self.blocked_sweep else taken)
        if blocked := self.blocked_sweep:
            display.plot_precision_recall(blocked, ax=ax, label="With blocking", mark=self.blocked)
        for label, sweep, mark in (
            (_CLOSED, self.closure_sweep, self.closure),
            (_ONE_LINK, self.one_to_one_sweep, self.one_to_one),
        ):
            if sweep:
                display.plot_precision_recall(sweep, ax=ax, label=label, mark=mark, ceiling=False)
        return ax

    def plot_thresholds(self) -> Figure:
        """The measures against the threshold, above the scores that they come from."""
        return display.plot_thresholds(self.sweep, mark=self.confusion, review=self.review)

    def plot_closure(self, ax: Axes | None = None) -> Axes:
        """The F-measure against the threshold, before and after transitive closure."""
        label = "Scored pairs" if self.compared is None else "Accepted pairs"
        ax = display.plot_measures(self.sweep, ["f_measure"], ax=ax, label=label)
        if self.closure_sweep:
            closed = self.closure_sweep.on_thresholds_of(self.sweep)
            display.plot_measures(closed, ["f_measure"], ax=ax, label=_CLOSED, mark=self.confusion)
        display.legend_above(ax)
        return ax

    def tables(self) -> list[Section]:
        return Systems(results=(self,)).tables()

    def remarks(self) -> tuple[str, ...]:
        notes = (*self.notes, *group_notes(self.groups))
        if self.one_to_one and not self.scored:
            notes += (f"{self.name} has no scores, so ids alone decide which link a record keeps.",)
        if (
            self.choice.threshold is None
            or self.confusion.predicted_matches
            or not self.sweep.thresholds.size
        ):
            return notes
        given, top = map(self.threshold_words, (self.threshold, self.sweep.thresholds[0]))
        note = wording.nothing_matched_note(self.name, given, top, distances=self.sweep.distances)
        return (note, *notes)

    def findings(self) -> list[str]:
        """What the result means, in a few short paragraphs."""
        is_decided = self.compared is not None
        if self.sweep.thresholds.size:
            found = [self._quality_sentence()]
        else:
            found = [wording.no_pairs_sentence(self.total_matches, decided=is_decided)]
        if best := self._best_beside:
            best_at = self.threshold_words(best.threshold)
            found.append(wording.best_sentence(self.confusion, best, best_at, self.choice))
        if self.rejected:
            found.append(wording.rejected_sentence(self.rejected))
        if self.closure and self.closure_sweep and self.closure_sweep.thresholds.size:
            best = self.closure_sweep.best(self.choice.beta) if self.scored else self.closure
            best_at = self.threshold_words(best.threshold)
            found.append(wording.closure_sentence(self.confusion, self.closure, best, best_at))
        if self.one_to_one and self.sweep.thresholds.size:
            found.append(self._one_to_one_sentence(self.one_to_one))
        found += group_sentences(self.groups)
        blocking = self.blocking
        if self._lists_candidates and self.sweep.thresholds.size and blocking.pairs_removed:
            loosest = None if is_decided else readable(self.sweep.thresholds[-1])
            found.append(wording.blocking_sentence(blocking, blocked=self.blocked, loosest=loosest))
        if self.review and self.sweep.thresholds.size:
            found.append(wording.review_sentence(self.review))
        return found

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

    @property
    def _best_beside(self) -> Confusion | None:
        """The best matrix, unless that is how the threshold in use was chosen."""
        return None if self.choice.is_default and self._has_threshold else self.best

    @property
    def _lists_candidates(self) -> bool:
        """A bare list of matches does not say whether a pair was rejected or never compared."""
        return self.scored or self.compared is not None

    def _plot_curve(self, ax: Axes | None, label: str) -> Axes:
        ceiling = self.blocking if self.compared else self.scored
        return display.plot_precision_recall(
            self.sweep, ax=ax, label=label, mark=self.confusion, ceiling=ceiling
        )

    def _quality_sentence(self) -> str:
        taken = "taken as matches" if self.compared is None else "that the system accepted"
        if self.threshold is not None:
            where = "at distances up to" if self.sweep.distances else "at the threshold"
            taken = f"taken as matches {where} {self.threshold_words(self.threshold)}"
        is_chosen = self.threshold is not None and self.choice.threshold is None
        return wording.quality_sentence(self.confusion, taken, chosen_on_truth=is_chosen)

    def _one_to_one_sentence(self, after: Confusion) -> str:
        now, is_moved = self.confusion, after.threshold != self.threshold
        how = ", the best scores first" * self.scored
        how += f", and the threshold is moved to {self.threshold_words(after.threshold)}" * is_moved
        return (
            f"If each record keeps at most one link{how}, the "
            f"F-measure goes from {readable(now.f_measure)} to {readable(after.f_measure)}: false "
            f"matches from {now.fp:,} to {after.fp:,}, and true ones from {now.tp:,} to "
            f"{after.tp:,}."
        )

    def _at_threshold(self, sweep: Sweep | None) -> Confusion | None:
        threshold = self.confusion.threshold
        if sweep is None:
            return None
        return sweep.all_accepted if threshold is None else sweep.at(threshold)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Systems(Ranked[LinkageResult]):
    """Several systems' results against one truth: a sequence of `LinkageResult`, as given.

    Attributes
    ----------
    ranking : list of int
        The systems' places, best F first.
    differences : tuple of Difference
        Each system against each other one, with 95% intervals from resampling entities.
    """

    template: ClassVar[str] = "linkage"
    results: tuple[LinkageResult, ...] = field()
    differences: tuple[Difference, ...] = ()

    @cached_property
    def at_equal_matches(self) -> dict[int, list[float]]:
        """Each system's TP when all predict the same number of matches; NaN if it scored fewer.

        F weights precision and recall by the number of predicted matches, so only then are two
        systems on one scale. The numbers are each system's own and that of the true matches.
        """
        own = (result.confusion.predicted_matches for result in self)
        numbers = sorted({*own, self[0].sweep.total_matches} - {0})
        return {n: [matches_among_top(result.sweep, n) for result in self] for n in numbers}

    def to_list(self) -> list[dict[str, Any]]:
        """What `--json` prints."""
        matches = self[0].sweep.total_matches
        return [
            parts
            | {
                "at_equal_matches": [
                    {
                        "predicted_matches": n,
                        "tp": tp[i],
                        "precision": tp[i] / n,
                        "recall": ratio(tp[i], matches),
                    }
                    for n, tp in self.at_equal_matches.items()
                ]
            }
            for i, parts in enumerate(super().to_list())
        ]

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

    def findings(self) -> list[str]:
        """Of several systems a comparison, and then a paragraph for each of the first two."""
        if len(self) == 1:
            return [*self[0].findings(), *self.notes]
        found = [f"{self[at].name}: {' '.join(self[at].findings())}" for at in self.ranking[:2]]
        if self[0].total_matches:
            areas = {result.name: result.average_precision for result in self}
            found.insert(0, wording.ranking_sentence(areas))
        return [*self._lead_sentences(), *found, *self.remarks()]

    def remarks(self) -> tuple[str, ...]:
        if len(self) == 1:
            return self.notes
        rules = self._ranks_with([result.threshold_source for result in self])
        said = [f"Threshold{ranks}: {rule}." for rule, ranks in rules.items()]
        if self.differences and (self[0].closure or self[0].one_to_one):
            said.append("Ranks and intervals are of the pairs as scored, not of clusters or links.")
        return (*said, *super().remarks())

    def tables(self) -> list[Section]:
        """Every table that has something to show, the measures that matter first."""
        space = Section.side_by_side("Comparison space", {"": _space_rows(self[0])})
        tables = _tables_of_one(self[0]) if len(self) == 1 else self._tables_of_several()
        return [table for table in (space, *tables) if table.rows]

    def _ranked_by(self) -> tuple[str, str, list[float]]:
        rule = self[0].choice
        return "f_beta", rule.f_name, [result.f_beta(rule.beta) for result in self]

    def _tables_of_several(self) -> list[Section]:
        each, equal = self._by_system, self.at_equal_matches
        leading = (self[at].confusion.predicted_matches for at in self.ranking[:2])
        numbers = sorted({*leading, self[0].total_matches} - {0})
        return [
            each("Quality", lambda r: _cells(r, r.confusion) | {"AP": r.average_precision}),
            self._differences_table(),
            each("Counts", lambda r: {"TP": r.tp, "FP": r.fp, "FN": r.fn}),
            Section(
                "Precision at equal predicted matches",
                [f"{n:,}" for n in numbers],
                {k: [equal[n][at] / n for n in numbers] for at, k in self._labels().items()},
            ),
            each("At the best threshold", lambda r: _cells(r, r._best_beside)),
            each(_ONE_LINK, lambda r: _cells(r, r.one_to_one)),
            each(_CLOSED, lambda r: _cells(r, r.closure)),
            each("Closure at its best", _closure_cells),
            each("With blocking", lambda r: _cells(r, r.blocked)),
            each("Clerical review", _review_cells),
            *self._group_tables(),
            each("Blocking and filtering", _blocking_cells),
            each("Inflated by true negatives", lambda r: {"TN": r.tn, "Accuracy": r.accuracy}),
            self._input_table(lambda r: wording.input_rows(r.columns, r.untidy)),
        ]


def _tables_of_one(result: LinkageResult) -> list[Section]:
    def table(title: str, rows: wording.Rows) -> Section:
        return Section.side_by_side(title, {"": rows})

    return [
        table("Quality", _quality_rows(result)),
        table("At the best threshold", _rows_at(result, result._best_beside)),
        table(_ONE_LINK, _rows_at(result, result.one_to_one)),
        table(_CLOSED, _rows_beside(result, result.closure_sweep)),
        table("With blocking", _rows_beside(result, result.blocked_sweep)),
        table("Clerical review", _review_rows(result)),
        *group_tables(result.groups),
        table("Blocking and filtering", wording.blocking_rows(result.blocking)),
        Section(
            "Each blocking key alone",
            [BLOCKING_MEASURES[name] for name in _PER_KEY],
            {key: [getattr(cost, n) for n in _PER_KEY] for key, cost in result.key_costs.items()},
        ),
        table("Inflated by true negatives", _inflated_rows(result)),
        table("Input", wording.input_rows(result.columns, result.untidy)),
    ]


def _cells(result: LinkageResult, matrix: Confusion | None) -> wording.Rows:
    """One system's row in a table of several."""
    if matrix is None:
        return {}
    reach = "<= " * (result.sweep.distances and matrix.threshold is not None)
    return {
        "Threshold": reach + result.threshold_text(matrix.threshold),
        "Precision": matrix.precision,
        "Recall": matrix.recall,
        result.choice.f_name: matrix.f_beta(result.choice.beta),
    }


def _closure_cells(result: LinkageResult) -> wording.Rows:
    closed = result.closure_sweep if result.scored else None
    return _cells(result, closed.best(result.choice.beta) if closed else None)


def _blocking_cells(result: LinkageResult) -> wording.Rows:
    kept = result.blocking
    return {
        "Candidates": kept.candidates,
        "Matches lost": kept.matches_lost,
        "Completeness": kept.pairs_completeness,
    }


def _review_cells(result: LinkageResult) -> wording.Rows:
    if (band := result.review) is None:
        return {}
    upper, lower = map(result.threshold_text, (band.upper, band.lower))
    return {
        "Accept at": upper,
        "Review to": lower,
        "Accepted": band.accepted,
        "To review": band.to_review,
    }


def _space_rows(result: LinkageResult) -> wording.Rows:
    return {
        "Mode": f"{result.mode} ({wording.MODE_MEANINGS[result.mode]})",
        "Records": " + ".join(map(readable, result.records)) or 0,
        "Record pairs": result.sweep.total_pairs,
        "True matches": result.sweep.total_matches,
    }


def _quality_rows(result: LinkageResult) -> wording.Rows:
    rows: wording.Rows = {"Threshold": result.threshold_words(result.threshold)}
    if result.sweep.distances and result.threshold is not None:
        rows["Threshold"] = f"distance <= {rows['Threshold']}"
    rows["Threshold rule"] = result.threshold_source
    if result.resolution is not None:
        rows["Thresholds in steps of"] = result.resolution
    rows |= wording.measure_rows(result.confusion, result.choice)
    rows["Average precision"] = result.average_precision
    rows |= wording.count_rows(result.confusion)
    if result.compared is None or result.threshold is not None:
        label = "FN too distant" if result.sweep.distances else "FN scored too low"
        rows[label] = result.fn - result.rejected - result.never_compared
    if result.compared is not None:
        rows["FN rejected"] = result.rejected
    return rows | {"FN not among the pairs": result.never_compared}


def _rows_at(result: LinkageResult, matrix: Confusion | None) -> wording.Rows:
    """The quality at a threshold that may be another than the result's."""
    if matrix is None:
        return {}
    rows = {"Threshold": result.threshold_words(matrix.threshold)}
    return rows | wording.measure_rows(matrix, result.choice) | wording.count_rows(matrix)


def _rows_beside(result: LinkageResult, sweep: Sweep | None) -> wording.Rows:
    """The quality of another sweep at the result's threshold, and at its own best."""
    if sweep is None or (matrix := result._at_threshold(sweep)) is None:
        return {}
    rows = wording.measure_rows(matrix, result.choice) | wording.count_rows(matrix)
    if result.scored:
        best = sweep.best(result.choice.beta)
        rows[f"Best {result.choice.f_name} at any threshold"] = best.f_beta(result.choice.beta)
        rows["That threshold"] = result.threshold_words(best.threshold)
    return rows


def _review_rows(result: LinkageResult) -> wording.Rows:
    if (band := result.review) is None:
        return {}
    reach = "up to" if result.sweep.distances else "from"
    return {
        f"Accept {reach}": result.threshold_words(band.upper),
        f"Review {reach}": result.threshold_words(band.lower),
        "Pairs accepted": band.accepted,
        "False matches among them": band.false_accepted,
        "Pairs to review": band.to_review,
        "True matches among them": band.matches_in_review,
        "True matches missed": band.matches_missed,
    }


def _inflated_rows(result: LinkageResult) -> wording.Rows:
    rows = wording.inflated_rows(result.confusion)
    if result.entity_space:
        rows |= wording.inflated_rows(result.entity_space, ", entity space")
    return rows
