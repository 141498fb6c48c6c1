"""What a figure says, as plain data, so that a check can compare that and not the pixels."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

# A longer series is stored as the means of this many runs, which any changed point still moves.
_MAX_POINTS = 64


def content_of(figure: Figure) -> list[dict[str, Any]]:
    """For each axes: its labels, series, limits and legend. The first has the figure's legend."""
    from matplotlib.axes import Axes

    insets = [each for ax in figure.axes for each in ax.child_axes if isinstance(each, Axes)]
    contents = list(map(_drawn_on, [*figure.axes, *insets]))
    for part in (figure, *figure.subfigs):
        contents[0]["legend"] += _entries(part.legends)
        contents[0]["texts"] += [[text.get_text()] for text in part.texts]
    return contents


def _drawn_on(ax: Any) -> dict[str, Any]:
    from matplotlib.category import StrCategoryLocator
    from matplotlib.legend import Legend
    from matplotlib.ticker import FixedLocator

    title = "".join(map(ax.get_title, ("left", "center", "right")))
    looks = map(_look, [*ax.lines, *ax.patches, *ax.collections])
    return {
        "labels": [title, ax.get_xlabel(), ax.get_ylabel()],
        "series": list(map(_condensed, _series(ax))),
        # A reader ties a legend's entry to a series by its look, so both looks are kept.
        "looks": [[look, len(list(run))] for look, run in groupby(looks)],
        "legend": _entries([each for each in ax.get_children() if isinstance(each, Legend)]),
        "limits": [_condensed(ax.get_xlim()), _condensed(ax.get_ylim())],
        "scales": [ax.get_xscale(), ax.get_yscale()],
        # Ticks that matplotlib chooses depend on the fonts.
        "ticks": [
            [label.get_text() for label in axis.get_ticklabels()]
            for axis in (ax.xaxis, ax.yaxis)
            if isinstance(axis.get_major_locator(), FixedLocator | StrCategoryLocator)
        ],
        "texts": [[text.get_text(), *_condensed(_position(text))] for text in ax.texts],
    }


def _position(text: Any) -> list[Any]:
    """Where a text is, or what an annotation points at."""
    x, y = getattr(text, "xy", text.get_position())
    return [text.convert_xunits(x), text.convert_yunits(y)]


def _entries(legends: list[Any]) -> list[list[str]]:
    return [
        [text.get_text(), _look(handle)]
        for legend in legends
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=False)
    ]


def _look(artist: Any) -> str:
    from matplotlib.colors import to_hex, to_rgba_array
    from matplotlib.lines import Line2D

    if artist is None or not artist.get_visible():
        return "hidden"
    if isinstance(artist, Line2D):
        colours = [artist.get_color(), artist.get_markerfacecolor()]
        marks = [artist.get_linestyle(), artist.get_marker()]
    else:
        colours, marks = [artist.get_facecolor(), artist.get_edgecolor()], [artist.get_hatch()]
    firsts = [to_hex(rgba, keep_alpha=True) for each in colours for rgba in to_rgba_array(each)[:1]]
    return " ".join([*dict.fromkeys(firsts), *(mark for mark in marks if isinstance(mark, str))])


def _series(ax: Any) -> list[Any]:
    from matplotlib.patches import FancyArrowPatch

    shapes = [np.asarray(line.get_xydata()) for line in ax.lines]
    # Arrows are laid out in pixels, which depend on the fonts.
    outlines = [
        patch.get_patch_transform().transform(patch.get_path().vertices)
        for patch in ax.patches
        if not isinstance(patch, FancyArrowPatch)
    ]
    if outlines:
        shapes.append(np.concatenate(outlines))
    for collection in ax.collections:
        shapes.append(np.asarray(collection.get_offsets()))
        if paths := collection.get_paths():
            shapes.append(np.concatenate([np.asarray(path.vertices) for path in paths]))
    coloured: list[Any] = [*ax.images, *ax.collections]
    colours = [artist.get_array() for artist in coloured if artist.get_array() is not None]
    return [column for shape in shapes for column in shape.T] + colours


def _condensed(series: ArrayLike) -> list[float]:
    flat = np.asarray(series, dtype=float).ravel()
    values = flat[np.isfinite(flat)]
    if values.size > _MAX_POINTS:
        values = np.array([run.mean() for run in np.array_split(values, _MAX_POINTS)])
    return [float(value) for value in values]
