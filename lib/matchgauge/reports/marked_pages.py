"""The paper's own pages for the report, with a mark on each of its numbers."""

import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matchgauge.claims.coverage import Coverage, Mark

Size = tuple[float, float]
_PIXELS = 1600  # along the longer side: sharp in the report, at up to 200 kB for a page of text


class Page(NamedTuple):
    number: int
    picture: str  # as a data URL
    size: tuple[int, int]
    marks: list[tuple[int, Mark]]  # each with its position among all, which links lead to


def marked_pages(coverage: Coverage, manuscript: Path, sizes: Sequence[Size]) -> list[Page]:
    """`sizes` are those of a PDF's pages, in points."""
    marks = defaultdict(list)
    for position, mark in enumerate(coverage.marks):
        marks[mark.page].append((position, mark))
    return [Page(n, *_picture(manuscript, n, size), marks[n]) for n, size in enumerate(sizes, 1)]


def first_marks(coverage: Coverage) -> dict[str, tuple[int, Mark]]:
    """By a claim's id, the mark that its link leads to: one that disagrees, if any does."""
    marks = sorted(enumerate(coverage.marks), key=lambda each: each[1].state != "disagrees")
    return {claim: each for each in reversed(marks) for claim in each[1].claims}


def _picture(manuscript: Path, number: int, size: Size) -> tuple[str, tuple[int, int]]:
    from matchgauge.manuscripts.pdf import page_picture

    picture = page_picture(manuscript, number, dpi=max(1, round(72 * _PIXELS / max(size))))
    picture.save(file := io.BytesIO(), "WEBP", quality=60, method=1)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}", picture.size
