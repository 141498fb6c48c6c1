"""The words of a result, and its estimates, have one meaning on every kind of result."""

import math
from pathlib import Path

import pytest

import matchgauge as mg

SAVED = Path(__file__).parents[1] / "project" / "released" / "2"
ESTIMATED = ["entity-clusters", "entity-pairs", "sheet", "saved/Estimate"]
OTHERS = ["ranked-pairs", "ranked-clusters", "saved/LinkageResult", "saved/ClusterResult", "towns"]


@pytest.mark.parametrize("name", ESTIMATED + OTHERS)
def test_findings_are_the_statement_and_then_the_remarks(name):
    result = mg.load_result(SAVED / f"{name}.counts.npz")
    assert result.statement().endswith(".")
    assert " ".join(result.findings()) == " ".join([result.statement(), *result.remarks()])
    assert set(result.notes) <= set(result.remarks())
    unwrapped = " ".join(str(result).split())
    assert all(remark in unwrapped for remark in result.remarks())


@pytest.mark.parametrize("name", ESTIMATED)
def test_each_estimate_lies_in_the_interval_that_the_json_gives(name):
    result = mg.load_result(SAVED / f"{name}.counts.npz")
    intervals = result.to_dict()["intervals"]
    assert intervals and intervals.keys() == result.estimates.keys()
    for measure, (value, low, high) in result.estimates.items():
        assert intervals[measure] == pytest.approx([low, high], nan_ok=True)
        assert math.isnan(value) or low <= value <= high


def test_matches_print_as_the_command_prints_them(command):
    names, gazetteer = SAVED / "towns.csv", SAVED / "towns-gazetteer.csv"
    printed = command("placenames", names, "--gazetteer", gazetteer).stdout
    assert printed.startswith(f"{mg.match_placenames(names, gazetteer)}\n")
