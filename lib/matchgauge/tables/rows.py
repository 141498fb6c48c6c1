"""Text files and spreadsheets row by row, with the row numbers that their owners see."""

import csv
import gzip
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import IO, Any

from matchgauge.errors import InputError

Rows = Iterator[tuple[int, list[str]]]
MAX_LINE = 2_000_000
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # for a single column, in which "Washington, DC" is one value
_GZIP_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error)


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def is_whole_with_short_lines(path: Path) -> bool:
    """DuckDB does not check a gzip file's sum or, before 2.0, its end; and it can drop a last
    line that is beyond the limit without a word."""
    step = MAX_LINE // 2
    try:
        with _opener(path)(path, "rb") as file:
            blocks = iter(lambda: file.read(step), b"")
            return all(len(block) < step or b"\n" in block or b"\r" in block for block in blocks)
    except _GZIP_DAMAGE:
        return False


def _opener(path: Path) -> Callable[..., Any]:
    return gzip.open if is_gzip(path) else open


def header_separator(path: Path, encoding: str) -> str:
    """The separator that splits the header into the most columns."""
    with _lines(path, encoding) as lines:
        header = next((line for line in lines if line.strip()), "")
        widths = {mark: len(next(csv.reader([header], delimiter=mark))) for mark in SEPARATORS}
    widest = max(widths, key=widths.__getitem__)
    return widest if widths[widest] > 1 else NO_SEPARATOR


def text_rows(path: Path, encoding: str, separator: str) -> Rows:
    """Each row that holds anything, with the line on which it starts."""
    with _lines(path, encoding) as lines:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        start = 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{path}, row {start}: {error}. Look for a quotation mark that is not closed, "
                "or not doubled inside a quoted value."
            ) from error


@contextmanager
def _lines(path: Path, encoding: str) -> Iterator[Iterator[str]]:
    try:
        with _opener(path)(path, "rt", encoding=encoding, newline="") as file:
            yield _checked_lines(path, file)
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is not a known text encoding.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.upper()} text. Save it as UTF-8, or name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16."
        ) from error
    except _GZIP_DAMAGE as error:
        raise InputError(f"{path} is a truncated or damaged gzip file: {error}.") from error
    except csv.Error as error:
        raise InputError(f"{path} does not start with a header: {error}.") from error


def _checked_lines(path: Path, file: IO[str]) -> Iterator[str]:
    while line := file.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise InputError(f"{path} has a line beyond the limit of {MAX_LINE:,} characters.")
        if "\0" in line:
            raise InputError(f"{path} holds NUL bytes. If it is UTF-16, give --encoding utf-16.")
        yield line.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")


def sheet_rows(path: Path) -> Rows:
    """Each row that holds anything, from the first visible sheet that has one."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with (
            path.open("rb") as file,
            CalamineWorkbook.from_filelike(file) as workbook,
            # It asks for `load_merged_cells`, which older releases lack and which is not used here.
            warnings.catch_warnings(action="ignore", category=DeprecationWarning),
        ):
            shown = (s for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
            sheets = (workbook.get_sheet_by_name(sheet.name) for sheet in shown)
            grid = next((s.to_python(skip_empty_area=False) for s in sheets if s.height), [])
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a spreadsheet: {error}.") from error
    for number, values in enumerate(grid, start=1):
        cells = [cell_text(value) for value in values]
        if any(map(str.strip, cells)):
            yield number, cells


def cell_text(value: object) -> str:
    """A value as it was typed: spreadsheets store the id 7 as 7.0, and a date as its midnight."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
