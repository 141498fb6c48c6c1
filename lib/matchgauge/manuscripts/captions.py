"""Finding the tables on a page of a PDF by their captions."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from matchgauge.manuscripts.grids import grids_of, has_values
from matchgauge.manuscripts.layout import Line, Rule, Run, extent, overlap, rules_of, turned
from matchgauge.manuscripts.model import Box, Table

_NUMBER = (
    r"\s*((?:[A-Z][.-]?)?\d+(?:[.-]\d+)*[a-z]?|[IVXL]+|[A-Z])(?:$|\s*[:|—–-]|\.(?!\d)|\s+[A-Z(])"
)
CAPTION = re.compile(rf"((?i:supplement\w+|appendix|extended data) )?(?i:t ?able|tab\.){_NUMBER}")
_ANY_CAPTION = re.compile(rf"{CAPTION.pattern}|(?i:figure|fig\.|algorithm){_NUMBER}")


class _Found(NamedTuple):
    """What looks like a table on one side of a caption."""

    runs: list[Run]
    rules: list[Rule]
    between: list[Line]  # the rest of the caption, or notes


def tables_on(lines: list[Line], drawn: list[Box]) -> Iterator[Table]:
    """A caption's table is next to it, above or below.

    If there is one on each side, it is the one that no other caption needs.
    """
    options: dict[Run, list[_Found]] = {}
    for i, (caption, *_) in enumerate(lines):
        if CAPTION.match(caption.text):
            rules = rules_of(turned(box, 1 / caption.direction) for box in drawn)
            seen = [[run.seen_from(caption.direction) for run in line] for line in lines]
            if not (i and _runs_on(seen[i - 1], caption, rules)):
                sides = [(seen[i + 1 :], 1), (seen[:i][::-1], -1)]
                found = [_beside(caption, others, way, rules) for others, way in sides]
                options[caption] = [each for each in found if each]
    for _ in options:
        for caption, found in options.items():
            needed = [own[0] for c, own in options.items() if c is not caption and len(own) == 1]
            free = [each for each in found if not any(_share(each, other) for other in needed)]
            free = [each for each in free if each.rules] or free
            options[caption] = free or found
    for caption, found in options.items():
        others = [each for c, own in options.items() if c is not caption for each in own]
        is_sure = len(found) == 1 and not any(_share(found[0], other) for other in others)
        yield from _tables(caption, found, is_sure)


def _tables(caption: Run, found: list[_Found], is_sure: bool) -> Iterator[Table]:
    series, number = CAPTION.findall(caption.text)[0]
    name, place = f"{series.title()}Table {number}", caption.words[0].place
    marks = [name, f"Table {number}", f"Tab. {number}"]
    if not found:
        refusal = (
            f"{name} ({place}) has no rows of text next to its caption. If it is a picture, or"
            " starts on another page, type it into a .csv file and name that as `published`"
        )
        yield Table(name, place, [], [], marks, refusal=refusal)
    for each in found:
        for word in caption.words:
            word.role = "caption"
        for layout in grids_of(each.runs, each.rules):
            grid, words = layout.read(), [word for run in layout.runs for word in run.words]
            for word in words:
                word.role = "table"
            if not is_sure:
                layout.doubts.append("the caption may be that of the table next to it")
            doubt = "; ".join(layout.doubts[-2:])
            yield Table(name, words[0].place, words, grid, marks, layout.header, doubt)


def _share(a: _Found, b: _Found) -> bool:
    return not {run.words[0] for run in a.runs}.isdisjoint(run.words[0] for run in b.runs)


def _runs_on(before: Line, caption: Run, rules: list[Rule]) -> bool:
    """Is it the end of a sentence that happens to start a line, as in "see / Table 2."?"""
    last = before[-1]
    return (
        0 < caption.y - last.y < 1.45 * caption.size
        and _is_prose(before)
        and bool(re.search(r"[a-z,(]$", last.text))
        and not any(last.y < rule.y < caption.y and overlap(rule, last) > 0 for rule in rules)
    )


def _is_prose(line: Line) -> bool:
    """Justified text may have gaps that are wider than a space, but few."""
    words = sum(len(run.words) for run in line)
    gaps = [b.left - a.right for a, b in pairwise(line)]
    is_even = max(gaps, default=0) < 1.6 * line[0].size and not has_values(line)
    return words > 5 and is_even and words > 2 * len(line)


def _beside(caption: Run, lines: Sequence[Line], way: int, rules: list[Rule]) -> _Found | None:
    """The table in the lines that lead away from a caption: down if `way` is 1, and up if -1.

    It starts at a rule or at a line with columns. It ends before a wide gap, another caption or a
    paragraph, at its last rule or at the last row of values that follows closely.
    """
    start = reach = way * caption.y
    between: list[Line] = []
    taken: list[tuple[Line, float]] = []
    for line in lines:
        y, em = way * line[0].y, max(line[0].size, caption.size)
        crossed = [
            way * r.y for r in rules if reach < way * r.y < y and overlap(r, extent(line)) > 0
        ]
        step = max(b - a for a, b in pairwise([reach, *sorted(crossed), y])) / em
        is_paragraph = bool(taken) and not crossed and _is_prose(line) and _is_prose(taken[-1][0])
        if y < start or step > 3.6 or is_paragraph or _ANY_CAPTION.match(line[0].text):
            break
        if taken or crossed or (len(line) > 1 and not _is_prose(line)):
            taken.append((line, step))
        else:
            between.append(line)
        reach = max(reach, y)
    if not (rows := [line for line, _ in taken if len(line) > 1 and not _is_prose(line)]):
        return None
    near = [r for r in rules if start < way * r.y < reach + 2 * caption.size]
    near = [r for r in near if any(overlap(r, extent(row)) > 0 for row in rows)]
    wide = [
        r for r in near if any(overlap(r, o) > 0.9 * (o.right - o.left) for o in [extent(rows[0])])
    ]
    closing = max((way * rule.y for rule in wide), default=start)
    count = 0
    for n, (line, step) in enumerate(taken, start=1):
        if way * line[0].y > closing and n > 1 and (step > 2.6 or _is_prose(line)):
            break
        if way * line[0].y < closing or has_values(line) or (way < 0 and len(line) > 1):
            count = n
    kept = [line for line, _ in taken[:count]][::way]
    if sum(len(line) > 1 for line in kept) < 2:
        return None
    return _Found([run for line in kept for run in line], near, between)
