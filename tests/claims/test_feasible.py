"""Printed measures against every confusion matrix that could lie behind them."""

import json
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import Delaunay

import matchgauge as mg
from matchgauge.formulas import WholePoints

NAMES = ("precision", "recall", "f_measure", "accuracy", "false_positive_rate")


def exact_measures(tp, fp, fn, tn):
    parts = [(tp, tp + fp), (tp, tp + fn), (2 * tp, 2 * tp + fp + fn)]
    parts += [(tp + tn, tp + fp + fn + tn), (fp, fp + tn)]
    return {n: Fraction(a, b) if b else None for n, (a, b) in zip(NAMES, parts, strict=True)}


def prints_as(value, text, rounding):
    if value is None:
        return False
    sign, _, digits = text.rpartition(" ")
    gap, unit = value - Fraction(digits), Fraction(1, 10 ** len(digits.partition(".")[2]))
    near = abs(gap) <= unit / 2 if rounding == "nearest" else abs(gap) < unit
    return {"": near, "<": gap < 0, "≤": gap <= 0, ">": gap > 0, "≥": gap >= 0}[sign]


def brute_force(printed, matches, pairs, rounding="nearest"):
    return [
        (tp, fp)
        for tp, fp in product(range(matches + 1), range(pairs - matches + 1))
        if (measures := exact_measures(tp, fp, matches - tp, pairs - matches - fp))
        and all(prints_as(measures[name], text, rounding) for name, text in printed.items())
    ]


@st.composite
def papers(draw):
    """The measures of a real matrix, some of them a little off or given as bounds."""
    tp, fp, fn, tn = draw(st.tuples(*[st.integers(0, 10)] * 4))
    printed = {}
    for name in draw(st.sets(st.sampled_from(NAMES), min_size=1)):
        decimals, slip = draw(st.integers(0, 2)), draw(st.sampled_from([0, 0, 0, 1, -1]))
        value = float(exact_measures(tp, fp, fn, tn)[name] or 0) + slip / 10**decimals
        bound = draw(st.sampled_from([""] * 8 + ["< ", "> ", "≤ ", "≥ "]))
        printed[name] = f"{bound}{min(max(0.0, value), 1):.{decimals}f}"
    return printed, tp + fn, tp + fp + fn + tn


@settings(max_examples=250)
@given(papers(), st.sampled_from(["nearest", "any"]))
def test_the_matrices_are_those_of_brute_force(paper, rounding):
    printed, matches, pairs = paper
    result = mg.feasible(**printed, matches=matches, pairs=pairs, rounding=rounding, examples=500)
    expected, fit = brute_force(printed, matches, pairs, rounding), result.spaces["comparison"]
    assert [(matrix.tp, matrix.fp) for matrix in result.examples] == expected
    assert (result.is_feasible, fit.count) == (bool(expected), len(expected))
    if expected:
        assert [*fit.ranges.values()] == [(min(c), max(c)) for c in zip(*expected, strict=True)]
        return

    def fits(names):
        return brute_force({name: printed[name] for name in names}, matches, pairs, rounding)

    assert not fits(result.conflict)
    assert all(map(fits, combinations(printed, len(result.conflict) - 1)))
    assert fit.fits_if_cut_off == bool(brute_force(printed, matches, pairs, "any"))


@settings(max_examples=60, deadline=None)
@given(papers(), st.sampled_from([0, 1, -1, 3]))
def test_another_count_of_matches_is_named_just_if_one_fits(paper, error):
    printed, matches, pairs = paper
    matches = min(max(0, matches + error), pairs)
    result = mg.feasible(**printed, matches=matches, pairs=pairs)
    counts = sorted(range(pairs + 1), key=lambda count: abs(count - matches))
    nearest = next((count for count in counts if brute_force(printed, count, pairs)), None)
    assert result.spaces["comparison"].nearest_matches == nearest
    assert ("matches may be the cause" in str(result)) == (nearest not in (None, matches))


def test_in_the_entity_space_the_total_follows_the_count_of_matches():
    printed = {"recall": "0.857", "accuracy": "0.870"}  # 6 of 7, and 20 of 10 + 20 - 7
    result = mg.feasible(**printed, matches=8, records=(10, 20), space="entity")
    assert "they fit with 7." in result.remarks()[0]


@pytest.mark.parametrize("matches", [4, 60, 1097, 700_000])
def test_the_means_of_real_runs_are_recognised(matches):
    random, pairs = np.random.default_rng(matches), matches * 50
    for runs in (2, 3, 5, 10):
        tp, fp = random.integers(matches // 2, matches + 1, runs), random.integers(0, matches, runs)
        each = [
            exact_measures(a, b, matches - a, pairs - matches - b)
            for a, b in zip(tp.tolist(), fp.tolist(), strict=True)
        ]
        printed = {n: f"{float(sum(run[n] for run in each) / runs):.3f}" for n in NAMES}
        result = mg.feasible(**printed, matches=matches, pairs=pairs)
        assert result.is_feasible or "An average may be the cause" in " ".join(result.remarks())


def test_an_average_is_named_just_if_some_mixture_of_all_matrices_fits():
    """Two measures span a plane, where the oracle is the hull of every matrix's point."""
    matches, pairs, outcomes = 3, 8, set()
    every = [exact_measures(a, b, 3 - a, 5 - b) for a, b in product(range(4), range(6))]
    for names in (("precision", "f_measure"), ("recall", "accuracy"), ("f_measure", "accuracy")):
        points = [[float(m[n]) for n in names] for m in every if m[names[0]] is not None]
        hull = Delaunay(points)
        for values in np.random.default_rng(0).random((15, 2)).round(6):
            printed = {name: f"{value:.6f}" for name, value in zip(names, values, strict=True)}
            fit = mg.feasible(**printed, matches=matches, pairs=pairs).spaces["comparison"]
            assert fit.fits_as_mean == (hull.find_simplex(values) >= 0), printed
            outcomes.add(fit.fits_as_mean)
    assert outcomes == {True, False}


@pytest.mark.parametrize(("f", "fits"), [("0.926", True), ("0.930", False), ("0.857", False)])
def test_a_mean_f_lies_between_p_plus_r_minus_1_and_the_f_of_the_means(f, fits):
    result = mg.feasible(precision="0.967", recall="0.892", f_measure=f, matches=1097)
    assert ("An average may be" in str(result)) == fits
    assert "matches may be the cause" not in str(result)


@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9), st.integers(-20, 60)), max_size=5)
)
def test_any_polygons_points_are_counted_and_listed(sides):
    points = WholePoints([*sides, (1, 0, 8), (-1, 0, 8), (0, 1, 8), (0, -1, 8)])
    grid = product(range(-8, 9), repeat=2)
    inside = [(x, y) for x, y in grid if all(a * x + b * y + c >= 0 for a, b, c in sides)]
    assert list(map(points.point, range(points.count))) == inside


