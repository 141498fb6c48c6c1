"""Candidate pairs in strata, and the draw from them. No truth is needed.

Chance comes from hashes of the ids, so a draw is the same in any row order and on any engine.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from matchgauge import formulas
from matchgauge.errors import InputError, option
from matchgauge.formulas import Counts, Floats, Logits, Mode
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
        return cls(engine, pairs, records, merged.drop("least_left"), size, untidy)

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

    def ids(self, frame: Frame) -> dict[int, dict[str, str]]:
        """For a few rows of `frame`, by code: `left_id`, `right_id` and perhaps their sources."""
        frame = frame.with_columns(right=nw.col("code") - nw.col("left"))
        for side in SIDES:
            named = {f"{side}_{key}": key for key in self.given.keys}
            frame = frame.join(self.records.select(**named, **{side: "hash"}), on=side)
        names = [f"{side}_{key}" for side in SIDES for key in self.given.keys]
        rows = self.engine.rows(frame.select("code", *names))
        return {code: dict(zip(names, ids, strict=True)) for code, *ids in rows}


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


@dataclass(frozen=True)
class PairStrata:
    """The candidates with their `stratum`, and arrays with an entry for each that has pairs."""

    engine: Engine
    frame: Frame
    stratum: Counts
    size: Counts
    lowest: Floats  # the lowest score of its band
    probability: Floats  # the sum over its pairs
    checksum: Counts
    prior: Logits

    @classmethod
    def of(
        cls,
        candidates: Candidates,
        drawn_at: Sequence[float],
        threshold: float,
        probability: nw.Expr | None = None,
    ) -> PairStrata:
        """The strata of earlier draws are only ever split, so that each sample stays random."""
        engine, (scores, pairs) = candidates.engine, candidates.ranking()
        edges = np.union1d(formulas.score_bands(scores, pairs, drawn_at), [threshold])[::-1]
        frame = candidates.frame.with_columns(
            stratum=_stepwise("score", edges.tolist(), range(edges.size)) * 3 + nw.col("best_of")
        )
        summed = frame.with_columns(
            probability=nw.lit(0.0) if probability is None else probability,
            checksum=_chance() % 2**16,
        )
        totals = summed.group_by("stratum").agg(
            nw.col("probability", "checksum").sum(), nw.col("score").min(), size=nw.len()
        )
        names = "stratum", "size", "score", "probability", "checksum"
        rows = sorted(engine.rows(totals.select(names)))
        stratum, size, least, expected, checksum = map(np.array, zip(*rows, strict=True))
        prior = formulas.ranked_prior(scores, pairs, drawn_at, edges, stratum // 3, stratum % 3)
        lowest = np.array([least[stratum // 3 == band].min() for band in stratum // 3])
        return cls(engine, frame, stratum, size, lowest, expected, checksum, prior)

    def fingerprint(self, threshold: float) -> str:
        """Four digits that depend on the pairs, and four on how their scores order them."""
        ordered = self.checksum @ (self.stratum % 3 + 3 * (self.lowest >= threshold))
        return f"{self.checksum.sum() % 65521:04x}{ordered % 65521:04x}"

    def find(self, codes: Iterable[int]) -> Frame:
        listed = self.engine.from_arrays({"code": np.fromiter(codes, np.int64)})
        return self.frame.join(listed, on="code", how="semi")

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
