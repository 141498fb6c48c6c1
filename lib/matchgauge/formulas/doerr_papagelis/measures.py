"""Section 3.2, eq. 4-7: how many of the names with exactly one hit have the wrong place."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from matchgauge.formulas.doerr_papagelis.smoothing import SMOOTHING_TRIALS, smooth
from matchgauge.formulas.doerr_papagelis.thinning import fit_completeness, shares
from matchgauge.formulas.values import Floats

GAZETTEER_MEASURES = (
    "completeness",
    "precision",
    "recall",
    "success_rate",
    "semantic_inconsistency",
)


@dataclass(frozen=True)
class GazetteerMeasures:
    """The paper's five measures: floats for one histogram, arrays for a stack. NaN is undefined.

    Nothing is capped. A precision above 1 shows that the fitted F_R is no distribution.
    """

    completeness: Floats
    semantic_inconsistency: Floats
    success_rate: Floats
    precision: Floats
    recall: Floats


def measures_of_real(
    real: ArrayLike, completeness: ArrayLike, unique_share: ArrayLike | None = None
) -> GazetteerMeasures:
    """Eq. 4-7 for any fitted F_R, given as shares. F_G(1) is the fit's own (eq. 3) unless given.

    A unique hit for a name with k places is the intended place with chance 1/k.
    """
    frequencies = np.asarray(real, dtype=float)[..., 1:]
    p = np.asarray(completeness, dtype=float)[..., None]
    places = np.arange(1, frequencies.shape[-1] + 1)
    unique = frequencies * places * p * (1 - p) ** (places - 1)  # the terms of eq. 3
    wrong = (unique * (places - 1) / places).sum(axis=-1)  # the numerator of eq. 4
    if unique_share is None:
        unique_share = unique.sum(axis=-1)
    return measures_of_shares(completeness, unique_share, wrong)


def measures_of_shares(
    completeness: ArrayLike, unique_share: ArrayLike, wrong_share: ArrayLike
) -> GazetteerMeasures:
    """Eq. 4-7 from the shares of all names that have one hit, and one hit that is wrong."""
    p = np.asarray(completeness, dtype=float)
    unique, wrong = np.asarray(unique_share, dtype=float), np.asarray(wrong_share, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        inconsistency = np.where(unique > 0, wrong / unique, np.nan)[()]  # eq. 4
        success_rate = unique - wrong  # eq. 5
        return GazetteerMeasures(
            completeness=p[()],
            semantic_inconsistency=inconsistency,
            success_rate=success_rate,
            precision=1 - inconsistency,  # eq. 6
            recall=success_rate / p,  # eq. 7
        )


def paper_measures(
    histogram: ArrayLike, trials: int | None = SMOOTHING_TRIALS
) -> GazetteerMeasures:
    """The paper's whole method: smooth, fit p, and apply eq. 4-7.

    `measures_of_real` has the equations as printed. They need F_R, whose swings would cancel every
    digit here, so this takes the same sum from F_G. With F_R(0) = 0, the names without a hit are
    F_G(0) = Σ F_R(k) (1 − p)^k. The right unique hits are Σ F_R(k) p (1 − p)^(k − 1), which is
    F_G(0) p / (1 − p).

    Parameters
    ----------
    histogram : array_like
        The names with 0, 1, 2, ... hits, or a stack of such histograms.
    trials : int or None, default 40
        Of the binomial tail; None does not smooth.

    Returns
    -------
    GazetteerMeasures

    Examples
    --------
    >>> round(float(paper_measures([30, 60, 10]).completeness), 4)
    0.6449
    """
    counts = np.asarray(histogram, dtype=float)
    if trials is not None:
        counts = smooth(counts, trials)
    p = fit_completeness(counts)
    with np.errstate(divide="ignore", invalid="ignore"):
        observed = shares(counts)
        missed, unique = observed[..., 0], observed[..., 1:2].sum(axis=-1)
        right = np.where(p == 1, unique, missed * p / (1 - p))
    # Where no name has a second hit none is wrong, and rounding must not push precision above 1.
    wrong = np.where(np.isclose(right, unique, rtol=1e-12, atol=0), 0.0, unique - right)
    return measures_of_shares(p, unique, wrong)
