"""Varying parameters: how often each claim holds, and its spread."""

import csv
import json
import os
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import matchgauge as mg
from matchgauge.running.parameters import split_values

SCRIPT = """
import json, sys
seed, size = map(int, sys.argv[1:])
assert seed != 13, "unlucky"
rows = {"f": 0.85 if seed % 2 else 0.10, "sum": seed + size, f"at {size}": 1, "rises": seed < 3}
json.dump(rows, open("out.json", "w"))
"""
CLAIMS = f"""format = 2
results.stored.path = "stored.json"
[results.made]
path = "out.json"
command = [{json.dumps(sys.executable)}, "-S", "run.py", "{{seed}}", "{{size}}"]
parameters = {{ seed = 1, size = 10 }}
"""
for name, keys in {
    "f": 'results = "made"\nvalue = "f"\npublished = "0.85"',
    "sum": 'results = "made"\nvalue = "sum"\npublished = "< 22"',
    "at": 'results = "made"\nrow = "at 10"\npublished = "1"',
    "rises": 'results = "made"\nvalue = "rises"\nrule = "holds"',
    "erratum": 'results = "made"\nvalue = "f"\npublished = "0.99"\nexpect = "contradicted"',
    "old": 'results = "stored"\nvalue = "n"\npublished = "5"',
    "gone": 'needs = "the data"',
}.items():
    CLAIMS += f'[[claim]]\nid = "{name}"\n{keys}\n'
CLAIMS += '[[finding]]\nid = "good"\ntitle = "Good"\ntext = ""\nclaims = ["f"]\n'


@pytest.fixture
def claims(tmp_path):
    (tmp_path / "run.py").write_text(SCRIPT)
    (tmp_path / "stored.json").write_text('{"n": 5}')
    (tmp_path / "claims.toml").write_text(CLAIMS)
    return tmp_path / "claims.toml"


def test_a_grid_in_the_json_and_the_table(claims, command, tmp_path):
    out = tmp_path / "report"
    done = command(
        "verify", claims, "--vary=seed=1,2,3", "--vary=size=10,20", "--json", "--out", out
    )
    rows = {row["id"]: row for row in json.loads(done.stdout)}
    assert done.returncode == 1
    assert {name: (row["held"], row["runs"], row["failed"]) for name, row in rows.items()} == {
        "f": (4, 6, True),
        "sum": (4, 6, True),
        "at": (3, 6, True),
        "rises": (4, 6, True),
        "erratum": (0, 6, False),
        "old": (1, 1, False),
        "gone": (0, 0, False),
        "good": (4, 6, True),
    }
    assert [rows["f"][key] for key in ("computed", "lowest", "highest")] == [0.1, 0.1, 0.85]
    table = csv.DictReader((out / "sweep.csv").read_text().splitlines())
    sums = [(r["seed"], r["size"], r["computed"], r["held"]) for r in table if r["id"] == "sum"]
    grid = product((1, 2, 3), (10, 20))
    assert sums == [tuple(map(str, (a, b, a + b, a + b < 22))) for a, b in grid]
    assert not (tmp_path / "out.json").exists()


@pytest.mark.browser
def test_a_grid_in_the_page(claims, command, open_report, tmp_path):
    out = tmp_path / "report"
    command("verify", claims, "--vary=seed=1,2,3", "--vary=size=10,20", "--out", out)
    page = open_report(out / "index.html")
    first = page.locator("#sweep ~ details tbody tr").first.inner_text()
    assert first.split()[:8] == ["f", "0.85", "0.1000", "to", "0.8500", "reproduced", "in", "4,"]


def test_each_claim_is_in_one_group_and_the_output_opens_with_the_answer(claims):
    with claims.open("a") as file:
        file.write('[[claim]]\nid = "wrong"\nresults = "made"\nvalue = "sum"\npublished = "0"')
    audit = mg.verify_claims(claims, vary={"seed": [1, 2, 3]})
    assert {group: [j.claim.id for j in own] for group, own in audit.groups.items()} == {
        "changes": ["f", "rises", "good"],
        "fails": ["wrong"],
        "known": ["erratum"],
        "moves": ["sum"],
        "same": ["at"],
        "not varied": ["old", "gone"],
    }
    assert " ".join(str(audit).split()).startswith(
        "In 3 runs over seed, the verdict changes for 3 claims; only the value moves for 1 claim;"
        " 1 claim failed in every run; 1 claim disagreed in every run, as the claims file expects."
    )
    assert "computed" not in str(audit).lower()  # one of the results is only stored


