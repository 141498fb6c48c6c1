"""The result of `estimate_linkage`. It holds counts for each stratum, and no record."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from matchgauge import display, formulas
from matchgauge.display.estimates import AtThreshold, Estimated, Estimates, band, flat, value_of
from matchgauge.display.text import Section, listings, readable
from matchgauge.display.wording import threshold_text
from matchgauge.errors import InputError, option
from matchgauge.formulas import Bounded, Floats, Logits, Strata
from matchgauge.linkage.results.base import FromRecords

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_LABELS = {
    "precision": "Precision",
    "recall_of_candidates": "Recall among the candidates",
    "f_measure_of_candidates": "F among the candidates",
}
_NONE_REJECTED = "No candidate was rejected, so recall among the candidates is 1 by construction."
_PROBABILITY_BINS = (0.01, 0.1, 0.5, 0.9, 0.99)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LinkageEstimate(Estimated, FromRecords):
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

    template = "checked-pairs"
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

    precision = value_of("precision")
    recall_of_candidates = value_of("recall_of_candidates")
    f_measure_of_candidates = value_of("f_measure_of_candidates")

    @property
    def sign(self) -> int:
        """What turns the user's numbers into scores, of which the highest is the best."""
        return -1 if self.distances else 1

    @property
    def is_accepted(self) -> NDArray[np.bool_]:
        """For each stratum, whether its pairs are predicted matches."""
        return self.lowest >= self.sign * self.threshold

    @property
    def candidates(self) -> int:
        return int(self.strata.size.sum())

    @property
    def labels(self) -> int:
        return int(self.strata.checked.sum())

    @property
    def unsure(self) -> int:
        return int(self.strata.unsure.sum())

    @property
    def is_exact(self) -> bool:
        return not self.strata.unknown.any()

    def _count(self, pairs: formulas.Counts, accepted: bool) -> int | None:
        """Those of `pairs` on one side of the threshold. Only a full check gives a count."""
        return int(pairs[self.is_accepted == accepted].sum()) if self.is_exact else None

    tp = property(lambda self: self._count(self.strata.right, True))
    fp = property(lambda self: self._count(self.strata.wrong, True))
    fn = property(lambda self: self._count(self.strata.right, False))
    tn = property(lambda self: self._count(self.strata.wrong, False))

    def _estimate(self, strata: Strata, accepted: NDArray[np.bool_]) -> list[Estimates]:
        """The three measures for each column of `accepted`, which has a row for each stratum.

        Every value and interval of this class comes from here.
        """
        found = formulas.sampled_measures(strata, self.prior, accepted).T.tolist()
        return [dict(zip(_LABELS, map(Bounded._make, each), strict=True)) for each in found]

    @cached_property
    def _tried(self) -> list[AtThreshold]:
        """At each band's lowest score, the strictest first, and last at the threshold."""
        cuts = np.r_[np.unique(self.lowest)[::-1], self.sign * self.threshold]
        accepted = self.lowest[:, None] >= cuts
        thresholds = self.sign * cuts + 0.0  # the sum turns -0.0 into 0.0
        matches, estimates = self.strata.size @ accepted, self._estimate(self.strata, accepted)
        return list(zip(thresholds.tolist(), matches.tolist(), estimates, strict=True))

    @property
    def estimates(self) -> Estimates:  # type: ignore[override]
        return self._tried[-1][2]

    @property
    def predicted_matches(self) -> int:
        return self._tried[-1][1]

    def threshold_for(self, min_precision: float) -> float | None:
        """The loosest threshold of `to_frame` whose whole interval reaches this, if any."""
        for threshold, _, estimates in reversed(self._tried[:-1]):
            if estimates["precision"].low >= min_precision:
                return threshold
        return None

    def labels_needed(self, width: float) -> int | None:
        """About how many more labels narrow the interval of F to `width`.

        None if the unsure labels alone keep it wider.
        """
        low, high = self.intervals["f_measure_of_candidates"]
        lasting = 0.0
        if self.unsure:
            sure = replace(self.strata, unsure=0 * self.strata.unsure)
            f = self._estimate(sure, self.is_accepted[:, None])[0]["f_measure_of_candidates"]
            lasting = max(high - low - (f.high - f.low), 0)
        more = formulas.labels_for_width(self.labels, np.nan_to_num(high - low), width, lasting)
        return None if more == math.inf else int(min(more, self.candidates - self.labels))

    def to_frame(self) -> pd.DataFrame:
        """The measures at each edge of the strata. Each interval holds alone, not all at once."""
        import pandas as pd

        return pd.DataFrame(band(self._tried[:-1], _LABELS))

    @cached_property
    def _calibration(self) -> list[dict[str, Any]]:
        """A row for each range of the probability. A band of scores stays whole in one range."""
        if self.probability is None:
            return []
        size, bands = self.strata.size, np.unique(self.lowest, return_inverse=True)[1]
        mean = np.bincount(bands, self.probability) / np.bincount(bands, size)
        bins = np.searchsorted(_PROBABILITY_BINS, mean)[bands]
        groups = bins[:, None] == np.unique(bins)
        return [
            {
                "pairs": int(size @ group),
                "labels": int(self.strata.checked @ group),
                "probability": float(self.probability @ group / (size @ group)),
                **flat({"match_rate": estimates["precision"]}, ["match_rate"]),
            }
            for group, estimates in zip(groups.T, self._estimate(self.strata, groups), strict=True)
        ]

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
        ax = display.plot_bands(self.to_frame(), _LABELS, mark=self.threshold, ax=ax)
        display.legend_above(ax, columns=2)
        ax.set_xlabel("Largest accepted distance" if self.distances else "Lowest accepted score")
        return ax

    def plot_calibration(self, ax: Axes | None = None) -> Axes:
        """The estimated match rate against the match probability."""
        table = self.calibration()
        rates = table.filter(like="match_rate").to_numpy().T
        return display.plot_calibration(table["probability"].to_numpy(), rates, ax=ax)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        counts = ("labels", "unsure", "unchecked", "matches_outside", "others_outside")
        return {
            "name": self.name,
            "threshold": self.threshold if self.scored else None,
            **{
                name: getattr(self, name)
                for name in (*_LABELS, "intervals", "is_exact", *formulas.COUNTS, *counts)
            },
            "candidates": self.candidates,
            "predicted_matches": self.predicted_matches,
            "distances": self.distances,
            "band": band(self._tried[:-1], _LABELS),
            "calibration": self._calibration or None,
            "columns": self.columns,
            "untidy": self.untidy,
            "statement": self.statement(),
            "notes": self.remarks(),
        }

    def sections(self) -> list[Section]:
        quality = self._table(self.name, _LABELS)
        facts: dict[str, Any] = {"Threshold": threshold_text(self.threshold)} if self.scored else {}
        facts["Candidate pairs"] = self.candidates
        facts["Predicted matches"] = self.predicted_matches
        if self.is_exact:
            values = {label: [value] for label, (value, _) in quality.rows.items()}
            quality = Section(self.name, ["exact"], values)
            for name in formulas.COUNTS:
                facts[f"{name.upper()} among the candidates"] = getattr(self, name)
        facts["Labelled a match"] = int(self.strata.right.sum())
        facts["Labelled a non-match"] = int(self.strata.wrong.sum())
        if self.unsure:
            facts["Labelled unsure"] = self.unsure
        rates = {}
        for row in self._calibration:
            pairs, labels, probability, rate, low, high = row.values()
            rates[readable(probability)] = [pairs, labels, rate, (low, high)]
        headers = ["pairs", "labels", "match rate", "95% interval"]
        return [
            quality,
            *listings({"Pairs and labels": facts | self.input_rows()}),
            Section("Mean match probability", headers, rates),
        ]

    def remarks(self) -> list[str]:
        notes = [
            *self.notes,
            "Matches that blocking lost are not among the candidates: full recall may be lower.",
        ]
        if self.is_accepted.all():
            notes.append(_NONE_REJECTED + " To measure it, keep the pairs below the threshold too.")
        if self.unsure:
            notes.append(
                f"Unsure labels: {self.unsure:,}. The intervals allow for either answer, and one "
                "of them can stand for thousands of pairs. Settle them to narrow the intervals."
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
        tp = self.precision * self.predicted_matches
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

    def paragraphs(self) -> Iterator[str]:
        """One sentence or two at a time: the pairs, the sample, the method and the estimates."""
        taken = "taken as matches"
        if self.scored:
            rule = "distance of at most" if self.distances else "score of at least"
            taken += f", those with a {rule} {threshold_text(self.threshold)}"
        yield f"Of {self.candidates:,} candidate pairs, {self.predicted_matches:,} were {taken}."
        if self.min_precision is not None:
            yield (
                "That threshold was chosen, on the same labels, as the loosest whose interval of "
                f"precision reaches {self.min_precision}."
            )
        if self.labels == self.candidates:
            yield "Every candidate pair was checked."
        elif self.drawn_elsewhere:
            yield f"We checked {self.labels:,} pairs, chosen at random, perhaps by score."
        else:
            yield f"We checked {self.labels:,} pairs, drawn at random within strata."
        if not self.is_exact:
            yield (
                "Match rates were estimated for strata of score and of whether a pair was each "
                "record's best, with a Bayesian logistic model that smooths across strata and "
                "expects fewer matches at worse scores."
            )
        if self.unsure:
            yield (
                "The intervals allow for either answer to the labels that were unsure "
                f"({self.unsure:,})."
            )
        precision, recall, f = map(self._stated, _LABELS)
        yield f"Precision was {precision}. Among the candidates, recall was {recall} and F was {f}."
        if self.is_accepted.all():
            yield _NONE_REJECTED
        yield "Matches that were never candidates are not counted. Labels are taken as correct."

    def _stated(self, name: str) -> str:
        return readable(self.estimates[name].value) if self.is_exact else super()._stated(name)
