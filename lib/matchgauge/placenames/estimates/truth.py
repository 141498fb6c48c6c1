"""Completeness and precision as measured, where names come with coordinates or true ids."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matchgauge.errors import InputError, option
from matchgauge.formulas import Floats
from matchgauge.placenames.estimates.estimate import MeasuredQuality
from matchgauge.placenames.indices import Flags, Indices, as_text, is_filled, positions
from matchgauge.placenames.inputs.columns import as_numbers, if_swapped
from matchgauge.placenames.inputs.published import are_own, bare_ids, listed_ids, scheme_of
from matchgauge.placenames.searching.search import Hits

RADIUS_KM = 30.0  # how far from its coordinates a name's intended place may lie
EARTH_RADIUS_KM = 6371.0088
_PAIRS_AT_ONCE = 1 << 21
_SAVED_AS_FRACTION = r"^(\d+)\.0$"  # a whole number, as a column with gaps saves it
_AS_GIVEN = np.eye(2)
# Slips in a list's coordinates, each with the matrix that undoes it for (lat, lon).
_SLIPS = {
    "{lat} and {lon} changed places": [[0, 1], [1, 0]],
    "{lon} had the opposite sign": [[1, 0], [0, -1]],
    "{lat} had the opposite sign": [[-1, 0], [0, 1]],
    "{lat} and {lon} had the opposite signs": [[-1, 0], [0, -1]],
}


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a list's own coordinates and true ids say of some hits. Each array has one per hit."""

    name: Indices
    row: Indices  # in the gazetteer
    listed: Flags  # its id is among the name's true ids
    near: Flags  # it lies within the radius
    far: Flags  # it lies beyond the radius and the row's stated uncertainty together
    wrong: Flags


# A curator's word on places: per name, the gazetteer's row that was chosen, and those rejected.
Labels = tuple[Mapping[int, int], Mapping[int, Collection[int]]]


def has_truth(matches: Hits) -> bool:
    """Whether the list has true ids, or coordinates that the gazetteer's can be compared with."""
    return _has_ids(matches) or has_coordinates(matches)


def measure_truth(matches: Hits, *, radius_km: float = RADIUS_KM) -> MeasuredQuality:
    """Count how often the hits hold the intended place.

    Parameters
    ----------
    matches : Matches
        Of names that come with coordinates or true ids.
    radius_km : float
        A hit is right if it lies so near to the name's coordinates, or if its id is listed.

    Returns
    -------
    MeasuredQuality

    Examples
    --------
    >>> import matchgauge as mg
    >>> names = {"name": ["El Greco", "Dürer"], "true_id": ["p6", "p1"]}
    >>> measure_truth(mg.match_placenames(names, "data/examples/painters.csv")).precision
    (0.5, 0.5)
    """
    if not has_truth(matches):
        raise InputError(
            "Measuring needs true ids beside the names, or lat and lon on both the names and the"
            " gazetteer."
        )
    return measure_with_labels(matches, radius_km, ({}, {}))


def measure_with_labels(matches: Hits, radius_km: float, labels: Labels) -> MeasuredQuality:
    """As `measure_truth`, but where the list judges a name that has a label, the label counts."""
    by_list, undecided = judge(matches, radius_km)
    right, unique = overruled(matches, by_list, undecided, radius_km, labels), matches.hits == 1
    return MeasuredQuality(
        len(unique),
        int(right.sum()),
        int(undecided.sum()),
        int(unique.sum()),
        int(right[unique].sum()),
        int(undecided[unique].sum()),
        float(radius_km) if has_coordinates(matches) else None,
        _has_ids(matches),
        unique_overruled=int((right != by_list)[unique].sum()),
    )


def overruled(
    matches: Hits, right: Flags, undecided: Flags, radius_km: float, labels: Labels
) -> Flags:
    """What `judge` found `right`, corrected by the labels. The `undecided` names stay so.

    Labels are often given to the most doubtful matches, so they would bias a share if they added
    names to those that the list can judge.
    """
    chosen, rejected = labels
    names = np.array(sorted({*chosen, *rejected}), np.int64)
    names, right = names[~undecided[names]], right.copy()
    right[names] = False
    for seen in evidence_for(matches, names, radius_km):
        hits = zip(seen.name.tolist(), seen.row.tolist(), seen.listed | seen.near, strict=True)
        for name, row, is_right in hits:
            if name in chosen:
                right[name] |= row == chosen[name]
            else:
                right[name] |= is_right and row not in rejected[name]
    return right


def judge(matches: Hits, radius_km: float = RADIUS_KM) -> tuple[Flags, Flags]:
    """Per name: whether the intended place is among its hits, and whether that is undecided.

    A hit is right if its id is listed or it lies within the radius. If there are only ids and no
    hit at all has a listed one, the ids are of some other scheme, and decide nothing.
    """
    given = option("radius_km", radius_km, flag="--radius")
    if not 0 <= radius_km < math.inf:
        raise InputError(f"{given} is no distance; give one in km from 0 up.")
    if radius_km != RADIUS_KM and not has_coordinates(matches):
        raise InputError(
            f"{given} needs names with coordinates. Leave it out, or give {option('lat')} and "
            f"{option('lon')}."
        )
    hits = matches.hits
    right, unknown = np.zeros((2, len(hits)), bool)
    near, near_if = 0, np.zeros(len(_SLIPS), np.int64)
    for seen in evidence_for(matches, np.arange(len(hits)), radius_km):
        right[seen.name[seen.listed | seen.near]] = True
        unknown[seen.name[~seen.wrong]] = True
        if has_coordinates(matches):
            near += len(np.unique(seen.name[seen.near]))
            for at, matrix in enumerate(_SLIPS.values()):
                km = distances(matches, seen.name, seen.row, np.array(matrix))
                near_if[at] += len(np.unique(seen.name[(km <= radius_km) & ~seen.near]))
    _ask_about_slips(matches, near, near_if)
    if not right.any() and not has_coordinates(matches):
        unknown = hits > 0
    return right, unknown & ~right


