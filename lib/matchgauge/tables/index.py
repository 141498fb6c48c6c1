"""Finding rows of text among known ones, in NumPy.

A database keeps whole rows in its hash table, and spends a large join waiting for memory. This
table is small enough for the processor's cache. Texts are compared in full, so it is exact.

It is only a short cut for `engines.looked_up`, and is worth keeping only while it is quicker than
the join there. Arrow's `index_in` and the enums of DuckDB and Polars are slower than that join.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

ROWS_AT_ONCE = 2**16  # so that the work arrays stay in the cache too
_MOST_THREADS = 4  # more would only wait for the reader
_MOST_WAITING = 8
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
Words = NDArray[np.uint64]
Rows = NDArray[np.int32]


def looked_up(
    rows: pa.RecordBatchReader, records: pa.Table, keys: Sequence[str], sides: Sequence[str]
) -> pa.Table:
    """Swap each side's `keys` for the columns of its record but `id`, or for nulls if it has none.

    Of these columns, one of text comes back as numbers that are equal where the texts are.
    """
    [known] = records.combine_chunks().to_batches()
    index, names = Index([known[key] for key in keys]), known.drop_columns("id").column_names
    texts = [name for name in names if pa.types.is_string(known[name].type)]
    # Side by side, a record's fields cost one wait for memory.
    fields = np.rec.fromarrays(
        [_coded(known[n]) if n in texts else np.from_dlpack(known[n]) for n in names], names=names
    ).view(np.ndarray)

    def swapped(batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = dict(zip(batch.column_names, batch.columns, strict=True))
        for side in sides:
            at = index.find([columns.pop(f"{side}_{key}") for key in keys])
            found = fields.take(at)
            for name in names:
                is_valid = (at >= 0) & (found[name] >= 0) if name in texts else at >= 0
                columns[f"{side}_{name}"] = as_arrow(found[name], is_valid)
        # Copies, since one of DuckDB's columns would keep the whole batch with its text alive.
        return pa.record_batch({name: pa.concat_arrays([c]) for name, c in columns.items()})

    nothing = [pa.nulls(0, kind) for kind in rows.schema.types]  # gives the columns if no row does
    jobs = []
    with ThreadPoolExecutor(min(pa.cpu_count(), _MOST_THREADS)) as pool:
        for batch in chain(rows, [pa.record_batch(nothing, rows.schema)]):
            jobs.append(pool.submit(swapped, batch))
            if len(jobs) > _MOST_WAITING:  # or a quick reader would fill memory with text
                jobs[-_MOST_WAITING].result()
    return pa.Table.from_batches([job.result() for job in jobs])


def _coded(texts: pa.Array) -> Rows:
    """One number for each distinct text, and -1 for a null."""
    return np.where(np.diff(offsets(texts)), Index([texts]).first, -1)


class Index:
    """The rows of some columns of text. `first` has one number for all rows that are equal."""

    def __init__(self, columns: Sequence[pa.Array]) -> None:
        # A known text leaves at least one byte free, so no longer text can equal it.
        self._widths = [int(np.diff(offsets(c)).max(initial=0)) // 8 * 8 + 8 for c in columns]
        self._known = self._words(columns)
        self._bits = (3 * len(self._known) + 1).bit_length()
        self._slots = np.full(2**self._bits, -1, np.int32)
        self.first = self._probe(self._known, np.arange(len(self._known), dtype=np.int32))

    def find(self, columns: Sequence[pa.Array]) -> Rows:
        """For each row the known one that it equals, or -1. Null counts as the empty text."""
        return self._probe(self._words(columns))

    def _words(self, columns: Sequence[pa.Array]) -> Words:
        """Each row as whole numbers: its texts, filled up with a byte that UTF-8 never has."""
        parts = []
        for column, width in zip(columns, self._widths, strict=True):
            starts = offsets(column)
            content = np.append(np.frombuffer(column.buffers()[2], np.uint8), [np.uint8(0)] * width)
            # Take `width` bytes from the start of each text, then cover those that lie beyond it.
            windows = np.ndarray(content.size - width + 1, f"V{width}", content, strides=(1,))
            filling = np.triu(np.full((width + 1, width), 255, np.uint8)).view(np.uint64)
            words = windows[starts[:-1]].view(np.uint64).reshape(-1, width // 8)
            words |= filling.take(np.diff(starts), axis=0, mode="clip")
            parts.append(words)
        return np.hstack(parts) if parts[1:] else parts[0]

    def _probe(self, words: Words, numbers: Rows | None = None) -> Rows:
        """Try slot after slot, for all rows at once. With `numbers`, rows take a free one."""
        mixed = np.zeros(len(words), np.uint64)
        for word in words.T:
            mixed ^= word
            mixed *= _SCRAMBLE
            mixed ^= mixed >> np.uint64(32)
        mixed *= _SCRAMBLE
        slot = (mixed >> np.uint64(64 - self._bits)).view(np.int64)
        found, open_rows = np.empty(len(words), np.int32), None
        while slot.size:
            if numbers is not None:
                free = np.flatnonzero(self._slots.take(slot) < 0)
                self._slots[slot[free]] = numbers[free if open_rows is None else open_rows[free]]
            rows = self._slots.take(slot)
            found[slice(None) if open_rows is None else open_rows] = rows
            # A row is settled by its equal or by a free slot. The others go on to the next slot.
            differences = self._known.take(rows, axis=0) ^ words
            others = np.flatnonzero(reduce(np.bitwise_or, differences.T) != 0)
            others = others[rows[others] >= 0]
            open_rows = others if open_rows is None else open_rows[others]
            words, slot = words.take(others, axis=0), (slot[others] + 1) & (self._slots.size - 1)
        return found


def offsets(texts: pa.Array) -> NDArray[Any]:
    """Where each text starts among the bytes of its array, and where the last one ends."""
    return np.frombuffer(texts.buffers()[1], np.int32)[texts.offset :][: len(texts) + 1]


def as_arrow(values: NDArray[Any], is_valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """Numbers as `pa.array` would give them, but without its loading of pandas."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf":
        return pa.array(values)
    bits = (
        None
        if is_valid is None or is_valid.all()
        else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    )
    kind, content = pa.from_numpy_dtype(values.dtype), pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(kind, len(values), [bits, content])
