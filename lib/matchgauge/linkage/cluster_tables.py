"""Clusters against their truth where both are tables, on DuckDB or on Spark."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np

from matchgauge import errors
from matchgauge.errors import InputError, option
from matchgauge.formulas import Contingency, EntityDesign, whole_count
from matchgauge.linkage.exact.comparing import compare_clusters
from matchgauge.linkage.exact.error_lists import cluster_errors
from matchgauge.linkage.exact.questions import Answering, Questions
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.cluster_truth import entities_of_pairs
from matchgauge.linkage.inputs.pairs import refuse_unknown
from matchgauge.linkage.inputs.true_pairs import read_true_pairs
from matchgauge.linkage.inputs.truth import (
    SAMPLES,
    Labels,
    Truth,
    ask_for_sample,
    read_labels,
    reused_id,
    truth_columns,
)
from matchgauge.linkage.results.clusters import Clusterings, ClusterResult
from matchgauge.linkage.results.entity_estimates import ClusterEstimate
from matchgauge.linkage.sampled.entities import estimate_from_cells, with_all_records
from matchgauge.linkage.sampled.entity_sheet import open_truth, stated_design
from matchgauge.tables.engines import Engine, Frame, open_all, row_count, tally
from matchgauge.tables.reading import Source, is_same
from matchgauge.tables.table import Column, Header


@dataclass(frozen=True)
class ClusterRequest:
    given: roles.GivenColumns
    sample: str | None
    sizes: tuple[int, ...]  # the records of each source, or of all, if that was said
    asked: Questions
    max_size: int | None
    close_true_pairs: bool
    true_pairs_header: bool | None

    def check(self, truth: Source, true_pairs: Source) -> None:
        """Refuse the options that would have no effect."""
        if (truth is None) == (true_pairs is None):
            raise InputError(
                f"Give the truth in one way: {option('truth')} with each record's entity, or "
                f"{option('true_pairs')} with every match."
            )
        for keyword, is_given, needed, is_there in (
            ("sample", self.sample, "truth", truth is not None),
            ("entity", self.given.entity, "truth", truth is not None),
            ("label", self.given.label, "true_pairs", truth is None),
            ("true_left", self.given.true_left, "true_pairs", truth is None),
            ("close_true_pairs", self.close_true_pairs, "true_pairs", truth is None),
            ("true_pairs_header", self.true_pairs_header is not None, "true_pairs", truth is None),
            ("max_size", self.max_size is not None, "errors", self.asked.errors),
        ):
            if is_given and not is_there:
                raise InputError(f"{option(keyword)} goes with {option(needed)}.")
        whole_count(option("max_size"), self.max_size or 0)


def ask_about_mixed(name: str, clusters: int) -> InputError:
    return ask_for_sample(
        f"{name} mixes labelled and unlabelled records in {clusters:,} of its clusters", SAMPLES
    )


def compare_tables(
    engine: Engine,
    systems: Mapping[str, Source],
    answers: Source,
    request: ClusterRequest,
    *,
    as_pairs: bool,
) -> Clusterings | ClusterEstimate:
    given, asked, is_alone = request.given, request.asked, len(systems) == 1
    named = [(s, "the predicted clusters" if is_alone else n) for n, s in systems.items()]

    def open_answers() -> Header:
        if as_pairs:
            return engine.open(answers, "the true pairs")
        return open_truth(engine, answers, given)

    tables, table = errors.together(lambda: open_all(engine, named), open_answers)
    stems = roles.id_names(engine, [table] * as_pairs, tables + [table] * (not as_pairs), given)
    theirs: dict[str, Column] = {}
    read = []
    with errors.Questions() as questions:
        if not as_pairs:
            with questions.collecting():
                theirs = truth_columns(engine, table, stems, given)
                true = read_labels(engine, table, theirs)
        for opened, system in zip(tables, systems.values(), strict=True):
            with questions.collecting():
                entity, is_truth = theirs.get("entity"), is_same(system, answers)
                read.append(_Predicted.read(engine, opened, stems, given, entity, is_truth))
    unlisted = 0
    if as_pairs:
        ids = nw.concat(each.labels.frame.select("id") for each in read)
        listed = read_true_pairs(engine, table, stems, given, ids, request.true_pairs_header)
        headers = {f"true_{role}": header for role, header in listed.headers.items()}
        true, unlisted, untidy = entities_of_pairs(
            engine,
            listed,
            [each.labels for each in read],
            request.sizes,
            request.close_true_pairs,
        )
    else:
        headers, untidy = {f"truth_{role}": column.name for role, column in theirs.items()}, {}
        design, records = stated_design(
            engine, table, request.sample, sum(request.sizes) if request.sizes else None
        )
        if design:
            asked.refuse_groups()
            if asked.errors or not is_alone:
                raise InputError(
                    "With a sample of entities, measure one system at a time, and without "
                    f"{option('errors')}."
                )
            return read[0].estimate(engine, true, headers, design, records)
    results, cells = [], []
    answering = None
    if asked.by or asked.errors:
        numbered = engine.numbered(true.frame.rename({"label": "entity"}))
        # Only the records and their sources are asked of this truth.
        truth = Truth(
            records=numbered,
            mode="both",
            sizes=(),
            sources=tuple(true.sources),
            total_matches=0,
            duplicate_free=False,
        )
        answering = asked.about(engine, truth, [table] * (not as_pairs) + tables, stems, given)
    for name, each in zip(systems, read, strict=True):
        result, labelled = each.measure(engine, true, request, unlisted)
        result = replace(
            result, name=name, columns=result.columns | headers, untidy=result.untidy | untidy
        )
        if as_pairs and not request.sizes:
            note = (
                "The clusters are taken to list all records, singletons too. If they do not, "
                f"give {option('records')}."
            )
            result = replace(result, notes=(note,))
        if answering:
            members = each.beside(engine, true, answering.truth.records.drop_nulls("entity"))
            labels = ("cluster",) if as_pairs else ("cluster", "entity")
            result = _answered(
                engine, result, members, answering, request, labels, has_all=not unlisted
            )
        results.append(result)
        cells.append(labelled)
    counted = [result.table for result in results]
    differences = () if is_alone else compare_clusters(engine, cells, counted, unlisted)
    return Clusterings(results=tuple(results), differences=differences)


@dataclass(frozen=True)
class _Predicted:
    """One system's clusters."""

    table: Header
    columns: Mapping[str, Column]
    labels: Labels
    may_be_truth: bool  # its labels were not named by the user, and have the truth's header

    @classmethod
    def read(
        cls,
        engine: Engine,
        table: Header,
        stems: Sequence[str],
        given: roles.GivenColumns,
        entity: Column | None,
        is_truth: bool,
    ) -> _Predicted:
        ours, entity = roles.record_keys(table, stems, given), entity or Column(-1, "", "")
        ours["cluster"] = cluster = roles.cluster_column(engine, table, given.cluster, entity)
        if is_truth and cluster == entity:
            raise InputError(
                f"{table.where(cluster)} would be graded against itself. Name the true "
                f"label with {option('entity')}, and the predicted one with {option('cluster')}."
            )
        may_be_truth = cluster.header == entity.header and given.cluster is None
        return cls(table, ours, read_labels(engine, table, ours), may_be_truth)

    @property
    def headers(self) -> dict[str, str]:
        return {role: column.name for role, column in self.columns.items()}

    def beside(self, engine: Engine, true: Labels, records: Frame) -> Frame:
        """Add its `cluster` to the truth's records."""
        keys = _shared_keys(engine, self.labels, true)
        return records.join(self.labels.frame.select(*keys, cluster="label"), on=keys, how="left")

    def cells(self, engine: Engine, true: Labels) -> Frame:
        joined = self.beside(engine, true, true.frame.rename({"label": "entity"}))
        return engine.store(joined.group_by("entity", "cluster").agg(overlap=nw.len()), "Counting")

    def estimate(
        self,
        engine: Engine,
        true: Labels,
        headers: dict[str, str],
        design: EntityDesign,
        records: int | None,
    ) -> ClusterEstimate:
        found = self.labels
        used = found.frame.select(_shared_keys(engine, found, true))
        true, records = with_all_records(engine, true, used, found.name, records, listed=True)
        cells = self.cells(engine, true)
        self._counted(engine, cells.drop_nulls("entity"), 0)
        untidy = {
            "missing_records": records - row_count(engine, found.frame.drop_nulls("label")),
            "repeated_records": found.repeats + true.repeats,
        }
        return estimate_from_cells(
            engine, cells, design, records, columns=self.headers | headers, untidy=untidy
        )

    def measure(
        self, engine: Engine, true: Labels, request: ClusterRequest, unlisted: int
    ) -> tuple[ClusterResult, Frame]:
        """The result, and the cells of the labelled records."""
        found, keys = self.labels, _shared_keys(engine, self.labels, true)
        cells = self.cells(engine, true)
        [(placed,)] = engine.rows(cells.drop_nulls("cluster").select(nw.col("overlap").sum()))
        if placed != row_count(engine, found.frame):  # a record is unknown, or has no cluster
            refuse_unknown(engine, found.frame, true.frame, keys, found.name, true.name)
        labelled, outside = cells.drop_nulls("entity"), cells.filter(nw.col("entity").is_null())
        if not request.sample and (
            mixed := row_count(engine, outside.join(labelled, on="cluster", how="semi"))
        ):
            raise ask_about_mixed(found.name, mixed)
        table, missing = self._counted(engine, labelled, unlisted)
        untidy = {
            "missing_records": missing,
            "repeated_records": found.repeats + true.repeats,
            "unlabelled_records": row_count(engine, true.frame) + unlisted - table.true.records,
        }
        return ClusterResult(table=table, columns=self.headers, untidy=untidy), labelled

    def _counted(self, engine: Engine, cells: Frame, unlisted: int) -> tuple[Contingency, int]:
        table, missing = _contingency(engine, cells, unlisted)
        others = [c for c in self.table.named_columns if c not in self.columns.values()]
        if self.may_be_truth and others and table.exact.f_measure == 1:
            raise InputError(
                f"{self.table.where(self.columns['cluster'])} equals the truth, of which it may "
                "be a copy.\n"
                f"Name the predicted label, as in {option('cluster', others[-1].name)}, or give "
                f"{option('cluster', self.columns['cluster'].name)} if it is this one."
            )
        return table, missing


