"""The records' own fields, for sheets, lists of errors and groups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import narwhals as nw

from matchgauge.errors import InputError, option
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.pairs import SIDES, PairTable, record_name
from matchgauge.linkage.inputs.truth import UNNAMED_SOURCES, reused_id
from matchgauge.tables.engines import Engine, Frame, distinct, examples, joined, tally
from matchgauge.tables.ids import select_ids
from matchgauge.tables.table import Column, Header


@dataclass(frozen=True)
class Fields:
    """Tables of records, and how a record is found in them."""

    engine: Engine
    tables: Sequence[Header]
    keys: Sequence[Mapping[str, Column]]  # of each table
    on: list[str]
    sides: Sequence[str]  # the source of each of two tables, where only their order says it

    @classmethod
    def of(
        cls,
        engine: Engine,
        tables: Sequence[Header],
        stems: Sequence[str],
        given: roles.GivenColumns,
        records: Frame,
        pairs: Sequence[PairTable] = (),
    ) -> Fields:
        """For these `records`. The `pairs` say which source is on the left, if one always is."""
        keys = [roles.record_keys(table, stems, given) for table in tables]
        sources = {source for source, _ in tally(engine, records, "source")}
        is_named = not sources <= {"", *UNNAMED_SOURCES}
        if is_named and all("source" in each for each in keys):
            return cls(engine, tables, keys, ["source", "id"], ())
        reused = len(sources) > 1 and reused_id(engine, records)
        if len(tables) == 2 and len(sources) == 2 and (reused or not is_named):
            frames = (each.frame.drop_nulls("right_id") for each in pairs if each.has_sources)
            ways = {
                row[:2] for f in frames for row in tally(engine, f, "left_source", "right_source")
            }
            if len(ways) == 1 and set(sides := ways.pop()) == sources:
                return cls(engine, tables, keys, ["source", "id"], sides)
        if reused:
            raise InputError(
                f"The id {reused!r} is in several sources, so the wrong record could be shown. "
                f"Give {option('show')} the left and the right records as two tables, or give "
                "every table its source_dataset columns."
            )
        return cls(engine, tables, keys, ["id"], ())

    def shown(self, records: Frame, hidden: Sequence[str] = ()) -> tuple[Frame, dict[str, str]]:
        """Add every field to records that occur once. Also gives each new column's header."""
        shown = [
            {
                c.header: c
                for c in table.named_columns
                if c not in (*keys.values(), *table.fitting(hidden))
            }
            for table, keys in zip(self.tables, self.keys, strict=True)
        ]
        headers = dict.fromkeys(header for each in shown for header in each)
        names = {f"field{at}": header for at, header in enumerate(headers)}
        columns = {name: [each.get(header) for each in shown] for name, header in names.items()}
        return self.joined(records, columns), names

    def beside(self, pairs: Frame, hidden: Sequence[str]) -> tuple[Frame, dict[str, str]]:
        """As `shown`, for pairs that have `left_id` and so on. A header is such as name_l."""
        pairs = self.engine.store(pairs, "Listing pairs")
        ends = (pairs.select(source=f"{side}_source", id=f"{side}_id") for side in SIDES)
        records, names = self.shown(distinct(nw.concat(ends)), hidden)
        return joined(pairs, records, ["source", "id"], SIDES), on_both_sides(names)

    def joined(self, records: Frame, columns: Mapping[str, Sequence[Column | None]]) -> Frame:
        """Add fields, each given by its column in each table, to records that occur once."""
        engine, parts = self.engine, []
        for at, (table, keys) in enumerate(zip(self.tables, self.keys, strict=True)):
            own = {name: column for name, each in columns.items() if (column := each[at])}
            frame = select_ids(engine, table, keys, carried=own, once=True)
            if self.sides:
                frame = frame.with_columns(source=nw.lit(self.sides[at]))
            texts = {n: nw.col(n) if n in own else nw.lit(None, nw.String) for n in columns}
            parts.append(frame.select(*self.on, **texts, found=nw.lit(1)))
        found = records.join(nw.concat(parts), on=self.on, how="left")
        found = engine.store(found, "Finding the fields")
        if _not_once(engine, found):
            found = engine.store(distinct(found), "Merging repeated records")
            place = " or ".join(table.name for table in self.tables)
            for is_there, source, id in _not_once(engine, found):
                name = record_name("" if source in UNNAMED_SOURCES else source, id)
                raise InputError(
                    f"{place} has several records {name}. If sources reuse ids, give every table "
                    f"its source_dataset columns; or, for pairs without, give {option('show')} the "
                    "left and the right records as two tables."
                    if is_there
                    else f"{place} lacks the record {name}. Give {option('show')} every record: in "
                    "one table, or in two with the left records first."
                )
        return found.drop("found")


def on_both_sides(headers: Mapping[str, str]) -> dict[str, str]:
    """For a column `name` with the header Name, `left_name` with Name_l, and so on."""
    return {f"{s}_{name}": f"{header}_{s[0]}" for name, header in headers.items() for s in SIDES}


def _not_once(engine: Engine, records: Frame) -> list[tuple[bool, str, str]]:
    """A record that was not found, or else one that was found several times."""
    counted = records.group_by("source", "id").agg(nw.col("found").count())
    wrong = counted.filter(nw.col("found") != 1)
    return examples(engine, wrong.select(nw.col("found") > 0, "source", "id"))
