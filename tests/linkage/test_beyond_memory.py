"""Spilling to disk, and input past the limits under caps on memory and time."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.tables import database

resource = pytest.importorskip("resource")
COMMAND = [sys.executable, "-m", "matchgauge", "linkage"]
SPILLING = ["pairs.parquet", "--truth", "truth.csv", "--memory", "60MB", "--resolution", "0.01"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, size = tmp_path_factory.mktemp("pairs"), 1_500_000
    left, rank = np.divmod(np.arange(size), 300)
    pairs = {"id_l": left, "id_r": (left + rank) % 5000, "score": np.arange(size) * 7 % size / size}
    pd.DataFrame(pairs).to_parquet(folder / "pairs.parquet", row_group_size=100_000)
    truth = {"id": np.arange(5000), "entity": np.arange(5000) // 40}
    pd.DataFrame(truth).to_csv(folder / "truth.csv", index=False)
    return folder


@pytest.fixture
def start(files, tmp_path):
    """Start the command under caps. Afterwards its temporary folder must be empty."""
    spill = tmp_path / "spill"
    spill.mkdir()

    def started(*arguments, file_size=resource.RLIM_INFINITY):
        def cap():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits "ignore"
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
            resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

        return subprocess.Popen(
            [*COMMAND, *arguments],
            cwd=files,
            env=os.environ | {"TMPDIR": str(spill)},
            preexec_fn=cap,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    yield started
    assert not list(spill.iterdir())


def refusal(process):
    printed, message = process.communicate()
    assert (process.returncode, printed) == (2, "")
    return message


def test_binned_thresholds_stay_exact(files, start):
    spilled = json.loads(start(*SPILLING, "--threshold", "0.57", "--json").communicate()[0])
    whole = mg.evaluate_linkage(files / "pairs.parquet", files / "truth.csv", threshold=0.57)
    assert whole.confusion.to_dict().items() <= spilled.items()


def test_scores_are_never_binned_unasked(start):
    assert "--resolution" in refusal(start(*SPILLING[:-2]))


def test_ctrl_c_removes_the_spilled_files(start, tmp_path):
    process = start(*SPILLING)
    while not list(tmp_path.glob("spill/*/*")):
        assert process.poll() is None, "nothing was spilled"
        time.sleep(0.002)
    process.send_signal(signal.SIGINT)
    printed, message = process.communicate()
    assert (process.returncode, printed) == (130, "")
    assert "Traceback" not in message


def test_a_full_disk(start):
    assert "disk" in refusal(start(*SPILLING, file_size=1_000_000))


@pytest.mark.parametrize(
    "opening", [b"", b"id_l,id_r\n1,2\n", b"c," * 20_000 + b"\n"], ids=range(3)
)
def test_an_endless_line_is_refused_before_it_is_read(start, tmp_path, opening):
    four_gigabytes = gzip.compress(b"7" * 10**7) * 400
    (tmp_path / "pairs.csv.gz").write_bytes(gzip.compress(opening) + four_gigabytes)
    assert "limit" in refusal(start(tmp_path / "pairs.csv.gz", "--truth", "truth.csv"))


def test_a_long_query_shows_progress(monkeypatch, files):
    advances = []

    @contextmanager
    def bar(task, total):
        yield advances.append

    monkeypatch.setattr(database, "progress_bar", bar)
    monkeypatch.setattr(database, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(database, "_REFRESH_SECONDS", 0.001)
    mg.evaluate_linkage(files / "pairs.parquet", files / "truth.csv")
    assert sum(advances) > 0


def test_under_a_cap_arrow_reserves_no_address_space_of_its_own(tmp_path):
    script = (
        "import atexit, sys; from matchgauge.__main__ import run\n"
        "pool = lambda: sys.modules['pyarrow'].default_memory_pool()\n"
        "atexit.register(lambda: print(pool().backend_name))\n"
        "run()"
    )
    capped = ["sh", "-c", 'ulimit -v 3906250 && exec "$@"', "sh", sys.executable, "-c", script]
    (path := tmp_path / "records.csv").write_text("id,cluster,entity\na,x,1\nb,x,2\n")
    done = subprocess.run([*capped, "clusters", path, "--truth", path], capture_output=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, b"system")
