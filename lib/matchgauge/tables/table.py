"""A table that has been opened: its columns by role, and its values as text or numbers."""

from __future__ import annotations

import math
import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NoReturn

import duckdb

from matchgauge.errors import InputError, Questions, option
from matchgauge.tables.database import first_line, interruptible, is_about_a_file, literal
from matchgauge.tables.settings import MARKERS, File, Reading
from matchgauge.tables.settings import plain as plain

if TYPE_CHECKING:
    import pyarrow as pa

Relation = duckdb.DuckDBPyRelation
SPACES = " \t\r\n\x1e\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
A_NUMBER = "a number such as 0.5"
_SPACES = literal(SPACES)
_COLUMNS_LISTED = 30
_IN_THOUSANDS = r"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{decimal}]\d*)?$"


@dataclass(frozen=True)
class Column:
    position: int
    header: str
    kind: str  # the SQL type
    is_trimmed: bool = False  # by its reader
    is_label: bool = False  # in which an accent is the same, however it is encoded

    @property
    def sql(self) -> str:
        """Its name in queries, which therefore hold no text of the user's."""
        return f"c{self.position}"

    @property
    def name(self) -> str:
        """What an option calls it: its header, or else its position."""
        return self.header or f"@{self.position + 1}"

    def as_label(self) -> Column:
        return replace(self, is_label=True)

    @property
    def is_fractional(self) -> bool:
        return self.kind.startswith(("FLOAT", "DOUBLE", "DECIMAL"))

    @property
    def text(self) -> str:
        """SQL for the value as text without outer spaces, NULL if empty. The number 7.0 is "7"."""
        value = f"{self.sql}::VARCHAR"
        if self.is_trimmed:
            return f"nullif({value}, '')"
        if self.is_fractional:
            return f"CASE WHEN NOT isnan({self.sql}) THEN regexp_replace({value}, '\\.0+$', '') END"
        if self.kind.endswith(("INT", "INTEGER")):
            return value
        if self.kind.startswith("TIMESTAMP"):
            return f"replace({value}, ' 00:00:00', '')"
        # Trimming is slow, so it is kept from values that evidently need none.
        return f"""CASE WHEN {_starts_in_ascii(value)} AND ({value})[-1] BETWEEN '!' AND '~'
            THEN {value} ELSE nullif(trim({value}, {_SPACES}), '') END"""


def _starts_in_ascii(value: str) -> str:
    """SQL for a quick sign that text does not start with any kind of space."""
    return f"{value} >= '!' AND {value} < '~'"


def _unless_among(value: str, texts: Sequence[str]) -> str:
    if not texts:
        return value
    return (
        f"CASE WHEN NOT list_contains([{', '.join(map(literal, texts))}], {value}) THEN {value} END"
    )


