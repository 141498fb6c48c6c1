"""Numbers and small tables as people read them, in Jupyter, reports and on the command line."""

from __future__ import annotations

import math
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise
from numbers import Integral, Real
from shutil import get_terminal_size
from textwrap import TextWrapper
from typing import TYPE_CHECKING, Any, ClassVar, TextIO

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

SIGNIFICANT_DIGITS = 4
_NOISE = 1e-14  # a share this close to 1 is 1, but for rounding
# A table's class, by the characters in a line that it needs. Reports stack the cells of its rows:
# of a wide table on a phone, and of a widest one everywhere, as it would not fit on paper.
_WIDTHS = {"widest": 90, "wide": 40}


def readable(value: object) -> str:
    """Show counts in full and other numbers to four digits, never rounding a share up to 1.

    Examples
    --------
    >>> readable(175211), readable(0.123456), readable(0.9999987), readable((0.5, 0.75))
    ('175,211', '0.1235', '0.9999987', '0.5 to 0.75')
    """
    if value is None:
        return "undefined"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return _readable_float(float(value))
    if isinstance(value, list | tuple):
        return (" to " if len(value) == 2 else ", ").join(map(readable, value))
    return str(value)


def _readable_float(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    if 0.9995 < value < 1 - _NOISE:
        return f"{value:.{1 - math.floor(math.log10(1 - value))}f}"
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.{SIGNIFICANT_DIGITS}g}"


def with_interval(value: float, low: float, high: float) -> str:
    """An estimate and its 95% interval for a sentence, with the digits that they have in a table.

    >>> with_interval(0.99983, 0.9431, 1.0)
    '0.9998 (95% interval 0.9431 to 1.0000)'
    """
    return "{} (95% interval {})".format(*_readable_row([value, (low, high)]))


def _readable_row(row: Sequence[Any]) -> list[str]:
    """A row's values as text. A number and the interval after it share their decimals."""
    texts = list(map(readable, row))
    for at, cells in enumerate(pairwise(row)):
        match cells:
            case [float(value), [float(low) | int(low), float(high) | int(high)]]:
                if not low <= value <= high:  # then it is some other range
                    continue
                decimals = _shared_decimals(value, low, high)
                ends = [f"{end:z,.{decimals}f}" for end in (low, high)]
                texts[at : at + 2] = f"{value:z,.{decimals}f}", readable(ends)
    return texts


def _shared_decimals(value: float, low: float, high: float) -> int:
    """Four digits of the largest, and more if the value or its low end would round up to 1."""
    largest = max((abs(each) for each in (value, low, high) if math.isfinite(each)), default=0)
    decimals = max(0, SIGNIFICANT_DIGITS - math.ceil(math.log10(largest or 1)))
    while high <= 1 and any(x < 1 - _NOISE and round(x, decimals) == 1 for x in (value, low)):
        decimals += 1
    return decimals


def wrapped(text: str, stream: TextIO, width: int | None = None) -> str:
    """Prose broken at spaces to fit a terminal, which would itself break it inside a flag.

    A file gets lines of `width`, or whole ones. An indented line is a command to copy, and stays.
    """
    if not (width := get_terminal_size().columns if stream.isatty() else width):
        return text
    wrapper = TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return re.sub(r"(?m)^\S.*", lambda line: wrapper.fill(line[0]), text)


def shortened(name: str, most: int = 20) -> str:
    """A name for a row of a table, without its middle if it is too long.

    >>> shortened("predictions-of-the-second-model.csv")
    'predicti...model.csv'
    """
    return name if len(name) <= most else f"{name[: (most - 3) // 2]}...{name[1 - most // 2 :]}"


@dataclass(frozen=True)
class Cell:
    """A value in an HTML table, with lines of small print below it, some of them links."""

    value: object
    notes: Sequence[str] = ()
    links: Mapping[str, str] = field(default_factory=dict)


def text_table(rows: Sequence[Sequence[object]]) -> str:
    """Rows of equal length as lines of text, in columns.

    Examples
    --------
    >>> print(text_table([["pairs", 1200], ["precision", 2 / 3]]))
    pairs      1,200
    precision  0.6667
    """
    cells = list(map(_readable_row, rows))
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def html_table(
    rows: Sequence[Sequence[object]],
    header: Sequence[str] = (),
    *,
    labels: int = 1,
    caption: str = "",
) -> str:
    """Rows of equal length as an HTML table, with all text escaped.

    Parameters
    ----------
    rows : list of lists
        Values or `Cell`s. A column with words gets the class "prose", and any other "number".
    header : list of str, optional
        A title for every column.
    labels : int
        How many of the first columns label the rows.
    caption : str, optional

    Returns
    -------
    str
    """
    body = [[each if isinstance(each, Cell) else Cell(each) for each in row] for row in rows]
    width = len(body[0] if body else header)
    classes = [_class_of([row[at] for row in body]) if at >= labels else "" for at in range(width)]

    titles = list(map(Cell, header or [""] * width))
    needed = sum(max(map(_longest_word, column)) + 2 for column in zip(titles, *body, strict=True))
    size = next((name for name, limit in _WIDTHS.items() if needed > limit), "")

    def line(cells: Sequence[Cell], tag: str) -> str:
        names = [str(title.value) if size and tag == "td" else "" for title in titles]
        texts = _readable_row([cell.value for cell in cells])
        parts = zip(cells, texts, classes, names, strict=True)
        return f"<tr>{''.join(_cell(*each, tag) for each in parts)}</tr>"

    lines = [f'<table class="{size}">' if size and header else "<table>"]
    if caption:
        lines.append(f"<caption>{escape(caption)}</caption>")
    if header:
        lines.append(f"<thead>{line(titles, 'th')}</thead>")
    return "\n".join([*lines, *(line(row, "td") for row in body), "</table>"])


