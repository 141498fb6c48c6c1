"""Reading a curator's sheets, and tying each label to the name and the place that were judged.

The `draw` cell of a row says all that, in a way that no spreadsheet alters. So a sheet can be
sorted or saved again, the list can grow, and the gazetteer can be replaced.
"""

import re
from collections import Counter, defaultdict
from functools import cached_property, partial
from hashlib import blake2b
from math import isnan
from pathlib import Path
from urllib.parse import quote, unquote

import pyarrow as pa

from matchgauge.errors import InputError, option
from matchgauge.placenames.indices import Indices, as_text, positions
from matchgauge.placenames.inputs.areas import AREAS
from matchgauge.placenames.inputs.gazetteers import Gazetteer
from matchgauge.placenames.inputs.names import Citations
from matchgauge.placenames.inputs.published import bare_ids
from matchgauge.placenames.searching.search import Hits
from matchgauge.tables import sheets
from matchgauge.tables.reading import Source
from matchgauge.tables.sheets import Row, meaning
from matchgauge.tables.table import Table, plain

MOST_OFFERED = 30
_SAFE_ID = re.compile(r"[1-9]\d{0,10}|[A-Za-z][\w:/.]*")  # which a spreadsheet leaves as it is
_NUMBER_FORMAT = re.compile(r"[.,]00?$|[\s.,'](?=\d{3})")


def digest(*parts: object, size: int = 8) -> str:
    """A short sign of some values. Sheets store these, so it must never change."""
    return blake2b("\x1f".join(map(str, parts)).encode(), digest_size=size).hexdigest()


def _row_keys(names: Citations) -> list[str]:
    """A key for what each row says of its place. Rows that are not merged get one each."""
    cells = {role: values.to_pylist() for role, values in sorted(names.cells.items())}
    lat, lon = names.row_coordinates.tolist()
    cells["at"] = ["" if isnan(x + y) else f"{y},{x}" for y, x in zip(lat, lon, strict=True)]
    if not names.merge:
        whole = zip(*(each.to_pylist() for each in names.table.to_arrow().columns), strict=True)
        seen: Counter[str] = Counter()
        cells["row"] = []
        for text in (digest(*filter(None, row)) for row in whole):
            seen[text] += 1
            cells["row"].append(f"{text}{seen[text]}")
    keys = [
        digest(*(f"{role}={cell}" for role, cell in zip(cells, row, strict=True) if cell))
        for row in zip(*cells.values(), strict=True)
    ]
    # Some names differ only in a cell that these keys leave out, such as a geometry or a parent.
    pairs = {*zip(keys, names.name_of_row.tolist(), strict=True)}
    sharing = Counter(key for key, name in pairs if name >= 0)
    for row, name in enumerate(names.name_of_row.tolist()):
        if sharing[keys[row]] > 1:
            areas = [values[name].as_py() for values in names.areas.values()]
            keys[row] = digest(keys[row], *areas, *names.coordinates[:, name].tolist())
    return keys


def place_keys(gazetteer: Gazetteer, rows: Indices) -> list[str]:
    """Each place's id, and a sign of its name and whereabouts, in case the id is given anew."""
    has, keys = [*filter(gazetteer.has, ("id", "name", "lat", "lon", *AREAS))], []
    for place in pa.table({column: gazetteer.cells(column, rows) for column in has}).to_pylist():
        point = [f"{place[axis]:.1f}" for axis in ("lat", "lon") if place.get(axis) is not None]
        where = point or [place[area] for area in AREAS if area in has]
        keys.append(f"{quote(str(place['id']), safe='/')}:{digest(place['name'], *where, size=3)}")
    return keys


def gazetteer_key(gazetteer: Gazetteer) -> str:
    """What must stay the same for a typed id to mean the same place. GeoNames reuses none."""
    if gazetteer.is_geonames:
        return "geonames"
    return digest(*place_keys(gazetteer, gazetteer.row_of_place), size=4)


