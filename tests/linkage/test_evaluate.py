import math

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg

TRUTH = {"id": ["a", "b", "c", "d", "e"], "entity": [1, 1, 1, 2, None]}
REUSED = {"source_dataset": [*"xxyy"], "id": [3, 5, 3, 5], "entity": [1, 2, 3, 1]}


def pairs(*rows):
    return pd.DataFrame(rows, columns=["id_l", "id_r", "score"][: len(rows[0]) if rows else 3])


def counts(result):
    return result.tp, result.fp, result.fn, result.tn


def test_untidy_pairs_are_counted():
    rows = ("a", "b", 0.2), ("b", "a", 0.9), ("c", "c", 1), ("a", "e", 1), ("a", "d", 0.6)
    result = mg.evaluate_linkage(pairs(*rows), TRUTH, threshold=0.5, sample="subset")
    assert counts(result) == (1, 1, 2, 2)
    assert {name: n for name, n in result.untidy.items() if n} == dict.fromkeys(
        ["repeated_pairs", "self_pairs", "unlabelled_pairs", "unlabelled_records"], 1
    )
    assert "Self-pairs, left out" in repr(result)


def test_without_scores_every_pair_is_a_match():
    table = pairs(("a", "b"), ("a", "d")).assign(similarity=[1, 0])
    result = mg.evaluate_linkage(table, TRUTH, score="none", closure=True, errors=True)
    assert (counts(result), result.threshold, len(result.errors)) == ((1, 1, 2, 2), None, 3)
    assert (result.closure.tp, result.closure.fp) == (1, 2)
    assert counts(mg.evaluate_linkage(table, TRUTH, score="similarity")) == (1, 0, 2, 3)


@pytest.mark.parametrize("column", [{"similarity": [1, 0]}, {"jw": [1, 0.25]}])
def test_a_score_under_another_name_is_not_ignored(column):
    table = pairs(("a", "b"), ("a", "d")).assign(match_key=[0, 1], age_l=[7, 9], age_r=8, rule="st")
    assert counts(mg.evaluate_linkage(table, TRUTH)) == (1, 1, 2, 2)
    with pytest.raises(mg.InputError, match=f"{next(iter(column))!r} could say which"):
        mg.evaluate_linkage(table.assign(**column), TRUTH)


INDEX = pd.MultiIndex.from_tuples([("b", "a"), ("a", "d")])


@pytest.mark.parametrize(
    "scored",
    [
        [("b", "a", 0.9), ("a", "d", 0.1)],
        {("b", "a"), ("a", "b")},
        np.array([["b", "a"]]),
        INDEX[:1],
        pd.MultiIndex.from_tuples([("b", "a"), ("a", "b")]).to_frame(),
        INDEX[:1].set_names(["id", "id"]),
        pd.Series([0.9, 0.1], INDEX),
        np.array(
            [(("b", "a"), 0.9), (("a", "d"), 0.1)], dtype=[("pairs", "U9", 2), ("score", "f4")]
        ),
    ],
)
def test_pairs_as_other_libraries_hold_them(scored):
    assert counts(mg.evaluate_linkage(scored, TRUTH)) == (1, 0, 2, 3)
    [result] = mg.evaluate_linkage({"named": scored}, true_pairs=[("a", "b")], records=3)
    assert counts(result) == (1, 0, 0, 2)


def test_an_empty_list_is_no_pairs():
    assert counts(mg.evaluate_linkage([], true_pairs=set(), records=3)) == (0, 0, 0, 3)
    assert counts(mg.evaluate_linkage(SOURCED[:0], true_pairs=ONE, records=3)) == (0, 0, 1, 2)


