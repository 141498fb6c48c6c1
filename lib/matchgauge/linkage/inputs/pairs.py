"""Tables of pairs, and the join that finds each pair's two records.

The queries are lazy and written once, for DuckDB and for Spark.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NoReturn

import narwhals as nw

from matchgauge.errors import InputError, option
from matchgauge.formulas import Mode
from matchgauge.linkage.inputs.roles import LIKE_SOURCES, sides
from matchgauge.tables.engines import (
    Engine,
    Frame,
    distinct,
    examples,
    has_rows,
    joined,
    row_count,
    tally,
    without_repeats,
)
from matchgauge.tables.ids import check_ids, check_unmatched, is_yes, select_ids
from matchgauge.tables.table import Column, Header

SIDES = ("left", "right")
PAIR = ["low", "high"]  # a pair's two records, in an order that does not depend on the file's
ACCEPTED = "accepted"
_WITHIN: dict[Mode, bool | None] = {"dedupe": True, "link": False, "both": None}
_EXAMPLES = 3


@dataclass(frozen=True)
class PairTable:
    """Pairs as the user gave them: `left_id`, `right_id`, `score` and perhaps their sources.

    A distance is a negative `score`. Where the table has decisions or labels, each pair also
    says whether it is `accepted`.
    """

    table: Header
    columns: Mapping[str, Column]  # by role
    frame: Frame
    is_streamed: bool = False  # from text whose rows fit in memory, and which each query parses

    @classmethod
    def read(cls, engine: Engine, table: Header, columns: Mapping[str, Column]) -> PairTable:
        table.one_role_each(columns)
        keys = {role: column for role, column in columns.items() if role.startswith(SIDES)}
        score = columns.get("score") or columns.get("distance")
        answers = columns.get("decision") or columns.get("label")
        carried = {ACCEPTED: answers} if answers else {}
        once = bool(score and not answers) and engine.fits(table)
        frame = select_ids(engine, table, keys, score, carried, once=once)
        if score is None:  # otherwise it shows as a score that is no number
            refuse_repeated_header(engine, table, frame, keys)
            frame = frame.with_columns(score=nw.lit(1.0, nw.Float64))
        elif "distance" in columns:
            frame = frame.with_columns(score=0.0 - nw.col("score"))
        if answers:
            paired = frame.drop_nulls(["left_id", "right_id"])
            accepted = is_yes(engine, paired, ACCEPTED, table.where(answers))
            frame = frame.with_columns(accepted.alias(ACCEPTED))
        return cls(table, columns, frame, once)

    def kept(self, engine: Engine) -> PairTable:
        """The same pairs, for work that goes through them several times."""
        if not self.is_streamed:
            return self
        return replace(self, frame=engine.store(self.frame, "Reading"), is_streamed=False)

    @property
    def carried(self) -> list[str]:
        """What stays with each pair to the end, beside its score."""
        return [ACCEPTED] if ACCEPTED in self.frame.columns else []

    @property
    def keys(self) -> list[str]:
        """What identifies a record here."""
        return ["source", "id"] if "left_source" in self.frame.columns else ["id"]

    @property
    def has_sources(self) -> bool:
        return "source" in self.keys

    @property
    def headers(self) -> dict[str, str]:
        """The column that was used for each role."""
        return {role: column.name for role, column in self.columns.items()}

    def between(self, left: str, right: str) -> PairTable:
        """The same pairs, taking each column of ids to come from one source."""
        for name in LIKE_SOURCES:
            if sides(self.table, name):
                raise InputError(
                    f"{self.table.name} has a {name} for each record of a pair. Give "
                    f"{option('source', name)}, or remove the columns if they are no sources."
                )
        frame = self.frame.with_columns(left_source=nw.lit(left), right_source=nw.lit(right))
        return replace(self, frame=frame)

    def pooled(self) -> PairTable:
        """The same pairs, known by their ids alone."""
        return replace(self, frame=self.frame.select("left_id", "right_id", "score", *self.carried))

    def side(self, side: str) -> Frame:
        """One record of every row that names it."""
        return self.frame.select(**{key: nw.col(f"{side}_{key}") for key in self.keys}).drop_nulls()

    def records(self) -> Frame:
        """Both records of every pair."""
        return nw.concat(map(self.side, SIDES))


def only_accepted(frame: Frame) -> Frame:
    return frame.filter(nw.col(ACCEPTED)) if ACCEPTED in frame.columns else frame


def in_space(frame: Frame, mode: Mode) -> Frame:
    """The pairs that belong to the mode's comparison space."""
    return frame if mode == "both" else frame.filter(nw.col("within") == _WITHIN[mode])


