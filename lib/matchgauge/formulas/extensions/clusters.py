"""Cluster measures from the true × predicted contingency table. No pair is ever listed.

Neither paper has them. A cell holds the n records that a true cluster of size a shares with a
predicted one of size b, and there are N records in all.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchgauge.formulas.christen_goiser.spaces import comparison_space, pair_count
from matchgauge.formulas.extensions.measures import Confusion
from matchgauge.formulas.values import ratio

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Scores:
    """Precision and recall where they do not come from one confusion matrix."""

    precision: float
    recall: float

    @property
    def f_measure(self) -> float:
        """The harmonic mean, which is 0 where both are."""
        both = self.precision + self.recall
        return 2 * self.precision * self.recall / both if both else 0.0

    def to_dict(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f_measure": self.f_measure}


@dataclass(frozen=True, kw_only=True, eq=False)
class Sizes:
    """The table seen from one of the two clusterings, with a row for each size of cluster."""

    size: np.ndarray
    clusters: np.ndarray
    whole: np.ndarray  # those that lie within one cluster of the other clustering
    squares: np.ndarray  # Σ n² over their cells, n being the records in a cell

    @classmethod
    def of(cls, overlap: Integers, size: Integers, repeats: Integers | int) -> Sizes:
        def by_size(values: Any) -> Integers:
            totals = np.zeros(size.max(initial=0) + 1, np.int64)
            np.add.at(totals, size, values)
            return totals

        records = by_size(overlap * repeats)
        present = np.flatnonzero(records)
        return cls(
            size=present,
            clusters=records[present] // present,
            whole=by_size((overlap == size) * repeats)[present],
            squares=by_size(overlap * overlap * repeats)[present],
        )

    @property
    def records(self) -> int:
        return int(self.size @ self.clusters)

    @property
    def broken(self) -> int:
        """True clusters that were split, or predicted ones that mix entities."""
        return int((self.clusters - self.whole).sum())

    @property
    def pairs(self) -> int:
        """Pairs of records that share a cluster."""
        rows = zip(self.size.tolist(), self.clusters.tolist(), strict=True)
        return sum(pair_count([size], "dedupe") * clusters for size, clusters in rows)

    @property
    def b_cubed(self) -> float:
        """The share of a record's cluster that the other side keeps with it, on average."""
        return float(ratio(float((self.squares / self.size).sum()), self.records))


@dataclass(frozen=True, kw_only=True, eq=False)
class Contingency:
    """The table from both sides. Build it with `from_codes` or `from_cells`."""

    true: Sizes
    predicted: Sizes
    identical: int  # clusters that both sides have

    @classmethod
    def from_cells(
        cls,
        overlap: Integers,
        true_size: Integers,
        predicted_size: Integers,
        repeats: Integers | int = 1,
    ) -> Contingency:
        """From each cell's records and the sizes of its two clusters; `repeats` cells are alike."""
        is_identical = (overlap == true_size) & (overlap == predicted_size)
        return cls(
            true=Sizes.of(overlap, true_size, repeats),
            predicted=Sizes.of(overlap, predicted_size, repeats),
            identical=int((is_identical * repeats).sum()),
        )

    @classmethod
    def from_codes(cls, true: Integers, predicted: Integers) -> Contingency:
        """From two labellings by small whole numbers, 0 or more."""
        bits = int(predicted.max(initial=0)).bit_length()
        cells = true << bits | predicted
        cells.sort()
        starts = np.flatnonzero(np.r_[True, cells[1:] != cells[:-1], True][: cells.size * 2 + 1])
        cells = cells[starts[:-1]]
        return cls.from_cells(
            np.diff(starts),
            np.bincount(true)[cells >> bits],
            np.bincount(predicted)[cells & (1 << bits) - 1],
        )

    @property
    def pairwise(self) -> Confusion:
        """Records in one cluster match: TP = Σ n (n − 1) / 2, and TP + FP = Σ b (b − 1) / 2."""
        tp = (sum(self.true.squares.tolist()) - self.true.records) // 2
        counts = Confusion(tp=tp, fp=self.predicted.pairs - tp, fn=self.true.pairs - tp)
        return comparison_space(counts, pair_count([self.true.records], "dedupe"))

    @property
    def b_cubed(self) -> Scores:
        """Bagga and Baldwin's measure: precision = Σ n² / b / N, and recall = Σ n² / a / N."""
        return Scores(self.predicted.b_cubed, self.true.b_cubed)

    @property
    def exact(self) -> Scores:
        """A cluster is right only if it is identical to a true one. Singletons count."""
        predicted, true = (int(side.clusters.sum()) for side in (self.predicted, self.true))
        return Scores(ratio(self.identical, predicted), ratio(self.identical, true))
