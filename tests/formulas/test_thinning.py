from dataclasses import astuple
from fractions import Fraction
from itertools import product
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from matchgauge import InputError, formulas

histograms = st.lists(st.integers(0, 60), min_size=2, max_size=9).filter(lambda h: h[0] > 0)
real_worlds = st.lists(st.integers(1, 50), min_size=1, max_size=8).map(
    lambda weights: formulas.shares([0, *weights])
)


def explicit_matrix(p, size):
    places = np.arange(size)
    return stats.binom.pmf(places[:, None], places, p)


def no_place_share(histogram, p):
    """F_R(0) in exact fractions, up to a positive factor."""
    return sum(
        int(count) * (1 - 1 / Fraction(p)) ** g for g, count in enumerate(histogram) if count
    )


def test_the_matrix_is_equation_1():
    p = Fraction(2, 3)
    exact = [[comb(r, g) * p**g * (1 - p) ** (r - g) for r in range(8)] for g in range(8)]
    assert formulas.thinning_matrix(2 / 3, 8) == pytest.approx(np.array(exact, float))
    assert formulas.thinning_matrix(2 / 3, 8, rows=2) == pytest.approx(np.array(exact, float)[:2])


@given(histograms, st.floats(0.3, 1))
def test_the_real_distribution_is_the_explicit_inverse(histogram, p):
    inverse = np.linalg.inv(explicit_matrix(p, len(histogram)))
    expected = inverse @ histogram / sum(histogram)
    assert formulas.real_distribution(histogram, p) == pytest.approx(expected, rel=1e-7, abs=1e-9)


def test_measures_equal_a_count_of_every_outcome():
    real, p = {1: Fraction(1, 2), 2: Fraction(1, 3), 4: Fraction(1, 6)}, Fraction(3, 5)
    unique = right = 0
    for places, share in real.items():
        for listed in product([0, 1], repeat=places):
            if sum(listed) == 1:
                chance = share * p * (1 - p) ** (places - 1)
                unique, right = unique + chance, right + chance * listed[0]
    expected = [float(x) for x in (p, 1 - right / unique, right, right / unique, right / p)]
    frequencies = [float(real.get(places, 0)) for places in range(5)]
    observed = formulas.observed_distribution(frequencies, 0.6)
    assert astuple(formulas.measures_of_real(frequencies, 0.6)) == pytest.approx(expected)
    assert astuple(formulas.paper_measures(observed)) == pytest.approx(expected)


@given(real_worlds, st.floats(0.25, 1))
def test_the_fit_recovers_the_completeness(real, p):
    observed = explicit_matrix(p, len(real)) @ real
    assert formulas.fit_completeness(observed) == pytest.approx(p, rel=1e-8)


@pytest.mark.parametrize("trials", [None, 10, 40])
def test_the_closed_form_equals_equation_4_on_the_inverted_matrix(trials):
    histogram = np.array([213, 476, 70, 35, 18, 12, 9, 0, 4, 2])
    measures = formulas.paper_measures(histogram, trials)
    counts = histogram if trials is None else formulas.smooth(histogram, trials)
    observed = counts / counts.sum()
    real = np.linalg.solve(explicit_matrix(measures.completeness, len(observed)), observed)
    assert real[0] == pytest.approx(0, abs=1e-10)
    by_matrix = formulas.measures_of_real(real, measures.completeness, observed[1])
    assert astuple(measures) == pytest.approx(astuple(by_matrix))


def test_the_fit_is_the_largest_root_of_the_companion_matrix():
    stack = np.random.default_rng(0).poisson(np.linspace(12, 1, 8), (2500, 8)) + np.eye(8)[0]
    expected = []
    for histogram in stack:
        roots = np.roots(histogram[::-1])
        negative = roots[(abs(roots.imag) < 1e-6) & (roots.real < 0)].real
        expected.append(1 / (1 - negative.max()) if negative.size else np.nan)
    assert 0 < np.isnan(expected).sum() < len(stack)
    assert formulas.fit_completeness(stack) == pytest.approx(expected, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(
    ("histogram", "expected"),
    [
        ([3, 7], 0.7),
        ([0, 5, 2], 1),
        ([10**12, 1], 1 / (10**12 + 1)),
        ([1, 2, 1], 0.5),  # a double root, where the sign never changes
        ([100, 2001, 10010], 1001 / 1101),  # two roots a thousandth apart
        ([1001, 2000, 1000], np.nan),  # just short of a double root
        ([3, 1, 3], np.nan),
        ([5], np.nan),
        ([0, 0], np.nan),
    ],
)
def test_roots_known_in_closed_form(histogram, expected):
    assert formulas.fit_completeness(histogram) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("tail", [{3001: 1}, {3000: 5, 3001: 1}, {2000: 1, 2001: 9, 2002: 1}])
def test_a_root_that_thousands_of_hits_decide(tail):
    histogram = np.zeros(max(tail) + 1)
    histogram[:3] = 900, 80, 20
    histogram[list(tail)] = list(tail.values())
    p = formulas.fit_completeness(histogram)
    below, above = (Fraction(round(p * 10**7) + step, 10**7) for step in (-1, 1))
    assert no_place_share(histogram, below) < 0 < no_place_share(histogram, above)
    assert all(no_place_share(histogram, Fraction(n, 50)) > 0 for n in range(int(p * 50) + 1, 51))


def test_a_long_histogram_does_not_disturb_a_short_one_in_its_stack():
    stack = np.zeros((2, 1, 5002))
    stack[0, 0, :2], stack[1, 0, [0, 5001]] = (9, 1), 1
    assert formulas.fit_completeness(stack) == pytest.approx(np.array([[0.1], [0.5]]))


@given(
    st.integers(1, 500), st.lists(st.integers(1, 500), min_size=1, max_size=60), st.integers(5, 80)
)
def test_smoothing_is_a_binomial_tail_of_equal_mass_through_four(anchor, tail, trials):
    smoothed = formulas.smooth([9, 8, 7, 6, anchor, *tail], trials)
    assert smoothed[:5].tolist() == [9, 8, 7, 6, anchor]
    assert smoothed[5:].sum() == pytest.approx(sum(tail))
    odds = smoothed[5] / anchor * 5 / (trials - 4)
    binomial = stats.binom.pmf(np.arange(4, len(smoothed)), trials, odds / (1 + odds))
    assert smoothed[4:] == pytest.approx(anchor * binomial / binomial[0], rel=1e-7)


@pytest.mark.parametrize("histogram", [[3, 4], [3, 4, 2, 1, 1], [3, 4, 2, 1, 0, 0, 2]])
def test_smoothing_leaves_alone_what_has_no_tail_or_no_anchor(histogram):
    assert np.trim_zeros(formulas.smooth(histogram), "b").tolist() == histogram


def test_too_few_trials_are_refused():
    with pytest.raises(InputError, match="at least 5"):
        formulas.smooth([1, 2, 3], 4)


@pytest.mark.parametrize("histogram", [[1, 1], [7, 3], [0, 3, 4]])
def test_precision_is_exactly_one_without_a_miss_or_without_a_second_hit(histogram):
    assert formulas.paper_measures(histogram).precision == 1


def test_precision_is_undefined_without_a_unique_hit():
    measures = formulas.paper_measures([1, 0, 0, 8])
    assert measures.completeness == pytest.approx(2 / 3)
    assert np.isnan(measures.precision)
