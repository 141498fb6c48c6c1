"""Sheets: the tables that we draw, that a person fills in, and that we read again.

There are three kinds, of pairs, of records and of placenames. Each has a column for the person's
answers, and a column `draw`, whose cells say how their rows were drawn. A spreadsheet leaves such a
cell alone, whereas it may turn the id 007 into 7. So a table is a sheet if it has our draws.

This module has all that the kinds share: the forms of `draw`, the meaning of a label, the size and
the seed, reading, writing, and the checks against what happens to a sheet in a person's hands.
Which rows to draw, and what the answers say of a matching, is for each kind to know.
"""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from matchgauge.errors import InputError, option
from matchgauge.formulas import Seed, whole_count
from matchgauge.tables.database import literal
from matchgauge.tables.ids import NO, YES
from matchgauge.tables.reading import Source, is_spark, is_table, read_table, tabs_of, unwrapped
from matchgauge.tables.settings import Reading
from matchgauge.tables.table import Column, Table, plain
from matchgauge.tables.writing import ESCAPED, AnyPath, check_destination, write_table

if TYPE_CHECKING:
    import pandas as pd


class Kind(NamedTuple):
    """One kind of sheet. Users keep their sheets, so the form of a `draw` must never change."""

    name: str
    answer: str  # the header of the column to fill in
    draw: str  # how a cell of `draw` is written
    pattern: str  # and how it is read. Its `origin` is the same on all rows of one draw

    def read(self, draw: str) -> re.Match[str] | None:
        """The parts of a cell of `draw`, with or without its row's number."""
        return re.fullmatch(self.pattern, POSITION.sub(r"\1", draw))


_NUMBER = r"-?(?:inf|\d+(?:\.\d+)?(?:e[+-]\d+)?)"
# The threshold, a fingerprint of all the candidates, the sheet's round, its floor or else "again"
# for a recheck, and the code of the pair. The form mg1, of version 0.2.0, has no round or floor.
PAIRS = Kind(
    "pairs",
    "label",
    "mg2:{}:{:016x}",
    rf"mg(?:1|(2)):(?P<origin>(?P<threshold>{_NUMBER}):(?P<fingerprint>[0-9a-f]{{8}})"
    rf"(?(1):(?P<round>\d+):(?:(?P<floor>{_NUMBER})|(?P<again>again))))"
    r":(?P<code>[01][0-9a-f]{15})",
)
# The number of all records. It is not at the end, where a spreadsheet would count it up.
RECORDS = Kind(
    "records", "entity", "at random from {} records", r"at random from (?P<origin>\d+) records"
)
# How the row was picked, a sample's seed and population, the gazetteer, the name and its places.
PLACENAMES = Kind(
    "placenames",
    "label",
    "mgp1:{}:{}:{}:{}:{}:{}",
    r"mgp1:(?P<origin>(?P<pick>sample|riskiest|open):(?P<seed>\d*)):(?P<population>\w*)"
    r":(?P<gazetteer>\w+):(?P<name>\w{16}):(?P<places>(?:[^:|]+:\w{6}\|)*)end",
)
# Every draw ends in a sign of its sheet and the row's number there, except on sheets of 0.2.0.
# That shows which rows were passed over, however the sheet is sorted or split.
POSITION = re.compile(r"(.*)@([0-9a-f]{8})\.(\d+)@")
HEADERS = ("draw", "label", "entity")
# How any draw of ours starts, also one that is damaged or of a later version.
ANY_DRAW = r"(mgp?\d+:|at random from \d+ records)"

# A spreadsheet saves TRUE and FALSE in its own language, also after they were replaced by 1 and 0.
_TRUE = "wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz истина"
_FALSE = "falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis ложь"
_MEANINGS = {
    **dict.fromkeys((*YES, *_TRUE.split()), "yes"),
    **dict.fromkeys((*NO, *_FALSE.split()), "no"),
    **dict.fromkeys(("?", "unsure"), "unsure"),
}


class Row(NamedTuple):
    """One row of a sheet."""

    table: Table  # its file, or its tab of a workbook
    at: int  # its place among the rows of that table
    cells: Mapping[str, Any]  # text or None, by the name of the column
    column: Column  # that of the answers
    answer: str  # as it was typed, and empty if there is none
    draw: re.Match[str] | None  # None on a row that someone added
    position: tuple[str, int]  # its sheet and its number as drawn, or else its tab and its row

    @property
    def is_numbered(self) -> bool:
        """Whether its draw gives its position."""
        return self.position[0] != self.table.name

    @property
    def place(self) -> str:
        """Where its answer is, for a message."""
        return self.table.place(self.column, self.at)

    def unclear(self, expected: str) -> InputError:
        """The error for a label that means nothing to us."""
        return InputError(
            f"{self.place}: found {self.answer[:60]!r}, not {expected}.\n"
            "Replace every label that is in other words by one of these."
        )