@dataclass(kw_only=True)
class Header:
    """The columns of a table. One has a role by its name, or because an option names it."""

    name: str
    columns: Sequence[Column]
    reading: Reading
    file: File | None = None  # of text or a spreadsheet, whose header is a row like any other
    title_remedy: str = ""  # what to do if the first row is not the header

    @property
    def named_columns(self) -> list[Column]:
        """Without a saved index or the empty column that a trailing separator makes."""
        return [column for column in self.columns if column.header]

    def fitting(self, names: Sequence[str]) -> list[Column]:
        """The columns that have one of these names, in the order of the names."""
        wanted = dict.fromkeys(map(plain, names))
        return [c for name in wanted for c in self.named_columns if plain(c.header) == name]

    def find(self, names: Sequence[str]) -> Column | None:
        """The column with the first of these names that is present."""
        for name in names:
            if len(found := self.fitting([name])) > 1:
                positions = " and ".join(f"@{column.position + 1}" for column in found)
                raise InputError(
                    f"{self.name} has {len(found)} columns named {name}. Keep one, or name one by "
                    f"its position: {positions}."
                )
            if found:
                return found[0]
        return None

    def named(self, given: str | int) -> Column | None:
        """The column that an option names: by its header, or by its position as @1, @2, ..."""
        given = str(given)
        exact = [column for column in self.named_columns if column.header == given]
        if found := exact[0] if len(exact) == 1 else self.find([given]):
            return found
        position = int(digits[1]) if (digits := re.fullmatch(r"@?([0-9]{1,9})", given)) else 0
        if not 1 <= position <= len(self.columns):
            return None
        if self.file and self.file.header is None and self.columns[0].header:
            raise InputError(
                f"{self.name}: a column is named by position, so the first row may be data.\nGive "
                f"{self.file.advice('header', 0)} if it is, or {self.file.advice('header', 1)} if "
                "it is the header."
            )
        return self.columns[position - 1]

    def role(
        self,
        role: str,
        usual: Sequence[str] = (),
        given: str | None = None,
        *,
        keyword: str | None = None,
        remedy: str | None = None,
        among: Sequence[Column] | None = None,
        choose: Callable[[Sequence[Column]], Column | None] | None = None,
    ) -> Column:
        """The column that the user has `given` for a role, or else the one with a `usual` name.

        If several fit, `choose` may pick one of them; otherwise the user is asked which it is.
        `among` has the columns that fit, where that depends on more than their names. Messages
        offer the option `keyword`, by default the role itself, or else a `remedy` in words.
        """
        keyword = keyword or role
        if given is None:
            fitting = self.fitting(usual) if among is None else among
        else:
            fitting = [named] if (named := self.named(given)) else []
        if not fitting:
            names = " or ".join(usual) if given is None else given
            raise self.lacks(f"{role} column ({names})", remedy or option(keyword))
        if len(fitting) == 1:
            return fitting[0]
        if choose and (chosen := choose(fitting)):
            return chosen
        raise self.ask_which(f"the {role}", fitting, keyword, remedy)

    def lacks(self, what: str, remedy: str) -> InputError:
        """The error for a column that is not there. The `remedy` is how to name one."""
        listed = [repr(column.name[:60]) for column in self.columns]
        if len(listed) > _COLUMNS_LISTED:
            listed[_COLUMNS_LISTED:] = ["..."]
        return InputError(
            f"{self.name} has no {what}; its columns are {', '.join(listed)}.\n"
            f"Name the column with {remedy}. {self.title_remedy}".rstrip()
        )

    def ask_which(
        self, role: str, columns: Sequence[Column], keyword: str, remedy: str | None = None
    ) -> InputError:
        """The question about columns that all fit a role, and disagree."""
        names = [column.name for column in columns]
        listed = [*map(repr, names)]
        if len({*map(plain, names)}) < len(names):  # only their positions tell them apart
            names = [f"@{column.position + 1}" for column in columns]
            listed = [f"{header} ({at})" for header, at in zip(listed, names, strict=True)]
        options = " or ".join(option(keyword, name) for name in names)
        advice = f"Name the right one with {remedy}" if remedy else f"Give {options}"
        return InputError(f"{self.name}: {' and '.join(listed)} could each be {role}. {advice}.")

    def one_role_each(self, roles: Mapping[str, Column]) -> None:
        """Refuse a column that was found for two roles."""
        first_role: dict[Column, str] = {}
        for key, column in roles.items():
            role = key.replace("_", " ")
            if (other := first_role.setdefault(column, role)) != role:
                raise InputError(
                    f"{self.name}: the column {column.name!r} would be both the {other} and the "
                    f"{role}. Name another column for one of them."
                )

    def where(self, column: Column) -> str:
        return f"{self.name}, column {column.name!r}"

    @abstractmethod
    def check_filled(
        self, column: Column, *, number: bool = False, beside: Sequence[Column] = ()
    ) -> None:
        """See that a column has an id or a number, in every row that has a value `beside` it."""


