"""Groups, differences and doubts from a sample of entities. The oracle is the complete truth."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg

SHARES = ("precision", "recall", "f_measure")
COUNTS = ("tp", "fp", "fn")
RNG = np.random.default_rng(5)
ENTITY = np.repeat(np.arange(400), RNG.integers(1, 6, 400))
SEX = np.where(RNG.random(ENTITY.size) < 0.1, "f", RNG.choice([*"ffffmmmmmx"], 400)[ENTITY])
RECORDS = pd.DataFrame(
    {
        "source_dataset": RNG.choice(["a", "b"], ENTITY.size),
        "id": [f"r{i}" for i in range(ENTITY.size)],
        "sex": np.where(RNG.random(ENTITY.size) < 0.15, None, SEX),
    }
)
TRUTH = RECORDS[["source_dataset", "id"]].assign(entity=ENTITY)
SAMPLE = TRUTH.assign(entity=TRUTH.entity.where(ENTITY % 3 == 0))


def clustering(moved):
    labels = np.where(RNG.random(ENTITY.size) < moved, RNG.integers(0, 500, ENTITY.size), ENTITY)
    return pd.DataFrame({"id": RECORDS.id, "cluster_id": labels})[:-9]  # the rest are singletons


def pairs_of(clusters):
    groups = clusters.groupby("cluster_id").id
    rows = [(*ids, RNG.integers(1, 10) / 10) for _, own in groups for ids in combinations(own, 2)]
    pairs, sources = pd.DataFrame(rows, columns=["id_l", "id_r", "score"]), RECORDS.set_index("id")
    return pairs.assign(
        **{f"source_dataset_{s}": pairs[f"id_{s}"].map(sources.source_dataset) for s in "lr"}
    )


CLUSTERS = {"v1": clustering(0.25), "v2": clustering(0.05)}
PAIRS = {name: pairs_of(each) for name, each in CLUSTERS.items()}
BY = {"show": RECORDS, "by": "sex", "by_missing": "sex"}


def by_name(groups):
    return {(group.title, group.group): group for group in groups}


def gaps(systems):
    return {(d.system, d.against, d.measure): d for d in systems.differences}


@pytest.mark.parametrize("mode", [None, "dedupe", "link", "both"])
def test_a_sample_of_everything_gives_the_exact_groups_and_differences(mode):
    def measured(**options):
        if mode is None:
            return mg.evaluate_clusters(CLUSTERS, TRUTH, **BY, **options)
        return mg.evaluate_linkage(PAIRS, TRUTH, mode=mode, threshold=[0.3, 0.5], **BY, **options)

    exact, found = measured(), measured(sample="records")
    assert found.ranking == exact.ranking
    assert gaps(found).keys() == gaps(exact).keys()
    for key, gap in gaps(found).items():
        expected = gaps(exact)[key].difference
        assert [gap.difference, gap.low, gap.high] == pytest.approx([expected] * 3)
    for ours, theirs in zip(found, exact, strict=True):
        assert list(by_name(ours.groups)) == list(by_name(theirs.groups))
        for group, true in zip(ours.groups, theirs.groups, strict=True):
            assert group.to_dict().keys() > true.to_dict().keys()
            for name in (*SHARES, *COUNTS, *(["never_compared"] if mode else [])):
                assert list(group.estimates[name]) == pytest.approx([getattr(true, name)] * 3)
            assert group.to_dict().get("b_cubed") == pytest.approx(true.to_dict().get("b_cubed"))


@pytest.mark.parametrize("totals", ["known", "sample"])
def test_clusters_and_their_pairs_give_the_same_answers(totals):
    options = {"sample": "entities", "totals": totals, **BY}
    clusters = mg.estimate_clusters(CLUSTERS, SAMPLE, **options)
    pairs = mg.evaluate_linkage(PAIRS, SAMPLE, threshold=0, mode="both", **options)
    for key, gap in gaps(clusters).items():
        assert vars(gaps(pairs)[key]) == pytest.approx(vars(gap))
    for one, other in zip(clusters[0].groups, pairs[0].groups, strict=True):
        assert (one.group, one.entities) == (other.group, other.entities)
        for name in SHARES:
            assert list(one.estimates[name]) == pytest.approx(list(other.estimates[name]))


def test_a_system_has_the_same_estimates_alone_and_its_difference_is_theirs():
    both = mg.estimate_clusters(CLUSTERS, SAMPLE, sample="entities")
    one, other = (mg.estimate_clusters(c, SAMPLE, sample="entities") for c in CLUSTERS.values())
    assert (both[0].estimates, both[1].estimates) == (one.estimates, other.estimates)
    gap = gaps(both)[1, 0, "f_measure"]
    assert gap.difference == pytest.approx(other.pairwise.f_measure - one.pairwise.f_measure)
    assert 0 < gap.low < gaps(mg.evaluate_clusters(CLUSTERS, TRUTH))[1, 0, "f_measure"].difference
    assert "v2 comes first" in both.statement()


def test_systems_that_hardly_differ_have_a_narrow_difference():
    first = CLUSTERS["v2"]
    second = first.assign(cluster_id=first.cluster_id.replace(1, 2))
    found = mg.estimate_clusters([first, first, second], SAMPLE, sample="entities")
    same, close = (gaps(found)[0, other, "precision"] for other in (1, 2))
    assert (same.low, same.high) == pytest.approx((0, 0))
    true = gaps(mg.evaluate_clusters([first, second], TRUTH))[0, 1, "precision"].difference
    assert close.low <= true <= close.high < close.low + 0.02


def test_a_small_group_is_said_to_have_too_few():
    result = mg.estimate_clusters(CLUSTERS["v1"], SAMPLE, sample="entities", show=RECORDS, by="sex")
    groups = {group.group: group for group in result.groups}
    assert (groups["x"].too_few, groups["m"].too_few) == (True, False)
    assert f"{groups['x'].entities}, too few" in str(result)
    assert "for x" not in result.statement()


def test_a_group_that_the_sample_missed_has_only_bounds():
    fields, truth = {"id": range(4), "sex": [*"ffmm"]}, ["E", "E", None, None]
    result = mg.estimate_clusters([1, 1, 2, 2], truth, sample="records", show=fields, by="sex")
    missed = result.groups[1]
    assert (missed.group, missed.entities, missed.intervals["precision"]) == ("m", 0, (0, 1))
    assert np.isnan([each.value for each in missed.estimates.values()]).all()


def completed(size=120):
    """A drawn sheet, with the records' fields, as a faultless reviewer leaves it."""
    sheet = mg.sample_records(RECORDS, size=size)
    names = TRUTH.assign(entity="e" + TRUTH.entity.astype(str))
    sheet["entity"] = sheet.id.map(names.set_index("id").entity)
    added = names[names.entity.isin(sheet.entity) & ~names.id.isin(sheet.id)]
    return pd.concat([sheet, added], ignore_index=True)


