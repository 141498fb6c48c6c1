"""Drawing pairs, and estimating from their labels."""

import json
from itertools import combinations

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats
from scipy.cluster.hierarchy import DisjointSet

import matchgauge as mg
from matchgauge import formulas
from matchgauge.linkage.sampled import strata

NAMES = formulas.SAMPLED_MEASURES
IDS = ["id_l", "id_r"]


def made_up(matches=400, others=4000, gap=3.5):
    """Ids have leading zeros, and a pair matches if they are a thousand apart."""
    rng = np.random.default_rng(0)
    left, right = (np.r_[np.arange(matches), rng.integers(0, 600, others)] for _ in "lr")
    table = pd.DataFrame({"id_l": left, "id_r": right + 1000}).drop_duplicates()
    score = rng.normal(gap * (table.id_r - table.id_l == 1000))
    return table.map("{:05}".format).assign(score=score).reset_index(drop=True)


def labelled(sheet):
    return sheet.assign(label=(sheet.id_r.astype(int) - sheet.id_l.astype(int) == 1000) * 1)


def true_measures(threshold, floor=-np.inf):
    is_match, is_accepted = labelled(PAIRS).label == 1, PAIRS.score >= threshold
    tp = (is_match & is_accepted).sum()
    return (
        tp / is_accepted.sum(),
        tp / (is_match & (PAIRS.score >= floor)).sum(),
        tp / is_match.sum(),
        2 * tp / (is_match.sum() + is_accepted.sum()),
    )


PAIRS = made_up()


@pytest.fixture(scope="module")
def sheets():
    found = []
    for _ in range(3):
        found.append(labelled(mg.sample_pairs(PAIRS, threshold=2, labels=found)))
    return found


@pytest.fixture(scope="module")
def estimate(sheets):
    return mg.estimate_linkage(PAIRS, sheets)


def test_rounds_are_shuffled_blind_and_repeat_no_pair(sheets):
    whole = pd.concat(sheets).merge(PAIRS, on=IDS)
    assert list(sheets[0]) == [*IDS, "label", "draw"]
    assert len(whole) == len(whole.drop_duplicates(IDS)) == 300
    assert abs(stats.spearmanr(whole.score[:100], range(100)).statistic) < 0.3
    assert abs(stats.spearmanr(whole.score, whole.draw.rank()).statistic) < 0.2


@pytest.mark.parametrize("threshold", [2, 0.37, 3.21])
def test_the_intervals_hold_the_truth_at_any_threshold(sheets, threshold):
    found = mg.estimate_linkage(PAIRS, sheets, threshold=threshold)
    assert found.to_dict()["predicted_matches"] == (PAIRS.score >= threshold).sum()
    for name, true in zip(NAMES, true_measures(threshold, found.floor), strict=True):
        low, high = found.intervals[name]
        assert low <= true <= high
        assert high - low < 0.25 or name in NAMES[2:] or threshold < 1  # few labels lie there


@pytest.mark.study
def test_coverage_and_error_over_repeated_samples():
    from studies.sampling_accuracy import trial

    figures, held = trial(labelled(PAIRS).astype({"label": bool}), 2, 200, np.random.default_rng(0))
    assert held.pop("slips").min() < 0.9
    assert min(map(min, held.values())) >= 0.92
    assert figures["error of F"] < 0.02


def test_no_label_has_a_say_in_a_later_round(sheets):
    other = mg.sample_pairs(PAIRS, labels=sheets[0].assign(label=1 - sheets[0].label))
    assert other.draw.equals(sheets[1].draw)


def test_the_floor_is_fixed_before_any_label(sheets, estimate):
    assert estimate.floor == mg.sample_pairs(PAIRS, threshold=2).attrs["floor"]
    assert (PAIRS.score >= estimate.floor).sum() == 2 * (PAIRS.score >= 2).sum()
    below = labelled(PAIRS).label[PAIRS.score < estimate.floor]
    said = estimate.below_floor
    assert said["pairs"] == len(below)
    assert said["fewest_matches"] <= below.sum() <= said["most_matches"]
    assert f"to {said['most_matches']:,} matches" in estimate.statement()
    assert "resolve a sample of records" in str(estimate)


