"""What holds for every kind of sheet: its checks, and how it is written."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg

IDS = [f"{number:04}" for number in range(1, 121)]
CLUSTERS = pd.DataFrame({"id": IDS, "cluster": np.arange(120) // 3})
PAIRS = pd.DataFrame({"id_l": IDS[:-1], "id_r": IDS[1:], "score": np.linspace(0, 1, 119)})
PLACES = pd.DataFrame({"id": IDS, "name": [f"Town {id}" for id in IDS], "lat": 1.0, "lon": 2.0})
GAZETTEER = mg.load_gazetteer(PLACES)
MATCHES = mg.match_placenames({"name": PLACES["name"]}, GAZETTEER)


def resolved(sheet):
    """The records 1 and 2, 3 and 4, and so on up to 80 are entities. The rest are alone."""
    numbers = pd.Series(range(1, 121), IDS)
    entity = "e" + ((numbers + 1) // 2).where(numbers <= 80, numbers).astype(str)
    added = entity[entity.isin(entity[sheet["id"]]) & ~entity.index.isin(sheet["id"])]
    drawn = sheet.assign(entity=entity[sheet["id"]].to_numpy())
    return pd.concat([drawn, pd.DataFrame({"id": added.index, "entity": added})], ignore_index=True)


@dataclass
class Kind:
    draw: Callable
    fill: Callable
    measure: Callable
    answer: str = "label"


KINDS = {
    "pairs": Kind(
        lambda size=30, **options: mg.sample_pairs(PAIRS, threshold=0.5, size=size, **options),
        lambda sheet: sheet.assign(label=sheet["id_l"].astype(int) % 2),
        lambda sheet: mg.estimate_linkage(PAIRS, sheet).intervals,
    ),
    "placenames": Kind(
        lambda size=30, **options: mg.sample_placenames(MATCHES, size, **options),
        lambda sheet: sheet.assign(label=sheet["match_ids"].astype(int) % 2),
        lambda sheet: MATCHES.estimate(labels=sheet).intervals["precision"],
    ),
    "records": Kind(
        lambda size=30, **options: mg.sample_records(CLUSTERS, size=size, **options),
        resolved,
        lambda sheet: mg.estimate_clusters(CLUSTERS, sheet).intervals,
        "entity",
    ),
}
LABELLED = pytest.mark.parametrize("kind", ["pairs", "placenames"], indirect=True)


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


@pytest.fixture
def sheet(kind):
    return kind.fill(kind.draw())


def workbook(path, **tabs):
    with pd.ExcelWriter(path) as book:
        for name, rows in tabs.items():
            rows.to_excel(book, sheet_name=name, index=False)
    return path


def test_rows_on_every_tab_are_read_and_notes_are_not(kind, sheet, tmp_path):
    legend = pd.DataFrame({kind.answer: ["?"], "meaning": ["drawn at random from 120 records"]})
    tabs = {"legend": legend, "Monday": sheet[:10], "Tuesday": sheet.iloc[10:, ::-1]}
    assert kind.measure(workbook(tmp_path / "s.xlsx", **tabs)) == kind.measure(sheet)


def test_a_hidden_tab_and_a_title_lose_no_row(kind, sheet, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "s.xlsx", engine="openpyxl") as book:
        sheet[:10].to_excel(book, sheet_name="titled", index=False, startrow=2)
        book.sheets["titled"]["A1"] = "Checked on Monday"
        sheet[10:].to_excel(book, sheet_name="done", index=False)
        book.sheets["done"].sheet_state = "hidden"
    assert kind.measure(path) == kind.measure(sheet)


def test_a_tab_that_lost_its_header_is_not_taken_for_notes(kind, sheet, tmp_path):
    pasted = sheet[21:].set_axis(sheet.iloc[20].astype(str), axis=1)
    with pytest.raises(mg.InputError, match="tab 'pasted'"):
        kind.measure(workbook(tmp_path / "s.xlsx", first=sheet[:20], pasted=pasted))


@pytest.mark.parametrize("kind", ["records"], indirect=True)
def test_added_records_may_have_a_tab_of_their_own(kind, sheet, tmp_path):
    path = workbook(tmp_path / "s.xlsx", drawn=sheet[:30], added=sheet[30:][["entity", "id"]])
    assert kind.measure(path) == kind.measure(sheet)
    pairs = [mg.evaluate_linkage(PAIRS, each, threshold=0.5).intervals for each in (path, sheet)]
    assert pairs[0] == pairs[1]


def test_one_answer_with_gaps_is_asked_about_and_each_remedy_works(kind, sheet):
    is_yes = sheet["label"] == 1 if "label" in sheet else sheet["entity"].duplicated(keep=False)
    marked = sheet.assign(**{kind.answer: sheet[kind.answer].where(is_yes)})
    with pytest.raises(mg.InputError, match="Does empty mean the other answer"):
        kind.measure(marked)
    other = 0 if "label" in sheet else "alone " + sheet["id"]
    filled, whole = (
        pd.Series(kind.measure(s)) for s in (marked.fillna({kind.answer: other}), sheet)
    )
    assert np.array(filled.tolist()) == pytest.approx(np.array(whole.tolist()))
    unsure = marked.astype({kind.answer: object}).fillna({kind.answer: "?"})
    assert kind.measure(unsure) != kind.measure(sheet)


def test_one_answer_is_asked_about_however_the_other_rows_went(kind, sheet, tmp_path):
    is_yes = sheet["label"] == 1 if "label" in sheet else sheet["entity"].duplicated(keep=False)
    marked = sheet.assign(**{kind.answer: sheet[kind.answer].where(is_yes)})
    for spoilt in (
        sheet[is_yes],
        marked.sort_values(kind.answer),
        workbook(tmp_path / "s.xlsx", matches=marked[is_yes], rest=marked[~is_yes]),
        marked.fillna({kind.answer: 0 if "label" in sheet else "alone"}, limit=1),
    ):
        with pytest.raises(mg.InputError, match="Does empty mean the other answer"):
            kind.measure(spoilt)


@pytest.mark.parametrize("kind", ["placenames", "records"], indirect=True)
@pytest.mark.parametrize("lost", [[0], [0, 1, 7, 12]])
def test_deleted_rows_count_as_skipped(kind, sheet, lost):
    if kind.answer == "entity":  # the rows that were added for them go too
        sheet = sheet[sheet.draw.notna() | ~sheet.entity.isin(sheet.entity[lost])]
    blank = sheet.assign(**{kind.answer: sheet[kind.answer].drop(lost)})
    assert kind.measure(sheet.drop(lost)[::-1]) == kind.measure(blank) != kind.measure(sheet)


def test_deleted_placenames_are_said_and_the_next_sample_brings_them_back():
    kind = KINDS["placenames"]
    left = kind.fill(kind.draw()).drop([0, 7])
    assert "no label: 2. They were skipped or deleted" in str(MATCHES.estimate(labels=left))
    again = kind.fill(kind.draw(5, labels=left))
    assert kind.measure([left, again]) == kind.measure(kind.fill(kind.draw(33)))


@LABELLED
def test_a_sheet_of_one_answer_may_be_sorted_and_split_between_files(kind, sheet):
    right = sheet.assign(label=1)
    assert kind.measure([right[::2], right[1::2].sort_values("draw")]) == kind.measure(right)


@pytest.mark.parametrize("kind", ["records"], indirect=True)
def test_a_tab_of_added_records_is_read_or_asked_about_under_any_headers(kind, sheet, tmp_path):
    added = sheet[30:][["id", "entity"]]

    def measured(headers, rows=added):
        tabs = {"drawn": sheet[:30], "added": rows.set_axis(headers, axis=1)}
        return kind.measure(workbook(tmp_path / "s.xlsx", **tabs))

    assert measured(["ID", "Entity"]) == kind.measure(sheet)
    for headers in (["record", "entity"], ["id", "person"], ["record", "person"]):
        with pytest.raises(mg.InputError, match="tab 'added' may hold rows"):
            measured(headers)
    with pytest.raises(mg.InputError, match="tab 'added' may hold rows"):
        measured(added.iloc[0], added[:0])


@LABELLED
def test_a_sheet_that_is_half_done_or_has_both_answers_is_not_asked_about(kind, sheet):
    half = sheet.assign(label=[1] * 10 + [None] * 20)
    assert kind.measure(half) == kind.measure(half[:10])
    skipped = sheet.assign(label=[1, None, 0] * 10)
    assert kind.measure(skipped) == kind.measure(sheet.assign(label=[1, "?", 0] * 10))
    for labels in ([0, None, 0], [1, None, "?"], ["yes", None, "TRUE"]):
        with pytest.raises(mg.InputError, match="Does empty mean"):
            kind.measure(sheet.assign(label=labels * 10))


@LABELLED
def test_columns_that_were_sorted_apart_are_refused(kind, sheet):
    shown = sheet.columns[0]
    if shown == "id_l":
        whole, sheet = sheet, sheet.astype({"id_l": int, "id_r": float})
        assert kind.measure(sheet.sort_values(shown)) == kind.measure(whole)
    for apart in (sheet.columns[:-1], [shown]):
        spoilt = sheet.copy()
        spoilt[apart] = sheet.sort_values(shown, ignore_index=True)[apart]
        with pytest.raises(mg.InputError, match="only some columns sorted"):
            kind.measure(spoilt)


@LABELLED
def test_labels_in_other_languages(kind, sheet):
    def said(no, yes):
        return sheet.assign(label=sheet["label"].map({0: no, 1: yes}))

    for words in (("FALSCH", "WAHR"), ("FAUX", "VRAI"), ("ЛОЖЬ", "ИСТИНА")):
        assert kind.measure(said(*words)) == kind.measure(sheet)
    with pytest.raises(mg.InputError, match=r"row 1: found '(ja|nein)'.*\nReplace every label"):
        kind.measure(said("nein", "ja"))


@pytest.mark.parametrize("kind", ["records"], indirect=True)
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (str.upper, "differ only in case or spacing"),
        (lambda name: f"e {name[1:]}", "differ only in case or spacing"),
        (lambda name: None, "added without its entity"),
    ],
)
def test_an_added_record_needs_the_very_name_of_its_entity(kind, sheet, spoil, message):
    sheet.loc[30, "entity"] = spoil(sheet["entity"][30])
    with pytest.raises(mg.InputError, match=f"row 31: .*{message}"):
        kind.measure(sheet)


@pytest.mark.parametrize("kind", ["records"], indirect=True)
def test_a_sheet_may_list_all_records(kind, sheet):
    assert kind.measure(sheet.merge(CLUSTERS["id"], how="outer")) == kind.measure(sheet)


def test_another_kind_of_sheet_is_refused(kind):
    other = KINDS["placenames" if kind is KINDS["pairs"] else "pairs"].draw()
    with pytest.raises(mg.InputError, match="another kind of sheet"):
        kind.measure(other.assign(**{kind.answer: 1}))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_ids_that_we_escaped_read_back(tmp_path, suffix):
    ids = ["-Lx1", "=a", "@b", "+c"] + (["'-Lx1"] if suffix == "csv" else [])
    clusters = pd.DataFrame({"id": ids, "cluster": "one"})
    sheet = mg.sample_records(clusters, size=len(ids), out=tmp_path / f"s.{suffix}")
    assert sorted(sheet["id"]) == sorted(ids)
    mg.sample_records(clusters, size=len(ids), out=(path := tmp_path / "t.csv"))
    pd.read_csv(path).assign(entity="e").to_csv(path, index=False)
    assert "'-Lx1" in path.read_text()
    assert mg.estimate_clusters(clusters, path).pairwise.precision == 1


def test_a_signed_number_with_a_decimal_comma_is_not_escaped(tmp_path):
    names = {"name": ["Town 0001"] * 4, "note": ["-12,04", "+1.234,5", "-1,2+A1", "-,"]}
    mg.link_placenames(mg.match_placenames(names, GAZETTEER), path=(path := tmp_path / "l.csv"))
    notes = [row["note"] for row in csv.DictReader(path.read_text().splitlines())]
    assert notes == ["-12,04", "+1.234,5", "'-1,2+A1", "'-,"]


@pytest.mark.parametrize("size", [0, -1, 2.5, "ten"])
def test_a_bad_size_gets_a_message(kind, size):
    with pytest.raises(mg.InputError, match="size"):
        kind.draw(size=size)


@pytest.mark.parametrize("rng", [-1, np.int64(-1), 1.5, "one"])
def test_a_bad_seed_gets_a_message(kind, rng):
    with pytest.raises(mg.InputError, match="is no seed"):
        kind.draw(rng=rng)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet_is_written_once_and_comes_back_with_its_answers(kind, tmp_path, suffix):
    path = tmp_path / f"s.{suffix}"
    drawn = kind.draw(out=path)
    assert drawn["draw"].tolist() == kind.draw()["draw"].tolist()
    filled = kind.fill(drawn).ffill().assign(note="seen")[::-1]  # added rows copy the draw
    (filled.to_csv if suffix == "csv" else filled.to_excel)(path, index=False)
    saved = path.read_bytes()
    again = kind.draw(out=path)
    assert kind.measure(again) == kind.measure(filled)
    assert set(again["note"]) == {"seen"}
    for options in ({"rng": 2}, {"size": 10}, {"size": 31}):
        with pytest.raises(mg.InputError, match="not those of this draw"):
            kind.draw(out=path, **options)
    assert path.read_bytes() == saved


def test_a_file_that_is_no_sheet_stays(kind, tmp_path):
    (path := tmp_path / "s.csv").write_text("id,label,entity\n1,1,1\n")
    with pytest.raises(mg.InputError, match="is not a sheet"):
        kind.draw(out=path)
    assert path.read_text() == "id,label,entity\n1,1,1\n"


@LABELLED
def test_running_all_rounds_again_keeps_each(kind, tmp_path):
    paths = [tmp_path / "round1.csv", tmp_path / "round2.csv"]

    def run_all():
        first = kind.draw(out=paths[0])
        return [first, kind.draw(labels=first, out=paths[1])]

    filled = list(map(kind.fill, run_all()))  # the second was drawn before the first had labels
    for sheet, path in zip(filled, paths, strict=True):
        sheet.to_csv(path, index=False)
    assert kind.measure(run_all()) == kind.measure(filled)
    for options in ({"out": paths[0]}, {"out": paths[1], "size": 20}):
        with pytest.raises(mg.InputError, match="not those of this draw"):
            kind.draw(labels=filled[0], **options)


def test_a_sheet_of_other_pairs_or_without_the_fields_is_not_returned(tmp_path):
    first = mg.sample_pairs(PAIRS, threshold=0.5, size=10, out=tmp_path / "1.csv")
    later = {"size": 10, "labels": first, "out": tmp_path / "2.csv"}
    mg.sample_pairs(PAIRS, **later)
    with pytest.raises(mg.InputError, match="not those of this draw"):
        mg.sample_pairs(PAIRS, threshold=0.6, **later)
    with pytest.raises(mg.InputError, match="not those of this draw"):
        mg.sample_pairs(PAIRS[1:], threshold=0.5, size=10, out=tmp_path / "1.csv")
    with pytest.raises(mg.InputError, match="without the column 'lat_l'"):
        mg.sample_pairs(PAIRS, show=PLACES, **later)


def test_the_records_to_show_may_have_an_id_of_their_own():
    records = PLACES.rename(columns={"id": "patient"})
    sheet = mg.sample_pairs(PAIRS, threshold=0.5, size=5, show=records, id="patient")
    assert sheet["name_l"].tolist() == ("Town " + sheet["id_l"]).tolist()


@pytest.fixture
def run(command, tmp_path):
    PAIRS.to_csv(tmp_path / "pairs.csv", index=False)
    PLACES.to_csv(tmp_path / "records.csv", index=False)
    CLUSTERS.to_csv(tmp_path / "truth.csv", index=False)
    return lambda line: command(*line.split(), cwd=tmp_path)


@pytest.mark.parametrize("kind", ["pairs"], indirect=True)
def test_predictions_beside_the_pairs_are_never_labels(run, sheet, tmp_path):
    sheet.to_csv(tmp_path / "good.csv", index=False)
    PAIRS.assign(label=True).to_csv(tmp_path / "rival.csv", index=False)
    for line in ("rival.csv --labels good.csv", "--labels good.csv rival.csv"):
        refused = run(f"linkage pairs.csv {line}")
        assert refused.returncode == 2
        assert "rival.csv is not a sheet" in refused.stderr


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_an_output_replaces_our_own_table_but_no_added_column(run, tmp_path, suffix):
    path, line = (
        tmp_path / f"e.{suffix}",
        f"linkage pairs.csv --truth truth.csv --errors e.{suffix}",
    )
    form = "excel" if suffix == "xlsx" else suffix
    read = getattr(pd, f"read_{form}")
    for options in ("", "--show records.csv", "--show records.csv", ""):
        assert run(f"{line} {options}").returncode == 0
        assert ("name_l" in read(path)) == bool(options)
    getattr(read(path).assign(name_l="mine", name_r="mine"), f"to_{form}")(path, index=False)
    saved = path.read_bytes()
    assert "column 'name_l'" in run(f"{line} --sweep sweep.csv").stderr
    assert path.read_bytes() == saved
    assert not (tmp_path / "sweep.csv").exists()


def test_an_output_replaces_no_note_beyond_its_last_column(run, tmp_path):
    run(line := "linkage pairs.csv --truth truth.csv --sweep s.csv")
    lines = (tmp_path / "s.csv").read_text().splitlines()
    lines[-2] += ",my note"
    (tmp_path / "s.csv").write_text("\n".join(lines))
    assert "may hold labels or notes" in run(line).stderr
    assert "my note" in (tmp_path / "s.csv").read_text()


def test_an_output_replaces_no_added_tab(run, tmp_path):
    line = "linkage pairs.csv --truth truth.csv --sweep s.xlsx"
    run(line)
    ours = pd.read_excel(tmp_path / "s.xlsx")
    workbook(tmp_path / "s.xlsx", ours=ours, copy=ours)
    assert "someone may have added" in run(line).stderr


def test_stored_sheets_whose_draws_have_their_rows_numbers():
    released = Path(__file__).parents[1] / "project" / "released"
    pairs, sheet = released / "2" / "sampled-pairs.csv", released / "3" / "numbered-pairs-sheet.csv"
    assert mg.estimate_linkage(pairs, sheet).labels == 12
    with pytest.raises(mg.InputError, match="empty or gone"):
        mg.estimate_linkage(pairs, pd.read_csv(sheet).query("label == 1"))
    towns = mg.match_placenames(*(released / "2" / f"towns{n}.csv" for n in ("", "-gazetteer")))
    checked = towns.estimate(labels=released / "3" / "numbered-towns-sheet.csv").checked
    assert (checked.right, checked.wrong) == (2, 1)


def test_a_stored_sheet_of_records_whose_draws_have_their_rows_numbers():
    path = Path(__file__).parents[1] / "project/released/4/numbered-records-sheet.csv"
    found = mg.estimate_clusters(CLUSTERS, path).sample.resolution
    assert (found.drawn, found.resolved, found.passed_over, found.is_numbered) == (6, 3, 2, True)
    assert set(pd.read_csv(path)["draw"].dropna()) < set(KINDS["records"].draw()["draw"])
