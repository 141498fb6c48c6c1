"""What a notebook stored with scrapbook's `glue`, read as records. scrapbook is not needed."""

from __future__ import annotations

import io
from base64 import b64decode
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec

from matchgauge.running.notebooks import outputs_of
from matchgauge.running.records import FORMAT, MIME_TYPE, Record, table_fields
from matchgauge.running.result_files import json_record

if TYPE_CHECKING:
    from nbformat import NotebookNode

_SCRAP = "application/scrapbook.scrap."


def adopt_scraps(notebook: NotebookNode) -> None:
    """Give the outputs of `glue` their records. As in scrapbook, a name has its last value."""
    figures, values = {}, {}
    for output in outputs_of(notebook):
        about = output.get("metadata", {}).get("scrapbook", {})
        if "name" in about and "image/png" in output.data:
            figures[str(about["name"])] = output, {"encoder": "display"}
        for kind, scrap in output.get("data", {}).items():
            if kind.startswith(_SCRAP) and isinstance(scrap, dict):
                values[str(scrap.get("name"))] = output, scrap
    for name, (output, scrap) in (figures | values).items():
        with suppress(ValueError, LookupError):  # only a claim that needs this one is at fault
            record = _record(name, scrap)
            output.data[MIME_TYPE] = msgspec.to_builtins(record)
            if record.kind != "figure":
                output.data["text/html"] = record.html()


def _record(name: str, scrap: dict[str, Any]) -> Record:
    """A scrap as a record: a figure, a frame in Parquet, or JSON."""
    if scrap["encoder"] == "display":
        return Record(format=FORMAT, name=name, kind="figure", data=None)
    if scrap["encoder"] != "pandas":
        return json_record(name, _without_nan(scrap["data"]), ())
    import pandas as pd

    frame = pd.read_parquet(io.BytesIO(b64decode(scrap["data"])))
    return Record(format=FORMAT, name=name, **table_fields(frame) or {})


def _without_nan(data: Any) -> Any:
    """Jupyter sends a NaN as text."""
    if isinstance(data, dict):
        return {key: _without_nan(item) for key, item in data.items()}
    return [*map(_without_nan, data)] if isinstance(data, list) else None if data == "nan" else data
