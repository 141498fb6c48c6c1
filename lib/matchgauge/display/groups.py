"""The quality for each group of records, as counts, tables and sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matchgauge.display.text import Section, readable, shortened
from matchgauge.formulas import Confusion, Scores

MISSING, MIXED, PRESENT = "(missing)", "(mixed)", "(present)"
_SHOWN = 20
_ENOUGH_MATCHES = 30  # for a group to be named as the weakest or the strongest


@dataclass(frozen=True, kw_only=True, eq=False)
class Group(Confusion):
    """The counts and measures of the pairs whose two records have the value `group` in `column`.

    A pair is in "(missing)" if either record has no value, and otherwise in "(mixed)" if the two
    values differ. With `by_missing`, every value counts as "(present)".
    """

    column: str
    group: str
    by_missing: bool = False
    never_compared: int | None = None  # of scored pairs
    b_cubed: Scores | None = None  # of clusters: the mean over the records with this value

    @property
    def title(self) -> str:
        return f"By missing {self.column}" if self.by_missing else f"By {self.column}"

    def to_dict(self) -> dict[str, Any]:
        names = ("column", "by_missing", "group", "tp", "fp", "fn")
        parts = {n: getattr(self, n) for n in (*names, "precision", "recall", "f_measure")}
        if self.never_compared is None:
            return parts | {"b_cubed": self.b_cubed and self.b_cubed.to_dict()}
        return parts | {"never_compared": self.never_compared}


def group_tables(groups: Sequence[Group], system: str = "") -> list[Section]:
    """A table for each column, in the order of the groups. Of many values, it has the largest."""
    tables = []
    for title, each in _by_title(groups).items():
        rows: dict[str, Sequence[Any]] = {}
        for group in _shown(each):
            label = group.group if (short := shortened(group.group)) in rows else short
            rows[label] = [
                group.total_matches,
                group.fp,
                group.precision,
                group.recall,
                group.f_measure,
            ]
        columns = ["Matches", "FP", "Precision", "Recall", "F"]
        tables.append(Section(f"{title}, {system}" if system else title, columns, rows))
    return tables


def group_notes(groups: Sequence[Group]) -> list[str]:
    """What the tables of groups leave out, and how a pair gets its group."""
    notes = [
        f"The table '{title}' has the {_SHOWN} values with the most true and false matches. The "
        "JSON has all."
        for title, each in _by_title(groups).items()
        if len(_shown(each)) < len(each)
    ]
    rule = f"A pair is in {MISSING} if either record has no value"
    if not all(group.by_missing for group in groups):
        rule += f", in {MIXED} if the two values differ, and otherwise in the group of its value"
    return [*notes, f"{rule}. Matches are the group's true matches."] if groups else []


def group_sentences(groups: Sequence[Group]) -> list[str]:
    """Where recall is lowest and highest, among groups that are large enough to tell."""
    found = []
    for title, each in _by_title(groups).items():
        large = [group for group in each if group.total_matches >= _ENOUGH_MATCHES]
        if len({group.recall for group in large}) > 1:
            low, *_, high = (
                f"{readable(g.recall)} for {g.group} ({g.tp:,} of {g.total_matches:,})"
                for g in sorted(large, key=lambda group: group.recall)
            )
            among = f", among groups with at least {_ENOUGH_MATCHES} true matches"
            caveat = "" if large == each else among
            found.append(f"{title}, recall runs from {low} to {high}{caveat}.")
    return found


def _shown(groups: Sequence[Group]) -> list[Group]:
    """False matches count too: a stand-in value such as 1900-01-01 may have nothing else."""
    values = (group for group in groups if group.group not in (MISSING, MIXED))
    largest = sorted(values, key=lambda group: -group.total_matches - group.fp)[:_SHOWN]
    names = {MISSING, MIXED, *(group.group for group in largest)}
    return [group for group in groups if group.group in names]


def _by_title(groups: Sequence[Group]) -> dict[str, list[Group]]:
    titles = dict.fromkeys(group.title for group in groups)
    return {title: [group for group in groups if group.title == title] for title in titles}
