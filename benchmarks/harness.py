"""Timing a feature beside its peer. Each bench_*.py yields `Case`s from `cases(folder, size)`."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

Size = Literal["small", "usual", "large"]
SIZES: tuple[Size, ...] = ("small", "usual", "large")
MATCHGAUGE = (sys.executable, "-m", "matchgauge")
CAPPED = ("sh", "-c", 'ulimit -v 3906250 && exec "$@"', "sh")  # 4 GB of address space
_ENOUGH_SECONDS = 1.0
DUCKDB = "hand-written DuckDB"
_ENGINES = ("DuckDB", "Polars")
_MOST_REPEATS = 200


@dataclass(frozen=True)
class Case:
    """One piece of work, done by us and by a peer.

    `agree` takes both answers and raises if they differ; no time is shown unless it passes.
    `peer_share` is the part of the work that the peer is given, where the whole is beyond it.
    Cases in a row that share `ours` are one piece of work with several peers, and time it once.
    """

    work: str
    ours: Callable[[], Any]
    peer_name: str = ""
    peer: Callable[[], Any] | None = None
    agree: Callable[[Any, Any], None] | None = None
    target: float | None = None  # the least ratio of the peer's time to ours
    peer_share: float = 1.0
    runs: int = 1  # the least number of timed runs, for a close race


def run_process(command: Sequence[str | Path]) -> str:
    """Run a whole process and return what it printed."""
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def hand_written(job: str, *files: Path) -> dict[str, Callable[[], str]]:
    """The peers in DuckDB and Polars, by name, as whole processes."""
    scripts = {name: Path(__file__).with_name(f"peer_{name.lower()}.py") for name in _ENGINES}
    return {
        f"hand-written {name}": partial(run_process, [sys.executable, script, job, *files])
        for name, script in scripts.items()
    }


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def best_time(work: Callable[[], Any], first: float, runs: int = 1) -> float:
    """The best of `runs` or of as many as fit in a second, `first` being one of them."""
    times = [first]
    while len(times) < runs or (sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_REPEATS):
        times.append(timed(work)[0])
    return min(times)
