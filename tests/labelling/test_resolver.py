"""Ticks are saved as an ordinary sheet of records, which the estimates read as they were meant."""

import json
from random import Random

import openpyxl
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.labelling.entities import EntitySheet

# Ids and fields that a file could mangle.
IDS = ["007", "7", "-x1", "=1+1", 'a,"b"', "<c> & d", "1e5", "Łódź", "12", "12345678901234567"]
NAMES = [
    "Ann\nLee",
    "=Ann",
    "Ann Lee",
    "Ann\x07",
    " ",
    '"Ann"',
    "A;B",
    "'Ann",
    "@Ann\tLee",
    "李 Ann",
]
RECORDS = pd.DataFrame({"id": IDS, "name": NAMES, "town": "Ajo"})
SEARCH = mg.RecordSearch(RECORDS, ids_as="text")


def drawn_sheet(path, size=4):
    drawn = mg.sample_records(RECORDS, size=size, out=path, ids_as="text")["id"].tolist()
    return EntitySheet(path, SEARCH), drawn, [id for id in IDS if id not in drawn]


def answer(sheet, id, label, members=(), doubtful=()):
    ticks = {json.dumps(each): "yes" for each in members}
    ticks |= {json.dumps(each): "unsure" for each in doubtful}
    sheet.answer(json.dumps(id), label, ticks, sheet.view()[json.dumps(id)])


def said(path):
    """Of each drawn record its label and its ticks, after a restart."""
    return {
        json.loads(key): (row["label"], {json.loads(k): tick for k, tick in row["ticks"].items()})
        for key, row in EntitySheet(path, SEARCH).view().items()
    }


def counted(path):
    """The records and the entities that an estimate takes from the sheet."""
    clusters = RECORDS[["id"]].assign(cluster=range(len(IDS)))
    sample = mg.estimate_clusters(clusters, path, ids_as="text").sample
    return sample.labelled_records, sample.entities


@pytest.mark.parametrize("ending", ["csv", "tsv", "csv.gz", "xlsx", "parquet"])
def test_an_entity_is_built_changed_and_cleared_in_every_format(tmp_path, ending):
    sheet, (one, two, three, four), others = drawn_sheet(path := tmp_path / f"e.{ending}")
    before = dict(sheet.rows)
    answer(sheet, one, "yes")
    answer(sheet, two, "", [*others, four], [three])
    ticks = dict.fromkeys([*others, four], "yes") | {three: "unsure"}
    assert said(path) == {one: ("yes", {}), two: ("", ticks), three: ("", {}), four: ("", {})}
    assert counted(path) == (1, 1)

    answer(sheet, two, "yes", [*others, four], [three])
    assert said(path)[two] == ("yes", ticks) and said(path)[four][0] == "yes"
    assert counted(path) == (9, 2)

    answer(sheet, two, "yes", others[1:])
    assert said(path)[four] == ("", {})
    assert counted(path) == (7, 2)
    mg.sample_records(RECORDS, size=4, out=path, ids_as="text")  # it is still the sheet of its draw

    answer(sheet, one, "")
    answer(sheet, two, "")
    assert EntitySheet(path, SEARCH).rows == before


def test_a_member_of_an_earlier_entity_joins_the_two(tmp_path):
    sheet, (one, two, *_), others = drawn_sheet(path := tmp_path / "e.csv")
    answer(sheet, one, "yes", others[:1], others[1:2])
    answer(sheet, two, "", [one, others[0]])
    assert said(path)[one] == ("yes", {others[0]: "yes", others[1]: "unsure"})
    answer(sheet, two, "yes", [one, others[0]])
    assert said(path)[one] == ("yes", {two: "yes", others[0]: "yes", others[1]: "unsure"})
    assert len(sheet.rows) == 6


def test_unsure_keeps_the_ticks_and_counts_for_nothing(tmp_path):
    sheet, (one, two, *_), others = drawn_sheet(path := tmp_path / "e.csv")
    answer(sheet, one, "yes")
    answer(sheet, two, "unsure", others[:1])
    assert said(path)[two] == ("unsure", {others[0]: "yes"})
    assert counted(path) == (1, 1)


def test_what_someone_else_answered_stays(tmp_path):
    sheet, (one, *_), others = drawn_sheet(path := tmp_path / "e.csv")
    seen = sheet.view()[key := json.dumps(one)]
    answer(EntitySheet(path, SEARCH), one, "", others[:1])
    with pytest.raises(mg.InputError, match="Row 2 was answered meanwhile"):
        sheet.answer(key, "yes", {}, seen)
    assert said(path)[one] == ("", {others[0]: "yes"})


def test_a_sheet_that_was_begun_by_hand_keeps_its_notes_and_tabs(tmp_path):
    _, (one, two, *_), others = drawn_sheet(path := tmp_path / "e.xlsx")
    book = openpyxl.load_workbook(path)
    book.active["B2"] = "Ann"
    added = book.create_sheet("added")
    for row in (["entity", "id", "note"], ["Ann", "12" if "12" in others else "1e5", "by phone"]):
        added.append(row)
    book.save(path)
    member = added["B2"].value
    sheet = EntitySheet(path, SEARCH)
    assert said(path)[one] == ("yes", {member: "yes"})
    answer(sheet, one, "", [member, two])
    answer(sheet, one, "yes", [member, two])
    saved = openpyxl.load_workbook(path)
    assert [cell.value for cell in saved["added"][2]] == [
        saved.active["B3"].value,
        member,
        "by phone",
    ]


