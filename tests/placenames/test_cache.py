import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from matchgauge import Spelling
from matchgauge.placenames.inputs import gazetteers, geonames
from matchgauge.placenames.inputs.cache import cached

TABLES = [pa.table({"key": ["a", "b"] * 500}), pa.table({"row": [1]})]


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Load the tables, check them, and say whether they had to be made."""
    monkeypatch.setenv("MATCHGAUGE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "source").write_text("one")

    def load():
        made = []
        assert cached("t", [tmp_path / "source"], lambda: made.append(1) or TABLES) == TABLES
        return bool(made)

    return load


def test_a_changed_source_is_read_again(load, tmp_path):
    assert [load(), load()] == [True, False]
    os.utime(tmp_path / "source", ns=(1, 1))
    assert [load(), load()] == [True, False]


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:40], lambda b: b[:-8], lambda b: b.replace(b"abab", b"abba", 1)],
)
def test_a_damaged_file_is_replaced(load, tmp_path, damage):
    load()
    file = tmp_path / "cache" / "t.cache"
    file.write_bytes(damage(file.read_bytes()))
    assert [load(), load()] == [True, False]


@pytest.mark.parametrize("folder", ["none", "{}/source/below"])
def test_without_a_place_to_write_nothing_is_kept(load, tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MATCHGAUGE_CACHE", folder.format(tmp_path))
    assert [load(), load()] == [True, True]
    assert [path.name for path in tmp_path.iterdir()] == ["source"]


def test_runs_that_race_leave_one_whole_file(load, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert any(pool.map(lambda _: load(), range(32)))
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["t.cache"]
    assert not load()


def test_a_kept_gazetteer_equals_a_fresh_one_of_its_spelling(load, monkeypatch):
    bundled, spellings = gazetteers._bundled.__wrapped__, [Spelling(), Spelling(strict=True)]
    blocks = list(geonames.bundled_blocks("cities15000"))[:1]
    monkeypatch.setattr(geonames, "bundled_blocks", lambda name: blocks)
    for spelling in spellings:
        bundled("cities15000", (), spelling)
    monkeypatch.setattr(geonames, "bundled_blocks", lambda name: [])
    for spelling in spellings:
        tables = gazetteers._index("cities15000", blocks, (), spelling)
        fresh = gazetteers._assembled("cities15000", spelling, (), *tables)
        for field, value in vars(bundled("cities15000", (), spelling)).items():
            assert np.all(value == getattr(fresh, field)), field
