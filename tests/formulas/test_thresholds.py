import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matchgauge as mg
from matchgauge.formulas.extensions import thresholds

SCORED = st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1, max_size=20)
SHARES = st.sampled_from([0, 0.1, 0.25, 0.5, 0.6, 1])


def swept(scored, lost=1):
    scores, is_match = zip(*scored, strict=True)
    sweep = mg.sweep(scores, is_match, total_matches=sum(is_match) + lost)
    return sweep, [sweep.at(score) for score in set(scores)]


@given(SCORED, SHARES)
def test_the_best_of_one_measure_at_a_required_other(scored, least):
    sweep, rows = swept(scored)
    for choose, required, best in (
        (thresholds.best_recall, "precision", "recall"),
        (thresholds.best_precision, "recall", "precision"),
    ):
        allowed = [row for row in rows if getattr(row, required) >= least]
        if not allowed:
            with pytest.raises(mg.InputError, match=f"No threshold has {required}"):
                choose(sweep, least)
            continue
        chosen = choose(sweep, least)
        ranked = [(getattr(row, best), getattr(row, required)) for row in (chosen, *allowed)]
        assert chosen in allowed
        assert ranked[0] == max(ranked)


@given(SCORED, SHARES, SHARES)
def test_no_two_thresholds_leave_less_to_review(scored, max_false, max_missed):
    sweep, rows = swept(scored)
    rows.append(sweep.at(math.inf))
    sizes = [
        kept.predicted_matches - accepted.predicted_matches
        for accepted in rows
        for kept in rows
        if kept.threshold <= accepted.threshold
        and accepted.fp / max(accepted.predicted_matches, 1) <= max_false
        and kept.fn / kept.total_matches <= max_missed
    ]
    if not sizes:
        with pytest.raises(mg.InputError, match="cannot be met"):
            thresholds.review_band(sweep, max_false=max_false, max_missed=max_missed)
        return
    band = thresholds.review_band(sweep, max_false=max_false, max_missed=max_missed)
    lower, upper = (math.inf if edge is None else edge for edge in (band.lower, band.upper))
    assert band.to_review == min(sizes) == sum(lower <= score < upper for score, _ in scored)


def test_ties_are_shared_out_as_if_broken_at_random():
    scored = [(2, True), (1, True), (1, False), (1, False), (0, True)]
    orders = [sorted(order, key=lambda pair: -pair[0]) for order in permutations(scored)]
    for top in range(1, 6):
        expected = np.mean([sum(match for _, match in order[:top]) for order in orders])
        assert thresholds.matches_among_top(swept(scored)[0], top) == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 1, "min_recall": 0.5},
        {"min_precision": 95},
        {"max_false": 0.1},
        {"beta": 0},
        {"threshold": math.nan},
    ],
)
def test_impossible_choices(options):
    with pytest.raises(mg.InputError):
        thresholds.ThresholdRule(**options)
