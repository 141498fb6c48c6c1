"""The truth as a list of matching pairs, and the number of records in each source."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import narwhals as nw
import numpy as np

from matchgauge.errors import InputError, option
from matchgauge.formulas import MODES, Mode
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.pairs import (
    ACCEPTED,
    PAIR,
    SIDES,
    JoinedPairs,
    Kind,
    PairTable,
    in_space,
    join_records,
    only_accepted,
    record_name,
)
from matchgauge.linkage.inputs.truth import (
    UNNAMED_SOURCES,
    Truth,
    both_ways,
    entity_pairs,
    infer_mode,
    outside_note,
    source_order,
    with_fields,
)
from matchgauge.tables.engines import (
    Engine,
    Frame,
    distinct,
    examples,
    has_rows,
    local,
    repeated,
    row_count,
    tally,
)
from matchgauge.tables.ids import as_number, check_ids, check_spellings, select_ids, twins
from matchgauge.tables.settings import File
from matchgauge.tables.table import Column, Header

Order: TypeAlias = Literal["same", "swapped", "any"]
_IDS = ["left_id", "right_id"]
_PANDAS_HEADER = ["0", "1"]
# Such as idDBLP in the Leipzig benchmarks, and census_id.
_NAMES_AN_ID = re.compile(r"id[A-Z][A-Za-z]*|(?i:id[ _][a-z ]+|[a-z_ ]+[ _]id)")


def read_true_pairs(
    engine: Engine,
    table: Header,
    stems: Sequence[str],
    given: roles.GivenColumns,
    known_ids: Frame,
) -> PairTable:
    """Find the ids by name, or in two columns by position. `known_ids` has a column `id`."""
    if table.find(roles.TRUE_LABELS) and table.find(stems):
        raise InputError(
            f"{table.name} lists records and their entities; give it as {option('truth')}, or to "
            "allpairs as a column of the records."
        )
    ids = _named_ids(table, stems, given)
    if ids is None:
        label = None if given.label in (None, roles.NONE) else table.named(str(given.label))
        if len(columns := [column for column in table.named_columns if column != label]) != 2:
            options = f"{option('true_left')} and {option('true_right')}"
            raise table.lacks("pair of id columns (such as id_l and id_r)", options)
        ids = columns[0], columns[1]
        if table.file and table.file.header is None:
            header = 1 if _is_header(engine, table, table.file, ids, known_ids) else 0
            table = engine.open(replace(table.file, header=header), table.name)
            return read_true_pairs(engine, table, stems, given, known_ids)
    keys = roles.pair_keys(table, ids, given)
    label = roles.label_column(engine, table, list(keys.values()), given)
    listed = PairTable.read(engine, table, keys | ({"label": label} if label else {}))
    _refuse_title(engine, listed)
    return listed


def _named_ids(
    table: Header, stems: Sequence[str], given: roles.GivenColumns
) -> tuple[Column, Column] | None:
    """As the options for true pairs say, by usual names, or as the scored pairs name them."""
    if given.true_left is not None:
        return (
            table.role("left id", given=given.true_left, keyword="true_left"),
            table.role("right id", given=given.true_right, keyword="true_right"),
        )
    alike = table.fitting([str(given.left), str(given.right)]) if given.left else []
    if len(alike) != 2 and len(table.named_columns) > 2:
        alike = [column for column in table.columns if _NAMES_AN_ID.fullmatch(column.header)]
    return roles.usual_pair_ids(table, stems) or ((alike[0], alike[1]) if len(alike) == 2 else None)


def _refuse_title(engine: Engine, listed: PairTable) -> None:
    """A title with a comma in it passes for the header, and the real one for a pair."""
    left, right = (nw.col(name) for name in _IDS)
    is_header = left.str.ends_with("id_l") & right.str.ends_with("id_r")
    if file := listed.table.file:
        for one, other in examples(engine, listed.frame.filter(is_header).select(_IDS)):
            raise InputError(
                f"{file} has {one!r} and {other!r} as a pair. {listed.table.title_remedy}"
            )


def _is_header(
    engine: Engine, table: Header, file: File, ids: tuple[Column, Column], known_ids: Frame
) -> bool:
    """A first row that has an id in use is a pair. One that names ids is a header. Else we ask."""
    first, index = [column.header for column in ids], table.columns[0]
    if not index.header and has_rows(engine, engine.select(table, {"i": index}).drop_nulls()):
        return True  # pandas and R save an index only under a header
    rows = select_ids(engine, table, dict(zip(_IDS, ids, strict=True)))
    rows = rows.filter((nw.col("left_id") != first[0]) | (nw.col("right_id") != first[1]))
    in_use = nw.concat([known_ids.select("id"), *(rows.select(id=name) for name in _IDS)])
    if first == _PANDAS_HEADER:
        if not has_rows(engine, in_use.filter(nw.col("id").str.contains(r"^[\d.]+$"))):
            return True
    elif has_rows(engine, in_use.filter(nw.col("id").is_in(first))):
        return False
    elif all(map(_NAMES_AN_ID.fullmatch, first)):
        return True
    raise InputError(
        f"{table.name}, row 1: {first[0]!r} and {first[1]!r} could be a header or a pair of ids.\n"
        f"Give {file.advice('header', 1)} if they are the header, or "
        f"{file.advice('header', 0)} if they are a pair. {table.title_remedy}"
    )


def against_true_pairs(
    engine: Engine,
    systems: Sequence[PairTable],
    listed: PairTable,
    sizes: tuple[int, ...],
    mode: Mode | None,
    left_source: str | None,
    order: Order | None,
    close: bool,
) -> tuple[Truth, list[JoinedPairs]]:
    """Give every id that occurs a record, and join the systems and the true pairs to those."""
    if order == "swapped":
        if all(table.has_sources for table in (*systems, listed)):
            raise InputError(
                f"Leave out {option('true_pairs_order')}: every table names its records' sources."
            )
        listed = replace(listed, frame=_turned(listed.frame))
    tables = [table.kept(engine) for table in (*systems, listed)]
    apart = order == "any" and len(sizes) > 1 and mode in (None, "link")
    sources = [""] if apart else _sources(engine, tables, sizes, mode, left_source)
    if left_source is not None and (apart or not any(table.has_sources for table in tables)):
        raise InputError(f"{option('left_source', left_source)}, but the sources are not named.")
    has_bare_ids = len(sources) > 1 and not all(table.has_sources for table in tables)
    if sources == [""]:
        tables = [table.pooled() for table in tables]
    else:
        tables = [t if t.has_sources else t.between(sources[0], sources[-1]) for t in tables]
    *systems, listed = tables
    seen = distinct(nw.concat(table.records() for table in tables))
    records = engine.numbered(seen.with_columns(source=nw.lit("")) if sources == [""] else seen)
    place = " and ".join(dict.fromkeys(table.table.name for table in tables))
    if check_ids(engine, records, "id", place):
        _refuse_other_spellings(engine, systems, listed, records, place)
    joined = [join_records(engine, pairs, records, "", apart=apart) for pairs in systems]
    mode = infer_mode(mode, len(sizes), joined)
    if has_bare_ids:
        if mode != "link" or len(sources) > 2:
            raise InputError(
                "Bare ids can only link two sources. Give the pairs and the true pairs the columns "
                "source_dataset_l and source_dataset_r."
            )
        for system in systems if order is None else ():
            _refuse_unclear_order(engine, system, listed, sources[0])
    _refuse_small_counts(engine, records, sources, sizes)
    true = join_records(engine, listed, records, "", apart=apart)
    truth = listed_truth(engine, true, records, sizes, mode, close)
    if truth.total_matches and all(_shares_no_record(engine, s, listed) for s in systems):
        note = "No id of a true pair occurs in the scored pairs. Ids are compared as text."
        truth = replace(truth, notes=(*truth.notes, note))
    return replace(truth, sources=tuple(sources)), joined


def listed_truth(
    engine: Engine,
    true: JoinedPairs,
    records: Frame,
    sizes: tuple[int, ...],
    mode: Mode,
    close: bool,
) -> Truth:
    """Merge repeated true pairs, and see that they are closed where duplicates are sought."""
    name, rows = true.given.table.name, true.of_kind(Kind.USABLE, "both")
    if true.count(Kind.NO_PARTNER) == true.count(*Kind) > 0:
        raise InputError(f"{name} has rows, but none with two ids.")
    if ACCEPTED in rows.columns:
        denied = rows.filter(~nw.col(ACCEPTED)).join(only_accepted(rows), on=PAIR, how="semi")
        for pair in examples(engine, denied.select(PAIR)):
            both = " and ".join(_record_names(engine, records, pair).values())
            raise InputError(f"{name} labels {both} as a match and as a non-match. Keep one row.")
    pairs = only_accepted(true.distinct(engine, "both")).select(*PAIR, "within")
    matches = {space: row_count(engine, in_space(pairs, space)) for space in MODES}
    untidy = {
        "repeated_true_pairs": row_count(engine, only_accepted(rows)) - matches["both"],
        "self_true_pairs": true.count(Kind.SELF),
    }
    true_pairs: Frame | None = in_space(pairs, mode)
    if close:
        records, true_pairs = _with_components(engine, records, pairs), None
        listed_matches, matches = matches[mode], entity_pairs(engine, records, len(sizes))
        untidy["true_pairs_added"] = matches[mode] - listed_matches
    elif mode != "link":
        _refuse_unclosed(engine, in_space(pairs, mode), records, name)
    return Truth(
        records=records,
        true_pairs=true_pairs,
        mode=mode,
        sizes=sizes,
        total_matches=matches[mode],
        duplicate_free=matches["dedupe"] == 0
        and not has_rows(engine, repeated(both_ways(pairs), "record")),
        headers={f"true_{role}": header for role, header in true.given.headers.items()},
        untidy=untidy,
        notes=outside_note(matches, mode),
    )


def _sources(
    engine: Engine,
    tables: Sequence[PairTable],
    sizes: tuple[int, ...],
    mode: Mode | None,
    left_source: str | None,
) -> list[str]:
    named = [table for table in tables if table.has_sources]
    found = tally(engine, nw.concat(t.records() for t in named), "source") if named else []
    if names := [source for source, _ in found]:
        if len(names) > len(sizes):
            raise InputError(
                f"The pairs come from {len(names)} sources; count each in {option('records')}."
            )
        if left_source is None and len(named) < len(tables):  # bare ids follow the named ones
            on_left = tally(engine, nw.concat(table.side("left") for table in named), "source")
            left_source = on_left[0][0] if len(on_left) == 1 else None
        return source_order(names, left_source)
    if len(sizes) == 1 or mode == "both":
        return [""]
    if len(sizes) > 2:
        raise InputError(
            "To link more than two sources, the pairs need the columns source_dataset_l and "
            "source_dataset_r."
        )
    return list(UNNAMED_SOURCES)


def _refuse_small_counts(
    engine: Engine, records: Frame, sources: Sequence[str], sizes: tuple[int, ...]
) -> None:
    seen = dict(tally(engine, records, "source"))
    if sources == [""]:
        limits = {"": sum(sizes)}
    elif tuple(sources) == UNNAMED_SOURCES:
        limits = dict(zip(sources, sizes, strict=True))
    else:  # nothing says which count is whose, and no measure depends on it
        largest_first = sorted(sorted(seen), key=seen.__getitem__, reverse=True)
        limits = dict(zip(largest_first, sorted(sizes, reverse=True), strict=False))
    for source, limit in limits.items():
        if seen.get(source, 0) > limit:
            ids = records.filter(nw.col("source") == source).select("id")
            listed = ", ".join(repr(id) for (id,) in examples(engine, ids, 3))
            where = f" in source {source!r}" if source else ""
            raise InputError(
                f"{option('records')} allows {limit:,} records{where}, but the pairs and true "
                f"pairs have {seen[source]:,} ids there, such as {listed}. Count every record."
            )


def _shares_no_record(engine: Engine, system: PairTable, listed: PairTable) -> bool:
    shared = system.records().join(listed.records(), on=system.keys, how="semi")
    return has_rows(engine, system.frame) and not has_rows(engine, shared)


def _refuse_other_spellings(
    engine: Engine, systems: Sequence[PairTable], listed: PairTable, records: Frame, place: str
) -> None:
    """With no list of records to check ids against, 7.0 or 007 for 7 would only lower recall.

    Two spellings are two ids if one column has both, or if joining them would find no match. Nor
    is a lone 01 beside 1 a sign of a file saved as numbers, among tables that name their sources.
    """

    def in_common(system: PairTable, spelled: Callable[[str], nw.Expr]) -> int:
        ends = [
            nw.concat_str(*(spelled(f"{side}_{key}") for key in listed.keys), separator="\x1f")
            for side in SIDES
        ]
        scored, true = (
            frame.select(low=nw.min_horizontal(*ends), high=nw.max_horizontal(*ends))
            for frame in (system.frame, only_accepted(listed.frame))
        )
        return row_count(engine, scored.join(true, on=PAIR, how="semi"))

    spelled = twins(records, "id", *listed.keys[:-1])
    found = examples(engine, spelled.select("one", "other").unique(), 2)
    tables = [*systems, listed]
    are_named = all("left_source" in table.columns for table in tables)
    if not found or (are_named and len(found) == 1 and "".join(found[0]).isdigit()):
        return
    if any(in_common(system, as_number) > in_common(system, nw.col) for system in systems):
        check_spellings(engine, [distinct(t.side(side)) for t in tables for side in SIDES], place)


def _turned(pairs: Frame) -> Frame:
    return pairs.with_columns(left_id=nw.col("right_id"), right_id=nw.col("left_id"))


def _refuse_unclear_order(engine: Engine, system: PairTable, listed: PairTable, first: str) -> None:
    """Ask about true pairs that were scored the other way round.

    A pair such as (7, 7) shows that the sources reuse ids, so that (3, 5) and (5, 3) differ. Then
    it is only asked whether the whole list is turned, if that would find more.
    """

    def in_order(frame: Frame) -> Frame:
        is_first = nw.col("left_source") == first
        return frame.drop_nulls(_IDS).select(
            left_id=nw.when(is_first).then("left_id").otherwise("right_id"),
            right_id=nw.when(is_first).then("right_id").otherwise("left_id"),
        )

    is_twice = nw.col("left_id") == nw.col("right_id")
    scored, every = in_order(system.frame), in_order(only_accepted(listed.frame))
    true = every.filter(~is_twice).unique()
    turned = true.join(_turned(scored), on=_IDS, how="semi")
    if not (backward := row_count(engine, turned)):
        return
    forward = row_count(engine, true.join(scored, on=_IDS, how="semi"))
    if backward <= forward:
        if has_rows(engine, nw.concat([scored, every]).filter(is_twice)):
            return
        if backward < forward and not has_rows(engine, turned.join(scored, on=_IDS, how="anti")):
            return
    [(one, other)] = examples(engine, turned)
    raise InputError(
        f"{listed.table.name} has {backward:,} pairs, such as ({one!r}, {other!r}), that "
        f"{system.table.name} has with the ids swapped.\nGive {option('true_pairs_order', 'any')} "
        f"if no id is in both sources. Otherwise give {option('true_pairs_order', 'swapped')} if "
        f"the true pairs have the second source on the left, or "
        f"{option('true_pairs_order', 'same')} if the first."
    )


def _record_names(engine: Engine, records: Frame, wanted: Sequence[object]) -> dict[object, str]:
    found = records.filter(nw.col("record").is_in(wanted)).select("source", "id", "record")
    return {record: record_name(s, id) for s, id, record in examples(engine, found, len(wanted))}


def _refuse_unclosed(engine: Engine, pairs: Frame, records: Frame, name: str) -> None:
    """Pairs are closed if partners always have as many partners, and the same lowest record."""
    ends = both_ways(pairs)
    circles = ends.group_by("record").agg(nw.col("other").min(), size=nw.len())
    circles = circles.select("record", "size", lowest=nw.min_horizontal("record", "other"))
    compared = with_fields(pairs, circles, "size", "lowest")
    unequal = (nw.col("low_size") != nw.col("high_size")) | (
        nw.col("low_lowest") != nw.col("high_lowest")
    )
    for pair in examples(engine, compared.filter(unequal).select(PAIR)):
        near = ends.filter(nw.col("record").is_in(pair) & ~nw.col("other").is_in(pair))
        unshared = near.group_by("other").agg(nw.col("record").min(), rows=nw.len())
        [(third, middle)] = examples(engine, unshared.filter(nw.col("rows") == 1).drop("rows"))
        names = _record_names(engine, records, [*pair, third])
        [far] = set(pair) - {middle}
        raise InputError(
            f"{name} is not transitively closed: {names[middle]} matches {names[far]} and "
            f"{names[third]}, but those two are not a true pair.\nList every pair of an entity, "
            f"or give {option('close_true_pairs', True)}."
        )


def _with_components(engine: Engine, records: Frame, pairs: Frame) -> Frame:
    """Give the records an entity: their connected component in the graph of true pairs."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    engine = local(engine, "Closing true pairs")
    size, edges = row_count(engine, records), engine.arrays(pairs.select(PAIR))
    graph = coo_array((np.ones(edges["low"].size), (edges["low"], edges["high"])), (size, size))
    _, entity = connected_components(graph, directed=False)
    components = engine.from_arrays({"record": np.arange(size), "entity": entity})
    return engine.store(records.join(components, on="record"), "Closing true pairs")
