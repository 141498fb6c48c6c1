"""What all estimates share: values with their 95% intervals, in tables, frames and sentences."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar, cast

from matchgauge.display.text import Evaluation, Section, with_interval
from matchgauge.formulas import Bounded, Intervals

Estimates = dict[str, Bounded]
# A threshold, the number of pairs that it accepts, and the estimates there.
AtThreshold = tuple[float, int, Estimates]


class Estimated(Evaluation):
    """A result whose measures are estimates. How they were made is no concern of this class.

    Attributes
    ----------
    estimates : dict
        By the name of each measure, its `value` and the `low` and `high` ends of its 95% interval.
    intervals : dict
        The two ends alone.
    """

    estimates: Estimates
    _heading: ClassVar[str] = "estimate"  # of the column of values

    @cached_property
    def intervals(self) -> Intervals:
        return {name: (each.low, each.high) for name, each in self.estimates.items()}

    def _table(self, title: str, labels: Mapping[str, str]) -> Section:
        """A row for each of the estimates that `labels` names."""
        rows = {
            label: [self.estimates[name].value, self.intervals[name]]
            for name, label in labels.items()
        }
        return Section(title, [self._heading, "95% interval"], rows)

    def _stated(self, name: str) -> str:
        """One estimate for a sentence, with the digits that it has in a table."""
        return with_interval(*self.estimates[name])


def value_of(name: str) -> float:
    """An attribute of an `Estimated` that reads the value of one of its estimates."""
    return cast(float, property(lambda result: result.estimates[name].value))


def listed(intervals: Intervals) -> dict[str, list[float]]:
    """Intervals as JSON has them."""
    return {name: list(ends) for name, ends in intervals.items()}


def flat(estimates: Estimates, names: Iterable[str], prefix: str = "") -> dict[str, float]:
    """The estimates of `prefix` + NAME as a row with the columns NAME, NAME_low and NAME_high."""
    row = {}
    for name in names:
        row[name], row[f"{name}_low"], row[f"{name}_high"] = estimates[prefix + name]
    return row


def band(tried: Iterable[AtThreshold], names: Iterable[str]) -> list[dict[str, Any]]:
    """A row for each threshold, with the estimates of these names."""
    return [
        {"threshold": threshold, "predicted_matches": matches} | flat(estimates, names)
        for threshold, matches, estimates in tried
    ]
