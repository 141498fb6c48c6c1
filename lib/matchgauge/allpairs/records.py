"""From tables of records and their truth to integer codes, which is all that counting needs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import narwhals as nw
import numpy as np

from matchgauge.allpairs.comparisons import (
    MISSING,
    NUMBER,
    SIMILARITIES,
    Coded,
    Codes,
    Positions,
    codes_in_use,
    encode,
    key_codes,
)
from matchgauge.allpairs.model import Field, Model
from matchgauge.errors import InputError, Questions, for_each, option, together
from matchgauge.formulas import Mode, pair_count
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.pairs import PAIR, join_records, refuse_repeated_header
from matchgauge.linkage.inputs.true_pairs import listed_truth
from matchgauge.linkage.inputs.truth import UNNAMED_SOURCES
from matchgauge.linkage.opening import Inputs
from matchgauge.tables.engines import Frame, LocalEngine, row_count
from matchgauge.tables.ids import (
    are_plain,
    as_number,
    check_ids,
    check_labels,
    check_spellings,
    select_ids,
)
from matchgauge.tables.table import A_NUMBER, Column, Table

MAX_TEXT = 10_000  # characters in a value that is compared by similarity
_WITHIN_ONE_FILE = "Some true pairs lie within one of the two files. Linking does not count them."


@dataclass(frozen=True)
class CodedRecords:
    """One set to deduplicate, or two to link, the second following the first in every column.

    Two records are a true pair if they share an entity or are listed in `true_pairs`.
    """

    sizes: tuple[int, ...]
    fields: list[Coded]
    keys: list[Codes]
    entity: Codes
    true_pairs: Positions  # a row per pair, the earlier position first

    @property
    def pair_count(self) -> int:
        return pair_count(self.sizes, mode_of(self.sizes))

    @property
    def sides(self) -> list[Positions]:
        return sides_of(self.sizes)

    def take(self, *sides: Positions) -> CodedRecords:
        """These records in this order, as one set or two, coded by the values that remain."""
        chosen = np.concatenate(sides)
        moved_to = np.full(sum(self.sizes), -1)
        moved_to[chosen] = np.arange(len(chosen))
        pairs = np.sort(moved_to[self.true_pairs], axis=1)
        pairs = pairs[pairs[:, 0] >= 0]
        if len(sides) == 2:
            pairs = pairs[(pairs[:, 0] < len(sides[0])) & (pairs[:, 1] >= len(sides[0]))]
        fields = []
        for column in self.fields:
            used, codes = _renumber(column.codes[chosen])
            fields.append(Coded(column.values[used], codes))
        entity, *keys = (_renumber(codes[chosen])[1] for codes in (self.entity, *self.keys))
        return CodedRecords(tuple(map(len, sides)), fields, keys, entity, pairs)


def mode_of(sizes: Sequence[int]) -> Mode:
    return "dedupe" if len(sizes) == 1 else "link"


def sides_of(sizes: Sequence[int]) -> list[Positions]:
    """The positions of each set's records."""
    return np.split(np.arange(sum(sizes)), sizes[:-1])


def _renumber(codes: Codes) -> tuple[Positions, Codes]:
    """The codes that are in use, and the same column with those counted from 0."""
    used = codes_in_use(codes)
    # The spare last entry is the one that MISSING, as an index, looks up.
    new_code = np.full(codes.max(initial=MISSING) + 2, MISSING, dtype=np.int32)
    new_code[used] = np.arange(len(used))
    return used, new_code[codes]


class RecordTruth(NamedTuple):
    """The truth by position among all the records, and what a result says about it."""

    entity: Codes
    true_pairs: Positions
    labelled: list[Positions]  # on each side
    duplicate_free: bool
    columns: dict[str, str]
    untidy: dict[str, int]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Cells:
    """One column of one table, in the table's order, with None for a missing value."""

    table: Table
    column: Column
    values: list[str | None]

    @cached_property
    def distinct(self) -> set[str]:
        return set(filter(None, self.values))

    def place(self, value: str) -> str:
        return self.table.place(self.column, self.values.index(value))

    def rewritten(self, spellings: Mapping[str, str | None]) -> _Cells:
        """With other `spellings` for some values."""
        return replace(
            self, values=[value and spellings.get(value, value) for value in self.values]
        )