def test_a_floor_of_ones_own_stays_with_the_sheets(sheets):
    first = labelled(mg.sample_pairs(PAIRS, threshold=2, floor=1.5))
    assert mg.sample_pairs(PAIRS, labels=first).attrs["floor"] == 1.5
    assert mg.estimate_linkage(PAIRS, first).floor == 1.5
    found = mg.estimate_linkage(PAIRS, sheets, floor=1.5)
    low, high = found.intervals["recall_above_floor"]
    assert found.floor == 1.5 and low <= true_measures(2, 1.5)[1] <= high
    for floor in (2, 3, np.nan):
        with pytest.raises(mg.InputError, match="must be below the threshold"):
            mg.sample_pairs(PAIRS, threshold=2, floor=floor)
    with pytest.raises(mg.InputError, match="must be above the threshold"):
        mg.sample_pairs(PAIRS, distance="score", threshold=2, floor=1)
    with pytest.raises(mg.InputError, match="the pairs have none"):
        mg.sample_pairs(PAIRS[IDS], floor=0.5)


def test_scores_that_were_stretched_about_the_threshold_are_not_those_of_the_draw(sheets):
    with pytest.raises(mg.InputError, match="drawn from other scores"):
        mg.estimate_linkage(PAIRS.assign(score=2 * PAIRS.score - 2), sheets)


def test_a_recheck_has_every_disagreement_and_tells_nothing(sheets, estimate):
    first = pd.concat(sheets).merge(PAIRS, on=IDS)
    first["disagrees"] = first.label != (first.score >= 2)
    again = mg.sample_pairs(PAIRS, labels=sheets, recheck=True)
    assert list(again) == [*IDS, "label", "draw"] and again.label.isna().all()
    both = again.merge(first, on=IDS, suffixes=("", "_first"))
    assert both.disagrees.sum() == first.disagrees.sum() == estimate.rechecks_due == len(again) / 2
    assert both.label_first.mean() == 0.5
    assert abs(stats.spearmanr(both.disagrees, both.index).statistic) < 0.3
    assert again.draw.str.rsplit(":", n=1).str[0].nunique() == 1
    assert "recheck=True" in str(estimate)

    assert mg.sample_pairs(PAIRS, labels=[*sheets, again], recheck=True).empty  # they wait there
    done = [*sheets, labelled(again)]
    assert mg.sample_pairs(PAIRS, labels=done, recheck=True).empty
    found = mg.estimate_linkage(PAIRS, done)
    assert (found.looked_again, found.looks_agreed, found.rechecks_due) == (*[len(again)] * 2, 0)
    assert (found.labels, found.intervals) == (300, estimate.intervals)
    assert "--recheck" not in str(found)
    with pytest.raises(mg.InputError, match="A recheck alone is no fair sample"):
        mg.estimate_linkage(PAIRS, labelled(again))
    assert len(mg.sample_pairs(PAIRS, labels=sheets, recheck=True, size=7)) == 7


def test_a_yes_and_a_no_are_unsure_until_a_third_look():
    pairs = [("a", "x", 0.9), ("b", "y", 0.1)]
    first = mg.sample_pairs(pairs, threshold=0.5).assign(label=0)
    assert mg.estimate_linkage(pairs, [first, first]).rechecks_due == 1  # a copy is no second look
    looks = [first]
    for unsure in (1, 0):
        looks.append(mg.sample_pairs(pairs, labels=looks, recheck=True).assign(label=1))
        found = mg.estimate_linkage(pairs, looks)
        assert (looks[-1].id_l.tolist(), found.unsure) == (["a"], unsure)
    assert (found.looked_again, found.looks_agreed, found.rechecks_due) == (1, 0, 0)
    assert (found.precision, found.strata.slip_rate, found.is_exact) == (1, 1 / 3, False)
    assert mg.estimate_linkage(pairs, [first, first.assign(label=first.id_l == "a")]).unsure == 1


def test_the_looks_at_a_pair_that_stays_unsure_come_to_an_end():
    pairs = [("a", "x", 0.9)]
    looks = [mg.sample_pairs(pairs, threshold=0.5).assign(label="?")]
    while len(sheet := mg.sample_pairs(pairs, labels=looks, recheck=True)):
        looks.append(sheet.assign(label="?"))
    assert len(looks) == 3


