"""What published files do in their own way: headers, points, and ids with a scheme."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from matchgauge.placenames.areas import AREAS
from matchgauge.tables.table import Column, Header

# For a role that no usual header has taken: what each format calls it, the best column first.
_SECOND_CHOICE = {
    "name": [["title"], ["feature_name"], ["locality", "verbatimLocality", "municipality"]],
    "id": [["feature_id", "uri"]],
    "lat": [["decimalLatitude", "representative_latitude", "reprLat", "prim_lat_dec"]],
    "lon": [["decimalLongitude", "representative_longitude", "reprLong", "prim_long_dec"]],
}
# The radius in metres around a row's coordinates within which its place lies.
UNCERTAINTIES = ("coordinateUncertaintyInMeters", "coordinate_uncertainty_in_meters")
_POINTS = ("geowkt", "wkt", "coord", "coords", "coordinate", "coordinates", "coordinate_location")
_NUMBER = r"-?\d+(?:\.\d*)?(?:e[-+]?\d+)?"
_POINT = rf"(?i)^point ?\( ?(?P<lon>{_NUMBER}) (?P<lat>{_NUMBER}) ?\)$"
_WEB = r"(?:https?://)?(?:\w+\.)?"
# What stands before an id, as an address or as in Linked Places.
SCHEMES = {
    "gn": rf"(?:{_WEB}geonames\.org/|gn:|geonames:)",
    "pl": rf"(?:{_WEB}pleiades\.stoa\.org/places/|pl:|pleiades:)",
    "wd": rf"(?:{_WEB}wikidata\.org/(?:entity|wiki)/|wd:)",
    **{prefix: f"{prefix}:" for prefix in ("tgn", "dbp", "gnd", "loc", "viaf", "bnf", "gov", "wp")},
}


class Layout(NamedTuple):
    """What a table's headers say, beyond the usual ones."""

    settled: dict[str, Column]  # by role, whatever other headers fit
    second_choice: dict[str, list[Column]]
    points: Column | None  # of text such as "Point(16.37 48.21)"
    separator: str | None  # of alternate names
    numbers_rows: bool  # its `id` is that of a record, not of a place

    def fitting(self, table: Header, role: str, usual: Sequence[str]) -> list[Column]:
        """The columns that fit a role. One without usual headers is only ever named."""
        if role in self.settled and usual:
            return [self.settled[role]]
        found = [column for column in table.fitting(usual) if column not in self.settled.values()]
        return found or (self.second_choice.get(role, []) if usual else [])


def layout_of(table: Header) -> Layout:
    separator = None
    second = {role: [*filter(None, map(table.find, each))] for role, each in _SECOND_CHOICE.items()}
    # In a Wikidata query, `item` holds the address and `itemLabel` the name. So does `country`.
    by_header = {column.header: column for column in table.named_columns}
    labelled = [header.removesuffix("Label") for header in by_header if header.endswith("Label")]
    settled = {area: by_header[f"{area}Label"] for area in AREAS if area in labelled}
    for item in [header for header in labelled if header not in AREAS and header in by_header][:1]:
        endings = {"id": "", "name": "Label", "alternates": "AltLabel"}
        settled |= {r: c for r, end in endings.items() if (c := by_header.get(item + end))}
        separator = ", "
    if table.fitting(["title"]) and table.fitting(["ccodes", "title_source"]):  # Linked Places
        separator = ";"
        second["true_id"] = table.fitting(["matches"])
    is_darwin_core = bool(table.fitting(["occurrenceID", "basisOfRecord", "decimalLatitude"]))
    points = table.find([*_POINTS, *["location"] * bool(labelled)])
    return Layout(settled, second, points, separator, is_darwin_core)


def degrees_of(points: pa.Array) -> dict[str, pa.Array]:
    """`lat` and `lon`, null for anything but a point on Earth."""
    found = pc.extract_regex(points, _POINT)
    return {axis: pc.struct_field(found, axis).cast(pa.float64()) for axis in ("lat", "lon")}


def scheme_of(places: pa.Table) -> str:
    """Whose ids a gazetteer has. GeoNames', unless its first place says otherwise."""
    first = pa.array([str(places[c][0]) for c in ("uri", "id") if c in places.column_names])
    signs = SCHEMES | {"wd": rf"{SCHEMES['wd']}|Q\d+$"}
    fitting = (
        s for s in signs if pc.any(pc.match_substring_regex(first, f"^(?:{signs[s]})")).as_py()
    )
    return next(fitting, "gn")


def bare_ids(ids: pa.Array, scheme: str) -> pa.Array:
    """2761369 for gn:2761369, or for its address."""
    return pc.replace_substring_regex(ids, rf"^{SCHEMES[scheme]}(\w+)(?:[/#].*)?$", r"\1")
