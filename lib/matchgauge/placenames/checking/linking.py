"""The linked file: every row of the list with its place, and how that was decided."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from matchgauge.display.checking import GEONAMES_CREDIT
from matchgauge.placenames.checking.curation import Curation
from matchgauge.placenames.checking.rows import beside_own_columns
from matchgauge.placenames.estimates.truth import RADIUS_KM
from matchgauge.placenames.matching import Matches
from matchgauge.tables.reading import Source
from matchgauge.tables.writing import AnyPath, Map, write_table

if TYPE_CHECKING:
    import pandas as pd


def link_placenames(
    matches: Matches,
    labels: Source | None = None,
    path: AnyPath | None = None,
    *,
    radius_km: float = RADIUS_KM,
) -> pd.DataFrame:
    """Apply the decisions on any sheets, and give every row of the list its place.

    Parameters
    ----------
    matches : Matches
    labels : path, frame or list of these, optional
        Sheets from `sample_placenames`, also of a shorter or otherwise ordered list.
    path : path, optional
        Also write the result: as GeoJSON if this ends in .geojson, and otherwise as a table.
    radius_km : float
        An unchecked match further than this from its own coordinates stays unlinked, and of
        several hits, the only one within this distance is linked.

    Returns
    -------
    pandas.DataFrame
        The list's rows and columns, then `link_id`, `link_name`, `link_lat`, `link_lon`,
        `link_decision` and more. docs/link-placenames.md explains each.

    Examples
    --------
    >>> import matchgauge as mg
    >>> matches = mg.match_placenames(["El Greco", "Nobody"], "data/examples/painters.csv")
    >>> link_placenames(matches)["link_decision"].tolist()
    ['unique', 'not found']
    """
    tables = [matches.names.table, *(matches.gazetteer.source or ())[:1]]
    inputs = [table.name for table in tables] + [matches.gazetteer.name]
    return write_links(Curation(matches, labels, radius_km), path, inputs)


def write_links(work: Curation, path: AnyPath | None, inputs: Sequence[AnyPath]) -> pd.DataFrame:
    """The `linked_table`, which is also written if there is a path."""
    frame = linked_table(work)
    if path:
        # Our columns are the last ones, and may have a number in their names: link2_lat.
        stem = frame.columns[-1].removesuffix("area_doubt")
        credit = GEONAMES_CREDIT if work.matches.gazetteer.is_geonames else None
        write_table(frame, path, inputs, Map(f"{stem}lat", f"{stem}lon", credit))
    return frame


def linked_table(work: Curation) -> pd.DataFrame:
    """Every input row, in order and with its own columns as text, then columns named link_*."""
    is_linked = work.place >= 0
    places = work.matches.gazetteer.describe(work.place[is_linked])
    places = places.take(pa.array(is_linked.cumsum() - 1, mask=~is_linked))  # null for the others
    sheets = [", ".join(sorted(work.sheets.get(name, ()))) or None for name in range(len(places))]
    added = {
        **{key: places[key] for key in ("id", "name", "area", "country", "lat", "lon", "uri")},
        "decision": work.how,
        "sheet": pa.array(sheets, pa.string()),
        # A risk knows nothing of the row's coordinates, so it is not true of a match they confirm.
        "risk": pa.array(work.risks.chance, mask=~work.are("unique") | work.is_right),
        "area_doubt": work.area_doubts,
    }
    return beside_own_columns(work.matches, "link", added)
