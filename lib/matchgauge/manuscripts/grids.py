"""The rows and columns of a table in a PDF, from where its phrases stand."""

import re
from collections.abc import Iterator
from itertools import pairwise

from matchgauge.manuscripts.cells import SPREAD
from matchgauge.manuscripts.layout import UNKNOWN, Line, Rule, Run, extent, overlap
from matchgauge.manuscripts.model import Entry, Grid
from matchgauge.running.labels import is_numeric


def has_values(line: Line) -> bool:
    return any(is_numeric(run.text) for run in line[1:])


def grids_of(runs: list[Run], rules: list[Rule]) -> Iterator["Layout"]:
    """Tables side by side have rules of their own, and one under another a header of its own."""
    frames: list[Rule] = []
    for rule in sorted(rules, key=lambda rule: rule.left - rule.right):
        frames += [rule] if all(overlap(rule, frame) < 0 for frame in frames) else []
    sides = [[run for run in runs if overlap(run, frame) > 0] for frame in sorted(frames)]
    if sum(map(len, sides)) != len(runs) or not all(any(map(has_values, _rows(s))) for s in sides):
        sides = [runs]
    for side in sides:
        table = Layout(side, rules)
        while cut := table.second_header():
            first = {run for row in table.rows[:cut] for run in row}
            yield Layout([run for run in table.runs if run in first], rules)
            table = Layout([run for run in table.runs if run not in first], rules)
        yield table


def _rows(runs: list[Run]) -> list[Line]:
    """A phrase is in the row of its baseline, or in that of the next cell if that stands higher.

    Cells are drawn one after another, so this finds the row of a second line in a cell, and the
    first row of a label that stands beside several. A last cell goes by the cell before it.
    """
    ys = [run.y for run in runs]
    for i in reversed(range(len(runs) - 1)):
        if runs[i + 1].right > runs[i].left:
            ys[i] = min(ys[i], ys[i + 1])
    first = 0  # the first line of the cell
    for i, run in enumerate(runs[1:], start=1):
        if overlap(run, runs[i - 1]) < 0:
            first = i
        elif (
            first
            and runs[first - 1].right < min(run.left, runs[first].left)
            and all(later.left < run.right for later in runs[i + 1 : i + 2])
            and not is_numeric(run.text)
        ):
            ys[i] = ys[first]
    rows: list[list[int]] = []
    for i in sorted(range(len(runs)), key=ys.__getitem__):
        if not rows or ys[i] - ys[rows[-1][0]] > 0.75 * runs[i].size:
            rows.append([])
        rows[-1].append(i)
    return [[runs[i] for i in sorted(row)] for row in rows]


