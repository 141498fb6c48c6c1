"""Estimates from a sample of entities: alone, by group and between systems.

The peer is a plain weighted ratio in pandas, with a bootstrap over entities for its interval.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bench_questions import PAIRS, RESAMPLES, THRESHOLD, write_inputs
from harness import MATCHGAUGE, Case, Size, run_process

import matchgauge as mg

DRAWN = 200


def write_sheet(folder: Path) -> None:
    truth = pd.read_csv(folder / "truth.csv")
    truth.drop(columns="entity").to_csv(folder / "records.csv", index=False)
    sheet = mg.sample_records(truth[["id"]], size=min(DRAWN, len(truth) // 2))
    sheet["entity"] = sheet.id.map(truth.set_index("id").entity)
    added = truth[truth.entity.isin(sheet.entity) & ~truth.id.isin(sheet.id)]
    pd.concat([sheet, added[["id", "entity"]]]).to_csv(folder / "sheet.csv", index=False)


def peer_precision(folder: Path) -> float:
    clusters = pd.read_csv(folder / "ca.csv")
    clusters["predicted"] = clusters.groupby("cluster").id.transform("size") - 1
    sample = pd.read_csv(folder / "sheet.csv").merge(clusters)
    sample["right"] = sample.groupby(["entity", "cluster"]).id.transform("size") - 1
    means = sample.groupby("entity")[["right", "predicted"]].mean().to_numpy()
    sums = np.random.default_rng(0).poisson(1, (RESAMPLES, len(means))) @ means
    np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975])
    return float(means[:, 0].sum() / means[:, 1].sum())


def cases(folder: Path, size: Size) -> Iterator[Case]:
    write_inputs(folder, pairs := PAIRS[size])
    write_sheet(folder)
    a, b, ca, cb, sheet, records = (
        folder / f"{name}.csv" for name in ("a", "b", "ca", "cb", "sheet", "records")
    )
    of_pairs, of_records = f"{pairs:,} pairs", f"{pairs // 10:,} records"
    yield Case(
        f"clusters, {of_records}",
        lambda: mg.estimate_clusters(ca, sheet, totals="sample").pairwise.precision,
        "pandas, precision alone",
        partial(peer_precision, folder),
        np.testing.assert_allclose,
    )
    by = {"show": records, "by": "region"}
    linkage = partial(mg.evaluate_linkage, truth=sheet, threshold=THRESHOLD)
    yield Case(f"pairs, {of_pairs}", partial(linkage, a))
    yield Case(f"two systems by group, {of_pairs} each", partial(linkage, [a, b], **by))
    yield Case(
        f"two clusterings by group, {of_records}",
        partial(mg.estimate_clusters, [ca, cb], sheet, **by),
    )
    command = [
        *MATCHGAUGE,
        "clusters",
        ca,
        cb,
        "--truth",
        sheet,
        "--show",
        records,
        "--by",
        "region",
    ]
    work = f"clusters command, two systems by group, {of_records}"
    yield Case(work, partial(run_process, command))
    if size == "usual":  # a report is made from counts, whatever the number of records
        report = [*command, "--report", folder / "r.html"]
        yield Case(f"{work}, with --report", partial(run_process, report))
