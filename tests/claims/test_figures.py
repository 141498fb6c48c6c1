"""Whatever matplotlib can draw can be recorded."""

import json
from datetime import date

import numpy as np
import pytest
from matplotlib.figure import Figure

from matchgauge.running.figures import content_of

DAYS = [date(2020, 1, 1), date(2020, 2, 1)]
DRAWINGS = {
    "secondary axis": lambda ax: ax.secondary_yaxis("right"),
    "twin": lambda ax: ax.twinx().plot([1, 2]),
    "inset": lambda ax: ax.indicate_inset_zoom(ax.inset_axes((0.5, 0.5, 0.4, 0.4))),
    "bars": lambda ax: ax.bar_label(ax.bar(["a", "b"], [1, 2], yerr=0.1, label="x", hatch="/")),
    "text at a category": lambda ax: (ax.bar(["a"], [1]), ax.annotate("t", ("a", 1))),
    "dates": lambda ax: (ax.plot(DAYS, [1, 2]), ax.text(DAYS[0], 1, "t")),
    "error bars": lambda ax: ax.errorbar([1], [1], 0.1, label="x"),
    "band": lambda ax: ax.fill_between([0, 1], 0, 1, label="x"),
    "scatter": lambda ax: ax.figure.colorbar(ax.scatter([1, 2], [1, 2], c=[1, 2], label="x")),
    "image": lambda ax: ax.imshow(np.eye(2)),
    "contours": lambda ax: ax.clabel(ax.contour(np.eye(3))),
    "boxes": lambda ax: ax.boxplot([[1, 2, 3]]),
    "pie": lambda ax: ax.pie([1, 2], labels=["a", "b"]),
    "stems": lambda ax: ax.stem([1, 2], label="x"),
    "three dimensions": lambda ax: ax.figure.add_subplot(projection="3d").scatter([1], [1], [1]),
}


@pytest.mark.parametrize("kind", DRAWINGS)
def test_a_drawing_is_plain_data_that_repeats(kind):
    def content():
        ax = Figure().subplots()
        ax.plot([], label="line")
        DRAWINGS[kind](ax)
        ax.legend()
        return json.dumps(content_of(ax.figure), allow_nan=False)

    assert '["line", ' in content() == content()
