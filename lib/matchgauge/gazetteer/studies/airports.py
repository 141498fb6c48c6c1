"""The paper's four runs on real names whose coordinates give the truth."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd

from matchgauge.gazetteer.names.geonames import PACKAGED
from matchgauge.gazetteer.names.matching import Matches, match_placenames
from matchgauge.gazetteer.names.truth import measure_truth
from matchgauge.gazetteer.removal import Seed, removal_experiment
from matchgauge.gazetteer.studies.four_runs import Histograms
from matchgauge.gazetteer.studies.published import RUNS, frame_of, measures_row
from matchgauge.gazetteer.thinning import Measures, measures_of_shares

Runs = Mapping[str, Matches]

_REGIONS = {"EU": "Europe", "NA": "the Americas", "SA": "the Americas"}


def four_runs(names: pd.DataFrame, gazetteer: str) -> Runs:
    """Match every row by both operators, within its country and worldwide."""
    settings = {run: key.split("-") for run, key in RUNS.items()}
    return {
        run: match_placenames(names, gazetteer, scope=scope, match=match, merge=False)
        for run, (scope, match) in settings.items()
    }


def true_measures(matches: Matches, radius_km: float) -> Measures:
    """Eq. 4-7 from counts. Completeness is the share of names whose place is among their hits."""
    truth = measure_truth(matches, radius_km=radius_km)
    counts = np.array([truth.found, truth.unique, truth.unique - truth.unique_right])
    return measures_of_shares(*counts / truth.names)


def true_table(runs: Runs, radius_km: float) -> pd.DataFrame:
    """Table 1 as the coordinates give it."""
    rows = {run: measures_row(true_measures(each, radius_km)) for run, each in runs.items()}
    return frame_of(rows, "run")


def side_by_side(estimated: pd.DataFrame, true: pd.DataFrame) -> pd.DataFrame:
    """Each run's estimates above its true values."""
    both = pd.concat({"estimated": estimated, "true": true}, names=["source"])
    return both.swaplevel().loc[estimated.index]


def precision_by_radius(runs: Runs, radii_km: list[float]) -> pd.DataFrame:
    """How much the true precision owes to the choice of radius."""
    return pd.DataFrame({f"{km:g} km": true_table(runs, km)["precision"] for km in radii_km})


def first_runs(lists: Mapping[str, pd.DataFrame], gazetteers: list[str]) -> Runs:
    """The paper's first run, "part of, equals", for each list of names against each gazetteer."""
    return {
        f"{label}, {gazetteer}": match_placenames(names, gazetteer, merge=False)
        for label, names in lists.items()
        for gazetteer in gazetteers
    }


def histograms_of(runs: Runs) -> Histograms:
    return {run: matches.histogram for run, matches in runs.items()}


def removal_errors(
    histograms: Histograms, share: float, *, repeats: int, trials: int, rng: Seed
) -> "pd.Series[float]":
    """The median error that the removal test reports for each histogram."""
    generator = np.random.default_rng(rng)
    errors = {
        run: removal_experiment(each, share, repeats=repeats, trials=trials, rng=generator).errors
        for run, each in histograms.items()
    }
    return pd.DataFrame(errors).median()


def ambiguity_by_region(names: pd.DataFrame, matches: Matches) -> "pd.Series[float]":
    """Among the names found, the share with several hits."""
    countries = json.loads((PACKAGED / "countries.json").read_bytes())
    region_of = {code: _REGIONS.get(each["continentcode"]) for code, each in countries.items()}
    region = names["country"].map(region_of | {"AU": "Australia"})
    hits = pd.Series(matches.row_hits, index=names.index)
    return (hits[hits > 0] > 1).astype(float).groupby(region).mean()


def finds(text: str, entry: str, match: str) -> bool:
    """Whether a query for `text` finds a gazetteer whose one entry has this name."""
    gazetteer = pd.DataFrame({"id": ["1"], "name": [entry]})
    return bool(match_placenames([text], gazetteer, match=match, scope="world").hits[0])
