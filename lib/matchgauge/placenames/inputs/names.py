"""Reading a list of placenames, and merging the rows that cite one place."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matchgauge.errors import InputError, Questions, option
from matchgauge.formulas import Floats
from matchgauge.placenames.indices import Indices, group, is_filled
from matchgauge.placenames.inputs.areas import area_keys, area_role
from matchgauge.placenames.inputs.columns import (
    NONE,
    SHARED_ROLES,
    Given,
    checked_ids,
    fetch_cells,
    filled_from,
    find_columns,
    open_table,
    refuse_markers,
    texts,
    without,
)
from matchgauge.placenames.inputs.published import (
    HEADERS,
    LOCALITIES,
    Layout,
    circles_of,
    layout_of,
)
from matchgauge.placenames.inputs.spelling import Spelling
from matchgauge.tables.reading import Source, is_table
from matchgauge.tables.settings import Reading
from matchgauge.tables.table import Column, Table

_TRUE_ID = ("true_id", "gazetteer_id", "geonames_id", "geonameid", "geoname_id")
_ROLES = {**SHARED_ROLES, "true_id": (*_TRUE_ID, *(f"{s}s" for s in _TRUE_ID)), "id": ()}
_OURS = r"(match|link)\d*_"
_IDS = ("true_id", "id")
_UNCERTAINTY = ("coordinateUncertaintyInMeters", "coordinate_uncertainty_in_meters")
_KM = r"^(?P<km>\d+(?:\.\d+)?) ?(?:km)?$"


@dataclass(frozen=True, eq=False, repr=False)
class Citations:
    """The sample: one entry per name, in order of first appearance. Equal rows make one name."""

    table: Table
    columns: dict[str, Column]  # by role
    cells: dict[str, pa.Array]  # by role and row, "" where there is no value
    row_coordinates: Floats  # by row, as sheets know them: no geometry replaces lat and lon
    name_of_row: Indices  # -1 for a row without a name
    first_row: Indices
    keys: pa.Array
    areas: dict[str, pa.Array]  # the keys of the parent areas, "" where none is given
    true_ids: pa.Array  # "" where none is given
    coordinates: Floats  # latitude and longitude, NaN where unknown
    uncertainty_km: Floats  # of the coordinates, as the list states it; 0 where it does not
    merged_across_ids: int  # rows merged although a column of ids tells them apart
    merge: bool
    axes_are_named: bool  # by options, so that there is no need to ask if they are swapped

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def empty_rows(self) -> int:
        return int(np.count_nonzero(self.name_of_row < 0))

    @property
    def merged_rows(self) -> int:
        """The rows that repeat an earlier one."""
        return len(self.name_of_row) - self.empty_rows - len(self)

    @property
    def other_columns(self) -> list[Column]:
        """Those with no role and no header of one, and not from an earlier run of ours."""
        known = [*self.columns.values(), *self.table.fitting([*chain(*_ROLES.values()), *HEADERS])]
        others = (column for column in self.table.named_columns if column not in known)
        return [column for column in others if not re.match(_OURS, column.header)]

    def place(self, role: str, row: int) -> str:
        """The file, column, row and value, to open a message with."""
        value = self.cells[role][row].as_py()[:60]
        return f"{self.table.place(self.columns[role], int(row))}: {value!r}"


def read_citations(
    names: Source,
    spelling: Spelling,
    reading: Reading,
    given: Given,
    parents: Iterable[str],
    merge: bool,
) -> Citations:
    """Read a file, a frame or a plain list. `parents` are columns to take as parent areas too."""
    table = open_table(_tabular(names), reading, "the list of names", _ROLES, given)
    layout = layout_of(table)
    columns = _columns(table, layout, given, parents)
    cells = fetch_cells(table, columns, is_list=True)
    if given["name"] is None:
        cells["name"] = filled_from(table, LOCALITIES, columns["name"], cells["name"])
    if "true_id" in cells:  # an unknown truth leaves a name undecided, so there is no need to ask
        cells["true_id"] = without(cells["true_id"], reading.unexplained)
    keys = spelling.keys(cells["name"])
    named = np.flatnonzero(is_filled(keys))
    if not len(named):
        raise InputError(f"{table.name} has no names in its column {columns['name'].name!r}.")

    nowhere = np.full(len(keys), np.nan)
    row_coordinates = np.stack([cells.pop("lat", nowhere), cells.pop("lon", nowhere)])
    coordinates, km = _located(table, layout, row_coordinates, given)
    areas = {role: area_keys(role, cells[role]) for role in cells if role not in ("name", *_IDS)}
    if "country" in cells:
        countries = filled_from(table, _ROLES["country"], columns["country"], cells["country"])
        areas["country"] = area_keys("country", countries)
    if layout.is_linked_places and (parent := table.find(["parent_name"])):
        # Of "Lombardia, Italia", the first part says most.
        parts = pc.replace_substring_regex(texts(table, parent), ",.*", "")
        areas.setdefault("parent_name", area_keys("", parts))

    name_of_row, first, across_ids = np.full(len(keys), -1), named, 0
    name_of_row[named] = np.arange(len(named))
    with Questions() as questions:
        for role, values in cells.items():
            with questions.collecting():
                refuse_markers(table, columns[role], values, role)
        ids = {"true_id": pa.repeat("", len(keys))}
        ids |= {r: checked_ids(table, columns[r], cells[r]) for r in _IDS if r in cells}
        if merge:
            identity = [keys, *areas.values(), *ids.values(), *coordinates]
            name_of_row[named], first_named = group(*(values.take(named) for values in identity))
            first = named[first_named]
        if merge and "id" not in columns:
            # Equal rows that say where they are mean one place, whatever their own ids.
            is_placed = np.isfinite(coordinates).all(axis=0) | is_filled(ids["true_id"])
            for column in table.fitting(layout.own_ids):
                if column not in columns.values():
                    apart = group(name_of_row, texts(table, column))[1]
                    parted = np.setdiff1d(np.intersect1d(apart, named), first)
                    if not is_placed[parted].all() and given["id"] is None:
                        raise _ask_about_ids(table, column)
                    across_ids = max(across_ids, len(parted))
    uncertainty_km = np.zeros(len(first))
    np.fmax.at(uncertainty_km, name_of_row[named], km[named])
    return Citations(
        table,
        columns,
        cells,
        row_coordinates,
        name_of_row,
        first,
        keys.take(first),
        {role: values.take(first) for role, values in areas.items()},
        ids["true_id"].take(first),
        coordinates[:, first],
        uncertainty_km,
        across_ids,
        merge,
        axes_are_named=None not in (given["lat"], given["lon"]),
    )


def _ask_about_ids(table: Table, column: Column) -> InputError:
    return InputError(
        f"{table.where(column)}: rows that are otherwise equal have different ids.\nGive "
        f"{option('id', column.name)} if they are different places, or {option('id', NONE)} if the "
        "ids only number the rows."
    )


def _located(
    table: Table, layout: Layout, coordinates: Floats, given: Given
) -> tuple[Floats, Floats]:
    """Each row's coordinates, and how many km its place may lie from them."""
    km = np.zeros(coordinates.shape[1])
    if np.isfinite(coordinates).any() and (metres := table.find(_UNCERTAINTY)):
        km = np.asarray(table.fetch({}, {"metres": metres})[0], float) / 1000
    if layout.is_linked_places and (column := table.find(["approximation"])):
        # A cell holds a number, or a term for a kind of doubt.
        numbers = pc.struct_field(pc.extract_regex(texts(table, column), _KM), 0)
        km = np.asarray(numbers.cast(pa.float64()))
    # In Linked Places, a geometry goes before lat and lon.
    if (column := table.find(["geowkt"])) and given["lat"] is None and given["lon"] is None:
        circles = circles_of(texts(table, column))
        has_shape = np.isfinite(circles[2]) & circles.any(axis=0)  # the point 0, 0 is no location
        coordinates = np.where(has_shape, circles[:2], coordinates)
        km = np.nan_to_num(km) + np.nan_to_num(circles[2])
    return coordinates, km