class Decisions:
    """What all the sheets say of these matches. Names and places are known by their positions."""

    def __init__(self, matches: Hits, labels: Source | None, encoding: str = "utf-8") -> None:
        self.matches = matches
        self.chosen: dict[int, int] = {}
        self.rejected: dict[int, set[int]] = defaultdict(set)
        self.unsure: dict[int, set[int]] = defaultdict(set)
        self.outdated: set[int] = set()  # the judged place is no longer in the gazetteer
        self.sheets: dict[int, set[str]] = defaultdict(set)  # those with a label for the name
        self.drawn: list[tuple[int, re.Match[str], bool]] = []  # name, draw, whether labelled
        self.unlisted: set[str] = set()  # labelled names that the list no longer has
        self.sampled: list[Row] = []  # only in a sample do the rows that were passed over matter
        for sheet in sheets.several(labels):
            tabs = sheets.open_tabs(sheet, partial(sheets.open_table, encoding=encoding))
            for table in sheets.sheet_tabs(tabs, ["label"]):
                self._add(table)
        sheets.check_labels(self.sampled)

    @cached_property
    def row_keys(self) -> list[str]:
        return _row_keys(self.matches.names)

    @cached_property
    def _name_of(self) -> dict[str, int]:
        rows = zip(self.row_keys, self.matches.names.name_of_row.tolist(), strict=True)
        return {key: name for key, name in rows if name >= 0}

    @cached_property
    def keys(self) -> list[str]:
        """For each name, the least key of its rows."""
        least = {name: key for key, name in sorted(self._name_of.items(), reverse=True)}
        return [least[name] for name in range(len(least))]

    def _add(self, table: Table) -> None:
        """Take in one tab of a sheet."""
        rows, listed = sheets.read_rows(table, sheets.PLACENAMES), []
        for row in rows:
            if row.draw and row.draw["name"] in self._name_of:
                listed.append((row, row.draw))
            elif row.draw and row.answer:
                self.unlisted.add(row.draw["name"])
            elif row.answer:
                raise InputError(
                    f"{row.place}: this row lacks the column draw, or its cell there. Restore the "
                    "cell, as only that says which name and place were judged."
                )
        if rows and not listed:
            raise InputError(
                f"{table.name} has no name of {self.matches.names.table.name}. Give the list that "
                f"it was drawn from, with the same columns and the same {option('merge')} setting."
            )
        self.sampled += [row for row in rows if row.draw and row.draw["pick"] == "sample"]
        self._check_names(table, listed)
        gazetteer = self.matches.gazetteer
        offered = [offered_keys(parts) for _, parts in listed]
        typed = [typed_id(gazetteer, row.answer) for row, _ in listed]
        found = find_places(gazetteer, {id_of(key) for keys in offered for key in keys} | {*typed})
        ours = gazetteer_key(gazetteer) if any(typed) else ""
        for (row, parts), keys, id in zip(listed, offered, typed, strict=True):
            name, answer = self._name_of[parts["name"]], meaning(row.answer)
            self.drawn.append((name, parts, bool(answer)))
            if not answer:
                continue
            if id and parts["gazetteer"] == ours and id not in found:
                table.refuse(row.column, row.at, f"an id in {gazetteer.name}")
            if id:
                keys = [found[id][1] if parts["gazetteer"] == ours else ""]
            else:
                keys = _judged(row, keys)
            now = [found.get(id_of(key), (-1, None)) for key in keys]
            places = {place for (place, key), then in zip(now, keys, strict=True) if key == then}
            if len(places) < len(keys):
                self.outdated.add(name)
            self.sheets[name].add(Path(table.name).name)
            self._note(name, answer, places)

    def _check_names(self, table: Table, rows: list[tuple[Row, re.Match[str]]]) -> None:
        """Refuse a sheet on which the names and the draws were sorted apart."""
        names = self.matches.names
        written = dict(zip(self.row_keys, names.cells["name"].to_pylist(), strict=True))
        header = names.columns["name"].header
        if column := table.find([f"{header} (list)", header]):
            sheets.check_together(
                [(row, [row.cells[column.name]], [written[draw["name"]]]) for row, draw in rows]
            )

    def _note(self, name: int, answer: str, places: set[int]) -> None:
        """Record one label, unless it disagrees with an earlier one for the name."""
        if answer in ("no", "unsure"):
            (self.rejected if answer == "no" else self.unsure)[name] |= places
            places = set()
        places |= {self.chosen[name]} if name in self.chosen else set()
        if len(places) > 1 or places & self.rejected.get(name, set()):
            names = self.matches.names
            raise InputError(
                f"{names.place('name', names.first_row[name])} has labels that disagree, in "
                f"{' and '.join(sorted(self.sheets[name]))}. Correct one of them."
            )
        if places:
            [self.chosen[name]] = places


def offered_keys(draw: re.Match[str]) -> list[str]:
    """The keys of the places that a row offers, in the order of their numbers."""
    return draw["places"].split("|")[:-1]


def id_of(key: str) -> str:
    return unquote(key.partition(":")[0])


def typed_id(gazetteer: Gazetteer, label: str) -> str:
    """The id in a label such as id:2761369, and nothing for any other label."""
    id = label[3:].strip() if label[:3].lower() == "id:" else ""
    return str(bare_ids(as_text([id]), "gn")[0]) if id and gazetteer.is_geonames else id


def find_places(gazetteer: Gazetteer, ids: set[str]) -> dict[str, tuple[int, str]]:
    """The row and the key of each id that the gazetteer has."""
    wanted = sorted(ids - {""})
    which = positions(as_text(gazetteer.places["id"]), as_text(wanted))
    rows = gazetteer.row_of_place[gazetteer.place_of_row[which >= 0]]
    found = zip(which[which >= 0], rows.tolist(), place_keys(gazetteer, rows), strict=True)
    return {wanted[at]: (row, key) for at, row, key in found}


def _judged(row: Row, keys: list[str]) -> list[str]:
    """Of the places that a row offers, those that its label is about."""
    label, cells = row.answer, {plain(header): cell for header, cell in row.cells.items()}
    answer, numbers = meaning(label), dict(enumerate(keys, start=1))
    if answer == "yes" and (len(keys) == 1 or label[0] == "1"):
        answer = "1"
    if answer.isdecimal() and int(answer) in numbers:
        numbers = {int(answer): numbers[int(answer)]}
    elif answer not in ("no", "unsure"):
        # A row offers no place, one or several.
        right = ["", "1 for the right place, ", f"a place's number from 1 to {len(keys)}, "]
        raise row.unclear(f"{right[min(len(keys), 2)]}0 for none, ? for unsure, or id: and an id")
    for number, key in numbers.items():
        id, header = id_of(key), "match_places" if "match_places" in cells else f"match_{number}"
        cell = cells.get("match_ids") or id
        is_edited = _SAFE_ID.fullmatch(id) and id not in (cell, _NUMBER_FORMAT.sub("", cell))
        if is_edited or f"[{id}]" not in (cells.get(header) or f"[{id}]"):
            raise InputError(
                f"{row.place}: the place beside it is not "
                f"the one that was offered, {id!r}. Restore it; to give another place, write id: "
                "and its id as the label."
            )
    return list(numbers.values())