def _answered(
    engine: Engine,
    result: ClusterResult,
    members: Frame,
    answering: Answering,
    request: ClusterRequest,
    labels: Sequence[str],
    *,
    has_all: bool,
) -> ClusterResult:
    """With the groups and the list of errors that were asked for."""
    groups = (g for each in answering.groupings for g in each.of_clusters(members, has_all=has_all))
    result = replace(result, groups=tuple(groups))
    if not request.asked.errors:
        return result
    every = result.pairwise.fp + result.pairwise.fn
    errors, count = cluster_errors(
        engine,
        result.name,
        answering.truth,
        members,
        answering.fields,
        every,
        request.max_size,
        *labels,
    )
    if left_out := every - count:
        note = (
            f"The list for {result.name} lacks the {left_out:,} errors of clusters and entities "
            f"with more than {request.max_size:,} records."
        )
        result = replace(result, notes=(*result.notes, note))
    return replace(result, errors=errors)


def _shared_keys(engine: Engine, one: Labels, other: Labels) -> list[str]:
    if one.has_sources and other.has_sources:
        return ["source", "id"]
    for sourced, bare in ((one, other), (other, one)):
        if (
            len(sourced.sources) > 1
            and (reused := reused_id(engine, sourced.frame))
            and row_count(engine, bare.frame)
        ):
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
