"""Small PDFs, written directly, so that a test says where each phrase stands and needs no TeX."""

import pytest

from matchgauge.manuscripts.cells import labelled_cells
from matchgauge.manuscripts.reading import find_table, open_manuscript

SIGNS = {"−": "\x80", "ﬁ": "\x81", "⁄": "\x82"}
ENCODING = "<< /BaseEncoding /WinAnsiEncoding /Differences [128 /minus /fi /fraction] >>"
# F2 draws signs but calls them by the ASCII character of their code, as some journals' fonts do.
LYING = (
    "<< /Differences [44 /less 50 /minus 53 /equal 54 /plusminus 101 /minus 109 /mu 121 /dagger"
    " 123 /minus] >> /ToUnicode 3 0 R"
)
AS_ASCII = (
    "begincmap 1 begincodespacerange <00> <ff> endcodespacerange"
    " 1 beginbfrange <20> <7e> <0020> endbfrange endcmap"
)
# As in the files of older TeX, these signs have names that Unicode does not know, and no map.
TEX = (
    "/Type /Font /Subtype /Type3 /FontBBox [0 0 500 700] /FontMatrix [.001 0 0 .001 0 0]"
    f" /FirstChar 48 /LastChar 96 /Widths [{'500 ' * 49}] /CharProcs << /odd 4 0 R >>"
    " /Encoding << /Differences [48 /odd 80 /odd 88 /odd 96 /odd] >> /BaseFont"
)
ODD_SIGN = "500 0 0 0 400 600 d1 0 0 400 600 re f"
FONTS = (
    f"<< /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding {ENCODING} >>"
    f" /F2 << /Type /Font /Subtype /Type1 /BaseFont /Times-Roman /Encoding {LYING} >>"
    " /F3 << /Type /Font /Subtype /Type1 /BaseFont /Times-Bold >>"
    f" /SY << {TEX} /CMSY10 >> /MI << {TEX} /CMMI10 >> /AM << {TEX} /MSAM10 >>"
    f" /EX << {TEX} /CMEX10 >> >>"
)
PROSE = "This line of the text is about as long as a column."


class Page:
    """A page of 600 by 800 points, on which y runs down."""

    def __init__(self, rotate=0, sideways=False):
        self.rotate = rotate
        self.content = ["0 1 -1 0 800 0 cm"] if sideways else []

    def text(self, x, y, *parts, size=10, mode=0):
        """A part is text, or (text, rise) in smaller type, or (text, font): F2, or F3 for bold."""
        shown = []
        for part in parts:
            text, how = (part, 0) if isinstance(part, str) else part
            font, rise = (how, 0) if isinstance(how, str) else ("F1", how)
            code = text.translate(str.maketrans(SIGNS)).encode("latin-1").hex()
            shown.append(f"/{font} {size * (0.7 if rise else 1)} Tf {rise} Ts <{code}> Tj")
        self.content.append(f"BT {mode} Tr {x} {800 - y} Td {' '.join(shown)} ET")
        return self

    def prose(self, x, y, lines=3):
        for i in range(lines):
            self.text(x, y + 12 * i, PROSE)
        return self

    def rule(self, left, right, y):
        self.content.append(f"{left} {800 - y} {right - left} 0.5 re f")
        return self

    def table(self, x, y, rows, rules=None, width=60):
        """A row is "a|b" or a list, and 14 points high. `rules` are the rows with one above."""
        rows = [row.split("|") if isinstance(row, str) else row for row in rows]
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                if cell:
                    self.text(
                        x + width * j, y + 14 * i, *([cell] if isinstance(cell, str) else cell)
                    )
        for i in (0, 1, len(rows)) if rules is None else rules:
            self.rule(x - 3, x + width * max(map(len, rows)) - 15, y + 14 * i - 10)
        return self

    def picture(self):
        self.content.append("q 600 0 0 800 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q")
        return self


def stream(text):
    return f"<< /Length {len(text)} >>\nstream\n{text}\nendstream"


@pytest.fixture
def page():
    return Page


@pytest.fixture
def pdf(tmp_path):
    def write(*pages):
        kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
        objects = [
            "<< /Type /Catalog /Pages 2 0 R >>",
            f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
            stream(AS_ASCII),
            stream(ODD_SIGN),
        ]
        for each in pages:
            objects += [
                f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Rotate {each.rotate}"
                f" /Resources << /Font {FONTS} >> /Contents {len(objects) + 2} 0 R >>",
                stream("\n".join(each.content)),
            ]
        text, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
        for n, each in enumerate(objects, start=1):
            index += f"{len(text):010} 00000 n \n"
            text += f"{n} 0 obj\n{each}\nendobj\n"
        end = f"trailer << /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(text)}\n%%EOF"
        (tmp_path / "paper.pdf").write_text(text + index + end, "ascii", newline="")
        return tmp_path / "paper.pdf"

    return write


@pytest.fixture
def cells():
    def read(path, name="Table 1", **settled):
        table = find_table(open_manuscript(path), f"{path.name}#{name}" if name else path.name)
        found = labelled_cells(table, **settled)
        return {" | ".join(map("/".join, (c.row, c.column))): c.text for c in found}

    return read
