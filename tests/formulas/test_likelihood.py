import numpy as np
import pytest
from scipy import optimize, special, stats

from matchgauge.formulas import BINS, binned, deviance, fit_shapes
from matchgauge.formulas.extensions.estimator import MOST_PLACES, TAILS, distribution_of, posterior

HISTOGRAM = np.array([300.0, 320, 90, 35, 15, 8, 5, 3, 2, 2, 0, 1, 0, 0, 3])
COUNTS = binned(HISTOGRAM)


def exact_chances(completeness):
    """Eq. 1 in bins, for every number of places."""
    at_least = stats.binom.sf(BINS[:, None] - 1, np.arange(MOST_PLACES + 1), completeness)
    return -np.diff(at_least, axis=0, append=0)


def test_bins_hold_every_name():
    assert COUNTS.tolist() == [300, 320, 90, 35, 15, 8, 8, 5, 3]


def test_a_flat_curve_is_geometric_and_a_slope_of_minus_one_is_poisson():
    places = np.arange(40)
    flat = distribution_of(np.array([special.logit(0.7), *[0] * 6]))
    assert flat[:40] == pytest.approx(stats.geom.pmf(places, 0.3))
    falling = distribution_of(np.array([np.log(0.02), *[-1] * 6]))
    assert falling[:5] == pytest.approx(stats.poisson.pmf(places[:5] - 1, 0.02), rel=0.03)


@pytest.mark.parametrize("completeness", [0.05, 0.4, 0.9])
def test_blocks_of_places_give_the_exact_distribution_of_hits(completeness):
    fits = fit_shapes(COUNTS, np.array([completeness]))
    for shape, expected in zip(fits.shape[:, 0], fits.expected[:, 0], strict=True):
        exact = exact_chances(completeness) @ distribution_of(shape)
        sampling_error = np.sqrt(exact * (1 - exact) / COUNTS.sum())
        assert np.all(np.abs(expected - exact) <= sampling_error / 4 + 1e-9)
    observed = stats.power_divergence(COUNTS, COUNTS.sum() * expected, lambda_="log-likelihood")
    assert deviance(COUNTS, expected) == pytest.approx(observed.statistic)


@pytest.mark.parametrize("row", range(len(TAILS)))
def test_fit_and_evidence_agree_with_a_general_optimiser_and_with_sampling(row):
    tail, chances = TAILS[row], exact_chances(0.55)
    prior = stats.multivariate_normal(tail.mean, tail.covariance)

    def height(shape):
        return COUNTS @ np.log(chances @ distribution_of(shape)) + prior.logpdf(shape)

    fits = fit_shapes(COUNTS, np.array([0.55]))
    shape = fits.shape[row, 0]
    best = optimize.minimize(lambda shape: -height(shape), shape)
    assert height(shape) == pytest.approx(-best.fun, abs=0.05)

    proposal = stats.multivariate_t(shape, np.linalg.inv(fits.information[row, 0]), df=8, seed=0)
    draws = proposal.rvs(1500)
    log_ratios = np.array([height(draw) for draw in draws]) - proposal.logpdf(draws)
    evidence = special.logsumexp(log_ratios, b=tail.weight / len(draws))
    assert fits.log_evidence[row, 0] == pytest.approx(evidence, abs=0.3)


@pytest.mark.parametrize("scale", [0.1, 1, 3])
def test_the_zooming_grid_finds_the_median_of_a_dense_one(scale):
    edges = np.linspace(0, 1, 1001)
    fits = fit_shapes(COUNTS * scale, (edges[1:] + edges[:-1]) / 2)
    below = special.softmax(fits.log_evidence).sum(axis=0).cumsum()
    low, median, high = np.interp([0.025, 0.5, 0.975], below, edges[1:])
    found = posterior(HISTOGRAM * scale, 0.95).completeness
    assert found == pytest.approx(median, abs=(high - low) / 50)


@pytest.mark.parametrize("seed", range(20))
def test_rounding_does_not_steer_the_fit(seed):
    """Processors differ in the last digit, and stored outputs must hold on all of them."""
    histogram = np.random.default_rng(seed).poisson(HISTOGRAM).astype(float)
    one, other = (posterior(histogram * scale, 0.95) for scale in (1, 1 + 1e-15))
    assert other.completeness == pytest.approx(one.completeness, abs=1e-12)
    assert other.real == pytest.approx(one.real, abs=1e-12)
