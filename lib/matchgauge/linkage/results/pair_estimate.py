"""The result of `estimate_linkage`. It holds counts for each stratum, and no record."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from matchgauge import display, formulas
from matchgauge.display.estimates import AtThreshold, Estimated, Estimates, band, flat, value_of
from matchgauge.display.text import Section, listings, readable
from matchgauge.display.wording import threshold_text
from matchgauge.errors import InputError, option
from matchgauge.formulas import Floats, Strata
from matchgauge.linkage.results.base import FromRecords

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_LABELS = {
    "precision": "Precision",
    "recall_above_floor": "Recall above the floor",
    "recall_of_candidates": "Recall among the candidates",
    "f_measure_of_candidates": "F among the candidates",
}
_LEADING = ("precision", "recall_above_floor")
_NONE_REJECTED = "No candidate was rejected, so recall among the candidates is 1 by construction."
_NOTABLE_SHARE = 0.01  # of the predicted matches
_PROBABILITY_BINS = (0.01, 0.1, 0.5, 0.9, 0.99)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LinkageEstimate(Estimated, FromRecords):
    """Precision, recall down to a floor, and recall and F among the candidates, from checked pairs.

    Attributes
    ----------
    precision : float
        At `threshold`, and of pairs before any clustering.
    recall_above_floor : float
        The share that was accepted of the matches whose score is `floor` or better.
    recall_of_candidates, f_measure_of_candidates : float
        These count the matches below the floor too, but not those that blocking lost.
    intervals : dict
        The 95% interval of each of the four, by name.
    added_by_closure : int or None
        The pairs that transitive closure would add to the accepted ones. It is None if those did
        not fit in memory, or in a result that version 0.2.0 saved.
    looked_again, looks_agreed, rechecks_due : int
        The pairs to which a recheck gave a second yes or no, those of them on which all looks
        agreed, and the labels that are still due another look.
    is_exact : bool
        Whether every candidate is labelled yes or no, and no recheck found a slip. Then `tp`, `fp`,
        `fn` and `tn` are the counts among the candidates; otherwise they are None.
    labels, unchecked : int
        The pairs with a label, unsure ones included, and those on a sheet without one.
    deleted : int
        Rows that are on no sheet, although one that was drawn after them has an answer.
    missing_rounds : tuple of int
        The rounds that were drawn before one of the sheets, and are on none of them.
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
    lowest: Floats  # of the scores in each stratum's band; a distance is a negative score
    probability: Floats | None = None  # the sum over each stratum's pairs
    lowest_counted: float = np.inf  # the floor as a score, if it is below the threshold
    min_precision: float | None = None
    distances: bool = False
    scored: bool = True
    drawn_elsewhere: bool = False
    unchecked: int = 0
    deleted: int = 0
    missing_rounds: tuple[int, ...] = ()
    matches_outside: int = 0
    others_outside: int = 0
    added_by_closure: int | None = None
    looked_again: int = 0
    looks_agreed: int = 0
    rechecks_due: int = 0

    precision = value_of("precision")
    recall_above_floor = value_of("recall_above_floor")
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

    @cached_property
    def floor(self) -> float:
        """The worst score of the range whose recall the sample can show.

        It is that of the draw. Where none lies below the threshold, it is the edge of a stratum
        that takes in about as many rejected pairs as there are accepted ones.
        """
        floor, cut = self.lowest_counted, self.sign * self.threshold
        if floor >= cut:
            floor = formulas.usual_floor(self.lowest, self.strata.size, cut)
        return self.sign * floor + 0.0

    @property
    def is_above_floor(self) -> NDArray[np.bool_]:
        """For each stratum, whether its pairs count for `recall_above_floor`."""
        return self.lowest >= self.sign * self.floor

    @property
    def below_floor(self) -> dict[str, int]:
        """The `pairs` there, their `labels`, and the ends of a 95% interval of their matches."""
        below = ~self.is_above_floor
        fewest, most = formulas.match_limits(self.strata, below)
        return {
            "pairs": int(self.strata.size @ below),
            "labels": int(self.strata.checked @ below),
            "fewest_matches": int(fewest.end),
            "most_matches": int(most.end),
        }

    @property
    def predicted_matches(self) -> int:
        return int(self.strata.size @ self.is_accepted)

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
        return not (self.strata.unknown.any() or self.strata.slip_rate)

    def _count(self, pairs: formulas.Counts, accepted: bool) -> int | None:
        """Those of `pairs` on one side of the threshold. Only a full check gives a count."""
        return int(pairs[self.is_accepted == accepted].sum()) if self.is_exact else None

    tp = property(lambda self: self._count(self.strata.right, True))
    fp = property(lambda self: self._count(self.strata.wrong, True))
    fn = property(lambda self: self._count(self.strata.right, False))
    tn = property(lambda self: self._count(self.strata.wrong, False))

    @cached_property
    def _matches(self) -> Floats:
        return formulas.expected_matches(self.strata, self.is_accepted, self.is_above_floor)

    def _estimate(self, accepted: NDArray[np.bool_]) -> Estimates:
        """The measures if these strata are accepted. Every value and interval comes from here."""
        return formulas.sampled_measures(self.strata, self._matches, accepted, self.is_above_floor)

    @cached_property
    def estimates(self) -> Estimates:  # type: ignore[override]
        return self._estimate(self.is_accepted)

    @cached_property
    def _tried(self) -> list[AtThreshold]:
        """At each band's lowest score, the strictest first."""
        tried = []
        for cut in np.unique(self.lowest)[::-1].tolist():
            accepted = self.lowest >= cut
            threshold = self.sign * cut + 0.0  # the sum turns -0.0 into 0.0
            tried.append((threshold, int(self.strata.size @ accepted), self._estimate(accepted)))
        return tried

    def threshold_for(self, min_precision: float) -> float | None:
        """The loosest threshold of `to_frame` whose whole interval reaches this, if any."""
        for threshold, _, estimates in reversed(self._tried):
            if estimates["precision"].low >= min_precision:
                return threshold
        return None

    def labels_needed(self, width: float) -> int | None:
        """About how many more labels narrow both precision and recall above the floor to `width`.

        It takes the next labels to fall as these did. None if the unsure ones keep it wider.
        """

        def is_narrow(found: Estimates) -> bool:
            return not any(found[name].high - found[name].low > width for name in _LEADING)

        return self._labels_until(is_narrow, np.nan_to_num(self._matches / self.strata.size))

    def labels_to_show(self, min_precision: float) -> int | None:
        """How many more labels of accepted pairs to draw, to show this precision.

        They are enough if all are matches, and at least as many as there are already: with many
        small steps, the interval would pass a target by luck too often. None if the estimate so
        far is below the target, or the unsure labels stand in the way.
        """
        if self.precision < min_precision:
            return None
        more = self._labels_until(
            lambda found: found["precision"].low >= min_precision, 1.0, precision_only=True
        )
        labels = int(self.strata.checked @ self.is_accepted)
        return more and min(max(more, labels), self.predicted_matches - labels)

    def _labels_until(
        self,
        will_do: Callable[[Estimates], bool],
        rate: Floats | float,
        precision_only: bool = False,
    ) -> int | None:
        strata, sides = self.strata, (self.is_accepted, self.is_above_floor)

        def is_enough(more: int) -> bool:
            added = formulas.allocate_pairs(strata, *sides, more, precision_only=precision_only)
            return will_do(replace(self, strata=formulas.projected(strata, added, rate)).estimates)

        left = self.candidates - self.labels
        more = bisect_left(range(left + 1), True, key=is_enough)
        return more if more <= left else None

    def to_frame(self) -> pd.DataFrame:
        """The measures at each edge of the strata. Each interval holds alone, not all at once."""
        import pandas as pd

        return pd.DataFrame(band(self._tried, _LABELS))

    @cached_property
    def _calibration(self) -> list[dict[str, Any]]:
        """A row for each range of the probability that has a label. No band of scores is split."""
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
                **flat({"match_rate": self._estimate(group)["precision"]}, ["match_rate"]),
            }
            for group in groups.T
            if self.strata.checked @ group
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

    def plot(self, ax: Axes | None = None, *, precisions: Iterable[float] = ()) -> Axes:
        """Precision and recall against the thresholds above the floor, with pointwise bands.

        It marks the threshold in use, and the `threshold_for` each of the `precisions`.
        """
        marks = defaultdict(list)
        for wanted in precisions:
            if (at := self.threshold_for(wanted)) is not None and np.isfinite(at):
                marks[at].append(f"{100 * wanted:g}%")
        table, labels = self.to_frame(), {name: _LABELS[name] for name in _LEADING}
        lowest = min(self.sign * at for at in (self.floor, *marks))
        table = table[self.sign * table["threshold"] >= lowest]
        ax = display.plot_bands(table, labels, mark=self.threshold, ax=ax)
        for (at, reached), dashes in zip(marks.items(), cycle([":", "--", "-.", (0, (8, 4))])):
            label = f"Precision {' and '.join(reached)} at {threshold_text(at)}"
            ax.axvline(at, color=display.GREY, linestyle=dashes, label=label)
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
        names = (
            *("intervals", "is_exact", *formulas.COUNTS, "labels", "unsure", "unchecked"),
            *("deleted", "matches_outside", "others_outside", "below_floor", "looked_again"),
            *("looks_agreed", "rechecks_due", "added_by_closure", "candidates"),
            *("predicted_matches", "distances", "missing_rounds"),
        )
        return {
            "name": self.name,
            "threshold": self.threshold if self.scored else None,
            "floor": self.floor if self.scored else None,
            **{name: getattr(self, name) for name in (*_LABELS, *names)},
            "band": band(self._tried, _LABELS),
            "calibration": self._calibration or None,
            "statement": self.statement(),
            **self._input_dict(),
        }

    def sections(self) -> list[Section]:
        quality = self._table(self.name, _LABELS)
        if self.is_exact:
            values = {label: [value] for label, (value, _) in quality.rows.items()}
            quality = Section(self.name, ["exact"], values)
        cuts = {"Threshold": threshold_text(self.threshold), "Floor": threshold_text(self.floor)}
        facts = {
            **(cuts if self.scored else {}),
            "Candidate pairs": self.candidates,
            "Predicted matches": self.predicted_matches,
            "Pairs that closure would add": self.added_by_closure,
            **{f"{n.upper()} among the candidates": getattr(self, n) for n in formulas.COUNTS},
            "Labelled a match": int(self.strata.right.sum()),
            "Labelled a non-match": int(self.strata.wrong.sum()),
            "Labelled unsure": self.unsure or None,
            "Looked at again": self.looked_again or None,
            "Of those, all looks agreed": self.looks_agreed if self.looked_again else None,
        }
        facts = {label: value for label, value in facts.items() if value is not None}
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
        recheck = (
            f"one more sample, with all the sheets as {option('labels')} and with "
            f"{option('recheck', True)}"
        )
        return [*self.notes, *self._of_the_labels(recheck), *self._of_the_reach()]

    def findings(self) -> list[str]:
        """The `statement`, and the `remarks` that add to it. Reports open with these.

        They name no option, since a reader may use the command or Python.
        """
        said = self.statement()
        notes = *self.notes, *self._of_the_labels("a recheck"), *self._of_the_reach()
        return [said, *(note for note in notes if note not in said)]

    @property
    def _needs_recheck(self) -> bool:
        """A label for every candidate, made elsewhere, is a truth."""
        return bool(self.rechecks_due) and not (self.is_exact and self.drawn_elsewhere)

    def _of_the_labels(self, recheck: str) -> Iterator[str]:
        """What is still to be done on the sheets, and what on them was left out."""
        if self.missing_rounds:
            yield (
                "Earlier rounds that are on none of these sheets: "
                f"{', '.join(map(str, self.missing_rounds))}. Give every sheet, so that their "
                "labels count too."
            )
        if self._needs_recheck:
            yield (
                f"Labels that are due another look: {self.rechecks_due:,}. A few slips can put the "
                f"truth outside the intervals. Draw {recheck}, and label it too."
            )
        if self.unsure:
            yield (
                f"Unsure labels, with any skipped rows and ties: {self.unsure:,}. The intervals "
                "allow for either answer, and one of them can stand for thousands of pairs. Settle "
                "them to narrow the intervals."
            )
        if self.deleted:
            yield (
                f"Rows that were drawn, and are on none of these sheets: {self.deleted:,}. If they "
                "were deleted for being hard, the intervals do not hold. Put them back with the "
                "label ?, and give every part of a split sheet."
            )
        if self.unchecked:
            yield f"Pairs not yet checked, and left out: {self.unchecked:,}."
        if self.matches_outside or self.others_outside:
            yield (
                f"Labelled pairs that are no candidates were left out: {self.matches_outside:,} "
                f"matches and {self.others_outside:,} others."
            )
        if self.is_exact and self.matches_outside:
            recall = self.tp / (self.tp + self.fn + self.matches_outside)
            yield f"Recall among all the labelled matches is {readable(recall)}."

    def _of_the_reach(self) -> Iterator[str]:
        """What these labels cannot show."""
        zone = self.strata.zones(self.is_accepted)
        is_unseen = np.bincount(zone, self.strata.checked)[zone] == 0
        unseen = self.strata.size @ (is_unseen & self.is_above_floor)
        if unseen > _NOTABLE_SHARE * self.predicted_matches:
            yield (
                f"Pairs above the floor in groups that have no label yet: {unseen:,}. The "
                "intervals allow for all of them to be matches, or none. Another round reaches "
                "them."
            )
        yield from self._below_floor()
        if self.is_accepted.all():
            yield f"{_NONE_REJECTED} To measure it, keep the pairs below the threshold too."
        if self.added_by_closure:
            yield self._before_clustering()
        yield (
            "Matches that blocking lost are not among the candidates. For the full recall, and to "
            "measure clusters, resolve a sample of records instead of checking pairs."
        )

    def _below_floor(self) -> Iterator[str]:
        pairs, labels, fewest, most = self.below_floor.values()
        if pairs:
            held = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
            yield (
                f"The {pairs:,} candidates below the floor, of which {labels:,} were checked, "
                f"{'hold' if fewest == most else 'could hold'} {held} matches."
            )

    def _before_clustering(self) -> str:
        said = "The measures are of pairs before any clustering"
        if self.added_by_closure is None:
            return f"{said}."
        return (
            f"{said}: transitive closure would add {self.added_by_closure:,} pairs to the "
            f"{self.predicted_matches:,} matches."
        )

    def paragraphs(self) -> Iterator[str]:
        """One sentence or two at a time: the pairs, the sample, the method and the estimates."""
        rule = "distance of at most" if self.distances else "score of at least"
        taken = "taken as matches"
        if self.scored:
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
        if self.deleted:
            yield f"Another {self.deleted:,} were drawn, but left out."
        if self.looked_again:
            yield (
                f"Of those checked, {self.looked_again:,} were looked at again without the earlier "
                f"label; the looks agreed for {self.looks_agreed:,}, and otherwise the majority "
                "counted."
            )
        if self.strata.slip_rate:
            yield "The intervals allow for the slips that may be left."
        if self._needs_recheck:
            yield (
                f"Doubtful labels ({self.rechecks_due:,}) were still due another look, and slips "
                "among them could put the truth outside the intervals."
            )
        if not self.is_exact:
            yield (
                "Labels were weighted by stratum. The intervals are those of Korn and Graubard "
                "(1998) with one more case at the largest weight (Fay and Feuer 1997), joined for "
                "ratios as by Donner and Zou (2012)."
            )
        if self.unsure:
            yield (
                "The intervals allow for either answer to the labels that were unsure "
                f"({self.unsure:,})."
            )
        precision, above_floor, recall, f = map(self._stated, _LABELS)
        yield f"Precision was {precision}."
        if self.is_accepted.all():
            yield _NONE_REJECTED
        elif not self.strata.checked[~self.is_accepted].any():
            yield "No rejected pair was checked, so recall was not estimated."
        else:
            if not self.is_above_floor.all():
                yield (
                    f"Among the pairs with a {rule} {threshold_text(self.floor)} (the floor), "
                    f"recall was {above_floor}."
                )
            yield from self._below_floor()
            yield f"Among all the candidates, recall was {recall} and F was {f}."
        yield self._before_clustering()
        yield "Matches that were never candidates are not counted."
        if not self.strata.slip_rate:
            yield "Labels are taken as correct."

    def _stated(self, name: str) -> str:
        return readable(self.estimates[name].value) if self.is_exact else super()._stated(name)
