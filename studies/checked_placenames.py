"""How often the interval from checked placenames holds the true precision, and how wide it is.

It depends only on how many of the unique matches are right, so no list is needed. Every possible
sample is counted with its chance, and nothing is simulated. Prints a table of docs/placenames.md.
"""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from matchgauge.formulas import exact_interval
from studies.markdown_tables import print_markdown

ROUND, MOST_ROUNDS, NARROW = 100, 3, 0.1


@cache
def intervals(drawn: int, unique: int) -> np.ndarray:
    """The two ends, for each number of right matches that a sample can have."""
    return np.array([exact_interval(found, drawn, unique) for found in range(drawn + 1)]).T


def measure(unique: int, right: int, rounds: int) -> tuple[float, float]:
    """Coverage and mean width, if checking stops at the first interval that is narrow enough."""
    going_on, held, width = np.ones(1), 0.0, 0.0  # the first is by the number found so far
    for drawn in range(ROUND, ROUND * rounds + 1, ROUND):
        chances = np.zeros(drawn + 1)
        for found in np.flatnonzero(going_on):
            more = hypergeom.pmf(range(ROUND + 1), unique - drawn + ROUND, right - found, ROUND)
            chances[found : found + ROUND + 1] += going_on[found] * more
        low, high = intervals(drawn, unique)
        stops = (high - low <= NARROW * unique) | (drawn == ROUND * rounds)
        held += chances @ (stops & (low <= right) & (right <= high))
        width += chances @ (stops * (high - low) / unique)
        going_on = np.where(stops | (chances < 1e-12), 0, chances)
    return held, width


if __name__ == "__main__":
    rows = {}
    for unique, precision in product((300, 10_000), (0.7, 0.85, 0.9, 0.95, 0.99)):
        right = round(precision * unique)
        early, _ = measure(unique, right, MOST_ROUNDS)
        rows[f"{unique:,}", f"{precision:g}"] = *measure(unique, right, 1), early
    columns = ["holds the truth", "mean width", "holds it if stopped early"]
    table = pd.DataFrame(rows, columns).T.rename_axis(["unique matches", "true precision"])
    print_markdown(f"Samples of {ROUND}", table)