def test_the_column_of_a_sheet_is_not_taken_for_that_of_all_records():
    sheet, clusters = completed(), CLUSTERS["v1"]
    listed = RECORDS.merge(clusters, how="left")
    own = mg.estimate_clusters(listed, sheet, by="sex")
    shown = mg.estimate_clusters(listed.drop(columns="sex"), sheet, by="sex", show=RECORDS)
    assert [g.to_dict() for g in own.groups] == [g.to_dict() for g in shown.groups]
    with pytest.raises(mg.InputError, match="Give show= every record"):
        mg.estimate_clusters(listed.drop(columns="sex"), sheet, by="sex")


def test_links_without_sources_are_placed_by_the_source_of_their_left_ids():
    links = PAIRS["v1"].query("source_dataset_l == 'b' and source_dataset_r == 'a'")
    bare, sheet, options = links[["id_l", "id_r", "score"]], completed(), {"threshold": 0.3, **BY}
    with pytest.raises(mg.InputError, match="left_source="):
        mg.evaluate_linkage(bare, sheet, **options)
    placed = mg.evaluate_linkage(bare, sheet, left_source="b", **options)
    assert placed.frames()["By sex"].equals(
        mg.evaluate_linkage(links, sheet, **options).frames()["By sex"]
    )


def test_the_statement_says_how_the_entities_were_resolved():
    sheet, clusters = completed(), RECORDS.merge(CLUSTERS["v1"], how="left")
    assert "by other means" in mg.estimate_clusters(clusters, sheet).statement()
    searched = sheet.assign(entity=[f"search-{int(name[1:]):010x}" for name in sheet.entity])
    statement = mg.estimate_clusters(clusters, searched).statement()
    assert "never offered" in statement
    assert "by other means" not in statement


def test_records_that_were_too_hard_are_allowed_for():
    sheet, clusters = completed(), RECORDS.merge(CLUSTERS["v2"], how="left")
    split = clusters.groupby(ENTITY).cluster_id.nunique(dropna=False)
    is_hard = sheet.entity.isin([f"e{name}" for name in split.index[split > 1]])
    unsure = sheet.assign(entity=sheet.entity.mask(is_hard, "?"))[~is_hard | sheet.draw.notna()]
    true = mg.evaluate_clusters(clusters, TRUTH).pairwise.recall
    with pytest.raises(mg.InputError, match="Put back any rows that were deleted"):
        mg.estimate_clusters(clusters, sheet[~is_hard])
    unnumbered = sheet.assign(draw=sheet.draw.str.replace("@.*", "", regex=True))
    left_out = mg.estimate_clusters(clusters, unnumbered[~is_hard])
    assert "only if no drawn row was deleted" in str(left_out)
    assert "marked unsure" in str(mg.estimate_clusters(clusters, unsure))
    marked = mg.estimate_clusters(clusters, unsure)
    assert marked.pairwise.recall == left_out.pairwise.recall == 1
    assert marked.intervals["pairwise.recall"][0] < true < left_out.intervals["pairwise.recall"][0]