@pytest.mark.parametrize(
    ("vary", "idle"),
    [
        ({"seed": [1, 2, 3]}, ["seed"]),
        ({"seed": [1, 2], "size": [10]}, ["seed"]),
        ({"seed": [1, 2], "size": [10, 11]}, ["seed"]),
        ({"seed": [2], "size": [10, 11]}, []),
    ],
)
def test_a_parameter_that_the_code_overwrites_is_said_to_have_no_effect(claims, vary, idle):
    claims.with_name("run.py").write_text(SCRIPT.replace("rows =", "seed = 1\nrows ="))
    audit = mg.verify_claims(claims, vary=vary)
    assert audit.without_effect == idle
    assert ("no result moved with seed" in audit.answer()) == bool(idle)
    assert "held" not in str(audit) and "no verdict changes" not in audit.answer()


def test_a_statement_that_stays_true_while_its_numbers_move_is_no_sign_of_no_effect(claims):
    rises = '[[claim]]\nid = "rises"\nresults = "made"\nvalue = "rises"\nrule = "holds"'
    claims.write_text(CLAIMS.partition("[[claim]]")[0] + rises)
    audit = mg.verify_claims(claims, vary={"seed": [1, 2]})
    assert audit.answer() == "In 2 runs over seed, no verdict changes."


def test_in_python_and_in_any_order(claims, tmp_path):
    audit = mg.verify_claims(claims, vary={"seed": np.array([3, 2, 1])})
    assert "f 0.85 0.1000 to 0.8500 reproduced in 2, contradicted in 1" in " ".join(
        str(audit).split()
    )
    assert "Failed in 1 of 3 runs. With seed = 2:" in audit.judgements["f"].reason
    assert audit.runs_frame().query("id == 'sum'")["computed"].tolist() == [13, 12, 11]
    other = mg.verify_claims(claims, vary={"seed": range(1, 4)})
    columns = ["id", "verdict", "held", "lowest", "highest"]
    assert other.to_frame()[columns].equals(audit.to_frame()[columns])
    mg.save_result(audit, tmp_path / "a.counts.npz")
    assert mg.load_result(tmp_path / "a.counts.npz").to_dict() == audit.to_dict()
    with pytest.raises(mg.InputError, match="needs a list"):
        mg.verify_claims(claims, vary={"seed": "12"})


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ("--vary seed=1,-1", 0, "no verdict changes; only the value moves for 1 claim;"),
        ("--set seed=2", 1, "FAILED f"),
        (
            "--vary seed=2",
            1,
            "In one run over seed, there is no other run to compare with; 2 claims failed",
        ),
        ("--vary seed=1,2 --set size=5", 0, "Not varied, or not judged"),
        ("--vary seed=1,13", 2, "With seed = 13: "),
        ("--vary seed=1,01", 2, "seed = 1 more than once"),
        ("--vary seed=1,x", 2, "'x' is not one"),
        ("--vary seed=1,,2", 2, "empty value"),
        ("--vary seed", 2, "--vary takes"),
        ("--vary sead=1,2", 2, "No parameter 'sead'"),
        ("--vary seed=1 --vary seed=2", 2, "twice"),
        ("--vary seed=1 --set seed=2", 2, "both set and varied"),
        (f"--vary seed={'1,' * 40}1 --vary size={'1,' * 40}1", 2, "1,681 runs"),
    ],
)
def test_the_exit_status(claims, command, options, status, said):
    done = command("verify", claims, *options.split())
    assert done.returncode == status and said in done.stdout + done.stderr


def test_notebooks_run_side_by_side_and_a_failure_ends_the_others(project, command, tmp_path):
    if os.cpu_count() < 2:
        pytest.skip("needs two cores")
    meeting = (
        f"import pathlib, time\nhere = pathlib.Path({str(tmp_path)!r})\n"
        "(here / f'met{seed}').touch()\n"
        "while len(list(here.glob('met*'))) < 2: time.sleep(0.05)\n"
        "time.sleep(900 * (seed == 3))\nmg.record('f', 0.85 / (4 - seed))"
    )
    claims = project([meeting], '[[claim]]\nid = "f"\npublished = "0.425"\nvalue = "f"')
    done = command("verify", claims, "--vary", "seed=1,2")  # a file of format 1
    assert done.returncode == 1 and "the verdict changes for 1 claim" in done.stdout
    done = command("verify", claims, "--vary", "seed=3,4", "--out", tmp_path / "out")
    assert done.returncode == 2 and "With seed = 4: analysis failed" in done.stderr
    assert (tmp_path / "out" / "analysis.failed.ipynb").exists()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1, 2", ["1", "2"]),
        ('[1,2],["a]", 3]', ["[1,2]", '["a]", 3]']),
        ('"a,b",O\'Hare,""', ["a,b", "O'Hare", ""]),
    ],
)
def test_values_are_split_at_the_outer_commas(text, values):
    assert split_values(text) == values


def test_a_stored_sweep_opens():
    audit = mg.load_result(Path(__file__).parents[1] / "project/released/2/varied.counts.npz")
    assert audit.runs_frame()["computed"].tolist() == [650 / 850, 650 / 900]
    assert audit.held("precision") == (1, 2)
