"""A table that has been opened: its columns by role, and its values as text or numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import duckdb
import numpy as np
from numpy.typing import NDArray

from matchgauge.errors import InputError
from matchgauge.tables.database import first_line, interruptible, is_about_a_file, literal
from matchgauge.tables.rows import SPREADSHEETS, Rows

if TYPE_CHECKING:
    import pyarrow as pa

Answer = TypeVar("Answer")
SPACES = " \t\r\n\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"
_SPACES = literal(SPACES)
A_NUMBER = "a number such as 0.5"
_COLUMNS_LISTED = 30
_REFUSALS = (duckdb.InvalidInputException, duckdb.IOException, duckdb.NotImplementedException)


@dataclass(frozen=True)
class Column:
    position: int
    header: str
    kind: str  # the SQL type

    @property
    def sql(self) -> str:
        """Its name in queries, which therefore hold no text of the user's."""
        return f"c{self.position}"

    @property
    def is_fractional(self) -> bool:
        return self.kind.startswith(("FLOAT", "DOUBLE", "DECIMAL"))

    @property
    def text(self) -> str:
        """SQL for the value as text without outer spaces, NULL if empty. The number 7.0 is "7"."""
        if self.is_fractional:
            digits = f"regexp_replace({self.sql}::VARCHAR, '\\.0+$', '')"
            return f"CASE WHEN NOT isnan({self.sql}) THEN {digits} END"
        if self.kind.endswith(("INT", "INTEGER")):
            return f"{self.sql}::VARCHAR"
        value = f"{self.sql}::VARCHAR"
        if self.kind.startswith("TIMESTAMP"):
            return f"replace({value}, ' 00:00:00', '')"
        # Trimming is slow, so it is kept from values that evidently need none.
        return f"""CASE WHEN {_starts_in_ascii(value)} AND ({value})[-1] BETWEEN '!' AND '~'
            THEN {value} ELSE nullif(trim({value}, {_SPACES}), '') END"""


def _starts_in_ascii(value: str) -> str:
    """SQL for a quick sign that text does not start with any kind of space."""
    return f"{value} >= '!' AND {value} < '~'"


def without_nan(number: str) -> str:
    return f"nullif({number}, 'NaN'::DOUBLE)"


def _plain(header: str) -> str:
    return re.sub(r"[\s_-]+", "_", header.strip().casefold())


@dataclass
class Header:
    """The columns of a table, found whatever their case and spacing."""

    name: str
    columns: Sequence[Column]

    @property
    def named_columns(self) -> list[Column]:
        """Without a saved index or the empty column that a trailing separator makes."""
        return [column for column in self.columns if column.header]

    def find(self, names: Sequence[str]) -> Column | None:
        """The column with the first of these names that is present."""
        for name in names:
            found = [column for column in self.columns if _plain(column.header) == _plain(name)]
            if len(found) > 1:
                raise InputError(f"{self.name} has {len(found)} columns named {name}; keep one.")
            if found:
                return found[0]
        return None

    def require(
        self, role: str, names: Sequence[str], *, option: str, given: str | None = None
    ) -> Column:
        """The column `given` by the user through `option`, or else the first of the usual names."""
        wanted = names if given is None else [given]
        if column := self.find(wanted):
            return column
        raise self.lacks(f"{role} column ({' or '.join(wanted)})", option)

    def lacks(self, what: str, option: str) -> InputError:
        listed = [repr(column.header[:60]) for column in self.named_columns]
        if len(listed) > _COLUMNS_LISTED:
            listed[_COLUMNS_LISTED:] = ["..."]
        sheet = " Only the first sheet is read." * self.name.lower().endswith(SPREADSHEETS)
        return InputError(
            f"{self.name} has no {what}; its columns are {', '.join(listed)}.\n"
            f"Name the column with {option}, or remove any title above the header.{sheet}"
        )


