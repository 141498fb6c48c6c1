"""The range of errors seen on real lists, and the formulas of risk."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matchgauge as mg
from matchgauge import formulas

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("method", formulas.METHODS)
@given(
    histogram=st.lists(st.integers(0, 30) | st.integers(0, 10**6), min_size=1, max_size=6),
    share=st.none() | st.floats(0, 1),
)
def test_the_intervals_hold_the_sampling_intervals(method, histogram, share):
    histogram[-1] += 1
    aside = None if share is None else int(share * histogram[0])
    estimate = mg.estimate_from_histogram(histogram, method=method, unmatchable=aside)
    for name, (low, high) in estimate.sampling_intervals.items():
        assert 0 <= estimate.intervals[name][0] <= low <= high <= estimate.intervals[name][1] <= 1


@pytest.mark.parametrize(("seen", "unmatchable"), [("counts", None), ("names", 0)])
def test_a_long_list_gets_the_errors_seen_as_far_as_its_hits_allow(seen, unmatchable):
    histogram = np.array([150_000, 700_000, 110_000, 28_000, 8000, 3000, 1000])
    estimate = mg.estimate_from_histogram(histogram, unmatchable=unmatchable)
    most = {"completeness": 0.85, "success_rate": 0.7}
    for name, errors in formulas.ERRORS_SEEN[seen].items():
        expected = np.add(getattr(estimate, name), errors).clip(0, most.get(name, 1))
        assert estimate.intervals[name] == pytest.approx(expected, abs=0.002)


def test_names_that_cannot_match_count_against_completeness_only():
    clean = mg.estimate_from_histogram([300, 600, 100], unmatchable=0)
    mixed = mg.estimate_from_histogram([1300, 600, 100], unmatchable=1000)
    assert (mixed.precision, mixed.completeness) == (clean.precision, clean.completeness / 2)
    assert mixed.if_misspelt(0).to_dict() == mixed.to_dict()
    assert mixed.precision < mixed.if_misspelt(0.3).precision < 1
    assert mixed.if_misspelt(mixed.most_misspelt).precision == 1
    with pytest.raises(mg.InputError, match="between 0 and 290"):
        mg.estimate_from_histogram([300, 600], outside=10, unmatchable=291)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((10_000, 3500, 5000, 3500), 4996),  # 5,000 ordinary misses, and 5,000 of several words
        ((1000, 700, 5000, 3500), 0),
        ((1000, 1000, 5000, 3500), 0),
        ((1000, 0, 5000, 0), 0),  # people's names all have several words
        ((5, 0, 0, 0), 0),
    ],
)
def test_only_an_excess_of_words_makes_misses_unmatchable(counts, expected):
    assert formulas.unmatchable_names(*counts) == expected


def test_an_estimate_saved_in_format_1_gets_todays_ranges_and_keeps_its_own_intervals(tmp_path):
    old = mg.load_result(Path(__file__).parents[1] / "project/released/1/estimate.counts.npz")
    assert old.superseded["intervals"]["precision"] == pytest.approx(
        (0.8308924330075429, 0.913894589476334)
    )
    assert old.intervals == mg.estimate_from_histogram([300, 520, 110, 45]).intervals
    mg.save_result(old, tmp_path / "again.counts.npz")
    assert mg.load_result(tmp_path / "again.counts.npz").to_dict() == old.to_dict()


@pytest.mark.parametrize(("precision", "mean"), [(0.05, 0.95), (0.7, 0.3), (1, 0.01)])
def test_risks_keep_their_odds_ratios_and_add_up_to_the_wrong_matches(precision, mean):
    scores = np.random.default_rng(0).normal(size=100_000)
    risks = formulas.risks_of_scores(scores, precision)
    assert risks.mean() == pytest.approx(mean, abs=0.001)
    assert np.ptp(np.log(risks / (1 - risks)) - scores) < 1e-9