@cache
def meaning(label: str) -> str:
    """Yes, no or unsure, or else the text, with a whole number as it was before a spreadsheet.

    >>> meaning("TRUE"), meaning("0,00"), meaning("2.0"), meaning("See note")
    ('yes', 'no', '2', 'See note')
    """
    label = re.sub(r"^(\d+)[.,]0+$", r"\1", label)
    return _MEANINGS.get(label.lower(), label)


def several(tables: Source | None) -> list[Source]:
    """One table, a list of them or none, as a list."""
    if isinstance(tables, list | tuple) and all(is_table(unwrapped(each)) for each in tables):
        return list(tables)
    return [] if tables is None else [tables]


def size_and_generator(size: int, rng: Seed) -> tuple[int, np.random.Generator]:
    """Check the size and the seed that a sampler was given."""
    if not (size := whole_count(option("size"), size)):
        raise InputError(f"{option('size', size)} draws nothing; give 1 or more.")
    try:
        return size, np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{option('rng', rng, flag='--seed')} is no seed; give a whole number, 0 or more."
        ) from error


def open_table(tab: Source, encoding: str = "utf-8") -> Table:
    """Open one tab of a sheet, whose header may stand under a title."""
    return read_table(tab, Reading.of(encoding).looking_for(HEADERS), name="the sheet")


def open_tabs(source: Source, opening: Callable[[Source], Any] = open_table) -> list[Table]:
    """Every tab of a workbook, or the one table of any other source.

    To hide a tab of a sheet is not to take back its answers, so there the hidden ones count too.
    """
    if is_spark(source):  # sheets are small
        source = source.toPandas()
    tables = list(map(opening, tabs_of(source, hidden=True)))
    if len(tables) > 1:
        if not any(map(has_draw, tables)):
            tables = list(map(opening, tabs_of(source)))
        for table in tables:
            table.name += f", tab {table.file.sheet!r}"
    return tables


def has_draw(table: Table) -> bool:
    """Whether any cell is a draw of ours, even one in a row that has lost its header."""
    if any(re.match(ANY_DRAW, column.header) for column in table.columns):
        return True
    found = (f"regexp_matches({column.text}, '^{ANY_DRAW}')" for column in table.columns)
    with table.rows() as rows:
        return bool(rows.filter(" OR ".join(found)).limit(1).fetchall())


def sheet_tabs(tables: list[Table], answers: Sequence[str]) -> list[Table]:
    """The tabs that make up a sheet, whose column of answers has one of these names.

    They are those with a draw, and those that have the column of answers and another column of
    the sheet, as a tab of added rows has. The rest are notes, or are asked about.
    """
    if len(tables) == 1:
        return tables
    drawn = list(filter(has_draw, tables))
    answered = [table for table in tables if table.fitting(answers)]
    headers = [column.header for table in drawn or answered[:1] for column in table.columns]
    alike = [table for table in answered if len(table.fitting(headers)) > 1]
    taken = [table for table in tables if table in drawn + alike] or tables[:1]
    given = {text for table in taken for text in _texts(table, table.fitting(answers))}
    others = {plain(header) for header in headers} - {plain(name) for name in answers}
    for table in tables:
        if table not in taken and _may_hold_rows(table, others, given):
            raise InputError(
                f"{table.name} may hold rows of the sheet, but has other headers.\nIf it does, "
                "head its columns as on the sheet. If it holds notes, move it to a file of its own."
            )
    return taken


def _may_hold_rows(table: Table, headers: set[str], answers: set[str]) -> bool:
    """Whether a tab has a header of the sheet, or a column with the answers that were given there.

    A legend has each label once, and so does not count.
    """
    for column in table.columns if len(table.columns) > 1 else ():
        found = [text for text in (column.header, *_texts(table, [column])) if text in answers]
        if plain(column.header) in headers or len(found) > len(_MEANINGS.keys() & found):
            return True
    return False


def _texts(table: Table, columns: Sequence[Column]) -> list[str]:
    table.unreadable = {}
    return [text for c in columns for text in table.to_arrow([c])[0].to_pylist() if text]


