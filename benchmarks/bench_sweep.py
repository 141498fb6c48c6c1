"""`sweep` from arrays against scikit-learn's `precision_recall_curve`."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from harness import Case, Size
from sklearn.metrics import precision_recall_curve

import matchgauge as mg

PAIRS = {"small": 1_000, "usual": 1_000_000, "large": 10_000_000}
TARGETS = {"small": 2, "usual": 2, "large": 4}
Curve = tuple[np.ndarray, np.ndarray, np.ndarray]


def ours(scores: np.ndarray, is_match: np.ndarray) -> Curve:
    result = mg.sweep(scores, is_match, total_matches="all")
    return result.precision, result.recall, result.thresholds


def agree(found: Curve, expected: Curve) -> None:
    precision, recall, thresholds = expected
    # scikit-learn starts at the lowest threshold, and ends on a point that has none.
    for our, their in zip(found, (precision[:-1], recall[:-1], thresholds), strict=True):
        np.testing.assert_allclose(our[::-1], their, rtol=1e-12)


def cases(folder: Path, size: Size) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for share, kind in product((0.02, 0.5), ("continuous", "tied")):
        is_match = rng.random(PAIRS[size]) < share
        scores = rng.normal(-10, 8, is_match.size) + 25 * is_match
        if kind == "tied":
            scores = scores.round(1)
        yield Case(
            f"sweep, {is_match.size:,} {kind} scores, {share:.0%} matches",
            partial(ours, scores, is_match),
            "scikit-learn",
            partial(precision_recall_curve, is_match, scores),
            agree,
            TARGETS[size],
        )
