"""Tables of scored pairs against their truth, on DuckDB or on Spark."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import narwhals as nw

from matchgauge.display.views import Sweep
from matchgauge.errors import InputError, for_each, option, together
from matchgauge.formulas import Mode, ThresholdRule
from matchgauge.linkage.exact.breakdown import Asked, Breakdown
from matchgauge.linkage.exact.closure import closed_sweep
from matchgauge.linkage.exact.judged import JudgedPairs, check_room_for_scores
from matchgauge.linkage.exact.one_to_one import one_to_one_sweep
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.pairs import PAIR, JoinedPairs, Kind, PairTable, only_accepted
from matchgauge.linkage.inputs.true_pairs import against_true_pairs
from matchgauge.linkage.inputs.truth import (
    Truth,
    against_entities,
    ask_for_sample,
    read_labels,
    source_order,
    truth_columns,
)
from matchgauge.linkage.opening import Inputs
from matchgauge.linkage.results.entity_estimates import EntityEstimate, EntityEstimates
from matchgauge.linkage.results.pairs import LinkageResult
from matchgauge.linkage.sampled.entities import Sampled, estimate_differences, with_all_records
from matchgauge.linkage.sampled.entity_pairs import (
    SampledPairs,
    all_candidates,
    estimate_from_pairs,
)
from matchgauge.tables.engines import Engine, Frame, row_count
from matchgauge.tables.reading import Source, is_same
from matchgauge.tables.table import Header


@dataclass(frozen=True)
class System:
    """One system's pairs as the user gave them, and how its threshold is to be chosen."""

    name: str
    source: Source
    rule: ThresholdRule
    step: Fraction | None  # of which every threshold is a multiple

    def read(self, inputs: Inputs, table: Header) -> PairTable:
        """Its pairs, from its own `table` among those of the inputs."""
        engine, given = inputs.engine, roles.for_system(inputs.given, table, inputs.systems)
        columns = roles.pair_columns(engine, table, inputs.stems, given, self.rule)
        if self.step and not columns.keys() & {"score", "distance"}:
            raise InputError(f"{option('resolution')} needs a score, and {table.name} has none.")
        pairs = PairTable.read(engine, table, columns)
        if self.step is None:
            check_room_for_scores(engine, pairs)
        return pairs

    def measure(
        self,
        inputs: Inputs,
        joined: JoinedPairs,
        truth: Truth,
        breakdown: Breakdown,
        closure: bool,
        one_to_one: bool,
    ) -> tuple[LinkageResult, Frame]:
        """The exact result, and the pairs that it takes as matches."""
        columns, step = joined.given.columns, self.step

        def as_given(sweep: Sweep) -> Sweep:
            return sweep.as_distances() if "distance" in columns else sweep

        judged = JudgedPairs.of(inputs.engine, joined, truth)
        accepted = judged.accepted()
        sweep = as_given(accepted.in_steps(step).sweep())
        compared = judged.as_matches() if "decision" in columns else None
        result = LinkageResult(
            name=self.name,
            sweep=sweep,
            compared=compared,
            mode=truth.mode,
            records=truth.sizes,
            choice=self.rule,
            duplicate_free=truth.duplicate_free,
            scored="score" in columns or "distance" in columns,
            resolution=None if step is None else float(step),
            columns=joined.given.headers | truth.headers,
            untidy=_untidy(joined, judged, (compared or sweep.all_accepted).predicted_matches),
            notes=truth.notes,
            closure_sweep=as_given(closed_sweep(accepted.in_steps(step))) if closure else None,
            one_to_one_sweep=as_given(one_to_one_sweep(accepted, step)) if one_to_one else None,
        )
        try:
            matrix, *_ = result.confusion, result.review, result.one_to_one
        except InputError as error:  # a requirement that this system cannot meet
            raise InputError(f"{self.name}: {error}") from error
        lowest = self._lowest_score(matrix.threshold, sweep.thresholds[:3].tolist(), joined.given)
        notes, errors = list(truth.notes), None
        if inputs.stated.sample is None and joined.count(Kind.HALF_LABELLED, mode=truth.mode):
            _refuse_partial_truth(inputs.engine, joined, result, lowest)
            notes.append(
                "Looser thresholds, and so average precision, leave out pairs with an unlabelled "
                "record."
            )
        if breakdown.errors:
            breakdown.errors.check_room(self.name, matrix.fp + matrix.fn)
            errors = breakdown.errors.of_pairs(judged, lowest, columns)
        groups = [group for each in breakdown.groupings for group in each.of_pairs(judged, lowest)]
        if (closure or one_to_one) and (breakdown.groupings or breakdown.errors):
            notes.append(
                "Groups and lists of errors are of the pairs as scored, not of clusters or links."
            )
        result = replace(result, errors=errors, groups=tuple(groups), notes=tuple(notes))
        return result, judged.frame.filter(judged.is_taken(lowest))

    def estimate(
        self, readings: Sequence[tuple[Sampled, JoinedPairs, Truth]], breakdown: Breakdown
    ) -> tuple[EntityEstimate, list[SampledPairs]]:
        """The result where the truth is a sample of whole entities, and its matches."""
        judged = [
            (s, JudgedPairs.of(s.inputs.engine, joined, truth)) for s, joined, truth in readings
        ]
        _, joined, truth = readings[0]
        pairs, first = joined.given, judged[0][1]
        result, matches = estimate_from_pairs(
            judged,
            self.rule,
            pairs.columns,
            self.name,
            columns=pairs.headers | truth.headers,
            notes=truth.notes,
        )
        tried = [threshold for threshold, *_ in result.by_threshold]
        lowest = self._lowest_score(result.threshold, tried[:3], pairs)
        if breakdown.errors:
            note = "The list of errors has only those with a record of the sample."
            errors = breakdown.errors.of_pairs(first, lowest, pairs.columns)
            result = replace(result, errors=errors, notes=(*result.notes, note))
        return replace(result, untidy=_untidy(joined, first, result.candidates)), matches

    def _lowest_score(
        self, threshold: float | None, highest: list[float], pairs: PairTable
    ) -> float:
        """The threshold as a `score` of the pairs, in which a distance is negative.

        Where the `highest` thresholds show that the scores are only yes and no, the best one may
        accept the noes, so the user is asked.
        """
        if threshold is None:
            return -math.inf
        column, is_chosen = (
            pairs.columns.get("score"),
            self.rule.threshold is None and not self.step,
        )
        if column and is_chosen and highest in ([1, 0], [0], [1, -1]) and threshold < 1:
            decided = option("decision", column.name) if threshold == 0 else option("threshold", 1)
            raise InputError(
                f"{pairs.table.where(column)} may hold decisions, and the best threshold would "
                f"accept the pairs with {threshold:g}.\nGive {decided} if those were rejected, or "
                f"{option('threshold', int(threshold))} if this is a score like any other."
            )
        return -threshold if "distance" in pairs.columns else threshold


