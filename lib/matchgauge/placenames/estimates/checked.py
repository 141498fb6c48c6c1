"""The counts that are kept of a curator's checking. They hold no cell of the list."""

from dataclasses import dataclass, field
from typing import Any

from matchgauge.formulas import exact_interval


@dataclass(frozen=True)
class Checked:
    """What the labels say of the unique matches, as they were before any correction."""

    unique: int
    right: int
    wrong: int
    unsure: int
    sampled: int  # how many of those three are a random sample
    gaps: int  # matches that belong in that sample but have no label, as in a longer list
    precision: float | None  # None without a sample, unless every unique match has a label
    interval: tuple[float, float] | None
    decisions: dict[str, int]  # the names, by how they were decided
    unchecked: int  # names on a sheet without a label
    unlisted: int  # labelled names that the list no longer has
    is_exact: bool = True  # False for a model's interval, saved by a version before 0.3
    superseded: dict[str, Any] = field(default_factory=dict)  # as such a version saved them


Answers = tuple[int, int, int]  # how many matches are right, wrong and undecided


def checked_precision(
    unique: int, sample: Answers, picked: Answers = (0, 0, 0)
) -> tuple[float, tuple[float, float]]:
    """The share of the `unique` matches that is right, and its exact 95% interval.

    The `picked` matches count only for themselves, and the `sample` is drawn from all the others.
    Undecided matches count as wrong for the lower end, and as right for the upper one.
    """
    (right, wrong, undecided), drawn, others = sample, sum(sample), unique - sum(picked)
    fewest = picked[0] + exact_interval(right, drawn, others)[0]
    most = picked[0] + picked[2] + exact_interval(right + undecided, drawn, others)[1]
    seen = sample if right + wrong else picked
    expected = picked[0] + (others + picked[2]) * seen[0] / (seen[0] + seen[1])
    return min(max(expected, fewest), most) / unique, (fewest / unique, most / unique)


@dataclass(frozen=True)
class Suspect:
    """A unique match to look at first."""

    row: int  # as a spreadsheet numbers it
    reason: str
