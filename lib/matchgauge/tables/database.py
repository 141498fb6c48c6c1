"""DuckDB, set up to stay off the network and to leave no files behind."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import partial
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

import duckdb

from matchgauge.address_space import room_under_cap
from matchgauge.display.progress import progress_bar
from matchgauge.errors import InputError, option

_PATIENCE_SECONDS = 1.0
_REFRESH_SECONDS = 0.2
_LEAST_BYTES = 100_000_000  # that are given to DuckDB by default


def connect(spill_folder: str = "") -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={"temp_directory": spill_folder, "autoinstall_known_extensions": False}
    )
    # DuckDB tracks progress only with its own bar enabled, and would draw that on stdout.
    # In Jupyter without widgets it has no bar, and refuses both settings.
    with suppress(duckdb.InvalidInputException):
        connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    return connection


@contextmanager
def workspace(
    memory: str | None = None, *, has_option: bool = True
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection that spills to a temporary folder beyond `memory`, such as "2GB".

    `has_option` says whether the user can set that, so that advice names no option in vain.
    """
    with TemporaryDirectory(prefix="matchgauge-") as folder, connect(folder) as connection:
        default = _default_memory(connection)
        try:
            limit = f"{default}B" if memory is None else str(memory)
            connection.execute(f"SET memory_limit = {literal(limit)}")
        except duckdb.Error as error:
            raise InputError(
                f"{option('memory', memory)} is no size; give one such as 2GB."
            ) from error
        lower = min(default, memory_limit(connection) // 2)
        try:
            with interruptible():
                yield connection
        except (duckdb.Error, MemoryError, OSError) as error:  # the last through Arrow's streams
            if isinstance(error, duckdb.OutOfMemoryException) or _is_refused_memory(error):
                raise _out_of_memory(error, lower, has_option=has_option) from error
            if not isinstance(error, duckdb.Error) or not is_about_a_file(error):
                raise
            raise InputError(
                f"A file is damaged or the disk is full: {first_line(error)}"
            ) from error


@dataclass(frozen=True)
class Stream:
    """Arrow batches that each query asks for anew. Unlike a table, they need no pandas loaded."""

    schema: Any
    batches: Callable[[], Iterable[Any]]
    # DuckDB pulls from threads of its own, where messages must be worded as they are here.
    context: Context = field(default_factory=copy_context)

    def __arrow_c_schema__(self) -> Any:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        import pyarrow as pa

        pull = partial(self.context.copy().run, next, iter(self.batches()), None)
        return pa.RecordBatchReader.from_batches(self.schema, iter(pull, None)).__arrow_c_stream__()


def is_about_a_file(error: duckdb.Error) -> bool:
    """As against a fault in a query. Damaged Parquet raises the base class itself."""
    return type(error) in (duckdb.Error, duckdb.IOException, duckdb.InvalidInputException)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C during a query be the KeyboardInterrupt that it is anywhere else."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def _default_memory(connection: duckdb.DuckDBPyConnection) -> int:
    """Half of what DuckDB would take, since the arrays fetched from it need room too."""
    limit = memory_limit(connection) // 2
    # DuckDB knows a container's limit, but not those of ulimit.
    if (room := room_under_cap()) is not None:
        limit = min(limit, max(room // 3, _LEAST_BYTES))
    return limit


def _is_refused_memory(error: Exception) -> bool:
    """Whether the system gave no more, as against DuckDB reaching its own limit."""
    return isinstance(error, MemoryError) or "bad allocation" in str(error)


def _out_of_memory(error: Exception, lower: int, *, has_option: bool) -> InputError:
    if not has_option:
        remedy = "Allow the process more memory, or point TMPDIR at a larger disk."
    elif _is_refused_memory(error):
        sooner = option("memory", f"{max(lower // 10**6, 1)}MB")
        remedy = f"The system gave no more. Allow the process more, or spill sooner with {sooner}."
    else:
        remedy = f"Raise {option('memory')}, or point TMPDIR at a larger disk."
    return InputError(f"{first_line(error) or 'Out of memory.'}\n{remedy}")


def memory_limit(connection: duckdb.DuckDBPyConnection) -> int:
    """In bytes."""
    [(limit,)] = connection.sql("SELECT current_setting('memory_limit')").fetchall()
    amount, unit = limit.split()
    return int(float(amount) * 1024 ** "bKMGTPE".index(unit[0]))


@contextmanager
def showing_progress(connection: duckdb.DuckDBPyConnection, task: str) -> Iterator[None]:
    """Follow the query that runs inside the block, if it takes long enough to wait for."""
    done = Event()

    def follow() -> None:
        if done.wait(_PATIENCE_SECONDS):
            return
        with progress_bar(task, 100) as advance:
            shown = 0.0
            while not done.wait(_REFRESH_SECONDS):
                reached = max(connection.query_progress(), shown)
                advance(reached - shown)
                shown = reached

    follower = Thread(target=follow)
    follower.start()
    try:
        yield
    finally:
        done.set()
        follower.join()


def literal(text: str) -> str:
    """Text as an SQL string."""
    return "'" + text.replace("'", "''") + "'"


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
