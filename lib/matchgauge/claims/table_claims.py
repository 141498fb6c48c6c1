"""A [[table]] of a claims file stands for a [[claim]] on each cell that the paper prints."""

from collections import Counter
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from matchgauge.claims.quotes import Printouts
from matchgauge.errors import InputError, located
from matchgauge.formulas.extensions.printed import parse_numbers, size_of
from matchgauge.manuscripts.cells import Cell
from matchgauge.running.labels import Label, slug, unit_in
from matchgauge.tables.formats.toml_files import convert

_RULES = ("rule", "tolerance", "relative_tolerance")


class _Table(Struct, kw_only=True):
    """Its other keys are those of a claim, and hold for each cell."""

    id: str
    published: str
    header_rows: int = 0
    label_columns: int = 0
    rename: dict[str, str] = {}
    ids: dict[str, str] = {}
    cells: dict[str, dict[str, Any]] = {}


def cell_claims(
    entry: Mapping[str, Any], printouts: Printouts, where: str
) -> Iterator[tuple[dict[str, Any], Cell]]:
    """Each cell, with the keys of its claim."""
    table = convert(entry, _Table, where)
    shared = {key: value for key, value in entry.items() if key not in table.__struct_fields__}
    if min(table.header_rows, table.label_columns) < 0:
        raise InputError(f"{where}: `header_rows` and `label_columns` cannot be negative.")
    with located(where):
        printout = printouts.of(table.published.partition("#")[0])
        title, cells = printout.read_table(table.published, table.header_rows, table.label_columns)
    labels = {name for c in cells for part in c[:2] for name in (*part, " / ".join(part))}
    if unknown := [name for name in [*table.rename, *table.ids] if name not in labels]:
        raise InputError(f"{where}: no row or column is {unknown[0]!r}; {_some(sorted(labels))}.")

    columns = {cell.column: _renamed(cell.column, table.rename) for cell in cells}
    endings = Counter(column[-1:] for column in columns.values())
    printed = ((cell.column, parse_numbers(cell.text)) for cell in cells)
    units = {(column, *size_of(read.unit)) for column, read in printed if read and read.unit}
    mixed = {column for (column, _), n in Counter(each[:2] for each in units).items() if n > 1}
    uses: Counter[str] = Counter()
    for cell in cells:
        row, column, text, _ = cell
        name = slug(" ".join(_renamed(row, table.ids) + _renamed(column, table.ids)))
        uses[name] += 1
        name += f"-{uses[name]}" if uses[name] > 1 else ""
        last = columns[column][-1:]  # a header's last level will do, if no other column has it
        others = list(last) if endings[last] == 1 else []
        if len(columns) == 1:
            others.append("value")
        claim: dict[str, Any] = {
            "id": f"{table.id}-{name}",
            "place": title,
            "statement": "{row}: {column}",
            "published": text,
            "row": _renamed(row, table.rename),
            "column": " / ".join(columns[column]),
            "other_columns": others,
            "label_unit": unit_in([*reversed(column), *row]),
        } | shared
        for pattern, own in table.cells.items():
            claim |= own if fnmatchcase(name, pattern) else {}
        if claim["published"] != text or "quote" in claim:
            raise InputError(f"{where}: a cell's `published` is read from the manuscript.")
        claim["needs_unit"] = column in mixed and "scale" not in claim
        if claim.get("needs"):
            claim["value"] = ""
        if not (read := parse_numbers(text)) or read.numbers[0].bound:
            claim = {key: value for key, value in claim.items() if key not in _RULES}
        said = str(claim["statement"]).replace("{row}", ", ".join(row))
        claim |= {"statement": said.replace("{column}", ", ".join(column)), "table": table.id}
        printout.read_cell(cell, str(claim["id"]))
        yield claim, cell
    for pattern in table.cells:
        if not any(fnmatchcase(name, pattern) for name in uses):
            raise InputError(f"{where}: no cell is {pattern!r}; {_some(list(uses))}.")


def _renamed(label: Label, names: Mapping[str, str]) -> Label:
    """A name stands for a whole label or for one of its levels. An empty one drops the level."""
    whole = " / ".join(label)
    levels = [names[whole]] if whole in names else [names.get(level, level) for level in label]
    return tuple(part for level in levels for part in level.split(" / ") if part)


def _some(names: list[str]) -> str:
    more = " and more" if len(names) > 30 else ""
    return f"there are {', '.join(map(repr, names[:30]))}{more}"
