"""Section 3, eq. 1-3: a gazetteer lists each real place with the same chance p.

By eq. 2, that chance is the gazetteer's completeness.
"""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from matchgauge.formulas.roots import first_root
from matchgauge.formulas.values import Floats


def thinning_matrix(completeness: ArrayLike, size: int, rows: int | None = None) -> Floats:
    """A(p), or its first `rows`: entry [g, r] is eq. 1, the chance that g of r places are listed.

    Thinning by p and then by q is thinning by pq, so the inverse of A(p) is A(1/p).
    """
    p = np.asarray(completeness, dtype=float)[..., None]
    matrix = np.zeros((*p.shape[:-1], rows or size, size))
    matrix[..., 0, 0] = 1
    # Pascal's rule gives C(r, g) p^g (1 − p)^(r − g): one more place is either listed or not.
    for places in range(1, size):
        matrix[..., places] = (1 - p) * matrix[..., places - 1]
        matrix[..., 1:, places] += p * matrix[..., :-1, places - 1]
    return matrix


def shares(histogram: ArrayLike) -> Floats:
    """F_G of section 3: the histogram scaled to sum to 1."""
    counts = np.asarray(histogram, dtype=float)
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


def observed_distribution(
    real: ArrayLike, completeness: ArrayLike, rows: int | None = None
) -> Floats:
    """Section 3: F_G = A(p) F_R, or its first `rows`. Eq. 3 is the row for one hit."""
    frequencies = np.asarray(real, dtype=float)
    matrix = thinning_matrix(completeness, frequencies.shape[-1], rows)
    return np.asarray((matrix @ frequencies[..., None])[..., 0])


def real_distribution(
    histogram: ArrayLike, completeness: ArrayLike, rows: int | None = None
) -> Floats:
    """Section 3: F_R = A(p)⁻¹ F_G, or its first `rows`. Noise in a long tail swings it wildly."""
    return observed_distribution(shares(histogram), 1 / np.asarray(completeness), rows)


def fit_completeness(histogram: ArrayLike) -> Floats:
    """Section 3: the largest p in (0, 1] with F_R(0) = 0, or NaN where there is none.

    The first row of A(1/p) gives F_R(0) = Σ F_G(g) (1 − 1/p)^g, so no matrix is inverted. That is
    a polynomial in the odds against a place being listed, x = (1 − p) / p: it is
    Σ F_G(g) (−x)^g, whose signs alternate. The largest p is its first root.
    """
    counts = np.asarray(histogram, dtype=float)
    rows = counts.reshape(-1, counts.shape[-1])
    odds_against = np.where(rows.any(axis=1), 0.0, np.nan)
    some_missed = rows[:, 0] > 0
    odds_against[some_missed] = first_root(rows[some_missed])
    return cast(Floats, (1 / (1 + odds_against)).reshape(counts.shape[:-1])[()])