def read_rows(table: Table, kind: Kind, answers: Column | None = None) -> list[Row]:
    """The rows of one tab. From now on the table gives text as it was before we escaped it.

    `answers` is for a column of answers that has another name than the kind's own.
    """
    answers, draw = answers or table.find([kind.answer]), table.find(["draw"])
    if not answers or (not draw and has_draw(table)):
        raise InputError(
            f"{table.name} lacks the column draw or {kind.answer}. Give a sheet of {kind.name} as "
            f"matchgauge drew it, with both headers. {table.title_remedy}".rstrip()
        )
    table.relation = table.relation.project(
        ", ".join(
            f"regexp_replace({c.sql}, {literal(ESCAPED)}, '\\1') AS {c.sql}"
            if c.kind == "VARCHAR"
            else c.sql
            for c in table.columns
        )
    )
    table.unreadable = {}  # the fields that were only shown to the checker may hold anything
    rows = []
    for at, cells in enumerate(table.fetch({c.name: c for c in table.columns}).to_pylist()):
        if not any(cells.values()):  # a row that was emptied, which Parquet and frames keep
            continue
        text = cells[draw.name] if draw else None
        if draw and text == draw.header:  # pasted in with the rows of another sheet
            continue
        position = table.name, at + 1
        if numbered := POSITION.fullmatch(text or ""):
            text, position = numbered[1], (numbered[2], int(numbered[3]))
        parts = kind.read(text) if text else None
        if draw and text and not parts and re.match(ANY_DRAW, text):
            raise InputError(
                f"{table.place(draw, at)}: {text[:60]!r} is no draw of {kind.name}. It was "
                "changed, or is of another kind of sheet or of a later version.\nRestore the "
                f"cell, give a sheet of {kind.name}, or upgrade matchgauge."
            )
        rows.append(Row(table, at, cells, answers, cells[answers.name] or "", parts, position))
    return rows


def columns_of(rows: Sequence[Row]) -> dict[str, list[Any]]:
    """The rows of several tabs as one table, whose headers are spelt as on the first."""
    columns: dict[str, list[Any]] = {}
    headers: dict[str, str] = {}
    for at, row in enumerate(rows):
        for header, cell in row.cells.items():
            if header not in rows[0].cells:
                header = headers.get(plain(header), header)
            if header not in columns:
                headers[plain(header)], columns[header] = header, [None] * len(rows)
            columns[header][at] = cell
    return columns


def skipped(rows: Sequence[Row]) -> list[Row]:
    """The rows that are empty, although one that was drawn after them has an answer.

    Those at the end of a shuffled sheet are a random part of it. Skipped ones may be the hard ones,
    so estimates count them as unsure.
    """
    last = dict(sorted(row.position for row in rows if row.answer))
    return [r for r in rows if not r.answer and r.position[1] < last.get(r.position[0], 0)]


def deleted(rows: Sequence[Row]) -> int:
    """How many rows are gone, although one that was drawn after them has an answer."""
    last = dict(sorted(row.position for row in rows if row.answer and row.is_numbered))
    there = {row.position for row in rows}
    return sum(last.values()) - sum(number <= last.get(sheet, 0) for sheet, number in there)


def check_gaps(rows: Sequence[Row], answers: Iterable[str], remedy: str) -> None:
    """Ask about a sheet on which the rows that were passed over may be those of one answer.

    A sheet is shuffled and worked from the top. So one that is half done is empty only at its end,
    and one on which a few rows were skipped has both answers. But a person who marks or keeps only
    the matches leaves gaps that are answers too. To leave those out would give a precision near 1.
    """
    answered: dict[str, dict[int, str]] = defaultdict(dict)
    names = {row.position[0]: row.table.name for row in rows}
    for row, answer in zip(rows, answers, strict=True):
        if answer:
            answered[row.position[0]][row.position[1]] = answer
    for sheet, by_number in answered.items():
        counts = Counter(answer for answer in by_number.values() if answer != "unsure")
        other_answers = counts.total() - max(counts.values(), default=0)
        last = max((n for n, answer in by_number.items() if answer != "unsure"), default=0)
        gaps = last - sum(number <= last for number in by_number)
        if gaps > other_answers < counts.total() / 10:
            [(usual, _)] = counts.most_common(1)
            empty = (
                row.place
                for row in rows
                if row.position[0] == sheet and row.position[1] in range(last)
                if row.position[1] not in by_number
            )
            raise InputError(
                f"{next(empty, names[sheet])}: rows that were drawn before the last answer are "
                f"empty or gone: {gaps:,}. Nearly all answers are the same ({usual}). Does empty "
                "mean the other answer?\n"
                f"If so, {remedy}. Check the other rows, or mark them ?. Put back any rows that "
                "were deleted, and give every part of a split sheet."
            )


