"""Records: the values, tables and figures that a run gives, whatever they came from.

A notebook stores each record at full precision in a cell's output, under `MIME_TYPE`, so the fields
of `Record` are a stored format. Files of results and scrapbook's scraps are read as records too.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cached_property
from html import escape
from numbers import Integral, Real
from typing import Any, Literal

import msgspec

from matchgauge.display import Cell, html_table
from matchgauge.errors import InputError
from matchgauge.running.labels import Finder, LabelError, is_numbered, label_columns

MIME_TYPE = "application/vnd.matchgauge.record+json"
FORMAT = 2  # it adds legends, limits and other marks to the figures of format 1
MAX_ROWS = 200
# A key in the metadata of the output that repeats a figure's caption for Jupyter to show.
CAPTION = "matchgauge_caption"


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    """A value, a table or a figure. NaN is stored as None, and infinity as "inf" or "-inf"."""

    format: int
    name: str
    kind: Literal["value", "table", "figure"]
    caption: str = ""
    data: Any  # the value, the table's cells row by row, or the numbers behind the figure
    row_titles: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    columns: tuple[str, ...] = ()

    @cached_property
    def finder(self) -> Finder:
        # Where a frame's index only numbers its rows, its first columns label them as well.
        starts = [[*row, *map(str, self.data[i][:2])] for i, row in enumerate(self.rows)]
        is_unnamed = is_numbered("".join(self.row_titles), starts)
        texts = [[*map(str, row)] for row in self.data if is_unnamed]
        count = label_columns(texts)
        return Finder(self.rows, self.columns, [tuple(row[:count]) for row in texts])

    def at(self, row: tuple[str, ...], column: str) -> tuple[tuple[int, int], Any]:
        """The place and the value under these labels. An only row or column needs no label."""
        if self.kind == "figure":
            raise InputError(f"{self.name!r} is a figure; name it under `figure`, not `value`")
        if self.kind == "value":
            if any(row) or column:
                raise InputError(f"{self.name!r} is a single value, so it has no row or column")
            return (0, 0), self.data
        if len(places := self.finder.places(row, column)) != 1:
            raise LabelError(self.finder.mismatches(self.name, row, column))
        [(i, j)] = places
        return (i, j), self.data[i][j]

    def variations(self) -> list[tuple[str, bool]]:
        """Of a sensitivity table, each row's label and whether the finding holds there."""
        if "holds" not in self.columns:
            raise InputError(f"{self.name!r} is not a table with a column `holds`")
        cells = [row[self.columns.index("holds")] for row in self.data]
        rows = zip(map(", ".join, self.rows), cells, strict=True)
        judged = [(label, cell) for label, cell in rows if not isinstance(cell, str)]
        if not judged or not all(isinstance(cell, bool) for _, cell in judged):
            raise InputError(
                f"the column `holds` of {self.name!r} needs True or False, with text only in rows"
                " that the finding leaves out"
            )
        return judged

    def html(self, marked: Callable[..., Cell] | None = None) -> str:
        """A value or a table. `marked` makes a cell with notes of a value, its row and column."""
        cell = marked or (lambda value, row, column: Cell(value))
        if self.kind == "value":
            if isinstance(self.data, str) and not self.caption and not marked:
                return f"<p>{escape(self.data)}</p>"
            return html_table([[self.caption or self.name, cell(self.data, 0, 0)]])
        rows = [
            [*labels, *(cell(value, i, j) for j, value in enumerate(row))]
            for i, (labels, row) in enumerate(zip(self.rows[:MAX_ROWS], self.data, strict=False))
        ]
        header = () if self.columns == ("value",) else (*self.row_titles, *self.columns)
        table = html_table(rows, header, labels=len(self.row_titles), caption=self.caption)
        if len(self.rows) > MAX_ROWS:
            table += f"\n<p>The first {MAX_ROWS} of {len(self.rows):,} rows.</p>"
        return table


def record_in(output: Mapping[str, Any]) -> Record | None:
    """The record that a notebook cell's output carries, if any."""
    payload = output.get("data", {}).get(MIME_TYPE)
    try:
        recorded = None if payload is None else msgspec.convert(payload, Record)
    except msgspec.ValidationError as error:
        raise InputError(f"a record is damaged ({error})") from error
    if recorded and not 1 <= recorded.format <= FORMAT:
        raise InputError(f"{recorded.name!r} has format {recorded.format}; upgrade matchgauge")
    return recorded


def table_fields(value: Any) -> dict[str, Any] | None:
    """The fields of a record for a dict, a Series or a DataFrame, and None for any other value."""
    if isinstance(value, Mapping):
        labels, titles, columns = list(value), [""], ["value"]
        cells: Any = [[cell] for cell in value.values()]
    elif hasattr(value, "iloc"):
        frame = value.to_frame("value") if value.ndim == 1 else value
        labels, titles, columns = list(frame.index), frame.index.names, frame.columns
        cells = frame.itertuples(index=False, name=None)
    else:
        return None
    rows = tuple(map(_labels, labels))
    return {
        "kind": "table",
        "rows": rows,
        "row_titles": tuple("" if title is None else str(title) for title in titles),
        "columns": tuple(" / ".join(_labels(column)) for column in columns),
        "data": [[plain(cell) for cell in row] for row in cells],
    }


def _labels(label: Any) -> tuple[str, ...]:
    return tuple(map(str, label if isinstance(label, tuple) else (label,)))


def plain(value: Any) -> Any:
    """The value in JSON's own types."""
    if hasattr(value, "isoformat"):
        return str(value)
    if getattr(value, "dtype", None) == "float32":  # widened as it is, 0.675 would be 0.67500001
        value = value.astype(str).astype(float)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real | Decimal):
        number = float(value)
        return number if math.isfinite(number) else None if math.isnan(number) else str(number)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if (pandas := sys.modules.get("pandas")) and value is pandas.NA:
        return None
    raise InputError(
        f"Cannot record a {type(value).__name__} as a value or a table's cell; give a number,"
        " a truth value, text or a list of those."
    )