@dataclass(kw_only=True)
class Table(Header):
    """Rows are read each time that a query runs. In queries the columns are c0, c1 and so on."""

    relation: Relation
    faults: list[BaseException] = field(default_factory=list)  # whose text alone DuckDB passes on
    text_bytes: float = math.inf  # if it is text, and not packed
    row_number: Callable[[int], int] = lambda row: row  # from the rows loaded to those in the file
    decimal_comma: bool = False  # in all of the file
    comma_columns: Collection[int] = ()  # the positions of those whose own numbers show one
    partitions: int = 0  # the last columns, which a folder's subfolders add
    unreadable: Mapping[Column, str] = field(default_factory=dict)  # and why

    @contextmanager
    def rows(self, used: Sequence[Column] = (), *, numbered: bool = False) -> Iterator[Relation]:
        """The relation for a query. A fault in the file is named if the query runs in the block.

        An engine owes us no order, so a query that needs one sorts by the `row` of `numbered`.
        """
        for column in self.unreadable.keys() & used:
            raise InputError(self.unreadable[column])
        rows = self.relation
        try:
            with interruptible():
                yield self._filled(
                    rows.project("*, row_number() OVER () AS row") if numbered else rows
                )
        except duckdb.Error as error:
            for fault in self.faults:
                raise fault from None
            if not is_about_a_file(error):
                raise
            raise InputError(f"{self.name} could not be read: {first_line(error)}") from error

    def value(self, column: Column) -> str:
        """SQL for the value as text, NULL if it is empty or the user says that it is missing."""
        value = _unless_among(column.text, self.reading.missing)
        return f"nfc_normalize({value})" if column.is_label else value

    def number(self, column: Column) -> str:
        """SQL for the value as a double: NULL or NaN if it is empty or not a number."""
        value = column.sql
        if column.kind == "FLOAT":  # so that a single-precision 0.9 reaches the threshold 0.9
            value = f"{value}::VARCHAR"
        if column.kind != "VARCHAR":
            return f"TRY_CAST({value} AS DOUBLE)"
        has_commas = self._has_decimal_comma(column)
        if self.file and self.file.decimal:
            mark, decimal = (".", ",") if has_commas else (",", ".")
            pattern = literal(_IN_THOUSANDS.format(mark=mark, decimal=decimal))
            is_parted = f"regexp_matches({column.text}, {pattern})"
            value = f"if({is_parted}, replace({value}, '{mark}', ''), {value})"
        if has_commas:
            value = f"replace({value}, ',', '.')"
        tidied = f"trim(replace({value}, '\N{MINUS SIGN}', '-'), {_SPACES})"
        return f"coalesce(TRY_CAST({value} AS DOUBLE), TRY_CAST({tidied} AS DOUBLE))"

    def fetch(
        self, texts: Mapping[str, Column], numbers: Mapping[str, Column] | None = None
    ) -> pa.Table:
        """Columns under the names given, together and in the file's order. Missing is null.

        A marker such as NA cannot be a number, so there it is missing. Among `texts` it stays
        unless the user has explained it: see `refuse_markers`.
        """
        numbers = numbers or {}
        selection = [*map(self.value, texts.values()), *map(self._if_given, numbers.values())]
        found = self._in_order(selection, [*texts.values(), *numbers.values()])
        for position, column in enumerate(numbers.values(), start=len(texts)):
            import pyarrow.compute as pc

            if len(faults := pc.indices_nonzero(pc.is_nan(found[position]).combine_chunks())):
                self.refuse(column, faults[0].as_py(), A_NUMBER)
        return found.rename_columns([*texts, *numbers])

    def to_arrow(self, columns: Sequence[Column] | None = None) -> pa.Table:
        """Columns as they were written, under their own headers. Only an empty value is null."""
        chosen = self.columns if columns is None else columns
        found = self._in_order([column.text for column in chosen], chosen)
        return found.rename_columns([column.header for column in chosen])

    def refuse_markers(self, column: Column, values: pa.ChunkedArray) -> None:
        """Ask what each marker among the fetched `values` of a column means."""
        import pyarrow.compute as pc

        pattern = "|".join(map(re.escape, self.reading.unexplained))
        markers = values.filter(pc.match_substring_regex(values, f"^({pattern})$"))
        with Questions() as questions:
            for marker in markers.unique():
                place = self.place(column, pc.index(values, marker).as_py())
                questions.add(self.reading.ask_about(marker.as_py(), place))

    def check(self, column: Column, valid: str, expected: str) -> None:
        """Raise an error at the first row where the SQL condition `valid` does not hold."""
        with self.rows([column], numbered=True) as rows:
            faults = rows.filter(f"({valid}) IS NOT TRUE")
            first = faults.project(f"row, {column.text}").order("row").limit(1).fetchall()
        for row, value in first:
            found = "an empty value" if value is None else repr(value[:60])
            hint = ""
            if re.fullmatch(r"[-+\d.]+,[\d,.eE+-]+", value or ""):
                hint = " Write numbers with a decimal point and no commas."
                if self.file and not self.file.decimal:
                    hint = f" For decimal commas, give {self.file.advice('decimal', 'comma')}."
            raise InputError(f"{self._at(column, row)}: found {found}, not {expected}.{hint}")

    def check_filled(
        self, column: Column, *, number: bool = False, beside: Sequence[Column] = ()
    ) -> None:
        valid = (
            f"NOT isnan({self.number(column)})" if number else f"{self.value(column)} IS NOT NULL"
        )
        excused = (f"{self.value(other)} IS NULL" for other in beside)
        self.check(column, " OR ".join([valid, *excused]), A_NUMBER if number else "an id")

    def check_marks(self, column: Column) -> None:
        """Beside 1,5 the number 1.234 may well be a thousand times what it seems."""
        if self.file and self._has_decimal_comma(column) and not self.file.decimal:
            with self.rows() as rows:
                commas = rows.aggregate(f"bool_or(contains({column.sql}, ','))").fetchall()
            if commas == [(True,)]:
                self._refuse_thousands(self.file, column, ".")

    def _refuse_thousands(self, file: File, column: Column, marks: str) -> None:
        pattern = literal(_IN_THOUSANDS.format(mark=marks, decimal=".,"))
        self.check(
            column,
            f"coalesce(NOT regexp_matches({column.text}, {pattern}), true)",
            f"a plain number.\nGive {file.advice('decimal', 'comma')} if points part thousands, "
            f"or {file.advice('decimal', 'point')} if they do not",
        )

    def check_counts(self, column: Column) -> None:
        """See that a column holds whole numbers from 0 up, none of which could be misread."""
        number = self.number(column)
        if self.file and not self.file.decimal:
            self._refuse_thousands(self.file, column, ".,")
        is_count = f"{number} >= 0 AND {number} < {2**53} AND {number} % 1 = 0"
        self.check(column, is_count, "a whole number from 0 up")

    def refuse(self, column: Column, index: int, expected: str) -> NoReturn:
        """Raise an error about one of the rows that were fetched."""
        self.check(column, f"row <> {self._row_of(index)}", expected)
        raise InputError(f"{self.name} changed while it was being read.")

    def place(self, column: Column, index: int) -> str:
        """Where a value is, given its index among the rows that were fetched."""
        return self._at(column, self._row_of(index))

    def _has_decimal_comma(self, column: Column) -> bool:
        return self.decimal_comma or column.position in self.comma_columns

    def _row_of(self, index: int) -> int:
        with self.rows(numbered=True) as rows:
            [(row,)] = rows.project("row").order("row").limit(1, index).fetchall()
        return int(row)

    def _at(self, column: Column, row: int) -> str:
        return f"{self.where(column)}, row {self.row_number(row)}"

    def _if_given(self, column: Column) -> str:
        """SQL for a number that may be missing. NaN stands for any other text."""
        is_missing = f"{self.value(column)} IS NULL"
        is_marker = f"{_unless_among(column.text, MARKERS)} IS NULL"
        number = f"nullif({self.number(column)}, 'NaN'::DOUBLE)"
        return f"if({is_missing}, NULL, coalesce({number}, if({is_marker}, NULL, 'NaN'::DOUBLE)))"

    def _in_order(self, selection: Sequence[str], used: Sequence[Column]) -> pa.Table:
        named = ", ".join(f"{value} AS v{i}" for i, value in enumerate(selection))
        with self.rows(used, numbered=True) as rows:
            return rows.project(f"{named}, row").order("row").to_arrow_table().drop_columns("row")

    def _filled(self, rows: Relation) -> Relation:
        """Leave out a file's empty rows. A frame keeps them, so that results line up with it."""
        if self.file is None:
            return rows
        values = ", ".join(c.sql for c in self.columns[: len(self.columns) - self.partitions])
        return rows.filter(
            f"CASE WHEN {_starts_in_ascii('c0')} THEN true "
            f"ELSE trim(concat({values}), {_SPACES}) <> '' END"
        )
