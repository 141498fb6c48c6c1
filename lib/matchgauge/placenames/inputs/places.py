"""Reading a gazetteer that is a table, into the form in which GeoNames is read."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matchgauge.errors import InputError, Questions, option
from matchgauge.placenames.indices import group, is_filled
from matchgauge.placenames.inputs.areas import AREAS
from matchgauge.placenames.inputs.columns import (
    NAMIBIA,
    NONE,
    SHARED_ROLES,
    Given,
    checked_ids,
    fetch_cells,
    filled_from,
    find_columns,
    open_table,
    refuse_markers,
)
from matchgauge.placenames.inputs.published import layout_of, scheme_of
from matchgauge.tables.reading import Source
from matchgauge.tables.settings import Reading
from matchgauge.tables.table import Column, Table, plain

CLASSES = ("feature_class", "featureclass", "class", "type", "feature_code", "featurecode")
GEONAMES_ALTERNATES = "alternatenames"  # under this header, commas part names, and some are codes
_ROLES = {
    "id": ("id", "geonameid", "geonames_id", "place_id", "gazetteer_id", "unique_id", "rec_id"),
    **SHARED_ROLES,
    "alternates": (
        GEONAMES_ALTERNATES,
        "alternate_names",
        "alternative_names",
        "alternates",
        "alt_names",
        "aliases",
        "variants",
    ),
    "asciiname": ("asciiname", "ascii_name"),
    "population": ("population",),
}
_KEYWORDS = {role: f"gazetteer_{role}" for role in ("id", "name", "country")}
_OF_A_ROW = ("name", "asciiname", "alternates", "id")  # no other row of a place fills these in
_GAPS = " gaps"  # no header has an outer space


def read_places(
    source: Source, reading: Reading, given: Given, separator: str | None
) -> tuple[pa.Table, Table, dict[str, Column], dict[str, str]]:
    """A gazetteer's rows as in a GeoNames block; its table, its columns and what to report."""
    table = open_table(source, reading, "the gazetteer", _ROLES, given)
    layout = layout_of(table)
    columns = find_columns(table, layout, _ROLES, given, ["id", "name"], _KEYWORDS)
    table.one_role_each(columns)
    reported = [*columns, *CLASSES]
    if uri := table.find(["uri"]):
        columns["uri"] = uri
    for column in table.named_columns:  # any of them may be asked for as a parent area
        if column not in columns.values() and plain(column.header) not in (*_ROLES, "point"):
            columns.setdefault(plain(column.header), column)
    used = {role: columns[role].name for role in reported if role in columns}
    cells = fetch_cells(table, columns)
    if not len(cells["id"]):
        raise InputError(f"{table.name} has no places.")
    for row in np.flatnonzero(~is_filled(cells["id"]))[:1]:
        table.refuse(columns["id"], int(row), "an id")
    if not is_filled(cells["name"]).any():
        raise InputError(f"{table.name} has no names in its column {used['name']!r}.")
    if "country" in columns:
        cells["country"] = filled_from(
            table, AREAS["country"], columns["country"], cells["country"]
        )
    for area in AREAS.keys() & cells.keys():
        if not is_filled(cells[area]).any():  # nothing to search within
            del cells[area], used[area]
    with Questions() as questions:
        for role in [role for role in _OF_A_ROW if role in cells]:
            with questions.collecting():
                refuse_markers(table, columns[role], cells[role], role)
        if "alternates" in cells:
            separator = separator or (None if given["alternates"] else layout.separator)
            with questions.collecting():
                used["separator"] = separator or _separator(table, columns["alternates"], cells)
        if "uri" in cells and given["id"] is None:  # the two must tell the same places apart
            ids, uris = (cells[role].filter(is_filled(cells["uri"])) for role in ("id", "uri"))
            if not np.array_equal(group(ids)[0], group(uris)[0]):
                raise table.ask_which("the id", [columns["id"], columns["uri"]], "gazetteer_id")
        cells["id"] = checked_ids(table, columns["id"], cells["id"])
        if "country" in cells and NAMIBIA in reading.unexplained:
            # A place with one row in a country, and another in NA, is hardly in Namibia.
            is_na = np.asarray(pc.equal(cells["country"], NAMIBIA))
            elsewhere = cells["id"].filter(is_filled(cells["country"]) & ~is_na)
            for row in np.flatnonzero(is_na & np.asarray(pc.is_in(cells["id"], elsewhere)))[:1]:
                raise reading.ask_about(NAMIBIA, table.place(columns["country"], int(row)))
    if "population" in cells:  # it only describes a place, so "about 500" is no reason to stop
        is_number = pc.match_substring_regex(cells["population"], r"^\d+(\.0)?$")
        cells["population"] = pc.if_else(is_number, cells["population"], None).cast(pa.float64())

    places = _by_place(pa.table({r: pa.array(c, from_pandas=True) for r, c in cells.items()}))
    if "alternates" in used:
        lists = _split(places["alternates"], used["separator"])
        places = places.drop_columns("alternates").append_column("alternates", lists)
    elif scheme_of(places) == "pl":  # Pleiades puts several names in a title: Byzantium/Nova Roma
        places = places.append_column("alternates", _split(places["name"], "/"))
    return places, table, columns, used