def estimate_systems(
    inputs: Inputs,
    systems: Sequence[System],
    asked: Asked,
    mode: Mode | None,
    left_source: str | None,
) -> EntityEstimates:
    """All systems against a sample of whole entities."""
    readings, breakdowns = [], []
    for reading in inputs.readings():
        truth, joined = against_truth(reading, systems, mode, left_source)
        breakdowns.append(asked.about(inputs, truth, [each.given for each in joined]))
        sampled = Sampled.of(reading, truth.records, sum(truth.sizes), breakdowns[-1].groupings)
        readings.append([(sampled, all_candidates(each), truth) for each in joined])
    found = [s.estimate(own, breakdowns[0]) for s, *own in zip(systems, *readings, strict=True)]
    results, matches = zip(*found, strict=True)
    differences = estimate_differences(matches, [r.estimates for r in results], results[0].beta)
    return EntityEstimates(results=results, differences=differences)


def against_truth(
    inputs: Inputs, systems: Sequence[System], mode: Mode | None, left_source: str | None
) -> tuple[Truth, list[JoinedPairs]]:
    """Read the truth and each system's pairs, and find the two records of every pair."""
    engine, stated, stems = inputs.engine, inputs.stated, inputs.stems

    def read_pairs() -> list[PairTable]:
        return for_each(
            lambda at: systems[at].read(inputs, inputs.systems[at]), range(len(systems))
        )

    if not (table := inputs.truth):
        tables = read_pairs()
        listed = inputs.listed(nw.concat(each.records().select("id") for each in tables))
        for system, each in zip(systems, tables, strict=True):
            if "label" in listed.columns and is_same(system.source, stated.pairs):
                listed.table.one_role_each({**each.columns, "label": listed.columns["label"]})
        return against_true_pairs(
            engine, tables, listed, stated.sizes, mode, left_source, stated.order, stated.close
        )
    tables, labels = together(
        read_pairs,
        lambda: read_labels(
            engine, table, truth_columns(engine, table, stems, inputs.given), "truth_"
        ),
    )
    if not inputs.design:
        return against_entities(engine, tables, labels, mode, left_source)

    tables = [each.kept(engine) for each in tables]
    if left_source is not None and len(sides := source_order(labels.sources, left_source)) == 2:
        tables = [each if each.has_sources else each.between(*sides) for each in tables]
    used, name = [each.records() for each in tables], " or ".join(t.table.name for t in tables)
    labels, total = with_all_records(engine, labels, used, name, inputs.population, listed=False)
    truth, joined = against_entities(engine, tables, labels, mode, left_source)
    if len(stated.sizes) not in (0, 1, len(labels.sources)):
        raise InputError(
            f"{option('records')} has {len(stated.sizes)} counts, but the number of sources is "
            f"{len(labels.sources)}. To link, give the pairs and the truth source_dataset columns."
        )
    # The sample stands for all records: those of each source if that is known, or else their total.
    sizes = stated.sizes or (total,)
    if labels.size == total:
        sizes = tuple(labels.listed[source] for source in truth.sources)
    return replace(truth, sizes=sizes), joined


