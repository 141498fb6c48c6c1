"""The experiment of Christen & Goiser's section 5, on records whose entities are known."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from matchgauge.linkage.candidates import candidate_pairs
from matchgauge.linkage.comparisons import encode, pair_outcomes
from matchgauge.linkage.confusion import MEASURES
from matchgauge.linkage.model import Model
from matchgauge.linkage.spaces import pair_count
from matchgauge.linkage.sweep import Sweep, sweep
from matchgauge.linkage.weights import DECISIONS, decide, match_weight, outcome_shares


def deduplicate(records: pd.DataFrame, model: Model) -> Sweep:
    """Block, compare and sweep. Pairs that blocking removed are non-matches at every threshold."""
    pairs = candidate_pairs(records, model)
    entity = _entities(records, model)
    return sweep(
        pairs["weight"],
        entity[pairs["left"]] == entity[pairs["right"]],
        total_matches=pair_count(np.bincount(entity).tolist(), "dedupe"),
        total_pairs=pair_count([len(records)], "dedupe"),
    )


def field_weights(
    records: pd.DataFrame, model: Model, *, rng: np.random.Generator | int, sample: int = 200_000
) -> pd.DataFrame:
    """Each field's weights in the model, beside the Fellegi-Sunter weights of the records.

    m comes from every true pair, and u from `sample` random pairs.
    """
    entity = _entities(records, model)
    rows = pd.DataFrame({"entity": entity, "row": np.arange(entity.size)})
    true_pairs = rows.merge(rows, on="entity").query("row_x < row_y")[["row_x", "row_y"]]
    drawn = np.random.default_rng(rng).integers(entity.size, size=(2, sample))
    samples = (true_pairs.to_numpy().T, drawn[:, entity[drawn[0]] != entity[drawn[1]]])
    table = {}
    for field in model.fields:
        cells = records[field.column].fillna("").tolist()
        column = encode(cells, numeric=field.compare == "numeric")
        m, u = (
            outcome_shares(pair_outcomes(field, column, *column.codes[pairs]), len(field.weights))
            for pairs in samples
        )
        measured = match_weight(m, u)
        table[field.column] = {
            "Comparison": field.compare,
            "m": m[0],
            "u": u[0],
            "Agree, measured": measured[0],
            "Agree, model": field.weights[0],
            "Disagree, measured": measured[-2],
            "Disagree, model": field.disagree,
        }
    return pd.DataFrame.from_dict(table, orient="index")


def _entities(records: pd.DataFrame, model: Model) -> NDArray[np.intp]:
    return pd.factorize(records[model.entity])[0]
