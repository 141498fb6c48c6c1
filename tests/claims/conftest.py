import json
from contextlib import chdir, nullcontext
from copy import deepcopy
from unittest import mock

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from matchgauge.claims import runs
from matchgauge.running.notebooks import read_notebook
from matchgauge.running.runner import NotebookCall, NotebookRunner


@pytest.fixture
def project(tmp_path):
    """Write analysis.ipynb and claims.toml. A cell that starts with "md:" is Markdown."""

    def write(cells, claims, *, parameters="seed = 1", top="", notebook="", format=1):
        place = tmp_path / "my paper"
        place.mkdir(exist_ok=True)
        content = [new_code_cell(parameters, metadata={"tags": ["parameters"]})]
        for cell in ("import matchgauge as mg", *cells):
            content.append(
                new_markdown_cell(cell[3:]) if cell[:3] == "md:" else new_code_cell(cell)
            )
        for cell in content:
            if "# may raise" in cell.source:
                cell.metadata.tags = ["raises-exception"]
        nbformat.write(new_notebook(cells=content), place / "analysis.ipynb")
        header = (
            f'format = {format}\n{top}\n[notebooks.analysis]\npath = "analysis.ipynb"\n{notebook}\n'
        )
        (place / "claims.toml").write_text(header + claims, "utf-8")
        return place / "claims.toml"

    return write


@pytest.fixture
def rerun():
    """Run a notebook in its folder, and give the executed copy."""

    def run(path, **parameters):
        with NotebookRunner([path.parent]) as runner:
            return runner.run([NotebookCall("again", read_notebook(path), parameters)])[0]

    return run


@pytest.fixture
def study(tmp_path):
    """Write some files, and a claims file that starts with [results.metrics]."""

    def write(claims, files, path="out/m.csv", top=""):
        head = f'format = 2\n{top}\n[results.metrics]\npath = "{path}"\n'
        for name, text in (files | {"claims.toml": head + claims}).items():
            (file := tmp_path / "my study" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, "utf-8")
        return tmp_path / "my study" / "claims.toml"

    return write


class InProcess(nullcontext):
    """Stands in for the runner in tests of judging, which need a notebook's records and no more."""

    def __init__(self, folders, *_):
        super().__init__(self)
        self.folders = folders

    def run(self, calls):
        return list(map(self.run_one, calls, self.folders))

    def run_one(self, call, folder):
        notebook, names = deepcopy(call.notebook), {}

        def display(data, metadata, raw):
            outputs.append(new_output("display_data", json.loads(json.dumps(data))))

        with chdir(folder), mock.patch("IPython.display.display", display):
            for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
                outputs = cell.outputs = []
                exec(cell.source, names)
                if "parameters" in cell.metadata.get("tags", ()):
                    names |= call.parameters
        return notebook


@pytest.fixture
def without_kernels(monkeypatch):
    """Run the cells in this process. A kernel takes a second to start, and others test those."""
    monkeypatch.setattr(runs, "NotebookRunner", InProcess)
