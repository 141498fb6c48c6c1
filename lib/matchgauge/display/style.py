"""The look that all figures share. Importing this loads matplotlib."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, BLACK, GREY = "#E69F00", "#56B4E9", "#000000", "#777777"
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK)
LINE_STYLES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")

_AXES = {
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.6,
}


def subplots(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (6.4, 4.0), **options: Any
) -> tuple[Figure, Any]:
    """`plt.subplots` in the house style, leaving the user's own settings as they were.

    Parameters
    ----------
    rows, columns : int
    size : (float, float)
        Width and height in inches.
    **options
        Passed on to `plt.subplots`.

    Returns
    -------
    figure, axes
    """
    with plt.style.context(_AXES):
        return plt.subplots(rows, columns, figsize=size, layout="constrained", **options)


def axes_or_new(ax: Axes | None, height: float = 4.0) -> Axes:
    """The axes that the caller gave, or those of a new figure of this height in inches."""
    return subplots(size=(6.4, height))[1] if ax is None else ax


def legend_above(target: Axes | Figure, columns: int = 4) -> None:
    """Put the legend above the axes, or one legend above a whole figure, where it hides no data.

    Parameters
    ----------
    target : Axes or Figure
        A figure's legend has each label of its axes once, and replaces their own legends.
    columns : int
        The most entries in a row.
    """
    entries: dict[str, Any] = {}
    for ax in target.axes if isinstance(target, Figure) else [target]:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
        if legend := ax.get_legend():
            legend.remove()
    look: dict[str, Any] = {"loc": "outside upper center", "handlelength": 3}
    if isinstance(target, Axes):
        look = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "fontsize": "small"}
    if entries:
        target.legend(list(entries.values()), list(entries), ncols=columns, frameon=False, **look)


def literal(text: str) -> str:
    """Keep a user's text from being read as mathematics, or hidden from a legend."""
    escaped = text.replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{escaped}" if escaped.startswith("_") else escaped
