"""What a sample of whole entities gives: estimates, each with its interval."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from matchgauge import display
from matchgauge.display import wording
from matchgauge.display.estimates import (
    AtThreshold,
    Estimated,
    Estimates,
    band,
    flat,
    listed,
    value_of,
)
from matchgauge.display.groups import GroupEstimate, group_notes, group_sentences, group_tables
from matchgauge.display.text import Section, listings
from matchgauge.errors import option
from matchgauge.formulas import (
    BLOCKING_MEASURES,
    COUNTS,
    MEASURES,
    EntityDesign,
    EntityDraw,
    Mode,
    Partners,
    Scores,
    ThresholdRule,
    ratio,
)
from matchgauge.linkage.results.base import FromRecords
from matchgauge.linkage.results.ranking import One, Ranked
from matchgauge.linkage.sampled.resolution import Resolution

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_SHARES = {"precision": "precision", "recall": "recall", "f_measure": "F-measure"}
_WAYS = {"pairwise": "Pairwise", "b_cubed": "B-cubed"}
_COUNTS = wording.COUNT_LABELS | {"total_matches": "True matches"}
_DESIGNS = {"records": "those of random records", "entities": "each equally likely to be drawn"}
_NOTABLE_SHARE = 0.01


@dataclass(frozen=True, kw_only=True)
class EntitySample:
    """How the truth was drawn, and how far it reaches."""

    design: EntityDesign
    entities: int
    labelled_records: int
    records: int
    largest_entity: int
    unreached_matches: int  # predicted ones, in strata that have no labelled record
    crowded_matches: int = 0  # those of records with far more partners than any entity has
    max_entity: int | None = None  # as the user gave it
    totals: Literal["known", "sample"] | None = None  # None in a result of version 0.2.0
    resolution: Resolution | None = None

    @classmethod
    def of(cls, draw: EntityDraw, pairs: Partners, resolution: Resolution | None) -> EntitySample:
        rest = pairs.where((pairs.entity < 0) & draw.is_scaled)
        is_unreached = ~np.isin(rest.stratum, pairs.stratum[pairs.entity >= 0])
        return cls(
            design=draw.design,
            entities=draw.sizes.size,
            labelled_records=int(draw.sizes.sum()),
            records=draw.records,
            largest_entity=int(draw.sizes.max()),
            unreached_matches=rest.where(is_unreached).pairs,
            crowded_matches=rest.where(rest.open >= 2 * draw.largest).pairs,
            max_entity=draw.max_entity,
            totals="known" if draw.is_scaled else "sample",
            resolution=resolution,
        )

    def rows(self) -> wording.Rows:
        return {
            "Whole entities": f"{self.entities:,}, {_DESIGNS[self.design]}",
            "Their records": f"{self.labelled_records:,} of {self.records:,}",
            "Largest entity seen": self.largest_entity,
        }

    def drawn(self) -> str:
        """How the entities were drawn and resolved."""
        said = [
            f"We resolved {self.entities:,} whole entities, {_DESIGNS[self.design]}; they hold "
            f"{self.labelled_records:,} of the {self.records:,} records."
        ]
        if not (self.resolution and self.resolution.searched):
            said.append(
                "Their members were found by other means than matchgauge's search. Partners that "
                "were overlooked flatter recall and understate precision."
            )
        return " ".join([*said, *(self.resolution.sentences() if self.resolution else ())])

    def method(self) -> str:
        """How the estimates and their intervals follow, and what they assume."""
        scaling = (
            "and not scaled to the totals of these records, so no counts are given"
            if self.totals == "sample"
            else "and records were stratified afterwards by their number of predicted partners, "
            "which is known for all"
        )
        intervals = (
            "Intervals follow Fay and Feuer (1997): they come from the variance between entities, "
            "with one more draw added where it moves the measure most."
            if self.totals
            else "The intervals are those of matchgauge 0.2.0, which had calibrated constants; "
            "estimate again from the sheet for today's."
        )
        if (left := self.resolution) and left.unsure + left.passed_over + left.doubtful:
            intervals += " They allow for any answer where the sheet is unsure or has a gap."
        assumed = (
            f"They assume that no entity has more than {self.max_entity:,} records."
            if self.max_entity
            else "Those of pairwise recall and F, and of the missed and the true matches, assume "
            "that the system has split no entity larger than the largest in the sample, of size "
            f"{self.largest_entity:,}."
        )
        return (
            f"Entities were weighted by their chance of being drawn, {scaling}. {intervals} "
            f"{assumed}"
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class _FromEntities(Estimated, FromRecords):
    """What the estimates for clusters and for pairs share."""

    template = "entities"
    _heading = "Estimate"
    sample: EntitySample
    estimates: Estimates
    predicted_matches: int
    name: str = ""
    groups: tuple[GroupEstimate, ...] = ()

    @abstractmethod
    def _found(self) -> str:
        """The estimates, in words."""

    @abstractmethod
    def _shares(self) -> dict[str, str]:
        """The label of each estimate of quality, by its name."""

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each measure with its interval."""
        rows = {label: self.estimates[name] for name, label in self._shares().items()}
        return display.plot_intervals(rows, ax=ax)

    def remarks(self) -> list[str]:
        to_mend = self.sample.resolution.remarks() if self.sample.resolution else []
        notes = [*self.notes, *to_mend, *group_notes(self.groups)]
        if self.sample.labelled_records == self.sample.records:
            return [
                *notes,
                "Every record is labelled, so these are exact. A sample needs the output for all "
                "records, and not only for its own.",
            ]
        notable = _NOTABLE_SHARE * self.predicted_matches
        if self.sample.crowded_matches > notable and not self.sample.max_entity:
            notes.append(
                f"To narrow the pairwise intervals, give {option('max_entity')} with the most "
                "records that one entity can have; a generous guess will do. The largest in the "
                f"sample has {self.sample.largest_entity:,}, but {self.sample.crowded_matches:,} "
                f"of the {self.predicted_matches:,} predicted matches join records with at least "
                "twice as many partners. No sample can rule out a giant entity among those, so "
                "the upper bounds allow for one."
            )
        if self.sample.unreached_matches > notable:
            notes.append(
                f"About {self.sample.unreached_matches:,} of the {self.predicted_matches:,} "
                "predicted matches join records with more, or fewer, partners than any in the "
                "sample. The estimates only guess at those, and the intervals allow for that. A "
                "larger sample would tell."
            )
        if self.sample.largest_entity == 1 and self.predicted_matches:
            notes.append(
                "Every sampled entity has one record, so each predicted match with it counts as "
                "false. If the entities' other records are not yet in the truth, add them first."
            )
        return notes

    def _values(self, prefix: str, *names: str) -> dict[str, float | None]:
        """None for what a sample does not give."""
        found = {name: self.estimates.get(prefix + name) for name in names}
        return {name: each and each.value for name, each in found.items()}

    def _described(self, *untidy: str) -> dict[str, Any]:
        groups = {"groups": [group.to_dict() for group in self.groups]} if self.groups else {}
        return groups | {
            "predicted_matches": self.predicted_matches,
            "intervals": listed(self.intervals),
            "sample": asdict(self.sample),
            **self._input_dict(*untidy),
        }

    def _sections(self, counts: dict[str, str], exact: wording.Rows) -> list[Section]:
        """`counts` has the label of each estimated count, and `exact` the rows of known values."""
        return [
            self._table("Quality", self._shares()),
            self._table("Record pairs", {} if self.sample.totals == "sample" else counts),
            *group_tables(self.groups),
            *listings(
                {"Known exactly": exact, "Sample": self.sample.rows(), "Input": self.input_rows()}
            ),
        ]

    def _scores(self, prefix: str = "") -> str:
        precision, recall, f_measure = (self._stated(prefix + name) for name in _SHARES)
        return f"precision was {precision}, recall {recall} and the F-measure {f_measure}"

    def paragraphs(self) -> list[str]:
        sample = self.sample
        return [sample.drawn(), self._found(), *group_sentences(self.groups), sample.method()]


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
    groups : tuple of GroupEstimate
        The pairwise measures, and B-cubed, for each group that was asked for.

    Examples
    --------
    >>> import matchgauge as mg
    >>> result = mg.estimate_clusters([1, 1, 1, 1], ["a", "a", None, None], sample="entities")
    >>> [round(6 * bound) for bound in result.intervals["pairwise.precision"]]
    [1, 2]
    """

    predicted: dict[str, int]  # clusters, singletons and largest

    @property
    def pairwise(self) -> Scores:
        return self._way("pairwise")

    @property
    def b_cubed(self) -> Scores:
        return self._way("b_cubed")

    def _way(self, way: str) -> Scores:
        return Scores(*(self.estimates[f"{way}.{name}"].value for name in ("precision", "recall")))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. What the sample cannot give is None."""
        return {
            "records": self.sample.records,
            "pairwise": self._values("pairwise.", *COUNTS, *MEASURES, "total_matches"),
            "b_cubed": self.b_cubed.to_dict(),
            "exact": dict.fromkeys([*_SHARES, "identical"]),
            "true": dict.fromkeys([*self.predicted, "split"]),
            "predicted": {**self.predicted, "mixed": None},
        } | self._described(*wording.CLUSTER_UNTIDY)

    def to_frame(self) -> pd.DataFrame:
        """The measures and their bounds, with a row for each way of counting."""
        import pandas as pd

        rows = {way: flat(self.estimates, _SHARES, f"{way}.") for way in _WAYS}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("measure")

    def _found(self) -> str:
        return (
            f"Over the {self.predicted_matches:,} pairs that share a cluster, estimated pairwise "
            f"{self._scores('pairwise.')}. Estimated B-cubed {self._scores('b_cubed.')}."
        )

    def sections(self) -> list[Section]:
        counts = {f"pairwise.{name}": label for name, label in _COUNTS.items()}
        exact = {name.capitalize(): count for name, count in self.predicted.items()}
        exact["Pairs that share a cluster"] = self.predicted_matches
        return self._sections(counts, exact)

    def _shares(self) -> dict[str, str]:
        return {
            f"{way}.{name}": f"{title} {label}"
            for way, title in _WAYS.items()
            for name, label in _SHARES.items()
        }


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
    groups : tuple of GroupEstimate
        The same for each group that was asked for.

    Examples
    --------
    >>> import matchgauge as mg
    >>> pairs = {"id_l": ["a", "b"], "id_r": ["b", "c"], "score": [0.9, 0.8]}
    >>> truth = {"id": ["a", "b"], "entity": [1, 1]}
    >>> mg.evaluate_linkage(pairs, truth, sample="records", records=9, threshold=0.5).precision
    0.5
    """

    mode: Mode
    records: tuple[int, ...]  # in each source, or in all
    total_pairs: int | None
    candidates: int
    threshold: float | None
    threshold_source: str
    beta: float
    distances: bool
    by_threshold: tuple[AtThreshold, ...]  # each that was tried
    chosen_on_sample: bool = False  # the threshold is the best of those

    precision = value_of("precision")
    recall = value_of("recall")
    f_measure = value_of("f_measure")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. What the sample cannot give is None."""
        settings = "name", "mode", "total_pairs", "threshold", "threshold_source", "beta"
        others = "total_matches", "f_beta", "never_compared", "average_precision", "entity_space"
        blocking = self._values("blocking.", *BLOCKING_MEASURES) | {"candidates": self.candidates}
        if self.total_pairs is not None:
            blocking["pairs_removed"] = removed = self.total_pairs - self.candidates
            blocking["reduction_ratio"] = ratio(removed, self.total_pairs)
        parts = {name: getattr(self, name) for name in settings}
        parts |= self._values("", *COUNTS, *MEASURES, *others)
        parts |= {"records": list(self.records), "blocking": blocking}
        if self.distances:
            parts["distances"] = True
        return parts | self._described(*wording.PAIR_UNTIDY)

    def to_frame(self) -> pd.DataFrame:
        """The measures and their bounds at each threshold that was tried."""
        import pandas as pd

        only: Any = self.threshold, self.predicted_matches, self.estimates
        return pd.DataFrame(band(self.by_threshold or [only], _SHARES))

    def plot_thresholds(self, ax: Axes | None = None) -> Axes:
        """The measures against the threshold, each in the band of its intervals."""
        labels = {name: MEASURES[name] for name in _SHARES}
        return display.plot_bands(self.to_frame(), labels, mark=self.threshold, ax=ax)

    def _found(self) -> str:
        taken = "taken as matches"
        if self.threshold is not None:
            taken = wording.taken_at(wording.threshold_text(self.threshold), self.distances)
        return (
            f"For the {self.predicted_matches:,} pairs {taken}, estimated "
            f"{self._scores()}. Recall counts the true matches that are not among the pairs: the "
            f"{self.candidates:,} candidate pairs hold a share of "
            f"{self._stated('blocking.pairs_completeness')} of all true matches."
        )

    def remarks(self) -> list[str]:
        caveat = "The threshold was chosen on this sample, which flatters the estimates a little."
        return [caveat, *super().remarks()] if self.chosen_on_sample else super().remarks()

    def sections(self) -> list[Section]:
        threshold = wording.threshold_text(self.threshold)
        exact = {
            "Mode": wording.mode_text(self.mode),
            "Greatest distance" if self.distances else "Threshold": threshold,
            "Threshold rule": self.threshold_source,
            "Predicted matches": self.predicted_matches,
            "Candidate pairs": self.candidates,
        }
        counts = _COUNTS | {"never_compared": "FN not among the pairs"}
        return self._sections(counts, exact)

    def _shares(self) -> dict[str, str]:
        shares = {name: MEASURES[name] for name in _SHARES}
        if self.beta != 1:
            shares["f_beta"] = f"F{self.beta:g}"
        return shares | {"blocking.pairs_completeness": BLOCKING_MEASURES["pairs_completeness"]}


