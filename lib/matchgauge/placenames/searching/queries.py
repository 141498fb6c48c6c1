"""What to search for: each distinct name, and the areas of the gazetteer that it may lie in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matchgauge.errors import InputError, option
from matchgauge.placenames.indices import (
    Flags,
    Indices,
    group,
    is_filled,
    join,
    positions,
)
from matchgauge.placenames.inputs.areas import (
    STATES,
    are_known,
    area_role,
    countries_in,
    with_territories,
)
from matchgauge.placenames.inputs.doubts import ANYWHERE, NONE, UNCONFIRMED, UNKNOWN, Choice
from matchgauge.placenames.inputs.gazetteers import Gazetteer, Search
from matchgauge.placenames.inputs.names import Citations
from matchgauge.placenames.searching.scope import Scope

Narrowing = tuple[Indices, list[Choice], Indices]  # the arguments of `Queries.narrowed`
_SMALL_AREAS = ("county", "district")  # of which ISO 3166 lists some


@dataclass(frozen=True, eq=False)
class Queries:
    """The distinct searches that a sample needs. Names share one if key and areas agree.

    A query has a choice for each combination of areas that it may lie in: "WA" may be two states.
    """

    keys: pa.Array  # distinct
    query_of_name: Indices
    key: Indices  # per query, a position in `keys`
    query_of_choice: Indices
    doubt: Indices  # per choice
    areas: Indices  # per column and choice, a position among the gazetteer's areas
    areas_of_rows: list[Indices]  # the same for the gazetteer's rows
    unknown: dict[str, Flags]  # by column and name, whether the area was not understood, so ignored
    outside: int  # how many names are from a country in which the gazetteer has no place

    def __len__(self) -> int:
        return len(self.key)

    @cached_property
    def first_name(self) -> Indices:
        """Per query, the first of the names that share it."""
        return group(self.query_of_name)[1]

    def is_free(self, columns: list[int] | slice) -> Flags:
        """Per name, whether it is also searched with no limit in any of these columns."""
        is_free = (self.areas[columns] == ANYWHERE).all(axis=0)
        return np.isin(self.query_of_name, self.query_of_choice[is_free])

    @property
    def worldwide(self) -> Flags:
        """Per name, whether it gives no area to search within."""
        return self.is_free(slice(None))

    @property
    def uncovered(self) -> Flags:
        """Per name, whether it gives an area in which the gazetteer has no place at all."""
        return ~np.isin(self.query_of_name, self.query_of_choice)

    def asking(self, query: Indices, keys: pa.Array) -> Self:
        """New queries: each key within the areas of the query beside it."""
        key, first = group(keys)
        new, choice = join(query, self.query_of_choice)
        kept = replace(self, areas=self.areas[:, choice], doubt=self.doubt[choice])
        return replace(kept, keys=keys.take(first), key=key, query_of_choice=new)

    def narrowed(self, value: Indices, choices: list[Choice], of_rows: Indices) -> Self:
        """With one more column, in which each query has the value at a position in `choices`."""
        flat = [(at, *each) for at, choice in enumerate(choices) for each in choice.items()]
        owner, area, doubt = np.array(flat, np.int64).reshape(-1, 3).T
        old, new = join(value[self.query_of_choice], owner)
        return replace(
            self,
            query_of_choice=self.query_of_choice[old],
            doubt=np.maximum(self.doubt[old], doubt[new]),
            areas=np.vstack([self.areas[:, old], area[new]]),
            areas_of_rows=[*self.areas_of_rows, of_rows],
        )

    def search(
        self, gazetteer: Gazetteer, operator: Callable[[pa.Array], Search], codes: bool = False
    ) -> Iterator[tuple[Indices, ...]]:
        """Block by block, the hits within the areas: their choices, places and gazetteer's keys."""
        if len(self):
            for key, row, at in gazetteer.find(operator(self.keys), codes=codes):
                choice, pair = self._within(key, row)
                yield choice, gazetteer.place_of_row[row[pair]], at[pair]

    def _within(self, key: Indices, row: Indices) -> tuple[Indices, Indices]:
        """Of the pairs (key, gazetteer row), find which answer which choice: (choice, pair)."""
        given = self.areas != ANYWHERE
        kind, first = group(np.zeros_like(self.query_of_choice), *given.astype(np.int64))
        choices, pairs = [key[:0]], [key[:0]]
        for number, columns in enumerate(given.T[first]):  # choices that give the same columns
            members = np.flatnonzero(kind == number)
            wanted, offered = self.key[self.query_of_choice[members]], key
            for column in np.flatnonzero(columns):
                # Renumbering after each column keeps the combined code within 64 bits.
                size = len(self.areas_of_rows[column])
                codes = wanted * size + self.areas[column, members]
                wanted = positions(codes, codes)
                offered = positions(offered * size + self.areas_of_rows[column][row], codes)
            pair, at = join(offered, wanted)
            pairs.append(pair)
            choices.append(members[at])
        return np.concatenate(choices), np.concatenate(pairs)


