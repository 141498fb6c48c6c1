"""What an evaluation of clusters gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from matchgauge import display
from matchgauge.display import views, wording
from matchgauge.display.groups import Group, group_notes, group_sentences, group_tables
from matchgauge.display.text import Result, Section
from matchgauge.formulas import Confusion, Contingency, Difference, Scores, Sizes
from matchgauge.linkage.results.ranking import Ranked

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_UNTIDY = ("missing_records", "unlabelled_records", "repeated_records")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClusterResult(Result):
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

    template: ClassVar[str] = "clusters"
    table: Contingency
    columns: dict[str, str] = field(default_factory=dict)
    untidy: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    name: str = ""
    groups: tuple[Group, ...] = ()
    errors: Any = None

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
        return {
            "records": self.table.true.records,
            "pairwise": self.pairwise.to_dict(),
            "b_cubed": self.b_cubed.to_dict(),
            "exact": self.exact.to_dict() | {"identical": self.table.identical},
            "true": _described(self.table.true, "split"),
            "predicted": _described(self.table.predicted, "mixed"),
            "columns": self.columns,
            "untidy": dict.fromkeys(_UNTIDY, 0) | self.untidy,
            "notes": list(self.remarks()),
            **({"groups": [group.to_dict() for group in self.groups]} if self.groups else {}),
        }

    def to_frame(self) -> pd.DataFrame:
        """Precision, recall and F-measure, with a row for each way of counting."""
        import pandas as pd

        ways, columns = ["pairwise", "b_cubed", "exact"], ["precision", "recall", "f_measure"]
        rows = [[getattr(getattr(self, way), column) for column in columns] for way in ways]
        return pd.DataFrame(rows, pd.Index(ways, name="measure"), columns)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The three measures side by side."""
        return display.plot_cluster_measures(self.measures, ax=ax)

    def plot_sizes(self, ax: Axes | None = None) -> Axes:
        """How many true and predicted clusters have each size."""
        return display.plot_cluster_sizes(self.table.true, self.table.predicted, ax=ax)

    def findings(self) -> list[str]:
        """What the result means, in a few short paragraphs."""
        return [
            *wording.cluster_sentences(self.table),
            *group_sentences(self.groups),
            *self.remarks(),
        ]

    def remarks(self) -> tuple[str, ...]:
        return (*self.notes, *group_notes(self.groups))

    def tables(self) -> list[Section]:
        quality = {k: [v.precision, v.recall, v.f_measure] for k, v in self.measures.items()}
        sides = {
            title: {
                "Records": side.records,
                **{name.capitalize(): n for name, n in _described(side, "split or mixed").items()},
            }
            for title, side in (("True", self.table.true), ("Predicted", self.table.predicted))
        }
        tables = [
            Section("Quality", ["Precision", "Recall", "F-measure"], quality),
            Section.side_by_side("Record pairs", {"": wording.count_rows(self.pairwise)}),
            *group_tables(self.groups),
            Section.side_by_side("Clusters", sides),
            Section.side_by_side("Input", {"": wording.input_rows(self.columns, self.untidy)}),
        ]
        return [table for table in tables if table.rows]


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

    template: ClassVar[str] = "clusters"
    results: tuple[ClusterResult, ...] = field()
    differences: tuple[Difference, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """The three ways of counting for each system, with a `system` column."""
        return self._stacked([result.to_frame().reset_index() for result in self])

    def plot(self, ax: Axes | None = None) -> Axes:
        """How far each system is behind the first."""
        return self.plot_differences(ax) if len(self) > 1 else self[0].plot(ax)

    def findings(self) -> list[str]:
        """A comparison, and then a paragraph for each of the first two systems."""
        found = (
            " ".join(
                [f"{r.name}:", *wording.cluster_sentences(r.table), *group_sentences(r.groups)]
            )
            for r in map(self.__getitem__, self.ranking[:2])
        )
        return [*self._lead_sentences(), *found, *self.remarks()]

    def tables(self) -> list[Section]:
        def measures(scores: Confusion | Scores) -> wording.Rows:
            return {"Precision": scores.precision, "Recall": scores.recall, "F": scores.f_measure}

        def clusters(result: ClusterResult) -> wording.Rows:
            described = _described(result.table.predicted, "mixed")
            return {name.capitalize(): n for name, n in described.items()}

        each = self._by_system
        tables = [
            each("Pairwise", lambda r: measures(r.pairwise)),
            self._differences_table(),
            each("B-cubed", lambda r: measures(r.b_cubed)),
            each("Exact clusters", lambda r: measures(r.exact)),
            each(
                "Record pairs",
                lambda r: {"TP": r.pairwise.tp, "FP": r.pairwise.fp, "FN": r.pairwise.fn},
            ),
            *self._group_tables(),
            each("Clusters", clusters),
            self._input_table(lambda r: wording.input_rows(r.columns, r.untidy)),
        ]
        return [table for table in tables if table.rows]

    def _ranked_by(self) -> tuple[str, str, list[float]]:
        return "f_measure", "Pairwise F", [result.pairwise.f_measure for result in self]


def _described(side: Sizes, broken: str) -> dict[str, int]:
    return {
        "clusters": int(side.clusters.sum()),
        "singletons": int(side.clusters[side.size == 1].sum()),
        "largest": int(side.size.max(initial=0)),
        broken: side.broken,
    }
