"""Fellegi-Sunter weights and the three-way decision (Christen & Goiser, section 2.2)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matchgauge.errors import InputError

DECISIONS = ("non-match", "possible match", "match")


def match_weight(m: ArrayLike, u: ArrayLike) -> NDArray[np.float64]:
    """log2 of eq. 3's ratio R, from an outcome's chance among matches (m) and non-matches (u).

    If fields are independent given the truth, the weights of a pair's fields add.

    Examples
    --------
    >>> float(match_weight(m=0.8, u=0.1))
    3.0
    """
    m, u = np.asarray(m, dtype=float), np.asarray(u, dtype=float)
    for name, chances in (("m", m), ("u", u)):
        if (bad := ~((chances >= 0) & (chances <= 1))).any():
            raise InputError(f"{name} holds {chances[bad][0]}; a probability is from 0 to 1.")
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.log2(m / u))


def decide(weights: ArrayLike, *, lower: float, upper: float) -> NDArray[np.intp]:
    """Section 2.2: each weight's place in `DECISIONS`. One on either threshold goes to review."""
    if not lower <= upper:
        raise InputError(f"lower is {lower} and upper is {upper}; lower must not exceed upper.")
    weights = np.asarray(weights, dtype=float)
    if np.isnan(weights).any():
        raise InputError("A weight is NaN; give every pair a weight, or leave the pair out.")
    return np.add(weights >= lower, weights > upper, dtype=np.intp)
