"""The result of `estimate_linkage`. It holds counts for each stratum, and no record."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from matchgauge import display, formulas
from matchgauge.display.text import Result, Section, readable
from matchgauge.display.wording import input_rows, threshold_text
from matchgauge.errors import InputError, option
from matchgauge.formulas import SAMPLED_MEASURES, Floats, Intervals, Logits, Strata

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_TITLES = ("Precision", "Recall among the candidates", "F among the candidates")
_NONE_REJECTED = "No candidate was rejected, so recall among the candidates is 1 by construction."
_ENDS = ("", "_low", "_high")
_PROBABILITY_BINS = (0.01, 0.1, 0.5, 0.9, 0.99)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LinkageEstimate(Result):
    """Precision, and recall and F among the candidates, from checked pairs.

    Attributes
    ----------
    precision, recall_of_candidates, f_measure_of_candidates : float
        At `threshold`. The last two leave out the matches that blocking lost.
    intervals : dict
        The 95% interval of each of the three, by name.
    is_exact : bool
        Whether every candidate is labelled yes or no. Then `tp`, `fp`, `fn` and `tn` are the counts
        among the candidates; otherwise they are None.
    labels, unchecked : int
        The pairs with a label, unsure ones included, and those on a sheet without one.
    matches_outside, others_outside : int
        Labelled pairs that are no candidates, and were left out.

    Examples
    --------
    >>> import matchgauge as mg
    >>> labels = [("a", "x", 1), ("b", "y", 0), ("c", "z", 1)]
    >>> pairs = [("a", "x", 0.9), ("b", "y", 0.8), ("c", "z", 0.1)]
    >>> estimate = mg.estimate_linkage(pairs, labels, threshold=0.5)
    >>> estimate.tp, estimate.fp, estimate.fn, estimate.threshold_for(0.99)
    (1, 1, 1, 0.9)
    """

    template: ClassVar[str] = "checked-pairs"
    name: str
    threshold: float
    strata: Strata
    prior: Logits
    lowest: Floats  # of the scores in each stratum's band; a distance is a negative score
    probability: Floats | None = None  # the sum over each stratum's pairs
    min_precision: float | None = None
    distances: bool = False
    scored: bool = True
    drawn_elsewhere: bool = False
    unchecked: int = 0
    matches_outside: int = 0
    others_outside: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    untidy: dict[str, int] = field(default_factory=dict)

    @property
    def sign(self) -> int:
        return -1 if self.distances else 1

    @property
    def is_accepted(self) -> NDArray[np.bool_]:
        return self.lowest >= self.sign * self.threshold

    @property
    def labels(self) -> int:
        return int(self.strata.checked.sum())

    @property
    def is_exact(self) -> bool:
        return not self.strata.unknown.any()

    def _count(self, pairs: formulas.Counts, accepted: bool) -> int | None:
        return int(pairs[self.is_accepted == accepted].sum()) if self.is_exact else None

    tp = property(lambda self: self._count(self.strata.right, True))
    fp = property(lambda self: self._count(self.strata.wrong, True))
    fn = property(lambda self: self._count(self.strata.right, False))
    tn = property(lambda self: self._count(self.strata.wrong, False))

    @cached_property
    def _cuts(self) -> Floats:
        return np.unique(self.lowest)[::-1]

    @cached_property
    def _measures(self) -> Floats:
        """At each band's lowest score, and last at the threshold."""
        accepted = np.c_[self.lowest[:, None] >= self._cuts, self.is_accepted]
        return formulas.sampled_measures(self.strata, self.prior, accepted)

    @property
    def precision(self) -> float:
        return float(self._measures[0, 0, -1])

    @property
    def recall_of_candidates(self) -> float:
        return float(self._measures[0, 1, -1])

    @property
    def f_measure_of_candidates(self) -> float:
        return float(self._measures[0, 2, -1])

    @property
    def intervals(self) -> Intervals:
        _, low, high = self._measures[..., -1].tolist()
        return dict(zip(SAMPLED_MEASURES, zip(low, high, strict=True), strict=True))

    def threshold_for(self, min_precision: float) -> float | None:
        """The loosest threshold of `to_frame` whose whole interval reaches this, if any."""
        reaching = self._cuts[self._measures[1, 0, :-1] >= min_precision]
        return float(self.sign * reaching[-1]) if reaching.size else None

    def labels_needed(self, width: float) -> int | None:
        """About how many more labels narrow the interval of F to `width`.

        None if the unsure labels alone keep it wider.
        """
        low, high = self.intervals["f_measure_of_candidates"]
        lasting = 0.0
        if self.strata.unsure.any():
            sure = Strata(
                self.strata.size, self.strata.right, self.strata.wrong, 0 * self.strata.size
            )
            ends = formulas.sampled_measures(sure, self.prior, self.is_accepted[:, None])[1:, 2, 0]
            lasting = max(high - low - np.ptp(ends), 0)
        more = formulas.labels_for_width(self.labels, np.nan_to_num(high - low), width, lasting)
        return None if more == math.inf else int(min(more, self.strata.size.sum() - self.labels))

    def _band(self) -> dict[str, Any]:
        accepted = self.strata.size @ (self.lowest[:, None] >= self._cuts)
        measures = {
            name + end: self._measures[row, at, :-1]
            for at, name in enumerate(SAMPLED_MEASURES)
            for row, end in enumerate(_ENDS)
        }
        return {
            "threshold": self.sign * self._cuts + 0.0,
            "predicted_matches": accepted,
            **measures,
        }

    def to_frame(self) -> pd.DataFrame:
        """The measures at each edge of the strata. Each interval holds alone, not all at once."""
        import pandas as pd

        return pd.DataFrame(self._band())

    @cached_property
    def _calibration(self) -> dict[str, Any]:
        if self.probability is None:
            return {}
        size, band = self.strata.size, np.unique(self.lowest, return_inverse=True)[1]
        mean = np.bincount(band, self.probability) / np.bincount(band, size)
        bins = np.searchsorted(_PROBABILITY_BINS, mean)[band]
        groups = bins[:, None] == np.unique(bins)
        shares = formulas.sampled_measures(self.strata, self.prior, groups)[:, 0]
        return {
            "pairs": size @ groups,
            "labels": self.strata.checked @ groups,
            "probability": self.probability @ groups / (size @ groups),
            **{f"match_rate{end}": values for end, values in zip(_ENDS, shares, strict=True)},
        }

    def calibration(self) -> pd.DataFrame:
        """For ranges of the score, the mean match probability beside the estimated match rate."""
        import pandas as pd

        if not self._calibration:
            raise InputError(
                "The score is not known to be a probability from 0 to 1. If it is, give "
                f"{option('scale', 'probability')}; for log odds, {option('scale', 'weight')}."
            )
        return pd.DataFrame(self._calibration)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The three measures against the threshold, each with its pointwise band."""
        names = zip(SAMPLED_MEASURES, _TITLES, strict=True)
        titles = {name + end: title + end for name, title in names for end in _ENDS}
        table = self.to_frame().rename(columns=titles)
        ax = display.plot_bands(table, _TITLES, mark=self.threshold, ax=ax)
        display.legend_above(ax, columns=2)
        ax.set_xlabel("Largest accepted distance" if self.distances else "Lowest accepted score")
        return ax

    def plot_calibration(self, ax: Axes | None = None) -> Axes:
        """The estimated match rate against the match probability."""
        table = self.calibration()
        rates = table.filter(like="match_rate").to_numpy().T
        return display.plot_calibration(table["probability"].to_numpy(), rates, ax=ax)

    def to_dict(self) -> dict[str, Any]:
        def rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
            lists = (values.tolist() for values in columns.values())
            return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]

        return {
            "name": self.name,
            "threshold": self.threshold if self.scored else None,
            **{name: getattr(self, name) for name in SAMPLED_MEASURES},
            "intervals": self.intervals,
            **{name: getattr(self, name) for name in ("is_exact", *formulas.COUNTS, "labels")},
            "unsure": int(self.strata.unsure.sum()),
            "unchecked": self.unchecked,
            "matches_outside": self.matches_outside,
            "others_outside": self.others_outside,
            "candidates": int(self.strata.size.sum()),
            "predicted_matches": int(self.strata.size @ self.is_accepted),
            "distances": self.distances,
            "band": rows(self._band()),
            "calibration": rows(self._calibration) or None,
            "columns": self.columns,
            "untidy": self.untidy,
            "statement": self.statement(),
            "notes": self.remarks(),
        }

    def tables(self) -> list[Section]:
        found, strata = self.to_dict(), self.strata
        values = zip(_TITLES, SAMPLED_MEASURES, strict=True)
        measures = {title: [found[name], self.intervals[name]] for title, name in values}
        counts = {name.upper(): found[name] for name in formulas.COUNTS if self.is_exact}
        facts = {
            **({"Threshold": threshold_text(self.threshold)} if self.scored else {}),
            "Candidate pairs": found["candidates"],
            "Predicted matches": found["predicted_matches"],
            **{f"{name} among the candidates": count for name, count in counts.items()},
            "Labelled a match": int(strata.right.sum()),
            "Labelled a non-match": int(strata.wrong.sum()),
            **({"Labelled unsure": found["unsure"]} if found["unsure"] else {}),
            **input_rows(self.columns, self.untidy),
        }
        headers = ["exact"] if self.is_exact else ["estimate", "95% interval"]
        sections = [
            Section(
                self.name, headers, {name: row[: len(headers)] for name, row in measures.items()}
            ),
            Section.side_by_side("Pairs and labels", {"": facts}),
        ]
        if rows := found["calibration"]:
            rates = {
                readable(row["probability"]): [
                    *(row[name] for name in ("pairs", "labels", "match_rate")),
                    (row["match_rate_low"], row["match_rate_high"]),
                ]
                for row in rows
            }
            headers = ["pairs", "labels", "match rate", "95% interval"]
            sections.append(Section("Mean match probability", headers, rates))
        return sections

    def remarks(self) -> list[str]:
        notes = [
            "Matches that blocking lost are not among the candidates: full recall may be lower."
        ]
        if self.is_accepted.all():
            notes.append(_NONE_REJECTED + " To measure it, keep the pairs below the threshold too.")
        if unsure := int(self.strata.unsure.sum()):
            notes.append(
                f"Unsure labels: {unsure:,}. The intervals allow for either answer, and one of "
                "them can stand for thousands of pairs. Settle them to narrow the intervals."
            )
        if self.unchecked:
            notes.append(
                f"Pairs not yet checked, and left out: {self.unchecked:,}. Mark with ? any that "
                "was skipped for being hard, or the estimate is biased."
            )
        if self.matches_outside or self.others_outside:
            notes.append(
                f"Labelled pairs that are no candidates were left out: {self.matches_outside:,} "
                f"matches and {self.others_outside:,} others."
            )
        if self.is_exact and self.matches_outside:
            recall = self.tp / (self.tp + self.fn + self.matches_outside)
            notes.append(f"Recall among all the labelled matches is {readable(recall)}.")
        return notes + self._unseen_matches()

    def _unseen_matches(self) -> list[str]:
        """What the labels alone say of the scores below the last match that was seen."""
        strata = self.strata
        is_below = self.lowest < self.lowest[(strata.right > 0) | self.is_accepted].min(
            initial=np.inf
        )
        pairs, labels = int(strata.unknown @ is_below), int(strata.wrong @ is_below)
        most = round(pairs * (1 - 0.05 ** (1 / labels))) if labels else pairs
        tp = self.precision * (strata.size @ self.is_accepted)
        if not (most and tp > 0):
            return []
        recall = tp / (tp / self.recall_of_candidates + most)
        if recall >= self.intervals["recall_of_candidates"][0]:
            return []
        seen = f"{labels:,} labels found no match" if labels else "none was checked"
        return [
            f"Among the {pairs + labels:,} worst pairs, {seen}. The "
            "intervals assume that matches keep getting rarer there. If they were spread evenly, "
            f"up to {most:,} could have escaped, and recall among the candidates be {recall:.2f}."
        ]

    def statement(self) -> str:
        """A paragraph for a methods section."""
        size, unsure = self.strata.size, int(self.strata.unsure.sum())
        precision, recall, f = (
            readable(getattr(self, name))
            + f" (95% interval {_outward(*self.intervals[name])})" * (not self.is_exact)
            for name in SAMPLED_MEASURES
        )
        rule = f"a {'distance of at most' if self.distances else 'score of at least'}"
        taken = f", those with {rule} {threshold_text(self.threshold)}" * self.scored
        design = (
            "chosen at random, perhaps by score"
            if self.drawn_elsewhere
            else "drawn at random within strata"
        )
        sentences = [
            f"Of {size.sum():,} candidate pairs, {size @ self.is_accepted:,} were taken as "
            f"matches{taken}.",
            "That threshold was chosen, on the same labels, as the loosest whose interval of "
            f"precision reaches {self.min_precision}." * (self.min_precision is not None),
            "Every candidate pair was checked."
            if self.labels == size.sum()
            else f"We checked {self.labels:,} pairs, {design}.",
            "Match rates were estimated for strata of score and of whether a pair was each "
            "record's best, with a Bayesian logistic model that smooths across strata and expects "
            "fewer matches at worse scores." * (not self.is_exact),
            f"The intervals allow for either answer to the labels that were unsure ({unsure:,})."
            * bool(unsure),
            f"Precision was {precision}. Among the candidates, recall was {recall} and F was {f}.",
            _NONE_REJECTED * bool(self.is_accepted.all()),
            "Matches that were never candidates are not counted. Labels are taken as correct.",
        ]
        return " ".join(filter(None, sentences))


def _outward(low: float, high: float) -> str:
    if math.isnan(low):
        return "undefined"
    return f"{math.floor(low * 1000) / 1000:.3f} to {math.ceil(high * 1000) / 1000:.3f}"
