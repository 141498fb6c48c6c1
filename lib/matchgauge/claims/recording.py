"""Records beside claims: finding a claim's value, showing both together, and `record` itself.

A notebook calls `record` to show a result and store it. What a record is, and how one is read back,
is in `running.records`, which knows nothing of claims.
"""

from __future__ import annotations

import base64
import io
import sys
from collections.abc import Iterable
from contextlib import suppress
from html import escape
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import msgspec

from matchgauge.claims.files import Claim, Paper, check_name
from matchgauge.claims.verdicts import Comparison, compare
from matchgauge.display import Cell, readable
from matchgauge.errors import InputError
from matchgauge.formulas.extensions.printed import conversion, parse_numbers
from matchgauge.running.figures import content_of
from matchgauge.running.labels import slug, unit_in
from matchgauge.running.records import CAPTION, FORMAT, MIME_TYPE, Record, plain, table_fields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What follows a measure's name in the header of each of its numbers.
_ENDINGS = {
    "value": ("", "mean", "estimate"),
    "spread": ("sd", "std", "stdev", "stddev", "se", "sem", "stderr", "std error"),
    "low": ("low", "lower", "ci low", "ci lower", "conf low", "min"),
    "high": ("high", "upper", "ci high", "ci upper", "conf high", "max"),
}
FIGURE_DPI, _SCREEN_DPI = 200, 100


def locate(record: Record, claim: Claim) -> tuple[tuple[int, int], Any]:
    """Where a claim's value is, and the value: a list, if it prints several numbers."""
    row, columns = claim.row_labels, claim.column
    if isinstance(columns, str):
        names = [columns, *claim.other_columns]
        found = (_columns_for(record, claim, name) for name in names if record.kind == "table")
        columns = next(filter(None, found), ())
        if not columns and record.kind == "table" and claim.is_blank:
            return (-1, -1), None  # results often leave out what has no value
    cells = [record.at(row, column) for column in columns or ["".join(claim.column)]]
    values = [_in_printed_units(value, record, place, claim) for place, value in cells]
    return cells[0][0], values if values[1:] else values[0]


def _in_printed_units(value: Any, record: Record, place: tuple[int, int], claim: Claim) -> Any:
    """Convert a result where both sides name a unit: after the number, or in a label."""
    printed = parse_numbers(claim.published)
    if not printed or claim.scale != 1 or claim.is_strict:
        return value
    ours = parse_numbers(value) if isinstance(value, str) else None
    labels = [record.columns[place[1]], *record.rows[place[0]]] if record.kind == "table" else []
    unit = (ours and ours.unit) or unit_in([*labels, record.name])
    wanted = printed.unit or claim.label_unit or unit_in(["".join(claim.column), *claim.row_labels])
    if claim.needs_unit and not unit:
        raise InputError(
            "the paper's column mixes units, but the result names none. Have the code name it, as"
            ' in "time (s)", or give each cell\'s `scale` under `cells.PATTERN`'
        )
    if not (unit and wanted) or (factor := conversion(unit, wanted)) == 1:
        return value
    if ours and not ours.numbers[0].bound:
        value = [float(number.value) for number in ours.numbers]
    numbers = value if isinstance(value, list) else [value]
    converted = [each * factor if type(each) in (int, float) else each for each in numbers]
    return converted if converted[1:] else converted[0]


def _columns_for(record: Record, claim: Claim, column: str) -> tuple[str, ...]:
    """The column itself, or those that hold the numbers of 0.85 ± 0.02, such as f and f_sd."""

    def present(endings: Iterable[str]) -> list[str]:
        names = (" / ".join(filter(None, (column, ending))) for ending in endings)
        return [name for name in names if record.finder.places(claim.row_labels, name)]

    read = parse_numbers(claim.published)
    roles = read.roles if read and read.roles[1:] else ()
    parts = [present(_ENDINGS[role]) for role in roles]
    if not (parts and all(parts)):
        first = present(_ENDINGS["value"])[:1]
        if first and roles and (other := _akin(record, claim.row_labels, first[0])):
            raise InputError(
                f"the column {other!r} may hold the rest of {claim.published}. List each"
                f" number's column in `column`, or give `column = {first}` to check the first."
                " In a [[table]], that goes under `cells.PATTERN`"
            )
        return tuple(first)
    if several := next((names for names in parts if names[1:]), None):
        raise InputError(f"{several} could each be meant; list the numbers' columns in `column`")
    return tuple(names[0] for names in parts)


def _akin(record: Record, row: tuple[str, ...], column: str) -> str:
    """Another column that is named after this one, as f_error is after f or f_mean."""
    own = record.columns[record.finder.places(row, column)[0][1]]
    words = {*slug(own).split("-")} - {*_ENDINGS["value"]}
    return next((c for c in record.columns if c != own and words < {*slug(c).split("-")}), "")


