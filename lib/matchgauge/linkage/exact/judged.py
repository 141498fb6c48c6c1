"""The one stage of judged pairs, and what is counted and listed from it."""

from dataclasses import dataclass, replace
from fractions import Fraction

import narwhals as nw

from matchgauge.display.views import Sweep, sweep
from matchgauge.errors import InputError, option
from matchgauge.formulas import Confusion, comparison_space
from matchgauge.linkage.inputs.pairs import (
    ACCEPTED,
    PAIR,
    JoinedPairs,
    Kind,
    PairTable,
    only_accepted,
)
from matchgauge.linkage.inputs.truth import Truth, with_fields
from matchgauge.tables.engines import Engine, Frame, row_count, tally


@dataclass(frozen=True)
class JudgedPairs:
    """Each candidate pair of the comparison space once: `low`, `high`, `score` and `is_match`.

    It has `accepted` too if the pairs have decisions, and `with_fields` adds columns of the
    records. So any later question is one more query, on DuckDB or on Spark.
    """

    engine: Engine
    frame: Frame
    truth: Truth
    most_rows: int

    @classmethod
    def of(cls, engine: Engine, joined: JoinedPairs, truth: Truth) -> "JudgedPairs":
        pairs = joined.distinct(engine, truth.mode)
        if truth.true_pairs is not None:
            true = truth.true_pairs.select(PAIR).with_columns(found=nw.lit(1))
            marked = pairs.join(true, on=PAIR, how="left")
            pairs = marked.with_columns(is_match=~nw.col("found").is_null())
        elif "is_match" not in pairs.columns:  # true pairs were closed after the join
            is_match = nw.col("low_entity") == nw.col("high_entity")
            pairs = with_fields(pairs, truth.records, "entity").with_columns(is_match=is_match)
        frame = pairs.select(*PAIR, "score", "is_match", *joined.given.carried)
        return cls(engine, frame, truth, joined.count(Kind.USABLE, mode=truth.mode))

    def accepted(self) -> "JudgedPairs":
        """Without the pairs that the system decided against."""
        return replace(self, frame=only_accepted(self.frame))

    def in_steps(self, resolution: Fraction | None) -> "JudgedPairs":
        """Lower each score to a multiple of `resolution`, at which score ≥ t is then unchanged."""
        if resolution is None:
            return self
        score = nw.col("score")
        numerator, denominator = float(resolution.numerator), float(resolution.denominator)

        def multiple(step: nw.Expr) -> nw.Expr:
            # One rounding only, so that 3 steps of 0.1 are the number that is written 0.3.
            return step * numerator / denominator

        nearest = (score * denominator / numerator).round()
        lowered = multiple(nearest - (multiple(nearest) > score).cast(nw.Float64))
        stepped = nw.when(score.abs() < 2.0**50 / denominator).then(lowered).otherwise(score)
        return replace(self, frame=self.frame.with_columns(score=stepped))

    def as_matches(self) -> Confusion:
        """The counts if every one of these pairs were a predicted match."""
        pairs = dict(tally(self.engine, self.frame, "is_match"))
        tp, fp = pairs.get(True, 0), pairs.get(False, 0)
        counts = Confusion(tp=tp, fp=fp, fn=self.truth.total_matches - tp)
        return comparison_space(counts, self.truth.total_pairs)

    def sweep(self) -> Sweep:
        engine, truth = self.engine, self.truth
        if engine.fits(self.most_rows):  # sorting is then quicker than grouping
            scores, is_match = engine.arrays(self.frame.select("score", "is_match")).values()
            return sweep(
                scores, is_match, total_matches=truth.total_matches, total_pairs=truth.total_pairs
            )
        grouped = self.frame.with_columns(nw.col("is_match").cast(nw.Int64)).group_by("score")
        counts = engine.store(
            grouped.agg(nw.col("is_match").sum(), pairs=nw.len()), "Counting by score"
        )
        limited = counts.with_columns(nw.col("is_match").cast(nw.Int64)).head(engine.capacity + 1)
        scores, matches, pairs = engine.arrays(limited).values()
        _refuse_many_scores(engine, scores.size)
        return truth.sweep(scores, matches, pairs - matches)

    def is_taken(self, lowest_score: float) -> nw.Expr:
        """Whether a pair is a predicted match."""
        is_high = nw.col("score") >= lowest_score
        return is_high & nw.col(ACCEPTED) if ACCEPTED in self.frame.columns else is_high

    def mistakes(self, lowest_score: float) -> Frame:
        """One row per FP and FN: the pair, its `score`, and its kind as `error`."""
        is_match, missed = nw.col("is_match"), nw.lit("scored too low")
        if ACCEPTED in self.frame.columns:
            missed = nw.when(nw.col(ACCEPTED)).then(missed).otherwise(nw.lit("rejected"))
        scored = self.frame.filter(is_match != self.is_taken(lowest_score)).select(
            *PAIR, "score", error=nw.when(is_match).then(missed).otherwise(nw.lit("false match"))
        )
        lost = self.truth.matches().join(self.frame.filter(is_match), on=PAIR, how="anti")
        lost = lost.with_columns(score=nw.lit(None, nw.Float64), error=nw.lit("never compared"))
        return nw.concat([scored, lost])


def check_room_for_scores(engine: Engine, pairs: PairTable) -> None:
    """Refuse before the join a table whose first rows already have too many distinct scores."""
    if not pairs.is_streamed and engine.overflows(pairs.frame):
        first = pairs.frame.select("score").head(engine.capacity * 5 // 4)
        _refuse_many_scores(engine, row_count(engine, first.unique()))


def _refuse_many_scores(engine: Engine, scores: int) -> None:
    if scores > engine.capacity:
        raise InputError(
            f"There are more distinct scores than the {engine.capacity:,} that fit in memory. Give "
            f"a step such as {option('resolution', 0.001)}; the counts at its multiples stay exact."
        )
