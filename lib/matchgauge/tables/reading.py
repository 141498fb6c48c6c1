"""From a path or a frame to a `Table`. Each format is read by one library call."""

from __future__ import annotations

import glob
import io
import math
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import duckdb

from matchgauge.errors import InputError
from matchgauge.tables.database import Stream, connect, first_line, literal
from matchgauge.tables.formats import layout
from matchgauge.tables.formats.files import (
    decoded,
    format_of,
    is_packed,
    open_bytes,
    partition_of,
    parts_of,
)
from matchgauge.tables.formats.workbooks import Workbook, cell_text, workbook_table
from matchgauge.tables.settings import File, Reading
from matchgauge.tables.table import Column, Relation, Table

if TYPE_CHECKING:
    import pyarrow as pa

# A path or `File`; a pandas, Polars, Arrow, DuckDB or Splink frame; or a dictionary of columns.
Source: TypeAlias = Any
Connection = duckdb.DuckDBPyConnection
_SETTINGS = {
    "text": ("encoding", "header", "separator", "decimal", "quoted", "row_names"),
    "spreadsheet": ("header", "sheet", "decimal"),
    "JSON": ("encoding",),
    "JSON Lines": ("encoding",),
}


def source_name(source: Source, otherwise: str) -> str:
    """The path of a file, and `otherwise` for a frame."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def is_table(value: object) -> bool:
    """Whether this is a path or a frame, rather than a single column."""
    return isinstance(value, str | os.PathLike | Mapping) or hasattr(type(value), "columns")


def is_spark(source: Source) -> bool:
    return type(source).__module__.startswith("pyspark.")


def is_same(one: Source, other: Source) -> bool:
    """Whether two inputs that have been opened are one frame or one file."""
    are_paths = all(isinstance(source, str | os.PathLike) for source in (one, other))
    return Path(one).samefile(other) if are_paths else one is other


def unwrapped(source: Source) -> Source:
    """The frame behind a SplinkDataFrame. Anything else stays as it is."""
    if not hasattr(type(source), "as_duckdbpyrelation"):
        return source
    is_on_spark = type(source).__name__ == "SparkDataFrame"
    return source.as_spark_dataframe() if is_on_spark else source.as_duckdbpyrelation()


def read_table(
    source: Source,
    reading: Reading | None = None,
    *,
    name: str = "the table",
    connection: Connection | None = None,
) -> Table:
    """Open a file, a folder of parts, or a frame that messages call `name`."""
    reading, connection = reading or Reading(), connection or connect()
    if not isinstance(source, str | os.PathLike):
        return _frame_table(name, unwrapped(source), reading, connection)
    file, path = source if isinstance(source, File) else File(source), Path(source)
    if not os.fspath(source) or not path.exists():
        raise InputError(f"{file}: no such file.")
    if not path.is_dir() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device; save its content to a file first.")
    parts = parts_of(path) if path.is_dir() else [path]
    kind = format_of(parts[0])
    file.refuse_settings(kind, _SETTINGS.get(kind, ()))
    if kind == "text":
        return _text_table(file, parts, reading, connection)
    if kind == "Parquet":
        return _parquet_table(path, parts, reading, connection)
    if kind == "spreadsheet":
        return workbook_table(file, reading, connection)
    with open_bytes(path) as stream:
        content = stream.read()
    try:
        frame = _decoded_frame(kind, content, file.encoding or "utf-8")
    except MemoryError:
        raise
    except Exception as error:  # each library has its own ways to fail on a damaged file
        raise InputError(f"{path} cannot be read as {kind}: {first_line(error)}") from error
    return _frame_table(str(path), frame, reading, connection)


def tabs_of(source: Source, *, hidden: bool = False) -> list[Source]:
    """One input for each visible tab of a workbook that holds anything, for `read_table`.

    Any other input, or a workbook whose tab the user has named, is the only one in the list.
    With `hidden`, the hidden tabs are listed too.
    """
    if not isinstance(source, str | os.PathLike) or not Path(source).is_file():
        return [source]
    file = source if isinstance(source, File) else File(source)
    if file.sheet or format_of(Path(file)) != "spreadsheet":
        return [source]
    book = Workbook(file)
    if len(book.every) == len(book.visible) == 1:  # which need not be parsed to be listed
        return [replace(file, sheet=book.visible[0])]
    return [replace(file, sheet=name) for name, _ in book.filled_tabs(hidden=hidden)] or [source]


def _decoded_frame(kind: str, content: bytes, encoding: str) -> Source:
    import msgspec
    import pandas as pd
    import pyarrow as pa

    if kind == "Feather":
        return pa.ipc.open_file(content).read_all()
    if kind == "Stata":
        return pd.read_stata(io.BytesIO(content))
    decoder = msgspec.json.Decoder()
    decode = decoder.decode if kind == "JSON" else decoder.decode_lines
    return pd.DataFrame(decode(decoded(content, encoding, "strict")[0]), dtype=object)


def _frame_table(name: str, source: Source, reading: Reading, connection: Connection) -> Table:
    frame = _arrow_table(source, name)
    rows = connection.from_arrow(frame.rename_columns([f"c{i}" for i in range(frame.num_columns)]))
    return Table(
        name=name, columns=_columns(frame.column_names, rows), reading=reading, relation=rows
    )


def _columns(headers: Sequence[str], rows: Relation) -> list[Column]:
    kinds = map(str, rows.types)
    return [Column(i, *described) for i, described in enumerate(zip(headers, kinds, strict=False))]


def _parquet_table(
    path: Path, parts: Sequence[Path], reading: Reading, connection: Connection
) -> Table:
    def read(paths: Sequence[Path]) -> Relation:
        # DuckDB takes every path as a pattern, in which p[1].parquet would mean p1.parquet.
        patterns = ", ".join(literal(glob.escape(str(part.absolute()))) for part in paths)
        return connection.sql(
            f"FROM read_parquet([{patterns}], hive_partitioning = false, filename = '\x1e')"
        )

    # Read together, the parts would all be cast to the types of the first.
    alike: dict[tuple[Column, ...], list[Path]] = defaultdict(list)
    for part in parts:
        if is_packed(part):
            raise InputError(f"{part}: unpack it first. Parquet has a compression of its own.")
        try:
            rows = read([part])
        except duckdb.Error as error:
            raise InputError(f"{part} is not Parquet: {first_line(error)}") from error
        alike[tuple(_columns(rows.columns[:-1], rows))].append(part)
    headers = _shared_headers({same[0]: [c.header for c in key] for key, same in alike.items()})
    kinds = {(column.header, column.kind) for columns in alike for column in columns}
    together = None
    for columns, same in alike.items():
        by_header = {column.header: column for column in columns}
        selection = [
            f"{c.sql if sum(h == c.header for h, _ in kinds) == 1 else c.text} AS c{i}"
            for i, c in enumerate(map(by_header.__getitem__, headers))
        ]
        renamed = [f"#{column.position + 1} AS {column.sql}" for column in columns]
        rows = read(same).project(", ".join([*renamed, '"\x1e" AS part']))
        rows = rows.project(", ".join([*selection, "part"]))
        together = rows if together is None else together.union(rows)
    assert together is not None
    added, with_partitions = _partitions(path, parts, headers)
    rows = with_partitions(together)
    return Table(
        name=str(path), columns=_columns([*headers, *added], rows), reading=reading, relation=rows
    )


def _shared_headers(headers: Mapping[Path, list[str]], remedy: str = "") -> list[str]:
    """The headers of the first part, which every other must have too, in any order."""
    (first, expected), *others = headers.items()
    for part, found in others:
        if sorted(found) != sorted(expected):
            raise InputError(
                f"{part} and {first} are no parts of one table: one has the columns "
                f"{str(found)[:200]}, and the other {str(expected)[:200]}.{remedy}"
            )
    return expected


def _partitions(
    path: Path, parts: Sequence[Path], headers: Sequence[str]
) -> tuple[list[str], Callable[[Relation], Relation]]:
    """The columns that a folder's subfolders add, and a step that swaps `part` for them."""
    values = {part: partition_of(part, path) if path.is_dir() else {} for part in parts}
    keys = _shared_headers({part: list(partition) for part, partition in values.items()})
    added = [key for key in keys if key not in headers]
    selection = [f"c{i}" for i in range(len(headers))]
    for key in added:
        cases = (f"WHEN {literal(str(p.absolute()))} THEN {literal(values[p][key])}" for p in parts)
        selection.append(f"CASE part {' '.join(cases)} END AS c{len(selection)}")
    return added, lambda rows: rows.project(", ".join(selection))


