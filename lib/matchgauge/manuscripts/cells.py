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
GOES_ON = re.compile(r"[a-z](?![A-Z])|\((?!\w\))")  # how the second line of a label starts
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
    tops = enumerate(pairwise(grid[: count + 1]), start=1)
    if is_typeset and any(_may_be_values(*two, n == above_rule) for n, two in tops):
        doubt = doubt or "a row at its top has numbers, and may be no header"
    if doubt and not header_rows:
        raise InputError(_question(table, doubt, grid, count))
    if not cells:
        raise InputError(f"{table.name} has no cell with both a row and a column")
    return cells


def _may_be_values(row: list[Entry], below: list[Entry], is_ruled: bool) -> bool:
    """Has it numbers with a label or decimals? Above a rule it takes both, set like the next."""
    own, after = ([re.sub(r"\d", "0", e).lstrip("0") for e in each[1:]] for each in (row, below))
    signs = bool(row[0]), own == after and "." in "".join(own)
    return any(map(is_numeric, row[1:])) and (all if is_ruled else any)(signs)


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
    is_pair = grid and [*map(is_numeric, grid[0])] == [False, True]
    if is_pair and grid[0][0] and (not above_rule or "." in grid[0][1]):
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
    body, groups = _body([row for row in rows if row not in header])  # a long table repeats it
    if not body:
        return [], ""
    columns = _columns(header) or [()] * len(body[0])
    if not labels and is_numbered("".join(columns[0][-1:]), body):
        columns, body = columns[1:], [row[1:] for row in body]
    count = labels or label_columns(
        [[" ".join([*group, row[0]]), *row[1:]] for group, row in zip(groups, body, strict=True)]
    )
    if not labels and len(body) == 1 and is_numeric(body[0][0]):
        count = 0  # a single row of numbers needs no label
    for above, row in pairwise(body):  # a label stands for the empty fields under it
        for j in range(1, count - 1):
            if not row[j] and row[:j] == above[:j] and any(row[j:count]):
                row[j] = above[j]
    names = own = [_label(row[:count]) for row in body]
    for depth in (1, 2, 3):  # as many groups as it takes to tell the rows apart
        longer = [_label([*g[-depth:], *row[:count]]) for g, row in zip(groups, body, strict=True)]
        names = max(names, longer, key=lambda each: len(set(each)))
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
    is_bare = any(_shares_label(a[0], b[0], b[1:count]) for a, b in pairwise(body))
    # Small tables that are stacked under one caption have rows all of words and all of numbers.
    is_stacked = {frozenset(map(is_numeric, row)) for row in body} == {
        frozenset([True]),
        frozenset([False]),
    }
    is_odd = len(set(names)) < len(names) or is_bare or is_stacked or (are_values and not labels)
    sizes = Counter(head.words for group in groups for head in group[-1:])
    alone = [
        group[-1]
        for group, row in zip(groups, body, strict=True)
        if group and sizes[group[-1].words] == 1 and _style(group[-1]) == _style(row[0])
    ]
    if alone[1:] and names == own:
        return cells, f"{alone[0]} may name a group of one row, or be part of a label"
    # Where a group's name is set like its rows, only the rows that come again are surely in it.
    for group, row, label in zip(groups, body, own, strict=True):
        if names != own and own.count(label) == 1 and _style(row[0]) in map(_style, group[-1:]):
            return cells, f"it is not clear whether {row[0]} belongs to {group[-1]}"
    return cells, "not every row has a label of its own" if is_odd else ""


def _shares_label(above: Entry, label: Entry, more: list[Entry]) -> bool:
    """Is the label only that of the row above, or may it be the second line of that?"""
    if label is above:
        return not any(more)
    goes_on = more and above[:1].isupper() and GOES_ON.match(label)
    return bool(goes_on or re.search(r"[a-z]-$|,$", above))


def _body(rows: Grid) -> tuple[Grid, Grid]:
    """The rows of values, each with its standard errors, and the groups that each is in.

    A group is opened by a row without values, by one with values only where the next has none,
    such as the p-value of the group, or by one whose next is indented.
    """
    whole: Grid = []
    for label, *rest in rows:
        above = whole[-1][0] if whole else Entry()
        goes_on = label in ("", above) or GOES_ON.match(label)
        if whole and goes_on and any(rest) and all(map(SPREAD.fullmatch, rest)):
            below = [Entry() if label == above else label, *rest]
            whole[-1] = [Entry(a.words + b.words) for a, b in zip(whole[-1], below, strict=True)]
        elif label not in _NOTES:
            whole.append([label or above, *rest])
    is_aligned = 2 * len({round(_indent(row[0])) for row in whole}) < min(len(whole), 10)

    def is_indented(label: Entry, head: Entry) -> bool:
        return is_aligned and _indent(label) > _indent(head) + 2

    body, groups = [], []
    opened: list[
        tuple[Entry, Entry, bool]
    ] = []  # a head, the next label, and are there groups within?
    for (label, *rest), (after, *below) in pairwise([*whole, *whole[-1:]]):
        is_head = not any(a and b for a, b in zip(rest, below, strict=True))
        is_head = not any(rest) or (is_head and sum(map(bool, rest)) < sum(map(bool, below)))
        # A group goes on while its rows are indented, or else to the next that is set as its head,
        # or to the next head of any kind unless it has groups within it. One letter, such as N,
        # is set as a symbol.
        opened = [
            (head, first, is_outer)
            for head, first, is_outer in opened
            if (
                is_indented(label, head)
                if is_indented(first, head)
                else not (label[1:] and _style(first) != _style(head) == _style(label))
                and (is_outer or not is_head)
            )
        ]
        if any(rest):
            body.append([label, *rest])
            groups.append([head for head, *_ in opened])
        if is_head or is_indented(after, label):
            opened.append((label, after, not any(below) and _style(label) != _style(after)))
    return body, groups


def _style(entry: Entry) -> tuple[bytes, int]:
    return entry.words[0].font if entry else b"", round(_indent(entry))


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
