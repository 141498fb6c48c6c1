"""Predicted clusters against a sample of whole entities. Their pairs are never listed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np

from matchgauge.display.estimates import Estimates
from matchgauge.display.groups import MISSING, MIXED
from matchgauge.formulas import Partners
from matchgauge.linkage.exact.groups import Grouping
from matchgauge.linkage.results.entity_estimates import ClusterEstimate
from matchgauge.linkage.sampled.entities import Sampled, SampledSystem, estimate_groups, spanning
from matchgauge.tables.engines import Frame

_FIELDS = {"group", "valued"}  # what two records may share, other than a cluster


@dataclass(frozen=True)
class SampledClusters(SampledSystem):
    sampled: Sampled
    records: Frame  # with their `entity`
    beside: Callable[[Frame], Frame]  # adds its `cluster` to each of the truth's records

    def whole(self) -> tuple[Partners, Estimates]:
        draw = self.sampled.draw
        _, rows, [counts] = self._counted(self.beside(self.records), ["cluster"])
        pairs = draw.with_all_records(Partners(*rows, *counts))
        ways = {"pairwise": draw.pairwise(pairs), "b_cubed": draw.b_cubed(pairs)}
        return pairs, {f"{way}.{k}": v for way, found in ways.items() for k, v in found.items()}

    def in_groups(self, grouping: Grouping) -> Iterator[tuple[str, Partners, Estimates]]:
        members = self.beside(grouping.truth.records)
        members = members.with_columns(valued=nw.when(~nw.col("group").is_null()).then(1))
        ways = ["cluster"], ["cluster", "valued"], ["cluster", "group"]
        values, rows, (every, valued, own) = self._counted(members, *ways)
        draw, across = self.sampled.draw, {MISSING: every - valued, MIXED: valued - own}
        for name in grouping.matches:
            has_value = values == name
            pairs = Partners(*rows, *across.get(name, own))
            pairs = pairs if name in across else pairs.where(has_value)
            found = draw.pairwise(pairs)
            if has_value.any() and rows[1].sum() == draw.records:  # it needs every record's group
                b_cubed = draw.b_cubed(Partners(*rows, *every).where(has_value))
                found |= {f"b_cubed.{key}": each for key, each in b_cubed.items()}
            yield name, pairs, found

    def split(self, other: Self) -> list[Partners]:
        members = self.beside(other.beside(self.records).rename({"cluster": "other"}))
        ways = ["cluster"], ["other"], ["cluster", "other"]
        _, rows, (ours, theirs, shared) = self._counted(members, *ways)
        both, first, second = (
            Partners(*rows, *c) for c in (shared, ours - shared, theirs - shared)
        )
        return [both._replace(missed=both.missed - first.right - second.right), first, second]

    def _counted(self, members: Frame, *ways: Sequence[str]) -> tuple[Any, Any, Any]:
        """Rows of records that are alike: their group, their entity and number, and their counts.

        For each way, the counts are those of `Partners`, of the records that agree on its keys.
        """
        engine, records = self.sampled.inputs.engine, nw.col("records")
        is_blank = nw.col("entity").is_null().cast(nw.Int64)

        def others(keys: Sequence[str], counted: Any = 1) -> nw.Expr:
            lacks = nw.any_horizontal(nw.col(keys).is_null(), ignore_nulls=True)
            return nw.when(lacks).then(0).otherwise((records * counted).sum().over(keys) - counted)

        counts = []
        for keys in ways:
            right, true = (others([*each, "entity"]) for each in (keys, _FIELDS & {*keys}))
            counts += [others(keys), others(keys, is_blank) + right, right, true - right, nw.lit(0)]
        named = {f"count{at}": each.cast(nw.Int64) for at, each in enumerate(counts)}
        keys = sorted({key for keys in ways for key in keys})
        cells = members.group_by("entity", *keys).agg(records=nw.len())
        group = nw.col("group").fill_null(MISSING) if "group" in keys else nw.lit("")
        alike = cells.select("entity", "records", group=group, **named)
        alike = alike.group_by("entity", "group", *named).agg(records.sum().cast(nw.Int64))
        entities, values, *found, sizes = zip(*engine.rows(alike.sort(alike.columns)), strict=True)
        rows = np.array([[self.sampled.numbers[name] for name in entities], sizes])
        return np.array(values, object), rows, np.reshape(found, (len(ways), 5, -1))


def estimate_from_clusters(
    readings: Sequence[SampledClusters], name: str, **described: Any
) -> ClusterEstimate:
    (pairs, *_), estimates = zip(*(each.whole() for each in readings), strict=True)
    size = pairs.predicted + 1
    return ClusterEstimate(
        name=name,
        sample=readings[0].sampled.described(pairs, name),
        estimates=spanning(estimates),
        predicted_matches=pairs.pairs,
        predicted={
            "clusters": round((pairs.records / size).sum()),
            "singletons": int(pairs.records[size == 1].sum()),
            "largest": int(size.max()),
        },
        groups=estimate_groups(readings),
        **described,
    )
