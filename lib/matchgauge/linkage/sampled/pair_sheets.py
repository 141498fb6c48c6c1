"""Sheets of pairs to check, labels from them or from elsewhere, and second looks at those."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from matchgauge.errors import InputError, option
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.fields import Fields
from matchgauge.linkage.inputs.pairs import SIDES
from matchgauge.linkage.inputs.records import holds_answers
from matchgauge.linkage.inputs.truth import reused_id
from matchgauge.linkage.sampled.strata import Candidates, Design, PairStrata
from matchgauge.tables import sheets
from matchgauge.tables.ids import check_unmatched, select_ids
from matchgauge.tables.sheets import Row
from matchgauge.tables.table import Column, Header, Table, plain

if TYPE_CHECKING:
    import pandas as pd

ANSWERS = ("right", "wrong", "unsure", "unchecked")
_MOST_LOOKS = 3
_SPLINK_LABEL = "clerical_match_score"
_LABELS = ("label", _SPLINK_LABEL)
_ANSWER_TO = {"": "unchecked", "yes": "right", "no": "wrong", "unsure": "unsure"}
_UNUSUAL_HEADERS = {"left_id": "id_l", "right_id": "id_r"}


@dataclass(frozen=True)
class Looks:
    """All answers for one pair, each with the round of its recheck, or 0 for the first look.

    A copy of a row is no further look, unless it has another answer.
    """

    seen: frozenset[tuple[int, str]] = frozenset()

    @cached_property
    def answers(self) -> list[str]:
        return [answer for _, answer in self.seen if answer != "unchecked"]

    @cached_property
    def lead(self) -> int:
        """By how many the yeses outnumber the noes."""
        return self.answers.count("right") - self.answers.count("wrong")

    @cached_property
    def answer(self) -> str:
        if self.lead:
            return "right" if self.lead > 0 else "wrong"
        return "unsure" if self.answers else "unchecked"

    @cached_property
    def rounds(self) -> set[int]:
        """Those in which it got an answer."""
        return {number for number, answer in self.seen if answer != "unchecked"}

    @cached_property
    def is_waiting(self) -> bool:
        """Whether it is on a sheet on which it has no answer yet."""
        return any(number not in self.rounds for number, _ in self.seen)

    def is_due(self, is_accepted: bool) -> bool:
        """A label stands if it agrees with the linker, or was given twice, or after three looks."""
        agrees = self.lead == (1 if is_accepted else -1)
        return 0 < len(self.answers) < _MOST_LOOKS and not agrees and abs(self.lead) < 2


_NO_LOOKS = Looks()


@cache  # few differ, so that a million labels share a handful
def _with_look(looks: Looks, number: int, answer: str) -> Looks:
    return Looks(looks.seen | {(number, answer)})


@dataclass
class PairLabels:
    """What all the sheets say. A pair is known by its code, or else by its ids."""

    looks: dict[Any, Looks] = field(default_factory=dict)
    draws: dict[tuple[Design, str], str] = field(default_factory=dict)  # the sheet of each
    designs: set[Design] = field(default_factory=set)  # of those that are no rechecks
    rounds: set[int] = field(default_factory=set)  # a sheet of 0.2.0 has the round 0
    drawn: list[tuple[int, Row, list[str]]] = field(default_factory=list)  # code, row and its ids
    rows: list[Row] = field(default_factory=list)
    foreign: str | None = None  # a table with labels that we did not draw

    def add(
        self, candidates: Candidates, tabs: list[Table], stems: Sequence[str], label: str | None
    ) -> None:
        """Take in one sheet."""
        for table in sheets.sheet_tabs(tabs, [label] if label else _LABELS):
            column = table.role("label", _LABELS, label)
            rows = sheets.read_rows(table, sheets.PAIRS, column)
            keys = _key_columns(candidates, table, stems)
            table.one_role_each(keys | {"label": column})
            answers = {row.answer: _answer(row) for row in rows}
            self.rows += rows
            for row in rows:
                if row.draw:
                    ids = [row.cells[keys[f"{side}_id"].name] for side in SIDES]
                    self._add_drawn(row, row.draw, ids, answers[row.answer])
            if any(row.answer and not row.draw for row in rows):
                self.foreign = table.name
                for code, *ids, text in _with_codes(candidates, table, keys, column):
                    self.note(code or tuple(sorted(ids)), 0, answers[text])

    def _add_drawn(self, row: Row, draw: re.Match[str], ids: list[str], answer: str) -> None:
        code, number = int(draw["code"], 16), int(draw["round"] or 0)
        design = Design(float(draw["threshold"]), float(draw["floor"]) if draw["floor"] else None)
        self.draws[design, draw["fingerprint"]] = row.table.name
        if not draw["again"]:
            self.designs.add(design)
        self.rounds.add(number)
        self.drawn.append((code, row, ids))
        self.note(code, number if draw["again"] else 0, answer)

    @property
    def last_round(self) -> int:
        return max(self.rounds, default=0)

    def note(self, key: Any, number: int, answer: str) -> None:
        """Take in one look at a pair, from the recheck of this round or else with the number 0."""
        self.looks[key] = _with_look(self.looks.get(key, _NO_LOOKS), number, answer)

    def doubt_skipped(self) -> None:
        """Count a first look as unsure if it was skipped."""
        for row in sheets.skipped([row for _, row, _ in self.drawn]):
            assert row.draw
            code = int(row.draw["code"], 16)
            if not row.draw["again"] and 0 not in self.looks[code].rounds:
                self.note(code, 0, "unsure")

    def deleted(self) -> int:
        """How many first looks are on no sheet, although a row after them has an answer."""
        return sheets.deleted([r for _, r, _ in self.drawn if r.draw and not r.draw["again"]])

    def agreement(self) -> tuple[int, int]:
        """How many pairs a recheck gave a second yes or no, and for how many all looks agreed."""
        twice = [
            sure
            for looks in self.looks.values()
            if any(looks.rounds) and len(sure := [a for a in looks.answers if a != "unsure"]) > 1
        ]
        return len(twice), sum(len(set(sure)) == 1 for sure in twice)

    def slip_rate(self) -> float:
        """The pairs on which the looks differed, as a share of the first and second looks."""
        twice, agreed = self.agreement()
        return (twice - agreed) / (
            sum(bool(each.answers) for each in self.looks.values()) + twice or 1
        )

    def to_recheck(self, is_accepted: Mapping[int, bool], rng: np.random.Generator) -> list[int]:
        """The codes that are due another look and not yet on a sheet for it, and others, shuffled.

        Each label that disagrees with the linker brings one from its side of the threshold that
        agrees. So half of the first labels were yes, and the sheet cannot tell which. It also finds
        the slips that favour the linker, most thoroughly where the linker is often wrong.
        """
        codes = []
        for side in (True, False):
            free = {
                code: self.looks[code]
                for code in sorted(is_accepted)
                if is_accepted[code] == side and not self.looks[code].is_waiting
            }
            due = [code for code, looks in free.items() if looks.is_due(side)]
            once = {code for code, looks in free.items() if looks.lead and len(looks.answers) == 1}
            others = rng.permutation(sorted(once.difference(due)))[: len(once.intersection(due))]
            codes += [*due, *others.tolist()]
        return [codes[at] for at in rng.permutation(len(codes))]

    def check(self, strata: PairStrata) -> None:
        """Refuse sheets of other pairs, a recheck alone, and ids that were sorted apart."""
        candidates = strata.candidates
        for (design, theirs), sheet in self.draws.items():
            if theirs != (ours := strata.fingerprint(design)):
                what, keywords = "other pairs", ("mode", "ids_as", "missing")
                if theirs[:4] == ours[:4]:
                    what, keywords = "other scores", ("score", "distance", "decision")
                raise InputError(
                    f"{sheet} was drawn from {what} than those of {candidates.given.table.name}, "
                    "so it is no fair sample of these.\nGive the pairs that it was drawn from, "
                    f"with the options of the draw ({', '.join(map(option, keywords))}), or draw a "
                    "new sheet. Ids that are read as numbers lose their leading zeros, so read "
                    "them as text."
                )
        real = candidates.ids(strata.find(code for code, _, _ in self.drawn))
        for code, row, _ in self.drawn:
            if code not in real:
                raise InputError(f"{row.place}: its draw names no pair. Restore that cell.")
            if self.looks[code].answers and 0 not in self.looks[code].rounds:
                raise InputError(
                    f"{row.place}: this is a second look, and no sheet has the pair's first label."
                    f"\nA recheck alone is no fair sample. Give the earlier sheets too."
                )
        sheets.check_together(
            [(row, ids, [real[code][f"{s}_id"] for s in SIDES]) for code, row, ids in self.drawn]
        )


def _key_columns(candidates: Candidates, table: Header, stems: Sequence[str]) -> dict[str, Column]:
    """Those named as in the pairs, or else in a usual way."""
    headers = _key_headers(candidates)
    own = {role: column for role, name in headers.items() if (column := table.find([name]))}
    if len(own) == len(headers) and not (candidates.given.has_sources and len(own) == 2):
        return own
    if "left_id" in own and "right_id" in own:
        return roles.pair_keys(table, (own["left_id"], own["right_id"]), roles.GivenColumns())
    if not (ids := roles.usual_pair_ids(table, stems)):
        raise InputError(
            f"{table.name} has no pair of id columns. Name them {headers['left_id']} and "
            f"{headers['right_id']}. {table.title_remedy}".rstrip()
        )
    return roles.pair_keys(table, ids, roles.GivenColumns())


def _key_headers(candidates: Candidates) -> dict[str, str]:
    columns = candidates.given.columns
    order = [f"{side}_{key}" for side in SIDES for key in ("source", "id")]
    return {r: columns[r].header or _UNUSUAL_HEADERS[r] for r in order if r in columns}


def _answer(row: Row) -> str:
    if answer := _ANSWER_TO.get(sheets.meaning(row.answer)):
        return answer
    if plain(row.column.header) == _SPLINK_LABEL and re.fullmatch(r"0[.,]\d+", row.answer):
        return "unsure"
    raise row.unclear("1 or yes for a match, 0 or no for none, ? for unsure, or nothing yet")


def _with_codes(
    candidates: Candidates, table: Header, keys: Mapping[str, Column], label: Column
) -> list[tuple[Any, ...]]:
    """The labelled rows that we did not draw, with no code where a record is in no candidate."""
    engine, records, on = candidates.engine, candidates.records, ["id"]
    carried = {"label": label, "draw": table.find(["draw"]) or label}
    frame = select_ids(engine, table, keys, carried=carried).drop_nulls("label")
    frame = frame.filter(~nw.col("draw").fill_null("").str.contains(f"^{sheets.ANY_DRAW}"))
    if candidates.given.has_sources and (reused := reused_id(engine, records)):
        on = ["source", "id"]
        if "left_source" not in candidates.given.columns:
            frame = frame.with_columns(left_source=nw.lit("left"), right_source=nw.lit("right"))
        elif "left_source" not in keys:
            raise InputError(
                f"The id {reused!r} is in several sources, so {table.name} needs the columns "
                "source_dataset_l and source_dataset_r."
            )
    for side in SIDES:
        named = {f"{side}_{name}": name for name in (*on, "hash")}
        frame = frame.join(records.select(**named), on=[f"{side}_{key}" for key in on], how="left")
        unknown = frame.filter(nw.col(f"{side}_hash").is_null()).select(id=f"{side}_id")
        if engine.rows(unknown.filter(nw.col("id").is_null()).head(1)):
            raise InputError(f"{table.where(keys[f'{side}_id'])}: a labelled row has no id.")
        if engine.rows(unknown.head(1)):
            check_unmatched(engine, unknown, records, table.name, candidates.given.table.name)
    code = nw.col("left_hash") + nw.col("right_hash")
    return engine.rows(frame.select(code.alias("code"), "left_id", "right_id", "label"))


def sheet_of(
    candidates: Candidates,
    pairs: Mapping[int, Mapping[str, str]],
    origin: str,
    fields: Mapping[str, list[str | None]],
) -> pd.DataFrame:
    """The ids, the records' `fields`, an empty `label`, and the `draw` of each pair."""
    import pandas as pd

    headers = _key_headers(candidates)
    ids = {header: [pair[role] for pair in pairs.values()] for role, header in headers.items()}
    draws = [sheets.PAIRS.draw.format(origin, code) for code in pairs]
    shown = {name: values for name, values in fields.items() if name not in ids}
    labels = pd.Series([None] * len(pairs), dtype=object)  # which takes numbers and text alike
    return pd.DataFrame({**ids, **shown, "label": labels, "draw": draws})


