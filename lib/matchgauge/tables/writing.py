"""Writing files whole or not at all, and never over an input or over someone's work."""

from __future__ import annotations

import csv
import io
import json
import math
import os
import re
import secrets
import shutil
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from platformdirs import user_cache_path

from matchgauge.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

AnyPath = str | os.PathLike[str]

# What a spreadsheet would run as a formula gets an apostrophe in front. So does such text after
# apostrophes of its own, so that taking one away is always right. A signed number is harmless.
_FORMULA_START = r"'*[=+\-@\t\r]"
_FORMULA = re.compile(rf"(?![+-][.,]?\d[\d.,]*(?:[eE][+-]?\d+)?$){_FORMULA_START}")
ESCAPED = rf"^'({_FORMULA_START})"
_OTHER_FORMAT = re.compile(
    r"\.(xls[mb]?|ods|jsonl?|ndjson|html?|ipynb|npz|feather|arrow|dta|zip|bz2|xz|zst"
    r"|geojson|shp|gpkg|km[lz])(\.gz)?$|\.(xlsx|parquet|parq|pq)\.gz$"
)
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS, EXCEL_DIGITS = 1_048_576, 16_384, 32_767, 15
_MOST_CELLS_IN_MEMORY = 1_000_000


class Map(NamedTuple):
    """What a table needs to be written as GeoJSON: the headers of its degrees, and any credit."""

    lat: str
    lon: str
    attribution: str | None


def is_geojson(path: AnyPath) -> bool:
    return Path(path).suffix.lower() == ".geojson"


