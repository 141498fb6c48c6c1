"""The labels of rows and columns, which a paper and its code seldom spell alike."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

from matchgauge.errors import InputError
from matchgauge.formulas.extensions.printed import ALIKE, MARKS, UNITS, parse_numbers, parse_printed

Label = tuple[str, ...]
_CHOICES = 12  # labels that a message offers
_OTHER_LABELS = (
    ". If other columns label the rows, name those of the file in `labels`, or count those of the"
    " paper in `label_columns`"
)
_DECORATION = re.compile(rf"[↑↓]|[(\[](%|{UNITS})[)\]]|{MARKS}")
# As in "Time (s)", time_ms or runtime_s. But f_min is a minimum, and yolo_s a model.
_UNIT = re.compile(
    rf"[(\[](?![×x])({UNITS})[)\]]|(?:(?:^|[_ ])(?=..)|(?<=[Tt]ime)[_ ])(?!min$)({UNITS})$"
)
_SIGN = re.compile(r"(?<![^\W_])-(?=\.?\d)")  # as in k=-1, but not in GPT-2


def is_numeric(text: str) -> bool:
    return parse_numbers(text) is not None


def label_columns(rows: Sequence[Sequence[str]]) -> int:
    """How many columns label the rows: the first, and then more while some rows look alike.

    A column with a number in it is taken only while every row looks like another.
    """
    for count in range(1, len(rows[0]) - 1 if rows else 0):
        uses = Counter(tuple(row[:count]) for row in rows).values()
        if max(uses) == 1 or (min(uses) == 1 and any(is_numeric(row[count]) for row in rows)):
            return count
    return max(1, len(rows[0]) - 1) if rows else 1


def is_numbered(corner: str, rows: Sequence[Sequence[str]]) -> bool:
    """R and pandas number the rows in a column without a header, before the one that names them.

    That one has text, or else a different whole number in each row, as ids and sizes do.
    """
    if corner or not all(row[2:] and row[0].isdecimal() and row[1] for row in rows):
        return False
    ids = {row[1] for row in rows if row[1].isdecimal()}
    return len(ids) == len(rows) or not any(is_numeric(row[1]) for row in rows)


def unit_in(labels: Iterable[str]) -> str:
    """The first unit that these labels name, if any."""
    found = filter(None, map(_UNIT.search, labels))
    return next((each[1] or each[2] for each in found), "")


def slug(text: str) -> str:
    """The text as a part of an id: in lower case, with hyphens between its words."""
    return re.sub(r"[^\w.+]+|_", "-", re.sub(r"(?<=\D)_(?=\d)", "", text.casefold())).strip("-.")


@lru_cache(maxsize=100_000)
def loosely(text: str) -> str:
    """A label whatever its case, spacing, unit and footnote marks, or a number's notation."""
    try:
        printed = parse_printed(text)
        return f"{printed.bound or ''}{printed.value.normalize():f}"
    except InputError:
        text = re.sub(r"\b(\w)\^2", r"\g<1>2", text)  # in R^2 it is no footnote mark
        words = unicodedata.normalize("NFKC", _DECORATION.sub("", text)).casefold()
        words = _SIGN.sub("−", words.translate(ALIKE))
        # Between digits a separator stays, since 1-10 is not 11-0.
        return re.sub(r"(?<!\d) | (?!\d)", "", re.sub(r"([\s_/^()-]|\.(?!\d))+", " ", words))


class Mismatch(NamedTuple):
    """A label that finds no row or column of a table, or several."""

    table: str
    fault: str  # such as "no row"
    label: str
    remedy: str


class LabelError(InputError):
    """Labels that find no cell. Those with the same remedy are named together."""

    def __init__(self, mismatches: Iterable[Mismatch]) -> None:
        self.mismatches = list(dict.fromkeys(mismatches))
        labels = defaultdict(list)
        for each in self.mismatches:
            labels[each.table, each.fault, each.remedy].append(each.label)
        lines = (
            f"table {table!r} has {fault} {', '.join(own)}; {remedy}"
            for (table, fault, remedy), own in labels.items()
        )
        super().__init__(".\nAlso, ".join(lines))


class Finder:
    """Finds a table's cells by their labels: as spelled, else loosely, else in any arrangement."""

    def __init__(self, rows: Sequence[Label], columns: Sequence[str], names: list[Label]) -> None:
        """`names`, if any, label the rows too. A label that is one of each finds both rows."""
        self._rows = _Axis(names or rows, rows)
        self._columns = _Axis([(column,) for column in columns])

    def places(self, row: Label, column: str) -> list[tuple[int, int]]:
        """The row and column of each cell that these labels could mean."""
        direct = product(self._rows.find(row), self._columns.find((column,)))
        return [*direct] or self._by_parts.get(_parts(row, column), [])

    def mismatches(self, table: str, row: Label, column: str) -> Iterator[Mismatch]:
        """Why these labels give no cell, or several: the row, the column or both."""
        for name, axis, label in (("row", self._rows, row), ("column", self._columns, (column,))):
            if len(found := axis.find(label)) != 1:
                more = ["…"] if axis.labels[_CHOICES:] else []
                choices = ", ".join([*map(_as_typed, axis.labels[:_CHOICES]), *more])
                remedy = f"set `{name}`, or `rename` in a [[table]], to one of {choices}"
                remedy += _OTHER_LABELS if name == "row" else ""
                count = f"{len(found)} {name}s" if found else f"no {name}"
                yield Mismatch(table, count, _as_typed(label), remedy)

    @cached_property
    def _by_parts(self) -> dict[Label, list[tuple[int, int]]]:
        """For a paper that turns the table round, or spreads a column of labels over its header."""
        places, columns = defaultdict(list), self._columns.labels
        for (i, row), (j, (column,)) in product(enumerate(self._rows.labels), enumerate(columns)):
            # The paper may part f_sd or sd_f in two, and does not print an only column's name.
            names = [column, *(re.sub(cut, r"\1 / ", column) for cut in ("^(.+)_", "^(.+?)_"))]
            if len(columns) == 1:
                names.append("")
            for parts in {_parts(row, name) for name in names}:
                places[parts].append((i, j))
        return places


class _Axis:
    """The labels of the rows, or of the columns, indexed as spelled and loosely."""

    def __init__(self, labels: Sequence[Label], others: Sequence[Label] = ()) -> None:
        self.labels, self._both = labels, {*enumerate(labels), *enumerate(others)}
        self._exact = self._positions(str)

    @cached_property
    def _loose(self) -> dict[Label, set[int]]:
        return self._positions(loosely)

    def _positions(self, spelled: Callable[[str], str]) -> dict[Label, set[int]]:
        positions = defaultdict(set)
        for position, label in self._both:
            positions[tuple(map(spelled, label))].add(position)
        return positions

    def find(self, label: Label) -> set[int]:
        if not any(label) and len(self.labels) == 1:
            return {0}
        return self._exact.get(label) or self._loose.get(tuple(map(loosely, label)), set())


def _parts(row: Label, column: str) -> Label:
    """All the levels of a cell's labels, in no particular arrangement."""
    return tuple(sorted(loosely(part) for part in (*row, *column.split(" / ")) if part))


def _as_typed(label: Label) -> str:
    return repr(list(label) if len(label) > 1 else "".join(label))
