"""Several systems: their thresholds, their ranks, and the intervals of their differences."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import matchgauge as mg

EXAMPLES = mg.datasets.EXAMPLES
RNG = np.random.default_rng(0)
ENTITY = RNG.integers(0, 25, 60)
TRUTH = pd.DataFrame({"id": range(60), "entity": ENTITY, "sex": RNG.choice([*"fm"], 60)})
SPACE = np.array([*combinations(range(60), 2)])
IS_TRUE = ENTITY[SPACE[:, 0]] == ENTITY[SPACE[:, 1]]
SCORES = [IS_TRUE * (4 - at / 4) + RNG.normal(size=len(SPACE)) for at in range(8)]
SYSTEMS = {
    f"predictions-of-model-number-{at}.parquet": pd.DataFrame(
        {"id_l": SPACE[:, 0], "id_r": SPACE[:, 1], "match_weight": scores}
    )
    for at, scores in enumerate(SCORES)
}
CLUSTERS = {name: np.where(RNG.random(60) < 0.2, ENTITY[::-1], ENTITY) for name in SYSTEMS}


def jackknife(one, other, bunches=None):
    """The interval for a difference in F, by striking pairs from the whole space."""

    def gap(kept):
        true = IS_TRUE[kept]
        f = [2 * (s[kept] & true).sum() / (s[kept].sum() + true.sum()) for s in (one, other)]
        return f[0] - f[1]

    whole, touches = gap(slice(None)), [(ENTITY[SPACE] == e).any(axis=1) for e in set(ENTITY)]
    changes = np.array([gap(~each) for each in touches]) - whole
    twice = sum((gap(~(a & b)) - whole) ** 2 for a, b in combinations(touches, 2)) * (not bunches)
    spread = changes.var() * changes.size
    freedom = (changes**2).sum() ** 2 / (changes**4).sum()
    seen = stats.t.ppf(0.975, freedom) * np.sqrt(max(spread - twice, spread / 2))
    size = (
        np.sqrt(
            2
            * np.mean(
                [(IS_TRUE & (ENTITY[SPACE[:, 0]] == e)).sum() for e in ENTITY[SPACE[IS_TRUE, 0]]]
            )
        )
        + 0.5
    )
    effects = []
    for taken, bunch in zip((one, other), bunches or (0, 0), strict=True):
        bunch = max(bunch or max((taken & a & b).sum() for a, b in combinations(touches, 2)), size)
        tp, fp = (taken & IS_TRUE).sum(), (taken & ~IS_TRUE).sum()
        counts = (tp, fp), (tp, fp + bunch), (tp, max(fp - bunch, 0)), (tp - size, fp)
        now, *changed = (2 * right / (right + wrong + IS_TRUE.sum()) for right, wrong in counts)
        effects += [abs(f - now) for f in changed]
    margin = np.hypot(seen, stats.norm.ppf(0.975) * max(effects))
    return whole - margin, whole + margin


def interval(systems, at, against):
    others = systems.to_list()[at]["differences"]
    return next(d["f_measure"]["interval"] for d in others if d["against"] == systems[against].name)


def test_intervals_of_pairs_are_those_of_leaving_entities_out():
    two = list(SYSTEMS.values())[:2]
    expected = jackknife(SCORES[0] >= 2, SCORES[1] >= 2.5)
    true_pairs = [*map(tuple, SPACE[IS_TRUE])]
    for truth in ({"truth": TRUTH[::-1]}, {"true_pairs": true_pairs, "records": 60}):
        systems = mg.evaluate_linkage(two, threshold=[2, 2.5], **truth)
        assert interval(systems, 0, 1) == pytest.approx(expected)
        assert interval(systems, 1, 0) == pytest.approx([-expected[1], -expected[0]])


def test_linked_true_pairs_give_the_intervals_of_their_entities():
    """Source a has the even records. Its duplicates are in no true pair, yet of one entity."""
    truth = TRUTH.assign(source_dataset=[*"ab"] * 30)
    truth.loc[truth.groupby("entity").source_dataset.transform("nunique") == 1, "entity"] = (
        truth.id + 99
    )
    is_between = SPACE.sum(axis=1) % 2 == 1
    true = [tuple(sorted(pair, key=lambda id: id % 2)) for pair in SPACE[IS_TRUE & is_between]]
    two = [each[is_between] for each in list(SYSTEMS.values())[:2]]
    listed = mg.evaluate_linkage(two, true_pairs=true, records=(30, 30), true_pairs_order="any")
    assert interval(listed, 0, 1) == pytest.approx(interval(mg.evaluate_linkage(two, truth), 0, 1))


def test_intervals_of_clusters_are_those_of_leaving_entities_out():
    systems = mg.evaluate_clusters(CLUSTERS, ENTITY)
    one, other, *_ = (each[SPACE[:, 0]] == each[SPACE[:, 1]] for each in CLUSTERS.values())
    merged = [np.sort(np.bincount(each))[-2:].prod() for each in CLUSTERS.values()]
    assert interval(systems, 0, 1) == pytest.approx(jackknife(one, other, merged[:2]))
    for result, labels in zip(systems, CLUSTERS.values(), strict=True):
        assert result.to_frame().equals(mg.evaluate_clusters(labels, ENTITY).to_frame())


def test_one_large_entity_is_one_piece_of_evidence():
    """A test on pairs would find 190 to none overwhelming."""
    entity = np.r_[np.zeros(20, int), np.arange(2, 402) // 2]
    true = [(a, b) for a, b in combinations(range(420), 2) if entity[a] == entity[b]]
    truth = {"id": range(420), "entity": entity}
    systems = mg.evaluate_linkage({"a": true, "b": true[190:]}, truth)
    assert interval(systems, 0, 1)[0] < 0
    assert systems.findings()[0].endswith("do not show it to be better than b.")
    systems = mg.evaluate_linkage(
        {"a": true[190:], "b": true[210:]}, {k: v[20:] for k, v in truth.items()}
    )
    assert interval(systems, 0, 1)[0] > 0 and "ahead of every other" in systems.findings()[0]


def test_a_sample_without_false_matches_does_not_prove_equal_precision():
    truth = {"id": range(200), "entity": np.arange(200) // 10}
    true = [(a, b) for a, b in combinations(range(200), 2) if a // 10 == b // 10]
    systems = mg.evaluate_linkage({"a": true, "b": true[::2]}, truth)
    low, high = systems.to_list()[0]["differences"][0]["precision"]["interval"]
    one_more_record = 1 - 450 / 460
    assert low < -one_more_record and high > one_more_record


def test_one_giant_cluster_is_one_piece_of_evidence_and_still_the_worse():
    entity = np.arange(400) // 2
    giants = {"a": np.where(entity < 60, 0, entity), "b": np.where(entity < 70, 0, entity)}
    systems = mg.evaluate_clusters(giants | {"right": entity}, entity)
    assert interval(systems, 0, 1)[0] < 0 < interval(systems, 2, 0)[0]


def test_equal_systems_have_no_leader():
    pairs, truth = EXAMPLES / "pairs.csv", EXAMPLES / "truth.csv"
    systems = mg.evaluate_linkage({"a": pairs, "b": pairs}, truth)
    assert systems.findings()[0].startswith("a ties with b at F 0.8085 (95% interval")
    systems = mg.evaluate_linkage({"a": pairs, "b": pairs}, truth, threshold=[0.6, 2])
    assert systems.frames()["Against the first"].Precision.tolist() == ["undefined"]


def test_each_system_has_its_own_threshold(command):
    def thresholds(*given):
        arguments = ["linkage", "pairs.csv", "pairs-rival.csv", "--truth", "truth.csv", "--json"]
        done = command(*arguments, *(f"--threshold={each}" for each in given), cwd=EXAMPLES)
        return [result["threshold"] for result in json.loads(done.stdout)]

    best = thresholds()
    assert thresholds(0.3) == [0.3, 0.3]
    assert thresholds(0.3, -1) == thresholds("./pairs-rival.csv=-1", 0.3) == [0.3, -1]
    assert thresholds("pairs.csv=0.3") == [0.3, best[1]]
    paths = [EXAMPLES / "pairs.csv", EXAMPLES / "pairs-rival.csv"], EXAMPLES / "truth.csv"
    assert mg.evaluate_linkage(*paths, threshold={"pairs-rival.csv": 0.3})[1].threshold == 0.3
    for wrong, message in (({"rival": 1}, "names 'rival'"), ([1], "1 thresholds for 2")):
        with pytest.raises(mg.InputError, match=message):
            mg.evaluate_linkage(*paths, threshold=wrong)


@pytest.fixture(scope="module", params=["pairs", "clusters"])
def eight(request):
    if request.param == "pairs":
        options = {"closure": True, "one_to_one": True, "max_false": 0.1, "max_missed": 0.1}
        return mg.evaluate_linkage(SYSTEMS, TRUTH, by="sex", errors=True, **options)
    tables = {name: {"id": range(60), "cluster": each} for name, each in CLUSTERS.items()}
    return mg.evaluate_clusters(tables, TRUTH, by="sex", errors=True)


def test_eight_systems_are_ranked_within_a_terminal(eight):
    assert max(map(len, str(eight).splitlines())) <= 80
    listed = sorted(eight.to_list(), key=lambda result: result["rank"])
    values = [result.get("pairwise", result)["f_measure"] for result in listed]
    frames = eight.frames()
    assert (
        values
        == sorted(values, reverse=True)
        == frames.get("Quality", frames.get("Pairwise"))["F"].tolist()
    )
    assert f"1. {listed[0]['name']};" in str(eight)
    assert set(eight.errors.system) == set(eight.to_frame().system) == set(SYSTEMS)


def test_eight_systems_are_saved_and_fit_a_page(eight, tmp_path, open_report):
    mg.write_report(eight, tmp_path / "r.html")
    saved = mg.load_result(tmp_path / "r.counts.npz")
    assert (json.dumps(saved.to_dict()), saved.errors) == (json.dumps(eight.to_dict()), None)
    page = open_report(tmp_path / "r.html")
    assert "comes first" in page.content() and "By sex" in page.content()
    assert page.locator("table.widest").count() == 0


def test_what_is_one_clustering_and_what_several():
    paths = [str(EXAMPLES / name) for name in ("clusters.csv", "clusters.csv")]
    for several in (paths, dict(zip("ab", paths, strict=True))):
        assert mg.evaluate_clusters(several, EXAMPLES / "truth.csv").ranking == [0, 1]
    series = pd.Series([1, 1, 2], index=[*"xyz"])
    assert mg.evaluate_clusters([series * 0, series], series).ranking == [1, 0]
    for one, truth in (
        (["a.csv", "a.csv"], [1, 1]),
        ({"x": "a.csv", "y": "a.csv"}, {"x": 1, "y": 1}),
        ({"id": [1, 2], "cluster": [1, 1]}, {"id": [1, 2], "entity": [1, 1]}),
    ):
        assert mg.evaluate_clusters(one, truth).pairwise.tp == 1