def test_a_huge_space_is_exact_to_one_pair():
    counts = np.random.default_rng(0).integers(10**10, 10**12, size=(10, 4)).tolist()
    for tp, fp, fn, tn in counts:
        digits = {n: round(v * 10**15) for n, v in exact_measures(tp, fp, fn, tn).items()}
        sizes = {"matches": tp + fn, "pairs": tp + fp + fn + tn}
        [found] = mg.feasible(**{n: f"0.{d:015}" for n, d in digits.items()}, **sizes).examples
        assert found == mg.Confusion(tp=tp, fp=fp, fn=fn, tn=tn)
        digits["accuracy"] += 2
        assert not mg.feasible(**{n: f"0.{d:015}" for n, d in digits.items()}, **sizes).is_feasible


def test_a_huge_count_has_its_closed_form():
    matches = 10**11
    result = mg.feasible(precision="≥ 0.5", matches=matches, pairs=10**12)
    assert result.spaces["comparison"].count == (matches + 1) * (matches + 2) // 2 - 1
    assert [(m.tp, m.fp) for m in result.examples[::9]] == [(1, 0), (matches, matches)]


@pytest.mark.parametrize(
    "printed", [{"recall": "0.5"}, {"precision": "< 0.01"}, {"f_measure": "0"}]
)
def test_without_a_total_the_false_matches_may_have_no_end(printed):
    result = mg.feasible(**printed, matches=10)
    assert result.spaces["comparison"].count is None and "endlessly many" in str(result)
    assert result.examples[0].tn is None


def test_without_a_total_a_tiny_precision_still_fits():
    fit = mg.feasible(precision="1e-30", recall="1.00", matches=1).spaces["comparison"]
    assert fit.ranges["fp"] == (2 * 10**30 // 3, 2 * 10**30 - 1)


def test_the_papers_linkage_fits_each_space_with_its_own_accuracy():
    paper = {"precision": "72.222%", "recall": "92.857%", "matches": 700_000}
    paper["records"] = (1_000_000, 5_000_000)
    for accuracy, space in (("94.340%", "entity"), ("99.999994%", "comparison")):
        result = mg.feasible(**paper, accuracy=accuracy)
        assert [name for name, fit in result.spaces.items() if fit.count] == [space]
        (low, high), (least, most) = result.spaces[space].ranges.values()
        assert low <= 650_000 <= high and least <= 250_000 <= most
    assert not mg.feasible(**paper, accuracy="94.340%", space="comparison").is_feasible


def test_the_command_exits_with_its_verdict(command):
    line = [
        "feasible",
        "--precision",
        "0.967",
        "--recall",
        "0.892",
        "--true-matches",
        "1,097",
        "--f-measure",
    ]
    done = command(*line, "0.928", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["is_feasible"]) == (0, True)
    assert [(each["tp"], each["fp"]) for each in found["examples"]] == [(978, 33), (979, 33)]
    done = command(*line, "0.927")
    assert done.returncode == 1 and "--rounding any" in done.stdout
    assert command(*line, "0.927", "--rounding", "any").returncode == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--true-matches 9", "Give the printed measures"),
        ("--true-matches 9 --recall 96.7", "needs its % sign"),
        ("--true-matches 9 --recall 0,96", "decimals with a point"),
        ("--true-matches 9 --recall 1e-999", "more than 40 decimals"),
        ("--true-matches 1.000 --recall 0.9", "no whole number"),
        ("--true-matches 9 --accuracy 0.9", "needs --pairs or --records"),
        ("--true-matches 9 --recall 0.9 --pairs 8", "cannot be 9 true matches among 8"),
        ("--true-matches 9 --recall 0.9 --pairs 80 --records 9", "not both"),
        ("--true-matches 9 --recall 0.9 --records 90 --space entity", "Only linking"),
        ("--true-matches 9 --recall 0.9 --records 8,90 --space entity", "can share 0 to 8"),
    ],
)
def test_bad_input_is_no_verdict(command, line, cause):
    done = command("feasible", *line.split())
    assert done.returncode == 2 and cause in done.stderr


def test_a_float_has_lost_its_printed_digits():
    with pytest.raises(mg.InputError, match="as text"):
        mg.feasible(recall=0.90, matches=10)


def test_the_result_has_a_frame_and_a_plot():
    result = mg.feasible(recall="0.50", precision="0.5", matches=10)
    assert result.to_frame()["fp"].tolist() == [5, 6]
    assert result.plot(mg.display.subplots()[1]).lines[0].get_ydata().tolist() == [5, 6]