@dataclass
class Table(Header):
    """Rows are read only when a query runs. In queries the columns are c0, c1 and so on."""

    load: Callable[[], duckdb.DuckDBPyRelation]
    numbered_rows: Callable[[], Rows] | None = None  # for text files and spreadsheets
    direct: duckdb.DuckDBPyRelation | None = None  # DuckDB's own scan of a regular text file
    decimal_comma: bool = False

    @interruptible()
    def scan(self, query: Callable[[duckdb.DuckDBPyRelation], Answer]) -> Answer:
        """Run `query` on the lazy relation. It must fetch or store what it needs.

        DuckDB's strict reader refuses mixed line ends and lines of spaces, and its lenient one
        drops values. So a file that it refuses is read row by row, which also finds the fault.
        """
        if self.direct is not None:
            try:
                return query(self.direct)
            except _REFUSALS:
                self.direct = None
        relation = self.load()
        self.load = lambda: relation
        try:
            return query(relation)
        except duckdb.Error as error:
            if not is_about_a_file(error):
                raise
            raise InputError(f"{self.name} could not be read: {first_line(error)}") from error

    def number(self, column: Column) -> str:
        """SQL for the value as a double: NULL if it is empty or not a number."""
        return without_nan(self.double(column))

    def double(self, column: Column) -> str:
        """The same, but that NaN stays NaN."""
        value = column.sql
        if column.kind == "FLOAT":  # so that a single-precision 0.9 reaches the threshold 0.9
            value = f"{value}::VARCHAR"
        elif self.decimal_comma:
            value = f"replace({value}, ',', '.')"
        number = f"TRY_CAST({value} AS DOUBLE)"
        if column.kind == "VARCHAR":
            tidied = f"trim(replace({value}, '\N{MINUS SIGN}', '-'), {_SPACES})"
            number = f"coalesce({number}, TRY_CAST({tidied} AS DOUBLE))"
        return number

    def check_intact(self) -> None:
        """Read every value, so that damage anywhere in the file is raised under its name."""
        self.scan(lambda rows: rows.aggregate("max(hash(COLUMNS(*)))").fetchall())

    def to_arrow(self, columns: Sequence[Column] | None = None) -> pa.Table:
        """Text columns in file order under their own headers. An empty value is null."""
        chosen = self.columns if columns is None else columns
        selection = ", ".join(f"{column.text} AS t{i}" for i, column in enumerate(chosen))
        text = self.scan(lambda rows: self.filled(rows).project(selection).to_arrow_table())
        return text.rename_columns([column.header for column in chosen])

    def numbers(
        self, column: Column, *, whole: bool = False, allow_empty: bool = False
    ) -> NDArray[np.float64]:
        """A column in file order, with NaN where it is empty. `whole` asks for counts."""
        number = self.number(column)
        valid = f"{number} IS NOT NULL"
        if whole:
            valid += f" AND {number} >= 0 AND {number} < {2**53} AND {number} % 1 = 0"
        if allow_empty:
            valid += f" OR {column.text} IS NULL"
        self.check(column, valid, "a whole number from 0 up" if whole else A_NUMBER)
        selection = f"coalesce({self.double(column)}, 'NaN'::DOUBLE) AS number"
        found = self.scan(lambda rows: self.filled(rows).project(selection).fetchnumpy())
        return np.asarray(found["number"], dtype=np.float64)

    def check(self, column: Column, valid: str, expected: str) -> None:
        """Raise an error at the first row where the SQL condition `valid` does not hold."""
        selection = f"row_number() OVER () - 1 AS i, {column.text} AS v, ({valid}) IS TRUE AS ok"
        fault = self.scan(
            lambda rows: self.filled(rows).project(selection).filter("NOT ok").limit(1).fetchall()
        )
        for index, value, _ in fault:
            found = "an empty value" if value is None else repr(value[:60])
            hint = " Write numbers with a decimal point and no commas." * bool(
                re.fullmatch(r"[-+\d.]+,[\d,.eE+-]+", value or "")
            )
            raise InputError(f"{self.place(column, index)}: found {found}, not {expected}.{hint}")

    def place(self, column: Column, index: int) -> str:
        """Where a value is, given its index among the rows that `to_arrow` returns."""
        row = index + 1
        if self.numbered_rows is not None:
            row, _ = next(islice(self.numbered_rows(), index, None), (row, None))
        return f"{self.name}, column {column.header!r}, row {row}"

    def filled(self, rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
        """Leave out a file's empty rows. A frame keeps them, so that results line up with it."""
        if self.numbered_rows is None:
            return rows
        values = ", ".join(column.sql for column in self.columns)
        return rows.filter(
            f"CASE WHEN {_starts_in_ascii(self.columns[0].sql)} THEN true "
            f"ELSE trim(concat({values}), {_SPACES}) <> '' END"
        )


def is_file_of_rows(table: Header) -> bool:
    """Whether it is text or a spreadsheet, in which the header is a row like any other."""
    return isinstance(table, Table) and table.numbered_rows is not None
