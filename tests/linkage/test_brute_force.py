"""Random untidy input, against a reference that lists every pair."""

import math
from collections import Counter
from contextlib import contextmanager
from hashlib import md5
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import matchgauge as mg
from matchgauge.linkage.exact import closure
from matchgauge.linkage.sampled import strata
from matchgauge.tables.engines import LocalEngine

SCORES = (-math.inf, -1.5, 0.0, 0.3, 2.0, math.inf)
RECORDS = [(source, id) for source in "abc" for id in ("1", "01", "2", "x")]


@st.composite
def cases(draw, entities=(None, "e", "f", "g")):
    records = draw(st.lists(st.sampled_from(RECORDS), min_size=1, unique=True))
    truth = {record: draw(st.sampled_from(entities)) for record in records}
    record = st.sampled_from(records)
    scored = draw(st.lists(st.tuples(record, record, st.sampled_from(SCORES)), max_size=25))
    several = len({source for source, _ in records}) > 1
    return truth, scored, draw(st.sampled_from(["dedupe", "both", *["link"] * several]))


def pair_table(rows):
    names = ("source_dataset_l", "id_l", "source_dataset_r", "id_r", "score")
    columns = zip(*((*left, *right, score) for left, right, score in rows), strict=True)
    return pa.table(list(columns) or [[]] * 5, names=names)


def space_of(truth, mode):
    labelled = sorted(record for record, entity in truth.items() if entity)
    wanted = {"dedupe": {True}, "link": {False}, "both": {True, False}}[mode]
    return {(a, b) for a, b in combinations(labelled, 2) if (a[0] == b[0]) in wanted}


def closed(links, space):
    cluster = {record: {record} for record in RECORDS}
    for a, b in links:
        merged = cluster[a] | cluster[b]
        cluster.update(dict.fromkeys(merged, merged))
    return {(a, b) for a, b in space if b in cluster[a]}


def check(result, scored, space, true):
    def matrix(predicted):
        tp, fp, fn = predicted & true, predicted - true, true - predicted
        return mg.Confusion(tp=len(tp), fp=len(fp), fn=len(fn), tn=len(space - predicted - true))

    def accepted(threshold):
        return {tuple(sorted((a, b))) for a, b, score in scored if score >= threshold} & space

    for threshold in SCORES:
        assert result.sweep.at(threshold) == matrix(accepted(threshold))
        assert result.closure_sweep.at(threshold) == matrix(closed(accepted(threshold), space))
    listed = Counter(
        (row.error, (row.source_dataset_l, row.id_l), (row.source_dataset_r, row.id_r))
        for row in result.errors.itertuples()
    )
    expected = {
        "false match": accepted(0.3) - true,
        "scored too low": (accepted(-math.inf) - accepted(0.3)) & true,
        "never compared": true - accepted(-math.inf),
    }
    assert listed == Counter((kind, *pair) for kind, found in expected.items() for pair in found)
    left_out = ("repeated_pairs", "self_pairs", "unlabelled_pairs", "pairs_outside_mode")
    assert result.blocking.candidates + sum(map(result.untidy.get, left_out)) == len(scored)


@contextmanager
def on_path(in_memory):
    """Where nothing fits in memory, the engine joins and groups as it does for large inputs."""
    with pytest.MonkeyPatch.context() as patch:
        if not in_memory:
            patch.setattr(LocalEngine, "fits", lambda engine, rows: False)
            patch.setattr(
                LocalEngine, "overflows", lambda engine, rows: False
            )  # so none is refused
        yield


def evaluated(in_memory, scored, **options):
    with on_path(in_memory):
        return mg.evaluate_linkage(
            pair_table(scored), threshold=0.3, closure=True, errors=True, **options
        )


@pytest.mark.parametrize("in_memory", [True, False])
@settings(max_examples=20)
@given(cases())
def test_against_entities(in_memory, case):
    truth, scored, mode = case
    sources, ids = zip(*truth, strict=True)
    table = {"source_dataset": sources, "id": ids, "entity": list(truth.values())}
    result = evaluated(in_memory, scored, truth=table, mode=mode, sample="subset")
    space = space_of(truth, mode)
    check(result, scored, space, {(a, b) for a, b in space if truth[a] == truth[b]})


