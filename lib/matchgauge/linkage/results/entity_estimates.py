"""What a sample of whole entities gives: estimates, each with its interval."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from matchgauge import display
from matchgauge.display import wording
from matchgauge.display.text import Result, Section, readable
from matchgauge.formulas import (
    BLOCKING_MEASURES,
    COUNTS,
    MEASURES,
    Bounded,
    EntityDesign,
    Mode,
    Partners,
    ratio,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_SHARES = ("precision", "recall", "f_measure")
_COUNTS = {
    "tp": "Matches found (TP)",
    "fp": "False matches (FP)",
    "fn": "Missed matches (FN)",
    "total_matches": "True matches",
}
_DESIGNS = {"records": "those of random records", "entities": "each equally likely to be drawn"}
_NOTABLE_SHARE = 0.01


class EstimatedScores(NamedTuple):
    precision: float
    recall: float
    f_measure: float


@dataclass(frozen=True, kw_only=True)
class EntitySample:
    """How the truth was drawn, and how far it reaches."""

    design: EntityDesign
    entities: int
    labelled_records: int
    records: int
    largest_entity: int
    unreached_matches: int  # predicted ones, in strata that have no labelled record

    @classmethod
    def of(cls, sample: Partners, rest: Partners, design: EntityDesign) -> EntitySample:
        sizes = np.bincount(sample.entity, sample.records)
        return cls(
            design=design,
            entities=sizes.size,
            labelled_records=int(sizes.sum()),
            records=int(sizes.sum() + rest.records.sum()),
            largest_entity=int(sizes.max()),
            unreached_matches=int(rest.known[0] @ ~np.isin(rest.stratum, sample.stratum)),
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class _FromEntities(Result):
    template: ClassVar[str] = "entities"
    sample: EntitySample
    estimates: dict[str, Bounded]
    predicted_matches: int
    columns: dict[str, str] = field(default_factory=dict)
    untidy: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {name: (each.low, each.high) for name, each in self.estimates.items()}

    def remarks(self) -> tuple[str, ...]:
        if self.sample.labelled_records == self.sample.records:
            whole = "Every record is labelled, so these are exact. A sample needs the output for"
            return (*self.notes, f"{whole} all records, and not only for its own.")
        notes = list(self.notes)
        if (unreached := self.sample.unreached_matches) > _NOTABLE_SHARE * self.predicted_matches:
            notes.append(
                f"About {unreached:,} of the predicted matches join records with more, or fewer, "
                "partners than any in the sample. The intervals allow for all or none of them "
                "being right; the estimates only guess. A larger sample would tell."
            )
        if self.sample.largest_entity == 1 and self.predicted_matches:
            notes.append(
                "Every sampled entity has one record, so each predicted match with it counts as "
                "false. If the entities' other records are not yet in the truth, add them first."
            )
        return tuple(notes)

    def _values(self, prefix: str, *names: str) -> dict[str, float | None]:
        """None for what a sample does not give."""
        found = {name: self.estimates.get(prefix + name) for name in names}
        return {name: each and each.value for name, each in found.items()}

    def _described(self, *untidy: str) -> dict[str, Any]:
        return {
            "predicted_matches": self.predicted_matches,
            "intervals": {name: list(bounds) for name, bounds in self.intervals.items()},
            "sample": asdict(self.sample),
            "columns": self.columns,
            "untidy": dict.fromkeys(untidy, 0) | self.untidy,
            "notes": list(self.remarks()),
        }

    def _tables(self, estimated: dict[str, dict[str, str]], exact: wording.Rows) -> list[Section]:
        """`estimated` has, for each table, the label of each estimate."""
        tables = [
            Section(
                title,
                ["Estimate", "95% interval"],
                {v: [self.estimates[k].value, self.intervals[k]] for k, v in labels.items()},
            )
            for title, labels in estimated.items()
        ]
        sample = {
            "Whole entities": f"{self.sample.entities:,}, {_DESIGNS[self.sample.design]}",
            "Their records": f"{self.sample.labelled_records:,} of {self.sample.records:,}",
            "Largest entity seen": self.sample.largest_entity,
        }
        used = wording.input_rows(self.columns, self.untidy)
        parts = {"Known exactly": exact, "Sample": sample, "Input": used}
        return tables + [Section.side_by_side(k, {"": rows}) for k, rows in parts.items() if rows]

    def _stated(self, name: str) -> str:
        value, *bounds = self.estimates[name]
        return f"{readable(value)} (95% interval {readable(bounds)})"

    def _scores(self, prefix: str = "") -> str:
        precision, recall, f_measure = (self._stated(prefix + name) for name in _SHARES)
        return f"precision was {precision}, recall {recall} and the F-measure {f_measure}"

    def _statement(self, found: str) -> list[str]:
        sample = self.sample
        return [
            f"We resolved {sample.entities:,} whole entities, {_DESIGNS[sample.design]}; they hold "
            f"{sample.labelled_records:,} of the {sample.records:,} records. {found}",
            "Entities were weighted by their chance of being drawn, and records were stratified "
            "afterwards by their number of predicted partners, which is known for all. Intervals "
            "come from the variance between entities, widened for one unseen entity. They assume "
            "that the entities were resolved without error, and that the system has scattered "
            f"none much larger than the largest seen, of size {sample.largest_entity:,}.",
            *self.remarks(),
        ]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClusterEstimate(_FromEntities):
    """A clustering's measures, estimated from the whole entities of a sample.

    Attributes
    ----------
    pairwise, b_cubed
        Each with an estimated `precision`, `recall` and `f_measure`.
    intervals : dict
        The 95% interval of each, under a name such as "pairwise.precision".
    estimates : dict
        The same with each `value`, also for counts such as "pairwise.fn".

    Examples
    --------
    >>> import matchgauge as mg
    >>> result = mg.estimate_clusters([1, 1, 1, 1], ["a", "a", None, None], sample="entities")
    >>> [round(6 * bound) for bound in result.intervals["pairwise.precision"]]
    [1, 2]
    """

    predicted: dict[str, int]  # clusters, singletons and largest

    @property
    def pairwise(self) -> EstimatedScores:
        return EstimatedScores(*(self.estimates[f"pairwise.{name}"].value for name in _SHARES))

    @property
    def b_cubed(self) -> EstimatedScores:
        return EstimatedScores(*(self.estimates[f"b_cubed.{name}"].value for name in _SHARES))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. What the sample cannot give is None."""
        return {
            "records": self.sample.records,
            "pairwise": self._values("pairwise.", *COUNTS, *MEASURES, "total_matches"),
            "b_cubed": self.b_cubed._asdict(),
            "exact": dict.fromkeys([*_SHARES, "identical"]),
            "true": dict.fromkeys([*self.predicted, "split"]),
            "predicted": {**self.predicted, "mixed": None},
        } | self._described("missing_records", "unlabelled_records", "repeated_records")

    def to_frame(self) -> pd.DataFrame:
        """The measures and their bounds, with a row for each way of counting."""
        import pandas as pd

        rows = {way: _flat(self.estimates, _SHARES, f"{way}.") for way in ("pairwise", "b_cubed")}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("measure")

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each measure with its interval."""
        return display.plot_intervals(
            {v: self.estimates[k] for k, v in self._shares.items()}, ax=ax
        )

    def findings(self) -> list[str]:
        """A statement for a methods section."""
        return self._statement(
            f"Over the {self.predicted_matches:,} pairs that share a cluster, estimated pairwise "
            f"{self._scores('pairwise.')}. Estimated B-cubed {self._scores('b_cubed.')}."
        )

    def tables(self) -> list[Section]:
        counts = {f"pairwise.{name}": label for name, label in _COUNTS.items()}
        exact = {name.capitalize(): count for name, count in self.predicted.items()}
        exact["Pairs that share a cluster"] = self.predicted_matches
        return self._tables({"Quality": self._shares, "Record pairs": counts}, exact)

    @property
    def _shares(self) -> dict[str, str]:
        ways = {"pairwise": "Pairwise", "b_cubed": "B-cubed"}
        names = dict(zip(_SHARES, ("precision", "recall", "F-measure"), strict=True))
        return {f"{way}.{k}": f"{ways[way]} {name}" for way in ways for k, name in names.items()}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EntityEstimate(_FromEntities):
    """The measures of scored pairs, estimated from the whole entities of a sample.

    Attributes
    ----------
    precision, recall, f_measure
        Estimates at the `threshold`. Recall counts the matches that blocking lost.
    intervals : dict
        The 95% interval of each, and of such as "fn" and "blocking.pairs_completeness".
    estimates : dict
        The same with each `value`.

    Examples
    --------
    >>> import matchgauge as mg
    >>> pairs = {"id_l": ["a", "b"], "id_r": ["b", "c"], "score": [0.9, 0.8]}
    >>> truth = {"id": ["a", "b"], "entity": [1, 1]}
    >>> mg.evaluate_linkage(pairs, truth, sample="records", records=9, threshold=0.5).precision
    0.5
    """

    name: str
    mode: Mode
    records: tuple[int, ...]  # in each source, or in all
    total_pairs: int | None
    candidates: int
    threshold: float | None
    threshold_source: str
    beta: float
    distances: bool
    # Each threshold that was tried, with its predicted matches and its estimates.
    by_threshold: tuple[tuple[float, int, dict[str, Bounded]], ...]
    errors: Any = None  # a frame of those with a labelled record; never saved or reported

    @property
    def precision(self) -> float:
        return self.estimates["precision"].value

    @property
    def recall(self) -> float:
        return self.estimates["recall"].value

    @property
    def f_measure(self) -> float:
        return self.estimates["f_measure"].value

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. What the sample cannot give is None."""
        settings = "name", "mode", "total_pairs", "threshold", "threshold_source", "beta"
        others = "total_matches", "f_beta", "never_compared", "average_precision", "entity_space"
        blocking = self._values("blocking.", *BLOCKING_MEASURES) | {"candidates": self.candidates}
        if self.total_pairs is not None:
            blocking["pairs_removed"] = removed = self.total_pairs - self.candidates
            blocking["reduction_ratio"] = ratio(removed, self.total_pairs)
        return (
            {name: getattr(self, name) for name in settings}
            | self._values("", *COUNTS, *MEASURES, *others)
            | {"records": list(self.records), "blocking": blocking}
            | ({"distances": True} if self.distances else {})
            | self._described(*wording.PAIR_UNTIDY)
        )

    def to_frame(self) -> pd.DataFrame:
        """The measures and their bounds at each threshold that was tried."""
        import pandas as pd

        tried = self.by_threshold or [(self.threshold, self.predicted_matches, self.estimates)]
        return pd.DataFrame(
            {"threshold": threshold, "predicted_matches": matches} | _flat(found, _SHARES)
            for threshold, matches, found in tried
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each measure with its interval."""
        return display.plot_intervals(
            {v: self.estimates[k] for k, v in self._shares.items()}, ax=ax
        )

    def plot_thresholds(self, ax: Axes | None = None) -> Axes:
        """The measures against the threshold, each in the band of its intervals."""
        return display.plot_bands(self.to_frame(), _SHARES, mark=self.threshold, ax=ax)

    def findings(self) -> list[str]:
        """A statement for a methods section."""
        where = "at distances up to" if self.distances else "at the threshold"
        where = (
            "" if self.threshold is None else f" {where} {wording.threshold_text(self.threshold)}"
        )
        return self._statement(
            f"For the {self.predicted_matches:,} pairs taken as matches{where}, estimated "
            f"{self._scores()}. Recall counts the true matches that are not among the pairs: the "
            f"{self.candidates:,} candidate pairs hold a share of "
            f"{self._stated('blocking.pairs_completeness')} of all true matches."
        )

    def remarks(self) -> tuple[str, ...]:
        caveat = "The threshold was chosen on this sample, which flatters the estimates a little."
        return (*[caveat] * self.threshold_source.endswith("sample"), *super().remarks())

    def tables(self) -> list[Section]:
        threshold = wording.threshold_text(self.threshold)
        exact = {
            "Mode": f"{self.mode} ({wording.MODE_MEANINGS[self.mode]})",
            "Greatest distance" if self.distances else "Threshold": threshold,
            "Threshold rule": self.threshold_source,
            "Predicted matches": self.predicted_matches,
            "Candidate pairs": self.candidates,
        }
        counts = _COUNTS | {"never_compared": "FN not among the pairs"}
        return self._tables({"Quality": self._shares, "Record pairs": counts}, exact)

    @property
    def _shares(self) -> dict[str, str]:
        return (
            {name: MEASURES[name] for name in _SHARES}
            | ({"f_beta": f"F{self.beta:g}"} if self.beta != 1 else {})
            | {"blocking.pairs_completeness": BLOCKING_MEASURES["pairs_completeness"]}
        )


def _flat(found: dict[str, Bounded], names: tuple[str, ...], prefix: str = "") -> dict[str, float]:
    ends = "", "_low", "_high"
    return {n + end: x for n in names for end, x in zip(ends, found[prefix + n], strict=True)}
