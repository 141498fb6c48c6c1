"""A first claims file, with a place for each result and none of the paper's numbers in it."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from matchgauge.claims.files import NotebookEntry, Paper
from matchgauge.claims.runs import run_sources
from matchgauge.errors import InputError
from matchgauge.running.labels import slug
from matchgauge.running.notebooks import read_notebook, records_of
from matchgauge.running.records import Record
from matchgauge.running.result_files import read_results
from matchgauge.tables.writing import write_files

_MOST_CELLS = 20  # a larger table is checked as a whole
_HEAD = """\
# A draft. Fill in each `published` from the paper, and delete what the paper does not print.
format = 2
"""


def write_draft(source: Path, claims: Path) -> None:
    """Our values are left out, since a check of them against themselves could not fail."""
    if os.path.lexists(claims):
        raise InputError(f"{claims} exists and may hold your edits; name another claims file.")
    if not source.is_file():
        raise InputError(f"{source} is not a file.")
    name = slug(source.stem)[:100].replace("+", "-").strip("-.") or "results"
    path = Path(os.path.relpath(source.resolve(), claims.parent.resolve())).as_posix()
    if is_notebook := source.suffix.lower() == ".ipynb":
        bare = Paper(path=source, notebooks={name: NotebookEntry(path=source.name)})
        records = records_of(read_notebook(source)) or run_sources([bare], {})[name].records
        text = _block(f"[notebooks.{_toml(name)}]", {"path": path})
    else:
        records = read_results(source, name, (), ())
        text = _block(f"[results.{_toml(name)}]", {"path": path})
        text += '# command = ["python", "analysis.py"]  # to make the file afresh for each check\n'
    blocks: dict[str, str] = {}
    for record in records.values():
        for heading, parts, keys in _entries(record):
            unique = slug(" ".join(parts) or name)
            unique += f"-{len(blocks) + 1}" if unique in blocks or not unique else ""
            value = {"value": record.name} if is_notebook else {}
            blocks[unique] = _block(heading, {"id": unique, "place": ""} | value | keys)
            blocks[unique] += f'published = ""  # {_HINTS[heading]}\n'
    if not blocks:
        raise InputError(
            f"{source} gives no value to check. If it writes a file of results, draft from that."
        )
    write_files({claims: "\n".join([_HEAD, text, *blocks.values()]).encode()}, [source])


_HINTS = {"[[claim]]": "as printed", "[[table]]": 'such as "paper.tex#tab:results"'}


def _entries(record: Record) -> Iterator[tuple[str, list[str], dict[str, Any]]]:
    """For each block that a record needs: its heading, the parts of its id, and its keys."""
    if record.kind == "value":
        yield "[[claim]]", [record.name], {}
    elif len(record.rows) * len(record.columns) > _MOST_CELLS:
        yield "[[table]]", [record.name], {}
    else:
        for row, cells in zip(record.rows, record.data, strict=False):
            labels = row if len(record.rows) > 1 or record.columns == ("value",) else ()
            for column in (
                c for c, cell in zip(record.columns, cells, strict=True) if cell is not None
            ):
                keys = {"row": labels[0] if len(labels) == 1 else labels, "column": column}
                parts = [record.name, *labels]
                if column != "value":
                    parts.append(column)
                yield "[[claim]]", parts, {key: value for key, value in keys.items() if value}


def _block(heading: str, keys: dict[str, Any]) -> str:
    return "".join([f"{heading}\n", *(f"{key} = {_toml(value)}\n" for key, value in keys.items())])


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