@pytest.mark.parametrize("name", ["again.csv", "again.xlsx"])
def test_the_cell_of_a_recheck_can_run_before_and_after_the_labelling(name, tmp_path):
    pairs, out = [("a", "x", 0.9), ("b", "y", 0.8), ("c", "z", 0.1)], tmp_path / name
    first = mg.sample_pairs(pairs, threshold=0.5)
    agreeing = first.assign(label=first.id_l != "c")
    for labels in (first, first, agreeing):
        assert mg.sample_pairs(pairs, labels=labels, recheck=True, out=out).empty
    assert mg.estimate_linkage(pairs, [agreeing, out]).precision == 1
    drawn = mg.sample_pairs(pairs, labels=first.assign(label=1), recheck=True, out=out)
    assert drawn.id_l.tolist() == ["c"]
    kept = out.read_bytes()
    for labels in (first.assign(label=0), agreeing):
        assert mg.sample_pairs(pairs, labels=labels, recheck=True, out=out).equals(drawn)
    with pytest.raises(mg.InputError, match="not those of this draw"):
        mg.sample_pairs(pairs, threshold=0.5, out=out)
    assert out.read_bytes() == kept


def test_a_target_of_precision_takes_no_more_labels_than_a_plain_audit():
    ids = np.arange(20_000)
    pairs = pd.DataFrame({"id_l": ids, "id_r": ids + ids.size, "score": ids / ids.size})
    sheet = mg.sample_pairs(pairs, threshold=0.2, min_precision=0.99).assign(label=1)
    assert 350 < len(sheet) <= 380 and sheet.id_l.astype(int).min() >= 4000
    found = mg.estimate_linkage(pairs, sheet)
    assert found.intervals["precision"][0] >= 0.99
    assert "recall was not estimated" in found.statement()
    band = found.to_frame()  # nothing is known of the rejected pairs, at any threshold
    assert band.precision.notna().tolist() == (band.threshold >= 0.2).tolist()
    assert band.f_measure_of_candidates.isna().all()
    rates = mg.estimate_linkage(pairs, sheet, scale="probability").calibration().match_rate
    assert rates.dropna().tolist() == [1, 1, 1]
    assert mg.sample_pairs(pairs, labels=sheet, min_precision=0.99).empty
    one_false = sheet.assign(label=sheet.index != 5)
    more = mg.sample_pairs(pairs, labels=one_false, min_precision=0.99).assign(label=1)
    assert len(more) == len(sheet)
    assert mg.estimate_linkage(pairs, [one_false, more]).labels_to_show(0.99) == 0
    with pytest.raises(mg.InputError, match="not likely to show"):
        mg.sample_pairs(pairs, labels=sheet.assign(label=sheet.index % 10 > 0), min_precision=0.99)


@pytest.mark.parametrize("mode", ["dedupe", "link"])
def test_the_pairs_that_closure_would_add(mode):
    accepted = PAIRS.loc[PAIRS.score >= 2, IDS].to_numpy()
    records = DisjointSet(accepted.ravel())
    for left, right in accepted:
        records.merge(left, right)
    closed = [pair for each in records.subsets() for pair in combinations(sorted(each), 2)]
    closed = [(left, right) for left, right in closed if mode != "link" or left < "01000" <= right]
    sheet = labelled(mg.sample_pairs(PAIRS, threshold=2, mode=mode, size=10))
    found = mg.estimate_linkage(PAIRS, sheet, mode=mode)
    assert found.added_by_closure == len(closed) - len(accepted) > 0
    assert f"clustering: transitive closure would add {found.added_by_closure:,}" in str(found)
    assert "before any clustering" in found.statement()


def test_a_threshold_may_accept_nothing():
    sheet = labelled(mg.sample_pairs(PAIRS, threshold=99))
    found = mg.estimate_linkage(PAIRS, sheet)
    assert np.isnan(found.precision) and (found.added_by_closure, found.labels) == (0, 100)
    assert found.intervals["recall_of_candidates"] == (0, 0)
    with pytest.raises(mg.InputError, match="precision is undefined"):
        mg.sample_pairs(PAIRS, threshold=99, min_precision=0.9)


def test_every_pair_of_a_stratum_is_equally_likely():
    pairs = pd.DataFrame([(f"a{i}", f"b{j}", 1.0) for i in range(8) for j in range(5)])
    pairs.columns = [*IDS, "score"]
    drawn = pd.concat(mg.sample_pairs(pairs, threshold=1, size=20, rng=seed) for seed in range(10))
    counts = drawn.value_counts(IDS)
    counts = counts.reindex(pd.MultiIndex.from_frame(pairs[IDS]), fill_value=0)
    assert 0.001 < stats.chi2.cdf(((counts - 5) ** 2 / 2.5).sum() * 39 / 40, 39) < 0.999


