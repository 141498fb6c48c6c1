"""Gazetteers, loaded once and searched many times."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from matchgauge.errors import InputError, option
from matchgauge.placenames.indices import Indices, as_text, group, is_filled, ranges, taken
from matchgauge.placenames.inputs import geonames
from matchgauge.placenames.inputs.areas import AREAS, STATES, Areas, state_names
from matchgauge.placenames.inputs.cache import cached
from matchgauge.placenames.inputs.published import scheme_of
from matchgauge.placenames.inputs.reading import CLASSES, read_places, refuse_markers, split_names
from matchgauge.placenames.inputs.spelling import Spelling
from matchgauge.tables.reading import Source, source_name
from matchgauge.tables.settings import IdsAs, Markers, Reading
from matchgauge.tables.table import Column, Table, plain

Search = Callable[[pa.ChunkedArray], tuple[Indices, Indices]]
MAIN, ALTERNATE, CODE = range(3)  # the kinds of name
_CODE = r"^[A-Z]{3,4}$"  # GeoNames lists airports' codes among a town's alternate names
_OWN = ("id", "name", "population", "lat", "lon", "uri")  # the columns that are no parent areas
_NAMES = ("name", "asciiname", "alternates")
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
    keys: pa.ChunkedArray
    row_of_key: NDArray[np.int32]
    kind_of_key: NDArray[np.int8]
    place_of_row: NDArray[np.int32]
    row_of_place: NDArray[np.int32]  # the row that stands for it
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
        return next((area for area in STATES if area in self.parent_columns), None)

    def areas(self, column: str | None, *, are_countries: bool = False) -> Areas:
        """The areas in a parent column. Without a column, each country is one."""
        if (column, are_countries) not in self._areas:
            if self.source and column:
                table, own = self.source[0], self.source[1][column]
                if {*pc.unique(self.places[column]).to_pylist()} & {*table.reading.unexplained}:
                    role = "country" if are_countries else column
                    refuse_markers(table, own, as_text(table.fetch({role: own})[0]), role)
            nothing = pa.repeat("", len(self.places))
            cells = dict(zip(self.places.column_names, self.places.columns, strict=True))
            countries = cells.get(column if are_countries else "country", nothing)
            inner = nothing if are_countries else cells.get(column, nothing)
            self._areas[column, are_countries] = Areas(countries, inner, column, self.is_geonames)
        return self._areas[column, are_countries]

    def describe(self, rows: Indices) -> pa.Table:
        """The id, name, area, country, population, lat, lon and uri of rows, null if unknown."""
        places = taken(self.places, rows)
        cells = dict(zip(places.column_names, places.columns, strict=True))
        cells["area"] = cells.get(self.state_column, pa.nulls(len(places), pa.string()))
        if self.is_geonames:
            cells["area"] = state_names(cells["country"], cells["area"])
            ids = as_text(cells["id"])
            cells["uri"] = pc.binary_join_element_wise("https://sws.geonames.org/", ids, "/", "")
        elif "uri" not in cells:
            cells["uri"] = pc.if_else(pc.starts_with(cells["id"], "http"), cells["id"], None)
        types = dict.fromkeys(("population", "lat", "lon"), pa.float64())
        for key in (keys := [*_OWN[:2], "area", "country", *_OWN[2:]]):
            cells.setdefault(key, pa.nulls(len(places), types.get(key, pa.string())))
        return pa.table(cells).select(keys)

    def blocks(self) -> Iterator[tuple[pa.ChunkedArray, NDArray[np.int32]]]:
        """The keys and their rows, in pieces that bound the memory a search needs."""
        for start in range(0, len(self.keys), _NAMES_AT_ONCE):
            piece = slice(start, start + _NAMES_AT_ONCE)
            yield self.keys[piece], self.row_of_key[piece]

    def find(self, search: Search, *, codes: bool = False) -> Iterator[tuple[Indices, ...]]:
        """What a search finds in each block: the key asked for, the row, and our own key."""
        for number, (keys, _) in enumerate(self.blocks()):
            asked, at = search(keys)
            at = at + number * _NAMES_AT_ONCE
            counts = codes | (self.kind_of_key[at] != CODE)
            yield asked[counts], self.row_of_key[at[counts]].astype(np.int64), at[counts]

    def rows_alike(self, rows: Indices) -> tuple[Indices, Indices]:
        """Pairs (position in `rows`, row) for every row that describes the same place."""
        if len(self) == len(self.places):
            return np.arange(len(rows)), rows
        sizes, place = np.bincount(self.place_of_row), self.place_of_row[rows]
        together = ranges((sizes.cumsum() - sizes)[place], sizes[place])
        return np.repeat(np.arange(len(rows)), sizes[place]), self.place_of_row.argsort()[together]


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
    spelling, reading = spelling or Spelling(), Reading.of(encoding, missing, not_missing, ids_as)
    listed = classes.split(",") if isinstance(classes, str) else classes
    classes = tuple(term.strip() for term in listed if term.strip())
    if isinstance(source, str) and source in geonames.BUNDLED:
        return _bundled(source, classes, spelling)
    name = Path(source_name(source, "the gazetteer")).name
    if isinstance(source, str | os.PathLike):
        if not Path(source).exists():
            raise InputError(
                f"{source}: no such file. The bundled gazetteers are {', '.join(geonames.BUNDLED)}."
            )
        if geonames.is_dump(Path(source)):
            return _index(name, geonames.dump_blocks(Path(source)), classes, spelling)
    given = {"id": gazetteer_id, "name": gazetteer_name, "country": gazetteer_country}
    given["alternates"] = alternates
    places, table, columns, used = read_places(source, reading, given, alternates_separator)
    places = _by_place(places)
    if "alternates" in used:
        lists = split_names(places["alternates"], used["separator"])
        places = places.drop_columns("alternates").append_column("alternates", lists)
    elif scheme_of(places) == "pl":  # Pleiades puts several names in a title: Byzantium/Nova Roma
        places = places.append_column("alternates", split_names(places["name"], "/"))
    has_codes = plain(used.get("alternates", "")) == "alternatenames"  # GeoNames' own header
    indexed = _index(name, [places], classes, spelling, has_codes=has_codes)
    return replace(indexed, columns=used, source=(table, columns))


def _by_place(rows: pa.Table) -> pa.Table:
    """A table in order of id, where rows that share an id fill each other's empty cells."""
    place, first = group(as_text(rows["id"]))
    order = {"length": pc.utf8_length(rows["id"]), "id": rows["id"]}  # so that 9 comes before 10
    if len(first) < len(rows):
        # The fullest row stands for a place, and of equally full ones the first in the alphabet.
        empty = np.sum([~is_filled(as_text(cells)) for cells in rows.columns], axis=0)
        origin = np.arange(len(rows))
        for column in [c for c in rows.column_names if c not in ("id", *_NAMES)]:
            kept, giver = _givers(rows[column], place[origin], several=column in AREAS)
            cells, origin = rows[column].take(giver), origin[kept]
            rows = rows.take(kept).set_column(rows.column_names.index(column), column, cells)
        order = {key: cells.take(origin) for key, cells in order.items()} | {"empty": empty[origin]}
        order |= {f"cell {column}": rows[column] for column in ("name", *rows.column_names)}
    return rows.take(pc.sort_indices(pa.table(order), [(key, "ascending") for key in order]))


