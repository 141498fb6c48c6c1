"""The kernels that run notebooks: ours, and a notebook's own."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

import matchgauge as mg
from matchgauge.bundled import EXAMPLES
from matchgauge.claims.runs import plan
from matchgauge.running.kernels import python_of
from matchgauge.running.notebooks import figures_of, read_notebook, records_of
from matchgauge.running.scraps import adopt_scraps

MAY_RAISE = ["x = 1\n1 / 0  # may raise", "raise SystemExit(3)  # may raise"]


def test_nothing_is_left_open_and_the_callers_loop_is_left_alone():
    program = """
import asyncio, contextvars, gc, sys, psutil, matchgauge as mg
asyncio.set_event_loop(own := asyncio.new_event_loop())
contextvars.copy_context().run(mg.verify_claims, sys.argv[1])
loops = [each for each in gc.get_objects() if isinstance(each, asyncio.AbstractEventLoop)]
assert [loop for loop in loops if not loop.is_closed()] == [own] == [asyncio.get_event_loop()]
own.close()
gc.collect()
assert psutil.Process().net_connections("all") == psutil.Process().children() == []
"""
    arguments = ["-W", "always::ResourceWarning", "-c", program, EXAMPLES / "claims/claims.toml"]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture
def own_python(tmp_path, monkeypatch):
    """An environment that borrows our packages, registered as the kernel "study"."""
    venv.create(home := tmp_path / "my paper" / ".venv", symlinks=True)
    [packages] = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(str(Path(nbformat.__file__).parents[1]))
    argv = [str(home / "bin/python"), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    for name, spec in {"study": argv, "stale": ["/gone/python"]}.items():
        (folder := tmp_path / "jupyter" / "kernels" / name).mkdir(parents=True)
        about = {"argv": spec, "display_name": "The study", "language": "python"}
        (folder / "kernel.json").write_text(json.dumps(about))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return home / "bin/python"


def study(folder, stored, line="", format=2, language="python"):
    """It glues 1 in the environment .venv, and else 0."""
    scrap = "{'name': 'own', 'data': int(sys.prefix.endswith('paper/.venv')), 'encoder': 'json'}"
    cell = f"import sys\ndisplay({{'application/scrapbook.scrap.json+json': {scrap}}}, raw=True)"
    about = {"kernelspec": {"name": stored, "display_name": "", "language": language}}
    notebook = v4.new_notebook(cells=[v4.new_code_cell(cell)], metadata=about)
    nbformat.write(notebook, folder / "my paper" / "a.ipynb")
    (claims := folder / "my paper" / "claims.toml").write_text(
        f'format = {format}\n[notebooks.a]\npath = "a.ipynb"\n{line}\n'
        '[[claim]]\nid = "own"\npublished = "1"\nvalue = "own"'
    )
    return claims


@pytest.mark.parametrize(
    ("stored", "line", "format", "is_own"),
    [
        ("study", "", 2, True),
        ("python3", 'kernel = "study"', 2, True),
        ("stale", 'kernel = ".venv/bin/python"', 2, True),
        ("unknown-here", "", 2, False),
        ("python3", "", 2, False),
        ("study", "", 1, False),
    ],
)
def test_which_kernel_is_chosen(own_python, tmp_path, stored, line, format, is_own):
    [run] = plan([mg.load_claims(study(tmp_path, stored, line, format))], {})
    assert (run.kernel and python_of(run.kernel)) == (str(own_python) if is_own else None)


def test_a_notebook_runs_in_its_own_environment_which_is_pinned(own_python, tmp_path, command):
    claims, out = study(tmp_path, "stale"), tmp_path / "out"
    done = command(
        "verify", claims, "--kernel=a=my paper/.venv/bin/python", "--out", out, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert f"\nnbformat=={nbformat.__version__}\n" in (out / "requirements-a.txt").read_text()
    assert "its own environment" in (out / "index.html").read_text("utf-8")
    assert not any(str(tmp_path).encode() in f.read_bytes() for f in out.rglob("*.*"))


@pytest.mark.parametrize(
    ("stored", "line", "language", "cause"),
    [
        ("python3", 'kernel = "gone"', "python", "no working kernel 'gone'; name one of"),
        ("python3", 'kernel = "env/python"', "python", "is not a Python that can be run"),
        ("stale", "", "python", "kernel 'stale' did not start"),
        ("no-julia", "", "julia", "written in julia, and Jupyter has no kernel 'no-julia'"),
    ],
)
def test_a_kernel_that_is_not_there(own_python, tmp_path, command, stored, line, language, cause):
    done = command("verify", study(tmp_path, stored, line, language=language))
    assert done.returncode == 2 and cause in done.stderr


def test_what_scrapbook_glued_is_recorded():
    notebook = read_notebook(Path(__file__).with_name("glued.json"))
    adopt_scraps(notebook)
    records = records_of(notebook)
    values = {name: each.data for name, each in records.items() if each.kind == "value"}
    assert values == {
        "f": 0.85,
        "name": "007",
        "np": 0.5,
        "nan": None,
        "range": [0.1, 0.3],
        "after": 3,
    }
    cells = {"a/b": ("ours", "r"), "flat": ("p", ""), "plain": ("theirs", "f")}
    cells |= {"indexed": ("10", "f"), "numbered": ("1", "f")}
    found = [records[name].at((row,), column)[1] for name, (row, column) in cells.items()]
    assert found == [0.8, 0.9, 0.7, 0.85, 0.7]
    assert figures_of(notebook)["curve"].startswith(b"\x89PNG")


def test_only_a_tagged_cell_may_raise(project, command):
    claim = '[[claim]]\nid = "c"\npublished = "1"\nvalue = "x"'
    done = command("verify", project([*MAY_RAISE, "mg.record('x', x)", "{}[2]"], claim))
    assert done.returncode == 2 and "cell 6 ({}[2]):\n  KeyError" in done.stderr


def test_a_kernel_goes_on_after_tagged_cells_and_works_in_the_copy_of_its_folder(project, command):
    cells = [
        *MAY_RAISE,
        "import os, helper\nassert str(_dh[0]) == os.getcwd() == os.environ['PWD']",
        "assert not os.path.exists('__pycache__')\nmg.record('x', x + helper.x)",
    ]
    claims = project(cells, '[[claim]]\nid = "c"\npublished = "8"\nvalue = "x"')
    claims.with_name("helper.py").write_text("x = 7")
    assert command("verify", claims).returncode == 0