def test_the_draw_depends_on_the_seed_and_not_on_order_repeats_or_engine(sheets, tmp_path):
    first = sheets[0].drop(columns="label")
    untidy = pd.concat([PAIRS, PAIRS.head(50).assign(score=-9.0)]).sample(frac=1, random_state=0)
    untidy.to_parquet(path := tmp_path / "pairs.parquet")
    for source in (untidy, path, duckdb.connect(config={"threads": 1}).from_df(untidy)):
        assert mg.sample_pairs(source, threshold=2).drop(columns="label").equals(first)
    assert len(mg.sample_pairs(PAIRS, threshold=2, rng=2).merge(first, on=IDS)) < 50


def test_strata_are_of_each_records_best_pair():
    pairs = [("a", "b", 3), ("a", "c", 2), ("c", "b", 1), ("d", "e", 1)]
    labels = [("b", "a", 1), ("a", "c", 0), ("c", "b", 0), ("d", "e", 1)]
    found = mg.estimate_linkage(pairs, labels, threshold=2)
    assert found.lowest.tolist() == [1, 2, 3, 1]
    assert found.strata.right.tolist() == [0, 0, 1, 1]  # the best of neither, of one and of both


def test_with_too_many_scores_a_thinned_ranking_gives_about_the_same_strata(monkeypatch):
    whole = mg.estimate_linkage(PAIRS, labelled(PAIRS), threshold=2)
    monkeypatch.setattr(strata, "_SCORES_FETCHED", 600)
    thinned = mg.estimate_linkage(PAIRS, labelled(PAIRS), threshold=2)
    assert (thinned.tp, thinned.fn) == (whole.tp, whole.fn)
    sizes = [each.to_frame().predicted_matches.to_numpy() for each in (thinned, whole)]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.15)


def test_distances_give_what_negated_scores_give(sheets, estimate):
    far = PAIRS.assign(score=-PAIRS.score).rename(columns={"score": "gap"})
    found = mg.estimate_linkage(far, sheets, distance="gap")
    assert (found.threshold, found.intervals) == (-2, estimate.intervals)
    assert found.floor == -estimate.floor
    assert found.threshold_for(0.8) == -estimate.threshold_for(0.8)
    assert "a distance of at most -2" in found.statement()


def test_rounds_may_differ_in_threshold(sheets):
    more = labelled(mg.sample_pairs(PAIRS, threshold=3, labels=sheets))
    with pytest.raises(mg.InputError, match="several thresholds"):
        mg.estimate_linkage(PAIRS, [*sheets, more])
    found = mg.estimate_linkage(PAIRS, [*sheets, more], threshold=3)
    assert found.labels == 400
    assert found.precision == pytest.approx(true_measures(3)[0], abs=0.03)


def test_a_sheet_survives_a_spreadsheet(sheets, estimate, tmp_path):
    whole = pd.concat(sheets).astype(dict.fromkeys(IDS, int)).sort_values("id_r")
    whole["label"] = whole.label.map({1: " Yes", 0: "FALSE"})
    whole.to_csv(tmp_path / "a.csv", sep=";", index=False, encoding="utf-8-sig")
    whole.assign(comment="seen")[::-1].to_excel(tmp_path / "a.xlsx")
    for name in ("a.csv", "a.xlsx"):
        assert mg.estimate_linkage(PAIRS, tmp_path / name).intervals == estimate.intervals


def test_empty_labels_are_left_out_and_not_drawn_again(sheets):
    half = sheets[0].assign(label=sheets[0].label.where(sheets[0].index < 50))
    found = mg.estimate_linkage(PAIRS, half)
    assert (found.labels, found.unchecked) == (50, 50)
    assert found.intervals == mg.estimate_linkage(PAIRS, sheets[0].head(50)).intervals
    rest = mg.sample_pairs(PAIRS, labels=half, size=10**6)
    assert len(rest) == len(PAIRS) - 100
    assert rest.merge(half, on=IDS).empty


def test_skipped_rows_may_be_the_hard_ones_and_so_are_unsure(sheets):
    first = sheets[0].merge(PAIRS, on=IDS)
    is_hard = (first.label != (first.score >= 2)) & (first.index < 99)
    skipped, marked = (
        sheets[0].assign(label=first.label.astype(str).mask(is_hard, x)) for x in ("", "?")
    )
    found = mg.estimate_linkage(PAIRS, skipped.sort_values("id_l"))
    assert (found.unsure, found.unchecked) == (is_hard.sum(), 0)
    assert found.intervals == mg.estimate_linkage(PAIRS, marked).intervals
    again = labelled(mg.sample_pairs(PAIRS, labels=skipped, recheck=True))
    settled = mg.estimate_linkage(PAIRS, [skipped, again])
    assert settled.intervals == mg.estimate_linkage(PAIRS, sheets[0]).intervals


