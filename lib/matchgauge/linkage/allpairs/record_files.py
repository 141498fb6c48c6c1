"""Reading the fields that a model compares, from one table of records or from two."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from matchgauge.errors import InputError
from matchgauge.linkage.allpairs.comparisons import (
    SIMILARITIES,
    Coded,
    Codes,
    NotANumberError,
    encode,
    key_codes,
)
from matchgauge.linkage.allpairs.model import Field, Model
from matchgauge.tables import Column, Table
from matchgauge.tables.table import A_NUMBER

if TYPE_CHECKING:
    import pyarrow as pa

MAX_TEXT = 10_000  # characters in a value that is compared by similarity
Cells = list[str | None]


class FieldReader:
    """Finds the model's columns at once, so that a misspelt one is refused before any work."""

    def __init__(self, tables: Sequence[Table], model: Model) -> None:
        self._tables, self._model = tables, model
        self._columns = [
            {name: _require(table, name) for name in model.columns} for table in tables
        ]

    def read(self) -> tuple[list[Coded], list[Codes]]:
        """The model's fields and blocking keys, the second table's records after the first's."""
        texts = [
            table.to_arrow(list(columns.values())).rename_columns(list(columns))
            for table, columns in zip(self._tables, self._columns, strict=True)
        ]
        fields = [self._field(field, texts) for field in self._model.fields]
        keys = [
            key_codes([encode(_joined([t[name].to_pylist() for t in texts])).codes for name in key])
            for key in self._model.blocking
        ]
        return fields, keys

    def _field(self, field: Field, texts: list[pa.Table]) -> Coded:
        cells = [text[field.column].to_pylist() for text in texts]
        if field.compare == "numeric":
            cells = [_plain_numbers(*both) for both in zip(self._tables, cells, strict=True)]
        if field.compare in SIMILARITIES:
            longest = max(filter(None, _joined(cells)), key=len, default="").strip()
            if len(longest) > MAX_TEXT:
                problem = f"longer than the {MAX_TEXT:,} characters that {field.compare} takes"
                self._refuse(field, cells, longest, problem)
        try:
            return encode(_joined(cells), numeric=field.compare == "numeric")
        except NotANumberError as error:
            self._refuse(field, cells, error.cell, f"not {A_NUMBER}; leave a missing value empty")

    def _refuse(self, field: Field, cells: list[Cells], value: str, problem: str) -> NoReturn:
        stripped = [[(cell or "").strip() for cell in column] for column in cells]
        which = int(np.argmax([value in column for column in stripped]))
        column = self._columns[which][field.column]
        place = self._tables[which].place(column, stripped[which].index(value))
        raise InputError(f"{place}: found {value[:60]!r}, {problem}.")


def _require(table: Table, name: str) -> Column:
    if column := table.find([name]):
        return column
    raise table.lacks(f"column {name!r}", "`column` or `blocking` in the model")


def _joined(cells: list[Cells]) -> Cells:
    return [cell for column in cells for cell in column]


def _plain_numbers(table: Table, cells: Cells) -> Cells:
    """Numbers stay text, not floats, so that their differences are exact."""
    signs = str.maketrans("\N{MINUS SIGN},", "-." if table.decimal_comma else "-,")
    return [cell and cell.translate(signs) for cell in cells]
