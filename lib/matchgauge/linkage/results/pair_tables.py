"""The tables of an evaluation of scored pairs: for a system alone, and as its rows in a ranking."""

from matchgauge.display import wording
from matchgauge.display.groups import group_tables
from matchgauge.display.text import Section, listings, readable
from matchgauge.display.wording import Rows
from matchgauge.formulas import BLOCKING_MEASURES, Confusion
from matchgauge.linkage.results.pair_counts import VARIANTS, PairCounts

_PER_KEY = ("candidates", "matches_lost", "pairs_completeness", "pairs_quality")
_BEST, _REVIEW = "At the best threshold", "Clerical review"
_BLOCKING, _INFLATED = "Blocking and filtering", "Inflated by true negatives"


def space_table(result: PairCounts) -> Section:
    """What all systems that are judged on one truth have in common."""
    rows = {
        "Mode": wording.mode_text(result.mode),
        "Records": " + ".join(map(readable, result.records)) or 0,
        "Record pairs": result.total_pairs,
        "True matches": result.total_matches,
    }
    return listings({"Comparison space": rows})[0]


def own_tables(result: PairCounts) -> list[Section]:
    """The tables of a system alone, the measures that matter first."""
    quality = {
        "Quality": _quality_rows(result),
        _BEST: _rows_at(result, result.best_beside),
        VARIANTS["one_to_one"]: _rows_at(result, result.one_to_one),
        VARIANTS["closure"]: _rows_beside(result, "closure"),
        VARIANTS["blocked"]: _rows_beside(result, "blocked"),
        _REVIEW: _review_rows(result),
    }
    keys = Section(
        "Each blocking key alone",
        [BLOCKING_MEASURES[name] for name in _PER_KEY],
        {key: [getattr(cost, name) for name in _PER_KEY] for key, cost in result.key_costs.items()},
    )
    inflated = wording.inflated_rows(result.confusion)
    if result.entity_space:
        inflated |= wording.inflated_rows(result.entity_space, ", entity space")
    return [
        space_table(result),
        *listings(quality),
        *group_tables(result.groups),
        *listings({_BLOCKING: wording.blocking_rows(result.blocking)}),
        keys,
        *listings({_INFLATED: inflated, "Input": result.input_rows()}),
    ]


def ranking_rows(result: PairCounts) -> tuple[dict[str, Rows], dict[str, Rows]]:
    """See `Ranked.rows_of`."""

    def cells(matrix: Confusion | None) -> Rows:
        if matrix is None:
            return {}
        threshold = result.threshold_text(matrix.threshold)
        if result.sweep.distances and matrix.threshold is not None:
            threshold = f"<= {threshold}"
        return {
            "Threshold": threshold,
            "Precision": matrix.precision,
            "Recall": matrix.recall,
            result.choice.f_name: matrix.f_beta(result.choice.beta),
        }

    review = {}
    if band := result.review:
        review = {
            "Accept at": result.threshold_text(band.upper),
            "Review to": result.threshold_text(band.lower),
            "Accepted": band.accepted,
            "To review": band.to_review,
        }
    closed = result.variants.get("closure")
    quality = {
        "Quality": cells(result.confusion) | {"AP": result.average_precision},
        "Counts": wording.count_cells(result.confusion),
        _BEST: cells(result.best_beside),
        VARIANTS["one_to_one"]: cells(result.one_to_one),
        VARIANTS["closure"]: cells(result.closure),
        "Closure at its best": cells(closed.best) if closed and result.scored else {},
        VARIANTS["blocked"]: cells(result.blocked),
        _REVIEW: review,
    }
    return quality, {
        _BLOCKING: {
            "Candidates": result.blocking.candidates,
            "Matches lost": result.blocking.matches_lost,
            "Completeness": result.blocking.pairs_completeness,
        },
        _INFLATED: {"TN": result.tn, "Accuracy": result.accuracy},
    }


def _quality_rows(result: PairCounts) -> Rows:
    threshold = result.threshold_words(result.threshold)
    if result.sweep.distances and result.threshold is not None:
        threshold = f"distance <= {threshold}"
    rows: Rows = {"Threshold": threshold, "Threshold rule": result.threshold_source}
    if result.resolution is not None:
        rows["Thresholds in steps of"] = result.resolution
    rows |= wording.measure_rows(result.confusion, result.choice)
    rows["Average precision"] = result.average_precision
    rows |= wording.count_rows(result.confusion)
    if not result.compared or result.threshold is not None:
        label = "FN too distant" if result.sweep.distances else "FN scored too low"
        rows[label] = result.fn - result.rejected - result.never_compared
    if result.compared:
        rows["FN rejected"] = result.rejected
    return rows | {"FN not among the pairs": result.never_compared}


def _rows_at(result: PairCounts, matrix: Confusion | None) -> Rows:
    """The quality at a threshold that may be another than the result's."""
    if matrix is None:
        return {}
    rows = {"Threshold": result.threshold_words(matrix.threshold)}
    return rows | wording.measure_rows(matrix, result.choice) | wording.count_rows(matrix)


def _rows_beside(result: PairCounts, name: str) -> Rows:
    """The quality of a variant at the result's threshold, and at its own best."""
    if name not in result.variants:
        return {}
    _, matrix, best = result.variants[name]
    rows = wording.measure_rows(matrix, result.choice) | wording.count_rows(matrix)
    if result.scored:
        rows[f"Best {result.choice.f_name} at any threshold"] = best.f_beta(result.choice.beta)
        rows["That threshold"] = result.threshold_words(best.threshold)
    return rows


def _review_rows(result: PairCounts) -> Rows:
    if (band := result.review) is None:
        return {}
    reach = "up to" if result.sweep.distances else "from"
    return {
        f"Accept {reach}": result.threshold_words(band.upper),
        f"Review {reach}": result.threshold_words(band.lower),
        "Pairs accepted": band.accepted,
        "False matches among them": band.false_accepted,
        "Pairs to review": band.to_review,
        "True matches among them": band.matches_in_review,
        "True matches missed": band.matches_missed,
    }
