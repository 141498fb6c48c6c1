"""The stored notebooks, and that nbval's check of them can fail."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from matchgauge.claims.files import select
from matchgauge.running.notebooks import (
    default_parameters,
    figures_of,
    outputs_of,
    read_notebook,
    records_of,
    title_of,
)
from matchgauge.running.records import CAPTION
from matchgauge.running.runner import NotebookCall, NotebookRunner

ROOT = Path(__file__).parents[2]
START = ROOT / "notebooks" / "start.ipynb"
ARTICLES = sorted({*(ROOT / "notebooks").glob("*.ipynb")} - {START})
TEMPLATES = sorted((ROOT / "notebooks" / "reports").glob("*.ipynb"))
FIGURE_EDITS = [
    "plt.legend(['b', 'a'])",
    "plt.legend(plt.gca().lines[::-1], ['a', 'b'])",
    "plt.legend(); plt.gca().lines[0].set_color('C1'); plt.gca().lines[1].set_color('C0')",
    "plt.legend(); plt.gcf().legend(['b', 'a'])",
    "plt.legend(); plt.ylim(5, 6)",
    "plt.legend(); plt.gca().invert_xaxis()",
    "plt.legend(); plt.gca().lines[0].set_visible(False)",
    "plt.legend(); plt.xticks([0, 1], ['after', 'before'])",
]


@pytest.mark.parametrize("path", ARTICLES + TEMPLATES, ids=lambda path: path.stem)
def test_nbval_can_see_every_output(path):
    notebook = read_notebook(path)
    assert title_of(notebook)
    assert ("seed" if path in ARTICLES else "saved") in default_parameters(notebook)
    for cell in notebook.cells:
        # nbval passes over a cell that was stored unrun, or that is marked.
        assert cell.cell_type != "code" or cell.execution_count
        assert "nbval" not in f"{cell.source}{cell.metadata}".lower()
    outputs = [each for each in outputs_of(notebook) if CAPTION not in each.get("metadata", {})]
    outputs = [each for each in outputs if each.get("name") != "stdout"]  # it compares those itself
    assert len(records_of(notebook)) == len(outputs) > 0


@pytest.mark.parametrize("path", ARTICLES, ids=lambda path: path.stem)
def test_a_notebook_can_tell_the_papers_inputs_from_others(path):
    [paper], notebook = select(path.stem), read_notebook(path)
    entry, defaults = paper.notebooks[path.stem], default_parameters(notebook)
    assumed = {key: value for key, value in defaults.items() if key not in entry.free}
    assert entry.parameters | entry.assumes == assumed
    sources = "\n".join(cell.source for cell in notebook.cells)
    assert "paper=" not in sources or f'mg.paper("{paper.path.stem}", globals())' in sources
    assert "(other inputs)" not in path.read_text("utf-8")


def test_make_runs_every_notebook_and_commits_every_figure():
    assert {name for paper in select(None) for name in paper.notebooks} == {
        path.stem for path in ARTICLES
    }
    recorded = [name for path in ARTICLES for name in figures_of(read_notebook(path))]
    assert sorted(recorded) == sorted(path.stem for path in (ROOT / "figures").iterdir())


def test_the_starting_notebook_maps_every_table_and_figure_and_links_every_notebook():
    _, *maps, _ = cells = [cell.source for cell in read_notebook(START).cells]
    for paper, text in zip(select(None), maps, strict=True):
        rows = dict(re.findall(r"^\| ([^|]+) \|[^|]+\| \[([^]]+)\]", text, re.M))
        assert rows.keys() == {row.place for row in paper.scorecard}
        for row in paper.scorecard:
            assert row.place in (START.parent / f"{rows[row.place]}.ipynb").read_text("utf-8")
            judged_in = {claim.notebook for claim in filter(row.takes, paper.claims)} - {""}
            assert rows[row.place] in (judged_in or paper.notebooks)
    linked = {START.parent / path for path in re.findall(r"\]\((.*?)\)", "".join(cells))}
    assert linked == {*ARTICLES, *START.parent.glob("labelling/*.ipynb")}


def test_nbval_fails_a_changed_table_figure_legend_or_limit_and_passes_float_noise(tmp_path):
    sources = [
        "import matplotlib.pyplot as plt, matchgauge as mg\nchange, noise = 1, 1",
        "mg.record('table', {'precision': 0.7 * change})",
        "plt.plot([0.5, 0.7 * change])\nmg.record('figure', plt.gcf())",
        "mg.record('noisy', {'precision': 0.7 * noise})",
        *(
            f"plt.plot([1, 2], label='a'); plt.plot([2, 1], label='b')\n{line}\n"
            "mg.record('lines', plt.gcf())"
            for line in ["plt.legend()"] * len(FIGURE_EDITS)
        ),
    ]
    blank = new_notebook(cells=list(map(new_code_cell, sources)))
    with NotebookRunner([tmp_path]) as runner:
        [stored] = runner.run([NotebookCall("a", blank, {})])
    stored.cells[0].source = sources[0].replace("1, 1", "1.000001, 1 + 1e-13")
    for cell, edit in zip(stored.cells[4:], FIGURE_EDITS, strict=True):
        cell.source = cell.source.replace("plt.legend()", edit)
    nbformat.write(stored, tmp_path / "a.ipynb")
    shutil.copy(ROOT / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "a.ipynb"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert f"{2 + len(FIGURE_EDITS)} failed, 2 passed" in report
    assert "table.data" in report and "figure.data" in report
    assert "lines.data[0].legend" in report and "lines.data[0].limits" in report


def test_plain_papermill_runs_a_notebook(tmp_path):
    notebook, executed = ROOT / "notebooks" / "linkage-spaces.ipynb", tmp_path / "out.ipynb"
    command = [sys.executable, "-m", "papermill", notebook, executed, "-p", "seed", "1"]
    # Hide the user's own kernels, as on a fresh machine.
    env = os.environ | {"JUPYTER_DATA_DIR": str(tmp_path)}
    subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, check=True)
    assert records_of(read_notebook(executed)).keys() == records_of(read_notebook(notebook)).keys()