@pytest.mark.parametrize("spelled", ["{}.0", "00{}", "{}e+00", "{},0", "{}.00"])
def test_ids_that_one_file_saved_as_numbers(spelled):
    true = [(0, 1), (2, 3), (4, 5)]
    with pytest.raises(mg.InputError, match="one number, written differently"):
        mg.evaluate_linkage([(a, spelled.format(b)) for a, b in true], true_pairs=true, records=99)
    scored = [(a, spelled.format(b)) for a, b in true]
    for ids_as, found in (("numbers", 3), ("text", 0)):
        options = {"true_pairs": true, "records": 99, "ids_as": ids_as}
        assert mg.evaluate_linkage(scored, **options).tp == found
    also = [(spelled.format(a), spelled.format(b)) for a, b in true]
    assert mg.evaluate_linkage(true + also, true_pairs=true, records=99).fp == 3


def test_bare_true_pairs_follow_the_sides_of_the_scored_pairs():
    scored = pairs((1, 2, 1), (3, 4, 1)).assign(source_dataset_l="y", source_dataset_r="x")
    true, turned = [(1, 2), (3, 4)], [(2, 1), (4, 3)]
    assert mg.evaluate_linkage(scored, true_pairs=true, records=(9, 9)).tp == 2
    assert mg.evaluate_linkage(scored, true_pairs=turned, records=(9, 9), left_source="x").tp == 2
    with pytest.raises(mg.InputError, match="true_pairs_order='swapped'"):
        mg.evaluate_linkage(scored, true_pairs=turned, records=(9, 9))


def test_closure_is_best_by_the_same_beta():
    result = mg.evaluate_linkage(
        [("a", "b", 3), ("c", "d", 2), ("a", "c", 1)], TRUTH, closure=True, beta=0.5
    )
    shown = result.frames()["After transitive closure"]["value"]
    assert (shown["That threshold"], result.to_dict()["closure"]["best"]["threshold"]) == ("3", 3)


def test_nothing_to_measure_is_still_defined():
    nothing = mg.evaluate_linkage(pairs(), TRUTH, closure=True, errors=True)
    assert (counts(nothing), nothing.recall, len(nothing.errors)) == ((0, 0, 3, 3), 0, 3)
    assert math.isnan(nothing.precision)
    no_truth = mg.evaluate_linkage(pairs(("a", "b", 1)), true_pairs=pairs(), records=3)
    assert counts(no_truth) == (0, 1, 0, 2)
    assert math.isnan(no_truth.recall)
    alone = mg.evaluate_linkage(pairs(), {"id": ["a"], "entity": [1]}, closure=True)
    assert counts(alone) == (0, 0, 0, 0)
    assert alone.to_dict()["blocking"]["candidates"] == 0


def test_counts_stay_exact_beyond_floats():
    result = mg.evaluate_linkage(pairs((1, 2, 1)), true_pairs=pairs((2, 1)), records=10**10 + 1)
    assert result.tn == (10**10 + 1) * 10**10 // 2 - 1


def test_bare_ids_of_two_sources_have_sides():
    scored = pairs((3, 5, 1), (5, 3, 1), (3, 3, 1))
    for truth in ({"truth": REUSED}, {"true_pairs": pairs((3, 5)), "records": (2, 2)}):
        result = mg.evaluate_linkage(scored, **truth)
        assert (result.mode, counts(result), result.entity_space.tn) == ("link", (1, 2, 0, 1), 0)
    assert mg.evaluate_linkage(scored[:1], REUSED, left_source="y").tp == 0


def test_the_mode_follows_the_candidates():
    truth = {"source_dataset": [*"xxy"], "id": [*"abc"], "entity": [1, 1, 1]}
    between, within = pairs(("c", "a", 1)), pairs(("a", "b", 1))
    linked = mg.evaluate_linkage(between, truth)
    assert (linked.mode, counts(linked), linked.entity_space) == ("link", (1, 0, 1, 0), None)
    assert "outside the space" in linked.notes[0]
    with pytest.raises(mg.InputError, match=r"mode='link'.*mode='both'"):
        mg.evaluate_linkage([between, within], truth)
    assert mg.evaluate_linkage(within, truth, mode="link").untidy["pairs_outside_mode"] == 1


