"""Exit status 1 means that a claim failed, and nothing else."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
import typer

from matchgauge import cli

EXAMPLES = Path(__file__).parents[2] / "data" / "examples"
LINKAGE = ("linkage", EXAMPLES / "pairs.csv", "--truth", EXAMPLES / "truth.csv")
COMMANDS = typer.main.get_command(cli.app).commands
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_repeated_option_is_refused(command, name):
    for option in COMMANDS[name].params:
        if option.param_type_name == "argument" or option.multiple:
            continue
        flag = option.opts[0]
        if option.is_flag and not option.secondary_opts:
            continue
        twice = [flag, *option.secondary_opts] if option.is_flag else [flag, "1", f"{flag}=2"]
        done = command(name, "a-file", *twice)
        assert done.returncode == 2
        assert flag in done.stderr
        assert "given 2 times" in done.stderr


def test_a_repeated_switch_or_a_value_like_a_flag_is_no_repeat(command):
    assert command(*LINKAGE, "--json", "--json").returncode == 0
    assert "given 2 times" not in command(*LINKAGE, "--score", "--truth").stderr


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (typer.Exit(1), 1, ""),
        (MemoryError(), 2, "Out of memory"),
        (pa.ArrowMemoryError("malloc of size 64 failed"), 2, "Out of memory"),
        (duckdb.OutOfMemoryException("Out of Memory Error: no block"), 2, "Out of memory"),
        (ImportError("libarrow.so: failed to map segment from shared object"), 2, "Out of memory"),
        (RuntimeError("can't start new thread"), 2, "Out of memory"),
        (OSError(28, "No space left on device"), 2, "No space"),
        (KeyError("surprise"), 3, "surprise"),
        (EOFError("cut short"), 3, "cut short"),
        (SystemExit(1), 3, "unexpected"),
        (SystemExit("gave up"), 3, "gave up"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_each_way_to_end_has_its_status(command, monkeypatch, error, status, words):
    def fail(_):
        raise error

    monkeypatch.setattr("matchgauge.claims.files.copy_bundled", fail)
    done = command("copy", "nowhere")
    assert done.returncode == status
    assert words in done.stderr


@pytest.mark.parametrize(
    ("options", "remedy"),
    [((), "Allow the process more memory."), (("--memory", "50GB"), "less than --memory 50GB")],
)
def test_a_lack_of_memory_has_a_remedy(command, monkeypatch, options, remedy):
    def fail(*_, **__):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("matchgauge.linkage.evaluate.evaluate_linkage", fail)
    done = command(*LINKAGE, *options)
    assert done.returncode == 2
    assert remedy in done.stderr


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_narrow_console_gets_the_result(matchgauge, command, tmp_path, encoding):
    systems = [shutil.copy(LINKAGE[1], tmp_path / name) for name in ("Łódź.csv", "b.csv")]
    arguments = ("linkage", *systems, *LINKAGE[2:])
    console = {"env": os.environ | {"PYTHONIOENCODING": encoding}, "encoding": encoding}
    done = matchgauge(*arguments, **console)
    assert (done.returncode, done.stderr) == (0, "")
    assert {"cp1252": "Lódz", "ascii": "Lodz"}[encoding] in done.stdout
    assert done.stdout.count("\n") == command(*arguments).stdout.count("\n")
    assert "Łódź" in json.loads(matchgauge(*arguments, "--json", **console).stdout)[0]["name"]


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], LINKAGE], ids=lambda a: a[0])
def test_a_closed_pipe_ends_quietly(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "matchgauge", *arguments]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_commands_that_do_not_load_report_no_failed_claim():
    script = "import sys; sys.modules['typer'] = None; from matchgauge.__main__ import run; run()"
    assert python(script).returncode == 2


def test_a_program_that_ran_ours_keeps_its_own_status_and_environment():
    done = python(
        "import os, runpy, sys\n"
        "before, sys.argv = dict(os.environ), ['matchgauge', '--version']\n"
        "try:\n"
        "    runpy.run_module('matchgauge', run_name='__main__')\n"
        "except SystemExit:\n"
        "    sys.exit(7 if os.environ == before else 8)"
    )
    assert done.returncode == 7


def test_ctrl_c_while_the_commands_load_ends_quietly():
    done = python(
        "import signal, sys\n"
        "def interrupt(event, details):\n"
        "    if event == 'import' and details[0] == 'typer':\n"
        "        signal.raise_signal(signal.SIGINT)\n"
        "sys.addaudithook(interrupt)\n"
        "from matchgauge.__main__ import run; run()"
    )
    assert (done.returncode, done.stderr) == (130, "")


@linux_only
@pytest.mark.parametrize("megabytes", [30, 100, 256, 350])
def test_low_memory_is_no_failed_claim(matchgauge, megabytes):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)

    assert matchgauge(*LINKAGE, preexec_fn=limit).returncode not in (0, 1)


def test_a_damaged_numba_cache_stops_no_run(tmp_path, monkeypatch):
    import numba

    from matchgauge.linkage.exact.compiling import compiled

    def double(x):
        return 2 * x

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert compiled(double)(21) == 42
    for pattern in ("*.nbc", "*.nbi"):
        [path] = tmp_path.rglob(pattern)
        whole = path.read_bytes()
        for damaged in (b"", whole[: len(whole) // 2]):
            path.write_bytes(damaged)
            assert compiled(double)(21) == 42
    path.unlink()
    path.mkdir()
    assert compiled(double)(21) == 42
