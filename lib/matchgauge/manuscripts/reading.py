"""Opening a manuscript of any kind, and finding the table that a claims file names."""

from pathlib import Path

from matchgauge.errors import InputError
from matchgauge.manuscripts.model import Entry, Manuscript, Place, Table, Word
from matchgauge.running.labels import slug
from matchgauge.running.result_files import text_cells

LATEX = (".tex", ".ltx")
MARKDOWN = (".md", ".markdown", ".qmd", ".rmd")


def open_manuscript(path: Path) -> Manuscript:
    """The caller raises its `refusal`, since a table may be plain where the text is not."""
    kind = path.suffix.lower()
    if kind == ".pdf":
        from matchgauge.manuscripts.pdf import read_pdf

        return read_pdf(path)
    if kind in LATEX:
        from matchgauge.manuscripts.latex import read_latex

        return read_latex(path)
    if kind in MARKDOWN:
        from matchgauge.manuscripts.markdown import read_markdown

        return read_markdown(path)
    if kind not in (".csv", ".tsv"):
        raise InputError(f"{path.name} must be a .pdf, .tex, .md, .qmd or .csv file")
    grid = [
        [Entry(Word(text, Place(path, line), "table") for text in cell.split()) for cell in row]
        for line, row in enumerate(text_cells(path)[0], start=1)
    ]
    words = [word for row in grid for entry in row for word in entry.words]
    return Manuscript(path, [path], words, [Table(path.name, Place(path, 1), words, grid)])


def find_table(manuscript: Manuscript, place: str) -> Table:
    """`place` is FILE, FILE#NAME, or either with #NUMBER where that leaves several tables."""
    _, *marks = place.split("#")
    number = marks.pop() if marks and marks[-1].isdecimal() else ""
    name = "#".join(marks)
    if manuscript.pages and number and not name:
        name, number = f"Table {number}", ""  # a PDF numbers its tables itself
    tables = [t for t in manuscript.tables if not name or name in t.marks]
    tables = tables or [t for t in manuscript.tables if slug(name) in map(slug, t.marks)]
    if not number and len(tables) > 1:
        choices = ", ".join(
            f'"{place}#{table.marks[0] if table.marks and not name else n}" ({table.place})'
            for n, table in enumerate(tables, start=1)
        )
        raise InputError(
            f"{place} has {len(tables)} tables. Check each in a [[table]] of its own, as {choices}"
        )
    if not 1 <= int(number or 1) <= len(tables):
        names = ", ".join(dict.fromkeys(t.marks[0] for t in manuscript.tables if t.marks))
        raise InputError(f"there is no table at {place}. The tables with a name: {names or 'none'}")
    return tables[int(number or 1) - 1]
