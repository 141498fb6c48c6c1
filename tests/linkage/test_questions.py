"""Groups, one link each, and lists of errors, against references that list every pair."""

import json
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import matchgauge as mg
from matchgauge.linkage.exact import error_lists, groups
from matchgauge.tables import engines

EXAMPLES = mg.datasets.EXAMPLES
PAIRS, TRUTH, CLUSTERS = (EXAMPLES / f"{name}.csv" for name in ("pairs", "truth", "clusters"))
KEYS = ["source_dataset", "id"]
ENDS = [f"{key}_{side}" for side in "lr" for key in KEYS]
seeds = st.integers(0, 10_000)


def made_up(seed, ids=7, pairs=50):
    """Two sources that reuse ids, with few distinct scores, repeats and unlabelled records."""
    rng = np.random.default_rng(seed)
    records = pd.DataFrame([(s, f"r{i}") for s in "ab" for i in range(ids)], columns=KEYS)
    for name, values in {
        "entity": [None, *"efgh"],
        "cluster_id": [None, *"uvw"],
        "sex": [None, "f", "m", "m"],
    }.items():
        records[name] = pd.Series(rng.choice(values, len(records)), dtype=object)
    ends = records[KEYS].to_numpy()[rng.integers(0, len(records), (pairs, 2))]
    scored = pd.DataFrame(ends.reshape(-1, 4), columns=ENDS)
    return records, scored.assign(score=rng.integers(0, 5, pairs) / 4)


def by_key(records):
    return {(r.source_dataset, r.id): r for r in records.itertuples() if r.entity}


def space_of(records, mode):
    wanted = {"dedupe": {True}, "link": {False}, "both": {True, False}}[mode]
    return {(a, b) for a, b in combinations(sorted(records), 2) if (a[0] == b[0]) in wanted}


def best_scores(pairs, space):
    rows = sorted((score, tuple(sorted([(a, b), (c, d)]))) for a, b, c, d, score in pairs.values)
    return {pair: score for score, pair in rows if pair in space}


def expected_groups(records, predicted, true):
    found = Counter()
    for pair in predicted | true:
        values = {records[end].sex for end in pair}
        kind = "fp" if pair not in true else "tp" if pair in predicted else "fn"
        name = "(missing)" if None in values else "(mixed)" if len(values) > 1 else values.pop()
        found[False, name, kind] += 1
        found[True, name if name == "(missing)" else "(present)", kind] += 1
    return found


def counted(result):
    kinds = ("tp", "fp", "fn")
    return +Counter(
        {(g.by_missing, g.group, k): getattr(g, k) for g in result.groups for k in kinds}
    )


def greedy(scores, threshold):
    links, taken = set(), set()
    for pair in sorted(scores, key=lambda pair: (-scores[pair], pair)):
        if scores[pair] >= threshold and taken.isdisjoint(pair):
            links.add(pair)
            taken.update(pair)
    return links


@settings(max_examples=4)
@given(seeds)
@pytest.mark.parametrize("mode", ["dedupe", "link", "both"])
def test_groups_links_and_fields_of_pairs(mode, seed):
    table, pairs = made_up(seed)
    records = by_key(table)
    space = space_of(records, mode)
    scores = best_scores(pairs, space)
    true = {(a, b) for a, b in space if records[a].entity == records[b].entity}
    options = {"mode": mode, "threshold": 0.5, "one_to_one": True, "by": "sex", "by_missing": "sex"}
    result = mg.evaluate_linkage(pairs, table, sample="subset", errors=True, show=table, **options)
    predicted = {pair for pair, score in scores.items() if score >= 0.5}
    assert counted(result) == expected_groups(records, predicted, true)
    assert sum(g.never_compared for g in result.groups) == 2 * len(true - scores.keys())
    for threshold in np.arange(6) / 4:
        links, found = greedy(scores, threshold), result.one_to_one_sweep.at(threshold)
        assert (found.tp, found.fp) == (len(links & true), len(links - true))
    assert len(result.errors) == len(predicted ^ true)
    for row in result.errors.drop(columns="score").astype(object).fillna("").itertuples():
        ends = (row.source_dataset_l, row.id_l), (row.source_dataset_r, row.id_r)
        assert [row.sex_l, row.sex_r] == [records[end].sex or "" for end in ends]

    known = pd.DataFrame(
        [(*a, *b, score) for (a, b), score in scores.items()], columns=pairs.columns
    )
    if true and set(known.source_dataset_l) | set(known.source_dataset_r) == {"a", "b"}:
        listed = pd.DataFrame([(*a, *b) for a, b in true], columns=ENDS)
        again = mg.evaluate_linkage(known, true_pairs=listed, records=(7, 7), show=table, **options)
        assert (counted(again), again.one_to_one.tp) == (counted(result), result.one_to_one.tp)