def plan_queries(names: Citations, gazetteer: Gazetteer, scope: Scope) -> Queries:
    """Look up each name's areas. One that is not understood leaves the search wide, in doubt."""
    lookup, columns, unknown, outside = _Lookup(names, gazetteer, scope), [], {}, 0
    for ours, theirs in scope.items():
        if ours == "country":
            value, choices, of_rows = lookup.countries(theirs)
            outside = int(np.array([not some for some in choices])[value].sum())
        else:
            own_codes = ours == "admin1" or scope.is_named
            value, choices, of_rows = lookup.areas(names.areas[ours], theirs, own_codes)
        is_unknown = np.array([some == {ANYWHERE: UNKNOWN} for some in choices])
        unknown[ours] = is_unknown[value]
        _refuse_other_writing(names, gazetteer, scope, ours, np.flatnonzero(unknown[ours]))
        columns.append((value, choices, of_rows))
    columns += [*lookup.countries_by_states(), *lookup.unsearched()]

    key, first_of_key = group(names.keys)
    query, first = group(key, *(value for value, *_ in columns))
    every, doubt = np.arange(len(first)), np.full(len(first), NONE)
    free, keys = np.empty((0, len(first)), np.int64), names.keys.take(first_of_key)
    queries = Queries(keys, query, key[first], every, doubt, free, [], unknown, outside)
    for value, choices, of_rows in columns:
        queries = queries.narrowed(value[first], choices, of_rows)
    return queries