def test_text_without_a_last_line_break_and_in_another_encoding_gets_rows(tmp_path):
    text = "id;entity;name;draw\r\n7;;é;at random from 10 records"
    (path := tmp_path / "e.csv").write_bytes(text.encode("cp1252"))
    answer(EntitySheet(mg.File(path, encoding="cp1252"), SEARCH), "7", "", [IDS[-1], "1e5"])
    name = "search-7902699be4"
    added = f'\r\n{IDS[-1]};{name};? Ann;\r\n1e5;{name};"A;B";\r\n'
    assert path.read_bytes() == (text + added).encode("cp1252")


def test_two_sources_that_reuse_ids(tmp_path):
    records = {
        "left": pd.DataFrame({"id": ["1", "2"], "name": ["Ann Lee", "Bob Ray"]}),
        "right": pd.DataFrame({"id": ["1", "2"], "name": ["Bob Rey", "Anne Lee"]}),
    }
    mg.sample_records(records, size=2, out=(path := tmp_path / "e.xlsx"))
    sheet = EntitySheet(path, mg.RecordSearch(records))
    for key in sheet.view():
        [partner] = sheet.find(key, {}, [], 1)["offered"]
        sheet.answer(key, "yes", {partner: "yes"}, sheet.view()[key])
    entities = (
        pd.read_excel(path, engine="openpyxl", dtype=str)
        .groupby("entity")["name"]
        .agg(sorted)
        .tolist()
    )
    assert all(each in (["Ann Lee", "Anne Lee"], ["Bob Ray", "Bob Rey"]) for each in entities)
    pairs = pd.DataFrame(
        {
            "source_dataset_l": "left",
            "id_l": ["1", "2"],
            "source_dataset_r": "right",
            "id_r": ["2", "1"],
        }
    )
    assert mg.evaluate_linkage(pairs, path).recall == 1


def test_differences_from_the_drawn_record_are_marked(tmp_path):
    records = pd.DataFrame({"id": [1, 2, 3], "name": ["Smith", "Smyth", "Smith"], "cluster": 5})
    mg.sample_records(records[:1], size=1, out=(path := tmp_path / "e.csv"))
    found = EntitySheet(path, mg.RecordSearch(records)).find('"1"', {}, ['"3"'], 10)
    assert (found["offered"], found["fields"]) == (['"2"'], ["name"])
    assert found["records"]['"2"'] == [[("Sm", False), ("y", True), ("th", False)]]


def test_any_series_of_answers_leaves_the_entities_that_a_model_expects(tmp_path):
    """The model is a set of whole entities. A tick brings along its entity, as on the page."""
    sheet, drawn, _ = drawn_sheet(tmp_path / "e.csv", size=5)
    rng, whole = Random(1), []
    for _ in range(40):
        id, label = rng.choice(drawn), rng.choice(["yes", "yes", "", "unsure"])
        whole = [entity for entity in whole if id not in entity]
        members = {id, *rng.sample(IDS, rng.randrange(3))}
        members = members.union(*(entity for entity in whole if entity & members))
        answer(sheet, id, label, members - {id})
        if label == "yes":
            whole = [entity for entity in whole if not entity & members] + [members]
        view = {json.loads(key): row for key, row in sheet.view().items() if row["label"] == "yes"}
        found = {frozenset([id, *map(json.loads, row["ticks"])]) for id, row in view.items()}
        assert found == set(map(frozenset, whole))


def test_records_that_contradict_the_sheet_are_refused(tmp_path):
    records = pd.read_csv(mg.datasets.EXAMPLES / "patients.csv", dtype=str)
    a, b = (records[at : at + 100].assign(id=range(100)) for at in (0, 300))
    mg.sample_records({"a": a, "b": b}, size=20, out=(path := tmp_path / "e.csv"))
    for wrong in {"a": b, "b": a}, {"a": a, "b": a}:
        with pytest.raises(mg.InputError, match=r"e\.csv contradicts the records: the record '"):
            EntitySheet(path, mg.RecordSearch(wrong, fields=records.columns[-1]))


@pytest.mark.parametrize(
    ("written", "saved"),
    [
        ("19{:02}-05-01", "01/05/{:02}"),
        ("19{:02}-05-01", "337{:02}"),
        ("19{:02}-05-01", "1-May-{:02}"),
        ("000{}", "{}"),
        ("12345678901234{}", "1.23457E+15"),
        ("Zoë {}", "ZOE {}"),
    ],
)
def test_what_a_spreadsheet_does_to_a_field_is_no_contradiction(tmp_path, written, saved):
    records = pd.DataFrame({"id": range(20), "field": map(written.format, range(20))})
    sheet = mg.sample_records(records, size=20)
    sheet["field"] = sheet["id"].astype(int).map(saved.format)
    sheet.loc[0, "field"] = "corrected"
    sheet.to_csv(path := tmp_path / "e.csv", index=False)
    assert len(EntitySheet(path, mg.RecordSearch(records)).view()) == 20


def test_a_sorted_sheet_is_followed_as_it_was_drawn(tmp_path):
    drawn = pd.DataFrame({"id": IDS[:4], "entity": ""})
    drawn["draw"] = [f"at random from 10 records@0123abcd.{number}@" for number in (1, 2, 9, 10)]
    drawn[::-1].to_csv(path := tmp_path / "e.csv", index=False)
    assert list(said(path)) == IDS[:4]
