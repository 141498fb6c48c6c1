import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from matchgauge import Confusion, InputError, Sweep, load_result, save_result, sweep

some_scores = st.sampled_from([-math.inf, -1.5, -0.0, 0.0, 0.1, 2.0, math.inf]) | st.floats(
    allow_nan=False
)
scored_pairs = st.lists(st.tuples(some_scores, st.booleans()), max_size=30)
removed = st.integers(0, 5)


def swept(pairs, lost=0, unscored=0):
    labels = [is_match for _, is_match in pairs]
    return sweep(
        [score for score, _ in pairs],
        labels,
        total_matches=sum(labels) + lost,
        total_pairs=len(pairs) + lost + unscored,
    )


def counted(pairs, threshold, lost=0, unscored=0):
    outcomes = [(score >= threshold, is_match) for score, is_match in pairs]
    return Confusion(
        tp=outcomes.count((True, True)),
        fp=outcomes.count((True, False)),
        fn=outcomes.count((False, True)) + lost,
        tn=outcomes.count((False, False)) + unscored,
    )


@given(scored_pairs, removed, removed, some_scores)
def test_every_row_agrees_with_counting(pairs, lost, unscored, threshold):
    result = swept(pairs, lost, unscored)
    assert result.thresholds.tolist() == sorted({score for score, _ in pairs}, reverse=True)
    assert result.at(threshold) == counted(pairs, threshold, lost, unscored)
    for index, row in enumerate(result.to_frame().to_dict("records")):
        expected = counted(pairs, row.pop("threshold"), lost, unscored)
        assert result.row(index) == expected
        assert row == pytest.approx(expected.to_dict(), nan_ok=True)


@given(scored_pairs.filter(len), removed, st.sampled_from([1, 2]))
def test_best_is_the_highest_threshold_with_the_best_f(pairs, lost, beta):
    def quality(threshold):
        c = counted(pairs, threshold, lost)
        return Fraction(c.tp, (1 + beta**2) * c.tp + beta**2 * c.fn + c.fp), threshold

    expected = max((score for score, _ in pairs), key=quality)
    assert swept(pairs, lost).best(beta).threshold == expected


@given(scored_pairs, removed)
def test_counts_in_any_order_give_the_same_sweep(pairs, lost):
    expected = swept(pairs, lost)
    rows = [(score, int(match), int(not match)) for score, match in pairs] + [(7.25, 0, 0)]
    result = Sweep.from_counts(
        *zip(*rows, strict=True),
        total_matches=expected.total_matches,
        total_pairs=expected.total_pairs,
    )
    pd.testing.assert_frame_equal(result.to_frame(), expected.to_frame())


@pytest.mark.parametrize("decimals", [0, 2, 12])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
def test_curve_and_area_agree_with_scikit_learn(decimals, share):
    rng = np.random.default_rng(0)
    is_match = rng.random(5000) < share
    scores = rng.normal(is_match).round(decimals)
    result = sweep(scores, is_match, total_matches="all")
    precision, recall, thresholds = metrics.precision_recall_curve(is_match, scores)
    np.testing.assert_array_equal(result.thresholds[::-1], thresholds)
    np.testing.assert_allclose(result.precision[::-1], precision[:-1])
    np.testing.assert_allclose(result.recall[::-1], recall[:-1])
    area = metrics.average_precision_score(is_match, scores)
    assert result.average_precision == pytest.approx(area)
    half_lost = sweep(scores, is_match, total_matches=2 * is_match.sum())
    assert half_lost.average_precision == pytest.approx(area / 2)


def test_blocking_measures():
    blocking = sweep([3, 2, 1, 1], [1, 0, 1, 1], total_matches=5, total_pairs=100).blocking
    assert blocking.to_dict() == {
        "candidates": 4,
        "pairs_removed": 96,
        "matches_lost": 2,
        "reduction_ratio": 0.96,
        "pairs_completeness": 0.6,
        "pairs_quality": 0.75,
    }


def test_without_total_pairs_there_is_no_tn():
    result = sweep([2, 1], [True, False], total_matches="all")
    assert result.tn is None and result.best().tn is None
    assert np.isnan(result.accuracy).all() and np.isnan(result.false_positive_rate).all()
    assert result.blocking.pairs_removed is None and math.isnan(result.blocking.reduction_ratio)


