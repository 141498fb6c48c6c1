"""Matching placenames against a gazetteer, as in section 4.2 of Doerr & Papagelis."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc

from matchgauge.display.text import Evaluation, Section
from matchgauge.errors import InputError, Questions
from matchgauge.formulas import Method
from matchgauge.options import check_options
from matchgauge.placenames.checking.curation import Curation
from matchgauge.placenames.checking.rows import review_table
from matchgauge.placenames.estimates.estimate import (
    Estimate,
    HitCounts,
    Sample,
    SearchCounts,
    estimate_from_histogram,
)
from matchgauge.placenames.estimates.risk import unmatchable
from matchgauge.placenames.estimates.truth import RADIUS_KM, has_truth, measure_with_labels
from matchgauge.placenames.inputs import geonames
from matchgauge.placenames.inputs.gazetteers import Gazetteer, load_gazetteer
from matchgauge.placenames.inputs.names import read_citations
from matchgauge.placenames.inputs.spelling import Spelling
from matchgauge.placenames.searching.operators import OPERATORS
from matchgauge.placenames.searching.scope import (
    Scope,
    ask_about_other_areas,
    named_parents,
    resolve_scope,
)
from matchgauge.placenames.searching.search import Hits
from matchgauge.tables.reading import Source
from matchgauge.tables.settings import IdsAs, Markers, Reading

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_SUSPECTS = 10
_AREAS_NAMED = 5


@dataclass(frozen=True, eq=False, repr=False)
class Matches(Hits, Evaluation):
    """The places that each name matches: `hits` has their number per name, `row_hits` per row."""

    @property
    def summary(self) -> HitCounts:
        """The counts that `write_report` shows: this search beside the paper's others."""
        return self.counts(compare=True)

    def counts(
        self,
        *,
        method: Method = "likelihood",
        radius_km: float = RADIUS_KM,
        compare: bool = False,
        labels: Source | None = None,
    ) -> HitCounts:
        """Count the matches, and any `labels` as `estimate` does.

        With `compare`, as for a report, also search in the paper's other ways and list suspects.
        """
        names, gazetteer = self.names, self.gazetteer
        work = self._curated(labels, radius_km)
        runs = [_counted(self, work)]
        if compare:
            # The paper searches within the areas and worldwide, by each operator.
            other = Scope() if self.scope else resolve_scope("areas", names, gazetteer)
            for scope in [self.scope, other] if self.scope or other else [self.scope]:
                with suppress(InputError):  # the user may have searched worldwide for this reason
                    runs += [
                        _counted(Hits.search(names, gazetteer, match, scope, self.plain), work)
                        for match in OPERATORS
                        if (match, scope) != (self.match, self.scope)
                    ]
        sample = Sample(
            rows=len(names.name_of_row),
            merged_rows=names.merged_rows,
            merged_across_ids=names.merged_across_ids,
            empty_rows=names.empty_rows,
            gazetteer=gazetteer.name,
            places=len(gazetteer),
            classes=gazetteer.classes,
            spelling=str(gazetteer.spelling),
            gazetteer_columns=gazetteer.columns,
            is_geonames=gazetteer.is_geonames,
        )
        headers = {role: column.name for role, column in names.columns.items()}
        return HitCounts(
            tuple(runs),
            method,
            headers,
            sample,
            checked=work.checked if work.drawn else None,
            suspects=work.suspects(_MOST_SUSPECTS) if compare else (),
            decisions=work.decisions,
        )

    def _curated(self, labels: Source | None, radius_km: float) -> Curation:
        """The command passes its own `Curation` as `labels`, so that all its outputs share one."""
        return labels if isinstance(labels, Curation) else Curation(self, labels, radius_km)

    def estimate(self, *, method: Method = "likelihood", labels: Source | None = None) -> Estimate:
        """As `estimate_completeness(self.hits)`, less the misses that could not have matched.

        With `labels`, the filled sheets from `sample_placenames`, the precision comes from those.
        """
        aside = {"outside": self.queries.outside, "unmatchable": unmatchable(self)}
        checked = None if labels is None else Curation(self, labels).checked
        if checked and checked.precision is None:
            raise InputError("No random sample of unique matches has a label of 1 or 0 yet.")
        return estimate_from_histogram(self.histogram, method=method, **aside).with_labels(checked)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as the command prints them in JSON."""
        return self.counts().to_dict()

    def to_frame(
        self, *, radius_km: float = RADIUS_KM, labels: Source | None = None
    ) -> pd.DataFrame:
        """Every input row with its status, its risk, and its candidates or near spellings."""
        return review_table(self._curated(labels, radius_km))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The names by their number of hits, and the fitted model."""
        return self.estimate().plot(ax)

    def sections(self) -> list[Section]:
        return self.counts().sections()

    def paragraphs(self) -> Iterable[str]:
        return self.counts().paragraphs()

    def __repr__(self) -> str:
        return self.counts().text(self.unknown_countries, self.unknown_areas)

    def _repr_html_(self) -> str:
        return self.counts().html(self.unknown_countries, self.unknown_areas)

    def remarks(self) -> list[str]:
        return self.counts().remarks(self.unknown_countries, self.unknown_areas)

    @property
    def unknown_countries(self) -> list[str]:
        """A few of the countries that were not understood, as written. They are never saved."""
        return self._unknown(["country"])

    @property
    def unknown_areas(self) -> list[str]:
        """The same for states and other areas."""
        return self._unknown([role for role in self.scope if role != "country"])

    def _unknown(self, roles: Sequence[str]) -> list[str]:
        written: set[str] = set()
        for role in self.scope.keys() & roles:
            rows = np.append(self.queries.unknown[role], False)[self.names.name_of_row]
            written.update(pc.unique(self.names.cells[role].filter(rows)).to_pylist())
        return [area[:60] for area in sorted(written)[:_AREAS_NAMED]]


