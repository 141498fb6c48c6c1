"""From a path or a frame to a `Table`."""

from __future__ import annotations

import codecs
import glob
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import duckdb

from matchgauge.errors import InputError
from matchgauge.tables import rows
from matchgauge.tables.database import connect, first_line, literal
from matchgauge.tables.table import Column, Table

if TYPE_CHECKING:
    import pyarrow as pa

# A path; a pandas, Polars, Arrow or DuckDB frame; or a dictionary of columns.
Source: TypeAlias = Any
MAX_COLUMNS = 16_384
_BATCH_ROWS = 65_536


def source_name(source: Source, otherwise: str) -> str:
    """The path of a file, and `otherwise` for a frame."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def is_table(value: object) -> bool:
    """Whether this is a path or a frame, rather than a single column."""
    return isinstance(value, str | os.PathLike | Mapping) or hasattr(type(value), "columns")


def is_spark(source: Source) -> bool:
    return type(source).__module__.startswith("pyspark.")


def read_table(
    source: Source,
    *,
    encoding: str = "utf-8",
    name: str = "the table",
    connection: duckdb.DuckDBPyConnection | None = None,
) -> Table:
    """Open a CSV, TSV, gzip, Parquet or spreadsheet file, or a frame that is called `name`."""
    connection = connection or connect()
    if not isinstance(source, str | os.PathLike):
        frame = _arrow_table(source, name)
        positional = frame.rename_columns([f"c{i}" for i in range(frame.num_columns)])
        return _typed_table(name, connection.from_arrow(positional), frame.column_names)
    path = Path(source)
    if not source or not path.exists():
        raise InputError(f"{source}: no such file.")
    if path.is_dir() or path.suffix.lower() in (".parquet", ".pq"):
        return _parquet_table(path, connection)
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device; save its content to a file first.")
    if path.suffix.lower() in rows.SPREADSHEETS:
        return _row_table(path, connection, partial(rows.sheet_rows, path))
    return _text_table(path, connection, encoding)


def _typed_table(name: str, relation: duckdb.DuckDBPyRelation, headers: Sequence[str]) -> Table:
    kinds = map(str, relation.types)
    columns = [
        Column(i, *described) for i, described in enumerate(zip(headers, kinds, strict=True))
    ]
    renamed = ", ".join(f"#{column.position + 1} AS {column.sql}" for column in columns)
    return Table(name, columns, lambda: relation.project(renamed))


def _parquet_table(path: Path, connection: duckdb.DuckDBPyConnection) -> Table:
    pattern = _exact_pattern(path) + ("/**/*.parquet" if path.is_dir() else "")
    try:
        relation = connection.sql(
            f"FROM read_parquet({literal(pattern)}, hive_partitioning = {path.is_dir()}, "
            "hive_types_autocast = false)"
        )
    except duckdb.Error as error:
        problem = (
            "is a folder with no readable Parquet files" if path.is_dir() else "is not Parquet"
        )
        raise InputError(f"{path} {problem}: {first_line(error)}") from error
    return _typed_table(str(path), relation, relation.columns)


def _exact_pattern(path: Path) -> str:
    """DuckDB takes every path as a pattern, in which p[1].csv would mean p1.csv."""
    return glob.escape(str(path.absolute()))


def _text_table(path: Path, connection: duckdb.DuckDBPyConnection, encoding: str) -> Table:
    separator = rows.header_separator(path, encoding)
    read = partial(rows.text_rows, path, encoding, separator)
    table = _row_table(path, connection, read)
    table.decimal_comma = separator == ";"
    is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    header_line, _ = next(read())
    if is_utf8 and header_line == 1 and rows.is_whole_with_short_lines(path):
        # Every option is stated, because DuckDB's guesses skip rows that look like comments.
        columns = ", ".join(f"{column.sql}: 'VARCHAR'" for column in table.columns)
        table.direct = connection.sql(
            f"""FROM read_csv({literal(_exact_pattern(path))}, columns = {{{columns}}},
                auto_detect = false, header = true, delim = {literal(separator)},
                quote = '"', escape = '"', comment = '', strict_mode = true,
                compression = '{"gzip" if rows.is_gzip(path) else "none"}',
                max_line_size = {rows.MAX_LINE}, buffer_size = {4 * rows.MAX_LINE},
                hive_partitioning = false)"""
        )
    return table


def _row_table(
    path: Path, connection: duckdb.DuckDBPyConnection, read: Callable[[], rows.Rows]
) -> Table:
    _, headers = next(read(), (0, []))
    if not headers:
        raise InputError(f"{path} is empty; it needs at least a header row.")
    if len(headers) > MAX_COLUMNS:
        raise InputError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns.")
    columns = [Column(i, header.strip(), "VARCHAR") for i, header in enumerate(headers)]

    def body() -> rows.Rows:
        return islice(read(), 1, None)

    def load() -> duckdb.DuckDBPyRelation:
        import pyarrow as pa

        schema = pa.schema([(column.sql, pa.string()) for column in columns])
        even = _even_rows(path, body(), len(columns))
        batches = [
            pa.record_batch(list(zip(*batch, strict=True)), schema=schema)
            for batch in iter(lambda: list(islice(even, _BATCH_ROWS)), [])
        ]
        return connection.from_arrow(pa.Table.from_batches(batches, schema))

    return Table(str(path), columns, load, body)


def _even_rows(path: Path, body: rows.Rows, width: int) -> Iterator[list[str]]:
    for number, cells in body:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise InputError(
                f"{path}, row {number}: {len(cells)} values {str(cells)[:120]} under {width} "
                "columns.\nLook for a missing value, a title or note, or a decimal comma or other "
                "separator in a value that is not quoted."
            )
        yield cells[:width]


def _arrow_table(frame: Source, name: str) -> pa.Table:
    import pyarrow as pa

    if is_spark(frame):
        raise InputError(
            f"{name} is a Spark frame, which cannot be used here without collecting it."
        )
    if (pd := sys.modules.get("pandas")) and isinstance(frame, pd.DataFrame | pd.Series | pd.Index):
        if isinstance(frame, pd.Index):
            frame = frame.to_frame(index=False, allow_duplicates=True)
        frame = pd.DataFrame(frame)
        # recordlinkage keeps its ids in the index.
        if any(level is not None and level not in frame for level in frame.index.names) or (
            frame.index.nlevels > 1 and not any(frame.index.names)
        ):
            frame = frame.reset_index(allow_duplicates=True)
    elif hasattr(frame, "collect_schema") and hasattr(frame, "collect"):
        return pa.table(frame.collect())
    elif hasattr(frame, "__arrow_c_stream__"):
        return pa.table(frame)
    elif not isinstance(frame, Mapping) or not all(map(_is_column, frame.values())):
        raise InputError(f"{name} must be a path, a data frame or a dictionary of columns.")
    columns = [(str(header), _arrow_column(values)) for header, values in frame.items()]
    if len({len(values) for _, values in columns}) != 1:
        raise InputError(f"{name} needs at least one column, and all of the same length.")
    return pa.table([values for _, values in columns], names=[header for header, _ in columns])


def _is_column(values: object) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str | Mapping)


def _arrow_column(values: Any) -> pa.Array:
    import pyarrow as pa

    try:
        column = pa.array(values, from_pandas=True)
        return column.cast(pa.float32()) if column.type == pa.float16() else column
    except (pa.ArrowException, OverflowError):  # numbers among text, or beyond 64 bits
        import pandas as pd

        return pa.array([None if pd.isna(v) is True else rows.cell_text(v) for v in values])
