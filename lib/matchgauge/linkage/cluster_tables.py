"""Clusters against their truth where both are tables, on DuckDB or on Spark."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import chain

import narwhals as nw
import numpy as np

from matchgauge.errors import InputError, Questions, option
from matchgauge.formulas import Contingency
from matchgauge.linkage.exact.breakdown import Asked
from matchgauge.linkage.exact.comparing import compare_clusters
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.cluster_truth import entities_of_pairs
from matchgauge.linkage.inputs.pairs import refuse_unknown
from matchgauge.linkage.inputs.truth import (
    Labels,
    Records,
    ask_for_sample,
    read_labels,
    reused_id,
    truth_columns,
)
from matchgauge.linkage.opening import Inputs
from matchgauge.linkage.results.clusters import Clusterings, ClusterResult
from matchgauge.linkage.results.entity_estimates import ClusterEstimates
from matchgauge.linkage.sampled.entities import Sampled, estimate_differences, with_all_records
from matchgauge.linkage.sampled.entity_clusters import SampledClusters, estimate_from_clusters
from matchgauge.tables.engines import Engine, Frame, row_count, tally
from matchgauge.tables.reading import Source, is_same
from matchgauge.tables.table import Column, Header


def ask_about_mixed(name: str, clusters: int) -> InputError:
    return ask_for_sample(
        f"{name} mixes labelled and unlabelled records in {clusters:,} of its clusters"
    )


def compare_tables(
    inputs: Inputs, systems: Mapping[str, Source], asked: Asked
) -> Clusterings | ClusterEstimates:
    """Read the truth and the `systems`, which `inputs` has opened, and measure each."""
    engine, stated, stems = inputs.engine, inputs.stated, inputs.stems
    entity, predicted = None, []
    with Questions() as questions:
        if inputs.truth:
            with questions.collecting():
                columns = truth_columns(engine, inputs.truth, stems, inputs.given)
                entity = columns["entity"]
                true = read_labels(engine, inputs.truth, columns, "truth_")
        for table, source in zip(inputs.systems, systems.values(), strict=True):
            with questions.collecting():
                predicted.append(_Predicted(inputs, table, source, entity))
    if inputs.design:
        return _estimate(inputs, dict(zip(systems, predicted, strict=True)), asked, true)

    unlisted, untidy, notes = 0, dict[str, int](), []
    if inputs.true_pairs:
        found = [each.labels for each in predicted]
        listed = inputs.listed(nw.concat(each.frame.select("id") for each in found))
        true, unlisted, untidy = entities_of_pairs(
            engine, listed, found, stated.sizes, stated.close
        )
        if not stated.sizes:
            notes.append(
                "The clusters are taken to list all records, singletons too. If they do not, "
                f"give {option('records')}."
            )
    breakdown = None
    if asked.columns or asked.errors:
        known = Records(records=true.numbered(engine), mode="both", sources=tuple(true.sources))
        breakdown = asked.about(inputs, known)
    results, cells = [], []
    for name, each in zip(systems, predicted, strict=True):
        result, labelled = each.measure(true, unlisted, is_subset=stated.sample is not None)
        result = replace(result, name=name, untidy=result.untidy | untidy, notes=tuple(notes))
        if breakdown:
            members = each.beside(true, known.records.drop_nulls("entity"))
            groups = (by.of_clusters(members, has_all=not unlisted) for by in breakdown.groupings)
            result = replace(result, groups=tuple(chain(*groups)))
            if breakdown.errors:
                labels = ("cluster", "entity") if inputs.truth else ("cluster",)
                result = breakdown.errors.of_clusters(result, members, asked.max_size, *labels)
        results.append(result)
        cells.append(labelled)
    counted = [result.table for result in results]
    differences = compare_clusters(engine, cells, counted, unlisted)
    return Clusterings(results=tuple(results), differences=differences)


def _estimate(
    inputs: Inputs, systems: Mapping[str, _Predicted], asked: Asked, true: Labels
) -> ClusterEstimates:
    """The result where the truth is a sample of whole entities."""
    engine, found = inputs.engine, [each.labels for each in systems.values()]
    readings = []
    for reading in inputs.readings():
        labels = true
        if reading is not inputs and reading.truth:
            columns = truth_columns(engine, reading.truth, inputs.stems, inputs.given)
            labels = read_labels(engine, reading.truth, columns)
        used = [each.frame.select(_shared_keys(engine, each, labels)) for each in found]
        name = " or ".join(each.name for each in found)
        labels, size = with_all_records(engine, labels, used, name, inputs.population, listed=True)
        known = Records(records=labels.frame.rename({"label": "entity"}), mode="both")
        sampled = Sampled.of(reading, known.records, size, asked.about(inputs, known).groupings)
        readings.append(
            [
                SampledClusters(sampled, known.records, partial(s.beside, labels))
                for s in systems.values()
            ]
        )
    results, by_system = [], list(zip(*readings, strict=True))
    for (name, each), own in zip(systems.items(), by_system, strict=True):
        if each.may_be_truth:
            each.counted(each.cells(true).drop_nulls("entity"), 0)
        untidy = {
            "missing_records": own[0].sampled.draw.records - each.labels.labelled.total(),
            "repeated_records": each.labels.repeats + true.repeats,
        }
        headers = each.labels.headers | true.headers
        results.append(estimate_from_clusters(own, name, columns=headers, untidy=untidy))
    pairwise = [{k.removeprefix("pairwise."): v for k, v in r.estimates.items()} for r in results]
    differences = estimate_differences(by_system, pairwise)
    return ClusterEstimates(results=tuple(results), differences=differences)


class _Predicted:
    """One system's clusters. `entity` is the truth's column of labels, if it has one."""

    def __init__(
        self, inputs: Inputs, table: Header, source: Source, entity: Column | None
    ) -> None:
        engine, given, header = inputs.engine, inputs.given, entity.header if entity else ""
        columns = roles.record_keys(table, inputs.stems, given)
        columns["cluster"] = cluster = roles.cluster_column(engine, table, given.cluster, header)
        if cluster == entity and is_same(source, inputs.stated.entities):
            raise InputError(
                f"{table.where(cluster)} would be graded against itself. Name the true "
                f"label with {option('entity')}, and the predicted one with {option('cluster')}."
            )
        self.engine, self.table, self.columns = engine, table, columns
        self.may_be_truth = cluster.header == header and given.cluster is None
        self.labels = read_labels(engine, table, columns)

    def beside(self, true: Labels, records: Frame) -> Frame:
        """Add its `cluster` to the truth's records."""
        keys = _shared_keys(self.engine, self.labels, true)
        return records.join(self.labels.frame.select(*keys, cluster="label"), on=keys, how="left")

    def cells(self, true: Labels) -> Frame:
        """The `overlap` of each `entity` and `cluster`, either of which may be null."""
        joined = self.beside(true, true.frame.rename({"label": "entity"}))
        cells = joined.group_by("entity", "cluster").agg(overlap=nw.len())
        return self.engine.store(cells, "Counting")

    def measure(
        self, true: Labels, unlisted: int, *, is_subset: bool
    ) -> tuple[ClusterResult, Frame]:
        """The result, and the cells of the labelled records.

        `unlisted` records are in no table, and so are alone on both sides.
        """
        engine, found, cells = self.engine, self.labels, self.cells(true)
        [(placed,)] = engine.rows(cells.drop_nulls("cluster").select(nw.col("overlap").sum()))
        if placed != found.size:  # a record is unknown, or has no cluster
            keys = _shared_keys(engine, found, true)
            refuse_unknown(engine, found.frame, true.frame, keys, found.name, true.name)
        labelled, outside = cells.drop_nulls("entity"), cells.filter(nw.col("entity").is_null())
        if true.unlabelled and not is_subset:
            mixed = outside.join(labelled, on="cluster", how="semi")
            if count := row_count(engine, mixed):
                raise ask_about_mixed(found.name, count)
        table, missing = self.counted(labelled, unlisted)
        untidy = {
            "missing_records": missing,
            "repeated_records": found.repeats + true.repeats,
            "unlabelled_records": true.unlabelled,
        }
        columns = found.headers | true.headers
        return ClusterResult(table=table, columns=columns, untidy=untidy), labelled

    def counted(self, cells: Frame, unlisted: int) -> tuple[Contingency, int]:
        """As `_contingency`. Perfect clusters under the truth's own header may be a copy of it."""
        table, missing = _contingency(self.engine, cells, unlisted)
        cluster = self.columns["cluster"]
        others = [c for c in self.table.named_columns if c not in self.columns.values()]
        if self.may_be_truth and others and table.exact.f_measure == 1:
            raise InputError(
                f"{self.table.where(cluster)} equals the truth, of which it may be a copy.\n"
                f"Name the predicted label, as in {option('cluster', others[-1].name)}, or give "
                f"{option('cluster', cluster.name)} if it is this one."
            )
        return table, missing


