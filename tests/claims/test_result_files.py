import json
import os
import sys
from pathlib import Path

import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.running import working_copy

OURS_F = '[[claim]]\nid = "f"\npublished = "0.85"\nrow = "ours"\ncolumn = "f"\n'
RUN = f'command = [{json.dumps(sys.executable)}, "-S", "run.py"]\n'
WRITES = "open('out/m.csv', 'w').write('method,f\\nours,{}\\n')"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def computed(claims):
    return [each.computed for each in mg.verify_claims(claims).judgements.values()]


@pytest.mark.parametrize(
    ("name", "text", "address"),
    [
        ("m.csv", "method,f\nours,0.851\nrival,NA\n", 'row = "ours"\ncolumn = "f"'),
        ("m.csv", "method;f\nours;0,851\nrival;0,2\n", 'row = "Ours"'),
        ("m.csv", "f,p\n0.851,0.5\n", 'column = "f"'),
        ("m.csv", ",p,f\n0,0.5,0.851\n", 'column = "f"'),
        ("m.csv", '"","method","f"\n"1","ours",0.851\n"2","b",1\n', 'row = "ours"'),
        ("m.csv", "t,f\n0.50,0.851\n0.55,0.1\n", 'row = "0.5"'),
        ("m.csv", "id,f\n007,0.851\n7,0.1\n", 'row = "007"'),
        ("m.tsv", "set\tmethod\tf\na\tours\t0.1\nb\tours\t0.851\nb\tx\t1\n", 'row = ["b", "ours"]'),
        ("m.csv", ",f,f\n,mean,std\nm,,\nours,0.851,0.1\n", 'column = "f"'),
        ("m.json", '{"ours": {"f": 0.851, "p": NaN}}', 'value = "ours.f"'),
        ("m.json", '{"ours": {"f": [0.851], "p": 1}}', 'row = "ours"\ncolumn = "f"'),
        ("m.json", '{"at 0.5": {"f0.5": [0, 0.851]}}', 'value = "at 0.5.f0.5.1"'),
        ("m.json", '{"t": [{"m": "a", "f": 0.851}, {"m": "b"}]}', 'value = "t"\nrow = "a"'),
        ("m.json", '{"metrics": 0.851, "other": 1}', 'value = "metrics"'),
    ],
)
def test_a_value_is_found_in_each_kind_of_file(study, name, text, address):
    claim = f'[[claim]]\nid = "f"\npublished = "0.85"\nresults = "metrics"\n{address}'
    assert computed(study(claim, {name: text}, name)) == [0.851]


@pytest.mark.parametrize("index", [True, False])
def test_parquet_keeps_its_labels_and_single_precision(study, index):
    claims = study(OURS_F, {}, "m.parquet")
    frame = pd.DataFrame({"method": ["x", "ours"], "f": [0.1, 0.845]}).astype({"f": "float32"})
    (frame.set_index("method") if index else frame).to_parquet(claims.with_name("m.parquet"))
    assert computed(claims) == [0.845]


def test_labels_can_be_named(study):
    text = '"","f","method"\n"1",0.1,"rival"\n"2",0.851,"ours"\n'
    assert computed(study(f'labels = ["method"]\n{OURS_F}', {"out/m.csv": text})) == [0.851]


def test_a_command_gives_fresh_results_and_leaves_the_originals(study, command, tmp_path):
    script = f"import os\n{WRITES.format(0.7)}\nopen('link', 'w').write('x')\nos.remove('run.py')\n"
    script += "assert open('../data/a.txt').read() == 'a'\nopen('../data/a.txt', 'w').write('b')"
    files = {"run.py": script, "out/m.csv": "method,f\nours,0.85\n", "../data/a.txt": "a"}
    claims = study(RUN + OURS_F, files | {"../far.txt": "far"})
    claims.with_name("link").symlink_to(tmp_path / "far.txt")
    claims.with_name("loop").symlink_to(claims.parent / "loop")
    before = contents(tmp_path)
    done = command("verify", claims, "--json")
    assert (done.returncode, json.loads(done.stdout)[0]["computed"]) == (1, 0.7)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("pass", "did not write out/m.csv"),
        (WRITES.format(0.85) + "\nraise SystemExit('no licence')", "status 1\n  no licence"),
        ("import os; os.chdir(HERE)\n" + WRITES.format(0.1), "by a relative path"),
    ],
)
def test_a_stale_file_never_passes(study, command, tmp_path, script, cause):
    script = script.replace("HERE", repr(str(tmp_path / "my study")))
    claims = study(RUN + OURS_F, {"run.py": script, "out/m.csv": "method,f\nours,0.85\n"})
    done = command("verify", claims)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and "results 'metrics' (claim 'f')" in done.stderr


def test_a_file_that_the_run_rewrites_is_read_afresh_without_being_told(study):
    other = f'[results.other]\npath = "o.json"\n{RUN}'
    files = {"run.py": WRITES.format(0.7) + ";open('o.json', 'w').write('1')"}
    claims = study(f'{other}{OURS_F}results = "metrics"', files | {"out/m.csv": "m,f\nours,0.85"})
    os.utime(claims.parent / "out/m.csv", (0, 0))
    assert computed(claims) == [0.7]


