"""What a sheet of records says, with unsure, unfinished and repeated rows."""

from pathlib import Path

import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.linkage.inputs.roles import GivenColumns
from matchgauge.linkage.sampled.entity_sheet import Resolution, open_truth, searched_name
from matchgauge.tables.engines import engine_for
from matchgauge.tables.settings import Reading

RELEASED = Path(__file__).parents[1] / "project/released/4/resolved-sheet.csv"
ONE, TWO = searched_name("1"), searched_name("2")
CLUSTERS = {"id": range(1, 41), "cluster": [at // 2 for at in range(40)]}


def sheet(drawn, added=()):
    rows = [(*row, "at random from 40 records") for row in drawn.items()]
    return pd.DataFrame(rows + [(*row, None) for row in added], columns=["id", "entity", "draw"])


def read(source):
    """The entities without and with the unsure candidates, as sets of ids, and the counts."""

    def entities(table):
        rows = table.to_arrow().to_pandas().dropna(subset="entity")
        ids = rows.get("source_dataset", "") + rows.id
        return sorted(sorted(set(group)) for _, group in ids.groupby(rows.entity))

    with engine_for([source], Reading(), None) as engine:
        table, resolution, generous = open_truth(engine, source, GivenColumns())
        return entities(table), generous and entities(generous), resolution


def test_the_released_form():
    sure, generous, resolution = read(RELEASED)
    assert sure == [["a1", "b1"], ["a2"], ["a5", "b5"]]
    assert generous == [["a1", "b1", "b2"], ["a2"], ["a5", "b5"]]
    counts = {"drawn": 7, "resolved": 4, "unsure": 1, "passed_over": 1, "entities": 3}
    assert resolution == Resolution(**counts, searched=2, doubtful=1, unfinished=1)
    said = " ".join(resolution.sentences())
    for part in ("for 2 of the 3 entities", "unsure, and are left out: 1", "over, and are left"):
        assert part in said
    assert len(resolution.sentences()) == 6


def test_a_finished_sheet_by_hand_has_nothing_left_out():
    assert read(sheet({1: "A", 3: "B"}, [(2, "A")]))[2].sentences() == ()


@pytest.mark.parametrize("unsure", ["?", "Unsure", "B?", "B ?"])
def test_unsure_records_are_not_an_entity(unsure):
    sure, _, resolution = read(sheet({1: "A", 3: unsure, 5: unsure}, [(2, "A")]))
    assert (sure, resolution.unsure, resolution.unfinished) == ([["1", "2"]], 2, 0)


@pytest.mark.parametrize("state", [None, "?"])
def test_a_half_resolved_entity_does_not_count(state):
    added = [(3, TWO), (4, f"{TWO}?"), (1, TWO)]
    sure, generous, resolution = read(sheet({1: ONE, 2: state}, added))
    assert (sure, generous, resolution.unfinished) == ([["1"]], None, 3)


def test_a_drawn_record_that_joined_an_earlier_entity_makes_no_gap():
    drawn = {1: "A", 3: "B", **dict.fromkeys(range(5, 10)), 2: "A", 4: None}
    sure, _, resolution = read(sheet(drawn, [(4, "B")]))
    assert (sure, resolution.resolved, resolution.passed_over) == ([["1", "2"], ["3", "4"]], 4, 0)


def test_a_gap_is_asked_about_only_where_it_may_mean_alone():
    with pytest.raises(mg.InputError, match="Does empty mean the other answer"):
        read(sheet({1: "A", 7: None, 3: "B"}, [(2, "A"), (4, "B")]))
    assert read(sheet({1: ONE, 7: None, 3: TWO}, [(2, ONE), (4, TWO)]))[2].passed_over == 1


def test_an_unsure_candidate_may_join_two_entities():
    sure, generous, _ = read(sheet({1: "A", 3: "B", 9: "C"}, [(4, "B"), (4, "A?")]))
    assert (sure, generous) == ([["1"], ["3", "4"], ["9"]], [["1", "3", "4"], ["9"]])


def test_a_mistyped_name_is_said():
    [said] = read(sheet({1: "Ann"}, [(2, "Anne")]))[2].sentences()
    assert "on no drawn row: 1" in said


def test_an_added_row_cannot_be_unsure_of_no_entity():
    with pytest.raises(mg.InputError, match="of which entity"):
        read(sheet({1: "A"}, [(2, "?")]))


def test_the_estimate_rests_on_the_sure_entities():
    plain = sheet({1: ONE, 5: TWO}, [(2, ONE), (7, TWO)])
    added = [(2, ONE), (7, TWO), (6, f"{TWO}?"), (12, searched_name("11"))]
    mixed = sheet({1: ONE, 9: "?", 5: TWO, 2: None, 11: None}, added)
    one, other = (mg.estimate_clusters(CLUSTERS, each).pairwise for each in (plain, mixed))
    assert (one.precision, one.recall) == (other.precision, other.recall)


def test_a_draw_from_two_tables_is_that_from_one(tmp_path):
    tables = {name: pd.DataFrame({"id": range(9), "name": name, "true_id": 1}) for name in "ab"}
    joined = pd.concat(table.assign(source_dataset=name) for name, table in tables.items())
    drawn = mg.sample_records(tables, size=12, out=tmp_path / "s.csv")
    assert [*drawn] == ["id", "source_dataset", "entity", "name", "draw"]
    pd.testing.assert_frame_equal(drawn, mg.sample_records(joined, size=12), check_dtype=False)
