"""True pairs as positions among records that are already in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from matchgauge.linkage.columns import Names
from matchgauge.linkage.true_pair_files import read_true_pairs
from matchgauge.linkage.true_pairs import listed_truth
from matchgauge.linkage.truth import UNNAMED_SOURCES
from matchgauge.tables import Source, workspace
from matchgauge.tables.engines import LocalEngine


@dataclass(frozen=True)
class TruePositions:
    """Each distinct true pair, `left < right`. A second source is numbered on from the first."""

    left: NDArray[np.int64]
    right: NDArray[np.int64]
    duplicate_free: bool
    untidy: dict[str, int]


def true_pair_positions(
    true_pairs: Source,
    ids: Sequence[Sequence[str]],
    *,
    id_name: str | None = None,
    close: bool = False,
    has_header: bool | None = None,
    encoding: str = "utf-8",
) -> TruePositions:
    """Look true pairs up among the distinct `ids` of one source, or of two that are linked."""
    sizes = tuple(map(len, ids))
    sources = ("",) if len(ids) == 1 else UNNAMED_SOURCES
    with workspace() as connection:
        engine = LocalEngine(connection, encoding)
        records = engine.from_arrays(
            {
                "source": np.repeat(sources, sizes),
                "id": np.concatenate([np.asarray(each, dtype=object) for each in ids]),
                "record": np.arange(sum(sizes)),
            }
        ).with_columns(nw.col("id").cast(nw.String))
        names, table = Names(id=id_name), engine.open(true_pairs, "the true pairs")
        listed = read_true_pairs(engine, table, names.ids, names, records, has_header)
        truth = listed_truth(
            engine,
            listed.between(sources[0], sources[-1]),
            records,
            "the records",
            sizes,
            "dedupe" if len(ids) == 1 else "link",
            close,
        )
        found = engine.arrays(truth.matches())
    return TruePositions(found["low"], found["high"], truth.duplicate_free, truth.untidy)
