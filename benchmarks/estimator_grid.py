"""Run both estimators on the simulation grid, for the tables of docs/estimator-results.md."""

import argparse
import math

import pandas as pd
from markdown_tables import print_markdown

from matchgauge.gazetteer.studies import simulation

SIZES = (300, 1_000, 10_000, 100_000)
COMPLETENESSES = (0.05, 0.15, 0.3, 0.5, 0.65, 0.8, 0.95)
REPEATS = 200
SEED = 2007
HIGHEST_RATIO, LEAST_COVERAGE = 1.15, 0.9


def print_tables(samples: pd.DataFrame, repeats: int) -> None:
    cells = simulation.scores(samples)
    print_markdown("By tail", simulation.summary_by_tail(cells), 2)
    print_markdown("Precision by completeness", simulation.summary_by_completeness(samples))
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
    grid = simulation.TAILS, SIZES, COMPLETENESSES
    print_tables(simulation.simulate(*grid, repeats=repeats, seed=SEED), repeats)
