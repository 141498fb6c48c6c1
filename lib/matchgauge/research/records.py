"""What a notebook records: a result shown in a cell's output, and stored there in full."""

from __future__ import annotations

import base64
import io
import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from html import escape
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

import msgspec

from matchgauge.display import Cell, html_table, readable
from matchgauge.errors import InputError
from matchgauge.formulas.extensions.printed import parse_numbers
from matchgauge.research.claims import Claim, Paper, check_name
from matchgauge.research.figures import content_of
from matchgauge.research.labels import Finder, is_numbered, label_columns, slug
from matchgauge.research.verdicts import BLANKS, Comparison, compare

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MIME_TYPE = "application/vnd.matchgauge.record+json"
FORMAT = 2  # it adds legends, limits and other marks to the figures of format 1
MAX_ROWS = 200
# What follows a measure's name in the header of each of its numbers.
_ENDINGS = {
    "value": ("", "mean", "estimate"),
    "spread": ("sd", "std", "stdev", "stddev", "se", "sem", "stderr", "std error"),
    "low": ("low", "lower", "ci low", "ci lower", "conf low", "min"),
    "high": ("high", "upper", "ci high", "ci upper", "conf high", "max"),
}
FIGURE_DPI, _SCREEN_DPI = 200, 100
_Compared = tuple[Claim, Comparison]


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    """A value, a table or a figure. NaN is stored as None, and infinity as "inf" or "-inf"."""

    format: int
    name: str
    kind: Literal["value", "table", "figure"]
    caption: str = ""
    data: Any  # the value, the table's cells row by row, or the numbers behind the figure
    row_titles: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    columns: tuple[str, ...] = ()

    @cached_property
    def _finder(self) -> Finder:
        # Where a frame's index only numbers its rows, its first columns label them as well.
        starts = [[*row, *map(str, self.data[i][:2])] for i, row in enumerate(self.rows)]
        is_unnamed = is_numbered("".join(self.row_titles), starts)
        texts = [[*map(str, row)] for row in self.data if is_unnamed]
        count = label_columns(texts)
        return Finder(self.rows, self.columns, [tuple(row[:count]) for row in texts])

    def locate(self, claim: Claim) -> tuple[tuple[int, int], Any]:
        """Where a claim's value is, and the value: a list, if it prints several numbers."""
        row, columns = claim.row_labels, claim.column
        if isinstance(columns, str):
            names = [columns, *claim.other_columns]
            found = (self._columns_for(claim, name) for name in names if self.kind == "table")
            columns = next(filter(None, found), ())
            if not columns and self.kind == "table" and claim.published.casefold() in BLANKS:
                return (-1, -1), None  # results often leave out what has no value
        cells = [self.at(row, column) for column in columns or ["".join(claim.column)]]
        return cells[0] if len(cells) == 1 else (cells[0][0], [value for _, value in cells])

    def _columns_for(self, claim: Claim, column: str) -> tuple[str, ...]:
        """The column itself, or those that hold the numbers of 0.85 ± 0.02, such as f and f_sd."""

        def present(endings: Iterable[str]) -> list[str]:
            names = (" / ".join(filter(None, (column, ending))) for ending in endings)
            return [name for name in names if self._finder.places(claim.row_labels, name)]

        read = parse_numbers(claim.published)
        roles = read.roles if read and read.roles[1:] else ()
        parts = [present(_ENDINGS[role]) for role in roles]
        if not (parts and all(parts)):
            first = present(_ENDINGS["value"])[:1]
            if first and roles and (other := self._akin(claim.row_labels, first[0])):
                raise InputError(
                    f"the column {other!r} may hold the rest of {claim.published}. List each"
                    f" number's column in `column`, or give `column = {first}` to check the first."
                    " In a [[table]], that goes under `cells.PATTERN`"
                )
            return tuple(first)
        if several := next((names for names in parts if names[1:]), None):
            raise InputError(
                f"{several} could each be meant; list the numbers' columns in `column`"
            )
        return tuple(names[0] for names in parts)

    def _akin(self, row: tuple[str, ...], column: str) -> str:
        """Another column that is named after this one, as f_error is after f or f_mean."""
        own = self.columns[self._finder.places(row, column)[0][1]]
        words = {*slug(own).split("-")} - {*_ENDINGS["value"]}
        return next((c for c in self.columns if c != own and words < {*slug(c).split("-")}), "")

    def at(self, row: tuple[str, ...], column: str) -> tuple[tuple[int, int], Any]:
        """The place and the value under these labels. An only row or column needs no label."""
        if self.kind == "figure":
            raise InputError(f"{self.name!r} is a figure; name it under `figure`, not `value`")
        if self.kind == "value":
            if any(row) or column:
                raise InputError(f"{self.name!r} is a single value, so it has no row or column")
            return (0, 0), self.data
        if len(places := self._finder.places(row, column)) != 1:
            raise InputError(f"table {self.name!r} {self._finder.fault(row, column)}")
        [(i, j)] = places
        return (i, j), self.data[i][j]

    def variations(self) -> list[tuple[str, bool]]:
        """Of a sensitivity table, each row's label and whether the finding holds there."""
        if "holds" not in self.columns:
            raise InputError(f"{self.name!r} is not a table with a column `holds`")
        cells = [row[self.columns.index("holds")] for row in self.data]
        rows = zip(map(", ".join, self.rows), cells, strict=True)
        judged = [(label, cell) for label, cell in rows if not isinstance(cell, str)]
        if not judged or not all(isinstance(cell, bool) for _, cell in judged):
            raise InputError(
                f"the column `holds` of {self.name!r} needs True or False, with text only in rows"
                " that the finding leaves out"
            )
        return judged

    def html(self, claims: Iterable[Claim] = (), changed: bool = False, links: bool = False) -> str:
        """A value or a table, with the published values beside ours; unmarked if `changed`."""
        claims_at: defaultdict[tuple[int, ...], list[_Compared]] = defaultdict(list)
        for claim in claims:
            if claim.value == self.name:
                # A claim that fits no cell is reported when the claims are judged.
                with suppress(InputError):
                    place, value = self.locate(claim)
                    claims_at[place].append((claim, compare(claim, value)))

        def cell(value: Any, *place: int) -> Cell:
            return _beside_the_paper(value, claims_at[place], changed, links)

        if self.kind == "value":
            if isinstance(self.data, str) and not self.caption and not claims_at:
                return f"<p>{escape(self.data)}</p>"
            return html_table([[self.caption or self.name, cell(self.data, 0, 0)]])
        rows = [
            [*labels, *(cell(value, i, j) for j, value in enumerate(row))]
            for i, (labels, row) in enumerate(zip(self.rows[:MAX_ROWS], self.data, strict=False))
        ]
        header = () if self.columns == ("value",) else (*self.row_titles, *self.columns)
        table = html_table(rows, header, labels=len(self.row_titles), caption=self.caption)
        if len(self.rows) > MAX_ROWS:
            table += f"\n<p>The first {MAX_ROWS} of {len(self.rows):,} rows.</p>"
        return table


