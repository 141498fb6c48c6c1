"""Measure the estimates from checked pairs, for the tables of docs/sampling.md.

python -m studies.sampling_accuracy [--repeats 400] [--seed 2027]

The outside data is read from MATCHGAUGE_TEST_DATA, and left out where that is not set. Labels come
from each set's complete truth. Samples are drawn as counts: within a stratum, they are
hypergeometric. Their allocation, rechecks and intervals are those of the library.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import matchgauge as mg
from matchgauge import formulas
from matchgauge.linkage.sampled.pair_sheets import PairLabels
from studies.markdown_tables import print_markdown

# The pairs, their truth and the threshold.
SETS = {
    "dblp-acm": ("pairs.csv.gz", "DBLP-ACM_perfectMapping.csv", 0.7875),
    "abt-buy": ("pairs.csv.gz", "true_pairs.csv", 0.5912),
    "amazon-google": ("pairs.csv.gz", "true_pairs.csv", 0.6683),
    "febrl3": ("splink_predictions.csv.gz", "truth.csv", 0.4212),
    "settlements": ("pairs.csv", "truth.csv", 0.8327),
    "historical": ("pairs.parquet", "records.parquet", 0.0),
}
# Declared inputs: the error of F that OASIS (Marchant and Rubinstein) had on those sets with 300
# labels, at the better of its default strata and 30.
OASIS = dict(zip(SETS, (0.0301, 0.0613, 0.0625, 0.0127, 0.0078, 0.0052), strict=True))
SHORT = ["P", "R above floor", "R", "F"]
Generator = np.random.Generator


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


def unrivalled(rng: Generator, *parts: tuple[int, float, float, float]) -> pd.DataFrame:
    """Pairs that share no record. A part has a size, a normal score, and a share of matches."""
    score = np.concatenate([rng.normal(mean, spread, size) for size, mean, spread, _ in parts])
    label = np.concatenate([np.arange(size) < share * size for size, _, _, share in parts])
    ids = np.arange(score.size)
    return pd.DataFrame({"id_l": ids, "id_r": ids + ids.size, "score": score, "label": label})


def with_rivals(rng: Generator, matches: int, others: int, gap: float) -> pd.DataFrame:
    """Non-matches score about 0 and matches `gap` more. Most records are in several pairs."""
    records = matches * 3 // 2
    left, right = (np.r_[np.arange(matches), rng.integers(0, records, others)] for _ in "lr")
    label = np.arange(matches + others) < matches
    score = rng.normal(gap * label)
    table = pd.DataFrame({"id_l": left, "id_r": right + records, "score": score, "label": label})
    return table.drop_duplicates(["id_l", "id_r"])


def made_up_pairs(rng: Generator) -> Iterator[tuple[str, pd.DataFrame, float]]:
    """Shapes that the outside data lacks. Only the first five were seen while choosing a design."""
    yield "hidden", unrivalled(rng, (1800, 6, 1, 1), (200, 0, 1, 1), (100_000, 0, 1, 0)), 3.7
    yield "twins", unrivalled(rng, (5000, 6, 1, 1), (50_000, 0, 1, 0), (200, 8.5, 0.3, 0)), 3.3
    yield "clean", unrivalled(rng, (2000, 5, 1, 1), (40_000, 0, 1, 0)), 3
    yield "heavy overlap", with_rivals(rng, 2000, 20_000, 1.5), 1.5
    yield "useless score", with_rivals(rng, 3000, 7000, 0), 0.5
    yield "nine in ten false", unrivalled(rng, (5000, 5, 1, 0.1), (30_000, 0, 1, 0.002)), 3
    yield "one in four false", unrivalled(rng, (20_000, 6, 1, 0.75), (40_000, 0, 1, 0.01)), 3
    yield "reversed score", with_rivals(rng, 2000, 8000, -2), 0.5
    table = with_rivals(rng, 2000, 40_000, 4)
    yield "five scores", table.assign(score=(table.score / 2).round()), 2
    yield "two scores", table.assign(score=1.0 * (table.score > 2.5)), 1
    yield "400 candidates", with_rivals(rng, 100, 300, 2.5), 1.5
    yield "one match in 1,000", unrivalled(rng, (200, 5, 1, 1), (200_000, 0, 1, 0)), 4
    # Each clump lies where a label has the most weight, and is missed by some of the samples.
    parts = (20_000, 6, 1, 1), (350, 12, 0.1, 0), (40_000, 0, 1, 0)
    yield "false clump at the top", unrivalled(rng, *parts), 3
    parts = (10_000, 9, 1, 1), (8000, 3, 0.5, 0), (600, 1.5, 0.01, 1), (40_000, -3, 1, 0)
    yield "true clump at the floor", unrivalled(rng, *parts), 5
    parts = (10_000, 9, 1, 1), (1000, 5.3, 0.1, 0.5), (1000, 4.7, 0.1, 0.5), (30_000, 0, 1, 0)
    yield "coin flips at the threshold", unrivalled(rng, *parts), 5
    # These two were added after the allowance for slips, which the smaller sets above called for.
    yield "250 candidates, all checked", with_rivals(rng, 120, 130, 1), 0.5
    yield "500 accepted, none false", unrivalled(rng, (500, 9, 1, 1), (3000, 0, 1, 0.01)), 5


@dataclass(frozen=True)
class Linkage:
    """An estimate with every pair labelled, and the sides for which its samples are drawn."""

    whole: mg.LinkageEstimate
    sides: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, table: pd.DataFrame, drawn_at: float, stated_at: float | None = None) -> "Linkage":
        pairs = table.drop(columns="label")
        sheet = mg.sample_pairs(pairs, threshold=drawn_at, size=1)
        laid_out = mg.estimate_linkage(pairs, sheet.assign(label=1), threshold=stated_at)
        scores = pd.concat([table.score.set_axis(table[side]) for side in ("id_l", "id_r")])
        best = scores.groupby(level=0).max()
        best_of = sum(table[side].map(best) == table.score for side in ("id_l", "id_r"))
        band = np.searchsorted(np.unique(-laid_out.lowest), -table.score)
        size, right = table.label.groupby([best_of, band]).agg(["size", "sum"]).to_numpy().T
        assert (size == laid_out.strata.size).all()
        true = replace(laid_out.strata, right=right, wrong=size - right)
        sides = laid_out.lowest >= drawn_at, laid_out.lowest >= sheet.attrs["floor"]
        return cls(replace(laid_out, strata=true), sides)

    def rounds(
        self, sizes: list[int], rng: Generator, precision_only: bool = False
    ) -> Iterator[formulas.Strata]:
        """What has been seen after each round."""
        seen = replace(self.whole.strata, right=0 * self.sides[0], wrong=0 * self.sides[0])
        for size in sizes:
            yield (seen := self.after(seen, size, rng, precision_only))

    def after(
        self, seen: formulas.Strata, size: int, rng: Generator, precision_only: bool
    ) -> formulas.Strata:
        true = self.whole.strata
        added = formulas.allocate_pairs(seen, *self.sides, size, rng, precision_only=precision_only)
        right = rng.hypergeometric(true.right - seen.right, true.wrong - seen.wrong, added)
        return replace(seen, right=seen.right + right, wrong=seen.wrong + added - right)

    def measures(self, seen: formulas.Strata) -> np.ndarray:
        """For each measure its value, low end and high end."""
        return np.array([*replace(self.whole, strata=seen).estimates.values()])

    @property
    def truth(self) -> np.ndarray:
        true, whole = self.whole.strata, self.whole
        tp, accepted = true.right @ whole.is_accepted, whole.predicted_matches
        matches = true.right.sum()
        wholes = accepted, true.right @ whole.is_above_floor, matches, (accepted + matches) / 2
        return tp / np.array(wholes)

    def coverage(self, found: np.ndarray) -> np.ndarray:
        """For each measure, the share of the samples whose interval holds the truth."""
        _, low, high = np.moveaxis(np.asarray(found), -1, 0)
        return ((low <= self.truth + 1e-12) & (self.truth <= high + 1e-12)).mean(axis=0)


def half_filled(seen: formulas.Strata, rng: Generator) -> formulas.Strata:
    """A sheet is shuffled, so its upper half is a random half."""
    labels = np.r_[seen.right, seen.wrong]
    right, wrong = np.split(rng.multivariate_hypergeometric(labels, labels.sum() // 2), 2)
    return replace(seen, right=right, wrong=wrong)


def with_doubts(seen: formulas.Strata, is_accepted: np.ndarray, rng: Generator) -> formulas.Strata:
    """The reviewer is unsure of half of the linker's errors, and of nothing else."""
    right, wrong = (
        rng.binomial(errors, 0.5)
        for errors in (seen.right * ~is_accepted, seen.wrong * is_accepted)
    )
    return replace(seen, right=seen.right - right, wrong=seen.wrong - wrong, unsure=right + wrong)


