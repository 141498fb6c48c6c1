"""The paper's "part of": a name matches only the places inside its own parent areas."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from matchgauge.errors import InputError
from matchgauge.gazetteer.names.citations import Citations
from matchgauge.gazetteer.names.columns import AREAS
from matchgauge.gazetteer.names.countries import iso_codes
from matchgauge.gazetteer.names.indices import Indices, group, positions
from matchgauge.gazetteer.names.sources import Gazetteer

Scope = dict[str, str]  # a parent column of the names -> the gazetteer's column for it
_KEYWORDS = (("country", "country"), ("world", "world"))
_ANYWHERE, _NOWHERE = -2, -1  # no area given; an area in which the gazetteer has no place


def named_parents(scope: str | Sequence[str]) -> Scope:
    """The columns that a scope names: "state", "state=admin1", or several with commas between."""
    return {ours: theirs for ours, theirs in _pairs(scope) if (ours, theirs) not in _KEYWORDS}


def resolve_scope(scope: str | Sequence[str], names: Citations, gazetteer: Gazetteer) -> Scope:
    """The parent columns to search within. The country is always one, if both sides have it."""
    if ("world", "world") in _pairs(scope):
        if len(_pairs(scope)) > 1:
            raise InputError("--scope world searches everywhere, so it takes no columns beside it.")
        return {}
    available = {_role(column): column for column in gazetteer.parent_columns}
    shared = [area for area in AREAS if area in names.areas and area in available]
    named = named_parents(scope)
    if not named:
        return {area: area for area in shared[:1]}
    for ours, theirs in named.items():
        if ours not in names.areas:
            raise InputError(f"--scope names {ours!r}, which is not a parent area.")
        if theirs not in available:
            raise InputError(
                f"{gazetteer.name} has no column {theirs!r} to search within; it has"
                f" {', '.join(map(repr, available)) or 'no parent columns'}.\n"
                "Pair your column with one of those, as in --scope state=admin1."
            )
    country = {"country": "country"} if "country" in shared else {}
    return country | {ours: available[theirs] for ours, theirs in named.items()}


def _pairs(scope: str | Sequence[str]) -> list[tuple[str, str]]:
    terms = scope.split(",") if isinstance(scope, str) else scope
    sides = [term.split("=", 1) for term in terms if term.strip()]
    return [(_role(side[0]), _role(side[-1])) for side in sides]


def _role(header: str) -> str:
    plain = header.strip().casefold()
    return next((area for area, headers in AREAS.items() if plain in headers), plain)


@dataclass(frozen=True, eq=False)
class Queries:
    """The distinct searches that a sample needs. Names share one if key and areas agree."""

    keys: pa.Array  # distinct
    query_of_name: Indices
    key: Indices  # per query, a position in `keys`
    areas: Indices  # per scope column and query, a position among the gazetteer's areas
    areas_of_rows: list[NDArray[np.int32]]  # the same for the gazetteer's rows

    def __len__(self) -> int:
        return len(self.key)

    @property
    def worldwide(self) -> NDArray[np.bool_]:
        """Per name, whether it gives no area to search within."""
        return np.asarray((self.areas == _ANYWHERE).all(axis=0)[self.query_of_name])

    @property
    def uncovered(self) -> NDArray[np.bool_]:
        """Per name, whether it gives an area in which the gazetteer has no place at all."""
        return np.asarray((self.areas == _NOWHERE).any(axis=0)[self.query_of_name])

    def within(self, key: Indices, row: Indices) -> tuple[Indices, Indices]:
        """Of the pairs (key, gazetteer row), find which answer which query: (query, pair)."""
        given = self.areas != _ANYWHERE
        kind, first = group(np.zeros(len(self), np.int64), *given.astype(np.int64))
        covered = (self.areas != _NOWHERE).all(axis=0)
        queries, pairs = [], []
        for number, columns in enumerate(given.T[first]):  # queries that give the same columns
            members = np.flatnonzero((kind == number) & covered)
            wanted, offered = self.key[members], key
            for column in np.flatnonzero(columns):
                # Renumbering after each column keeps the combined code within 64 bits.
                size = len(self.areas_of_rows[column])
                codes = wanted * size + self.areas[column, members]
                wanted = positions(codes, codes)
                offered = positions(offered * size + self.areas_of_rows[column][row], codes)
            at = positions(offered, wanted)
            pairs.append(np.flatnonzero(at >= 0))
            queries.append(members[at[pairs[-1]]])
        return np.concatenate(queries), np.concatenate(pairs)


def plan_queries(names: Citations, gazetteer: Gazetteer, scope: Scope) -> Queries:
    areas = np.empty((len(scope), len(names)), np.int64)
    for number, (ours, theirs) in enumerate(scope.items()):
        known, _ = gazetteer.areas(theirs, ours)
        given = np.asarray(pc.not_equal(names.areas[ours], ""))
        areas[number] = np.where(given, positions(names.areas[ours], known), _ANYWHERE)
        _check_areas(names, gazetteer, ours, theirs, areas[number])
    key, first_of_key = group(names.keys)
    query, first = group(key, *areas)
    of_rows = [gazetteer.areas(theirs, ours)[1] for ours, theirs in scope.items()]
    return Queries(names.keys.take(first_of_key), query, key[first], areas[:, first], of_rows)


def _check_areas(
    names: Citations, gazetteer: Gazetteer, ours: str, theirs: str, area: Indices
) -> None:
    """An area spelt in a way that the gazetteer does not know would pass for missing places."""
    unknown = area == _NOWHERE
    if ours == "country":
        unknown &= positions(names.areas[ours], pa.array(iso_codes())) < 0
        remedy = "Give an ISO code or English name, empty the cell, or use --scope world."
    elif (area >= 0).any():
        return
    else:
        examples = ", ".join(map(repr, pc.unique(gazetteer.places[theirs])[:3].to_pylist()))
        remedy = f"Nor does it know any other value there; its own look like {examples}."
        remedy += " Write them alike, or use --scope world."
    for row in names.first_row[unknown][:1].tolist():
        column = names.columns[ours]
        value = names.table.to_arrow([column])[0][row].as_py()
        raise InputError(
            f"{names.table.place(column, row)}: {gazetteer.name} knows no {theirs}"
            f" {value[:60]!r}.\n{remedy}"
        )
