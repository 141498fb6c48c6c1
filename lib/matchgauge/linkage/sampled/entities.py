"""What the estimates from a sample of whole entities share, for clusters and for pairs.

A sheet with unsure candidates is read twice: without them, and with them as members. Each estimate
is that of the first reading, and its interval spans those of both.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import narwhals as nw
import numpy as np

from matchgauge.display.estimates import Estimates
from matchgauge.display.groups import GroupEstimate
from matchgauge.errors import InputError, option
from matchgauge.formulas import Bounded, Difference, EntityDraw, Partners, whole_count
from matchgauge.linkage.exact.groups import Grouping
from matchgauge.linkage.inputs.pairs import record_name
from matchgauge.linkage.inputs.truth import Labels
from matchgauge.linkage.opening import Inputs
from matchgauge.linkage.results.entity_estimates import EntitySample
from matchgauge.tables.engines import Engine, Frame, distinct, examples, row_count, tally
from matchgauge.tables.ids import check_unmatched


def with_all_records(
    engine: Engine,
    truth: Labels,
    systems: Sequence[Frame],
    name: str,
    records: int | None,
    *,
    listed: bool,
) -> tuple[Labels, int]:
    """Add the records of the `systems` that the truth lacks, unlabelled, and count all records.

    `listed` says that they are meant to have every record, as clusters have and pairs have not.
    """
    if not truth.labelled:
        raise InputError(f"{truth.name} gives no record an entity, so there is no sample yet.")
    has_sources = truth.has_sources and all("source" in each.columns for each in systems)
    keys = ["source", "id"] if has_sources else ["id"]
    used = nw.concat(each.select(keys) for each in systems)
    others = distinct(used).join(truth.frame, on=keys, how="anti")
    others = engine.store(others, "Finding unlabelled records")
    lacking = []
    if row_count(engine, others):
        if keys == ["id"] and len(truth.sources) > 1 and not listed:
            raise InputError(
                f"{truth.name} has several sources, and {name} does not say which its other "
                "records are in. Add source_dataset_l and source_dataset_r there, or list every "
                f"record in the truth. If every pair links two sources, give "
                f"{option('left_source')} with that of the left ids."
            )
        source = nw.col("source") if "source" in keys else nw.lit(truth.sources[0])
        blank = others.select(source=source, id="id", label=nw.lit(None, nw.String))
        frame = nw.concat([truth.frame, blank])
        if not has_sources and len(truth.sources) > 1:  # clusters, whose ids will do alone
            frame = frame.with_columns(source=nw.lit(""))
        check_unmatched(engine, blank.drop("label"), frame, name, truth.name)
        absent = truth.frame.join(used, on=keys, how="anti").select("source", "id")
        absent = engine.store(absent, "Checking the sample's ids")
        _check_case(engine, absent, others, truth.name, name)
        if has_sources and not listed:
            _check_sources(engine, absent, used, truth.name, name)
        lacking = examples(engine, absent) if listed else []
        if records is None and (not listed or lacking):
            why = f"lacks {record_name(*lacking[0])}" if listed else "has only the compared ones"
            raise InputError(
                f"The number of all records is unknown: {truth.name} lists only some, and {name} "
                f"{why}.\nGive it as {option('records')}, or list every record in the truth, the "
                "unlabelled ones with an empty entity."
            )
        truth = replace(Labels.of(engine, truth.name, frame, truth.headers), repeats=truth.repeats)
    if records is not None and records < truth.size:
        example = f", such as {record_name(*lacking[0])}" if lacking else ""
        raise InputError(
            f"The sample is said to be from {records:,} records, but {name} and {truth.name} have "
            f"{truth.size:,}. Look for mistyped ids{example}. A sample must be drawn from all "
            "records."
        )
    return replace(truth, is_sample=True), records or truth.size


def _check_sources(engine: Engine, absent: Frame, used: Frame, truth: str, name: str) -> None:
    """A mistyped source would pass for one whose records were never compared."""
    unknown = absent.join(distinct(used.select("source")), on="source", how="anti")
    for source, _ in examples(engine, unknown):
        raise InputError(
            f"{truth} has the source {source!r}, which is in no pair of {name}.\nCorrect it. If "
            "it is right, list every record in the truth, the unlabelled ones with an empty entity."
        )


def _check_case(engine: Engine, absent: Frame, others: Frame, truth: str, name: str) -> None:
    """Refuse a record of the sample that is `absent` from a system only through its case.

    Scored pairs need not have every record, so it would pass for a match that was never compared.
    The system's `others` are not in the sample. If two of them differ only in case, case counts.
    """
    keys = others.columns
    lower = {f"lower_{key}": nw.col(key).str.to_lowercase() for key in keys}
    theirs = others.select(**lower, their_id="id", their_source=keys[0])
    twins = absent.with_columns(**lower).join(theirs, on=[*lower])
    twins = twins.select("source", "id", "their_source", "their_id")
    for source, id, their_source, their_id in examples(engine, twins):
        if row_count(engine, distinct(theirs.select(*lower))) == row_count(engine, others):
            meant = record_name(their_source if keys[1:] else source, their_id)
            raise InputError(
                f"{truth} has the record {record_name(source, id)}, where {name} has {meant}."
                "\nWrite ids and sources exactly as in the records, also in upper and lower case."
            )


@dataclass(frozen=True)
class Sampled:
    """One reading of the truth, which all systems share."""

    inputs: Inputs
    draw: EntityDraw
    numbers: dict[str | None, int]  # of the entities, as `Partners` has them
    groupings: Sequence[Grouping]

    @classmethod
    def of(cls, inputs: Inputs, known: Frame, records: int, groupings: Sequence[Grouping]) -> Self:
        """`known` has the `entity` of some of all the `records`."""
        assert inputs.design
        labelled = sorted(tally(inputs.engine, known.drop_nulls("entity"), "entity"))
        names, sizes = zip(*labelled, strict=True)
        stated, resolution = inputs.stated, inputs.resolution
        most = stated.max_entity
        if most is not None and (most := whole_count(option("max_entity"), most)) < max(sizes):
            raise InputError(
                f"{option('max_entity', most)}, but the sample has an entity of "
                f"{max(sizes):,} records."
            )
        unsure = resolution.unsure + resolution.passed_over if resolution else 0
        is_scaled = stated.totals != "sample"
        draw = EntityDraw(inputs.design, np.array(sizes), records, most, unsure, is_scaled)
        return cls(
            inputs, draw, {name: at - 1 for at, name in enumerate([None, *names])}, groupings
        )

    def described(self, pairs: Partners, name: str) -> EntitySample:
        """How far the sample reaches into a system's `pairs`, unless it cannot be one of them."""
        inputs = self.inputs
        is_in_doubt = not (inputs.resolution or inputs.stated.totals)  # we did not draw it
        if is_in_doubt and (found := self.draw.contradiction(pairs)):
            stratum, implied, known = found
            partners = stratum if stratum < 2 else f"{2 ** (stratum - 1):,} to {2**stratum - 1:,}"
            raise InputError(
                f"The truth does not look like a sample of the records of {name}. Weighted, it "
                f"stands for {implied:,} records whose predicted partners number {partners}, where "
                f"there are {known:,}.\nIf it was drawn from other records, such as a larger file, "
                f"give {option('totals', 'sample')} for plain weighted estimates. If it was drawn "
                f"from these, check {option('sample')} and {option('records')}, and then give "
                f"{option('totals', 'known')}."
            )
        return EntitySample.of(self.draw, pairs, inputs.resolution)


