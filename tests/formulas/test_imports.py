"""The folder of formulas can be read, and run, by itself."""

import ast
import sys
from pathlib import Path

import pytest

from matchgauge import formulas

FOLDER = Path(formulas.__file__).parent
PAPERS = ("christen_goiser", "doerr_papagelis")


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            home = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{home}{alias.name}." for alias in node.names)


def foreign_imports(folder, *ours):
    allowed = (*sys.stdlib_module_names, "numpy", "scipy", "matchgauge.errors", *ours)
    names = [name for path in folder.rglob("*.py") for name in imported(path)]
    assert names
    return [name for name in names if not name.startswith(tuple(f"{each}." for each in allowed))]


def test_formulas_import_only_numpy_scipy_and_the_errors():
    assert foreign_imports(FOLDER, formulas.__name__) == []


@pytest.mark.parametrize("paper", PAPERS)
def test_a_papers_equations_rest_on_no_extension(paper):
    ours = (f"{formulas.__name__}.{name}" for name in (paper, "values", "roots"))
    assert foreign_imports(FOLDER / paper, *ours) == []
