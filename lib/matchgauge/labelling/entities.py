"""A sheet of records, on which each drawn record gets the other members of its entity.

linkage/sampled/resolution.py says what the column `entity` means. Until the reviewer is done with
a record, its own cell stays empty and every tick is an added row, so that no estimate counts it.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any

from matchgauge.errors import InputError, option
from matchgauge.labelling.fields import differences
from matchgauge.labelling.search import RecordSearch
from matchgauge.labelling.sheets import Row, Sheet
from matchgauge.linkage.inputs.fields import Versions, contradiction
from matchgauge.linkage.inputs.pairs import record_name
from matchgauge.linkage.sampled.entity_sheet import searched_name
from matchgauge.linkage.sampled.resolution import UNSURE
from matchgauge.tables.sheets import RECORDS, meaning
from matchgauge.tables.writing import AnyPath


class EntitySheet(Sheet):
    """A record is known by its key, which is its id in JSON."""

    def __init__(self, path: AnyPath, search: RecordSearch) -> None:
        super().__init__(path, RECORDS.answer)
        self.search = search
        self._key = cache(lambda row: json.dumps(search.id_of(row.fields)))
        if found := contradiction(self._both_versions()):
            raise InputError(
                f"{self.path.name} contradicts the records: {found}.\nGive {option('records')} "
                "those that the sheet was drawn from, each table under the name of its own source."
            )

    def _both_versions(self) -> Iterator[Versions]:
        """The fields of the drawn records, as the sheet has them and as the records do."""
        for row in filter(_is_drawn, self.rows.values()):
            id, cells = self.search.id_of(row.fields), row.fields
            name = record_name("", id) if isinstance(id, str) else record_name(*id)
            for header, text in self.search.all_fields(id).items():
                yield name, header, cells.get(header), text

    def _entities(self) -> dict[str, tuple[Row, list[Row]]]:
        """For each drawn record its own row, and all the rows of its entity."""
        named, drawn = defaultdict(list), dict[str, Row]()
        for row in self.rows.values():
            named[row.answer.removesuffix(UNSURE).rstrip()].append(row)
            if _is_drawn(row):
                drawn.setdefault(self._key(row), row)
        if not drawn:
            raise InputError(f"{self.path.name} has no drawn record. Draw it with sample_records.")
        return {
            key: (row, named[row.answer if _label(row) == "yes" else _name(key)])
            for key, row in drawn.items()
        }

    def view(self) -> dict[str, dict[str, Any]]:
        """Of each drawn record: whether it is resolved, and its sure and its unsure partners."""
        return {
            key: {
                "tab": row.tab,
                "number": row.number,
                "label": _label(row),
                "ticks": self._ticks(key, rows),
            }
            for key, (row, rows) in self._entities().items()
        }

    def next_step(self, path: str) -> str:
        return (
            f"Next, estimate with mg.evaluate_linkage(pairs, {path}, threshold=…) if you have "
            f"scored pairs, or with mg.estimate_clusters(clusters, {path}) if you have clusters."
        )

    def _ticks(self, key: str, rows: list[Row]) -> dict[str, str]:
        ticks = {self._key(row): "unsure" if row.answer.endswith(UNSURE) else "yes" for row in rows}
        return {other: tick for other, tick in ticks.items() if other != key}

    def find(
        self, key: str, ticks: dict[str, str], skip: Sequence[str], size: int, text: str = ""
    ) -> dict[str, Any]:
        """Candidates for a drawn record's entity or for a text, and the fields of all concerned.

        A field comes in pieces, which are marked where it differs from that of the drawn record.
        """
        search, members = self.search, [key, *(k for k in ticks if ticks[k] == "yes")]
        skipped = map(json.loads, [key, *ticks, *skip])
        if text:
            found = search.find(text, size, skipped)
        else:
            found = search.similar(map(json.loads, members), size, skipped)
        offered, drawn = list(map(json.dumps, found)), search.record(json.loads(key))
        records = {
            each: [
                differences(drawn[field] or value, value)[1]
                for field, value in search.record(json.loads(each)).items()
            ]
            for each in [key, *ticks, *offered]
        }
        return {
            "offered": offered,
            "records": records,
            "fields": list(drawn),
            "hidden": search.hidden,
        }

    def answer(self, key: str, label: str, ticks: dict[str, str], seen: dict[str, Any]) -> None:
        """Save all that is said of one drawn record, over nothing but what was `seen` of it."""

        def change() -> Iterator[Row]:
            if not (now := self.view().get(key)):
                raise InputError("The row was changed or removed meanwhile.")
            if now["label"] not in ("", seen["label"]) or now["ticks"].keys() - seen["ticks"]:
                raise InputError(f"Row {now['number']} was answered meanwhile; that stays.")
            return self._rewritten(key, label, ticks)

        self.save(change)

    def _rewritten(self, key: str, label: str, ticks: dict[str, str]) -> Iterator[Row]:
        """The rows that change. Of two for one place, the later counts."""
        entities, name, homes = self._entities(), _name(key), {}
        drawn, old = entities[key]
        members = {key, *(k for k in ticks if ticks[k] == "yes")} if label == "yes" else set()
        # A record has one entity, so any that holds one of our members joins ours.
        for other, (row, rows) in entities.items():
            if any(self._key(r) in members and r.answer == row.answer for r in [row, *rows]):
                if _label(row) == "yes" and drawn not in rows:
                    ticks = self._ticks(key, rows) | ticks
                old = old + rows
                if ticks.get(other) == "yes":
                    homes[other] = row
        for row in old:
            if _is_drawn(row):
                yield row.answered("")
            else:
                homes.setdefault(self._key(row), row)  # which keeps any notes on it
                yield row._replace(cells=("",) * len(row.cells))
        yield drawn.answered({"yes": name, "unsure": UNSURE, "": ""}[label])
        free = (number for number in count(drawn.number) if (drawn.tab, number) not in self.rows)
        for member, tick in ticks.items():
            row = homes.get(member) or self._added(member, drawn, next(free))
            yield row.answered(name + UNSURE if tick == "unsure" else name)

    def _added(self, key: str, drawn: Row, number: int) -> Row:
        """A new row. Its fields are only for people to read, so they need not be exact."""
        id, codec = json.loads(key), self.file.encoding or "utf-8"
        cells = {}
        for header, text in self.search.record(id).items():
            printable = "".join(each if each.isprintable() else " " for each in text).strip()
            cells[header] = printable.encode(codec, "replace").decode(codec)
        cells |= self.search.id_cells(id) | {"draw": ""}
        return drawn._replace(number=number, cells=tuple(cells.get(h, "") for h in drawn.headers))


def _is_drawn(row: Row) -> bool:
    return bool(RECORDS.read(row.fields.get("draw", "")))


def _label(row: Row) -> str:
    """Whether a drawn record is resolved: yes, unsure or not yet."""
    if row.answer.endswith(UNSURE) or meaning(row.answer) == "unsure":
        return "unsure"
    return row.answer and "yes"


def _name(key: str) -> str:
    return searched_name(json.loads(key))
