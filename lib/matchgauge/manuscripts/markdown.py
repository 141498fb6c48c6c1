"""A Markdown, Quarto or R Markdown manuscript. It is plain where no code fills it in."""

import re
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin

from matchgauge.manuscripts.latex import latex_text
from matchgauge.manuscripts.model import (
    REFERENCES,
    Entry,
    Manuscript,
    Place,
    Role,
    Table,
    Word,
    not_plain,
)
from matchgauge.tables.formats.toml_files import read_text

# A chunk, code in a line, a shortcode, or text that only some formats print.
_CODE = re.compile(r"```+ *\{[^}.]*\}|`(?:r|\{\w+\}) [^`]*`|\{\{.*?\}\}|\.content-(hidden|visible)")
_CAPTION = re.compile(r"(?:[Tt]able)?: ")
_UNPRINTED = re.compile(r"\[[\^@][^\]]*\]|\{[#.][^}]*\}")  # a footnote, a citation, attributes
_TAGS = {"<sup>": "^", "<sub>": "_", "<br>": " ", "<br/>": " ", "<br />": " "}


def read_markdown(path: Path) -> Manuscript:
    """Tables are pipe tables. A mark is the heading above one, or an {#id} in its caption."""
    text = re.sub(r"(?s)<!--.*?-->", lambda found: "\n" * found[0].count("\n"), read_text(path))
    lines = re.split(r"\r\n?|\n", text)

    def refusal(start: int, end: int) -> str:
        for n in range(start, end):
            if found := _CODE.search(lines[n]):
                return not_plain(Place(path, n + 1), found[0])
        return ""

    words: list[Word] = []
    tables, heading = [], ""
    role: Role = "text"
    captions: set[Any] = set()
    parser = MarkdownIt().enable("table").use(dollarmath_plugin)
    for block in SyntaxTreeNode(parser.parse(text)).walk():
        if block.type == "table":
            grid = [
                [Entry(_words(cell, Place(path, row.map[0] + 1), "table")) for cell in row.children]
                for row in block.walk()
                if row.type == "tr" and row.map
            ]
            own = [word for row in grid for entry in row for word in entry.words]
            words += own
            # As in Pandoc, a caption between two tables is that of the first, unless it has one.
            near = (block.previous_sibling, block.next_sibling)
            free = [n for n in near if n and n not in captions and _CAPTION.match(_source(n))][:1]
            captions.update(free)
            ids = re.findall(r"\{#([^\s}]+)", " ".join([*map(_source, free), heading]))
            marks = [*ids, *filter(None, [_UNPRINTED.sub("", heading).strip()])]
            start, end = block.map or (0, 0)
            name = marks[0] if marks else path.name
            place = Place(path, start + 1)
            tables.append(Table(name, place, own, grid, marks, 1, refusal=refusal(start, end)))
        elif block.type in ("heading", "paragraph", "fence", "math_block") and block.map:
            if block.type == "heading":
                heading = _source(block)
                is_list = REFERENCES.fullmatch(_UNPRINTED.sub("", heading).strip())
                role = "references" if is_list else "text"
            words += _words(block, Place(path, block.map[0] + 1), role)
    return Manuscript(path, [path], words, tables, refusal=refusal(0, len(lines)))


def _source(block: Any) -> str:
    return "".join(child.content for child in block.children if child.type == "inline")


def _words(block: Any, start: Place, role: Role) -> list[Word]:
    text = ""
    for part in block.walk():
        if part.type.startswith("math"):
            text += latex_text(part.content)
        elif part.type == "html_inline":
            text += _TAGS.get(part.content, "")
        elif part.type in ("softbreak", "hardbreak", "fence"):
            text += f"\n{part.content}"
        elif part.type in ("text", "code_inline"):
            text += part.content
    return [
        Word(word, start._replace(line=start.line + n), role)
        for n, line in enumerate(text.split("\n"))
        for word in _UNPRINTED.sub("", line).split()
    ]