def test_a_command_takes_parameters_and_runs_once_for_two_files(study, command, tmp_path):
    run = RUN.replace("]", ', "{seed}", "{a}"]') + "parameters.seed = 85\n"
    script = "import sys\nassert sys.argv[2] == '{a}'\nopen('o.json', 'x').write('1')\n"
    script += "open('out/m.csv', 'x').write(f'm,f\\nours,0.{sys.argv[1]}')"
    other = f'[results.other]\npath = "o.json"\n{run}'
    claims = study(f'{run}{other}{OURS_F}results = "metrics"', {"run.py": script})
    assert command("verify", claims, "--report", tmp_path / "r.html").returncode == 0
    assert "paper: 0.85 ✓" in (tmp_path / "r.html").read_text()
    assert command("verify", claims, "--set", "seed=10").returncode == 1


def test_a_notebook_writes_into_the_copy(project, tmp_path):
    cells = ["open('m.csv', 'w').write('method,f\\nours,0.7')"]
    made = '[results.m]\npath = "m.csv"\nnotebook = "analysis"\n'
    claims = project(cells, f'{made}{OURS_F}results = "m"', format=2)
    claims.with_name("m.csv").write_text("method,f\nours,0.85")
    before = contents(tmp_path)
    assert (computed(claims), contents(tmp_path)) == ([0.7], before)


def test_large_data_is_refused_until_it_is_read_only(study, command, monkeypatch):
    monkeypatch.setattr(working_copy, "MAX_BYTES", 10_000)
    script = "open('data/big').close(); open('env/big').close()\n" + WRITES.format(0.85)
    files = {"run.py": script, "env/pyvenv.cfg": ""}
    files |= dict.fromkeys(["data/big", "env/big"], "x" * 20_000)
    done = command("verify", study(RUN + OURS_F, files))
    assert done.returncode == 2 and 'read_only = ["data"]' in done.stderr
    assert computed(study(RUN + OURS_F, files, top='read_only = ["data"]')) == [0.85]
    claims = study(RUN + OURS_F, files, "data/big", 'read_only = ["data"]')
    assert "cannot be under `read_only`" in command("verify", claims).stderr
    assert Path(claims.parent, "data/big").exists()


@pytest.mark.parametrize(
    ("claims", "name", "text", "cause"),
    [
        (OURS_F, "m.csv", "method,f\nours,0.85\nours,0.1\n", "has 2 rows"),
        (OURS_F, "m.csv", "method,f,f\nours,0.85,0.1\n", "has 2 columns"),
        (OURS_F, "m.csv", "method,f\nours,high\n", "a number is needed"),
        (OURS_F, "m.csv", "method,f\n", "has no row"),
        (OURS_F, "m.csv", "", "is empty"),
        (OURS_F, "m.csv", "method,f\nou\0rs,1\n", "CSV in UTF-8 under one header"),
        (OURS_F, "m.parquet", "method,f\n", "not Parquet"),
        (OURS_F, "m.json", '{"ours": {"f": 0.1, "f": 0.85}}', "'f' is given twice"),
        (OURS_F, "m.json", '{"ours": ', "cannot be read as JSON"),
        (OURS_F + 'value = "a.b"', "m.json", '{"a.b": 1, "a": {"b": 2}}', "2 values at 'a.b'"),
        (OURS_F + 'value = "a.c"', "m.json", '{"a": {"b": 2}}', "nothing named 'a.c'"),
        (OURS_F + 'results = "x"', "m.json", "1", "must name a [results.NAME]"),
        ('command = ["no such program"]\n' + OURS_F, "m.json", "1", "not on the PATH"),
    ],
)
def test_a_wrong_file_names_the_claim_and_the_cause(study, command, claims, name, text, cause):
    done = command("verify", study(claims, {name: text}, name))
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and "claim 'f'" in done.stderr


@pytest.mark.parametrize(
    ("name", "text", "printed"),
    [
        ("m.csv", 'method,f,p\n"a ""b""",0.851,NA\nA b,0.5,1\n', ["0.85", "0.5", "1"]),
        ("é 1.json", '{"f": 0.851, "by": {"x": 2}}', ["0.85", "2"]),
        ("m.csv", "m,f\n" + "".join(f"r{i},{i}\n" for i in range(21)), ["p.csv"]),
    ],
)
def test_a_draft_checks_nothing_until_it_is_filled_in(command, tmp_path, name, text, printed):
    (tmp_path / name).write_text(text)
    (tmp_path / "p.csv").write_text(text)
    assert command("verify", "--init", name, cwd=tmp_path).returncode == 0
    draft = (claims := tmp_path / "claims.toml").read_text()
    assert "0.85" not in draft and command("verify", claims).returncode == 2
    assert "exists" in command("verify", "--init", name, cwd=tmp_path).stderr
    for value in printed:
        draft = draft.replace('published = ""', f'published = "{value}"', 1)
    claims.write_text(draft)
    assert command("verify", claims).returncode == 0


@pytest.mark.usefixtures("without_kernels")
def test_a_draft_from_a_notebook_that_was_never_run(project, command, tmp_path):
    cells = ["mg.record('x', 1.5); mg.record('t', {'a': 1.5})"]
    notebook, claims = project(cells, "").with_name("analysis.ipynb"), tmp_path / "new" / "c.toml"
    assert command("verify", claims, "--init", notebook).returncode == 0
    claims.write_text(claims.read_text().replace('published = ""', 'published = "1.5"'))
    assert list(mg.verify_claims(claims).judgements) == ["x", "t-a"]


def test_the_advice_on_a_file_outside_the_copy_works(study, command):
    script = "import pathlib\n(pathlib.Path.cwd().parent / 'raw/a').read_text()\n"
    files = {"run.py": script + WRITES.format(0.85), "../raw/a": ""}
    assert "under `inputs`" in command("verify", study(RUN + OURS_F, files)).stderr
    assert computed(study(f'{RUN}inputs = ["../raw"]\n{OURS_F}', files)) == [0.85]
