"""Estimates from the whole entities of a sample, against complete truths and hand counts."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg

SHARES = ("precision", "recall", "f_measure")
RNG = np.random.default_rng(3)
ENTITY = np.repeat(np.arange(300), RNG.integers(1, 5, 300))
CLUSTER = np.where(RNG.random(ENTITY.size) < 0.15, RNG.integers(0, 400, ENTITY.size), ENTITY)
RECORDS = pd.DataFrame(
    {
        "source_dataset": RNG.choice(["a", "b"], ENTITY.size),
        "id": [f"r{i}" for i in range(ENTITY.size)],
        "entity": ENTITY,
        "cluster_id": CLUSTER,
    }
)
TRUTH, CLUSTERS = RECORDS[["id", "entity"]], RECORDS[["id", "cluster_id"]]
SAMPLE = TRUTH[ENTITY % 4 == 0]
BLANKED = TRUTH.assign(entity=SAMPLE.entity)
PAIRS = pd.DataFrame(
    [
        (*ids, RNG.integers(1, 10) / 10)
        for _, group in CLUSTERS.groupby("cluster_id")
        for ids in combinations(group.id, 2)
    ],
    columns=["id_l", "id_r", "score"],
)


def assert_alike(one, other):
    assert one.keys() == other.keys()
    for name in one:
        assert one[name] == pytest.approx(other[name], nan_ok=True), name


def saved(tmp_path, **tables):
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    return tmp_path


@pytest.mark.parametrize("sample", ["records", "entities"])
def test_a_sample_of_everything_is_exact(sample):
    predicted = CLUSTERS[:-20]  # the rest are singletons
    exact = mg.evaluate_clusters(predicted, TRUTH).to_dict()
    estimate = mg.estimate_clusters(predicted, TRUTH, sample=sample)
    shown = estimate.to_dict()
    for name, found in estimate.estimates.items():
        way, key = name.split(".")
        if key != "total_matches":
            assert found == pytest.approx([exact[way][key]] * 3), name
    assert shown["predicted"] == exact["predicted"] | {"mixed": None}
    assert shown.keys() > exact.keys()
    assert "Every record is labelled" in str(estimate)
    assert all(shown[k].keys() >= v.keys() for k, v in exact.items() if isinstance(v, dict))


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "link", "threshold": 0.5},
        {"mode": "dedupe", "threshold": 0.3, "beta": 2},
        {"mode": "both", "distance": "score", "threshold": 0.4},
        {"mode": "both", "decision": "kept"},
        {"mode": "link", "decision": "kept", "threshold": 0.5},
        {"mode": "both", "score": "none"},
    ],
)
def test_all_pairs_of_a_sample_of_everything_are_exact(options):
    pairs = pd.concat([PAIRS, PAIRS[:9]]).assign(kept=lambda p: p.index % 3 > 0)
    truth = RECORDS.drop(columns="cluster_id")
    exact = mg.evaluate_linkage(pairs, truth, **options).to_dict()
    estimate = mg.evaluate_linkage(pairs, truth, sample="records", **options)
    shown = estimate.to_dict()
    flat = exact | {f"blocking.{name}": value for name, value in exact["blocking"].items()}
    for name, found in estimate.estimates.items():
        assert found == pytest.approx([flat[name]] * 3), name
    for key in ("threshold", "records", "total_pairs", "untidy"):
        assert shown[key] == pytest.approx(exact[key])
    assert shown["blocking"] == pytest.approx(exact["blocking"] | {"pairs_quality": None})
    assert exact.keys() - shown.keys() <= {"rejected", "best"}


@pytest.mark.parametrize("sample", ["records", "entities"])
def test_the_pairs_of_clusters_give_what_the_clusters_give(sample):
    clusters = mg.estimate_clusters(CLUSTERS, BLANKED, sample=sample).estimates
    pairs = mg.evaluate_linkage(PAIRS, BLANKED, sample=sample, threshold=0).estimates
    for name in (*SHARES, "tp", "fp", "fn"):
        assert pairs[name] == pytest.approx(clusters[f"pairwise.{name}"])
    assert pairs["blocking.pairs_completeness"].value == pytest.approx(pairs["recall"].value)


def test_every_form_of_the_truth_gives_one_answer():
    expected = mg.estimate_clusters(CLUSTERS, BLANKED, sample="records").estimates
    grouped = CLUSTERS[CLUSTERS.duplicated("cluster_id", keep=False)]
    for predicted, truth, records in (
        (CLUSTERS, SAMPLE, None),
        (CLUSTERS[::-1], pd.concat([SAMPLE[::-1], SAMPLE[:7]]), None),  # drawn twice
        (CLUSTER, BLANKED.entity.to_numpy(), None),
        (grouped, BLANKED, None),
        (grouped, SAMPLE, len(TRUTH)),
    ):
        found = mg.estimate_clusters(predicted, truth, sample="records", records=records)
        assert_alike(found.estimates, expected)
    with pytest.raises(mg.InputError, match="number of all records is unknown"):
        mg.estimate_clusters(grouped, SAMPLE, sample="records")


def test_pairs_need_the_number_of_records():
    with pytest.raises(mg.InputError, match="sample='records'"):
        mg.evaluate_linkage(PAIRS, SAMPLE)
    with pytest.raises(mg.InputError, match="Give it as records="):
        mg.evaluate_linkage(PAIRS, SAMPLE, sample="records")
    with pytest.raises(mg.InputError, match="from 200 records"):
        mg.evaluate_linkage(PAIRS, SAMPLE, sample="records", records=200)
    with pytest.raises(mg.InputError, match="2 counts"):
        mg.evaluate_linkage(PAIRS, SAMPLE, sample="records", records=[500, 500])
    counted = mg.evaluate_linkage(PAIRS[::-1], SAMPLE, sample="records", records=len(TRUTH))
    assert_alike(counted.estimates, mg.evaluate_linkage(PAIRS, BLANKED, sample="records").estimates)


def test_linking_reused_ids_from_a_truth_of_the_sample_alone():
    truth = RECORDS.assign(id=RECORDS.groupby("source_dataset").cumcount()).set_index(RECORDS.id)
    keys = truth[["source_dataset", "id"]]
    sides = [keys.loc[PAIRS[f"id_{s}"]].add_suffix(f"_{s}").reset_index(drop=True) for s in "lr"]
    pairs = pd.concat([*sides, PAIRS.score], axis=1)
    options = {"sample": "entities", "mode": "link", "threshold": 0.2}
    sizes = truth.groupby("source_dataset").size().tolist()
    alone = mg.evaluate_linkage(pairs, truth[ENTITY % 4 == 0], records=sizes, **options)
    listed = mg.evaluate_linkage(PAIRS, RECORDS.assign(entity=SAMPLE.entity), **options)
    assert_alike(alone.estimates, listed.estimates)
    assert alone.total_pairs == listed.total_pairs == sizes[0] * sizes[1]


def test_ids_that_are_spelt_differently_are_asked_about():
    predicted, truth = {"id": ["07", "08", "09"], "cluster": [1, 1, 2]}, {"id": [7], "entity": [1]}
    with pytest.raises(mg.InputError, match="ids_as='numbers'"):
        mg.estimate_clusters(predicted, truth, sample="records", records=9)


def test_a_requirement_is_met_by_the_whole_interval():
    is_true = PAIRS.id_l.map(TRUTH.set_index("id").entity) == PAIRS.id_r.map(
        TRUTH.set_index("id").entity
    )
    pairs = PAIRS.assign(score=PAIRS.score + 0.6 * is_true)
    result = mg.evaluate_linkage(pairs, BLANKED, sample="entities", min_precision=0.8)
    tried = result.to_frame()
    assert result.intervals["precision"][0] >= 0.8 > tried.precision_low.min()
    assert result.recall == tried.recall[tried.precision_low >= 0.8].max()
    assert "chosen on this sample" in str(result)
    with pytest.raises(mg.InputError, match="highest lower bound"):
        mg.evaluate_linkage(pairs, BLANKED, sample="entities", min_precision=0.999)


def test_errors_are_those_with_a_sampled_record():
    every = mg.evaluate_linkage(PAIRS, TRUTH, threshold=0.5, errors=True).errors
    ours = every[every.id_l.isin(SAMPLE.id) | every.id_r.isin(SAMPLE.id)].reset_index(drop=True)
    result = mg.evaluate_linkage(PAIRS, BLANKED, sample="records", threshold=0.5, errors=True)
    pd.testing.assert_frame_equal(result.errors, ours)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"closure": True}, "Leave out closure="),
        ({"max_false": 0.1, "max_missed": 0.1}, "Leave out max_false="),
        ({"resolution": 0.1}, "Leave out resolution="),
        ({"max_entity": 3}, "has an entity of 4 records"),
        ({"totals": "file"}, "choose known or sample"),
        ({"truth": TRUTH, "sample": None, "totals": "known"}, "goes with a sample of whole"),
        ({"truth": BLANKED.assign(entity=None)}, "no sample yet"),
        ({"sample": "pairs"}, "labels="),
        ({"sample": "subset", "records": 900}, "records= goes with"),
    ],
)
def test_what_a_sample_cannot_give_is_refused(options, message):
    with pytest.raises(mg.InputError, match=message):
        mg.evaluate_linkage(**{"pairs": PAIRS, "truth": BLANKED, "sample": "records"} | options)


def test_a_sample_without_a_predicted_pair_gives_only_bounds():
    result = mg.estimate_clusters([1, 2, 3, 3], ["a", "b", None, None], sample="entities")
    assert np.isnan(result.pairwise.precision)
    assert result.intervals["pairwise.precision"] == (0, 1)
    assert "A larger sample" in str(result)


def test_a_sheet_to_which_no_record_was_added_is_remarked_on():
    clusters = {"id": range(40), "cluster": np.arange(40) // 2}
    sheet = mg.sample_records(clusters, size=5, rng=1).assign(entity=[*"vwxyz"])
    assert "add them first" in mg.estimate_clusters(clusters, sheet).remarks()[-1]


def test_no_pairs_at_all():
    result = mg.evaluate_linkage(PAIRS[:0], BLANKED, sample="entities")
    assert (result.recall, result.intervals["recall"]) == (0, (0, 0))
    low, high = result.intervals["fn"]
    assert low < mg.evaluate_clusters(CLUSTERS, TRUTH).pairwise.total_matches < high


def test_following_the_question_about_a_partial_truth(command, tmp_path):
    predicted = pd.DataFrame({"id": [*"abuvcd"], "cluster": [1, 1, 1, 1, 2, 2]})
    truth = pd.DataFrame({"id": [*"abuvcd"], "entity": ["E", "E", None, None, "F", "F"]})
    folder, words = saved(tmp_path, p=predicted, t=truth), ("clusters", "p.csv", "--truth", "t.csv")
    asked = command(*words, cwd=folder)
    assert asked.returncode == 2
    for kind in ("records", "entities"):
        assert f"--sample {kind} if" in asked.stderr
        shown = json.loads(command(*words, "--sample", kind, "--json", cwd=folder).stdout)
        # Of seven pairs, two are right and four are false. Only (u, v) is open.
        assert shown["intervals"]["pairwise.precision"] == pytest.approx([2 / 7, 3 / 7])
        assert shown["exact"]["precision"] is None
    with pytest.raises(mg.InputError, match="Say how the truth was drawn"):
        mg.estimate_clusters([1, 1], [1, 1])


def test_the_draw_is_seeded_and_shows_no_cluster():
    sheet = mg.sample_records(RECORDS.assign(name="x"), size=30, rng=5)
    assert list(sheet) == ["id", "source_dataset", "entity", "name", "draw"]
    assert sheet.entity.isna().all()
    assert sheet.id.nunique() == 30
    more = mg.sample_records(
        RECORDS.assign(name="x").sample(frac=1, random_state=0), size=50, rng=5
    )
    pd.testing.assert_frame_equal(more[:30], sheet)
    assert mg.sample_records(RECORDS, size=30, rng=6).id.tolist() != sheet.id.tolist()
    with pytest.raises(mg.InputError, match="give 1 to"):
        mg.sample_records(RECORDS, size=10_000)
    with pytest.raises(mg.InputError, match="repeats the id 'r0'"):
        mg.sample_records(pd.concat([CLUSTERS, CLUSTERS[:1]]))


def completed(sheet, rows):
    """As a person would leave it, who has resolved the first `rows`."""
    entities = sheet.id[:rows].map(TRUTH.set_index("id").entity)
    whole = TRUTH[TRUTH.entity.isin(entities)]
    return pd.concat([sheet.assign(entity=entities), whole[~whole.id.isin(sheet.id[:rows])]]), whole


@pytest.mark.parametrize("rows", [80, 50])
def test_a_completed_sheet_is_a_truth_that_needs_no_option(rows):
    sheet, whole = completed(mg.sample_records(CLUSTERS, size=80), rows)
    expected = mg.estimate_clusters(CLUSTERS, whole, sample="records").estimates
    assert_alike(mg.evaluate_clusters(CLUSTERS, sheet).estimates, expected)
    pairs = mg.evaluate_linkage(PAIRS, sheet, threshold=0)
    assert pairs.estimates["recall"] == pytest.approx(expected["pairwise.recall"])
    with pytest.raises(mg.InputError, match="as its column 'draw' says"):
        mg.evaluate_clusters(CLUSTERS, sheet, sample="subset")


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_the_command_draws_a_workbook_that_becomes_the_truth(command, tmp_path):
    words = "sample", "clusters.csv", "--size", 40, "--seed", 2, "--out", "sheet.xlsx"
    assert command(*words, cwd=saved(tmp_path, clusters=CLUSTERS)).returncode == 0
    sheet = pd.read_excel(tmp_path / "sheet.xlsx", engine="calamine")
    assert sheet.id.tolist() == mg.sample_records(CLUSTERS, size=40, rng=2).id.tolist()
    completed(sheet, 40)[0].to_excel(tmp_path / "sheet.xlsx", index=False)
    assert "Kept the 40" in command(*words, cwd=tmp_path).stdout
    done = command("clusters", "clusters.csv", "--truth", "sheet.xlsx", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["sample"]["design"] == "records"


@pytest.mark.parametrize("kind", ["clusters", "linkage"])
def test_a_report_states_the_method_and_holds_no_record(kind, command, tmp_path, open_report):
    folder = saved(tmp_path, clusters=CLUSTERS, linkage=PAIRS, truth=BLANKED)
    words = kind, f"{kind}.csv", "--truth", "truth.csv", "--sample", "entities", "--json"
    extra = ("--errors", "errors.csv", "--sweep", "sweep.csv") * (kind == "linkage")
    done = command(*words, *extra, "--report", "r.html", cwd=folder)
    assert done.returncode == 0, done.stderr
    intervals = mg.load_result(folder / "r.counts.npz").to_dict()["intervals"]
    assert intervals == json.loads(done.stdout)["intervals"]
    assert b"r10" not in (folder / "r.counts.npz").read_bytes()
    text = open_report(folder / "r.html").inner_text("body")
    assert "We resolved 75 whole entities, each equally likely to be drawn" in text


def test_whole_entities_find_the_giant_cluster(outside_data):
    folder = outside_data / "linkage" / "historical"
    truth = pd.read_parquet(folder / "records.parquet", columns=["unique_id", "entity"])
    drawn = truth.unique_id.isin(mg.sample_records(truth, size=1000).unique_id)
    truth["entity"] = truth.entity.where(truth.entity.isin(truth.entity[drawn]))
    result = mg.estimate_clusters(folder / "clusters.parquet", truth, sample="records")
    assert result.pairwise.precision == pytest.approx(222_870 / 495_068, abs=0.02)
