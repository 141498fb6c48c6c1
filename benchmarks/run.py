"""Time every feature beside its peer, and print a Markdown table.

python benchmarks/run.py [NAME ...] [--size small] [--only TEXT]
"""

import argparse
import compileall
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil
from harness import SIZES, Case, best_time, timed

NAMES = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
LONG_SECONDS = 15
COLUMNS = ("work", "ours", "peak memory", "peer", "peer's time", "ratio", "target")


def with_peak_memory(work: Callable[[], Any]) -> tuple[int, Any]:
    """The most resident memory that the work added, in this process and those it started."""
    this, done, peak = psutil.Process(), threading.Event(), 0

    def resident() -> int:
        total = 0
        for process in (this, *this.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, resident() - before)

    before, watcher = resident(), threading.Thread(target=watch)
    watcher.start()
    try:
        answer = work()
    finally:
        done.set()
        watcher.join()
    return peak, answer


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


@lru_cache(maxsize=1)
def measure_ours(work: Callable[[], Any], runs: int) -> tuple[float, int, Any]:
    first, (peak, answer) = timed(lambda: with_peak_memory(work))
    # The first run was watched, and may have filled caches; in a long one neither shows.
    return first if first > LONG_SECONDS else best_time(work, timed(work)[0], runs), peak, answer


def measure(case: Case) -> list[str]:
    ours, peak, answer = measure_ours(case.ours, case.runs)
    if case.peer:
        peer_first, peer_answer = timed(case.peer)
        if case.agree:
            case.agree(answer, peer_answer)
    row = [case.work, duration(ours), f"{peak / 1e6:,.0f} MB" if peak >= 1e6 else "< 1 MB"]
    if not case.peer:
        return [*row, "", "", "", ""]
    runs = case.runs if peer_first < 2 * ours else 1
    peer = best_time(case.peer, peer_first, runs) / case.peer_share
    scaled = " (scaled up)" if case.peer_share < 1 else ""
    ratio, target = peer / ours, ""
    if case.target:
        target = f"{case.target:.2g}×" if ratio >= case.target else f"{case.target:.2g}×, missed"
    shown = f"{ratio:.2f}×" if ratio < 2 else f"{ratio:,.1f}×"
    return [*row, case.peer_name, duration(peer) + scaled, shown, target]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--size", choices=SIZES, action="append")
    parser.add_argument("--only", default="", help="only work or peers whose name holds this text")
    options = parser.parse_args()
    # As an installer does, and has done for the peers.
    compileall.compile_dir(Path(__file__).parents[1] / "lib", quiet=1)
    for name in options.names or NAMES:
        print(f"\n### {name}\n\n| {' | '.join(COLUMNS)} |\n|{'---|' * len(COLUMNS)}")
        for size in options.size or SIZES:
            with tempfile.TemporaryDirectory() as folder:
                for case in import_module(f"bench_{name}").cases(Path(folder), size):
                    if options.only in case.work or options.only in case.peer_name:
                        print(f"| {' | '.join(measure(case))} |", flush=True)


if __name__ == "__main__":
    main()