def test_recordlinkage_frames_keep_their_ids_in_the_index():
    features = pairs(("a", "b", 3), ("c", "a", 1)).set_index(["id_l", "id_r"])
    for index in (features.index, features.index.set_names([None, None])):
        result = mg.evaluate_linkage(features.set_axis(index), true_pairs=index[:1], records=3)
        assert counts(result) == (1, 0, 0, 2)


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("r1,r2\nr3,r4\n", 2),
        ("r1,r8\nr3,r4\n", 2),  # a first row that blocking lost is no header either
        ("r1,r2\n", 1),
        ("0,1\nr3,r4\n", 1),
        (",0,1\n0,r3,r4\n", 1),
        ("id1,id2\nr3,r4\n", 1),
        ("idCensus,idHospital\nr3,r4\n", 1),
        ("id_r;id_l\nr3;r4\n", 1),
    ],
)
def test_the_first_row_of_true_pairs(tmp_path, text, matches):
    (tmp_path / "true.csv").write_text(text)
    scored = pairs(("r1", "r2", 1))
    result = mg.evaluate_linkage(scored, true_pairs=tmp_path / "true.csv", records=9)
    assert result.total_matches == matches


@pytest.mark.parametrize(
    ("role", "text", "message"),
    [
        ("truth", "id,entity\nr1,1\nid,entity\nr2,1\n", "repeats its header"),
        ("pairs", "id_l,id_r\nr1,r2\nid_l,id_r\n", "repeats its header"),
        ("true_pairs", "left,right\nr1,r2\nleft,right\nr3,r4\n", "repeats its header"),
        ("true_pairs", "Gold standard, final\nid_l,id_r\nr1,r2\n", "title"),
    ],
)
def test_a_header_is_never_taken_for_data(tmp_path, role, text, message):
    (tmp_path / "t.csv").write_text(text)
    truth = {} if role == "truth" else {"true_pairs": [("r1", "r2")], "records": 9}
    with pytest.raises(mg.InputError, match=message):
        mg.evaluate_linkage(**{"pairs": [("r1", "r2")], **truth, role: tmp_path / "t.csv"})


@pytest.mark.parametrize("first", ["0,1", "r7,r8", "census,hospital"])
def test_a_first_row_that_could_be_either(tmp_path, first):
    (tmp_path / "true.csv").write_text(f"{first}\n2,3\n")
    options = {"pairs": pairs((2, 3, 1)), "true_pairs": tmp_path / "true.csv", "records": 4}
    with pytest.raises(mg.InputError, match="could be a header"):
        mg.evaluate_linkage(**options)
    for header, missed in ((1, 0), (0, 1)):
        told = {"true_pairs": mg.File(tmp_path / "true.csv", header=header)}
        assert mg.evaluate_linkage(**options | told).fn == missed
    (tmp_path / "true.csv").write_text(",0,1\n0,2,3\n")  # only a header stands over an index
    assert mg.evaluate_linkage(**options).fn == 0


ONE = pairs(("a", "b", 1))
SOURCED = ONE.assign(source_dataset_l="x", source_dataset_r="y")


