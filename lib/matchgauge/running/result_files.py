"""Results in CSV, Parquet and JSON files, as records.

A table becomes one record, whose first columns label its rows. A JSON file gives one record for the
whole, and one for each path of keys that a claim asks for.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from matchgauge.errors import InputError
from matchgauge.running.labels import is_numbered, label_columns
from matchgauge.running.records import FORMAT, Record, plain
from matchgauge.tables.formats.files import format_of, open_bytes
from matchgauge.tables.settings import MARKERS

MAX_BYTES = 50_000_000
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.I | re.ASCII)
_WORDS = {"true": True, "false": False}


def read_results(
    path: Path, name: str, values: Iterable[str], labels: Sequence[str]
) -> dict[str, Record]:
    """The whole file under `name`, and of a JSON file also the `values` that claims ask for."""
    with open_bytes(path) as stream:
        if len(content := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise InputError(f"{path.name} is larger than the limit of {MAX_BYTES:,} bytes")
    if format_of(path) != "JSON":
        return {name: _file_record(path, name, labels)}
    try:
        # Unlike stricter readers, this one takes the NaN that Python itself writes.
        whole = json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} cannot be read as JSON: {error}") from error
    parts = {name: whole}
    # A key may have the name of the results, and is then meant if a claim gives it as `value`.
    for value in values:
        if len(found := list(_at(whole, value))) > 1:
            raise InputError(f"{path.name} has {len(found)} values at {value!r}")
        parts |= {value: found[0]} if found else {}
    return {key: json_record(key, part, labels) for key, part in parts.items()}


def text_cells(path: Path) -> tuple[list[list[str]], bool]:
    """A file's header and rows as they were written, and whether commas part its decimals."""
    from matchgauge.tables.reading import read_table

    try:
        cells = (table := read_table(path)).to_arrow()
    except InputError as error:
        raise InputError(
            "a claims file takes no options for reading, so a table must be Parquet, or CSV in"
            f" UTF-8 under one header. {error}"
        ) from error
    rows = zip(*(column.to_pylist() for column in cells.columns), strict=True)
    grid = [cells.column_names, *([cell or "" for cell in row] for row in rows)]
    return grid, table.decimal_comma


def _file_record(path: Path, name: str, labels: Sequence[str]) -> Record:
    """A CSV or Parquet file as a table, also as R and pandas write one."""
    (header, *rows), has_decimal_commas = text_cells(path)
    if not labels and format_of(path) == "Parquet":
        from pyarrow.parquet import read_schema

        # pandas stores the first column that its user sees, the index, last.
        index = (read_schema(path).pandas_metadata or {}).get("index_columns", ())
        labels = [level for level in index if isinstance(level, str)]

    def value(text: str) -> Any:
        number = text.replace(",", ".") if has_decimal_commas else text
        if _NUMBER.fullmatch(number):
            return int(number) if re.fullmatch(r"[+-]?\d{1,99}", number) else plain(float(number))
        is_missing = not text or (text in MARKERS and text.lower() != "none")  # as in "no blocking"
        return None if is_missing else _WORDS.get(text.lower(), text)

    if is_numbered(header[0], rows) and all(isinstance(value(row[1]), str) for row in rows):
        header, rows = header[1:], [row[1:] for row in rows]
    elif not header[0] and len({*filter(None, header)}) < len([*filter(None, header)]):
        # pandas gives each level of its columns a line, and one more to the names of its index.
        while rows and not (header[0] or (rows[0][0] and rows[0][-1])):
            header = [
                " / ".join(filter(None, both)) for both in zip(header, rows.pop(0), strict=True)
            ]

    return _table(name, header, rows, [[*map(value, row)] for row in rows], labels)


def _table(
    name: str,
    header: list[str],
    written: Sequence[Sequence[Any]],
    values: list[list[Any]],
    labels: Sequence[str],
) -> Record:
    """Labels are kept as `written`, so that 0.50 and 007 stay what they are."""
    if unknown := [label for label in labels if label not in header]:
        raise InputError(f"`labels` names {unknown[0]!r}, but the columns are {header}")
    texts = [["" if cell is None else str(cell) for cell in row] for row in written]
    first = [*map(header.index, labels)] or [*range(label_columns(texts))]
    # A single row that starts with a number needs no label.
    is_bare = not labels and len(values) == 1 and isinstance(values[0][0], int | float)
    rest = [j for j in range(len(header)) if j not in first or (is_bare and header[j])]
    return Record(
        format=FORMAT,
        name=name,
        kind="table",
        row_titles=tuple(header[j] for j in first),
        rows=tuple(tuple(row[j] for j in first) for row in texts),
        columns=tuple(header[j] for j in rest),
        data=[[row[j] for j in rest] for row in values],
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object. Python's reader would keep only the last value of a repeated key."""
    if len(unique := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(unique, key=keys.count)!r} is given twice")
    return unique


def _at(part: Any, path: str) -> Iterator[Any]:
    """What keys and list positions, joined by points, lead to. A key may itself hold a point."""
    part = dict(enumerate(part)) if isinstance(part, list) else part
    for key, item in part.items() if isinstance(part, dict) else ():
        if path == str(key):
            yield item
        elif path.startswith(f"{key}."):
            yield from _at(item, path.removeprefix(f"{key}."))


def json_record(name: str, part: Any, labels: Sequence[str]) -> Record:
    """An object is a table with a row for each key, and a list of objects one for each object."""
    if isinstance(part, dict) and part:
        part = [{"": k} | (v if isinstance(v, dict) else {"value": v}) for k, v in part.items()]
        labels = [""]
    if not (isinstance(part, list) and part and all(isinstance(row, dict) and row for row in part)):
        return Record(format=FORMAT, name=name, kind="value", data=_cell(part))
    flat = [dict(_leaves(row)) for row in part]
    header = list(dict.fromkeys(key for row in flat for key in row))
    values = [[_cell(row.get(key)) for key in header] for row in flat]
    return _table(name, header, values, values, labels)


def _leaves(part: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """The values in nested objects, each under its keys joined by slashes."""
    for key, item in part.items():
        if isinstance(item, dict):
            yield from _leaves(item, f"{above}{key} / ")
        else:
            yield above + key, item


def _cell(value: Any) -> Any:
    """A JSON value as a cell. An object in it stays as text."""
    if isinstance(value, list):  # R writes a single value as a list of one
        return _cell(value[0]) if len(value) == 1 else [*map(_cell, value)]
    return json.dumps(value) if isinstance(value, dict) else plain(value)
