"""A sheet's rows, and saving an answer among whatever else has happened to the file."""

import os
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from matchgauge.errors import InputError
from matchgauge.labelling.cells import in_text, in_workbook
from matchgauge.tables.formats.files import format_of, is_packed
from matchgauge.tables.settings import File
from matchgauge.tables.sheets import meaning, open_tabs, sheet_tabs
from matchgauge.tables.table import Table
from matchgauge.tables.writing import replacing

_WRITTEN = {"yes": "1", "no": "0", "unsure": "?"}
_ATTEMPTS = 5


@dataclass(frozen=True)
class Row:
    tab: str | None  # of a workbook
    column: int  # the position of its label
    number: int  # as a spreadsheet shows it
    fields: tuple[tuple[str, str], ...]  # header and text
    label: str  # yes, no, unsure, any other text as it stands, or empty


class Sheet:
    """`rows` is the file as last read. Keys come from the content, so they survive a sort."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError("Answers are saved in a file. Save the sheet, and give its path.")
        self.path = Path(os.path.realpath(path))
        self._file = replace(path, path=self.path) if isinstance(path, File) else File(self.path)
        if not self.path.is_file():
            raise InputError(f"{path}: no such file.")
        self._is_workbook = self.path.suffix.lower() in (".xlsx", ".xlsm")
        if not self._is_workbook and (is_packed(self.path) or format_of(self.path) != "text"):
            raise InputError(f"Answers cannot be saved in {path}. Save it as .xlsx or .csv.")
        self._lock = self.path.with_name(f".{self.path.name}.lock")
        self._identifying: set[str] = set()
        self._content: bytes | None = None
        self.reload()

    def reload(self) -> None:
        """Take in what others have done to the file."""
        while (content := self.path.read_bytes()) != self._content:  # also during the reading
            self.rows, self._content = self._keyed(_read(self._file)), content

    def _keyed(self, rows: list[Row]) -> dict[str, Row]:
        # Notes that are added later, in a new or empty column, do not make a row another one.
        filled = {header for row in rows for header, text in row.fields if text}
        if not self._identifying or self._identifying - filled:
            self._identifying = filled
        # A sheet that we drew names each pair, in a way that outlasts 007 becoming 7.
        draws = {dict(row.fields).get("draw", "") for row in rows} - {""}
        identifying = {"draw"} if len(draws) == len(rows) else self._identifying
        keyed = {}
        repeats: Counter[str] = Counter()
        for row in rows:
            identity = sorted(field for field in row.fields if field[0] in identifying)
            digest = sha256(repr(identity).encode()).hexdigest()[:20]
            repeats[digest] += 1
            keyed[f"{digest}-{repeats[digest]}"] = row
        return keyed

    def answer(self, key: str, label: str, seen: str = "") -> None:
        """Save yes, no, unsure or a choice from 2 up, over no label but the one that was `seen`."""
        for _ in range(_ATTEMPTS):
            self.reload()
            if not (row := self.rows.get(key)):
                raise InputError("The row was changed or removed meanwhile.")
            if row.label not in ("", seen, label):
                raise InputError(
                    f"Row {row.number} was labelled {row.label!r} meanwhile; that stays."
                )
            if row.label == label:
                return
            self._check_writable()
            with suppress(FileExistsError):
                return self._write(key, replace(row, label=label))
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

    def _write(self, key: str, row: Row) -> None:
        """Raises FileExistsError if someone else is saving, or has saved since the last reading."""
        assert self._content
        edit = in_workbook if self._is_workbook else in_text
        place = row.number - 1, row.column
        written = row.label if row.label.isdecimal() else _WRITTEN[row.label]
        content = edit(replace(self._file, sheet=row.tab), self._content, *place, written)
        expected = self.rows | {key: row}
        with ExitStack() as locked, replacing(self.path) as scratch:
            with scratch.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            if _read(replace(self._file, path=scratch)) != [*expected.values()]:
                raise InputError("The label would not read back. Save it anew in a spreadsheet.")
            self._lock.touch(exist_ok=False)
            locked.callback(self._lock.unlink)
            if self.path.read_bytes() != self._content:
                raise FileExistsError
        self.rows, self._content = expected, content


def _read(file: File) -> list[Row]:
    """The rows of every tab that is part of the sheet."""
    return [row for table in sheet_tabs(open_tabs(file), ["label"]) for row in _rows_of(table)]


def _rows_of(table: Table) -> list[Row]:
    if not (label := table.find(["label"])):
        raise InputError(f"{table.name} has no column named label; add one. {table.title_remedy}")
    others = [column for column in table.named_columns if column != label]
    texts = ", ".join(f"coalesce({column.text}, '')" for column in [label, *others])
    compared = [column for column in others if column.header.endswith(("_l", "_r"))]
    with table.rows(compared, numbered=True) as relation:
        found = relation.project(f"row, {texts}").order("row").fetchall()
    headers = [column.header for column in others]
    return [
        Row(
            table.file.sheet if table.file else None,
            label.position,
            table.row_number(loaded),
            tuple(zip(headers, values, strict=True)),
            meaning(given),
        )
        for loaded, given, *values in found
    ]