def _givers(cells: pa.Array, place: Indices, *, several: bool) -> tuple[Indices, Indices]:
    """Pairs (row, row that gives its cell). An empty cell gets the value on which its place's
    rows agree, or with `several` each of their values, as a river lies in several countries.
    """
    texts = as_text(cells)
    filled = is_filled(texts)
    givers = group(place, texts)[1]
    givers = givers[filled[givers]]
    givers = givers[np.argsort(place[givers])]
    offered = np.bincount(place[givers], minlength=len(place))
    is_taker = ~filled & (offered[place] >= 1 if several else offered[place] == 1)
    takers, others = np.flatnonzero(is_taker), np.flatnonzero(~is_taker)
    counts, starts = offered[place[takers]], (offered.cumsum() - offered)[place[takers]]
    return np.r_[others, np.repeat(takers, counts)], np.r_[others, givers[ranges(starts, counts)]]


@cache
def _bundled(name: str, classes: tuple[str, ...], spelling: Spelling) -> Gazetteer:
    if classes:
        return _index(name, geonames.bundled_blocks(name), classes, spelling)

    def make() -> list[pa.Table]:
        made = _index(name, geonames.bundled_blocks(name), classes, spelling)
        keys = pa.table({"key": made.keys, "row": made.row_of_key, "kind": made.kind_of_key})
        return [
            made.places,
            keys,
            pa.table({"place": made.place_of_row}),
            pa.table({"row": made.row_of_place}),
        ]

    label = f"{name} {spelling}".replace(" + ", " ").replace(" ", "-")
    places, keys, *numbers = cached(label, [geonames.PACKAGED / f"{name}.json"], make)
    rows, kinds, place, first = map(np.asarray, [*keys.columns[1:], *(t[0] for t in numbers)])
    return Gazetteer(name, spelling, classes, places, keys["key"], rows, kinds, place, first)


