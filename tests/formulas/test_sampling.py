"""The allocation of labels and the intervals, against closed forms and by enumeration."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

from matchgauge import formulas
from matchgauge.formulas import Strata

FIRST = np.array([True, False])
BOTH = np.array([True, True])


def strata(size, right, wrong, unsure=None, zone=None):
    counts = map(np.array, (size, right, wrong, unsure or [0] * len(size)))
    return Strata(*counts, None if zone is None else np.array(zone))


def ends(known):
    return tuple(limit.end for limit in formulas.match_limits(known, known.size > 0))


def measures(known, is_accepted=FIRST, is_above_floor=BOTH):
    matches = formulas.expected_matches(known, is_accepted, is_above_floor)
    return formulas.sampled_measures(known, matches, is_accepted, is_above_floor)


@pytest.mark.parametrize(("right", "labels"), [(368, 368), (195, 200), (60, 200), (20, 200)])
def test_one_large_stratum_has_about_the_interval_of_clopper_and_pearson(right, labels):
    low, high = np.divide(ends(strata([10**7], [right], [labels - right])), 10**7)
    exact = stats.binomtest(right, labels).proportion_ci()
    assert (low, high) == pytest.approx(exact, abs=0.002)
    assert low < exact.low + 1e-5 and high > exact.high - 1e-5


@pytest.mark.parametrize(
    ("sizes", "labels"),
    [([12], [1]), ([30], [25]), ([200], [10]), ([25, 25], [3, 12]), ([60, 10], [6, 6])],
)
def test_every_population_is_covered_in_95_of_100_samples(sizes, labels):
    samples = np.array(list(itertools.product(*(range(n + 1) for n in labels))))
    low, high = np.transpose([ends(strata(sizes, x, np.subtract(labels, x))) for x in samples])
    for matches in itertools.product(*(range(size + 1) for size in sizes)):
        chance = stats.hypergeom.pmf(samples, sizes, matches, labels).prod(axis=1)
        assert chance @ ((low <= sum(matches)) & (sum(matches) <= high)) >= 0.95, matches


def test_what_the_sample_may_have_missed_has_the_largest_weight():
    _, most = ends(strata([1000, 10**6], [0, 0], [500, 100]))
    assert most == pytest.approx(10**6 * (1 - 0.025 ** (1 / 100)), rel=0.01)


def test_a_zone_without_a_label_and_an_unsure_label_may_be_anything():
    assert ends(strata([10, 500], [7, 0], [3, 0])) == (7, 507)
    assert ends(strata([10], [5], [3], [2])) == (5, 7)
    unsure = ends(strata([1000], [50], [40], [10]))
    assert unsure == (ends(strata([1000], [50], [50]))[0], ends(strata([1000], [60], [40]))[1])


def test_a_stratum_without_a_label_is_spoken_for_by_its_zone():
    assert ends(strata([990, 10], [90, 0], [10, 0], zone=[0, 0])) == ends(
        strata([1000], [90], [10])
    )


def test_strata_that_differ_narrow_the_interval():
    apart = ends(strata([5000, 5000], [98, 2], [2, 98], zone=[0, 0]))
    assert np.ptp(apart) < np.ptp(ends(strata([10_000], [100], [100]))) / 2


def test_recall_solves_the_equation_of_donner_and_zou():
    known = strata([5000, 8000], [150, 6], [50, 74])
    (tp, least), (fn, most) = (
        formulas.match_limits(known, FIRST)[0],
        formulas.match_limits(known, ~FIRST)[1],
    )

    def lowest_of_difference(ratio):
        return tp - ratio * fn - math.hypot(tp - least, ratio * (most - fn))

    ratio = optimize.brentq(lowest_of_difference, 0, 100)
    value, low, _ = measures(known)["recall_above_floor"]
    assert (value, low) == pytest.approx((3750 / 4350, ratio / (1 + ratio)))


def test_a_full_check_is_exact():
    found = measures(strata([10, 20], [8, 4], [2, 16]))
    assert [*found.values()] == [(x, x, x) for x in (0.8, 8 / 12, 8 / 12, 16 / 22)]


def test_a_full_check_by_someone_who_slips_is_not():
    known = replace(strata([200], [170], [30]), slip_rate=0.03)
    assert ends(known) == (166, 174)  # 1.44 slips are expected to be left; P(5 or more) is 0.016


def test_below_the_floor_the_first_match_counts_only_as_itself():
    for right, expected in ((1, 1), (3, 3 + 10_000 * 2 / 9)):
        known = strata([10, 10_010], [10, right], [0, 10 - right])
        assert formulas.expected_matches(known, FIRST, FIRST)[1] == pytest.approx(expected)


def test_what_has_no_denominator_or_no_label_is_undefined():
    found = measures(strata([2, 3], [0, 0], [2, 3]), ~BOTH)
    assert np.isnan([*found.values()]).all()
    value, low, high = measures(strata([100, 900], [50, 0], [0, 0]))["recall_of_candidates"]
    assert math.isnan(value) and low < 0.1 and high == 1


SIDES = np.array([1, 1, 1, 0, 0], bool), np.array([1, 1, 1, 1, 0], bool)
EMPTY = strata([900, 8100, 7, 9000, 10**6], [0] * 5, [0] * 5, zone=[0, 1, 1, 2, 3])


def test_each_side_gets_its_share_and_each_zone_by_the_root_of_its_size():
    added = formulas.allocate_pairs(EMPTY, *SIDES, 400)
    assert np.bincount(EMPTY.zone, added).tolist() == [65, 195, 100, 40]
    only = formulas.allocate_pairs(EMPTY, *SIDES, 400, precision_only=True)
    assert np.bincount(EMPTY.zone, only).tolist() == [40, 360, 0, 0]
    assert (formulas.allocate_pairs(EMPTY, *SIDES, 10**7) == EMPTY.size).all()


def test_rounds_add_up_to_one_draw_whatever_their_labels_said():
    first = formulas.allocate_pairs(EMPTY, *SIDES, 130)
    later = [
        formulas.allocate_pairs(formulas.projected(EMPTY, first, rate), *SIDES, 270)
        for rate in (0.0, 1.0)
    ]
    assert (later[0] == later[1]).all()
    assert np.bincount(EMPTY.zone, first + later[0]).tolist() == [65, 195, 100, 40]


def test_within_a_zone_a_small_stratum_has_its_fair_chance():
    rng = np.random.default_rng(0)
    drawn = sum(formulas.allocate_pairs(EMPTY, *SIDES, 400, rng)[2] for _ in range(500))
    assert stats.binomtest(drawn, 500, 195 * 7 / 8107).pvalue > 0.001


@pytest.mark.parametrize("threshold", [-math.inf, -1e308, 0, 5, math.inf])
def test_extreme_scores_and_thresholds_have_bands_and_zones(threshold):
    scores, pairs = np.array([math.inf, 1e308, 1, 0, -math.inf]), np.array([1.0, 5, 10, 100, 3])
    edges = formulas.score_bands(scores, pairs, [threshold])
    floor = formulas.usual_floor(scores, pairs, threshold)
    zone = formulas.sampling_zones(scores, np.zeros(5, int), edges, threshold, floor)
    assert threshold in edges and floor <= threshold
    assert not set(zone[scores >= threshold]) & set(zone[scores < threshold])


def test_bands_and_zones_are_those_of_the_stored_sheets():
    scores, pairs = -np.arange(1.0, 5001), np.ones(5000)
    edges = formulas.score_bands(scores, pairs, [-1000])
    ranks = (-edges[4:14]).tolist()
    assert ranks == [364, 494, 626, 745, 840, 910, 960, 1000, 1040, 1091]  # 0.2.0
    zone = formulas.sampling_zones(scores, np.ones(5000, int), edges, -1000, -2000)
    assert np.flatnonzero(np.diff(zone)).tolist() == [744, 909, 999, 1090, 1271, 1999]
