"""Views of sweeps, clusters and hits. Each draws on `ax`, or on a new figure."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter
from numpy.typing import ArrayLike, NDArray

from matchgauge.display import style
from matchgauge.display.text import readable
from matchgauge.display.wording import threshold_text
from matchgauge.errors import InputError
from matchgauge.formulas import (
    MEASURES,
    Blocking,
    Confusion,
    Floats,
    ReviewBand,
    Scores,
    Sizes,
    Sweep,
)

# A curve keeps at most four points in each of this many strips, which are about a pixel wide.
STRIPS = 1000
_SHARE_LIMITS = (-0.02, 1.02)
_LINEAR_UP_TO = 30


def plot_precision_recall(
    sweep: Sweep,
    *,
    ax: Axes | None = None,
    label: str | None = None,
    mark: Confusion | None = None,
    ceiling: bool | Blocking = True,
    **line: Any,
) -> Axes:
    """Precision against recall, in steps whose area is the average precision.

    Parameters
    ----------
    sweep : Sweep
    ax : Axes, optional
    label : str, optional
    mark : Confusion, optional
        A result to mark with a dot.
    ceiling : bool or Blocking, default True
        Draw the recall that the candidates allow, if they lack matches. Give the `Blocking` itself
        where the sweep does not hold every candidate.
    **line
        Line properties. Without them, curves on the same axes differ in colour and dashes.

    Returns
    -------
    Axes
    """
    ax = style.axes_or_new(ax)
    precision = sweep.precision
    recall, precision = _visible(np.r_[0.0, sweep.recall], np.r_[precision[:1], precision])
    colour = _draw(ax, recall, precision, label, line)
    blocking = ceiling if isinstance(ceiling, Blocking) else sweep.blocking
    if ceiling and blocking.matches_lost:
        name = "Recall ceiling of the candidates"
        is_first = name not in ax.get_legend_handles_labels()[1]
        ax.axvline(
            blocking.pairs_completeness,
            color=colour,
            linestyle=(0, (1, 3)),
            linewidth=1,
            label=name if is_first else None,
        )
    if mark is not None:
        ax.plot(mark.recall, mark.precision, "o", color=colour, markeredgecolor="white", zorder=3)
    ax.set(xlabel="Recall", ylabel="Precision", xlim=_SHARE_LIMITS, ylim=_SHARE_LIMITS)
    _legend(ax, "best")
    return ax


def plot_measures(
    sweep: Sweep,
    measures: Sequence[str] = ("precision", "recall", "f_measure"),
    *,
    ax: Axes | None = None,
    label: str | None = None,
    mark: Confusion | None = None,
    start: float | None = None,
    **line: Any,
) -> Axes:
    """Measures against the threshold.

    Parameters
    ----------
    sweep, ax, label, **line
        As for `plot_precision_recall`.
    measures : list of str
        Named as in `Confusion`.
    mark : Confusion, optional
        A result whose threshold is shown.
    start : float, optional
        A threshold beyond the loosest, to which the curves are continued.

    Returns
    -------
    Axes
    """
    if unknown := [name for name in measures if name not in MEASURES]:
        raise InputError(f"No measure {unknown[0]!r}; choose from {', '.join(MEASURES)}.")
    ax = style.axes_or_new(ax)
    finite = np.isfinite(sweep.thresholds)
    rising = sweep.sign * sweep.thresholds[finite][::-1]
    is_alone = len(measures) == 1
    for name in measures:
        title = label if is_alone else ", ".join(filter(None, (label, MEASURES[name])))
        values = getattr(sweep, name)[finite][::-1]
        x, y = _visible(rising, values)
        if x.size and start is not None and sweep.sign * start < x[0]:
            x, y = np.r_[sweep.sign * start, x], np.r_[y[0], y]
        _draw(ax, sweep.sign * x, y, title, line)
    if mark:
        _mark_threshold(ax, mark.threshold, sweep)
    ylabel = MEASURES[measures[0]] if is_alone else "Measure"
    xlabel = "Threshold on the distance" if sweep.distances else "Threshold"
    ax.set(xlabel=xlabel, ylabel=ylabel, ylim=_SHARE_LIMITS)
    _legend(ax, "best")
    return ax


def plot_scores(
    sweep: Sweep,
    *,
    ax: Axes | None = None,
    label: str | None = None,
    mark: Confusion | None = None,
    bins: int | Floats = 60,
) -> Axes:
    """How many matches and non-matches have each score, on a logarithmic scale.

    Parameters
    ----------
    sweep, ax, label, mark
        As for `plot_measures`.
    bins : int or array, default 60
        A number or the edges. Scores beyond them, such as infinite ones, count in the outermost.

    Returns
    -------
    Axes
    """
    ax = style.axes_or_new(ax)
    edges = _even_edges(sweep.thresholds, bins) if isinstance(bins, int) else bins
    scores = sweep.thresholds.clip(edges[0], edges[-1])
    looks: dict[str, tuple[Any, dict[str, Any]]] = {
        "Non-matches": (sweep.non_matches, {"fill": True, "color": style.SKY, "alpha": 0.6}),
        "True matches": (sweep.matches, {"hatch": "////", "color": style.VERMILION}),
    }
    # A score on an edge goes to the side on which a threshold there would accept it.
    side: Any = "left" if sweep.distances else "right"
    tallest = 1
    for name, (counts, look) in looks.items():
        heights = np.bincount(edges[1:-1].searchsorted(scores, side), counts, edges.size - 1)
        title = style.literal(", ".join(filter(None, (label, name))))
        ax.stairs(heights, edges, label=title, **look)
        tallest = max(tallest, heights.max())
    if mark:
        _mark_threshold(ax, mark.threshold, sweep)
    # The room above the bars is for the legend.
    ax.set_ylim(0.6, max(ax.get_ylim()[1], 3 * tallest**1.15))
    ax.set(yscale="log", xlabel="Distance" if sweep.distances else "Score", ylabel="Record pairs")
    _legend(ax, "upper right")
    return ax


def plot_thresholds(
    sweep: Sweep,
    *,
    mark: Confusion | None = None,
    review: ReviewBand | None = None,
    advised: Mapping[str, Confusion] = {},
) -> Figure:
    """The measures against the threshold, above their scores. `advised` as for `mark_advised`."""
    figure, (upper, lower) = style.subplots(2, 1, size=(5.6, 6.0), sharex=True)
    plot_measures(sweep, ax=upper, mark=mark)
    plot_scores(sweep, ax=lower, mark=mark)
    upper.set(xlabel="")
    if review:
        low, high = lower.get_xlim()
        strictest = low if sweep.distances else high
        edges = [strictest if edge is None else edge for edge in (review.lower, review.upper)]
        lower.axvspan(*np.clip(edges, low, high), color=style.GREY, alpha=0.2, label="To review")
    for ax in (upper, lower):
        mark_advised(ax, sweep, advised)
    style.legend_above(figure, columns=2)
    return figure


def mark_advised(ax: Axes, sweep: Sweep, advised: Mapping[str, Confusion]) -> None:
    """Broken lines at the thresholds of up to three results, each named in the legend."""
    for (name, mark), dashes in zip(advised.items(), style.LINE_STYLES[1:], strict=False):
        _mark_threshold(ax, mark.threshold, sweep, name, dashes)


def dot_advised(ax: Axes, sweep: Sweep, advised: Mapping[str, Confusion]) -> None:
    """The same results as hollow markers on a graph of precision against recall."""
    for (name, mark), marker in zip(advised.items(), style.MARKERS[1:], strict=False):
        label = f"{name} {threshold_text(mark.threshold, sweep)}"
        ax.plot(mark.recall, mark.precision, marker, color=style.BLACK, mfc="none", label=label)
    _legend(ax, "best")


def plot_cluster_measures(
    measures: Mapping[str, Confusion | Scores], *, ax: Axes | None = None
) -> Axes:
    """Precision, recall and F-measure under each way of counting."""
    ax = style.axes_or_new(ax)
    places = np.arange(len(measures))
    looks = {
        "precision": (style.BLUE, ""),
        "recall": (style.ORANGE, "//"),
        "f_measure": (style.GREEN, ".."),
    }
    for shift, (name, (colour, hatch)) in enumerate(looks.items(), start=-1):
        values = [getattr(scores, name) for scores in measures.values()]
        bars = ax.bar(places + 0.27 * shift, values, 0.25, label=MEASURES[name])
        for bar in bars:
            bar.set(facecolor=colour, edgecolor="white", hatch=hatch)
        ax.bar_label(bars, list(map(readable, values)), padding=2, fontsize="small")
    ax.set_xticks(places, list(measures))
    ax.set(xlabel="Way of counting", ylabel="Measure", ylim=(0, 1.08))
    ax.grid(visible=False, axis="x")
    style.legend_above(ax)
    return ax


def plot_cluster_sizes(true: Sizes, predicted: Sizes, *, ax: Axes | None = None) -> Axes:
    """How many clusters have each size. Chains of false matches show as a tail to the right."""
    ax = style.axes_or_new(ax)
    ax.plot(true.size, true.clusters, "o", markersize=9, fillstyle="none", label="True")
    ax.plot(predicted.size, predicted.clusters, "x", label="Predicted")
    for axis, scale, values in (
        (ax.xaxis, ax.set_xscale, np.r_[true.size, predicted.size]),
        (ax.yaxis, ax.set_yscale, np.r_[true.clusters, predicted.clusters]),
    ):
        if values.max(initial=0) > _LINEAR_UP_TO:
            scale("log")
            axis.set_minor_formatter(NullFormatter())
        else:
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axis.set_major_formatter("{x:,.0f}")
    ax.set(xlabel="Records in the cluster", ylabel="Clusters")
    style.legend_above(ax)
    return ax


def plot_intervals(estimates: Mapping[str, Sequence[float]], *, ax: Axes | None = None) -> Axes:
    """A row for each share, from its value, lower bound and upper bound."""
    ax = style.axes_or_new(ax, 0.8 + 0.4 * len(estimates))
    (values, low, high), rows = np.array([*estimates.values()]).T, np.arange(len(estimates))
    ax.hlines(rows, low, high, color=style.SKY, linewidth=5)
    ax.plot(values, rows, "o", color=style.BLUE, label="estimate and 95% interval")
    ax.set_yticks(rows, [style.literal(label) for label in estimates])
    ax.set(xlabel="Estimate and 95% interval", ylim=(len(rows) - 0.5, -0.5))
    return ax


def plot_bands(
    table: Any, labels: Mapping[str, str], *, mark: float | None = None, ax: Axes | None = None
) -> Axes:
    """Measures against a frame's `threshold`, each between its NAME_low and NAME_high."""
    ax, table = style.axes_or_new(ax), table[np.isfinite(table["threshold"].astype(float))]
    x = table["threshold"].astype(float)
    for name, colour, line in zip(labels, style.COLOURS, style.LINE_STYLES, strict=False):
        ax.plot(x, table[name], color=colour, linestyle=line, marker=".", label=labels[name])
        ax.fill_between(x, table[f"{name}_low"], table[f"{name}_high"], color=colour, alpha=0.15)
    _mark_threshold(ax, mark)
    ax.set(xlabel="Threshold", ylabel="Estimate and 95% interval", ylim=_SHARE_LIMITS)
    style.legend_above(ax)
    return ax


