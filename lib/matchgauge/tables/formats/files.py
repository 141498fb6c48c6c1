"""What a path holds: the format that its name promises, its bytes, and a folder's parts."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

import webencodings

from matchgauge.errors import InputError

_FORMAT_OF = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), "Parquet"),
    **dict.fromkeys((".feather", ".arrow"), "Feather"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "spreadsheet"),
    **dict.fromkeys((".jsonl", ".ndjson"), "JSON Lines"),
    ".json": "JSON",
    ".dta": "Stata",
}
FORMATS_READ = (
    "The ending of a name says how it is read: text, .xlsx, .xls, .ods, .parquet, .feather, "
    ".json, .jsonl or .dta, perhaps followed by .gz, .bz2, .xz, .zst or .zip."
)
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata": "Iceberg"}
_EMPTY_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def _open_zstd(path: Path) -> Any:
    import pyarrow as pa

    return pa.input_stream(path, compression="zstd")


@contextmanager
def _open_zip(path: Path) -> Iterator[IO[bytes]]:
    with ZipFile(path) as archive:
        try:
            member = archive.open(_only_member(path, archive))
        except RuntimeError as error:  # a password, or a rare kind of compression
            raise InputError(f"{path} cannot be unpacked here: {error}.") from error
        with member:
            yield member


_UNPACK: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
    ".zstd": _open_zstd,
    ".zip": _open_zip,
}


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in _UNPACK


def format_of(path: Path) -> str:
    """One of the formats that have an ending of their own, or else "text"."""
    inner = Path(path.stem) if is_packed(path) else path
    if path.suffix.lower() == ".zip":
        with _naming_damage(path), ZipFile(path) as archive:
            inner = Path(_only_member(path, archive))
    return _FORMAT_OF.get(inner.suffix.lower(), "text")


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The content of a file, without any compression."""
    with ExitStack() as stack:
        stream = stack.enter_context(path.open("rb"))  # a file that is not ours to read says so
        if is_packed(path):
            stack.enter_context(_naming_damage(path))
            stream = stack.enter_context(_UNPACK[path.suffix.lower()](path))
        yield stream


def decoded(content: bytes, encoding: str, errors: str) -> tuple[str, str]:
    """The text and its encoding, which is that of a byte-order mark if there is one."""
    named = webencodings.Encoding(encoding, codecs.lookup(encoding))
    text, used = webencodings.decode(content, named, errors)
    return text, used.codec_info.name


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"{path} is truncated or damaged, or is no {path.suffix} file: {error}"
        ) from error


def _only_member(path: Path, archive: ZipFile) -> str:
    names = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir()
        and not Path(member.filename).name.lower().startswith((".", "readme."))
    ]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files. Unpack it, and give the one you mean.")
    return names[0]


def parts_of(folder: Path) -> list[Path]:
    """A folder's Parquet files, or if it has none all its files, in order of name.

    As in Spark and Arrow, a name that starts with a dot or an underscore is no part of the table.
    """
    for log, kind in _TABLE_LOGS.items():
        if (folder / log).is_dir():
            raise InputError(
                f"{folder} is a {kind} table, whose folder also keeps rows that were deleted. Open "
                f"it with a {kind} library, and give the frame or save that as Parquet."
            )
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(
            name.startswith(".") or (name.startswith("_") and "=" not in name)
            for name in path.relative_to(folder).parts
        )
    ]
    parquet = [path for path in files if _FORMAT_OF.get(path.suffix.lower()) == "Parquet"]
    if not files or (not parquet and any(format_of(path) != "text" for path in files)):
        raise InputError(f"{folder} is a folder, but not one of Parquet or CSV parts.")
    return parquet or files


def partition_of(part: Path, folder: Path) -> dict[str, str]:
    """The values that the folders between the two give, as in source=a/part-0.parquet."""
    named = (name.partition("=") for name in part.parent.relative_to(folder).parts)
    return {
        unquote(key): "" if value == _EMPTY_PARTITION else unquote(value)
        for key, equals, value in named
        if equals
    }