def with_slips(
    seen: formulas.Strata, is_accepted: np.ndarray, rng: Generator, recheck: bool
) -> tuple[formulas.Strata, int]:
    """The labels if 3% of all looks slip, and the number of looks after the first."""
    strata = np.arange(seen.size.size)
    place = np.r_[strata.repeat(seen.right), strata.repeat(seen.wrong)]
    sides, matches = dict(enumerate(is_accepted[place].tolist())), int(seen.right.sum())
    found, sheet, number, looks = PairLabels(), list(sides), 0, -place.size
    while sheet:
        for code, slips in zip(sheet, (rng.random(len(sheet)) < 0.03).tolist(), strict=True):
            found.note(code, number, "right" if (code < matches) != slips else "wrong")
        number, looks = number + 1, looks + len(sheet)
        sheet = found.to_recheck(sides, rng) if recheck else []
    answers = np.array([found.looks[code].answer for code in sides])
    counts = {
        name: np.bincount(place[answers == name], minlength=strata.size)
        for name in ("right", "wrong", "unsure")
    }
    return replace(seen, **counts, slip_rate=found.slip_rate()), looks


def stopped_early(linkage: Linkage, paths: np.ndarray) -> np.ndarray:
    """The worst coverage if one stops at the first round in which an interval is narrow enough.

    `paths` is by sample, round and measure. The widths tried are the medians of the rounds.
    """
    widths, coverages = paths[..., 2] - paths[..., 1], []
    for wanted in np.median(widths, axis=0):
        is_narrow = widths <= wanted
        is_narrow[:, -1] = True
        stop = is_narrow.argmax(axis=1)[:, None, :, None]
        coverages.append(linkage.coverage(np.take_along_axis(paths, stop, axis=1)[:, 0]))
    return np.min(coverages, axis=0)