def test_no_pairs_and_no_matches_are_defined():
    empty = sweep([], [], total_matches=3, total_pairs=10)
    assert empty.best() == Confusion(tp=0, fp=0, fn=3, tn=7)
    assert empty.best().threshold is None
    assert empty.average_precision == 0
    assert empty.to_frame().empty
    assert math.isnan(sweep([1], [False], total_matches="all").average_precision)


@pytest.mark.parametrize("total", [2**53 + 3, 10**20 + 1])
def test_tn_is_exact_in_a_huge_space(total):
    result = sweep([2, 1], [True, False], total_matches=2, total_pairs=total)
    assert result.tn.tolist() == [total - 2, total - 3]
    assert result.at(1).tn == total - 3
    assert result.false_positive_rate.tolist() == pytest.approx([0, 1 / total], abs=0, rel=1e-12)


def test_float32_scores_meet_a_threshold_as_they_do_in_numpy():
    scores = np.array([0.7, 0.1], dtype=np.float32)
    assert sweep(scores, [1, 1], total_matches="all").at(0.7).tp == (scores >= 0.7).sum() == 1


def test_inputs_are_neither_changed_nor_shared():
    scores, counts = np.array([3.0, 2.0, 1.0]), np.array([1, 1, 1])
    results = [
        sweep(scores, counts, total_matches="all"),
        Sweep.from_counts(scores, counts, counts, total_matches="all"),
    ]
    assert scores.tolist() == [3, 2, 1]
    scores[:], counts[:] = 0, 0
    for result in results:
        assert (result.thresholds.tolist(), result.tp.tolist()) == ([3, 2, 1], [1, 2, 3])


def test_a_saved_sweep_comes_back_the_same(tmp_path):
    result = sweep([math.inf, 1, -math.inf], [1, 0, 1], total_matches=3, total_pairs=10**20)
    save_result(result, tmp_path / "sweep.npz")
    loaded = load_result(tmp_path / "sweep.npz")
    pd.testing.assert_frame_equal(loaded.to_frame(), result.to_frame())


def test_a_long_sweep_shows_as_a_short_summary():
    result = sweep(np.arange(10_000), np.arange(10_000) >= 9_000, total_matches=2_000)
    for shown in (repr(result), result._repr_html_()):
        assert "0.6667" in shown and "9000" in shown and len(shown) < 1200


@pytest.mark.parametrize(
    ("scores", "labels", "totals", "message"),
    [
        ([1, math.nan], [1, 0], {}, r"scores\[1\] is nan"),
        ([1, None], [1, 0], {}, r"scores\[1\] is nan"),
        (["high", "low"], [1, 0], {}, "must be a number"),
        ([2**53 + 1, 2**53], [1, 0], {}, "would merge"),
        ([[0.1, 0.9]], [1], {}, r"shape \(1, 2\)"),
        ([1, 2], [1], {}, "2 scores but 1"),
        ([1, 2], [1, -1], {}, r"is_match\[1\] is -1"),
        ([1, 2], [1, math.nan], {}, r"is_match\[1\] is nan"),
        ([1, 2], ["False", "True"], {}, r"is_match\[0\] is 'False'"),
        ([1, 2], pd.array([True, None]), {}, r"is_match\[1\] is <NA>"),
        ([1, 2], [1, 1], {"total_matches": 1}, "2 scored pairs"),
        ([1, 2], [1, 1], {"total_matches": 2.5}, "total_matches is 2.5"),
        ([1, 2], [1, 0], {"total_matches": 3, "total_pairs": 3}, "at least 4"),
    ],
)
def test_bad_input_is_named(scores, labels, totals, message):
    with pytest.raises(InputError, match=message):
        sweep(scores, labels, **{"total_matches": "all", **totals})


@pytest.mark.parametrize("bad", [-1, 0.5, math.nan])
def test_bad_counts_are_named(bad):
    with pytest.raises(InputError, match=r"non_matches\[1\]"):
        Sweep.from_counts([2, 1], [1, 1], [0, bad], total_matches="all")


def test_a_nan_threshold_is_refused():
    with pytest.raises(InputError, match="NaN"):
        sweep([1], [1], total_matches="all").at(math.nan)
