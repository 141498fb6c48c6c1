"""The counts in data/linkage-counts are what data_builders/linkage_counts.py gives today."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

SCRIPT = Path(__file__).parents[2] / "data_builders" / "linkage_counts.py"


@pytest.fixture(scope="module")
def script():
    return SimpleNamespace(**runpy.run_path(str(SCRIPT)))


@pytest.fixture(scope="module")
def stand_ins(script):
    return pd.read_csv(script.COUNTS / "stand-ins.csv.gz", index_col=["variant", "seed", "weight"])


def test_the_public_counts_are_rebuilt_exactly(script, outside_data):
    stored = {path.name: path.read_text("utf-8") for path in script.COUNTS.glob("public*")}
    assert script.public_files(outside_data / "linkage") == stored


def test_the_public_counts_have_the_known_totals(script):
    totals = pd.read_csv(script.COUNTS / "public.csv").groupby(["data", "blocking"]).sum()
    known = {
        "DBLP-ACM": (2_224, 2_616 * 2_294),
        "FEBRL 3": (6_538, 5_000 * 4_999 // 2),
        "Historical figures": (303_961, 50_578 * 50_577 // 2),
    }
    assert len(totals) == sum(len(script.blockings(name)) for name in known)
    for (name, _), row in totals.iterrows():
        assert (row["matches"], row["matches"] + row["non_matches"]) == known[name]


def test_each_stand_in_is_stored_with_all_its_pairs(script, stand_ins):
    pairs = (stand_ins["matches"] + stand_ins["non_matches"]).groupby(["variant", "seed"]).sum()
    assert pairs.to_dict() == {
        (variant, seed): size * (size - 1) // 2
        for variant, (size, _, _, seeds) in script.STAND_INS.items()
        for seed in seeds
    }


def test_a_small_stand_in_is_rebuilt_exactly(script, stand_ins):
    stored = stand_ins.query("variant == '20,000 records' and seed == 2").droplevel([0, 1])
    pd.testing.assert_frame_equal(script.stand_in_counts("20,000 records", 2), stored)