def test_rows_that_were_deleted_are_noticed(sheets, estimate):
    thinned = sheets[1].drop([0, 40, 41, 99]).sort_values("id_l")  # the last may be unchecked
    found = mg.estimate_linkage(PAIRS, [sheets[0], thinned, thinned])
    assert (found.deleted, estimate.deleted) == (3, 0)
    assert "Another 3 were drawn, but left out." in found.statement()
    assert "on none of these sheets: 3." in str(found)
    assert mg.estimate_linkage(PAIRS, [sheets[0][::2], sheets[0][1::2]]).deleted == 0


def test_unsure_labels_widen_the_interval_until_they_are_settled(sheets, estimate):
    whole = pd.concat(sheets, ignore_index=True)
    unsure = whole.assign(label=whole.label.astype(str).mask(whole.index % 10 == 0, "?"))
    found = mg.estimate_linkage(PAIRS, unsure)
    for name in NAMES:
        assert found.intervals[name][0] < estimate.intervals[name][0]
        assert found.intervals[name][1] > estimate.intervals[name][1]
    assert found.labels_needed(0.02) is None
    assert mg.estimate_linkage(PAIRS, [unsure, whole]).intervals == estimate.intervals


def test_the_labels_that_a_width_needs_do_give_about_that_width(sheets):
    def width(labels):
        return max(np.ptp(mg.estimate_linkage(PAIRS, labels).intervals[n]) for n in NAMES[:2])

    wanted = width(sheets[0]) / 2
    needed = mg.sample_pairs(PAIRS, labels=sheets[0], width=wanted).attrs["labels_needed"]
    more = labelled(mg.sample_pairs(PAIRS, labels=sheets[0], size=needed))
    assert 0.7 < width([sheets[0], more]) / wanted < 1.3


def test_a_required_precision_is_met(sheets):
    found = mg.estimate_linkage(PAIRS, sheets, min_precision=0.9)
    assert true_measures(found.threshold)[0] >= found.intervals["precision"][0] >= 0.9
    assert found.recall_of_candidates > 0.7
    with pytest.raises(mg.InputError, match="No threshold is known"):
        mg.estimate_linkage(PAIRS, sheets, min_precision=0.9999)
    with pytest.raises(mg.InputError, match="not both"):
        mg.estimate_linkage(PAIRS, sheets, threshold=-7, min_precision=0.9)


def test_calibration_of_weights_and_probabilities():
    weight = (3.5 * PAIRS.score - 3.5**2 / 2 + np.log(0.1)) / np.log(2)  # the true log odds
    given = PAIRS[IDS].assign(match_weight=weight)
    by_weight = mg.estimate_linkage(given, labelled(PAIRS), threshold=0).calibration()
    assert by_weight.match_rate.tolist() == pytest.approx(by_weight.probability.tolist(), abs=0.1)
    assert by_weight.probability @ by_weight.pairs == pytest.approx((1 / (1 + 2**-weight)).sum())
    boastful = PAIRS.assign(score=1 / (1 + 2 ** -(weight + 4)))
    sheet = labelled(mg.sample_pairs(boastful, threshold=0.5, size=300))
    table = mg.estimate_linkage(boastful, sheet, scale="probability").calibration()
    assert (table.match_rate_high < table.probability).sum() >= 2
    with pytest.raises(mg.InputError, match="not known to be a probability"):
        mg.estimate_linkage(boastful, sheet).calibration()
    with pytest.raises(mg.InputError, match="from 0 to 1"):
        mg.estimate_linkage(PAIRS, labelled(PAIRS), threshold=2, scale="probability")


def test_labels_from_elsewhere_need_their_design():
    chosen = labelled(PAIRS.sample(1500, random_state=0))
    splink = pd.DataFrame({"unique_id_l": chosen.id_r, "unique_id_r": chosen.id_l})
    splink = splink.assign(source_dataset_l="a", source_dataset_r="a")
    splink["clerical_match_score"] = chosen.label.mask(chosen.index == chosen.index[0], 0.8)
    splink.loc[-1] = ["00001", "stranger", "a", "a", 1.0]
    with pytest.raises(mg.InputError, match="sample='pairs'"):
        mg.estimate_linkage(PAIRS, splink, threshold=2)
    found = mg.estimate_linkage(PAIRS, splink, threshold=2, sample="pairs").to_dict()
    assert (found["labels"], found["unsure"], found["matches_outside"]) == (1500, 1, 1)
    low, high = found["intervals"]["precision"]
    assert low < true_measures(2)[0] < high


