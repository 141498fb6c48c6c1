"""Candidate pairs in strata, and the draw from them. No truth is needed.

Chance comes from hashes of the ids, so a draw is the same in any row order and on any engine.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np

from matchgauge import formulas
from matchgauge.errors import InputError, option
from matchgauge.formulas import Counts, Floats, Logits, Mode
from matchgauge.linkage.inputs.pairs import (
    ACCEPTED,
    SIDES,
    PairTable,
    explain_fault,
    in_space,
    with_records,
)
from matchgauge.tables.engines import Engine, Frame, tally, without_repeats
from matchgauge.tables.ids import check_ids

_PRIME, _OTHER_PRIME = 1_073_741_789, 1_073_741_783  # below 2**30, so that products fit
_SCORES_FETCHED = 200_000  # from the top, and as many from the rest


def listed_codes(engine: Engine, codes: Iterable[int]) -> Frame:
    """Pairs' codes as a frame on the engine."""
    table = engine.open({"code": np.array([-1, *codes], np.int64)}, "the codes")
    return engine.select(table, {"code": table.columns[0]}).select(nw.col("code").cast(nw.Int64))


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
        frame, keys = pairs.frame, pairs.keys
        if pairs.is_streamed or not pairs.table.file:  # it is scanned four times
            frame = engine.store(frame, "Reading")
        if ACCEPTED in frame.columns:
            frame = frame.with_columns(score=nw.col(ACCEPTED).cast(nw.Float64))
        ends = [[f"{side}_{key}" for key in keys] for side in SIDES]
        within = nw.col("left_source") == nw.col("right_source") if keys[1:] else nw.lit(True)
        is_self = within & (nw.col("left_id") == nw.col("right_id"))
        is_alone = nw.col("left_id").is_null() | nw.col("right_id").is_null()
        is_faulty = is_self.is_null() | within.is_null() | nw.col("score").is_null()
        frame = frame.with_columns(within=within, alone=is_alone, same=is_self, faulty=is_faulty)
        rows = tally(engine, frame, "alone", "faulty", "same", "within")
        paired = [row[1:] for row in rows if not row[0]]
        if any(faulty for faulty, *_ in paired):
            explain_fault(engine, pairs, pairs.records(), pairs.table.name)
        usable = in_space(frame.filter(~nw.col("alone"), ~nw.col("same")), mode or "both")
        sides = (usable.select("score", **dict(zip(keys, end, strict=True))) for end in ends)
        records = nw.concat(sides).group_by(keys).agg(best=nw.col("score").max())
        records = records.with_columns(hash=nw.concat_str(keys, separator="\x1f"))
        records = engine.store(engine.hashed(records, "hash"), "Finding each record's best pair")
        check_ids(engine, records, "id", pairs.table.name)
        usable = usable.select("score", *ends[0], *ends[1])
        usable = with_records(engine, replace(pairs, frame=usable, is_streamed=False), records)
        one, other = ((nw.col(f"{side}_best") == nw.col("score")).cast(nw.Int8) for side in SIDES)
        code = nw.col("left_hash") + nw.col("right_hash")
        coded = usable.select("score", code=code, left="left_hash", best_of=one + other)
        coded = engine.store(coded, "Ranking").with_columns(turned="left", rows=nw.lit(1, nw.Int64))
        merging = (
            nw.col("score", "best_of", "left").max(),
            nw.col("turned").min(),
            nw.len().alias("rows"),
        )
        most = sum(n for *_, n in paired)
        merged = without_repeats(
            engine, coded, ["code"], most, lambda f: f.group_by("code").agg(merging)
        )
        merged = merged.with_columns(turned=nw.col("turned") != nw.col("left"))
        stored = engine.store(merged, "Ranking each record's pairs")
        repeats = tally(engine, stored.rename({"rows": "times"}), "turned", "times")
        size, used = sum(n for *_, n in repeats), sum(times * n for _, times, n in repeats)
        selves = sum(n for _, same, _, n in paired if same)
        if mode is None and not pairs.has_sources and (selves or any(row[0] for row in repeats)):
            raise InputError(
                f"{pairs.table.name} pairs an id with itself, or has a pair in both orders.\nGive "
                f"{option('mode', 'link')} if left and right ids are of two sources, or "
                f"{option('mode', 'dedupe')} if they are of one."
            )
        if not size:
            raise InputError(f"{pairs.table.name} has no pairs{f' in mode {mode}' * bool(mode)}.")
        untidy = {
            "repeated_pairs": used - size,
            "self_pairs": selves,
            "pairs_outside_mode": sum(n for *_, n in paired) - selves - used,
            "rows_without_partner": sum(n for alone, *_, n in rows if alone),
        }
        return cls(engine, pairs, records, stored.drop("turned", "rows"), size, untidy)

    def ranking(self) -> tuple[Floats, Floats]:
        """The falling scores and the pairs at each; far from the top, of a thinned sample."""
        score, step = nw.col("score"), math.ceil(self.size / _SCORES_FETCHED)
        top = self.frame.select("score").sort("score", descending=True).head(_SCORES_FETCHED)
        [(lowest,)] = self.engine.rows(top.select(score.min()))
        kept = self.frame.filter((score >= lowest) | (_chance() % step == 0))
        found = self.engine.arrays(kept.group_by("score").agg(pairs=nw.len()).sort("score"))
        scores, pairs = found["score"][::-1], found["pairs"][::-1]
        return scores, pairs * np.where(scores >= lowest, 1.0, step)

    def ids(self, frame: Frame) -> dict[int, dict[str, str]]:
        """For a few rows of `frame`, by code: `left_id`, `right_id` and perhaps their sources."""
        frame = frame.with_columns(right=nw.col("code") - nw.col("left"))
        for side in SIDES:
            named = {f"{side}_{key}": key for key in self.given.keys}
            frame = frame.join(self.records.select(**named, **{side: "hash"}), on=side)
        names = [f"{side}_{key}" for side in SIDES for key in self.given.keys]
        rows = self.engine.rows(frame.select("code", *names))
        return {code: dict(zip(names, ids, strict=True)) for code, *ids in rows}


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
        return self.frame.join(listed_codes(self.engine, codes), on="code", how="semi")

    def draw(self, wanted: Counts, earlier: set[int], rng: np.random.Generator) -> list[int]:
        """The codes of so many more pairs from each stratum, shuffled."""
        chance = _chance(*map(int, rng.integers(_PRIME, size=2)))
        codes: list[int] = []
        needed = dict(zip(self.stratum.tolist(), wanted.tolist(), strict=True))
        shares = (1.5 * wanted + 20) / self.size * (wanted > 0)
        while any(needed.values()):  # nearly always once
            limits = (shares.clip(max=1) * _PRIME).astype(int).tolist()
            limit = _stepwise("stratum", self.stratum[::-1].tolist(), limits[::-1])
            few = self.frame.filter(chance < limit).select("stratum", "code", chance=chance)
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
