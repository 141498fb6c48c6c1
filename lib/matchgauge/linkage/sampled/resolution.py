"""What the column `entity` of a drawn sheet says: who belongs together, and what is still open.

On a drawn row, a name means that the entity is whole, `?` (also after a name) that it could not be
resolved, and an empty cell that it is not resolved yet. An added row has the name of its entity,
followed by `?` if it may or may not belong there. Users keep their sheets, so these forms must
never change.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from unicodedata import normalize

from matchgauge.errors import InputError, option
from matchgauge.formulas import exact_interval
from matchgauge.tables import sheets
from matchgauge.tables.sheets import Row

UNSURE = "?"
_SEARCHED = re.compile(r"search-[0-9a-f]{10}")
_FALSE_ALARMS = 0.001  # the most often that a rightly resolved sheet is asked about


@dataclass(frozen=True, kw_only=True)
class Resolution:
    """How far a sheet of records was resolved, and by what means."""

    drawn: int  # records. Each is resolved, unsure or not yet resolved
    resolved: int
    unsure: int
    passed_over: int  # of those not yet resolved, those empty or gone before the last answer
    entities: int
    searched: int  # entities that were resolved with our search
    doubtful: int  # added rows that may or may not belong to their entity
    unfinished: int  # added rows whose drawn record is unsure or not yet resolved
    undrawn: int = 0  # entities that have only added rows
    is_numbered: bool = True  # False for a sheet of version 0.2.0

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
            "they were the hard ones, the estimates are too high.": self.passed_over,
            f"Drawn records that are not resolved yet, and are left out: {waiting:,}. That is "
            "fair if the sheet was worked from the top.": waiting,
            f"Entities whose name is on no drawn row: {self.undrawn:,}. They count as if they had "
            "been drawn, which may bias the estimates.": self.undrawn,
            "Candidates that were marked unsure, and are not counted as members in the "
            f"estimates: {self.doubtful:,}.": self.doubtful,
            "Added rows that are left out because their drawn record is not resolved: "
            f"{self.unfinished:,}.": self.unfinished,
        }
        return tuple(sentence for sentence, count in said.items() if count)

    def remarks(self) -> list[str]:
        """What to mend on the sheet."""
        said = {
            "Drawn rows that are empty or gone, although a later one is resolved: "
            f"{self.passed_over:,}. The intervals allow for any answer there. To narrow them, put "
            "back any row that was deleted, and resolve those records.": self.passed_over,
            f"Rows that are marked unsure: {self.unsure + self.doubtful:,}. The intervals allow "
            "for any answer there; settle them to narrow the intervals.": (
                self.unsure + self.doubtful
            ),
            f"Names that only added rows have: {self.undrawn:,}. Look for a mistyped name, or a "
            "drawn row that was deleted.": self.undrawn,
            "The sheet's draws have no numbers, as in version 0.2.0, so its order is taken for "
            "that of the draw. The estimates hold only if no drawn row was deleted, and it was "
            "not sorted while any was empty.": not self.is_numbered,
        }
        return [remark for remark, applies in said.items() if applies]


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
        doubted = {text.removesuffix(UNSURE).rstrip() for text in whole} - whole
        sure, may_be, unfinished = [], [], 0
        for row, text in zip(rows, texts, strict=True):
            name = text.removesuffix(UNSURE).rstrip()
            if text == UNSURE and not row.draw:
                raise InputError(
                    f"{row.place}: an added row is unsure, but of which entity?\nWrite that "
                    f"entity's name before the {UNSURE}, or delete the row."
                )
            is_sure, is_whole = name == text, name in whole
            is_open = not is_whole and (
                not is_sure or bool(name and name in doubted) or bool(_SEARCHED.fullmatch(name))
            )
            unfinished += is_open and not row.draw
            may_be.append(name if is_whole and not is_sure else "")
            sure.append(name if is_sure and not is_open else "")

        same = _same_entities(records, sure, whole)
        sure, may_be = ([same.get(name, name) for name in names] for names in (sure, may_be))

        # A drawn record is also resolved if it was added to the entity of another.
        placed = {record: name for record, name in zip(records, sure, strict=True) if name}
        drawn = sorted(
            (at for at, row in enumerate(rows) if row.draw), key=lambda at: rows[at].position
        )
        unsure = {records[at] for at in drawn if texts[at]} - placed.keys()
        worked = _worked([(rows[at], records[at]) for at in drawn], placed, unsure)
        gone, entities = sheets.deleted(worked), set(sure) - {""}
        draws = defaultdict(set)  # each has one record, unless it was copied to an added row
        for at in drawn:
            draws[rows[at].position].add(records[at])
        resolution = Resolution(
            drawn=len(draws) + gone,
            resolved=sum(each <= placed.keys() for each in draws.values()),
            unsure=sum(not each.isdisjoint(unsure) for each in draws.values()),
            passed_over=len({row.position for row in sheets.skipped(worked)}) + gone,
            entities=len(entities),
            searched=sum(bool(_SEARCHED.fullmatch(name)) for name in entities),
            doubtful=sum(map(bool, may_be)),
            unfinished=unfinished,
            undrawn=len(entities - whole),
            is_numbered=all(rows[at].is_numbered for at in drawn),
        )
        if resolution.searched < resolution.entities:  # the widget names a record that is alone
            remedy = "give each record that has no partner a name of its own, such as its id"
            sheets.check_gaps(worked, [row.answer for row in worked], remedy)
        return cls(records, sure, may_be, resolution)

    def check_drawn(self, rows: Sequence[Row]) -> None:
        """Ask about an entity that has no drawn record, which is thus no part of the sample."""
        drawn = {record for row, record in zip(rows, self.records, strict=True) if row.draw}
        names = {name for r, name in zip(self.records, self.sure, strict=True) if r in drawn}
        for row, name in zip(rows, self.sure, strict=True):
            if name and name not in names:
                raise InputError(
                    f"{row.place}: {name[:60]!r} is the entity of no drawn record.\nCorrect the "
                    "name, or give it to its drawn row. If that row was deleted or is not "
                    "resolved, delete the added rows too. To count such entities as if they had "
                    f"been drawn, give {option('totals', 'known')}."
                )

    def check_agreement(self, rows: Sequence[Row]) -> None:
        """Refuse a record that is in two entities, as when two people disagree."""
        firsts: dict[Hashable, tuple[Row, str]] = {}
        for row, record, name in zip(rows, self.records, self.sure, strict=True):
            first, other = firsts.setdefault(record, (row, name)) if name else (row, name)
            if other != name:
                raise InputError(
                    f"{row.place}: this record is in both {name[:60]!r} and {other[:60]!r} "
                    f"({first.place}).\nAgree on the members, and give each entity one name. If "
                    f"sources reuse ids, name their column with {option('source')}."
                )

    def check_chance(self, rows: Sequence[Row]) -> None:
        """Ask if more drawn records share an entity than chance can explain.

        That is what one word for all lone records looks like, or two people who both count from 1.
        The number that was drawn gives an exact lower bound for an entity's size, and the draws
        that met an earlier entity give one for the size of all. Each entity has its records' part
        of half the alarms.
        """
        total = max(int(row.draw["origin"]) for row in rows if row.draw)
        members, draws = defaultdict(set), defaultdict[str, dict[Hashable, Row]](dict)
        for row, record, name in zip(rows, self.records, self.sure, strict=True):
            members[name].add(record)
            if row.draw and name and not _SEARCHED.fullmatch(name):
                draws[name].setdefault(record, row)
        drawn, bounds = min(self.resolution.drawn, total), cache(exact_interval)
        # A draw that was copied to added rows is no repeat, and only its number can show that.
        uses, repeats = Counter(row.position for row in rows), list[Row]()
        for name, own in draws.items():
            each = [*{row.position: row for row in own.values()}.values()]
            hits, size = len(each), len(members[name])
            repeats += [r for r in each if r.is_numbered and uses[r.position] == 1][1:]
            level = 1 - _FALSE_ALARMS * size / total
            if 1 < hits <= drawn and size < bounds(hits, drawn, total, level)[0]:
                raise InputError(
                    f"{next(iter(own.values())).place}: {name[:60]!r} names one entity of "
                    f"{size:,} records, of which {hits:,} were drawn. A random draw hardly ever "
                    "finds so many of one entity. Is it a word for records that are alone, or for "
                    "any other answer?\nGive each entity a name of its own, such as the id of its "
                    "drawn record, and leave draw empty on added rows. If it is one entity, add "
                    f"its other records, or if it has none, give {option('totals', 'known')}."
                )
        size = sum(len(members[name]) for name in draws)
        if (
            0 < len(repeats) < drawn
            and size < bounds(len(repeats), drawn, total, 1 - _FALSE_ALARMS)[0]
        ):
            raise InputError(
                f"{repeats[0].place}: {repeats[0].answer[:60]!r} also names the entity of another "
                f"drawn record. So it is with {len(repeats):,} of the {drawn:,} drawn records, "
                "which hardly ever happens in a random draw. Did two people use the same names?\n"
                "Give each entity a name of its own, for example by putting initials before it. If "
                f"the names are right, give {option('totals', 'known')}."
            )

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


def _same_entities(
    records: Sequence[Hashable], names: Sequence[str], whole: Collection[str]
) -> dict[str, str]:
    """One name for all that have the very same records, as when two people resolve one entity."""
    members, first = defaultdict(set), dict[frozenset[Hashable], str]()
    for record, name in zip(records, names, strict=True):
        if name in whole:
            members[name].add(record)
    return {name: first.setdefault(frozenset(members[name]), name) for name in sorted(members)}


def _worked(
    drawn: Sequence[tuple[Row, Hashable]],
    placed: Mapping[Hashable, str],
    unsure: Collection[Hashable],
) -> list[Row]:
    """The drawn rows as far as the reviewer got, each answered by whether it has partners.

    An entity is resolved at its first row. Its other rows are no gaps, but give no answer and do
    not show how far the reviewer got. Nor do any, if it is on several sheets that were joined.
    """
    sizes, own = Counter(placed.values()), defaultdict(list)
    for row, record in drawn:
        if row.answer and (record in placed or record in unsure):
            own[placed.get(record, (record,))].append(row.position)
    firsts = {each[0]: name for name, each in own.items() if each[0][0] == each[-1][0]}
    last, found = dict(sorted(firsts)), []
    for row, record in drawn:
        answer = "unsure" if record in placed or record in unsure else ""
        if record in placed and firsts.get(row.position) == placed[record]:
            answer = "has partners" if sizes[placed[record]] > 1 else "is alone"
        if row.position[1] <= last.get(row.position[0], 0):
            found.append(row._replace(answer=answer))
    return found
