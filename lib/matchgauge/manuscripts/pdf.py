"""A PDF as a manuscript. PDFium gives each character and where it is drawn; the rest is ours.

Words are taken in the order in which the file draws them. TeX, word processors and typesetters
draw a column, and a table with its caption, in the order of reading.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import addressof, c_double, create_string_buffer
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pypdfium2
from pypdfium2 import raw

from matchgauge.errors import InputError
from matchgauge.manuscripts.captions import tables_in
from matchgauge.manuscripts.layout import UNKNOWN, Line, Run, lines_of, turned
from matchgauge.manuscripts.model import (
    REFERENCES,
    Box,
    Manuscript,
    Place,
    Word,
    joined_at_hyphens,
)
from matchgauge.manuscripts.signs import by_shape, tex_signs

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PAGES = 500
_ACCENT = re.compile(r"([´¨˜¸˘˚])([A-Za-z])")  # TeX draws it before its letter
_AFTER_REFERENCES = re.compile(r"(?i)appendi|supplement|(table|figure) \S+[.:]")


def read_pdf(path: Path) -> Manuscript:
    with _opened(path) as document:
        if len(document) > MAX_PAGES:
            raise InputError(f"{path.name} has more than the limit of {MAX_PAGES} pages")
        pages = [list(_words(page, Place(path, 0, n))) for n, page in enumerate(document, start=1)]
        if 2 * sum(map(bool, pages)) < len(pages) or not any(pages):
            raise InputError(
                f"{path.name} is a scan: most of its pages are pictures, and text that was"
                " recognised in a picture may have wrong digits. Use the PDF that was typeset, or"
                " type its tables into .csv files"
            )
        _mark_margins(pages)
        lines = [lines_of(run for run in page if run.words[0].role != "margin") for page in pages]
        for on_page in lines:
            for n, line in enumerate(on_page, start=1):
                for word in (word for run in line for word in run.words):
                    word.place = word.place._replace(line=n)
        tables = tables_in(lines, cache(lambda n: list(_drawn(document[n]))))
        sizes = [page.get_size() for page in document]
    _mark_references([line for on_page in lines for line in on_page])
    words = joined_at_hyphens(run.words[0] for page in pages for run in page)
    return Manuscript(path, [path], words, tables, sizes)


def page_picture(path: Path, page: int, dpi: int = 110) -> Image:
    """A page, counted from 1. A point of a `Box` is dpi / 72 pixels."""
    with _opened(path) as document:
        picture: Image = document[page - 1].render(scale=dpi / 72).to_pil().convert("RGB")
    return picture


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file, pypdfium2.PdfDocument(file) as document:
            yield document
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{path.name} cannot be read as a PDF: {error}") from error


def _bounds(thing: Any) -> Box:
    left, bottom, right, top = thing.get_bounds()
    while thing := thing.container:
        left, bottom, right, top = thing.get_matrix().on_rect(left, bottom, right, top)
    return Box(left, -top, right, -bottom)


def _drawn(page: Any) -> Iterator[Box]:
    """What may be a rule. Older programs draw one as a picture."""
    kinds = [raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE]
    return map(_bounds, page.get_objects(kinds, max_depth=4))


def _words(page: Any, place: Place) -> Iterator[Run]:
    """The words that show on a page. One that a picture covers has none."""
    left, bottom, right, top = page.get_bbox()
    turn = 1j ** (page.get_rotation() // 90)
    whole = turned((left, -top, right, -bottom), turn)
    shift = -complex(whole.left, whole.top)
    own = set()  # the things that the page draws itself, and not through a figure that it includes
    for i in range(raw.FPDFPage_CountObjects(page)):
        own.add(addressof((thing := raw.FPDFPage_GetObject(page, i)).contents))
        if raw.FPDFPageObj_GetType(thing) == raw.FPDF_PAGEOBJ_IMAGE:
            box = _bounds(pypdfium2.PdfObject(thing, page=page))
            if (box.right - box.left) * (box.bottom - box.top) > 0.8 * (right - left) * (
                top - bottom
            ):
                return
    found = list(_pieces(page.get_textpage()))
    has_own_text = sum(source in own for _, _, source, _ in found) > 20
    for text, run, source, font in found:
        box = turned(run.box, run.direction * turn, shift)
        if 0 < box.left < whole.right - whole.left and 0 < box.top < whole.bottom - whole.top:
            is_figure = has_own_text and source not in own
            run.words = [
                Word(
                    _ACCENT.sub(_accented, text),
                    place._replace(box=box),
                    "figure" if is_figure else "text",
                    font,
                )
            ]
            yield run


def _accented(found: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", found[2] + unicodedata.normalize("NFKD", found[1])[-1])


def _pieces(text_page: Any) -> Iterator[tuple[str, Run, int, bytes]]:
    """Each word's text, where it stands, the object that draws it, and its font.

    A word ends at a gap of an eighth of an em. Smaller type off the baseline is marked as raised
    or lowered, and any other change of size or level parts two digits.
    """
    text, level, first, font = "", "", (0, b""), b""
    run, last_y, last_size = Run([], 0, 0, 0, 0, 0), 0.0, 0.0
    for sign, at, right, size, direction, source, new_font in _characters(text_page):
        if sign == " ":  # the box of an f reaches over the space after it
            if text[-2:].count("f") == text.endswith("f") == 1:
                run.right = min(run.right, at.real)
            continue
        rise = run.y - at.imag
        new_level = ""
        if size < 0.9 * run.size and abs(rise) > 0.08 * run.size and sign != "±":
            new_level = "^" if rise > 0 else "_"
        space = 0.21 if text in ("−", "–", "-") else 0.125  # a thin space may follow a minus
        is_apart = (
            direction != run.direction
            or not run.left - 0.3 * size < at.real < run.right + space * max(size, run.size)
            or abs(rise) > (0.6 if new_level else 0.3) * run.size
        )
        if not is_apart and sign.isdigit() and not new_level and text[-1].isdigit():
            is_apart = max(abs(at.imag - last_y), abs(size - last_size)) > 0.1 * size
            if not is_apart and new_font != font and not text[0].isalpha():
                # a sign that is stored as a digit, as ± may be as 6
                text = text[:-1] + UNKNOWN
        if is_apart or (level and not new_level and sign.isdigit()):
            if text:
                yield text, run, *first
            # A mark stays raised after a thin space.
            is_near = abs(rise) < 0.6 * run.size and 0 < at.real - run.right < 0.4 * run.size
            level, first = new_level if is_near else "", (source, new_font)
            y, em = (run.y, run.size) if level else (at.imag, size)
            text, run = level, Run([], at.real, right, y, em, direction)
        elif new_level != level:
            text, level = text + new_level, new_level
        text, font, last_y, last_size = text + sign, new_font, at.imag, size
        run.right = max(run.right, right)
    if text:
        yield text, run, *first


def _characters(text_page: Any) -> Iterator[tuple[str, complex, float, float, complex, int, bytes]]:
    """Each visible one's sign, start and right edge when upright, size, direction, object, font."""
    x, y, box, matrix = c_double(), c_double(), raw.FS_RECTF(), raw.FS_MATRIX()
    handle, last, name = text_page.raw, 0, create_string_buffer(128)
    for i in range(text_page.count_chars()):
        code = raw.FPDFText_GetUnicode(handle, i)
        is_blank = chr(code).isspace() and code not in _CONTROLS
        if 0xDC00 <= code < 0xE000 or (
            raw.FPDFText_IsGenerated(handle, i) if code == 32 else is_blank
        ):
            continue
        if not (thing := raw.FPDFText_GetTextObject(handle, i)):
            continue
        if is_first := (source := addressof(thing.contents)) != last:
            raw.FPDFText_GetMatrix(handle, i, matrix)
            along = complex(matrix.a, -matrix.b)
            size = raw.FPDFText_GetFontSize(handle, i) * abs(complex(matrix.c, matrix.d))
            direction = along / abs(along) if along else 1
            direction = complex(round(direction.real, 2), round(direction.imag, 2))
            raw.FPDFText_GetFontInfo(handle, i, name, len(name), None)
            font, in_tex = name.value, tex_signs(name.value)
            mode = raw.FPDFTextObj_GetTextRenderMode(thing)
            last = source
        if mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or not size:
            continue
        if 0xD800 <= code < 0xDC00:  # the first half of a letter or digit of mathematics
            code = 0x10000 + (code - 0xD800 << 10) + raw.FPDFText_GetUnicode(handle, i + 1) % 1024
        sign = chr(code)
        if in_tex is not None and raw.FPDFText_HasUnicodeMapError(handle, i):
            sign = in_tex.get(sign, UNKNOWN)
        elif code > 0xFAFF:  # which has the ligatures too
            sign = unicodedata.normalize("NFKC", sign)
        elif not sign.isprintable():
            sign = "-" if code == 0xAD or raw.FPDFText_IsHyphen(handle, i) else UNKNOWN
        raw.FPDFText_GetCharOrigin(handle, i, x, y)
        at = complex(x.value, -y.value) / direction
        if is_first or code == 0xAD or sign == "√":
            left, bottom, right, top = text_page.get_charbox(i)
            ink = turned((left, -top, right, -bottom), 1 / direction / size, -at / size)
            if not (sign := by_shape(sign, ink)):
                continue
            if sign == "√" and ink.bottom > 0.5:  # TeX's hangs from its origin
                at += 1j * size * (ink.bottom - 0.2)
        raw.FPDFText_GetLooseCharBox(handle, i, box)
        corners = complex(box.left, -box.top), complex(box.right, -box.bottom)
        right = max((corners[0] / direction).real, (corners[1] / direction).real)
        yield sign, at, right, size, direction, source, font


