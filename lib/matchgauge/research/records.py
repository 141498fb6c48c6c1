"""What a notebook records: full-precision numbers stored in a cell's output."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from matchgauge.errors import InputError

MIME_TYPE = "application/vnd.matchgauge.record+json"
FORMAT = 1


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A value, a table or a figure. NaN is stored as None, and infinity as "inf" or "-inf"."""

    format: int
    name: str
    kind: Literal["value", "table", "figure"]
    caption: str = ""
    data: Any  # the value, the table's cells row by row, or the numbers behind the figure
    row_titles: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    columns: tuple[str, ...] = ()

    def position(self, row: tuple[str, ...], column: str) -> tuple[int, int]:
        """Locate one cell of a table. A label may be left out where there is only one."""
        return self._index("row", row, self.rows), self._index(
            "column", (column,) if column else (), tuple((label,) for label in self.columns)
        )

    def cell(self, row: tuple[str, ...], column: str) -> Any:
        """The recorded value, or the addressed cell of a recorded table."""
        if self.kind == "figure":
            raise InputError(f"{self.name!r} is a figure; name it under `figure`, not `value`")
        if self.kind == "table":
            row_index, column_index = self.position(row, column)
            return self.data[row_index][column_index]
        if row or column:
            raise InputError(f"{self.name!r} is a single value, so it has no row or column")
        return self.data

    def _index(self, axis: str, label: tuple[str, ...], labels: tuple[tuple[str, ...], ...]) -> int:
        if not label and len(labels) == 1:
            return 0
        if (count := labels.count(label)) == 1:
            return labels.index(label)
        choices = ", ".join(_as_typed(choice) for choice in labels[:8])
        raise InputError(
            f"table {self.name!r} has {count or 'no'} {axis}{'s' if count else ''}"
            f" {_as_typed(label)}; set `{axis}` to one of {choices}{', …' if labels[8:] else ''}"
        )


def check_name(name: str) -> None:
    """Refuse a record's or notebook's name that could not also name a file."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise InputError(
            f"{name!r} also names a file, so use up to 100 letters, digits, spaces, points,"
            " hyphens and underscores."
        )


def _as_typed(label: tuple[str, ...]) -> str:
    return repr(list(label) if len(label) > 1 else "".join(label))


def record_in(output: Mapping[str, Any]) -> Record | None:
    """The record that a notebook cell's output carries, if any."""
    payload = output.get("data", {}).get(MIME_TYPE)
    return None if payload is None else msgspec.convert(payload, Record)
