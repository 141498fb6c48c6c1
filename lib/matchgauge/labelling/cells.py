"""Changing one cell of a file and nothing else.

A library that loads and saves a whole workbook drops what it does not know, such as the values of
formulas. These functions edit in place, and their caller reads the result back.
"""

import io
import re
from itertools import islice
from posixpath import join
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from matchgauge.errors import InputError
from matchgauge.tables.formats.text import TextFile
from matchgauge.tables.settings import File
from matchgauge.tables.sheets import HEADERS

_ELEMENT = (
    r"<(?P<prefix>(?:\w+:)?){name}\b(?P<attributes>{having}[^>]*?)"
    r"(?:/>|>(?P<inner>.*?)</(?P=prefix){name}>)"
)


def in_text(file: File, content: bytes, row: int, column: int, label: str) -> bytes:
    """Delimited text with a new label. Rows and columns count from 0."""
    layout = TextFile(file, file.encoding or "utf-8", HEADERS)
    codec = layout.encoding  # with which a byte order mark stays as it is
    text, separator = content.decode(codec), re.escape(layout.separator)
    quoted = '\ufeff?(?:"(?:[^"]|"")*+")?' if layout.is_quoted else ""
    cell = f"{quoted}[^{separator}\r\n]*"
    rows = re.finditer(f"{cell}(?:{separator}{cell})*(?:\r\n?|\n|$)", text)
    before = re.compile(f"(?:{cell}{separator}){{{column}}}({cell})")
    found = before.match(text, next(islice(rows, row, None)).start())
    assert found, "the reader refuses a row that is too short"
    return f"{text[: found.start(1)]}{label}{text[found.end(1) :]}".encode(codec)


def in_workbook(file: File, content: bytes, row: int, column: int, label: str) -> bytes:
    """An xlsx file with a new label. Rows and columns count from 0."""
    changed = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as old, ZipFile(changed, "w") as new:
        worksheet = _worksheet(old, file.sheet)
        for member in old.infolist():
            part = old.read(member)
            if member.filename == worksheet:
                part = _in_worksheet(part.decode(), row, column, label).encode()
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


def _in_worksheet(xml: str, row: int, column: int, label: str) -> str:
    line = re.search(_ELEMENT.format(name="row", having=f'[^>]* r="{row + 1}"'), xml, re.S)
    if not line:
        raise InputError("Its rows have no numbers. Save it once in a spreadsheet.")
    x, style = line["prefix"], ""
    start = end = line.end("inner")
    cells = re.compile(_ELEMENT.format(name="c", having=r'[^>]* r="(?P<place>\w+)"'), re.S)
    for cell in cells.finditer(xml, *line.span("inner")):
        if (position := xl_cell_to_rowcol(cell["place"])[1]) >= column:
            start = end = cell.start()
            if position == column:
                if f"<{x}f" in cell[0]:
                    raise InputError(f"Cell {cell['place']} holds a formula. Delete that first.")
                end, style = cell.end(), "".join(re.findall(r' s="\d+"', cell["attributes"]))
            break
    value = f"><{x}v>{label}</{x}v>"
    if not label.isdigit():
        value = f' t="inlineStr"><{x}is><{x}t>{label}</{x}t></{x}is>'
    place = xl_rowcol_to_cell(row, column)
    return f'{xml[:start]}<{x}c r="{place}"{style}{value}</{x}c>{xml[end:]}'
