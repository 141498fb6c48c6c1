"""Sentences on how many matched placenames are wrong, from the values that their JSON holds."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

Values = Mapping[str, Any]
RULES = ("by coordinates", "by true id", "by main name")  # that choose among several places
GEONAMES_CREDIT = "Places are from GeoNames (www.geonames.org), under CC BY 4.0."


def place_in_words(place: Values) -> str:
    return ", ".join(filter(None, (place["name"], place["area"], place["country"])))


def _percents(template: str, *shares: float) -> str:
    """Shares with the same decimals, enough of them that only all is 100%."""
    highest = max((share for share in shares if share < 1 - 1e-12), default=0)
    decimals = max(1, math.ceil(-math.log10(200 * (1 - highest)) + 1e-9))
    return template.format(*(f"{share:.{decimals}%}" for share in shares))


def is_measured(values: Values) -> bool:
    """Whether the list's own coordinates or ids judge most of its unique matches."""
    truth = values.get("measured")
    return bool(truth and 2 * truth["unique_undecided"] < truth["unique"])


def evidence(values: Values) -> list[str]:
    """What the list's own truth and the labels show, or failing both, the hit counts."""
    checked, truth = values["checked"], values.get("measured")
    shown = truth["unique"] - truth["unique_undecided"] - truth["unique_right"] if truth else 0
    sentences = []
    if shown or is_measured(values):
        sentences.append(_measured(values["measured"], shown))
    if not checked or checked["precision"] is None:
        is_refuted = 0 < shown > values["unique"] * (1 - values["precision"])
        return sentences if is_refuted or is_measured(values) else sentences + _estimated(values)
    unique, precision = checked["unique"], checked["precision"]
    if checked["right"] + checked["wrong"] == unique:
        found = f"All {unique:,} unique matches were checked, and {checked['wrong']:,} were wrong"
        return [f"{found}: a precision of {_percents('{}', precision)}."]
    return [
        f"By a checked sample of {checked['sampled']:,}, {_how_many_wrong(values, '95% interval')}",
        f"The labels have caught {checked['wrong']:,} of them.",
        *sentences,
    ]


def _how_many_wrong(values: Values, interval: str) -> str:
    unique, precision = values["unique"], values["precision"]
    low, high = np.clip(values["intervals"]["precision"], 0, 1)
    # The 1e-6 keeps the noise of floats from widening a whole number by one.
    fewest, most = math.floor(unique * (1 - high) + 1e-6), math.ceil(unique * (1 - low) - 1e-6)
    return (
        f"about {unique * (1 - precision):,.0f} of the {unique:,} unique matches are wrong"
        f" ({interval} {fewest:,} to {most:,}): a precision of "
        + _percents("{} ({} to {}).", precision, low, high)
    )


def _estimated(values: Values) -> list[str]:
    """What the hit counts suggest, with any labels that are no random sample."""
    sentences, by = [], "an estimate that no check has tested"
    if (checked := values["checked"]) and (known := checked["right"] + checked["wrong"]):
        by = f"{known:,} labels that caught {checked['wrong']:,}, and an estimate for the rest"
    if values["unique"] and 0 <= values["precision"] <= 1:
        sentences.append(f"By {by}, {_how_many_wrong(values, 'range')}")
    if not math.isnan(values["completeness"]):
        low, high = values["intervals"]["completeness"]
        sentences.append(
            "The gazetteer holds the intended place, under the name given, for an estimated "
            + _percents("{} of the names (range {} to {}).", values["completeness"], low, high)
        )
    return sentences


def _measured(truth: Values, wrong: int) -> str:
    """What the list's own ids or coordinates show."""
    judged = truth["unique"] - truth["unique_undecided"]
    by = "ids" if truth["radius_km"] is None else f"coordinates (to {truth['radius_km']:g} km)"
    if overruled := truth["unique_overruled"]:
        by += f" and the labels, which overrule them for {overruled:,}"
    which = " that they can judge" if truth["unique_undecided"] else ""
    return (
        f"By the list's own {by}, {wrong:,} of the {judged:,} unique matches{which} are wrong: a"
        f" precision of {_percents('{}', truth['unique_right'] / judged)}."
    )


def link_notes(values: Values) -> list[str]:
    """The names that are linked without being unique matches, or are held back despite a hit."""
    decisions, notes = values.get("decisions", {}), []
    if by_rule := [f"{decisions[rule]:,} {rule}" for rule in RULES if rule in decisions]:
        notes.append(
            f"Names with several places that are linked to one of them: {', '.join(by_rule)}."
            " They are no unique matches, and do not count towards the precision."
        )
    if held := decisions.get("area in doubt"):
        notes.append(
            f"Names whose area is in doubt: {held:,}. They stay unlinked until they are labelled."
        )
    return notes


def label_notes(values: Values) -> list[str]:
    """What became of the labels, and what they cannot tell."""
    if not (checked := values["checked"]):
        return []
    decided = ", ".join(f"{count:,} {how}" for how, count in checked["decisions"].items())
    notes = {
        f"With the labels applied, the names are: {decided}.": True,
        "Precision, success rate and semantic inconsistency come from the labels, with 95%"
        " intervals, for the matches before any correction. The other two still rest on the hit"
        " counts, with the range of errors seen on other lists.": checked["precision"] is not None,
        "An earlier version saved these 95% intervals, from a model. For the exact ones, run the"
        " matching again with its sheets.": not checked["is_exact"],
        "No random sample is labelled yet, so only hit counts speak for the unchecked matches.": (
            checked["precision"] is None
        ),
        f"Matches that belong in the sample but have no label: {checked['gaps']:,}. They were"
        " skipped or deleted, or are new or changed since the draw, so the interval allows for"
        " either answer. The next sample starts with any that are on no sheet.": checked["gaps"],
        f"Unsure labels on unique matches: {checked['unsure']:,}. The interval allows for either"
        " answer; settle them to narrow it.": checked["unsure"],
        f"Names on a sheet without a label: {checked['unchecked']:,}. Work from the top, and mark"
        " a hard one with ?.": checked["unchecked"],
        f"Labelled names that were changed in the list or left it: {checked['unlisted']:,}. Their"
        " labels were not used.": checked["unlisted"],
        "An outdated name was judged against a place that this gazetteer lacks or describes"
        " otherwise. It stays unlinked until it is labelled again.": (
            "outdated" in checked["decisions"]
        ),
    }
    return [note for note, applies in notes.items() if applies]