def _beside_the_paper(value: Any, claims: list[_Compared], changed: bool, links: bool) -> Cell:
    def mark(claim: Claim, agrees: bool) -> str:
        verdict = claim.verdict(agrees)
        sign = "≈" if verdict == "calibrated" else "✓" if agrees else "✗"
        kind = "" if verdict in ("reproduced", "contradicted") else f" ({verdict})"
        return "(other inputs)" if changed else f"{sign} {claim.rule_in_words}{kind}"

    notes = {f"paper: {c.published or 'stated'} {mark(c, how.agrees)}": c for c, how in claims}
    targets = {note: f"#{anchor('claim', claim.id)}" for note, claim in notes.items() if links}
    shown = claims[0][1].shown if claims and not changed else value
    return Cell(shown, list(notes), targets)


def anchor(*parts: object) -> str:
    """An id that is the same in an attribute and in a link, whatever the names hold."""
    return "/".join(quote(str(part), safe="") for part in parts)


def record_in(output: Mapping[str, Any]) -> Record | None:
    """The record that a notebook cell's output carries, if any."""
    payload = output.get("data", {}).get(MIME_TYPE)
    try:
        recorded = None if payload is None else msgspec.convert(payload, Record)
    except msgspec.ValidationError as error:
        raise InputError(f"a record is damaged ({error})") from error
    if recorded and not 1 <= recorded.format <= FORMAT:
        raise InputError(f"{recorded.name!r} has format {recorded.format}; upgrade matchgauge")
    return recorded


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
        shown["text/html"] = recorded.html(claims, changed)
    bundle = {**shown, MIME_TYPE: msgspec.to_builtins(recorded)}
    display(bundle, metadata=metadata, raw=True)


def _figure_of(value: Any) -> Figure | None:
    # If matplotlib is not loaded, the value cannot be one of its objects.
    if "matplotlib.artist" not in sys.modules:
        return None
    from matplotlib.artist import Artist

    return value.get_figure(root=True) if isinstance(value, Artist) else None


def _png(figure: Figure) -> str:
    import matplotlib.pyplot as plt

    image = io.BytesIO()
    # A figure without a layout engine may have labels outside its edges.
    crop = None if figure.get_layout_engine() else "tight"
    figure.savefig(
        image, format="png", dpi=FIGURE_DPI, bbox_inches=crop, metadata={"Software": None}
    )
    plt.close(figure)  # or the notebook would show it a second time
    return base64.b64encode(image.getvalue()).decode()


def table_fields(value: Any) -> dict[str, Any] | None:
    if isinstance(value, Mapping):
        labels, titles, columns = list(value), [""], ["value"]
        cells: Any = [[cell] for cell in value.values()]
    elif hasattr(value, "iloc"):
        frame = value.to_frame("value") if value.ndim == 1 else value
        labels, titles, columns = list(frame.index), frame.index.names, frame.columns
        cells = frame.itertuples(index=False, name=None)
    else:
        return None
    rows = tuple(map(_labels, labels))
    return {
        "kind": "table",
        "rows": rows,
        "row_titles": tuple("" if title is None else str(title) for title in titles),
        "columns": tuple(" / ".join(_labels(column)) for column in columns),
        "data": [[plain(cell) for cell in row] for row in cells],
    }


def _labels(label: Any) -> tuple[str, ...]:
    return tuple(map(str, label if isinstance(label, tuple) else (label,)))


def plain(value: Any) -> Any:
    """The value in JSON's own types."""
    if hasattr(value, "isoformat"):
        return str(value)
    if getattr(value, "dtype", None) == "float32":  # widened as it is, 0.675 would be 0.67500001
        value = value.astype(str).astype(float)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real | Decimal):
        number = float(value)
        return number if math.isfinite(number) else None if math.isnan(number) else str(number)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if (pandas := sys.modules.get("pandas")) and value is pandas.NA:
        return None
    raise InputError(
        f"Cannot record a {type(value).__name__} as a value or a table's cell; give a number,"
        " a truth value, text or a list of those."
    )
