"""The cells of a table, each with the labels of its row and its column."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from matchgauge.errors import InputError
from matchgauge.manuscripts.model import Entry, Grid, Table, Word
from matchgauge.running.labels import Label, is_numbered, is_numeric, label_columns

MAX_CELLS = 20_000
# A standard error or an interval, as it is printed under its value.
SPREAD = re.compile(r"([(\[].*[)\]]\^?\W*|±.*)?")
_NOTES = ("Note:", "Notes:")


class Cell(NamedTuple):
    row: Label
    column: Label
    text: str
    words: tuple[Word, ...]  # also those of a standard error on the line below


def labelled_cells(table: Table, header_rows: int = 0, labels: int = 0) -> list[Cell]:
    """The cells, row by row. A user who gives `header_rows` has seen the table and settled it."""
    if table.refusal:
        raise InputError(table.refusal)
    grid = [row for row in table.grid if any(row)]
    if sum(map(len, grid)) > MAX_CELLS:
        raise InputError(f"{table.name} has more than the limit of {MAX_CELLS:,} cells")
    used = [column for column in zip(*grid, strict=True) if any(column)]
    grid = [*map(list, zip(*used, strict=True))]
    above_rule = table.header_rows
    while grid and not any(grid[0][1:]):  # a title
        grid, above_rule = grid[1:], max(0, above_rule - 1)
    count = header_rows or _header_rows(grid, above_rule)
    if table.doubt and not header_rows:
        raise InputError(_question(table, grid, count))
    if not (cells := _cells(grid[:count], grid[count:], labels)):
        raise InputError(f"{table.name} has no cell with both a row and a column")
    return cells


def _question(table: Table, grid: Grid, header_rows: int) -> str:
    shown = io.StringIO()
    csv.writer(shown, lineterminator="\n").writerows(grid)
    return (
        f"{table.name} ({table.place}) is unclear: {table.doubt}. It was read as\n\n"
        f"{shown.getvalue()}\nIf that is what the paper prints, add `header_rows ="
        f" {max(1, header_rows)}`, the number of these lines that are its header. If not, save the"
        " lines as a .csv file, correct them, and name that file as `published`"
    )


def _header_rows(grid: Grid, above_rule: int) -> int:
    """The header is the first row and the rows above the rule under it.

    It goes on while the next row has no label, or while columns look alike and the next row has
    no numbers. A labelled row of numbers is never added to it, but for the one just above the rule
    if it tells apart columns that look alike, as "k, 1, 5, 1, 5" does.
    """
    if grid and len(grid[0]) == 2 and grid[0][0] and is_numeric(grid[0][1]):
        return 0  # a list of names and numbers
    for count in range(1, len(grid)):
        corner, *columns = _columns(grid[:count])
        label, *rest = grid[count]
        named = [*filter(None, columns)]
        look_alike = len(set(named)) < len(named)
        is_unlabelled = not label or (label,) == corner
        if any(map(is_numeric, rest)):
            is_header = (look_alike and count + 1 == above_rule) or (
                is_unlabelled and count != above_rule
            )
        else:
            names_the_corner = not corner and not above_rule and any(map(is_numeric, grid[-1]))
            is_header = count < above_rule or is_unlabelled or names_the_corner
            is_header = is_header or (look_alike and any(rest) and count != above_rule)
        if not is_header:
            return count
    return 1


def _cells(header: Grid, rows: Grid, labels: int) -> list[Cell]:
    body: Grid = []
    sections, section = [], ""
    for row in rows:
        if body and row[0] in ("", body[-1][0]) and all(map(SPREAD.fullmatch, row[1:])):
            below = [Entry(), *row[1:]]
            body[-1] = [Entry(a.words + b.words) for a, b in zip(body[-1], below, strict=True)]
        elif not any(row[1:]):
            section = row[0]
        elif row not in header and row[0] not in _NOTES:  # a long table repeats its header
            sections.append(section)
            body.append([row[0] or (body[-1][0] if body else row[0]), *row[1:]])
    if not body:
        return []
    columns = _columns(header) or [()] * len(body[0])
    if not labels and is_numbered("".join(columns[0][-1:]), body):
        columns, body = columns[1:], [row[1:] for row in body]
    count = labels or label_columns(
        [[f"{s} {row[0]}", *row[1:]] for s, row in zip(sections, body, strict=True)]
    )
    if not labels and len(body) == 1 and is_numeric(body[0][0]):
        count = 0  # a single row of numbers needs no label
    names = [_label(row[:count]) for row in body]
    if len(set(names)) < len(names):
        names = [_label([s, *name]) for s, name in zip(sections, names, strict=True)]
    return [
        Cell(name, column, str(entry), entry.words)
        for name, row in zip(names, body, strict=True)
        for column, entry in zip(_told_apart(columns[count:]), row[count:], strict=True)
        if entry
    ]


def _label(levels: Sequence[str]) -> Label:
    return tuple(str(level) for level in levels if level)


def _columns(header: Grid) -> list[Label]:
    return [tuple(dict.fromkeys(_label(levels))) for levels in zip(*header, strict=True)]


def _told_apart(columns: list[Label]) -> list[Label]:
    """Columns under the same header are numbered, so that `rename` can name each."""
    uses = Counter(columns)
    return [
        (*column, f"({columns[:j].count(column) + 1})") if uses[column] > 1 else column
        for j, column in enumerate(columns)
    ]
