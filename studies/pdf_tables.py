"""How many tables of real papers are read right from the PDF.

`python -m studies.pdf_tables FOLDER` reads the papers in a folder, under any names. They are not
ours to ship, so pdf_tables.csv says where each is, and knows it by its SHA-256. It lists every
table in them that is text and has a column of results.

A model compared each reading with a picture of the page, and `reading` is a digest of what it saw.
A reading is right if every cell and every label is as printed, apart from where lines break and
whether a footnote's letter is raised. One that has changed since must be judged again. `at_first`
is the outcome when a paper that had been set aside was first read.
"""

import hashlib
import json
import sys
import time
from pathlib import Path

import pandas as pd

from matchgauge.errors import InputError
from matchgauge.manuscripts.cells import labelled_cells
from matchgauge.manuscripts.model import Manuscript
from matchgauge.manuscripts.pdf import read_pdf
from studies.markdown_tables import print_markdown

JUDGED = Path(__file__).with_suffix(".csv")
OUTCOMES = ["right", "asked", "not found", "wrong"]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def reading(manuscript: Manuscript, name: str) -> str:
    """A digest of the cells of all the tables under a caption, or why there are none."""
    tables = [table for table in manuscript.tables if table.name == name and not table.refusal]
    try:
        cells = [cell[:3] for table in tables for cell in labelled_cells(table)]
    except InputError:
        return "asked"
    return digest(json.dumps(cells).encode()) if cells else "not found"


def counted(judged: pd.DataFrame, column: str) -> pd.DataFrame:
    counts = pd.crosstab(judged["set"], judged[column])
    counts = counts.reindex(columns=list(dict.fromkeys([*OUTCOMES, *counts])), fill_value=0)
    counts.insert(0, "tables", counts.sum(axis="columns"))
    counts.insert(0, "papers", judged.groupby("set")["sha256"].nunique())
    counts.loc["all"] = counts.sum()
    return counts


def main(folder: Path | None) -> None:
    judged = pd.read_csv(JUDGED, dtype=str)
    print_markdown("At first sight", counted(judged.dropna(subset="at_first"), "at_first"))
    if folder is None:
        print_markdown("As last judged; name a folder to read them", counted(judged, "outcome"))
        return
    paths = {digest(path.read_bytes()): path for path in folder.rglob("*.pdf")}
    here = judged[judged["sha256"].isin(paths)]
    if here.empty:
        sys.exit(f"{folder} has none of the papers of {JUDGED.name}.")
    outcomes, pages, start = {}, 0, time.process_time()
    for key, rows in here.groupby("sha256"):
        manuscript = read_pdf(paths[str(key)])
        pages += len(manuscript.pages)
        for row in rows.itertuples():
            now = reading(manuscript, str(row.table))
            known = {str(row.reading): row.outcome} | {each: each for each in OUTCOMES}
            outcomes[row.Index] = known.get(now, "to be judged again")
    seconds = time.process_time() - start
    print_markdown("Now", counted(here.assign(now=pd.Series(outcomes)), "now"))
    print(f"{pages} pages, at {30 * seconds / pages:.2f} s of processor time for every 30.")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
