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
    counts |= {"searched": 2, "doubtful": 1, "unfinished": 1}
    assert resolution == Resolution(**counts, is_numbered=False)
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


@pytest.mark.parametrize("drawn", [{1: "Anne"}, {1: "Bo", 3: None}])
def test_an_entity_without_a_drawn_record_is_asked_about(drawn):
    mistaken = sheet(drawn, [(2, "Ann")])
    with pytest.raises(mg.InputError, match="'Ann' is the entity of no drawn record"):
        read(mistaken)
    assert (
        "on no drawn row: 1" in mg.estimate_clusters(CLUSTERS, mistaken, totals="known").statement()
    )


def test_the_members_of_an_unsure_record_are_left_out_with_it():
    sure, _, resolution = read(sheet({1: "A", 3: "B?"}, [(2, "A"), (4, "B")]))
    assert (sure, resolution.unfinished) == ([["1", "2"]], 1)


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


# A third of these records are alone, and the others are in entities of two.
PEOPLE = pd.DataFrame({"id": [f"r{n}" for n in range(3000)], "cluster": range(3000)})
PEOPLE["cluster"] //= 3
TRUE = pd.Series([f"e{n // 2 if n < 2000 else n}" for n in range(3000)], PEOPLE.id)


def resolved(size=60, done=None, prefix="", **options):
    """A sheet of `PEOPLE` whose first rows are done, with any later ones of their entities."""
    drawn = mg.sample_records(PEOPLE, size=size, **options)
    found = prefix + TRUE[TRUE.isin(TRUE[drawn.id[:done]])]
    added = found.drop(drawn.id, errors="ignore").rename("entity").reset_index()
    return pd.concat([drawn.assign(entity=drawn.id.map(found)), added], ignore_index=True)


def measured(truth, **options):
    return mg.estimate_clusters(PEOPLE, truth, **options)


@pytest.mark.parametrize("word", ["0", "alone", "Yes"])
def test_one_word_for_many_entities_is_asked_about(word):
    right = resolved()
    is_alone = ~right.entity.duplicated(keep=False)
    for is_lumped in (is_alone, ~is_alone):
        lumped = right.assign(entity=right.entity.mask(is_lumped, word))
        with pytest.raises(mg.InputError, match=f"'{word}' names one entity.*\n.*name of its own"):
            measured(lumped)
    assert measured(lumped, totals="known").sample.largest_entity == is_lumped.sum()


def test_a_giant_entity_and_copied_draws_are_not_asked_about():
    drawn = mg.sample_records(PEOPLE, size=60)
    true = TRUE.mask(TRUE.index.isin(PEOPLE.id[:1000]), "giant")
    giant = true[true.isin(true[drawn.id])].rename("entity").reset_index()
    assert measured(giant.merge(drawn[["id", "draw"]], how="left")).sample.largest_entity == 1000
    copied = resolved(done=30).ffill().assign(entity=resolved(done=30).entity)
    assert measured(copied).intervals == measured(resolved(done=30)).intervals


def test_the_order_of_an_unfinished_sheet_does_not_matter():
    half = resolved(600, done=100)
    assert half.entity[100:600].notna().any()
    expected = measured(half)
    assert expected.sample.resolution.passed_over == 0
    for column in ("id", "entity"):
        assert measured(half.sort_values(column)).to_dict() == expected.to_dict()
    assert half.sort_values("id").sort_values("draw").id[:600].equals(half.id[:600])


def test_skipped_and_deleted_rows_are_printed():
    right = resolved()
    one, other, *_ = right.index[~right.entity.duplicated(keep=False)]
    spoilt = right.assign(entity=right.entity.drop(one)).drop(other)
    assert "empty or gone, although a later one is resolved: 2." in str(measured(spoilt))
    assert "empty or gone" not in str(measured(right))


def test_a_sheet_is_extended_by_the_last_rows_of_a_larger_draw(tmp_path):
    longer = pd.concat([resolved(40), mg.sample_records(PEOPLE, size=60)[40:]])
    longer.to_csv(path := tmp_path / "s.csv", index=False)
    kept = mg.sample_records(PEOPLE, size=60, out=path)
    assert measured(kept).intervals == measured(resolved(40)).intervals


def test_the_sheets_of_two_people_are_joined_however_far_each_got():
    anna, ben = resolved(400, 150, "A"), resolved(400, 250, "B", rng=2)
    shared = set(anna.dropna(subset="entity").id) & set(ben.dropna(subset="entity").id)
    both = pd.concat([anna, ben])
    found = measured(both).sample
    assert shared and found.resolution.passed_over == 0
    assert found.entities == both.entity.str[1:].nunique()
    with pytest.raises(mg.InputError, match=r"is a sheet of drawn records.*\n.*paste its rows"):
        mg.estimate_clusters({"ours": PEOPLE, "ben": ben}, anna)


def test_two_people_who_disagree_on_an_entity_are_asked():
    with pytest.raises(mg.InputError, match=r"row 3: .*both 'A' and 'B'.*row 2.*\nAgree"):
        mg.estimate_clusters(CLUSTERS, sheet({1: "A", 2: "B"}, [(2, "A"), (3, "B")]))


def test_the_command_says_how_to_draw_from_two_sources(command, tmp_path):
    for name in "ab":
        PEOPLE[:9].to_csv(tmp_path / f"{name}.csv", index=False)
    refused = command("sample", "a.csv", "b.csv", "--out", "s.csv", cwd=tmp_path)
    assert refused.returncode == 2 and "column source_dataset" in refused.stderr


def test_two_people_who_both_count_from_one_are_asked_about():
    def counted(rng, prefix):
        own = resolved(size=30, rng=rng)
        return own.assign(entity=[f"{prefix}{n}" for n in own.entity.factorize()[0]])

    with pytest.raises(mg.InputError, match="Did two people use the same names"):
        measured(pd.concat([counted(1, ""), counted(2, "")]))
    assert measured(pd.concat([counted(1, "a"), counted(2, "b")])).sample.resolution.resolved == 60


def test_a_header_that_was_pasted_with_a_second_sheet_is_passed_over(tmp_path):
    one, other = resolved(size=30, rng=1), resolved(size=30, rng=2)
    (path := tmp_path / "both.csv").write_text(one.to_csv(index=False) + other.to_csv(index=False))
    assert measured(path).estimates == measured(pd.concat([one, other])).estimates


@pytest.mark.parametrize(
    ("id", "source", "message"),
    [("R1", "b", "'R1' of 'b', where"), ("r1", "B", "'r1' of 'B', where"), ("r1", "c", "no pair")],
)
def test_a_mistyped_member_does_not_pass_for_a_match_that_was_never_compared(id, source, message):
    ids = [f"r{n}" for n in range(20)]
    sources = {"source_dataset_l": "a", "source_dataset_r": "b"}
    pairs = pd.DataFrame({"id_l": ids, "id_r": ids, **sources, "score": 1.0})

    def precision(*member):
        rows = [("r1", "a", "A", "at random from 50 records"), (*member, "A", None)]
        truth = pd.DataFrame(rows, columns=["id", "source_dataset", "entity", "draw"])
        return mg.evaluate_linkage(pairs, truth, threshold=1).precision

    assert precision("r1", "b") == 1 and precision("r99", "b") < 1
    with pytest.raises(mg.InputError, match=message):
        precision(id, source)
