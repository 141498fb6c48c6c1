"""Counting every record pair by its score, in bounded memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from matchgauge.allpairs.comparisons import (
    MISSING,
    SIMILARITIES,
    Agreements,
    Codes,
    Positions,
    TextComparison,
    outcome_units,
    window_agreements,
)
from matchgauge.allpairs.kernel import Layout, count_tile, group
from matchgauge.allpairs.model import UNITS_PER_WEIGHT, Model
from matchgauge.allpairs.records import CodedRecords

Task = TypeVar("Task")
Answer = TypeVar("Answer")
Tile = tuple[int, int, int, int]  # top, bottom, left, right

# A tile's scores stay in the processor's cache, and Ctrl-C waits for one tile at most.
TILE_ROWS, TILE_COLUMNS = 2_048, 32_768
MAX_AGREEMENTS = 12_000_000  # pairs of similar texts held at once, at about 50 bytes each
_PAIRS_PER_COMPARISON = 20  # scored in the time that two short texts take; for the progress bar
_WAITING_PER_THREAD = 4


class Tally(NamedTuple):
    """Counts of pairs. In each array, row 0 counts all pairs and row 1 the true ones."""

    every: NDArray[np.int64]  # by score
    blocked: NDArray[np.int64]  # by score, of the pairs that agree on a blocking key
    keys: NDArray[np.int64]  # by blocking key, of the pairs that agree on it


@dataclass(frozen=True)
class Scale:
    """The histograms' bins: as few as the model allows, yet one for every possible sum."""

    scores: NDArray[np.float64]  # of each bin
    weights: list[NDArray[np.int32]]  # per field, each outcome in bins above the field's lowest
    keys: int

    @classmethod
    def of(cls, model: Model) -> Scale:
        units = [outcome_units(field) for field in model.fields]
        above = [weights - weights.min() for weights in units]
        step = int(np.gcd.reduce(np.concatenate(above))) or 1
        lowest, highest = sum(map(min, units)), sum(map(max, units))
        scores = np.arange(lowest, highest + 1, step) / UNITS_PER_WEIGHT
        return cls(scores, [weights // step for weights in above], len(model.blocking))

    def empty_tally(self) -> Tally:
        widths = (len(self.scores), len(self.scores), self.keys)
        return Tally(*(np.zeros((2, width), dtype=np.int64) for width in widths))


class PairCounter:
    """Sums the pairs of the records that it is given into `tally`, by the bins of `scale`.

    `advance` is told of progress, in record pairs.
    """

    def __init__(self, model: Model, threads: int, advance: Callable[[float], None]) -> None:
        self.model, self.threads, self.advance = model, threads, advance
        self.scale = Scale.of(model)
        self.tally = self.scale.empty_tally()

    def add(self, records: CodedRecords) -> None:
        """Count every pair of these records, in parts if too many of their texts are similar."""
        if not records.pair_count:
            return
        texts = {
            index: TextComparison.of(field, records.fields[index], records.sides)
            for index, field in enumerate(self.model.fields)
            if field.compare in SIMILARITIES
        }
        effort = _PAIRS_PER_COMPARISON * sum(field.effort for field in texts.values())
        pace = records.pair_count / (records.pair_count + effort)
        agreements = self._agreements(records, texts, pace)
        held = {index: sum(map(len, agreements[index])) for index in texts}
        if sum(held.values()) > MAX_AGREEMENTS:
            agreements.clear()
            for sides in _halves(records, max(held, key=held.__getitem__)):
                self.add(records.take(*sides))
            return
        for tally in _count_in_tiles(records, agreements, self.scale, self.threads):
            for counts, more in zip(self.tally, tally, strict=True):
                counts += more
            self.advance(int(tally.every[0].sum()) * pace)

    def _agreements(
        self, records: CodedRecords, texts: dict[int, TextComparison], pace: float
    ) -> list[list[Agreements]]:
        """Each field's agreements, in pieces. It stops once too many texts are similar."""
        fields = zip(self.model.fields, records.fields, self.scale.weights, strict=True)
        pieces = [
            [] if field.compare in SIMILARITIES else [window_agreements(field, column, weights)]
            for field, column, weights in fields
        ]
        held, progress = 0, 0.0
        for index, comparison in texts.items():
            compare = partial(comparison.agreements, self.scale.weights[index])
            for piece, effort in on_threads(compare, comparison.blocks(), self.threads):
                pieces[index].append(piece)
                held += len(piece)
                if held > MAX_AGREEMENTS:
                    self.advance(-progress)
                    return pieces
                progress += (step := effort * _PAIRS_PER_COMPARISON * pace)
                self.advance(step)
        return pieces


def _halves(records: CodedRecords, field: int) -> list[list[Positions]]:
    """Smaller jobs that hold each pair once. They share few values of the field that is named."""
    codes = records.fields[field].codes
    *smaller, larger = sorted(records.sides, key=len)
    low, high = np.array_split(larger[np.argsort(codes[larger])], 2)
    return [[*smaller, low], [*smaller, high]] if smaller else [[low], [high], [low, high]]


def _count_in_tiles(
    records: CodedRecords, agreements: list[list[Agreements]], scale: Scale, threads: int
) -> Iterator[Tally]:
    """A tally for each tile. `agreements` is used up, to free its memory."""
    layout = _lay_out(_alike_together(records), agreements, scale)

    def count(tile: Tile) -> Tally:
        tally = scale.empty_tally()
        count_tile(layout, *tile, tally)
        return tally

    count((0, 0, 0, 0))  # compiles in this thread, which Ctrl-C can interrupt
    return on_threads(count, _tiles(records.sizes), threads)


def _lay_out(records: CodedRecords, agreements: list[list[Agreements]], scale: Scale) -> Layout:
    def grouped(codes: NDArray[Any], code_count: int) -> tuple[Codes, NDArray[np.uint32]]:
        return group(codes.astype(np.int32)[None, :], int(code_count))

    weights = scale.weights
    codes = np.stack([*(field.codes for field in records.fields), *records.keys, records.entity])
    ends = np.cumsum(codes.max(axis=1) + 1)
    starts = np.concatenate([[0], ends[:-1]]).astype(np.int32)
    np.add(codes, starts[:, None], out=codes, where=codes != MISSING)
    for start, pieces in zip(starts, agreements, strict=False):
        for piece in pieces:
            piece[:, :3] += start
    runs = np.concatenate([np.empty((0, 4), np.int32), *chain.from_iterable(agreements)])
    agreements.clear()  # frees the pieces before the runs are copied once more
    first_run, order = grouped(runs[:, 0], ends[-1])
    first_partner, pair_order = grouped(records.true_pairs[:, 0], codes.shape[1])
    return Layout(
        codes=codes,
        code_count=int(ends[-1]),
        first_run=first_run,
        runs=np.ascontiguousarray(runs[order, 1:]),
        presence=np.array([field[-2] - field[-1] for field in weights], dtype=np.int32),
        empty_score=sum(int(field[-1]) for field in weights),
        bins=len(scale.scores),
        first_partner=first_partner,
        partners=records.true_pairs[pair_order, 1].astype(np.int32),
    )


def _alike_together(records: CodedRecords) -> CodedRecords:
    """Sort by the fields that agree most often: the kernel pays for them whenever they change."""

    def agreeing_pairs(codes: Codes) -> int:
        return int(np.square(np.bincount(codes[codes != MISSING])).sum())

    columns = np.stack(sorted((field.codes for field in records.fields), key=agreeing_pairs))
    return records.take(*(side[np.lexsort(columns[:, side])] for side in records.sides))


def _tiles(sizes: tuple[int, ...]) -> Iterator[Tile]:
    rows, end = sizes[0], sum(sizes)
    for top in range(0, rows, TILE_ROWS):
        first_column = rows if len(sizes) == 2 else top
        for left in range(first_column, end, TILE_COLUMNS):
            yield top, min(top + TILE_ROWS, rows), left, min(left + TILE_COLUMNS, end)


def on_threads(
    work: Callable[[Task], Answer], tasks: Iterable[Task], threads: int
) -> Iterator[Answer]:
    """Like `map`, but with few tasks taken ahead: answers do not pile up, and Ctrl-C is quick."""
    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[Answer]] = deque()
    try:
        for task in tasks:
            waiting.append(pool.submit(work, task))
            if len(waiting) >= _WAITING_PER_THREAD * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
