"""How often the 95% interval for a difference between two systems holds the true difference.

python -m studies.difference_coverage [--repeats 1000] [--data FOLDER]

Each repeat draws new entities and runs both systems on them. The true difference is that of the
mean counts over all repeats. The width is the median one for F, over that of the middle 95% of
the differences found.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from matchgauge import formulas
from matchgauge.formulas.extensions.differences import pairs_of_one_link

# Each record's entity, each pair's two records, and whether each system takes the pair.
Draw = tuple[np.ndarray, np.ndarray, np.ndarray]
Study = tuple[np.ndarray, tuple[formulas.Difference, ...]]  # the total counts, and the intervals
MEASURES = ("precision", "recall", "f_measure")
REAL = {
    "historical": ("records.parquet", "pairs.parquet", [0, 2], 0.1),
    "settlements": ("truth.csv", "pairs.csv", [0.75, 0.83], 0.3),
    "febrl3": ("truth.csv", "splink_predictions.csv.gz", [-2, 4], 0.2),
}


def made_up(rng: np.random.Generator, entities: int, tail: float, rivals: float) -> Draw:
    """Each system finds an entity more or less easy, and mistakes some couples for one entity."""
    size = np.minimum(rng.zipf(tail, entities), 50) if tail else np.full(entities, 2)
    couples = rng.integers(0, entities, (rng.poisson(rivals * entities), 2))
    couples = np.unique(np.sort(couples[couples[:, 0] != couples[:, 1]], axis=1), axis=0)
    units = np.r_[np.arange(entities).repeat(2).reshape(-1, 2), couples]
    pairs = size[units].prod(axis=1)
    unit = np.repeat(np.arange(len(units)), pairs)
    place = np.arange(unit.size) - (pairs.cumsum() - pairs)[unit]
    ends = (size.cumsum() - size)[units[unit]] + np.column_stack(
        np.divmod(place, size[units[unit, 1]])
    )
    ends, unit = (each[ends[:, 0] < ends[:, 1]] for each in (ends, unit))
    shared, own = rng.normal(size=(len(units), 1)), rng.normal(size=(len(units), 2))
    ease = np.where(unit < entities, 1.5, -1)[:, None] + (shared + own)[unit] + [0.3, 0]
    return np.repeat(np.arange(entities), size), ends, ease + rng.normal(size=ease.shape) > 0


def part_of(
    records: pd.DataFrame, pairs: pd.DataFrame, thresholds: list[float], share: float
) -> Callable[[np.random.Generator], Draw]:
    """A share of real entities at a time. The systems are one set of scores at two thresholds."""
    entity, ids = pd.factorize(records.entity)[0], pd.Index(records.iloc[:, 0])
    ends = np.column_stack([ids.get_indexer(pairs[n]) for n in pairs.filter(regex="_[lr]$")])
    taken = pairs.filter(["match_weight", "score"]).to_numpy() >= thresholds
    ends, taken = (each[taken.any(axis=1)] for each in (ends, taken))

    def draw(rng: np.random.Generator) -> Draw:
        chosen = (rng.random(entity.max() + 1) < share)[entity]
        kept, place = chosen[ends].all(axis=1), np.cumsum(chosen) - 1
        return np.unique(entity[chosen], return_inverse=True)[1], place[ends[kept]], taken[kept]

    return draw


def summed(keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
    places = np.unique(keys, return_inverse=True)[1]
    sums = np.array([np.bincount(places, column) for column in counts.T], int).T
    return np.c_[sums, np.ones(len(sums), int)]


def of_pairs(entity: np.ndarray, ends: np.ndarray, taken: np.ndarray) -> Study:
    (low, high), size = np.sort(entity[ends], axis=1).T, np.bincount(entity)
    false = low != high
    counts = np.c_[0 * false, taken & ~false[:, None], taken & false[:, None]]
    true = np.outer(size * (size - 1) // 2, [1, 0, 0, 0, 0])
    keys = np.r_[low, high[false], np.arange(size.size)]
    touching = summed(keys, np.r_[counts, counts[false], true])
    between = summed((low * 2**32 + high)[false], counts[false])
    total = counts.sum(axis=0) + true.sum(axis=0)
    return total, formulas.paired_differences(total, touching, between, entities=size.size)


def of_clusters(entity: np.ndarray, ends: np.ndarray, taken: np.ndarray) -> Study:
    """Each system's matches are closed into clusters anew in each study."""
    size, tp, false, bunches = np.bincount(entity), [], [], []
    for links in (ends[each] for each in taken.T):
        graph = coo_array((np.ones(len(links)), links.T), shape=(entity.size, entity.size))
        cluster = connected_components(graph, directed=False)[1]
        cell = np.unique(entity * 2**32 + cluster, return_inverse=True)[1]
        overlap, members = np.bincount(cell)[cell], np.bincount(cluster)
        tp.append(np.bincount(entity, overlap - 1) // 2)
        false.append(np.bincount(entity, members[cluster] - overlap))
        bunches.append(pairs_of_one_link(members))
    touching = np.array([size * (size - 1) // 2, *tp, *false, size > 0], int).T
    total = touching[:, :-1].sum(axis=0) // [1, 1, 1, 2, 2]
    return total, formulas.paired_differences(
        total, touching, touching[:0], entities=size.size, bunches=np.array(bunches)
    )


def coverage(studies: tuple[Study, ...]) -> str:
    """For the three measures, and then the width for F against the ideal."""
    totals = np.array([total for total, _ in studies])
    bounds = np.array([[(d.low, d.high) for d in found if d.system == 0] for _, found in studies])
    true, *found = totals.sum(axis=0)
    one, other = (
        formulas.Confusion(tp=found[i], fp=found[i + 2], fn=true - found[i]) for i in (0, 1)
    )
    gaps = np.array([getattr(one, name) - getattr(other, name) for name in MEASURES])
    held = ((bounds[:, :3, 0] <= gaps) & (gaps <= bounds[:, :3, 1])).mean(axis=0)
    f = 2 * totals[:, 1:3] / (totals[:, 1:3] + totals[:, 3:] + totals[:, :1])
    ideal = np.ptp(np.quantile(f[:, 0] - f[:, 1], [0.025, 0.975]))
    width = np.median(np.ptp(bounds[:, 2], axis=1)) / ideal
    return f"{', '.join(f'{share:.2f}' for share in held)} | {width:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--data", type=Path, help=f"with the folders {', '.join(REAL)}")
    options = parser.parse_args()
    draws = {
        f"{entities:,}, {name}": partial(made_up, entities=entities, tail=tail, rivals=rivals)
        for entities in (50, 2000)
        for name, tail, rivals in (
            ("of two records", 0, 0.3),
            ("of 1 to 50 records", 2.5, 0.3),
            ("with many false matches", 3, 3),
        )
    }
    for name, (*files, thresholds, share) in REAL.items() if options.data else ():
        read = pd.read_parquet if files[0].endswith("parquet") else pd.read_csv
        records, pairs = (read(options.data / name / file) for file in files)
        draws[f"{share:.0%} of {name}"] = part_of(records, pairs, thresholds, share)
    print(
        "| Entities | Pairs: P, R, F | Width | Clusters: P, R, F | Width |\n|---|---|---|---|---|"
    )
    for name, draw in draws.items():
        rng = np.random.default_rng(0)
        drawn = (draw(rng) for _ in range(options.repeats))
        studies = zip(*((of_pairs(*each), of_clusters(*each)) for each in drawn), strict=True)
        print(f"| {name} | {' | '.join(map(coverage, studies))} |", flush=True)


if __name__ == "__main__":
    main()
