"""Tables that have every row of the list, and beside it what was found for its name."""

from __future__ import annotations

from collections import Counter
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matchgauge.placenames.checking.curation import STATUSES, Curation
from matchgauge.placenames.estimates.truth import has_truth, overruled
from matchgauge.placenames.indices import Indices, as_text, is_filled
from matchgauge.placenames.inputs.areas import AREAS, state_names
from matchgauge.placenames.inputs.gazetteers import Gazetteer
from matchgauge.placenames.searching.search import Hits
from matchgauge.placenames.searching.suggestions import near_places

if TYPE_CHECKING:
    import pandas as pd

_NO_NAME = {"status": "not found", "hits": 0, "decision": "no name"}  # for a row without one
_MOST_IDS = 100
_MOST_DESCRIBED = 20


def review_table(work: Curation) -> pd.DataFrame:
    """Every input row, in order and with its own columns as text, then columns named match_*."""
    matches, hits = work.matches, work.matches.hits
    gazetteer, queries = matches.gazetteer, matches.queries

    def listed(query: Indices, texts: pa.Array, separator: str) -> pa.Array:
        """Per name, its query's texts in one cell, or null. The queries come in order."""
        offsets = np.searchsorted(query, np.arange(len(queries) + 1))
        lists = pa.ListArray.from_arrays(offsets, texts, mask=pa.array(np.diff(offsets) == 0))
        return pc.binary_join(lists, separator).take(queries.query_of_name)

    added = {"status": STATUSES[hits.clip(max=2)], "hits": hits}
    name, row = matches.candidates(queries.first_name, _MOST_IDS)
    added["ids"] = listed(queries.query_of_name[name], as_text(gazetteer.cells("id", row)), "|")
    name, row = matches.candidates(queries.first_name, _MOST_DESCRIBED)
    added["places"] = listed(queries.query_of_name[name], _described(gazetteer, row), " | ")
    query, row = near_places(matches)
    added["near"] = listed(query, _described(gazetteer, row), " | ")
    for axis in filter(gazetteer.has, ("lat", "lon")):
        added[axis] = gazetteer.places[axis].take(pa.array(work.matched, mask=hits != 1))
    added |= {
        "risk": work.risks.chance,
        "reason": work.risks.reason,
        "area_doubt": work.area_doubts,
    }
    if has_truth(matches):
        right = overruled(matches, work.is_right, work.is_undecided, work.radius_km, work.labels)
        verdicts = np.select([right, work.is_undecided], ["yes", "undecided"], "no")
        added["holds_truth"] = pa.array(verdicts, mask=hits == 0)
    return beside_own_columns(matches, "match", added | {"decision": work.how})


def beside_own_columns(matches: Hits, stem: str, added: dict[str, Any]) -> pd.DataFrame:
    """The input as text, and then the arrays `added`, which are by name, as columns stem_*."""
    table, name_of_row = matches.names.table.to_arrow(), matches.names.name_of_row
    spread = pa.array(name_of_row, mask=name_of_row < 0)
    table = table.rename_columns(_numbered_repeats(table.column_names))
    # A reviewed file can be matched again; the columns of the earlier run are then the user's.
    prefixes = (f"{stem}{number if number > 1 else ''}_" for number in count(1))
    prefix = next(p for p in prefixes if not {p + key for key in added} & {*table.column_names})
    for key, values in added.items():
        if isinstance(values, np.ndarray):
            values = pa.array(values, from_pandas=True)
        table = table.append_column(prefix + key, values.take(spread).fill_null(_NO_NAME.get(key)))
    frame: pd.DataFrame = table.to_pandas()
    return frame


def _numbered_repeats(headers: list[str]) -> list[str]:
    """Parquet takes each header once, so a second "note" becomes "note (2)"."""
    seen: Counter[str] = Counter()
    numbered = []
    for header in headers:
        seen[header] += 1
        numbered.append(header if seen[header] == 1 else f"{header} ({seen[header]})")
    return numbered


def _described(gazetteer: Gazetteer, rows: Indices) -> pa.Array:
    """Such as "Springfield, IL, US [4250542]"."""
    label = gazetteer.cells("name", rows)
    for column in filter(gazetteer.has, reversed(AREAS)):
        area = gazetteer.cells(column, rows)
        if gazetteer.is_geonames and column == "admin1":  # IL tells a reader something; 02 does not
            named = as_text(state_names(gazetteer.cells("country", rows), area))
            area = pc.if_else(pc.ascii_is_alpha(area), area, named)
        label = pc.if_else(is_filled(area), pc.binary_join_element_wise(label, area, ", "), label)
    return pc.binary_join_element_wise(label, " [", as_text(gazetteer.cells("id", rows)), "]", "")
