"""All three cluster measures against DuckDB and Polars, and scikit-learn, which gives one."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import DUCKDB, MATCHGAUGE, Case, Size, hand_written, run_process
from sklearn.metrics import pair_confusion_matrix

import matchgauge as mg

RECORDS = {"small": 1_000, "usual": 1_000_000, "large": 10_000_000}
PEER_SCRIPT = """
import sys
import pandas as pd
from sklearn.metrics import pair_confusion_matrix

both = pd.read_csv(sys.argv[1]).merge(pd.read_csv(sys.argv[2]), on="id")
print(pair_confusion_matrix(both["entity"], both["cluster_id"]).tolist())
"""


def ours(predicted: Any, truth: Any) -> dict[str, Any]:
    return mg.evaluate_clusters(predicted, truth).to_dict()


def agree(found: dict[str, Any], ordered_pairs: Any) -> None:
    counts = [found["pairwise"][name] for name in ("tn", "fp", "fn", "tp")]
    np.testing.assert_array_equal(counts, np.ravel(ordered_pairs) // 2)


def same_measures(ours: str, theirs: str) -> None:
    measures = (json.loads(ours)[name] for name in ("pairwise", "b_cubed", "exact"))
    found = [measure[side] for measure in measures for side in ("precision", "recall")]
    np.testing.assert_allclose(found, json.loads(theirs), rtol=1e-9)


def cases(folder: Path, size: Size) -> Iterator[Case]:
    rng, records = np.random.default_rng(0), RECORDS[size]
    truth, elsewhere = rng.integers(0, records // 3, (2, records))
    predicted = np.where(rng.random(records) < 0.1, elsewhere, truth)
    kinds = {"integer": (predicted, truth)}
    if size != "large":  # where the peer would sort text for minutes
        kinds["text"] = predicted.astype(str).astype(object), truth.astype(str).astype(object)
    for kind, labels in kinds.items():
        yield Case(
            f"evaluate_clusters, {records:,} {kind} labels",
            partial(ours, *labels),
            "scikit-learn",
            partial(pair_confusion_matrix, *reversed(labels)),
            agree,
            3,
        )
    ids = "rec-" + pd.Series(range(records)).astype(str)
    paths = folder / "clusters.csv", folder / "truth.csv"
    pd.DataFrame({"id": ids, "cluster_id": predicted}).to_csv(paths[0], index=False)
    shuffled = pd.DataFrame({"id": ids, "entity": truth}).sample(frac=1, random_state=0)
    shuffled.to_csv(paths[1], index=False)
    command = [*MATCHGAUGE, "clusters", paths[0], "--truth", paths[1], "--json"]
    work = f"clusters command, {records:,} records"
    case = partial(Case, work, partial(run_process, command), runs=5 if size == "usual" else 1)
    for name, peer in hand_written("clusters", *paths).items():
        yield case(name, peer, same_measures, 0.7 if name == DUCKDB and size != "small" else None)
    yield case(
        "pandas and scikit-learn",
        partial(run_process, [sys.executable, "-c", PEER_SCRIPT, *paths]),
        lambda found, expected: agree(json.loads(found), json.loads(expected)),
        5 if size == "large" else 2,
    )
    if size == "large":  # a report is made from counts, whatever the number of records
        return
    report = partial(run_process, [*command, "--report", folder / "report.html"])
    yield Case(f"clusters command with --report, {records:,} records", report)
