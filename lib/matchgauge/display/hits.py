"""Sentences, tables and plots on matched placenames, from the values that their JSON holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from matchgauge import display
from matchgauge.display.checking import GEONAMES_CREDIT, Values, evidence, label_notes, link_notes
from matchgauge.display.text import Section
from matchgauge.errors import option
from matchgauge.formulas import ERRORS_SEEN, GAZETTEER_MEASURES, Intervals

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_METHODS = {
    "likelihood": "likelihood fit with a smooth real distribution",
    "paper": "root-finding, as in Doerr and Papagelis (2007)",
}
LABELS = {measure: measure.replace("_", " ") for measure in GAZETTEER_MEASURES}
_HEADLINE = ("completeness", "precision")


def paragraphs(values: Values) -> dict[str, str]:
    """What was found, how many are wrong by the best evidence, and how far to trust that."""
    seen = "counts" if values["unmatchable"] is None else "names"
    lowest, highest = ERRORS_SEEN[seen]["precision"]
    caveat = (
        "A range is no confidence interval. It allows for the errors seen on other real lists,"
        f" whose precision lay between {-lowest:.2f} below our estimate from hit counts and"
        f" {highest:.2f} above it. Your list may be further off, above all if many rows name the"
        " wrong town."
    )
    if _is_sampled(values):
        caveat = "The labels are taken as correct."
    return {
        "outcome": f"Of {_counted(values['names'])}, {values['unique']:,} matched one place,"
        f" {values['ambiguous']:,} several and {values['not_found']:,} none.",
        "conclusion": " ".join(evidence(values)),
        "caveat": caveat,
    }


def settings(values: Values) -> dict[str, str]:
    """What was read and how it was searched, by label."""
    lines = {"rows": "", "columns": _roles(values["columns"])}
    if "gazetteer" in values:
        search, classes = f"{_label(values)}, {values['spelling']} spelling", values["classes"]
        if (scope := values["scope"]) and (worldwide := values["searched_worldwide"]):
            search += f"; {_counted(worldwide)} with no known {' or '.join(scope)} worldwide"
        if again := values["found_on_second_try"]:
            search += f"; {_counted(again)} found by a variant spelling or without a qualifier"
        lines |= {
            "rows": f"{values['rows']:,} read, {values['merged_rows']:,} merged as repeats,"
            f" {values['empty_rows']:,} without a name",
            "gazetteer": f"{values['gazetteer']}, {_counted(values['places'], 'place')}"
            + (f" in the classes {', '.join(classes)}" if classes else ""),
            "its columns": _roles(values["gazetteer_columns"]),
            "search": search,
            "credit": GEONAMES_CREDIT if values["is_geonames"] else "",
        }
    lines["method"] = _METHODS[values["method"]]
    if values["method"] == "likelihood" and (aside := values["unmatchable"]):
        lines["method"] += f", without about {_counted(aside)} that cannot match"
    if truth := values.get("measured"):
        tests = ["its id is listed"] if truth["by_id"] else []
        if truth["radius_km"] is not None:
            tests.append(f"it lies within {truth['radius_km']:g} km")
        lines["truth"] = f"a hit is right if {' or '.join(tests)}"
    return {label: line for label, line in lines.items() if line}


def notes(
    values: Values,
    outside: int,
    unknown_countries: Sequence[str] = (),
    unknown_areas: Sequence[str] = (),
) -> list[str]:
    """`outside` counts the names from a country in which the gazetteer has no place."""
    lines = [*label_notes(values), *link_notes(values), *values["cautions"]]
    if across := values.get("merged_across_ids"):
        lines.append(
            f"The list's own ids were ignored, so {_counted(across, 'repeat')} with another id"
            f" counted as the same place. If they identify places, name them with {option('id')}."
        )
    areas = " or ".join(area for area in values.get("scope", ()) if area != "country")
    for what, unknown, examples in (
        ("country", values.get("unknown_country"), unknown_countries),
        (areas, values.get("unknown_area"), unknown_areas),
    ):
        if unknown:
            named = f" ({', '.join(map(repr, examples))})" if examples else ""
            lines.append(
                f"The {what} is not a known one for {_counted(unknown)}{named}, and was ignored in"
                " the search."
            )
    if outside:
        lines.append(
            f"The gazetteer has no place at all in the country of {_counted(outside)}."
            " Such misses lower the completeness and success rate, but not precision or recall."
        )
    if elsewhere := values.get("outside_gazetteer", outside) - outside:
        lines.append(
            f"The gazetteer has no place at all in the {areas} of {_counted(elsewhere)}."
            " These are misses."
        )
    if (truth := values.get("measured")) and truth["undecided"]:
        if truth["by_id"] and not truth["found"]:
            lines.append("No hit has one of the true ids. Are they ids of this gazetteer?")
        lines.append(
            f"The truth is unknown for {_counted(truth['undecided'])} with hits, so the"
            " measured values are bounds: these count as wrong, then as right."
        )
    return lines


def measures(values: Values) -> Section:
    """Each estimate with its interval and whatever there is to compare it with."""
    truth = values.get("measured")
    columns = {"measured": _narrowed(truth)} if truth else {}
    columns |= {"estimate": _by_measure(values)}
    columns[interval_heading(values)] = _by_measure(values["intervals"])
    if adjusted := values.get("if_misspelt"):
        columns[f"if {adjusted['share']:g} misspelt"] = _by_measure(adjusted)
    return Section.side_by_side(_counted(values["names"]), columns)


def interval_heading(values: Values) -> str:
    """A checked sample gives three measures a 95% interval. Hit counts give only a range."""
    return "95% interval or range" if _is_sampled(values) else "range"


def measured(truth: Values) -> Section:
    return Section.side_by_side(_counted(truth["names"]), {"measured": _narrowed(truth)})


def measure_frame(rows: dict[str, Any], columns: list[str]) -> pd.DataFrame:
    """A frame with a row for each measure."""
    import pandas as pd

    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("measure")


def searches_table(searches: Sequence[Values]) -> pd.DataFrame:
    """A column for each search, with its outcomes, its estimates and what was measured."""
    columns = {}
    for values in searches:
        column = {
            key.replace("_", " "): values[key] for key in ("unique", "ambiguous", "not_found")
        }
        column |= _by_measure(values)
        if truth := values.get("measured"):
            column |= {f"measured {measure}": _narrowed(truth)[measure] for measure in _HEADLINE}
        columns[_label(values)] = column
    return Section.side_by_side("", columns).to_frame()


def headlines(estimates: Mapping[str, Values], title: str) -> pd.DataFrame:
    """A row for each estimate, with its completeness and precision."""
    import pandas as pd

    rows = [
        (values["completeness"], values["precision"], tuple(values["intervals"]["precision"]))
        for values in estimates.values()
    ]
    index = pd.Index(estimates, name=title)
    return pd.DataFrame(rows, index, [*_HEADLINE, "range of precision"])


def plot_searches(searches: Sequence[Values]) -> Figure:
    """A row for each search, with a panel for completeness and one for precision."""
    figure, axes = display.subplots(1, 2, size=(7.2, 1.5 + 0.5 * len(searches)), sharey=True)
    for ax, measure in zip(axes, _HEADLINE, strict=True):
        rows = {_label(each): (each[measure], *each["intervals"][measure]) for each in searches}
        display.plot_intervals(rows, ax=ax).lines[0].set_label("estimate and range")
        if bounds := [each["measured"][measure] for each in searches if each.get("measured")]:
            _draw_bounds(ax, [row + 0.25 for row in range(len(bounds))], bounds)
        ax.locator_params(axis="x", nbins=5)
        ax.set_xlabel(measure.capitalize())
    display.legend_above(figure, columns=2)
    return figure


def plot_bounds(bounds: Intervals, ax: Axes | None = None) -> Axes:
    """A row for each measure, from its lower to its upper bound."""
    ax, rows = display.axes_or_new(ax, 2.6), range(len(LABELS))
    _draw_bounds(ax, rows, [bounds[measure] for measure in LABELS])
    ax.set_yticks(rows, list(LABELS.values()))
    ax.set(xlabel="Measured share", xlim=(-0.02, 1.02), ylim=(len(rows) - 0.5, -0.5))
    return ax


def _draw_bounds(ax: Axes, rows: Sequence[float], bounds: Sequence[tuple[float, float]]) -> None:
    low, high = zip(*bounds, strict=True)
    ax.hlines(rows, low, high, display.VERMILION, ":")
    ax.plot([*low, *high], [*rows, *rows], "^", color=display.VERMILION, label="measured")


def _is_sampled(values: Values) -> bool:
    return bool(values["checked"] and values["checked"]["interval"])


def _label(values: Values) -> str:
    """A search in a few words, such as "equals, within country"."""
    scope = values.get("scope")
    where = f"within {' and '.join(scope)}" if scope else "worldwide"
    return f"{values['match']}, {where}" if "match" in values else "your matcher"


def _by_measure(values: Values) -> dict[str, Any]:
    return {label: values[measure] for measure, label in LABELS.items()}


def _narrowed(truth: Values) -> dict[str, float | tuple[float, float]]:
    """The measured values by label, each as its two bounds, or one number where they meet."""
    bounds = _by_measure(truth).items()
    return {label: (low, high) if low < high else low for label, (low, high) in bounds}


def _counted(number: int, noun: str = "name") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _roles(columns: Mapping[str, str]) -> str:
    return ", ".join(
        role if role == header else f"{role} = {header!r}" for role, header in columns.items()
    )
