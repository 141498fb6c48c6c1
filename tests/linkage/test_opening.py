"""Inputs as people save them, and options that name a column of only one table."""

import openpyxl
import pandas as pd
import pytest

import matchgauge as mg

PAIRS = {"id_l": ["a", "a"], "id_r": ["b", "c"], "score": [0.9, 0.8]}
CLUSTERS = {"id": list("abcd"), "cluster": [1, 1, 1, 2]}
TRUTH = {"id": list("abcd"), "entity": [1, 1, 2, 3]}
LISTED = {"true_pairs": [("a", "b")], "records": 4}


def linkage(**options):
    return mg.evaluate_linkage(PAIRS, threshold=0.5, **options)


def clusters(**options):
    return mg.evaluate_clusters(CLUSTERS, **options)


@pytest.mark.parametrize("evaluate", [linkage, clusters])
@pytest.mark.parametrize("truth", [{"truth": TRUTH}, LISTED])
def test_an_id_that_only_the_shown_records_have(evaluate, truth):
    records = {"id": list("dcba"), "patient": list("abcd"), "name": ["Al", "Bo", "Cy", "Di"]}
    errors = evaluate(**truth, show=records, id="patient", errors=True).errors
    assert errors[["id_l", "id_r", "name_l", "name_r"]].iloc[0].tolist() == ["a", "c", "Al", "Cy"]
    for role in ("id", "source"):
        with pytest.raises(mg.InputError, match=rf"{role} column \(nope\)"):
            evaluate(**truth, show=records, errors=True, **{role: "nope"})


def test_a_source_that_only_the_shown_records_have():
    pairs = {"source_dataset_l": ["x"], "id_l": [1], "source_dataset_r": ["y"], "id_r": [1]}
    truth = {"source_dataset": ["x", "y"], "id": [1, 1], "entity": [1, 2]}
    records = {"origin": ["y", "x"], "id": [1, 1], "name": ["Bo", "Al"]}
    result = mg.evaluate_linkage(pairs, truth, show=records, source="origin", errors=True)
    assert result.errors[["name_l", "name_r"]].to_numpy().tolist() == [["Al", "Bo"]]


@pytest.mark.parametrize("option", [{"left_source": "x"}, {"true_pairs_order": "swapped"}])
def test_sides_are_refused_where_nothing_is_linked(option):
    with pytest.raises(mg.InputError, match=next(iter(option))):
        linkage(**LISTED, **option)


def test_pairs_that_are_given_as_entities():
    with pytest.raises(mg.InputError, match=r"^the truth lists pairs.*true_pairs="):
        linkage(truth={"id_l": ["a"], "id_r": ["b"]})


@pytest.mark.parametrize("error", ["Err:502", "#NV", "#BEZUG!", "#N/D", "#¿NOMBRE?", "#ЗНАЧ!"])
def test_a_spreadsheets_error_is_no_label_in_any_language(error):
    labels = [error, error, "#FFF", "#12"]
    with pytest.raises(mg.InputError, match=r"^[^\n]* may stand for no value"):
        mg.evaluate_clusters([1, 1, 2, 3], labels)
    assert mg.evaluate_clusters([1, 1, 2, 3], labels, not_missing=error).pairwise.tp == 1


def test_a_long_number_with_an_exponent_of_three_digits():
    with pytest.raises(mg.InputError, match="may have been rounded"):
        mg.evaluate_clusters([1, 2], ["1.23456789012346E+018"] * 2)


def test_notes_before_the_table_are_passed_over_but_another_table_is_not(tmp_path):
    def saved(*first):
        book = openpyxl.Workbook()
        for row in first:
            book.active.append(row)
        data = book.create_sheet("Data")
        for row in (["id_l", "id_r"], ["a", "b"]):
            data.append(row)
        book.save(tmp_path / "true.xlsx")
        return {"true_pairs": tmp_path / "true.xlsx", "records": 4}

    assert linkage(**saved(["About this file"], ["Checked by hand"])).tp == 1
    assert linkage(**saved(["idACM", "idDBLP"], ["c", "d"])).tp == 0


def test_a_setting_that_the_format_does_not_have(tmp_path):
    pd.DataFrame(TRUTH).to_csv(tmp_path / "t.csv", index=False)
    pd.DataFrame(TRUTH).to_parquet(tmp_path / "t.parquet")
    for name, setting in (("t.csv", {"sheet": "x"}), ("t.parquet", {"header": 0})):
        with pytest.raises(mg.InputError, match=f"has no setting '{next(iter(setting))}'"):
            linkage(truth=mg.File(tmp_path / name, **setting))


def test_true_pairs_that_name_their_sources_cannot_be_called_swapped():
    pairs = {"id_l": ["1"], "id_r": ["2"], "source_dataset_l": ["a"], "source_dataset_r": ["b"]}
    assert mg.evaluate_linkage(pairs, true_pairs=dict(pairs), records=[2, 2]).tp == 1
    with pytest.raises(mg.InputError, match="Leave out true_pairs_order"):
        mg.evaluate_linkage(
            pairs, true_pairs=dict(pairs), records=[2, 2], true_pairs_order="swapped"
        )