def evidence_for(matches: Hits, names: Indices, radius_km: float) -> Iterator[Evidence]:
    """The evidence on every hit of these names, in batches that keep a name's hits together.

    Where there are coordinates, only distance shows a hit to be wrong, since an id may name a part
    of the place. Where there are only ids, a hit is wrong if others are listed.
    """
    batch = matches.hits[names].cumsum() // _PAIRS_AT_ONCE
    for some in np.split(names, np.flatnonzero(np.diff(batch)) + 1):
        name, row = matches.candidates(some)
        listed = wrong = near = far = np.zeros(len(name), bool)
        if _has_ids(matches):
            listed, has_none = _by_id(matches, name, row)
            wrong = ~listed & ~has_none
        if has_coordinates(matches):
            km = distances(matches, name, row)
            near, far = km <= radius_km, km > radius_km + matches.names.uncertainty_km[name]
            wrong = far & ~listed
        yield Evidence(name, row, listed, near, far, wrong)


def _ask_about_slips(matches: Hits, near: int, near_if: Indices) -> None:
    """Ask if more names would lie at one of their hits after one of the _SLIPS than do now."""
    columns, slip = matches.names.columns, int(near_if.argmax())
    if near_if[slip] <= near or "lat" not in columns or matches.names.axes_are_named:
        return
    lat, lon = columns["lat"].name, columns["lon"].name
    remedy = "Correct the list, in which west and south are negative, or else give"
    if slip == 0:
        remedy = f"{if_swapped(columns)}, or else"
    raise InputError(
        f"{matches.names.table.name}: {near:,} of the names lie at one of their hits, but "
        f"{near_if[slip]:,} would if {list(_SLIPS)[slip].format(lat=repr(lat), lon=repr(lon))}.\n"
        f"{remedy} {option('lat', lat)} {option('lon', lon)} to take the coordinates as they are."
    )


def great_circle_km(start: Floats, end: Floats) -> Floats:
    """The haversine distance between points given as (latitudes, longitudes) in degrees."""
    (lat1, lon1), (lat2, lon2) = np.radians(start), np.radians(end)
    h = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.clip(h, 0, 1))))


def distances(matches: Hits, name: Indices, row: Indices, slip: Floats = _AS_GIVEN) -> Floats:
    """Per pair, the km from the name's coordinates to the nearest of the place's rows, or NaN."""
    pair, rows = matches.gazetteer.rows_alike(row)
    ours, nearest = slip @ matches.names.coordinates[:, name[pair]], np.full(len(row), np.nan)
    np.fmin.at(nearest, pair, great_circle_km(ours, matches.gazetteer.points(rows)))
    return nearest


def _by_id(matches: Hits, name: Indices, row: Indices) -> tuple[Flags, Flags]:
    """Per pair: whether the place's id is listed for the name, and whether none is."""
    from matchgauge.tables.ids import ask_about_twins

    names, places = matches.names, matches.gazetteer.places
    cells, ids_as = names.true_ids, names.table.reading.ids_as
    lists = listed_ids(cells)
    bare = bare_ids(lists.values, scheme := scheme_of(places))
    # A row that lists only other gazetteers' ids, such as wd:Q1741, says nothing about this one.
    is_ours = are_own(bare, places)
    has_none = ~np.isin(name, np.asarray(pc.list_parent_indices(lists))[is_ours])
    if ids_as != "text":
        bare = pc.replace_substring_regex(bare, _SAVED_AS_FRACTION, r"\1")
    # The whole cell counts too, for an id that itself holds a separator.
    listed = pa.concat_arrays([lists.values, bare, cells])
    owner = np.append(np.tile(pc.list_parent_indices(lists), 2), np.arange(len(lists)))
    offered = bare_ids(as_text(places["id"].take(row)), scheme)

    def is_among(offered: pa.Array, listed: pa.Array) -> Flags:
        pairs = positions(listed, listed) * len(lists) + owner
        return positions(positions(offered, listed) * len(lists) + name, pairs) >= 0

    as_texts = is_among(offered, listed)
    if "uri" in places.column_names:
        uris = as_text(places["uri"].take(row))
        as_texts |= is_among(uris, listed) & is_filled(uris)
    if ids_as == "text":
        return as_texts, has_none
    if places["id"].type == pa.int64():  # GeoNames' ids are numbers
        return is_among(offered, as_numbers(listed)), has_none
    numerically = is_among(as_numbers(offered), as_numbers(listed))
    if ids_as is None and len(twins := np.flatnonzero(numerically & ~as_texts)):
        ours = names.place("true_id", names.first_row[name[twins[0]]])
        raise ask_about_twins(f"{ours} and the gazetteer's {offered[twins[0]].as_py()!r}")
    return numerically | as_texts, has_none


def _has_ids(matches: Hits) -> bool:
    return bool(is_filled(matches.names.true_ids).any())


def has_coordinates(matches: Hits) -> bool:
    """Whether some names have coordinates, and the gazetteer has columns for them."""
    is_located = np.isfinite(matches.names.coordinates).all(axis=0)
    return bool(is_located.any()) and all(map(matches.gazetteer.has, ("lat", "lon")))