def fields_of(
    candidates: Candidates,
    tables: Sequence[Header],
    names: Sequence[str],
    stems: Sequence[str],
    given: roles.GivenColumns,
    pairs: Sequence[Mapping[str, str]],
) -> dict[str, list[str | None]]:
    """Each field of the left and the right records, side by side, but none that would lead."""
    engine, listed, records = candidates.engine, candidates.given, candidates.records
    # Without sources, two tables are those of the left and of the right records.
    sources = SIDES if len(tables) == 2 else ("", "")
    bare = {f"{side}_source": nw.lit(source) for side, source in zip(SIDES, sources, strict=True)}
    columns = {name: [pair[name] for pair in pairs] for name in pairs[0]}
    table = engine.open(columns | {"row": list(range(len(pairs)))}, "the sheet")
    frame = engine.select(table, {}, carried={column.header: column for column in table.columns})
    drawn = replace(listed, frame=frame if listed.has_sources else frame.with_columns(**bare))
    records = records if listed.has_sources else drawn.records().unique()
    fields = Fields.of(engine, tables, stems, given, records, [drawn], names).checked([drawn])
    leading = [c.header for each in tables for c in each.named_columns if holds_answers(c.header)]
    frame, headers = fields.beside(drawn.frame, leading)
    rows = sorted(engine.rows(frame.select(nw.col("row").cast(nw.Int64), *headers)))
    return {header: [row[at] for row in rows] for at, header in enumerate(headers.values(), 1)}
