"""The cells of a table, each with the labels of its row and its column."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from matchgauge.errors import InputError
from matchgauge.manuscripts.model import Entry, Grid, Table, Word
from matchgauge.running.labels import Label, is_numbered, is_numeric, label_columns

MAX_CELLS = 20_000
# A standard error or an interval, as it is printed under its value.
SPREAD = re.compile(r"([(\[].*[)\]]\^?\W*|±.*)?")
NUMBER = re.compile(r"\W{0,2}\d")  # how a cell with numbers starts, in whatever form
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
    cells, doubt = _cells(grid[:count], grid[count:], labels)
    # Only in a PDF may a row that looks odd have been misread.
    doubt = table.doubt or (doubt if table.place.page else "")
    is_typeset = table.place.file.suffix.lower() not in (".csv", ".tsv")
    if count and is_typeset and _may_be_values(grid, bool(table.header_rows)):
        doubt = doubt or "its first row has a label and numbers, and may be no header"
    if doubt and not header_rows:
        raise InputError(_question(table, doubt, grid, count))
    if not cells:
        raise InputError(f"{table.name} has no cell with both a row and a column")
    return cells


def _may_be_values(grid: Grid, is_ruled: bool) -> bool:
    """Has the first row a label and numbers, and no rule under it or decimals like the next?"""
    if len(grid) < 2 or not grid[0][0] or not any(map(is_numeric, grid[0][1:])):
        return False
    first, second = ([re.sub(r"\d", "0", entry) for entry in row[1:]] for row in grid[:2])
    return not is_ruled or (first == second and "." in first[0])


def _question(table: Table, doubt: str, grid: Grid, header_rows: int) -> str:
    shown = io.StringIO()
    csv.writer(shown, lineterminator="\n").writerows(grid)
    return (
        f"{table.name} ({table.place}) is unclear: {doubt}. It was read as\n\n"
        f"{shown.getvalue()}\nIf that is what the paper prints, add `header_rows ="
        f" {max(1, header_rows)}`, the number of these lines that are its header, and"
        " `label_columns` if more than the first column names the rows. If not, save the lines as a"
        " .csv file, correct them, and name that file as `published`"
    )


def _header_rows(grid: Grid, above_rule: int) -> int:
    """The header is the first row and the rows above the rule under it.

    It goes on while the next row has no label, or while columns look alike and the next row has
    no numbers. A labelled row of numbers is never added to it, but for the one just above the rule
    if it tells apart columns that look alike, as "k, 1, 5, 1, 5" does.
    """
    is_pair = bool(grid) and len(grid[0]) == 2 and grid[0][0] and is_numeric(grid[0][1])
    if is_pair and (not above_rule or "." in grid[0][1]):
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


def _cells(header: Grid, rows: Grid, labels: int) -> tuple[list[Cell], str]:
    """The cells, and what is odd about the labels of their rows."""
    body, sections = _body([row for row in rows if row not in header])  # a long table repeats it
    if not body:
        return [], ""
    columns = _columns(header) or [()] * len(body[0])
    if not labels and is_numbered("".join(columns[0][-1:]), body):
        columns, body = columns[1:], [row[1:] for row in body]
    count = labels or label_columns(
        [[f"{s} {row[0]}", *row[1:]] for s, row in zip(sections, body, strict=True)]
    )
    if not labels and len(body) == 1 and is_numeric(body[0][0]):
        count = 0  # a single row of numbers needs no label
    for above, row in pairwise(body):  # a label stands for the empty fields under it
        for j in range(1, count - 1):
            if not row[j] and row[:j] == above[:j] and any(row[j:count]):
                row[j] = above[j]
    names = [_label(row[:count]) for row in body]
    if len(set(names)) < len(names):
        names = [_label([s, *name]) for s, name in zip(sections, names, strict=True)]
    cells = [
        Cell(name, column, str(entry), entry.words)
        for name, row in zip(names, body, strict=True)
        for column, entry in zip(_told_apart(columns[count:]), row[count:], strict=True)
        if entry
    ]
    # Numbers that label rows, such as years, come again in each group or are whole.
    numbers = [
        entry for row in body for entry in row[1:count] if re.fullmatch(r"[\W\d]*\d\W*", entry)
    ]
    are_values = 2 * len(set(numbers)) > len(numbers) and not all(map(str.isdecimal, numbers))
    is_bare = any(b[0] is a[0] and not any(b[1:count]) for a, b in pairwise(body))
    is_odd = len(set(names)) < len(names) or is_bare or (are_values and not labels)
    return cells, "not every row has a label of its own" if is_odd else ""


def _body(rows: Grid) -> tuple[Grid, list[str]]:
    """The rows of values, each with its standard errors, and the section that each is in.

    A section is opened by the last label that is indented less, by a row without values, or by one
    with values only where the next row has none, such as the p-value of a group of rows. Of these
    three, the one is taken that tells the most rows apart.
    """
    body: Grid = []
    titles, parents, title = [], [], ""
    above: list[Entry] = []
    indents = set()
    for row in rows:
        label = row[0]
        goes_on = bool(body) and (
            label in ("", body[-1][0]) or re.match(r"[a-z]|\((?!\w\))", label)
        )
        if goes_on and any(row[1:]) and all(map(SPREAD.fullmatch, row[1:])):
            below = [Entry() if label == body[-1][0] else label, *row[1:]]
            body[-1] = [Entry(a.words + b.words) for a, b in zip(body[-1], below, strict=True)]
            continue
        if not any(row[1:]):
            is_short = _indent(label) and len(label.words) < 6  # only in a PDF, and no note
            if goes_on and is_short and above[0] is body[-1][0] and above[0][:1].isupper():
                body[-1][0] = above[0] = Entry(above[0].words + label.words)  # its second line
                continue
            title = label
        elif label not in _NOTES:
            label = label or (body[-1][0] if body else label)
            body.append([label, *row[1:]])
            titles.append(title)
            parents.append(next((str(e) for e in above if _indent(e) < _indent(label) - 2), ""))
        above = [label, *(entry for entry in above if _indent(entry) < _indent(label))]
        indents.add(round(_indent(label)))
    firsts = [row[0] for row in body]
    is_indented = 2 * len(indents) < min(len(rows), 10)
    heads, head = [], ""
    for row, following in pairwise([*body, *body[-1:]]):
        is_head = not any(a and b for a, b in zip(row[1:], following[1:], strict=True))
        is_head = is_head and sum(map(bool, row)) < sum(map(bool, following))
        head = row[0] if is_head else head
        heads.append("" if is_head else head)
    options = [parents, titles, heads] if is_indented and any(parents) else [titles, heads]
    return body, max(options, key=lambda sections: len({*zip(sections, firsts, strict=True)}))


def _indent(entry: Entry) -> float:
    box = entry.words[0].place.box if entry else None
    return box.left if box else 0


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