def _shared_keys(engine: Engine, one: Labels, other: Labels) -> list[str]:
    """What identifies a record in both tables. Bare ids will do if no two sources share one."""
    if one.has_sources and other.has_sources:
        return ["source", "id"]
    for sourced, bare in ((one, other), (other, one)):
        if bare.size and len(sourced.sources) > 1 and (reused := reused_id(engine, sourced.frame)):
            raise InputError(
                f"{sourced.name} has the id {reused!r} in several sources, so {bare.name} needs "
                "a source_dataset column too."
            )
    return ["id"]


def _contingency(engine: Engine, cells: Frame, unlisted: int) -> tuple[Contingency, int]:
    """The table, and the number of records without a cluster, which are singletons."""
    sized = cells
    for side in ("entity", "cluster"):
        sizes = cells.group_by(side).agg(nw.col("overlap").sum().alias(f"{side}_size"))
        sized = sized.join(sizes, on=side, how="left")
    sized = sized.with_columns(nw.col("cluster_size").fill_null(0))
    kinds = [*tally(engine, sized, "overlap", "entity_size", "cluster_size"), (1, 1, 0, unlisted)]
    overlap, true_size, predicted_size, repeats = np.array(kinds, np.int64).T
    alone = predicted_size == 0
    repeats[alone] *= overlap[alone]
    overlap[alone] = predicted_size[alone] = 1
    table = Contingency.from_cells(overlap, true_size, predicted_size, repeats)
    return table, int(repeats[alone].sum())
