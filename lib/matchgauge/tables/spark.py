"""The engine for PySpark frames. Only counts and a few examples for messages are collected."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
from pyspark.sql import functions as sql

from matchgauge.errors import InputError
from matchgauge.tables.engines import Arrays, Frame
from matchgauge.tables.reading import Source, is_spark, read_table
from matchgauge.tables.table import A_NUMBER, SPACES, Column, Header, Table


@dataclass
class SparkTable(Header):
    frame: Any  # with the columns c0, c1 and so on


@contextmanager
def spark_engine(session: Any, encoding: str) -> Iterator[SparkEngine]:
    engine = SparkEngine(session, encoding)
    try:
        yield engine
    finally:
        for frame in engine.persisted:
            frame.unpersist()


@dataclass
class SparkEngine:
    session: Any
    encoding: str
    capacity: int = 5_000_000
    persisted: list[Any] = field(default_factory=list)

    def open(self, source: Source, name: str) -> Header:
        if not is_spark(source):
            return read_table(source, encoding=self.encoding, name=name)
        columns = [Column(i, name, kind.upper()) for i, (name, kind) in enumerate(source.dtypes)]
        return SparkTable(name, columns, source.toDF(*(column.sql for column in columns)))

    def select(
        self, table: SparkTable | Table, ids: Mapping[str, Column], score: Column | None = None
    ) -> Frame:
        if isinstance(table, Table):
            text = table.to_arrow(list(ids.values())).rename_columns(list(ids))
            if score:
                text = text.append_column("score", [table.numbers(score)])
            return nw.from_native(self.session.createDataFrame(text))  # type: ignore[no-any-return]
        selection = [_text(column).alias(name) for name, column in ids.items()]
        if score:
            selection.append(_number(score).alias("score"))
        return nw.from_native(table.frame.select(*selection))  # type: ignore[no-any-return]

    def check_filled(
        self, table: SparkTable | Table, column: Column, *, number: bool = False
    ) -> None:
        if isinstance(table, Table):
            table.check(column, f"{column.text} IS NOT NULL", "an id")
            return
        missing = table.frame.filter((_number if number else _text)(column).isNull())
        for (value,) in missing.select(column.sql).take(1):
            raise InputError(
                f"{table.name}, column {column.header!r}: found {value!r}, not "
                f"{A_NUMBER if number else 'an exact id'}."
            )

    def store(self, frame: Frame, task: str) -> Frame:
        self.persisted.append(frame.to_native().persist())
        return frame

    def numbered(self, frame: Frame) -> Frame:
        # A row number could change if a lost partition were computed again.
        return frame.with_columns(record=nw.concat_str("source", "id", separator="\x1f"))

    def rows(self, frame: Frame) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in frame.to_native().collect()]

    def arrays(self, frame: Frame) -> Arrays:
        table = frame.to_native().toArrow()
        return {name: np.asarray(table[name]) for name in table.column_names}

    def deliver(self, frame: Frame) -> Any:
        return frame.to_native()


def _text(column: Column) -> Any:
    """As `Column.text` does for DuckDB. A float too large to be an exact id is null."""
    value = sql.col(column.sql)
    text = sql.nullif(sql.btrim(value.cast("string"), sql.lit(SPACES)), sql.lit(""))
    if not column.is_fractional:
        return text
    is_exact = sql.abs(value) < {"FLOAT": 2.0**24, "DOUBLE": 2.0**53}.get(column.kind, 1e38)
    whole = value.try_cast("decimal(38, 0)")
    return sql.when(is_exact, sql.when(value == whole, whole.cast("string")).otherwise(text))


def _number(column: Column) -> Any:
    value = sql.col(column.sql)
    number = (value.cast("string") if column.kind == "FLOAT" else value).try_cast("double")
    return sql.when(~sql.isnan(number), number)
