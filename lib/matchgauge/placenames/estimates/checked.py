"""The counts that are kept of a curator's checking. They hold no cell of the list."""

from dataclasses import dataclass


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


@dataclass(frozen=True)
class Suspect:
    """A unique match to look at first."""

    row: int  # as a spreadsheet numbers it
    reason: str
