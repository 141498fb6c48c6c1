"""Pairwise counts after transitive closure, at every threshold, without listing any pair.

Taking the pairs from the highest score down merges clusters one at a time. Lay the records out
so that every cluster, at every step, is a run of neighbours. Two records then come together at
the latest step found between them, and the pairs that a step adds to any group of records follow
from how far its run reaches to the left and to the right.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from matchgauge.display.views import Sweep
from matchgauge.errors import InputError, option
from matchgauge.linkage.exact.judged import JudgedPairs
from matchgauge.linkage.inputs.pairs import PAIR
from matchgauge.tables.engines import Engine, Frame

Integers = NDArray[np.int64]
_WORTH_COMPILING = 50_000  # below this, Python finishes before Numba has loaded
_SAMPLED = 16  # one score in so many places the bands


def closed_sweep(pairs: JudgedPairs) -> Sweep:
    """At each threshold, every pair of the comparison space within one cluster is a match."""
    engine, truth = pairs.engine, pairs.truth
    if pairs.most_rows > engine.capacity:
        raise InputError(
            f"Closure holds the {pairs.most_rows:,} pairs in memory, and there is room for "
            f"{engine.capacity:,}. Raise {option('memory')}, or leave out the lowest scores."
        )
    found = engine.arrays(pairs.frame.select(nw.col(PAIR).cast(nw.Int64), "score"))
    source = _groups(engine, truth.records, "source")
    merges = Merges.of(found["low"], found["high"], found["score"], source.size)

    def in_space(group: Integers) -> Integers:
        pooled = merges.within_groups(group)
        if truth.mode != "link":  # when deduplicating, no cluster reaches across sources
            return pooled
        _, in_one_source = np.unique(group * source.size + source, return_inverse=True)
        return pooled - merges.within_groups(in_one_source)

    if truth.true_pairs is None:
        matches = in_space(_groups(engine, truth.records, "entity"))
    else:
        true = engine.arrays(truth.true_pairs.select(nw.col(PAIR).cast(nw.Int64)))
        matches = merges.among_pairs(true["low"], true["high"])
    return truth.sweep(merges.scores, matches, in_space(np.zeros_like(source)) - matches)


def _groups(engine: Engine, records: Frame, column: str) -> Integers:
    """For each record, the lowest record with the same value; itself if it has none."""
    lowest = nw.when(~nw.col(column).is_null()).then(nw.col("record").min().over(column))
    groups = records.select("record", group=lowest.otherwise("record").cast(nw.Int64))
    return engine.arrays(groups.sort("record"))["group"]


@dataclass(frozen=True)
class Merges:
    """The history of the clusters. Step `len(scores)` stands for "never"."""

    scores: NDArray[np.float64]  # of the pair that made each step
    parent: Integers
    joined: Integers  # the step at which a record went under its parent
    layout: Integers

    @classmethod
    def of(cls, left: Integers, right: Integers, scores: NDArray[Any], records: int) -> "Merges":
        parent, size, joined = np.arange(records), np.ones(records, int), np.full(records, records)
        merging, root, offset = [np.empty(0, np.intp)], parent.copy(), np.zeros(records, int)
        for band in score_bands(scores, records):
            # Most low-scored pairs lie within a cluster already, and need not even be sorted.
            band = band[root[left[band]] != root[right[band]]]
            band = band[np.argsort(scores[band])[::-1]]
            steps = sum(map(len, merging))
            found = _run(_merge, left[band], right[band], parent, size, joined, offset, steps)
            merging.append(band[found])
            root, place = _climbed(parent, offset)
        merged = scores[np.concatenate(merging)]
        layout = np.argsort(root * records + place)
        return cls(merged, parent, np.minimum(joined, merged.size), layout)

    def among_pairs(self, left: Integers, right: Integers) -> Integers:
        """How many of these pairs each step brings together."""
        return np.bincount(self._steps(left, right), minlength=self.scores.size + 1)[:-1]

    def within_groups(self, group: Integers) -> Integers:
        """How many pairs of records with the same `group` each step brings together.

        Groups are numbered from 0, and below the number of records.
        """
        size = self.layout.size
        groups, places = np.divmod(np.sort(group[self.layout] * size + np.arange(size)), size)
        members, together = self.layout[places], groups[:-1] == groups[1:]
        gaps = np.full(together.size, self.scores.size)
        gaps[together] = self._steps(members[:-1][together], members[1:][together])
        return _run(_pairs_across, gaps, self.scores.size)  # type: ignore[no-any-return]

    def _steps(self, left: Integers, right: Integers) -> Integers:
        return _run(_meeting_steps, left, right, self.parent, self.joined, self.scores.size)  # type: ignore[no-any-return]


def _run(loop: Callable[..., Any], *arguments: Any) -> Any:
    size = max(map(np.size, arguments))
    return (_compiled(loop) if size >= _WORTH_COMPILING else loop)(*arguments)


@cache
def _compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    from matchgauge.linkage.exact.compiling import compiled

    return compiled(loop)


def score_bands(scores: NDArray[Any], records: int) -> Iterator[NDArray[np.intp]]:
    """The pairs in bands of falling score: about one per two records, then twice as many."""
    sample = np.sort(scores[::_SAMPLED])[::-1]
    above, rank = np.zeros(scores.size, bool), records // (2 * _SAMPLED) + 1
    while rank < sample.size:
        reached = scores >= sample[rank]
        yield np.flatnonzero(reached & ~above)
        above, rank = reached, 2 * rank
    yield np.flatnonzero(~above)


def _climbed(parent: Integers, offset: Integers) -> tuple[Integers, Integers]:
    """Each record's root, and its place in that cluster: the sum of the offsets on the way up."""
    while ((higher := parent[parent]) != parent).any():
        parent, offset = higher, offset + offset[parent]
    return higher, offset


