"""Counting by group of records. True pairs and pairs in clusters are never listed."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

import narwhals as nw
import numpy as np

from matchgauge.display.groups import MISSING, MIXED, PRESENT, Group
from matchgauge.errors import InputError, Questions, option
from matchgauge.formulas import Mode, Scores
from matchgauge.linkage.exact.judged import JudgedPairs
from matchgauge.linkage.inputs.fields import Fields
from matchgauge.linkage.inputs.truth import Records, with_fields
from matchgauge.tables.engines import Engine, Frame, distinct, tally

MOST_GROUPS = 1000


@dataclass(frozen=True)
class Grouping:
    """One way to group. Here the truth has only the records that count, each with its `group`."""

    engine: Engine
    column: str
    by_missing: bool
    truth: Records
    matches: dict[str, int]  # the true ones of every group, in the order to show them

    @classmethod
    def of(cls, fields: Fields, truth: Records, name: str, by_missing: bool) -> Grouping:
        """Group by the field `name`, or `by_missing` by whether a record has a value there."""
        engine, asked = fields.engine, option("by_missing" if by_missing else "by")
        remedy = f"{asked}, or give a table of the records that has it as {option('show')}"
        columns = [t.role("group", given=name, remedy=remedy) for t in fields.tables]
        place, group = fields.tables[0].where(columns[0]), nw.col("group")
        records = fields.joined(truth.records, {"group": columns})
        markers = engine.reading.unexplained
        if by_missing:
            present = nw.when(group.is_null() | group.is_in(markers)).then(group)
            records = records.with_columns(group=present.otherwise(nw.lit(PRESENT)))
        first = distinct(records.select("group")).head(MOST_GROUPS + 2)
        found = {value for (value,) in engine.rows(first)}
        if len(found - {None}) > MOST_GROUPS:
            raise InputError(
                f"{place} has more than {MOST_GROUPS:,} values. Group by a coarser column, or give "
                f"{option('by_missing', name)} to group by whether the value is missing."
            )
        # An accent may be part of its letter or follow it. Spark has no function for that.
        composed = {value: normalize("NFC", value) for value in found - {None}}
        if others := [value for value in composed if value != composed[value]]:
            tidied = group.replace_strict(others, [composed[v] for v in others], default=group)
            records = records.with_columns(group=tidied)
        values = set(composed.values())
        with Questions() as questions:
            for marker in sorted(values.intersection(markers)):
                questions.add(engine.reading.ask_about(marker, place))
        for value in sorted(values & {MISSING, MIXED}):
            raise InputError(f"{place}: {value!r} is a name of our own groups. Rename that value.")
        truth = replace(truth, records=records)
        if truth.true_pairs is None:
            true = _pairs_by_group(engine, records, truth.mode, "entity")
        else:
            true = Counter(dict(tally(engine, in_groups(truth, truth.true_pairs), "group")))
        names = sorted(values, key=lambda value: (-true[value], value))
        if len(values) > 1:
            names.append(MIXED)
        if None in found:
            names.append(MISSING)
        return cls(engine, columns[0].name, by_missing, truth, {n: true[n] for n in names})

    def of_pairs(self, pairs: JudgedPairs, lowest_score: float) -> list[Group]:
        """The counts of each group, where a match has at least the `lowest_score`."""
        marked = pairs.frame.with_columns(taken=pairs.is_taken(lowest_score))
        grouped = in_groups(self.truth, marked.filter(nw.col("taken") | nw.col("is_match")))
        rows = tally(self.engine, grouped, "group", "is_match", "taken")
        found = Counter({(name, is_match, taken): n for name, is_match, taken, n in rows})
        groups = []
        for name, true in self.matches.items():
            tp, fp = found[name, True, True], found[name, False, True]
            lost = true - tp - found[name, True, False]
            groups.append(self._group(name, tp, fp, never_compared=lost))
        return groups

    def of_clusters(self, members: Frame, *, has_all: bool) -> list[Group]:
        """`members` has each `record` and its `cluster`. B-cubed needs every record's group."""
        engine, keys = self.engine, ("entity", "cluster")
        records = self.truth.records.join(members.select("record", "cluster"), on="record")
        records = engine.store(records, "Counting by group")
        right = _pairs_by_group(engine, records, "both", *keys)
        predicted = _pairs_by_group(engine, records, "both", "cluster")
        is_alone = nw.col("cluster").is_null()
        sized = records.select(
            nw.col("group").fill_null(MISSING),
            overlap=nw.when(is_alone).then(1).otherwise(nw.len().over(*keys)),
            precision=nw.when(is_alone).then(1).otherwise(nw.len().over("cluster")),
            recall=nw.len().over("entity"),
        )
        sums = defaultdict[str, Any](int)
        for name, overlap, size, true_size, n in sorted(tally(engine, sized, *sized.columns)):
            sums[name] += n * np.array([overlap / size, overlap / true_size, 1])
        scores = {name: Scores(*(s[:2] / s[2]).tolist()) for name, s in sums.items() if has_all}
        return [
            self._group(name, right[name], predicted[name] - right[name], b_cubed=scores.get(name))
            for name in self.matches
        ]

    def _group(self, name: str, tp: int, fp: int, **more: Any) -> Group:
        more |= {"column": self.column, "by_missing": self.by_missing, "group": name}
        return Group(tp=tp, fp=fp, fn=self.matches[name] - tp, **more)


def in_groups(truth: Records, pairs: Frame) -> Frame:
    """Add its `group` to each pair."""
    one, other = nw.col("low_group"), nw.col("high_group")
    group = nw.when(one == other).then(one).otherwise(nw.lit(MIXED))
    group = nw.when(one.is_null() | other.is_null()).then(nw.lit(MISSING)).otherwise(group)
    return with_fields(pairs, truth.records, "group").with_columns(group=group)


def _pairs_by_group(engine: Engine, records: Frame, mode: Mode, *keys: str) -> Counter[str]:
    """The pairs of records that agree on the keys, by the group of the pair."""
    if mode == "link":
        both, within = (_pairs_by_group(engine, records, m, *keys) for m in ("both", "dedupe"))
        return both - within
    keys = (*keys, "source") if mode == "dedupe" else keys
    size, has_value = nw.col("size"), ~nw.col("group").is_null()
    cells = records.drop_nulls(list(keys)).group_by(*keys, "group").agg(size=nw.len())
    cells = cells.with_columns(valued=size * has_value.cast(nw.Int64))
    cells = cells.with_columns(
        every=size.sum().over(*keys), valued=nw.col("valued").sum().over(*keys)
    )
    twice = Counter[str]()  # each pair is met from both its records
    for name, own, valued, every, n in tally(engine, cells, "group", "size", "valued", "every"):
        if name is None:
            twice[MISSING] += n * own * (every - 1)
        else:
            twice.update({name: n * own * (own - 1), MIXED: n * own * (valued - own)})
            twice[MISSING] += n * own * (every - valued)
    return Counter({name: int(pairs) // 2 for name, pairs in twice.items()})
