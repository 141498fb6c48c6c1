"""Measure the estimates from checked pairs, for the tables of docs/sampling.md.

python -m studies.sampling_accuracy [--repeats 200] [--seed 2027]

The outside data is read from MATCHGAUGE_TEST_DATA. Labels come from each set's complete truth.
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import matchgauge as mg
from matchgauge import formulas
from studies.markdown_tables import print_markdown

# Declared inputs: the threshold, and the error of F that OASIS (Marchant and Rubinstein) had there
# with 300 labels, at the better of its default strata and 30.
SETS = {
    "dblp-acm": ("pairs.csv.gz", "DBLP-ACM_perfectMapping.csv", 0.7875, 0.0301),
    "abt-buy": ("pairs.csv.gz", "true_pairs.csv", 0.5912, 0.0613),
    "amazon-google": ("pairs.csv.gz", "true_pairs.csv", 0.6683, 0.0625),
    "febrl3": ("splink_predictions.csv.gz", "truth.csv", 0.4212, 0.0127),
    "settlements": ("pairs.csv", "truth.csv", 0.8327, 0.0078),
    "historical": ("pairs.parquet", "records.parquet", 0.0, 0.0052),
}
SHORT = ("P", "R", "F")


def outside_pairs(folder: Path, name: str) -> pd.DataFrame:
    """`id_l`, `id_r`, `score` and the true `label`."""
    scored, truth = (
        pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, dtype=str)
        for path in (folder / name / file for file in SETS[name][:2])
    )
    left, right = (scored.filter(regex=f"id_{side}$").iloc[:, 0] for side in "lr")
    if "entity" in truth:
        entity = truth.set_index(truth.columns[0])["entity"]
        label = left.map(entity) == right.map(entity)
    else:
        label = pd.MultiIndex.from_arrays([left, right]).isin(pd.MultiIndex.from_frame(truth))
        left, right = "left " + left, "right " + right
    score = scored.filter(regex="^(score|match_weight)$").iloc[:, 0].astype(float)
    return pd.DataFrame({"id_l": left, "id_r": right, "score": score, "label": label})


def made_up_pairs(rng: np.random.Generator) -> Iterator[tuple[str, pd.DataFrame, float]]:
    """Shapes that the outside data lacks. Non-matches score about 0, and matches `gap` more."""

    def pairs(matches: int, others: int, gap: float, records: int = 0) -> pd.DataFrame:
        records = records or matches * 3 // 2
        left, right = (np.r_[np.arange(matches), rng.integers(0, records, others)] for _ in "lr")
        label = np.arange(matches + others) < matches
        score = rng.normal(gap * label)
        table = pd.DataFrame(
            {"id_l": left, "id_r": right + records, "score": score, "label": label}
        )
        return table.drop_duplicates(["id_l", "id_r"])

    yield "no overlap", pairs(2000, 40_000, 12), 6
    yield "heavy overlap", pairs(2000, 20_000, 1.5), 1.5
    yield "useless score", pairs(3000, 7000, 0), 0.5
    yield "five scores", pairs(2000, 40_000, 4).assign(score=lambda t: (t.score / 2).round()), 2
    yield "600 candidates", pairs(150, 450, 2.5), 1.5
    yield "one match in 1,000", pairs(200, 200_000, 5, 20_000), 4
    yield "95% matches", pairs(20_000, 1000, 2.5), 0
    yield "all accepted", pairs(3000, 2000, 3), -9
    yield "none accepted", pairs(3000, 2000, 3), 9
    table = pairs(2000, 40_000, 6, 10**6)
    is_chosen = rng.random(len(table)) < 0.05
    yield "5% false at any score", table.assign(label=table.label & ~is_chosen), 3.5
    table = pairs(2000, 10_000, 6)
    is_hidden = table.label & (rng.random(len(table)) < 0.08)
    yield "8% of matches score like non-matches", table.assign(score=table.score - 6 * is_hidden), 3


def checked(whole: mg.LinkageEstimate, labels: int, rng: np.random.Generator) -> mg.LinkageEstimate:
    """The estimate after three rounds. Within a stratum, a draw is hypergeometric."""
    true = whole.strata
    seen = formulas.Strata(true.size, 0 * true.size, 0 * true.size, 0 * true.size)
    for size in np.diff(np.linspace(0, labels, 4).round()).astype(int):
        added = formulas.allocate_pairs(seen, whole.prior, whole.is_accepted, size, rng)
        right = rng.hypergeometric(true.right - seen.right, true.wrong - seen.wrong, added)
        seen = replace(seen, right=seen.right + right, wrong=seen.wrong + added - right)
    return replace(whole, strata=seen)


def baseline_errors(table: pd.DataFrame, threshold: float, rng: np.random.Generator) -> list[float]:
    """Of F from 300 labels: at random, and shared equally among ten equal ranges of the score."""
    is_accepted, score = table.score >= threshold, table.score
    tenth = ((score - score.min()) / np.ptp(score) * 10).astype(int).clip(upper=9)
    bands = table.label.groupby([is_accepted, tenth]).agg(["size", "sum"])
    size, right = bands.to_numpy().T
    above = bands.index.get_level_values(0).to_numpy(bool)

    def f(matches: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        return 2 * (matches @ above) / np.maximum(pairs @ above + matches.sum(axis=-1), 1)

    cells = rng.multivariate_hypergeometric(np.r_[right, size - right], 300, 4000)
    matches, others = np.split(cells, 2, axis=1)
    each = np.minimum(size, 300 // size.size)
    scaled = rng.hypergeometric(right, size - right, each, (4000, size.size)) * size / each
    estimates = f(matches, matches + others), f(scaled, size)
    return [float(np.sqrt(np.mean((found - f(right, size)) ** 2))) for found in estimates]


def trial(
    table: pd.DataFrame, threshold: float, labels: int, repeats: int, rng: np.random.Generator
) -> dict[str, float]:
    whole = mg.estimate_linkage(table.drop(columns="label"), table, threshold=threshold)
    names, curve = list(formulas.SAMPLED_MEASURES), whole.to_frame()
    true, true_band = np.array([getattr(whole, name) for name in names]), curve[names].to_numpy()
    precision_at = dict(zip(curve.threshold, curve.precision, strict=True))
    rows, holds, kept, widths = [], [], [], []
    for repeat in range(repeats):
        estimate = checked(whole, labels, rng)
        rows.append([(getattr(estimate, name), *estimate.intervals[name]) for name in names])
        band = estimate.to_frame()
        low, high = (band[[name + end for name in names]].to_numpy() for end in ("_low", "_high"))
        holds.append((low <= true_band + 1e-12) & (true_band <= high + 1e-12))
        chosen = {wanted: estimate.threshold_for(wanted) for wanted in (0.5, 0.8, 0.9, 0.95)}
        kept.append([at is None or precision_at[at] >= wanted for wanted, at in chosen.items()])
        if labels == 100 and repeat < 20:  # follow the advice for half the width
            wanted = np.ptp(rows[-1][2][1:]) / 2
            later = checked(whole, labels + estimate.labels_needed(wanted), rng)
            widths.append(np.ptp(later.intervals[names[2]]) / wanted)
    value, low, high = np.array(rows).transpose(2, 0, 1)
    covered = np.where(
        np.isnan(true), np.nan, ((low <= true + 1e-12) & (true <= high + 1e-12)).mean(0)
    )
    figures = {
        "error": np.sqrt(np.mean((value - true) ** 2, axis=0)),
        "covers": covered,
        "width": np.median(high - low, axis=0),
    }
    return {
        **{
            f"{what} {m}": v for what, vs in figures.items() for m, v in zip(SHORT, vs, strict=True)
        },
        "band, mean": np.mean(holds),
        "band, worst point": np.mean(holds, axis=0).min(),
        "band, all at once": np.all(holds, axis=(1, 2)).mean(),
        "required precision met": np.mean(kept, axis=0).min(),
        "width got / wanted": np.median(widths) if widths else np.nan,
    }


def print_tables(folder: Path, repeats: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    sets = {name: outside_pairs(folder, name) for name in SETS}
    usual = pd.DataFrame({n: trial(t, SETS[n][2], 300, repeats, rng) for n, t in sets.items()}).T
    errors = pd.DataFrame(
        [
            [*baseline_errors(table, SETS[name][2], rng), SETS[name][3]]
            for name, table in sets.items()
        ],
        list(sets),
        ["random", "equal bands", "OASIS"],
    ).assign(ours=usual["error F"])
    errors.loc["geometric mean"] = np.exp(np.log(errors).mean())
    print_markdown("Error of F from 300 labels", errors, 4)
    print_markdown("Intervals from 300 labels", usual.filter(regex="^(error|width) [PRF]"), 4)
    print_markdown("The band, from 300 labels", usual.filter(regex="band|required"))
    cases = {"300 labels": usual}
    for title, labels, share in (
        ("100 labels", 100, 1),
        ("1,000 labels", 1000, 1),
        ("half as many accepted", 300, 0.5),
        ("twice as many accepted", 300, 2),
    ):
        found = {}
        for name, table in sets.items():
            scores = np.sort(table.score)[::-1]
            moved = scores[min(int(share * (scores >= SETS[name][2]).sum()), scores.size - 1)]
            found[name] = trial(table, SETS[name][2] if share == 1 else moved, labels, repeats, rng)
        cases[title] = pd.DataFrame(found).T
    coverage = {
        title: case.filter(like="covers").map("{:.3f}".format).agg(" ".join, axis=1)
        for title, case in cases.items()
    }
    print_markdown("Coverage of P, R and F", pd.DataFrame(coverage))
    print_markdown("Error of F", pd.DataFrame({t: case["error F"] for t, case in cases.items()}), 4)
    print_markdown("Labels for half the width", cases["100 labels"][["width got / wanted"]], 2)
    shapes = {
        name: trial(table, threshold, 300, repeats // 2, rng)
        | {"equal bands": baseline_errors(table, threshold, rng)[1]}
        for name, table, threshold in made_up_pairs(rng)
    }
    shown = ["equal bands", "error F", "width F", *(f"covers {measure}" for measure in SHORT)]
    print_markdown("Made-up pairs, 300 labels", pd.DataFrame(shapes).T[shown])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    print_tables(Path(os.environ["MATCHGAUGE_TEST_DATA"], "linkage"), **vars(parser.parse_args()))
