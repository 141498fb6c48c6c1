"""A first claims file, drafted from results and perhaps from the manuscript.

No value decides what is drafted, and none of ours is written as the paper's: a check of our values
against themselves could not fail.
"""

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from matchgauge.claims.files import Claim, NotebookEntry, Paper
from matchgauge.claims.quotes import Printout, Printouts
from matchgauge.claims.recording import locate
from matchgauge.claims.runs import run_sources
from matchgauge.claims.table_claims import cell_claims
from matchgauge.claims.verdicts import compare
from matchgauge.errors import InputError
from matchgauge.manuscripts.results import read_results
from matchgauge.running.labels import slug
from matchgauge.running.notebooks import read_notebook, records_of
from matchgauge.running.records import Record
from matchgauge.tables.formats.toml_files import convert
from matchgauge.tables.writing import write_files

Addressed = tuple[Record, dict[str, str]]
_MOST_CELLS = 20  # without a manuscript, a larger table is checked as a whole
_HINTS = {"[[claim]]": "as printed", "[[table]]": 'such as "paper.pdf#Table 2"'}
_NO_COMMAND = """\
# Until you give the command that writes this file, no code runs, and the file is read as stored.
# command = ["python", "analysis.py"]
# inputs = ["data.csv"]
"""
_NO_FIT = """\
# The labels of this table fit no result. If it prints results all the same, remove the # from its
# lines: the check then names each label that needs a `rename`. If the results' labels are not in
# their first columns, name those columns as `labels` in the block of the results.
"""
_RIVALLED = """\
# The labels of this table find the same results as those of {}.
# If it is this table that prints them, remove the # from its lines.
"""
_PARTLY_FITS = "# These cells find no result. Delete a line, and the check says what is missing.\n"
_ON_QUOTES = """\
# The numbers in the text. To check one, remove the # from its lines, and say which result it is.
# For arithmetic on results, give `compute` in place of `row` and `column`.
"""


class _Fit(NamedTuple):
    """A table of the manuscript against one record."""

    name: str
    block: str
    found: set[tuple[str, int, int]]  # the record's name, and the place of each result in it
    misses: list[str]  # the cells that find no result, by their ids less the table's


def write_draft(source: Path, claims: Path, manuscript: Path | None = None) -> str:
    """Draft `claims` from a notebook or a file of results. Returns what to tell the user."""
    if os.path.lexists(claims):
        raise InputError(f"{claims} exists and may hold your edits; name another claims file.")
    if not source.is_file():
        raise InputError(f"{source} is not a file.")
    folder = claims.parent.resolve()
    path, named = (
        Path(os.path.relpath(file.resolve(), folder)).as_posix() if file else ""
        for file in (source, manuscript)
    )
    printouts = Printouts(folder, named)
    name = slug(source.stem)[:100].replace("+", "-").strip("-.") or "results"
    if is_notebook := source.suffix.lower() == ".ipynb":
        bare = Paper(path=source, notebooks={name: NotebookEntry(path=source.name)})
        records = records_of(read_notebook(source)) or run_sources([bare], {})[name].records
        origin = _block(f"[notebooks.{_toml(name)}]", {"path": path})
    else:
        records = read_results(source, name, (), ())
        origin = _block(f"[results.{_toml(name)}]", {"path": path}) + _NO_COMMAND
    # Each record, with the keys that lead a claim to it.
    own = [
        (record, {"value": record.name} if is_notebook else {"results": name})
        for record in records.values()
        if any(_entries(record))
    ]
    if not own:
        raise InputError(
            f"{source} gives no value to check. If it writes a file of results, draft from that."
        )

    if printouts.main:
        head = f"format = 3\nmanuscript = {_toml(named)}\n"
        tables = [*_table_blocks(printouts, named, own)]
        quotes = [*_quote_blocks(printouts.main, own[0][1])]
        blocks = [*tables, _ON_QUOTES, *quotes] if quotes else tables
        paired = sum(block.startswith("[[table]]") for block in tables)
        said = (
            f"Tables paired with {source.name} by their labels: {paired} of {len(tables)}."
            f"{' The file says why the others are not.' if paired < len(tables) else ''}"
            f" Numbers in the text with a quote to start from: {len(quotes)}."
        )
    else:
        head = "# Fill in each `published` from the paper, and delete what it does not print.\n"
        head += "format = 3\n"
        blocks = _empty_blocks(own)
        said = "It checks nothing until you fill in what the paper prints."
    write_files({claims: "\n".join([head, origin, *blocks]).encode()}, [source, *printouts.files()])
    return f"Drafted {claims}. {said}"