@pytest.mark.parametrize("are_pairs", [False, True])
def test_the_intervals_span_both_answers_to_an_unsure_candidate(are_pairs):
    def measured(sheet):
        if are_pairs:
            return mg.evaluate_linkage(PAIRS, sheet, threshold=0.3, mode="both", **BY)
        return mg.estimate_clusters(CLUSTERS, sheet, **BY)

    sheet = completed()
    is_doubtful = sheet.draw.isna() & (sheet.index % 4 == 0)
    no, yes = measured(sheet[~is_doubtful]), measured(sheet)
    unsure = measured(sheet.assign(entity=sheet.entity + np.where(is_doubtful, "?", "")))
    for pick in (lambda systems: systems[0], lambda systems: systems[1].groups[0]):
        for name, found in pick(unsure).estimates.items():
            one, other = pick(no).estimates[name], pick(yes).estimates[name]
            expected = [one.value, min(one.low, other.low), max(one.high, other.high)]
            assert list(found) == pytest.approx(expected)
    assert unsure.differences[0].low == min(no.differences[0].low, yes.differences[0].low)


def test_a_sample_from_a_larger_file_is_asked_about():
    # The file has only the blocks of the sampled entities, so large clusters are too many in it.
    true = np.r_[np.arange(300) // 2, np.full(300, 150), np.arange(6000) // 60 + 151]
    predicted, labels = np.r_[np.arange(300) // 3, true[300:]], np.where(true < 150, true, np.nan)
    with pytest.raises(mg.InputError, match=r"does not look like a sample(.|\n)*totals='sample'"):
        mg.estimate_clusters(predicted, labels, sample="records")
    plain = mg.estimate_clusters(predicted, labels, sample="records", totals="sample")
    assert (plain.pairwise.precision, plain.pairwise.recall) == pytest.approx((1 / 3, 2 / 3))
    assert "Record pairs" not in plain.frames()
    scaled = mg.estimate_clusters(predicted, labels, sample="records", totals="known")
    assert scaled.intervals["pairwise.precision"][0] < 0.01


@pytest.mark.parametrize("kind", ["clusters", "linkage"])
def test_the_command_and_its_report(kind, command, tmp_path, open_report):
    tables = {"records": RECORDS, "sheet": completed()} | (PAIRS if kind == "linkage" else CLUSTERS)
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    words = kind, "v1.csv", "v2.csv", "--truth", "sheet.csv", "--show", "records.csv", "--by", "sex"
    done = command(*words, "--json", "--report", "r.html", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    first, second = json.loads(done.stdout)
    assert second["differences"][0]["f_measure"]["interval"][0] > 0
    saved = mg.load_result(tmp_path / "r.counts.npz")
    assert [list(g.intervals["recall"]) for g in saved[0].groups] == [
        group["intervals"]["recall"] for group in first["groups"]
    ]
    assert b"r10" not in (tmp_path / "r.counts.npz").read_bytes()
    text = open_report(tmp_path / "r.html").inner_text("body")
    assert "v2.csv comes first" in text
    assert "too few" in text


def test_long_names_that_differ_in_the_middle_are_told_apart():
    names = [f"settlements_{way}_predictions.csv" for way in ("jaro", "cosine", "jaro_winkler")]
    systems = mg.evaluate_clusters(dict.fromkeys(names, CLUSTERS["v1"]), TRUTH)
    assert list(systems.frames()["Pairwise"].index) == ["1. jaro", "2. cosine", "3. jaro_winkler"]


@pytest.mark.parametrize("are_pairs", [False, True])
def test_groups_that_the_sample_missed_are_counted_and_not_listed(are_pairs):
    alone = RECORDS.id[SAMPLE.entity.isna()][:3]
    records = RECORDS.assign(sex=RECORDS.sex.mask(RECORDS.id.isin(alone), "rare " + RECORDS.id))
    options = {"sample": "entities", "totals": "known", "show": records, "by": "sex"}
    if are_pairs:
        result = mg.evaluate_linkage(PAIRS["v1"], SAMPLE, threshold=0.3, mode="both", **options)
    else:
        result = mg.estimate_clusters(CLUSTERS["v1"], SAMPLE, **options)
    assert "rare" not in str(result)
    assert "no sampled entity has a pair in them: 3." in str(result)
    unseen = [group.intervals for group in result.groups if not group.entities]
    assert [(each["recall"], each["f_measure"]) for each in unseen] == [((0, 1), (0, 1))] * 3
