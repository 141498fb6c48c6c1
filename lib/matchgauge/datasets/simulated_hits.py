"""Made-up worlds of placenames: some obey the model of Doerr and Papagelis, and some break it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from matchgauge.errors import InputError
from matchgauge.formulas import (
    GAZETTEER_MEASURES,
    Floats,
    measures_of_real,
    observed_distribution,
    paper_measures,
    shares,
)
from matchgauge.placenames.estimates.estimate import estimate_from_histogram

_PLACES = np.arange(1, 1001)

# Weights of names with 1, 2, ... places.
TAILS: dict[str, ArrayLike] = {
    # The estimator's prior was set on these.
    "1 to 3, uniform": 1.0 * (_PLACES <= 3),
    "1 + Poisson(0.8)": stats.poisson.pmf(_PLACES - 1, 0.8),
    "1 + Poisson(2)": stats.poisson.pmf(_PLACES - 1, 2),
    "geometric(0.9)": stats.geom.pmf(_PLACES, 0.9),
    "geometric(0.6)": stats.geom.pmf(_PLACES, 0.6),
    "log-series(0.9)": stats.logser.pmf(_PLACES, 0.9),
    "70% single, geometric(0.2)": 0.7 * (_PLACES == 1) + 0.3 * stats.geom.pmf(_PLACES, 0.2),
    "80% single, 1 + Poisson(2)": 0.8 * (_PLACES == 1) + 0.2 * stats.poisson.pmf(_PLACES - 1, 2),
    "Zipf(3)": _PLACES**-3.0,
    "Zipf(2)": _PLACES**-2.0,
    # These were first run after the estimator was fixed.
    "1 + binomial(4, 0.15)": stats.binom.pmf(_PLACES - 1, 4, 0.15),
    "1 + Poisson(0.3)": stats.poisson.pmf(_PLACES - 1, 0.3),
    "1 + negative binomial(0.3, 0.2)": stats.nbinom.pmf(_PLACES - 1, 0.3, 0.2),
    "log-normal(1), rounded up": np.diff(stats.lognorm.cdf(_PLACES, 1), prepend=0),
    "Yule-Simon(1.5)": stats.yulesimon.pmf(_PLACES, 1.5),
    "Zipf(1.6)": _PLACES**-1.6,
}


def simulate_estimates(
    tails: Iterable[str],
    sizes: Iterable[int],
    completenesses: Iterable[float],
    *,
    repeats: int,
    seed: int,
) -> pd.DataFrame:
    """Both estimators on samples drawn from the paper's own model, over a grid.

    Parameters
    ----------
    tails, sizes, completenesses : iterable
        The grid: keys of `TAILS`, numbers of names in a sample, and true values of p.
    repeats : int
        Samples in each cell.
    seed : int
        Each cell has its own stream, so a part of the grid repeats the whole.

    Returns
    -------
    DataFrame
        A row per sample and measure: the `truth`, the estimates by `paper` and `likelihood`,
        and the latter's interval from `low` to `high`.

    Examples
    --------
    >>> simulate_estimates(["Zipf(2)"], [500], [0.7], repeats=2, seed=0).shape
    (10, 9)
    """
    rows = []
    for tail, names, p in product(tails, sizes, completenesses):
        if tail not in TAILS:
            raise InputError(f"There is no tail {tail!r}; choose from {'; '.join(TAILS)}.")
        if not 0 < p <= 1:
            raise InputError(f"completenesses holds {p}; each must be above 0 and at most 1.")
        real = shares(np.append(0, TAILS[tail]))
        rng = np.random.default_rng([seed, crc32(f"{tail} {names} {p}".encode())])
        histograms = rng.multinomial(names, shares(observed_distribution(real, p)), repeats)
        truth, by_paper = measures_of_real(real, p), paper_measures(histograms)
        for sample, histogram in enumerate(histograms):
            estimate = estimate_from_histogram(histogram)
            for measure in GAZETTEER_MEASURES:
                true, paper = float(getattr(truth, measure)), getattr(by_paper, measure)[sample]
                ours = getattr(estimate, measure), *estimate.sampling_intervals[measure]
                rows.append((tail, names, p, measure, true, paper, *ours))
    cell = ["tail", "names", "completeness"]
    return pd.DataFrame(
        rows, columns=[*cell, "measure", "truth", "paper", "likelihood", "low", "high"]
    )


def long_tailed(head: ArrayLike, most_places: int = 60) -> Floats:
    """A real distribution F_R that spreads the names which `head` leaves over as 1/k².

    Parameters
    ----------
    head : array_like
        The shares of names with 0, 1, 2, ... places.
    most_places : int
        Where the tail ends.

    Returns
    -------
    ndarray
        F_R, from 0 to `most_places`.

    Examples
    --------
    >>> long_tailed([0, 0.87], 3).round(2).tolist()
    [0.0, 0.87, 0.09, 0.04]
    """
    given = np.asarray(head, dtype=float)
    tail = shares(np.arange(len(given), most_places + 1.0) ** -2)
    return np.append(given, (1 - given.sum()) * tail)


@dataclass(frozen=True, eq=False)
class World:
    """The expected outcome of a matching, in shares of all names."""

    observed: Floats  # F_G
    completeness: float  # the intended place is listed
    right: float  # the intended place is the only hit


def worlds(real: Floats, p: float, *, strength: float, misspelt_share: float) -> dict[str, World]:
    """The paper's model and the four departures from it of section 4.5, without sampling noise.

    Parameters
    ----------
    real : ndarray
        F_R, the shares of names with 0, 1, 2, ... places.
    p : float
        The chance that a place is listed, where the model holds.
    strength : float
        Of the first three departures, from 0 (the model holds) to 1.
    misspelt_share : float
        Of the names, in the last. They find nothing, in a gazetteer just as complete.

    Returns
    -------
    dict of World
        Each by its description.

    Examples
    --------
    >>> real = np.array([0, 0.5, 0.5])
    >>> worlds(real, 1, strength=0, misspelt_share=0.2)["names misspelt"].observed
    array([0.2, 0.4, 0.4])
    """
    plain, nothing_found = _as_modelled(real, p), World(np.eye(len(real))[0], p, 0.0)
    return {
        "the model holds": plain,
        "curators complete names": _mixed(plain, _curated(real, p), strength),
        "unique names preferred": _unique_names_preferred(real, p, strength),
        "large places preferred": _large_places_preferred(real, p, strength),
        "names misspelt": _mixed(plain, nothing_found, misspelt_share),
    }


def _as_modelled(real: Floats, p: float) -> World:
    return World(observed_distribution(real, p), p, float(measures_of_real(real, p).success_rate))


def _curated(real: Floats, p: float) -> World:
    """Once it holds a name, the gazetteer goes on to list every place of that name."""
    completed = real * (1 - (1 - p) ** np.arange(len(real)))
    completed[0] = 1 - completed.sum()
    return World(completed, 1 - completed[0], completed[1])


def _unique_names_preferred(real: Floats, p: float, strength: float) -> World:
    """A name that several places share is listed less often, by this share."""
    is_shared = np.arange(len(real)) > 1
    weight = real[is_shared].sum()
    shared = _as_modelled(real * is_shared / weight, p * (1 - strength))
    return _mixed(_as_modelled(real * ~is_shared / (1 - weight), p), shared, weight)


def _large_places_preferred(real: Floats, p: float, strength: float) -> World:
    """Half of all places are large and listed more often. The sample means one, if there is any."""
    gap = strength * min(p, 1 - p)
    large, small = p + gap, p - gap
    others = np.arange(len(real) - 1)
    all_small = 0.5 ** (others + 1)
    found = large - (large - small) * all_small
    # The intended place is the first large one: j small ones go before it, any kind after it.
    small_missed = (1 - small) / 2
    some_large = np.convolve((1 - p) ** others, small_missed**others)[: len(others)] / 2
    right = large * some_large + small * small_missed**others / 2
    return World(observed_distribution(real, p), float(real[1:] @ found), float(real[1:] @ right))


def _mixed(first: World, second: World, weight: float) -> World:
    return World(
        observed=(1 - weight) * first.observed + weight * second.observed,
        completeness=(1 - weight) * first.completeness + weight * second.completeness,
        right=(1 - weight) * first.right + weight * second.right,
    )
