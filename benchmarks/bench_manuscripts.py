"""Reading the words and tables of a PDF, beside pdfplumber, which must be installed."""

from collections.abc import Iterator
from pathlib import Path

import matplotlib
from harness import Case, Size
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from matchgauge.manuscripts.cells import labelled_cells
from matchgauge.manuscripts.pdf import read_pdf

PAGES = {"small": 1, "usual": 30, "large": 300}
PROSE = "Nothing in this line is a result, but it is as long as most of the lines in a paper are."
Reading = tuple[list[str], list[str]]  # the words, and the values in the tables


def cases(folder: Path, size: Size) -> Iterator[Case]:
    _write(path := folder / "paper.pdf", pages := PAGES[size])

    def agree(ours: Reading, theirs: Reading) -> None:
        assert ours == theirs and len(ours[1]) == 40 * pages

    work = f"words and tables of {pages} pages of PDF"
    yield Case(work, lambda: _ours(path), "pdfplumber", lambda: _plumbed(path), agree, target=2)


def _ours(path: Path) -> Reading:
    manuscript = read_pdf(path)
    cells = [cell.text for table in manuscript.tables for cell in labelled_cells(table)]
    return [word.text for word in manuscript.words], cells


def _plumbed(path: Path) -> Reading:
    import pdfplumber

    words, cells = [], []
    with pdfplumber.open(path) as document:
        for page in document.pages:
            words += [word["text"] for word in page.extract_words(x_tolerance=1.5)]
            cells += [cell for row in page.extract_table()[1:] for cell in row[1:]]
            page.close()
    return words, cells


def _write(path: Path, pages: int) -> None:
    """Each page has 40 lines of prose and a table, with the full grid that pdfplumber needs."""
    with matplotlib.rc_context({"pdf.use14corefonts": True}), PdfPages(path) as pdf:
        for page in range(pages):
            figure = Figure(figsize=(8, 11))
            for i, line in enumerate([*[PROSE] * 40, "", f"Table {page + 1}: Some roots."]):
                figure.text(0.1, 0.92 - 0.015 * i, line, weight="medium")
            numbers = range(10 * page, 10 * page + 10)
            rows = [[n, *(f"{n ** (1 / k):.3f}" for k in range(2, 6))] for n in numbers]
            for i, row in enumerate([["n", "second", "third", "fourth", "fifth"], *rows]):
                for j, cell in enumerate(row):
                    x, y = 0.1 + 0.12 * j, 0.27 - 0.018 * i
                    figure.text(x + 0.01, y + 0.005, cell, weight="medium")
                    figure.add_artist(Rectangle((x, y), 0.12, 0.018, fill=False))
            pdf.savefig(figure)
