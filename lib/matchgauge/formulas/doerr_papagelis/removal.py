"""Section 4.4 and Table 2: remove places at random, and estimate completeness again."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from matchgauge.errors import InputError
from matchgauge.formulas.doerr_papagelis.measures import paper_measures
from matchgauge.formulas.doerr_papagelis.smoothing import SMOOTHING_TRIALS
from matchgauge.formulas.values import Counts, Floats, Seed, checked_histogram

_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Removal:
    """Repeats of one removal. The arrays hold a value for each, NaN where there is no estimate."""

    original: float  # the completeness estimated before any removal
    kept: float  # the share of the places
    mean: float  # of the hits per name, which every repeat shares
    deviations: Floats  # the standard deviation of the hits per name
    estimates: Floats

    @property
    def expected(self) -> float:
        """The completeness that is left, if the original estimate was right."""
        return self.original * self.kept

    @property
    def errors(self) -> Floats:
        """The percentage error of Table 2, as a fraction."""
        return np.abs(self.estimates - self.expected) / self.expected


def removal_experiment(
    histogram: ArrayLike,
    share: float,
    *,
    repeats: int = 1000,
    trials: int | None = SMOOTHING_TRIALS,
    rng: Seed = None,
) -> Removal:
    """Section 4.4: remove a share of the places that were found, and fit what is left.

    Parameters
    ----------
    histogram, trials
        As for `paper_measures`.
    share : float
        Of the places, at least 0 and below 1.
    repeats : int, default 1000
    rng : int or Generator, optional

    Returns
    -------
    Removal

    Examples
    --------
    >>> round(removal_experiment([213, 476, 100, 65], 0.3, rng=0).mean, 3)
    0.713
    """
    counts = checked_histogram(histogram)
    reduced = remove_places(counts, share, repeats=repeats, rng=rng)
    hits, names = np.arange(len(counts)), int(counts.sum())
    places, kept = int(counts @ hits), int(reduced[0] @ hits)
    return Removal(
        original=float(paper_measures(counts, trials).completeness),
        kept=kept / places,
        mean=kept / names,
        deviations=np.sqrt(reduced @ (hits - kept / names) ** 2 / names),
        estimates=paper_measures(reduced, trials).completeness,
    )


def places_kept(places: int, share: float) -> int:
    """The places left by a removal. Table 2's first run shows that those removed are rounded up."""
    if not 0 <= share < 1:
        raise InputError(f"The share to remove is {share}; it must be at least 0 and below 1.")
    return places - math.ceil(round(places * share, 6))


def remove_places(histogram: ArrayLike, share: float, *, repeats: int, rng: Seed = None) -> Counts:
    """Section 4.4: a histogram for each repeat, after drawing places without replacement."""
    counts = checked_histogram(histogram)
    if repeats < 1:
        raise InputError(f"repeats is {repeats}; it must be at least 1.")
    if (width := len(counts)) == 1:
        raise InputError("No name has a hit, so there is no place to remove.")
    # Each name is an urn of its places, and those that stay are drawn from all urns at once.
    # Names with one place are alike, so the first urn holds all their places together.
    urns = np.append(counts[1], np.repeat(np.arange(2, width), counts[2:]))
    kept, generator = places_kept(int(urns.sum()), share), np.random.default_rng(rng)
    reduced = np.empty((repeats, width), np.int64)
    for part in np.array_split(reduced, min(repeats, 1 + repeats * len(urns) // _CELLS_AT_ONCE)):
        left = generator.multivariate_hypergeometric(urns, kept, len(part), method="count")
        cells = left[:, 1:] + width * np.arange(len(part))[:, None]
        part[:] = np.bincount(cells.ravel(), minlength=part.size).reshape(part.shape)
        part[:, 1] += left[:, 0]
        part[:, 0] += counts[0] + counts[1] - left[:, 0]
    return reduced
