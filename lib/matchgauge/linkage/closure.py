"""Pairwise counts after transitive closure, at every threshold, without listing any pair.

Taking the pairs from the highest score down merges clusters one at a time. Lay the records out
so that every cluster, at every step, is a run of neighbours. Two records then come together at
the latest step found between them, and the pairs that a step adds to any group of records follow
from how far its run reaches to the left and to the right.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
_WORTH_COMPILING = 100_000  # below this, Python finishes before Numba has loaded


@dataclass(frozen=True)
class Merges:
    """The history of the clusters. Step `len(scores)` stands for "never"."""

    scores: NDArray[np.float64]  # of the pair that made each step
    parent: Integers
    joined: Integers  # the step at which a record went under its parent
    layout: Integers

    @classmethod
    def of(cls, left: Integers, right: Integers, scores: NDArray[Any], records: int) -> "Merges":
        order = np.argsort(scores)[::-1]
        merging, parent, joined, layout = _run(_merge, left[order], right[order], records)
        return cls(scores[order[merging]], parent, np.minimum(joined, merging.size), layout)

    def among_pairs(self, left: Integers, right: Integers) -> Integers:
        """How many of these pairs each step brings together."""
        return np.bincount(self._steps(left, right), minlength=self.scores.size + 1)[:-1]

    def within_groups(self, group: NDArray[Any]) -> Integers:
        """How many pairs of records with the same `group` each step brings together."""
        members = self.layout[np.argsort(group[self.layout], kind="stable")]
        gaps = self._steps(members[:-1], members[1:])
        gaps[group[members[:-1]] != group[members[1:]]] = self.scores.size
        return _run(_pairs_across, gaps, self.scores.size)  # type: ignore[no-any-return]

    def _steps(self, left: Integers, right: Integers) -> Integers:
        return _run(_meeting_steps, left, right, self.parent, self.joined, self.scores.size)  # type: ignore[no-any-return]


def _run(loop: Callable[..., Any], *arguments: Any) -> Any:
    size = max(np.size(argument) if np.ndim(argument) else argument for argument in arguments)
    return (_compiled(loop) if size >= _WORTH_COMPILING else loop)(*arguments)


@cache
def _compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    from matchgauge.linkage.compiling import compiled

    return compiled(loop)


def _merge(left: Integers, right: Integers, records: int) -> tuple[Integers, ...]:
    """Union by size. Paths are not compressed, so the forest remembers its history."""
    parent, last = np.arange(records), np.arange(records)
    size, following = np.ones(records, np.int64), np.full(records, -1)
    joined, merging = np.full(records, records), np.empty(records, np.int64)
    steps = 0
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
        parent[other], joined[other], merging[steps] = one, steps, pair
        size[one] += size[other]
        following[last[one]] = other
        last[one] = last[other]
        steps += 1
    layout, place = np.empty(records, np.int64), 0
    for root in range(records):
        record = root if parent[root] == root else -1
        while record >= 0:
            layout[place] = record
            record, place = following[record], place + 1
    return merging[:steps], parent, joined, layout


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
