"""Opening the inputs of an evaluation: the one place for linkage, clusters and all pairs."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

from matchgauge.errors import InputError, option, together
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.objects import pair_table
from matchgauge.linkage.inputs.pairs import PairTable
from matchgauge.linkage.inputs.true_pairs import Order, read_true_pairs
from matchgauge.linkage.sampled.entity_sheet import Resolution, open_truth, stated_design
from matchgauge.tables.engines import Engine, Frame, open_all
from matchgauge.tables.reading import Source, unwrapped
from matchgauge.tables.table import Header

Totals = Literal["known", "sample"]


@dataclass(frozen=True)
class StatedTruth:
    """A truth as the user describes it: a table of `entities`, or else a list of true `pairs`."""

    entities: Source | None
    pairs: Source | None
    sample: str | None  # how a partial table of entities was made
    close: bool  # whether to add the true pairs that follow from the others
    sizes: tuple[int, ...] = ()  # the records of each source, or of all, if that was said
    order: Order | None = None  # of the sources in the true pairs
    totals: Totals | None = None  # to which an estimate is scaled
    max_entity: int | None = None  # the most records that an entity can have


class Inputs:
    """The opened tables of one evaluation, and what the user said about them.

    Attributes
    ----------
    systems : list of Header
        What is to be measured: tables of pairs if `are_pairs`, and otherwise of records.
    truth, true_pairs : Header or None
        The table of entities, or the list of true pairs.
    of_pairs, of_records : list of Header
        The same tables, by whether a row has two ids or one.
    shown : list of Header
        The records whose fields may be shown or grouped by.
    shown_sources : list of str
        Their sources, if they were given as a dictionary.
    given, given_for_shown : GivenColumns
        The columns that the user named. An id or a source may be that of the shown records alone.
    design : {"records", "entities"} or None
        How whole entities were drawn, if the truth is a sample of them.
    population : int or None
        The number of records from which they were drawn, if the user or the sheet says it.
    resolution : Resolution or None
        How far the truth was resolved, if it is a drawn sheet.
    truth_with_doubtful : Header or None
        That sheet with its unsure candidates as members, if it has any.
    """

    def __init__(
        self,
        engine: Engine,
        systems: Mapping[str, Source],
        stated: StatedTruth,
        given: roles.GivenColumns,
        show: Sequence[tuple[str | None, Source]] = (),
        *,
        are_pairs: bool = False,
    ) -> None:
        self.engine, self.stated, self.given_for_shown = engine, stated, given
        self.truth: Header | None = None
        self.resolution: Resolution | None = None
        self.truth_with_doubtful: Header | None = None
        self.true_pairs: Header | None = None
        self.design, self.population = None, None

        def open_stated() -> None:
            if stated.pairs is not None:
                self.true_pairs = engine.open(pair_table(stated.pairs, "label"), "the true pairs")
            elif stated.entities is not None:
                truth = unwrapped(stated.entities)
                opened = open_truth(engine, truth, given, is_in_doubt=not stated.totals)
                self.truth, self.resolution, self.truth_with_doubtful = opened
                roles.refuse_pairs_as_truth(self.truth, given)
                self.design, self.population = stated_design(
                    engine, self.truth, stated.sample, sum(stated.sizes) if stated.sizes else None
                )

        self.systems, _, self.shown = together(
            lambda: open_all(engine, zip(systems.values(), systems, strict=True)),
            open_stated,
            lambda: open_all(engine, [(each, "the records") for _, each in show]),
        )
        self.shown_sources = [source for source, _ in show if source]
        for system in self.systems:
            if self.resolution and stated_design(engine, system, None, None)[0]:
                raise InputError(
                    f"{system.name} is a sheet of drawn records, and {option('truth')} takes one "
                    "file.\nTo use both sheets, paste its rows below those of the other, or onto "
                    "another tab of that workbook. Names of entities must then differ between the "
                    "two, unless the entity is the same. To measure it as a system, delete its "
                    "column draw."
                )
        for keyword in ("totals", "max_entity"):
            if getattr(stated, keyword) is not None and not self.design:
                raise InputError(f"{option(keyword)} goes with a sample of whole entities.")
        self.of_pairs: list[Header] = [self.true_pairs] if self.true_pairs else []
        self.of_records: list[Header] = [self.truth] if self.truth else []
        if are_pairs:
            self.of_pairs = self.systems + self.of_pairs
        else:
            self.of_records = self.systems + self.of_records
        self.given = replace(given, id=self._ours(given.id), source=self._ours(given.source))
        roles.check_source(self.of_pairs, self.of_records, self.given)

    def readings(self) -> list[Self]:
        """These inputs, and then the same with a sheet's unsure candidates as members."""
        generous = copy(self)
        generous.truth = self.truth_with_doubtful
        return [self, generous] if generous.truth else [self]

    def _ours(self, name: str | None) -> str | None:
        """The name of a column, or None if only the shown records have it."""
        if name is None or roles.is_named(name, self.of_pairs, self.of_records):
            return name
        return None if roles.is_named(name, [], self.shown) else name

    @cached_property
    def stems(self) -> list[str]:
        """The names that a record id may have, the one that all the tables share first."""
        return roles.id_names(self.engine, self.of_pairs, self.of_records, self.given)

    def listed(self, known_ids: Frame) -> PairTable:
        """The true pairs. The `known_ids` help to tell a header from a first pair."""
        assert self.true_pairs
        return read_true_pairs(self.engine, self.true_pairs, self.stems, self.given, known_ids)

    def refuse_with_a_sample(self, remedy: str, **options: object) -> None:
        """Refuse options that a sample of entities cannot answer, if the truth is one."""
        for keyword, is_asked in options.items():
            if self.design and is_asked:
                raise InputError(
                    f"Leave out {option(keyword)} with a sample of entities. {remedy}."
                )
