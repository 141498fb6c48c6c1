"""How true the risks are on lists that were kept out of the fit, and how right the rules that link.

Prints tables of docs/estimator.md and docs/placenames.md. It needs what placename_counts.py needs.
Their figures also include data/zipcodes.csv of github.com/vega/vega-datasets, if you give its path.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from data_builders.placename_counts import OUTSIDE_LISTS, default_searches, new_lists, read_list

import matchgauge as mg
from matchgauge.datasets import airport_cities
from matchgauge.placenames.checking.choices import only_main_names, trusted_main_names
from matchgauge.placenames.checking.curation import Curation
from matchgauge.placenames.estimates.truth import RADIUS_KM, distances
from studies.markdown_tables import print_markdown

FEWEST, FACTOR = 50, 1.5


def reasons(matches: mg.Matches) -> pd.DataFrame:
    """For each reason with enough matches: their number, their mean risk and the share wrong."""
    work = Curation(matches)
    rows = pd.DataFrame({"reason": work.risks.reason, "risk": work.risks.chance})
    rows = rows.assign(wrong=~work.is_right)[~work.is_undecided].dropna()
    table = rows.groupby("reason").agg(
        matches=("risk", "size"), stated=("risk", "mean"), wrong=("wrong", "mean")
    )
    table["holds"] = (table["wrong"] / table["stated"]).between(1 / FACTOR, FACTOR)
    return table[table["matches"] >= FEWEST]


def main_names(matches: mg.Matches) -> pd.DataFrame:
    """A row for each name of which one hit in several bears it as its main name.

    The hit is chosen without the row's coordinates, which then judge it.
    """
    places = only_main_names(matches)
    names = np.flatnonzero((places >= 0) & matches.area_doubts.to_pandas().eq(""))
    cases = [matches.within_state[names], trusted_main_names(matches)[names] >= 0]
    case = np.select(cases, ["within a state", "a large town"], "any other")
    km = distances(matches, names, places[names])
    return pd.DataFrame({"case": case, "right": km <= RADIUS_KM})[km >= 0]


def rule_table(lists: dict[str, pd.DataFrame]) -> pd.DataFrame:
    searches = (each for label, names in lists.items() for each in default_searches(label, names))
    rows = pd.concat(main_names(matches).assign(list=how["list"]) for how, matches in searches)
    by_list = rows.groupby(["case", "list"])["right"].agg(["size", "mean"])
    lowest = by_list[by_list["size"] >= 20].groupby("case")["mean"].min()
    table = pd.concat([rows, rows.assign(case="all")]).groupby("case")["right"]
    return table.agg(names="size", right="mean").assign(lowest=lowest)


if __name__ == "__main__":
    if not (folder := os.environ.get("MATCHGAUGE_TEST_DATA")):
        sys.exit("Set MATCHGAUGE_TEST_DATA to the folder that holds places/lgl.csv and the others.")
    places = Path(folder) / "places"
    panel = {"airports": airport_cities()} | {n: read_list(places, n) for n in OUTSIDE_LISTS}
    kept_out = new_lists()
    kept_out["find-spots"] = read_list(places, "edh_austria_hungary").query("lat != ''")
    for path in map(Path, sys.argv[1:]):
        kept_out[path.name] = pd.read_csv(path, dtype=str, keep_default_na=False)
    found = {
        label: reasons(mg.match_placenames(names, not_missing="NA"))
        for label, names in kept_out.items()
    }
    print_markdown("Risks on the lists kept out", pd.concat(found, names=["list"]))
    print_markdown("Links by the main name, on the twelve lists", rule_table(panel))
    print_markdown("The same on the lists kept out", rule_table(kept_out))
