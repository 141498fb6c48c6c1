"""A sheet of pairs or of placenames, on which each row gets a label."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from typing import Any

from matchgauge.errors import InputError
from matchgauge.labelling.fields import chosen_fields, shown
from matchgauge.labelling.places import PlaceSearch
from matchgauge.labelling.sheets import Row, Sheet
from matchgauge.tables.reading import Source
from matchgauge.tables.sheets import PAIRS, PLACENAMES, meaning
from matchgauge.tables.writing import AnyPath

_WRITTEN = {"yes": "1", "no": "0", "unsure": "?"}


class LabelSheet(Sheet):
    """Rows are known by keys that come from their content, and so survive a sort."""

    def __init__(
        self, path: AnyPath, fields: str | Sequence[str] | None = None, gazetteer: Source = None
    ) -> None:
        super().__init__(path, "label")
        self._fields, self._identifying = fields, set[str]()
        self.search = PlaceSearch(gazetteer)
        self.find = self.search.find
        self._shown = cache(self._describe)  # most rows stay as they are from answer to answer

    def keyed(self) -> dict[str, Row]:
        rows = {row: row.fields for row in self.rows.values()}
        # Notes that are added later, in a new or empty column, do not make a row another one.
        filled = {header for fields in rows.values() for header, text in fields.items() if text}
        if not self._identifying or self._identifying - filled:
            self._identifying = filled
        # A sheet that we drew names each pair, in a way that outlasts 007 becoming 7.
        draws = {fields.get("draw", "") for fields in rows.values()} - {""}
        identifying = {"draw"} if len(draws) == len(rows) else self._identifying
        keyed = {}
        repeats: Counter[str] = Counter()
        for row, fields in rows.items():
            identity = sorted(field for field in fields.items() if field[0] in identifying)
            digest = sha256(repr(identity).encode()).hexdigest()[:20]
            repeats[digest] += 1
            keyed[f"{digest}-{repeats[digest]}"] = row
        return keyed

    def view(self) -> dict[str, dict[str, Any]]:
        """What the page needs of each row. Its label is yes, no, unsure, other text or empty."""
        return {
            key: self._shown(row) | {"label": meaning(row.answer)}
            for key, row in self.keyed().items()
        }

    def next_step(self, path: str) -> str:
        """What to do when every row has its label. `path` is as it would be typed."""
        cells = [row.fields.get("draw", "") for row in self.rows.values()]
        if picks := {draw["pick"] for draw in map(PLACENAMES.read, cells) if draw}:
            step = f"link the list with mg.link_placenames(matches, {path})"
            if "sample" in picks:
                step = f"estimate the precision with matches.estimate(labels={path}), or {step}"
            return f"Next, {step}. If there are earlier sheets, give a list of them all."
        if not cells:
            return "It has no rows. If it is a recheck, none is due: estimate with all the sheets."
        if not (draws := [draw for draw in map(PAIRS.read, cells) if draw]):
            return (
                f"Next, estimate with mg.estimate_linkage(pairs, {path}, threshold=…). If these "
                "are a random sample of the pairs, add sample='pairs'."
            )
        rounds = {int(draw["round"] or 1) for draw in draws}
        given, step = path, f"mg.estimate_linkage(pairs, {path})"
        if len(rounds) < max(rounds):
            given = "sheets"
            step = (
                f"mg.estimate_linkage(pairs, sheets), where sheets lists {path} and all before it"
            )
        draw = f"mg.sample_pairs(pairs, labels={given}, "
        if any(each["again"] for each in draws):
            more = (
                f"If labels are still due another look, draw them with {draw}recheck=True, out=…)."
            )
        else:
            more = (
                f"To narrow its intervals, draw more with {draw}out=…). At the end, draw with "
                "recheck=True for a second look."
            )
        return f"Next, estimate with {step}. {more}"

    def _describe(self, row: Row) -> dict[str, Any]:
        offer, cells = self.search.offered(row.fields)
        chosen, hidden = chosen_fields(list(cells), self._fields)
        lines = shown(cells, chosen)
        return {"tab": row.tab, "number": row.number, "lines": lines, "hidden": hidden, **offer}

    def answer(self, key: str, label: str, seen: str = "") -> None:
        """Save a label, or clear it, over no label but the one that was `seen`."""

        def change() -> list[Row]:
            if not (row := self.keyed().get(key)):
                raise InputError("The row was changed or removed meanwhile.")
            if (given := meaning(row.answer)) not in ("", seen, label):
                raise InputError(f"Row {row.number} was labelled {given!r} meanwhile; that stays.")
            return [] if given == label else [row.answered(_WRITTEN.get(label, label))]

        self.save(change)
