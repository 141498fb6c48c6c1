"""What the opening rows of a text file or a tab say: where the header is, and how numbers look."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice, zip_longest

from matchgauge.errors import InputError
from matchgauge.tables.settings import File, plain

Rows = Mapping[int, list[str]]  # those that hold anything, by their numbers from 1
MAX_COLUMNS = 16_384
OPENING_ROWS = 1000
TITLE_ROWS = 20
_ONLY_A_DECIMAL_COMMA = re.compile(r"[-+−]?(0,\d+|\d+,(\d\d?|\d{4,})|\d,\d+[eE][-+]?\d+)")
_DECIMAL_POINT = re.compile(r"[-+−]?\d*\.\d+")


def has_name(cells: Iterable[str], names: Collection[str]) -> bool:
    """Whether a row has one of the column names that the command looks for."""
    return any(plain(cell) in names for cell in cells)


def header_under_title(rows: Rows, names: Collection[str]) -> int | None:
    """The number of the header's row if a title stands above it, and otherwise None.

    The header is the first row with a name that the command looks for. So a header is never
    dropped, and no row of data becomes one by its shape. The rows above it are a title only if
    none of them could be a row of the table.
    """
    above: list[int] = []
    for number, header in islice(rows.items(), TITLE_ROWS):
        if has_name(header, names):
            is_set_apart = number - 1 not in rows
            if not above or not all(_is_title(rows[n], header, is_set_apart) for n in above):
                return None
            below = [cells for n, cells in islice(rows.items(), OPENING_ROWS) if n > number]
            return None if below and _has_names_as_values(header, below, names) else number
        above.append(number)
    return None


def _has_names_as_values(
    header: Sequence[str], below: Sequence[list[str]], names: Collection[str]
) -> bool:
    """In a column of kinds, such as town and city, a value may happen to be a column's name."""
    columns = zip(header, zip_longest(*below, fillvalue=""), strict=False)
    return all(has_name(values, names) for cell, values in columns if has_name([cell], names))


def _is_title(cells: Sequence[str], header: Sequence[str], is_set_apart: bool) -> bool:
    """A row of data may have gaps, so only an empty row below makes a title of several cells."""
    if len(cells) < len(header):
        return True
    is_single, is_narrower = filled(cells) == 1, filled(cells) < filled(header)
    return (is_single or is_narrower) if is_set_apart else (is_single and is_narrower)


def filled(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def headers_of(file: File, rows: Rows) -> list[str]:
    """The names of the columns, from rows of which the header is the first."""
    if not rows:
        raise InputError(f"{file} is empty; it needs at least a header row.")
    cells = next(iter(rows.values()))
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{file} has more than the limit of {MAX_COLUMNS:,} columns.")
    if file.header == 0:
        return [f"column {position}" for position in range(1, len(cells) + 1)]
    headers = [cell.strip() for cell in cells]
    return ["", *headers] if file.row_names else headers


def title_remedy(file: File, rows: Rows, names: Collection[str]) -> str:
    """Advice that points to a row that looks more like the header than the first, if one does."""

    def likeness(number: int) -> tuple[bool, int]:
        whole = rows[number]
        cells = whole if len(whole) > 1 else re.split("[,;\t|]", whole[0])
        unnamed_index = number == first and not whole[0]
        return has_name(cells, names), filled(cells) + unnamed_index

    first = min(rows)
    best = max(islice(rows, TITLE_ROWS), key=likeness)
    row = "ROW" if best == first else best
    return f"For a header under a title, give its row: {file.advice('header', row)}."


def comma_columns(file: File, rows: Rows) -> set[int]:
    """The positions of the columns whose opening rows show that a comma is their decimal mark.

    Such a column has a number like 0,5, whose comma cannot part thousands, and none with a point.
    """
    if file.decimal:
        return set()
    columns = zip_longest(*islice(rows.values(), OPENING_ROWS), fillvalue="")
    return {
        position
        for position, cells in enumerate(columns)
        if any("," in cell and _ONLY_A_DECIMAL_COMMA.fullmatch(cell.strip()) for cell in cells)
        and not any(_DECIMAL_POINT.fullmatch(cell.strip()) for cell in cells)
    }
