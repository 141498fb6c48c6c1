"""Which of a manuscript's numbers were checked, and how each one fared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from msgspec import structs

from matchgauge.claims.quotes import Number
from matchgauge.display import Section
from matchgauge.formulas.extensions.printed import parse_numbers

State = Literal["agrees", "disagrees", "unchecked"]
# The digits of each printed number that a claim compared, or its stars, and whether they agree.
Parts = tuple[tuple[str, bool], ...]
_MOST_LISTED = 12  # rows of the printed list, and numbers in each


class Outcome(NamedTuple):
    """Of a claim that was put to a test."""

    parts: Parts
    disagrees: bool


class Mark(Number, frozen=True):
    """A number of the manuscript after a check. `claim` is the id of the one behind its `state`."""

    state: State = "unchecked"
    claim: str = ""


def marked(numbers: Iterable[Number], outcomes: Mapping[str, Outcome]) -> list[Mark]:
    """A number agrees only if it was itself compared: a claim may pass over a spread or stars."""
    waiting = {claim: list(outcome.parts) for claim, outcome in outcomes.items()}

    def state(number: Number, claim: str) -> State:
        if claim not in outcomes:
            return "unchecked"
        read = parse_numbers(number.text)
        digits = read.numbers[0].digits if read else number.text
        if part := next((each for each in waiting[claim] if each[0] == digits), None):
            waiting[claim].remove(part)
            return "agrees" if part[1] else "disagrees"
        # An undefined result, or one outside a printed range, disagrees with the whole.
        parts, disagrees = outcomes[claim]
        return "disagrees" if disagrees and not parts else "unchecked"

    marks = []
    for number in numbers:
        states = {state(number, claim): claim for claim in number.claims}
        worst: State = (
            "disagrees"
            if "disagrees" in states
            else "agrees"
            if "agrees" in states
            else "unchecked"
        )
        if number.is_counted or worst == "disagrees":
            marks.append(Mark(**structs.asdict(number), state=worst, claim=states.get(worst, "")))
    return marks


@dataclass(frozen=True, repr=False)
class Coverage:
    """The numbers of the manuscript, from `Audit.coverage`.

    If the claims file names no manuscript, they are the numbers of the tables that it names.

    Attributes
    ----------
    checked, unchecked : list
        In reading order. Each has `text`, `place`, `table`, `context`, `state` and `claim`.
    """

    manuscript: str
    marks: Sequence[Mark]

    @property
    def checked(self) -> list[Mark]:
        """Those that were compared with a result, whether they agree or not."""
        return [each for each in self.marks if each.is_counted and each.state != "unchecked"]

    @property
    def unchecked(self) -> list[Mark]:
        return [each for each in self.marks if each.state == "unchecked"]

    def counts(self) -> dict[str, dict[str, int]]:
        """How many were checked and how many there are: in all, in tables and in the text."""
        checked, numbers = self.checked, [*self.checked, *self.unchecked]
        in_all = {"checked": len(checked), "numbers": len(numbers)}
        in_tables = {
            "checked": sum(bool(each.table) for each in checked),
            "numbers": sum(bool(each.table) for each in numbers),
        }
        in_text = {key: count - in_tables[key] for key, count in in_all.items()}
        return {"all": in_all, "tables": in_tables, "text": in_text}

    def statement(self) -> str:
        """The counts as a sentence."""
        whole, tables, text = (
            "{checked:,} of {numbers:,}".format(**each) for each in self.counts().values()
        )
        wrong = sum(each.state == "disagrees" for each in self.checked)
        verdict = f" Of those checked, {wrong:,} disagree{'s' if wrong == 1 else ''}."
        return (
            f"Checked {whole} numbers in {self.manuscript or 'the named tables'}:"
            f" {tables} in tables, and {text} in the text.{verdict if wrong else ''}"
        )

    def __repr__(self) -> str:
        return self.statement()

    def to_dict(self) -> dict[str, Any]:
        """Plain values: the counts, and then each number."""
        keys = ("text", "place", "table", "context", "state", "claim")
        lists = {"checked": self.checked, "unchecked": self.unchecked}
        return {"manuscript": self.manuscript, "counts": self.counts()} | {
            name: [{key: getattr(each, key) for key in keys} for each in marks]
            for name, marks in lists.items()
        }


def listing(unchecked: Iterable[Mark]) -> Section:
    """These numbers by their table or place, as far as a screen holds them."""
    groups = defaultdict(list)
    for each in unchecked:
        groups[each.table or each.place].append(each.text)
    rows: dict[str, list[Any]] = {}
    for position, (place, texts) in enumerate(groups.items()):
        if position < _MOST_LISTED:
            more = ["…"] if texts[_MOST_LISTED:] else []
            rows[place] = [len(texts), "; ".join([*texts[:_MOST_LISTED], *more])]
        else:
            rows.setdefault("elsewhere", [0, "see the report"])[0] += len(texts)
    return Section("Not checked", ["numbers", "which"], rows)
