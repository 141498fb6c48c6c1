"""What several systems' results share, be they of pairs or of clusters."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from matchgauge import display
from matchgauge.display.groups import group_tables
from matchgauge.display.text import (
    Evaluation,
    Section,
    listings,
    readable,
    shortened,
    with_interval,
)
from matchgauge.display.wording import Rows
from matchgauge.errors import InputError
from matchgauge.formulas import Difference

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

One = TypeVar("One", bound=Any)
_FILE_ENDING = re.compile(r"(?<=.)\.(csv|tsv|parquet|xlsx)(\.gz)?$")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Ranked(Evaluation, Generic[One]):
    """A sequence of results in the order given. Their tables have a row for each, best first."""

    results: tuple[One, ...]
    differences: tuple[Difference, ...] = ()
    _columns_of_text = 80  # the tables keep within as many

    @staticmethod
    @abstractmethod
    def rows_of(result: One) -> tuple[dict[str, Rows], dict[str, Rows]]:
        """By each table's title, the cells of this system's row; none if it has no row there.

        The tables of quality come first, led by the one that ranks, and then those of background.
        """

    @abstractmethod
    def _ranked_by(self) -> tuple[str, str, list[float]]:
        """The measure as `differences` name it and as people do, and each system's value."""

    def __iter__(self) -> Iterator[One]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: int) -> One:
        return self.results[index]

    @cached_property
    def ranking(self) -> list[int]:
        """The systems' places, best first. Equal ones stay in the order given."""
        values = [-1 if math.isnan(value) else value for value in self._ranked_by()[2]]
        return sorted(range(len(self)), key=values.__getitem__, reverse=True)

    @property
    def summary(self) -> Self:
        """What a report is made from: counts and settings, and nothing about any record."""
        results = tuple(replace(result, errors=None) for result in self)
        return replace(self, results=results)

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(dict.fromkeys(note for result in self for note in result.notes))

    @property
    def errors(self) -> "pd.DataFrame | None":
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
            {
                "name": result.name,
                **result.to_dict(),
                "rank": self.ranking.index(at) + 1,
                "differences": [
                    {"against": self[other].name}
                    | {
                        name: {"difference": each.difference, "interval": [each.low, each.high]}
                        for name, each in found.items()
                    }
                    for other in range(len(self))
                    if (found := self._between(at, other))
                ],
            }
            for at, result in enumerate(self)
        ]

    def plot_differences(self, ax: "Axes | None" = None) -> "Axes":
        """How far each system is behind the first, with the 95% interval."""
        measure, name, _ = self._ranked_by()
        gaps = {
            label: (found[measure].difference, found[measure].low, found[measure].high)
            for label, found in self._behind().items()
        }
        if not gaps:
            raise InputError(
                "These systems were not evaluated together, so they have no intervals."
            )
        ax = display.plot_intervals(gaps, ax=ax)
        ax.axvline(0, color=display.BLACK, linewidth=0.8)
        ax.set(xlabel=f"Difference in {name} from the first, and 95% interval")
        return ax

    def sections(self) -> list[Section]:
        """The quality, the differences, the groups, the background and the input."""
        rows = {label: self.rows_of(self[at]) for at, label in self._labels.items()}
        first, *quality = _by_system({label: own[0] for label, own in rows.items()})
        tables = [first, self._differences_table(), *quality]
        for at, label in self._labels.items():
            tables += group_tables(self[at].groups, label)
        tables += _by_system({label: own[1] for label, own in rows.items()})
        return tables + listings({"Input": self._input_rows()})

    def paragraphs(self) -> Iterable[str]:
        """A comparison, and then a paragraph for each of the first two systems."""
        leaders = (f"{self[at].name}: {self[at].statement()}" for at in self.ranking[:2])
        return [*self._comparison(), *leaders]

    def remarks(self) -> list[str]:
        """Those of all systems, each once, and the names that the tables cut short."""
        remarks = list(dict.fromkeys(remark for result in self for remark in result.remarks()))
        cut = [
            f"{rank}. {self[at].name}"
            for rank, at in enumerate(self.ranking, start=1)
            if not self._labels[at].endswith(self[at].name)
        ]
        if cut:
            remarks.append(f"Names in full: {'; '.join(cut)}.")
        return remarks

    @cached_property
    def _labels(self) -> dict[int, str]:
        """By each system's place, best first, its rank and a short name."""
        names = [result.name for result in self]
        if [*map(shortened, names)] != names:
            names = _told_apart([_FILE_ENDING.sub("", name) for name in names])
        return {at: f"{rank}. {names[at]}" for rank, at in enumerate(self.ranking, start=1)}

    def _between(self, system: int, against: int) -> dict[str, Difference]:
        """One system minus another, by measure."""
        return {
            d.measure: d for d in self.differences if (d.system, d.against) == (system, against)
        }

    def _behind(self) -> dict[str, dict[str, Difference]]:
        """By its label, each other system minus the first."""
        first = self.ranking[0]
        return {name: d for at, name in self._labels.items() if (d := self._between(at, first))}

    def _differences_table(self) -> Section:
        measure, name, _ = self._ranked_by()
        rows = {
            label: [
                found[measure].difference,
                (found[measure].low, found[measure].high),
                *(_verdict(found[each]) for each in ("precision", "recall")),
            ]
            for label, found in self._behind().items()
        }
        return Section("Against the first", [name, "95% interval", "Precision", "Recall"], rows)

    def _input_rows(self) -> Rows:
        """A row for each value, which names the systems that have it unless all do."""
        each = [result.input_rows() for result in self]
        return {
            name + ranks: value
            for name in dict.fromkeys(name for rows in each for name in rows)
            for value, ranks in self._ranks_with([rows.get(name) for rows in each]).items()
            if value
        }

    def _ranks_with(self, values: Sequence[Any]) -> dict[Any, str]:
        """For each value the systems that have it, as in " (1,3)"; nothing if all have it."""
        ranked = [values[at] for at in self.ranking]
        ranks = {v: [str(n) for n, own in enumerate(ranked, 1) if own == v] for v in ranked}
        return {v: f" ({','.join(own)})" if len(ranks) > 1 else "" for v, own in ranks.items()}

    def _comparison(self) -> list[str]:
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
        if lead.difference:
            place = (
                f"comes first, with {value}. Its lead over {second} is "
                f"{with_interval(lead.difference, lead.low, lead.high)}"
            )
        else:
            interval = readable((lead.low, lead.high))
            place = f"ties with {second} at {value} (95% interval for the difference {interval})"
        return [f"{self[first].name} {place}. {verdict}"]

    def _stacked(self, frames: list["pd.DataFrame"]) -> "pd.DataFrame":
        """A frame for each system, one below another, with a `system` column."""
        import pandas as pd

        names = [result.name for result in self]
        stacked = pd.concat(frames, keys=names, names=["system", None])
        return stacked.reset_index("system").reset_index(drop=True)


