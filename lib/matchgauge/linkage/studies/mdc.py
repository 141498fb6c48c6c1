"""The experiment of Christen & Goiser's section 5, on records whose entities are known."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray

from matchgauge.linkage.allpairs.candidates import candidate_pairs
from matchgauge.linkage.allpairs.comparisons import encode, pair_outcomes
from matchgauge.linkage.allpairs.model import Model
from matchgauge.linkage.confusion import MEASURES
from matchgauge.linkage.spaces import pair_count
from matchgauge.linkage.studies.simulated_space import blocked_space
from matchgauge.linkage.sweep import Sweep, sweep
from matchgauge.linkage.weights import DECISIONS, decide, match_weight, outcome_shares


def collection_counts(mothers: Mapping[int, int]) -> dict[str, int]:
    """What follows from the numbers of mothers with 1, 2, ... records."""
    records_each = np.repeat(list(mothers), list(mothers.values())).tolist()
    records = sum(records_each)
    return {
        "Mothers": len(records_each),
        "Records": records,
        "Duplicate records": records - len(records_each),
        "True pairs": pair_count(records_each, "dedupe"),
        "All pairs": pair_count([records], "dedupe"),
    }


def describe(records: pd.DataFrame, model: Model) -> dict[str, float]:
    """The sizes that the paper gives, counted in the records and the model."""
    mothers = records[model.entity].value_counts().value_counts().sort_index()
    return {
        "Records": len(records),
        **{f"Mothers with {count}": mothers.get(count, 0) for count in range(1, 5)},
        "Attributes compared": len(model.fields),
        "Weight if all disagree": round(sum(field.disagree for field in model.fields), 2),
        "Weight if all agree": round(sum(field.weights[0] for field in model.fields), 2),
    }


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
    drawn = np.random.default_rng(rng).integers(entity.size, size=(2, sample))
    samples = (_true_pairs(entity), drawn[:, entity[drawn[0]] != entity[drawn[1]]])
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


def weights_by_frequency(records: pd.DataFrame, model: Model, column: str) -> dict[str, float]:
    """The weight of agreeing on a value in the commoner or the rarer half of the records."""
    entity = _entities(records, model)
    left, right = _true_pairs(entity)
    codes = pd.factorize(records[column])[0]
    present = codes >= 0
    bearers = np.bincount(codes[present])
    agreed = codes[left][(codes[left] == codes[right]) & present[left]]
    is_common = bearers > np.median(bearers[codes[present]])
    non_matches = pair_count([entity.size], "dedupe") - left.size
    weights = {}
    for name, group in {"Common": is_common, "Rare": ~is_common}.items():
        true = int(group[agreed].sum())
        false = pair_count(bearers[group].tolist(), "dedupe") - true
        weights[name] = float(match_weight(true / left.size, false / non_matches))
    return weights


def weight_profile(scored: Sweep) -> dict[str, float]:
    """What the paper reads off its Fig. 3."""
    kept = scored.blocking.kept
    return {
        "Share of true matches above 0": scored.matches[scored.thresholds > 0].sum() / kept.tp,
        "Share of non-matches below 0": scored.non_matches[scored.thresholds < 0].sum() / kept.fp,
        "Highest weight of a non-match": scored.thresholds[scored.non_matches > 0].max(),
        "Highest weight": scored.thresholds[0],
        "Lowest weight": scored.thresholds[-1],
    }


def decision_counts(scored: Sweep, *, lower: float, upper: float) -> pd.DataFrame:
    """The true matches and non-matches that get each of the three decisions."""
    decided = decide(scored.thresholds, lower=lower, upper=upper) == np.c_[: len(DECISIONS)]
    counts = {"True matches": decided @ scored.matches, "Non-matches": decided @ scored.non_matches}
    return pd.DataFrame(counts, index=list(DECISIONS)).iloc[::-1]


def largest_gaps(first: Sweep, second: Sweep, measures: Sequence[str]) -> dict[str, float]:
    """How far apart two sweeps' graphs get at any threshold, and their average precisions."""
    pairs = [(first.at(t), second.at(t)) for t in np.union1d(first.thresholds, second.thresholds)]
    gaps = {
        MEASURES[name]: max(abs(getattr(a, name) - getattr(b, name)) for a, b in pairs)
        for name in measures
    }
    return gaps | {"Average precision": abs(first.average_precision - second.average_precision)}


def blocking_choices(records: pd.DataFrame, model: Model, scored: Sweep) -> pd.DataFrame:
    """The same comparisons under each blocking key alone, and under all of them (`scored`)."""
    sweeps = {
        " + ".join(key): deduplicate(records, replace(model, blocking=(key,)))
        for key in model.blocking
    }
    table = {
        name: {
            "Candidate pairs": result.blocking.candidates,
            "Pairs completeness": result.blocking.pairs_completeness,
            "Best F, blocked space": blocked_space(result).best().f_measure,
            "Best F, all true pairs": result.best().f_measure,
        }
        for name, result in (sweeps | {"any of these": scored}).items()
    }
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("Blocking key")


def _true_pairs(entity: NDArray[np.intp]) -> NDArray[np.intp]:
    """Two rows: the positions of the left and the right record of each true pair."""
    rows = pd.DataFrame({"entity": entity, "row": np.arange(entity.size)})
    pairs = rows.merge(rows, on="entity")[["row_x", "row_y"]].to_numpy().T
    return np.asarray(pairs[:, pairs[0] < pairs[1]])


def _entities(records: pd.DataFrame, model: Model) -> NDArray[np.intp]:
    return pd.factorize(records[model.entity])[0]