def plot_calibration(probability: Floats, rates: Floats, *, ax: Axes | None = None) -> Axes:
    """The share of matches against the probability that was given: estimates, low and high ends."""
    ax, (value, low, high) = style.axes_or_new(ax), rates
    ax.plot([0, 1], [0, 1], color=style.GREY, linestyle="--", label="Calibrated")
    spans = [value - low, high - value]
    ax.errorbar(probability, value, spans, fmt="o", capsize=3, label="Estimate and 95% interval")
    ax.set(xlabel="Mean match probability", ylabel="Share of pairs that match")
    style.legend_above(ax)
    return ax


def plot_hits(found: ArrayLike, fitted: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """The names with 0, 1, 2, ... hits, and a model's. The last entry stands for that or more."""
    ax = style.axes_or_new(ax, 3.4)
    hits = np.arange(np.size(found))
    ax.bar(hits, found, color=style.SKY, label="found")
    if fitted is not None:
        ax.plot(hits, fitted, "o", color=style.BLACK, label="fitted", clip_on=False)
    ax.set_xticks(hits, [*map(str, hits[:-1]), f"{hits[-1]}+"])
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.grid(axis="x", visible=False)
    ax.set(xlabel="Places found for a name", ylabel="Names")
    ax.legend()
    return ax


def _even_edges(scores: Floats, bins: int) -> Floats:
    """The edges of equal bins over the finite scores, or around a single one."""
    finite = scores[np.isfinite(scores)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    margin = 0.5 if low == high else 0.0
    return np.linspace(low - margin, high + margin, bins + 1)


def _visible(x: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The first, last, lowest and highest point of each strip of rising `x`: the same picture."""
    if x.size <= 4 * STRIPS:
        return x[: y.size], y  # an empty sweep has no precision even at recall 0
    cuts = np.unique(np.r_[0, x.searchsorted(np.linspace(x[0], x[-1], STRIPS)), x.size])
    kept = np.unique(
        [
            (start, stop - 1, start + y[start:stop].argmin(), start + y[start:stop].argmax())
            for start, stop in pairwise(cuts)
        ]
    )
    return x[kept], y[kept]


def _draw(ax: Axes, x: Floats, y: Floats, label: str | None, line: dict[str, Any]) -> Any:
    """Add a curve that looks unlike those already there, and return its colour."""
    earlier = sum(curve.get_drawstyle() != "default" for curve in ax.lines)
    look: dict[str, Any] = {
        "color": style.COLOURS[earlier % len(style.COLOURS)],
        "linestyle": style.LINE_STYLES[earlier % len(style.LINE_STYLES)],
        "marker": style.MARKERS[earlier % len(style.MARKERS)] if x.size == 1 else "",
    }
    (curve,) = ax.plot(x, y, drawstyle="steps-pre", label=label and style.literal(label), **look)
    curve.set(**line)
    return curve.get_color()


def _mark_threshold(
    ax: Axes,
    threshold: float | None,
    sweep: Sweep | None = None,
    name: str = "Threshold",
    dashes: str = "-",
) -> None:
    if threshold is not None and np.isfinite(threshold):
        label = f"{name} {threshold_text(threshold, sweep)}"
        ax.axvline(threshold, color=style.BLACK, linewidth=0.8, linestyle=dashes, label=label)


def _legend(ax: Axes, place: Any) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc=place, fontsize="small", framealpha=0.9, edgecolor="none")