def test_a_whole_benchmark_is_exact():
    benchmark = labelled(PAIRS[IDS]).set_axis(["ltable_id", "rtable_id", "label"], axis=1)
    found = mg.estimate_linkage(PAIRS, benchmark, threshold=2)
    counts = pd.crosstab(PAIRS.score >= 2, benchmark.label).to_numpy().ravel()
    assert [found.tn, found.fn, found.fp, found.tp] == counts.tolist()
    assert [found.intervals[name] for name in NAMES] == [
        (x, x) for x in true_measures(2, found.floor)
    ]


def test_decisions_and_bare_matches_need_no_threshold():
    decided = PAIRS[IDS].assign(decision=PAIRS.score >= 2)
    sheet = labelled(mg.sample_pairs(decided, decision="decision", size=300))
    low, high = mg.estimate_linkage(decided, sheet, decision="decision").intervals["precision"]
    assert low < true_measures(2)[0] < high
    matches = PAIRS.loc[PAIRS.score >= 2, IDS]
    assert mg.estimate_linkage(matches, labelled(matches)).precision == true_measures(2)[0]


REUSED = {"id_l": [1, 1, 2], "id_r": [1, 2, 1], "score": [0.9, 0.5, 0.4]}


def test_reused_ids_are_asked_about_and_each_side_shows_its_own_record():
    with pytest.raises(mg.InputError, match=r"mode='link'.*mode='dedupe'"):
        mg.sample_pairs(REUSED, threshold=0.5)
    assert len(mg.sample_pairs(REUSED, threshold=0.5, mode="dedupe")) == 1
    left = {"id": [1, 2], "name": ["Ann", "Bo"], "cluster_id": [1, 2], "True ID": [3, 4]}
    right = {"id": [1, 2], "name": ["Anne", "Cy"]}
    sheet = mg.sample_pairs(REUSED, threshold=0.5, mode="link", show=[left, right])
    assert list(sheet) == [*IDS, "name_l", "name_r", "label", "draw"]
    assert set(sheet.name_l + sheet.name_r) == {"AnnAnne", "AnnCy", "BoAnne"}
    labels = [(1, 1, 1), (1, 2, 0), (2, 1, 1)]
    found = mg.estimate_linkage(REUSED, labels, threshold=0.5, mode="link")
    assert (found.tp, found.fp, found.fn) == (1, 1, 1)


def test_sources_stay_with_their_ids():
    pairs = pd.DataFrame(REUSED).assign(source_dataset_l="a", source_dataset_r="b")
    records = pd.DataFrame({"source_dataset": [*"aabb"], "id": [1, 2, 1, 2], "name": [*"wxyz"]})
    sheet = mg.sample_pairs(pairs, threshold=0.5, show=records)
    assert set(sheet.source_dataset_r + sheet.name_l + sheet.name_r) == {"bwy", "bwz", "bxy"}
    by_ids = sheet.drop(columns="draw").assign(label=sheet.name_r == "y")
    assert mg.estimate_linkage(pairs, by_ids, threshold=0.5).fn == 1
    with pytest.raises(mg.InputError, match="needs the columns source_dataset_l"):
        mg.estimate_linkage(pairs, by_ids[[*IDS, "label"]], threshold=0.5)
    bare = records[["id", "name"]]
    for one_table in (bare, bare[:2]):
        with pytest.raises(mg.InputError, match="wrong record could be shown"):
            mg.sample_pairs(pairs, threshold=0.5, show=one_table)
    sheet = mg.sample_pairs(pairs, threshold=0.5, show=[bare[:2], bare[2:]])
    assert set(sheet.name_l + sheet.name_r) == {"wy", "wz", "xy"}


