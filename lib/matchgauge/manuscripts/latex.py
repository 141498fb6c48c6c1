r"""A LaTeX manuscript, read only where it is plain.

It is plain where what it prints does not depend on running TeX: there is no command that the
manuscript defines itself, no conditional, and no file that we cannot find. A table must also keep
to the commands that are listed here. Nothing is expanded or evaluated: the rest is for the PDF.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from pylatexenc import latex2text, latexwalker, macrospec

from matchgauge.errors import InputError
from matchgauge.manuscripts.model import (
    Entry,
    Grid,
    Manuscript,
    Place,
    Table,
    Word,
    not_plain,
)
from matchgauge.tables.formats.toml_files import MAX_BYTES, read_text

_UNPRINTED = re.compile(
    r"(\\[\\%])|%.*|\\verb\*?([^a-z\s]).*?\2|(?s:\\(?:end\{document\}|endinput\b).*)"
    r"|(?s:\\begin\{(comment|verbatim|lstlisting|minted)\}.*?\\end\{\3\})"
    r"|\\def\\sym#1\{\\ifmmode.*\\fi\}"  # how Stata's esttab raises its stars
)
_INPUT = re.compile(r"(\\(?:input|include|usepackage)\b(?:\[.*?\])?\s*(?:\{[^{}]+\}|[\w./-]+))")
_DEFINED = re.compile(r"\\(?:\w*[cC]ommand\*?|[gex]?def|let|newrobustcmd)\s*\{?(\\[a-zA-Z]+)")
_COMMAND = re.compile(r"\\(?:[a-zA-Z]+|.)", re.S)
_NEEDS_TEX = re.compile(r"\\(if(?!f$)\w*|input|include|subfile|import|csname|num|SI|qty)")
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_TABULAR = re.compile(
    r"\\begin\{(?:(tabular|longtable)|(tabular[*x]))\}"
    rf"(?(2)\s*{_GROUP})\s*(?:\[\w\])?\s*(?P<columns>{_GROUP})(?P<rows>.*?)\\end\{{(?:\1|\2)\}}",
    re.S,
)
_FLOAT = re.compile(r"\\begin\{((?:sideways|wrap|long)?table\*?)\}.*?\\end\{\1\}", re.S)
_BIBLIOGRAPHY = re.compile(r"\\begin\{thebibliography\}.*?\\end\{thebibliography\}", re.S)
_COLUMN = re.compile(
    r"[lcrX|\s{}]|[pmb]\{[^{}]*\}|\*\{\d+\}|D\{\.\}\{\.\}\{[-\d.]+\}"
    r"|[@>]\{(?:\\(?:extracolsep|hspace)\{[^{}]*\}|\\(?:centering|ragged\w+|arraybackslash))*\}"
)
_FIELD_END = re.compile(
    r"&|(?:\\\\\*?|\\tabularnewline)(?:\s*\[[-\d. ]+\w\w\])?|\Z|(?P<other>\\.|[{}])"
)
_RULE = re.compile(r"\\(midrule|hline)")
_PARTIAL_RULE = re.compile(r"\\cmidrule(\[.*?\])?(\(.*?\))?\{.*?\}")
# By their arguments: commands that print nothing, and commands that print their last argument.
_SILENT = {
    "": "hline tabularnewline endhead endfirsthead endfoot endlastfoot bf it em rm sf tt sc"
    " bfseries itshape boldmath centering noindent maketitle"
    " tiny scriptsize footnotesize small normalsize large",
    "[": "toprule midrule bottomrule addlinespace footnotemark",
    "*[{": "cline noalign label ref eqref tnote cellcolor rowcolor color phantom hspace vspace"
    " includegraphics bibliography bibliographystyle",
    "*[[{": "cite citep citet parencite autocite",
    "[{{": "rule setlength",
}
_WRAPPERS = {
    "*[{": "textbf textit textsc texttt textsf textrm emph underline mathbf mathrm mathit bm"
    " boldsymbol text mbox ensuremath makecell thead shortstack caption title section subsection"
    " subsubsection",
    "[{{": "textcolor rotatebox",
    "{{{": "multicolumn",
    "[{[{[{": "multirow",
}
_OTHERS = {
    "textsuperscript": ("{", "^%s"),
    "sym": ("{", "%s"),
    "\\": ("*[", " "),
    **{"textless": ("", "<"), "textgreater": ("", ">"), "textminus": ("", "−")},
    **{"checkmark": ("", "✓"), "dag": ("", "†"), "ddag": ("", "‡")},
}


def read_latex(path: Path) -> Manuscript:
    return _Source(path).manuscript()


def latex_text(source: str) -> str:
    """What a piece of LaTeX prints. A command that is not known stays, and is no number."""
    parsing, printing = _contexts()
    try:
        # The empty group ends a last command that would look for an argument.
        nodes = latexwalker.LatexWalker(source + "{}", parsing).get_latex_nodes()[0]
        text = re.sub(r"\^(?!\S)", "", printing.nodelist_to_text(nodes))  # ^{} prints nothing
        return " ".join(text.split())
    except (RecursionError, TypeError, LookupError, AttributeError):  # pylatexenc, on a fragment
        return source


class _Source:
    """The text of a manuscript with the files that it includes, and the place of each part."""

    def __init__(self, path: Path) -> None:
        self.path, self.files, self.size = path, [path], 0
        self.styles = ""
        self.lines = list(self._lines(path, ()))
        self.text = "".join(line for line, _ in self.lines)
        self.starts = [0, *accumulate(len(line) for line, _ in self.lines)]
        self.body = max(0, self.text.find(r"\begin{document}"))
        # A journal's style defines \small and \cite anew, which changes no number.
        self.defined = {
            *_DEFINED.findall(self.text),
            *(name for name in _DEFINED.findall(self.styles) if not _is_known(name)),
        }

    def _lines(self, file: Path, within: tuple[Path, ...]) -> Iterator[tuple[str, Place]]:
        text = re.sub(r"\r\n?", "\n", read_text(file))
        self.size += len(text) + 1000  # so that many small files reach the limit too
        if file in within or self.size > MAX_BYTES:
            raise InputError("its included files lead back to themselves, or are too long")
        text = _UNPRINTED.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        for n, line in enumerate(text.split("\n"), start=1):
            for position, part in enumerate(_INPUT.split(line + "\n")):
                name = re.split(r"[{\s]+", part.strip("}"))[-1]
                ending = ".sty" if "usepackage" in part else ".tex"
                options = [self.path.parent / f"{name}{end}" for end in (ending, "")]
                other = next(filter(Path.is_file, options), None) if position % 2 else None
                if not other:
                    yield part, Place(file, n)
                    continue
                self.files.append(other)
                if ending == ".sty":
                    self.styles += read_text(other)
                else:
                    yield from self._lines(other, (*within, file))

    def place(self, position: int) -> Place:
        return self.lines[bisect_right(self.starts, position, hi=len(self.lines)) - 1][1]

    def manuscript(self) -> Manuscript:
        tabulars = list(_TABULAR.finditer(self.text, self.body))
        tables = [*map(self._table, tabulars)]
        if refusal := self._refusal(self.body, len(self.text), is_table=False):
            return Manuscript(self.path, self.files, [], tables, refusal=refusal)
        words: list[Word] = []
        done = self.body
        for tabular, table in zip(tabulars, tables, strict=True):
            words += [*self._words(done, tabular.start()), *table.words]
            done = tabular.end()
        return Manuscript(
            self.path, self.files, [*words, *self._words(done, len(self.text))], tables
        )

    def _words(self, start: int, end: int) -> Iterator[Word]:
        listed = [range(*found.span()) for found in _BIBLIOGRAPHY.finditer(self.text)]
        cuts = [start, *(cut for cut in self.starts if start < cut < end), end]
        for first, last in pairwise(cuts):
            line = re.sub(rf"\\(begin|end)\{{.*?\}}(\[.*?\]|{_GROUP})*", " ", self.text[first:last])
            is_listed = any(first in span for span in listed)
            for text in latex_text(line).split():
                yield Word(text, self.place(first), "references" if is_listed else "text")

    def _refusal(self, start: int, end: int, is_table: bool) -> str:
        for found in _COMMAND.finditer(self.text, start, end):
            name = found[0]
            is_unknown = is_table and not _is_known(name)
            if name in self.defined or _NEEDS_TEX.fullmatch(name) or is_unknown:
                return not_plain(self.place(found.start()), name)
        return ""

    def _table(self, tabular: re.Match[str]) -> Table:
        start, end = tabular.span("rows")
        place = self.place(tabular.start())
        around = "".join(f[0] for f in _FLOAT.finditer(self.text) if f.start() < start < f.end())
        marks = re.findall(r"\\label\{(.*?)\}", around)
        refusal = self._refusal(start, end, is_table=True)
        if odd := _COLUMN.sub("", tabular["columns"]):
            refusal = not_plain(place, f"the column type {odd}")
        if len(marks) > 1 == len(_TABULAR.findall(around)):
            refusal = not_plain(place, "one table under several labels")
        if opened := _left_open(self.text[self.body : tabular.start()]):
            refusal = not_plain(place, f"a table inside {opened}")
        grid, header_rows = self._grid(start, end)
        if not grid:
            refusal = refusal or not_plain(place, "a brace that is not closed")
        words = list(dict.fromkeys(w for row in grid for entry in row for w in entry.words))
        name = marks[0] if marks else self.path.name
        return Table(name, place, words, grid, marks, header_rows, refusal=refusal)

    def _grid(self, start: int, end: int) -> tuple[Grid, int]:
        """A field that spans several is in each, except to the right of the first column."""
        fields: dict[tuple[int, int], Entry] = {}
        i = j = depth = header_rows = 0
        for mark in _FIELD_END.finditer(self.text, start, end):
            depth += (mark[0] == "{") - (mark[0] == "}")
            if depth or mark["other"] is not None:
                continue
            source = _PARTIAL_RULE.sub("", self.text[start : mark.start()])
            if not header_rows and any(j for _, j in fields) and _RULE.search(source):
                header_rows = len({i for i, _ in fields})
            place = self.place(start + len(self.text[start : mark.start()].rstrip()))
            entry = Entry(Word(text, place, "table") for text in latex_text(source).split())
            wide, high = _span("multicolumn", source), _span("multirow", source)
            for down in range(0, high, 1 if high > 0 else -1) if entry else ():
                fields |= {(i + down, j + k): entry for k in range(wide if j else 1)}
            i, j = (i, j + wide) if mark[0] == "&" else (i + 1, 0)
            start = mark.end()
        if depth:
            return [], 0
        width = 1 + max((j for _, j in fields), default=0)
        return [[fields.get((i, j), Entry()) for j in range(width)] for i in range(i)], header_rows


def _left_open(text: str) -> str:
    """The conditional, or the command other than a box, that has not ended where the text does."""
    opened: list[str] = []
    command = ""
    for token in re.findall(r"\\newif\s*\\\w+|\\[a-zA-Z]+|\\.|\S", text):
        if token == "{":
            opened.append(command)
        elif re.fullmatch(r"\\if(?!f$|thenelse)\w*", token):
            opened.append(token)
        elif token in ("}", r"\fi") and opened:
            command = opened.pop()  # a brace that follows opens its next argument
        else:
            command = token if token[0] == "\\" else ""
    return next((name for name in opened if name and not name.endswith(("box", "line"))), "")


def _span(command: str, source: str) -> int:
    found = re.search(rf"\\{command}\s*(?:\[\w\])?\s*\{{?\s*(-?[1-9]\d?)", source)
    return int(found[1]) if found else 1


@cache
def _is_known(command: str) -> bool:
    """Is it one of ours, or a symbol or an accent that pylatexenc can print?"""
    if command[1:] in (*_commands(), "cmidrule") or not command[1].isalpha():
        return True
    printed = latex_text(command + "{a}")
    return "\\" not in printed and printed not in ("", "a")


@cache
def _commands() -> dict[str, tuple[str, str]]:
    commands = dict(_OTHERS)
    for arguments, names in _SILENT.items():
        commands |= dict.fromkeys(names.split(), (arguments, ""))
    for arguments, names in _WRAPPERS.items():
        commands |= dict.fromkeys(names.split(), (arguments, f"%({len(arguments)})s"))
    return commands


@cache
def _contexts() -> tuple[Any, Any]:
    """What pylatexenc needs to know of those commands: to parse them, and to print them."""
    parsing = latexwalker.get_default_latex_context_db()
    specs = [macrospec.MacroSpec(name, arguments) for name, (arguments, _) in _commands().items()]
    parsing.add_context_category("tables", specs, prepend=True)
    printing = latex2text.get_default_latex_context_db()
    texts = [latex2text.MacroTextSpec(name, shown) for name, (_, shown) in _commands().items()]
    printing.add_context_category("tables", texts, prepend=True)
    printing.set_unknown_macro_spec(latex2text.MacroTextSpec("", lambda n: f"\\{n.macroname}"))
    return parsing, latex2text.LatexNodes2Text(printing, math_mode="text")
