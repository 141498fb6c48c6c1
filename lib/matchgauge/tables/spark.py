"""The engine for PySpark frames. Only counts and a few examples for messages are collected."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from matchgauge.errors import InputError
from matchgauge.tables.reading import Source, is_spark, read_table
from matchgauge.tables.settings import Reading
from matchgauge.tables.table import A_NUMBER, SPACES, Column, Header, Table


@dataclass(kw_only=True)
class SparkTable(Header):
    frame: Any  # with the columns c0, c1 and so on

    def value(self, column: Column) -> Any:
        """As `Table.value` does for DuckDB."""
        from pyspark.sql import functions as sql

        value = sql.col(column.sql)
        text = sql.btrim(value.cast("string"), sql.lit(SPACES))
        if column.is_fractional:
            whole = value.try_cast("decimal(38, 0)")
            digits = sql.when(value == whole, whole.cast("string")).otherwise(text)
            text = sql.when(~sql.isnan(value), digits)
        return sql.when(~text.isin("", *self.reading.missing), text)

    def check_filled(
        self, column: Column, *, number: bool = False, beside: Sequence[Column] = ()
    ) -> None:
        is_empty = (_number if number else self.value)(column).isNull()
        for other in beside:
            is_empty &= self.value(other).isNotNull()
        self.refuse(column, is_empty, A_NUMBER if number else "an id")

    def refuse(self, column: Column, is_wrong: Any, expected: str) -> None:
        for (value,) in self.frame.filter(is_wrong).select(column.sql).take(1):
            raise InputError(f"{self.where(column)}: found {value!r}, not {expected}.")


@dataclass
class SparkEngine:
    """`LocalEngine` says what each method does."""

    session: Any
    reading: Reading
    capacity: int = 5_000_000
    persisted: list[Any] = field(default_factory=list)

    def fits(self, rows: object) -> bool:
        return False

    def overflows(self, rows: object) -> bool:
        return False

    def open(self, source: Source, name: str) -> Header:
        if not is_spark(source):
            return read_table(source, self.reading, name=name)
        columns = [Column(i, name, kind.upper()) for i, (name, kind) in enumerate(source.dtypes)]
        frame = source.toDF(*(column.sql for column in columns))
        return SparkTable(name=name, columns=columns, reading=self.reading, frame=frame)

    def select(
        self,
        table: Header,
        ids: Mapping[str, Column],
        score: Column | None = None,
        carried: Mapping[str, Column] | None = None,
        *,
        once: bool = False,
    ) -> nw.LazyFrame[Any]:
        texts, numbers = {**ids, **(carried or {})}, {"score": score} if score else {}
        if isinstance(table, Table):
            frame = self.session.createDataFrame(table.fetch(texts, numbers))
        else:
            assert isinstance(table, SparkTable)
            for column in ids.values():
                if column.kind in ("FLOAT", "DOUBLE"):
                    table.refuse(column, _is_inexact(column), "an exact id")
            frame = table.frame.select(
                *(table.value(column).alias(name) for name, column in texts.items()),
                *(_number(column).alias(name) for name, column in numbers.items()),
            )
        return nw.from_native(frame)  # type: ignore[no-any-return]

    def store(
        self, frame: nw.LazyFrame[Any], task: str, *, streamed: bool = False
    ) -> nw.LazyFrame[Any]:
        # Serverless clusters refuse, and then each later query computes the frame again.
        with suppress(Exception):
            self.persisted.append(frame.to_native().persist())
        return frame

    def close(self) -> None:
        for frame in self.persisted:
            frame.unpersist()

    def numbered(self, frame: nw.LazyFrame[Any]) -> nw.LazyFrame[Any]:
        # A row number could change when the frame is computed again.
        return frame.with_columns(record=nw.concat_str("source", "id", separator="\x1f"))

    def hashed(self, frame: nw.LazyFrame[Any], name: str) -> nw.LazyFrame[Any]:
        from pyspark.sql import functions as sql

        bits = sql.conv(sql.substring(sql.md5(name), 1, 15), 16, 10).cast("long")
        return nw.from_native(frame.to_native().withColumn(name, bits))  # type: ignore[no-any-return]

    def rows(self, frame: nw.LazyFrame[Any]) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in frame.to_native().collect()]

    def arrays(self, frame: nw.LazyFrame[Any]) -> dict[str, NDArray[Any]]:
        table = frame.to_native().toArrow()
        return {name: np.asarray(table[name]) for name in table.column_names}

    def deliver(self, frame: nw.LazyFrame[Any]) -> Any:
        return frame.to_native()

    def from_arrays(self, arrays: Mapping[str, Any]) -> nw.LazyFrame[Any]:
        import pyarrow as pa

        return nw.from_native(self.session.createDataFrame(pa.table(arrays)))  # type: ignore[no-any-return]


def _is_inexact(column: Column) -> Any:
    from pyspark.sql import functions as sql

    limit = 2.0**24 if column.kind == "FLOAT" else 2.0**53
    return ~sql.isnan(column.sql) & (sql.abs(column.sql) >= limit)


def _number(column: Column) -> Any:
    from pyspark.sql import functions as sql

    value = sql.col(column.sql)
    number = (value.cast("string") if column.kind == "FLOAT" else value).try_cast("double")
    return sql.when(~sql.isnan(number), number)
