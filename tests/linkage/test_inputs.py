"""What the commands on records read without a question, and what they ask in one run."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.tables.database import workspace

PAIRS = "id_l,id_r,score\np,q,0.9\nr,t,0.8\n"
TRUTH = "id,entity,town\np,1,Au\nq,1,Au\nr,2,Au\ns,2,Au\nt,3,Au\n"
CLUSTERS = "id,cluster\np,1\nq,1\nr,2\ns,3\nt,2\n"
MODEL = '[[field]]\ncolumn = "town"\ncompare = "exact"\nlevels = [[1.0, 1.0]]\ndisagree = 0.0\n'
LINKAGE = "linkage pairs.csv --truth truth.csv --threshold 0.5"
CLUSTERING = "clusters found.csv --truth truth.csv"
ALL_PAIRS = "allpairs truth.csv --model m.toml --threshold 1"
SAVED = Path(__file__).parents[1] / "tables" / "saved"


@pytest.fixture
def run(command, tmp_path):
    def run(line, encoding="utf-8", **files):
        (tmp_path / "m.toml").write_text(MODEL)
        for name, text in ({"pairs": PAIRS, "truth": TRUTH, "found": CLUSTERS} | files).items():
            (tmp_path / f"{name}.csv").write_text(text, encoding=encoding)
        return command(*shlex.split(line), cwd=tmp_path)

    return run


def counts(done):
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    return [found.get("pairwise", found)[name] for name in ("tp", "fp", "fn")]


@pytest.mark.parametrize(
    ("line", "expected"), [(LINKAGE, [1, 1, 1]), (CLUSTERING, [1, 1, 1]), (ALL_PAIRS, [2, 8, 0])]
)
def test_unicode_text_under_a_title(run, line, expected):
    files = {"pairs": PAIRS, "truth": TRUTH, "found": CLUSTERS}
    saved = {n: "Saved in May\n" + t.replace(",", "\t").replace(".", ",") for n, t in files.items()}
    assert counts(run(f"{line} --json", "utf-16", **saved)) == expected


def test_a_header_is_also_known_by_the_options(run):
    pairs = "Scored pairs,,\n" + PAIRS.replace("id_l,id_r,score", "a,b,sim")
    assert counts(run(f"{LINKAGE} --left a --right b --score sim --json", pairs=pairs)) == [1, 1, 1]


@pytest.mark.parametrize("line", [LINKAGE, CLUSTERING])
def test_all_encodings_are_asked_for_at_once(run, line):
    files = {"pairs": PAIRS, "truth": TRUTH, "found": CLUSTERS}
    files = {name: text.replace("q,", "é,") for name, text in files.items()}
    advice = re.findall(r"--encoding \S+", run(line, "cp1252", **files).stderr)
    assert counts(run(f"{line} {' '.join(advice)} --json", "cp1252", **files)) == [1, 1, 1]


@pytest.mark.parametrize(
    ("line", "markers"),
    [(LINKAGE, {"NA", "-"}), (CLUSTERING, {"NA", "-", "null"}), (ALL_PAIRS, {"NA", "-", "n/a"})],
)
def test_all_markers_are_asked_about_at_once(run, line, markers):
    files = {"truth": TRUTH + "u,NA,n/a\nv,-,Au\n", "found": CLUSTERS + "u,null\nv,9\n"}
    asked = run(line, **files)
    assert set(re.findall(r"--not-missing (\S+)", asked.stderr)) == markers
    answers = " ".join(f"--not-missing {marker}" for marker in markers)
    assert run(f"{line} {answers}", **files).returncode == 0


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        (LINKAGE, ["--left", "--id", "--entity"]),
        (CLUSTERING, ["--id", "--entity", "--cluster"]),
        (ALL_PAIRS, ["'town'", "`entity`"]),
    ],
)
def test_all_missing_roles_are_asked_for_at_once(run, line, wanted):
    asked = run(line, pairs="a,b,score\np,q,1\n", truth="key,who\np,1\n", found="id,group\np,1\n")
    assert asked.returncode == 2
    assert [option for option in wanted if option not in asked.stderr] == []


@pytest.mark.parametrize("ending", ["ods", "xlsx"])
def test_error_cells_and_rounded_labels(ending):
    pairs, truth = [("a", "b")], SAVED / f"records.{ending}"
    with pytest.raises(mg.InputError, match=r"(?s)'#DIV/0!'.*'#N/A'"):
        mg.evaluate_linkage(pairs, truth, entity="lookup")
    with pytest.raises(mg.InputError, match="may have been rounded"):
        mg.evaluate_linkage(pairs, truth, entity="card")


def test_zinggs_training_labels_are_no_truth():
    found = {"id": [1, 2, 3, 4], "z_cluster": [0, 0, 1, 2]}
    shown = {"id": [1, 2, 3, 4], "z_cluster": [7, 7, 8, 8], "z_isMatch": [1, 1, 0, 0]}
    with pytest.raises(mg.InputError, match="training labels"):
        mg.evaluate_clusters(found, shown, entity="z_cluster")
    assert mg.evaluate_clusters(found, shown | {"entity": [1, 1, 2, 3]}).pairwise.recall == 1


@pytest.mark.parametrize(("kind", "ids"), [("U8", [*"pqrs"]), ("i4", [1, 2, 3, 4])])
def test_what_dedupes_join_returns_under_each_constraint(kind, ids):
    p, q, r, s = ids
    scored = np.array([((p, q), 0.9), ((r, q), 0.7)], [("pairs", kind, 2), ("score", "f4")])
    truth = {"id": [p, q, r, s], "entity": [1, 1, 2, 2]}
    one_to_one = [((a, b), score) for (a, b), score in scored]
    for links in (one_to_one, list(scored), {"a": list(scored)}):
        result = mg.evaluate_linkage(links, truth, threshold=0.7)
        [result] = result if isinstance(links, dict) else [result]
        assert (result.tp, result.fp, result.fn) == (1, 1, 1)


def test_an_accent_is_the_same_however_it_is_encoded(tmp_path):
    both = [normalize(form, "Orléans") for form in ("NFC", "NFD")]
    truth = pd.DataFrame({"id": [*"pqr"], "entity": [*both, "x"], "town": [*both, None]})
    result = mg.evaluate_linkage([("p", "q")], truth, by="town")
    assert [(group.group, group.tp) for group in result.groups] == [(both[0], 1), ("(missing)", 0)]
    assert mg.evaluate_clusters([1, 1, 2], [*both, "x"]).pairwise.precision == 1
    (tmp_path / "m.toml").write_text(MODEL)
    assert mg.evaluate_all_pairs(truth, model=tmp_path / "m.toml", threshold=1).tp == 1


def test_memory_advice_points_the_way_that_helps():
    with pytest.raises(mg.InputError, match=r"sooner with memory='9\dMB'"), workspace("190MB"):
        raise MemoryError
    with pytest.raises(mg.InputError, match="Raise memory="), workspace("1MB") as connection:
        connection.sql("SELECT list(i) FROM range(5000000) t(i)").fetchall()


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_under_a_cap_most_of_the_address_space_is_left_for_the_work(tmp_path):
    (tmp_path / "pairs.csv").write_text(PAIRS)
    (tmp_path / "truth.csv").write_text(TRUTH)
    script = (
        "from matchgauge.address_space import room_under_cap, spare_address_space\n"
        "spare_address_space()\n"
        "import matchgauge as mg\n"
        "mg.evaluate_linkage('pairs.csv', 'truth.csv')\n"
        "print(room_under_cap())"
    )
    capped = ["sh", "-c", 'ulimit -v 2000000 && exec "$@"', "sh", sys.executable, "-c", script]
    assert int(subprocess.check_output(capped, cwd=tmp_path)) > 10**9
