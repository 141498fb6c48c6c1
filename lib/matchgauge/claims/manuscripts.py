"""A table as a manuscript prints it, in LaTeX, Markdown or CSV: each cell with its labels."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from matchgauge.errors import InputError
from matchgauge.running.labels import Label, is_numbered, is_numeric, label_columns, slug
from matchgauge.running.result_files import text_cells
from matchgauge.tables.formats.toml_files import read_text

MAX_CELLS = 20_000
_NOTES = ("Note:", "Notes:")
Grid = list[list[str]]


class Cell(NamedTuple):
    row: Label
    column: Label
    text: str


def published_cells(
    place: str, folder: Path, header_rows: int, labels: int, files: list[Path]
) -> list[Cell]:
    """`place` is FILE, FILE#LABEL, or either with #NUMBER. Each file read is added to `files`."""

    def read(path: Path) -> str:
        files.append(path)
        return re.sub(r"\r\n?", "\n", read_text(path))

    name, *marks = place.split("#")
    number = marks.pop() if marks and marks[-1].isdecimal() else ""
    label = "#".join(marks)
    path = folder / name
    tables: list[Callable[[], Grid]]
    if path.suffix.lower() in (".tex", ".ltx"):
        from matchgauge.claims.latex import latex_table

        tables = latex_table(path, label, read)
    elif path.suffix.lower() in (".md", ".markdown", ".qmd", ".rmd"):
        tables = list(_markdown_tables(read(path), label))
    elif path.suffix.lower() in (".csv", ".tsv"):
        read(path)
        tables = [] if label else [lambda: text_cells(path)[0]]
    else:
        raise InputError(f"`published` is {place!r}; it must name a .tex, .md or .csv file")
    if not number and len(tables) > 1:
        raise InputError(
            f"{place} has {len(tables)} tables. Check each in a [[table]] of its own, by its label"
            f' or as "{place}#1", "{place}#2"'
        )
    if not 1 <= int(number or 1) <= len(tables):
        raise InputError(f"there is no table at {place}")
    grid = [row for row in tables[int(number or 1) - 1]() if any(row)]
    if sum(map(len, grid)) > MAX_CELLS:
        raise InputError(f"{place} has more than the limit of {MAX_CELLS:,} cells")
    used = [column for column in zip(*grid, strict=True) if any(column)]
    if not (cells := list(_labelled([*map(list, zip(*used, strict=True))], header_rows, labels))):
        raise InputError(f"{place} has no cell with both a row and a column")
    return cells


def _markdown_tables(text: str, label: str) -> Iterator[Callable[[], Grid]]:
    """A label is a heading above the table, or Pandoc's {#label} in its caption."""
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser = MarkdownIt().enable("table").use(dollarmath_plugin)
    heading = ""
    for block in SyntaxTreeNode(parser.parse(text)).walk():
        if block.type == "heading":
            heading = _markdown_text(block)
        elif block.type == "table":
            near = filter(None, [block.next_sibling, block.previous_sibling])
            texts = (_markdown_text(each) for each in near if each.type == "paragraph")
            caption = next((each for each in texts if "{#" in each), "")
            ids = re.findall(r"\{#([^\s}]+)", f"{heading} {caption}")
            if not label or label in ids or slug(label) == slug(heading):
                yield partial(_markdown_cells, block)


def _markdown_cells(table: Any) -> Grid:
    return [[*map(_markdown_text, row.children)] for row in table.walk() if row.type == "tr"]


def _markdown_text(node: Any) -> str:
    parts = []
    for part in node.walk():
        if part.type == "math_inline":
            from matchgauge.claims.latex import latex_text

            parts.append(latex_text(part.content))
        elif part.type == "html_inline":
            parts.append({"<sup>": "^", "<br>": " ", "<br/>": " "}.get(part.content, ""))
        elif part.type in ("text", "code_inline"):
            parts.append(part.content)
    return " ".join(re.sub(r"\[[\^@][^\]]*\]", "", "".join(parts)).split())


def _labelled(grid: Grid, header_rows: int, labels: int) -> Iterator[Cell]:
    while grid and not any(grid[0][1:]):  # a title
        grid = grid[1:]
    if grid and not header_rows and len(grid[0]) == 2 and grid[0][0] and is_numeric(grid[0][1]):
        grid, header_rows = [["", ""], *grid], 1  # a list of names and numbers has no header
    header = grid[: header_rows or _header_rows(grid)]
    body: Grid = []
    sections, section = [], ""
    for row in grid[len(header) :]:
        if not any(row[1:]):
            if re.fullmatch(r"\\\S+", section := row[0]):  # it may stand for rows
                raise InputError(f"it holds {section}, a macro or file that we cannot find")
        elif body and not row[0] and all(re.fullmatch(r"([(\[].*[)\]])?", cell) for cell in row):
            body[-1] = [f"{a} {b}".strip() for a, b in zip(body[-1], row, strict=True)]
        elif row not in header and row[0] not in _NOTES:  # a long table repeats its header
            sections.append(section)
            body.append([row[0] or (body[-1][0] if body else ""), *row[1:]])
    if body and not labels and is_numbered(header[-1][0], body):
        header, body = ([row[1:] for row in part] for part in (header, body))
    count = labels or label_columns(
        [[f"{s} {row[0]}", *row[1:]] for s, row in zip(sections, body, strict=True)]
    )
    if not labels and len(body) == 1 and is_numeric(body[0][0]):
        count = 0  # a single row of numbers needs no label
    names = [tuple(filter(None, row[:count])) for row in body]
    if len(set(names)) < len(names):
        names = [tuple(filter(None, (s, *name))) for s, name in zip(sections, names, strict=True)]
    columns = _columns(header)
    for name, row in zip(names, body, strict=True):
        yield from (Cell(name, columns[j], row[j]) for j in range(count, len(row)) if row[j])


def _columns(header: Grid) -> list[Label]:
    return [tuple(dict.fromkeys(filter(None, levels))) for levels in zip(*header, strict=True)]


def _header_rows(grid: Grid) -> int:
    """The header goes on while columns look alike, or while the next row has no label."""
    for count in range(1, len(grid)):
        corner, *columns = _columns(grid[:count])
        named, row = [*filter(None, columns)], grid[count]
        is_unlabelled = not row[0] or (row[0],) == corner
        names_the_corner = not corner and not any(map(is_numeric, row))
        has_numbers = any(is_numeric(cell) for cell in grid[-1])
        if len(set(named)) == len(named) and not (
            is_unlabelled or (names_the_corner and has_numbers)
        ):
            return count
    return 1
