"""The quality for each group of records, as counts, tables and sentences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from matchgauge.display.estimates import Estimates, listed, value_of
from matchgauge.display.text import Section, readable, shortened, with_interval
from matchgauge.formulas import Confusion, Intervals, Scores

MISSING, MIXED, PRESENT = "(missing)", "(mixed)", "(present)"
_SHOWN = 20
_ENOUGH = 30  # true matches, or sampled entities, for a group to be named weakest or strongest
_MEASURES = {"precision": "Precision", "recall": "Recall", "f_measure": "F"}


@dataclass(frozen=True, kw_only=True, eq=False)
class _Named:
    column: str
    group: str
    by_missing: bool = False

    @property
    def title(self) -> str:
        return f"By missing {self.column}" if self.by_missing else f"By {self.column}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Group(_Named, Confusion):
    """The counts and measures of the pairs whose two records have the value `group` in `column`.

    A pair is in "(missing)" if either record has no value, and otherwise in "(mixed)" if the two
    values differ. With `by_missing`, every value counts as "(present)".
    """

    never_compared: int | None = None  # of scored pairs
    b_cubed: Scores | None = None  # of clusters: the mean over the records with this value

    def to_dict(self) -> dict[str, Any]:
        names = ("column", "by_missing", "group", "tp", "fp", "fn")
        parts = {n: getattr(self, n) for n in (*names, "precision", "recall", "f_measure")}
        if self.never_compared is None:
            return parts | {"b_cubed": self.b_cubed and self.b_cubed.to_dict()}
        return parts | {"never_compared": self.never_compared}

    _columns = "Matches", "FP", "Precision", "Recall", "F"
    _legend = "Matches are the group's true matches."
    _units = "true matches", "true and false matches"  # of the two sizes

    def _sizes(self) -> tuple[int, int]:
        """To judge recall by, and to be shown by. A stand-in value may have only false matches."""
        return self.total_matches, self.total_matches + self.fp

    def _rows(self, label: str) -> list[tuple[str, list[Any]]]:
        return [(label, [self.total_matches, self.fp, self.precision, self.recall, self.f_measure])]

    def _recall_text(self) -> str:
        return f"{readable(self.recall)} for {self.group} ({self.tp:,} of {self.total_matches:,})"


@dataclass(frozen=True, kw_only=True, eq=False)
class GroupEstimate(_Named):
    """A `Group` whose counts and measures are estimated from a sample of entities.

    Attributes
    ----------
    precision, recall, f_measure, tp, fp, fn, total_matches
    intervals : dict
        The 95% interval of each, and for clusters of such as "b_cubed.recall".
    estimates : dict
        The same with each `value`.
    entities : int
        The sampled ones that have a true or predicted pair in this group.
    too_few : bool
        Whether these are fewer than 30. The intervals hold all the same, but say little.
    """

    entities: int
    estimates: Estimates

    precision, recall, f_measure = map(value_of, _MEASURES)
    tp, fp, fn, total_matches = map(value_of, ("tp", "fp", "fn", "total_matches"))

    @property
    def intervals(self) -> Intervals:
        return {name: each[1:] for name, each in self.estimates.items()}

    @property
    def too_few(self) -> bool:
        return self.entities < _ENOUGH

    @property
    def b_cubed(self) -> Scores | None:
        found = [self.estimates.get(f"b_cubed.{name}") for name in ("precision", "recall")]
        return Scores(*(each.value for each in found if each)) if all(found) else None

    def to_dict(self) -> dict[str, Any]:
        names = "column", "by_missing", "group", "entities", "too_few"
        parts = {name: getattr(self, name) for name in (*names, "tp", "fp", "fn", *_MEASURES)}
        if lost := self.estimates.get("never_compared"):
            parts["never_compared"] = lost.value
        else:
            parts["b_cubed"] = self.b_cubed and self.b_cubed.to_dict()
        return parts | {"intervals": listed(self.intervals)}

    _columns = "Estimate", "95% interval", "Entities"
    _legend = (
        "Entities are the sampled ones with a true or predicted pair in the group. With fewer than "
        f"{_ENOUGH} it has too few records in the sample to be judged: resolve more."
    )
    _units = "sampled entities", "sampled entities"

    def _sizes(self) -> tuple[int, int]:
        return 0 if math.isnan(self.recall) else self.entities, self.entities

    def _rows(self, label: str) -> list[tuple[str, list[Any]]]:
        entities = f"{self.entities}, too few" if self.too_few else self.entities
        return [
            (f"{measure}: {label}", [getattr(self, name), self.intervals[name], entities])
            for name, measure in _MEASURES.items()
        ]

    def _recall_text(self) -> str:
        return f"{with_interval(*self.estimates['recall'])} for {self.group}"


Groups = Sequence[Group | GroupEstimate]


def group_tables(groups: Groups, system: str = "") -> list[Section]:
    """A table for each column, in the order of the groups. Of many values, it has the largest."""
    tables = []
    for title, each in _by_title(groups).items():
        own: dict[str, Any] = {}
        for group in _shown(each):
            label = group.group if (short := shortened(group.group)) in own else short
            own[label] = group._rows(label)
        rows = dict(chain(*zip(*own.values(), strict=True)))  # the groups' first rows come first
        tables.append(Section(f"{title}, {system}" if system else title, each[0]._columns, rows))
    return tables


def group_notes(groups: Groups) -> list[str]:
    """What the tables of groups leave out, and how a pair gets its group."""
    notes = [
        f"The table '{title}' has the {_SHOWN} values with the most {each[0]._units[1]}. The "
        "JSON has all."
        for title, each in _by_title(groups).items()
        if len(_shown(each)) < len(_seen(each))
    ]
    notes += [
        f"Groups that the table '{title}' leaves out, as no sampled entity has a pair in them: "
        f"{len(each) - len(_seen(each)):,}."
        for title, each in _by_title(groups).items()
        if len(_seen(each)) < len(each)
    ]
    rule = f"A pair is in {MISSING} if either record has no value"
    if not all(group.by_missing for group in groups):
        rule += f", in {MIXED} if the two values differ, and otherwise in the group of its value"
    return [*notes, f"{rule}. {groups[0]._legend}"] if groups else []


def group_sentences(groups: Groups) -> list[str]:
    """Where recall is lowest and highest, among groups that are large enough to tell."""
    found = []
    for title, each in _by_title(groups).items():
        large = [group for group in each if group._sizes()[0] >= _ENOUGH]
        if len({group.recall for group in large}) > 1:
            low, *_, high = (g._recall_text() for g in sorted(large, key=lambda g: g.recall))
            among = f", among groups with at least {_ENOUGH} {each[0]._units[0]}"
            caveat = "" if large == each else among
            found.append(f"{title}, recall runs from {low} to {high}{caveat}.")
    return found


def _seen(groups: Groups) -> Groups:
    return [group for group in groups if isinstance(group, Group) or group.entities]


def _shown(groups: Groups) -> Groups:
    groups = _seen(groups)
    values = (group for group in groups if group.group not in (MISSING, MIXED))
    largest = sorted(values, key=lambda group: -group._sizes()[1])[:_SHOWN]
    names = {MISSING, MIXED, *(group.group for group in largest)}
    return [group for group in groups if group.group in names]


def _by_title(groups: Groups) -> dict[str, Groups]:
    titles = dict.fromkeys(group.title for group in groups)
    return {title: [group for group in groups if group.title == title] for title in titles}