def _merge(
    left: Integers,
    right: Integers,
    parent: Integers,
    size: Integers,
    joined: Integers,
    offset: Integers,
    step: int,
) -> NDArray[np.bool_]:
    """Mark the pairs that join two clusters. Paths are not compressed, to keep the history.

    The smaller cluster is laid out after the larger, whose size is therefore its `offset`.
    """
    merges = np.zeros(left.size, np.bool_)
    for pair in range(left.size):
        one, other = left[pair], right[pair]
        while parent[one] != one:
            one = parent[one]
        while parent[other] != other:
            other = parent[other]
        if one == other:
            continue
        if size[one] < size[other]:
            one, other = other, one
        parent[other], joined[other], offset[other], merges[pair] = one, step, size[one], True
        size[one] += size[other]
        step += 1
    return merges


def _meeting_steps(
    left: Integers, right: Integers, parent: Integers, joined: Integers, never: int
) -> Integers:
    """Climb from both records, always by the earlier link, until they meet."""
    steps = np.empty(left.size, np.int64)
    for pair in range(left.size):
        one, other, step = left[pair], right[pair], 0
        while one != other and step < never:
            if joined[one] > joined[other]:
                one, other = other, one
            one, step = parent[one], joined[one]
        steps[pair] = step
    return steps


def _pairs_across(gaps: Integers, never: int) -> Integers:
    """Each gap joins the records on its two sides, as far as the next later gap each way."""
    pairs, waiting, depth = np.zeros(never + 1, np.int64), np.empty(gaps.size, np.int64), 0
    for place in range(gaps.size + 1):
        while depth and (place == gaps.size or gaps[waiting[depth - 1]] <= gaps[place]):
            depth -= 1
            gap, before = waiting[depth], waiting[depth - 1] if depth else -1
            pairs[gaps[gap]] += (gap - before) * (place - gap)
        if place < gaps.size:
            waiting[depth] = place
            depth += 1
    return pairs[:never]
