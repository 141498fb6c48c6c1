"""The search for records, against scikit-learn's TF-IDF with nearest neighbours."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Case, Size
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

import matchgauge as mg

RECORDS = {"small": 1_000, "usual": 50_000, "large": 1_000_000}
COPIES = 5  # of each person
VALUES = {"given": 2_000, "surname": 50_000, "street": 20_000, "town": 3_000, "job": 300}
PEER = "scikit-learn"


def people(count: int) -> pd.DataFrame:
    """Made-up words, some far more common than others. A tenth of the fields are replaced."""
    rng = np.random.default_rng(1)
    syllables = [a + b + c for a in "bdghklmnprstvw" for b in "aeiou" for c in ("", "n", "r", "l")]
    born = np.datetime64("1930-01-01") + rng.integers(0, 30_000, count // COPIES)
    table = {"id": np.arange(count), "born": born.astype(str).repeat(COPIES)}
    for field, values in VALUES.items():
        words = np.array(["".join(each) for each in rng.choice(syllables, (values, 3))])
        own, other = ((values ** rng.random(n)).astype(int) for n in (count // COPIES, count))
        table[field] = words[np.where(rng.random(count) < 0.1, other, own.repeat(COPIES))]
    return pd.DataFrame(table)


class Peer:
    """The nearest records by the same trigrams, to any of the members."""

    def __init__(self, path: Path) -> None:
        first, *others = (column for _, column in pd.read_csv(path, index_col="id").items())
        self.vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
        self.vectors = self.vectorizer.fit_transform(first.str.cat(others, sep=" "))
        self.nearest = NearestNeighbors(metric="cosine").fit(self.vectors)

    def similar(self, ids: list[int]) -> list[int]:
        distances, found = self.nearest.kneighbors(self.vectors[ids], 10 + len(ids))
        ranked = dict.fromkeys(found.ravel()[distances.ravel().argsort()].tolist())
        return [id for id in ranked if id not in ids][:10]

    def find(self, text: str) -> list[int]:
        return self.nearest.kneighbors(self.vectorizer.transform([text]), 10)[1][0].tolist()


def both_offer(wanted: set[int], ours: list[str], theirs: list[int]) -> None:
    """The rankings differ by design, but both must have the records that are sought."""
    assert wanted <= {*map(int, ours)} & {*theirs}


def cases(folder: Path, size: Size) -> Iterator[Case]:
    count, path, members = RECORDS[size], folder / "records.csv", [0, 1, 2]
    table = people(count)
    table.to_csv(path, index=False)
    yield Case(
        f"RecordSearch and its first page, {count:,} records",
        lambda: mg.RecordSearch(path).similar(members),
        PEER,
        lambda: Peer(path).similar(members),
        partial(both_offer, {3, 4}),
        2,
    )
    ours, peer, text = mg.RecordSearch(path), Peer(path), " ".join(table.iloc[0, 1:4])
    searches = ("a page", "similar", members, {3, 4}), ("a typed search", "find", text, {0})
    for work, method, given, wanted in searches:
        one, other = (partial(getattr(each, method), given) for each in (ours, peer))
        yield Case(f"{work}, {count:,} records", one, PEER, other, partial(both_offer, wanted), 2)
