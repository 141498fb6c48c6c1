"""DuckDB, set up to stay off the network and to leave no files behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import duckdb

from matchgauge.errors import InputError


def connect(spill_folder: str = "") -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={"temp_directory": spill_folder, "autoinstall_known_extensions": False}
    )
    connection.execute("SET enable_progress_bar = false")  # it would draw on stdout
    return connection


@contextmanager
def workspace(memory: str | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection that spills to a temporary folder beyond `memory`, such as "2GB"."""
    with TemporaryDirectory(prefix="matchgauge-") as folder, connect(folder) as connection:
        if memory is not None:
            try:
                connection.execute(f"SET memory_limit = {literal(memory)}")
            except duckdb.Error as error:
                raise InputError(f"--memory is {memory!r}; give a size such as 2GB.") from error
        try:
            yield connection
        except duckdb.OutOfMemoryException as error:
            raise InputError(
                f"{first_line(error)}\nRaise --memory, or point TMPDIR at a disk with more room."
            ) from error


def literal(text: str) -> str:
    """Text as an SQL string."""
    return "'" + text.replace("'", "''") + "'"


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
