"""The places that a row of placenames offers, and the search for others in the gazetteer."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc

from matchgauge.errors import InputError, option
from matchgauge.placenames.checking.decisions import (
    find_places,
    gazetteer_key,
    id_of,
    offered_keys,
    typed_id,
)
from matchgauge.placenames.inputs.gazetteers import Gazetteer, load_gazetteer
from matchgauge.tables.reading import Source
from matchgauge.tables.sheets import PLACENAMES

_PAGE = 9  # so that one key chooses
_OURS = re.compile(r"match_\w+")  # the columns that we put beside those of the list


class PlaceSearch:
    """Without a gazetteer, it knows only the places on the sheet."""

    def __init__(self, gazetteer: Gazetteer | Source) -> None:
        if gazetteer is not None and not isinstance(gazetteer, Gazetteer):
            gazetteer = load_gazetteer(gazetteer)
        self.gazetteer, self._pages = gazetteer, {}
        self._key = gazetteer_key(gazetteer) if gazetteer else None
        if gazetteer and gazetteer.has("uri"):
            places = gazetteer.places.select(["id", "uri"]).to_pylist()
            self._pages = {place["id"]: place["uri"] for place in places}

    def offered(self, cells: dict[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
        """What a row offers, if it is one of placenames, and its other cells."""
        draw = PLACENAMES.read(cells.get("draw", ""))
        if self._key and not (draw and draw["gazetteer"] == self._key):
            raise InputError(
                f"The sheet was not drawn with this gazetteer. Give {option('gazetteer')} the "
                "one that its placenames were matched against, or leave it out."
            )
        if not draw:
            return {}, cells
        site = "https://sws.geonames.org/{}/" if draw["gazetteer"] == "geonames" else "{}"
        places = [
            {
                "id": id,
                "text": cells.get("match_places") or cells.get(f"match_{number}") or id,
                "uri": self._pages.get(id) or site.format(id),
            }
            for number, id in enumerate(map(id_of, offered_keys(draw)), start=1)
        ]
        ours = {header: text for header, text in cells.items() if _OURS.fullmatch(header)}
        others = {header: text for header, text in cells.items() if header not in ours}
        offer = {"places": places, "pick": draw["pick"], "match": ours}
        return offer | {"searchable": bool(self._key)}, others

    def find(self, text: str) -> dict[str, Any]:
        """The places for `id:` and an id, or for a part of a name and perhaps ", area".

        Those that bear the very name come first, and then the largest.
        """
        gazetteer = self.gazetteer
        assert gazetteer, "the page asks only if there is one"
        name, _, area = text.partition(",")
        name, area = gazetteer.spelling.keys([name, area]).to_pylist()
        at = np.flatnonzero(pc.match_substring(gazetteer.keys, name))
        rows = gazetteer.row_of_place[gazetteer.place_of_row[gazetteer.row_of_key[at]]]
        people = np.asarray(gazetteer.cells("population", rows), float)
        rows = rows[np.lexsort([-people, pc.not_equal(gazetteer.keys.take(at), name)])]
        if id := typed_id(gazetteer, text):
            rows = np.array([row for row, _ in find_places(gazetteer, {id}).values()], int)
        rows = np.array(pc.unique(rows), int)
        if area:
            places = gazetteer.describe(rows).select(["area", "country"])
            where = pc.binary_join_element_wise(*places.columns, " ", null_handling="replace")
            rows = rows[pc.match_substring(gazetteer.spelling.keys(where), area)]
        return {"places": gazetteer.describe(rows[:_PAGE]).to_pylist(), "hits": len(rows)}
