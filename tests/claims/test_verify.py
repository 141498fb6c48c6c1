import csv
import json
import os
import shutil

import pytest

import matchgauge as mg
from matchgauge.bundled import DATA
from matchgauge.claims.judging import judge_runs
from matchgauge.claims.runs import run_sources
from matchgauge.running.notebooks import outputs_of, read_notebook, records_of

X_IS_ONE = '[[claim]]\nid = "c1"\npublished = "1"\nvalue = "x"\n'


def test_the_worked_example_passes_and_one_changed_digit_fails(command, tmp_path, request):
    claims = shutil.copytree(DATA / "examples" / "claims", tmp_path / "example") / "claims.toml"
    assert len(claims.read_text().splitlines()) == 10
    passed = command("verify", claims, "--json")
    [verdict] = json.loads(passed.stdout)
    assert (passed.returncode, passed.stderr) == (0, "")
    assert (verdict["verdict"], verdict["computed"]) == ("reproduced", 13 / 18)

    request.getfixturevalue("without_kernels")
    claims.write_text(claims.read_text().replace("72.222", "72.223"))
    failed = command("verify", claims)
    assert failed.returncode == 1
    assert "FAILED precision: contradicted" in failed.stdout


def test_tables_figures_and_inputs_are_saved_and_the_notebook_reruns(
    project, command, rerun, tmp_path
):
    cells = [
        "import numpy as np, pandas as pd, matplotlib.pyplot as plt",
        "total = pd.read_csv('../data.csv').n.sum()\nmg.record('x', total)",
        "index = pd.MultiIndex.from_tuples([('a', 10), ('=1+1', 20)], names=['run', 'share'])\n"
        "table = pd.DataFrame({'n': [2**53 + 1, 2], 'p': [np.nan, 1 / 3]}, index=index)\n"
        "mg.record('table', table)",
        "plt.plot([1, 2])\nmg.record('curve', plt.gca())",
        "mg.record('facts', {'rises': np.True_, 'range': np.float32([0.2, 0.3])})",
        "{}['gone']  # may raise",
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
    done = command("verify", claims, "--out", out, "--json", "--set", "seed=1")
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
    assert "<pre>KeyError: " in (out / "index.html").read_text("utf-8")

    saved = out / "executed" / "my paper" / "analysis.ipynb"
    assert str(tmp_path) not in saved.read_text() + (out / "index.html").read_text()
    (tmp_path / "data.csv").unlink()
    assert records_of(rerun(saved)) == records_of(read_notebook(saved))


def test_parameters_reach_the_notebook_exactly(project):
    text = '007 "quoted" \\ {x} $5 Győr\n'
    typed_and_meant = {
        "g": ("[[1,2],[3,5]]", [[1, 2], [3, 5]]),
        "d": ("""{"a,b": [None, true, -0.5], 'c': {}}""", {"a,b": [None, True, -0.5], "c": {}}),
        "words": ('["a,b", "007"]', ["a,b", "007"]),
        "big": (str(2**70 + 1), 2**70 + 1),
        "flag": ("false", False),
        "limit": ("-inf", float("-inf")),
    }
    typed, meant = zip(*typed_and_meant.values(), strict=True)
    claims = project(
        ["mg.record('x', repr((g, d, words, big, flag, limit, text)))"],
        X_IS_ONE,
        parameters="g, d, words, big, flag, limit = [[0]], {}, ['a'], 0, True, 0.5\ntext: str = ''",
        notebook=f"parameters = {{ text = {json.dumps(text)} }}",
    )
    runs = run_sources([mg.load_claims(claims)], dict(zip(typed_and_meant, typed, strict=True)))
    assert runs["analysis"].records["x"].data == repr((*meant, text))


@pytest.mark.usefixtures("without_kernels")
def test_a_changed_parameter_stops_the_judging_and_the_marks(project, command, tmp_path):
    claims = project(["mg.record('x', seed, paper=mg.load_claims('claims.toml'))"], X_IS_ONE)
    done = command("verify", claims, "--set", "seed=2", "--json", "--out", tmp_path / "out")
    assert (done.returncode, json.loads(done.stdout)[0]["verdict"]) == (0, "not judged")
    assert "seed = 2" in done.stderr
    for name in ("index.html", "executed/analysis.ipynb"):
        shown = (tmp_path / "out" / name).read_text("utf-8")
        assert "paper: 1 (other inputs)" in shown and "✗" not in shown


def test_a_notebook_sees_by_itself_that_its_inputs_were_changed(project, rerun):
    cells = [
        "paper = mg.load_claims('claims.toml', globals())\nmg.record('x', 1, paper=paper)",
        "mg.record('x', 2, paper=paper)",
        "sizes = (1, 3)\nmg.record('x', 2, paper=paper)",
    ]
    claims = project(
        cells, X_IS_ONE, parameters="sizes = (1, 2)", notebook="parameters.sizes = [1, 2]"
    )
    shown = [out.data["text/html"] for out in outputs_of(rerun(claims.with_name("analysis.ipynb")))]
    notes = [html.split("<small>paper: 1 ")[1].split("</small>")[0] for html in shown]
    assert notes == ["✓ to its digits", "✗ to its digits", "(other inputs)"]


@pytest.mark.usefixtures("without_kernels")
def test_a_claim_that_fits_no_record_is_no_verdict(project):
    cells = ["mg.record('y', 1); mg.record('t', {'a': 1, 'b': 2})"]
    runs = run_sources([mg.load_claims(project(cells, X_IS_ONE))], {})
    for claims, message in [
        (X_IS_ONE, "claim 'c1': analysis.ipynb recorded nothing named 'x'"),
        (X_IS_ONE.replace('"x"', '"t"'), "claim 'c1': table 't' has no row"),
        (X_IS_ONE.replace('"x"', '"y"') + 'row = "a"', "single value"),
        (X_IS_ONE.replace('"x"', '"y"') + 'figure = "t"', "'t' is not a figure"),
    ]:
        with pytest.raises(mg.InputError, match=message):
            judge_runs([mg.load_claims(project(cells, claims))], runs)


@pytest.mark.parametrize(
    ("cell", "notebook", "options", "message"),
    [
        ("mg.record('x', 1); mg.record('x', 2)", "", [], "recorded twice"),
        ("", "parameters = { sead = 1 }", [], "'sead' is not assigned"),
        ("", 'inputs = ["gone.csv"]', [], "gone.csv is not a file"),
        ("", "parameters = { seed = 2021-01-01 }", [], "cannot pass a date"),
        ("", "", ["--set", "sead=1"], "No parameter 'sead'; there are: seed"),
        ("", "", ["--set", "seed=x"], "seed takes a value like its default"),
        ("", "", ["--set", "seed"], "KEY=VALUE"),
        ("", "", ["--set", "seed=2", "--set", "seed=3"], "sets seed twice"),
        ("", "", ["--report", "claims.toml"], "end claims.toml in .html"),
    ],
)
@pytest.mark.usefixtures("without_kernels")
def test_bad_input_exits_2_in_a_line(project, command, cell, notebook, options, message):
    done = command("verify", project([cell], X_IS_ONE, notebook=notebook), *options)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr


def test_a_notebook_that_was_run_before_keeps_its_parameters_but_not_its_outputs(project, rerun):
    cells = ["if seed == 1: mg.record('y', 1)", "mg.record('x', n)"]
    claims = project(cells, X_IS_ONE, parameters="seed = 1\nn = 0", notebook="parameters.seed = 2")
    path = claims.with_name("analysis.ipynb")
    path.write_text(json.dumps(rerun(path, n=1)))
    run = run_sources([mg.load_claims(claims)], {})["analysis"]
    assert run.in_effect == {"seed": 2, "n": 1}
    assert {name: record.data for name, record in run.records.items()} == {"x": 1}


@pytest.mark.usefixtures("without_kernels")
def test_an_output_folder_loses_our_stale_files_and_none_of_the_users(project, command, tmp_path):
    claims = project(["mg.record('x', 1); mg.record(f't{seed}', {'a': 1})"], X_IS_ONE)
    tables = tmp_path / "tables"
    tables.mkdir()
    (tables / "t3.csv").write_text("mine")
    runs = [
        command("verify", claims, "--out", tmp_path / "new" / "..", f"--set=seed={n}")
        for n in (1, 2, 3)
    ]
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
    cell = "import os; os.system('echo x'); mg.record('x', int(os.getenv('MPLBACKEND') != 'Agg'))"
    claims = project([cell], X_IS_ONE)
    (deep := tmp_path / ("long" * 30)).mkdir()
    env = os.environ | {
        "TMPDIR": str(deep),
        "JUPYTER_PATH": str(tmp_path / "jupyter"),
        "MPLBACKEND": "Agg",
    }
    done = matchgauge("verify", claims, "--json", env=env)
    assert (done.returncode, json.loads(done.stdout)[0]["verdict"]) == (0, "reproduced")


@pytest.mark.parametrize("way", ["new/../my paper", "link"])
def test_no_output_goes_over_an_input(way, project, command, tmp_path):
    claims = project([], X_IS_ONE, notebook='inputs = ["page.html"]')
    (tmp_path / "link").symlink_to(claims.parent)
    (declared := claims.with_name("page.html")).write_text("mine")
    done = command("verify", claims, "--report", tmp_path / way / "page.html")
    assert (done.returncode, declared.read_text()) == (2, "mine")
    assert "is an input" in done.stderr


def test_copies_go_neither_over_edits_nor_into_the_originals(command, tmp_path):
    assert command("copy", tmp_path).returncode == 0
    (edited := tmp_path / "data" / "christen-goiser.toml").write_text("mine")
    (tmp_path / "link").symlink_to(DATA)
    for folder, cause in (("new/..", "may hold your edits"), ("link/new", "is an input")):
        done = command("copy", tmp_path / folder)
        assert done.returncode == 2 and cause in done.stderr
    assert edited.read_text() == "mine" and not (DATA / "new").exists()


def test_figures_are_refused_with_a_sweep(command, tmp_path):
    done = command("reproduce", "--vary=seed=1,2", "--figures=figures", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "--figures or --vary, not both" in done.stderr
