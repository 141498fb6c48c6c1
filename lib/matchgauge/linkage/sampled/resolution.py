"""What the column `entity` of a drawn sheet says: who belongs together, and what is still open.

On a drawn row, a name means that the entity is whole, `?` (also after a name) that it could not be
resolved, and an empty cell that it is not resolved yet. An added row has the name of its entity,
followed by `?` if it may or may not belong there. Users keep their sheets, so these forms must
never change.
"""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from unicodedata import normalize

from matchgauge.errors import InputError
from matchgauge.tables import sheets
from matchgauge.tables.sheets import Row

UNSURE = "?"
_SEARCHED = re.compile(r"search-[0-9a-f]{10}")


@dataclass(frozen=True, kw_only=True)
class Resolution:
    """How far a sheet of records was resolved, and by what means."""

    drawn: int  # records. Each is resolved, unsure or not yet resolved
    resolved: int
    unsure: int
    passed_over: int  # of those not yet resolved, the ones above the last answer
    entities: int
    searched: int  # entities that were resolved with our search
    doubtful: int  # added rows that may or may not belong to their entity
    unfinished: int  # added rows whose drawn record is unsure or not yet resolved
    undrawn: int = 0  # entities that have only added rows

    def sentences(self) -> tuple[str, ...]:
        """How the entities were resolved, and all that an estimate leaves out."""
        by_hand = self.entities - self.searched
        waiting = self.drawn - self.resolved - self.unsure - self.passed_over
        means = f"for {self.searched:,} of the {self.entities:,} entities " if by_hand else ""
        said = {
            f"The reviewer chose the members {means}among the candidates of matchgauge's search "
            "over all records. Partners that it never offered are missing, which flatters recall "
            "and understates precision.": self.searched,
            f"Drawn records that were marked unsure, and are left out: {self.unsure:,}. The "
            "estimates are too high if the system does worse on such records.": self.unsure,
            f"Drawn records that were passed over, and are left out: {self.passed_over:,}. If "
            "they were the hard ones, the estimates are too high. Resolve them, or mark them "
            f"{UNSURE}.": self.passed_over,
            f"Drawn records that are not resolved yet, and are left out: {waiting:,}. That is "
            "fair if the sheet was worked from the top.": waiting,
            f"Entities whose name is on no drawn row: {self.undrawn:,}. They count as if they had "
            "been drawn, which may bias the estimates. Look for a mistyped name.": self.undrawn,
            "Candidates that were marked unsure, and are not counted as members in the "
            f"estimates: {self.doubtful:,}.": self.doubtful,
            "Added rows that are left out because their drawn record is not resolved: "
            f"{self.unfinished:,}.": self.unfinished,
        }
        return tuple(sentence for sentence, count in said.items() if count)


@dataclass(frozen=True)
class Answers:
    """For each row of a sheet its record, its `sure` entity, and the one that it `may_be` in."""

    records: Sequence[Hashable]
    sure: Sequence[str]  # empty where there is none
    may_be: Sequence[str]
    resolution: Resolution

    @classmethod
    def of(
        cls, rows: Sequence[Row], records: Sequence[Hashable], missing: Collection[str] = ()
    ) -> "Answers":
        """Read and check the rows. An entity that is among the `missing` is an empty one."""
        _check_names(rows)
        texts = [UNSURE if sheets.meaning(r.answer) == "unsure" else r.answer for r in rows]
        texts = ["" if text in missing else normalize("NFC", text) for text in texts]
        whole = {text for row, text in zip(rows, texts, strict=True) if row.draw} - {""}
        sure, may_be, unfinished = [], [], 0
        for row, text in zip(rows, texts, strict=True):
            name = text.removesuffix(UNSURE).rstrip()
            if text == UNSURE and not row.draw:
                raise InputError(
                    f"{row.place}: an added row is unsure, but of which entity?\nWrite that "
                    f"entity's name before the {UNSURE}, or delete the row."
                )
            is_sure, is_whole = name == text, name in whole
            is_open = not is_whole and (not is_sure or bool(_SEARCHED.fullmatch(name)))
            unfinished += is_open and not row.draw
            may_be.append(name if is_whole and not is_sure else "")
            sure.append(name if is_sure and not is_open else "")

        # A drawn record is also resolved if it was added to the entity of another.
        placed = {record for record, name in zip(records, sure, strict=True) if name}
        drawn = {records[at]: at for at, row in reversed([*enumerate(rows)]) if row.draw}
        unsure = {record for record, at in drawn.items() if texts[at]} - placed
        firsts = {sure[at]: at for at in sorted(drawn.values(), reverse=True) if sure[at]}
        last = max([*firsts.values(), *(drawn[record] for record in unsure)], default=0)
        empty = [at for record, at in drawn.items() if record not in placed and not texts[at]]
        entities = set(sure) - {""}
        resolution = Resolution(
            drawn=len(drawn),
            resolved=len(placed & drawn.keys()),
            unsure=len(unsure),
            passed_over=sum(at < last for at in empty),
            entities=len(entities),
            searched=sum(bool(_SEARCHED.fullmatch(name)) for name in entities),
            doubtful=sum(map(bool, may_be)),
            unfinished=unfinished,
            undrawn=len(entities - whole),
        )
        if resolution.searched < resolution.entities:  # the widget names a record that is alone
            _check_gaps(rows, sure, {*firsts.values(), *empty})
        return cls(records, sure, may_be, resolution)

    def with_doubtful(self) -> list[str]:
        """Each row's entity if every unsure candidate is a member. That may join two entities."""
        from scipy.cluster.hierarchy import DisjointSet

        names = [one or other for one, other in zip(self.sure, self.may_be, strict=True)]
        joined, first = DisjointSet(names), dict[Hashable, str]()
        for record, name in zip(self.records, names, strict=True):
            if name:
                joined.merge(first.setdefault(record, name), name)
        return [joined[name] for name in names]


def _check_names(rows: Sequence[Row]) -> None:
    """Refuse a name that is spelt in two ways, and an added row without one."""
    records = max((int(row.draw["origin"]) for row in rows if row.draw), default=0)
    spellings: dict[str, str] = {}
    for row in rows:
        first = spellings.setdefault("".join(row.answer.casefold().split()), row.answer)
        if first != row.answer:
            raise InputError(
                f"{row.place}: {row.answer[:60]!r} and {first[:60]!r} differ only in case or "
                "spacing.\nSpell an entity's name alike in all its rows. If these are two "
                "entities, give one of them another name."
            )
        # A truth may list all records, and then those without an entity are not in the sample.
        if not row.draw and not row.answer and any(row.cells.values()) and len(rows) < records:
            raise InputError(
                f"{row.place}: a record was added without its entity.\nGive each added row the "
                "name of the entity that it belongs to, or delete it."
            )


def _check_gaps(rows: Sequence[Row], names: Sequence[str], asked: Collection[int]) -> None:
    """What a drawn record's entity answers is whether there are other records of it.

    Only the rows that are `asked` are answers or gaps. The others were added, are unsure, or
    belong to the entity of an earlier row.
    """
    sizes = Counter(names)
    answers = [
        name and str(sizes[name] > 1) if at in asked else "unsure" for at, name in enumerate(names)
    ]
    remedy = (
        "If so, give each record that has no partner an entity of its own. If those records are "
        "not yet resolved, sort the whole sheet by its entities, so that they come last."
    )
    sheets.check_gaps(rows, answers, remedy)
