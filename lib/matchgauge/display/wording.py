"""What counts mean, in words: the labels and phrases that several results share."""

from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

from matchgauge.display.text import SIGNIFICANT_DIGITS
from matchgauge.formulas import (
    BLOCKING_MEASURES,
    INFLATED_BY_TN,
    MEASURES,
    Blocking,
    Confusion,
    Sweep,
    ThresholdRule,
    match_probability,
    match_weight,
)

Rows = dict[str, Any]

PAIR_UNTIDY = {
    "repeated_pairs": "Repeats of a pair, merged at its best score",
    "rows_without_partner": "Rows without a partner, taken as no link",
    "self_pairs": "Self-pairs, left out",
    "unlabelled_pairs": "Pairs with an unlabelled record, left out",
    "pairs_outside_mode": "Pairs outside the mode's space, left out",
    "unlabelled_records": "Unlabelled records, left out",
    "repeated_records": "Repeats of a record, merged",
    "repeated_true_pairs": "Repeats of a true pair, merged",
    "self_true_pairs": "True self-pairs, left out",
    "true_pairs_added": "True pairs added by closing them",
}
CLUSTER_UNTIDY = ("missing_records", "unlabelled_records", "repeated_records")
UNTIDY = PAIR_UNTIDY | {"missing_records": "Records in no predicted cluster, taken as singletons"}
COUNT_LABELS = {"tp": "Matches found (TP)", "fp": "False matches (FP)", "fn": "Missed matches (FN)"}
_MODE_MEANINGS = {
    "dedupe": "pairs within a source",
    "link": "pairs between sources",
    "both": "pairs within and between sources",
}


def mode_text(mode: str) -> str:
    return f"{mode} ({_MODE_MEANINGS[mode]})"


def taken_at(threshold: str, distances: bool) -> str:
    """Which pairs are the predicted matches, as words that follow "pairs"."""
    where = "at distances up to" if distances else "at the threshold"
    return f"taken as matches {where} {threshold}"


def threshold_text(threshold: float | None, sweep: Sweep | None = None) -> str:
    """A threshold in full, or with no more digits than it takes to select the same in `sweep`."""
    if threshold is None:
        return "none"
    if sweep is None:
        return repr(float(threshold)).removesuffix(".0")
    looser = ROUND_CEILING if sweep.distances else ROUND_FLOOR
    return _shortest(threshold, looser, lambda shorter: sweep.at(shorter) == sweep.at(threshold))


def probability_text(weight: float, sweep: Sweep) -> str:
    """A threshold on Splink's match weight as the probability that selects the same in `sweep`."""

    def selects_the_same(shorter: float) -> bool:
        return sweep.at(float(match_weight(shorter, 1 - shorter))) == sweep.at(weight)

    return _shortest(match_probability(weight), ROUND_FLOOR, selects_the_same)


def _shortest(value: float, rounding: str, will_do: Callable[[float], bool]) -> str:
    """`value`, rounded in this direction to the fewest digits that will do."""
    lengths = range(SIGNIFICANT_DIGITS, 17)
    shorter = (float(Context(n, rounding).create_decimal(repr(float(value)))) for n in lengths)
    return repr(next(filter(will_do, shorter), float(value))).removesuffix(".0")


def measure_rows(matrix: Confusion, rule: ThresholdRule | None = None) -> Rows:
    """The measures that true negatives cannot inflate, with any F-beta that `rule` asks for."""
    sound = (name for name in MEASURES if name not in INFLATED_BY_TN)
    rows = {MEASURES[name]: getattr(matrix, name) for name in sound}
    return rows | ({rule.f_name: matrix.f_beta(rule.beta)} if rule and rule.beta != 1 else {})


def count_rows(matrix: Confusion) -> Rows:
    return {label: getattr(matrix, name) for name, label in COUNT_LABELS.items()}


def count_cells(matrix: Confusion) -> Rows:
    """The same counts under labels that are short enough to head columns."""
    return {"TP": matrix.tp, "FP": matrix.fp, "FN": matrix.fn}


def inflated_rows(matrix: Confusion, suffix: str = "") -> Rows:
    measures = {MEASURES[name] + suffix: getattr(matrix, name) for name in INFLATED_BY_TN}
    return {f"True negatives (TN){suffix}": matrix.tn} | measures


def blocking_rows(blocking: Blocking) -> Rows:
    return {BLOCKING_MEASURES[name]: value for name, value in blocking.to_dict().items()}
