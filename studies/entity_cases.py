"""Linkages with a complete truth, each with a column to group by and with rival systems."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import matchgauge as mg
from studies.entity_data import SEED, folder


@dataclass(frozen=True)
class Case:
    """`records` has `entity`, `group` and perhaps `source_dataset`, and is numbered from 0.

    A system is an array of cluster labels, or a frame of pairs in which a match has `score` ≥ 0.
    The first is the one that is measured, and the others are its rivals.
    """

    name: str
    records: pd.DataFrame
    systems: dict[str, Any]
    max_entity: int | None = None

    @property
    def has_pairs(self) -> bool:
        return isinstance(self.systems["first"], pd.DataFrame)

    def evaluated(self, labelled: Any = True, **options: Any) -> Any:
        """By the public functions, with the truth of the `labelled` records."""
        records = self.records.assign(id=self.records.index)
        truth = records.assign(entity=records.entity.where(labelled | records.id.isna()))
        if self.has_pairs:
            return mg.evaluate_linkage(self.systems, truth, threshold=0, by="group", **options)
        tables = {name: {"id": records.id, "cluster": own} for name, own in self.systems.items()}
        return mg.evaluate_clusters(tables, truth, by="group", **options)


def with_rivals(true: np.ndarray, predicted: np.ndarray, **others: Any) -> dict[str, Any]:
    """Add rivals that differ from `predicted` in only a few large clusters."""
    largest = np.argsort(-np.bincount(predicted), kind="stable")[:6]
    in_three, new = np.isin(predicted, largest[:3]), predicted.max() + 1
    joined = np.arange(new)
    joined[largest[3:]] = largest[:3]
    systems = others | {
        "mended": np.where(in_three, new + true, predicted),
        "broken up": np.where(in_three, new + np.arange(true.size), predicted),
        "merged": joined[predicted],
    }
    return {"first": predicted} | {name: pd.factorize(own)[0] for name, own in systems.items()}


def shared() -> Iterator[Case]:
    """The public data. A rival has a stricter threshold, or for febrl3 is another linker."""

    def read(name: str) -> pd.DataFrame:
        return (pd.read_parquet if name.endswith("parquet") else pd.read_csv)(folder() / name)

    def numbered(pairs: pd.DataFrame, keys: pd.DataFrame, score: Any, ends: Any = "lr") -> Any:
        index = pd.MultiIndex.from_frame(keys)
        sides = (pd.MultiIndex.from_frame(pairs[[f"{k}_{end}" for k in keys]]) for end in ends)
        left, right = map(index.get_indexer, sides)
        return pd.DataFrame({"id_l": left, "id_r": right, "score": score})

    people = read("historical/records.parquet").merge(read("historical/clusters.parquet"))
    for name, records, keys, group, threshold in (
        ("historical", people, ["unique_id"], "gender", 0),
        ("febrl3", read("febrl3/splink_clusters.csv"), ["rec_id"], "state", 0.4212),
        ("febrl4", read("febrl4/splink_clusters.csv"), ["source_dataset", "unique_id"], "state", 0),
    ):
        true, values = records.entity.factorize()[0], records[group].str.strip().replace("", None)
        common = values.value_counts().index[:3]  # and the rest as one, so that some are small
        table = records.filter(["source_dataset"]).assign(
            entity=true, group=values.where(values.isin(common) | values.isna(), "rarer")
        )
        file = "pairs.parquet" if name == "historical" else "splink_predictions.csv.gz"
        scored = read(f"{name}/{file}")
        pairs = numbered(scored, records[keys], scored.match_weight - threshold)
        stricter = pairs.assign(score=pairs.score - 5)
        systems = {"first": pairs, "stricter": stricter}
        if name == "febrl3":
            other = read("febrl3/recordlinkage_pairs.csv.gz")
            systems["recordlinkage"] = numbered(other, records[keys], other.score - 3, "12")
        yield Case(f"{name}, pairs", table, systems)
        links = stricter[stricter.score >= 0]
        graph = coo_array((np.ones(len(links)), (links.id_l, links.id_r)), (true.size,) * 2)
        closed = connected_components(graph, directed=False)[1]
        clusters = with_rivals(true, records.cluster_id.factorize()[0], stricter=closed)
        yield Case(f"{name}, clusters", table, clusters)
        if name == "historical":
            yield Case(f"{name}, clusters, `max_entity=50`", table, clusters, 50)

    places, scored = read("settlements/truth.csv"), read("settlements/pairs.csv")
    pairs = numbered(scored, places[["id"]], scored.score - 0.8327)
    words = np.where(places.label.str.contains(" "), "several words", "one word")
    yield Case(
        "settlements, pairs",
        pd.DataFrame({"entity": places.entity.factorize()[0], "group": words}),
        {"first": pairs, "stricter": pairs.assign(score=pairs.score - 0.05)},
    )


def made_up() -> Iterator[Case]:
    """Clusterings that were invented to break the intervals."""
    rng = np.random.default_rng(SEED)

    def case(
        name: str,
        sizes: np.ndarray,
        *,
        split: float = 0.1,
        merged: float = 0.03,
        giant: int = 0,
        scattered: Any = 0.0,
        max_entity: int | None = None,
    ) -> Case:
        true, entities = np.repeat(np.arange(sizes.size), sizes), np.arange(sizes.size)
        label = np.where(rng.random(sizes.size) < merged, rng.permutation(entities), entities)
        label[np.cumsum(sizes) < giant] = 0
        alone = (rng.random(true.size) < split) | (rng.random(sizes.size) < scattered)[true]
        predicted = pd.factorize(np.where(alone, -1 - np.arange(true.size), label[true]))[0]
        group = rng.choice(["common", "less so", "rare"], sizes.size, p=[0.7, 0.27, 0.03])[true]
        group = np.where(rng.random(true.size) < 0.05, None, group)
        records = pd.DataFrame({"entity": true, "group": group})
        return Case(f"made up: {name}", records, with_rivals(true, predicted), max_entity)

    small, three = 1 + rng.poisson(1.5, 6000), np.r_[60, 60, 60, 1 + rng.poisson(0.7, 29_300)]
    yield case("nearly perfect", small, split=0.002, merged=0.002)
    yield case("giant false cluster", small, giant=200)
    yield case("giant entity", np.r_[small, 150])
    yield case("giant entity in a giant false cluster", np.r_[100, small], giant=300)
    yield case("few duplicates", 1 + rng.poisson(0.03, 15_000), merged=0.005)
    yield case("heavy tail", rng.zipf(2.5, 8000).clip(max=500))
    yield case("heavy tail, scattered", rng.zipf(2.2, 6000).clip(max=500), scattered=0.1)
    yield case("three scattered entities of 60", three, scattered=three == 60)
    yield case("the same, `max_entity=60`", three, scattered=three == 60, max_entity=60)