def trial(
    table: pd.DataFrame, threshold: float, repeats: int, rng: Generator
) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """The errors and widths from 300 labels, and the coverage of each measure in each case."""
    linkage = Linkage.of(table, threshold)
    is_accepted = linkage.whole.is_accepted
    rounds = [list(linkage.rounds([100] * 10, rng)) for _ in range(repeats)]
    paths = np.array([list(map(linkage.measures, each)) for each in rounds])
    usual = [each[2] for each in rounds]
    rechecked, looks = zip(*(with_slips(s, is_accepted, rng, True) for s in usual), strict=True)
    cases = {
        "30 labels": [next(linkage.rounds([30], rng)) for _ in usual],
        "half filled": [half_filled(each[0], rng) for each in rounds],
        "unsure": [with_doubts(seen, is_accepted, rng) for seen in usual],
        "slips": [with_slips(seen, is_accepted, rng, False)[0] for seen in usual],
        "slips, rechecked": rechecked,
        "1,000 rechecked": [with_slips(each[9], is_accepted, rng, True)[0] for each in rounds],
    }
    held = {f"{100 * (at + 1):,} labels": linkage.coverage(paths[:, at]) for at in (2, 0, 9)}
    held["stopped early"] = stopped_early(linkage, paths)
    held |= {case: linkage.coverage([*map(linkage.measures, all)]) for case, all in cases.items()}
    scores, accepted = np.sort(table.score)[::-1], linkage.whole.predicted_matches
    for case, share in (("stricter threshold", 0.6), ("looser threshold", 1.4)):
        moved = Linkage.of(table, threshold, scores[min(int(share * accepted), scores.size - 1)])
        found = [moved.measures([*moved.rounds([100] * 3, rng)][-1]) for _ in usual]
        held[case] = moved.coverage(found)
    value, low, high = np.moveaxis(paths[:, 2], -1, 0)
    widths = np.median(high - low, axis=0)
    figures = {
        "error of F": np.sqrt(np.mean((value[:, 3] - linkage.truth[3]) ** 2)),
        **{f"width of {name}": width for name, width in zip(SHORT[:3], widths, strict=False)},
        "further looks": np.median(looks),
    }
    return figures, held