@pytest.mark.parametrize("in_memory", [True, False])
@settings(max_examples=20)
@given(cases(entities="e"), st.data())
def test_against_true_pairs(in_memory, case, data):
    truth, scored, mode = case
    space = space_of(truth, mode)
    if not scored or not space:
        return
    listed = data.draw(st.sets(st.sampled_from(sorted(space)), min_size=1, max_size=6))
    options = {
        "true_pairs": pair_table([(b, a, 1) for a, b in listed]),
        "records": list(Counter(source for source, _ in truth).values()),
        "mode": mode,
    }
    if mode != "link" and closed(listed, space) != listed:
        with pytest.raises(mg.InputError, match="close_true_pairs=True"):
            evaluated(in_memory, scored, **options)
        options["close_true_pairs"], listed = True, closed(listed, space)
    check(evaluated(in_memory, scored, **options), scored, space, listed)


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.parametrize("levels", [30, 10**6])
def test_the_ranking_behind_a_draw(monkeypatch, in_memory, levels):
    """The top is counted in full, and of the rest each pair whose code is chosen by chance."""
    rng, top, found = np.random.default_rng(0), 300, []
    left, right = rng.integers(0, 400, (2, 6000)).astype(str)
    scores = rng.integers(0, levels, 6000) / levels
    ranking = strata.Candidates.ranking.func
    monkeypatch.setattr(strata, "_SCORES_FETCHED", top)
    monkeypatch.setattr(
        strata.Candidates, "ranking", property(lambda c: found.append(ranking(c)) or found[0])
    )
    with on_path(in_memory):
        mg.sample_pairs({"id_l": left, "id_r": right, "score": scores}, threshold=0.8, mode="both")

    best = {}
    for *ids, score in sorted(zip(left, right, scores, strict=True), key=lambda row: row[2]):
        if ids[0] != ids[1]:
            best[sum(int(md5(id.encode()).hexdigest()[:15], 16) for id in ids)] = score
    lowest, step = sorted(best.values())[-top], math.ceil(len(best) / top)
    expected = Counter()
    for code, score in best.items():
        chance = (code % 1_073_741_789 + 1) * (code % 1_073_741_783 + 1) % 1_073_741_789
        if score >= lowest or chance % step == 0:
            expected[score] += 1 if score >= lowest else step
    assert list(zip(*found[0], strict=True)) == sorted(expected.items(), reverse=True)


def test_compiled_closure_against_components(monkeypatch):
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from sklearn.metrics import pair_confusion_matrix

    monkeypatch.setattr(closure, "_WORTH_COMPILING", 0)
    rng = np.random.default_rng(0)
    left, right = rng.integers(0, 2000, (2, 3000))
    scores, entity = rng.integers(0, 12, 3000) / 4, rng.integers(0, 30, 2000)
    result = mg.evaluate_linkage(
        {"id_l": left, "id_r": right, "score": scores},
        {"id": np.arange(2000), "entity": entity},
        closure=True,
    )
    for row in result.to_frame().itertuples():
        kept = scores >= row.threshold
        graph = coo_array((np.ones(kept.sum()), (left[kept], right[kept])), (2000, 2000))
        (_, fp), (fn, tp) = (
            pair_confusion_matrix(entity, connected_components(graph, False)[1]) // 2
        )
        assert (row.closure_tp, row.closure_fp, row.closure_fn) == (tp, fp, fn)


@pytest.mark.parametrize("step", [0.1, 0.07, 2.5])
def test_resolution_keeps_its_thresholds_exact(step):
    on_steps = np.round(np.arange(-40, 40) * step, 2)
    scores = np.r_[
        on_steps, np.nextafter(on_steps, -np.inf), np.nextafter(on_steps, np.inf), 1e300, -np.inf
    ]
    ids = np.arange(scores.size + 1)
    tables = {"id_l": ids[:-1], "id_r": ids[1:], "score": scores}, {"id": ids, "entity": ids // 3}
    exact, stepped = (mg.evaluate_linkage(*tables, resolution=r).sweep for r in (None, step))
    assert set(stepped.thresholds) == {*on_steps, round(-41 * step, 2), 1e300, -np.inf}
    assert all(stepped.at(threshold) == exact.at(threshold) for threshold in stepped.thresholds)