def refuse_repeated_header(
    engine: Engine, table: Header, frame: Frame, columns: Mapping[str, Column]
) -> None:
    """Files that were put end to end would gain a record or a pair with each header."""
    headers = [column.header for column in columns.values()]
    if not table.file or all(map(str.isdigit, headers)):  # 0,1 is also a pair
        return
    repeats = frame.filter(nw.col(name) == column.header for name, column in columns.items())
    if has_rows(engine, repeats):
        raise InputError(f"{table.name} repeats its header {headers} as a row; remove that row.")


class Kind(IntEnum):
    """What a row of pairs turns out to be."""

    USABLE = 0
    SELF = 1
    HALF_LABELLED = 2
    UNLABELLED = 3
    NO_PARTNER = 4
    FAULTY = 5


@dataclass(frozen=True)
class JoinedPairs:
    """Every row of a `PairTable` with its `score`, its `kind`, and if it is `within` one source.

    From `join_records` it also has `low`, `high`, the carried columns and, if the records have
    entities, `is_match`.
    """

    given: PairTable
    frame: Frame
    counts: Mapping[tuple[int, bool], int]  # rows by kind and `within`

    @classmethod
    def counted(cls, engine: Engine, given: PairTable, frame: Frame) -> JoinedPairs:
        found = tally(engine, frame, "kind", "within")
        return cls(given, frame, {(kind, within): rows for kind, within, rows in found})

    def count(self, *kinds: Kind, mode: Mode = "both") -> int:
        within = _WITHIN[mode]
        return sum(n for (k, w), n in self.counts.items() if k in kinds and within in (None, w))

    def of_kind(self, kind: Kind, mode: Mode) -> Frame:
        return in_space(self.frame.filter(nw.col("kind") == int(kind)), mode).drop("kind")

    def distinct(self, engine: Engine, mode: Mode) -> Frame:
        """Each usable pair of the comparison space once: as accepted, and at its highest score."""

        def best(frame: Frame) -> Frame:
            if ACCEPTED in frame.columns:
                return frame.unique(PAIR, keep="last", order_by=[ACCEPTED, "score"])
            others = [name for name in frame.columns if name != "score"]
            return frame.group_by(others).agg(nw.col("score").max())

        rows = self.count(Kind.USABLE, mode=mode)
        return without_repeats(engine, self.of_kind(Kind.USABLE, mode), PAIR, rows, best)