@pytest.mark.parametrize("resolution", [None, 0.5])
def test_links_depend_neither_on_the_order_nor_on_the_room(resolution, monkeypatch):
    table, pairs = made_up(1, ids=60, pairs=900)
    options = {"sample": "subset", "one_to_one": True, "resolution": resolution}
    exact = mg.evaluate_linkage(pairs, table, sample="subset", one_to_one=True).one_to_one_sweep
    turned = pairs[[*ENDS[2:], *ENDS[:2], "score"]].set_axis(pairs.columns, axis=1)
    shuffled = mg.evaluate_linkage(turned[::-1], table[::-1], **options)
    monkeypatch.setattr(engines, "memory_limit", lambda connection: 2000)
    for result in (shuffled, mg.evaluate_linkage(pairs, table, **options)):
        assert [result.one_to_one_sweep.at(t) for t in (0, 0.5, 1)] == [*map(exact.at, (0, 0.5, 1))]


def test_a_chain_of_rivals_beyond_the_room_is_refused(monkeypatch):
    monkeypatch.setattr(engines, "memory_limit", lambda connection: 1000)
    ids = np.arange(60)
    pairs, truth = {"id_l": ids[1:], "id_r": ids[:-1], "score": ids[1:]}, {"id": ids, "entity": ids}
    with pytest.raises(mg.InputError, match="compete for one link"):
        mg.evaluate_linkage(pairs, truth, one_to_one=True, resolution=100)


def test_links_are_chosen_among_accepted_pairs_by_the_lowest_distance():
    pairs = {"id_l": [*"aaa"], "id_r": [*"xyz"], "gap": [1, 2, 3], "ok": [0, 1, 1]}
    truth = {"id": [*"axyz"], "entity": [1, 2, 1, 3]}
    result = mg.evaluate_linkage(pairs, truth, distance="gap", decision="ok", one_to_one=True)
    assert (result.fp, result.one_to_one.tp, result.one_to_one.fp) == (1, 1, 0)
    assert result.one_to_one_sweep.thresholds.tolist() == [2]


@settings(max_examples=5)
@given(seeds)
def test_groups_and_errors_of_clusters(seed):
    table, _ = made_up(seed)
    records = by_key(table)
    space = space_of(records, "both")

    def together(a, b, label):
        return a == b or getattr(records[a], label) == (getattr(records[b], label) or "none")

    true, predicted = (
        {p for p in space if together(*p, name)} for name in ("entity", "cluster_id")
    )
    options = {"by": "sex", "by_missing": "sex", "errors": True}
    clusters, truth = table.drop(columns="entity"), table[[*KEYS, "entity"]]
    result = mg.evaluate_clusters(clusters, truth, sample="subset", **options)
    assert counted(result) == expected_groups(records, predicted, true)
    listed = [(error, (a, b), (c, d)) for error, a, b, c, d in result.errors.iloc[:, :5].values]
    assert listed == sorted(
        ("missed match" if pair in true else "false match", *pair) for pair in predicted ^ true
    )
    for group in (g for g in result.groups if g.group in ("f", "m")):
        own = [a for a, record in records.items() if record.sex == group.group]
        for measure, label in (("precision", "cluster_id"), ("recall", "entity")):
            shares = [
                np.mean(
                    [
                        together(a, b, "entity") and together(a, b, "cluster_id")
                        for b in records
                        if together(a, b, label)
                    ]
                )
                for a in own
            ]
            assert getattr(group.b_cubed, measure) == pytest.approx(np.mean(shares))

    pairs = pd.DataFrame([(*a, *b) for a, b in true], columns=ENDS)
    again = mg.evaluate_clusters(clusters[table.entity.notna()], true_pairs=pairs, **options)
    for key in ("pairwise", "b_cubed", "exact", "groups"):
        assert json.dumps(again.to_dict()[key]) == json.dumps(result.to_dict()[key])