def check_destination(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
    """Refuse a path that cannot take an output. Call this before long work, to fail early."""
    entry, target = _entry(path), _target(path)
    if target.is_dir():
        raise InputError(f"{path} is a folder; give a file name.")
    if entry.exists() and not entry.is_file():
        raise InputError(f"{path} is a device or a pipe; give the name of a file.")
    itself, around = _identities([target]), _identities([*entry.parents, *target.parents])
    for source in map(Path, inputs):
        if itself & _identities([source]):
            raise InputError(f"{path} is an input and would be overwritten; write somewhere else.")
        # A folder's parts may be links to files that lie elsewhere.
        if source.is_dir() and (itself | around) & _identities([source, *source.rglob("*")]):
            raise InputError(f"{path} is inside {source}, which is an input; write somewhere else.")
    folder = next(parent for parent in entry.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")


def check_distinct(outputs: Iterable[AnyPath]) -> None:
    """Refuse outputs of which one would take the place of another."""
    places = [(path, _target(path)) for path in outputs]
    for (one, here), (other, there) in permutations(places, 2):
        if here == there or _identities([here]) & _identities([there]):
            raise InputError(f"Two outputs are one file, {one} and {other}; give each its own.")
        if here in there.parents:
            raise InputError(f"The output {one} is also the folder of {other}; rename one.")


def check_page(page: AnyPath) -> None:
    """Refuse a report's path early, and one that might be a slip for some other file."""
    if Path(page).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is an HTML file; end {page} in .html.")
    check_destination(page)


def check_table(path: AnyPath, inputs: Iterable[AnyPath] = (), or_map: bool = False) -> None:
    """Refuse a table's path early, and a name that promises a format we do not write."""
    if _OTHER_FORMAT.search(Path(path).name.lower()) and not (or_map and is_geojson(path)):
        raise InputError(
            f"Cannot write {path}; end its name in .csv, .tsv, .csv.gz, .xlsx or .parquet."
        )
    check_destination(path, inputs)


def check_replaceable(path: AnyPath, frame: pd.DataFrame) -> None:
    """Refuse to put `frame` in the place of a table that has a column which someone added.

    That is any column, on any tab, which the new table lacks and which we did not write ourselves.
    """
    if not Path(path).is_file() or not Path(path).stat().st_size:
        return
    remedy = "Write somewhere else, or delete the file if it is no longer needed."
    try:
        old = _names(_headers_in(path))
    except (ValueError, LookupError, TypeError) as error:  # an InputError, or JSON of another shape
        raise InputError(
            f"{path} is not a table as we write them, and may hold labels or notes. {remedy}"
        ) from error
    if "draw" in old and {"label", "entity"} & old.keys():
        raise InputError(f"{path} is a sheet, and may hold labels; write somewhere else.")
    ours = _names(frame.columns)
    with suppress(OSError):
        ours |= _names(_receipt(path).read_text("utf-8").split("\0"))
    for header in old - ours:
        raise InputError(
            f"{path} has a column {header[:60]!r}, which someone may have added and which the new "
            f"table lacks. {remedy}"
        )


def _headers_in(path: AnyPath) -> Iterable[str]:
    """The headers on all tabs of a table, or the properties of all features of a map."""
    from matchgauge.tables.reading import read_table, tabs_of

    if is_geojson(path):
        features = json.loads(Path(path).read_bytes())["features"]
        return {key: None for feature in features for key in feature["properties"]}
    tables = [read_table(tab) for tab in tabs_of(path)]
    for table in tables:
        with table.rows() as rows:  # to read them refuses a note that stands beyond the last column
            rows.aggregate("count(*)").fetchall()
    return [column.header for table in tables for column in table.columns]


def _names(headers: Iterable[object]) -> Counter[str]:
    """Headers in a form that is the same before they are written and after they are read."""
    return Counter(str(header).lstrip("'").strip() for header in headers)


def _receipt(path: AnyPath) -> Path:
    """The file in which we note the headers that we last wrote to a path.

    A CSV file has no room for that. With the note, a run with fewer options may replace its own
    wider table. Without it that is refused, so a cache that is lost costs no data.
    """
    return cache_folder() / "headers" / sha256(bytes(_target(path))).hexdigest()


def cache_folder() -> Path:
    """Where we keep what can be made again. FileNotFoundError says that there is no such place."""
    folder = Path(os.environ.get("MATCHGAUGE_CACHE") or user_cache_path("matchgauge", False))
    if not folder.is_absolute():  # "none", or the user has no home
        raise FileNotFoundError(folder)
    return folder


def _target(path: AnyPath) -> Path:
    """Where a path leads, also through links and through folders that do not exist yet."""
    return Path(os.path.realpath(path))


def _entry(path: AnyPath) -> Path:
    """The same, but a link at the very end is not followed."""
    return _target(Path(path).parent) / Path(path).name


def _identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    """What the existing ones have in common with each of their other names."""
    found = (path.stat() for path in paths if path.exists())
    return {(status.st_dev, status.st_ino) for status in found}


@contextmanager
def replacing(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds.

    The new file has the mode of the old one, and until then only its owner can read it.
    """
    check_destination(path, inputs)
    entry = _entry(path)
    old = entry.stat() if entry.exists() else None
    entry.parent.mkdir(parents=True, exist_ok=True)
    scratch = entry.with_name(f".{secrets.token_hex(6)}{entry.suffix}")
    try:
        scratch.touch(0o600 if old else 0o666, exist_ok=False)
        yield scratch
        if old:
            if old.st_gid != scratch.stat().st_gid:
                with suppress(PermissionError):  # only a member may give a file to a group
                    shutil.chown(scratch, group=old.st_gid)
            scratch.chmod(stat.S_IMODE(old.st_mode))
        scratch.replace(entry)
    finally:
        scratch.unlink(missing_ok=True)


def write_files(contents: Mapping[Path, bytes | Path], inputs: Iterable[AnyPath] = ()) -> None:
    """Write or copy a set of files. None replaces its predecessor until all are complete."""
    sources = list(inputs)
    with ExitStack() as stack:
        for path, content in contents.items():
            scratch = stack.enter_context(replacing(path, sources))
            if isinstance(content, Path):
                shutil.copyfile(content, scratch)
            else:
                scratch.write_bytes(content)


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """A small table as CSV."""
    text = io.StringIO()
    csv.writer(text).writerows(map(never_a_formula, row) for row in rows)
    return text.getvalue().encode()


def never_a_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_table(
    frame: pd.DataFrame, path: AnyPath, inputs: Iterable[AnyPath] = (), as_map: Map | None = None
) -> None:
    """Save a table without its index: as CSV, unless the name says TSV, gzip, xlsx or Parquet.

    With `as_map`, the name may also say GeoJSON.
    """
    import pyarrow as pa
    from pyarrow import parquet

    from matchgauge.tables.reading import arrow_column

    check_table(path, sources := list(inputs), or_map=bool(as_map))
    name = Path(path).name.lower()
    columns = [arrow_column(cells) for _, cells in frame.items()]
    table = pa.table(columns, names=list(map(str, frame.columns)))
    if name.endswith(".xlsx"):
        _check_fits_excel(table, path)
    check_replaceable(path, frame)
    with replacing(_target(path), sources) as scratch:
        if name.endswith(".xlsx"):
            _write_workbook(table, scratch)
        elif name.endswith((".parquet", ".parq", ".pq")):
            parquet.write_table(table, scratch)
        elif as_map and is_geojson(path):
            _write_map(table, scratch, as_map)
        else:
            _write_text(table, scratch, name)
    with suppress(OSError, InputError):
        write_files({_receipt(path): "\0".join(table.column_names).encode()})


def _holds_text(column: pa.ChunkedArray) -> bool:
    import pyarrow as pa

    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _write_text(table: pa.Table, path: Path, name: str) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv as arrow_csv

    def escaped(cells: pa.ChunkedArray) -> pa.Array:
        texts = cells.cast(pa.large_string()).combine_chunks()
        may_run = pc.match_substring_regex(texts, f"^{_FORMULA_START}").fill_null(False)
        safe = [*map(never_a_formula, texts.filter(may_run).to_pylist())]
        return pc.replace_with_mask(texts, may_run, pa.array(safe, texts.type))

    columns = [escaped(cells) if _holds_text(cells) else cells for cells in table.columns]
    harmless = pa.table(columns, names=list(map(never_a_formula, table.column_names)))
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with pa.output_stream(path, "gzip" if name.endswith(".gz") else None) as stream:
        arrow_csv.write_csv(harmless, stream, arrow_csv.WriteOptions(delimiter=separator))


def _write_map(table: pa.Table, path: Path, as_map: Map) -> None:
    """A point for each row that has both degrees. Its cells are the properties."""
    import msgspec

    features = []
    for row in table.to_pylist():
        lat, lon, point = row[as_map.lat], row[as_map.lon], None
        if None not in (lat, lon):
            point = {"type": "Point", "coordinates": [math.remainder(lon, 360), lat]}
        features.append({"type": "Feature", "geometry": point, "properties": row})
    credit = {"attribution": as_map.attribution} if as_map.attribution else {}
    content = {"type": "FeatureCollection", **credit, "features": features}
    path.write_bytes(msgspec.json.encode(content))


def _check_fits_excel(table: pa.Table, path: AnyPath) -> None:
    """XlsxWriter would drop or cut short whatever does not."""

    def check(size: int, limit: int, what: str) -> None:
        if size > limit:
            raise InputError(
                f"Cannot write {path}: it has {size:,} {what}, and Excel takes {limit:,}."
                " End its name in .csv or .parquet."
            )

    check(table.num_rows + 1, EXCEL_ROWS, "rows with its header")
    check(table.num_columns, EXCEL_COLUMNS, "columns")
    for header, cells in zip(table.column_names, table.columns, strict=True):
        texts = filter(None, [header, *(cells.to_pylist() if _holds_text(cells) else ())])
        longest = max((len(text.encode("utf-16-le")) // 2 for text in texts), default=0)
        check(longest, EXCEL_CHARACTERS, f"characters in a cell of column {header!r:.60}")


def _write_workbook(table: pa.Table, path: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    is_large = table.num_rows * table.num_columns > _MOST_CELLS_IN_MEMORY
    with TemporaryDirectory(prefix="matchgauge-") as folder:
        book = Workbook(
            path, {"constant_memory": is_large, "tmpdir": folder, "use_zip64": is_large}
        )
        sheet = book.add_worksheet()
        # In a cell of this format, 007 also stays 007 when someone edits it.
        text_format = book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        for row, cells in enumerate(_rows_with_header(table)):
            for column, cell in enumerate(cells):
                _write_cell(sheet, row, column, cell, text_format)
        try:
            book.close()
        except FileCreateError as error:
            raise OSError(str(error)) from error


def _rows_with_header(table: pa.Table) -> Iterator[Iterable[object]]:
    yield table.column_names
    for batch in table.to_batches(max_chunksize=10_000):
        yield from zip(*(cells.to_pylist() for cells in batch.columns), strict=True)


def _write_cell(sheet: Any, row: int, column: int, cell: object, text_format: Any) -> None:
    """Whatever Excel cannot hold exactly as a number is text."""
    if cell is None:
        return
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, int) and abs(cell) < 10**EXCEL_DIGITS:
        sheet.write_number(row, column, cell)
    elif isinstance(cell, float) and math.isfinite(cell):
        sheet.write_number(row, column, _AllDigits(cell))
    elif (text := str(cell)).startswith("<r>"):  # in one piece, XlsxWriter takes it for its own XML
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], text_format)
    else:
        sheet.write_string(row, column, text, text_format)


class _AllDigits(float):
    """XlsxWriter asks for 16 digits, with which a threshold can come back above its score."""

    def __format__(self, spec: str) -> str:
        return repr(self).upper()
