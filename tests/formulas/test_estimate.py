import dataclasses
import json
import math
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import matchgauge as mg
from matchgauge import formulas
from matchgauge.formulas import GAZETTEER_MEASURES, METHODS
from matchgauge.placenames.estimates.estimate import estimate_from_histogram

pytestmark = pytest.mark.filterwarnings("error")

HISTOGRAM = [300, 520, 110, 35, 15, 8, 5, 3, 2, 2]


def cautioned(estimate, words):
    return any(words in caution for caution in estimate.cautions)


@pytest.mark.parametrize("completeness", [0.3, 0.6, 0.9])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: 1 + rng.poisson(0.8, n),
        lambda rng, n: rng.geometric(0.5, n),
        lambda rng, n: rng.zipf(2, n).clip(max=50_000),
    ],
    ids=["Poisson", "geometric", "Zipf"],
)
def test_recovers_what_happened_to_simulated_names(draw, completeness):
    rng, names = np.random.default_rng(0), 400_000
    found = rng.random(names) < completeness
    hits = found + rng.binomial(draw(rng, names) - 1, completeness)
    right = found & (hits == 1)
    estimate = mg.estimate_completeness(hits)
    assert estimate.completeness == pytest.approx(found.mean(), abs=0.01)
    assert estimate.precision == pytest.approx(right.sum() / (hits == 1).sum(), abs=0.025)
    assert estimate.recall == pytest.approx(right.sum() / found.sum(), abs=0.01)
    assert estimate.success_rate == pytest.approx(right.mean(), abs=0.01)
    assert not cautioned(estimate, "poor fit")


@given(st.lists(st.integers(0, 30) | st.integers(0, 10**7), min_size=2, max_size=16))
def test_any_histogram_gives_shares_that_agree_and_lie_in_their_intervals(histogram):
    histogram[-1] += 1
    estimate = estimate_from_histogram(histogram)
    for value, low, high in estimate.estimates.values():
        assert 0 <= low <= value <= high <= 1
    assert estimate.precision + estimate.semantic_inconsistency == pytest.approx(1)
    assert estimate.recall * estimate.completeness == pytest.approx(estimate.success_rate)
    real = estimate.real_distribution
    assert (real[0], real.min(), real.sum()) == (0, 0, pytest.approx(1))


def test_precision_is_eq_4_on_the_fitted_distribution():
    estimate = estimate_from_histogram(HISTOGRAM)
    places = np.arange(1, len(estimate.real_distribution))
    unique = estimate.real_distribution[1:] * stats.binom.pmf(1, places, estimate.completeness)
    assert estimate.precision == pytest.approx((unique / places).sum() / unique.sum())


def test_the_paper_method_is_the_root_of_its_equation():
    # 30 - 60x + 10x² = 0 at x = (1 - p) / p = 3 - √6.
    estimate = estimate_from_histogram([30, 60, 10], method="paper")
    assert estimate.completeness == pytest.approx(1 / (4 - math.sqrt(6)))
    assert estimate.precision == pytest.approx(0.5 / (3 - math.sqrt(6)))
    assert estimate.real_distribution[0] == pytest.approx(0, abs=1e-9)


def test_both_methods_give_like_intervals_where_the_gazetteer_is_nearly_complete():
    ours, paper = (estimate_from_histogram([700, 6000, 1100, 300, 90], method=m) for m in METHODS)
    for measure in GAZETTEER_MEASURES:
        assert ours.sampling_intervals[measure] == pytest.approx(
            paper.sampling_intervals[measure], abs=0.002
        )


def test_the_paper_method_says_when_it_fails():
    rootless = estimate_from_histogram([100, 10, 100], method="paper")
    assert math.isnan(rootless.precision)
    assert rootless.sampling_intervals["precision"] == (0, 1)
    assert cautioned(rootless, "no root")
    impossible = estimate_from_histogram([800, 150, 10, 40], method="paper")
    assert impossible.precision == formulas.paper_measures([800, 150, 10, 40]).precision > 1
    assert cautioned(impossible, "above 1")


@pytest.mark.parametrize("method", METHODS)
def test_no_misses_give_one_with_a_lower_bound(method):
    estimate = estimate_from_histogram([0, 400, 80, 20], method=method)
    assert (estimate.completeness, estimate.precision) == (1, 1)
    assert estimate.recall == pytest.approx(0.8)
    # Only the 400 single names could well have been missed: the rule of three applies to them.
    assert estimate.sampling_intervals["completeness"] == (pytest.approx(1 - 3 / 400, abs=0.001), 1)
    low, high = estimate.sampling_intervals["precision"]
    assert 0.99 < low < high == 1


@pytest.mark.parametrize("method", METHODS)
def test_no_second_hit_gives_a_binomial_interval_and_allows_a_precision_of_one(method):
    estimate = estimate_from_histogram([3000, 7000], method=method)
    wilson = stats.binomtest(7000, 10_000).proportion_ci(method="wilson")
    assert estimate.sampling_intervals["completeness"] == pytest.approx(tuple(wilson), abs=0.001)
    low, high = estimate.sampling_intervals["precision"]
    assert 0.99 < low < high == 1
    assert estimate.cautions == ()