def test_true_pairs_of_clusters_ask_for_what_they_cannot_know():
    clusters = {"id": [1, 2, 3], "cluster": [*"aab"]}
    with pytest.raises(mg.InputError, match=r"'4', which is in no cluster.*records="):
        mg.evaluate_clusters(clusters, true_pairs=[(1, 2), (3, 4)])
    result = mg.evaluate_clusters(clusters, true_pairs=[(1, 2), (3, 4)], records=6)
    whole = mg.evaluate_clusters([*"aabcde"], [1, 1, 2, 2, 3, 4])
    assert result.to_frame().equals(whole.to_frame()) and result.pairwise == whole.pairwise
    chain = [(1, 2), (2, 3)]
    assert mg.evaluate_clusters(clusters, true_pairs=chain, close_true_pairs=True).pairwise.fn == 2
    reused = {"source_dataset": [*"ab"], "id": [1, 1], "cluster": [*"xx"]}
    for predicted, options, message in (
        (clusters, {"true_pairs": chain}, "close_true_pairs=True"),
        (clusters, {"true_pairs": [(1, 4)], "records": 3}, "allows 3 records"),
        (clusters, {"true_pairs": [("1.0", "2.0")], "records": 9}, "ids_as='numbers'"),
        (clusters, {"true_pairs": [(1, 1), (2, 3)], "records": (3, 3)}, "source_dataset_l"),
        (reused, {"true_pairs": [(1, 1)]}, "in several sources"),
    ):
        with pytest.raises(mg.InputError, match=message):
            mg.evaluate_clusters(predicted, **options)


def test_a_giant_cluster_is_not_listed_unasked():
    ids = np.arange(100_000)
    truth, predicted = ids // 2, np.where(ids < 4, 1, 0)
    with pytest.raises(mg.InputError, match=r"at most 5,000,000\. max_size=100"):
        mg.evaluate_clusters(predicted, truth, errors=True)
    result = mg.evaluate_clusters(predicted, truth, errors=True, max_size=100)
    assert len(result.errors) == 4 and f"{result.pairwise.fp - 4:,} errors" in result.notes[0]
    one_stranger = mg.evaluate_clusters(ids * 0, ids == 0, errors=True)
    assert len(one_stranger.errors) == 99_999 < error_lists.MOST_CLUSTER_ERRORS


def test_errors_beyond_the_size_are_counted_where_records_have_no_cluster():
    """Entity 1 misses 9 of its 10 pairs, and cluster y has 3 false ones. One pair is listed."""
    predicted, truth = ["x", "x", None, None, "y", "y", "y", None], [1, 1, 1, 1, 1, 2, 3, 3]
    result = mg.evaluate_clusters(predicted, truth, errors=True, max_size=2)
    assert len(result.errors) == 1 and "lacks the 12 errors" in result.notes[0]


def test_errors_of_series_have_their_index():
    predicted, truth = (pd.Series(labels, index=[*"xyz"]) for labels in ([1, 1, 2], [1, 2, 2]))
    errors = mg.evaluate_clusters(predicted, truth, errors=True).errors
    assert (errors.id_l + errors.id_r).tolist() == ["xy", "yz"]


def test_two_tables_of_records_are_left_and_right_as_in_the_pairs():
    pairs = pd.DataFrame([("b", 1, "a", 2)], columns=ENDS)
    truth = {"source_dataset": [*"aabb"], "id": [1, 2, 1, 2], "entity": [1, 2, 3, 4]}
    a, b = ({"id": [1, 2], 'the "name".': [f"{s}1", f"{s}2"]} for s in "ab")
    [row] = mg.evaluate_linkage(pairs, truth, errors=True, show=[b, a]).errors.values.tolist()
    assert row == ["false match", "a", "2", "b", "1", "a2", "b1"]
    with pytest.raises(mg.InputError, match="wrong record could be shown"):
        mg.evaluate_linkage(pairs, truth, errors=True, show=a)


