"""The cells of a table in a LaTeX manuscript, as they are printed.

pylatexenc parses the table and turns its cells into text. It follows no file and expands no
macro, so that is done first. A macro that nobody knows stays in its cell, which then agrees with
no number.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pylatexenc import latex2text, latexwalker, macrospec

from matchgauge.errors import InputError

_LONGEST = 5_000_000  # characters
_UNPRINTED = re.compile(
    r"(\\[\\%])|%.*\n?[ \t]*|\\verb\*?([^a-z\s]).*?\2"
    r"|(?s:\\begin\{(comment|verbatim|lstlisting|minted)\}.*?\\end\{\3\})"
    r"|(?s:(?<![a-zA-Z=])\\iffalse\b.*?\\(?:else|fi)\b)|(?s:\\end\{document\}.*)"
)
_INPUT = re.compile(
    r"\\(?:input|include|subfile|@@input|expandableinput)\b\s*(?:\{([^{}#]+)\}|([\w./-]+))"
)
_DEFINITION = re.compile(
    r"\\(?P<how>(?:new|renew|provide|DeclareRobust)command\*?|[gex]?def)\s*\{?\\(?P<name>[a-zA-Z]+)"
    r"\}?\s*(?:\[(?P<count>\d)\]\s*(?:\[(?P<default>[^\]]*)\])?|(?P<marks>(?:#\d)*))\s*(?=\{)"
)
_TABULAR = re.compile(r"tabular[*xy]?|x?longtable\*?|xltabular|supertabular|NiceTabular|tblr")
_RULE = re.compile(r"\\cmidrule\s*(\[.*?\])?\s*(\(.*?\))?\s*\{.*?\}")
# By their arguments: macros that print nothing, and macros that print their last argument.
_SILENT = {
    "": "hline hdashline endhead endfirsthead endfoot endlastfoot bf it em rm sf tt sc bfseries"
    " itshape scshape boldmath normalfont tiny scriptsize footnotesize small normalsize large"
    " centering raggedright raggedleft arraybackslash xspace strut relax ignorespaces"
    " unskip selectfont ul hfill scriptstyle morecmidrules",
    "[": "toprule midrule bottomrule addlinespace footnotemark",
    "*[{": "Xhline rowfont arrayrulecolor cline hhline cdashline noalign label caption footnote"
    " tablefootnote tnote cellcolor rowcolor color phantom hphantom vphantom hspace vspace",
    "*[[{": "cite citep citet parencite autocite",
    "[{{": "rule fontsize setlength",
    "{{{": "specialrule",
}
_WRAPPERS = {
    "*[{": "textbf textit textsc texttt textsf textrm emph underline uline hl mathbf mathrm mathit"
    " bm boxed fbox boldsymbol text mbox ensuremath makecell thead shortstack num tablenum"
    " rlap llap",
    "[{{": "textcolor colorbox rotatebox parbox raisebox scalebox href",
    "{{{": "multicolumn",
    "[{[{[{": "multirow",
}
_OTHERS = {
    "textsuperscript": ("{", "^%s"),
    "sym": ("{", "%s"),  # Stata's stars
    "numrange": ("[{{", "%(2)s–%(3)s"),
    **dict.fromkeys(("SI", "qty"), ("[{{", "%(2)s %(3)s")),
    "percent": ("", "%%"),
    "textless": ("", "<"),
    "textgreater": ("", ">"),
    "textminus": ("", "−"),
    "checkmark": ("", "✓"),
    "ding": ("{", lambda node: "✓" if node.latex_verbatim()[-3:-1] in ("51", "52") else "✗"),
    **dict.fromkeys(("dag", "dagger"), ("", "†")),
    **dict.fromkeys(("ddag", "ddagger"), ("", "‡")),
}
_OURS = {"sym", *" ".join(_SILENT.values()).split()}


def latex_table(
    path: Path, label: str, read: Callable[[Path], str]
) -> list[Callable[[], list[list[str]]]]:
    """For each tabular under this label, or without one in the file, a function for its cells."""
    text = _source(path, read)
    spans = list(_environments(text))
    tabulars = [span for span in spans if _TABULAR.fullmatch(span[0])]
    tabulars = [s for s in tabulars if not any(t[1] < s[1] < t[2] for t in tabulars)]
    if label:
        places = [m.start() for m in re.finditer(rf"\\label\s*\{{{re.escape(label)}\}}", text)]
        if len(places) != 1:
            raise InputError(f"{path.name} has \\label{{{label}}} {len(places)} times, not once")
        # Inner environments end first, so the first that holds a tabular is the nearest.
        around = [s for s in spans if s[1] <= places[0] < s[2] and s[0] != "document"]
        inside = ([t for t in tabulars if start <= t[1] < end] for _, start, end in around)
        tabulars = next(filter(None, inside), [])
    return [lambda span=span: _cells(text, *span) for span in tabulars]  # type: ignore[misc]


def _source(path: Path, read: Callable[[Path], str]) -> str:
    """The manuscript with the files that it includes, and without comments."""

    def printed(file: Path) -> str:
        return _UNPRINTED.sub(lambda found: found[1] or "", read(file))

    def included(found: re.Match[str]) -> str:
        name = path.parent / (found[1] or found[2]).strip()
        file = next(filter(os.path.isfile, (Path(f"{name}.tex"), name)), None)
        # One of TeX's own files is not here. If it matters, it shows in a cell.
        return f"{printed(file)} " if file else f"\\missing:{name.name}"

    def with_styles(found: re.Match[str]) -> str:
        files = (path.parent / f"{name.strip()}.sty" for name in found[1].split(","))
        return "".join(map(printed, filter(os.path.isfile, files)))

    text = _substituted(printed(path), lambda text: _INPUT.sub(included, text))
    return re.sub(r"\\usepackage(?:\[[^\]]*\])?\{([^{}]*)\}", with_styles, text)


def _substituted(text: str, step: Callable[[str], str]) -> str:
    for _ in range(12):
        if (changed := step(text)) == text:
            return text
        if len(text := changed) > _LONGEST:
            break
    raise InputError("its macros or included files lead back to themselves, or are too long")


def _environments(text: str) -> Iterator[tuple[str, int, int]]:
    """Each one's name, and where its content starts and ends."""
    starts: dict[str, list[int]] = {}
    for found in re.finditer(r"\\(begin|end)\s*\{([\w*]+)\}", text):
        if found[1] == "begin":
            starts.setdefault(found[2], []).append(found.end())
        elif starts.get(found[2]):
            yield found[2], starts[found[2]].pop(), found.start()


