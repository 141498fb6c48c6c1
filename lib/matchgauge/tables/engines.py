"""Where queries run. They are written once, in Narwhals; an engine reads, stores and fetches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import count
from typing import Any, TypeAlias

import duckdb
import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from matchgauge.errors import InputError, for_each
from matchgauge.tables.database import (
    Stream,
    is_about_a_file,
    memory_limit,
    showing_progress,
    workspace,
)
from matchgauge.tables.reading import Source, is_spark, read_table
from matchgauge.tables.settings import Reading
from matchgauge.tables.spark import SparkEngine
from matchgauge.tables.table import Column, Header, Relation, Table

Frame: TypeAlias = nw.LazyFrame[Any]
Arrays = dict[str, NDArray[Any]]
_BYTES_PER_FETCHED_ROW = 100  # with the work arrays of a sweep or a closure
_BYTES_PER_LINE = 20  # of a pair and its score, where ids are short
_EXACT_BITS = {"FLOAT": 24, "DOUBLE": 53}


@contextmanager
def engine_for(sources: Iterable[Source], reading: Reading, memory: str | None) -> Iterator[Engine]:
    """Spark if any source is a Spark frame, and otherwise DuckDB."""
    if frames := [source for source in sources if is_spark(source)]:
        if not all(hasattr(type(frame), "sparkSession") for frame in frames):
            raise InputError("Give Spark SQL frames; with pandas on Spark, call .to_spark().")
        with closing(SparkEngine(frames[0].sparkSession, reading)) as engine:
            yield engine
    else:
        with workspace(memory) as connection:
            yield LocalEngine(connection, reading)


def open_all(engine: Engine, sources: Iterable[tuple[Source, str]]) -> list[Any]:
    """Open each source under its name. What is to be asked of any is asked in one run."""
    return for_each(lambda named: engine.open(*named), sources)


def local(engine: Engine, feature: str) -> LocalEngine:
    """The engine, for a feature that needs the records in this process."""
    if not isinstance(engine, LocalEngine):
        raise InputError(
            f"{feature} cannot run on Spark, because it would collect the pairs. Write them to "
            "Parquet and give that path."
        )
    return engine


def row_count(engine: Engine, frame: Frame) -> int:
    [(rows,)] = engine.rows(frame.select(nw.len()))
    return int(rows)


def has_rows(engine: Engine, frame: Frame) -> bool:
    return bool(engine.rows(frame.head(1)))


def repeated(frame: Frame, *keys: str) -> Frame:
    """The values of `keys` that several rows have, each once."""
    return frame.group_by(*keys).agg(rows=nw.len()).filter(nw.col("rows") > 1).drop("rows")


def distinct(frame: Frame) -> Frame:
    """As `unique`, for which Narwhals has DuckDB sort the rows, at several times the cost."""
    return frame.group_by(frame.columns).agg(copies=nw.len()).drop("copies")


def tally(engine: Engine, frame: Frame, *columns: str) -> list[tuple[Any, ...]]:
    """Each combination of values in `columns`, followed by its number of rows."""
    return engine.rows(frame.group_by(*columns).agg(rows=nw.len()).select(*columns, "rows"))


def examples(engine: Engine, frame: Frame, most: int = 1) -> list[tuple[Any, ...]]:
    """The first rows by their values, so that a message does not depend on the engine's order."""
    # With nulls first, DuckDB before 1.5.3 finds no first rows at all in an Arrow table.
    return engine.rows(frame.sort(*frame.columns, nulls_last=True).head(most))


def joined(frame: Frame, records: Frame, keys: Sequence[str], sides: Sequence[str]) -> Frame:
    """Add the columns of each side's record, which are null if there is no such record.

    The record of the side "left" is named by `left_id` for the key "id", and gives `left_entity`
    for its column "entity".
    """
    for side in sides:
        renamed = records.rename({name: f"{side}_{name}" for name in records.columns})
        frame = frame.join(renamed, on=[f"{side}_{key}" for key in keys], how="left")
    return frame


def without_repeats(
    engine: Engine, frame: Frame, keys: Sequence[str], rows: int, merge: Callable[[Frame], Frame]
) -> Frame:
    """`merge` makes one row of those that share their `keys`. It may be spared the other rows."""
    single = []
    if isinstance(engine, LocalEngine) and engine.fits(rows):
        # Repeats are mostly rare, and sorting hashes finds them far sooner than grouping does.
        hashed = nw.from_native(frame.to_native().project(f"*, hash({', '.join(keys)}) AS key"))
        hashes = engine.arrays(hashed.select("key"))["key"]
        hashes.sort()
        repeats = hashes[1:][hashes[1:] == hashes[:-1]]
        if not repeats.size:
            return frame
        if repeats.size < rows / 8:
            shared = engine.store(engine.from_arrays({"key": repeats}), "Finding repeats")
            single = [hashed.join(shared, on="key", how="anti").drop("key")]
            frame = hashed.join(shared, on="key", how="semi").drop("key")
    return nw.concat([*single, engine.store(merge(frame).select(frame.columns), "Merging repeats")])


