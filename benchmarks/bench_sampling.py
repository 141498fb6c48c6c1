"""Drawing pairs to check, against evaluating the same pairs; and an estimate from their labels."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
from bench_linkage import PAIRS, kinds_of_file, write_files
from harness import MATCHGAUGE, Case, Size, run_process

import matchgauge as mg

THRESHOLD = "10"
LARGE_KINDS = ("csv, tied scores", "parquet")  # each takes half a minute


def draw(pairs: Path) -> pd.DataFrame:
    """A new sheet from the command, as a whole process."""
    sheet = pairs.with_name("sheet.csv")
    sheet.unlink(missing_ok=True)
    options = "--threshold", THRESHOLD, "--size", "300", "--mode", "dedupe"
    run_process([*MATCHGAUGE, "sample", pairs, *options, "--out", sheet])
    return pd.read_csv(sheet)


def same_predictions(sheet: pd.DataFrame, printed: str, pairs: Path) -> None:
    estimate = mg.estimate_linkage(pairs, sheet.assign(label=1), mode="dedupe")
    result = json.loads(printed)
    assert estimate.to_dict()["predicted_matches"] == result["tp"] + result["fp"]


def cases(folder: Path, size: Size) -> Iterator[Case]:
    count, truth = PAIRS[size], folder / "truth.csv"
    write_files(folder, count, repeated=0.01)
    for kind, pairs in kinds_of_file(folder, size).items():
        if size == "large" and kind not in LARGE_KINDS:
            continue
        options = "--truth", truth, "--threshold", THRESHOLD, "--json"
        yield Case(
            f"sample command, {count:,} pairs, {kind}",
            partial(draw, pairs),
            "linkage command",
            partial(run_process, [*MATCHGAUGE, "linkage", pairs, *options]),
            partial(same_predictions, pairs=pairs),
            1 / 1.3 if size == "large" else None,
        )
    sheet, entity = draw(pairs), pd.read_csv(truth).set_index("rec_id")["entity"]
    sheet["label"] = sheet["rec_id_l"].map(entity) == sheet["rec_id_r"].map(entity)
    estimate = partial(mg.estimate_linkage, pairs, sheet, mode="dedupe")
    yield Case(f"estimate_linkage, {count:,} pairs", lambda: estimate().to_dict())
    sheet.to_csv(labelled := folder / "labelled.csv", index=False)
    command = [*MATCHGAUGE, "linkage", pairs, "--labels", labelled, "--mode", "dedupe"]
    yield Case(f"linkage --labels, {count:,} pairs", partial(run_process, command))
    if size == "usual":  # a report is made from counts, whatever the number of pairs
        report = partial(run_process, [*command, "--report", folder / "r.html"])
        yield Case(f"linkage --labels, {count:,} pairs, with --report", report)
    recheck = partial(mg.sample_pairs, pairs, labels=sheet, mode="dedupe", recheck=True)
    yield Case(f"a recheck, {count:,} pairs", recheck)
    options = {"threshold": float(THRESHOLD), "mode": "dedupe", "min_precision": 0.99}
    yield Case(
        f"a draw for a precision, {count:,} pairs", partial(mg.sample_pairs, pairs, **options)
    )
    found = estimate()
    yield Case("the labels that a width needs", lambda: found.labels_needed(0.03))
    yield Case("intervals from the strata's counts", lambda: replace(found).intervals)
