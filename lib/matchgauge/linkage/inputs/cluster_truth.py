"""A list of true pairs as the entities against which clusters are measured."""

from collections.abc import Sequence

import narwhals as nw

from matchgauge.errors import InputError, option
from matchgauge.linkage.exact.comparing import with_entities
from matchgauge.linkage.inputs.pairs import Kind, PairTable, join_records, record_name
from matchgauge.linkage.inputs.true_pairs import listed_truth
from matchgauge.linkage.inputs.truth import Labels, reused_id
from matchgauge.tables.engines import Engine, distinct, examples, row_count
from matchgauge.tables.ids import check_unmatched


def entities_of_pairs(
    engine: Engine, listed: PairTable, systems: Sequence[Labels], sizes: Sequence[int], close: bool
) -> tuple[Labels, int, dict[str, int]]:
    """Every record that occurs with its entity, the number of the others, and what was tidied."""
    name, records, is_linkage = listed.table.name, sum(sizes) if sizes else None, len(sizes) > 1
    if not (listed.has_sources and all(system.has_sources for system in systems)):
        named = [(system.name, system.frame) for system in systems if len(system.sources) > 1]
        if listed.has_sources:
            named.append((name, listed.records().unique()))
        for place, frame in named:
            if reused := reused_id(engine, frame):
                raise InputError(
                    f"{place} has the id {reused!r} in several sources, so the clusters need a "
                    "source_dataset column, and the true pairs source_dataset_l and "
                    "source_dataset_r."
                )
        listed = listed.pooled()
    keys = listed.keys
    clustered = nw.concat(system.frame.select(keys) for system in systems)
    seen = distinct(nw.concat([clustered, listed.records()]))
    seen = engine.numbered(seen if listed.has_sources else seen.with_columns(source=nw.lit("")))
    only_listed = seen.join(clustered, on=keys, how="anti").select("source", "id")
    only_listed = engine.store(only_listed, "Finding records without a cluster")
    if row_count(engine, only_listed):
        check_unmatched(engine, only_listed, seen, name, "the clusters")
    count = row_count(engine, seen)
    if records is None:
        for absent in examples(engine, only_listed):
            raise InputError(
                f"{name} has the record {record_name(*absent)}, which is in no cluster. If the ids "
                f"are right, give the number of all records as {option('records')}."
            )
    elif records < count:
        raise InputError(
            f"{option('records')} allows {records:,} records, but the clusters and true pairs have "
            f"{count:,} ids. Count every record; if two sources reuse ids, add source_dataset "
            "columns."
        )
    joined = join_records(engine, listed, seen, "")
    if not listed.has_sources and joined.count(Kind.SELF) and is_linkage:
        raise InputError(
            f"{name} pairs an id with itself, so the sources seem to reuse ids. Give the clusters "
            "a source_dataset column, and the true pairs source_dataset_l and source_dataset_r."
        )
    truth = listed_truth(engine, joined, seen, (count,), "both", close)
    frame = with_entities(engine, truth).select(
        "source", "id", label=nw.col("entity").cast(nw.String)
    )
    return Labels.of(engine, name, frame, truth.headers), (records or count) - count, truth.untidy
