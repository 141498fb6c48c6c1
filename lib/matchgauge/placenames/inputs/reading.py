"""Users' tables: a list of names, a gazetteer, or another matcher's numbers of hits."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matchgauge.errors import InputError, Questions, option
from matchgauge.formulas import MOST_HITS, MOST_NAMES, Counts, Floats, Method, checked_histogram
from matchgauge.placenames.estimates.estimate import HitCounts, SearchCounts
from matchgauge.placenames.indices import Indices, as_text, group, is_filled
from matchgauge.placenames.inputs.areas import AREAS, area_keys
from matchgauge.placenames.inputs.published import (
    HEADERS,
    LOCALITIES,
    Layout,
    circles_of,
    degrees_of,
    layout_of,
)
from matchgauge.placenames.inputs.spelling import Spelling
from matchgauge.tables.database import connect, literal
from matchgauge.tables.reading import Source, is_table, read_table
from matchgauge.tables.settings import MARKERS, Markers, Reading
from matchgauge.tables.table import Column, Table, plain

Given = Mapping[str, str | None]  # by role, the column that an option names
NAMIBIA = "NA"
CLASSES = ("feature_class", "featureclass", "class", "type", "feature_code", "featurecode")
_NONE = "none"  # in place of a column: there is no such column, whatever the headers say
_OWN_ID = ("id", "place_id")
_TRUE_ID = ("true_id", "gazetteer_id", "geonames_id", "geonameid", "geoname_id")
_SHARED_ROLES = {
    "name": ("name", "placename", "place_name", "toponym", "place", "city", "town", "label"),
    "country": AREAS["country"],
    "lat": ("lat", "latitude"),
    "lon": ("lon", "longitude", "lng", "long"),
}
_LIST_ROLES = {**_SHARED_ROLES, "true_id": (*_TRUE_ID, *(f"{s}s" for s in _TRUE_ID)), "id": ()}
_GAZETTEER_ROLES = {
    "id": ("id", "geonameid", "geonames_id", "place_id", "gazetteer_id", "unique_id", "rec_id"),
    **_SHARED_ROLES,
    "alternates": (
        *("alternatenames", "alternate_names", "alternative_names", "alternates", "alt_names"),
        *("aliases", "variants"),
    ),
    "asciiname": ("asciiname", "ascii_name"),
    "population": ("population",),
}
_GAZETTEER_KEYWORDS = {
    **{role: f"gazetteer_{role}" for role in ("id", "name", "country")},
    "alternates": "alternates",
}
_NO_AREAS = ("name", "true_id", "id")
_UNCERTAINTY = ("coordinateUncertaintyInMeters", "coordinate_uncertainty_in_meters")
_KM = r"^(?P<km>\d+(?:\.\d+)?) ?(?:km)?$"
_MOST_DEGREES = {"lat": 90, "lon": 360}
_IN_THOUSANDS = r"\d{1,3}([.,' ]\d{3})+"


@dataclass(frozen=True, eq=False, repr=False)
class Citations:
    """The sample: one entry per name, in order of first appearance."""

    table: Table
    columns: dict[str, Column]  # by role
    name_of_row: Indices  # -1 for a row without a name
    first_row: Indices
    keys: pa.Array
    cells: dict[str, pa.Array]  # by role and row, "" where there is no value
    areas: dict[str, pa.Array]  # the keys of the parent areas, "" where none is given
    true_ids: pa.Array | None
    coordinates: Floats | None  # latitude and longitude, NaN where unknown
    row_coordinates: Floats | None  # by row, as sheets know them: no geometry replaces lat and lon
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

    def place(self, role: str, row: int) -> str:
        """The file, column, row and value, to open a message with."""
        value = self.cells[role][row].as_py()[:60]
        return f"{self.table.place(self.columns[role], int(row))}: {value!r}"


def read_citations(
    names: Source,
    spelling: Spelling,
    reading: Reading,
    given: Given,
    *,
    parents: Iterable[str],
    merge: bool,
) -> Citations:
    """Read a file, a frame or a plain list. `parents` are columns to take as parent areas too."""
    reading = _looking_for(reading, _LIST_ROLES, given)
    table = read_table(_tabular(names), reading, name="the list of names")
    layout = layout_of(table)
    columns = _list_roles(table, layout, given, parents)
    own_ids = table.fitting(_OWN_ID[layout.numbers_rows :])
    unused = [column for column in own_ids if column not in columns.values()]
    maybe_ids = {f"id {c.position}": c for c in unused if merge and "id" not in columns}
    cells = _fetch(table, columns | maybe_ids, is_list=True)
    possible_ids = {column: cells.pop(key) for key, column in maybe_ids.items()}
    if given["name"] is None and columns["name"] in (others := table.fitting(LOCALITIES)):
        for other in table.fetch({str(c.position): c for c in others}).columns:
            cells["name"] = pc.if_else(is_filled(cells["name"]), cells["name"], as_text(other))
    row_coordinates = np.stack([cells.pop("lat"), cells.pop("lon")]) if "lat" in cells else None
    coordinates, km = _located(table, layout, row_coordinates, given)
    if "true_id" in cells:  # an unknown truth leaves a name undecided, so there is no need to ask
        cells["true_id"] = _without(cells["true_id"], reading.unexplained)
    areas = {r: area_keys(r, values) for r, values in cells.items() if r not in _NO_AREAS}
    if layout.is_linked_places and (parent := table.find(["parent_name"])):
        # Of "Lombardia, Italia", the first part says most.
        parts = pc.replace_substring_regex(as_text(table.fetch({"parent": parent})[0]), ",.*", "")
        areas.setdefault("parent_name", area_keys("", parts))
    keys = spelling.keys(cells["name"])

    named = np.flatnonzero(is_filled(keys))
    if not len(named):
        raise InputError(f"{table.name} has no names in its column {columns['name'].name!r}.")
    with Questions() as questions:
        for role, values in cells.items():
            with questions.collecting():
                refuse_markers(table, columns[role], values, role)
        ids = {r: _ids(table, columns[r], cells[r]) for r in ("true_id", "id") if r in cells}
        name, first, across_ids = np.arange(len(named)), named, 0
        if merge:
            identity = [keys, *areas.values(), *ids.values()]
            identity += [] if coordinates is None else list(coordinates)
            name, first_named = group(*(values.take(named) for values in identity))
            first = named[first_named]
            # Equal rows that say where they are mean one place, whatever their own ids.
            is_placed = np.zeros(len(keys), bool)
            if coordinates is not None:
                is_placed |= np.isfinite(coordinates).all(axis=0)
            if "true_id" in ids:
                is_placed |= np.asarray(is_filled(ids["true_id"]))
            for column, values in possible_ids.items():
                parted = named[np.setdiff1d(group(name, values.take(named))[1], first_named)]
                if not is_placed[parted].all() and given["id"] is None:
                    raise InputError(
                        f"{table.where(column)}: rows that are otherwise equal have different ids."
                        f"\nGive {option('id', column.name)} if they are different places, or "
                        f"{option('id', _NONE)} if the ids only number the rows."
                    )
                across_ids = max(across_ids, len(parted))
    name_of_row = np.full(len(keys), -1)
    name_of_row[named] = name
    uncertainty_km = np.zeros(len(first))
    np.fmax.at(uncertainty_km, name, np.broadcast_to(km, len(keys))[named])
    return Citations(
        table,
        columns,
        name_of_row,
        first,
        keys.take(first),
        cells,
        {role: values.take(first) for role, values in areas.items()},
        ids["true_id"].take(first) if "true_id" in ids else None,
        None if coordinates is None else coordinates[:, first],
        row_coordinates,
        uncertainty_km,
        across_ids,
        merge,
        given["lat"] is not None and given["lon"] is not None,
    )


def _looking_for(reading: Reading, roles: Mapping[str, Sequence[str]], given: Given) -> Reading:
    """With the headers by which the header row is known, should a title stand above it."""
    return reading.looking_for([*chain(*roles.values()), *HEADERS, *given.values()])


def _located(
    table: Table, layout: Layout, coordinates: Floats | None, given: Given
) -> tuple[Floats | None, Floats]:
    """Each row's coordinates, and how many km its place may lie from them."""
    km = np.zeros(1)
    if coordinates is None:
        return None, km
    if metres := table.find(_UNCERTAINTY):
        km = np.asarray(table.fetch({}, {"metres": metres})[0], float) / 1000
    if layout.is_linked_places and (column := table.find(["approximation"])):
        cells = as_text(table.fetch({"km": column})[0])  # a number, or a term for a kind of doubt
        km = np.asarray(pc.struct_field(pc.extract_regex(cells, _KM), 0).cast(pa.float64()))
    # In Linked Places, a geometry goes before lat and lon.
    if (column := table.find(["geowkt"])) and given["lat"] is None and given["lon"] is None:
        circles = circles_of(as_text(table.fetch({"shape": column})[0]))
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


