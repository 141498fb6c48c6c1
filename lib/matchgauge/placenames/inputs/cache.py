"""Tables that are slow to make from installed data, kept on disk from one run to the next.

A file counts only if its stamp fits our code, its sources and its own content. Otherwise the
tables are made again, so a cache that is stale, damaged or read-only costs time and nothing else.
"""

import hashlib
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import anyascii
import pyarrow as pa

from matchgauge.errors import InputError
from matchgauge.tables.writing import cache_folder, replacing

_STAMP_BYTES = 32


def cached(
    name: str, sources: Sequence[object], make: Callable[[], list[pa.Table]]
) -> list[pa.Table]:
    """What `make` gives. `sources` are the paths of the installed files that it reads."""
    try:
        path, origin = cache_folder() / f"{name}.cache", _origin(sources)
    except FileNotFoundError:
        return make()
    with suppress(OSError), pa.OSFile(str(path)) as file:
        stamp, content = file.read(_STAMP_BYTES), file.read_buffer()
        if stamp == _stamp(origin, content):
            source, tables = pa.BufferReader(content), []
            while source.tell() < len(content):
                tables.append(pa.ipc.open_stream(source).read_all())
            return tables
    tables, sink = make(), pa.BufferOutputStream()
    for table in tables:
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table.combine_chunks())
    content = sink.getvalue()
    # Runs that race each write a file of their own, and put it in place whole.
    with suppress(OSError, InputError), replacing(path) as scratch, scratch.open("wb") as file:
        file.writelines([_stamp(origin, content), content])
    return tables


def _origin(sources: Sequence[object]) -> bytes:
    found = [Path(str(source)).stat() for source in (*sources, anyascii.__file__)]
    data = [
        pa.__version__,
        unicodedata.unidata_version,
        [(s.st_size, s.st_mtime_ns) for s in found],
    ]
    code = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return b"".join([repr(data).encode(), *code])


def _stamp(origin: bytes, content: pa.Buffer) -> bytes:
    return hashlib.sha256(origin + b"%d %d" % (len(content), zlib.crc32(content))).digest()