def test_pairs_that_were_cut_at_the_threshold_say_nothing_of_recall():
    for pairs, is_said in ((PAIRS, False), (PAIRS[PAIRS.score >= 2], True)):
        sheet = labelled(mg.sample_pairs(pairs, threshold=2, size=20))
        assert ("by construction" in mg.estimate_linkage(pairs, sheet).statement()) == is_said


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda sheet: (PAIRS[1:], sheet), "drawn from other pairs"),
        (lambda sheet: (PAIRS.assign(score=PAIRS.score + 0.2), sheet), "drawn from other scores"),
        (lambda sheet: (PAIRS, sheet.assign(label="maybe")), "found 'maybe'"),
        (lambda sheet: (PAIRS, sheet.assign(label=None)), "No pair .* has been labelled"),
        (lambda sheet: (PAIRS, sheet.assign(draw=sheet.draw.array[::-1])), "some columns sorted"),
        (lambda sheet: (PAIRS, sheet.assign(draw=sheet.draw.str[:-1])), "was changed"),
        (lambda sheet: (PAIRS, sheet.drop(columns="draw")), "did not draw"),
        (lambda sheet: (PAIRS, sheet.drop(columns="draw").astype(int)), "ids_as='numbers'"),
        (lambda sheet: (PAIRS.assign(score=PAIRS.score.shift()), sheet), "not a number"),
        (lambda sheet: (PAIRS, sheet[:0]), "No pair .* has been labelled"),
        (lambda sheet: (PAIRS[:0], sheet), "has no pairs"),
    ],
)
def test_refusals(sheets, spoil, message):
    with pytest.raises(mg.InputError, match=message):
        mg.estimate_linkage(*spoil(sheets[0]), threshold=2)


def test_the_whole_loop_on_the_command_line(command, tmp_path, sheets, open_report):
    def run(line):
        return command(*line.split(), cwd=tmp_path)

    PAIRS.to_csv(tmp_path / "pairs.csv", index=False)
    assert run("sample pairs.csv --threshold 2 --out one.xlsx").returncode == 0
    book = openpyxl.load_workbook(tmp_path / "one.xlsx")
    for left, right, label, _ in book.active.iter_rows(min_row=2):
        label.value = int(int(right.value) - int(left.value) == 1000)
    book.save(tmp_path / "one.xlsx")
    kept = (tmp_path / "one.xlsx").read_bytes()
    assert "Kept the 100 pairs" in run("sample pairs.csv --threshold 2 --out one.xlsx").stdout
    assert run("sample pairs.csv --threshold 3 --out one.xlsx").returncode == 2
    assert (tmp_path / "one.xlsx").read_bytes() == kept
    assert "more labels" in run("sample pairs.csv --labels one.xlsx --out two.csv").stdout
    labelled(pd.read_csv(tmp_path / "two.csv")).to_csv(tmp_path / "two.csv", index=False)

    again = "sample pairs.csv --labels one.xlsx two.csv --recheck"
    assert "--recheck again" in run(f"{again} --out three.csv").stdout
    again += " --labels three.csv --out four.csv"
    assert "Label the last recheck" in run(again).stdout
    labelled(pd.read_csv(tmp_path / "three.csv")).to_csv(tmp_path / "three.csv", index=False)
    assert "No label is due" in run(again).stdout

    line = "linkage pairs.csv --labels one.xlsx two.csv three.csv four.csv"
    assert "--closure needs a truth" in run(f"{line} --closure").stderr
    found = json.loads(run(f"{line} --json --report r.html --sweep band.csv").stdout)
    expected = mg.estimate_linkage(PAIRS, sheets[:2])
    assert [found[name] for name in NAMES] == pytest.approx([getattr(expected, n) for n in NAMES])
    assert "recall" not in found
    assert len(pd.read_csv(tmp_path / "band.csv")) == len(found["band"])
    assert mg.load_result(tmp_path / "r.counts.npz").statement() == found["statement"]
    text = open_report(tmp_path / "r.html").inner_text("body")
    assert found["statement"] in text
    assert not any(f" {id}" in text for id in sheets[0].id_r)


PEOPLE = {
    "a": pd.DataFrame({"id": [1, 2, 3], "name": ["Ann Lee", "Zoë Roy", "Cy Young"], "land": "AU"}),
    "b": pd.DataFrame({"id": [1, 2, 3], "name": ["Tom Fox", "Ida Kim", "Max Bell"], "land": "AU"}),
}
BETWEEN = pd.DataFrame(
    {"source_dataset_l": "a", "id_l": [1, 2, 3], "source_dataset_r": "b", "id_r": [2, 3, 1]}
).assign(score=0.9)
WITH_FIELDS = BETWEEN.assign(
    name_l=["ANN LEE", "zoe roy", "young, cy"],
    name_r=["ida", "max", "tom"],
    land_l="AU",
    land_r="AU",
)