def _list_roles(
    table: Table, layout: Layout, given: Given, parents: Iterable[str]
) -> dict[str, Column]:
    has_header = table.fitting(_LIST_ROLES["name"]) or layout.second_choice["name"]
    if len(table.columns) == 1 and not given["name"] and not has_header:
        raise InputError(
            f"{table.name} starts with {table.columns[0].header[:60]!r}, which is no usual header."
            f'\nFor a name, add a first line "name"; for a header, give {option("name")}. '
            f"{table.title_remedy}".rstrip()
        )
    found = _roles(
        table, layout, _LIST_ROLES, given, {role: role for role in _LIST_ROLES}, ["name"]
    )
    for one, other in (("lat", "lon"), ("lon", "lat")):
        if one in found and other not in found and given[other] == _NONE:
            del found[one]
        elif one in found and other not in found:
            raise table.lacks(f"{other} column beside {found[one].name!r}", option(other))
    for parent in parents:
        if area_role(parent, found) not in found:
            found[parent] = table.require("parent", [], option=option("scope"), given=parent)
    table.one_role_each(found)
    return found


def read_places(
    source: Source, reading: Reading, given: Given, separator: str | None
) -> tuple[pa.Table, Table, dict[str, Column], dict[str, str]]:
    """A gazetteer's rows as in a GeoNames block; its table, its columns and what to report."""
    table = read_table(source, _looking_for(reading, _GAZETTEER_ROLES, given), name="the gazetteer")
    layout = layout_of(table)
    columns = _roles(table, layout, _GAZETTEER_ROLES, given, _GAZETTEER_KEYWORDS, ["id", "name"])
    table.one_role_each(columns)
    used = {role: column.name for role, column in columns.items()}
    if uri := table.find(["uri"]):
        columns["uri"] = uri
    for column in table.named_columns:  # any of them may be asked for as a parent area
        if column not in columns.values() and plain(column.header) not in (
            *_GAZETTEER_ROLES,
            "point",
        ):
            columns.setdefault(plain(column.header), column)
    used |= {role: columns[role].name for role in CLASSES if role in columns}
    cells = _fetch(table, columns)
    if not len(cells["id"]):
        raise InputError(f"{table.name} has no places.")
    for row in np.flatnonzero(~is_filled(cells["id"]))[:1]:
        table.refuse(columns["id"], int(row), "an id")
    if not is_filled(cells["name"]).any():
        raise InputError(f"{table.name} has no names in its column {used['name']!r}.")
    for area in AREAS.keys() & cells.keys():
        if not is_filled(cells[area]).any():  # nothing to search within
            del cells[area], used[area]
    with Questions() as questions:
        for role in [role for role in ("name", "asciiname", "alternates", "id") if role in cells]:
            with questions.collecting():
                refuse_markers(table, columns[role], cells[role], role)
        if "alternates" in cells:
            separator = separator or (None if given["alternates"] else layout.separator)
            with questions.collecting():
                used["separator"] = separator or _separator(table, columns["alternates"], cells)
        if "uri" in cells and given["id"] is None:
            ids, uris = (cells[role].filter(is_filled(cells["uri"])) for role in ("id", "uri"))
            if not np.array_equal(group(ids)[0], group(uris)[0]):
                raise table.ask_which("the id", [columns["id"], columns["uri"]], "gazetteer_id")
        cells["id"] = _ids(table, columns["id"], cells["id"])
        if "country" in cells and NAMIBIA in reading.unexplained:
            _refuse_na_beside_a_country(table, columns["country"], cells["country"], cells["id"])
    if "population" in cells:  # it only describes a place, so "about 500" is no reason to stop
        is_number = pc.match_substring_regex(cells["population"], r"^\d+(\.0)?$")
        cells["population"] = pc.if_else(is_number, cells["population"], None).cast(pa.float64())
    places = pa.table({role: pa.array(values, from_pandas=True) for role, values in cells.items()})
    return places, table, columns, used