def join_records(
    engine: Engine, pairs: PairTable, records: Frame, records_name: str, *, apart: bool = False
) -> JoinedPairs:
    """Look both records of each pair up. Refuse an unknown id or a missing score.

    With `apart`, every pair lies between two sources, although its ids do not say which.
    """
    # The join is most of the whole time, and quicker for each column that it need not carry.
    is_one_source = len(tally(engine, records, "source")) <= 1
    wanted = {"record", "entity", *(pairs.keys if is_one_source else ["source", "id"])}
    fields = records.select(name for name in records.columns if name in wanted)
    left, right = nw.col("left_record"), nw.col("right_record")
    is_faulty = left.is_null() | right.is_null() | nw.col("score").is_null()
    kind, labelled = nw.lit(int(Kind.USABLE)), {}
    if "entity" in records.columns:
        one, other = nw.col("left_entity"), nw.col("right_entity")
        labelled["is_match"] = one == other
        kind = _if(one.is_null() | other.is_null(), Kind.HALF_LABELLED, kind)
        kind = _if(one.is_null() & other.is_null(), Kind.UNLABELLED, kind)
    query = joined(pairs.frame, fields, pairs.keys, SIDES).select(
        "score",
        *pairs.carried,
        low=nw.min_horizontal(left, right),
        high=nw.max_horizontal(left, right),
        within=nw.lit(not apart)
        if is_one_source
        else nw.col("left_source") == nw.col("right_source"),
        kind=kind_of_row(lacks_partner(), is_faulty, left == right, kind),
        **labelled,
    )
    stored = engine.store(query, "Joining pairs to records", streamed=pairs.is_streamed)
    found = JoinedPairs.counted(engine, pairs, stored)
    if found.count(Kind.FAULTY):
        explain_fault(engine, pairs, records, records_name)
    return found


def lacks_partner() -> nw.Expr:
    """Whether a row names one record at most, as an outer join leaves it."""
    return nw.col("left_id").is_null() | nw.col("right_id").is_null()


def kind_of_row(is_alone: nw.Expr, is_faulty: nw.Expr, is_self: nw.Expr, other: nw.Expr) -> nw.Expr:
    """The `Kind` for the first of the three conditions that holds, or else the `other` one."""
    kind = _if(is_faulty, Kind.FAULTY, _if(is_self, Kind.SELF, other))
    return _if(is_alone, Kind.NO_PARTNER, kind).cast(nw.Int8)


def _if(condition: nw.Expr, kind: Kind, otherwise: nw.Expr) -> nw.Expr:
    return nw.when(condition).then(int(kind)).otherwise(otherwise)


def explain_fault(engine: Engine, pairs: PairTable, records: Frame, records_name: str) -> NoReturn:
    pairs = pairs.kept(engine)
    table, ids = pairs.table, [pairs.columns[f"{side}_id"] for side in SIDES]
    check_ids(engine, pairs.records(), "id", table.name)
    for role, column in pairs.columns.items():
        if role.endswith("source"):
            table.check_filled(column, beside=ids)
        elif role in ("score", "distance"):
            try:
                table.check_filled(column, number=True, beside=ids)
            except InputError:
                keys = {f"{side}_id": id for side, id in zip(SIDES, ids, strict=True)}
                refuse_repeated_header(engine, table, pairs.frame, keys)
                raise
    remark = ""
    if pairs.has_sources and "left_source" not in pairs.columns:
        remark = " Bare left ids are taken to be those of the first source."
    refuse_unknown(engine, pairs.records(), records, pairs.keys, table.name, records_name, remark)
    raise InputError(f"{table.name} changed while it was being read.")


def refuse_unknown(
    engine: Engine,
    used: Frame,
    known: Frame,
    on: Sequence[str],
    place: str,
    known_name: str,
    remark: str = "",
) -> None:
    """Raise an error, with examples, if `used` has records that are not among the `known`."""
    unknown = distinct(used.select(*on)).join(known.select(*on), on=list(on), how="anti")
    if not (found := examples(engine, unknown, _EXAMPLES)):
        return
    check_unmatched(engine, unknown, known, place, known_name)
    listed = ", ".join(record_name(*("", *row)[-2:]) for row in found)
    raise InputError(
        f"{place}: ids that are not in {known_name}: {row_count(engine, unknown):,}, such as "
        f"{listed}.\nIds are compared as text. Every record must be listed, and one that was not "
        f"labelled has an empty entity. For the whole entities of a sample, give "
        f"{option('sample', 'records')} or {option('sample', 'entities')} instead.{remark}"
    )


def record_name(source: str, id: str) -> str:
    return f"{id[:60]!r} of {source[:60]!r}" if source else repr(id[:60])
