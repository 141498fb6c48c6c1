"""The stored notebooks, and that nbval's check of them can fail."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from matchgauge.research.notebooks import (
    default_parameters,
    figures_of,
    outputs_of,
    read_notebook,
    records_of,
    title_of,
)
from matchgauge.research.papers import select

ROOT = Path(__file__).parents[2]
ARTICLES = sorted((ROOT / "notebooks").glob("*.ipynb"))
TEMPLATES = sorted((ROOT / "notebooks" / "reports").glob("*.ipynb"))
PRECISION = "self._share(self.tp, self.predicted_matches)"


@pytest.mark.parametrize("path", ARTICLES + TEMPLATES, ids=lambda path: path.stem)
def test_nbval_can_see_every_output(path):
    notebook = read_notebook(path)
    assert title_of(notebook)
    assert ("seed" if path in ARTICLES else "saved") in default_parameters(notebook)
    for cell in notebook.cells:
        # nbval passes over a cell that was stored unrun, or that is marked.
        assert cell.cell_type != "code" or cell.execution_count
        assert "nbval" not in f"{cell.source}{cell.metadata}".lower()
    assert len(records_of(notebook)) == len(list(outputs_of(notebook))) > 0


def test_make_runs_every_notebook_and_commits_every_figure():
    assert {name for paper in select(None) for name in paper.notebooks} == {
        path.stem for path in ARTICLES
    }
    recorded = [name for path in ARTICLES for name in figures_of(read_notebook(path))]
    assert sorted(recorded) == sorted(path.stem for path in (ROOT / "figures").iterdir())


def nbval_after_changing(folder, module, old, new):
    """Run nbval on one notebook, against a copy of the library with one change."""
    for part in ("lib", "data", "notebooks"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    for part in ("conftest.py", "pyproject.toml"):
        shutil.copy(ROOT / part, folder)
    source = folder / "lib" / "matchgauge" / "linkage" / module
    assert source.read_text("utf-8").count(old) == 1
    source.write_text(source.read_text("utf-8").replace(old, new), "utf-8")
    command = [sys.executable, "-m", "pytest", "--nbval", "notebooks/linkage-spaces.ipynb"]
    env = os.environ | {"PYTHONPATH": str(folder / "lib")}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_a_slightly_changed_formula_fails_a_table(tmp_path):
    done = nbval_after_changing(tmp_path, "confusion.py", PRECISION, f"{PRECISION} * 1.000001")
    assert done.returncode == 1
    assert "quality-in-both-spaces.data" in done.stdout


def test_a_change_that_only_a_figure_shows_fails_it(tmp_path):
    old = "ax.plot(sizes, values,"
    done = nbval_after_changing(
        tmp_path, "studies/paper_figures.py", old, f"{old[:-1]} * 0.999999,"
    )
    assert done.returncode == 1
    assert "accuracy-and-file-size.data" in done.stdout
    assert "1 failed" in done.stdout


def test_float_noise_passes(tmp_path):
    done = nbval_after_changing(tmp_path, "confusion.py", PRECISION, f"{PRECISION} * (1 + 1e-13)")
    assert done.returncode == 0, done.stdout


def test_plain_papermill_runs_a_notebook(tmp_path):
    notebook, executed = ROOT / "notebooks" / "linkage-spaces.ipynb", tmp_path / "out.ipynb"
    command = [sys.executable, "-m", "papermill", notebook, executed, "-p", "seed", "1"]
    # Hide the user's own kernels, as on a fresh machine.
    env = os.environ | {"JUPYTER_DATA_DIR": str(tmp_path)}
    subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, check=True)
    assert records_of(read_notebook(executed)).keys() == records_of(read_notebook(notebook)).keys()