def _refuse_na_beside_a_country(
    table: Table, column: Column, countries: pa.Array, ids: pa.Array
) -> None:
    is_na = np.asarray(pc.equal(countries, NAMIBIA))
    elsewhere = ids.filter(is_filled(countries) & ~is_na)
    for row in np.flatnonzero(is_na & np.asarray(pc.is_in(ids, elsewhere)))[:1]:
        raise table.reading.ask_about(NAMIBIA, table.place(column, int(row)))


def _separator(table: Table, column: Column, cells: dict[str, pa.Array]) -> str:
    """The one mark in use. A comma can be part of a name, except under GeoNames' own header."""
    held = [mark for mark in "|;," if pc.any(pc.match_substring(cells["alternates"], mark)).as_py()]
    if len(held) > 1 or (held == [","] and plain(column.header) != "alternatenames"):
        answers = " or ".join(option("alternates_separator", mark) for mark in held)
        raise InputError(
            f"{table.where(column)} holds {' and '.join(map(repr, held))}, which may part names or "
            f"belong to them.\nGive {answers}, or {option('alternates_separator', _NONE)} if each "
            "cell is one name."
        )
    return held[0] if held else _NONE


def split_names(cells: pa.Array, separator: str) -> pa.Array:
    """A list of names for each cell. A language tag, as in Wien@de, is no part of a name."""
    tag = rf"@[a-z]{{2,3}}(?:-\w+)*\s*($|{re.escape(separator)})"
    cells = pc.replace_substring_regex(cells, tag, r"\1")
    return pc.split_pattern(cells, separator, max_splits=0 if separator == _NONE else None)


