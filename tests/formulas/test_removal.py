from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from matchgauge import InputError, formulas
from matchgauge.formulas import places_kept, removal_experiment, remove_places

HISTOGRAM = [213, 476, 70, 35, 18, 12, 9, 0, 4, 2]


def test_every_subset_of_places_is_equally_likely():
    owners = [1, 2, 3, 3, 4, 4, 5, 5, 5]  # the name of each place; name 0 has none
    exact = Counter(
        tuple(np.bincount(np.bincount(kept, minlength=6), minlength=4))
        for kept in combinations(owners, 6)
    )
    drawn = Counter(map(tuple, remove_places([1, 2, 2, 1], 0.3, repeats=20_000, rng=0)))
    assert drawn.keys() == exact.keys()
    expected = [20_000 * count / exact.total() for count in exact.values()]
    assert stats.chisquare([drawn[key] for key in exact], expected).pvalue > 0.001


@given(
    st.lists(st.integers(0, 40), min_size=2, max_size=12).filter(lambda h: any(h[1:])),
    st.floats(0, 0.99),
)
def test_names_stay_and_the_right_number_of_places_goes(histogram, share):
    reduced = remove_places(histogram, share, repeats=5, rng=0)
    places = sum(hits * names for hits, names in enumerate(histogram))
    assert (reduced >= 0).all()
    assert (reduced.sum(axis=1) == sum(histogram)).all()
    assert (reduced @ np.arange(reduced.shape[1]) == places_kept(places, share)).all()


def test_a_large_sample_is_drawn_in_parts_that_all_differ():
    reduced = remove_places([10, 50_000, 300_000], 0.5, repeats=8, rng=0)
    assert (reduced @ [0, 1, 2] == 325_000).all()
    assert len(np.unique(reduced, axis=0)) == 8


@pytest.mark.parametrize(
    ("places", "share", "kept"), [(1327, 0.1, 1194), (1327, 0.3, 928), (100, 0.07, 93), (5, 0, 5)]
)
def test_the_number_removed_is_rounded_up_but_not_for_float_noise(places, share, kept):
    assert places_kept(places, share) == kept


def test_the_experiment_equals_a_loop_over_its_draws():
    removal = removal_experiment(HISTOGRAM, 0.2, repeats=20, trials=12, rng=3)
    for repeat, histogram in enumerate(remove_places(HISTOGRAM, 0.2, repeats=20, rng=3)):
        hits = np.repeat(np.arange(len(histogram)), histogram)
        assert removal.mean == pytest.approx(hits.mean())
        assert removal.deviations[repeat] == pytest.approx(hits.std())
        smoothed, p = formulas.smooth(histogram, 12), removal.estimates[repeat]
        matrix = stats.binom.pmf(np.arange(13)[:, None], np.arange(13), p)
        assert np.linalg.solve(matrix, smoothed)[0] == pytest.approx(0, abs=1e-8)
    assert removal.expected == pytest.approx(removal.original * 0.8, rel=1e-3)


def test_single_place_names_leave_no_error():
    removal = removal_experiment([30, 70], 0.3, repeats=3, rng=0)
    assert removal.estimates == pytest.approx([0.49] * 3)
    assert removal.errors == pytest.approx([0] * 3)


@pytest.mark.parametrize("histogram", [HISTOGRAM, [400, 300, 20, 30], [5, 1, 1, 1]])
def test_thinning_scales_the_root_of_any_histogram(histogram):
    thinned = formulas.observed_distribution(histogram, 0.7)
    original = formulas.fit_completeness(histogram)
    assert formulas.fit_completeness(thinned) == pytest.approx(0.7 * original)


@pytest.mark.parametrize(
    ("histogram", "share", "repeats", "message"),
    [
        (HISTOGRAM, 10, 5, "below 1"),
        (HISTOGRAM, float("nan"), 5, "below 1"),
        (HISTOGRAM, 0.1, 0, "at least 1"),
        ([7, 0], 0.1, 5, "no place to remove"),
        ([7, 0.5], 0.1, 5, "whole number"),
    ],
)
def test_bad_input_is_named(histogram, share, repeats, message):
    with pytest.raises(InputError, match=message):
        removal_experiment(histogram, share, repeats=repeats)
