"""Lists of false and missed matches, of scored pairs and of clusters."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw

from matchgauge.errors import InputError, option
from matchgauge.linkage.exact.judged import JudgedPairs
from matchgauge.linkage.inputs.fields import Fields, on_both_sides
from matchgauge.linkage.inputs.pairs import PAIR, SIDES
from matchgauge.linkage.inputs.truth import UNNAMED_SOURCES, with_fields
from matchgauge.linkage.results.clusters import ClusterResult
from matchgauge.tables.engines import Engine, Frame, distinct, tally

MOST_CLUSTER_ERRORS = 5_000_000
_CLUSTER_ERRORS = (("false match", "cluster", "entity"), ("missed match", "entity", "cluster"))


@dataclass(frozen=True)
class ErrorList:
    """How errors are listed: with the records' `fields`, if those were given."""

    engine: Engine
    sources: tuple[str, ...]
    fields: Fields | None

    def check_room(self, name: str, errors: int, remedy: str = "") -> None:
        """Refuse a list that would not fit in memory. On Spark a list is never collected."""
        if self.engine.overflows(4 * errors):
            room = self.engine.capacity // 4
            raise InputError(
                f"{name} makes {errors:,} errors, and there is room to list {room:,}. Do without "
                f"the list, or raise {option('memory')}.{remedy}"
            )

    def of_pairs(self, judged: JudgedPairs, lowest_score: float, roles: Collection[str]) -> Any:
        """With each pair's score or distance, if that is among the `roles` of its columns."""
        values = {"score": nw.col("score"), "distance": 0.0 - nw.col("score")}
        values = {role: value for role, value in values.items() if role in roles}
        return self._listed(judged.mistakes(lowest_score), judged.truth.records, values)

    def of_clusters(
        self, result: ClusterResult, members: Frame, max_size: int | None, *labels: str
    ) -> ClusterResult:
        """Add the list to a result. `members` are the records with their `entity` and `cluster`."""
        members, parts = self.engine.store(members, "Listing errors"), []
        name, notes, left_out = result.name, result.notes, 0
        for error, together, apart in _CLUSTER_ERRORS:
            own = members.drop_nulls(together)
            if max_size is not None:
                alike = nw.len().over(together, apart)
                cell = nw.when(nw.col(apart).is_null()).then(1).otherwise(alike)
                own = own.with_columns(size=nw.len().over(together), cell=cell)
                large = tally(self.engine, own.filter(nw.col("size") > max_size), "size", "cell")
                left_out += sum(records * (size - alike) for size, alike, records in large) // 2
                own = own.filter(nw.col("size") <= max_size)
            parts.append(_parted_pairs(own, together, apart).with_columns(error=nw.lit(error)))
        count = result.pairwise.fp + result.pairwise.fn - left_out
        remedy = (
            f" {option('max_size', 100)} leaves out clusters and entities of more than 100 records."
        )
        if count > MOST_CLUSTER_ERRORS:
            raise InputError(
                f"{name} makes {count:,} errors, and a list has at most {MOST_CLUSTER_ERRORS:,}."
                f"{remedy}"
            )
        self.check_room(name, count, remedy)
        if left_out:
            notes += (
                f"The list for {name} lacks the {left_out:,} errors of clusters and entities "
                f"with more than {max_size:,} records.",
            )
        mistakes = nw.concat(parts).with_columns(score=nw.lit(0))
        return replace(result, errors=self._listed(mistakes, members, {}, *labels), notes=notes)

    def _listed(
        self, mistakes: Frame, records: Frame, values: Mapping[str, nw.Expr], *labels: str
    ) -> Any:
        """Each pair's `error`, its two records with their `labels`, its `values` and any fields.

        The record of the first source is on the left, and within a source that with the first id.
        """
        names: dict[str, str] = {}
        if self.fields:
            mistakes = self.engine.store(mistakes, "Listing errors")
            ends = nw.concat(mistakes.select(record=end) for end in PAIR)
            records, names = self.fields.shown(records.join(ends, on="record", how="semi"))
        parts = ("source", "id", *labels, *names)
        is_later = (nw.col("source") != self.sources[0]).cast(nw.Int8)
        place = nw.concat_str(is_later, "source", "id", separator="\x1f")
        frame = with_fields(mistakes, records.with_columns(place=place), "place", *parts)
        in_order = nw.when(nw.col("low_place") < nw.col("high_place"))
        sides = {
            f"{side}_{part}": in_order.then(f"{one}_{part}").otherwise(f"{other}_{part}")
            for side, (one, other) in zip(SIDES, (PAIR, PAIR[::-1]), strict=True)
            for part in parts
        }
        keys = {"source": "source_dataset", "id": "id"}
        if self.sources in (("",), UNNAMED_SOURCES):
            del keys["source"]
        ids = {f"{s}_{key}": f"{header}_{s[0]}" for s in SIDES for key, header in keys.items()}
        own = ids | on_both_sides({label: label for label in labels})
        shown = {
            name: f"record_{header}" if header in own.values() else header
            for name, header in on_both_sides(names).items()
        }
        frame = frame.select("error", "score", **sides)
        frame = frame.sort("error", "score", *ids, descending=[False, True, *[False] * len(ids)])
        frame = frame.select("error", *own, *(v.alias(n) for n, v in values.items()), *shown)
        # Only now, so that no query has a header of the user's in it.
        return nw.from_native(self.engine.deliver(frame)).rename(own | shown).to_native()


def _parted_pairs(members: Frame, together: str, apart: str) -> Frame:
    """The pairs of records with one value of `together` and two of `apart`, as `low` and `high`.

    A record is paired with cells first, so the work grows with the answer alone.
    """
    part = nw.coalesce(apart, nw.concat_str(nw.lit("\x1f"), "record"))  # alone without a label
    cells = distinct(members.select(together, later=part))
    pairs = members.select(together, low="record", part=part).join(cells, on=together)
    later = members.select(together, high="record", later=part)
    pairs = pairs.filter(nw.col("part") < nw.col("later")).join(later, on=[together, "later"])
    return pairs.select(PAIR)