def read_hits(
    source: Source,
    *,
    hits: str | None = None,
    count: str | None = None,
    total: bool | None = None,
    method: Method = "likelihood",
    encoding: str = "utf-8",
    missing: Markers = (),
    not_missing: Markers = (),
) -> HitCounts:
    """Read the results of any matcher, as `matchgauge completeness` does.

    Parameters
    ----------
    source : path or frame
        A row per name with its number of hits, or a histogram.
    hits : str, optional
        The column of hits, if it is not called so.
    count : str, optional
        In a histogram, the column that says how many names each row stands for, or else "none".
    total : bool, optional
        Whether a row that is the sum of all others is their total, and is left out.
    method : {"likelihood", "paper"}
    encoding, missing, not_missing
        As for `match_placenames`. A number of hits that is missing is refused.

    Returns
    -------
    HitCounts

    Examples
    --------
    >>> read_hits("data/examples/hit-histogram.csv", count="names").estimate.names
    386
    """
    reading = Reading.of(encoding, missing, not_missing).looking_for(["hits", hits, count])
    table = read_table(source, reading, name="the table of hits")
    columns = {"hits": table.require("hits", ["hits"], option=option("hits"), given=hits)}
    if count is None:
        _refuse_possible_counts(table, [c for c in table.named_columns if c != columns["hits"]])
    elif count != _NONE or table.named(count):
        columns["count"] = table.require("count", [], option=option("count"), given=count)
    table.one_role_each(columns)
    for column, most in zip(columns.values(), (MOST_HITS, MOST_NAMES), strict=False):
        table.check_counts(column)
        within = f"{table.value(column)} IS NOT NULL AND {table.number(column)} <= {most}"
        table.check(column, within, f"a known count up to the limit of {most:,}")
    found = np.array([np.asarray(values, np.int64) for values in table.fetch({}, columns).columns])
    if not found.size:
        raise InputError(f"{table.name} has no rows. Give one for each name, with 0 for a miss.")
    found = _without_total(table, columns["hits"], found, total)
    histogram = checked_histogram(np.bincount(found[0], found[1] if "count" in columns else None))
    headers = {role: column.name for role, column in columns.items()}
    return HitCounts((SearchCounts(histogram),), method, headers)


