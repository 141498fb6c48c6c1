"""Changing some cells of a file and nothing else.

A library that loads and saves a whole workbook drops what it does not know, such as the values of
formulas. These functions edit in place, and their caller reads the result back.
"""

import gzip
import io
import re
from collections.abc import Mapping
from posixpath import join
from typing import TypeAlias
from xml.etree.ElementTree import fromstring
from xml.sax.saxutils import escape
from zipfile import ZipFile

import pyarrow as pa
from pyarrow import parquet
from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from matchgauge.errors import InputError
from matchgauge.tables.formats.text import TextFile
from matchgauge.tables.settings import File
from matchgauge.tables.sheets import HEADERS
from matchgauge.tables.writing import never_a_formula

# The new texts by row and column, which count from 0. A row that is new has every column.
Changes: TypeAlias = Mapping[int, Mapping[int, str]]
_ELEMENT = (
    r'(?s)<(?P<prefix>(?:\w+:)?){}\b(?P<attributes>[^>]*? r="(?P<place>\w+)"[^>]*?)'
    r"(?:/>|>(?P<inner>.*?)</(?P=prefix){}>)"
)
_ROW, _CELL = (re.compile(_ELEMENT.format(name, name)) for name in ("row", "c"))
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")  # which a spreadsheet gives back as it was written


def in_text(file: File, content: bytes, changes: Changes) -> bytes:
    """Delimited text with new cells."""
    layout = TextFile(file, file.encoding or "utf-8", HEADERS)
    codec = layout.encoding  # with which a byte order mark stays as it is
    mark, separator = layout.separator, re.escape(layout.separator)
    quoted = '\ufeff?(?:"(?:[^"]|"")*+")?' if layout.is_quoted else ""
    cell = f"{quoted}[^{separator}\r\n]*"
    lines = re.findall(f"({cell}(?:{separator}{cell})*)(\r\n?|\n|$)", content.decode(codec))
    # The last match is the empty one at the end, after a line that may lack its line break.
    texts, ends = map(dict, map(enumerate, zip(*lines[:-1], strict=True)))
    for row, new in changes.items():
        cells = dict(enumerate(re.findall(f"({cell}){separator}", texts.get(row, "") + mark)))
        for column, text in new.items():
            cells[column] = str(never_a_formula(text))
            if mark in text or '"' in text:
                cells[column] = '"{}"'.format(cells[column].replace('"', '""'))
        if row not in texts:
            ends[row - 1] = ends[row] = ends.get(row - 1) or ends[0]
        texts[row] = mark.join(cells.values())
    return "".join(texts[row] + ends[row] for row in sorted(texts)).encode(codec)


def in_gzip(file: File, content: bytes, changes: Changes) -> bytes:
    return gzip.compress(in_text(file, gzip.decompress(content), changes))


def in_parquet(file: File, content: bytes, changes: Changes) -> bytes:
    """A Parquet file with new cells. A column that changes becomes one of text."""
    table, changed = parquet.read_table(io.BytesIO(content)), io.BytesIO()
    rows = range(max(len(table), max(changes) + 1))
    table = table.take([row if row < len(table) else None for row in rows])
    for column in set().union(*changes.values()):
        old = enumerate(table[column].cast("string").to_pylist())
        new = [changes.get(row, {}).get(column, text) or None for row, text in old]
        table = table.set_column(column, table.column_names[column], pa.array(new, "string"))
    parquet.write_table(table, changed)
    return changed.getvalue()


def in_workbook(file: File, content: bytes, changes: Changes) -> bytes:
    """An xlsx file with new cells on one tab."""
    changed = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as old, ZipFile(changed, "w") as new:
        worksheet = _worksheet(old, file.sheet)
        for member in old.infolist():
            part = old.read(member)
            if member.filename == worksheet:
                part = _in_worksheet(part.decode(), changes).encode()
            elif member.filename == "xl/workbook.xml":  # formulas may count the labels
                part = re.sub(
                    rb"<calcPr(?![^>]*fullCalcOnLoad)", rb'\g<0> fullCalcOnLoad="1"', part
                )
            new.writestr(member, part)
    return changed.getvalue()


def _worksheet(book: ZipFile, name: str | None) -> str:
    """The part that holds the named tab."""
    links = fromstring(book.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): join("xl", link.attrib["Target"]).lstrip("/") for link in links}
    for sheet in fromstring(book.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        if sheet.get("name") == name:
            [part] = (parts[link] for key, link in sheet.items() if key.endswith("}id"))
            return part
    raise InputError("Its sheet of labels was not found.")


def _in_worksheet(xml: str, changes: Changes) -> str:
    if not (found := list(_ROW.finditer(xml))):
        raise InputError("Its rows have no numbers. Save it once in a spreadsheet.")
    x, before, after = found[0]["prefix"], xml[: found[0].start()], xml[found[-1].end() :]
    rows = {int(line["place"]) - 1: line[0] for line in found}
    for row, new in changes.items():
        if row not in rows:  # a reader might stop where the stated size ends, and that is optional
            before = re.sub(f"<{x}dimension [^>]*/>", "", before)
        old = rows.get(row, f'<{x}row r="{row + 1}">')
        cells = {xl_cell_to_rowcol(cell["place"])[1]: cell[0] for cell in _CELL.finditer(old)}
        for column, text in new.items():
            cells[column] = _cell(x, xl_rowcol_to_cell(row, column), cells.get(column, ""), text)
        start = old.partition(">")[0].removesuffix("/")
        rows[row] = f"{start}>{_in_order(cells)}</{x}row>"
    return before + _in_order(rows) + after


def _in_order(elements: Mapping[int, str]) -> str:
    return "".join(elements[place] for place in sorted(elements))


def _cell(x: str, place: str, old: str, text: str) -> str:
    """A cell in the style of the `old` one. `x` is the prefix of the file's elements."""
    if f"<{x}f" in old:
        raise InputError(f"Cell {place} holds a formula. Delete that first.")
    style, value = "".join(re.findall(r'^[^>]*( s="\d+")', old)), ">"
    if _NUMBER.fullmatch(text):
        value = f"><{x}v>{text}</{x}v>"
    elif text:
        value = f' t="inlineStr"><{x}is><{x}t>{escape(text)}</{x}t></{x}is>'
    return f'<{x}c r="{place}"{style}{value}</{x}c>'
