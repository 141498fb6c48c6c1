"""Counting every record pair by its score, in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchgauge.linkage.agreements import Agreements, TextComparison, window_agreements
from matchgauge.linkage.coded_records import CodedRecords, Positions
from matchgauge.linkage.comparisons import MISSING, SIMILARITIES, Codes, outcome_units
from matchgauge.linkage.kernel import Job, Tally, count_tile, group
from matchgauge.linkage.model import UNITS_PER_WEIGHT, Model
from matchgauge.linkage.threads import on_threads

MAX_AGREEMENTS = 12_000_000  # pairs of similar texts held at once, at about 50 bytes each
TILE_ROWS, TILE_COLUMNS = 2_048, 32_768
_PAIRS_PER_COMPARISON = 25  # scored in the time that two short texts take; for the progress bar

Tile = tuple[int, int, int, int]


@dataclass(frozen=True)
class Scale:
    """The histogram's bins: as few as the model allows, yet one for every possible sum."""

    scores: NDArray[np.float64]  # of each bin
    weights: list[NDArray[np.int32]]  # per field, each outcome in bins above the field's lowest

    @classmethod
    def of(cls, model: Model) -> Scale:
        units = [outcome_units(field) for field in model.fields]
        above = [weights - weights.min() for weights in units]
        step = int(np.gcd.reduce(np.concatenate(above))) or 1
        lowest, highest = sum(map(min, units)), sum(map(max, units))
        scores = np.arange(lowest, highest + 1, step) / UNITS_PER_WEIGHT
        return cls(scores, [weights // step for weights in above])


class PairCounter:
    """Sums the pairs of the records that it is given into `tally`, by the bins of `scale`.

    `advance` is told of progress, in record pairs.
    """

    def __init__(self, model: Model, threads: int, advance: Callable[[float], None]) -> None:
        self.model, self.threads, self.advance = model, threads, advance
        self.scale = Scale.of(model)
        self.tally = self._empty_tally()

    def add(self, records: CodedRecords) -> None:
        """Count every pair of these records, in parts if too many of their texts are similar."""
        if not records.pair_count:
            return
        texts = {
            index: TextComparison.of(field, records.fields[index], records.sides)
            for index, field in enumerate(self.model.fields)
            if field.compare in SIMILARITIES
        }
        expected = {index: field.expected_agreements() for index, field in texts.items()}
        effort = _PAIRS_PER_COMPARISON * sum(field.effort for field in texts.values())
        pace = records.pair_count / (records.pair_count + effort)
        try:
            if sum(expected.values()) > MAX_AGREEMENTS:
                raise _CrowdedError(max(expected, key=expected.__getitem__))
            job = self._job(_alike_together(records), self._agreements(records, texts, pace))
        except _CrowdedError as crowded:
            parts = _halves(records, crowded.field)
        else:
            self._add_tiles(job, records.sizes, pace)
            return
        for sides in parts:
            self.add(records.take(*sides))

    def _agreements(
        self, records: CodedRecords, texts: dict[int, TextComparison], pace: float
    ) -> list[list[Agreements]]:
        """Each field's agreements, in pieces."""
        pieces: list[list[Agreements]] = []
        held, progress = 0, 0.0
        for index, weights in enumerate(self.scale.weights):
            if index not in texts:
                field = self.model.fields[index]
                pieces.append([window_agreements(field, records.fields[index], weights)])
                continue
            pieces.append([])
            for piece, effort in texts[index].agreements(weights, self.threads):
                pieces[index].append(piece)
                held += len(piece)
                if held > MAX_AGREEMENTS:
                    self.advance(-progress)
                    raise _CrowdedError(index)
                progress += (step := effort * _PAIRS_PER_COMPARISON * pace)
                self.advance(step)
        return pieces

    def _job(self, records: CodedRecords, agreements: list[list[Agreements]]) -> Job:
        weights = self.scale.weights
        codes = np.stack(
            [*(field.codes for field in records.fields), *records.keys, records.entity]
        )
        ends = np.cumsum(codes.max(axis=1) + 1)
        starts = np.concatenate([[0], ends[:-1]]).astype(np.int32)
        np.add(codes, starts[:, None], out=codes, where=codes != MISSING)
        for start, pieces in zip(starts, agreements, strict=False):
            for piece in pieces:
                piece[:, :3] += start
        runs = np.concatenate([np.empty((0, 4), np.int32), *chain.from_iterable(agreements)])
        agreements.clear()  # frees the pieces before the runs are copied once more
        first_run, order = _grouped(runs[:, 0], ends[-1])
        first_partner, pair_order = _grouped(records.true_pairs[:, 0], codes.shape[1])
        return Job(
            codes=codes,
            code_count=int(ends[-1]),
            first_run=first_run,
            runs=np.ascontiguousarray(runs[order, 1:]),
            presence=np.array([field[-2] - field[-1] for field in weights], dtype=np.int32),
            empty_score=sum(int(field[-1]) for field in weights),
            bins=len(self.scale.scores),
            first_partner=first_partner,
            partners=records.true_pairs[pair_order, 1].astype(np.int32),
        )

    def _add_tiles(self, job: Job, sizes: tuple[int, ...], pace: float) -> None:
        def count(tile: Tile) -> Tally:
            tally = self._empty_tally()
            count_tile(job, *tile, tally)
            return tally

        count((0, 0, 0, 0))  # compiles in this thread, which Ctrl-C can interrupt
        for tally in on_threads(count, _tiles(sizes), self.threads):
            for counts, more in zip(self.tally, tally, strict=True):
                counts += more
            self.advance(int(tally.every[0].sum()) * pace)

    def _empty_tally(self) -> Tally:
        widths = (len(self.scale.scores), len(self.scale.scores), len(self.model.blocking))
        return Tally(*(np.zeros((2, width), dtype=np.int64) for width in widths))


class _CrowdedError(Exception):
    """Too many texts are similar to hold at once, above all in this field."""

    def __init__(self, field: int) -> None:
        self.field = field


def _halves(records: CodedRecords, field: int) -> list[list[Positions]]:
    """Smaller jobs that hold each pair once. They share few values of the field that is named."""
    codes = records.fields[field].codes
    *smaller, larger = sorted(records.sides, key=len)
    low, high = np.array_split(larger[np.argsort(codes[larger])], 2)
    return [[*smaller, low], [*smaller, high]] if smaller else [[low], [high], [low, high]]


def _alike_together(records: CodedRecords) -> CodedRecords:
    """Sort by the fields that agree most often: the kernel pays for them whenever they change."""

    def agreeing_pairs(codes: Codes) -> int:
        return int(np.square(np.bincount(codes[codes != MISSING])).sum())

    columns = np.stack(sorted((field.codes for field in records.fields), key=agreeing_pairs))
    return records.take(*(side[np.lexsort(columns[:, side])] for side in records.sides))


def _grouped(codes: NDArray[Any], code_count: int) -> tuple[Codes, NDArray[np.uint32]]:
    return group(codes.astype(np.int32)[None, :], int(code_count))


def _tiles(sizes: tuple[int, ...]) -> Iterator[Tile]:
    rows, end = sizes[0], sum(sizes)
    for top in range(0, rows, TILE_ROWS):
        first_column = rows if len(sizes) == 2 else top
        for left in range(first_column, end, TILE_COLUMNS):
            yield top, min(top + TILE_ROWS, rows), left, min(left + TILE_COLUMNS, end)