def test_one_miss_among_very_many_names_leaves_little_doubt():
    assert estimate_from_histogram([1, 100_000, 100]).sampling_intervals["precision"][0] > 0.999


@pytest.mark.parametrize("method", METHODS)
def test_no_hits_give_no_estimate(method):
    estimate = mg.estimate_completeness([0] * 100, method=method)
    assert all(math.isnan(value) for value, _, _ in estimate.estimates.values())
    exact = stats.binomtest(0, 100, alternative="less").proportion_ci()
    assert estimate.intervals["completeness"] == pytest.approx(tuple(exact))
    assert cautioned(estimate, "No name was found")


@pytest.mark.parametrize(
    ("histogram", "words"),
    [
        ([2, 3, 1], "Too few names"),
        ([5000, 10, 10, 10, 10, 5000], "poor fit"),
        ([500, 0, 500], "no unique matches"),
        ([950, 45, 4, 1], "completeness is low"),
        ([50, 20, 6, 3, 1], "leave much open"),
    ],
)
def test_counts_that_cannot_decide_say_so_and_give_a_wide_interval(histogram, words):
    estimate = estimate_from_histogram(histogram)
    assert cautioned(estimate, words)
    assert np.ptp(estimate.intervals["precision"]) > 0.3


def test_ordinary_counts_need_no_caution():
    assert estimate_from_histogram(HISTOGRAM).cautions == ()


def test_how_far_a_name_lies_in_the_tail_does_not_matter():
    hits = np.repeat(np.arange(len(HISTOGRAM)), HISTOGRAM)
    near, far = (mg.estimate_completeness(np.append(hits, most)) for most in (12, 1_000_000))
    assert near.estimates == far.estimates


def test_misspelt_names_are_taken_from_the_misses():
    clean = estimate_from_histogram(HISTOGRAM)
    spoilt = estimate_from_histogram([HISTOGRAM[0] + 250, *HISTOGRAM[1:]])
    assert spoilt.precision < clean.precision
    assert spoilt.if_misspelt(250 / 1250).to_dict() == clean.to_dict()
    assert clean.if_misspelt(0.3).completeness == 1
    for share in (-0.1, 0.31, math.nan):
        with pytest.raises(mg.InputError, match=r"without a hit, 0\.3"):
            clean.if_misspelt(share)


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        iter,
        pa.array,
        lambda hits: dict(enumerate(hits)).values(),
        lambda hits: np.array(hits, np.uint8),
        lambda hits: np.array(hits, float),
        lambda hits: pd.Series(hits, dtype="Int64"),
        lambda hits: [Decimal(count) for count in hits],
    ],
)
def test_hits_come_in_any_container(container):
    hits = [1, 0, 3, 1, 1]
    assert mg.estimate_completeness(container(hits)).histogram.tolist() == [1, 3, 0, 1]


@pytest.mark.parametrize(
    ("hits", "message"),
    [
        ([], "no names"),
        ([1, -1], r"hits\[1\] is -1;"),
        ([1, 1.5], r"hits\[1\] is 1.5;"),
        ([1, math.inf], r"hits\[1\] is inf;"),
        ([1, None], r"hits\[1\] is None;"),
        ([1, "2"], r"hits\[1\] is '2';"),
        (pd.Series([1, None], dtype="Int64"), r"hits\[1\] is"),
        ([1, 10**12], "from 0 to 10,000,000"),
        ([True, False], "true and false"),
        ([[1, 2], [3, 4]], r"shape \(2, 2\)"),
        ([[1, 2], [3]], "different lengths"),
        ({0: 5, 1: 7}, "not dict"),
        ("hits.csv", "not str"),
    ],
)
def test_bad_hits_are_named(hits, message):
    with pytest.raises(mg.InputError, match=message):
        mg.estimate_completeness(hits)


def test_an_unknown_method_lists_the_known_ones():
    with pytest.raises(mg.InputError, match="method='likelihood' or method='paper'"):
        mg.estimate_completeness([1], method="mle")


@pytest.mark.parametrize("method", METHODS)
def test_the_result_is_repeatable_frozen_and_plain(method):
    histogram = np.array(HISTOGRAM)
    estimate, again = (estimate_from_histogram(histogram, method=method) for _ in range(2))
    histogram[0] = 0
    assert json.loads(json.dumps(estimate.to_dict())) == again.to_dict()
    assert estimate.to_dict()["histogram"] == HISTOGRAM
    assert f">{estimate.precision:.4g}</td>" in estimate._repr_html_()
    with pytest.raises(dataclasses.FrozenInstanceError):
        estimate.precision = 1


def test_estimating_loads_nothing_heavy():
    code = (
        "import sys, matchgauge as mg; mg.estimate_completeness([0, 1, 2]);"
        "print(*{'scipy', 'pandas', 'matplotlib', 'pyarrow', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
