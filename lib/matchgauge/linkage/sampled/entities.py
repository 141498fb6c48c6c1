"""From a truth that has the whole entities of a sample to estimates, for clusters and for pairs."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from matchgauge.display.wording import threshold_text
from matchgauge.errors import InputError, option
from matchgauge.formulas import (
    Bounded,
    EntityDesign,
    Floats,
    Partners,
    ThresholdRule,
    estimate_b_cubed,
    estimate_pairwise,
    pair_count,
    sweep,
)
from matchgauge.linkage.exact.judged import JudgedPairs
from matchgauge.linkage.inputs.pairs import (
    ACCEPTED,
    PAIR,
    JoinedPairs,
    Kind,
    only_accepted,
    record_name,
)
from matchgauge.linkage.inputs.truth import Labels
from matchgauge.linkage.results.entity_estimates import (
    ClusterEstimate,
    EntityEstimate,
    EntitySample,
)
from matchgauge.tables.engines import Engine, Frame, distinct, examples, row_count, tally
from matchgauge.tables.ids import check_unmatched

_THRESHOLDS = 12  # that are tried among the sample's true pairs, and at most among its false ones


def with_all_records(
    engine: Engine, truth: Labels, used: Frame, name: str, records: int | None, *, listed: bool
) -> tuple[Labels, int]:
    """Add the `used` records that the truth lacks, unlabelled, and count all records.

    `listed` says that `used` is meant to have every record, as clusters have and pairs have not.
    """
    if not truth.labelled:
        raise InputError(f"{truth.name} gives no record an entity, so there is no sample yet.")
    keys = ["source", "id"] if truth.has_sources and "source" in used.columns else ["id"]
    others = distinct(used.select(keys)).join(truth.frame, on=keys, how="anti")
    others = engine.store(others, "Finding unlabelled records")
    if row_count(engine, others):
        if keys == ["id"] and len(truth.sources) > 1 and not listed:
            raise InputError(
                f"{truth.name} has several sources, and {name} does not say which its other "
                "records are in. Add source_dataset_l and source_dataset_r there, or list every "
                "record in the truth."
            )
        source = nw.col("source") if "source" in keys else nw.lit(truth.sources[0])
        blank = others.select(source=source, id="id", label=nw.lit(None, nw.String))
        frame = nw.concat([truth.frame, blank])
        check_unmatched(engine, blank.drop("label"), frame, name, truth.name)
        absent = truth.frame.join(used, on=keys, how="anti").select("source", "id")
        if records is None and (not listed or (lacking := examples(engine, absent))):
            why = f"lacks {record_name(*lacking[0])}" if listed else "has only the compared ones"
            raise InputError(
                f"The number of all records is unknown: {truth.name} lists only some, and {name} "
                f"{why}.\nGive it as {option('records')}, or list every record in the truth, the "
                "unlabelled ones with an empty entity."
            )
        truth = replace(Labels.of(engine, truth.name, frame, truth.headers), repeats=truth.repeats)
    if records is not None and records < truth.size:
        raise InputError(
            f"The sample is said to be from {records:,} records, but {name} and {truth.name} have "
            f"{truth.size:,}. Look for mistyped ids. A sample must be drawn from all records."
        )
    return replace(truth, is_sample=True), records or truth.size


def estimate_from_cells(
    engine: Engine, cells: Frame, design: EntityDesign, records: int, **described: Any
) -> ClusterEstimate:
    """`cells` has the `overlap` of each `entity` and `cluster`, either of which may be null."""
    is_blank = nw.col("entity").is_null()
    clusters = (
        cells.drop_nulls("cluster")
        .with_columns(blank=is_blank.cast(nw.Int64) * nw.col("overlap"))
        .group_by("cluster")
        .agg(nw.col("blank").sum(), size=nw.col("overlap").sum())
    )
    labelled = cells.filter(~is_blank).join(clusters, on="cluster", how="left")
    counts = nw.col("overlap", "size", "blank").fill_null(0).cast(nw.Int64)
    entity, overlap, size, blank = _fetch(engine, labelled.select("entity", counts))
    entity = np.unique(entity, return_inverse=True)[1]
    right = np.where(size > 0, overlap - 1, 0)  # a record in no cluster is a singleton
    sample = Partners(
        records=overlap,
        open=right + blank,
        cluster_size=size.clip(1),
        entity=entity,
        right=right,
        true=np.bincount(entity, overlap)[entity] - 1,
    )
    kinds = np.array(sorted(tally(engine, clusters, "size", "blank")), np.int64)
    size, blank, repeats = kinds.reshape(-1, 3).T
    rest = Partners(
        records=np.r_[blank * repeats, records - overlap.sum() - blank @ repeats],
        open=np.r_[(blank - 1).clip(0), 0],
        cluster_size=np.r_[size, 1],
    )
    alone = records - int(size @ repeats)
    predicted = {
        "clusters": int(repeats.sum()) + alone,
        "singletons": int(repeats[size == 1].sum()) + alone,
        "largest": int(size.max(initial=1)),
    }
    pairs = int(size * (size - 1) // 2 @ repeats)
    ways = {
        "pairwise": estimate_pairwise(sample, rest, design, pairs),
        "b_cubed": estimate_b_cubed(sample, rest, design, predicted["clusters"]),
    }
    return ClusterEstimate(
        sample=EntitySample.of(sample, rest, design),
        estimates={f"{way}.{k}": v for way, found in ways.items() for k, v in found.items()},
        predicted_matches=pairs,
        predicted=predicted,
        **described,
    )


def _fetch(engine: Engine, frame: Frame) -> list[Any]:
    """In a fixed order, so that sums are rounded alike."""
    return list(engine.arrays(frame.sort(*frame.columns)).values())


def all_candidates(joined: JoinedPairs) -> JoinedPairs:
    """Those with an unlabelled record too. They are false, unless both records are unlabelled."""
    unlabelled, counts = (Kind.HALF_LABELLED, Kind.UNLABELLED), Counter[tuple[int, bool]]()
    for (kind, within), rows in joined.counts.items():
        counts[Kind.USABLE if kind in unlabelled else kind, within] += rows
    is_half, is_blank = (nw.col("kind") == int(kind) for kind in unlabelled)
    frame = joined.frame.with_columns(
        is_match=~is_half & nw.col("is_match"),  # null if both are unlabelled
        kind=nw.when(is_half | is_blank).then(int(Kind.USABLE)).otherwise("kind"),
    )
    return replace(joined, frame=frame, counts=counts)


def estimate_from_pairs(
    judged: JudgedPairs,
    design: EntityDesign,
    rule: ThresholdRule,
    roles: Collection[str],
    **described: Any,
) -> EntityEstimate:
    """Estimate at a few thresholds, and choose one. `roles` are those of the pairs' columns."""
    truth, records, sign = judged.truth, judged.truth.sizes, -1 if "distance" in roles else 1
    is_scored, is_decided = "score" in roles or "distance" in roles, "decision" in roles
    given = [] if rule.threshold is None else [sign * rule.threshold]
    scores = sorted({*given, *(_likely_thresholds(judged) if is_scored else ())}, reverse=True)
    levels, candidates = _by_level(judged, [*scores, -math.inf], sum(records))
    found = [
        estimate_pairwise(sample, rest, design, matches, beta=rule.beta, blocking=True)
        for sample, rest, matches in levels
    ]
    if given:
        chosen, source = scores.index(given[0]), rule.described()
    elif rule.is_default and (is_decided or not scores):
        chosen, source = -1, "as decided" if is_decided else "every pair is a match"
    else:
        chosen, source = _best(found[:-1], rule)
    is_known = len(records) == len(truth.sources)
    return EntityEstimate(
        sample=EntitySample.of(*levels[chosen][:2], design),
        estimates=found[chosen],
        predicted_matches=levels[chosen][2],
        candidates=candidates,
        mode=truth.mode,
        records=records,
        total_pairs=pair_count(records, truth.mode) if is_known or truth.mode == "both" else None,
        threshold=None if chosen < 0 else sign * scores[chosen],
        threshold_source=source,
        chosen_on_sample=chosen >= 0 and not given,
        beta=rule.beta,
        distances=sign < 0,
        by_threshold=tuple(
            (sign * score, level[2], each)
            for score, level, each in zip(scores, levels, found, strict=False)
        ),
        **described,
    )


