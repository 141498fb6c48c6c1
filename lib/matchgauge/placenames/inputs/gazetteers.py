"""Gazetteers, loaded once and searched many times."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from matchgauge.errors import InputError, option
from matchgauge.formulas import Floats
from matchgauge.options import check_options
from matchgauge.placenames.indices import Indices, as_text, group, join, taken
from matchgauge.placenames.inputs import geonames
from matchgauge.placenames.inputs.areas import STATES, Areas, state_names
from matchgauge.placenames.inputs.cache import cached
from matchgauge.placenames.inputs.columns import refuse_markers, texts
from matchgauge.placenames.inputs.places import CLASSES, GEONAMES_ALTERNATES, read_places
from matchgauge.placenames.inputs.spelling import Spelling
from matchgauge.tables.reading import Source, source_name
from matchgauge.tables.settings import IdsAs, Markers, Reading
from matchgauge.tables.table import Column, Table, plain

Search = Callable[[pa.ChunkedArray], tuple[Indices, Indices]]
MAIN, ALTERNATE, CODE = range(3)  # the kinds of name
_CODE = r"^[A-Z]{3,4}$"  # GeoNames lists airports' codes among a town's alternate names
_NUMBERS = ("population", "lat", "lon")
_OWN = ("id", "name", *_NUMBERS, "uri")  # the columns that are no parent areas
_SPENT = ("asciiname", "alternates", *CLASSES)  # once the keys are made
_KEYS = pa.schema({"key": pa.string(), "row": pa.int32(), "kind": pa.int8()})
_NAMES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False, repr=False)
class Gazetteer:
    """Places and the keys of their names. Make one with `load_gazetteer`.

    Places are numbered in the order of their ids, so that the order of a file changes nothing.
    """

    name: str
    spelling: Spelling
    classes: tuple[str, ...]
    places: pa.Table  # id, name, perhaps lat, lon, population and uri, and the parent areas
    keys: pa.ChunkedArray  # of every name of every row
    row_of_key: Indices
    kind_of_key: NDArray[np.int8]  # MAIN, ALTERNATE or CODE
    place_of_row: Indices
    row_of_place: Indices  # the row that stands for it
    columns: dict[str, str] = field(default_factory=dict)  # for a table, the header of each role
    source: tuple[Table, dict[str, Column]] | None = None  # that table, to ask about its cells
    _areas: dict[tuple[str | None, bool], Areas] = field(default_factory=dict)

    def __len__(self) -> int:
        """The number of distinct places."""
        return len(self.row_of_place)

    def __repr__(self) -> str:
        return f"<Gazetteer {self.name}: {len(self):,} places>"

    @property
    def is_geonames(self) -> bool:
        """Whether it is a bundled set or a dump, and not a table."""
        return self.source is None

    @property
    def parent_columns(self) -> list[str]:
        return [c for c in self.places.column_names if c not in _OWN]

    @property
    def state_column(self) -> str | None:
        """The column with the first level below the country, if there is one."""
        return next((area for area in STATES if area in self.parent_columns), None)

    def areas(self, column: str | None, *, are_countries: bool = False) -> Areas:
        """The areas in a parent column. Without a column, each country is one."""
        if (column, are_countries) not in self._areas:
            if self.source and column:
                table, own = self.source[0], self.source[1][column]
                if {*pc.unique(self.places[column]).to_pylist()} & {*table.reading.unexplained}:
                    role = "country" if are_countries else column
                    refuse_markers(table, own, texts(table, own), role)
            countries = self._column(column if are_countries else "country")
            inner = self._column(None if are_countries else column)
            self._areas[column, are_countries] = Areas(countries, inner, column, self.is_geonames)
        return self._areas[column, are_countries]

    def has(self, column: str | None) -> bool:
        return column in self.places.column_names

    def _column(self, column: str | None) -> pa.Array:
        return as_text(self.places[column]) if self.has(column) else pa.repeat("", len(self.places))

    def cells(self, column: str | None, rows: Indices) -> pa.Array:
        """The cells of some rows, all null if the gazetteer has no such column."""
        if self.has(column):
            return taken(self.places[column], rows)
        return pa.nulls(len(rows), pa.float64() if column in _NUMBERS else pa.string())

    def points(self, rows: Indices) -> Floats:
        """The latitudes and the longitudes of some rows, NaN where unknown."""
        return np.array([self.cells("lat", rows), self.cells("lon", rows)], float)

    def describe(self, rows: Indices) -> pa.Table:
        """The id, name, area, country, population, lat, lon and uri of rows, null if unknown."""
        cells = {column: self.cells(column, rows) for column in (*_OWN, "country")}
        ids, area = as_text(cells["id"]), self.cells(self.state_column, rows)
        if self.is_geonames:
            area = state_names(cells["country"], area)
            cells["uri"] = pc.binary_join_element_wise("https://sws.geonames.org/", ids, "/", "")
        elif not self.has("uri"):
            cells["uri"] = pc.if_else(pc.starts_with(ids, "http"), ids, None)
        return pa.table(cells | {"id": ids, "area": area})

    def find(self, search: Search, *, codes: bool = False) -> Iterator[tuple[Indices, ...]]:
        """What a search finds: the key asked for, the row, and our own key.

        The keys go by in blocks, which bound the memory that a search needs.
        """
        for start in range(0, len(self.keys), _NAMES_AT_ONCE):
            asked, at = search(self.keys.slice(start, _NAMES_AT_ONCE))
            at = at + start
            counts = codes | (self.kind_of_key[at] != CODE)
            yield asked[counts], self.row_of_key[at[counts]].astype(np.int64), at[counts]

    def rows_alike(self, rows: Indices) -> tuple[Indices, Indices]:
        """Pairs (position in `rows`, row) for every row that describes the same place."""
        if len(self) == len(self.places):
            return np.arange(len(rows)), rows
        return join(self.place_of_row[rows], self.place_of_row)


def load_gazetteer(
    source: Source = "cities500",
    *,
    classes: Sequence[str] | str = (),
    spelling: Spelling | None = None,
    gazetteer_id: str | None = None,
    gazetteer_name: str | None = None,
    gazetteer_country: str | None = None,
    alternates: str | None = None,
    alternates_separator: str | None = None,
    encoding: str = "utf-8",
    missing: Markers = (),
    not_missing: Markers = (),
    ids_as: IdsAs | None = None,
) -> Gazetteer:
    """Load a gazetteer once, to match several lists against it.

    Parameters
    ----------
    source : str, path or frame
        A bundled GeoNames set by name, a GeoNames dump, or a table of ids and names.
    classes : list of str, optional
        Keep these feature classes ("P") or codes ("ADM2"), as the paper's class query does.
    spelling : Spelling, optional
    gazetteer_id, gazetteer_name, gazetteer_country, alternates : str, optional
        A table's columns, where their headers are not the usual ones.
    alternates_separator : str, optional
        What parts the alternate names in a cell, or "none".
    encoding, missing, not_missing, ids_as
        How a table is read, as for `match_placenames`.

    Returns
    -------
    Gazetteer

    Examples
    --------
    >>> load_gazetteer("data/examples/painters.csv")
    <Gazetteer painters.csv: 6 places>
    """
    check_options(locals())
    spelling, reading = spelling or Spelling(), Reading.of(encoding, missing, not_missing, ids_as)
    listed = classes.split(",") if isinstance(classes, str) else classes
    classes = tuple(term.strip() for term in listed if term.strip())
    given = {"id": gazetteer_id, "name": gazetteer_name, "country": gazetteer_country}
    given["alternates"] = alternates
    name = Path(source_name(source, "the gazetteer")).name
    if geonames.is_source(source):
        if any(given.values()) or alternates_separator:
            raise InputError(
                f"{name} is GeoNames, whose columns are known. Leave out the options for a "
                f"gazetteer table, such as {option('gazetteer_name')} and {option('alternates')}."
            )
        if source in geonames.BUNDLED:
            return _bundled(name, classes, spelling)
        tables = _index(name, geonames.dump_blocks(Path(source)), classes, spelling)
        return _assembled(name, spelling, classes, *tables)
    if isinstance(source, str | os.PathLike) and not Path(source).exists():
        raise InputError(
            f"{source}: no such file. The bundled gazetteers are {', '.join(geonames.BUNDLED)}."
        )
    places, table, columns, used = read_places(source, reading, given, alternates_separator)
    if alternates_separator and "alternates" not in used:
        raise table.lacks("column of alternate names to part", option("alternates"))
    has_codes = plain(used.get("alternates", "")) == GEONAMES_ALTERNATES
    tables = _index(name, [places], classes, spelling, has_codes)
    gazetteer = _assembled(name, spelling, classes, *tables)
    return replace(gazetteer, columns=used, source=(table, columns))


@cache
def _bundled(name: str, classes: tuple[str, ...], spelling: Spelling) -> Gazetteer:
    """A bundled set. The whole of it is indexed once, and then kept on disk."""
    make = partial(_index, name, geonames.bundled_blocks(name), classes, spelling)
    label = f"{name} {spelling}".replace(" + ", " ").replace(" ", "-")
    tables = make() if classes else cached(label, [geonames.PACKAGED / f"{name}.json"], make)
    return _assembled(name, spelling, classes, *tables)


def _index(
    name: str,
    blocks: Iterable[pa.Table],
    classes: tuple[str, ...],
    spelling: Spelling,
    has_codes: bool = True,
) -> list[pa.Table]:
    """A table of places and one of their keys. The whole file is never in memory."""
    places, keys, count = [], [], 0
    for block in blocks:
        block = _of_classes(name, block, classes) if classes else block
        for key, row, kind in _keys(block, spelling, has_codes):
            keys.append(pa.table([key, row + count, kind], schema=_KEYS))
        places.append(block.select([c for c in block.column_names if c not in _SPENT]))
        count += len(block)
    if not count:  # only the classes can leave none, as an empty file is refused before
        raise InputError(
            f"{name} has no places in the classes {', '.join(classes)}."
            " GeoNames dumps have classes and codes; the bundled sets have only the class P."
        )
    return [pa.concat_tables(places), pa.concat_tables(keys)]


def _assembled(
    name: str, spelling: Spelling, classes: tuple[str, ...], places: pa.Table, keys: pa.Table
) -> Gazetteer:
    ids = places["id"]
    if ids.type != pa.int64():  # the rows of a table are in the order of their ids already
        ids = group(as_text(ids))[0]
    _, first_row, place = np.unique(ids, return_index=True, return_inverse=True)
    rows, kinds = np.asarray(keys["row"]), np.asarray(keys["kind"])
    return Gazetteer(name, spelling, classes, places, keys["key"], rows, kinds, place, first_row)


def _of_classes(name: str, block: pa.Table, classes: tuple[str, ...]) -> pa.Table:
    present = [block[column] for column in CLASSES if column in block.column_names]
    if not present:
        raise InputError(
            f"{name} has no feature_class, class or type column for {option('classes')}."
        )
    wanted = pc.utf8_upper(pa.array(classes))
    return block.filter(np.any([pc.is_in(pc.utf8_upper(c), wanted) for c in present], axis=0))


def _keys(
    block: pa.Table, spelling: Spelling, has_codes: bool
) -> Iterator[tuple[pa.Array, Indices, Indices]]:
    """Main names, then those other names that differ from them, each with its row and kind."""
    main, every_row = spelling.keys(block["name"]), np.arange(len(block))
    as_main = np.full(len(block), MAIN)
    yield main, every_row, as_main
    others = []
    if "asciiname" in block.column_names and not spelling.strict:
        others.append((block["asciiname"], every_row, as_main))
    if "alternates" in block.column_names:
        names = pc.list_flatten(lists := block["alternates"])
        is_code = has_codes & np.asarray(pc.match_substring_regex(names, _CODE))
        rows = np.asarray(pc.list_parent_indices(lists), np.int64)
        others.append((names, rows, np.where(is_code, CODE, ALTERNATE)))
    for names, rows, kinds in others:
        keys = spelling.keys(names)
        adds = np.asarray(pc.and_(pc.not_equal(keys, main.take(rows)), pc.not_equal(keys, "")))
        yield keys.filter(adds), rows[adds], kinds[adds]
