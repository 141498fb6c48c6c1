"""Saved results: counts and settings, and nothing about any record, as one versioned .npz file.

A file holds a JSON header with a format number, a kind and the result's fields, and beside it the
arrays to which those fields refer by name. So **the names of a result class's fields, and of every
class inside it, are a stored format**. When you change such a class:

- To move or rename it, change its import here and keep its key in `KINDS`.
- To add a field, give it a default. If the last release would misstate a file by passing over
  that field, raise `FORMAT` too, so that it refuses the file.
- To rename, remove or regroup fields, raise `FORMAT` and add a step to `MIGRATIONS`.

The tests open a file of every kind that a release could save, and fail if a value is lost.
"""

import json
import zlib
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, get_origin
from zipfile import BadZipFile, ZipFile

import msgspec
import numpy as np

from matchgauge import formulas
from matchgauge.allpairs.model import Field, Model
from matchgauge.claims.files import Claim, Finding, NotebookEntry
from matchgauge.claims.spread import VariedAudit
from matchgauge.claims.verdicts import Audit, Judgement
from matchgauge.display.views import Blocking, Confusion, Sweep
from matchgauge.errors import InputError
from matchgauge.linkage.results.base import FromRecords
from matchgauge.linkage.results.clusters import Clusterings, ClusterResult
from matchgauge.linkage.results.entity_estimates import (
    ClusterEstimate,
    ClusterEstimates,
    EntityEstimate,
    EntityEstimates,
)
from matchgauge.linkage.results.pair_counts import KeyCost
from matchgauge.linkage.results.pair_estimate import LinkageEstimate
from matchgauge.linkage.results.pairs import LinkageResult, Systems
from matchgauge.linkage.results.ranking import Ranked
from matchgauge.placenames.estimates.checked import checked_precision
from matchgauge.placenames.estimates.estimate import (
    Estimate,
    HitCounts,
    MeasuredQuality,
    Sample,
    SearchCounts,
)
from matchgauge.placenames.inputs.spelling import Spelling
from matchgauge.placenames.matching import Matches
from matchgauge.running.records import Record
from matchgauge.tables.writing import write_files

FORMAT = 4
# By the name that files hold, which stays when a class is moved or renamed.
KINDS: dict[str, type] = {
    "Confusion": Confusion,
    "Sweep": Sweep,
    "Blocking": Blocking,
    "ReviewBand": formulas.ReviewBand,
    "Scores": formulas.Scores,
    "LinkageResult": LinkageResult,
    "Systems": Systems,
    "LinkageEstimate": LinkageEstimate,
    "ClusterResult": ClusterResult,
    "Clusterings": Clusterings,
    "ClusterEstimate": ClusterEstimate,
    "EntityEstimate": EntityEstimate,
    "ClusterEstimates": ClusterEstimates,
    "EntityEstimates": EntityEstimates,
    "Estimate": Estimate,
    "HitCounts": HitCounts,
    "Truth": MeasuredQuality,
    "Audit": Audit,
    "VariedAudit": VariedAudit,
    # Version 0.1.0 saved any dataclass, and so these parts of results and of their settings too.
    "Choice": formulas.ThresholdRule,
    "Contingency": formulas.Contingency,
    "Sizes": formulas.Sizes,
    "Measures": formulas.GazetteerMeasures,
    "Removal": formulas.Removal,
    "KeyCost": KeyCost,
    "Run": SearchCounts,
    "Sample": Sample,
    "Spelling": Spelling,
    "Model": Model,
    "Field": Field,
    "Claim": Claim,
    "Finding": Finding,
    "Notebook": NotebookEntry,
    "Judgement": Judgement,
    "Record": Record,
}
# The same results, without the methods that show them, are saved under the same names.
_KIND_OF = {known: name for name, known in KINDS.items()} | {
    formulas.Confusion: "Confusion",
    formulas.Sweep: "Sweep",
}


def _from_format_2(kind: str, fields: Any) -> Any:
    """Format 2 said only in words that a threshold was chosen on the sample."""
    if kind == "EntityEstimate":
        return fields | {"chosen_on_sample": fields["threshold_source"].endswith("sample")}
    return fields


def _from_format_3(kind: str, fields: Any) -> Any:
    """Format 3 held intervals from calibrated models. They are kept beside today's."""
    if kind in ("Estimate", "HitCounts") and fields.get("checked"):
        fields = fields | {"checked": _checked_exactly(fields["checked"])}
    if kind == "LinkageEstimate":  # its labels are all that today's intervals need
        fields = {name: value for name, value in fields.items() if name != "prior"}
    if kind == "Estimate":
        # The estimate computes these afresh, when it finds that it has no intervals.
        names = "intervals sampling_intervals precision success_rate semantic_inconsistency"
        superseded = {name: fields.get(name) for name in names.split()}
        fields = fields | {"intervals": {}, "superseded": superseded}
    return fields


