"""What a list of names and a gazetteer table share: columns by role, and their cells."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matchgauge.errors import Questions, option
from matchgauge.placenames.indices import as_text, group, is_filled
from matchgauge.placenames.inputs.areas import AREAS, area_keys
from matchgauge.placenames.inputs.published import HEADERS, Layout, degrees_of
from matchgauge.tables.database import connect
from matchgauge.tables.reading import Source, read_table
from matchgauge.tables.settings import Reading
from matchgauge.tables.table import Column, Table, plain

Given = Mapping[str, str | None]  # for each role that has an option, the column that it names
Headers = Mapping[str, Sequence[str]]  # the usual ones for each role
NONE = "none"  # in place of a column: there is no such column, whatever the headers say
NAMIBIA = "NA"
SHARED_ROLES = {
    "name": ("name", "placename", "place_name", "toponym", "place", "city", "town", "label"),
    "country": AREAS["country"],
    "lat": ("lat", "latitude"),
    "lon": ("lon", "longitude", "lng", "long"),
}
_MOST_DEGREES = {"lat": 90, "lon": 360}


def open_table(source: Source, reading: Reading, name: str, roles: Headers, given: Given) -> Table:
    """Open a table. The headers of the roles show which row is its header, below any title."""
    wanted = [*chain(*roles.values()), *HEADERS, *given.values()]
    return read_table(source, reading.looking_for(wanted), name=name)


def find_columns(
    table: Table,
    layout: Layout,
    roles: Headers,
    given: Given,
    required: Sequence[str],
    keywords: Mapping[str, str],
) -> dict[str, Column]:
    """The column of each role and parent area that the table has.

    A column that an option names has no other role by its header. `keywords` has the options that
    are not called as their roles are.
    """

    def column_of(role: str, fitting: Sequence[Column] = ()) -> Column:
        return table.role(
            role.replace("_", " "),
            roles.get(role, ()),
            given.get(role),
            keyword=keywords.get(role, role),
            remedy=None if role in given else "the table with only one of them",
            among=fitting,
            choose=partial(_fullest, table, role),
        )

    named = {
        role: column_of(role)
        for role, header in given.items()
        if header is not None and (header != NONE or role in required or table.named(header))
    }
    found = {}
    with Questions() as questions:
        for role, usual in roles.items():
            fitting = [] if given.get(role) == NONE else layout.fitting(table, role, usual)
            free = [column for column in fitting if column not in named.values()]
            if free or role in (*named, *required):
                with questions.collecting():
                    found[role] = column_of(role, free or fitting)
    if layout.points and not any(axis in found or given.get(axis) for axis in _MOST_DEGREES):
        found["point"] = layout.points
    taken = [*found.values()]
    for area, usual in AREAS.items():
        fitting = [] if area in roles else layout.fitting(table, area, usual)
        free = [column for column in fitting if column not in taken]
        for column in free:  # admin1 beside admin1_code makes two areas, each under its own name
            alike = [other for other in free if plain(other.header) == plain(column.header)]
            role = area if free[0] in alike else plain(column.header)
            found[role] = column_of(role, alike)
    return found


def _fullest(table: Table, role: str, columns: Sequence[Column]) -> Column | None:
    """Of several columns that fit a role, the first that says all that the others say."""
    keyed = {str(column.position): column for column in columns}
    fetched = table.fetch({}, keyed) if role in _MOST_DEGREES else table.fetch(keyed)
    cells = [as_text(values) for values in fetched.columns]
    if role == "country":
        cells = [area_keys(role, values) for values in cells]
    # Failing that, countries may have gaps, which `filled_from` closes.
    for has_gaps in (False, role == "country"):
        for column, own in zip(columns, cells, strict=True):
            if all(_says_all(own, other, role, has_gaps) for other in cells):
                return column
    return None


def _says_all(own: pa.Array, other: pa.Array, role: str, has_gaps: bool) -> bool:
    """Whether one column says all that another does. Scotland says GB, and CD says Congo."""
    first = group(own, other)[1]
    return all(
        wider in ("", exact)
        or (has_gaps and not exact)
        or (role == "country" and (exact in wider.split("|") or exact.startswith(f"{wider}.")))
        for exact, wider in zip(
            own.take(first).to_pylist(), other.take(first).to_pylist(), strict=True
        )
    )


def if_swapped(columns: Mapping[str, Column]) -> str:
    """The advice for a list whose latitudes and longitudes may have changed places."""
    lat, lon = columns["lat"].name, columns["lon"].name
    return f"If the two are swapped, give {option('lat', lon)} {option('lon', lat)}"


def fetch_cells(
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
        cells |= degrees_of(cells.pop("point"))
    if "lat" in cells and "lon" in cells:  # many databases write 0, 0 for no location
        is_nowhere = (cells["lat"] == 0) & (cells["lon"] == 0)
        cells["lat"][is_nowhere] = cells["lon"][is_nowhere] = np.nan
    return cells


def texts(table: Table, column: Column) -> pa.Array:
    """One more column as text, with "" for no value."""
    return as_text(table.fetch({"text": column})[0])


def filled_from(table: Table, headers: Sequence[str], column: Column, cells: pa.Array) -> pa.Array:
    """The cells of a column with one of these headers, where the others fill any that are empty."""
    if column in (fitting := table.fitting(headers)):
        for other in fitting:
            if other != column:
                cells = pc.if_else(is_filled(cells), cells, texts(table, other))
    return cells


def refuse_markers(table: Table, column: Column, values: pa.Array, role: str) -> None:
    """Ask about any marker but the country NA, which only a search can put in doubt."""
    if role == "country":
        values = without(values, [NAMIBIA])
    if pc.any(pc.is_in(values, as_text(table.reading.unexplained))).as_py():
        table.refuse_markers(column, pa.chunked_array([values]))


def without(values: pa.Array, texts: Sequence[str]) -> pa.Array:
    """The same cells, but empty where they hold one of the texts."""
    return pc.if_else(pc.is_in(values, as_text(texts)), "", values)


def checked_ids(table: Table, column: Column, values: pa.Array) -> pa.Array:
    """A column's ids, by the rule that holds for every command."""
    import narwhals as nw

    from matchgauge.tables.engines import LocalEngine
    from matchgauge.tables.ids import are_plain, check_labels

    if are_plain(values.to_pylist(), table.reading):  # which spares starting a database
        return values
    connection = connect()
    frame = nw.from_native(connection.from_arrow(pa.table({"id": values})))
    check_labels(LocalEngine(connection, table.reading), frame, "id", table.where(column))
    return as_numbers(values) if table.reading.ids_as == "numbers" else values


def as_numbers(values: pa.Array) -> pa.Array:
    """007, 7.0 and 7e+00 as 7."""
    import narwhals as nw

    from matchgauge.tables.ids import as_number

    return as_text(nw.from_native(pa.table({"id": values})).select(as_number("id")).to_native()[0])
