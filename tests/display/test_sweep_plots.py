import math
import re

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

from matchgauge import InputError, evaluate_linkage, sweep
from matchgauge.datasets import EXAMPLES
from matchgauge.display.plots import STRIPS, plot_measures, plot_precision_recall, plot_scores


@pytest.fixture
def ax():
    return Figure().subplots()


def random_sweep(size):
    rng = np.random.default_rng(0)
    is_match = rng.random(size) < 0.3
    return sweep(rng.normal(is_match), is_match, total_matches=2 * is_match.sum())


def area_under(curve):
    x, y = curve.get_path().vertices.T
    return np.trapezoid(y, x)


def test_the_area_drawn_is_the_average_precision(ax):
    result = random_sweep(50)
    curve, ceiling = result.plot(ax).lines
    assert area_under(curve) == pytest.approx(result.average_precision)
    assert ceiling.get_xdata() == [0.5, 0.5]


def test_a_long_curve_keeps_its_area_and_extremes_in_few_points(ax):
    result = random_sweep(300_000)
    curve = result.plot(ax).lines[0]
    assert len(curve.get_xdata()) <= 4 * STRIPS
    assert area_under(curve) == pytest.approx(result.average_precision, abs=1 / STRIPS)
    f_curve = plot_measures(result, ["f_measure"], ax=ax).lines[-1]
    assert len(f_curve.get_xdata()) <= 4 * STRIPS
    assert f_curve.get_ydata().max() == result.best().f_measure


def test_between_two_scores_a_measure_is_drawn_at_its_true_value(ax):
    result = sweep([3, 1], [True, True], total_matches="all")
    path = plot_measures(result, ["recall"], ax=ax, start=0).lines[0].get_path()
    for threshold in (0.5, 2):
        assert np.interp(threshold, *path.vertices.T) == result.at(threshold).recall


def test_the_histogram_counts_every_pair_even_at_infinity(ax):
    result = sweep([math.inf, 2, 2, 0, -math.inf], [1, 1, 0, 0, 0], total_matches="all")
    non_matches, matches = plot_scores(result, ax=ax, bins=2).patches
    assert non_matches.get_data().values.tolist() == [2, 1]
    assert matches.get_data().values.tolist() == [0, 2]


def test_overlaid_curves_differ_without_colour_and_keep_their_labels(ax):
    for label in ("_first", r"$\oops$"):
        plot_precision_recall(random_sweep(20), ax=ax, label=label, ceiling=False)
    ax.figure.draw_without_rendering()
    assert len({curve.get_linestyle() for curve in ax.lines}) == 2
    assert len(ax.get_legend().get_texts()) == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("plot", [plot_precision_recall, plot_measures, plot_scores])
@pytest.mark.parametrize(
    "scores", [[], [1.0], [math.inf], [1.0, math.nextafter(1, 2)], np.arange(5000)]
)
def test_degenerate_sweeps_draw_labelled_axes(ax, plot, scores):
    result = sweep(scores, np.zeros(len(scores)), total_matches="all")
    plot(result, ax=ax, mark=result.best()).figure.draw_without_rendering()
    assert ax.get_xlabel() and ax.get_ylabel()


def test_an_unknown_measure_is_named(ax):
    with pytest.raises(InputError, match="'f1'; choose from precision"):
        plot_measures(random_sweep(5), ["f1"], ax=ax)


def test_plots_mark_each_threshold_that_the_statement_recommends():
    pairs, truth = EXAMPLES / "pairs.csv", EXAMPLES / "truth.csv"
    result = evaluate_linkage(pairs, truth, threshold=0.3, closure=True)
    named = re.findall(r"best threshold (?:for F )?is (\d\.\d+)", result.statement())
    assert len(named) == 2
    for ax in (*result.plot_thresholds().axes, result.plot_closure()):
        upright = [line for line in ax.lines if len({*line.get_xdata()}) == 1]
        assert [line.get_label().split()[-1] for line in upright] == ["0.3", *named]
        drawn = [line.get_xdata()[0] for line in upright]
        assert drawn == pytest.approx([0.3, *map(float, named)], abs=1e-3)
        plt.close(ax.figure)
    dots = result.plot(Figure().subplots()).lines[-2:]
    assert [dot.get_label().split()[-1] for dot in dots] == named
    assert dots[0].get_xydata().tolist() == [[19 / 21, 19 / 26]]  # its recall and precision