def _index(
    name: str,
    blocks: Iterable[pa.Table],
    classes: tuple[str, ...],
    spelling: Spelling,
    *,
    has_codes: bool = True,
) -> Gazetteer:
    """Keep of each block only what matching needs, so that the whole file is never in memory."""
    places, keys, rows, kinds, count = [], [], [], [], 0
    for block in blocks:
        block = _of_classes(name, block, classes) if classes else block
        if len(block):
            for key, row, kind in _keys(block, spelling, has_codes):
                kinds.append(np.full(len(row), kind, np.int8))
                keys.append(key)
                rows.append((row + count).astype(np.int32))
            spent = {"asciiname", "alternates", *CLASSES}
            places.append(block.select([c for c in block.column_names if c not in spent]))
            count += len(block)
    if not places and classes:
        raise InputError(
            f"{name} has no places in the classes {', '.join(classes)}."
            " GeoNames dumps have classes and codes; the bundled sets have only the class P."
        )
    if not places:
        raise InputError(f"{name} has no places.")
    table = pa.concat_tables(places)
    return Gazetteer(
        name,
        spelling,
        classes,
        table,
        pa.chunked_array(keys),
        np.concatenate(rows),
        np.concatenate(kinds),
        *_numbered_by_id(table["id"]),
    )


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
) -> Iterator[tuple[pa.Array, Indices, Indices | int]]:
    """Main names, then those other names that differ from them, each with its row and kind."""
    main, every_row = spelling.keys(block["name"]), np.arange(len(block))
    yield main, every_row, MAIN
    others = []
    if "asciiname" in block.column_names and not spelling.strict:
        others.append((block["asciiname"], every_row, np.full(len(block), MAIN)))
    if "alternates" in block.column_names:
        names = pc.list_flatten(lists := block["alternates"])
        is_code = has_codes & np.asarray(pc.match_substring_regex(names, _CODE))
        rows = np.asarray(pc.list_parent_indices(lists), np.int64)
        others.append((names, rows, np.where(is_code, CODE, ALTERNATE)))
    for names, rows, kinds in others:
        keys = spelling.keys(names)
        adds = np.asarray(pc.and_(pc.not_equal(keys, main.take(rows)), pc.not_equal(keys, "")))
        yield keys.filter(adds), rows[adds], kinds[adds]


def _numbered_by_id(ids: pa.ChunkedArray) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each row's place and each place's first row. A table's rows are in order already."""
    if ids.type != pa.int64():
        place, first = group(as_text(ids))
        return place.astype(np.int32), first.astype(np.int32)
    # Sorting millions of GeoNames ids takes far less memory than hashing them.
    numbers = np.concatenate(ids.chunks)
    order = numbers.argsort(kind="stable").astype(np.int32)
    numbers.sort()
    is_first = np.r_[True, numbers[1:] != numbers[:-1]]
    places = np.empty_like(order)
    places[order] = is_first.cumsum(dtype=np.int32) - 1
    return places, order[is_first]
