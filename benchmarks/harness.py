"""Timing a feature beside its peer. Each bench_*.py yields `Case`s from `cases(folder, size)`."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Size = Literal["small", "usual", "large"]
SIZES: tuple[Size, ...] = ("small", "usual", "large")
MATCHGAUGE = (sys.executable, "-m", "matchgauge")
CAPPED = ("sh", "-c", 'ulimit -v 3906250 && exec "$@"', "sh")  # 4 GB of address space
_ENOUGH_SECONDS = 2.0
_MOST_REPEATS = 200


@dataclass(frozen=True)
class Case:
    """One piece of work, done by us and by a peer.

    `agree` takes both answers and raises if they differ; nothing is timed until it passes.
    `peer_share` is the part of the work that the peer is given, where the whole is beyond it.
    """

    work: str
    ours: Callable[[], Any]
    peer_name: str = ""
    peer: Callable[[], Any] | None = None
    agree: Callable[[Any, Any], None] | None = None
    target: float | None = None  # the least ratio of the peer's time to ours
    peer_share: float = 1.0


def run_process(command: Sequence[str | Path]) -> str:
    """Run a whole process and return what it printed."""
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def best_time(work: Callable[[], Any], first: float) -> float:
    """The best of as many runs as fit in a few seconds, `first` being one of them."""
    times = [first]
    while sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_REPEATS:
        times.append(timed(work)[0])
    return min(times)
