"""What a faultless reviewer finds with `RecordSearch`, and whether the intervals then hold.

The reviewer reads ten candidates at a time, ticks those of the drawn record's entity, and goes on
while a page held one. The search was tuned on historical alone. The tables are those of
docs/labelling.md.

    python -m studies.resolving [DATA ...]
"""

import sys
from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

import matchgauge as mg
from studies.entity_data import SEED, folder
from studies.markdown_tables import print_markdown

SIZE, SAMPLES = 200, 100
SAMPLES_FOR_EFFORT = 25  # of those, since the search is also run without the pairs
MEASURES = ("precision", "recall", "f_measure")


class Data(NamedTuple):
    records: pd.DataFrame  # with the truth, and any ids that give it away
    ids: list  # as the search knows them
    pairs: object
    clusters: np.ndarray | None = None


def historical() -> Data:
    records = pd.read_parquet(folder() / "historical/records.parquet")
    clusters = records.merge(pd.read_parquet(folder() / "historical/clusters.parquet")).cluster_id
    pairs = folder() / "historical/pairs.parquet"
    return Data(records, [*records.unique_id], pairs, clusters.to_numpy())


def febrl(name: str) -> Data:
    records = pd.read_csv(folder() / name / "splink_clusters.csv", dtype=str)
    ids = records.rec_id
    if "source_dataset" in records:
        ids = zip(records.source_dataset, records.unique_id, strict=True)
    pairs = folder() / name / "splink_predictions.csv.gz"
    return Data(records, [*ids], pairs, records.cluster_id.factorize()[0])


def dblp_acm() -> Data:
    place = folder() / "dblp-acm"
    tables = [("DBLP2.csv", "latin-1"), ("ACM.csv", "utf-8")]
    records = pd.concat(pd.read_csv(place / name, encoding=e, dtype=str) for name, e in tables)
    true = pd.read_csv(place / "DBLP-ACM_perfectMapping.csv", dtype=str).set_index("idDBLP").idACM
    records["entity"] = records.id.map(true).fillna(records.id)
    return Data(records, [*records.id], place / "pairs.csv.gz")


def settlements() -> Data:
    records = pd.read_csv(folder() / "settlements/truth.csv", dtype=str, keep_default_na=False)
    return Data(records, [*records.id], folder() / "settlements/pairs.csv")


def reviewer(data: Data, search: mg.RecordSearch) -> Callable[[int], tuple[list[int], int]]:
    """From the place of a drawn record to those of the members found, and the rows read."""
    place, entity = {id: at for at, id in enumerate(data.ids)}, data.records.entity.to_numpy()

    @cache
    def resolve(drawn: int) -> tuple[list[int], int]:
        members, read = [data.ids[drawn]], []
        while True:
            page = search.similar(members, skip=read)
            ticked = [id for id in page if entity[place[id]] == entity[drawn]]
            members, read = members + ticked, read + page
            if not ticked:
                return [place[id] for id in members], len(read)

    return resolve


def labels_of(found: list[list[int]], records: int) -> np.ndarray:
    """Each record's resolved entity, or NaN. Two that share a member are one."""
    joined = DisjointSet(member for members in found for member in members)
    for drawn, *others in found:
        for other in others:
            joined.merge(drawn, other)
    labels = np.full(records, np.nan)
    labels[[*joined]] = [joined[member] for member in joined]
    return labels


def of_pairs(data: Data, labels: np.ndarray, **options: str) -> object:
    truth = data.records.filter(["source_dataset", "unique_id"]).assign(entity=labels)
    if "unique_id" not in truth:
        truth["rec_id"] = data.ids
    return mg.evaluate_linkage(data.pairs, truth, threshold=0, **options)


def of_clusters(data: Data, labels: np.ndarray, **options: str) -> object:
    return mg.evaluate_clusters(data.clusters, labels, **options)


def intervals(data: Data, samples: dict[str, list[np.ndarray]]) -> dict[tuple[str, str], dict]:
    """For each way of resolving, how often the intervals hold, and the estimates' mean error."""
    rows, entity = {}, data.records.entity.factorize()[0]
    for evaluate, kinds in (
        (of_pairs, {"scored pairs": ""}),
        (of_clusters, {"clusters, pairwise": "pairwise.", "clusters, B-cubed": "b_cubed."}),
    ):
        exact = evaluate(data, entity)
        for way, labels in samples.items():
            found = [evaluate(data, each, sample="records", totals="known") for each in labels]
            for kind, prefix in kinds.items():
                for name in MEASURES:
                    target = attrgetter(prefix + name)(exact)
                    value, low, high = np.array([f.estimates[prefix + name] for f in found]).T
                    held = np.mean((low <= target) & (target <= high))
                    row = rows.setdefault((kind, way), {})
                    row[name] = f"{held:.2f} ({np.mean(value) - target:+.3f})"
    return rows


def study(name: str, data: Data) -> None:
    """Print both tables. All ways of resolving are given the same draws."""
    entity, rng = data.records.entity.factorize()[0], np.random.default_rng(SEED)
    draws = [rng.choice(entity.size, SIZE, replace=False).tolist() for _ in range(SAMPLES)]
    drawn = np.ravel(draws[:SAMPLES_FOR_EFFORT]).tolist()
    partners, effort = (np.bincount(entity)[entity] - 1)[drawn], {}
    for way, pairs in (("without pairs", None), ("with pairs", data.pairs)):
        resolve = reviewer(data, mg.RecordSearch(data.records, pairs))
        found, read = zip(*map(resolve, drawn), strict=True)
        effort[way] = {
            "true partners a record": f"{partners.mean():.1f}",
            "share found": (sum(map(len, found)) - len(found)) / partners.sum(),
            "rows read a record": f"{np.mean(read):.1f}",
        }
    print_markdown(f"{name}: true partners found", pd.DataFrame(effort).T.rename_axis("search"))
    if data.clusters is not None:
        samples = {
            "the truth": [np.where(np.isin(entity, entity[d]), entity, np.nan) for d in draws],
            "the search": [labels_of([resolve(at)[0] for at in d], entity.size) for d in draws],
        }
        held = pd.DataFrame(intervals(data, samples)).T.rename_axis(["of", "resolved by"])
        print_markdown(f"{name}: intervals that held (and the mean error)", held.reset_index(1))


DATA = {
    "historical": historical,
    "febrl3": partial(febrl, "febrl3"),
    "febrl4": partial(febrl, "febrl4"),
    "dblp-acm": dblp_acm,
    "settlements": settlements,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or DATA:
        study(name, DATA[name]())