def target_shown(precision: float, repeats: int, rng: Generator) -> dict[str, float]:
    """Draw for a precision of 0.99 as often as the tool advises, up to 3,000 labels."""
    linkage = Linkage.of(unrivalled(rng, (100_000, 6, 1, precision), (1000, -9, 1, 0)), -2)
    nothing, spent = next(linkage.rounds([0], rng)), []
    first = replace(linkage.whole, strata=nothing).labels_to_show(0.99)
    for _ in range(repeats):
        seen, more = nothing, first
        while more and seen.checked.sum() + more <= 3000:
            seen = linkage.after(seen, more, rng, True)
            more = replace(linkage.whole, strata=seen).labels_to_show(0.99)
        spent.append(seen.checked.sum() if more == 0 else np.inf)
    return {
        "labels in the first sheet": first,
        "shown by it": np.mean(np.equal(spent, first)),
        "shown in the end": np.isfinite(spent).mean(),
    }


def print_tables(repeats: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    sets = list(made_up_pairs(rng))
    if folder := os.environ.get("MATCHGAUGE_TEST_DATA"):
        sets[:0] = [(n, outside_pairs(Path(folder, "linkage"), n), SETS[n][2]) for n in SETS]
    else:
        print("MATCHGAUGE_TEST_DATA is not set, so the outside data is left out.")
    figures, held = {}, {}
    for name, table, threshold in sets:
        figures[name], held[name] = trial(table, threshold, repeats, rng)
        print(name, *(f"{min(each):.3f}" for each in held[name].values()), file=sys.stderr)
    usual = pd.DataFrame(figures).T
    print_markdown("From 300 labels", usual, 4)
    if folder:
        errors = pd.DataFrame({"OASIS": OASIS, "ours": usual["error of F"][list(SETS)]})
        errors.loc["geometric mean"] = np.exp(np.log(errors).mean())
        print_markdown("Error of F", errors.assign(ratio=errors.ours / errors.OASIS), 4)
    coverage = pd.DataFrame(held).T
    print_markdown("Coverage of the worst of the four intervals", coverage.map(np.min))
    worst = {case: np.min([*column], axis=0) for case, column in coverage.items()}
    print_markdown("Coverage on the worst set", pd.DataFrame(worst, SHORT).T)
    # Showing a target that is not met is rare, so it takes more repeats to measure.
    shown = {
        true: target_shown(true, 5 * repeats, np.random.default_rng(seed))
        for true in (0.9995, 0.998, 0.9899, 0.98)
    }
    print_markdown("Showing a precision of 0.99, by true precision", pd.DataFrame(shown).T)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2027)
    print_tables(**vars(parser.parse_args()))