class _Lookup:
    """Finds the gazetteer's areas for each column of a list, within each name's own countries."""

    def __init__(self, names: Citations, gazetteer: Gazetteer, scope: Scope) -> None:
        self.names, self.gazetteer, self.scope = names, gazetteer, scope
        written = names.areas.get("country", pa.repeat("", len(names)))
        self.has_state = np.zeros(len(names), bool)  # one that is searched
        for state in scope.keys() & STATES:
            written = with_territories(written, names.areas[state])
            self.has_state |= is_filled(names.areas[state])
        self.land, first = group(written)  # per name, a position in `keys` and `codes`
        self.keys = written.take(first).to_pylist()
        self.codes = [some if are_known(some) else [] for some in map(countries_in, self.keys)]

    def countries(self, theirs: str) -> Narrowing:
        """A known country without a place in the gazetteer has no choice, so its names miss."""
        areas = self.gazetteer.areas(theirs, are_countries=True)
        found = zip(map(areas.in_countries, self.keys), self.keys, self.codes, strict=True)
        choices = [_or_anywhere(some if some or codes else None, key) for some, key, codes in found]
        return self.land, choices, areas.of_row

    def areas(self, cells: pa.Array, theirs: str | None, own_codes: bool) -> Narrowing:
        """For a column below the country. With `own_codes`, a number is the gazetteer's code."""
        areas, (value, first) = self.gazetteer.areas(theirs), group(self.land, cells)
        cells, countries = cells.take(first), [self.codes[land] for land in self.land[first]]
        found = areas.meant(cells, countries, own_codes=own_codes)
        return value, [*map(_or_anywhere, found, cells.to_pylist())], areas.of_row

    def countries_by_states(self) -> Iterator[Narrowing]:
        """A gazetteer's states show what its countries cannot: Scotland, or any if it has none."""
        is_searched = "country" in self.scope
        if is_searched:
            is_due = np.array(["." in key for key in self.keys])[self.land]
        else:
            is_due = np.array([key != "" for key in self.keys])[self.land] & ~self.has_state
        if "country" in self.scope.binding and is_due.any():
            areas = self.gazetteer.areas(self.gazetteer.state_column)
            choices = [areas.by_states(key) for key in self.keys]
            choices = choices if is_searched else [*map(_only_checked, choices)]
            value = np.where(is_due, self.land, len(choices))
            yield value, [*choices, {ANYWHERE: NONE}], areas.of_row

    def unsearched(self) -> Iterator[Narrowing]:
        """A check of each area that a link must respect, though it is not searched."""
        has_state, available = self.has_state, self.gazetteer.parent_columns
        for ours in self.scope.binding:
            role, cells = area_role(ours), self.names.areas[ours]
            is_state = role in (*STATES, "parent_name")
            if ours in (*self.scope, "country", "parent_id"):
                continue
            if is_state:  # one is enough: beside a state, a region may be the Midwest
                cells = pc.if_else(has_state, "", cells)
                has_state = has_state | is_filled(cells)
            if is_state or ours in available:
                theirs = ours if ours in available else self.gazetteer.state_column
                value, choices, of_rows = self.areas(cells, theirs, ours == "admin1")
                yield value, [*map(_only_checked, choices)], of_rows
            elif role in _SMALL_AREAS and self.gazetteer.state_column and is_filled(cells).any():
                # The gazetteer cannot confirm Donegal, but it can show a hit to be outside Ulster.
                cells = pc.if_else(has_state, "", cells)
                value, choices, of_rows = self.areas(cells, self.gazetteer.state_column, False)
                yield value, [_only_checked(dict.fromkeys(c, NONE)) for c in choices], of_rows


def _or_anywhere(choice: Choice | None, written: str) -> Choice:
    """An empty cell leaves the search wide. So does one that is not understood, but in doubt."""
    if choice is None:
        return {ANYWHERE: UNKNOWN if written else NONE}
    return choice


def _only_checked(choice: Choice) -> Choice:
    """For an area that is not searched: it rules no hit out, but those outside it are in doubt."""
    return {ANYWHERE: UNCONFIRMED} | {a: doubt for a, doubt in choice.items() if doubt == NONE}


def _refuse_other_writing(
    names: Citations, gazetteer: Gazetteer, scope: Scope, ours: str, unknown: Indices
) -> None:
    """A column that is hardly understood is a mistake, if it is the country or was asked for."""
    given = is_filled(names.areas[ours]).sum()
    if ours == "country" and 2 * len(unknown) > given:
        raise InputError(
            f"{names.place(ours, names.first_row[unknown[0]])} is no known country, nor are most "
            f"others there.\nGive their names or ISO codes, or use {option('scope', 'world')}."
        )
    if scope.is_named and 0 < len(unknown) == given:
        own = sorted(filter(None, pc.unique(gazetteer.places[scope[ours]]).to_pylist()))
        raise InputError(
            f"{names.place(ours, names.first_row[unknown[0]])} is no {scope[ours]} in "
            f"{gazetteer.name}, nor is any other value there.\nWrite them like its own "
            f"({', '.join(map(repr, own[:3]))}), or use {option('scope', 'world')}."
        )