def check_labels(rows: Sequence[Row]) -> None:
    """`check_gaps` for the rows of all the sheets that were given, whose answers are labels."""
    remedy = "write it in each empty cell: 0 for no, or 1 for yes"
    check_gaps(rows, (meaning(row.answer) for row in rows), remedy)


def check_together(rows: Sequence[tuple[Row, Collection[str], Collection[str]]]) -> None:
    """Refuse a sheet of which only some columns were sorted.

    Each row comes with the ids or names that it shows, and with those that its draw stands for.
    A cell may have been changed in many harmless ways, but never into that of another row.
    """
    drawn = {_loosely(text) for _, _, real in rows for text in real}
    for row, shown, real in rows:
        for text in shown:
            if _loosely(text) in drawn and _loosely(text) not in map(_loosely, real):
                raise InputError(
                    f"{row.place}: {text[:60]!r} stands beside the draw of another row. Were only "
                    "some columns sorted? Put each row together again."
                )


def _loosely(text: str | None) -> str:
    """An id without what a spreadsheet adds to a number or takes from it, as in 007 and 7.0."""
    return re.sub(r"^0+\B|[.,]0+$|[ ,.'](?=\d{3}\b)", "", text or "")


def is_blank(tabs: Sequence[Table]) -> bool:
    """Whether these are the headers of a sheet and nothing else."""
    return all(tab.find(["draw"]) and not _texts(tab, tab.columns) for tab in tabs)


def write_once(
    sheet: pd.DataFrame,
    kind: Kind,
    out: AnyPath | None,
    inputs: Iterable[Source],
    size: int,
    earlier: Collection[str] = (),
    origin: str | None = None,
    signed: str | None = None,
) -> pd.DataFrame:
    """Number a new sheet's rows, write it to `out` unless a file is there, and return that file.

    The file must be of this draw, which as a rule means that it has the same rows. But the rows of
    a later round depend on the labels of the `earlier` draws, to which more may have been added
    since. Then it is enough that the file has the same origin and size, and is no earlier round.
    Where even the size depends on the labels, the `origin` is given and alone must be the same.
    Such a sheet may have no rows. A file of headers alone holds no work, and is written again.

    The sheet's sign is made from its draws, or from the text `signed` where those are all alike.
    Their numbers then have leading zeros, so that sorting by `draw` restores the order.
    """
    import pandas as pd

    sign = sha256((signed or "".join(sheet["draw"])).encode()).hexdigest()[:8]
    digits = 4 if signed else 1
    sheet["draw"] = [f"{draw}@{sign}.{n:0{digits}}@" for n, draw in enumerate(sheet["draw"], 1)]
    if out is None:
        return sheet
    paths = [source for source in inputs if isinstance(source, str | os.PathLike)]
    check_destination(out, paths)
    if Path(out).exists() and is_blank(open_tabs(out)):
        Path(out).unlink()
    if not Path(out).exists():
        write_table(sheet, out)
        if sheet.empty:
            return sheet
    tables = sheet_tabs(open_tabs(out), [kind.answer])
    if not any(map(has_draw, tables)):
        raise InputError(f"{out} exists, and is not a sheet. Give the new sheet another name.")
    rows = [row for table in tables for row in read_rows(table, kind)]

    def identity(cells: Mapping[Any, Any]) -> str:
        # The draws of records name no record, so there the id in the first column tells.
        id = _loosely(cells.get(sheet.columns[0])) if kind is RECORDS else ""
        return POSITION.sub(r"\1", str(cells.get("draw"))) + id

    wanted = set(map(identity, sheet.to_dict("records")))
    found = {identity(row.cells) for row in rows if row.draw}
    if kind is RECORDS:  # a row that was added to an entity may have a copy of its draw
        entities = {row.answer for row in rows if identity(row.cells) in wanted} - {""}
        found -= {identity(row.cells) for row in rows if row.answer in entities} - wanted
    is_same = found == wanted
    if earlier and len(wanted) <= len(found) <= size and found.isdisjoint(earlier):
        is_same = len({re.sub(kind.pattern, r"\g<origin>", draw) for draw in found | wanted}) == 1
    if origin:
        is_same = all(row.draw["origin"] == origin for row in rows if row.draw)
    if not is_same:
        raise InputError(
            f"{out} exists and may hold labels, but its {len(found):,} rows are not those of this "
            "draw. Are the input, size, seed and other options the same?\nTo go on with that "
            "sheet, use its path and do not draw again. For a new sheet, give another name."
        )
    return pd.DataFrame(columns_of(rows), dtype=object)
