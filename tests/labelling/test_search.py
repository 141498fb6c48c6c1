"""The search over all records: what it finds, what it must not use, and what it refuses."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import matchgauge as mg
from matchgauge.labelling.trigrams import TrigramIndex
from matchgauge.linkage.inputs.records import holds_answers

PEOPLE = pd.DataFrame(
    {
        "id": ["007", "8", "9", "10", "11"],
        "name": ["Ann Smith", "ann smyth", "Bob Jones", "Robert Jones", "Cy Young"],
        "town": ["Leeds", "Leeds", "York", None, "Hull"],
    }
)
A = pd.DataFrame({"id": [1, 2], "name": ["Ann Smith", "Bob Jones"]})
B = pd.DataFrame({"id": [1, 2], "Name": ["Bobby Jones", "Ann Smyth"], "town": ["York", "Leeds"]})


def names(*texts):
    return mg.RecordSearch({"id": range(len(texts)), "name": texts})


def test_the_cosines_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice([*"abcd  "], rng.integers(0, 30))) for _ in range(5000)]
    counter = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), binary=True).fit(texts)
    counts = (counter.transform(texts) > 0).sum(axis=0).A1
    counter.idf_ = np.log((len(texts) + 1) / (counts + 0.5))
    vectors = counter.transform(texts)
    found, _ = TrigramIndex(pa.chunked_array([texts])).compare(pa.chunked_array([texts[:3]]))
    np.testing.assert_allclose(found, (vectors @ vectors[:3].T).toarray().mean(axis=1), atol=1e-5)


def test_files_and_frames_give_the_same_list(tmp_path):
    PEOPLE.to_csv(tmp_path / "p.csv", index=False, sep=";", encoding="utf-16")
    PEOPLE.to_excel(tmp_path / "p.xlsx", index=False)
    for records in (PEOPLE, pl.from_pandas(PEOPLE), tmp_path / "p.csv", tmp_path / "p.xlsx"):
        search = mg.RecordSearch(records)
        assert (search.similar("007"), search.similar([9.0], 1)) == (["8"], ["10"])
        assert search.record(10) == {"name": "Robert Jones", "town": ""}


def test_members_and_skipped_records_are_not_offered():
    search = names("ann lee", "ann lea", "anne lee", "anna leigh", "zz")
    assert search.similar([0, 1], skip=[2]) == ["3"]
    assert search.find("lee", skip=[0])[0] == "2"
    assert search.similar([0], size=0) == search.similar([4]) == search.find(" ?") == []


def test_a_new_member_brings_up_its_own_likes():
    search = names("ann lee", "ann lee quux", "quux")
    assert (search.similar([0]), search.similar([0, 1])) == (["1"], ["2"])


def test_a_record_with_all_of_the_text_comes_before_a_short_one_with_part():
    long = "thomas chudleigh 1630-08-01 devon politician and baronet of ashton"
    search = names("chudleigh", long, "1630", "chudleigh 1630")
    assert search.find("1630 Chudleigh", 2) == [
        "3",
        "1",
    ]


@pytest.mark.parametrize(
    ("typed", "held", "rival"),
    [
        ("lodz", "ŁÓDŹ", "Lodi"),
        ("Zoe\N{COMBINING DIAERESIS}", "ZOË", "Zola"),
        ("STRASSE", "Straße", "Strasbourg"),
        ("иванов", "ИВАНОВ", "Иванченко"),
        ("Ivanov", "Иванов", "Ivanchenko"),
        ("οδυσσευς", "ΟΔΥΣΣΕΎΣ", "Οδός"),
        ("苏州", "苏州", "宿州"),
        ("宿州", "宿州", "苏州"),
        ("田中", "田中太郎", "山本太郎"),
        ("ｻﾄｳ", "サトウ", "サイトウ"),
        ("محمد", "مُحَمَّد", "أحمد"),
        ("김민수", "김민수", "김민지"),
        ("शर्मा", "राम शर्मा", "राम वर्मा"),
    ],
)
def test_any_script_accent_and_case(typed, held, rival):
    search = names(rival, held, "other", typed)
    assert search.find(typed, 1, skip=[3]) == search.similar([3], 1) == ["1"]


def test_neither_answers_nor_ids_nor_the_order_of_rows_help():
    entity = np.arange(400) // 2
    ids = [f"rec-{e}-dup-{at % 2}" for at, e in enumerate(entity)]
    leaks = dict.fromkeys(["entity", "Cluster ID", "True Id", "z_score", "Unnamed: 0"], entity)
    records = pd.DataFrame({"unique_id": ids, "rec_id": ids, "name": "ann", **leaks})
    search = mg.RecordSearch(records)
    assert (search.fields, search.hidden) == (["name"], ["rec_id", *leaks])
    assert search.record(ids[0]) == {"name": "ann"}
    assert search.find("rec dup 12") == []
    assert sum(ids[at + 1] in search.similar([ids[at]]) for at in range(0, 400, 2)) < 15
    assert len({id.split("-")[1] for id in search.find("ann")}) > 7
    assert mg.RecordSearch(records[::-1]).similar([ids[0]]) == search.similar([ids[0]])


def test_ordinary_fields_are_not_taken_for_answers():
    assert not any(map(holds_answers, ["label", "legal_entity", "entity_name", "soc_sec_id"]))


def test_the_user_chooses_the_fields():
    search = mg.RecordSearch(PEOPLE, fields="Town")
    assert (search.find("smith"), search.find("york"), search.hidden) == ([], ["9"], ["name"])


def test_missing_values_and_ids_as_numbers():
    records = PEOPLE.fillna("unknown")
    search = mg.RecordSearch(records, missing="unknown", ids_as="numbers")
    assert (search.find("unknown"), search.similar(["007"])) == ([], ["8"])
    assert search.id_of({"ID": "7.0"}) == "7"


@pytest.mark.parametrize(("column", "first"), [("score", "11"), ("distance", "9")])
def test_pairs_bring_up_records_that_look_unlike(column, first):
    pairs = {"id_l": ["007", "11"], "id_r": ["9", "007"], column: [0.2, 0.9]}
    found = mg.RecordSearch(PEOPLE[["id"]].assign(x=[*"abcde"]), pairs, **{column: column})
    assert found.similar(["007"])[0] == first
    assert set(found.similar(["007"])) == {"9", "11"}


def test_two_sources_with_the_same_ids():
    joined = pd.concat([A.assign(source_dataset="a"), B.assign(source_dataset="b")])
    joined["name"] = joined["name"].fillna(joined.pop("Name"))
    for records in ({"a": A, "b": B}, joined):
        search = mg.RecordSearch(records)
        assert search.fields == ["name", "town"]
        assert search.similar([("a", 1)]) == search.find("smyth", 1) == [("b", "2")]
        assert search.id_of(search.id_cells(["b", "2"])) == ("b", "2")
        with pytest.raises(mg.InputError, match=r"give it as \(source, id\)"):
            search.similar([1])


def test_the_left_ids_of_bare_pairs_are_those_of_the_first_source():
    search = mg.RecordSearch({"z": A, "b": B}, [(1, 1, 0.5)])
    assert search.similar([("z", 1)]) == [("b", "2"), ("b", "1")]


SOURCED = {"source_dataset_l": ["a"], "id_l": [1], "source_dataset_r": ["b"], "id_r": [1]}


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([A, B], {}, "repeats the id '1'. Give the tables as a dictionary"),
        (A, {"pairs": SOURCED}, "Give the records of all sources"),
        ({"x": A, "y": B}, {"pairs": SOURCED}, "'1' of 'a', which the records lacks"),
        (PEOPLE, {"pairs": [(7, 8)]}, "'7' and '007' are one number"),
        (PEOPLE, {"fields": ["id"]}, "no field 'id'"),
        (PEOPLE, {"score": "s"}, "score= goes with pairs="),
        (PEOPLE.replace("8", "NA"), {}, "may stand for no value"),
        (PEOPLE.replace("8", None), {}, "not an id"),
        (PEOPLE[:0], {}, "has no records"),
        ({"id": [1], "cluster_id": [1]}, {}, "no fields to search"),
    ],
)
def test_refusals(records, options, message):
    with pytest.raises(mg.InputError, match=message):
        mg.RecordSearch(records, **options)


@pytest.mark.parametrize(("ids", "message"), [([7], "ids_as='numbers'"), ([], "at least one")])
def test_an_unknown_record_is_named(ids, message):
    with pytest.raises(mg.InputError, match=message):
        mg.RecordSearch(PEOPLE).similar(ids)


@pytest.mark.study
def test_a_faultless_reviewer_finds_nearly_all_partners(outside_data, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    study = import_module("studies.resolving")
    data = study.historical()
    resolve = study.reviewer(data, mg.RecordSearch(data.records))
    drawn = np.random.default_rng(5).choice(len(data.ids), 2000, replace=False)
    found, read = zip(*map(resolve, drawn.tolist()), strict=True)
    partners = data.records.groupby("entity").entity.transform("size").iloc[drawn] - 1
    assert sum(len(each) - 1 for each in found) >= 0.98 * partners.sum()
    assert np.mean(read) <= 30