@pytest.mark.parametrize(
    ("scored", "options", "message"),
    [
        (pairs(("a", "zz", 1)), {"truth": TRUTH}, "not in the truth: 1, such as 'zz'"),
        (SOURCED.assign(source_dataset_l=None), {"truth": REUSED}, "_l', row 1: .* empty"),
        (pairs(("a", "b", 1), ("a", "c", math.nan)), {"truth": TRUTH}, "'score', row 2"),
        (pairs(("a", "b", "high")), {"truth": TRUTH}, "'high', not a number"),
        (pairs((2.0**60, 1, 1)), {"truth": TRUTH}, "exact id"),
        (ONE, {"truth": {"id": [*"aab"], "entity": [1, 2, 2]}}, "'a' has both '1' and '2'"),
        (ONE, {"truth": {"id": [*"abc"], "entity": ["NA", "NA", "e7"]}}, "found 'NA'"),
        (ONE, {"truth": {"id": [*"ab"], "entity": ["1.23457E+17"] * 2}}, "rounded"),
        (ONE, {"true_pairs": [("1,23457E+11", "b")], "records": 3}, "rounded"),
        ([("a", "b"), ("a", "c", 1)], {"truth": TRUTH}, "every pair as"),
        (ONE, {"truth": {"id": ["a", None], "entity": [1, 2]}}, "'id', row 2"),
        (ONE, {"truth": {"id": ["a"], "person": [1]}}, "(?s)'id', 'person'.*entity="),
        (ONE, {"true_pairs": pairs(("a", "b"), ("c", "b")), "records": 3}, "'b' matches"),
        (ONE, {"true_pairs": pairs(("c", "d")), "records": 3}, "allows 3 records.*have 4"),
        (ONE, {"true_pairs": pairs(("b", "a")), "records": (2, 2)}, "swapped"),
        (ONE, {"true_pairs": ONE.assign(label=0), "records": 2}, "could mark some"),
        (ONE, {"true_pairs": ONE.assign(clerical_match_score=0.2), "records": 2}, "non-match"),
        (ONE, {"true_pairs": TRUTH, "records": 9}, "give it as truth="),
        (ONE, {"true_pairs": ONE}, "needs records="),
        (ONE, {"true_pairs": ONE, "records": (1, 1, 1)}, "more than two sources"),
        (ONE, {"true_pairs": ONE, "records": (2, 2), "mode": "dedupe"}, "Bare ids"),
        (ONE, {}, "in one way"),
        (ONE, {"truth": TRUTH, "mode": "link"}, "several sources"),
        (ONE, {"truth": TRUTH, "mode": "merge"}, "unknown; choose"),
        (ONE, {"truth": TRUTH, "min_recall": 0.9}, "allow 0.3333"),
        (ONE, {"truth": TRUTH, "threshold": 0.15, "resolution": 0.1}, "not a multiple"),
        (ONE, {"truth": TRUTH, "memory": "lots"}, "such as 2GB"),
        (pairs(("a", "b")), {"truth": TRUTH, "threshold": 1}, "no score column"),
        (SOURCED, {"truth": TRUTH}, "which record is in which"),
        (pairs((5, 3, 1)), {"truth": REUSED}, "left_source='x' or left_source='y'"),
        (
            ONE.assign(match_weight=3, match_probability=0.9),
            {"truth": TRUTH, "threshold": 0.5},
            "could be either",
        ),
    ],
)
def test_bad_input_is_named(scored, options, message):
    with pytest.raises(mg.InputError, match=message):
        mg.evaluate_linkage(scored, **options)


def test_systems_are_compared_at_equal_numbers_of_matches():
    tied = pairs(("a", "b", 1), ("a", "c", 1), ("a", "d", 1), ("b", "d", 1))
    systems = mg.evaluate_linkage({"<one>": ONE, "tied": tied}, TRUTH, errors=True)
    assert systems.at_equal_matches[1] == [1, 0.5]
    assert systems.at_equal_matches[3] == pytest.approx([math.nan, 1.5], nan_ok=True)
    assert systems.errors["system"].tolist() == ["<one>"] * 2 + ["tied"] * 3
    assert "&lt;one&gt;" in systems._repr_html_()


def test_a_saved_result_holds_no_records(tmp_path):
    scored = pairs(("secret", "b", 1))
    result = mg.evaluate_linkage(scored, true_pairs=pairs(), records=2, closure=True, errors=True)
    mg.save_result(result, tmp_path / "saved.npz")
    assert b"secret" not in (tmp_path / "saved.npz").read_bytes()
    assert repr(mg.load_result(tmp_path / "saved.npz")) == repr(result)
