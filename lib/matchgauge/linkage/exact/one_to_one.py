"""The counts when each record gets at most one link, at every threshold.

Pairs are taken from the best score down, and one is kept if both its records are still free. A
lower threshold then only adds links, so one pass serves all thresholds. Tied pairs are taken in
the order of their ids as text: by that of the first record, and then by that of the second.
"""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from matchgauge.display.views import Sweep
from matchgauge.errors import InputError, option
from matchgauge.linkage.exact.closure import Integers, score_bands
from matchgauge.linkage.exact.judged import JudgedPairs
from matchgauge.linkage.inputs.pairs import PAIR
from matchgauge.linkage.inputs.truth import with_fields
from matchgauge.tables.engines import Arrays, Engine, Frame, row_count

Links = tuple[NDArray[Any], ...]  # scores, whether the links there are true, and how many
_ROUNDS = 10  # in each, a list of real scores loses most of its pairs


def one_to_one_sweep(pairs: JudgedPairs, step: Fraction | None) -> Sweep:
    """Links are chosen by the exact scores, and then counted in steps, if there are any."""
    engine, truth = pairs.engine, pairs.truth
    frame = replace(pairs, frame=pairs.frame.with_columns(exact="score")).in_steps(step).frame
    records = truth.records.with_columns(is_later=nw.col("source") != truth.sources[0])
    ranks = records.with_row_index("rank", order_by=["is_later", "source", "id"])
    ranks = ranks.select("record", "rank")
    settled: list[Links] = []
    if engine.fits(pairs.most_rows):
        ranked = engine.arrays(ranks)
        found = engine.arrays(frame.select(*PAIR, "exact", "score", "is_match"))
        left, right = found["low"], found["high"]
        rank = ranked["rank"][ranked["record"].argsort()]
    else:
        ends = [f"{end}_rank" for end in PAIR]
        frame = with_fields(frame, ranks, "rank")
        frame = frame.with_columns(low=nw.min_horizontal(ends), high=nw.max_horizontal(ends))
        settled, found = _thinned(engine, frame.select(*PAIR, "exact", "score", "is_match"))
        rank, places = np.unique(np.r_[found["low"], found["high"]], return_inverse=True)
        left, right = np.split(places, 2)
    kept = _greedy(left, right, found["exact"], rank)
    links = [*settled, (found["score"][kept], found["is_match"][kept], np.ones_like(kept))]
    scores, is_match, counts = map(np.concatenate, zip(*links, strict=True))
    return truth.sweep(scores, counts * is_match, counts * ~is_match)


def _greedy(
    left: Integers, right: Integers, scores: NDArray[np.float64], rank: Integers
) -> Integers:
    """The places of the pairs that are kept."""
    taken, kept = bytearray(rank.size), []
    is_taken = np.frombuffer(taken, bool)
    for band in score_bands(scores, rank.size):
        band = band[~(is_taken[left[band]] | is_taken[right[band]])]
        ranks = rank[left[band]], rank[right[band]]
        band = band[np.lexsort((np.maximum(*ranks), np.minimum(*ranks), -scores[band]))]
        for pair, one, other in zip(
            *(a.data for a in (band, left[band], right[band])), strict=True
        ):
            if not (taken[one] or taken[other]):
                taken[one] = taken[other] = True
                kept.append(pair)
    return np.array(kept, np.int64)


def _thinned(engine: Engine, pairs: Frame) -> tuple[list[Links], Arrays]:
    """Keep the pairs that come first for both their records, until the rest can be fetched.

    Gives the counts of the links of each round, and that rest.
    """
    settled: list[Links] = []
    pairs, columns = engine.store(pairs, "Choosing links"), pairs.columns
    # A join gives each pair a row for each record. A union would double Spark's plan every round.
    sides, is_low = engine.from_arrays({"end": np.arange(2)}), nw.col("end") == 0
    while row_count(engine, pairs) > engine.capacity:
        ends = pairs.join(sides, how="cross").with_columns(
            record=nw.when(is_low).then("low").otherwise("high"), behind=0.0 - nw.col("exact")
        )
        is_first = nw.col("record").is_first_distinct().over(order_by=["behind", *PAIR])
        ends = (
            ends.with_columns(first=is_first.cast(nw.Int8))
            .with_columns(kept=nw.col("first").min().over(PAIR))
            .with_columns(taken=nw.col("kept").max().over("record"))
            .with_columns(ended=nw.col("taken").max().over(PAIR))
        )
        ends = ends.filter(is_low, nw.col("kept") >= nw.col("ended"))
        ends = engine.store(ends.select(*columns, "kept"), "Choosing links")
        links = ends.filter(nw.col("kept") == 1).group_by("score", "is_match").agg(rows=nw.len())
        scores, is_match, counts = engine.arrays(links.head(engine.capacity + 1)).values()
        settled.append((scores, is_match, counts))
        if len(settled) > _ROUNDS or counts.size > engine.capacity:
            raise InputError(
                f"Too many pairs compete for one link, and there is room for {engine.capacity:,}. "
                f"Leave out the lowest scores, or off Spark raise {option('memory')}."
            )
        pairs = ends.filter(nw.col("kept") == 0).select(columns)
    return settled, engine.arrays(pairs)