def _checked_exactly(checked: Any) -> Any:
    """The labels of a sample of placenames were added up with any others, and cannot be parted."""
    right, wrong, unsure = checked["right"], checked["wrong"], checked["unsure"]
    if not checked["interval"] or right + wrong == checked["unique"]:
        return checked
    if checked["sampled"] < right + wrong + unsure or not right + wrong:
        return checked | {"is_exact": False}
    sample = right, wrong, unsure + checked["gaps"]
    precision, interval = checked_precision(checked["unique"], sample)
    superseded = {name: checked[name] for name in ("precision", "interval")}
    return checked | {"precision": precision, "interval": interval, "superseded": superseded}


# By format, the step that brings its files to the next. A step takes the kind and the fields
# as plain JSON, and returns the new fields. A class may also lie inside another kind, as each
# LinkageResult does in Systems. Format 2 only added fields, so format 1 needs no step.
MIGRATIONS: dict[int, Callable[[str, Any], Any]] = {2: _from_format_2, 3: _from_format_3}


class _Header(msgspec.Struct):
    format: int
    kind: str = ""
    fields: Any = None


def save_result(result: Any, path: str | Path) -> None:
    """Store a result's counts and settings, for `load_result` or `matchgauge report`.

    No record is stored: a list of errors is left out, and of matched placenames only
    their `summary` is kept.

    Parameters
    ----------
    result
        What an evaluation, an estimate, a matching, a sweep or `verify_claims` returned.
    path : str or Path
        The file to write, by custom ending in ``.counts.npz``.

    Examples
    --------
    >>> import tempfile, matchgauge as mg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mg.save_result(mg.Confusion(tp=6, fp=2, fn=4), f"{folder}/run.counts.npz")
    ...     mg.load_result(f"{folder}/run.counts.npz").precision
    0.75
    """
    write_files({Path(path): saved_bytes(result)})


def saved_bytes(result: Any) -> bytes:
    """The content of the file that `save_result` writes."""
    kept = _without_records(result)
    kind = _KIND_OF.get(type(kept))
    if kind is None:
        raise InputError(f"A {type(result).__name__} is not a result that can be saved.")
    arrays: dict[str, Any] = {}

    def set_aside(value: np.generic | np.ndarray | Path) -> Any:
        """What stands in the JSON for a value that it cannot hold."""
        if isinstance(value, Path):
            return str(value)
        if isinstance(value, np.generic):
            return value.item()
        key = f"array{len(arrays)}"
        arrays[key] = value
        return key

    fields = msgspec.to_builtins(kept, enc_hook=set_aside)
    header = json.dumps({"format": FORMAT, "kind": kind, "fields": fields})
    np.savez(file := BytesIO(), allow_pickle=False, header=np.bytes_(header), **arrays)
    return file.getvalue()


def _without_records(result: Any) -> Any:
    if isinstance(result, FromRecords):
        return replace(result, errors=None)
    return result.summary if isinstance(result, Ranked | Matches) else result


def load_result(path: str | Path) -> Any:
    """Read back what `save_result` stored, or the counts that lie beside a report.

    Parameters
    ----------
    path : str or Path
        A file from this or an earlier version.

    Returns
    -------
    result
        Of the type that was saved. The counts of a linkage report are a `Systems`, even of one.

    Examples
    --------
    >>> import matchgauge as mg
    >>> [result] = mg.load_result("tests/project/released/1/linkage.counts.npz")
    >>> result.tp, result.fp, result.fn
    (19, 7, 2)
    """
    try:
        with ZipFile(path) as archive:
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
        header = msgspec.convert(json.loads(arrays["header"].item()), _Header)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except (ValueError, TypeError, KeyError, EOFError, RuntimeError, BadZipFile, zlib.error) as why:
        raise InputError(f"{path} is not a result saved by matchgauge, or is damaged.") from why
    if not 1 <= header.format <= FORMAT:
        raise InputError(f"{path} has format {header.format}; upgrade matchgauge to read it.")
    if header.kind not in KINDS:
        raise InputError(f"{path} holds a {header.kind!r}, which this version does not know.")

    def bring_back(wanted: Any, key: Any) -> Any:
        if wanted is Path:
            return Path(key)
        if isinstance(key, float):  # a NumPy scalar is stored as a number
            return np.array(key)
        if (get_origin(wanted) or wanted) is not np.ndarray or key not in arrays:
            raise ValueError(f"no array {key!r}")
        return arrays[key]

    try:
        return msgspec.convert(
            migrated(header.format, header.kind, header.fields),
            KINDS[header.kind],
            dec_hook=bring_back,
        )
    except (msgspec.ValidationError, KeyError, TypeError, AttributeError) as error:
        # A step of `MIGRATIONS` meets the fields before they are validated.
        raise InputError(f"{path} is damaged: {error}.") from error


def migrated(format: int, kind: str, fields: Any) -> Any:
    """The fields that a file of this format holds, as today's classes have them."""
    for older in range(format, FORMAT):
        if older in MIGRATIONS:
            fields = MIGRATIONS[older](kind, fields)
    return fields
