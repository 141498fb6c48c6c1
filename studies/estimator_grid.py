"""Run both estimators on the simulation grid that is summed up in docs/estimator.md."""

import argparse
import math

import pandas as pd

from matchgauge.datasets import TAILS, simulate_estimates
from studies.markdown_tables import print_markdown

CELL = ["tail", "names", "completeness"]
SIZES = (300, 1_000, 10_000, 100_000)
COMPLETENESSES = (0.05, 0.15, 0.3, 0.5, 0.65, 0.8, 0.95)
REPEATS = 200
SEED = 2007
HIGHEST_RATIO, LEAST_COVERAGE = 1.15, 0.9


def scores(samples: pd.DataFrame) -> pd.DataFrame:
    """Coverage, width and errors by cell and measure. RMSEs use the samples where both answer."""
    both = samples.paper.notna() & samples.likelihood.notna()
    error = samples.likelihood - samples.truth
    each = pd.DataFrame(
        {
            "coverage": samples.truth.between(samples.low, samples.high),
            "width": samples.high - samples.low,
            "rmse": error.where(both) ** 2,
            "paper_rmse": (samples.paper - samples.truth).where(both) ** 2,
        }
    )
    cells = each.groupby([samples[key] for key in [*CELL, "measure"]], sort=False).mean()
    cells[["rmse", "paper_rmse"]] **= 0.5
    return cells.assign(rmse_ratio=cells.rmse / cells.paper_rmse)


def summary_by_tail(cells: pd.DataFrame) -> pd.DataFrame:
    """Each tail's worst and typical cell among `scores`, where the estimator is held to a target.

    That is from a completeness of 0.65 for the ratio of RMSEs, and from 0.3 for coverage.
    """
    ratio = cells.query("completeness >= 0.65").rmse_ratio.groupby(["tail", "measure"]).max()
    worst_ratio = ratio.unstack().reindex(columns=["completeness", "precision"])
    coverage = cells.query("completeness >= 0.3").coverage.groupby("tail")
    table = worst_ratio.add_prefix("highest RMSE ratio, ")
    table["lowest coverage"], table["mean coverage"] = coverage.min(), coverage.mean()
    return table.reindex(cells.index.unique("tail"))


def summary_by_completeness(samples: pd.DataFrame) -> pd.DataFrame:
    """How precision fares at each completeness. The paper's answers are capped at 1."""
    rows = samples[samples.measure == "precision"]
    each = {
        "likelihood, mean error": (rows.likelihood - rows.truth).abs(),
        "paper, mean error": (rows.paper.clip(upper=1) - rows.truth).abs(),
        "paper abstains": rows.paper.isna(),
        "paper above 1": rows.paper > 1,
        "coverage": rows.truth.between(rows.low, rows.high),
    }
    return pd.DataFrame(each).groupby(rows.completeness).mean()


def print_tables(samples: pd.DataFrame, repeats: int) -> None:
    cells = scores(samples)
    print_markdown("By tail", summary_by_tail(cells), 2)
    print_markdown("Precision by completeness", summary_by_completeness(samples))
    widths = cells.width.groupby(["measure", "names", "completeness"]).mean()
    widths = widths.drop("semantic_inconsistency")  # the same as precision's
    print_markdown("Mean width", widths.unstack().rename(columns=str))

    ratios = cells.query("completeness >= 0.65 and measure in ['completeness', 'precision']")
    too_high = ratios.loc[ratios.rmse_ratio > HIGHEST_RATIO, ["rmse_ratio"]]
    print_markdown(f"RMSE ratios above {HIGHEST_RATIO}, of {len(ratios):,}", too_high, 2)
    covered = cells.query("completeness >= 0.3")
    floor = LEAST_COVERAGE - 2 * math.sqrt(LEAST_COVERAGE * (1 - LEAST_COVERAGE) / repeats)
    print_markdown(
        f"Of {len(covered):,} coverages, {(covered.coverage < LEAST_COVERAGE).sum()} are below"
        f" {LEAST_COVERAGE}. These are below it by two Monte Carlo errors ({floor:.3f})",
        covered.loc[covered.coverage < floor, ["coverage"]],
    )
    needed = 2 * 1.96 * covered.rmse
    print(f"Median width over that of ±1.96 RMSE: {(covered.width / needed).median():.2f}")
    outside = ~samples.likelihood.between(0, 1)
    print(f"Estimates missing or outside [0, 1]: {outside.sum()} of {len(samples):,}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=REPEATS, help="samples in each cell")
    repeats = parser.parse_args().repeats
    grid = TAILS, SIZES, COMPLETENESSES
    print_tables(simulate_estimates(*grid, repeats=repeats, seed=SEED), repeats)
