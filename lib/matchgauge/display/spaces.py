"""One deduplication seen in several spaces, as in Christen & Goiser's Fig. 4."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, cast

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from matchgauge.display import style
from matchgauge.display.plots import plot_measures, plot_precision_recall
from matchgauge.errors import InputError
from matchgauge.formulas import Sweep

# The curves often coincide, so each is thinner and darker than the one beneath it.
_LOOKS: tuple[dict[str, Any], ...] = (
    {"color": style.SKY, "linewidth": 4, "linestyle": "-"},
    {"color": style.VERMILION, "linewidth": 1.8, "linestyle": "--"},
    {"color": style.BLACK, "linewidth": 0.9, "linestyle": "-"},
)


def plot_spaces(spaces: Mapping[str, Sweep], axes: Sequence[Axes] | None = None) -> Figure:
    """Draw accuracy, false positive rate, F-measure and the precision-recall graph.

    Parameters
    ----------
    spaces : dict of str to Sweep
        One to three sweeps, by the label of their curves.
    axes : four Axes, optional
        Where to draw. By default a new figure, with its panels lettered.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> scored = Sweep.from_counts([9, 2], [3, 1], [0, 5], total_matches=4, total_pairs=45)
    >>> len(plot_spaces({"Full space": scored}).axes)
    4
    """
    if not 1 <= len(spaces) <= len(_LOOKS):
        raise InputError(f"spaces has {len(spaces)} sweeps; give 1 to {len(_LOOKS)}.")
    if axes is None:
        axes = list(style.subplots(2, 2, size=(5.4, 5.4))[1].flat)
        for letter, ax in zip("abcd", axes, strict=True):
            ax.set_title(f"({letter})", loc="left", fontsize="medium")
    start = min((t for space in spaces.values() for t in space.thresholds[-1:]), default=inf)
    measures = ("accuracy", "false_positive_rate", "f_measure")
    for (label, space), look in zip(spaces.items(), _LOOKS, strict=False):
        for ax, measure in zip(axes[:-1], measures, strict=True):
            plot_measures(space, [measure], ax=ax, label=label, start=start, **look)
        plot_precision_recall(space, ax=axes[-1], label=label, ceiling=False, **look)
    figure = cast(Figure, axes[0].figure)
    figure.legends.clear()
    style.legend_above(figure, columns=2)
    return figure


def compare_spaces(spaces: Mapping[str, Sweep], threshold: float) -> pd.DataFrame:
    """Tabulate each space at its own best threshold, at the blocked one, and at its lowest.

    Parameters
    ----------
    spaces : dict of str to Sweep
        The sweeps, by the title of their columns.
    threshold : float
        The threshold that was chosen in the blocked space.

    Returns
    -------
    pandas.DataFrame
        Counts are Python integers, beside the shares in their column.

    Examples
    --------
    >>> scored = Sweep.from_counts([9, 2], [3, 1], [0, 5], total_matches=4, total_pairs=45)
    >>> compare_spaces({"Full": scored}, threshold=2).loc["TN at the blocked threshold", "Full"]
    36
    """
    table = {}
    for name, space in spaces.items():
        best, given = space.best(), space.at(threshold)
        table[name] = {
            "Record pairs": space.total_pairs,
            "Average precision": space.average_precision,
            "Best F-measure": best.f_measure,
            "Its threshold": best.threshold,
            "TP at the blocked threshold": given.tp,
            "FP at the blocked threshold": given.fp,
            "TN at the blocked threshold": given.tn,
            "F-measure at the blocked threshold": given.f_measure,
            "Precision at the lowest threshold": space.all_accepted.precision,
        }
    return pd.DataFrame({name: pd.Series(rows, dtype=object) for name, rows in table.items()})
