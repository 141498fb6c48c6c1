"""Spreadsheets. A cell is read as the text that it would have in CSV, so the same rules apply."""

import io
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import duckdb
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from matchgauge.errors import InputError
from matchgauge.tables.formats import layout
from matchgauge.tables.formats.files import open_bytes
from matchgauge.tables.settings import MARKERS, File, Reading, plain
from matchgauge.tables.table import Column, Table

Grid = list[list[Any]]
_DIGITS_KEPT = 15  # by Excel and LibreOffice, of a number that is typed or opened
_MERGED_DOWN = re.compile(rb'table:number-rows-spanned="(?!1")')


class Workbook:
    def __init__(self, file: File) -> None:
        self._file = file
        with open_bytes(Path(file)) as stream:
            content = stream.read()
        with self._naming_damage():
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            self._ods = _ods_content(content)
        tabs = [t for t in self._book.sheets_metadata if t.typ == SheetTypeEnum.WorkSheet]
        self.every = [tab.name for tab in tabs]
        self.visible = [tab.name for tab in tabs if tab.visible == SheetVisibleEnum.Visible]

    def filled_tabs(self, *, hidden: bool = False) -> Iterator[tuple[str, Grid]]:
        """The name and the cells of each tab that holds anything."""
        for name in self.every if hidden else self.visible:
            if grid := self.cells(name):
                yield name, grid

    def cells(self, name: str) -> Grid:
        """A cell that spans several rows is the value of each, as in an index that pandas saved."""
        if name not in self._book.sheet_names:
            raise InputError(f"{self._file} has no sheet {name!r}, but {self.visible}.")
        with self._naming_damage():
            tab = self._book.get_sheet_by_name(name, load_merged_cells=not self._ods)
        grid: Grid = tab.to_python(skip_empty_area=False, preserve_errors=True)
        for (top, column), (bottom, _) in [] if self._ods else tab.merged_cell_ranges:
            for row in grid[top + 1 : bottom + 1]:
                row[column : column + 1] = grid[top][column : column + 1]
        return grid

    def hides_merged_cells(self, name: str) -> bool:
        """Calamine cannot say where the merged cells of an .ods file are. They read as gaps."""
        if not _MERGED_DOWN.search(self._ods):
            return False
        _, *parts = self._ods.split(b"<table:table ")
        tabs = dict(zip(self._book.sheet_names, parts, strict=False))
        return bool(_MERGED_DOWN.search(tabs.get(name, self._ods)))

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except (CalamineError, BadZipFile, OSError) as error:
            raise InputError(f"{self._file} cannot be read as a spreadsheet: {error}.") from error


def _ods_content(content: bytes) -> bytes:
    """The XML of an .ods file, and nothing for any other workbook."""
    if not is_zipfile(io.BytesIO(content)):
        return b""
    with ZipFile(io.BytesIO(content)) as archive:
        return archive.read("content.xml") if "content.xml" in archive.namelist() else b""


