"""The questions about records that pairs and clusters share: groups, errors and their fields."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from matchgauge.errors import InputError, option
from matchgauge.linkage.exact.groups import Grouping
from matchgauge.linkage.inputs.fields import Fields
from matchgauge.linkage.inputs.pairs import PairTable
from matchgauge.linkage.inputs.roles import GivenColumns
from matchgauge.linkage.inputs.truth import Truth
from matchgauge.tables.engines import Engine
from matchgauge.tables.reading import Source, unwrapped
from matchgauge.tables.sheets import several
from matchgauge.tables.table import Header

Columns: TypeAlias = str | Sequence[str] | None


@dataclass(frozen=True)
class Answering:
    """What the answers for all systems have in common."""

    truth: Truth
    groupings: Sequence[Grouping]
    fields: Fields | None


@dataclass(frozen=True)
class Questions:
    by: Sequence[tuple[str, bool]]  # each column, and whether only a missing value counts
    errors: bool
    show: Sequence[Source]

    @classmethod
    def of(cls, by: Columns, by_missing: Columns, errors: bool, show: Source | None) -> Questions:
        columns = [
            (name, only_missing)
            for only_missing, names in ((False, by), (True, by_missing))
            for name in ([str(names)] if isinstance(names, str | int) else names or ())
        ]
        if (tables := several(show)) and not (columns or errors):
            raise InputError(f"{option('show')} goes with {option('errors')} or {option('by')}.")
        return cls(columns, errors, list(map(unwrapped, tables)))

    def refuse_groups(self) -> None:
        for _, by_missing in self.by:
            raise InputError(
                f"Leave out {option('by_missing' if by_missing else 'by')} with a sample of "
                "entities. Groups need the truth for all their records."
            )

    def about(
        self,
        engine: Engine,
        truth: Truth,
        own: Sequence[Header],
        stems: Sequence[str],
        given: GivenColumns,
        pairs: Sequence[PairTable] = (),
    ) -> Answering:
        """A column to group by is one of `show`, or else of the first `own` table that has it."""

        def fields_in(tables: Sequence[Header]) -> Fields:
            return Fields.of(engine, tables, stems, given, truth.records, pairs)

        shown = [engine.open(table, "the records") for table in self.show]
        places = [tables for tables in (shown, *([table] for table in own)) if tables]
        groupings = {}
        for name, by_missing in self.by:
            if not places:
                raise InputError(
                    f"True pairs do not have the records' {name!r}. Give the records as "
                    f"{option('show')}."
                )
            tables = next((each for each in places if each[0].named(name)), places[0])
            grouping = Grouping.of(fields_in(tables), truth, name, by_missing)
            groupings[grouping.column, by_missing] = grouping
        fields = fields_in(shown) if shown and self.errors else None
        return Answering(truth, list(groupings.values()), fields)
