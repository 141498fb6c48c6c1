"""Scored pairs in a file, to the full result: against DuckDB, Polars, pandas and SciPy."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from harness import DUCKDB, MATCHGAUGE, Case, Size, hand_written, run_process
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import pair_confusion_matrix

import matchgauge as mg
from matchgauge.formulas import Sweep
from matchgauge.linkage.exact.closure import Merges

PAIRS = {"small": 1_000, "usual": 1_000_000, "large": 10_000_000}
PROCESS_TARGETS = {"small": 1, "usual": 2, "large": 5}
CLOSURE_THRESHOLDS = np.linspace(1, 14, 10)

# It checks no id, but merges repeats and counts the matches that blocking lost.
PEER_SCRIPT = """
import json, sys
import numpy as np, pandas as pd
from sklearn.metrics import precision_recall_curve

pairs, truth = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2], index_col="rec_id")
left, right = (truth.index.get_indexer(pairs[side]) for side in ("rec_id_l", "rec_id_r"))
codes = np.minimum(left, right) * len(truth) + np.maximum(left, right)
score = pairs["score"].groupby(codes, sort=False).max()
low, high = truth["entity"].to_numpy()[np.stack(np.divmod(score.index.to_numpy(), len(truth)))]
sizes = truth["entity"].value_counts()
precision, recall, _ = precision_recall_curve(low == high, score)
recall *= (low == high).sum() / (sizes * (sizes - 1) // 2).sum()
f_measure = np.nanmax(2 * precision * recall / (precision + recall))
print(json.dumps([f_measure, -(np.diff(recall) * precision[:-1]).sum()]))
"""


def made_up(pairs: int) -> tuple[np.ndarray, ...]:
    """Ten distinct pairs per record, in random order. Entities have three records."""
    rng, records = np.random.default_rng(0), pairs // 10
    left, rank = np.divmod(rng.permutation(pairs), 10)
    reach = records // 25
    right = (left + np.where(rank, rank * reach + rng.integers(0, reach, pairs), 1)) % records
    entity = np.arange(records) // 3
    return left, right, rng.random(pairs) * 10 + 6 * (entity[left] == entity[right]), entity


def write_files(folder: Path, pairs: int, repeated: float = 0) -> None:
    """The share `repeated` of the rows name the pair of another row, with a score of their own."""
    left, right, score, entity = made_up(pairs)
    again, first = np.random.default_rng(1).choice(pairs, (2, int(pairs * repeated)), replace=False)
    left[again], right[again] = left[first], right[first]
    database = duckdb.connect()
    database.register("pairs", {"l": left, "r": right, "score": score})
    database.register("truth", {"id": np.arange(entity.size), "entity": entity})
    database.execute("CREATE MACRO named(id) AS 'rec-' || id || '-org'")
    scored = database.sql("SELECT named(l) AS rec_id_l, named(r) AS rec_id_r, score FROM pairs")
    scored.write_csv(str(folder / "pairs.csv"))
    scored.write_parquet(str(folder / "pairs.parquet"))
    database.sql("SELECT named(id) AS rec_id, entity FROM truth ORDER BY hash(id)").write_csv(
        str(folder / "truth.csv")
    )
    database.sql(
        """SELECT named(a.id) AS id_l, named(b.id) AS id_r
        FROM truth a JOIN truth b ON a.entity = b.entity AND a.id < b.id"""
    ).write_csv(str(folder / "true-pairs.csv"))


def kinds_of_file(folder: Path, size: Size) -> dict[str, Path]:
    """The pairs of `write_files`, and the same with scores of two decimals, by description."""
    if size == "small":
        return {"csv": folder / "pairs.csv"}
    tied = duckdb.read_parquet(str(folder / "pairs.parquet"))
    tied = tied.project("* REPLACE (round(score, 2) AS score)")
    tied.write_csv(str(folder / "tied.csv"))
    tied.write_parquet(str(folder / "tied.parquet"))
    return {
        "csv, tied scores": folder / "tied.csv",
        "csv": folder / "pairs.csv",
        "parquet, tied scores": folder / "tied.parquet",
        "parquet": folder / "pairs.parquet",
    }


def same_measures(ours: str, theirs: str) -> None:
    found = [json.loads(ours)[name] for name in ("f_measure", "average_precision")]
    np.testing.assert_allclose(found, json.loads(theirs), rtol=1e-9)


def our_closure(left: Any, right: Any, score: Any, entity: Any) -> list[tuple[int, int]]:
    merges = Merges.of(left, right, score, entity.size)
    tp, predicted = merges.within_groups(entity), merges.within_groups(np.zeros_like(entity))
    sweep = Sweep.from_counts(merges.scores, tp, predicted - tp, total_matches="all")
    return [(row.tp, row.fp) for row in map(sweep.at, CLOSURE_THRESHOLDS)]


def peer_closure(left: Any, right: Any, score: Any, entity: Any) -> list[tuple[int, int]]:
    counts = []
    for threshold in CLOSURE_THRESHOLDS:
        kept = score >= threshold
        edges = np.ones(kept.sum(), bool), (left[kept], right[kept])
        _, cluster = connected_components(coo_array(edges, (entity.size,) * 2), directed=False)
        (_, fp), (_, tp) = pair_confusion_matrix(entity, cluster) // 2
        counts.append((tp, fp))
    return counts


def cases(folder: Path, size: Size) -> Iterator[Case]:
    pairs, truth = PAIRS[size], folder / "truth.csv"
    write_files(folder, pairs, repeated=0.01)
    for kind, path in kinds_of_file(folder, size).items():
        command = [*MATCHGAUGE, "linkage", path, "--truth", truth, "--json"]
        case = partial(
            Case,
            f"linkage command, {pairs:,} pairs, {kind}",
            partial(run_process, command),
            agree=same_measures,
            runs=3 if kind == "csv, tied scores" else 2,  # the closest race
        )
        for name, peer in hand_written("linkage", path, truth).items():
            yield case(name, peer, target=0.9 if (name, size) == (DUCKDB, "large") else None)
        if path.suffix == ".csv":
            script = partial(run_process, [sys.executable, "-c", PEER_SCRIPT, path, truth])
            yield case("pandas and scikit-learn", script, target=PROCESS_TARGETS[size])
    arrays = made_up(pairs // 2)
    yield Case(
        f"closure at every threshold, {pairs // 2:,} pairs",
        partial(our_closure, *arrays),
        "SciPy and scikit-learn, 10 thresholds",
        partial(peer_closure, *arrays),
        np.testing.assert_array_equal,
        2 if size == "large" else None,
    )
    features: dict[str, dict[str, Any]] = {
        "true pairs": {"true_pairs": folder / "true-pairs.csv", "records": pairs // 10},
        "closure": {"truth": truth, "closure": True},
        "errors": {"truth": truth, "errors": True},
    }
    light: dict[str, dict[str, Any]] = {
        "entities": {"truth": truth},
        "review thresholds": {"truth": truth, "max_false": 0.01, "max_missed": 0.4},
        "a resolution": {"truth": truth, "resolution": 0.001},
    }
    # The largest size is kept for the work that has a target or a query of its own.
    for name, options in (features if size == "large" else features | light).items():
        work = partial(mg.evaluate_linkage, path, **options)
        yield Case(f"evaluate_linkage with {name}, {pairs:,} pairs", work)
    if size == "large":
        return
    both = partial(mg.evaluate_linkage, [path, path], truth)
    yield Case(f"evaluate_linkage with two systems, {pairs:,} pairs each", both)
    for option, name in (("--sweep", "sweep.parquet"), ("--report", "report.html")):
        work = partial(run_process, [*command, option, folder / name])
        yield Case(f"linkage command with {option}, {pairs:,} pairs", work)
