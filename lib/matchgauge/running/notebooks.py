"""Reading a notebook: its parameters, its title and its records.

Importing nbformat can take a second, so it waits until the kernels are starting up.
"""

from __future__ import annotations

import ast
import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from matchgauge.errors import InputError
from matchgauge.running.parameters import as_written
from matchgauge.running.records import Record, record_in

if TYPE_CHECKING:
    from nbformat import NotebookNode

_MAGIC = re.compile(r"^(\w+ *= *)?[%!].*", re.MULTILINE)
_R_ARROW = re.compile(r"^(\w+) *<-", re.MULTILINE)


@dataclass(frozen=True)
class Expression:
    """A default that is computed, so that only its source is known before the run."""

    source: str

    def __repr__(self) -> str:
        return self.source


class _Metadata(msgspec.Struct):
    tags: list[str] = []
    kernelspec: dict[str, Any] = {}


class _Cell(msgspec.Struct):
    cell_type: Literal["code", "markdown", "raw"]
    source: str
    metadata: _Metadata


class _Outline(msgspec.Struct):
    """What we rely on. nbformat only logs a breach of its schema, and many notebooks have one."""

    nbformat_minor: int
    cells: list[_Cell]
    metadata: _Metadata


def read_notebook(path: Path) -> NotebookNode:
    """Read a notebook of any format version, or refuse the file with the cause."""
    import nbformat

    try:
        text = path.read_text("utf-8-sig")
        if '"nbformat"' not in text:  # nbformat would take it for version 1, and empty its cells
            raise ValueError("it names no format")
        notebook: NotebookNode = nbformat.reads(text, as_version=4)
        msgspec.convert(notebook, _Outline)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except MemoryError:
        raise
    except Exception as error:  # nbformat meets a damaged file with errors of any type
        cause = str(error).partition("\n")[0][:100] or "it is damaged"
        raise InputError(f"{path} is not a Jupyter notebook: {cause}.") from error
    return notebook


def notebook_bytes(notebook: NotebookNode) -> bytes:
    import nbformat

    return f"{nbformat.writes(notebook)}\n".encode()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
    source = _MAGIC.sub("", cell.source if cell else "")
    if notebook.metadata.get("kernelspec", {}).get("language") == "R":
        source = _R_ARROW.sub(r"\1 =", source)
    try:
        module = ast.parse(source)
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
    """The value of a literal, or else its source."""
    try:
        return as_written(ast.literal_eval(expression))
    except (ValueError, TypeError):
        return Expression(ast.unparse(expression))


def title_of(notebook: NotebookNode) -> str | None:
    """The text of the top heading, if the notebook opens with one."""
    first = next((cell.source for cell in notebook.cells if cell.cell_type == "markdown"), "")
    return first.splitlines()[0].removeprefix("# ").strip() if first.startswith("# ") else None


def outputs_of(notebook: NotebookNode) -> Iterator[NotebookNode]:
    for cell in notebook.cells:
        yield from cell.get("outputs", ())


def records_of(notebook: NotebookNode) -> dict[str, Record]:
    """What the outputs of a notebook have recorded, by name."""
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