def _likely_thresholds(judged: JudgedPairs) -> list[float]:
    """Scores of the sample's true pairs, and of its false ones; most where the two meet."""
    pairs = only_accepted(judged.frame).drop_nulls("is_match").select("score", "is_match")
    scores, is_match = _fetch(judged.engine, pairs)

    def spread(ranked: Floats) -> Any:
        places = np.linspace(0, 1, _THRESHOLDS) ** 3 * (ranked.size - 1)
        return ranked[places.round().astype(int)].tolist() if ranked.size else []

    seen = sweep(scores, is_match, total_matches="all")
    chosen = [*spread(scores[is_match]), *spread(scores[~is_match][::-1])]
    return [float(threshold_text(score, seen)) for score in chosen]  # with no needless digits


def _by_level(
    judged: JudgedPairs, scores: Sequence[float], records: int
) -> tuple[list[tuple[Partners, Partners, int]], int]:
    """The sample, the rest and the predicted matches at each score; and the number of candidates.

    A pair's `level` is the place of the first of the falling `scores` that accepts it.
    """
    engine, truth, levels = judged.engine, judged.truth, range(len(scores))
    level = nw.sum_horizontal((nw.col("score") < score).cast(nw.Int32) for score in scores)
    if ACCEPTED in judged.frame.columns:
        level = nw.when(nw.col(ACCEPTED)).then(level).otherwise(len(scores))
    pairs = engine.store(judged.frame.select(*PAIR, "is_match", level=level), "Ranking pairs")
    predicted = dict(tally(engine, pairs, "level"))

    blank = pairs.filter(nw.col("is_match").is_null())
    ends = nw.concat(blank.select("level", record=end) for end in PAIR)
    # As many records have at least k partners as there are k-th best partners.
    ranked = ends.with_columns(k=nw.col("level").rank("ordinal").over("record"))
    at_level, k, repeats = np.array(tally(engine, ranked, "level", "k"), np.int64).reshape(-1, 3).T

    labelled = truth.records.drop_nulls("entity")
    record, entity, source = _fetch(engine, labelled.select("record", "entity", "source"))
    entity, source = (np.unique(each, return_inverse=True)[1] for each in (entity, source))
    in_source = entity * (source.max() + 1) + source
    _, place, alike = np.unique(in_source, return_inverse=True, return_counts=True)
    whole, within = np.bincount(entity)[entity], alike[place]
    true = {"dedupe": within - 1, "link": whole - within, "both": whole - 1}[truth.mode]
    judged_ends = nw.concat(
        pairs.drop_nulls("is_match").select("level", "is_match", record=one, other=other)
        for one, other in (PAIR, PAIR[::-1])
    )
    is_open = nw.col("is_match") | nw.col("entity").is_null()
    known = judged_ends.join(truth.records.select("entity", other="record"), on="other")
    end, first, is_right = _fetch(
        engine, known.filter(is_open).select("record", "level", "is_match")
    )
    numbers = {name: number for number, name in enumerate(record.tolist())}
    end = np.array([numbers[name] for name in end.tolist()], np.int64)

    compared = np.bincount(end[is_right], minlength=record.size)
    fixed = {"entity": entity, "true": true, "compared": compared}

    def at(level: int) -> tuple[Partners, Partners, int]:
        opened, right = (
            np.bincount(end[mask & (first <= level)], minlength=record.size)
            for mask in (True, is_right)
        )
        at_least = np.bincount(k, repeats * (at_level <= level), minlength=1)
        at_least[0] = records - record.size
        return (
            Partners(records=np.ones(record.size), open=opened, right=right, **fixed),
            Partners(records=-np.diff(at_least, append=0), open=np.arange(at_least.size)),
            sum(rows for each, rows in predicted.items() if each <= level),
        )

    return [at(level) for level in levels], sum(predicted.values())


def _best(found: Sequence[dict[str, Bounded]], rule: ThresholdRule) -> tuple[int, str]:
    """The place of the best threshold, and how it was chosen.

    That has the best F, or is the best of those whose whole interval meets a requirement.
    """
    needed, least, wanted = "f_beta", 0.0, "f_beta"
    if rule.min_precision is not None:
        needed, least, wanted = "precision", rule.min_precision, "recall"
    elif rule.min_recall is not None:
        needed, least, wanted = "recall", rule.min_recall, "precision"
    if not (allowed := [at for at, each in enumerate(found) if each[needed].low >= least]):
        most = max((each[needed].low for each in found), default=0)
        raise InputError(
            f"The sample shows no threshold to have {needed} {least:g}: the highest lower bound is "
            f"{most:.4f}. Ask for less, or resolve more entities."
        )
    best = max(allowed, key=lambda at: np.nan_to_num(found[at][wanted].value))
    return best, rule.described("sample")
