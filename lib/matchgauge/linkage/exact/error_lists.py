"""Lists of false and missed matches, of scored pairs and of clusters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import narwhals as nw

from matchgauge.errors import InputError, option
from matchgauge.linkage.inputs.fields import Fields, on_both_sides
from matchgauge.linkage.inputs.pairs import PAIR, SIDES
from matchgauge.linkage.inputs.truth import UNNAMED_SOURCES, Truth
from matchgauge.tables.engines import Engine, Frame, LocalEngine, distinct, tally

MOST_CLUSTER_ERRORS = 5_000_000
_CLUSTER_ERRORS = (("false match", "cluster", "entity"), ("missed match", "entity", "cluster"))


def check_room(engine: Engine, name: str, errors: int, remedy: str = "") -> None:
    if isinstance(engine, LocalEngine) and errors > engine.capacity // 4:
        raise InputError(
            f"{name} makes {errors:,} errors, and there is room to list "
            f"{engine.capacity // 4:,}. Do without the list, or raise {option('memory')}.{remedy}"
        )


def listed_errors(
    engine: Engine,
    truth: Truth,
    mistakes: Frame,
    fields: Fields | None,
    values: Mapping[str, nw.Expr],
    *labels: str,
) -> Any:
    """Each pair's `error`, its two records with their `labels`, its `values` and any fields.

    The record of the first source is on the left, and within a source that with the first id.
    """
    records, names = truth.records, dict[str, str]()
    if fields:
        mistakes = engine.store(mistakes, "Listing errors")
        ends = nw.concat(mistakes.select(record=end) for end in PAIR)
        records, names = fields.shown(records.join(ends, on="record", how="semi"))
    parts = ("source", "id", *labels, *names)
    is_later = (nw.col("source") != truth.sources[0]).cast(nw.Int8)
    records = records.with_columns(place=nw.concat_str(is_later, "source", "id", separator="\x1f"))
    frame = replace(truth, records=records).with_fields(mistakes, "place", *parts)
    in_order = nw.when(nw.col("low_place") < nw.col("high_place"))
    sides = {
        f"{side}_{part}": in_order.then(f"{one}_{part}").otherwise(f"{other}_{part}")
        for side, (one, other) in zip(SIDES, (PAIR, PAIR[::-1]), strict=True)
        for part in parts
    }
    frame, shown = frame.select("error", "score", **sides), on_both_sides(names)
    keys = {"source": "source_dataset", "id": "id"}
    if truth.sources in (("",), UNNAMED_SOURCES):
        del keys["source"]
    ids = {f"{side}_{key}": f"{header}_{side[0]}" for side in SIDES for key, header in keys.items()}
    own = ids | on_both_sides({label: label for label in labels})
    shown = {name: "record_" * (header in own.values()) + header for name, header in shown.items()}
    ordered = frame.sort("error", "score", *ids, descending=[False, True, *[False] * len(ids)])
    chosen = ordered.select("error", *own, *(v.alias(name) for name, v in values.items()), *shown)
    # Only now, so that no query has a header of the user's in it.
    return nw.from_native(engine.deliver(chosen)).rename(own | shown).to_native()


def cluster_errors(
    engine: Engine,
    name: str,
    truth: Truth,
    members: Frame,
    fields: Fields | None,
    count: int,
    max_size: int | None,
    *labels: str,
) -> tuple[Any, int]:
    """From the labelled records with their `entity` and `cluster`, and the `count` of errors.

    Gives the list and its length.
    """
    members, parts = engine.store(members, "Listing errors"), []
    for error, together, apart in _CLUSTER_ERRORS:
        own = members.drop_nulls(together)
        if max_size is not None:
            cell = (
                nw.when(nw.col(apart).is_null()).then(1).otherwise(nw.len().over(together, apart))
            )
            own = own.with_columns(size=nw.len().over(together), cell=cell)
            large = tally(engine, own.filter(nw.col("size") > max_size), "size", "cell")
            count -= sum(records * (size - alike) for size, alike, records in large) // 2
            own = own.filter(nw.col("size") <= max_size)
        parts.append(_parted_pairs(own, together, apart).with_columns(error=nw.lit(error)))
    remedy = f"{option('max_size', 100)} leaves out clusters and entities of more than 100 records."
    if count > MOST_CLUSTER_ERRORS:
        raise InputError(
            f"{name} makes {count:,} errors, and a list has at most {MOST_CLUSTER_ERRORS:,}. "
            f"{remedy}"
        )
    check_room(engine, name, count, f" {remedy}")
    mistakes = nw.concat(parts).with_columns(score=nw.lit(0))
    return listed_errors(
        engine, replace(truth, records=members), mistakes, fields, {}, *labels
    ), count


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
