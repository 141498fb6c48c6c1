"""The numbers behind a figure, so that a check can compare them and not the pixels."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from numpy.typing import ArrayLike

# A longer series is stored as the means of this many runs, which any changed point still moves.
MAX_POINTS = 64


def figure_data(figure: Figure) -> list[dict[str, Any]]:
    """For each axes: its labels, and the coordinates of everything drawn on it."""
    return [
        {
            "labels": [ax.get_title(), ax.get_xlabel(), ax.get_ylabel()],
            "series": [_condensed(series) for series in _series(ax)],
        }
        for ax in figure.axes
    ]


def _series(ax: Axes) -> list[ArrayLike]:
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
    if values.size > MAX_POINTS:
        values = np.array([run.mean() for run in np.array_split(values, MAX_POINTS)])
    return [float(value) for value in values]
