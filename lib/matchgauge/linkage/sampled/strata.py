"""Candidate pairs in strata, and the draw from them. No truth is needed.

Chance comes from hashes of the ids, so a draw is the same in any row order and on any engine.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from matchgauge import formulas
from matchgauge.errors import InputError, option
from matchgauge.formulas import Counts, Floats, Mode
from matchgauge.linkage.inputs.pairs import (
    ACCEPTED,
    SIDES,
    JoinedPairs,
    Kind,
    PairTable,
    explain_fault,
    kind_of_row,
    lacks_partner,
)
from matchgauge.tables.engines import Engine, Frame, joined, tally, without_repeats
from matchgauge.tables.ids import check_ids

_PRIME, _OTHER_PRIME = 1_073_741_789, 1_073_741_783  # below 2**30, so that products fit
_SCORES_FETCHED = 200_000  # from the top, and as many from the rest


def _chance(first: int = 1, second: int = 1) -> nw.Expr:
    """A number below `_PRIME` for each pair, which two seeds scramble."""
    code = nw.col("code")
    return (code % _PRIME + first) * (code % _OTHER_PRIME + second) % _PRIME


@dataclass(frozen=True)
class Candidates:
    """Each pair once: its `score`, of how many of its records it is the `best_of`, and a `code`.

    A record has a `hash` of 60 bits. A pair's code is the sum of two, of which one is `left`.
    """

    engine: Engine
    given: PairTable
    records: Frame
    frame: Frame
    size: int
    untidy: dict[str, int]
    is_linking: bool  # whether only the pairs between sources count

    @classmethod
    def of(cls, engine: Engine, pairs: PairTable, mode: Mode | None) -> Candidates:
        if mode == "link" and not pairs.has_sources:
            pairs = pairs.between(*SIDES)
        rows, space = _sorted_out(engine, pairs), mode or "both"
        usable, used = rows.of_kind(Kind.USABLE, space), rows.count(Kind.USABLE, mode=space)
        records = _with_best_score(engine, usable, pairs.keys)
        check_ids(engine, records, "id", pairs.table.name)
        usable = joined(usable, records, pairs.keys, SIDES)
        one, other = ((nw.col(f"{side}_best") == nw.col("score")).cast(nw.Int8) for side in SIDES)
        code = nw.col("left_hash") + nw.col("right_hash")
        coded = usable.select("score", code=code, left="left_hash", best_of=one + other)
        coded = engine.store(coded, "Ranking each record's pairs").with_columns(least_left="left")
        merging = nw.col("score", "best_of", "left").max(), nw.col("least_left").min()
        merged = without_repeats(
            engine, coded, ["code"], used, lambda frame: frame.group_by("code").agg(merging)
        )
        orders = merged.select(in_both_orders=nw.col("least_left") != nw.col("left"))
        in_both_orders = dict(tally(engine, orders, "in_both_orders"))
        size, selves = sum(in_both_orders.values()), rows.count(Kind.SELF)
        if mode is None and not pairs.has_sources and (selves or True in in_both_orders):
            raise InputError(
                f"{pairs.table.name} pairs an id with itself, or has a pair in both orders.\nGive "
                f"{option('mode', 'link')} if left and right ids are of two sources, or "
                f"{option('mode', 'dedupe')} if they are of one."
            )
        if not size:
            in_mode = f" in mode {mode}" if mode else ""
            raise InputError(f"{pairs.table.name} has no pairs{in_mode}.")
        untidy = {
            "repeated_pairs": used - size,
            "self_pairs": selves,
            "pairs_outside_mode": rows.count(Kind.USABLE) - used,
            "rows_without_partner": rows.count(Kind.NO_PARTNER),
        }
        is_linking = mode == "link" or not (mode or rows.count(Kind.USABLE, mode="dedupe"))
        return cls(engine, pairs, records, merged.drop("least_left"), size, untidy, is_linking)

    @cached_property
    def ranking(self) -> tuple[Floats, Floats]:
        """The falling scores and the pairs at each; far from the top, of a thinned sample."""
        step = math.ceil(self.size / _SCORES_FETCHED)
        thinned, sampled = self._by_score(_chance() % step == 0)
        # Sorting out the top is slow. The sample shows where it ends, with a wide margin.
        floor = _score_at_rank(thinned, sampled, 2 * _SCORES_FETCHED / step + 100)
        top, pairs = self._by_score(nw.col("score") >= floor)
        lowest = max(floor, _score_at_rank(top, pairs, _SCORES_FETCHED))
        is_top, is_rest = top >= lowest, thinned < lowest
        return (
            np.concatenate([top[is_top], thinned[is_rest]]),
            np.concatenate([pairs[is_top], sampled[is_rest] * step], dtype=float),
        )

    def _by_score(self, is_kept: nw.Expr) -> tuple[Floats, Counts]:
        """The falling scores of some of the pairs, and how many have each."""
        counts = self.frame.filter(is_kept).group_by("score").agg(pairs=nw.len())
        found = self.engine.arrays(counts.sort("score", descending=True))
        return found["score"], found["pairs"]

    def usual_floor(self, threshold: float) -> float:
        """That of `formulas.usual_floor`, rounded down as far as it takes in no other score."""
        scores, pairs = self.ranking
        floor = formulas.usual_floor(scores, pairs, threshold)
        if floor == threshold or not math.isfinite(floor):
            return floor
        lower = scores[scores < floor].max(initial=-math.inf)
        shorter = (Context(digits, ROUND_FLOOR).create_decimal(repr(floor)) for digits in count(3))
        return next(each for each in map(float, shorter) if each > lower)

    def closed_pairs(self, threshold: float) -> int:
        """How many pairs lie within the clusters that the accepted pairs connect."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        accepted = self.frame.filter(nw.col("score") >= threshold)
        accepted = accepted.select("left", right=nw.col("code") - nw.col("left"))
        for side in SIDES if self.is_linking else ():
            source = {side: nw.col("hash"), f"{side}_in": nw.col("hash").min().over("source")}
            accepted = accepted.join(self.records.select(**source), on=side)
        found = self.engine.arrays(accepted)
        hashes = np.r_[found["left"], found["right"]]
        _, first, record = np.unique(hashes, return_index=True, return_inverse=True)
        links = np.ones(record.size // 2, bool), tuple(record.reshape(2, -1))
        cluster = connected_components(coo_array(links, (first.size,) * 2), directed=False)[1]
        pairs = _pairs_alike(cluster)
        if self.is_linking:
            source_of = np.r_[found["left_in"], found["right_in"]][first]
            pairs -= _pairs_alike(
                np.unique(source_of, return_inverse=True)[1] * first.size + cluster
            )
        return pairs

    def ids(self, frame: Frame) -> dict[int, dict[str, str]]:
        """For a few rows of `frame`, by code: `left_id`, `right_id` and perhaps their sources."""
        frame = frame.with_columns(right=nw.col("code") - nw.col("left"))
        for side in SIDES:
            named = {f"{side}_{key}": key for key in self.given.keys}
            frame = frame.join(self.records.select(**named, **{side: "hash"}), on=side)
        names = [f"{side}_{key}" for side in SIDES for key in self.given.keys]
        rows = self.engine.rows(frame.select("code", *names))
        return {code: dict(zip(names, ids, strict=True)) for code, *ids in rows}


def _pairs_alike(values: NDArray[Any]) -> int:
    sizes = np.unique(values, return_counts=True)[1]
    return int(sizes @ (sizes - 1)) // 2


def _sorted_out(engine: Engine, pairs: PairTable) -> JoinedPairs:
    """The rows with their ids, and the kind of each. A missing score or source is refused."""
    frame = pairs.frame
    if ACCEPTED in frame.columns:
        frame = frame.with_columns(score=nw.col(ACCEPTED).cast(nw.Float64))
    within = nw.col("left_source") == nw.col("right_source") if pairs.has_sources else nw.lit(True)
    is_self = within & (nw.col("left_id") == nw.col("right_id"))
    is_faulty = within.is_null() | nw.col("score").is_null()
    kind = kind_of_row(lacks_partner(), is_faulty, is_self, nw.lit(int(Kind.USABLE)))
    frame = frame.with_columns(within=within, kind=kind)
    if pairs.is_streamed or not pairs.table.file:  # it is scanned four times
        frame = engine.store(frame, "Reading")
    rows = JoinedPairs.counted(engine, pairs, frame)
    if rows.count(Kind.FAULTY):
        explain_fault(engine, pairs, pairs.records(), pairs.table.name)
    return rows


def _with_best_score(engine: Engine, pairs: Frame, keys: Sequence[str]) -> Frame:
    """Each record once, with the `best` score of its pairs and the `hash` of its keys."""
    sides = (pairs.select("score", **{key: f"{side}_{key}" for key in keys}) for side in SIDES)
    records = nw.concat(sides).group_by(keys).agg(best=nw.col("score").max())
    records = records.with_columns(hash=nw.concat_str(keys, separator="\x1f"))
    return engine.store(engine.hashed(records, "hash"), "Finding each record's best pair")


def _score_at_rank(scores: Floats, pairs: Counts, rank: float) -> float:
    """The score of the pair at this rank from the top, or −∞ if there are fewer pairs."""
    reached = scores[pairs.cumsum() >= rank]
    return float(reached[0]) if reached.size else -math.inf


class Design(NamedTuple):
    """What a sheet was drawn for, as scores. Sheets of version 0.2.0 have no floor."""

    threshold: float
    floor: float | None


@dataclass(frozen=True)
class PairStrata:
    """The candidates with their `stratum`, and arrays with an entry for each that has pairs.

    The strata are in the order in which a zone is sampled: by `best_of`, then by falling score.
    """

    candidates: Candidates
    frame: Frame
    stratum: Counts
    best_of: Counts
    size: Counts
    lowest: Floats  # the lowest score of its band
    probability: Floats  # the sum over its pairs
    checksum: Counts

    @classmethod
    def of(
        cls,
        candidates: Candidates,
        drawn_at: Sequence[float],
        cuts: Sequence[float],
        probability: nw.Expr | None = None,
    ) -> PairStrata:
        """The bands of each threshold in `drawn_at`, split further at the `cuts`.

        The strata of earlier draws are only ever split, so that each sample stays random.
        """
        edges = np.union1d(formulas.score_bands(*candidates.ranking, drawn_at), cuts)[::-1]
        band = _stepwise("score", edges.tolist(), range(edges.size))
        frame = candidates.frame.with_columns(
            stratum=nw.col("best_of").cast(nw.Int32) * edges.size + band
        )
        summed = frame.with_columns(
            probability=nw.lit(0.0) if probability is None else probability,
            checksum=_chance() % 2**16,
        )
        totals = summed.group_by("stratum").agg(
            nw.col("probability", "checksum").sum(), nw.col("score").min(), size=nw.len()
        )
        names = "stratum", "size", "score", "probability", "checksum"
        rows = sorted(candidates.engine.rows(totals.select(names)))
        stratum, size, least, expected, checksum = map(np.array, zip(*rows, strict=True))
        best_of, bands = np.divmod(stratum, edges.size)
        lowest = np.array([least[bands == each].min() for each in bands])
        return cls(candidates, frame, stratum, best_of, size, lowest, expected, checksum)

    @property
    def engine(self) -> Engine:
        return self.candidates.engine

    def zones(self, designs: Iterable[Design], by_score: bool = False) -> Counts:
        """The groups of strata within which all these draws gave every pair the same chance.

        `by_score` adds labels from elsewhere, whose chance may have differed from band to band.
        """
        keys: list[Any] = [self.lowest if by_score else 0 * self.size]
        for threshold, floor in designs:
            if floor is None:
                return np.arange(self.size.size)
            edges = formulas.score_bands(*self.candidates.ranking, [threshold])
            keys.append(formulas.sampling_zones(self.lowest, self.best_of, edges, threshold, floor))
        return np.unique(keys, axis=1, return_inverse=True)[1].ravel()

    def fingerprint(self, design: Design) -> str:
        """Four digits that depend on the pairs, and four on how their scores order them."""
        sides = sum(self.lowest >= cut for cut in design if cut is not None)
        ordered = self.checksum @ (self.best_of + 3 * sides)
        return f"{self.checksum.sum() % 65521:04x}{ordered % 65521:04x}"

    def find(self, codes: Iterable[int]) -> Frame:
        # No pair has the code -1. It spares the engines a table with no rows.
        listed = self.engine.from_arrays({"code": np.array([-1, *codes], np.int64)})
        return self.frame.join(listed, on="code", how="semi")

    def places(self, codes: Iterable[int]) -> dict[int, int]:
        """For those of the codes that are candidates, where in the arrays their stratum is."""
        at = {stratum: place for place, stratum in enumerate(self.stratum.tolist())}
        rows = self.engine.rows(self.find(codes).select("code", "stratum"))
        return {code: at[stratum] for code, stratum in rows}

    def draw(self, wanted: Counts, earlier: set[int], rng: np.random.Generator) -> list[int]:
        """The codes of so many more pairs from each stratum, shuffled."""
        chance = _chance(*map(int, rng.integers(_PRIME, size=2)))
        codes: list[int] = []
        needed = dict(zip(self.stratum.tolist(), wanted.tolist(), strict=True))
        shares = (1.5 * wanted + 20) / self.size * (wanted > 0)
        while any(needed.values()):  # nearly always once
            limit = (shares.clip(max=1) * _PRIME).astype(np.int64)
            limits = self.engine.from_arrays({"stratum": self.stratum, "limit": limit})
            few = self.frame.join(limits, on="stratum").filter(chance < nw.col("limit"))
            few = few.select("stratum", "code", chance=chance)
            for stratum, code, _ in sorted(self.engine.rows(few), key=lambda row: row[::-1]):
                if needed[stratum] and code not in earlier:
                    codes.append(code)
                    needed[stratum] -= 1
            earlier, shares = earlier | set(codes), shares * 4 * np.sign([*needed.values()])
        return [codes[at] for at in rng.permutation(len(codes))]


def _stepwise(name: str, edges: list[float], values: Sequence[int]) -> Any:
    """The value for the first of the falling `edges` that a column reaches, by binary search."""
    if not (half := len(edges) // 2):
        return nw.lit(values[0], nw.Int32)
    higher = _stepwise(name, edges[:half], values[:half])
    lower = _stepwise(name, edges[half:], values[half:])
    return nw.when(nw.col(name) >= edges[half - 1]).then(higher).otherwise(lower)