class _RankedEstimates(Ranked[One]):
    """Several systems' estimates from one sample of entities."""

    template = "entities"

    @staticmethod
    def rows_of(result: One) -> tuple[dict[str, wording.Rows], dict[str, wording.Rows]]:
        quality = {
            label: {
                "Estimate": result.estimates[name].value,
                "95% interval": result.intervals[name],
            }
            for name, label in result._shares().items()
        }
        known: wording.Rows = {"Predicted matches": result.predicted_matches}
        if isinstance(result, EntityEstimate):
            side = "Greatest distance" if result.distances else "Threshold"
            known[side] = wording.threshold_text(result.threshold)
        return quality, {"Known exactly": known}

    def sections(self) -> list[Section]:
        """The differences come first, since overlapping intervals do not show a tie."""
        first, differences, *others = super().sections()
        return [differences, first, *others, *listings({"Sample": self[0].sample.rows()})]

    def paragraphs(self) -> list[str]:
        sample = self[0].sample
        leaders = (
            " ".join([f"{self[at].name}:", *self[at].paragraphs()[1:-1]]) for at in self.ranking[:2]
        )
        paired = "Differences are paired: each rests on the pairs on which two systems differ."
        return [*self._comparison(), sample.drawn(), *leaders, f"{sample.method()} {paired}"]

    def to_frame(self) -> pd.DataFrame:
        """Each system's frame, one below another, with a `system` column."""
        frames = [result.to_frame() for result in self]
        return self._stacked([each.reset_index(drop=not each.index.name) for each in frames])

    def plot(self, ax: Axes | None = None) -> Any:
        """How far each system is behind the first."""
        return self.plot_differences(ax) if len(self) > 1 else self[0].plot(ax)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClusterEstimates(_RankedEstimates[ClusterEstimate]):
    """Several systems' clusters against one sample: a sequence of `ClusterEstimate`, as given.

    Attributes
    ----------
    ranking : list of int
        The systems' places, best estimated pairwise F first.
    differences : tuple of Difference
        Each system against each other one in the pairwise measures, with paired 95% intervals.

    Examples
    --------
    >>> import matchgauge as mg
    >>> systems = {"a": [1, 1, 1, 1], "b": [1, 1, 2, 3]}
    >>> mg.estimate_clusters(systems, ["E", "E", None, None], sample="entities").ranking
    [1, 0]
    """

    results: tuple[ClusterEstimate, ...]

    def _ranked_by(self) -> tuple[str, str, list[float]]:
        return "f_measure", "Pairwise F", [result.pairwise.f_measure for result in self]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EntityEstimates(_RankedEstimates[EntityEstimate]):
    """Several systems' pairs against one sample: a sequence of `EntityEstimate`, as given.

    Attributes
    ----------
    ranking : list of int
        The systems' places, best estimated F first.
    differences : tuple of Difference
        Each system against each other one, with paired 95% intervals.

    Examples
    --------
    >>> import matchgauge as mg
    >>> files = ["data/examples/pairs.csv", "data/examples/pairs-rival.csv"]
    >>> systems = mg.evaluate_linkage(files, "data/examples/resolved.csv", threshold=0.6)
    >>> [each.measure for each in systems.differences if each.system == 0]
    ['precision', 'recall', 'f_measure', 'f_beta']
    """

    results: tuple[EntityEstimate, ...]

    def _ranked_by(self) -> tuple[str, str, list[float]]:
        name = ThresholdRule(beta=self[0].beta).f_name
        return "f_beta", name, [result.estimates["f_beta"].value for result in self]
