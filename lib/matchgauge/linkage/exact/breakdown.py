"""Where a system goes wrong, for pairs and clusters alike: in which groups, and in which pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

from matchgauge.errors import InputError, option
from matchgauge.linkage.exact.error_lists import ErrorList
from matchgauge.linkage.exact.groups import Grouping
from matchgauge.linkage.inputs.fields import Fields
from matchgauge.linkage.inputs.pairs import PairTable
from matchgauge.linkage.inputs.truth import Records
from matchgauge.linkage.opening import Inputs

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
        fields_in = partial(
            Fields.of, inputs.engine, stems=inputs.stems, records=truth.records, pairs=pairs
        )
        shown = None
        if inputs.shown:
            shown = fields_in(
                inputs.shown, given=inputs.given_for_shown, names=inputs.shown_sources
            ).checked(pairs)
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
            fields = shown if shown and tables is inputs.shown else None
            fields = fields or fields_in(tables, given=inputs.given)
            grouping = Grouping.of(fields, counted, name, by_missing)
            groupings[grouping.column, by_missing] = grouping
        if self.errors:
            errors = ErrorList(inputs.engine, truth.sources, shown)
        return Breakdown(list(groupings.values()), errors)