def _untidy(joined: JoinedPairs, judged: JudgedPairs, candidates: int) -> dict[str, int]:
    """What was merged or left out, in the pairs and in the truth."""
    return {
        "repeated_pairs": judged.most_rows - candidates,
        "self_pairs": joined.count(Kind.SELF),
        "unlabelled_pairs": joined.count(Kind.HALF_LABELLED, Kind.UNLABELLED),
        "pairs_outside_mode": joined.count(Kind.USABLE) - judged.most_rows,
        "rows_without_partner": joined.count(Kind.NO_PARTNER),
        **judged.truth.untidy,
    }


def _refuse_partial_truth(
    engine: Engine, joined: JoinedPairs, result: LinkageResult, lowest_score: float
) -> None:
    """No threshold that the result puts forward may join a labelled to an unlabelled record."""
    swept = filter(None, [result.closure_sweep, result.one_to_one_sweep])
    others = [sweep.best(result.choice.beta).threshold for sweep in swept]
    if result.review:
        others.append(result.review.lower)
    if result.one_to_one:
        others.append(result.one_to_one.threshold)
    lowest = min([lowest_score, *(result.sweep.sign * t for t in others if t is not None)])
    pairs = only_accepted(joined.of_kind(Kind.HALF_LABELLED, result.mode))
    if count := row_count(engine, pairs.filter(nw.col("score") >= lowest).select(PAIR).unique()):
        raise ask_for_sample(
            f"{joined.given.table.name} joins a labelled to an unlabelled record in {count:,} of "
            "its predicted matches"
        )
