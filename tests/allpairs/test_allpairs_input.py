"""Model files, record files and the `allpairs` command."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

import matchgauge as mg
from matchgauge.allpairs.counting import on_threads
from matchgauge.allpairs.model import Field, Model, load_model
from matchgauge.bundled import DATA
from matchgauge.datasets.births import MDC_MODEL, mdc_like
from matchgauge.datasets.candidates import pair_weights
from matchgauge.tables import database

PEOPLE, MODEL = DATA / "examples/people.csv", DATA / "examples/people-model.toml"


@pytest.fixture
def people():
    return pd.read_csv(PEOPLE, dtype=str)


@pytest.fixture
def saved(tmp_path):
    def save(name, text, encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return save


def cap():
    """Allow the process 2 GB of data and 10 seconds of processor time."""
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def one_field(compare, bound, column="x"):
    return Model(fields=(Field(column=column, compare=compare, levels=((bound, 1),), disagree=0),))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("7.0]", "7.001]", r"field 1 \('given_name'\): weight 7.001 has more than two decimals"),
        ("7.0]", "nan]", "weight nan is not between"),
        ("7.0]", "1e6]", "is not between -1000 and 1000"),
        ("[0.88, 4.5]", "[88, 4.5]", "least similarity, from 0 to 1"),
        ("[1.0, 9.0], [0.88", "[0.5, 9.0], [0.88", "level 0.88 would never apply"),
        ("[0, 5.5]", "[2, 5.5]", "level 1.0 would never apply"),
        ("[0, 5.5]", "[-1, 5.5]", "largest difference"),
        ("[[1.0, 6.0]]", "[1.0, 6.0]", r"write levels = \[\[bound, weight\]"),
        ("[[1.0, 6.0]]", "[[0.5, 6.0]]", "an exact comparison has one level"),
        ("[[1.0, 6.0]]", "[]", "it has 0 levels"),
        ('"exact"', '"soundex"', "'soundex'; choose from exact, jaro_winkler"),
        ("disagree = -2.0", "", "missing required key `disagree`"),
        ("disagree = -2.0", "disagree = -2.0\nmising = 1", "unknown key `mising`"),
        ("disagree = -2.0", "disagree = -2.0\nblocking = []", "move `blocking` above"),
        ('[["surname"], ', '["surname", ', "a list of keys, each a list of columns"),
        ('[["surname"], ', "[[], ", "names no column"),
        ('[["surname"], ', '[["birth_year", "postcode"], ', "listed twice"),
        ('id = "rec_id"', "format = 2", "has format 2"),
        ('id = "rec_id"', "id = rec_id", "not valid TOML"),
    ],
)
def test_a_faulty_model_names_the_cause(saved, old, new, message):
    with pytest.raises(mg.InputError, match=message):
        load_model(saved("model.toml", MODEL.read_text().replace(old, new)))


def test_the_command_agrees_with_linkage_on_the_listed_pairs(command, people):
    left, right = zip(*((i, j) for j in range(len(people)) for i in range(j)), strict=True)
    ids = people["rec_id"].to_numpy()
    scores = pair_weights(people, load_model(MODEL), left, right)
    pairs = {"rec_id_l": ids[list(left)], "rec_id_r": ids[list(right)], "score": scores}
    expected = mg.evaluate_linkage(pairs, people, threshold=10).to_dict()
    done = command("allpairs", PEOPLE, "--model", MODEL, "--threshold", 10, "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert found.keys() >= expected.keys()
    for key in ("threshold", "tp", "fp", "fn", "tn", "f_measure", "average_precision"):
        assert found[key] == expected[key]
    assert found["blocking"]["pairs_completeness"] == 4 / 7
    assert [key["matches_lost"] for key in found["blocking_keys"]] == [4, 5]


def test_the_report_holds_the_keys_and_no_record(command, tmp_path):
    done = command("allpairs", PEOPLE, "--model", MODEL, "--report", tmp_path / "r.html")
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "r.html").read_text()
    assert "postcode + birth_year" in page
    assert "whitlock" not in page


def test_a_job_past_the_limit_is_refused_with_its_size(matchgauge, saved):
    rows = "".join(f"{i},{i},a,b,1,2\n" for i in range(450_000))
    records = saved("many.csv", PEOPLE.read_text().partition("\n")[0] + "\n" + rows)
    done = matchgauge("allpairs", records, "--model", MODEL, preexec_fn=cap)
    assert done.returncode == 2
    assert "101,249,775,000 pairs" in done.stderr
    assert "--max-pairs 101249775000" in done.stderr


A_FIELD = '[[field]]\ncolumn = "surname"\ncompare = "numeric"\ndisagree = -1000\nlevels = {}\n'


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: A_FIELD.format([[0, 1]]) * 20_000, "20000 [[field]] tables; give 1 to 64"),
        (lambda: A_FIELD.format([[i, 1] for i in range(50_000)]), "50000 levels; give 1 to 32"),
        (lambda: A_FIELD.format([[0, 1000]]) * 64, "scores span 128,000"),
        (lambda: "blocking = " + str([["a"]] * 9_999) + "\n" + A_FIELD.format([[0, 1]]), "is 16"),
        (lambda: "#" * 6_000_000, "larger than the limit of 5,000,000 bytes"),
    ],
    ids=["fields", "levels", "span", "keys", "bytes"],
)
def test_a_model_past_a_limit_is_refused_under_a_cap(matchgauge, saved, model, message):
    done = matchgauge("allpairs", PEOPLE, "--model", saved("m.toml", model()), preexec_fn=cap)
    assert done.returncode == 2
    assert message in done.stderr


def test_the_limit_can_be_moved():
    with pytest.raises(mg.InputError, match="max_pairs=nan"):
        mg.evaluate_all_pairs(PEOPLE, MODEL, max_pairs=float("nan"))
    assert mg.evaluate_all_pairs(PEOPLE, MODEL, max_pairs=120).sweep.total_pairs == 120
    with pytest.raises(mg.InputError, match="120 pairs, more than the limit of 119"):
        mg.evaluate_all_pairs(PEOPLE, MODEL, max_pairs=119)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1949", "c. 1950", "column 'birth_year', row 7: found 'c. 1950', not a number"),
        ("1949", "-1", "row 7: found '-1', which may stand for no value"),
        ("1949", "1e9999", "row 7: found '1e9999', not a number"),
        ("r06", "NA", "'rec_id': found 'NA', which may stand for no value"),
        ("r06", "1.23457E+15", "may have been rounded"),
        ("1949", "inf", "row 7: found 'inf', not a number"),
        ("r06", "r02", "row 7: the id 'r02' was used before"),
        ("r06", "", "row 7: found an empty value"),
        ("bell", "b" * 10_001, "row 15: found 'bbb.*longer than the 10,000 characters"),
        ("surname", "family", "has no column 'surname'; its columns are 'rec_id'"),
        ("entity", "who", "no entity column(.|\n)*true_pairs="),
    ],
    ids=lambda value: value[:12],
)
def test_faulty_records_name_the_place(saved, old, new, message):
    with pytest.raises(mg.InputError, match=message):
        mg.evaluate_all_pairs(saved("people.csv", PEOPLE.read_text().replace(old, new)), MODEL)


def test_typed_columns_give_what_text_gives(tmp_path):
    typed = pd.read_csv(PEOPLE)  # years and postcodes become floats, with NaN
    typed.to_parquet(tmp_path / "people.parquet")
    expected = mg.evaluate_all_pairs(PEOPLE, MODEL, right=PEOPLE).to_frame()
    for source in (typed, tmp_path / "people.parquet"):
        assert mg.evaluate_all_pairs(source, MODEL, right=PEOPLE).to_frame().equals(expected)


def test_decimal_commas_and_two_encodings(saved):
    left = saved("left.csv", "entity;x;name\n1;1,5;Müller\n", "latin-1")
    right = saved("right.csv", "name,x,entity\nMüller,1.50,1\n")
    fields = one_field("numeric", 0).fields + one_field("exact", 1, "name").fields
    result = mg.evaluate_all_pairs(
        left, Model(fields=fields), right=mg.File(right, encoding="utf-8"), encoding="latin-1"
    )
    assert result.sweep.thresholds.tolist() == [2.0]


def test_thousands_separators_are_not_taken_for_decimal_points(saved):
    path, model = saved("x.csv", "entity;x\n1;1.234\n1;1234,5\n"), one_field("numeric", 0.5)
    with pytest.raises(
        mg.InputError, match=r"row 2: found '1\.234', not a plain.*\n.*decimal='comma'"
    ):
        mg.evaluate_all_pairs(path, model)
    assert mg.evaluate_all_pairs(mg.File(path, decimal="comma"), model, threshold=1).tp == 1


@pytest.mark.parametrize(
    ("dressed", "bare"),
    [(["2602.0", "7.0"], ["2602", "7"]), (["0800", "02"], [800, 2]), (["1e+05"], [100000.0])],
)
@pytest.mark.parametrize("blocking", [(), (("x",),)], ids=["field", "key"])
def test_numbers_that_two_tables_write_differently_are_asked_about(dressed, bare, blocking):
    tables = [{"entity": range(len(x)), "x": x} for x in (dressed, bare)]
    model = Model(fields=one_field("numeric" if blocking else "exact", 1).fields, blocking=blocking)
    for left, right in (tables, tables[::-1]):
        with pytest.raises(mg.InputError, match="one number, written differently"):
            mg.evaluate_all_pairs(left, model, right=right)
    for ids_as, agreeing in (("numbers", len(bare)), ("text", 0)):
        result = mg.evaluate_all_pairs(left, model, right=right, ids_as=ids_as, threshold=1)
        assert (result.blocked if blocking else result).tp == agreeing


@pytest.mark.parametrize(
    ("left", "right", "agreeing"),
    [(["007", "7"], ["7", "8"], 1), (["0800", "2602"], ["0800", "800"], 1), (["007"], ["8"], 0)],
)
def test_a_stray_zero_is_only_a_disagreement(left, right, agreeing):
    left, right = ({"entity": [1] * len(x), "x": x} for x in (left, right))
    assert (
        mg.evaluate_all_pairs(left, one_field("exact", 1), right=right, threshold=1).tp == agreeing
    )


@pytest.mark.parametrize("word", ["NA", ".", "-1", "\\N"])
def test_words_for_missing_are_declared_or_asked_about(people, saved, word):
    people.loc[:3, ["given_name", "surname"]] = None
    written = saved("from-r.csv", people.to_csv(na_rep=word, index=False))
    with pytest.raises(mg.InputError, match=r"'given_name', row 2: (.|\n)* missing=\['"):
        mg.evaluate_all_pairs(written, MODEL)
    declared = saved("model.toml", f"missing_values = ['{word}']\n" + MODEL.read_text())
    expected = mg.evaluate_all_pairs(people, MODEL).to_frame()
    assert mg.evaluate_all_pairs(written, declared).to_frame().equals(expected)
    assert mg.evaluate_all_pairs(written, MODEL, missing=word).to_frame().equals(expected)


@pytest.mark.parametrize("compare", ["exact", "numeric"])
def test_the_missing_values_of_a_model_leave_ids_and_labels_alone(compare):
    records = {"id": [0, 1, 2, 3], "entity": [0, 0, 1, 1], "x": ["0", "0", "unknown", "unknown"]}
    model = Model(fields=one_field(compare, 1).fields, missing_values=("0", "unknown"))
    result = mg.evaluate_all_pairs(records, model, threshold=1)
    assert (result.tp, result.fn) == (0, 2)


def test_a_marker_cannot_be_a_number_so_it_is_missing():
    records = {"entity": [1, 1, 2, 2], "x": ["NA", "NA", "5", "5"]}
    result = mg.evaluate_all_pairs(records, one_field("numeric", 0), threshold=1)
    assert (result.tp, result.fp, result.fn) == (1, 0, 1)


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        (["1", "NA", "NA"], None, "'entity': found 'NA'"),
        (["1.2E+17"] * 3, None, "may have been rounded"),
        (["1.0", "2.0", None], ["1", "2", "3"], "'1' and '1.0' are one number"),
    ],
)
def test_labels_that_would_merge_or_part_entities_are_refused(left, right, message):
    left, right = (labels and {"entity": labels, "x": list("abc")} for labels in (left, right))
    with pytest.raises(mg.InputError, match=message):
        mg.evaluate_all_pairs(left, one_field("exact", 1), right=right)


def test_labels_may_be_read_as_numbers():
    left, right = ({"entity": e, "x": ["a", "b"]} for e in (["1.0", "2.0"], ["1", "02"]))
    assert mg.evaluate_all_pairs(left, one_field("exact", 1), right=right, ids_as="numbers").tp == 2


def test_a_marker_may_be_a_value():
    records, model = {"entity": [1, 1, 2], "x": ["NA", "NA", "ZA"]}, one_field("exact", 1)
    assert mg.evaluate_all_pairs(records, model, not_missing="NA", threshold=1).tp == 1
    declared = Model(fields=model.fields, missing_values=())
    assert mg.evaluate_all_pairs(records, declared, threshold=1).tp == 1
    with pytest.raises(mg.InputError, match="found 'NA'"):
        mg.evaluate_all_pairs(records, Model(fields=model.fields, missing_values=("NULL",)))


def test_a_column_that_is_compared_is_not_taken_for_the_truth():
    records, model = {"cluster": [1, 1, 2], "who": [1, 2, 2]}, one_field("exact", 1, "cluster")
    with pytest.raises(mg.InputError, match="both the truth and part of the model"):
        mg.evaluate_all_pairs(records, model)
    assert (
        mg.evaluate_all_pairs(records, Model(fields=model.fields, entity="who"), threshold=1).tp
        == 0
    )


def test_the_model_may_be_a_dictionary_but_not_a_table(people):
    assert load_model(tomllib.loads(MODEL.read_text())) == load_model(MODEL)
    with pytest.raises(mg.InputError, match="second table goes in `right`"):
        mg.evaluate_all_pairs(people, people)


def test_unlabelled_records_are_left_out_and_counted(people):
    people.loc[[0, 5], "entity"] = None
    with pytest.raises(mg.InputError, match="sample='subset'"):
        mg.evaluate_all_pairs(people, MODEL)
    result = mg.evaluate_all_pairs(people, MODEL, sample="subset", max_pairs=14 * 13 / 2)
    assert result.untidy["unlabelled_records"] == 2
    assert result.to_frame().equals(mg.evaluate_all_pairs(people.drop([0, 5]), MODEL).to_frame())


@pytest.mark.parametrize("rows", [0, 1])
def test_too_few_records_for_a_pair(people, rows):
    result = mg.evaluate_all_pairs(people.head(rows), MODEL)
    assert (result.sweep.total_pairs, result.tp, result.fp) == (0, 0, 0)


def test_true_pairs_keep_a_first_row_of_ids_and_can_be_closed(saved):
    listed = saved("true.csv", "r01,r02\nr03,r02\nr04,r05\n")
    with pytest.raises(mg.InputError, match="not transitively closed"):
        mg.evaluate_all_pairs(PEOPLE, MODEL, true_pairs=listed)
    result = mg.evaluate_all_pairs(PEOPLE, MODEL, true_pairs=listed, close_true_pairs=True)
    assert (result.sweep.total_matches, result.untidy["true_pairs_added"]) == (4, 1)
    with pytest.raises(mg.InputError, match="'r99'"):
        mg.evaluate_all_pairs(PEOPLE, MODEL, true_pairs=saved("other.csv", "r01,r99\n"))


def test_true_pairs_of_distinct_ids_may_come_in_either_order(people):
    listed = {"a": ["r01", "r04"], "b": ["r02", "r05"], "checked_by": ["x", "y"]}
    options = {"right": people[1::2], "true_pairs": listed, "label": "none"}
    for named in ({}, {"true_left": "a"}):
        with pytest.raises(mg.InputError, match="with true_left= and true_right="):
            mg.evaluate_all_pairs(people[::2], MODEL, **options, **named)
    result = mg.evaluate_all_pairs(people[::2], MODEL, **options, true_left="a", true_right="b")
    assert (result.tp, result.fn, result.duplicate_free) == (2, 0, True)


def test_a_label_tells_true_pairs_from_false_ones(command, saved):
    listed = saved("labelled.csv", "rec_id_l,rec_id_r,gold\nr01,r02,1\nr01,r09,0\n")
    arguments = ("allpairs", PEOPLE, "--model", MODEL, "--true-pairs", listed, "--json")
    assert "--label gold" in command(*arguments).stderr
    found = json.loads(command(*arguments, "--label", "gold").stdout)
    assert found["tp"] + found["fn"] == 1
    tuples = [("r01", "r02", 1), ("r01", "r09", 0)]
    result = mg.evaluate_all_pairs(PEOPLE, MODEL, true_pairs=tuples, label="label")
    assert result.sweep.total_matches == 1


def test_a_row_number_is_not_taken_for_the_id():
    records = {"id": [1, 2, 3], "rec_id": [3, 1, 2], "x": ["a", "a", "b"]}
    options = {"true_pairs": [(1, 2)], "threshold": 1}
    listed = {"true_pairs": {"a": [1], "b": [2]}}
    with pytest.raises(mg.InputError, match="id='rec_id' or id='id'"):
        mg.evaluate_all_pairs(records, one_field("exact", 1), **options | listed)
    for id, tp in (("id", 1), ("rec_id", 0)):
        assert mg.evaluate_all_pairs(records, one_field("exact", 1), id=id, **options).tp == tp


def test_advice_on_one_encoding_leaves_the_other_file_alone(command, saved, tmp_path):
    saved("a.csv", "entity,x\n1,Käthe\n2,Zoé\n", "latin-1")
    saved("b.csv", "entity,x\n1,Käthe\n2,Zoé\n", "utf-8-sig")
    saved("m.toml", '[[field]]\ncolumn="x"\ncompare="exact"\nlevels=[[1,1]]\ndisagree=0')
    for files in (["a.csv", "b.csv"], ["b.csv", "a.csv"]):
        arguments = ("allpairs", *files, "--model", "m.toml", "--threshold", 1, "--json")
        advice = re.search(r"--encoding a\.csv=[\w-]+", command(*arguments, cwd=tmp_path).stderr)
        assert json.loads(command(*arguments, *advice[0].split(), cwd=tmp_path).stdout)["tp"] == 2


def test_dates_before_1900_stay_apart(tmp_path):
    born = [date(1850, 3, 1), date(1850, 3, 1), date(1871, 7, 9), date(1899, 1, 2)]
    pd.DataFrame({"entity": [1, 1, 2, 3], "x": born}).to_excel(tmp_path / "p.xlsx", index=False)
    with pytest.raises(mg.InputError, match="1900"):
        mg.evaluate_all_pairs(tmp_path / "p.xlsx", one_field("exact", 1))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_row_order_file_size_and_threads_change_nothing(tmp_path, monkeypatch, suffix):
    records, model = mdc_like(3_000, rng=3)
    records = records.assign(id=range(len(records)))
    model = Model(fields=model.fields, blocking=model.blocking, id="id", entity="entity")
    expected = mg.evaluate_all_pairs(records, model).to_frame()
    both = records.merge(records, on="entity", suffixes=("_l", "_r"))
    true_pairs = both.loc[both["id_l"] < both["id_r"], ["id_l", "id_r"]]
    rng, path, connect = np.random.default_rng(1), tmp_path / f"records.{suffix}", database.connect
    for threads in (1, 4):
        monkeypatch.setattr(
            database,
            "connect",
            lambda folder, n=threads: connect(folder).execute(f"SET threads={n}"),
        )
        padded = records.sample(frac=1, random_state=rng)
        padded["padding"] = [rng.bytes(2_000).hex() for _ in range(len(records))]
        if suffix == "csv":
            padded.to_csv(path, index=False)
        else:
            padded.to_parquet(path, row_group_size=100)
        assert path.stat().st_size > 10**7
        for listed in (None, true_pairs.sample(frac=1, random_state=rng)):
            options = {"true_pairs": listed, "threads": threads, "missing": "unknown"}
            assert mg.evaluate_all_pairs(path, model, **options).to_frame().equals(expected)


def test_dblp_acm_unblocked(outside_data):
    folder = outside_data / "linkage/dblp-acm"
    names = ("DBLP2.csv", "ACM.csv", "DBLP-ACM_perfectMapping.csv")
    paths = [folder / name for name in names]
    result = mg.evaluate_all_pairs(
        paths[0],
        one_field("levenshtein", 0.755, "title"),
        right=paths[1],
        true_pairs=paths[2],
        encoding="latin-1",
        threshold=1,
    )
    dblp, acm, true = (pd.read_csv(path, encoding="latin-1", dtype=str) for path in paths)
    titles = (frame["title"].str.strip().tolist() for frame in (dblp, acm))
    similar = process.cdist(*titles, scorer=Levenshtein.normalized_similarity) >= 0.755
    rows, columns = (
        pd.Index(f["id"]).get_indexer(true.iloc[:, i]) for i, f in enumerate((dblp, acm))
    )
    tp = similar[rows, columns].sum()
    assert (result.tp, result.fp, result.fn) == (tp, similar.sum() - tp, 2_224 - tp)
    assert result.sweep.total_pairs == 2_616 * 2_294


def test_an_interrupt_drops_the_waiting_tasks():
    done = []

    def work(task):
        if task == 3:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.01)
        done.append(task)

    with pytest.raises(KeyboardInterrupt):
        list(on_threads(work, range(1000), 2))
    assert len(done) < 20


def test_it_runs_where_compiled_code_cannot_be_cached(matchgauge, tmp_path):
    package = shutil.copytree(
        Path(mg.__file__).parent,
        tmp_path / "matchgauge",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    # A file in the folder's place stops even an administrator from writing there.
    blocked = package / "allpairs/__pycache__"
    blocked.touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    records, model = mdc_like(300, rng=1)
    records.to_csv(tmp_path / "births.csv", index=False)
    arguments = ("allpairs", "births.csv", "--model", MDC_MODEL, "--json")
    done = matchgauge(*arguments, cwd=tmp_path, env=os.environ | places)
    assert done.stderr == ""
    assert json.loads(done.stdout)["tp"] == mg.evaluate_all_pairs(records, model).tp


def test_a_job_on_files_does_not_load_pandas():
    if duckdb.__version__.startswith("1."):
        pytest.skip("DuckDB 1 imports pandas to convert any constant in a query")
    script = (
        "import sys, matchgauge as mg; mg.evaluate_all_pairs(*sys.argv[1:]); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, PEOPLE, MODEL], text=True)
    assert "pandas" not in loaded.split()
