"""Scored pairs against a sample of whole entities, at a few thresholds."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals as nw
import numpy as np

from matchgauge.display.estimates import Estimates
from matchgauge.display.wording import threshold_text
from matchgauge.errors import InputError
from matchgauge.formulas import Floats, Partners, ThresholdRule, pair_count, sweep
from matchgauge.linkage.exact.groups import Grouping, in_groups
from matchgauge.linkage.exact.judged import JudgedPairs
from matchgauge.linkage.inputs.pairs import ACCEPTED, PAIR, JoinedPairs, Kind, only_accepted
from matchgauge.linkage.inputs.truth import with_fields
from matchgauge.linkage.results.entity_estimates import EntityEstimate
from matchgauge.linkage.sampled.entities import Sampled, SampledSystem, estimate_groups, spanning
from matchgauge.tables.engines import Frame, tally

_THRESHOLDS = 12  # that are tried among the sample's true pairs, and at most among its false ones
_REJECTED, _LOST = 98, 99  # the levels of pairs that no threshold accepts, and never compared
_NO_ROWS = np.zeros((0, 6), np.int64)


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


@dataclass(frozen=True)
class SampledPairs(SampledSystem):
    """`pairs` has the candidates and the sample's true pairs, with `is_match` and a `level`.

    That is the place of the first threshold that accepts the pair. The matches go up to `chosen`.
    """

    sampled: Sampled
    records: Frame
    pairs: Frame
    chosen: int = 0

    @classmethod
    def of(cls, sampled: Sampled, judged: JudgedPairs, scores: Sequence[float]) -> Self:
        """For these falling `scores`."""
        level = nw.sum_horizontal((nw.col("score") < score).cast(nw.Int32) for score in scores)
        if ACCEPTED in judged.frame.columns:
            level = nw.when(nw.col(ACCEPTED)).then(level).otherwise(_REJECTED)
        ranked = judged.frame.select(*PAIR, "is_match", level=level.cast(nw.Int32))
        ranked = judged.engine.store(ranked, "Ranking pairs")
        lost = judged.truth.matches().join(ranked.filter(nw.col("is_match")), on=PAIR, how="anti")
        lost = lost.with_columns(is_match=nw.lit(True), level=nw.lit(_LOST, nw.Int32))
        return cls(sampled, judged.truth.records, nw.concat([ranked, lost]))

    def in_groups(self, grouping: Grouping) -> Iterator[tuple[str, Partners, Estimates]]:
        partners = self.partners(in_groups(grouping.truth, self._taken_or_true()))
        for name in grouping.matches:
            pairs = partners(name, self.chosen)
            yield name, pairs, self.sampled.draw.pairwise(pairs, blocking=True)

    def split(self, other: Self) -> list[Partners]:
        # A pair's `side` is 1 or 2 if one system takes it, 3 if both do and 0 if neither does.
        sides = nw.concat(
            each._taken_or_true().with_columns(
                side=nw.when(nw.col("level") <= each.chosen).then(side).otherwise(0)
            )
            for side, each in ((1, self), (2, other))
        )
        merged = sides.group_by(*PAIR, "is_match").agg(nw.col("side").sum().cast(nw.Int32))
        side = nw.col("side")
        partners = self.partners(merged.with_columns(group=side % 3, level=1 - side.clip(0, 1)))
        return [partners(group, 0) for group in range(3)]

    def partners(self, pairs: Frame) -> Callable[[Any, int], Partners]:
        """For a `group` of these pairs, the partners of each record up to a level."""
        engine, numbers = self.sampled.inputs.engine, self.sampled.numbers
        pairs = engine.store(pairs.select(*PAIR, "is_match", "level", "group"), "Counting partners")
        ends = nw.concat(
            pairs.select("is_match", "level", "group", low=one, high=other)
            for one, other in (PAIR, PAIR[::-1])
        )
        # As many records have at least k partners as there are k-th best partners.
        ranked = ends.filter(nw.col("is_match").is_null())
        ranked = ranked.with_columns(k=nw.col("level").rank("ordinal").over("group", "low"))
        known = with_fields(ends.drop_nulls("is_match"), self.records, "entity")
        known = known.drop_nulls("low_entity").with_columns(
            is_blank=nw.col("high_entity").is_null()
        )
        blank, labelled = defaultdict[Any, Any](list), defaultdict[Any, Any](list)
        for group, *counts in tally(engine, ranked, "group", "level", "k"):
            blank[group].append(counts)
        places: dict[Any, int] = {}
        columns = "group", "low_entity", "low", "level", "is_match", "is_blank"
        for group, entity, record, *counts in sorted(tally(engine, known, *columns)):
            place = places.setdefault(record, len(places))
            labelled[group].append([place, numbers[entity], *counts])
        tables = {group: np.array(rows) for group, rows in labelled.items()}

        def at(group: Any, level: int) -> Partners:
            first, k, repeats = np.array(blank[group], np.int64).reshape(-1, 3).T
            records = -np.diff(np.bincount(k, repeats * (first <= level))[1:], append=0)
            rest = np.zeros((7, np.count_nonzero(records)))
            rest[0], rest[1], rest[3] = -1, records[records > 0], np.flatnonzero(records) + 1
            record, entity, first, is_true, is_blank, repeats = tables.get(group, _NO_ROWS).T
            _, firsts, record = np.unique(record, return_index=True, return_inverse=True)
            taken = first <= level
            counted = taken, taken & (is_true | is_blank), taken & is_true, ~taken & is_true
            sums = (np.bincount(record, repeats * each) for each in (*counted, first == _LOST))
            own = [entity[firsts], np.ones(firsts.size), *sums]
            return Partners(*np.c_[own, rest].astype(np.int64))

        return at

    def _taken_or_true(self) -> Frame:
        return self.pairs.filter((nw.col("level") <= self.chosen) | nw.col("is_match"))


def estimate_from_pairs(
    readings: Sequence[tuple[Sampled, JudgedPairs]],
    rule: ThresholdRule,
    roles: Collection[str],
    name: str,
    **described: Any,
) -> tuple[EntityEstimate, list[SampledPairs]]:
    """Estimate at a few thresholds, and choose one. `roles` are those of the pairs' columns."""
    sampled, judged = readings[0]
    truth, records, sign = judged.truth, judged.truth.sizes, -1 if "distance" in roles else 1
    is_scored, is_decided = "score" in roles or "distance" in roles, "decision" in roles
    given = [] if rule.threshold is None else [sign * rule.threshold]
    scores = sorted({*given, *(_likely_thresholds(judged) if is_scored else ())}, reverse=True)
    systems = [SampledPairs.of(*reading, [*scores, -math.inf]) for reading in readings]
    partners = [each.partners(each.pairs.with_columns(group=nw.lit(0))) for each in systems]
    found = [
        spanning(
            each.sampled.draw.pairwise(at(0, level), beta=rule.beta, blocking=True)
            for each, at in zip(systems, partners, strict=True)
        )
        for level in range(len(scores) + 1)
    ]
    if given:
        chosen, source = scores.index(given[0]), rule.described()
    elif rule.is_default and (is_decided or not scores):
        chosen, source = len(scores), "as decided" if is_decided else "every pair is a match"
    else:
        chosen, source = _best(found[:-1], rule, name)
    systems, matches = [replace(each, chosen=chosen) for each in systems], partners[0](0, chosen)
    is_known = len(records) == len(truth.sources)
    result = EntityEstimate(
        name=name,
        sample=sampled.described(matches, name),
        estimates=found[chosen],
        predicted_matches=matches.pairs,
        candidates=partners[0](0, _REJECTED).pairs,
        mode=truth.mode,
        records=records,
        total_pairs=pair_count(records, truth.mode) if is_known or truth.mode == "both" else None,
        threshold=sign * scores[chosen] if chosen < len(scores) else None,
        threshold_source=source,
        chosen_on_sample=chosen < len(scores) and not given,
        beta=rule.beta,
        distances=sign < 0,
        by_threshold=tuple(
            (sign * score, partners[0](0, level).pairs, found[level])
            for level, score in enumerate(scores)
        ),
        groups=estimate_groups(systems),
        **described,
    )
    return result, systems


def _likely_thresholds(judged: JudgedPairs) -> list[float]:
    """Scores of the sample's true pairs, and of its false ones; most where the two meet."""
    pairs = only_accepted(judged.frame).drop_nulls("is_match").select("score", "is_match")
    scores, is_match = judged.engine.arrays(pairs.sort("score", "is_match")).values()

    def spread(ranked: Floats) -> Any:
        places = np.linspace(0, 1, _THRESHOLDS) ** 3 * (ranked.size - 1)
        return ranked[places.round().astype(int)].tolist() if ranked.size else []

    seen = sweep(scores, is_match, total_matches="all")
    chosen = [*spread(scores[is_match]), *spread(scores[~is_match][::-1])]
    return [float(threshold_text(score, seen)) for score in chosen]  # with no needless digits


def _best(found: Sequence[Estimates], rule: ThresholdRule, name: str) -> tuple[int, str]:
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
            f"The sample shows no threshold of {name} to have {needed} {least:g}: the highest "
            f"lower bound is {most:.4f}. Ask for less, or resolve more entities."
        )
    best = max(allowed, key=lambda at: np.nan_to_num(found[at][wanted].value))
    return best, rule.described("sample")
