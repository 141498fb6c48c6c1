"""Files that could mean two things. Each is asked about, and the advice gives the right answer."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg

TRUTH = "id,entity\np,1\nq,1\nr,2\ns,2\nt,3\nu,4\n"
TRUE = "id_l,id_r\np,q\nr,s\n"
SCORED = "id_l,id_r,score\np,q,0.9\nt,u,0.7\nr,s,0.2\n"
ENTITIES = "linkage pairs.csv --truth truth.csv"
LISTED = "linkage pairs.csv --true-pairs true.csv --records 6"
LINKED = "linkage pairs.csv --true-pairs true.csv --records 200000,200000"
CLUSTERS = "clusters found.csv --truth truth.csv"


def case(name, line, answers, **files):
    """`answers` gives TP, FP and FN after each piece of advice."""
    files = {"truth": TRUTH, "true": TRUE, "pairs": SCORED} | files
    return pytest.param(line, answers, files, id=name)


CASES = [
    case(
        "labels under any name",
        LISTED,
        {"--label y": (2, 1, 0)},
        true="id_l,id_r,y\np,q,Yes\nt,u,no\nr,s,yes\np,u,NO\n",
    ),
    case(
        "labels beside unusual ids",
        LISTED + " --left id_l --right id_r",
        {"--label verdict": (2, 1, 0)},
        true="id_l,id_r,note,verdict\np,q,a,1\nt,u,b,0\nr,s,c,1\n",
    ),
    case(
        "a column that is no label",
        LISTED,
        {"--label none": (2, 1, 0)},
        true="id_l,id_r,checked_in\np,q,May\nr,s,June\n",
    ),
    case(
        "decisions under any name",
        ENTITIES,
        {"--decision keep": (1, 1, 1), "--score none": (2, 1, 0)},
        pairs="id_l,id_r,keep\np,q,TRUE\nt,u,TRUE\nr,s,FALSE\n",
    ),
    case(
        "decisions beside a score",
        ENTITIES,
        {"--decision selected": (1, 1, 1), "--score score": (2, 1, 0)},
        pairs="id_l,id_r,score,selected\np,q,0.9,1\nt,u,0.7,1\nr,s,0.2,0\n",
    ),
    case(
        "decisions called a score",
        ENTITIES,
        {"--decision score": (1, 1, 1), "--threshold 0": (2, 1, 0)},
        pairs="id_l,id_r,score\np,q,1\nt,u,1\nr,s,0\n",
    ),
    case(
        "a distance under any name",
        ENTITIES,
        {"--distance edits": (2, 0, 0), "--score edits": (2, 1, 0)},
        pairs="id_l,id_r,edits\np,q,2\nt,u,9\nr,s,3\n",
    ),
    case(
        "a distance given as a score",
        ENTITIES + " --score cosine_dist",
        {"--distance cosine_dist": (2, 0, 0), "--distance none": (2, 1, 0)},
        pairs="id_l,id_r,cosine_dist\np,q,0.1\nt,u,0.9\nr,s,0.3\n",
    ),
    case(
        "two scores",
        ENTITIES,
        {"--score score": (2, 1, 0), "--score match_weight": (2, 0, 0)},
        pairs="id_l,id_r,score,match_weight\np,q,0.9,9\nt,u,0.7,-3\nr,s,0.2,4\n",
    ),
    case(
        "an index without names",
        ENTITIES,
        {"--score @3": (2, 0, 0)},
        pairs=",,,x_l,x_r\np,q,0.9,a,a\nt,u,0.1,a,b\nr,s,0.8,b,b\n",
    ),
    case(
        "no header",
        ENTITIES + " --left 1 --right 2 --score 3",
        {"--read pairs.csv=header:0": (2, 1, 0)},
        pairs=SCORED.partition("\n")[2],
    ),
    *(
        case(
            f"{marker} as a cluster",
            CLUSTERS,
            {
                f"--missing {shlex.quote(marker)}": (1, 0, 1),
                f"--not-missing {shlex.quote(marker)}": (2, 5, 0),
            },
            found="id,cluster\np,0\nq,0\n" + "".join(f"{id},{marker}\n" for id in "rstu"),
        )
        for marker in ("-1", ".", "NA", "\\N")
    ),
    case(
        "a marker as a partner",
        LISTED,
        {"--missing NULL": (1, 0, 1)},
        pairs="id_l,id_r,score\np,q,0.9\nr,NULL,NULL\nt,NULL,NULL\n",
    ),
    case(
        "a marker as a partner that the truth lacks",
        ENTITIES,
        {"--missing -1": (1, 0, 1)},
        pairs="id_l,id_r\np,q\nr,-1\n",
    ),
    case(
        "ids with an exponent",
        LINKED,
        {"--ids-as numbers": (2, 0, 0), "--ids-as text": (1, 1, 1)},
        pairs="id_l,id_r\n1.2e+05,3\n4,5\n",
        true="id_l,id_r\n120000,3\n4,5\n",
    ),
    case(
        "one id that lost its zeros",
        LINKED,
        {"--ids-as numbers": (3, 0, 0)},
        pairs="id_l,id_r\n42,300\n400,500\n600,700\n",
        true="id_l,id_r\n042,300\n400,500\n600,700\n",
    ),
    case(
        "ids with a point that the truth lacks",
        ENTITIES,
        {"--ids-as numbers": (1, 0, 0)},
        pairs="id_l,id_r\n1,2.0\n3,\n",
        truth="id,entity\n1,a\n2,a\n3,b\n",
    ),
    case(
        "labels with and without a point",
        ENTITIES,
        {"--ids-as numbers": (2, 1, 0), "--ids-as text": (1, 0, 0)},
        truth=TRUTH.replace("s,2", "s,2.0"),
    ),
    case(
        "true pairs in either order",
        LINKED,
        {"--true-pairs-order any": (2, 1, 0), "--true-pairs-order same": (1, 0, 1)},
        true="id_l,id_r\np,q\ns,r\n",
    ),
    case(
        "scored pairs in both orders",
        LINKED,
        {"--true-pairs-order any": (2, 0, 0)},
        pairs="id_l,id_r\np,q\nq,p\nr,s\ns,r\n",
    ),
    case(
        "reused ids with the sources turned",
        LINKED,
        {"--true-pairs-order swapped": (3, 0, 0)},
        pairs="id_l,id_r\n1,1\n2,3\n3,4\n",
        true="id_l,id_r\n1,1\n3,2\n4,3\n",
    ),
    case(
        "a match with an unlabelled record",
        ENTITIES + " --threshold 0.5",
        {"--sample subset": (1, 0, 1)},
        truth=TRUTH.replace("u,4", "u,"),
    ),
    case(
        "a cluster with an unlabelled record",
        CLUSTERS,
        {"--sample subset": (1, 0, 1)},
        found="id,cluster\np,0\nq,0\nu,0\n",
        truth=TRUTH.replace("u,4", "u,"),
    ),
    case(
        "the truth beside the clusters",
        CLUSTERS,
        {"--cluster cluster": (2, 4, 0)},
        found="id,cluster_id,cluster\np,1,0\nq,1,0\nr,2,0\ns,2,0\n",
        truth=TRUTH.replace("entity", "cluster_id"),
    ),
    case(
        "row numbers beside the ids",
        CLUSTERS,
        {"--id id": (2, 0, 0)},
        found="unique_id,id,cluster\n0,p,a\n1,r,b\n2,q,a\n3,s,b\n",
        truth="unique_id,id,entity\n0,p,1\n1,q,1\n2,r,2\n3,s,2\n",
    ),
    case(
        "a copy of the truth beside the clusters",
        CLUSTERS,
        {"--cluster guess": (0, 2, 2), "--cluster entity": (2, 0, 0)},
        found="id,entity,guess\np,1,x\nq,1,y\nr,2,x\ns,2,y\n",
    ),
    case(
        "two people's labels",
        LISTED,
        {"--label coder_2": (2, 1, 0)},
        true="id_l,id_r,coder_1,coder_2\np,q,1,match\nt,u,1,distinct\nr,s,0,match\n",
    ),
    case(
        "labels beside ids that are named by source",
        LISTED,
        {"--label gold": (2, 1, 0)},
        true="idOld,idNew,gold\np,q,1\nt,u,0\nr,s,1\n",
    ),
    case(
        "sources under another name",
        LINKED,
        {"--source source": (1, 1, 1)},
        pairs="source_l,id_l,source_r,id_r\nA,1,B,2\nB,3,A,1\n",
        true="source_l,id_l,source_r,id_r\nA,1,B,2\nA,3,B,1\n",
    ),
    case(
        "review thresholds that reach an unlabelled record",
        ENTITIES + " --threshold 0.8 --max-false 0 --max-missed 0",
        {"--sample subset": (1, 0, 1)},
        truth=TRUTH.replace("u,4", "u,"),
    ),
    case(
        "thousands beside decimal commas",
        ENTITIES + " --threshold 1000",
        {"--read pairs.csv=decimal:comma": (1, 0, 1)},
        pairs="id_l;id_r;score\np;q;1.200\nt;u;950,5\n",
    ),
    case(
        "a title that could be a row",
        ENTITIES,
        {"--read pairs.csv=header:2": (2, 1, 0)},
        pairs="Scored pairs,May,\n" + SCORED,
    ),
    case(
        "row names",
        ENTITIES,
        {"--read pairs.csv=row-names:yes": (1, 0, 1)},
        pairs='"id_l","id_r","score"\n"1","p","q",0.9\n"2","t","u",0.7\n',
    ),
    case(
        "commas between tabs that could part thousands",
        ENTITIES + " --threshold 1",
        {"--read pairs.csv=decimal:comma": (1, 0, 1)},
        pairs="id_l\tid_r\tscore\np\tq\t1,200\nt\tu\t0\n",
    ),
    case(
        "spaces between columns",
        ENTITIES,
        {"--read 'pairs.csv=separator: '": (2, 1, 0)},
        pairs=SCORED.replace(",", " "),
    ),
    case(
        "stray quotation marks",
        ENTITIES,
        {"--read pairs.csv=quoted:no": (2, 1, 0)},
        pairs='id_l,id_r,score,note\np,q,0.9,"tall\nt,u,0.7,\nr,s,0.2,12"\n',
    ),
    case(
        "one file in another encoding",
        ENTITIES,
        {"--encoding pairs.csv=cp1252": (2, 1, 0)},
        pairs=SCORED.replace("p,", "é,").encode("cp1252"),
        truth=TRUTH.replace("p,", "é,"),
    ),
    case(
        "one encoding for files that differ",
        ENTITIES + " --encoding cp1252",
        {"--encoding truth.csv=utf-8": (2, 1, 0)},
        pairs=SCORED.replace("p,", "é,").encode("cp1252"),
        truth=TRUTH.replace("p,", "é,"),
    ),
]


@pytest.mark.parametrize(("line", "answers", "files"), CASES)
def test_the_advice_gives_the_right_answer(command, tmp_path, line, answers, files):
    for name, content in files.items():
        (tmp_path / f"{name}.csv").write_bytes(
            content if type(content) is bytes else content.encode()
        )
    asked = command(*line.split(), cwd=tmp_path)
    assert (asked.returncode, asked.stdout) == (2, "")
    for advice, expected in answers.items():
        assert advice in asked.stderr
        done = command(*line.split(), *shlex.split(advice), "--json", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        counts = json.loads(done.stdout)
        counts = counts.get("pairwise", counts)
        assert (counts["tp"], counts["fp"], counts["fn"]) == expected


ENTITY = {"id": [*"pqrstu"], "entity": [1, 1, 2, 2, 3, 4]}
INDEX = pd.MultiIndex.from_tuples([("p", "q"), ("t", "u"), ("r", "s")])
PAIRS = [("p", "q"), ("t", "u"), ("r", "s")]


def counts(result):
    return result.tp, result.fp, result.fn


@pytest.mark.parametrize(
    "labelled",
    [
        [("p", "q", 1), ("t", "u", 0)],
        [("p", "q", True), ("t", "u", False)],
        pd.Series([1, 0], INDEX[:2]),
    ],
)
def test_labels_in_tuples_and_series(labelled):
    with pytest.raises(mg.InputError, match=r"(?s)sample of checked pairs.*label='label'"):
        mg.evaluate_linkage(PAIRS, true_pairs=labelled, records=6)
    result = mg.evaluate_linkage(PAIRS, true_pairs=labelled, records=6, label="label")
    assert counts(result) == (1, 2, 0)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, "?"], "'\\?', not 1 or 0"),
        ([1, None], "an empty value"),
        ([1, 0], "and as a non-match"),
    ],
)
def test_labels_that_decide_nothing(labels, message):
    true = {"id_l": [*"pq"], "id_r": [*"qp"], "gold": labels}
    with pytest.raises(mg.InputError, match=message):
        mg.evaluate_linkage(PAIRS, true_pairs=true, records=6, label="gold")


def test_rejected_pairs_are_compared_and_never_accepted():
    rows = [*PAIRS, ("q", "p")]
    table = pd.DataFrame(rows, columns=["id_l", "id_r"]).assign(score=[1, 5, 9, 7], ok=[1, 1, 0, 0])
    result = mg.evaluate_linkage(table, ENTITY, decision="ok", closure=True, errors=True)
    assert (counts(result), counts(result.closure)) == ((1, 1, 1), (1, 1, 1))
    assert (result.blocking.candidates, result.never_compared) == (3, 0)
    assert result.errors["error"].tolist() == ["false match", "rejected"]
    assert counts(mg.evaluate_linkage(table, ENTITY, decision="ok", threshold=2)) == (0, 1, 2)


def test_a_distance_is_a_score_turned_round():
    rng = np.random.default_rng(0)
    ids = dict(zip(("id_l", "id_r"), rng.integers(0, 30, (2, 200)), strict=True))
    truth, apart = {"id": range(30), "entity": np.arange(30) // 3}, rng.integers(0, 40, 200) / 8
    options = {"closure": True, "errors": True, "resolution": 0.5}
    near = mg.evaluate_linkage(ids | {"d": apart}, truth, distance="d", threshold=2, **options)
    high = mg.evaluate_linkage(ids | {"score": -apart}, truth, threshold=-2, **options)
    accepted = {frozenset(pair) for *pair, d in zip(*ids.values(), apart, strict=True) if d <= 2}
    assert near.tp + near.fp == sum(len(pair) == 2 for pair in accepted)
    assert (counts(near), counts(near.closure)) == (counts(high), counts(high.closure))
    np.testing.assert_equal(near.sweep.thresholds, 0 - high.sweep.thresholds)
    np.testing.assert_equal(near.errors["distance"].to_numpy(), 0 - high.errors["score"].to_numpy())


def test_an_empty_partner_means_no_link():
    scored = [("p", "q", 0.9), ("r", None, None), ("", "s", 0.1)]
    for truth in ({"truth": ENTITY}, {"true_pairs": [*PAIRS[::2], ("t", None)], "records": 6}):
        result = mg.evaluate_linkage(scored, **truth)
        assert (counts(result), result.untidy["rows_without_partner"]) == ((1, 0, 1), 2)


def test_only_a_predicted_match_shows_a_partial_truth():
    partial = ENTITY | {"entity": [1, 1, 2, 2, 3, None]}
    scored = [("p", "q", 0.9), ("t", "u", 0.7)]
    assert counts(mg.evaluate_linkage(scored, partial, threshold=0.8)) == (1, 0, 1)
    with pytest.raises(mg.InputError, match="sample='some' cannot be measured"):
        mg.evaluate_linkage(scored, partial, sample="some")
    with pytest.raises(mg.InputError, match="sample='subset'"):
        mg.evaluate_clusters([7, 7, 7], [1, 1, None])
    assert mg.evaluate_clusters([7, 7, 8], [1, 1, None]).pairwise.precision == 1


def test_nothing_is_graded_against_itself():
    found = pd.DataFrame({"cluster_id": 1, "unique_id": [1, 2, 3, 4], "cluster": [*"aabb"]})
    with pytest.raises(mg.InputError, match="could each be the entity"):
        mg.evaluate_clusters(found, found)
    assert mg.evaluate_clusters(found, found, entity="cluster").pairwise.precision == 1 / 3
    renamed = found.rename(columns={"cluster": "person"})
    with pytest.raises(mg.InputError, match="against itself"):
        mg.evaluate_clusters(renamed, renamed)
    both = pd.DataFrame(PAIRS, columns=["id_l", "id_r"]).assign(gold=[1, 0, 1])
    with pytest.raises(mg.InputError, match="both the decision and the label"):
        mg.evaluate_linkage(both, true_pairs=both, records=6, decision="gold", label="gold")
    with pytest.raises(mg.InputError, match="both the id and the entity"):
        mg.evaluate_linkage(both, ENTITY, score="none", entity="id")


@pytest.mark.parametrize("marker", [-1, -1.0, "-1", "NA", "."])
@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_markers_in_arrays(marker, kind):
    predicted, truth = kind([5, 5, marker, marker]), [1, 1, 2, 3]
    with pytest.raises(mg.InputError, match="may stand for no value"):
        mg.evaluate_clusters(predicted, truth)
    text = str(marker).removesuffix(".0")
    assert mg.evaluate_clusters(predicted, truth, missing=marker).pairwise.fp == 0
    assert mg.evaluate_clusters(predicted, truth, not_missing=[text]).pairwise.fp == 1


@pytest.mark.parametrize(
    "headers",
    [
        ("_id", "ltable_id", "rtable_id"),  # Magellan
        ("", ".x", ".y"),  # reclin2
        ("", "inds.a", "inds.b"),  # fastLink
        ("", "z_zid", "z_z_zid"),  # Zingg
    ],
)
def test_the_ids_of_other_tools(headers):
    table = pd.DataFrame([(row, *pair) for row, pair in enumerate(PAIRS)], columns=headers)
    assert counts(mg.evaluate_linkage(table, ENTITY)) == (2, 1, 0)
    assert counts(mg.evaluate_linkage(PAIRS, true_pairs=table, records=6)) == (3, 0, 0)


def test_the_clusters_of_zingg_and_dedupe():
    zingg = {"z_minScore": [0.5] * 3, "z_cluster": [0, 0, 0], "z_zid": [7, 8, 9], "id": [*"pqr"]}
    partition = [(("p", "q", "r"), np.array([0.9, 0.9, 0.6])), (("s",), (1.0,))]
    for found in (zingg, partition):
        assert counts(mg.evaluate_clusters(found, ENTITY).pairwise) == (1, 2, 1)


@pytest.mark.parametrize(
    "links",
    [
        [(np.array(["p", "q"]), np.float32(0.9)), (("t", "u"), np.float32(0.7))],  # from join
        [("p", (("q", 0.9),)), ("r", ()), ("t", (("u", 0.7),))],  # from search
    ],
)
def test_the_links_of_dedupe(links):
    assert counts(mg.evaluate_linkage(links, ENTITY, threshold=0.7)) == (1, 1, 1)


def test_a_score_is_named_for_the_system_that_has_it():
    ids = {"id_l": [*"pt"], "id_r": [*"qu"]}
    systems = {"a": ids | {"sim": [9, 1]}, "b": ids | {"score": [1, 9]}, "c": []}
    found = mg.evaluate_linkage(systems, ENTITY, score="sim")
    assert [counts(result) for result in found] == [(1, 0, 1), (1, 1, 1), (0, 0, 2)]


def test_an_index_as_pandas_saves_it(tmp_path):
    index = pd.MultiIndex.from_tuples([("p", "q"), ("p", "t"), ("p", "u")], names=["id_l", "id_r"])
    pd.Series(1.0, index, name="score").to_excel(tmp_path / "merged.xlsx")
    index.to_frame(index=False).set_axis([4, 9, 7]).to_parquet(tmp_path / "numbered.parquet")
    for name in ("merged.xlsx", "numbered.parquet"):
        assert counts(mg.evaluate_linkage(tmp_path / name, ENTITY)) == (1, 2, 1)


def test_a_splink_frame():
    import duckdb

    class DuckDBDataFrame:
        columns = property(lambda self: [])

        def as_duckdbpyrelation(self):
            return duckdb.sql("SELECT 3.5 AS match_weight, 'p' AS unique_id_l, 'q' AS unique_id_r")

    assert counts(mg.evaluate_linkage(DuckDBDataFrame(), ENTITY)) == (1, 0, 1)


def test_whole_entities_of_a_sample_are_not_taken_for_a_subset(outside_data):
    folder = outside_data / "linkage" / "historical"
    truth = pd.read_parquet(folder / "records.parquet", columns=["unique_id", "entity"])
    labelled = truth["entity"].drop_duplicates().sample(200, random_state=0)
    truth["entity"] = truth["entity"].where(truth["entity"].isin(labelled))
    with pytest.raises(mg.InputError, match="the truth is partial"):
        mg.evaluate_clusters(folder / "clusters.parquet", truth)
    with pytest.raises(mg.InputError, match="the truth is partial"):
        mg.evaluate_linkage(folder / "pairs.parquet", truth, threshold=0)