class LocalEngine:
    """DuckDB in this process, spilling to disk where memory is short.

    Its methods say what an engine does, and `SparkEngine` has the same ones. `capacity` is the
    most rows that may be fetched.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, reading: Reading) -> None:
        self._connection, self.reading, self._serial = connection, reading, count()
        self.capacity = memory_limit(connection) // _BYTES_PER_FETCHED_ROW
        self._opened: list[Table] = []

    def fits(self, rows: int | Frame | Header) -> bool:
        """Whether these rows are best worked on in the memory of this process.

        Every short cut asks this. A table that is not read yet fits only if its size shows it.
        """
        if isinstance(rows, Header):
            return isinstance(rows, Table) and rows.text_bytes <= _BYTES_PER_LINE * self.capacity
        return (row_count(self, rows) if isinstance(rows, nw.LazyFrame) else rows) <= self.capacity

    def overflows(self, rows: int | Frame) -> bool:
        """Whether the engine has no room for so many rows in memory. A cluster always has."""
        return not self.fits(rows)

    def open(self, source: Source, name: str) -> Table:
        """A file or frame, which messages call `name` if it has no path."""
        table = read_table(source, self.reading, name=name, connection=self._connection)
        self._opened.append(table)
        return table

    def select(
        self,
        table: Header,
        ids: Mapping[str, Column],
        score: Column | None = None,
        carried: Mapping[str, Column] | None = None,
        *,
        once: bool = False,
    ) -> Frame:
        """`ids` and `carried` as text under new names, and the number `score`. Missing is null.

        Text is parsed here and kept, unless it is wanted just `once`.
        """
        assert isinstance(table, Table)
        for column in ids.values():
            if bits := _EXACT_BITS.get(column.kind):
                exact = f"{column.text} IS NULL OR abs({column.sql}) < {2**bits}"
                table.check(column, exact, "an exact id; store long ids as text or integers")
        texts = {**ids, **(carried or {})}
        selection = [f'{table.value(column)} AS "{name}"' for name, column in texts.items()]
        if score:
            table.check_marks(score)
            selection.append(f"{table.number(score)} AS score")
        with table.rows([*texts.values(), *filter(None, [score])]) as rows:
            rows = rows.project(", ".join(selection))
            if score:  # in a step of its own, or each score would be parsed twice
                rows = rows.project("* REPLACE (nullif(score, 'NaN'::DOUBLE) AS score)")
            return nw.from_native(rows if once or not table.file else self._stored(rows, "Reading"))

    def store(self, frame: Frame, task: str, *, streamed: bool = False) -> Frame:
        """Keep a query's rows for several later ones, where the engine can.

        A query that is `streamed` joins tables to text that is parsed as it goes by.
        """
        self._connection.execute("SET preserve_insertion_order = false")  # which costs memory
        if streamed:  # a stream does not say how long it is, so DuckDB would hash it as the smaller
            self._connection.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        with self._naming_damage():
            stored = self._stored(frame.to_native(), task)
        self._connection.execute("RESET preserve_insertion_order; RESET disabled_optimizers")
        return nw.from_native(stored)

    def numbered(self, frame: Frame) -> Frame:
        """Add `record`, one sortable value for each row of `source` and `id`.

        In this engine it counts from 0, so that it can index an array.
        """
        stored: Relation = self.store(frame, "Numbering records").to_native()
        return nw.from_native(stored.project("*, rowid::INTEGER AS record"))

    def hashed(self, frame: Frame, name: str) -> Frame:
        """Replace a column of text by the first 60 bits of its MD5, which every engine has."""
        bits = f"""('0x' || md5("{name}")[:15])::BIGINT"""
        relation: Relation = frame.to_native().project(f'* REPLACE ({bits} AS "{name}")')
        return nw.from_native(relation)

    def rows(self, frame: Frame) -> list[tuple[Any, ...]]:
        """Fetch a few rows."""
        with self._naming_damage():
            return list(frame.to_native().fetchall())

    def arrays(self, frame: Frame) -> Arrays:
        """Fetch columns that hold no nulls."""
        with self._naming_damage():
            fetched = frame.to_native().fetchnumpy()
        return {name: np.asarray(values) for name, values in fetched.items()}

    def deliver(self, frame: Frame) -> Any:
        """Rows for the user to keep."""
        return frame.to_native().df()

    def from_arrays(self, arrays: Mapping[str, Any]) -> Frame:
        """Columns that were computed in this process."""
        import pyarrow as pa

        table = pa.table({name: _as_arrow(values) for name, values in arrays.items()})
        return nw.from_native(self._connection.from_arrow(Stream(table.schema, table.to_batches)))

    def _stored(self, relation: Relation, task: str) -> Relation:
        name = f"stored{next(self._serial)}"
        with showing_progress(self._connection, task):
            relation.create(name)
        return self._connection.table(name)

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        """Files are read inside later queries, whose errors do not say which one is damaged."""
        try:
            yield
        except (duckdb.Error, OSError) as error:  # the second through a stream of Arrow's
            for table in self._opened:
                if table.faults:
                    raise table.faults[0] from None
            if isinstance(error, OSError) or is_about_a_file(error):
                for table in self._opened:  # reading each whole raises the error under its name
                    with table.rows() as rows:
                        rows.aggregate("max(hash(COLUMNS(*)))").fetchall()
            raise


Engine: TypeAlias = LocalEngine | SparkEngine


def _as_arrow(values: Any) -> Any:
    """As `pa.array`, which would take the time to load pandas even for numbers."""
    import pyarrow as pa

    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf":
        return pa.array(values)
    content = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, content])
