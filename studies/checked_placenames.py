"""How often 100 checked placenames cover the true precision, and how wide beside Wilson's interval.

A list's coordinates are hidden from the matching, and stand in for the checker: a match is right
within 30 km. Prints a Markdown table. The lists are in $MATCHGAUGE_TEST_DATA/places.
"""

import os
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from data_builders.placename_counts import OUTSIDE_LISTS, read_list
from scipy.stats import binomtest, hypergeom

import matchgauge as mg
from matchgauge.datasets import airport_cities
from matchgauge.formulas import right_by_risk
from matchgauge.placenames.checking.curation import UNKNOWN_RISK

SIZE, SAMPLES = 100, 400
SEARCHES = list(product(("cities500", "cities15000"), ("areas", "world")))
WILSON = np.array([binomtest(k, SIZE).proportion_ci(method="wilson") for k in range(SIZE + 1)])


def cases(places: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For each list and search, the risks of its unique matches and which of them are right."""
    lists = {"airports": airport_cities()} | {n: read_list(places, n) for n in OUTSIDE_LISTS}
    for (label, names), (gazetteer, scope) in product(lists.items(), SEARCHES):
        # The risks never read the coordinates, so one run gives both.
        matches = mg.match_placenames(names, gazetteer, scope=scope, merge=False, not_missing="NA")
        rows = matches.to_frame().query("match_hits == 1 and match_holds_truth != 'undecided'")
        if len(rows) > SIZE:
            yield (
                label,
                rows["match_risk"].fillna(UNKNOWN_RISK).to_numpy(),
                rows["match_holds_truth"].eq("yes").to_numpy(),
            )


def measure(risk: np.ndarray, right: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    """Our figures are means over samples. Wilson's are exact, over every possible sample."""
    found = []
    for _ in range(SAMPLES):
        drawn = rng.permutation(len(risk)) < SIZE
        found.append(right_by_risk(risk, drawn & right, drawn & ~right, np.zeros_like(drawn)))
    truth, (value, low, high) = right.mean(), np.transpose(found) / len(risk)
    chances = hypergeom.pmf(np.arange(SIZE + 1), len(right), right.sum(), SIZE)
    return {
        "precision": truth,
        "error": abs(value - truth).mean(),
        "coverage": np.mean((low <= truth + 1e-12) & (truth - 1e-12 <= high)),
        "width": (high - low).mean(),
        "Wilson's width": chances @ np.ptp(WILSON, axis=1),
    }


def table(found: pd.DataFrame) -> Iterator[str]:
    yield "| list | true precision | coverage | lowest | width | Wilson's | highest ratio |"
    yield "|---" * 7 + "|"
    for label, rows in [*found.groupby("list", sort=False), (f"all {len(found)} searches", found)]:
        ours, wilson = rows["width"], rows["Wilson's width"]
        yield (
            f"| {label} | {rows['precision'].min():.2f} to {rows['precision'].max():.2f} "
            f"| {rows['coverage'].mean():.1%} | {rows['coverage'].min():.1%} "
            f"| {ours.mean():.3f} | {wilson.mean():.3f} | {(ours / wilson).max():.2f} |"
        )


if __name__ == "__main__":
    if not (folder := os.environ.get("MATCHGAUGE_TEST_DATA")):
        sys.exit("Set MATCHGAUGE_TEST_DATA to the folder that holds places/lgl.csv and the others.")
    generator = np.random.default_rng(0)
    results = [
        {"list": label} | measure(risk, right, generator)
        for label, risk, right in cases(Path(folder) / "places")
    ]
    print(*table(pd.DataFrame(results)), sep="\n")
