"""The public clusterings with a complete truth, and the draws that both estimators are given."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

SEED = 2027  # used in no run before the method was fixed


def folder() -> Path:
    return Path(os.environ["MATCHGAUGE_TEST_DATA"]) / "linkage"


def clusterings() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each record's true and predicted label, numbered from 0."""
    people = pd.read_parquet(folder() / "historical/records.parquet")
    tables = {
        "historical": people.merge(pd.read_parquet(folder() / "historical/clusters.parquet")),
        "febrl3": pd.read_csv(folder() / "febrl3/splink_clusters.csv"),
    }
    return {
        name: (t.entity.factorize()[0], t.cluster_id.factorize()[0]) for name, t in tables.items()
    }


def draws(true: np.ndarray, design: str, size: int, repeats: int) -> Iterator[np.ndarray]:
    """For each repeat, which records are labelled."""
    rng = np.random.default_rng([SEED, size, true.size])
    for _ in range(repeats):
        is_drawn = np.zeros(true.max() + 1, bool)
        is_drawn[rng.choice(true if design == "records" else is_drawn.size, size, False)] = True
        yield is_drawn[true]
