"""What an evaluation of clusters gives."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from matchgauge import display
from matchgauge.display import views, wording
from matchgauge.display.groups import Group, group_notes, group_sentences, group_tables
from matchgauge.display.text import Section, listings, readable
from matchgauge.display.wording import Rows
from matchgauge.formulas import Confusion, Contingency, Scores, Sizes
from matchgauge.linkage.results.base import FromRecords
from matchgauge.linkage.results.ranking import Ranked

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClusterResult(FromRecords):
    """A clustering's result.

    Attributes
    ----------
    pairwise, b_cubed, exact
        Three ways of counting, each with `precision`, `recall` and `f_measure`.
    table : Contingency
        The counts behind them.
    groups : tuple of Group
        The pairwise counts and measures, and B-cubed, for each group that was asked for.
    errors
        A frame of the false and missed matches, if asked for. It is never saved or reported.

    Examples
    --------
    >>> import matchgauge as mg
    >>> result = mg.evaluate_clusters([1, 1, 2, 2], [1, 1, 1, 1])
    >>> result.pairwise.precision, result.b_cubed.recall
    (1.0, 0.5)
    """

    template = "clusters"
    table: Contingency
    name: str = ""
    groups: tuple[Group, ...] = ()

    @property
    def pairwise(self) -> Confusion:
        return views.viewed(views.Confusion, self.table.pairwise)

    @property
    def b_cubed(self) -> Scores:
        return self.table.b_cubed

    @property
    def exact(self) -> Scores:
        return self.table.exact

    @property
    def measures(self) -> dict[str, Confusion | Scores]:
        return {"Pairwise": self.pairwise, "B-cubed": self.b_cubed, "Exact clusters": self.exact}

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        parts = {
            "records": self.table.true.records,
            "pairwise": self.pairwise.to_dict(),
            "b_cubed": self.b_cubed.to_dict(),
            "exact": self.exact.to_dict() | {"identical": self.table.identical},
            "true": _described(self.table.true, "split"),
            "predicted": _described(self.table.predicted, "mixed"),
            **self._input_dict(*wording.CLUSTER_UNTIDY),
        }
        if self.groups:
            parts["groups"] = [group.to_dict() for group in self.groups]
        return parts

    def to_frame(self) -> pd.DataFrame:
        """Precision, recall and F-measure, with a row for each way of counting."""
        import pandas as pd

        rows = [_scores(way) for way in self.measures.values()]
        index = pd.Index(["pairwise", "b_cubed", "exact"], name="measure")
        return pd.DataFrame(rows, index, ["precision", "recall", "f_measure"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The three measures side by side."""
        return display.plot_cluster_measures(self.measures, ax=ax)

    def plot_sizes(self, ax: Axes | None = None) -> Axes:
        """How many true and predicted clusters have each size."""
        return display.plot_cluster_sizes(self.table.true, self.table.predicted, ax=ax)

    def paragraphs(self) -> Iterator[str]:
        table, pairs = self.table, self.pairwise
        true, predicted = table.true, table.predicted
        if not true.records:
            yield "No record has a true label, so there is nothing to measure."
            return
        yield (
            f"The {true.records:,} records belong to {true.clusters.sum():,} entities and were put "
            f"in {predicted.clusters.sum():,} clusters, of which {table.identical:,} are exactly "
            f"right. Entities split over several clusters: {true.broken:,}. Clusters that mix "
            f"entities: {predicted.broken:,}."
        )
        yield (
            f"For the average record, a share of {readable(self.b_cubed.precision)} of its cluster "
            f"is its own entity, and {readable(self.b_cubed.recall)} of its entity is with it."
        )
        if not math.isnan(pairs.f_measure):
            yield (
                f"Of the {pairs.predicted_matches:,} pairs that share a cluster, {pairs.tp:,} are "
                f"true matches, out of {pairs.total_matches:,} in all: the pairwise F-measure is "
                f"{readable(pairs.f_measure)}. The largest cluster has size "
                f"{predicted.size.max():,}, and the largest entity {true.size.max():,}."
            )
        yield from group_sentences(self.groups)

    def remarks(self) -> list[str]:
        return [*self.notes, *group_notes(self.groups)]

    def sections(self) -> list[Section]:
        quality = {name: _scores(way) for name, way in self.measures.items()}
        sides = {
            title: {"Records": side.records, **_size_rows(side, "split or mixed")}
            for title, side in (("True", self.table.true), ("Predicted", self.table.predicted))
        }
        return [
            Section("Quality", ["Precision", "Recall", "F-measure"], quality),
            *listings({"Record pairs": wording.count_rows(self.pairwise)}),
            *group_tables(self.groups),
            Section.side_by_side("Clusters", sides),
            *listings({"Input": self.input_rows()}),
        ]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Clusterings(Ranked[ClusterResult]):
    """Several systems' clusters against one truth: a sequence of `ClusterResult`, as given.

    Attributes
    ----------
    ranking : list of int
        The systems' places, best pairwise F first.
    differences : tuple of Difference
        Each system against each other one in the pairwise measures, with 95% intervals.

    Examples
    --------
    >>> import matchgauge as mg
    >>> systems = mg.evaluate_clusters({"a": [1, 2, 3, 4], "b": [1, 1, 2, 3]}, [1, 1, 2, 2])
    >>> [systems[at].name for at in systems.ranking]
    ['b', 'a']
    """

    template = "clusters"
    results: tuple[ClusterResult, ...]

    def to_frame(self) -> pd.DataFrame:
        """The three ways of counting for each system, with a `system` column."""
        return self._stacked([result.to_frame().reset_index() for result in self])

    def plot(self, ax: Axes | None = None) -> Axes:
        """How far each system is behind the first."""
        return self.plot_differences(ax) if len(self) > 1 else self[0].plot(ax)

    @staticmethod
    def rows_of(result: ClusterResult) -> tuple[dict[str, Rows], dict[str, Rows]]:
        quality: dict[str, Rows] = {
            name: {"Precision": way.precision, "Recall": way.recall, "F": way.f_measure}
            for name, way in result.measures.items()
        }
        quality["Record pairs"] = wording.count_cells(result.pairwise)
        return quality, {"Clusters": _size_rows(result.table.predicted, "mixed")}

    def _ranked_by(self) -> tuple[str, str, list[float]]:
        return "f_measure", "Pairwise F", [result.pairwise.f_measure for result in self]


def _scores(way: Confusion | Scores) -> list[float]:
    return [way.precision, way.recall, way.f_measure]


def _size_rows(side: Sizes, broken: str) -> Rows:
    return {name.capitalize(): count for name, count in _described(side, broken).items()}


def _described(side: Sizes, broken: str) -> dict[str, int]:
    """`broken` is the word for a cluster whose records the other side does not keep together."""
    return {
        "clusters": int(side.clusters.sum()),
        "singletons": int(side.clusters[side.size == 1].sum()),
        "largest": int(side.size.max(initial=0)),
        broken: side.broken,
    }