def _longest_word(cell: Cell) -> int:
    return max(map(len, " ".join([readable(cell.value), *cell.notes]).split()), default=0)


def _class_of(column: list[Cell]) -> str:
    texts = (cell.value for cell in column if isinstance(cell.value, str))
    return "prose" if any(re.search(r"[^\W\d]{4}", text) for text in texts) else "number"


def _cell(cell: Cell, text: str, css_class: str, column: str, tag: str) -> str:
    inner = escape(text)
    for note in cell.notes:
        link = cell.links.get(note)
        shown = f'<a href="{escape(link)}">{escape(note)}</a>' if link else escape(note)
        inner += f"<br><small>{shown}</small>"
    label = f' data-label="{escape(column)}"' if column else ""
    tag, kind = (tag, f' class="{css_class}"') if css_class else ("th", "")
    return f"<{tag}{label}{kind}>{inner}</{tag}>"


@dataclass(frozen=True)
class Section:
    """A titled table with a list of values, one per column, under each row's label."""

    title: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[Any]]

    @classmethod
    def side_by_side(cls, title: str, columns: Mapping[str, Mapping[str, Any]]) -> Section:
        """From each column's values by label. A column that lacks a label is blank there."""
        labels = dict.fromkeys(label for rows in columns.values() for label in rows)
        rows = {label: [rows.get(label, "") for rows in columns.values()] for label in labels}
        return cls(title, list(columns), rows)

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        headers = [column or "value" for column in self.columns]
        return pd.DataFrame(list(self.rows.values()), list(self.rows), headers, dtype=object)

    def __str__(self) -> str:
        body = ([f"  {label}", *values] for label, values in self.rows.items())
        return text_table([[self.title, *self.columns], *body])

    def _repr_html_(self) -> str:
        body = [[label, *values] for label, values in self.rows.items()]
        return html_table(body, [self.title, *self.columns])


def listings(tables: Mapping[str, Mapping[str, Any]]) -> list[Section]:
    """For each title, a table with one value beside each label."""
    return [Section.side_by_side(title, {"": rows}) for title, rows in tables.items()]


class Result(ABC):
    """What every result can do. Its tables are the same in a terminal, Jupyter and a report.

    Attributes
    ----------
    notes : tuple of str
        What was noticed while the input was read. The numbers cannot show it, so it is saved.
    """

    notes: tuple[str, ...] = ()
    _columns_of_text: ClassVar[int | None] = None  # at which notes wrap outside a terminal too

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The result's main table."""

    @abstractmethod
    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the result's main figure on `ax`, or on new axes."""

    @abstractmethod
    def tables(self) -> list[Section]:
        """The tables that are printed."""

    def opening(self) -> list[str]:
        """Paragraphs that are printed above the tables."""
        return []

    def remarks(self) -> list[str]:
        """What to know before relying on the numbers: the `notes`, and what the numbers give away.

        They are printed below the tables.
        """
        return list(self.notes)

    def frames(self) -> dict[str, pd.DataFrame]:
        """The printed tables as frames, by title.

        The notebooks beside users' reports look tables up here, so the titles are a stored format.
        """
        return {section.title: section.to_frame() for section in self.tables()}

    def __repr__(self) -> str:
        def prose(text: str) -> str:
            return wrapped(text, sys.stdout, self._columns_of_text)

        notes = [prose(f"Note: {note}") for note in self.remarks()]
        return "\n\n".join([*map(prose, self.opening()), *map(str, self.tables()), *notes])

    def _repr_html_(self) -> str:
        def prose(text: str) -> str:
            return f"<p>{escape(text)}</p>"

        tables = (section._repr_html_() for section in self.tables())
        return "".join([*map(prose, self.opening()), *tables, *map(prose, self.remarks())])


class Evaluation(Result):
    """A result that says how good a matching is, and can say so in words.

    A subclass writes `sections` and `paragraphs`, and adds to the `remarks`.
    """

    @abstractmethod
    def sections(self) -> list[Section]:
        """Every table that such a result can have. Those that do not apply have no rows."""

    @abstractmethod
    def paragraphs(self) -> Iterable[str]:
        """What the numbers mean, without the `remarks`."""

    def tables(self) -> list[Section]:
        return [section for section in self.sections() if section.rows]

    def statement(self) -> str:
        """What the numbers mean, as one paragraph for a methods or results section."""
        return " ".join(self.paragraphs())

    def findings(self) -> list[str]:
        """The `statement` in short paragraphs, and then the `remarks`. Reports open with these."""
        return [*self.paragraphs(), *self.remarks()]