def match_placenames(
    names: Source,
    gazetteer: Gazetteer | Source = "cities500",
    *,
    match: str = "equals",
    scope: str | Sequence[str] = "areas",
    plain: bool = False,
    merge: bool = True,
    classes: Sequence[str] | str = (),
    spelling: Spelling | None = None,
    name: str | None = None,
    country: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    true_id: str | None = None,
    id: str | None = None,
    gazetteer_id: str | None = None,
    gazetteer_name: str | None = None,
    gazetteer_country: str | None = None,
    alternates: str | None = None,
    alternates_separator: str | None = None,
    encoding: str = "utf-8",
    missing: Markers = (),
    not_missing: Markers = (),
    ids_as: IdsAs | None = None,
) -> Matches:
    """Find the places that each name could mean.

    Parameters
    ----------
    names : path, frame or list
    gazetteer : str, path, frame or Gazetteer
        What `load_gazetteer` takes, or what it returned.
    match : {"equals", "phrase"}
        The whole name, or its words in order within a place's name.
    scope : str or list of str
        "areas" is the country and the state. Or "country" (the paper's "part of"), "world", or
        parent columns such as "county" and "land=admin1".
    plain : bool
        Match as the paper does: a name that is not found is not tried in a variant spelling or
        without its qualifier, and airports' codes count as names.
    merge : bool
        Count rows once that agree in name, parent areas, ids of places and coordinates.
    name, country, lat, lon, true_id : str, optional
        The columns of `names`, by header or position, where the headers are not the usual ones.
        "none" says that there is no such column.
    id : str, optional
        The column of your own ids of places, which keep namesakes apart, or "none".
    classes, spelling, gazetteer_id, gazetteer_name, gazetteer_country : optional
        As for `load_gazetteer`.
    alternates, alternates_separator : str, optional
        Likewise.
    encoding : str
        Of text files. For one that differs, give ``mg.File(path, encoding=...)`` as its path.
    missing, not_missing : str or list of str, optional
        Texts that stand for no value, and markers such as NA that are values.
    ids_as : {"text", "numbers"}, optional
        Whether 007 and 7 are different ids or one.

    Returns
    -------
    Matches

    Examples
    --------
    >>> names = {"name": ["Gyor", "Baden"], "country": ["Hungary", "AT"]}
    >>> match_placenames(names, "cities15000").hits
    array([1, 1])
    """
    check_options(locals())
    reading = Reading.of(encoding, missing, not_missing, ids_as)
    loading: dict[str, Any] = {
        "classes": classes,
        "gazetteer_id": gazetteer_id,
        "gazetteer_name": gazetteer_name,
        "gazetteer_country": gazetteer_country,
        "alternates": alternates,
        "alternates_separator": alternates_separator,
    }
    if isinstance(gazetteer, Gazetteer):
        if any(loading.values()) or spelling not in (None, gazetteer.spelling):
            raise InputError(
                "This gazetteer is loaded already; give its options to load_gazetteer."
            )
        spelling = gazetteer.spelling
    given = {"name": name, "country": country, "lat": lat, "lon": lon, "true_id": true_id, "id": id}
    loading |= {"encoding": encoding, "missing": missing, "not_missing": not_missing}
    loading |= {"spelling": spelling, "ids_as": ids_as}
    with Questions() as questions:
        with questions.collecting():
            parents = named_parents(scope)
            sample = read_citations(names, spelling or Spelling(), reading, given, parents, merge)
        # GeoNames may take long to read, and raises no question, so it waits for these answers.
        if not isinstance(gazetteer, Gazetteer) and not geonames.is_source(gazetteer):
            gazetteer = load_gazetteer(gazetteer, **loading)
    if not isinstance(gazetteer, Gazetteer):
        gazetteer = load_gazetteer(gazetteer, **loading)
    ask_about_other_areas(scope, sample, gazetteer, country)
    return Matches.search(sample, gazetteer, match, resolve_scope(scope, sample, gazetteer), plain)


def _counted(matches: Hits, work: Curation) -> SearchCounts:
    """One search in numbers, as a result saves it."""
    queries = matches.queries
    unknown_areas = [names for role, names in queries.unknown.items() if role != "country"]
    return SearchCounts(
        histogram=matches.histogram,
        match=matches.match,
        scope=tuple(matches.scope),
        worldwide=int(queries.worldwide.sum()),
        uncovered=int(queries.uncovered.sum()),
        outside=queries.outside,
        unknown_country=int(np.sum(queries.unknown.get("country", 0))),
        unknown_area=int(np.any(unknown_areas, axis=0).sum()),
        second_try=int(matches.retried.sum()),
        unmatchable=unmatchable(matches),
        truth=measure_with_labels(matches, work.radius_km, work.labels)
        if has_truth(matches)
        else None,
    )
