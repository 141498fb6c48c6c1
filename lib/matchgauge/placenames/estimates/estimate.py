"""The counts that are kept of a matching, and the quality that is estimated from them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from matchgauge import display
from matchgauge.display import hits as wording
from matchgauge.display.checking import label_notes
from matchgauge.display.estimates import Estimated, Estimates, listed
from matchgauge.display.text import Evaluation, Result, Section, html_table, readable, text_table
from matchgauge.errors import InputError
from matchgauge.formulas import (
    GAZETTEER_MEASURES,
    METHODS,
    Bounded,
    Counts,
    Floats,
    HistogramFit,
    Intervals,
    Method,
    checked_histogram,
    fit_histogram,
    histogram_of,
    measured_bounds,
    observed_distribution,
)
from matchgauge.formulas.extensions.departures import ERRORS_SEEN, with_errors_seen
from matchgauge.placenames.estimates.checked import Checked, Suspect

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHOWN_PLACES = 10
_SHOWN_HITS = 8
_FEW_NAMES = 50
_WIDE = 0.3
_LOW_COMPLETENESS = {"likelihood": 0.3, "paper": 0.55}


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Estimated):
    """The five measures of Doerr and Papagelis (2007), or NaN where there is no estimate.

    Each of the `intervals` is the range of errors seen on other lists, laid around the estimate.
    It has no stated probability. A measure that comes from a checked sample has its exact 95%
    interval there instead. The `sampling_intervals` are 95% intervals if the paper's model is true.
    `cautions` says in plain words where the counts cannot decide.
    """

    histogram: Counts  # the number of names with 0, 1, 2, ... hits
    method: Method
    completeness: float
    precision: float
    recall: float
    success_rate: float
    semantic_inconsistency: float
    intervals: Intervals = field()  # stored, where other estimates derive it
    cautions: tuple[str, ...]
    real_distribution: Floats  # F_R by places; empty without an estimate
    outside: int  # misses from outside the gazetteer's area, which the fit leaves out
    sampling_intervals: Intervals = field(default_factory=dict)
    unmatchable: int | None = None  # further misses that cannot match; None if no name was seen
    checked: Checked | None = None  # what a curator's labels say
    superseded: dict[str, Any] = field(default_factory=dict)  # as a version before 0.3 saved them

    def __post_init__(self) -> None:
        if not self.intervals:  # an earlier version's were set aside when its file was read
            today = self.summary.estimate
            for name in self.superseded:
                object.__setattr__(self, name, getattr(today, name))

    @property
    def estimates(self) -> Estimates:  # type: ignore[override]
        return {
            name: Bounded(getattr(self, name), *self.intervals[name]) for name in wording.LABELS
        }

    @property
    def names(self) -> int:
        return int(self.histogram.sum())

    @property
    def summary(self) -> HitCounts:
        """The counts that `write_report` shows."""
        run = SearchCounts(self.histogram, outside=self.outside, unmatchable=self.unmatchable)
        return HitCounts((run,), self.method, {}, checked=self.checked)

    def with_labels(self, checked: Checked | None) -> Estimate:
        """With the three measures that labels bear on taken from them.

        Labels that are no sample count for their own matches, and this estimate for the rest.
        """
        changes: dict[str, Any] = {}
        if not checked or not (checked.interval or checked.right + checked.wrong):
            return replace(self, checked=checked)
        rest = checked.unique - checked.right - checked.wrong
        for kind in ("intervals", "sampling_intervals"):
            ours = np.array([self.precision, *getattr(self, kind)["precision"]])
            right = (checked.right + rest * ours) / checked.unique
            right = np.array([checked.precision, *checked.interval]) if checked.interval else right
            found = {"precision": right, "semantic_inconsistency": 1 - right}
            found["success_rate"] = right * checked.unique / self.names
            ends = {name: tuple(sorted(values[1:].tolist())) for name, values in found.items()}
            changes |= {name: float(values[0]) for name, values in found.items()}
            changes[kind] = getattr(self, kind) | ends
        return replace(self, checked=checked, **changes)

    @property
    def most_misspelt(self) -> float:
        """The largest share of the names that could be misspelt."""
        return (int(self.histogram[0]) - self.outside) / self.names

    def if_misspelt(self, share: float) -> Estimate:
        """The estimate for the names spelt right, if this share of all names is misspelt.

        A misspelt name is taken to find nothing, so the share cannot exceed that of the misses.
        """
        if not 0 <= share <= self.most_misspelt:
            raise InputError(
                f"The misspelt share is {share}; it must lie between 0 and the share of names"
                f" in the gazetteer's area without a hit, {readable(self.most_misspelt)}."
            )
        histogram, unmatchable = self.histogram.copy(), self.unmatchable
        histogram[0] -= round(share * self.names)
        if unmatchable:  # these are misspelt as often as the other misses
            unmatchable = round(unmatchable * (1 - share / self.most_misspelt))
            unmatchable = min(unmatchable, int(histogram[0]) - self.outside)
        return estimate_from_histogram(
            histogram, method=self.method, outside=self.outside, unmatchable=unmatchable
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. F_R is given for up to ten places."""
        return {
            "method": self.method,
            "names": self.names,
            "histogram": self.histogram.tolist(),
            **{name: getattr(self, name) for name in GAZETTEER_MEASURES},
            "intervals": listed(self.intervals),
            "sampling_intervals": listed(self.sampling_intervals),
            "unmatchable": self.unmatchable,
            "checked": self.checked and asdict(self.checked),
            "cautions": list(self.cautions),
            "real_distribution": self.real_distribution[: _SHOWN_PLACES + 1].tolist(),
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each measure, with the columns `estimate`, `low` and `high`."""
        return wording.measure_frame(self.estimates, ["estimate", "low", "high"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The observed histogram, and the one that the likelihood fit implies."""
        last = min(len(self.histogram), _SHOWN_HITS)
        hits = np.arange(len(self.histogram))
        found = np.bincount(hits.clip(max=last), self.histogram, last + 1)
        fitted = None
        if self.method == "likelihood" and len(self.real_distribution):
            inside = self.names - self.outside - (self.unmatchable or 0)
            completeness = min(self.completeness * self.names / inside, 1)
            shares = observed_distribution(self.real_distribution, completeness, last)
            fitted = inside * np.append(shares, 1 - shares.sum()).round(9)
            fitted[0] += self.names - inside
        return display.plot_hits(found, fitted, ax=ax)

    def sections(self) -> list[Section]:
        table = self._table(f"{self.names:,} names, {self.method} method", wording.LABELS)
        return [replace(table, columns=["estimate", wording.interval_heading(self.to_dict())])]

    def _repr_html_(self) -> str:
        return self.summary._repr_html_()

    def paragraphs(self) -> Iterable[str]:
        return self.summary.paragraphs()

    def remarks(self) -> list[str]:
        return [*label_notes(self.to_dict()), *self.cautions]


def _bounds_of(measure: str) -> tuple[float, float]:
    """An attribute of a `MeasuredQuality` that reads one of its `bounds`."""
    return cast("tuple[float, float]", property(lambda quality: quality.bounds[measure]))


@dataclass(frozen=True, repr=False)
class MeasuredQuality(Result):
    """Counts of names by whether the intended place is among their hits.

    Each measure is a pair (low, high): the undecided names count as wrong, then as right.
    """

    names: int
    found: int
    undecided: int
    unique: int  # names with exactly one hit
    unique_right: int
    unique_undecided: int
    radius_km: float | None  # None if coordinates played no part
    by_id: bool
    unique_overruled: int = 0  # unique matches on which a label corrects the list

    @property
    def bounds(self) -> Intervals:
        counts = asdict(self)
        del counts["radius_km"], counts["by_id"], counts["unique_overruled"]
        return measured_bounds(**counts)

    completeness = _bounds_of("completeness")
    precision = _bounds_of("precision")
    recall = _bounds_of("recall")
    success_rate = _bounds_of("success_rate")
    semantic_inconsistency = _bounds_of("semantic_inconsistency")

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        return self.bounds | asdict(self)

    def to_frame(self) -> pd.DataFrame:
        """A row for each measure, with the columns `low` and `high`."""
        return wording.measure_frame(self.bounds, ["low", "high"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The bounds of each measure."""
        return wording.plot_bounds(self.bounds, ax)

    def tables(self) -> list[Section]:
        return [wording.measured(self.to_dict())]


@dataclass(frozen=True, eq=False)
class SearchCounts:
    """One way of searching, and what it found."""

    histogram: Counts
    match: str = ""  # empty for someone else's matcher
    scope: tuple[str, ...] = ()  # the parent columns searched within
    worldwide: int = 0  # names searched without a parent area
    uncovered: int = 0  # names from an area in which the gazetteer has no place
    outside: int = 0  # those of them for which that area is the country
    unknown_country: int = 0  # names whose country was not understood, and so was ignored
    truth: MeasuredQuality | None = None
    unknown_area: int = 0  # as `unknown_country`, for states and the like
    second_try: int = 0  # names found only under a spelling rule or without their qualifier
    unmatchable: int | None = None  # as in `Estimate`
    unknown_countries: tuple[str, ...] = ()  # only 0.1.0 stored these, as written

    def estimate(self, method: Method) -> Estimate:
        return estimate_from_histogram(
            self.histogram, method=method, outside=self.outside, unmatchable=self.unmatchable
        )


@dataclass(frozen=True)
class Sample:
    """How the names were read, and what they were matched against."""

    rows: int
    merged_rows: int
    merged_across_ids: int
    empty_rows: int
    gazetteer: str
    places: int
    classes: tuple[str, ...]
    spelling: str
    gazetteer_columns: dict[str, str]
    is_geonames: bool = False


class _Findings(list[str]):
    """Paragraphs, some of which the notebook beside a report looks up by name."""

    named: dict[str, str]

    def __getitem__(self, key: Any) -> Any:
        return self.named[key] if isinstance(key, str) else super().__getitem__(key)


@dataclass(frozen=True, eq=False, repr=False)
class HitCounts(Evaluation):
    """The counts and settings of a matching, with no cell of its input. Reports show these.

    The first of `runs` is the search that was asked for; any others are there to compare.
    """

    template = "placenames"

    runs: tuple[SearchCounts, ...]
    method: Method
    columns: dict[str, str]  # the header used in each role
    sample: Sample | None = None
    misspelt: float | None = None  # a share of the names that the user supposes to be misspelt
    checked: Checked | None = None
    suspects: tuple[Suspect, ...] = ()  # the matches to look at first
    next_steps: dict[str, str] = field(default_factory=dict)  # commands, by what they are for
    decisions: dict[str, int] = field(default_factory=dict)  # the names, by their link_decision

    @cached_property
    def estimate(self) -> Estimate:
        return self.runs[0].estimate(self.method).with_labels(self.checked)

    @cached_property
    def if_misspelt(self) -> Estimate | None:
        return None if self.misspelt is None else self.estimate.if_misspelt(self.misspelt)

    def supposing(self, misspelt: float | None) -> HitCounts:
        """The same counts with a share of misspelt names, which must fit among the misses."""
        supposed = replace(self, misspelt=misspelt)
        _ = supposed.if_misspelt  # raises now, before any output is written
        return supposed

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        run = self.runs[0]
        values = self.estimate.to_dict()
        hits = values["histogram"]
        values |= {"unique": sum(hits[1:2]), "ambiguous": sum(hits[2:]), "not_found": hits[0]}
        values["columns"] = self.columns
        if self.if_misspelt:
            values["if_misspelt"] = {"share": self.misspelt, **self.if_misspelt.to_dict()}
        if self.sample:
            values |= {
                **asdict(self.sample),
                "match": run.match,
                "scope": run.scope,
                "searched_worldwide": run.worldwide,
                "outside_gazetteer": run.uncovered,
                "unknown_country": run.unknown_country,
                "unknown_area": run.unknown_area,
                "found_on_second_try": run.second_try,
                "decisions": self.decisions,
                "measured": run.truth and run.truth.to_dict(),
            }
        return values

    def to_frame(self) -> pd.DataFrame:
        """A row for each measure, with the columns `estimate`, `low` and `high`."""
        return self.estimate.to_frame()

    def plot(self, ax: Axes | None = None) -> Axes:
        """The observed histogram, and the one that the likelihood fit implies."""
        return self.estimate.plot(ax)

    def sections(self) -> list[Section]:
        return [wording.measures(self.to_dict())]

    def remarks(
        self, unknown_countries: Sequence[str] = (), unknown_areas: Sequence[str] = ()
    ) -> list[str]:
        """What to know before relying on the figures. A few unknown areas may be named."""
        return wording.notes(self.to_dict(), self.runs[0].outside, unknown_countries, unknown_areas)

    def paragraphs(self) -> Iterable[str]:
        return filter(None, wording.paragraphs(self.to_dict()).values())

    def findings(self) -> _Findings:
        """The first three can also be looked up as "outcome", "conclusion" and "caveat"."""
        findings = _Findings(super().findings())
        findings.named = wording.paragraphs(self.to_dict())
        return findings

    def text(self, unknown_countries: Sequence[str] = (), unknown_areas: Sequence[str] = ()) -> str:
        """What `print` and the commands show. It may name unknown areas, as `remarks` does."""
        *opening, caveat = self.paragraphs()
        [table] = self.tables()
        parts = [
            "\n".join(opening),
            text_table([("", *table.columns), *((name, *row) for name, row in table.rows.items())]),
            "\n".join([*self.remarks(unknown_countries, unknown_areas), caveat]),
            text_table(list(self.settings().items())),
        ]
        return "\n\n".join(parts)

    def html(self, unknown_countries: Sequence[str] = (), unknown_areas: Sequence[str] = ()) -> str:
        """The same for a cell in Jupyter."""
        *opening, caveat = self.paragraphs()
        notes = [*self.remarks(unknown_countries, unknown_areas), caveat]
        above, below = ([f"<p>{escape(text)}</p>" for text in each] for each in (opening, notes))
        settings = html_table(list(self.settings().items()))
        return "".join([*above, self.tables()[0]._repr_html_(), *below, settings])

    __repr__, _repr_html_ = text, html

    def settings(self) -> dict[str, str]:
        """What was read and how it was searched, with every row accounted for."""
        return wording.settings(self.to_dict())

    def compare_searches(self) -> pd.DataFrame:
        """A column per search, like the paper's Table 1."""
        return wording.searches_table(self._searches)

    def plot_searches(self) -> Figure:
        """Each search's estimates with their intervals, above any measured values."""
        return wording.plot_searches(self._searches)

    def compare_methods(self) -> pd.DataFrame:
        """Completeness and precision by each estimator."""
        fits = {str(method): self.runs[0].estimate(method).to_dict() for method in METHODS}
        return wording.headlines(fits, "method")

    def compare_misspelt(self, shares: Sequence[float]) -> pd.DataFrame:
        """The estimates for the names spelt right, for the shares that the misses allow."""
        possible = [s for s in shares if 0 < s <= self.estimate.most_misspelt and s < 1]
        fits = {f"{100 * s:g}%": self.estimate.if_misspelt(s).to_dict() for s in possible}
        return wording.headlines({"none": self._searches[0], **fits}, "names misspelt")

    @cached_property
    def _searches(self) -> list[dict[str, Any]]:
        alone = (replace(self, runs=(run,), misspelt=None, checked=None) for run in self.runs)
        return [counts.to_dict() for counts in alone]


def estimate_completeness(hits: ArrayLike, *, method: Method = "likelihood") -> Estimate:
    """Estimate how far to trust unique matches, from the number of places found for each name.

    Parameters
    ----------
    hits : array_like
        One count for each name, 0 for a miss.
    method : {"likelihood", "paper"}
        "likelihood" fits completeness and a smooth real distribution of places per name together.
        "paper" is the root-finding of Doerr and Papagelis (2007), with bootstrap intervals.

    Returns
    -------
    Estimate

    Examples
    --------
    Of 1,000 names, 300 found nothing, 600 one place and 100 two. Are the 600 right?

    >>> round(estimate_completeness([0] * 300 + [1] * 600 + [2] * 100).precision, 1)
    0.9
    """
    return estimate_from_histogram(histogram_of(hits), method=method)


def estimate_from_histogram(
    histogram: ArrayLike,
    *,
    method: Method = "likelihood",
    outside: int = 0,
    unmatchable: int | None = None,
) -> Estimate:
    """As `estimate_completeness`, from counts of names.

    Parameters
    ----------
    histogram : array_like
        The number of names with 0, 1, 2, ... hits.
    method : {"likelihood", "paper"}
    outside : int, default 0
        The misses from countries that the gazetteer does not cover. They lower the completeness
        and the success rate, but say nothing about the matches elsewhere.
    unmatchable : int, optional
        How many of the other misses `formulas.unmatchable_names` finds to be names that cannot
        match. The likelihood fit leaves them out too. Without it, the intervals allow for more.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> round(estimate_from_histogram([300, 600, 100]).precision, 1)
    0.9
    """
    counts = checked_histogram(histogram)
    if outside not in range(counts[0] + 1):
        raise InputError(f"outside is {outside!r}; it counts some of the {counts[0]:,} misses.")
    if (unmatchable or 0) not in range(others := counts[0] - outside + 1):
        raise InputError(f"unmatchable is {unmatchable!r}; it lies between 0 and {others - 1:,}.")

    def fitted(method: Method) -> tuple[Counts, HistogramFit, HistogramFit]:
        """The counts that a method is given, its fit to them, and that fit for all names."""
        aside = outside + (unmatchable or 0) if method == "likelihood" else outside
        inside = np.r_[counts[0] - aside, counts[1:]] if len(counts) > 1 else counts
        fit = fit_histogram(inside, method)
        return inside, fit, fit.diluted(int(inside.sum()) / int(counts.sum()))

    inside, fit, of_all = fitted(method)
    # The errors are those of the likelihood fit. The paper's intervals can only add to its range.
    ours = of_all if method == "likelihood" else fitted("likelihood")[2]
    errors = ERRORS_SEEN["counts" if unmatchable is None else "names"]
    wide = with_errors_seen(ours.values, ours.intervals, counts, errors)
    return Estimate(
        histogram=counts,
        method=method,
        intervals={
            name: (min(low, wide[name][0]), max(high, wide[name][1]))
            for name, (low, high) in of_all.intervals.items()
        },
        sampling_intervals=of_all.intervals,
        cautions=tuple(_cautions(inside, method, fit)),
        real_distribution=fit.real,
        outside=int(outside),
        unmatchable=None if unmatchable is None else int(unmatchable),
        checked=None,
        superseded={},
        **of_all.values,
    )


def _cautions(counts: Counts, method: Method, fit: HistogramFit) -> list[str]:
    """Where the counts cannot decide, in plain words."""
    values = fit.values
    if len(counts) == 1:
        return [
            "No name was found, so there is no estimate."
            " Check that the names and the gazetteer cover the same area and language."
        ]
    if math.isnan(values["completeness"]):
        return ["The paper's equation has no root for these counts. Use the likelihood method."]
    names = int(counts.sum())
    widest = max(high - low for low, high in fit.intervals.values())
    checks = {
        f"Too few names ({names}) to decide: the estimate is a rough guess.": names < _FEW_NAMES,
        "The counts leave much open. Go by the ranges, not the single figures.": (
            widest > _WIDE and names >= _FEW_NAMES
        ),
        "No name has exactly one hit, so there are no unique matches to judge.": not counts[1],
        "The counts are a poor fit to the model, and the sampling error was widened for it."
        " Repeated names, or a cap on the number of hits, can cause this.": fit.poor_fit,
        "The completeness is low. The estimate then rests on the assumed shape of the real"
        " distribution, and small departures from the model move it far.": (
            values["completeness"] < _LOW_COMPLETENESS[method]
        ),
        "The paper's method gives a share above 1, which is impossible. Use the likelihood"
        " method.": max(values["precision"], values["recall"]) > 1 + 1e-9,
    }
    return [caution for caution, applies in checks.items() if applies]
