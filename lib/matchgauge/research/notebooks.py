"""Reading a notebook: its parameters, its title and what it recorded."""

from __future__ import annotations

import ast
import base64
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import nbformat
from nbformat import NotebookNode

from matchgauge.errors import InputError
from matchgauge.research.records import Record, record_in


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
    return notebook


def notebook_bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()


def default_parameters(notebook: NotebookNode) -> dict[str, Any]:
    """The names assigned in the cell tagged "parameters", with their values."""
    cell = next((c for c in notebook.cells if "parameters" in c.metadata.get("tags", ())), None)
    lines = cell.source.splitlines() if cell else []
    try:
        module = ast.parse("\n".join(line for line in lines if not line.startswith(("%", "!"))))
    except SyntaxError:
        return {}  # the run reports it, with the cell and the cause
    defaults: dict[str, Any] = {}
    for statement in module.body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                try:
                    defaults[name] = ast.literal_eval(value)
                except (ValueError, TypeError):
                    defaults[name] = Expression(ast.unparse(value))
    return defaults


def typed_like(default: Any, key: str, text: str) -> Any:
    """Read a value from the command line as the type of the parameter's default."""
    try:
        if isinstance(default, list | tuple):
            items = text.strip("[]() ").split(",")
            like = (
                0.0 if any(isinstance(item, float) for item in default) else next(iter(default), "")
            )
            return type(default)(
                typed_like(like, key, item.strip("'\" ")) for item in items if item
            )
        if isinstance(default, bool):
            return msgspec.convert(text, bool, strict=False)
        if isinstance(default, int | float):
            return type(default)(text)
        return msgspec.json.decode(text, type=dict) if isinstance(default, dict) else text
    except ValueError as error:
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