# Python takes these for spaces, but in TeX's fonts they are ligatures and signs.
_CONTROLS = (11, 12, 28, 29, 30, 31)


def _mark_margins(pages: list[list[Run]]) -> None:
    """Line numbers count up beside the text. Heads and page numbers stand apart, above or below it.

    They are a bare number, or stand on other pages too, but for their whole numbers.
    """
    outermost: list[tuple[str, list[Run]]] = []
    for page in filter(None, pages):
        body = [run for run in page if not run.text.isdecimal()] or page
        left, right = min(run.left for run in body), max(run.right for run in body)
        for beside in ([r for r in page if r.right < left], [r for r in page if r.left > right]):
            steps = Counter(int(b.text[:9]) - int(a.text[:9]) for a, b in pairwise(beside))
            for run in beside if steps[1] + steps[5] > max(1, 0.6 * len(beside)) else ():
                run.words[0].role = "margin"
        upright = [r for r in page if r.direction == 1 and r.words[0].role != "margin"]
        for way in (1, -1):
            inwards = sorted(upright, key=lambda run: way * run.y)
            gaps = (
                n for n, (a, b) in enumerate(pairwise(inwards), 1) if abs(b.y - a.y) > 1.7 * a.size
            )
            block = inwards[: next(gaps, 0 if upright == page else None)]  # the rest may be turned
            if block and abs(block[-1].y - block[0].y) < 3 * block[0].size:
                texts = sorted(re.sub(r"(?<![\d.])\d+(?!\.?\d)", "0", run.text) for run in block)
                outermost.append((" ".join(texts), block))
    uses = Counter(text for text, _ in outermost)
    for text, line in outermost:
        is_repeated = uses[text] > max(1, len(pages) / 5) and not re.search(r"(?i)\btable\b", text)
        if text == "0" or is_repeated:
            for run in line:
                run.words[0].role = "margin"


def _mark_references(lines: list[Line]) -> None:
    """They go from their heading to an appendix, a caption, or a heading in as large a type."""
    heading = None
    for line in lines:
        text = " ".join(run.text for run in line)
        if REFERENCES.fullmatch(text):
            heading, entry = line[0].size, None
        elif heading:
            entry = entry or line[0].size
            if _AFTER_REFERENCES.match(text) or entry * 1.05 < line[0].size > heading * 0.95:
                heading = None
        for word in (word for run in line for word in run.words if heading):
            word.role = "references" if word.role == "text" else word.role
