"""The same queries on a real local Spark must give what DuckDB gives."""

from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import matchgauge as mg
from matchgauge.tables import engines

pytest.importorskip("pyspark")


@pytest.fixture(scope="module")
def on_spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[2]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.adaptive.enabled": "false",  # these two only make tiny jobs start sooner
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield lambda frame: session.createDataFrame(pa.Table.from_pandas(frame))


RNG = np.random.default_rng(0)
TRUTH = pd.DataFrame(
    {
        "source_dataset": np.repeat(["a", "b"], 30),
        "id": np.tile(np.arange(30) + 1e7, 2),
        "entity": np.where(RNG.random(60) < 0.1, np.nan, RNG.integers(0, 12, 60)),
    }
)
PAIRS = pd.DataFrame(
    {
        **{f"source_dataset_{side}": RNG.choice(["a", " b"], 500) for side in "lr"},
        **{f"id_{side}": RNG.integers(0, 30, 500) + 10**7 for side in "lr"},
        "score": np.r_[np.inf, RNG.integers(-20, 20, 499) / 10].astype(np.float32),
    }
)


def assert_same(spark, local):
    assert repr(spark) == repr(local)
    pd.testing.assert_frame_equal(spark.to_frame(), local.to_frame())


@pytest.fixture
def most_rows():
    """There are 500 pairs and 60 records, but only 41 distinct scores."""
    return 41


@pytest.fixture(autouse=True)
def only_counts_are_collected(on_spark, monkeypatch, most_rows):
    kind = type(on_spark(TRUTH))

    def limited(fetch):
        def fetched(frame):
            rows = fetch(frame)
            assert len(rows) <= most_rows or "error" in frame.columns  # which the tests fetch
            return rows

        return fetched

    for name in ("collect", "toArrow", "toPandas"):
        monkeypatch.setattr(kind, name, limited(getattr(kind, name)))


def test_true_pairs_that_are_not_on_spark(on_spark):
    pairs = PAIRS[["id_l", "id_r", "score"]]
    links = pd.DataFrame({"one": np.arange(0, 30, 2), "other": np.arange(1, 30, 2)}) + 10**7
    options = {"true_pairs": links, "records": 40}
    spark = mg.evaluate_linkage([on_spark(pairs), pairs[:9]], **options)
    assert_same(spark, mg.evaluate_linkage([pairs, pairs[:9]], **options))


