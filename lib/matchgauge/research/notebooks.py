"""Reading a notebook: its parameters, its title and what it recorded."""

from __future__ import annotations

import ast
import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import nbformat
from nbformat import NotebookNode

from matchgauge.errors import InputError
from matchgauge.research.records import Record, record_in

_MAGIC = re.compile(r"^(\w+ *= *)?[%!].*", re.MULTILINE)


@dataclass(frozen=True)
class Expression:
    """A default that is computed, so that only its source is known before the run."""

    source: str

    def __repr__(self) -> str:
        return self.source


def read_notebook(path: Path) -> NotebookNode:
    try:
        notebook: NotebookNode = nbformat.reads(path.read_text("utf-8-sig"), as_version=4)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{path} is not a Jupyter notebook.") from error
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    if not language.lower().startswith("python"):
        raise InputError(f"{path} is written in {language}; only Python notebooks can be run.")
    return notebook


def notebook_bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()


def _tagged(notebook: NotebookNode, tag: str) -> NotebookNode | None:
    return next((cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())), None)


def adopt_injected_parameters(notebook: NotebookNode) -> None:
    """Make what papermill once injected the defaults, or a new run would drop it unnoticed."""
    if injected := _tagged(notebook, "injected-parameters"):
        if defaults := _tagged(notebook, "parameters"):
            defaults.source += f"\n{injected.source}"
            notebook.cells.remove(injected)
        else:
            injected.metadata.tags = ["parameters"]


def default_parameters(notebook: NotebookNode) -> dict[str, Any]:
    """The names assigned in the cell tagged "parameters", with their values."""
    cell = _tagged(notebook, "parameters")
    try:
        module = ast.parse(_MAGIC.sub("", cell.source if cell else ""))
    except SyntaxError:
        return {}  # the run reports it, with the cell and the cause
    defaults: dict[str, Any] = {}
    for statement in module.body:
        match statement:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                pairs = list(zip(targets, values, strict=False))
            case ast.Assign(targets=targets, value=value):
                pairs = [(target, value) for target in targets]
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                pairs = [(target, value)]
            case _:
                continue
        defaults |= {
            name.id: _value_of(value) for name, value in pairs if isinstance(name, ast.Name)
        }
    return defaults


def _value_of(expression: ast.expr) -> Any:
    try:
        value = ast.literal_eval(expression)
    except (ValueError, TypeError):
        return Expression(ast.unparse(expression))
    return list(value) if isinstance(value, tuple) else value  # papermill passes a tuple as text


def typed_like(default: Any, key: str, text: str) -> Any:
    """Read a value from the command line as the type of the parameter's default."""
    try:
        if isinstance(default, str):
            return text
        if isinstance(default, list):
            like = 0.0 if float in map(type, default) else next(iter(default), None)
            items = filter(None, text.strip("[]() ").split(","))
            return [typed_like(like, key, item.strip("'\" ")) for item in items]
        if isinstance(default, bool):
            return msgspec.convert(text, bool, strict=False)
        if isinstance(default, int | float):
            return type(default)(text)
        return msgspec.json.decode(text, type=dict if isinstance(default, dict) else Any)
    except ValueError as error:
        if default is None or isinstance(default, Expression):
            return text  # there is no type to follow, and it is not JSON
        raise InputError(
            f"{key} takes a value like its default, {default!r} ({type(default).__name__});"
            f" {text!r} is not one."
        ) from error


def title_of(notebook: NotebookNode) -> str | None:
    """The text of the top heading, if the notebook opens with one."""
    first = next((cell.source for cell in notebook.cells if cell.cell_type == "markdown"), "")
    return first.splitlines()[0].removeprefix("# ").strip() if first.startswith("# ") else None


def outputs_of(notebook: NotebookNode) -> Iterator[NotebookNode]:
    for cell in notebook.cells:
        yield from cell.get("outputs", ())


def records_of(notebook: NotebookNode) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for record in filter(None, map(record_in, outputs_of(notebook))):
        if records.setdefault(record.name, record) != record:
            raise InputError(f"{record.name!r} is recorded twice, with different values")
    return records


def figures_of(notebook: NotebookNode) -> dict[str, bytes]:
    """Each recorded figure as PNG."""
    return {
        record.name: base64.b64decode(output.data["image/png"])
        for output in outputs_of(notebook)
        if (record := record_in(output)) and record.kind == "figure"
    }
