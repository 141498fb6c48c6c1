import csv
import json
import os
import shutil

import pytest

import matchgauge as mg
from matchgauge.bundled import DATA
from matchgauge.research.execution import Job, execute
from matchgauge.research.notebooks import read_notebook, records_of

X_IS_ONE = '[[claim]]\nid = "c1"\npublished = "1"\nvalue = "x"\n'


def test_the_worked_example_passes_and_one_changed_digit_fails(matchgauge, tmp_path):
    claims = shutil.copytree(DATA / "examples" / "claims", tmp_path / "example") / "claims.toml"
    assert len(claims.read_text().splitlines()) == 10
    passed = matchgauge("verify", claims, "--json")
    [verdict] = json.loads(passed.stdout)
    assert (passed.returncode, passed.stderr) == (0, "")
    assert (verdict["verdict"], verdict["computed"]) == ("reproduced", 13 / 18)

    claims.write_text(claims.read_text().replace("72.222", "72.223"))
    failed = matchgauge("verify", claims)
    assert failed.returncode == 1
    assert "FAILED precision: contradicted" in failed.stdout


def test_tables_figures_and_inputs_are_saved_and_the_notebook_reruns(project, matchgauge, tmp_path):
    cells = [
        "import numpy as np, pandas as pd, matplotlib.pyplot as plt",
        "total = pd.read_csv('../data.csv').n.sum()\nmg.record('x', total)",
        "index = pd.MultiIndex.from_tuples([('a', 10), ('=1+1', 20)], names=['run', 'share'])\n"
        "table = pd.DataFrame({'n': [2**53 + 1, 2], 'p': [np.nan, 1 / 3]}, index=index)\n"
        "mg.record('table', table)",
        "plt.plot([1, 2])\nmg.record('curve', plt.gca())",
        "mg.record('facts', {'rises': np.True_, 'range': np.float32([0.2, 0.3])})",
        "import os; os.system('echo noise')",
    ]
    claims = project(
        cells,
        X_IS_ONE
        + 'figure = "curve"\n'
        + '[[claim]]\nid = "c2"\npublished = "9,007,199,254,740,993"\nvalue = "table"\n'
        + 'row = ["a", "10"]\ncolumn = "n"\n'
        + '[[claim]]\nid = "c3"\nrule = "holds"\nvalue = "facts"\nrow = "rises"\n'
        + '[[claim]]\nid = "c4"\nrule = "within"\npublished = "20%"\n'
        + 'value = "facts"\nrow = "range"\n'
        + '[[claim]]\nid = "c5"\nneeds = "the survey"\nexpect = "not checkable"\n',
        notebook='inputs = ["../data.csv"]',
    )
    (tmp_path / "data.csv").write_text("n\n1\n")
    out = tmp_path / "out {0} [1]"
    done = matchgauge("verify", claims, "--out", out, "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads((out / "claims.json").read_text())
    assert [row["verdict"] for row in json.loads(done.stdout)] == ["reproduced"] * 4 + [
        "not checkable"
    ]
    assert list(csv.reader((out / "tables" / "table.csv").read_text().splitlines())) == [
        ["run", "share", "n", "p"],
        ["a", "10", "9007199254740993", ""],
        ["'=1+1", "20", "2", repr(1 / 3)],
    ]
    assert (out / "figures" / "curve.png").read_bytes().startswith(b"\x89PNG")

    saved = out / "executed" / "my paper" / "analysis.ipynb"
    assert str(tmp_path) not in saved.read_text() + (out / "index.html").read_text()
    (tmp_path / "data.csv").unlink()
    [again] = execute([Job("again", read_notebook(saved), saved.parent, {})])
    assert records_of(again) == records_of(read_notebook(saved))


def test_parameters_reach_the_notebook_exactly(project):
    text = '007 "quoted" \\ {x} $5 Győr\n'
    claims = project(
        ["mg.record('x', seed); mg.record('text', text)"],
        X_IS_ONE,
        parameters="seed = 0\ntext: str = ''",
        notebook=f"parameters = {{ seed = 1, text = {json.dumps(text)} }}",
    )
    audit = mg.verify_claims(claims)
    assert audit.counts == {"reproduced": 1}
    assert audit.runs["analysis"].records["text"].data == text


@pytest.mark.parametrize(
    ("setting", "verdict"), [("seed=2", "not judged"), ("seed=1", "reproduced")]
)
def test_only_a_changed_parameter_stops_the_judging(project, matchgauge, setting, verdict):
    done = matchgauge(
        "verify", project(["mg.record('x', seed)"], X_IS_ONE), "--set", setting, "--json"
    )
    assert (done.returncode, json.loads(done.stdout)[0]["verdict"]) == (0, verdict)
    assert ("seed = 2" in done.stderr) == (verdict == "not judged")


@pytest.mark.parametrize(
    ("cell", "notebook", "options", "message"),
    [
        ("mg.record('y', 1)", "", [], "claim 'c1': analysis.ipynb recorded nothing named 'x'"),
        ("mg.record('x', {'a': 1, 'b': 2})", "", [], "claim 'c1': table 'x' has no row"),
        ("mg.record('x', 1); mg.record('x', 2)", "", [], "recorded twice"),
        ("", "parameters = { sead = 1 }", [], "'sead' is not assigned"),
        ("", 'inputs = ["gone.csv"]', [], "gone.csv is not a file"),
        ("", "parameters = { seed = 2021-01-01 }", [], "cannot pass a date"),
        ("", "", ["--set", "sead=1"], "No parameter 'sead'; there are: seed"),
        ("", "", ["--set", "seed=x"], "seed takes a value like its default"),
        ("", "", ["--set", "seed"], "KEY=VALUE"),
        ("", "", ["--report", "claims.toml"], "end claims.toml in .html"),
    ],
)
def test_bad_input_exits_2_in_a_line(project, matchgauge, cell, notebook, options, message):
    done = matchgauge("verify", project([cell], X_IS_ONE, notebook=notebook), *options)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr


def test_a_notebook_that_was_run_before_keeps_its_parameters_but_not_its_outputs(project):
    cells = ["if seed == 1: mg.record('y', 1)", "mg.record('x', n)"]
    claims = project(cells, X_IS_ONE, parameters="seed = 1\nn = 0", notebook="parameters.seed = 2")
    path = claims.with_name("analysis.ipynb")
    [executed] = execute([Job("first", read_notebook(path), path.parent, {"n": 1})])
    path.write_text(json.dumps(executed))
    run = mg.verify_claims(claims).runs["analysis"]
    assert run.plan.parameters == {"seed": 2, "n": 1}
    assert {name: record.data for name, record in run.records.items()} == {"x": 1}


def test_an_output_folder_loses_our_stale_files_and_none_of_the_users(
    project, matchgauge, tmp_path
):
    claims = project(["mg.record('x', 1); mg.record(f't{seed}', {'a': 1})"], X_IS_ONE)
    tables = tmp_path / "tables"
    tables.mkdir()
    (tables / "t3.csv").write_text("mine")
    runs = [matchgauge("verify", claims, "--out", tmp_path, f"--set=seed={n}") for n in (1, 2, 3)]
    assert [run.returncode for run in runs] == [0, 0, 2]
    assert "t3.csv is not from an earlier run" in runs[2].stderr
    assert sorted(path.name for path in tables.iterdir()) == ["t2.csv", "t3.csv"]
    assert (tables / "t3.csv").read_text() == "mine"


def test_the_users_kernels_backend_and_tmpdir_do_no_harm(project, matchgauge, tmp_path):
    stale = tmp_path / "jupyter" / "kernels" / "python3"
    stale.mkdir(parents=True)
    (stale / "kernel.json").write_text(
        '{"argv": ["gone"], "display_name": "", "language": "python"}'
    )
    claims = project(["import os; mg.record('x', int(os.getenv('MPLBACKEND') != 'Agg'))"], X_IS_ONE)
    (deep := tmp_path / ("long" * 30)).mkdir()
    env = os.environ | {
        "TMPDIR": str(deep),
        "JUPYTER_PATH": str(tmp_path / "jupyter"),
        "MPLBACKEND": "Agg",
    }
    assert matchgauge("verify", claims, env=env).returncode == 0
