"""The estimator from whole entities, against closed forms and repeated draws."""

import numpy as np
import pytest
from scipy.stats import binomtest, hypergeom

from matchgauge.formulas import Contingency, EntityDraw, Partners


def partners(true, predicted, is_drawn):
    labelled, size = is_drawn[true], np.bincount(predicted)
    blank = np.bincount(predicted[~labelled], minlength=size.size)[predicted]
    _, cell, overlap = np.unique(true * size.size + predicted, False, True, True)
    right, missed = labelled * (overlap[cell] - 1), np.bincount(true)[true] - overlap[cell]
    entity = np.where(labelled, np.cumsum(is_drawn)[true] - 1, -1)
    opened = right + blank - ~labelled
    return Partners(entity, 0 * true + 1, size[predicted] - 1, opened, right, missed, 0 * true)


def estimates(true, predicted, is_drawn, design, **more):
    draw = EntityDraw(design, np.bincount(true)[is_drawn], true.size, **more)
    pairs = partners(true, predicted, is_drawn)
    return draw.pairwise(pairs), draw.b_cubed(pairs)


def test_the_chance_of_being_drawn_is_found_without_the_number_of_draws():
    rng = np.random.default_rng(0)
    true = np.repeat(np.arange(20_000), rng.integers(1, 30, 20_000))
    sizes = np.bincount(true)[np.unique(rng.choice(true, 10_000, replace=False))]
    missed = hypergeom.pmf(0, true.size, some := np.array([1, 10, 29]), 10_000)
    odds = EntityDraw("records", sizes, true.size).odds(some)
    assert odds == pytest.approx(missed / (1 - missed), rel=0.03)


@pytest.mark.parametrize("is_scaled", [True, False])
@pytest.mark.parametrize("split", [0, 3, 40])
def test_entities_of_two_get_about_the_interval_of_clopper_and_pearson(split, is_scaled):
    # Every entity has one true pair, and is in one predicted cluster, rightly or with a stranger.
    true = np.arange(40_000) // 2
    crossed = true // 2 * 2 + np.arange(true.size) % 2
    predicted = np.where(true % 400 < 2 * split, crossed, true)
    is_drawn = (np.arange(20_000) < 400) & (np.arange(20_000) % 2 == 0)
    pairwise, _ = estimates(true, predicted, is_drawn, "entities", is_scaled=is_scaled)
    exact = binomtest(200 - split, 200).proportion_ci()
    for name in ("precision", "recall"):
        assert list(pairwise[name]) == pytest.approx([1 - split / 200, *exact], abs=0.003)


def test_a_giant_cluster_that_was_missed_may_be_right_or_wrong():
    true = np.r_[np.arange(40_000) // 2, np.full(300, 20_000)]
    pairwise, _ = estimates(true, true, np.arange(20_001) < 200, "records")
    _, low, high = pairwise["precision"]
    assert high == pytest.approx(1)
    assert 0.29 < low < 20_000 / (20_000 + 44_850)


def test_a_giant_cluster_may_hide_a_giant_entity_unless_there_is_none():
    true = np.r_[np.arange(40_000) // 2, np.full(200, 20_000)]
    predicted = np.where((true < 100) | (true == 20_000), 0, true)
    is_drawn = (np.arange(20_001) % 100 == 0) & (np.arange(20_001) < 20_000)
    is_drawn[1] = True
    exact = Contingency.from_codes(true, predicted).pairwise.precision
    free, bound = (
        estimates(true, predicted, is_drawn, "records", max_entity=most)[0]["precision"]
        for most in (None, 10)
    )
    assert bound.high < exact < free.high


def test_scattered_entities_that_were_missed_are_allowed_for_once_their_size_is_given():
    true = np.r_[np.arange(49_820) // 2, 24_910 + np.arange(180) // 60]
    predicted = np.r_[true[:-180], 24_910 + np.arange(180)]
    exact = Contingency.from_codes(true, predicted)
    (free, b_cubed), (bound, _) = (
        estimates(true, predicted, np.arange(24_913) < 200, "records", max_entity=most)
        for most in (None, 60)
    )
    assert bound["recall"].low < exact.pairwise.recall < free["recall"].low
    assert b_cubed["recall"].low < exact.b_cubed.recall


@pytest.mark.parametrize("design", ["records", "entities"])
@pytest.mark.parametrize(("moved", "giant"), [(0.003, 0), (0.2, 0), (0.1, 60)])
def test_the_intervals_cover(design, moved, giant):
    rng = np.random.default_rng(0)
    true = np.repeat(np.arange(1000), 1 + rng.poisson(1.5, 1000))
    labels = np.where(rng.random(true.size) < moved, rng.integers(0, 2000, true.size), true)
    labels[:giant] = 0
    predicted = np.unique(labels, return_inverse=True)[1]
    table, covered = Contingency.from_codes(true, predicted), []
    for _ in range(60):
        drawn = rng.choice(true if design == "records" else 1000, 100, replace=False)
        found = estimates(true, predicted, np.isin(np.arange(1000), drawn), design)
        covered.append(
            [
                each[name].low <= getattr(exact, name) <= each[name].high
                for each, exact in zip(found, (table.pairwise, table.b_cubed), strict=True)
                for name in ("precision", "recall", "f_measure")
            ]
        )
    assert np.mean(covered, axis=0).min() >= 0.92