def workbook_table(file: File, reading: Reading, connection: duckdb.DuckDBPyConnection) -> Table:
    """The tab that the user named, or else the first that holds more than notes."""
    import pyarrow as pa

    book = Workbook(file)
    tabs = {file.sheet: book.cells(file.sheet)} if file.sheet else dict(book.filled_tabs())
    tab = _first_table(tabs, reading.names)
    grid = tabs.pop(tab, [])
    titled, rows = _from_header(file, grid, reading.names)
    headers = layout.headers_of(titled, rows)
    if reading.names:  # without them, this is no table of records but one of a paper's results
        _refuse_further_rows(file, tab, rows, tabs, reading.names)
    columns = [Column(i, header, "VARCHAR") for i, header in enumerate(headers)]
    numbers = list(rows) if file.header == 0 else list(rows)[1:]
    body = pa.table(
        {c.sql: pa.array([rows[n][c.position] for n in numbers], pa.string()) for c in columns}
    )
    remedy = layout.title_remedy(file, rows, reading.names)
    if others := [name for name in book.visible if name != tab]:
        remedy += f" For another sheet, give for example {file.advice('sheet', others[0])}."
    unreadable, has_hidden_merges = {}, book.hides_merged_cells(tab)
    for number in reversed(numbers):
        for column, value in zip(columns, grid[number - 1], strict=True):
            if isinstance(value, time):
                unreadable[column] = (
                    f"{file}, column {column.name!r}, row {number}: a date before 1900 or a bare "
                    "time, of which a spreadsheet gives only the time of day. Save the column as "
                    "text."
                )
            elif has_hidden_merges and value == "":
                unreadable[column] = (
                    f"{file}, column {column.name!r}, row {number}: this cell may be merged with "
                    "the one above it, which cannot be told in an .ods file. Save it as .xlsx."
                )
    return Table(
        name=str(file),
        columns=columns,
        reading=reading,
        file=titled,
        title_remedy=remedy,
        relation=connection.from_arrow(body),
        row_number=lambda row: numbers[row - 1],
        decimal_comma=file.decimal == "comma",
        comma_columns=layout.comma_columns(file, rows),
        unreadable=unreadable,
    )


def _first_table(tabs: Mapping[str, Grid], names: Collection[str]) -> str:
    """The first tab, unless it holds notes and a later one has a name that the command looks for.

    Notes fill a single column, and have no such name.
    """
    for tab, grid in tabs.items():
        if any(layout.has_name(map(str, row), names) for row in grid[: layout.TITLE_ROWS]):
            return tab
        if any(layout.filled(map(str, row)) > 1 for row in grid):
            break
    return next(iter(tabs), "")


def _from_header(file: File, grid: Grid, names: Collection[str]) -> tuple[File, layout.Rows]:
    """The file with the row of its header if that is under a title, and the rows from there on."""
    rows = {
        number: cells
        for number, values in enumerate(grid, start=1)
        if any(map(str.strip, cells := [*map(_as_in_csv, values)]))
    }
    if file.header is None:
        file = replace(file, header=layout.header_under_title(rows, names))
    return file, {number: cells for number, cells in rows.items() if number >= (file.header or 0)}


def _refuse_further_rows(
    file: File,
    tab: str,
    rows: layout.Rows,
    other_tabs: Mapping[str, Grid],
    names: Collection[str],
) -> None:
    """Ask about the tabs that could go on with this table.

    Such a tab shares half of the column names or more, or is as wide and has no header.
    """
    header = next(iter(rows.values()))
    ours, further = {plain(cell) for cell in header} - {""}, []
    for name, grid in other_tabs.items():
        _, opening = _from_header(File(file.path), grid[: layout.OPENING_ROWS], names)
        first = next(iter(opening.values()), [])
        theirs = {plain(cell) for cell in first} - {""}
        shares_names = len(opening) > 1 and 2 * len(ours & theirs) >= min(len(ours), len(theirs))
        lacks_header = not layout.has_name(first, names) and ours != theirs
        if shares_names or (lacks_header and len(first) == len(header)):
            further.append(name)
    if further:
        raise InputError(
            f"{file}: the sheets {', '.join(map(repr, [tab, *further]))} could each hold rows of "
            "this table.\nPut all its rows on one sheet, or name the one to read, as in "
            f"{file.advice('sheet', tab)}."
        )


def _as_in_csv(value: object) -> str:
    """An error becomes a marker, and a long number gets the exponent that shows it is rounded."""
    if isinstance(value, str):
        return value
    if isinstance(value, CellError):  # in an .ods file it is in the language of its author
        return value.value if value.value in MARKERS else "#VALUE!"
    if isinstance(value, float | int) and abs(value) >= 10**_DIGITS_KEPT:
        return f"{value:.{_DIGITS_KEPT}G}"
    return cell_text(value)


def cell_text(value: object) -> str:
    """A value as it was typed: spreadsheets store the id 7 as 7.0, and a date as its midnight."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