def _tabular(names: Source) -> Source:
    """A list, array or series of names becomes a table of one column."""
    if is_table(names) or not isinstance(names, Iterable):
        return names
    values = names.to_pylist() if hasattr(names, "to_pylist") else list(names)
    if values and isinstance(values[0], tuple | list | Mapping):
        raise InputError("Give names with their countries as a frame or a dictionary of columns.")
    return {"name": values}


def _columns(
    table: Table, layout: Layout, given: Given, parents: Iterable[str]
) -> dict[str, Column]:
    """The list's columns by role."""
    has_header = layout.fitting(table, "name", _ROLES["name"])
    if len(table.columns) == 1 and not given["name"] and not has_header:
        raise InputError(
            f"{table.name} starts with {table.columns[0].header[:60]!r}, which is no usual header."
            f'\nFor a name, add a first line "name"; for a header, give {option("name")}. '
            f"{table.title_remedy}".rstrip()
        )
    found = find_columns(table, layout, _ROLES, given, ["name"], {})
    for one, other in (("lat", "lon"), ("lon", "lat")):
        if one in found and other not in found:
            if given[other] != NONE:
                raise table.lacks(f"{other} column beside {found[one].name!r}", option(other))
            del found[one]
    for parent in parents:
        if area_role(parent, found) not in found:
            found[parent] = table.role("parent", given=parent, keyword="scope")
    table.one_role_each(found)
    return found
