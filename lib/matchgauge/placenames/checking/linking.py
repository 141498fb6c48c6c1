"""The linked file: every row of the list with its place, and how that was decided."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import pyarrow as pa

from matchgauge.display.checking import GEONAMES_CREDIT
from matchgauge.placenames.checking.curation import Curation
from matchgauge.placenames.estimates.truth import RADIUS_KM
from matchgauge.placenames.indices import as_text
from matchgauge.placenames.matching import Matches, beside_own_columns
from matchgauge.tables.reading import Source
from matchgauge.tables.writing import AnyPath, write_files, write_table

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


def is_geojson(path: AnyPath) -> bool:
    return Path(path).suffix.lower() == ".geojson"


def write_links(work: Curation, path: AnyPath | None, inputs: Sequence[AnyPath]) -> pd.DataFrame:
    matches, is_linked = work.matches, work.place >= 0
    places = matches.gazetteer.describe(work.place[is_linked])
    places = places.set_column(0, "id", as_text(places["id"]))
    places = places.take(pa.array(is_linked.cumsum() - 1, mask=~is_linked))
    sheets = [", ".join(sorted(work.sheets.get(name, ()))) or None for name in range(len(places))]
    per_name = {
        **{key: places[key] for key in ("id", "name", "area", "country", "lat", "lon", "uri")},
        "decision": pa.array(work.how, pa.string()),
        "sheet": pa.array(sheets, pa.string()),
        # A risk knows nothing of the row's coordinates, so it is not true of a match they confirm.
        "risk": pa.array(work.risks.chance, mask=~work.are("unique") | work.is_right),
        "area_doubt": work.area_doubts,
    }
    table = beside_own_columns(matches, "link", per_name, decision="no name")
    frame: pd.DataFrame = table.to_pandas()
    if path and is_geojson(path):
        added = dict(zip(per_name, table.columns[-len(per_name) :], strict=True))
        lat, lon = (np.asarray(added[axis], float) for axis in ("lat", "lon"))
        points = np.c_[np.where(abs(lon) > 180, (lon + 180) % 360 - 180, lon), lat].tolist()
        shapes = [{"type": "Point", "coordinates": p} if sum(p) < np.inf else None for p in points]
        features = [
            {"type": "Feature", "geometry": shape, "properties": row}
            for shape, row in zip(shapes, table.to_pylist(), strict=True)
        ]
        credit = {"attribution": GEONAMES_CREDIT} if matches.gazetteer.is_geonames else {}
        content = {"type": "FeatureCollection", **credit, "features": features}
        write_files({Path(os.path.realpath(path)): msgspec.json.encode(content)}, inputs)
    elif path:
        write_table(frame, path, inputs)
    return frame
