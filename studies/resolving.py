"""What a faultless reviewer finds with `RecordSearch`, and whether the intervals then hold.

The reviewer reads ten candidates at a time, ticks those of the drawn record's entity, and goes on
while a page held one. The search was tuned on historical alone. The tables are those of
docs/labelling.md. An argument sets the number of samples, by default 100.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

import matchgauge as mg
from studies.entity_data import SEED, folder
from studies.markdown_tables import print_markdown

SIZE = 200
MEASURES = [f"{way}.{name}" for way in ("pairwise", "b_cubed") for name in ("precision", "recall")]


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


def intervals(data: Data, samples: list[np.ndarray]) -> dict[str, object]:
    """How often the intervals of the clusters hold, and the mean error of the estimates."""
    exact = mg.evaluate_clusters(data.clusters, data.records.entity.factorize()[0])
    found = [mg.estimate_clusters(data.clusters, each, sample="records") for each in samples]
    row = {}
    for name in MEASURES:
        way, measure = name.split(".")
        target = getattr(getattr(exact, way), measure)
        value, low, high = np.array([each.estimates[name] for each in found]).T
        held = np.mean((low <= target) & (target <= high))
        row[name] = f"{held:.2f} ({np.mean(value) - target:+.3f})"
    return row


def study(name: str, data: Data, repeats: int) -> tuple[dict, dict]:
    """The rows of both tables. All ways of resolving are given the same draws."""
    entity, rng = data.records.entity.factorize()[0], np.random.default_rng(SEED)
    draws = [rng.choice(entity.size, SIZE, replace=False) for _ in range(repeats)]
    partners = (np.bincount(entity)[entity] - 1)[np.ravel(draws)]
    samples = {"the truth": [np.where(np.isin(entity, entity[d]), entity, np.nan) for d in draws]}
    effort = {}
    for way, pairs in (("the search", None), ("the search with pairs", data.pairs)):
        resolve = reviewer(data, mg.RecordSearch(data.records, pairs))
        found, read = zip(*map(resolve, np.ravel(draws).tolist()), strict=True)
        effort[name, way] = {
            "true partners a record": f"{partners.mean():.1f}",
            "share found": (sum(map(len, found)) - len(found)) / partners.sum(),
            "rows read a record": f"{np.mean(read):.1f}",
        }
        samples[way] = [
            labels_of([resolve(at)[0] for at in d.tolist()], entity.size) for d in draws
        ]
    if data.clusters is None:
        return effort, {}
    return effort, {(name, way): intervals(data, each) for way, each in samples.items()}


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else 100
    sets = {"historical": historical(), "febrl3": febrl("febrl3"), "febrl4": febrl("febrl4")}
    sets |= {"dblp-acm": dblp_acm(), "settlements": settlements()}
    results = [study(name, data, repeats) for name, data in sets.items()]
    titles = "True partners found", "Intervals that held (and the mean error)"
    for title, parts in zip(titles, zip(*results, strict=True), strict=True):
        rows = [{"data": n, "resolved by": w, **row} for p in parts for (n, w), row in p.items()]
        print_markdown(title, pd.DataFrame(rows).set_index("data"))