def _level(row: Line) -> float:
    return sorted(run.y for run in row)[(len(row) - 1) // 2]


def _middle(thing: Run | Rule) -> float:
    return (thing.left + thing.right) / 2


def _entry(runs: list[Run]) -> Entry:
    return Entry(word for run in runs for word in run.words)


class Layout:
    """One table. `read` gives its grid, and leaves in `doubts` what was unclear."""

    def __init__(self, runs: list[Run], rules: list[Rule]) -> None:
        self.runs, self.rows = runs, _rows(runs)
        self.doubts: list[str] = []
        whole = extent([run for row in self.rows if len(row) > 1 for run in row] or runs)
        levels = [-1e9, *map(_level, self.rows)]
        self.rules_above = [[r for r in rules if a < r.y < b] for a, b in pairwise(levels)]
        # The rows above which rules cross the table.
        self.ruled = [
            i
            for i, above in enumerate(self.rules_above)
            if any(overlap(r, whole) > 0.9 * (whole.right - whole.left) for r in above)
        ]
        self.header = self._header_rows()

    def _header_rows(self) -> int:
        """Down to the first rule under a row with columns, or to a labelled row of values."""
        rows = self.rows
        first = next((i for i, row in enumerate(rows) if len(row) > 1), 0)
        rule = next((i for i in self.ruled if i > first), len(rows))
        labels = min(rows[first:], key=lambda row: min(run.left for run in row))[0]
        for i, row in enumerate(rows[first + 1 :], start=first + 1):
            is_labelled = row[0].left < labels.right
            if i + 1 == rule < len(rows) and len(row) > len(rows[first]):
                continue  # it divides the columns of the row above
            if is_labelled and (
                has_values(row) or i >= rule or (len(row) == 1 and rule == len(rows))
            ):
                return i
            if i >= rule and has_values(row):
                return i
        return first + 1

    def second_header(self) -> int:
        """Where a rule is followed by different words over columns of numbers, or else 0."""
        for start in self.ruled:
            if any(map(has_values, self.rows[self.header : start])):
                rest = self.rows[start:]
                n = next((n for n, row in enumerate(rest) if len(row) > 1), len(rest))
                names = [run.text for row in rest[n : n + 1] for run in row[1:]]
                is_words = all(re.search(r"[^\W\d]", name) for name in names)
                if (
                    is_words
                    and len(set(names)) > 1
                    and not has_values(rest[n])
                    and not re.search(r"(?i)\b(yes|no|y|n/?a)\b", " ".join(names))
                    and any(map(has_values, rest[n + 1 : n + 4]))
                ):
                    return start
        return 0

    def read(self) -> Grid:
        body = self.rows[self.header :]
        self.columns = self._columns([row for row in body if len(row) > 1] or self.rows)
        grid = [self._body_row(row) for row in body]
        self._fill_groups(grid)
        grid = [*self._header(), *grid]
        if any(UNKNOWN in entry and re.search(r"\d", entry) for row in grid for entry in row[1:]):
            self.doubts.append(f"the file does not say which sign stands at {UNKNOWN}")
        return grid

    def _under(self, thing: Run | Rule) -> list[int]:
        """The columns that it overlaps, or else the nearest."""
        shared = [overlap(thing, column) for column in self.columns]
        return [j for j, width in enumerate(shared) if width > 0] or [shared.index(max(shared))]

    def _columns(self, rows: list[Line]) -> list[Rule]:
        """Phrases that overlap make a column. The fullest rows go first, as they span none."""
        columns: list[Rule] = []
        for row in sorted(rows, key=len, reverse=True):
            for run in row:
                hit = [column for column in columns if overlap(run, column) > 0]
                if len(hit) < 2:
                    columns = sorted([*(c for c in columns if c not in hit), extent([run, *hit])])
        # Neighbours that no row fills both, such as short labels and indented ones, are one.
        for j in reversed(range(len(columns) - 1)):
            self.columns = columns
            alone = [{u[0] for u in map(self._under, row) if len(u) == 1} for row in self.rows]
            if not any({j, j + 1} <= filled for filled in alone):
                columns[j : j + 2] = [extent(columns[j : j + 2])]
        return columns

    def _body_row(self, row: Line) -> list[Entry]:
        fields: list[list[Run]] = [[] for _ in self.columns]
        for run in row:
            under = self._under(run)
            is_title = len(row) == 1 and not is_numeric(run.text) and not SPREAD.fullmatch(run.text)
            for j in [0] if is_title or not under[0] else under:
                fields[j].append(run)
        entries = [*map(_entry, fields)]
        for entry in entries[1:]:
            numbers = [word for word in entry.words if is_numeric(word.text)]
            if len(numbers) == len(entry.words) > 1 and not is_numeric(entry):
                self.doubts.append(f"{entry} may be one cell or several")
        return entries

    def _fill_groups(self, body: Grid) -> None:
        """In the columns of labels, one label between two rules is that of all the rows there."""
        cuts = [0, *(i - self.header for i in self.ruled if i > self.header), len(body)]
        for j in range(len(self.columns) - 1):
            if j and any(is_numeric(row[j]) for row in body):
                return
            for start, end in pairwise(cuts):
                rows = [r for r in body[start:end] if not all(map(SPREAD.fullmatch, r[j + 1 :]))]
                labels = [row[j] for row in rows if row[j]]
                for row in rows if len(labels) == 1 else ():
                    row[j] = labels[0]
                if not j and labels and not rows[0][j]:
                    self.doubts.append(f"it is not clear which rows belong to {labels[0]}")
            if all(row[j] for row in body if any(row[j + 1 :])) and j:
                return

    def _header(self) -> Grid:
        """From its last row up, since a phrase spans the columns that it helps to tell apart."""
        levels: Grid = []
        for i in reversed(range(self.header)):
            below = [" ".join(column).strip() for column in zip(*levels, strict=True)]
            fields: list[list[Run]] = [[] for _ in self.columns]
            for run in self.rows[i]:
                for j in self._span(run, i, below) if levels else self._under(run):
                    fields[j].append(run)
            levels.insert(0, [*map(_entry, fields)])
        names = [tuple(filter(None, column)) for column in zip(*levels, strict=True)][1:]
        if len(set(names)) < len(names) or (() in names and len(names) > 1):
            self.doubts.append("not every column has a header of its own")
        return levels

    def _span(self, run: Run, i: int, below: list[str]) -> list[int]:
        """The columns over a short rule under the phrase, or those over which it is centred."""
        under = self._under(run)
        others = [other for other in self.rows[i] if overlap(other, run) < 0]
        for rule in self.rules_above[i + 1] if i + 1 not in self.ruled else ():
            if overlap(rule, run) > 0 and not any(overlap(rule, other) > 0 for other in others):
                inside = [
                    j for j, c in enumerate(self.columns) if rule.left < _middle(c) < rule.right
                ]
                return [j for j in inside if j] or under
        taken = {j for other in others for j in self._under(other)}
        free = [j for j, name in enumerate(below) if j and name and j not in taken]
        best = under
        for a in range(under[0] + 2):
            for b in range(max(a, under[-1] - 1), len(self.columns)):
                span = [*range(a, b + 1)]
                names = [below[j] for j in span]
                off = abs(_middle(extent(self.columns[a : b + 1])) - _middle(run))
                is_needed = all(below.count(name) > 1 for name in names) or span == free
                if (
                    {*span} <= {*free}
                    and len(set(names)) == len(span) > len(best)
                    and off < 1.5 * run.size
                    and (is_needed or len(span) == 2 or len(under) > 1)
                ):
                    best = span
        return best