def _told_apart(names: list[str]) -> list[str]:
    """Short names that differ where the whole ones do. The words that all share go first.

    >>> _told_apart(["settlements_jaro_predictions", "settlements_cosine_predictions"])
    ['jaro', 'cosine']
    """
    words = [re.findall(r"[^\W_]+|.", name) for name in names]
    for end in (0, -1) if [*map(shortened, names)] != names else ():
        while min(map(len, words)) > 1 and len({each[end] for each in words}) == 1:
            for each in words:
                del each[end]
    short = [shortened("".join(each)) for each in words]
    return short if len(set(short)) == len(names) else names


def _by_system(systems: dict[str, dict[str, Rows]]) -> list[Section]:
    """From each system's cells by title, a table for each title with a row for each system."""
    tables = []
    for title in dict.fromkeys(title for own in systems.values() for title in own):
        filled = {label: own[title] for label, own in systems.items() if own[title]}
        columns = list(dict.fromkeys(column for cells in filled.values() for column in cells))
        rows = {label: [cells.get(c, "") for c in columns] for label, cells in filled.items()}
        tables.append(Section(title, columns, rows))
    return tables


def _verdict(gap: Difference) -> str:
    """On which side of zero the whole interval lies, if on either."""
    if math.isnan(gap.difference):
        return "undefined"
    return "higher" if gap.low > 0 else "lower" if gap.high < 0 else "unclear"
