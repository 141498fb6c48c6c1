"""Where a system goes wrong, for pairs and clusters alike: in which groups, and in which pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from matchgauge.errors import InputError, option
from matchgauge.linkage.exact.error_lists import ErrorList
from matchgauge.linkage.exact.groups import Grouping
from matchgauge.linkage.inputs.fields import Fields
from matchgauge.linkage.inputs.pairs import PairTable
from matchgauge.linkage.inputs.truth import Records
from matchgauge.linkage.opening import Inputs
from matchgauge.tables.table import Header

Columns: TypeAlias = str | Sequence[str] | None


class Breakdown(NamedTuple):
    """What the answers for all systems have in common."""

    groupings: Sequence[Grouping]
    errors: ErrorList | None


class Asked(NamedTuple):
    """The options that ask for a `Breakdown`."""

    by: Columns
    by_missing: Columns
    errors: bool
    max_size: int | None = None

    @property
    def columns(self) -> list[tuple[str, bool]]:
        """Each column to group by, and whether only a missing value counts."""
        return [
            (name, only_missing)
            for only_missing, names in ((False, self.by), (True, self.by_missing))
            for name in ([str(names)] if isinstance(names, str | int) else names or ())
        ]

    def check(self, inputs: Inputs) -> None:
        """Refuse what these inputs cannot answer, before they are read."""
        if self.columns and not (inputs.shown or inputs.of_records):
            raise InputError(
                f"True pairs do not have the records' {self.columns[0][0]!r}. Give the records as "
                f"{option('show')}."
            )

    def about(self, inputs: Inputs, truth: Records, pairs: Sequence[PairTable] = ()) -> Breakdown:
        """A column to group by is one of the shown records, or else of the truth or a system."""

        def fields_in(tables: Sequence[Header]) -> Fields:
            given = inputs.given_for_shown if tables is inputs.shown else inputs.given
            return Fields.of(inputs.engine, tables, inputs.stems, given, truth.records, pairs)

        # A sample lists few records, and stands for the unlabelled ones too.
        own = (
            inputs.of_records
            if inputs.design
            else sorted(inputs.of_records, key=lambda table: table is not inputs.truth)
        )
        counted = truth
        if truth.true_pairs is None and not inputs.design:
            counted = replace(truth, records=truth.records.drop_nulls("entity"))
        places = [tables for tables in (inputs.shown, *([table] for table in own)) if tables]
        groupings, errors = {}, None
        for name, by_missing in self.columns:
            tables = next((each for each in places if each[0].named(name)), places[0])
            grouping = Grouping.of(fields_in(tables), counted, name, by_missing)
            groupings[grouping.column, by_missing] = grouping
        if self.errors:
            fields = fields_in(inputs.shown) if inputs.shown else None
            errors = ErrorList(inputs.engine, truth.sources, fields)
        return Breakdown(list(groupings.values()), errors)