def _text_table(
    file: File, parts: Sequence[Path], reading: Reading, connection: Connection
) -> Table:
    import pyarrow as pa

    from matchgauge.tables.formats.text import NO_SEPARATOR, TextFile

    path, encoding = Path(file), file.encoding or reading.encoding
    files = [replace(file, path=part) for part in parts] if path.is_dir() else [file]
    texts = [TextFile(each, encoding, reading.names) for each in files]
    texts = [text for text in texts if text.opening] or texts[:1]  # Spark leaves empty parts
    layouts = {Path(text.file): layout.headers_of(text.file, text.opening) for text in texts}
    headers = _shared_headers(layouts, f" If they have no header, give {file.advice('header', 0)}.")
    added, with_partitions = _partitions(path, list(layouts), headers)
    names = [f"c{i}" for i in range(len(headers))]
    if added:
        names.append("part")

    faults: list[BaseException] = []

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            for text, (part, own) in zip(texts, layouts.items(), strict=True):
                for batch in text.batches(len(own)):
                    columns = batch.columns
                    if own != headers:
                        columns = [columns[own.index(header)] for header in headers]
                    if added:
                        columns.append(pa.repeat(str(part.absolute()), len(batch)))
                    yield pa.record_batch(columns, names)
        except (Exception, KeyboardInterrupt) as fault:
            faults.append(fault)
            raise

    schema = pa.schema([(name, pa.string()) for name in names])
    first, remedy = texts[0], layout.title_remedy(file, texts[0].opening, reading.names)
    if first.separator == NO_SEPARATOR and all(" " in row[0] for row in first.opening.values()):
        remedy = f"If spaces part the columns, give {file.advice('separator', ' ')}. {remedy}"
    return Table(
        name=str(path),
        columns=[Column(i, h, "VARCHAR", h not in added) for i, h in enumerate([*headers, *added])],
        reading=reading,
        file=replace(file, header=first.file.header),
        title_remedy=remedy,
        relation=with_partitions(connection.from_arrow(Stream(schema, batches))),
        faults=faults,
        text_bytes=sum(math.inf if is_packed(part) else part.stat().st_size for part in parts),
        partitions=len(added),
        row_number=(lambda row: row) if path.is_dir() else first.row_number,
        decimal_comma=file.decimal == "comma" if file.decimal else first.separator == ";",
        comma_columns=layout.comma_columns(file, first.opening),
    )


def _arrow_table(frame: Source, name: str) -> pa.Table:
    """Any library's frame, or a dictionary of columns, as Arrow holds it."""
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
    columns = [(str(header), arrow_column(values)) for header, values in frame.items()]
    if len({len(values) for _, values in columns}) != 1:
        raise InputError(f"{name} needs at least one column, and all of the same length.")
    return pa.table([values for _, values in columns], names=[header for header, _ in columns])


def _is_column(values: object) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str | Mapping)


def arrow_column(values: Any) -> pa.Array:
    """A list, array or series as Arrow holds it: as text if no other type fits every value."""
    import pyarrow as pa

    try:
        column = pa.array(values, from_pandas=True)
        return column.cast(pa.float32()) if column.type == pa.float16() else column
    except (pa.ArrowException, OverflowError):  # numbers among text, or beyond 64 bits
        import pandas as pd

        return pa.array([None if pd.isna(v) is True else cell_text(v) for v in values])
