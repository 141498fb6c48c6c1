import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from matchgauge.running.notebooks import read_notebook, records_of

X_IS_ONE = '[[claim]]\nid = "c1"\npublished = "1"\nvalue = "x"\n'
WAITS_IF_SEED_IS_2 = """
import os, pathlib, subprocess, time
os.chdir({!r})
if seed == 2:
    child = subprocess.Popen(["sleep", "90"])
    pathlib.Path("pid.tmp").write_text(f"{{os.getpid()}} {{child.pid}}")
    os.rename("pid.tmp", "kernel.pid")
    time.sleep(120)
mg.record("x", 1)
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


def start(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", "matchgauge", *map(str, arguments)], **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero"),
        ("import os; os._exit(1)", "kernel died"),
        ("raise SystemExit(0)", "exited before its end"),
        ("import pylab; mg.record('f', pylab.gcf())", "is empty"),
    ],
)
def test_a_failing_cell_is_named_and_the_notebook_kept(project, command, tmp_path, cell, cause):
    claims = project(["mg.record('x', 1)", cell, "mg.record('y', 2)"], X_IS_ONE)
    done = command("verify", claims, "--out", tmp_path / "out")
    kept = tmp_path / "out" / "analysis.failed.ipynb"
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 3)
    for part in (f"analysis failed in cell 4 ({cell})", cause, str(kept)):
        assert part in done.stderr
    assert list(records_of(read_notebook(kept))) == ["x"]
    assert len(read_notebook(kept).cells) == 5
    assert not (tmp_path / "out" / "index.html").exists()


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_killed_run_leaves_the_outputs_whole_and_no_kernel(project, tmp_path, name):
    claims, out = project([WAITS_IF_SEED_IS_2.format(str(tmp_path))], X_IS_ONE), tmp_path / "out"
    out.mkdir()
    (out / "index.html").write_text('<footer id="provenance">An earlier report</footer>')
    (out / ".matchgauge-files").write_text('["index.html"]')
    before, pid_file = contents(out), tmp_path / "kernel.pid"
    run = start("verify", claims, "--out", out, "--set", "seed=2", stderr=subprocess.PIPE)
    assert eventually(pid_file.exists)
    run.send_signal(getattr(signal, name))
    assert b"Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode not in (0, 1)
    kernel, its_child = map(int, pid_file.read_text().split())
    assert eventually(lambda: has_ended(kernel))
    if name == "SIGKILL":
        os.kill(its_child, signal.SIGKILL)
    assert eventually(lambda: has_ended(its_child))
    assert contents(out) == before


def test_a_kernel_that_cannot_start_is_explained(project, command, monkeypatch, tmp_path):
    (tmp_path / "ipykernel_launcher.py").write_text("raise MemoryError('no room')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = command("verify", project([], X_IS_ONE))
    message = "matchgauge: analysis: the kernel did not start: MemoryError: no room\n"
    assert (done.returncode, done.stderr) == (2, message)


def test_a_notebook_refuses_its_parameters_in_one_line(project, command, tmp_path):
    claims = project(["raise mg.InputError(f'seed = {seed} is too large.')"], X_IS_ONE)
    done = command("verify", claims, "--set", "seed=9", "--out", tmp_path / "out")
    assert (done.returncode, done.stderr) == (2, "matchgauge: analysis: seed = 9 is too large.\n")
    assert not (tmp_path / "out").exists()


def test_a_failed_notebook_is_not_kept_over_an_input(project, command):
    claims = project(["1 / 0"], X_IS_ONE, notebook='inputs = ["analysis.failed.ipynb"]')
    (declared := claims.with_name("analysis.failed.ipynb")).write_text("mine")
    done = command("verify", claims, "--out", claims.parent)
    assert (done.returncode, declared.read_text()) == (2, "mine")
    assert "ZeroDivisionError" in done.stderr and "not kept" in done.stderr


def test_two_runs_at_once_do_not_disturb_each_other(project, tmp_path):
    meeting = (
        "import pathlib, time\npathlib.Path(f'here{seed}').touch()\n"
        "while len(list(pathlib.Path().glob('here*'))) < 2: time.sleep(0.05)\nmg.record('x', seed)"
    )
    claims = project([f"import os; os.chdir({str(tmp_path)!r})", meeting], X_IS_ONE)
    runs = [
        start("verify", claims, "--set", f"seed={n}", "--out", tmp_path / f"{n}") for n in (2, 3)
    ]
    assert [run.wait(120) for run in runs] == [0, 0]
    for n in (2, 3):
        assert json.loads((tmp_path / f"{n}" / "claims.json").read_text())[0]["computed"] == n


@posix_only
def test_progress_shows_on_a_terminal(project):
    screen, terminal = os.openpty()
    claims = project(["mg.record('x', 1)"], X_IS_ONE)
    env = os.environ | {"TERM": "xterm"}
    run = start("verify", claims, "--json", stderr=terminal, stdout=subprocess.PIPE, env=env)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert b"Running notebooks" in shown
    assert json.loads(run.communicate()[0])[0]["verdict"] == "reproduced"


@posix_only
def test_an_interrupt_ends_a_command_and_removes_the_copy(tmp_path):
    (study := tmp_path / "study").mkdir()
    (scratch := tmp_path / "scratch").mkdir()
    shell = json.dumps(
        ["sh", "-c", 'sleep 90 & echo $! >"$0.tmp"; mv "$0.tmp" "$0"; wait', str(tmp_path / "pid")]
    )
    claim = X_IS_ONE.replace('value = "x"\n', "")
    (study / "c.toml").write_text(
        f'format = 2\n[results.m]\npath = "m.json"\ncommand = {shell}\n{claim}'
    )
    run = start("verify", study / "c.toml", env=os.environ | {"TMPDIR": str(scratch)})
    assert eventually((tmp_path / "pid").exists)
    run.terminate()
    assert run.wait(60) not in (0, 1)
    assert eventually(lambda: has_ended(int((tmp_path / "pid").read_text())))
    assert list(scratch.iterdir()) == []
