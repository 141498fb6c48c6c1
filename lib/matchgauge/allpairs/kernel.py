"""The compiled loop that scores a tile of record pairs into histograms.

It holds one running score per record in the tile's columns, against the record of the current
row. Moving to the next row changes only the fields in which the two rows differ, and for those
only the columns that agree with the old or the new value. What is left per pair is little more
than one increment of a histogram.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from matchgauge.allpairs.comparisons import MISSING
from matchgauge.linkage.exact.compiling import compiled

Integers = NDArray[np.int32]
Histograms = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]  # as in a `Tally`
# Most pairs have one of a few scores. Separate counters keep increments from waiting in line.
_LANES = 4


class Layout(NamedTuple):
    """Records as the kernel reads them. Scores and weights are in bins of the histogram."""

    codes: Integers  # a row per field, then per blocking key, then the entity; no two share a code
    code_count: int
    first_run: Integers  # a field's code has the runs first_run[code]:first_run[code + 1]
    runs: Integers  # rows of (start, stop, gain): codes start:stop weigh `gain` above disagreement
    presence: Integers  # per field, the weight of disagreement above that of a missing value
    empty_score: int  # of a pair in which every value is missing
    bins: int
    first_partner: Integers  # record i has true pairs with partners[first_partner[i]:...[i + 1]]
    partners: Integers


@register_jitable
def _group(codes: Integers, code_count: int) -> tuple[Integers, NDArray[np.uint32]]:
    """A counting sort: the columns that hold a code are members[first[code]:first[code + 1]]."""
    first = np.zeros(code_count + 2, dtype=np.int32)
    for row in codes:
        for code in row:
            if code != MISSING:
                first[code + 2] += 1
    for code in range(code_count):
        first[code + 2] += first[code + 1]
    members = np.empty(first[-1], dtype=np.uint32)
    for row in codes:
        for column, code in enumerate(row):
            if code != MISSING:
                members[first[code + 1]] = column
                first[code + 1] += 1
    return first[:-1], members


group = compiled(_group)  # for callers in Python


@compiled
def count_tile(
    layout: Layout, top: int, bottom: int, left: int, right: int, tally: Histograms
) -> None:
    """Add to `tally` each pair i < j with top ≤ i < bottom and left ≤ j < right."""
    every, blocked, by_key = tally
    codes, fields = layout.codes, len(layout.presence)
    keys = len(codes) - fields - 1
    first, members = _group(codes[:, left:right], layout.code_count)
    scores = np.full(right - left, layout.empty_score, dtype=np.uint32)
    held = np.full(fields, MISSING, dtype=np.int32)
    agreeing = np.zeros(right - left, dtype=np.uint16)  # a bit per blocking key
    lanes = np.zeros(_LANES * layout.bins, dtype=np.uint32)

    for i in range(top, min(bottom, right - 1)):
        later = max(i + 1 - left, 0)
        for field in range(fields):
            old, new = held[field], codes[field, i]
            if old == new:
                continue
            held[field] = new
            if old != MISSING:
                _add_runs(scores, layout.runs, layout.first_run, old, -1, first, members)
            if new != MISSING:
                _add_runs(scores, layout.runs, layout.first_run, new, 1, first, members)
            if old == MISSING or new == MISSING:
                gain = layout.presence[field] if old == MISSING else -layout.presence[field]
                _add_where_present(scores, codes[field, left:right], gain)
        _count(scores[later:], lanes)

        for key in range(keys):
            for j in _holding(codes[fields + key, i], first, members):
                if j >= later:
                    by_key[0, key] += 1
                    blocked[0, scores[j]] += agreeing[j] == 0
                    agreeing[j] |= 1 << key
        for j in _holding(codes[-1, i], first, members):
            if j >= later:
                _count_true_pair(scores[j], agreeing[j], tally)
        for partner in layout.partners[layout.first_partner[i] : layout.first_partner[i + 1]]:
            if left <= partner < right:
                _count_true_pair(scores[partner - left], agreeing[partner - left], tally)
        for key in range(keys):
            for j in _holding(codes[fields + key, i], first, members):
                agreeing[j] = 0

    for counter, count in enumerate(lanes):
        every[0, counter // _LANES] += count


@register_jitable
def _holding(code: int, first: Integers, members: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return members[:0] if code == MISSING else members[first[code] : first[code + 1]]


@register_jitable
def _add_runs(
    scores: NDArray[np.uint32],
    runs: Integers,
    first_run: Integers,
    code: int,
    sign: int,
    first: Integers,
    members: NDArray[np.uint32],
) -> None:
    # Unsigned indices spare Numba its check for negative ones.
    for run in range(np.uint32(first_run[code]), np.uint32(first_run[code + 1])):
        start, stop = first[np.uint32(runs[run, 0])], first[np.uint32(runs[run, 1])]
        gain = sign * runs[run, 2]
        for member in range(np.uint32(start), np.uint32(stop)):
            scores[members[member]] += gain


@register_jitable
def _add_where_present(scores: NDArray[np.uint32], codes: Integers, gain: int) -> None:
    for j in range(len(scores)):
        scores[j] += gain * (codes[j] != MISSING)


@register_jitable
def _count(scores: NDArray[np.uint32], lanes: NDArray[np.uint32]) -> None:
    width = np.uint64(_LANES)
    rounds = np.uint64(len(scores)) // width
    for turn in range(rounds):
        for lane in range(width):
            lanes[scores[turn * width + lane] * width + lane] += 1
    for score in scores[rounds * width :]:
        lanes[score * width] += 1


@register_jitable
def _count_true_pair(score: int, agreeing: int, tally: Histograms) -> None:
    every, blocked, by_key = tally
    every[1, score] += 1
    blocked[1, score] += agreeing != 0
    for key in range(by_key.shape[1]):
        by_key[1, key] += agreeing >> key & 1