class RecordTables:
    """One table or two. Columns are found at once, so that a misspelt one fails early."""

    def __init__(self, engine: LocalEngine, inputs: Inputs, model: Model) -> None:
        self._engine, self._inputs, self._model = engine, inputs, model
        self._tables: list[Table] = inputs.systems
        self._stems = inputs.stems if inputs.true_pairs else roles.RECORD_IDS
        self._compared: list[list[Column]] = [[] for _ in self._tables]
        self._roles: list[dict[str, Column]] = []
        with Questions() as questions:
            for side, compared in enumerate(self._compared):
                for name in model.columns:
                    with questions.collecting():
                        compared.append(self._compared_column(side, name))
                with questions.collecting():
                    self._roles.append(self._find_roles(side))
        self._identities = [
            select_ids(engine, *both) for both in zip(self._tables, self._roles, strict=True)
        ]

    def sizes(self, *, only_labelled: bool) -> list[int]:
        """The records of each table, which are counted before their fields are read."""
        frames = (f.drop_nulls("entity") if only_labelled else f for f in self._identities)
        return [row_count(self._engine, frame) for frame in frames]

    def read(self) -> tuple[CodedRecords, RecordTruth]:
        """All the records, also those without a label."""
        fetched = for_each(self._fetch, range(len(self._tables)))
        identities, compared = zip(*fetched, strict=True)
        sizes = tuple(len(side[0].values) for side in compared)
        columns = dict(zip(self._model.columns, zip(*compared, strict=True), strict=True))

        def read_truth() -> RecordTruth:
            if self._inputs.true_pairs:
                return self._by_true_pairs([side["id"] for side in identities], sizes)
            return self._by_entity([side["entity"] for side in identities], sizes)

        @cache
        def as_text(name: str) -> Coded:
            return self._as_text(columns[name])

        def read_field(field: Field) -> Coded:
            sides = columns[field.column]
            if field.compare in SIMILARITIES:
                _refuse_long_texts(sides, field.compare)
            return self._as_numbers(sides) if field.compare == "numeric" else as_text(field.column)

        def read_key(names: Sequence[str]) -> Codes:
            return key_codes([as_text(name).codes for name in names])

        truth, fields, keys = together(
            read_truth,
            lambda: for_each(read_field, self._model.fields),
            lambda: for_each(read_key, self._model.blocking),
        )
        return CodedRecords(sizes, fields, keys, truth.entity, truth.true_pairs), truth

    def _compared_column(self, side: int, name: str) -> Column:
        """What one table has for a column that the model names."""
        table, header = self._tables[side], self._model.header(name, side)
        if column := table.named(header):
            return column
        remedy = (
            f'`right_columns = {{ "{name}" = "ITS NAME" }}`' if side else "`column` or `blocking`"
        )
        raise table.lacks(f"column {header!r}", f"{remedy} in the model")

    def _find_roles(self, side: int) -> dict[str, Column]:
        """Any `id` and `source` of one table, and its `entity` unless there are true pairs."""
        table, model, id = self._tables[side], self._model, self._inputs.given.id
        found = {}
        if id is not None:
            id, remedy = model.header(id, side), "`right_columns` in the model" if side else None
            table.role("record id", given=id, keyword="id", remedy=remedy)
        if self._inputs.true_pairs or id is not None or table.find(self._stems):
            found = roles.record_keys(table, self._stems, roles.GivenColumns(id=id))
        if not self._inputs.true_pairs:
            named = model.entity and model.header(model.entity, side)
            remedy = f"`entity` in the model, or give {option('true_pairs')}"
            found["entity"] = entity = roles.entity_column(self._engine, table, named, remedy)
            if named is None and entity in self._compared[side]:
                raise InputError(
                    f"{table.where(entity)} would be both the truth and part of the model.\n"
                    f"Name the truth with {remedy}."
                )
        table.one_role_each(found)
        if "entity" in found:
            found["entity"] = found["entity"].as_label()
        return found

    def _fetch(self, side: int) -> tuple[dict[str, _Cells], list[_Cells]]:
        """A table's identities by role, and its columns of the model, all from one query."""
        table, by_role, frame = self._tables[side], self._roles[side], self._identities[side]
        refuse_repeated_header(self._engine, table, frame, by_role)
        columns = list(dict.fromkeys([*by_role.values(), *self._compared[side]]))
        fetched = table.fetch({str(at): column for at, column in enumerate(columns)})
        cells = {c: _Cells(table, c, fetched[at].to_pylist()) for at, c in enumerate(columns)}
        identities = {role: self._as_ids(cells[column]) for role, column in by_role.items()}
        keys = {role: cells for role, cells in identities.items() if role != "entity"}
        for role, key in keys.items():
            if None in key.values:
                table.check_filled(key.column)
            check_ids(self._engine, frame, role, table.where(key.column))
        if keys:
            _refuse_repeats(*keys.values())
        missing = dict.fromkeys(self._missing_values)
        return identities, [cells[column].rewritten(missing) for column in self._compared[side]]

    @property
    def _missing_values(self) -> tuple[str, ...]:
        """Those of the model, which say nothing about ids and labels."""
        return tuple(text.strip() for text in self._model.missing_values or ())

    def _refuse_markers(self, cells: _Cells) -> None:
        reading = self._engine.reading
        if self._model.missing_values != ():  # an empty list says that every text is a value
            with Questions() as questions:
                for marker in filter(cells.distinct.__contains__, reading.unexplained):
                    questions.add(reading.ask_about(marker, cells.place(marker)))

    def _frame(self, texts: Iterable[str]) -> Frame:
        values = np.array(list(texts), dtype=object)
        return self._engine.from_arrays({"id": values}).select(nw.col("id").cast(nw.String))

    def _as_ids(self, cells: _Cells) -> _Cells:
        """With 007 and 7.0 as 7, if the user said that they are."""
        if self._engine.reading.ids_as != "numbers":
            return cells
        both = self._frame(cells.distinct).select("id", number=as_number("id"))
        return cells.rewritten(dict(self._engine.rows(both)))

    def _as_text(self, sides: Sequence[_Cells]) -> Coded:
        """One column of each table, in shared codes."""
        for_each(self._refuse_markers, sides)
        reading, texts = self._engine.reading, [cells.distinct for cells in sides]
        if len(sides) == 2 and reading.ids_as is None and not are_plain(chain(*texts), reading):
            place = f"{sides[0].table.where(sides[0].column)} and {sides[1].table.name}"
            check_spellings(self._engine, [*map(self._frame, texts)], place)  # 2602.0 and 2602
        return encode([value for cells in sides for value in self._as_ids(cells).values])

    def _as_numbers(self, sides: Sequence[_Cells]) -> Coded:
        numbers = [cells.rewritten(self._numbers(cells)) for cells in sides]
        return encode([value for cells in numbers for value in cells.values], numeric=True)

    def _numbers(self, cells: _Cells) -> dict[str, str | None]:
        """The digits of each text, or None. As floats, their differences would not be exact."""
        reading, column = self._engine.reading, cells.column
        missing = (*reading.missing, *self._missing_values)
        table = replace(cells.table, reading=replace(reading, missing=missing))
        texts, floats = table.fetch({"text": column}, {"number": column}).to_pydict().values()
        numbers = dict(zip(texts, floats, strict=True))
        table.check_marks(column)
        digits: dict[str, str | None] = {}
        for text, number in numbers.items():
            if number is None:
                digits[text] = None
            elif not math.isfinite(number):
                table.refuse(column, texts.index(text), A_NUMBER)
            else:
                plain = text.replace(",", ".")
                is_exact = NUMBER.fullmatch(plain) and float(plain) == number
                digits[text] = plain if is_exact else repr(number)
        self._refuse_markers(cells.rewritten({t: None for t, d in digits.items() if d is None}))
        return digits

    def _by_entity(self, sides: Sequence[_Cells], sizes: Sequence[int]) -> RecordTruth:
        """The truth from a column of labels, which mean the same in both tables."""
        labels = nw.concat(frame.select(label="entity") for frame in self._identities)
        places = (cells.table.where(cells.column) for cells in sides)
        check_labels(self._engine, labels, "label", " and ".join(places))
        entity = encode([label for cells in sides for label in cells.values]).codes
        labelled = [side[entity[side] != MISSING] for side in sides_of(sizes)]
        return RecordTruth(
            entity=entity,
            true_pairs=np.empty((0, 2), dtype=np.intp),
            labelled=labelled,
            duplicate_free=all(np.bincount(entity[side]).max(initial=0) <= 1 for side in labelled),
            columns=self._headers(),
            untidy={"unlabelled_records": int(np.count_nonzero(entity == MISSING))},
        )

    def _by_true_pairs(self, sides: Sequence[_Cells], sizes: tuple[int, ...]) -> RecordTruth:
        """The pairs are read and checked as they are for scored pairs."""
        engine, count, mode = self._engine, sum(sizes), mode_of(sizes)
        ids = np.array([id for cells in sides for id in cells.values], dtype=object)
        sources = np.repeat(UNNAMED_SOURCES if mode == "link" else [""], sizes)
        records = engine.from_arrays({"source": sources, "id": ids, "record": np.arange(count)})
        records = records.with_columns(nw.col("id").cast(nw.String))
        pairs, names = self._inputs.listed(records), [table.name for table in self._tables]
        if len(set(ids)) == count:
            pairs = pairs.pooled()
        elif (
            mode == "link"
            and not pairs.has_sources
            and sum(len(c.distinct) for c in sides) == count
        ):
            pairs = pairs.between(*UNNAMED_SOURCES)
            names = [f"{names[0]} (left ids)", f"{names[1]} (right ids)"]
        else:
            raise InputError(
                f"Several records have the same id, so {pairs.table.name} is ambiguous. Give each"
                " source as a file of its own, and the true pairs as two columns of ids in that"
                " order."
            )
        joined = join_records(engine, pairs, records, " and ".join(names))
        truth = listed_truth(engine, joined, records, sizes, mode, self._inputs.stated.close)
        entity = np.full(count, MISSING, dtype=np.int32)
        true_pairs = np.empty((0, 2), dtype=np.intp)
        if truth.true_pairs is None:
            closed = engine.arrays(truth.records.select("record", "entity"))
            entity[closed["record"]] = closed["entity"]
        else:
            ends = engine.arrays(truth.true_pairs.select(PAIR))
            true_pairs = np.stack([ends[end] for end in PAIR], axis=1).astype(np.intp)
        return RecordTruth(
            entity=entity,
            true_pairs=true_pairs,
            labelled=sides_of(sizes),
            duplicate_free=truth.duplicate_free,
            columns=self._headers() | truth.headers,
            untidy=truth.untidy,
            notes=(_WITHIN_ONE_FILE,) if truth.notes else (),
        )

    def _headers(self) -> dict[str, str]:
        found = {role: [r[role].name for r in self._roles if role in r] for role in self._roles[0]}
        return {role: " and ".join(dict.fromkeys(headers)) for role, headers in found.items()}


def _refuse_repeats(ids: _Cells, *sources: _Cells) -> None:
    """A record that is listed twice would be scored against itself."""
    seen = set()
    for index, key in enumerate(zip(ids.values, *(s.values for s in sources), strict=True)):
        if key in seen:
            raise InputError(
                f"{ids.table.place(ids.column, index)}: the id {key[0]!r:.60} was used before."
                " List each record once, with an id of its own."
            )
        seen.add(key)


def _refuse_long_texts(sides: Sequence[_Cells], comparator: str) -> None:
    for cells in sides:
        if len(longest := max(filter(None, cells.values), key=len, default="")) > MAX_TEXT:
            raise InputError(
                f"{cells.place(longest)}: found {longest[:60]!r}, longer than the {MAX_TEXT:,}"
                f" characters that {comparator} takes."
            )