def html_with_claims(
    record: Record, claims: Iterable[Claim], changed: bool, links: bool = False
) -> str:
    """A value or a table, with the published values beside ours; unmarked if `changed`."""
    claims_at: dict[tuple[int, ...], list[tuple[Claim, Comparison]]] = {}
    for claim in claims:
        if claim.value == record.name:
            # A claim that fits no cell is reported when the claims are judged.
            with suppress(InputError):
                place, value = locate(record, claim)
                comparison = compare(claim, value)
                claims_at.setdefault(place, []).append((claim, comparison))

    def mark(claim: Claim, agrees: bool) -> str:
        verdict = claim.verdict(agrees)
        sign = "≈" if verdict == "calibrated" else "✓" if agrees else "✗"
        kind = "" if verdict in ("reproduced", "contradicted") else f" ({verdict})"
        return "(other inputs)" if changed else f"{sign} {claim.rule_in_words}{kind}"

    def cell(value: Any, *place: int) -> Cell:
        own = claims_at.get(place, [])
        notes = {f"paper: {c.published or 'stated'} {mark(c, how.agrees)}": c for c, how in own}
        targets = {note: f"#{anchor('claim', c.id)}" for note, c in notes.items() if links}
        return Cell(own[0][1].shown if own else value, list(notes), targets)

    return record.html(cell if claims_at else None)


def anchor(*parts: object) -> str:
    """An id that is the same in an attribute and in a link, whatever the names hold."""
    return "/".join(quote(str(part), safe="") for part in parts)


def record(name: str, value: Any, *, caption: str = "", paper: Paper | None = None) -> None:
    """Show a value, table or figure in a notebook, and store it at full precision in the output.

    Parameters
    ----------
    name : str
        What a claims file calls it. It also names a file.
    value
        A number, a truth value, text or a (low, high) range; a dict, Series or DataFrame of
        those; or a matplotlib figure or axes, which this closes as `plt.show` does.
    caption : str, optional
    paper : Paper, optional
        Each cell that one of its claims addresses shows the published value and the rule too.

    Examples
    --------
    >>> record("precision", 650_000 / 900_000)  # doctest: +ELLIPSIS
    {'text/plain': 'precision: 0.7222', ...}
    """
    from IPython.display import display

    check_name(name)
    caption, metadata = str(caption or ""), {}
    if (figure := _figure_of(value)) is not None:
        if not figure.axes:
            raise InputError(f"The figure {name!r} is empty; record it before plt.show().")
        fields = {"kind": "figure", "data": content_of(figure)}
        shown = {"image/png": _png(figure), "text/plain": f"{name}: {caption or 'a figure'}"}
        metadata["image/png"] = {"width": round(figure.get_figwidth() * _SCREEN_DPI)}
    elif (table := table_fields(value)) is not None:
        fields, shown = table, {"text/plain": f"{name}: {caption or 'a table'}"}
    else:
        fields = {"kind": "value", "data": plain(value)}
        shown = {"text/plain": f"{name}: {readable(fields['data'])}"}
    recorded = Record(format=FORMAT, name=name, caption=caption, **fields)  # type: ignore[arg-type]
    if recorded.kind != "figure":
        claims = [claim for claim in paper.claims if claim.value == name] if paper else []
        changed = bool(paper and any(paper.is_changed(claim.notebook) for claim in claims))
        shown["text/html"] = html_with_claims(recorded, claims, changed)
    bundle = {**shown, MIME_TYPE: msgspec.to_builtins(recorded)}
    display(bundle, metadata=metadata, raw=True)
    if recorded.kind == "figure" and caption:  # Jupyter shows only one form of each output
        display({"text/html": f"<p>{escape(caption)}</p>"}, metadata={CAPTION: True}, raw=True)


def _figure_of(value: Any) -> Figure | None:
    """The matplotlib figure that the value is or belongs to, if any."""
    # If matplotlib is not loaded, the value cannot be one of its objects.
    if "matplotlib.artist" not in sys.modules:
        return None
    from matplotlib.artist import Artist

    return value.get_figure(root=True) if isinstance(value, Artist) else None


def _png(figure: Figure) -> str:
    """The figure as PNG in base64, without what would differ between equal runs."""
    import matplotlib.pyplot as plt

    image = io.BytesIO()
    # A figure without a layout engine may have labels outside its edges.
    crop = None if figure.get_layout_engine() else "tight"
    figure.savefig(
        image, format="png", dpi=FIGURE_DPI, bbox_inches=crop, metadata={"Software": None}
    )
    plt.close(figure)  # or the notebook would show it a second time
    return base64.b64encode(image.getvalue()).decode()
