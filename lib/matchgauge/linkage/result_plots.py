"""Figures of whole results, put together from the views of a sweep."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from matchgauge import style
from matchgauge.linkage.plots import plot_precision_recall

if TYPE_CHECKING:
    from matchgauge.linkage.result import Systems


def plot_systems(systems: Systems, ax: Axes | None = None) -> Axes:
    """Each system's precision-recall curve; for a single one, also after closure or blocking."""
    ax = style.axes_or_new(ax)
    if len(systems) > 1:
        for result in systems:
            plot_precision_recall(result.sweep, ax=ax, label=result.name, mark=result.confusion)
        return ax
    [result] = systems
    label = "All pairs" if result.blocked_sweep else "Scored pairs"
    plot_precision_recall(result.sweep, ax=ax, label=label, mark=result.confusion)
    if blocked := result.blocked_sweep:
        plot_precision_recall(blocked, ax=ax, label="With blocking", mark=result.blocked)
    if closed := result.closure_sweep:
        label = "After transitive closure"
        plot_precision_recall(closed, ax=ax, label=label, mark=result.closure, ceiling=False)
    return ax
