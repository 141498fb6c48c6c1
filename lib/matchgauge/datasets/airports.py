"""Real placenames whose coordinates give the truth, and the counts from matching such lists."""

import airportsdata
import numpy as np
import pandas as pd

from matchgauge.bundled import DATA
from matchgauge.errors import InputError
from matchgauge.formulas import GAZETTEER_MEASURES, Counts, Intervals, measured_bounds
from matchgauge.placenames.estimates.estimate import estimate_from_histogram

_SEARCH = ["list", "gazetteer", "scope", "match"]
_TRUTH = ["names", "found", "undecided", "unique", "unique_right", "unique_undecided"]


def airport_cities(country: str | None = None) -> pd.DataFrame:
    """The cities that airportsdata names, as real placenames whose location is known.

    Parameters
    ----------
    country : str, optional
        A two-letter code, to keep one country's cities.

    Returns
    -------
    DataFrame
        A row per `name`, `country` and `subdivision`, with its airports' mean `lat` and `lon`.

    Examples
    --------
    >>> "Graz" in airport_cities("AT")["name"].tolist()
    True
    """
    columns = {"city": "name", "country": "country", "subd": "subdivision"}
    airports = pd.DataFrame(list(airportsdata.load().values()), columns=[*columns, "lat", "lon"])
    named = airports[airports["city"].str.strip() != ""]
    cities = named.groupby(list(columns), sort=False, as_index=False).mean()
    if country is not None:
        cities = cities[cities["country"] == country]
    if cities.empty:
        raise InputError(f"airportsdata has no cities with the country code {country!r}.")
    return cities.rename(columns=columns).reset_index(drop=True)


def placename_counts(study: str = "panel", radius_km: float = 30) -> pd.DataFrame:
    """What real lists found in GeoNames, and how often that was the intended place.

    Parameters
    ----------
    study : {"panel", "parts", "austria-hungary", "classes", "calibration", "checks"}
        Thirteen located lists; parts of two of them; Roman find-spots; the Hungarian ones against
        all of GeoNames for Hungary, with and without a class filter. These are matched as in the
        paper. The last two are matched by our defaults: the thirteen lists, and other searches.
    radius_km : {10, 15, 30, 60}
        How far from a name's coordinates its intended place may lie.

    Returns
    -------
    DataFrame
        By list, gazetteer, scope and match: the `histogram` of hits, and the six counts that
        ``formulas.measured_bounds`` takes. Under our defaults also the misses that are `outside`
        the gazetteer's countries, `unmatchable`, or `near` in spelling to a place.

    Examples
    --------
    >>> placename_counts("austria-hungary")["histogram"].iloc[0].tolist()
    [291, 429, 8, 3]
    """
    table = pd.read_csv(DATA / "placename-counts.csv", index_col=_SEARCH)
    studies = table["study"].unique().tolist()
    radii = [int(name.removeprefix("found_")) for name in table.filter(like="found_").columns]
    if study not in studies:
        raise InputError(f"There is no study {study!r}; choose from {', '.join(studies)}.")
    if radius_km not in radii:
        raise InputError(f"radius_km is {radius_km}; the counts were made for {radii}.")
    table, suffix = table[table["study"] == study], f"_{radius_km:g}"
    counts = table.filter(like=suffix).rename(columns=lambda name: name.removesuffix(suffix))
    counts = counts.join(table[["outside", "unmatchable", "near"]].dropna(axis=1).astype(int))
    histograms = table["histogram"].map(_histogram)
    return counts.assign(
        names=histograms.map(sum), unique=histograms.map(lambda each: each[1]), histogram=histograms
    )


def placename_fits(seen: str, study: str = "calibration", radius_km: float = 30) -> pd.Series:
    """Each search's estimates beside the truth, from which ``formulas.ERRORS_SEEN`` is counted.

    Parameters
    ----------
    seen : {"counts", "names"}
        Whether the estimator gets the bare histogram, or what the names add to it.
    study : {"calibration", "checks"}
    radius_km : {10, 15, 30, 60}

    Returns
    -------
    Series
        For each search: the estimates, their sampling intervals, the histogram and the truth.

    Examples
    --------
    >>> estimated, _, _, measured = placename_fits("names").iloc[0]
    >>> abs(estimated["precision"] - measured["precision"]) < 0.05
    True
    """

    def case(row: pd.Series) -> tuple[object, Intervals, Counts, dict[str, float]]:
        aside = {key: row[key] for key in ("outside", "unmatchable") if seen == "names"}
        fit = estimate_from_histogram(row["histogram"], **aside)
        truth = measured_bounds(**row[_TRUTH])
        measured = {name: truth[name][0] for name in GAZETTEER_MEASURES[:-1]}
        return fit.to_dict(), fit.sampling_intervals, fit.histogram, measured

    counts = placename_counts(study, radius_km)
    return pd.Series([case(row) for _, row in counts.iterrows()], counts.index)


def placename_signs() -> pd.DataFrame:
    """The signs of risk in the unique matches of the study "calibration".

    Returns
    -------
    DataFrame
        For each search, a row per `kind` of match: how many `matches` are of it, and how many of
        them are `wrong` at 30 km. The kind "main" has a row for each combination of signs. The two
        kinds of alternate name have their list's traits instead.

    Examples
    --------
    >>> counts = placename_signs().groupby("kind")[["wrong", "matches"]].sum()
    >>> (counts["wrong"] / counts["matches"]).round(1).to_dict()
    {'like': 0.3, 'main': 0.1, 'unlike': 0.6}
    """
    return pd.read_csv(DATA / "placename-signs.csv.gz", index_col=_SEARCH)


def _histogram(pairs: str) -> Counts:
    """From text such as "0:291 1:429 3:3"."""
    hits, names = np.array([pair.split(":") for pair in pairs.split()], np.int64).T
    return np.bincount(hits, names).astype(np.int64)
