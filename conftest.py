"""Makes nbval compare the numbers that notebooks record, which it would otherwise pass over."""

import gc
import math
import os
import tempfile
from collections.abc import Iterator
from typing import Any

import nbval.plugin
import pytest

from matchgauge.running.records import CAPTION, MIME_TYPE

# Wide enough for another BLAS or processor, far too narrow for a changed formula.
RELATIVE_NOISE = 1e-7
ABSOLUTE_NOISE = 1e-11

_compare_as_text = nbval.plugin.IPyNbCell.compare_outputs


def differences(stored: Any, fresh: Any, where: str) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(fresh, dict) and stored.keys() == fresh.keys():
        for key in stored:
            yield from differences(stored[key], fresh[key], f"{stored.get('name', where)}.{key}")
    elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        for index, pair in enumerate(zip(stored, fresh, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif {type(stored), type(fresh)} in ({float}, {int, float}):
        if not math.isclose(stored, fresh, rel_tol=RELATIVE_NOISE, abs_tol=ABSOLUTE_NOISE):
            yield f"{where}: stored {stored!r}, now {fresh!r}"
    elif stored != fresh:
        yield f"{where}: stored {str(stored)[:200]}, now {str(fresh)[:200]}"


def _split(outputs: list[Any]) -> tuple[list[Any], list[Any]]:
    records = [out["data"][MIME_TYPE] for out in outputs if MIME_TYPE in out.get("data", {})]
    rest = [out for out in outputs if MIME_TYPE not in out.get("data", {})]
    return records, [out for out in rest if CAPTION not in out.get("metadata", {})]


def _compare_outputs(cell: Any, test: list[Any], ref: list[Any], skip_compare: Any = None) -> bool:
    (fresh_records, fresh_rest), (stored_records, stored_rest) = _split(test), _split(ref)
    if found := list(differences(stored_records, fresh_records, "records")):
        cell.comparison_traceback = [*found[:10], "If the change is meant, run `make refresh`."]
        return False
    return _compare_as_text(cell, fresh_rest, stored_rest, skip_compare)


nbval.plugin.IPyNbCell.compare_outputs = _compare_outputs


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--pin", action="store_true", help="Rewrite the transcripts in tests/pinned.")


def pytest_configure(config: pytest.Config) -> None:
    # Kernels inherit it, and it would stop them from showing figures.
    os.environ.pop("MPLBACKEND", None)
    # The workers already fill the processors, and idle BLAS threads spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # With thousands of tests collected, each pass of the garbage collector is long.
    gc.set_threshold(100_000)
    if not hasattr(config, "workerinput"):  # parallel workers inherit the folder, and share it
        cache = tempfile.TemporaryDirectory(prefix="matchgauge-cache-")
        os.environ["MATCHGAUGE_CACHE"] = cache.name
        config.add_cleanup(cache.cleanup)