def _separator(table: Table, column: Column, cells: dict[str, pa.Array]) -> str:
    """The one mark in use. A comma can be part of a name, except under GeoNames' own header."""
    held = [mark for mark in "|;," if pc.any(pc.match_substring(cells["alternates"], mark)).as_py()]
    if len(held) > 1 or (held == [","] and plain(column.header) != GEONAMES_ALTERNATES):
        answers = " or ".join(option("alternates_separator", mark) for mark in held)
        raise InputError(
            f"{table.where(column)} holds {' and '.join(map(repr, held))}, which may part names or "
            f"belong to them.\nGive {answers}, or {option('alternates_separator', NONE)} if each "
            "cell is one name."
        )
    return held[0] if held else NONE


def _split(cells: pa.Array, separator: str) -> pa.Array:
    """A list of names for each cell. A language tag, as in Wien@de, is no part of a name."""
    tag = rf"@[a-z]{{2,3}}(?:-\w+)*\s*($|{re.escape(separator)})"
    cells = pc.replace_substring_regex(cells, tag, r"\1")
    return pc.split_pattern(cells, separator, max_splits=0 if separator == NONE else None)


def _by_place(rows: pa.Table) -> pa.Table:
    """A table in order of id, so that 9 comes before 10."""
    if pc.count_distinct(rows["id"]).as_py() < len(rows):
        rows = _completed(rows)
    order = pa.table({"length": pc.utf8_length(rows["id"]), "id": rows["id"]})
    return rows.take(pc.sort_indices(order, [("length", "ascending"), ("id", "ascending")]))


def _completed(rows: pa.Table) -> pa.Table:
    """Rows that share an id fill each other's empty cells.

    An empty cell gets the value on which the others agree. An empty area gets each of their values,
    as a river lies in several countries. The fullest row comes first, and stands for the place.
    """
    import pandas as pd

    frame = rows.to_pandas()
    frame = frame.mask(frame == "")
    frame[_GAPS] = frame.isna().sum(axis=1)
    for column in [c for c in rows.column_names if c not in _OF_A_ROW]:
        is_empty = frame[column].isna()
        offers = frame.loc[~is_empty, ["id", column]].drop_duplicates()
        if column not in AREAS:
            offers = offers.drop_duplicates("id", keep=False)
        takers = frame[is_empty].drop(columns=column).merge(offers, "left", "id")
        frame = pd.concat([frame[~is_empty], takers])
    frame = frame.fillna(dict.fromkeys(frame.select_dtypes(exclude="number"), ""))
    frame = frame.sort_values([_GAPS, "name", *rows.column_names])
    return pa.Table.from_pandas(frame, rows.schema, preserve_index=False)
