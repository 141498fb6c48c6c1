"""Sheets of placenames, the estimate from their labels, and the linked file."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.formulas import exact_interval
from matchgauge.reports.saved import migrated
from matchgauge.tables.writing import write_table

RELEASED = Path(__file__).parents[1] / "project" / "released" / "2"
TOWNS = pd.DataFrame({"id": [f"{i:03}" for i in range(400)]}).assign(
    name=lambda towns: "Town " + towns["id"], lat=np.linspace(-60, 60, 400), lon=10.0
)
BERGS = pd.DataFrame(
    {"id": ["b1", "b2", "b3"], "name": "Berg", "lat": [1.0, 2, 3], "lon": [5.0, 6, 190]}
).assign(population=[10, 3000, 200], country=["AT", "DE", "CH"])
PLACES = pd.concat([TOWNS, BERGS], ignore_index=True)
GAZETTEER = mg.load_gazetteer(PLACES)


def matched(towns=300, more=("Berg", "Bergg", "Atlantis"), gazetteer=GAZETTEER, **options):
    return mg.match_placenames({"name": [*TOWNS["name"][:towns], *more]}, gazetteer, **options)


def labelled(sheet):
    """Every fifth town is wrong."""
    return sheet.assign(label=sheet["name"].str[-1].isin(["0", "5"]).map({True: 0, False: 1}))


def links(matches, labels):
    return mg.link_placenames(matches, labels).astype(object).fillna("").set_index("name")


def test_a_sheet_has_the_lists_columns_the_match_and_an_empty_label():
    names = pd.DataFrame({"label": TOWNS["name"][:50], "Draw": "mine", "note": range(50)})
    names = pd.concat([names, names.assign(note=99)])
    sheet = mg.sample_placenames(mg.match_placenames(names, GAZETTEER), size=20)
    assert list(sheet.columns[:3]) == ["label (list)", "Draw (list)", "note"]
    assert sheet["label"].isna().all() and sheet["label (list)"].nunique() == 20
    assert ("Town " + sheet["match_ids"]).equals(sheet["label (list)"])
    backwards = mg.match_placenames(names[::-1], GAZETTEER)
    assert mg.sample_placenames(backwards, size=20).equals(sheet)
    assert not mg.sample_placenames(backwards, size=20, rng=2).equals(sheet)
    assert backwards.estimate(labels=sheet.assign(label=1)).checked.right == 20


def test_rounds_add_up_to_one_sample_and_end_in_the_exact_precision():
    matches = matched(60)
    first = labelled(mg.sample_placenames(matches, 25))
    second = labelled(mg.sample_placenames(matches, 25, rng=7, labels=first))
    at_once = labelled(mg.sample_placenames(matches, 50))
    assert matches.estimate(labels=[first, second]).to_dict() == (
        matches.estimate(labels=at_once).to_dict()
    )
    rest = labelled(mg.sample_placenames(matches, 25, labels=[first, second]))
    exact = matches.estimate(labels=[first, second, rest])
    assert (len(rest), exact.precision, exact.intervals["precision"]) == (10, 0.8, (0.8, 0.8))
    assert exact.success_rate == pytest.approx(48 / 63)
    assert exact.intervals["semantic_inconsistency"] == pytest.approx((0.2, 0.2))
    with pytest.raises(mg.InputError, match="No name is left"):
        mg.sample_placenames(matches, labels=[first, second, rest])


def test_a_sample_gives_its_own_share_and_the_exact_interval():
    matches = matched()
    sheet = labelled(mg.sample_placenames(matches))
    right, estimate = int(sheet["label"].sum()), matches.estimate(labels=sheet)
    assert estimate.precision == pytest.approx(right / 100)
    assert estimate.intervals["precision"] == tuple(np.divide(exact_interval(right, 100, 300), 300))


def test_sampled_matches_that_the_riskiest_sheet_passed_over_count_only_for_themselves():
    names = TOWNS[["name", "lat", "lon"]][:40].assign(lon=[50, 10, 10, 10, 10] * 8)
    matches = mg.match_placenames(names, GAZETTEER)
    for seed in range(3):
        sample = labelled(mg.sample_placenames(matches, 10, rng=seed))
        riskiest = labelled(mg.sample_placenames(matches, 8, labels=sample, pick="riskiest"))
        checked = matches.estimate(labels=[sample, riskiest]).checked
        assert (checked.wrong, checked.precision, checked.interval[1]) == (8, 0.8, 0.8)


def test_saved_counts_get_the_exact_interval_if_all_their_labels_are_a_sample():
    saved = mg.load_result(RELEASED / "towns.counts.npz").checked
    assert saved.is_exact and saved.interval == (2 / 3, 2 / 3)
    old = {"unique": 300, "right": 90, "wrong": 9, "unsure": 1, "sampled": 100, "gaps": 0}
    old |= {"precision": 0.91, "interval": [0.85, 0.95]}
    new = migrated(3, "HitCounts", {"checked": old})["checked"]
    ends = exact_interval(90, 100, 300)[0] / 300, exact_interval(91, 100, 300)[1] / 300
    assert (new["precision"], new["interval"]) == (pytest.approx(90 / 99), ends)
    assert new["superseded"] == {"precision": 0.91, "interval": [0.85, 0.95]}
    mixed = old | {"sampled": 80}
    assert migrated(3, "HitCounts", {"checked": mixed})["checked"] == mixed | {"is_exact": False}


def test_names_not_found_have_a_next_step_and_a_sheet_of_their_own(command, tmp_path):
    (tmp_path / "a.csv").write_text("name\nGraz\nSpringfield\nZzyzzq\nSalzbugr\n")
    said = command("placenames", "a.csv", "--gazetteer", "cities15000", cwd=tmp_path).stdout
    assert "\n  matchgauge placenames a.csv --gazetteer allCountries.zip\n" in said
    line = re.search(r"not found \(2\).*\n  matchgauge (.*)", said)[1]
    assert command(*shlex.split(line), cwd=tmp_path).returncode == 0
    sheet = pd.read_excel(tmp_path / "not-found.xlsx", engine="openpyxl", dtype=str)
    assert sheet["name"].tolist() == ["Salzbugr", "Zzyzzq"]
    matches = mg.match_placenames(tmp_path / "a.csv", "cities15000")
    linked = links(matches, sheet := sheet.assign(label=[1, 0]))
    assert linked["link_name"].tolist() == ["Graz", "", "", "Salzburg"]
    with pytest.raises(mg.InputError, match="no name without a place"):
        mg.sample_placenames(matches, labels=sheet, pick="not-found")


def test_unsure_labels_widen_the_interval_and_empty_ones_are_left_out():
    matches = matched()
    sheet = labelled(mg.sample_placenames(matches)).astype({"label": object})

    def interval(label):
        changed = sheet.assign(label=sheet["label"].mask(sheet.index % 5 == 0, label))
        return matches.estimate(labels=changed).intervals["precision"]

    assert interval("?") == (interval(0)[0], interval(1)[1])
    kept = matches.estimate(labels=sheet[sheet.index % 5 > 0])
    assert interval(None) == kept.intervals["precision"]
    with pytest.raises(mg.InputError, match="No random sample"):
        matches.estimate(labels=sheet.assign(label=None))


def test_an_old_sample_vouches_for_no_new_name_until_it_is_topped_up():
    old = labelled(mg.sample_placenames(matched(200), 60))
    longer = matched(400)
    before = longer.estimate(labels=old)
    low, high = before.intervals["precision"]
    assert low < 160 / 400 and high > 360 / 400  # were all the new names wrong, or all right
    more = labelled(mg.sample_placenames(longer, before.checked.gaps, rng=5, labels=old))
    assert (more["name"] >= "Town 200").all()
    assert longer.estimate(labels=more).checked.gaps > 0  # alone, it is no sample of the whole
    after = longer.estimate(labels=[old, more])
    fresh = labelled(mg.sample_placenames(longer, 60 + len(more)))
    assert (after.checked.gaps, after.precision) == (0, longer.estimate(labels=fresh).precision)
    assert matched(100).estimate(labels=old).checked.unlisted == (old["name"] >= "Town 100").sum()


def test_the_riskiest_are_corrected_but_are_no_sample():
    names = TOWNS[["name", "lat", "lon"]][:300].assign(lon=[10, 10, 10, 10, 50] * 60)
    matches = mg.match_placenames(names, GAZETTEER)
    riskiest = mg.sample_placenames(matches, 60, pick="riskiest").assign(label=0)
    assert (riskiest["lon"].astype(float) == 50).all()
    with pytest.raises(mg.InputError, match="No random sample"):
        matches.estimate(labels=riskiest)
    sample = mg.sample_placenames(matches, 50, labels=riskiest).assign(label=1)
    low, high = matches.estimate(labels=[riskiest, sample]).intervals["precision"]
    assert 0.7 < low < high == 0.8
    low, high = matches.estimate(labels=sample).intervals["precision"]
    assert low < 0.8 < high


def test_a_match_that_the_list_contradicts_is_linked_only_by_a_label():
    matches = mg.match_placenames(TOWNS[["name", "lat"]][:3].assign(lon=[10, 50, 50]), GAZETTEER)
    assert links(matches, None)["link_id"].tolist() == ["000", "", ""]
    linked = links(matches, mg.sample_placenames(matches, 1, pick="riskiest").assign(label=1))
    has_place = dict(zip(linked["link_decision"], linked["link_lat"] != "", strict=True))
    assert has_place == {"unique": True, "confirmed": True, "contradicted": False}
    assert mg.link_placenames(matches, radius_km=5000)["link_id"].notna().all()


def test_labels_that_are_no_sample_still_count_for_their_own_matches():
    matches = matched()
    riskiest = mg.sample_placenames(matches, 100, pick="riskiest").assign(label=[0, 0, 0, 1] * 25)
    before, after = matches.estimate(), matches.counts(labels=riskiest)
    for kind in ("intervals", "sampling_intervals"):
        expected = (25 + 200 * np.array(getattr(before, kind)["precision"])) / 300
        assert getattr(after.estimate, kind)["precision"] == pytest.approx(expected)
    assert after.findings()["conclusion"].startswith("By 100 labels that caught 75, and an")
    assert "about 75 of the 300" in after.findings()["conclusion"]


def test_open_names_offer_their_places_and_take_a_number_or_an_id():
    matches = matched(2, ["Berg", "Bergg", "Atlantis", "", "BERG"])
    sheet = mg.sample_placenames(matches, pick="open")
    assert sheet["name"].str.title().tolist() == ["Berg", "Bergg", "Atlantis"]
    assert sheet["match_rows"].tolist() == [2, 1, 1]
    assert sheet["match_1"][0] == "Berg, DE [b2]; 3,000 people; at 2.000, 6.000"
    sample = mg.sample_placenames(matches).sort_values("name")
    linked = links(matches, [sheet.assign(label=[2, 0, "id:007"]), sample.assign(label=[1, "?"])])
    assert linked[["link_id", "link_lat", "link_decision"]].to_numpy().tolist() == [
        ["000", -60, "confirmed"],
        ["", "", "unsure"],
        ["b3", 3, "chosen"],
        ["", "", "rejected"],
        ["007", TOWNS["lat"][7], "chosen"],
        ["", "", "no name"],
        ["b3", 3, "chosen"],
    ]
    for label, message in [("yes", "from 1 to 3"), (4, "from 1 to 3"), ("id:7", "not an id in")]:
        with pytest.raises(mg.InputError, match=message):
            mg.link_placenames(matches, sheet.assign(label=[label, None, None]))


@pytest.mark.parametrize("id", ["2761369", "gn:2761369", "https://www.geonames.org/2761369/w.html"])
def test_a_typed_id_may_be_pasted_from_geonames(id):
    matches = mg.match_placenames(["Vindobona minor"], "cities15000")
    sheet = mg.sample_placenames(matches, pick="open").assign(label=f"id:{id}")
    assert links(matches, sheet)["link_name"].tolist() == ["Vienna"]


def test_a_decision_stays_with_the_place_that_was_judged():
    sheet = mg.sample_placenames(matched(0), pick="open").assign(label=[1, None, "id:007"])

    def decided(places):
        linked = links(matched(0, gazetteer=places), sheet)
        return linked.loc["Berg", ["link_id", "link_decision"]].tolist()

    larger = BERGS[:1].assign(id="b0", population=10**6)
    assert decided(pd.concat([larger, PLACES])) == ["b2", "chosen"]
    assert decided(BERGS[1:2]) == ["b2", "confirmed"]
    assert decided(BERGS[:1]) == ["", "outdated"]  # and not the one Berg that is left
    renumbered = PLACES.assign(id=PLACES["id"].to_numpy()[::-1])
    assert decided(renumbered) == decided(BERGS.assign(id=["b2", "b1", "b3"])) == ["", "outdated"]
    assert links(matched(0, gazetteer=renumbered), sheet)["link_id"]["Atlantis"] == ""


def test_a_decision_stays_with_its_own_namesake():
    names = pd.DataFrame({"name": "Berg", "county": ["x", "y"], "note": ["a", "b"]})
    for kept, merge in ((["name", "county"], True), (["name", "note"], False)):
        first = mg.match_placenames(names[kept][:1], GAZETTEER, merge=merge)
        sheet = mg.sample_placenames(first, pick="open").assign(label=3)
        both = mg.match_placenames(names[kept][::-1], GAZETTEER, merge=merge)
        assert links(both, sheet)["link_id"].tolist() == ["", "b1"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_sheet_survives_a_spreadsheet(tmp_path, suffix):
    matches = matched()
    sheet = labelled(mg.sample_placenames(matches, 40))
    saved = sheet.assign(match_ids=sheet["match_ids"].astype(int), remarks="seen").round(1)
    saved["label"] = saved["label"].map({1: "TRUE", 0: "0,0"})
    write_table(saved.sort_values("name").iloc[:, ::-1], path := tmp_path / f"sheet{suffix}")
    assert matches.estimate(labels=path).to_dict() == matches.estimate(labels=sheet).to_dict()


@pytest.mark.parametrize("shown", ["2761000.0", "2,761,000", "2.761.000,00"])
def test_a_number_format_is_no_other_place(shown):
    matches = mg.match_placenames(["Wien"], {"id": [2761000], "name": ["Wien"]})
    sheet = mg.sample_placenames(matches).assign(match_ids=shown, label=1)
    assert links(matches, sheet)["link_id"].tolist() == ["2761000"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: s.assign(draw=s["draw"].to_numpy()[::-1]), "only some columns sorted"),
        (lambda s: s.assign(draw=s["draw"].str[:-9]), "Restore the cell"),
        (lambda s: s.assign(draw=None), "Restore the cell"),
        (lambda s: s.drop(columns="draw"), "lacks the column draw"),
        (lambda s: s.assign(label="maybe"), "1 for the right place"),
        (lambda s: s.assign(match_ids="b1"), "not the one that was offered"),
        (lambda s: s.assign(match_places="Berg [b1]"), "not the one that was offered"),
        (lambda s: [s, s.assign(label=1 - s["label"])], "labels that disagree"),
        (lambda s: mg.sample_placenames(matched(0, ["Town 399"])), "has no name of"),
    ],
)
def test_a_spoilt_sheet_is_refused(spoil, message):
    matches = matched()
    with pytest.raises(mg.InputError, match=message):
        mg.link_placenames(matches, spoil(labelled(mg.sample_placenames(matches, 20))))


def test_geojson_has_a_feature_for_every_row(tmp_path):
    matches, path = matched(1, ["Berg", "=1+1"]), tmp_path / "links.geojson"
    mg.link_placenames(matches, mg.sample_placenames(matches, 1, pick="open").assign(label=2), path)
    content = json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)
    assert content["type"] == "FeatureCollection"
    assert [(each["properties"]["name"], each["geometry"]) for each in content["features"]] == [
        ("Town 000", {"type": "Point", "coordinates": [10, -60]}),
        ("Berg", {"type": "Point", "coordinates": [-170, 3]}),
        ("=1+1", None),
    ]


def test_following_the_advice_leads_from_names_to_links(command, tmp_path):
    names = pd.DataFrame({"my town": [*TOWNS["name"][:150], "Berg"]})
    write_table(names, tmp_path / "my list.csv")
    write_table(PLACES, tmp_path / "places.csv")
    line = "placenames 'my list.csv' --gazetteer places.csv --name 'my town' --no-merge"
    while "--linked" not in line:
        done = command(*shlex.split(line), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        if sheet := re.search(r"--review (\S+)", line):
            drawn = pd.read_excel(tmp_path / sheet[1], engine="openpyxl", dtype=str)
            drawn.assign(label=1).to_excel(tmp_path / sheet[1], index=False)
            filled = (tmp_path / sheet[1]).read_bytes()
            assert command(*shlex.split(line), cwd=tmp_path).returncode == 0
            assert (tmp_path / sheet[1]).read_bytes() == filled
        line = re.search(r"^  matchgauge (.*)", done.stdout, re.M)[1]
    line = line.removesuffix(" --report report.html")  # which another test makes
    result = json.loads(command(*shlex.split(line), "--json", cwd=tmp_path).stdout)
    linked = pd.read_csv(tmp_path / "linked.csv", dtype=str)
    decisions = {"chosen": 1, "confirmed": 100, "unique": 50}
    assert linked["link_decision"].value_counts().to_dict() == decisions
    assert linked["link_id"].tolist() == [*TOWNS["id"][:150], "b2"]
    assert result["checked"]["decisions"] == decisions
    assert result["intervals"]["precision"] == result["checked"]["interval"]
    refused = command(*shlex.split(line.replace("linked.csv", "open.xlsx")), cwd=tmp_path)
    assert "is an input" in refused.stderr


def test_the_best_evidence_leads():
    names = TOWNS[["name", "lat", "lon"]][:200].assign(lon=[10, 10, 10, 10, 50] * 40)
    bare, located = (mg.match_placenames(each, GAZETTEER) for each in (names[["name"]], names))
    few = [names.assign(lat=names["lat"].where(names.index < n)) for n in (4, 50)]
    for matches, sheet, start in [
        (bare, None, "By an estimate"),
        (mg.match_placenames(few[0], GAZETTEER), None, "By an estimate"),
        (
            mg.match_placenames(few[1], GAZETTEER),
            None,
            "By the list's own coordinates (to 30 km), 10",
        ),
        (bare, mg.sample_placenames(bare, 30), "By a checked sample of 30, about"),
        (bare, mg.sample_placenames(bare, 200), "All 200 unique matches were checked, and 40"),
        (located, mg.sample_placenames(located), "By a checked sample of 100, about"),
    ]:
        counts = matches.counts(labels=None if sheet is None else labelled(sheet))
        assert counts.findings()["conclusion"].startswith(start)
    assert {each.row % 5 for each in located.summary.suspects} == {0}


def test_the_library_writes_over_no_input(tmp_path):
    paths = [tmp_path / name for name in ("names.csv", "places.csv", "sheet.csv")]
    write_table(TOWNS[["name"]], paths[0])
    write_table(PLACES, paths[1])
    matches = mg.match_placenames(*paths[:2])
    write_table(mg.sample_placenames(matches), paths[2])
    for path in paths:
        with pytest.raises(mg.InputError, match=r"is an input|is a sheet"):
            mg.link_placenames(matches, paths[2], path)


@pytest.mark.parametrize("name", ["sheet.xlsx", "sheet.parquet", "sheet.csv.gz", "sheet.csv"])
def test_no_output_takes_the_place_of_a_sheet(command, tmp_path, name):
    matches, path = matched(5), tmp_path / name
    sheet = labelled(mg.sample_placenames(matches))
    write_table(sheet, path)
    if name == "sheet.csv":
        sheet.to_csv(path, sep=";", encoding="utf-16")
    before = path.read_bytes()
    with pytest.raises(mg.InputError, match="may hold labels"):
        mg.link_placenames(matches, path=path)
    for output in ("--linked", "--matches"):
        assert (
            "may hold labels" in command("placenames", RELEASED / "towns.csv", output, path).stderr
        )
    assert path.read_bytes() == before
    for _ in range(2):
        mg.link_placenames(matches, sheet, tmp_path / f"linked-{name}")


def test_a_map_format_is_never_a_table_in_disguise(tmp_path):
    with pytest.raises(mg.InputError, match="Cannot write"):
        mg.link_placenames(matched(1), path=tmp_path / "links.shp")


def test_released_sheets_and_their_saved_counts_are_read():
    matches = mg.match_placenames(RELEASED / "towns.csv", RELEASED / "towns-gazetteer.csv")
    sheets = [RELEASED / f"towns-{pick}.csv" for pick in ("sample", "open")]
    linked = mg.link_placenames(matches, sheets).fillna({"link_id": "", "expected": ""})
    assert linked["link_id"].tolist() == linked["expected"].tolist()
    saved = mg.load_result(RELEASED / "towns.counts.npz")
    for checked in (saved.checked, matches.estimate(labels=sheets).checked):
        assert (checked.sampled, checked.right, checked.wrong, checked.gaps) == (3, 2, 1, 0)
    # A new sheet also gives each row's place in the draw, after an @.
    draws = [draw.partition("@")[0] for draw in mg.sample_placenames(matches, 3)["draw"]]
    assert draws == pd.read_csv(sheets[0])["draw"].tolist()
