"""The widget takes the number of a row's places from its draw."""

import pandas as pd

import matchgauge as mg
from matchgauge.labelling.fields import places_offered, shown


def test_a_drawn_sheet_offers_each_names_places():
    places = pd.DataFrame({"id": [20, 21, 22], "name": "Au"})
    sheet = mg.sample_placenames(mg.match_placenames(["Au", "Nowhere"], places), pick="open")
    rows = [list(row.items()) for row in sheet.fillna("").astype(str).to_dict("records")]
    assert [places_offered(row) for row in rows] == [3, 0]
    assert [line["choice"] for line in shown(rows[0]) if "choice" in line] == ["1", "2", "3"]