def _refuse_possible_counts(table: Table, others: Sequence[Column]) -> None:
    """A column could be a count if it has numbers, and all of them are whole and from 0 up."""
    if not others:
        return
    tests = []
    for column in others:
        number = table.number(column)
        is_parted = f"regexp_full_match({column.text}, {literal(_IN_THOUSANDS)})"
        is_count = f"if({is_parted}, true, {number} >= 0 AND {number} % 1 = 0)"
        is_marker = f"list_contains([{', '.join(map(literal, MARKERS))}], {column.text})"
        tests.append(
            f"bool_and(if({table.value(column)} IS NULL OR {is_marker}, NULL, {is_count}))"
        )
    with table.rows() as rows:
        [verdicts] = rows.aggregate(", ".join(tests)).fetchall()
    if possible := [column for column, could in zip(others, verdicts, strict=True) if could]:
        answers = " or ".join(option("count", column.name) for column in possible)
        raise InputError(
            f"{table.where(possible[0])} could say how many names each row stands for.\nGive "
            f"{answers} for a histogram, or {option('count', _NONE)} if each row is one name."
        )


def _without_total(table: Table, column: Column, found: Counts, total: bool | None) -> Counts:
    is_sum = (2 * found == found.sum(axis=1, keepdims=True)).all(axis=0)
    rows = np.flatnonzero(is_sum)
    if total and not len(rows):
        raise InputError(f"{table.name} has no row of totals; leave out {option('total', True)}.")
    if total is None and len(rows) == 1 and found[0].any():
        raise InputError(
            f"{table.place(column, int(rows[0]))}: this is the sum of the other rows.\nGive "
            f"{option('total', True)} if it is their total, or {option('total', False)} if it is "
            "a row like any other."
        )
    return np.delete(found, rows[-1], axis=1) if total else found


def area_role(header: str, roles: Iterable[str] = ()) -> str:
    """The role of a parent column, such as admin1 for admin1_code, unless it is among `roles`."""
    name = plain(header)
    usual = (area for area, headers in AREAS.items() if name in headers and name not in roles)
    return next(usual, name)


def _roles(
    table: Table,
    layout: Layout,
    headers: Mapping[str, Sequence[str]],
    given: Given,
    keywords: Mapping[str, str],
    required: Sequence[str],
) -> dict[str, Column]:
    """The column of each role and area. One that an option names has no role by its header."""
    named = {
        role: table.require(role, [], option=option(keywords[role]), given=header)
        for role, header in given.items()
        if header is not None and (header != _NONE or role in required or table.named(header))
    }
    found = {}
    with Questions() as questions:
        for role, usual in headers.items():
            fitting = [] if given.get(role) is not None else layout.fitting(table, role, usual)
            free = [column for column in fitting if column not in named.values()]
            if role in named:
                found[role] = named[role]
            elif candidates := free or (fitting if role in required else []):
                with questions.collecting():
                    found[role] = _agreed(table, role, candidates, keywords.get(role))
            elif role in required:
                wanted = f"{role} column ({' or '.join(usual)})"
                questions.add(table.lacks(wanted, option(keywords[role])))
    if layout.points and not {"lat", "lon"} & {*found, *(r for r in given if given[r])}:
        found["point"] = layout.points
    taken = [*found.values()]
    for area, usual in AREAS.items():
        fitting = [] if area == "country" else layout.fitting(table, area, usual)
        free = [column for column in fitting if column not in taken]
        for column in free:  # admin1 beside admin1_code makes two areas, each under its own name
            alike = [other for other in free if plain(other.header) == plain(column.header)]
            role = area if free[0] in alike else plain(column.header)
            found[role] = _agreed(table, role, alike, None)
    return found


