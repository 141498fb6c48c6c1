"""What published files do in their own way: headers, points, and ids with a scheme."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matchgauge.formulas import Floats
from matchgauge.placenames.indices import Flags, as_text, is_filled
from matchgauge.placenames.inputs.areas import AREAS
from matchgauge.tables.table import Column, Header

# For a role that no usual header has taken: what each format calls it, the best column first.
LOCALITIES = ("locality", "verbatimLocality", "municipality")  # of Darwin Core
_SECOND_CHOICE: dict[str, list[Sequence[str]]] = {
    "name": [["title"], ["feature_name"], LOCALITIES],
    "id": [["feature_id", "uri"]],
    "lat": [["decimalLatitude", "representative_latitude", "reprLat", "prim_lat_dec"]],
    "lon": [["decimalLongitude", "representative_longitude", "reprLong", "prim_long_dec"]],
}
HEADERS = [header for each in _SECOND_CHOICE.values() for headers in each for header in headers]
_POINTS = ("geowkt", "wkt", "coord", "coords", "coordinate", "coordinates", "coordinate_location")
_ITEMS = ("item", "place")  # what a Wikidata query usually calls the things that it lists
_NUMBER = r"-?\d+(?:\.\d*)?(?:e[-+]?\d+)?"
_POINT = rf"(?i)^point ?\( ?(?P<lon>{_NUMBER}) (?P<lat>{_NUMBER}) ?\)$"
_VERTEX = re.compile(rf"[(,]\s*({_NUMBER})\s+({_NUMBER})")
_KM_PER_DEGREE = 111.7  # at most
_WEB = r"(?:https?://)?(?:\w+\.)?"
# What stands before an id, as an address or as in Linked Places.
SCHEMES = {
    "gn": rf"(?:{_WEB}geonames\.org/|gn:|geonames:)",
    "pl": rf"(?:(?:{_WEB}pleiades\.stoa\.org)?/places/|pl:|pleiades:)",
    "wd": rf"(?:{_WEB}wikidata\.org/(?:entity|wiki)/|wd:)",
}
_PREFIX = r"^(?P<prefix>https?://[^/]*|[A-Za-z]+:|)"


class Layout(NamedTuple):
    """What a table's headers say, beyond the usual ones."""

    settled: dict[str, Column]  # by role, whatever other headers fit
    second_choice: dict[str, list[Column]]
    points: Column | None  # of text such as "Point(16.37 48.21)"
    separator: str | None  # of alternate names
    own_ids: list[str]  # the headers under which a list may have its own ids of places
    is_linked_places: bool

    def fitting(self, table: Header, role: str, usual: Sequence[str]) -> list[Column]:
        """The columns that fit a role. One without usual headers is only ever named."""
        if not usual:
            return []
        if role in self.settled:
            return [self.settled[role]]
        found = [column for column in table.fitting(usual) if column not in self.settled.values()]
        return found or self.second_choice.get(role, [])


def layout_of(table: Header) -> Layout:
    """Recognise Darwin Core, Linked Places, Pleiades, GNIS or Wikidata by a table's headers."""
    separator = None
    second = {role: [*filter(None, map(table.find, each))] for role, each in _SECOND_CHOICE.items()}
    # In a Wikidata query, `item` holds the address and `itemLabel` the name. So does `country`.
    by_header = {column.header: column for column in table.named_columns}
    labelled = [header.removesuffix("Label") for header in by_header if header.endswith("Label")]
    settled = {area: by_header[f"{area}Label"] for area in AREAS if area in labelled}
    items = [header for header in labelled if header not in AREAS and header in by_header]
    items = [header for header in items if header in _ITEMS] or items
    if len(items) > 1:  # a query has no fixed order of columns, so only the user can tell
        second["id"] = [by_header[item] for item in items]
        second["name"] = [by_header[f"{item}Label"] for item in items]
    elif items:
        [item] = items
        endings = {"id": "", "name": "Label", "alternates": "AltLabel"}
        settled |= {r: c for r, end in endings.items() if (c := by_header.get(item + end))}
        separator = ", "
    if table.fitting(["reprLat"]) and (place := table.find(["pid"])):
        settled["id"] = place  # in Pleiades' names and locations, `id` is not that of the place
    is_linked_places = bool(table.fitting(["title"]) and table.fitting(["ccodes", "title_source"]))
    if is_linked_places:
        separator = ";"
        second["true_id"] = table.fitting(["matches"])
    # In Darwin Core, `id` is that of a record.
    is_darwin_core = table.fitting(["occurrenceID", "basisOfRecord", "decimalLatitude"])
    own_ids = ["place_id"] if is_darwin_core else ["id", "place_id"]
    points = table.find([*_POINTS, "location"] if labelled else _POINTS)
    return Layout(settled, second, points, separator, own_ids, is_linked_places)


def degrees_of(points: pa.Array) -> dict[str, Floats]:
    """`lat` and `lon`, NaN for anything but a point on Earth."""
    found = pc.extract_regex(points, _POINT)
    return {a: np.array(pc.struct_field(found, a).cast(pa.float64())) for a in ("lat", "lon")}


def circles_of(shapes: pa.Array) -> Floats:
    """The latitude, longitude and radius in km of a circle around each WKT geometry, or NaN."""
    circles = np.full((3, len(shapes)), np.nan)
    for row, shape in enumerate(shapes.to_pylist()):
        if vertices := _VERTEX.findall(shape):
            points = np.array(vertices, float)
            low, high = points.min(axis=0), points.max(axis=0)
            lon, lat = (low + high) / 2
            circles[:, row] = lat, lon, np.hypot(*(high - low)) / 2 * _KM_PER_DEGREE
    return circles


def scheme_of(places: pa.Table) -> str:
    """Whose ids a gazetteer has. GeoNames', unless its first place says otherwise."""
    first = pa.array([str(places[c][0]) for c in ("uri", "path", "id") if c in places.column_names])
    signs = SCHEMES | {"wd": rf"{SCHEMES['wd']}|Q\d+$"}
    fitting = (
        s for s in signs if pc.any(pc.match_substring_regex(first, f"^(?:{signs[s]})")).as_py()
    )
    return next(fitting, "gn")


def bare_ids(ids: pa.Array, scheme: str) -> pa.Array:
    """2761369 for gn:2761369, or for its address."""
    return pc.replace_substring_regex(ids, rf"^{SCHEMES[scheme]}(\w+)(?:[/#].*)?$", r"\1")


def listed_ids(cells: pa.Array) -> pa.Array:
    """The ids in each cell. The comma in a title such as dbp:Paris,_Texas parts none."""
    return pc.split_pattern_regex(pc.replace_substring(cells, ",_", "%2C_"), r"\s*[|;,]\s*")


def are_own(bare: pa.Array, places: pa.Table) -> Flags:
    """Which ids could be this gazetteer's: those with no prefix, or with one that it uses."""
    prefixes = pc.extract_regex(bare, _PREFIX).field(0)
    used = [""]
    if places["id"].type == pa.string():
        for column in {"id", "uri"} & {*places.column_names}:
            used += pc.extract_regex(as_text(places[column]), _PREFIX).field(0).unique().to_pylist()
    return np.asarray(is_filled(bare) & pc.is_in(prefixes, pa.array(used)), bool)
