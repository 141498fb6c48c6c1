"""What every kind of manuscript gives: its words with their places, and its tables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

# "margin" is a page number, a line number or a running head. "figure" is text inside a figure.
Role = Literal["text", "caption", "table", "figure", "references", "margin"]
REFERENCES = re.compile(
    r"(?i)([\dIVX]+\.? *)?(references( cited)?|bibliography|(literature|works) cited):?"
)


class Box(NamedTuple):
    """In points from the top left corner of the page, as a viewer shows it."""

    left: float
    top: float
    right: float
    bottom: float


class Place(NamedTuple):
    """A line of a file, and in a PDF a line of a page with the box on it. Both count from 1."""

    file: Path
    line: int
    page: int = 0
    box: Box | None = None

    def __str__(self) -> str:
        where = f"page {self.page}" if self.page else f"line {self.line}"
        return f"{self.file.name}, {where}"


@dataclass(eq=False, slots=True)
class Word:
    """What stands between two spaces. Raised text follows a ^, and lowered text a _.

    A word that a hyphen breaks at the end of a line is one word. It keeps the hyphen, which may
    belong to it, and has the place of its first part. Two words are equal only if they are the
    same word, so a set of them can say which were checked.
    """

    text: str
    place: Place
    role: Role = "text"
    font: bytes = b""  # in a PDF, the name of the font that it starts in


class Entry(str):
    """The text of one field of a table, which knows its words."""

    words: tuple[Word, ...]

    def __new__(cls, words: Iterable[Word] = ()) -> Self:
        words = tuple(words)
        entry = super().__new__(cls, " ".join(word.text for word in words))
        entry.words = words
        return entry


Grid = list[list[Entry]]


@dataclass(frozen=True)
class Table:
    """A table as it is laid out. `cells.labelled_cells` gives its cells with their labels."""

    name: str  # "Table 2" in a PDF; in a source file its label or heading, if it has one
    place: Place
    words: Sequence[Word]  # all of them: also those of the header and of spanning rows
    grid: Grid  # a field that spans several is in each of them
    marks: Sequence[str] = ()  # what may follow the # that names it
    header_rows: int = 0  # those above the rule under the header, if there is such a rule
    doubt: str = ""  # why its rows or columns are unclear
    refusal: str = ""  # why it cannot be read at all


@dataclass(frozen=True)
class Manuscript:
    """The words are in reading order, and include those of the tables."""

    path: Path
    files: Sequence[Path]  # the file, and those that it includes
    words: Sequence[Word]
    tables: Sequence[Table]
    pages: Sequence[tuple[float, float]] = ()  # of a PDF: each page's width and height in points
    refusal: str = ""  # why the words of a source file may not be those that it prints


def not_plain(place: Place, what: str) -> str:
    return (
        f"{place} has {what}, so we cannot be sure what it prints. Name the PDF in its place, as"
        f' "{place.file.stem}.pdf", and a table in it as "{place.file.stem}.pdf#Table 1"'
    )


def joined_at_hyphens(words: Iterable[Word]) -> list[Word]:
    """Mend each word of the running text that ends a line with a letter and a hyphen."""
    whole: list[Word] = []
    last = None
    for word in words:
        if (
            last
            and last.text.endswith("-")
            and (last.text[-2:-1] + word.text[0]).isalpha()
            and last.place[:3] != word.place[:3]
            and last.role == word.role != "table"
        ):
            last.text += word.text
        else:
            whole.append(word)
            last = last if word.role == "margin" else word
    return whole