def test_clusters_where_nothing_may_be_persisted(on_spark, monkeypatch):
    from pyspark.errors import AnalysisException

    def refuse(frame):
        raise AnalysisException("PERSIST TABLE is not supported on serverless compute.")

    for name in ("persist", "unpersist"):
        monkeypatch.setattr(type(on_spark(TRUTH)), name, refuse)
    predicted = TRUTH[5:].assign(cluster_id=np.arange(55) // 4)
    spark = mg.evaluate_clusters(on_spark(predicted), on_spark(TRUTH), sample="subset")
    assert spark.to_dict() == mg.evaluate_clusters(predicted, TRUTH, sample="subset").to_dict()


def test_clusters_from_a_sample_of_entities(on_spark):
    sample, predicted = TRUTH[TRUTH.entity < 5], TRUTH.assign(cluster_id=np.arange(60) // 4)
    spark = mg.estimate_clusters(on_spark(predicted), on_spark(sample), sample="records")
    assert spark.to_dict() == mg.estimate_clusters(predicted, sample, sample="records").to_dict()


@pytest.mark.parametrize("are_pairs", [False, True])
def test_groups_and_differences_from_a_sample_of_entities(on_spark, are_pairs):
    def measured(frame):
        truth = frame(TRUTH.assign(entity=TRUTH.entity.where(TRUTH.entity < 3)))
        options = {"sample": "records", "by": "source_dataset"}
        if are_pairs:
            systems = [frame(PAIRS[:30]), frame(PAIRS[10:40])]
            return mg.evaluate_linkage(systems, truth, threshold=0, **options).to_list()
        systems = [frame(TRUTH.assign(cluster_id=np.arange(60) // n)) for n in (3, 4)]
        return mg.estimate_clusters(systems, truth, **options).to_list()

    np.testing.assert_equal(measured(on_spark), measured(lambda table: table))


def test_pairs_from_a_sample_of_entities(on_spark):
    """The pairs with a labelled record are collected, so there are few of them here."""
    sample, options = TRUTH[TRUTH.entity < 2], {"sample": "records", "records": 70}
    pairs = PAIRS[:50].assign(score=PAIRS.score.round())
    spark = mg.evaluate_linkage(on_spark(pairs), on_spark(sample), **options)
    assert spark.to_dict() == mg.evaluate_linkage(pairs, sample, **options).to_dict()
    drawn = mg.sample_records(on_spark(TRUTH), size=9)
    pd.testing.assert_frame_equal(drawn, mg.sample_records(TRUTH, size=9))


def test_refusals(on_spark):
    with pytest.raises(mg.InputError, match="cannot run on Spark"):
        mg.evaluate_linkage(on_spark(PAIRS), TRUTH, closure=True)
    with pytest.raises(mg.InputError, match="cannot run on Spark"):
        mg.evaluate_linkage(on_spark(PAIRS), true_pairs=[], records=60, close_true_pairs=True)
    with pytest.raises(mg.InputError, match="'score': found 'high'"):
        mg.evaluate_linkage(on_spark(PAIRS.assign(score="high")), TRUTH)


def test_a_repeated_pair_counts_as_accepted_and_at_its_best_score(on_spark):
    pairs = PAIRS.assign(ok=np.arange(500) % 3 > 0)
    best = {}
    entity = {(row.source_dataset, row.id): row.entity for row in TRUTH.dropna().itertuples()}
    for row in pairs.itertuples():
        ends = {(row.source_dataset_l.strip(), row.id_l), (row.source_dataset_r.strip(), row.id_r)}
        if len(ends) == 2 and ends <= entity.keys():
            best.setdefault(frozenset(ends), []).append((row.ok, row.score))
    taken = [ends for ends, rows in best.items() if max(rows) >= (True, 0)]
    expected = Counter(len({entity[end] for end in ends}) == 1 for ends in taken)
    options = {"score": "score", "decision": "ok", "mode": "both", "sample": "subset"}
    for tables in ((pairs, TRUTH), (on_spark(pairs), on_spark(TRUTH))):
        result = mg.evaluate_linkage(*tables, threshold=0, **options)
        assert (result.tp, result.fp) == (expected[True], expected[False])


def test_markers_and_spellings(on_spark):
    found = pd.DataFrame({"id": ["1.0", "2e+00", "003", "4"], "cluster": ["a", "a", "NA", "NA"]})
    truth = {"id": [1, 2, 3, 4], "entity": [1, 1, 2, 3]}
    with pytest.raises(mg.InputError, match="may stand for no value"):
        mg.evaluate_clusters(on_spark(found), truth)
    result = mg.evaluate_clusters(on_spark(found), truth, missing="NA", ids_as="numbers")
    assert result.exact.f_measure == 1


@pytest.mark.parametrize("most_rows", [200])
def test_the_same_pairs_are_drawn_and_give_the_same_estimate(on_spark, most_rows, monkeypatch):
    monkeypatch.setattr(engines, "SparkEngine", partial(engines.SparkEngine, capacity=most_rows))
    rng = np.random.default_rng(0)
    pairs = pd.DataFrame(rng.integers(0, 40, (900, 2)), columns=["id_l", "id_r"])
    pairs["match_weight"] = rng.normal(size=900).round(1)
    options = {"threshold": 1, "mode": "link"}
    sheet = mg.sample_pairs(on_spark(pairs), size=8, **options)
    assert sheet.equals(mg.sample_pairs(pairs, size=8, **options))
    sheet["label"] = sheet.id_l < sheet.id_r
    there, here = (mg.estimate_linkage(each, sheet, **options) for each in (on_spark(pairs), pairs))
    assert repr(there) == repr(here)
    assert there.added_by_closure == here.added_by_closure > 0

    # More pairs are accepted than the driver has room for, so they stay on the cluster.
    options["threshold"] = 0
    sheet = mg.sample_pairs(pairs, size=8, **options).assign(label=True)
    assert mg.estimate_linkage(on_spark(pairs), sheet, **options).added_by_closure is None


FIELDS = TRUTH.assign(**{"sex. `at birth`": [*"fm", None] * 20})
ASKED = {"by": "sex. `at birth`", "errors": True, "sample": "subset"}


def assert_same_answers(spark, local):
    assert_same(spark, local)
    assert spark.differences == local.differences
    listed = spark[0].errors.toArrow().to_pandas()
    pd.testing.assert_frame_equal(listed, local[0].errors, check_dtype=False)


@pytest.mark.parametrize("most_rows", [200])
def test_groups_fields_and_differences_of_pairs(on_spark, most_rows):
    systems, options = [PAIRS, PAIRS[:300]], ASKED | {"threshold": 0.6, "resolution": 0.3}
    spark = mg.evaluate_linkage(
        [*map(on_spark, systems)], on_spark(FIELDS), show=on_spark(FIELDS), **options
    )
    assert_same_answers(spark, mg.evaluate_linkage(systems, FIELDS, show=FIELDS, **options))


@pytest.mark.parametrize("most_rows", [100])
def test_one_link_each_fetches_only_what_has_room(on_spark, most_rows, monkeypatch):
    options = {"sample": "subset", "one_to_one": True}
    local = mg.evaluate_linkage(PAIRS, TRUTH, **options)
    monkeypatch.setattr(engines, "SparkEngine", partial(engines.SparkEngine, capacity=most_rows))
    assert_same(mg.evaluate_linkage(on_spark(PAIRS), TRUTH, **options), local)


def test_groups_errors_and_differences_of_clusters(on_spark):
    ids = TRUTH[["source_dataset", "id"]]
    systems = [ids[5:].assign(cluster_id=np.arange(55) // size) for size in (3, 4)]
    spark = mg.evaluate_clusters([*map(on_spark, systems)], FIELDS, **ASKED)
    assert_same_answers(spark, mg.evaluate_clusters(systems, FIELDS, **ASKED))
