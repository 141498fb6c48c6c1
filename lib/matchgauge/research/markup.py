"""A notebook's Markdown, LaTeX and HTML as markup that loads nothing and runs nothing."""

import base64
import mimetypes
import os
import re
from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import tostring

import nh3
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

ImageSource = Callable[[str], str | None]

_MATH_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "msub"),
    *("msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd", "mstyle"),
    *("mpadded", "mphantom", "menclose"),
}
_MATH_ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "stretchy", "fence", "form"),
    *("separator", "accent", "width", "linethickness", "lspace", "rspace", "minsize", "maxsize"),
    *("movablelimits", "columnalign"),
}
_ATTRIBUTES = nh3.ALLOWED_ATTRIBUTES | dict.fromkeys(_MATH_TAGS, _MATH_ATTRIBUTES)
_MISSING_IMAGE = re.compile(r'<img(?![^>]* src=")[^>]*>')
_SPACED_FORMULA = re.compile(r"\$(?![\d$])([^$\n]*[\\=^_][^$\n]*)(?<!\\)\$(?!\d)")
# What latex2mathml lacks, in terms of what it has.
_LATEX_STAND_INS = {
    r"\{aligned\}": "{align*}",
    r"\\begin\{eqnarray\*?\}": r"\\begin{array}{rcl}",
    r"\\end\{eqnarray\*?\}": r"\\end{array}",
    r"\\label\{[^}]*\}|\\nonumber\b": "",
    r"\\tag\{": r"\\qquad\\tag{",
}


def markdown_html(text: str, image_source: ImageSource, heading_shift: int = 0) -> str:
    """Render Markdown with its formulas as MathML, which browsers draw without a script."""
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + heading_shift)}"
    return inert_html(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}), image_source)


def inert_html(html: str, image_source: ImageSource) -> str:
    """Remove scripts and styles, embed images, and unlink whatever would not travel."""

    def portable(tag: str, attribute: str, value: str) -> str | None:
        if attribute == "src":
            return value if value.startswith("data:image/") else image_source(value)
        if attribute == "href":
            return value if value.startswith(("https://", "http://", "mailto:")) else None
        return value

    cleaned = nh3.clean(
        html,
        tags=nh3.ALLOWED_TAGS | _MATH_TAGS | {"tfoot"},
        attributes=_ATTRIBUTES,
        attribute_filter=portable,
        url_schemes={"https", "http", "mailto", "data", "attachment"},
    )
    return _MISSING_IMAGE.sub("[image not included]", cleaned)


def images_in(folder: Path, attachments: Mapping[str, Mapping[str, str]]) -> ImageSource:
    """Find a cell's images among its attachments or beside the notebook."""

    def source(address: str) -> str | None:
        name = unquote(address)
        for kind, encoded in attachments.get(name.removeprefix("attachment:"), {}).items():
            return f"data:{kind};base64,{encoded}"
        kind = mimetypes.guess_type(name)[0] or ""
        if kind.startswith("image/") and os.path.isfile(folder / name):  # noqa: PTH113
            return data_address(kind, (folder / name).read_bytes())
        return None

    return source


def data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _mathml(latex: str, options: Mapping[str, Any]) -> str:
    for pattern, replacement in _LATEX_STAND_INS.items():
        latex = re.sub(pattern, replacement, latex)
    try:
        formula = convert_to_element(
            latex, display="block" if options["display_mode"] else "inline"
        )
    except Exception:  # its errors share no narrower base class
        return f"<code>{escape(latex)}</code>"
    # Its own `convert` also unescapes the < in \text{a<b}; only its character codes need that.
    mathml = tostring(formula, encoding="unicode").replace("&amp;#x", "&#x")
    # TeX sets a bare bar tight, as in |A|; as an operator a browser would space it out.
    return mathml.replace('<mo stretchy="false">&#x0007C;</mo>', "<mi>|</mi>")


def _spaced_formula(state: StateInline, silent: bool) -> bool:
    """Jupyter allows spaces inside the dollar signs. So do we, if it is plainly a formula."""
    found = _SPACED_FORMULA.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            state.push("math_inline", "math", 0).content = found[1]
        state.pos = found.end()
    return bool(found)


# As in Pandoc, a dollar sign beside a space or digit is money: "$5 and $6" is no formula.
_MARKDOWN = (
    MarkdownIt("commonmark")
    .enable(["table", "strikethrough"])
    .use(
        dollarmath_plugin,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
        renderer=_mathml,
    )
    .use(amsmath_plugin, renderer=lambda latex: _mathml(latex, {"display_mode": True}))
)
_MARKDOWN.inline.ruler.after("math_inline", "spaced_formula", _spaced_formula)
