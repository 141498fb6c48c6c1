"""What each entity adds to several systems' counts, from which their differences are judged."""

from collections.abc import Mapping, Sequence

import narwhals as nw
import numpy as np

from matchgauge.errors import InputError, option
from matchgauge.formulas import Confusion, Contingency, Difference, Integers, paired_differences
from matchgauge.formulas.extensions.differences import pairs_of_one_link
from matchgauge.linkage.inputs.pairs import PAIR
from matchgauge.linkage.inputs.truth import Truth, both_ways, with_fields
from matchgauge.tables.engines import Engine, Frame, row_count


def compare_pairs(
    engine: Engine,
    truth: Truth,
    matches: Sequence[Frame],
    matrices: Sequence[Confusion],
    beta: float,
) -> tuple[Difference, ...]:
    """`matches` has the pairs that each system takes, with `is_match`."""
    if len(matches) < 2:
        return ()
    names, records = _counts(len(matches)), with_entities(engine, truth)
    parts = [
        _padded(pairs, PAIR, names, {f"tp{at}": nw.col("is_match"), f"fp{at}": ~nw.col("is_match")})
        for at, pairs in enumerate(matches)
    ]
    if truth.true_pairs is not None:
        parts.append(_padded(truth.true_pairs, PAIR, names, {"true": nw.lit(1)}))
    ends = [f"{end}_entity" for end in PAIR]
    pairs = with_fields(nw.concat(parts), records, "entity")
    couples = pairs.select(*names, entity=nw.min_horizontal(ends), other=nw.max_horizontal(ends))
    couples = engine.store(_summed(couples, names, "entity", "other"), "Comparing the systems")
    between = couples.filter(nw.col("entity") != nw.col("other"))
    touching = [couples.select(*names, "entity"), between.select(*names, entity="other")]
    if truth.true_pairs is None:
        size, squares = nw.col("size"), nw.col("squares")
        sizes = records.group_by("entity", "source").agg(size=nw.len())
        sizes = _summed(sizes.with_columns(squares=size * size), ["size", "squares"], "entity")
        twice = {
            "dedupe": squares - size,
            "link": size * size - squares,
            "both": size * size - size,
        }
        touching.append(_padded(sizes, ["entity"], names, {"true": twice[truth.mode] // 2}))
    unseen = sum(truth.sizes) - row_count(engine, records)
    return paired_differences(
        _total(matrices),
        _alike(engine, _summed(nw.concat(touching), names, "entity"), names),
        _alike(engine, between, names),
        entities=unseen + row_count(engine, records.select("entity").unique()),
        beta=beta,
    )


def compare_clusters(
    engine: Engine, cells: Sequence[Frame], tables: Sequence[Contingency], unlisted: int
) -> tuple[Difference, ...]:
    """`cells` has each system's `overlap` of `entity` and `cluster`. No pair is listed."""
    if len(cells) < 2:
        return ()
    names, overlap = _counts(len(cells)), nw.col("overlap")
    sizes = _summed(cells[0], ["overlap"], "entity")
    pairs = overlap * (overlap - 1) // 2
    parts = [_padded(sizes, ["entity"], names, {"true": pairs})]
    for at, each in enumerate(cells):
        sized = each.drop_nulls("cluster").with_columns(size=overlap.sum().over("cluster"))
        false = overlap * (nw.col("size") - overlap)
        parts.append(_padded(sized, ["entity"], names, {f"tp{at}": pairs, f"fp{at}": false}))
    touching = _alike(engine, _summed(nw.concat(parts), names, "entity"), names)
    sizes_of = (np.repeat(t.predicted.size, t.predicted.clusters.clip(max=2)) for t in tables)
    found = paired_differences(
        _total([table.pairwise for table in tables]),
        touching,
        touching[:0],
        entities=unlisted + int(touching[:, -1].sum()),
        bunches=np.array([*map(pairs_of_one_link, sizes_of)]),
    )
    return tuple(each for each in found if each.measure != "f_beta")


def with_entities(engine: Engine, truth: Truth) -> Frame:
    """The labelled records, with one of the records of each one's entity as `entity`.

    From true pairs, a record goes with the first record by id that is at most two pairs away.
    That is its whole entity if the pairs are closed, or link all its records in two sources.
    """
    records, true = truth.records, truth.true_pairs
    is_closed = truth.mode != "link" or truth.duplicate_free
    if true is not None:
        # Where one step reaches the whole entity, numbers do as well as ids, and are quicker.
        name = nw.col("record") if is_closed else nw.concat_str("source", "id", separator="\x1f")
        near = nw.concat([records.select("record", other="record"), both_ways(true)])
        first = records.select("record", entity=name)
        for _ in range(1 if is_closed else 2):
            reached = near.join(first.rename({"record": "other"}), on="other")
            first = reached.group_by("record").agg(nw.col("entity").min())
        records = records.join(first, on="record")
    if true is None or not is_closed:
        records = records.drop_nulls("entity").with_columns(
            entity=nw.col("record").min().over("entity")
        )
    return engine.store(records, "Finding the entities")


def _counts(systems: int) -> list[str]:
    """The names of the counts: the true pairs, then each system's TP, then each one's FP."""
    return ["true", *(f"{count}{at}" for count in ("tp", "fp") for at in range(systems))]


def _total(matrices: Sequence[Confusion]) -> Integers:
    found = [getattr(matrix, count) for count in ("tp", "fp") for matrix in matrices]
    return np.array([matrices[0].total_matches, *found])


def _padded(
    frame: Frame, keys: Sequence[str], names: Sequence[str], counts: Mapping[str, nw.Expr]
) -> Frame:
    """The `counts` beside the `keys`, and 0 under each of the other `names`."""
    return frame.select(*(counts.get(n, nw.lit(0)).cast(nw.Int64).alias(n) for n in names), *keys)


def _summed(frame: Frame, names: Sequence[str], *keys: str) -> Frame:
    return frame.group_by(*keys).agg(nw.col(names).sum()).with_columns(nw.col(names).cast(nw.Int64))


def _alike(engine: Engine, frame: Frame, names: Sequence[str]) -> Integers:
    """Each distinct row of counts and how often it occurs, sorted so that sums come out alike."""
    room = engine.capacity * 4 // len(names)
    found = engine.arrays(frame.group_by(names).agg(rows=nw.len()).head(room + 1))
    if found["rows"].size > room:
        raise InputError(f"Compare fewer systems at a time, or raise {option('memory')}.")
    columns = np.array([found[name] for name in (*names, "rows")], np.int64)
    return columns.T[np.lexsort(columns)]
