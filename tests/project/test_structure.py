"""What holds for the repository as a whole."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
CONDA_NAMES = {
    "python-duckdb": "duckdb",
    "matplotlib-base": "matplotlib",
    "jupyter_client": "jupyter-client",
}
MODULES = {
    ".".join(path.relative_to(ROOT / "lib").with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / "lib" / "matchgauge").rglob("*.py"))
}
# What each part may import, together with whatever those may import.
RESTS_ON = {
    "errors": [],
    "options": ["errors"],
    "bundled": [],
    "address_space": [],
    "formulas": ["errors"],
    "display": ["formulas"],
    "tables": ["display", "bundled", "address_space", "options"],
    "linkage": ["tables"],
    "allpairs": ["linkage"],
    "placenames": ["tables"],
    "labelling": ["linkage", "placenames"],
    "datasets": ["allpairs", "placenames"],
    "running": ["tables"],
    "manuscripts": ["running"],
    "claims": ["manuscripts"],
    "reports": ["claims", "allpairs", "placenames"],
    "cli": ["datasets", "reports"],
    "__main__": ["cli"],
}
PUBLIC = ("matchgauge", "matchgauge.formulas", "matchgauge.datasets", "matchgauge.display")


def requirements():
    project = PROJECT["project"]
    extras = project["optional-dependencies"]["lab"] + PROJECT["dependency-groups"]["test"]
    return project["dependencies"] + extras


def test_the_conda_environment_agrees_with_pyproject():
    *from_conda, from_pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    listed = {
        re.sub(r"^[\w-]+", lambda name: CONDA_NAMES.get(name[0], name[0]), entry)
        for entry in from_conda + from_pip["pip"]
    }
    [python] = filter(re.compile(r"python=\d\.\d+$").match, listed)  # the form that Binder reads
    needed = Requirement(f"python{PROJECT['project']['requires-python']}")
    assert python.removeprefix("python=") in needed.specifier
    assert listed == {*requirements(), python, "pip", "--editable ."}


def test_the_lock_meets_every_requirement():
    locked = re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements.lock").read_text(), re.M)
    for wanted in map(Requirement, requirements() + PROJECT["dependency-groups"]["dev"]):
        versions = [version for name, version in locked if name == wanted.name]
        assert versions, wanted
        assert all(version in wanted.specifier for version in versions), wanted


@pytest.mark.parametrize("arguments", [["-c", "import matchgauge"], ["-m", "matchgauge", "--help"]])
def test_starting_loads_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = set(re.findall(r"\| +(\w+)", log))
    assert "matchgauge" in loaded
    assert not loaded & {"matplotlib", "numba", "duckdb", "pandas", "IPython", "nbformat", "numpy"}


def imports(source, package=""):
    """(module, name or None) of each import of ours, also in a function or for types only."""
    for node in ast.walk(ast.parse(source)):
        found = []
        if isinstance(node, ast.Import):
            found = [(alias.name, None) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            found = [(module, alias.name) for alias in node.names]
        yield from (each for each in found if each[0].partition(".")[0] == "matchgauge")


@pytest.fixture(scope="module")
def graph():
    """The modules that each module imports."""

    def imported_by(importer, path):
        package = importer if path.stem == "__init__" else importer.rpartition(".")[0]
        for module, name in imports(path.read_bytes(), package):
            if name != "__version__":  # a constant, which loads nothing
                yield f"{module}.{name}" if f"{module}.{name}" in MODULES else module

    return {name: set(imported_by(name, path)) for name, path in MODULES.items()}


def part_of(module):
    return module.removeprefix("matchgauge.").partition(".")[0]


def beneath(part):
    return {part}.union(*map(beneath, RESTS_ON.get(part, [])))


def test_no_modules_import_each_other(graph):
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_the_parts_import_one_way(graph):
    assert set(map(part_of, MODULES)) == {"matchgauge", *RESTS_ON}
    assert len(list(TopologicalSorter(RESTS_ON).static_order())) == len(RESTS_ON)
    upward = [
        f"{module} imports {other}"
        for module in MODULES.keys() - {"matchgauge"}
        for other in graph[module]
        if part_of(other) not in beneath(part_of(module))
    ]
    assert upward == []


def test_no_message_of_the_library_spells_out_a_flag():
    found = []
    for module, path in MODULES.items():
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for_option = {n.value for n in nodes if isinstance(n, ast.keyword) and n.arg == "flag"}
        found += [
            f"{module}:{node.lineno}"
            for node in set(nodes) - docstrings - for_option
            if isinstance(node, ast.Constant)
            and part_of(module) not in ("cli", "errors", "options")
            and re.search(r"(?<![\w(-])--[a-z]", str(node.value))
        ]
    assert sorted(found) == []


def is_truth_value(node):
    is_negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    is_named_so = re.fullmatch(r"bool\(.*|(\w+\.)*(is|has)_\w+", ast.unparse(node))
    return is_negated or is_named_so or isinstance(node, ast.Compare | ast.BoolOp)


def test_no_text_or_list_is_multiplied_by_a_truth_value():
    found = [
        f"{module}:{node.lineno}"
        for module, path in MODULES.items()
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
        if ast.unparse(node.left).startswith(("'", '"', "f'", 'f"', "["))
        if is_truth_value(node.right)
    ]
    assert found == []


def code_for_users():
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        yield pytest.param("\n".join(blocks), id=page.name)
    for path in sorted((ROOT / "notebooks" / "reports").glob("*.ipynb")):
        cells = [c for c in json.loads(path.read_bytes())["cells"] if c["cell_type"] == "code"]
        yield pytest.param("\n".join("".join(cell["source"]) for cell in cells), id=path.name)


@pytest.mark.parametrize("source", list(code_for_users()))
def test_docs_and_reports_use_public_names_only(source):
    used = {*imports(source)}
    for module, alias in zip(PUBLIC, ("mg", "formulas", "datasets", "display"), strict=True):
        used |= {
            (module, name) for name in re.findall(rf"(?<![\w./]){alias}\.([A-Za-z]\w*)", source)
        }
    public = {(m, name) for m in PUBLIC for name in (None, *import_module(m).__all__)}
    assert used - public - {tuple(module.split(".")) for module in PUBLIC} == set()


def test_a_folder_can_be_taken_in_at_a_glance():
    modules = Counter(path.parent for path in MODULES.values() if path.stem != "__init__")
    assert [folder for folder, count in modules.items() if count > 13] == []


def test_experiments_are_not_kept_in_the_library():
    assert [module for module in MODULES if "studies" in module.split(".")] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_resolves(name):
    package = import_module(name)
    assert [each for each in package.__all__ if not hasattr(package, each)] == []


def test_the_version_is_the_declared_one():
    assert import_module("matchgauge").__version__ == PROJECT["project"]["version"]