class SampledSystem(ABC):
    """One system's predicted matches, as one reading of the truth sees them."""

    sampled: Sampled

    @abstractmethod
    def in_groups(self, grouping: Grouping) -> Iterator[tuple[str, Partners, Estimates]]:
        """Each group's name, pairs and estimates."""

    @abstractmethod
    def split(self, other: Self) -> Iterable[Partners]:
        """The pairs of both systems, of this one alone and of the other alone."""


def spanning(readings: Iterable[Estimates]) -> Estimates:
    """The first reading's values, in intervals that hold those of all."""
    found = list(readings)
    spanned = {}
    for name in found[0]:
        values, lows, highs = np.array([each[name] for each in found]).T
        spanned[name] = Bounded(
            *map(float, (values[0], np.fmin.reduce(lows), np.fmax.reduce(highs)))
        )
    return spanned


def estimate_groups(readings: Sequence[SampledSystem]) -> tuple[GroupEstimate, ...]:
    groups = defaultdict[Any, list[Any]](list)
    for system in readings:
        for by in system.sampled.groupings:
            for name, pairs, estimates in system.in_groups(by):
                seen = pairs.entity[(pairs.entity >= 0) & (pairs.predicted + pairs.missed > 0)]
                groups[by.column, by.by_missing, name].append((len(set(seen)), estimates))
    return tuple(
        GroupEstimate(
            column=column,
            by_missing=by_missing,
            group=name,
            entities=found[0][0],
            estimates=spanning(estimates for _, estimates in found),
        )
        for (column, by_missing, name), found in groups.items()
    )


def estimate_differences(
    systems: Sequence[Sequence[SampledSystem]], own: Sequence[Estimates], beta: float = 1
) -> tuple[Difference, ...]:
    """Each system has its readings, and its `own` estimates.

    A difference is that of the two estimates, so that the tables agree. Its interval comes from the
    pairs on which the systems differ, and is stretched to hold it.
    """
    found = []
    for one, other in combinations(range(len(systems)), 2):
        gaps = spanning(
            first.sampled.draw.differences(*first.split(second), beta=beta)
            for first, second in zip(systems[one], systems[other], strict=True)
        )
        for name in filter(own[one].get, gaps):
            gap = own[one][name].value - own[other][name].value
            low, high = min(gaps[name].low, gap), max(gaps[name].high, gap)
            found += [
                Difference(
                    system=one, against=other, measure=name, difference=gap, low=low, high=high
                ),
                Difference(
                    system=other, against=one, measure=name, difference=-gap, low=-high, high=-low
                ),
            ]
    return tuple(found)
