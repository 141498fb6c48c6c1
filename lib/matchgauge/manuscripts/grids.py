"""The rows and columns of a table in a PDF, from where its phrases stand."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from matchgauge.manuscripts.cells import NUMBER, SPREAD
from matchgauge.manuscripts.layout import (
    TWO_DECIMALS,
    UNKNOWN,
    Line,
    Rule,
    Run,
    extent,
    joined,
    overlap,
)
from matchgauge.manuscripts.model import Entry, Grid
from matchgauge.manuscripts.rows import has_values, rows_of, top_of, with_whole_labels
from matchgauge.running.labels import is_numeric

_ODD_SIGN = re.compile(
    rf"{UNKNOWN}|(?<!\S)ˆ(?!\S)"
    r"|(?<![^\W\d])[Þðþ\u0100-\u017f](?![^\W\d])"  # a letter in no word, as þ is for +
    r"|\^[⁄?]"  # for a star
    r"|\b\d+\+\d"  # for ±
    r"|(?:\b[A-Z] ){4}"  # letters set so far apart that words cannot be told
)


def layouts_of(runs: list[Run], rules: list[Rule]) -> Iterator["Layout"]:
    """Tables side by side have rules of their own, and one under another a header of its own."""
    frames: list[Rule] = []
    for rule in sorted(rules, key=lambda rule: rule.left - rule.right):
        frames += [rule] if all(overlap(rule, frame) < 0 for frame in frames) else []
    sides = [[run for run in runs if overlap(run, frame) > 0] for frame in sorted(frames)]
    if sum(map(len, sides)) != len(runs) or not all(
        any(map(has_values, rows_of(s, rules))) for s in sides
    ):
        sides = [runs]
    for side in sides:
        table = Layout(side, rules)
        while cut := table.second_header():
            yield Layout([*chain(*table.rows[:cut])], rules)
            table = Layout([*chain(*table.rows[cut:])], rules)
        yield table


def _middle(thing: Run | Rule) -> float:
    return (thing.left + thing.right) / 2


def _entry(runs: list[Run]) -> Entry:
    return Entry(word for run in runs for word in run.words)


class Layout:
    """One table. `read` gives its grid, and leaves in `doubts` what was unclear."""

    def __init__(self, runs: list[Run], rules: list[Rule]) -> None:
        self.runs = runs
        self.rows, unclear = with_whole_labels(rows_of(runs, rules), rules)
        self.doubts = [f"{run.text} may name a group of rows, or start a label" for run in unclear]
        whole = extent([run for row in self.rows if len(row) > 1 for run in row] or runs)
        levels = [-1e9, *map(top_of, self.rows)]
        self.rules_above = [[r for r in rules if a < r.y < b] for a, b in pairwise(levels)]
        # The rows above which rules cross the table.
        self.ruled = [
            i
            for i, above in enumerate(self.rules_above)
            if any(overlap(r, whole) > 0.9 * (whole.right - whole.left) for r in above)
        ]
        self.header = self._header_rows()
        self.ruled_header = self.header if self.header > 1 or any(self.rules_above[1:2]) else 0

    def _header_rows(self) -> int:
        """Down to the first rule under a row with columns, or to a labelled row of values."""
        rows = self.rows
        first = next((i for i, row in enumerate(rows) if len(row) > 1), 0)
        rule = next((i for i in self.ruled if i > first), len(rows))
        labels = min((run for row in rows[first:] for run in row), key=lambda run: run.left)
        for i, row in enumerate(rows[first + 1 :], start=first + 1):
            is_labelled = row[0].left < labels.right
            divides_columns = len(row[1:]) > max(map(len, rows[:i]))
            if has_values(row):
                is_body = (is_labelled or i >= rule) and not (divides_columns and i + 1 == rule)
            elif len(row) == 1:
                is_under_rule = any(overlap(each, row[0]) > 0 for each in self.rules_above[i])
                is_body = (is_under_rule and i + 1 != rule) or (
                    is_labelled and not i + 1 < rule < len(rows)
                )
            else:
                is_body = is_labelled and i >= rule and not divides_columns
            if is_body:
                return i
        return first + 1

    def second_header(self) -> int:
        """Where the header comes again, or other words head the columns of numbers, or else 0."""
        heads = [[run.text for run in row[1:]] for row in self.rows[: self.header] if row[2:]]
        for i, row in enumerate(self.rows[self.header + 1 : -1], start=self.header + 1):
            start = i  # or the rule above the titles that stand over the row
            while start > self.header and len(self.rows[start - 1]) == 1:
                start -= 1
            start = next((n for n in range(start, i) if self.rules_above[n]), i)
            names = [run.text for run in row[1:]]
            is_new = (
                start in self.ruled
                and len(self.ruled) < 0.7 * len(self.rows)  # or every row has a rule
                and len(set(names)) > 1
                and all(re.search(r"[^\W\d]", name) for name in names)
                and not has_values(row)
                and not re.search(r"(?i)\b(yes|no|y|n/?a)\b", " ".join(names))
            )
            around = self.rows[self.header : start], self.rows[i + 1 : i + 4]
            if (is_new or names in heads) and all(any(map(has_values, r)) for r in around):
                return start
        return 0

    def read(self) -> Grid:
        self._find_columns()
        for row in self.rows[self.header - 1 :]:
            row[:] = [part for run in row for part in self._parted(run, row)] if row[1:] else row
        self._find_columns(narrowest=1)
        body = self.rows[self.header :]
        grid = [self._body_row(row) for row in body]
        self._fill_groups(grid)
        header = self._header()
        names = [tuple(filter(None, column)) for column in zip(*header, strict=True)]
        numeric = [
            j for j, c in enumerate(zip(*grid, strict=True)) if j and any(map(NUMBER.match, c))
        ]
        named = [name for j, name in enumerate(names) if j in numeric or (j and name)]
        if len(set(named)) < len(named) or (() in named and numeric[1:]):
            self.doubts.append("not every column has a header of its own")
        if not numeric:
            self.doubts.append("it has no column of numbers")
        for row, below in pairwise([*body, []]):
            if self._is_between_rows(row, below, numeric):
                self.doubts.append(f"it is not clear in which row {row[-1].text} stands")
        if odd := _ODD_SIGN.search("\n".join(run.text for run in self.runs)):
            self.doubts.append(f"the file may not say which sign or word stands at {odd[0]}")
        return [*header, *grid]

    def _is_between_rows(self, row: Line, below: Line, numeric: list[int]) -> bool:
        """May its last phrase belong to another row as well, or instead?

        A value that is lower than another of its row, over an empty field, may span rows. What
        stands alone may be no title, but the rest of a cell or the headers of close columns.
        """
        *others, run = row
        if others:
            lower = [r for r in others[1:] if is_numeric(r.text) and run.y - r.y > 0.3 * run.size]
            is_clear = all(overlap(run, r) < 0 for r in others + below)
            return all([lower, below, is_clear, NUMBER.match(run.text)])
        under = self._under(run)
        return under[0] > 0 and (
            under[-1] < min(numeric, default=0)
            or run.text[0].islower()
            or len(under) >= len(numeric) > 2
        )

    def _under(self, thing: Run | Rule, least: float = 0) -> list[int]:
        """The columns that it overlaps by more than so many points, or else the nearest."""
        shared = [overlap(thing, column) for column in self.columns]
        return [j for j, width in enumerate(shared) if width > least] or [shared.index(max(shared))]

    def _own_columns(self, run: Run, row: Line) -> list[int]:
        """A wide header may graze the next column, or reach over labels that have a header."""
        under = self._under(run, least=0.2 * run.size)
        has_corner = run is not row[0] and self._under(row[0]) == [0] and row[0].right < run.left
        return [j for j in under if j or not has_corner] or under

    def _parted(self, run: Run, row: Line) -> Iterator[Run]:
        """A phrase ends between two close columns, at a gap that is wider than a space.

        Any gap will do if it has a word for each of three or more columns.
        """
        start, columns = 0, [self.columns[j] for j in self._own_columns(run, row)]
        has_word_each = [*map(self._under, run.parts)] == [[j] for j in self._under(run)]
        widest = 0 if has_word_each and columns[2:] else 0.36
        for i, (a, b) in enumerate(pairwise(run.parts), start=1):
            is_between = any(overlap(a, c) < 0 < overlap(b, c) for c in columns[1:])
            if is_between and b.left - a.right > widest * run.size:
                yield joined(run.parts[start:i])
                start = i
        yield joined(run.parts[start:]) if start else run

    def _find_columns(self, narrowest: float = 0) -> None:
        """Phrases that overlap make a column. The fullest rows go first, as they span none."""
        rows = [row for row in self.rows[self.header :] if row[1:]] or self.rows
        columns: list[Rule] = []
        for row in sorted(rows, key=len, reverse=True):
            for run in row:
                hit = [column for column in columns if overlap(run, column) > 0]
                if len(hit) < 2:
                    columns = sorted([*(c for c in columns if c not in hit), extent([run, *hit])])
        # Neighbours are one unless a row fills both: in the header, with a gap of so many ems, or
        # with a decimal each.
        self.columns = columns
        for j in reversed(range(len(columns) - 1)):
            filled = [{(*self._under(run),): run for run in row} for row in self.rows]
            if not any(
                i < self.header
                or -overlap(a, b) > narrowest * a.size * (1 if j else 0.4)
                or TWO_DECIMALS.fullmatch(f"{a.words[-1].text} {b.words[0].text}")
                for i, row in enumerate(filled)
                if (a := row.get((j,))) and (b := row.get((j + 1,)))
            ):
                columns[j : j + 2] = [extent(columns[j : j + 2])]

    def _body_row(self, row: Line) -> list[Entry]:
        fields: list[list[Run]] = [[] for _ in self.columns]
        for run in row:
            under = self._under(run)
            is_title = len(row) == 1 and not is_numeric(run.text) and not SPREAD.fullmatch(run.text)
            # A long label may reach over an empty field, unless it ends like the value of that.
            unclear = r"[\d ]" if under[0] else r" \W*\d\S*( [(±].*)?$"
            if under[1:] and not is_title and re.search(unclear, run.text):
                self.doubts.append(f"{run.text} stands in several columns")
            for j in [0] if is_title or not under[0] else under:
                fields[j].append(run)
        entries = [*map(_entry, fields)]
        for entry in entries[1:]:
            if re.fullmatch(r"[^a-zA-Z(\[]*[\d%*] [-−<.]?\d.*", entry) and not is_numeric(entry):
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
                    self._fill_from_the_middle(rows)

    def _fill_from_the_middle(self, rows: Grid) -> None:
        """Labels that do not start their groups must each stand beside the middle row of one."""
        filled: list[Entry] = []
        for i, row in enumerate(rows):
            if row[0]:
                filled += [row[0]] * (2 * (i - len(filled)) + 1 if i >= len(filled) else len(rows))
        if len(filled) != len(rows):
            self.doubts.append(f"it is not clear which rows belong to {filled[0]}")
            return
        for row, label in zip(rows, filled, strict=True):
            row[0] = label

    def _header(self) -> Grid:
        """From its last row up, since a phrase spans the columns that it helps to tell apart."""
        levels: Grid = []
        for i in reversed(range(self.header)):
            row = self.rows[i]
            below = ["".join(column).replace(" ", "") for column in zip(*levels, strict=True)]
            ruled = {run: self._over_rule(run, i) for run in row}
            spans = {run: ruled[run] or self._own_columns(run, row) for run in row}
            fields: list[list[Run]] = [[] for _ in self.columns]
            for run in row:
                taken = {j for other in row if overlap(other, run) < 0 for j in spans[other]}
                free = [j for j, name in enumerate(below) if j and name and j not in taken]
                if not ruled[run] and not {*free}.isdisjoint(spans[run]):
                    spans[run] = self._span(run, free, below)
                    over_names = [j for j, *_ in spans.values() if j and below[j]]
                    if len(over_names) == len(spans[run]) == 1 < len(free):
                        self.doubts.append(f"it is not clear which columns are under {run.text}")
                for j in spans[run]:
                    fields[j].append(run)
            for j, runs in enumerate(fields):
                if any(a.y == b.y and spans[a] != spans[b] for a, b in pairwise(runs)):
                    self.doubts.append(f"{_entry(runs)} may be one header or several")
                if runs and not levels and all(len(spans[run]) == 1 for run in runs):
                    self.columns[j] = extent([self.columns[j], *runs])
            levels.insert(0, [*map(_entry, fields)])
        return levels

    def _over_rule(self, run: Run, i: int) -> list[int]:
        """The columns along a rule that is under this phrase and no other."""
        others = [other for other in self.rows[i] if overlap(other, run) < 0]
        for rule in self.rules_above[i + 1] if i + 1 < self.header else ():
            is_own = overlap(rule, run) > 0 and not any(overlap(rule, each) > 0 for each in others)
            if is_own and i + 1 not in self.ruled:
                return [
                    j for j, c in enumerate(self.columns) if rule.left < _middle(c) < rule.right
                ]
        return []

    def _span(self, run: Run, free: list[int], below: list[str]) -> list[int]:
        """The most columns over which a phrase is centred, or else those from its start onwards.

        A phrase over one column may be the first line of that column's header. It spans more only
        if they need it to be told apart, or if they are all that its neighbours leave.
        """
        under = self._under(run)
        first, last = under[0], under[-1]
        while first - 1 in free:
            first -= 1
        while last + 1 in free:
            last += 1
        column = self.columns[under[0]]
        slack = 0.8 * run.size
        is_over_one = len(under) == 1 and (
            abs(_middle(run) - _middle(column)) < slack
            or min(abs(run.left - column.left), abs(run.right - column.right)) < slack / 2
        )
        spans = [[*range(a, b + 1)] for a in range(first, under[0] + 2) for b in range(a, last + 1)]
        onwards = under
        for span in sorted(spans, key=len, reverse=True):
            names = [below[j] for j in span]
            is_needed = all(below.count(name) > 1 for name in names)
            is_all = span == [*range(first, last + 1)]
            off = abs(_middle(extent(self.columns[span[0] : span[-1] + 1])) - _middle(run))
            if len(set(names)) < len(span) or span[-1] < under[-1] - 1:
                if is_all and off < slack and not is_over_one:
                    self.doubts.append(f"it is not clear which columns are under {run.text}")
                continue
            if off < slack * (2 if is_needed else 1):
                if is_needed or is_all or not is_over_one:
                    return span if len(span) > 1 else onwards
            elif (
                span[0] == under[0] and len(span) > len(onwards) and (is_needed or not is_over_one)
            ):
                onwards = span
        return onwards
