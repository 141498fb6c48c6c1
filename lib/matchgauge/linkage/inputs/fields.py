"""The records' own fields, for sheets, lists of errors and groups."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TypeAlias

import narwhals as nw
from anyascii import anyascii
from rapidfuzz.fuzz import token_set_ratio

from matchgauge.errors import InputError, option
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.pairs import SIDES, PairTable, record_name
from matchgauge.linkage.inputs.records import holds_answers
from matchgauge.linkage.inputs.truth import UNNAMED_SOURCES, reused_id
from matchgauge.tables.engines import Engine, Frame, distinct, examples, joined, tally
from matchgauge.tables.ids import select_ids
from matchgauge.tables.table import Column, Header

_PAIRS_COMPARED = 1000
_ALIKE = 70  # of 100
# The name of a record, a header, and that cell in each of two tables.
Versions: TypeAlias = tuple[str, str, str | None, str | None]


@dataclass(frozen=True)
class Fields:
    """Tables of records, and how a record is found in them."""

    engine: Engine
    tables: Sequence[Header]
    keys: Sequence[Mapping[str, Column]]  # of each table
    on: list[str]
    sides: Sequence[str]  # the source of each table, where only its name or its place says it

    @classmethod
    def of(
        cls,
        engine: Engine,
        tables: Sequence[Header],
        stems: Sequence[str],
        given: roles.GivenColumns,
        records: Frame,
        pairs: Sequence[PairTable] = (),
        names: Sequence[str] = (),
    ) -> Fields:
        """For these `records`. The tables' sources have these `names`, if the user gave any.

        Otherwise the `pairs` say which source is on the left, if one always is.
        """
        keys = [roles.record_keys(table, stems, given) for table in tables]
        sources = {source for source, _ in tally(engine, records, "source")}
        is_named = not sources <= {"", *UNNAMED_SOURCES}
        if is_named and all("source" in each for each in keys):
            return cls(engine, tables, keys, ["source", "id"], ())
        if names and sources <= set(names):
            return cls(engine, tables, keys, ["source", "id"], names)
        reused = len(sources) > 1 and reused_id(engine, records)
        if names and is_named and reused:
            raise InputError(
                f"The sources are {sorted(sources)}, but {option('show')} has {list(names)}. Name "
                "each table as its source."
            )
        if not names and len(tables) == 2 and len(sources) == 2 and (reused or not is_named):
            frames = (each.frame.drop_nulls("right_id") for each in pairs if each.has_sources)
            ways = {
                row[:2] for f in frames for row in tally(engine, f, "left_source", "right_source")
            }
            if len(ways) == 1 and set(sides := ways.pop()) == sources:
                first, second = (table.name for table in tables)
                if (Path(second).stem, Path(first).stem) == tuple(sides):
                    raise InputError(
                        f"The pairs have the source {sides[0]!r} on the left. Is {second} that "
                        f"source? Then give it to {option('show')} before {first}. If not, rename "
                        "the files."
                    )
                return cls(engine, tables, keys, ["source", "id"], sides)
        if reused:
            raise InputError(
                f"The id {reused!r} is in several sources, so the wrong record could be shown. "
                f"Give {option('show')} a list of two tables, with the left records first, or "
                "give every table its source_dataset columns."
            )
        return cls(engine, tables, keys, ["id"], ())

    def checked(self, pairs: Sequence[PairTable]) -> Fields:
        """Refuse records that contradict the fields which pairs carry, as Splink's do."""
        for listed, (at, table) in product(pairs, enumerate(self.tables)):
            if found := contradiction(self._both_versions(listed, at)):
                raise InputError(
                    f"{listed.table.name} contradicts {table.name}: {found}.\nAre these the "
                    f"records that were linked? Give {option('show')} those, the left ones first. "
                    "If the pairs' fields were only recoded, remove them from the pairs."
                )
        return self

    def _both_versions(self, pairs: PairTable, at: int) -> Iterator[Versions]:
        """Cells of some records of one table, as the pairs have them and as that table does."""
        engine, table, keys = self.engine, self.tables[at], self.keys[at]
        unread = {c for each in (table, pairs.table) for c in getattr(each, "unreadable", ())}
        own, carried = {}, dict[str, Column]()
        for number, column in enumerate(table.named_columns):
            is_field = column not in keys.values() and not holds_answers(column.header)
            both = roles.sides(pairs.table, column.header) if is_field else None
            if both and unread.isdisjoint([column, *both]):
                own[f"field{number}"] = column
                carried |= {f"{s}_field{number}": c for s, c in zip(SIDES, both, strict=True)}
        if not own:
            return
        ids = {role: column for role, column in pairs.columns.items() if role.startswith(SIDES)}
        said = select_ids(engine, pairs.table, ids, carried=carried, once=True)
        if pairs.has_sources and "left_source" not in ids:  # then each side is of one source
            for left, right in engine.rows(
                pairs.frame.select("left_source", "right_source").head(1)
            ):
                said = said.with_columns(left_source=nw.lit(left), right_source=nw.lit(right))
        said = said.sort(list(ids), nulls_last=True).head(_PAIRS_COMPARED)
        said = engine.store(said, "Comparing the fields")
        on = self.on if "left_source" in said.columns else ["id"]
        ends = (said.select(**{name: f"{s}_{name}" for name in (*on, *own)}) for s in SIDES)
        real = select_ids(engine, table, keys, carried=own, once=True)
        if self.sides:
            real = real.with_columns(source=nw.lit(self.sides[at]))
        found = distinct(nw.concat(ends)).join(real, on=on, suffix="_real")
        cells = (name + version for name in own for version in ("", "_real"))
        for id, *texts in engine.rows(found.select("id", *cells)):
            for column, one, other in zip(own.values(), texts[::2], texts[1::2], strict=True):
                yield record_name("", id), column.header, one, other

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
                    "left and the right records as a list of two tables."
                    if is_there
                    else f"{place} lacks the record {name}. Give {option('show')} every record: in "
                    "one table, or in two with the left records first."
                )
        return found.drop("found")