def _agreed(table: Table, role: str, columns: Sequence[Column], keyword: str | None) -> Column:
    """The first of the columns that fit a role and says all that the others say."""
    if len(columns) == 1:
        return columns[0]
    keyed = {str(column.position): column for column in columns}
    fetched = table.fetch({}, keyed) if role in _MOST_DEGREES else table.fetch(keyed)
    cells = [
        area_keys(role, as_text(values)) if role == "country" else as_text(values)
        for values in fetched.columns
    ]
    for column, own in zip(columns, cells, strict=True):
        if all(_says_all(own, other, role) for other in cells):
            return column
    if keyword and len({plain(column.header) for column in columns}) == len(columns):
        raise table.ask_which(f"the {role.replace('_', ' ')}", columns, keyword)
    listed = " and ".join(f"{column.name!r} (@{column.position + 1})" for column in columns)
    remedy = f", or name one by its position with {option(keyword)}" if keyword else ""
    raise InputError(f"{table.name}: {listed} could each be the {role}. Keep one{remedy}.")


def _says_all(own: pa.Array, other: pa.Array, role: str) -> bool:
    """Whether one column says all that another does. Scotland says GB, and CD says Congo."""
    first = group(own, other)[1]
    return all(
        wider in ("", exact)
        or (role == "country" and (exact in wider.split("|") or exact.startswith(f"{wider}.")))
        for exact, wider in zip(
            own.take(first).to_pylist(), other.take(first).to_pylist(), strict=True
        )
    )


def if_swapped(columns: Mapping[str, Column]) -> str:
    lat, lon = columns["lat"].name, columns["lon"].name
    return f"If the two are swapped, give {option('lat', lon)} {option('lon', lat)}"


def _fetch(
    table: Table, columns: Mapping[str, Column], *, is_list: bool = False
) -> dict[str, pa.Array]:
    """All the columns together: text with "" for no value, and degrees with NaN."""
    degrees = {role: column for role, column in columns.items() if role in _MOST_DEGREES}
    texts = {role: column for role, column in columns.items() if role not in degrees}
    fetched = table.fetch(texts, degrees)
    cells = {role: as_text(fetched[role]) for role in texts}
    cells |= {role: np.asarray(fetched[role], np.float64) + 0.0 for role in degrees}  # -0.0 is 0.0
    for role, column in degrees.items():
        limit = _MOST_DEGREES[role]
        for row in np.flatnonzero(abs(cells[role]) > limit)[:1]:
            could_swap = is_list and abs(cells["lat"][row]) <= 180 and abs(cells["lon"][row]) <= 90
            hint = f".\n{if_swapped(columns)}" if could_swap else ""
            table.refuse(column, int(row), f"decimal degrees from -{limit} to {limit}{hint}")
    if "point" in cells:
        cells |= {axis: np.array(values) for axis, values in degrees_of(cells.pop("point")).items()}
    if "lat" in cells and "lon" in cells:  # many databases write 0, 0 for no location
        is_nowhere = (cells["lat"] == 0) & (cells["lon"] == 0)
        cells["lat"][is_nowhere] = cells["lon"][is_nowhere] = np.nan
    return cells


def refuse_markers(table: Table, column: Column, values: pa.Array, role: str) -> None:
    """Ask about any marker but the country NA, which only a search can put in doubt."""
    values = _without(values, [NAMIBIA]) if role == "country" else values
    if pc.any(pc.is_in(values, pa.array(table.reading.unexplained, pa.string()))).as_py():
        table.refuse_markers(column, pa.chunked_array([values]))


def _without(values: pa.Array, texts: Sequence[str]) -> pa.Array:
    return pc.if_else(pc.is_in(values, pa.array(texts, pa.string())), "", values)


def _ids(table: Table, column: Column, values: pa.Array) -> pa.Array:
    """A column's ids, by the rule that holds for every command."""
    import narwhals as nw

    from matchgauge.tables import ids
    from matchgauge.tables.engines import LocalEngine

    if ids.are_plain(values.to_pylist(), table.reading):
        return values
    connection, place = connect(), table.where(column)
    engine = LocalEngine(connection, table.reading)
    frame = nw.from_native(connection.from_arrow(pa.table({"id": values})))
    if ids.check_ids(engine, frame, "id", place):
        ids.refuse_twins(engine, ids.twins(frame, "id"), place)
    return as_numbers(values) if table.reading.ids_as == "numbers" else values


def as_numbers(values: pa.Array) -> pa.Array:
    """007, 7.0 and 7e+00 as 7."""
    import narwhals as nw

    from matchgauge.tables.ids import as_number

    return as_text(nw.from_native(pa.table({"id": values})).select(as_number("id")).to_native()[0])