def test_a_column_to_group_by_follows_the_rules_for_missing_values():
    truth = pd.read_csv(TRUTH).assign(town=["NA", "Ely", "Rye"] * 10)
    with pytest.raises(mg.InputError, match="column 'town': found 'NA'"):
        mg.evaluate_linkage(PAIRS, truth, by_missing="town")
    for options, name in (({"missing": "NA"}, "(missing)"), ({"not_missing": "NA"}, "NA")):
        found = mg.evaluate_linkage(PAIRS, truth, by="town", **options).groups
        assert {group.group for group in found} == {"Ely", "Rye", "(mixed)", name}
    clash = pd.concat([truth, truth[:1].assign(town="Ely")])
    with pytest.raises(mg.InputError, match="several records 'r01'"):
        mg.evaluate_linkage(PAIRS, clash, by="town", missing="NA")


def test_a_value_with_only_false_matches_is_not_cut_from_the_table():
    born = [*(f"day {at // 2}" for at in range(60)), *["1900-01-01"] * 5]
    truth = {"id": range(65), "entity": [*np.arange(60) // 2, *range(60, 65)], "born": born}
    result = mg.evaluate_linkage([*combinations(range(60, 65), 2)], truth, by="born")
    assert result.frames()["By born"].FP["1900-01-01"] == 10


def test_links_without_scores_say_that_ids_decide():
    result = mg.evaluate_linkage([("r01", "r02"), ("r01", "r03")], TRUTH, one_to_one=True)
    assert "ids alone decide" in str(result) and "best scores" not in str(result.findings())


def test_many_groups_are_cut_in_the_table_and_too_many_refused(monkeypatch):
    result = mg.evaluate_linkage(PAIRS, TRUTH, by="id")
    assert (len(result.groups), len(result.frames()["By id"])) == (31, 21)
    assert "has the 20 values" in str(result)
    monkeypatch.setattr(groups, "MOST_GROUPS", 29)
    with pytest.raises(mg.InputError, match=r"more than 29 values.*by_missing='id'"):
        mg.evaluate_linkage(PAIRS, TRUTH, by="id")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("linkage pairs.csv --truth truth.csv --by sex", "no group column (sex)"),
        ("linkage pairs.csv --truth truth.csv --show people.csv", "goes with --errors"),
        ("linkage pairs.csv --true-pairs true-pairs.csv --records 30 --by sex", "as --show"),
        ("linkage pairs.csv --truth resolved.csv --one-to-one", "Leave out --one-to-one"),
        ("linkage pairs.csv --labels checked-pairs.csv --by sex", "--by needs a truth"),
        ("linkage pairs.csv --labels checked-pairs.csv --one-to-one", "needs a truth"),
        ("linkage pairs.csv --labels checked-pairs.csv --show truth.csv", "--show goes with"),
        ("linkage pairs.csv --truth truth.csv --threshold other.csv=1", "one of these files"),
        ("linkage pairs.csv --truth truth.csv --threshold 1 --threshold 2", "once for each"),
        ("linkage pairs.csv --truth truth.csv --threshold high", "give a number"),
        ("linkage pairs.csv --truth truth.csv --errors people.csv --show people.csv", "an input"),
        ("linkage pairs.csv --truth truth.csv --score none --resolution 0.1", "needs a score"),
        ("linkage pairs.csv --truth truth.csv --score none --threshold 1", "out --score none"),
        ("clusters clusters.csv", "Give the truth in one way"),
        ("clusters clusters.csv --truth truth.csv --max-size 9", "goes with --errors"),
        ("clusters clusters.csv --truth truth.csv --label ok", "goes with --true-pairs"),
        ("clusters clusters.csv --true-pairs true-pairs.csv --sample records", "with --truth"),
        ("clusters clusters.csv --truth truth.csv --max-entity 9", "goes with a sample"),
    ],
)
def test_options_that_cannot_work_are_refused(arguments, message, command):
    done = command(*arguments.split(), cwd=EXAMPLES)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
