"""What the kernel does for the resolver: finding a page of candidates, and saving a tick."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Case, Size

import matchgauge as mg
from matchgauge.datasets import mdc_like
from matchgauge.labelling.entities import EntitySheet

RECORDS = {"small": 5_000, "usual": 50_000, "large": 500_000}
ROWS = {"small": 200, "usual": 2_000, "large": 20_000}  # 200 resolved records may fill 2,000


def tick_or_untick(sheet: EntitySheet, key: str, seen: dict, other: str) -> None:
    ticks = {} if seen["ticks"] else {other: "yes"}
    sheet.answer(key, "", ticks, seen)
    seen.update(sheet.view()[key])
    assert seen["ticks"] == ticks


def cases(folder: Path, size: Size) -> Iterator[Case]:
    records, _ = mdc_like(RECORDS[size], rng=1)
    search = mg.RecordSearch(records)
    rows = mg.sample_records(records, size=ROWS[size])
    rows.loc[1:199, "entity"] = rows["rec_id"]
    rows.loc[200:, ["entity", "draw"]] = [rows["rec_id"][1], None]  # as if they were added
    key = json.dumps(rows["rec_id"][0])
    rows.to_excel(folder / "sheet.xlsx", index=False, engine="xlsxwriter")
    rows.to_csv(folder / "sheet.csv", index=False)
    for name in ("sheet.xlsx", "sheet.csv"):
        sheet = EntitySheet(folder / name, search)
        page = partial(sheet.find, key, {}, [], 10)
        save = partial(tick_or_untick, sheet, key, sheet.view()[key], page()["offered"][0])
        yield Case(f"saving a tick in {name} of {ROWS[size]:,} rows", save)
    yield Case(f"a page of candidates among {RECORDS[size]:,} records", page)
