import math
from itertools import combinations
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import matchgauge as mg


@pytest.mark.parametrize(
    ("truth", "predicted", "precision", "recall"),
    [
        ("aaaaabbccccc", "xxxxxyyyyyyy", 16 / 21, 1),  # the CoNLL scorer's D1
        ("abbccc", "xxxxxx", 7 / 18, 1),  # and its A11
        ("11122334", "11232444", 17 / 24, 17 / 24),  # er-evaluation's example
    ],
)
def test_published_b_cubed(truth, predicted, precision, recall):
    scores = mg.evaluate_clusters([*predicted], [*truth]).b_cubed
    assert (scores.precision, scores.recall) == pytest.approx((precision, recall))


def test_published_pairwise():
    scores = mg.evaluate_clusters([1, 1, 2, 3, 2, 4, 4, 4], [1, 1, 1, 2, 2, 3, 3, 4]).pairwise
    assert scores.precision == scores.recall == 0.4


LABEL = st.sampled_from([None, -5, 0, 1, 2, 2**62])


@settings(max_examples=25)
@given(st.lists(st.tuples(LABEL, LABEL), min_size=1, max_size=14))
def test_arrays_and_tables_against_the_definitions(rows):
    predicted, truth = map(list, zip(*rows, strict=True))
    kept = [i for i, label in enumerate(truth) if label is not None]
    ours, theirs = (
        {i: frozenset(j for j in kept if j == i or side[j] == side[i] is not None) for i in kept}
        for side in (predicted, truth)
    )
    found, true = ({p for p in combinations(kept, 2) if p[1] in s[p[0]]} for s in (ours, theirs))
    identical = len({*ours.values()} & {*theirs.values()})
    listed = [i for i in reversed(range(len(rows))) if predicted[i] is not None]
    for result in (
        mg.evaluate_clusters(predicted, truth, sample="subset"),
        mg.evaluate_clusters(
            {"id": listed, "cluster": [predicted[i] for i in listed]},
            {"id": range(len(rows)), "entity": truth},
            sample="subset",
        ),
    ):
        matrix = result.pairwise
        assert (matrix.tp, matrix.fp, matrix.fn) == tuple(
            map(len, (found & true, found - true, true - found))
        )
        assert result.untidy["unlabelled_records"] == len(rows) - len(kept)
        assert result.untidy["missing_records"] == sum(predicted[i] is None for i in kept)
        for measure, side in (("precision", ours), ("recall", theirs)):
            shares = [len(ours[i] & theirs[i]) / len(side[i]) for i in kept]
            expected = (
                (np.mean(shares), identical / len({*side.values()})) if kept else (np.nan,) * 2
            )
            measured = getattr(result.b_cubed, measure), getattr(result.exact, measure)
            assert measured == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    "labels",
    [
        ["7", 7, "b", "", ""],
        [2**63 + 1, 2**63 + 1, 2**63, -2, None],
        np.array([2**64 - 1, 2**64 - 1, 2**64 - 2, 2**64 - 3, 2**64 - 4], dtype=np.uint64),
        np.array([-128, -128, 127, 0, 1], dtype=np.int8),
        [UUID(int=n) for n in (1, 1, 2, 3, 4)],
        pd.Series([(1, 1), (1, 1), (1, 2), (2, 1), (2, 2)]),
        pl.Series([*"aabcd"], dtype=pl.Categorical),
        ["a", "a ", "b", " ", " "],
        np.array([0.5, 0.5, 1, np.nan, np.nan]),
        np.array(["a", "a", "b", "", ""]),
        pd.Series(["a", "a", "b", None, None], dtype="category"),
        pd.array([1, 1, 2, None, None]),
        pa.array(["a", "a", "b", None, ""]),
    ],
)
def test_kinds_of_label(labels):
    assert mg.evaluate_clusters(labels, [1, 1, 2, 3, 4]).exact.f_measure == 1


def test_series_are_aligned_by_their_index():
    truth = pd.Series({"a": 1, "b": 1, "c": 2, "d": 3})
    assert mg.evaluate_clusters(pd.Series({"c": 9, "b": 8, "a": 8}), truth).exact.f_measure == 1


def test_one_giant_cluster_lists_no_pairs():
    size = 2_000_000
    result = mg.evaluate_clusters(np.zeros(size, int), np.arange(size) // 2)
    assert result.pairwise.fp == size * (size - 1) // 2 - size // 2


@pytest.mark.parametrize("role", ["id", "source", "cluster", "entity"])
def test_arrays_have_no_columns_to_name(role):
    with pytest.raises(mg.InputError, match="no columns to name"):
        mg.evaluate_clusters([1, 1, 2], [1, 2, 2], **{role: "x"})


def test_no_records():
    assert math.isnan(mg.evaluate_clusters([], []).b_cubed.f_measure)


@pytest.mark.parametrize(
    ("predicted", "truth", "message"),
    [
        ([1], [1, 2], "1 predicted labels and 2"),
        ([[1]], [[1]], "one label per record"),
        ([1], {"id": [1], "entity": [1]}, "two tables"),
        ({"id": [1, 2], "cluster": [1, 1]}, {"id": [1], "entity": [1]}, "such as '2'"),
        ({"id": [1, 1], "cluster": [1, 2]}, {"id": [1], "entity": [1]}, "both '1' and '2'"),
        (
            {"id": [1], "cluster": [1]},
            {"id": [1, 1], "source_dataset": [*"ab"], "entity": [1, 1]},
            "needs a source_dataset column",
        ),
    ],
)
def test_bad_input_is_named(predicted, truth, message):
    with pytest.raises(mg.InputError, match=message):
        mg.evaluate_clusters(predicted, truth)


def test_dictionaries_of_labels_are_aligned_by_key():
    result = mg.evaluate_clusters({"a": 1, "b": 1, "c": None}, {"c": "x", "a": "x", "b": "x"})
    assert (result.pairwise.tp, result.pairwise.fp, result.pairwise.fn) == (1, 0, 2)
    with pytest.raises(mg.InputError, match="one label per record"):
        mg.evaluate_clusters([{0, 1}, {2}], [[0], [1, 2]])
