"""Finding the tables of a PDF by their captions."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, dropwhile, islice, pairwise
from operator import attrgetter
from typing import NamedTuple

from matchgauge.manuscripts.grids import layouts_of
from matchgauge.manuscripts.layout import Line, Rule, Run, extent, joined, overlap, rules_of, turned
from matchgauge.manuscripts.model import Box, Table, Word
from matchgauge.manuscripts.rows import has_values, top_of
from matchgauge.running.labels import is_numeric

_NUMBER = (
    r"\s*((?:[A-Z][.-]?)?\d+(?:[.-]\d+)*[a-zA-Z]?|[IVXL]+|[A-Z])"
    r"(?:$|\s*[:|—–]|\.(?!\d)|\s+[^\sa-z,;)]|\s+continued)"
)
_SERIES = r"(?i:supplement\w+ |appendix (?:\d+—)?|extended data )"
CAPTION = re.compile(rf"({_SERIES})?(?i:t ?a ?b ?l ?e|tab\.){_NUMBER}")
_ANY_CAPTION = re.compile(rf"{CAPTION.pattern}|(?i:f ?i ?g ?u ?r ?e|fig\.|algorithm){_NUMBER}")
# From one baseline or rule to the next, in ems: inside a table, and after its last rule.
_WIDEST_STEP, _WIDEST_LAST_STEP = 3.6, 2.6
Drawn = Callable[[int], Iterable[Box]]  # what a page draws other than text


class _Found(NamedTuple):
    """What looks like a table on one side of a caption."""

    distance: float  # from the caption, in ems; far more if it has no rules, or is on another page
    runs: list[Run]
    rules: list[Rule]
    left_out: list[Run]  # numbers amid it or just after it


def tables_in(pages: list[list[Line]], drawn: Drawn) -> list[Table]:
    """A caption's table is next to it. Of two, it is the one that no other caption needs.

    Then a table with rules goes first, then one on the caption's page, and then the nearer.
    """
    options = {
        caption: _on_both_sides(pages, n, i, drawn)
        for n, lines in enumerate(pages)
        for i, caption in enumerate(map(joined, lines))
        if CAPTION.match(caption.text) and not (i and _runs_on(lines[i - 1], caption))
    }
    uses = Counter[Word]()

    def free(caption: Run) -> list[_Found]:
        return [f for f in options[caption] if not any(uses[run.words[0]] for run in f.runs)]

    chosen: dict[Run, list[_Found]] = {}
    while waiting := [caption for caption in options if caption not in chosen]:
        caption = next((each for each in waiting if not free(each)[1:]), waiting[0])
        chosen[caption] = sorted(free(caption) or options[caption], key=attrgetter("distance"))
        uses.update(word for own in chosen[caption][:1] for word in joined(own.runs).words)
    for word in uses:
        word.role = "table"
    tables: list[Table] = []
    for caption in options:
        own, other, *_ = *chosen[caption], None, None
        is_shared = own and any(uses[run.words[0]] > 1 for run in own.runs)
        is_close = own and other and other.distance < own.distance + 2
        tables += _tables(caption, own, is_sure=not (is_shared or is_close))
    # A line of the text may begin like a caption.
    names = {table.name for table in tables if not table.refusal}
    return [table for table in tables if not (table.refusal and table.name in names)]


def _tables(caption: Run, found: _Found | None, is_sure: bool) -> Iterator[Table]:
    series, number = CAPTION.findall(caption.text)[0]
    name, place = f"{series.title()}Table {number}", caption.words[0].place
    marks = [name, f"Tab. {number}"]
    if not found:
        refusal = (
            f"{name} ({place}) has no rows and columns of text next to its caption. If it is a"
            " picture, type it into a .csv file and name that as `published`"
        )
        yield Table(name, place, [], [], marks, refusal=refusal)
        return
    for word in caption.words:
        word.role = "caption"
    for layout in layouts_of(found.runs, found.rules):
        grid, words = layout.read(), joined(layout.runs).words
        if any(run.words[0].role == "text" for run in found.left_out):
            layout.doubts.append("more numbers stand in it or next to it")
        if not is_sure:
            layout.doubts.append("the caption may be that of the table next to it")
        doubt = "; ".join(layout.doubts[-2:])
        yield Table(name, words[0].place, words, grid, marks, layout.ruled_header, doubt)


def _on_both_sides(pages: list[list[Line]], n: int, i: int, drawn: Drawn) -> list[_Found]:
    caption = joined(pages[n][i])
    rules: list[Rule] = []
    head = [joined(line).text for line in pages[n][i + 1 : i + 12]]

    def laid_out(n: int, below: float | None = None) -> list[Line]:
        """A page turned as the caption is, perhaps moved to go on below, without its header."""
        lines = [[run.seen_from(caption.direction) for run in line] for line in pages[n]]
        lines = [*dropwhile(lambda line: below and joined(line).text in head, lines)]
        top = min((line[0].y for line in lines), default=0)
        shift = 0 if below is None else below + 2 * caption.size - top
        own = rules_of(turned(box, 1 / caption.direction, 1j * shift) for box in drawn(n))
        rules.extend(rule for rule in own if below is None or rule.y > below)
        return [[replace(run, y=run.y + shift) for run in line] for line in lines]

    def onwards(lines: list[Line]) -> Iterator[Line]:
        """The lines after the caption, and those of the next pages."""
        yield from lines[i + 1 :]
        for later in range(n + 1, len(pages)):
            last = lines[-1][0].y if lines else 0
            rules[:] = [rule for rule in rules if rule.y < last + caption.size]
            lines = laid_out(later, last)
            yield from lines

    here = laid_out(n)
    page = [run for line in here for run in line]
    sides = [
        _beside(caption, reversed(here[:i]), -1, list(rules), page),
        _beside(caption, onwards(here), 1, rules, page),
    ]
    return [side for side in sides if side]


def _is_caption(line: Line) -> bool:
    """A row of values may be labelled "Algorithm 3" too."""
    is_row = _ANY_CAPTION.match(line[0].text) and has_values(line)
    return bool(_ANY_CAPTION.match(joined(line).text)) and not is_row


def _runs_on(before: Line, caption: Run) -> bool:
    """Is it the end of a sentence that happens to start a line, as in "see / Table 2."?"""
    return (
        0 < caption.y - before[-1].y < 1.45 * caption.size
        and _is_prose(before)
        and bool(re.search(r"[a-z,(]$", before[-1].text))
    )


def _is_prose(line: Line, words_each: int = 2) -> bool:
    """Justified text may have gaps that are wider than a space, but few."""
    words = sum(len(run.words) for run in line)
    gaps = [b.left - a.right for a, b in pairwise(line)]
    is_even = max(gaps, default=0) < 1.05 * line[0].size and not has_values(line[-2:])
    return words > words_each * max(2.5, len(line)) and is_even


def _beside(
    caption: Run, lines: Iterator[Line], way: int, rules: list[Rule], page: list[Run]
) -> _Found | None:
    """The table in the lines that lead away from a caption: down if `way` is 1, and up if -1.

    It starts at a rule or at a line with columns. It ends before a wide gap, another caption or a
    paragraph: at its last rule, or at the last row of values that follows closely.
    """
    start = reach = way * caption.y
    taken: list[Line] = []
    steps: list[float] = []
    rows: list[Line] = []  # the lines with columns
    passed_over: list[Line] = []  # the rest of the caption, or notes
    rest: list[Line] = []
    for line in lines:
        y, whole = way * line[0].y, extent(line)
        over = [r for r in rules if start < way * r.y < y and overlap(r, whole) > 0]
        crossed = [way * rule.y for rule in over if reach < way * rule.y]
        # A tall cell may be drawn before the lines that stand higher beside it.
        passed = [way * r.y for r in page if reach < way * r.y < y and overlap(r, caption) > 0]
        step = max(b - a for a, b in pairwise([reach, *sorted(crossed + passed), y]))
        step /= max(line[0].size, caption.size)
        is_paragraph = rows and step > 0.5 and _is_prose(line)
        if is_paragraph:  # if it is wider than the rules, or the second of its kind
            is_wider = any(over) and all(
                overlap(r, whole) < 0.9 * (whole.right - whole.left) for r in over
            )
            is_second = _is_prose(taken[-1]) and _fills(extent(taken[-1]), rows) and not crossed
            is_paragraph = _fills(whole, rows) and (is_wider or is_second)
        is_far = step > _WIDEST_STEP * (2 if crossed and not rows else 1)  # a header may be tall
        if y < start or is_far or is_paragraph or _is_caption(line):
            rest = [line]
            break
        # Right under the caption, even a few words with narrow gaps are the rest of it.
        if line[1:] and not _is_prose(line, 2 if taken or crossed or step > 1.4 else 0):
            rows.append(line)
        # Cells of several lines are drawn one by one, and show as a table when two stand abreast.
        abreast = [
            each
            for each in passed_over
            if not taken
            and way * each[0].y > y - line[0].size / 2
            and overlap(extent(each), whole) < 0
        ]
        abreast = abreast if y > start + caption.size else []  # a caption may stand beside it
        if taken or crossed or rows or abreast:
            taken += [*abreast, line]
            steps += [0] * len(abreast) + [step]
        else:
            passed_over.append(line)
            if way < 0 and sum(each[0].size >= caption.size for each in passed_over) > 4:
                return None  # that is text, and no notes under a table
        reach = max(reach, y)
    if len(rows) < 2:
        return None
    near = [r for r in rules if start < way * r.y < reach + 2 * caption.size]
    near = [r for r in near if any(overlap(r, extent(row)) > 0 for row in rows)]
    wide = [rule for rule in near if _fills(rule, rows)]
    closing = max((way * rule.y for rule in wide), default=start)
    count = 0
    for n, (line, step) in enumerate(zip(taken, steps, strict=True), start=1):
        is_inside = way * line[0].y < closing
        columns = sum(len(each) for each in taken if abs(each[0].y - line[0].y) < 1)
        # Above a ruled table, a few words are its header only if they are close.
        is_loose = has_values(line) or way > 0 or not wide or columns > 2
        is_far = step > (_WIDEST_LAST_STEP if is_loose else 1.8)
        if not is_inside and n > 1 and (is_far or _is_prose(line)):
            break
        is_header = way < 0 and columns > 1
        if is_inside or has_values(line, line[0].left > rows[0][0].left) or is_header:
            count = n
    edge = max((rule.right for rule in wide), default=1e9)  # notes may stand beside it
    if any(has_values(line) for line in taken[:count] if line[0].left > edge):  # or a table
        edge = 1e9
    runs = [r for line in taken[:count][::way] for r in line if line[0].left < edge]
    beyond = []
    for line in islice(chain(taken[count:], rest, lines), 4):
        if _is_caption(line):
            break
        if sum(is_numeric(run.text) for run in line) > max(1, len(line) / 2):
            beyond.append(line)
    if len(runs) < 4:
        return None
    # A file that draws a table in parts may have left some of it for later.
    whole, top = extent(runs), top_of(runs)
    words = {run.words[0] for run in runs}
    amid = [run for run in page if top <= run.y <= whole.y and overlap(run, whole) > 0]
    strays = [run for run in amid if run.words[0] not in words and is_numeric(run.text)]
    is_elsewhere = runs[0].words[0].place.page != caption.words[0].place.page
    return _Found(
        steps[0] + 20 * (not near) + 10 * is_elsewhere,
        runs,
        near,
        [*(line[0] for line in beyond), *strays],
    )


def _fills(thing: Rule, rows: list[Line]) -> bool:
    """Is it nearly as wide as the fullest of the first rows?"""
    fullest = max(rows[:8], key=len)
    row = extent(fullest)
    return overlap(thing, row) > 0.8 * (row.right - row.left)