def drawn_names(pairs, show):
    mode = None if "source_dataset_l" in pairs else "link"
    return set(mg.sample_pairs(pairs, threshold=0.5, mode=mode, show=show).name_l)


def listed_names(pairs, show):
    truth = {"source_dataset": [*"aaabbb"], "id": [1, 2, 3] * 2, "entity": range(6)}
    sides = {} if "source_dataset_l" in pairs else {"left_source": "a"}
    found = mg.evaluate_linkage(pairs, truth, threshold=0.5, errors=True, show=show, **sides)
    return set(found.errors.name_l)


@pytest.mark.parametrize("names", [drawn_names, listed_names])
def test_records_are_shown_by_source_and_never_against_the_pairs(names, tmp_path):
    a, b = PEOPLE.values()
    assert names(BETWEEN, {"b": b, "a": a}) == set(a.name)
    with pytest.raises(mg.InputError, match=r"The sources are \['a', 'b'\]"):
        names(BETWEEN, {"x": a, "y": b})
    for pairs in WITH_FIELDS, WITH_FIELDS.drop(columns=["source_dataset_l", "source_dataset_r"]):
        assert names(pairs, [a, b]) == set(a.name)
        for wrong in [b, a], [a, a.copy()]:
            with pytest.raises(mg.InputError, match=r"contradicts .* the record '1' has the name"):
                names(pairs, wrong)
    with pytest.raises(mg.InputError, match=r"contradicts .* the record '1' has the name"):
        names(WITH_FIELDS, {"a": b, "b": a})
    for source, table in PEOPLE.items():
        table.to_csv(tmp_path / f"{source}.csv", index=False)
    with pytest.raises(mg.InputError, match="the source 'a' on the left"):
        names(BETWEEN, [tmp_path / "b.csv", tmp_path / "a.csv"])


def test_names_do_not_say_which_records_are_on_the_left():
    bare, (a, b) = BETWEEN.filter(["id_l", "id_r", "score"]), PEOPLE.values()
    with pytest.raises(mg.InputError, match="a list of two tables, with the left records first"):
        drawn_names(bare, {"b": b, "a": a})
    apart = {"b": b.assign(id=b.id + 10), "a": a}
    assert drawn_names(bare.assign(id_r=bare.id_r + 10), apart) == set(a.name)


def test_named_records_are_shown_for_pairs_in_either_order():
    pairs = BETWEEN.assign(source_dataset_l=[*"aba"], source_dataset_r=[*"baa"])
    assert drawn_names(pairs, PEOPLE) == {"Ann Lee", "Ida Kim", "Cy Young"}


def test_a_round_that_was_left_out_is_named(tmp_path):
    sheets = []
    for _ in range(3):
        sheets.append(labelled(mg.sample_pairs(PAIRS, threshold=2, size=20, labels=sheets)))
    assert "Earlier rounds" not in str(mg.estimate_linkage(PAIRS, sheets))
    assert mg.estimate_linkage(PAIRS, sheets[::2]).missing_rounds == (2,)
    assert mg.sample_pairs(PAIRS, labels=sheets[1]).attrs["missing_rounds"] == [1]
    mg.save_result(mg.estimate_linkage(PAIRS, sheets[2]), tmp_path / "last.npz")
    assert "on none of these sheets: 1, 2." in mg.load_result(tmp_path / "last.npz").remarks()[0]


def test_the_statement_and_the_report_say_that_labels_are_due_another_look():
    first = labelled(mg.sample_pairs(PAIRS, threshold=2))
    found = mg.estimate_linkage(PAIRS, first)
    statement, *notes = found.findings()
    assert statement == found.statement()
    assert f"({found.rechecks_due}) were still due another look" in statement
    assert "Draw a recheck" in notes[0] and "=" not in "".join(notes)
    again = labelled(mg.sample_pairs(PAIRS, labels=first, recheck=True))
    assert "due" not in mg.estimate_linkage(PAIRS, [first, again]).statement()


def test_the_plot_marks_the_thresholds_that_reach_a_precision():
    found = mg.estimate_linkage(PAIRS, labelled(mg.sample_pairs(PAIRS, threshold=2, size=300)))
    lines = found.plot(precisions=[0.5, 0.9, 2]).get_lines()
    marked = [line.get_xdata()[0] for line in lines[2:]]
    assert marked == [2, found.threshold_for(0.5), found.threshold_for(0.9)]
