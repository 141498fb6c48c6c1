"""A sheet's rows, and saving changes to them among whatever else has happened to the file."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import NamedTuple, Self

from matchgauge.errors import InputError, option
from matchgauge.labelling.cells import in_gzip, in_parquet, in_text, in_workbook
from matchgauge.tables.formats.files import format_of, is_packed
from matchgauge.tables.settings import File
from matchgauge.tables.sheets import POSITION, RECORDS, open_tabs, sheet_tabs
from matchgauge.tables.table import Table
from matchgauge.tables.writing import ESCAPED, AnyPath, replacing

_ATTEMPTS = 5
# By the format of a file, and the ending of its name.
_EDITORS = {
    "text": in_text,
    "text.gz": in_gzip,
    "Parquet": in_parquet,
    "spreadsheet.xlsx": in_workbook,
    "spreadsheet.xlsm": in_workbook,
}


class Row(NamedTuple):
    tab: str | None  # of a workbook
    number: int  # as a spreadsheet shows it
    column: int  # the position of its answer
    headers: tuple[str, ...]
    cells: tuple[str, ...]

    @property
    def answer(self) -> str:
        return self.cells[self.column]

    @property
    def fields(self) -> dict[str, str]:
        """The other cells that have a header."""
        named = dict(zip(self.headers, self.cells, strict=True))
        return {h: text for h, text in named.items() if h not in ("", self.headers[self.column])}

    def answered(self, text: str) -> Self:
        cells = *self.cells[: self.column], text, *self.cells[self.column + 1 :]
        return self._replace(cells=cells)


class Sheet:
    """`rows` is the file as last read, by tab and number, and in the order of the draw.

    Its answers are under this `header`.
    """

    def __init__(self, path: AnyPath, header: str) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError("Answers are saved in a file. Save the sheet, and give its path.")
        self.path, self._header = Path(os.path.realpath(path)), header
        self.given_path = os.fspath(path)
        self.file = replace(path, path=self.path) if isinstance(path, File) else File(self.path)
        if not self.path.is_file():
            raise InputError(f"{path}: no such file.")
        if (kind := format_of(self.path)) == "spreadsheet" or is_packed(self.path):
            kind += self.path.suffix.lower()
        if kind not in _EDITORS:
            raise InputError(f"Answers cannot be saved in {path}. Save it as .xlsx or .csv.")
        self._edit, self._content = _EDITORS[kind], b"not read yet"
        self._lock = self.path.with_name(f".{self.path.name}.lock")
        self.reload()

    def reload(self) -> None:
        """Take in what others have done to the file."""
        while (content := self.path.read_bytes()) != self._content:  # also during the reading
            self.rows, self._content = _read(self.file, self._header), content

    def save(self, change: Callable[[], Iterable[Row]]) -> None:
        """Write all the rows that `change` makes from the present ones, or none of them.

        A row may be new. One whose cells are all empty is gone.
        """
        for _ in range(_ATTEMPTS):
            self.reload()
            new = {(row.tab, row.number): row for row in change()}
            if new.items() <= self.rows.items():
                return
            self._check_writable()
            with suppress(FileExistsError):
                return self._write(new)
        raise InputError(f"Another program is saving it. If none is, delete {self._lock.name}.")

    def _check_writable(self) -> None:
        # Where a spreadsheet lets us write, its next save would undo the answers.
        for mark in (f"~${self.path.name}", f".~lock.{self.path.name}#"):
            if self.path.with_name(mark).exists():
                raise InputError(
                    f"It is open in a spreadsheet. Close it there, or if it is not, delete {mark}."
                )
        if not (self.path.stat().st_mode & 0o222 and os.access(self.path, os.W_OK)):
            raise InputError("It is read-only. Allow writing, or review a copy.")

    def _write(self, new: "Rows") -> None:
        """Raises FileExistsError if someone else is saving, or has saved since the last reading."""
        content, tabs = self._content, defaultdict[str | None, dict[int, dict[int, str]]](dict)
        for place, row in sorted(new.items()):
            old = set(enumerate(self.rows[place].cells if place in self.rows else ()))
            tabs[row.tab][row.number - 1] = dict(sorted(set(enumerate(row.cells)) - old))
        for tab, changes in tabs.items():
            content = self._edit(replace(self.file, sheet=tab), content, changes)
        with ExitStack() as locked, replacing(self.path) as scratch:
            with scratch.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            saved = _read(replace(self.file, path=scratch), self._header)
            if saved != _filled((self.rows | new).values()):
                raise InputError("The answer would not read back. Save it anew in a spreadsheet.")
            self._lock.touch(exist_ok=False)
            locked.callback(self._lock.unlink)
            if self.path.read_bytes() != self._content:
                raise FileExistsError
        self.rows, self._content = saved, content


Rows = dict[tuple[str | None, int], Row]


def _filled(rows: Iterable[Row]) -> Rows:
    return {(row.tab, row.number): row for row in rows if any(row.cells)}


def _read(file: File, header: str) -> Rows:
    """The rows of every tab that is part of the sheet."""
    tables = sheet_tabs(open_tabs(file), [header])
    signs: dict[str, int] = {}  # of the sheets that were merged into this one

    def as_drawn(row: Row) -> tuple[float, int]:
        """Only in this order are the rows so far a random sample, however the file was sorted."""
        if numbered := POSITION.fullmatch(row.fields.get("draw", "")):
            return signs.setdefault(numbered[2], len(signs)), int(numbered[3])
        return inf, 0

    rows = (row for table in tables for row in _rows_of(table, header))
    return _filled(sorted(rows, key=as_drawn))


def _rows_of(table: Table, header: str) -> list[Row]:
    headers = tuple(column.header for column in table.columns)
    texts = ", ".join(f"coalesce({column.text}, '')" for column in table.columns)
    compared = [column for column in table.columns if column.header.endswith(("_l", "_r"))]
    with table.rows(compared, numbered=True) as relation:
        found = relation.project(f"row, {texts}").order("row").fetchall()
    if header != RECORDS.answer and any(RECORDS.read(t) for row in found[:1] for t in row[1:]):
        raise InputError(
            f"{table.name} is a sheet of records. Give them all as {option('records')}."
        )
    if not (answers := table.find([header])):
        raise InputError(
            f"{table.name} has no column named {header}; add one. {table.title_remedy}"
        )
    return [
        Row(
            table.file.sheet if table.file else None,
            table.row_number(loaded),
            answers.position,
            headers,
            tuple(re.sub(ESCAPED, r"\1", text) if text[:1] == "'" else text for text in cells),
        )
        for loaded, *cells in found
    ]
