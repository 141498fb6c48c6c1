"""Error, coverage and width of the estimates from whole entities, for docs/entities.md.

For speed the repeats call the formulas. The first of each must agree with the public function.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import matchgauge as mg
from matchgauge.formulas import Bounded, Partners, estimate_b_cubed, estimate_pairwise
from studies.entity_data import SEED, clusterings, draws, folder
from studies.markdown_tables import print_markdown

# The entities, the estimate by the formulas and by the public function, and the exact result.
Case = tuple[np.ndarray, Callable, Callable, mg.display.Result]
SHARES = ("precision", "recall", "f_measure")
RUNS = (("records", 100), ("records", 200), ("records", 1000), ("entities", 200))
PAIRS = {  # the pairs, the truth and the threshold
    "historical": ("pairs.parquet", "records.parquet", 0),
    "febrl3": ("splink_predictions.csv.gz", "truth.csv", 0.4212),
    "febrl4": ("splink_predictions.csv.gz", "truth.csv", 0),
    "settlements": ("pairs.csv", "truth.csv", 0.8327),
}


def made_up() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(SEED)

    def clustering(
        sizes: np.ndarray,
        *,
        split: float = 0.1,
        merged: float = 0.03,
        giant: int = 0,
        scattered: float = 0.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        true, entities = np.repeat(np.arange(sizes.size), sizes), np.arange(sizes.size)
        label = np.where(rng.random(sizes.size) < merged, rng.permutation(entities), entities)
        label[np.cumsum(sizes) < giant] = 0
        alone = (rng.random(true.size) < split) | (rng.random(sizes.size) < scattered)[true]
        return true, pd.factorize(np.where(alone, -1 - np.arange(true.size), label[true]))[0]

    small = 1 + rng.poisson(1.5, 6000)
    return {
        "nearly perfect": clustering(small, split=0.002, merged=0.002),
        "giant false cluster": clustering(small, giant=200),
        "giant entity": clustering(np.r_[small, 150]),
        "few duplicates": clustering(1 + rng.poisson(0.03, 15_000), merged=0.005),
        "heavy tail": clustering(rng.zipf(2.5, 8000).clip(max=500)),
        "heavy tail, scattered": clustering(rng.zipf(2.2, 6000).clip(max=500), scattered=0.1),
    }


def of_clusters(
    true: np.ndarray, predicted: np.ndarray, labelled: np.ndarray, design: str
) -> dict[str, Bounded]:
    size = np.bincount(predicted)
    blank = np.bincount(predicted[~labelled], minlength=size.size)
    entity, cluster = np.unique(true[labelled], return_inverse=True)[1], predicted[labelled]
    _, cell, overlap = np.unique(entity * size.size + cluster, False, True, True)
    sample = Partners(
        records=np.ones(entity.size),
        open=overlap[cell] - 1 + blank[cluster],
        cluster_size=size[cluster],
        entity=entity,
        right=overlap[cell] - 1,
        true=np.bincount(entity)[entity] - 1,
    )
    rest = Partners(records=blank, open=(blank - 1).clip(0), cluster_size=size)
    ways = {
        "pairwise": estimate_pairwise(sample, rest, design, size @ (size - 1) // 2),
        "b_cubed": estimate_b_cubed(sample, rest, design, size.size),
    }
    return {f"{way}.{name}": each for way, found in ways.items() for name, each in found.items()}


def cluster_case(true: np.ndarray, predicted: np.ndarray) -> Case:
    def public(labelled: np.ndarray, design: str) -> mg.display.Result:
        return mg.estimate_clusters(predicted, np.where(labelled, true, np.nan), sample=design)

    exact = mg.evaluate_clusters(predicted, true)
    return true, partial(of_clusters, true, predicted), public, exact


def pair_case(name: str, pairs_file: str, truth_file: str, threshold: float) -> Case:
    read = pd.read_parquet if pairs_file.endswith("parquet") else pd.read_csv
    pairs, truth = read(folder() / name / pairs_file), read(folder() / name / truth_file)
    exact = mg.evaluate_linkage(
        pairs, truth, threshold=threshold, score=pairs.filter(["match_weight", "score"]).columns[0]
    )
    used, true = exact.columns, truth.entity.factorize()[0]
    keys = [key for key in ("source", "id") if f"truth_{key}" in used]
    index = pd.MultiIndex.from_frame(truth[[used[f"truth_{key}"] for key in keys]])
    left, right = (
        index.get_indexer(pd.MultiIndex.from_frame(pairs[[used[f"{side}_{key}"] for key in keys]]))
        for side in ("left", "right")
    )
    ends = pd.DataFrame({"one": np.r_[left, right], "other": np.r_[right, left]})
    ends = ends.assign(score=np.tile(pairs[used["score"]], 2)).groupby(["one", "other"]).score.max()
    one, other = (ends.index.get_level_values(level).to_numpy() for level in (0, 1))
    is_true, is_match = true[one] == true[other], ends.to_numpy() >= threshold
    compared, found = (
        np.bincount(one[m], minlength=true.size) for m in (is_true, is_true & is_match)
    )
    own = (
        truth.groupby(["entity", "source_dataset"]).entity.transform("size")
        if exact.mode == "link"
        else 1
    )
    partners = np.asarray(np.bincount(true)[true] - own)
    one, other, is_true = one[is_match], other[is_match], is_true[is_match]

    def quick(labelled: np.ndarray, design: str) -> dict[str, Bounded]:
        opened = np.bincount(one[is_true | ~labelled[other]], minlength=true.size)
        sample = Partners(
            records=np.ones(labelled.sum()),
            open=opened[labelled],
            entity=np.unique(true[labelled], return_inverse=True)[1],
            right=found[labelled],
            true=partners[labelled],
            compared=compared[labelled],
        )
        rest = np.bincount(opened[~labelled])
        rest = Partners(records=rest, open=np.arange(rest.size))
        return estimate_pairwise(sample, rest, design, one.size // 2, blocking=True)

    def public(labelled: np.ndarray, design: str) -> mg.display.Result:
        sample = truth.assign(entity=truth.entity.where(labelled))
        return mg.evaluate_linkage(
            pairs, sample, sample=design, threshold=threshold, score=used["score"]
        )

    return true, quick, public, exact


def measured(case: Case, design: str, size: int, repeats: int) -> pd.DataFrame:
    true, quick, public, exact = case
    found = [quick(labelled, design) for labelled in draws(true, design, size, repeats)]
    if size == 200:
        for name, each in public(next(draws(true, design, size, 1)), design).estimates.items():
            np.testing.assert_allclose(found[0][name], each, rtol=1e-6, atol=1e-9)
    rows = {}
    for name in (name for name in found[0] if name != "f_beta"):  # which is F here
        target = exact
        for part in name.split("."):
            target = getattr(target, part)
        value, low, high = np.array([each[name] for each in found]).T
        rows[name] = {
            "error": np.sqrt(np.nanmean((value - target) ** 2)),
            "coverage": np.mean((low - 1e-9 <= target) & (target <= high + 1e-9)),
            "width": np.median(high - low),
        }
    return pd.DataFrame(rows).T


def summary(table: pd.DataFrame) -> dict[str, object]:
    shares = table[table.index.str.endswith((*SHARES, "completeness"))]
    is_narrow = shares.width <= np.maximum(5.5 * shares.error, 0.03)
    return {
        "error of precision": f"{shares.error.iloc[0]:.4f}",
        "of recall": f"{shares.error.iloc[1]:.4f}",
        "least coverage": table.coverage.min(),
        "narrow enough": f"{is_narrow.sum()} of {len(shares)}",
        "widest of the others": f"{(shares.width / shares.error)[~is_narrow].max():.1f}".replace(
            "nan", ""
        ),
    }


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else 400
    cases = {f"{name}, clusters": cluster_case(*each) for name, each in clusterings().items()}
    cases |= {f"{name}, pairs": pair_case(name, *each) for name, each in PAIRS.items()}
    cases |= {f"made up: {name}": cluster_case(*each) for name, each in made_up().items()}
    for design, size in RUNS:
        tables = {name: measured(case, design, size, repeats) for name, case in cases.items()}
        rows = pd.DataFrame({name: summary(table) for name, table in tables.items()}).T
        print_markdown(f"{size:,} {design}", rows.rename_axis("data"))
        print(pd.concat(tables).to_string(), file=sys.stderr, flush=True)