def _table_blocks(printouts: Printouts, named: str, records: list[Addressed]) -> Iterator[str]:
    """A [[table]] for each table of the manuscript. One that we cannot pair is a comment.

    Of tables that find the same results, only one that has fewer misses than all others is paired.
    """
    assert printouts.main
    tables, ids, fits = printouts.main.manuscript.tables, Counter[str](), []
    for position, table in enumerate(tables, start=1):
        mark = table.marks[0] if table.marks else str(position)
        if len(namesakes := [each for each in tables if mark in each.marks]) > 1:
            mark += f"#{namesakes.index(table) + 1}"
        ids[name := slug(table.name if table.marks else f"table {position}")] += 1
        name += f"-part-{ids[name]}" if ids[name] > 1 else ""
        entry = {"id": name, "published": f"{named}#{mark}"}
        try:
            cells = [keys for keys, _ in cell_claims(entry, printouts, "Not read")]
        except InputError as error:
            yield _commented(f"{error}\n{_block('[[table]]', entry | records[0][1])}")
        else:
            tried = (_fit(entry | keys, cells, record) for record, keys in records)
            fits.append(min(tried, key=lambda fit: len(fit.misses)))
    for fit in fits:
        sharing = (each for each in fits if each is not fit and each.found & fit.found)
        rivals = [each.name for each in sharing if len(each.misses) <= len(fit.misses)]
        if rivals or not fit.found:
            yield (_RIVALLED.format(", ".join(rivals)) if rivals else _NO_FIT) + _commented(
                fit.block
            )
        else:
            lines = [
                f'cells.{_toml(id)}.needs = "a result with these labels"\n' for id in fit.misses
            ]
            yield "".join([fit.block, _PARTLY_FITS, *lines]) if lines else fit.block


def _fit(entry: dict[str, str], cells: list[dict[str, Any]], record: Record) -> _Fit:
    """Which cells find a result to compare with. Agreement plays no part."""
    fit = _Fit(entry["id"], _block("[[table]]", entry), set(), [])
    for keys in cells:
        claim = convert(keys | {"value": record.name, "origin": "format 3"}, Claim, keys["id"])
        try:
            place, value = locate(record, claim)
            compare(claim, value)
        except InputError:
            fit.misses.append(claim.id.removeprefix(f"{fit.name}-"))
        else:
            if not claim.is_blank:
                fit.found.add((record.name, *place))
    return fit


def _quote_blocks(manuscript: Printout, keys: dict[str, str]) -> Iterator[str]:
    for position, (quote, number) in enumerate(manuscript.offered_quotes(), start=1):
        entry = {"id": f"text-{position}", "quote": quote} | keys | {"row": "", "column": ""}
        yield _commented(_block(f"[[claim]]  # {number.text} in {number.place}", entry))


def _empty_blocks(records: list[Addressed]) -> list[str]:
    """A block for each result, whose `published` is left to fill in."""
    blocks: dict[str, str] = {}
    for record, address in records:
        for heading, parts, keys in _entries(record):
            unique = slug(" ".join(parts))
            unique += f"-{len(blocks) + 1}" if unique in blocks or not unique else ""
            blocks[unique] = _block(heading, {"id": unique, "place": ""} | address | keys)
            blocks[unique] += f'published = ""  # {_HINTS[heading]}\n'
    return [*blocks.values()]


def _entries(record: Record) -> Iterator[tuple[str, list[str], dict[str, Any]]]:
    """For each block that a record needs: its heading, the parts of its id, and its keys."""
    if record.kind == "value":
        yield "[[claim]]", [record.name], {}
    elif len(record.rows) * len(record.columns) > _MOST_CELLS:
        yield "[[table]]", [record.name], {}
    else:
        for row, cells in zip(record.rows, record.data, strict=False):
            labels = row if len(record.rows) > 1 or record.columns == ("value",) else ()
            for column in (
                c for c, cell in zip(record.columns, cells, strict=True) if cell is not None
            ):
                keys = {"row": labels[0] if len(labels) == 1 else labels, "column": column}
                parts = [record.name, *labels]
                if column != "value":
                    parts.append(column)
                yield "[[claim]]", parts, {key: value for key, value in keys.items() if value}


def _block(heading: str, keys: dict[str, Any]) -> str:
    return "".join([f"{heading}\n", *(f"{key} = {_toml(value)}\n" for key, value in keys.items())])


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _commented(block: str) -> str:
    """TOML allows no control character in a comment, and a PDF may hold some."""
    lines = ("".join(filter(str.isprintable, line)) for line in block.splitlines())
    return "".join(f"# {line}\n" for line in lines)