def _argument(text: str, start: int) -> tuple[str, int]:
    """The group in braces, or else the one token, and where it ends."""
    depth, first = 0, None
    for token in re.compile(r"\\[a-zA-Z]+|\\.|\S").finditer(text, start):
        first = first or token
        depth += (token[0] == "{") - (token[0] == "}")
        if depth <= 0:
            return text[first.end() : token.start()] if first[0] == "{" else first[0], token.end()
    raise InputError(f"a brace is not closed in {text[start : start + 40]!r}")


def _optional(text: str, start: int) -> tuple[str | None, int]:
    found = re.compile(r"\s*\[([^\]]*)\]").match(text, start)
    return (found[1], found.end()) if found else (None, start)


def _expanded(table: str, before: str) -> str:
    """With the author's own macros, as last defined `before` the table, put in."""
    macros: dict[str, re.Match[str]] = {}
    for found in _DEFINITION.finditer(before):
        is_known = found["name"] in macros and found["how"].startswith("provide")
        # A journal's style defines \small and \cite in terms that only TeX can follow.
        if not is_known and found["name"] not in _OURS:
            macros[found["name"]] = found

    def step(text: str) -> str:
        parts, done = [], 0
        for use in re.finditer(r"\\\\|\\([a-zA-Z]+)\s*", text):
            if use.start() < done or not (macro := macros.get(use[1])):
                continue
            values, end = [], use.end()
            if macro["default"] is not None:
                value, end = _optional(text, end)
                values.append(macro["default"] if value is None else value)
            while len(values) < int(macro["count"] or len(macro["marks"]) // 2):
                value, end = _argument(text, end)
                values.append(value)
            body = _argument(before, macro.end())[0]
            for position, value in enumerate(values, start=1):
                body = body.replace(f"#{position}", value)
            parts += [text[done : use.start()], re.sub(r"\\[a-zA-Z]+$", r"\g<0> ", body)]
            done = end
        return "".join([*parts, text[done:]])

    return _substituted(table, step)


def _cells(text: str, name: str, start: int, end: int) -> list[list[str]]:
    """A cell that spans several is the text of each, except to the right of the first column."""
    position = start
    for _ in range(1 + (name[-1] in "*xy" or name == "xltabular")):  # the width, and the columns
        position = _argument(text, _optional(text, position)[1])[1]
    rows: list[list[list[Any]]] = [[[]]]
    for node in _parsed(_RULE.sub("", _expanded(text[position:end], text[:start]))):
        if getattr(node, "macroname", "") in ("\\", "tabularnewline"):
            rows.append([[]])
        elif getattr(node, "specials_chars", "") == "&":
            rows[-1].append([])
        else:
            rows[-1][-1].append(node)
    cells: dict[tuple[int, int], str] = {}
    for i, row in enumerate(rows):
        j = 0
        for nodes in row:
            source = "".join(node.latex_verbatim() for node in nodes)
            wide, high = _span("multicolumn", source), _span("multirow", source)
            if shown := _text(nodes):
                for down in range(0, high, 1 if high > 0 else -1):
                    cells |= {(i + down, j + k): shown for k in range(wide if j else 1)}
            j += wide
    width = 1 + max((j for _, j in cells), default=0)
    return [[cells.get((i, j), "") for j in range(width)] for i in range(len(rows))]


def _span(macro: str, source: str) -> int:
    found = re.search(rf"\\{macro}\s*(?:\[\w\])?\s*\{{?\s*(-?[1-9]\d?)", source)
    return int(found[1]) if found else 1


def latex_text(source: str) -> str:
    return _text(_parsed(source))


def _parsed(source: str) -> list[Any]:
    # The empty group ends a last \\, which would look for an argument.
    walker = latexwalker.LatexWalker(source + "{}", _contexts()[0], tolerant_parsing=False)
    try:
        return list(walker.get_latex_nodes()[0])
    except (latexwalker.LatexWalkerError, RecursionError) as error:
        near = source[max(0, (getattr(error, "pos", 0) or 0) - 20) :][:50]
        cause = getattr(error, "msg", "too many braces")
        raise InputError(f"the LaTeX near {near!r} cannot be read: {cause}") from error


def _text(nodes: list[Any]) -> str:
    return " ".join(_contexts()[1].nodelist_to_text(nodes).split())


@cache
def _contexts() -> tuple[Any, Any]:
    """What pylatexenc needs to know of the packages that tables use: to parse, and to print."""
    macros: dict[str, tuple[str, Any]] = dict(_OTHERS)
    for arguments, names in _SILENT.items():
        macros |= dict.fromkeys(names.split(), (arguments, ""))
    for arguments, names in _WRAPPERS.items():
        macros |= dict.fromkeys(names.split(), (arguments, f"%({len(arguments)})s"))
    parsing = latexwalker.get_default_latex_context_db()
    specs = [macrospec.MacroSpec(name, arguments) for name, (arguments, _) in macros.items()]
    inner = [macrospec.EnvironmentSpec("tabular", "[{")]
    parsing.add_context_category("tables", specs, inner, prepend=True)
    printing = latex2text.get_default_latex_context_db()
    texts = [latex2text.MacroTextSpec(name, shown) for name, (_, shown) in macros.items()]
    printing.add_context_category("tables", texts, prepend=True)
    printing.set_unknown_macro_spec(latex2text.MacroTextSpec("", lambda n: f"\\{n.macroname}"))
    return parsing, latex2text.LatexNodes2Text(printing, math_mode="text")
