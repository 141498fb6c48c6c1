"""What several systems' results share, be they of pairs or of clusters."""

from __future__ import annotations

import math
import re
import textwrap
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from matchgauge import display
from matchgauge.display.groups import group_tables
from matchgauge.display.text import Result, Section, readable, shortened
from matchgauge.errors import InputError
from matchgauge.formulas import Difference

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

One = TypeVar("One", bound=Any)
_TERMINAL = 80  # columns
_FILE_ENDING = re.compile(r"(?<=.)\.(csv|tsv|parquet|xlsx)(\.gz)?$")


class Ranked(Result, Generic[One]):
    """A sequence of results in the order given. Their tables have a row for each, best first."""

    if TYPE_CHECKING:

        @property
        def results(self) -> tuple[One, ...]: ...
        @property
        def differences(self) -> tuple[Difference, ...]: ...

    @abstractmethod
    def _ranked_by(self) -> tuple[str, str, list[float]]:
        """The measure as `differences` name it and as people do, and each system's value."""

    def __iter__(self) -> Iterator[One]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: int) -> One:
        return self.results[index]

    @property
    def ranking(self) -> list[int]:
        """The systems' places, best first. Equal ones stay in the order given."""
        values = [-1 if math.isnan(value) else value for value in self._ranked_by()[2]]
        return sorted(range(len(self)), key=values.__getitem__, reverse=True)

    @property
    def summary(self) -> Self:
        """What a report is made from: counts and settings, and nothing about any record."""
        results = tuple(replace(result, errors=None) for result in self)
        return replace(self, results=results)  # type: ignore[type-var]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for result in self for note in result.remarks()))

    @property
    def errors(self) -> pd.DataFrame | None:
        """The lists of errors one below another, if they were asked for."""
        import pandas as pd

        if self[0].errors is None:
            return None
        if not isinstance(self[0].errors, pd.DataFrame):
            raise InputError("On Spark each system has its own frame: systems[0].errors.")
        return self._stacked([result.errors for result in self])

    def to_dict(self) -> dict[str, Any]:
        """`to_list`, under the key "systems"."""
        return {"systems": self.to_list()}

    def to_list(self) -> list[dict[str, Any]]:
        """What `--json` prints."""
        return [
            {"name": result.name, **result.to_dict(), "rank": self.ranking.index(at) + 1}
            | {
                "differences": [
                    {"against": self[other].name}
                    | {
                        name: {"difference": each.difference, "interval": [each.low, each.high]}
                        for name, each in found.items()
                    }
                    for other in range(len(self))
                    if (found := self._between(at, other))
                ]
            }
            for at, result in enumerate(self)
        ]

    def plot_differences(self, ax: Axes | None = None) -> Axes:
        """How far each system is behind the first, with the 95% interval."""
        measure, name, _ = self._ranked_by()
        gaps = {display.literal(label): found[measure] for label, found in self._behind().items()}
        if not gaps:
            raise InputError(
                "These systems were not evaluated together, so they have no intervals."
            )
        ax = display.plot_intervals(
            {k: (d.difference, d.low, d.high) for k, d in gaps.items()}, ax=ax
        )
        ax.axvline(0, color=display.BLACK, linewidth=0.8)
        ax.set(xlabel=f"Difference in {name} from the first, and 95% interval")
        return ax

    def remarks(self) -> tuple[str, ...]:
        labels = self._labels().items() if len(self) > 1 else ()
        cut = [
            f"{label.split()[0]} {self[at].name}"
            for at, label in labels
            if not label.endswith(self[at].name)
        ]
        return (*self.notes, *[f"Names in full: {'; '.join(cut)}."] * bool(cut))

    def __repr__(self) -> str:
        notes = (
            textwrap.fill(
                f"Note: {note}", _TERMINAL, break_long_words=False, break_on_hyphens=False
            )
            for note in self.remarks()
        )
        return "\n\n".join([*map(str, self.tables()), *notes])

    def _labels(self) -> dict[int, str]:
        names = [result.name for result in self]
        if [*map(shortened, names)] != names:
            names = [shortened(_FILE_ENDING.sub("", name)) for name in names]
        return {at: f"{rank}. {names[at]}" for rank, at in enumerate(self.ranking, start=1)}

    def _between(self, system: int, against: int) -> dict[str, Difference]:
        return {
            d.measure: d for d in self.differences if (d.system, d.against) == (system, against)
        }

    def _behind(self) -> dict[str, dict[str, Difference]]:
        first = self.ranking[0]
        return {name: d for at, name in self._labels().items() if (d := self._between(at, first))}

    def _by_system(self, title: str, cells: Callable[[One], Mapping[str, Any]]) -> Section:
        """A row for each system that has any cells."""
        rows = {label: row for at, label in self._labels().items() if (row := cells(self[at]))}
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        return Section(
            title, columns, {k: [r.get(c, "") for c in columns] for k, r in rows.items()}
        )

    def _differences_table(self) -> Section:
        measure, name, _ = self._ranked_by()
        rows = {
            label: [
                found[measure].difference,
                (float(f"{found[measure].low:.3g}"), float(f"{found[measure].high:.3g}")),
                *(_verdict(found[each]) for each in ("precision", "recall")),
            ]
            for label, found in self._behind().items()
        }
        return Section("Against the first", [name, "95% interval", "Precision", "Recall"], rows)

    def _group_tables(self) -> list[Section]:
        labels = self._labels().items()
        return [table for at, label in labels for table in group_tables(self[at].groups, label)]

    def _input_table(self, rows: Callable[[One], Mapping[str, Any]]) -> Section:
        each = Section.side_by_side("", {str(at): rows(result) for at, result in enumerate(self)})
        found = {
            name + ranks: value
            for name, values in each.rows.items()
            for value, ranks in self._ranks_with(values).items()
            if value
        }
        return Section.side_by_side("Input", {"": found})

    def _ranks_with(self, values: Sequence[Any]) -> dict[Any, str]:
        """For each value the systems that have it, as in " (1,3)"; nothing if all have it."""
        ranked = [values[at] for at in self.ranking]
        ranks = {v: [str(n) for n, own in enumerate(ranked, 1) if own == v] for v in ranked}
        return {value: f" ({','.join(own)})" * (len(ranks) > 1) for value, own in ranks.items()}

    def _lead_sentences(self) -> list[str]:
        """Whether the first is really better than the others."""
        (measure, name, values), (first, *others) = self._ranked_by(), self.ranking
        if not self.differences or math.isnan(values[first]):
            return []
        lead = self._between(first, others[0])[measure]
        close = [self[at].name for at in others if not self._between(first, at)[measure].low > 0]
        verdict = "It is ahead of every other system by more than chance would explain."
        if close:
            verdict = f"These records do not show it to be better than {' or '.join(close)}."
        value, second = f"{name} {readable(values[first])}", self[others[0]].name
        place = f"comes first, with {value}. Its lead over {second} is {readable(lead.difference)}"
        if not lead.difference:
            place = f"ties with {second} at {value}"
        interval = f"95% interval{' for the difference' * (not lead.difference)}"
        return [
            f"{self[first].name} {place} ({interval} {readable((lead.low, lead.high))}). {verdict}"
        ]

    def _stacked(self, frames: list[pd.DataFrame]) -> pd.DataFrame:
        import pandas as pd

        names = [result.name for result in self]
        stacked = pd.concat(frames, keys=names, names=["system", None])
        return stacked.reset_index("system").reset_index(drop=True)


def _verdict(gap: Difference) -> str:
    if math.isnan(gap.difference):
        return "undefined"
    return "higher" if gap.low > 0 else "lower" if gap.high < 0 else "unclear"
