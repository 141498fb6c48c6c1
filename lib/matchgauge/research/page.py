"""Filling the page templates. Whatever is not marked safe there is shown as typed."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from matchgauge.research.notebook_html import CODE_STYLE, anchor
from matchgauge.research.provenance import Provenance, versions

_TEMPLATES = Environment(
    loader=PackageLoader("matchgauge.research"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, title: str, provenance: list[Provenance], **content: Any) -> bytes:
    page = _TEMPLATES.get_template(template).render(
        title=title,
        provenance=provenance,
        versions=versions(),
        code_style=CODE_STYLE.get_token_style_defs(".code"),
        anchor=anchor,
        **content,
    )
    return page.encode()
