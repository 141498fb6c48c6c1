"""The rows of a table in a PDF, from the order in which its phrases are drawn."""

from itertools import pairwise

from matchgauge.manuscripts.cells import GOES_ON
from matchgauge.manuscripts.layout import Line, Rule, Run, joined, overlap
from matchgauge.running.labels import is_numeric

_SAME_LINE = 0.75  # in ems


def has_values(line: Line, is_unlabelled: bool = False) -> bool:
    return any(is_numeric(run.text) for run in line[0 if is_unlabelled else 1 :])


def rows_of(runs: list[Run], rules: list[Rule]) -> list[Line]:
    """Cells are drawn one after another, each with all its lines.

    So a row goes on while the drawing moves right, and what it then climbs back to is in that row
    too. Rows that were drawn in parts are joined by their level.
    """
    drawn = [[run] for run in runs[:1]]
    for last, run in pairwise(runs):
        is_onwards = run.right > last.left and not _is_ruled(drawn[-1], run, rules)
        if is_onwards and run.y < max(r.y for r in drawn[-1]) + 0.3 * run.size:
            drawn[-1].append(run)
        else:
            drawn.append([run])
        while is_onwards and drawn[1:] and _is_beside(run, drawn[-2], last, rules):
            drawn[-2:] = [drawn[-2] + drawn[-1]]
    rows: list[Line] = []
    for row in sorted(drawn, key=top_of):
        if rows and (
            top_of(row) - top_of(rows[-1]) < _SAME_LINE * row[0].size
            or _ends_last_cell(row, rows[-1], rules)
        ):
            rows[-1] += row
        else:
            rows.append(row)
    return rows


def with_whole_labels(rows: list[Line], rules: list[Rule]) -> tuple[list[Line], list[Run]]:
    """Join the lines of labels that stand in rows of their own. Also give those that may be such.

    Two lines are one label if they are closer than rows are, or if the first is full and the
    second goes on in lower case. A full line before a capital may as well be the name of a group.
    """
    labels = [row[0] for row in rows if row[1:]]
    if not labels:
        return rows, []
    first = min(labels, key=lambda run: run.left)
    edge = max(run.right for run in labels if overlap(run, first) > 0)
    pitch = min((b[-1].y - a[-1].y for a, b in pairwise(r for r in rows if r[1:])), default=0)
    whole, unclear = rows[:1], []
    for row in rows[1:]:
        above, b = whole[-1], row[0]
        a = [b, *(run for run in above if overlap(run, b) > 0)][-1]
        is_first_alone, is_second_alone = not above[1:], not row[1:]
        if (
            a is not b
            and (is_first_alone or is_second_alone)
            and overlap(b, first) > 0
            and a.words[-1].font == b.words[0].font
            and not _is_ruled(above, b, rules)
        ):
            next_word = (b.parts or [b])[0].right - b.left + b.size / 4
            is_full = " " in a.text and edge - a.right < min(next_word, a.right - a.left)
            goes_on = GOES_ON.match(b.text) and not above[0].text[0].islower()
            is_close = b.y - a.y < min(0.9 * pitch, 1.35 * b.size)
            if is_close or (goes_on and (is_full or not is_first_alone)):
                whole[-1] = [joined([a, b])] if is_first_alone == is_second_alone else above + row
                continue
            if is_full and is_first_alone and abs(a.left - b.left) < 1 and a.right < edge + a.size:
                unclear.append(a)
        whole.append(row)
    return whole, unclear


def top_of(row: Line) -> float:
    return min(run.y for run in row)


def _is_ruled(row: Line, run: Run, rules: list[Rule]) -> bool:
    """Does a rule that runs along the phrase part it from one of the row?"""
    along = (rule for rule in rules if overlap(rule, run) > 0)
    return any((a.y < r.y) != (run.y < r.y) and overlap(r, a) > 0 for r in along for a in row)


def _is_beside(run: Run, row: Line, last: Run, rules: list[Rule]) -> bool:
    """Has it climbed back to an earlier line, or to halfway between that and the last?"""
    earlier = row[-1]
    is_centred = abs((earlier.y + last.y) / 2 - run.y) < 0.2 * run.size
    is_centred = is_centred and last.y - earlier.y < 2 * run.size
    is_level = run.y - earlier.y < _SAME_LINE * run.size
    return (is_level or is_centred) and earlier.left < run.left and not _is_ruled(row, last, rules)


def _ends_last_cell(line: Line, row: Line, rules: list[Rule]) -> bool:
    """Nothing climbs back after the last cell of a row, so its lines are known by their place."""
    before = max((run.right for run in row if run.right < row[-1].left), default=1e9)
    return (
        before < line[0].left
        and overlap(line[0], row[-1]) > 0
        and all(overlap(run, line[0]) > 0 and not is_numeric(run.text) for run in line)
        and not _is_ruled(row, line[0], rules)
    )