def contradiction(cells: Iterable[Versions]) -> str | None:
    """An example, if two tables have other people or things under many of the same ids.

    A record is another if its cells that differ outweigh those that agree. A value weighs less the
    more records have it, since strangers share a sex or a country too. A few edits are passed over,
    and so are dates and numbers in another form.
    """
    compared = [
        (record, header, one, other, is_alike)
        for record, header, one, other in cells
        if one and other and (is_alike := _is_alike(one, other)) is not None
    ]
    holders = Counter((header, one) for _, header, one, _, _ in compared)
    against = defaultdict[str, float](float)
    for record, header, one, _, is_alike in compared:
        against[record] += (-1 if is_alike else 1) / holders[header, one]
    others = {record for record, weight in against.items() if weight > 0.1}
    differing = [cell for *cell, is_alike in compared if cell[0] in others and not is_alike]
    if len(differing) < 3 or len(others) < len(against) / 5:
        return None
    record, header, one, other = min(differing, key=lambda cell: cell[0])
    return f"the record {record} has the {header} {one[:60]!r} against {other[:60]!r}"


def _is_alike(*texts: str) -> bool | None:
    """None if they differ as a spreadsheet's date or number may differ from what it was given."""
    words = [" ".join(re.findall(r"[a-z]+|[1-9]\d*", anyascii(text).lower())) for text in texts]
    if words[0] == words[1] or token_set_ratio(words[0], words[1]) >= _ALIKE:
        return True
    is_one_form = len({re.sub(r"\d", "0", text) for text in texts}) == 1
    return False if is_one_form or all(re.search("[a-z]{2}", each) for each in words) else None


def on_both_sides(headers: Mapping[str, str]) -> dict[str, str]:
    """For a column `name` with the header Name, `left_name` with Name_l, and so on."""
    return {f"{s}_{name}": f"{header}_{s[0]}" for name, header in headers.items() for s in SIDES}


def _not_once(engine: Engine, records: Frame) -> list[tuple[bool, str, str]]:
    """A record that was not found, or else one that was found several times."""
    counted = records.group_by("source", "id").agg(nw.col("found").count())
    wrong = counted.filter(nw.col("found") != 1)
    return examples(engine, wrong.select(nw.col("found") > 0, "source", "id"))
