"""`feasible`: can printed measures come from any confusion matrix? It needs no code and no data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

from matchgauge import display
from matchgauge.display.text import Result, Section, readable
from matchgauge.display.views import Confusion
from matchgauge.errors import InputError, located, option
from matchgauge.formulas import (
    COUNTS,
    INFLATED_BY_TN,
    MEASURES,
    Printed,
    Rounding,
    WholePoints,
    fits_as_mean,
    fitting_counts,
    pair_count,
    parse_printed,
    source_sizes,
    unmatched_entities,
    whole_count,
)
from matchgauge.options import check_options

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Space = Literal["comparison", "entity"]
_PRINTABLE = ("precision", "recall", "f_measure", "accuracy", "false_positive_rate")
MAX_EXAMPLES = 10_000
MAX_DIGITS = 40
_REACH = 500


@dataclass(frozen=True)
class SpaceFit:
    """What fits in one space, whose `total` is TP + FP + FN + TN."""

    printed: Mapping[str, Printed]
    matches: int
    total: int | None
    rounding: Rounding
    most_examples: int
    sizes: Sequence[int] = ()  # of the two sources, in the entity space

    @cached_property
    def count(self) -> int | None:
        """None if endlessly many matrices fit."""
        return None if self._points.is_endless else self._points.count

    @cached_property
    def examples(self) -> list[Confusion]:
        """Matrices that fit, evenly spread from the first to the last."""
        shown, matches, total = (
            min(self.most_examples, self._points.count),
            self.matches,
            self.total,
        )
        last = (self.count or shown) - 1
        chosen = (self._points.point(n * last // max(shown - 1, 1)) for n in range(shown))
        return [
            Confusion(tp=tp, fp=fp, fn=matches - tp, tn=total and total - matches - fp)
            for tp, fp in chosen
        ]

    @cached_property
    def ranges(self) -> dict[str, tuple[int, int | None]]:
        """The least and greatest "tp" and "fp" that fit, if any do."""
        if self.count == 0:
            return {}
        tp, (least_fp, most_fp) = self._points.ranges()
        return {"tp": tp, "fp": (least_fp, self.count and most_fp)}

    @cached_property
    def conflict(self) -> tuple[str, ...]:
        """The fewest measures that no matrix gives together."""
        sizes = range(1, len(self.printed) + 1) if self.count == 0 else ()
        subsets = (names for size in sizes for names in combinations(self.printed, size))
        return next((names for names in subsets if not self._fitting(names).count), ())

    @property
    def fits_if_cut_off(self) -> bool:
        return replace(self, rounding="any").count != 0

    @cached_property
    def fits_as_mean(self) -> bool:
        """Whether means over runs with these matches could be printed so."""
        return self.count != 0 or fits_as_mean(
            self.printed, self.matches, self.total, self.rounding
        )

    @cached_property
    def nearest_matches(self) -> int | None:
        """The nearest count of true matches with which a matrix fits, among those that are tried.

        They are each count within `_REACH` of the given one, and as many steps to 0 and twice it.
        """
        steps = (1, self.matches // _REACH)
        gaps = {n * step for step in steps for n in range(-_REACH, _REACH + 1)}
        for gap in sorted(gaps, key=lambda gap: (abs(gap), gap)):
            matches, total = self.matches + gap, self.total
            if self.sizes:  # each further match makes one entity of two
                total = sum(self.sizes) - matches
            is_possible = 0 <= matches <= min(self.sizes or [matches if total is None else total])
            if is_possible and fitting_counts(self.printed, matches, total, self.rounding).count:
                return matches
        return None

    def to_dict(self) -> dict[str, Any]:
        names = ("total", "count", "conflict", "fits_if_cut_off", "fits_as_mean", "nearest_matches")
        return {name: getattr(self, name) for name in names} | self.ranges

    @cached_property
    def _points(self) -> WholePoints:
        return self._fitting(self.printed)

    def _fitting(self, names: Iterable[str]) -> WholePoints:
        printed = {name: self.printed[name] for name in names}
        return fitting_counts(printed, self.matches, self.total, self.rounding)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Feasibility(Result):
    """Whether any confusion matrix gives the printed numbers.

    Attributes
    ----------
    is_feasible : bool
        In at least one of the spaces.
    examples : list of Confusion
        The matrices that fit, or as many as were asked for, evenly spread among them.
    conflict : tuple of str
        Otherwise, the fewest measures that cannot hold together in the first space.
    spaces : dict
        For each space that was tried, the `count` of matrices and the `ranges` of TP and FP.

    Examples
    --------
    >>> feasible(precision="0.90", recall="0.50", f_measure="0.70", matches=200).conflict
    ('recall', 'f_measure')
    """

    printed: dict[str, str]
    matches: int
    spaces: dict[Space, SpaceFit]

    @property
    def is_feasible(self) -> bool:
        return any(fit.count != 0 for fit in self.spaces.values())

    @property
    def examples(self) -> list[Confusion]:
        return [matrix for fit in self.spaces.values() for matrix in fit.examples]

    @property
    def conflict(self) -> tuple[str, ...]:
        return () if self.is_feasible else next(iter(self.spaces.values())).conflict

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "is_feasible": self.is_feasible,
            "printed": self.printed,
            "matches": self.matches,
            "conflict": self.conflict,
            "spaces": {space: fit.to_dict() for space, fit in self.spaces.items()},
            "examples": [
                {"space": space} | matrix.to_dict()
                for space, fit in self.spaces.items()
                for matrix in fit.examples
            ],
        }

    def to_frame(self) -> pd.DataFrame:
        """The examples, one in each row."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["examples"], columns=["space", *COUNTS, *MEASURES])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The examples' false matches against their true ones."""
        ax = display.axes_or_new(ax)
        ax.plot([float(m.tp) for m in self.examples], [float(m.fp) for m in self.examples], "o")
        ax.set(xlabel="Matches found (TP)", ylabel="False matches (FP)")
        return ax

    def tables(self) -> list[Section]:
        verdicts = {f"{space} space": self._verdict(fit) for space, fit in self.spaces.items()}
        sections = [
            Section.side_by_side("Feasible" if self.is_feasible else "Not feasible", verdicts)
        ]
        for space, fit in self.spaces.items():
            counts = COUNTS if fit.total else COUNTS[:3]
            headers = [*map(str.upper, counts), *(MEASURES[name] for name in self.printed)]
            rows = {
                str(number): [getattr(matrix, name) for name in counts]
                + [
                    parse_printed(text).alike(getattr(matrix, n))
                    for n, text in self.printed.items()
                ]
                for number, matrix in enumerate(fit.examples, start=1)
            }
            some = "All" if len(rows) == fit.count else "Some"
            if rows:
                sections.append(Section(f"{some}, {space} space", headers, rows))
        return sections

    def remarks(self) -> list[str]:
        if self.is_feasible:
            return ["That a matrix fits does not show that it is the one that was observed."]
        fits, causes = self.spaces.values(), []
        if any(fit.fits_if_cut_off for fit in fits):
            causes.append(
                f"They fit if digits were cut off or rounded up: {option('rounding', 'any')}."
            )
        if counts := [fit.nearest_matches for fit in fits if fit.nearest_matches is not None]:
            nearest = min(counts, key=lambda count: abs(count - self.matches))
            causes.append(f"The count of true matches may be the cause: they fit with {nearest:,}.")
        if any(fit.fits_as_mean for fit in fits):
            causes.append("An average may be the cause: they fit as means over several runs.")
        return causes or [
            "We found no nearby count of true matches, and no average over runs, that explains it."
        ]

    def _verdict(self, fit: SpaceFit) -> dict[str, Any]:
        rows: dict[str, Any] = {"True matches": self.matches, "TP + FP + FN + TN": fit.total}
        rows["Matrices that fit"] = "endlessly many" if fit.count is None else fit.count
        for name, (low, high) in fit.ranges.items():
            span = f"{low:,} or more" if high is None else readable(sorted({low, high}))
            rows[name.upper()] = span
        if fit.conflict:
            label = "In conflict" if len(fit.conflict) > 1 else "Impossible by itself"
            rows[label] = " and ".join(f"{MEASURES[n]} {self.printed[n]}" for n in fit.conflict)
        return {label: value for label, value in rows.items() if value is not None}


def feasible(
    *,
    precision: str | None = None,
    recall: str | None = None,
    f_measure: str | None = None,
    accuracy: str | None = None,
    false_positive_rate: str | None = None,
    matches: int,
    pairs: int | None = None,
    records: int | Sequence[int] | None = None,
    space: Space | None = None,
    rounding: Rounding = "nearest",
    examples: int = 10,
) -> Feasibility:
    """Find the whole-number confusion matrices that give a paper's printed measures, exactly.

    Parameters
    ----------
    precision, recall, f_measure, accuracy, false_positive_rate : str, optional
        As printed, such as "0.90", "96.7%" or "> 0.999". The digits set the tolerance.
    matches : int
        The true matches, TP + FN.
    pairs : int, optional
        All pairs, TP + FP + FN + TN. Accuracy and the false positive rate need this or `records`.
    records : int or two ints, optional
        Instead of `pairs`: the records of one set that was deduplicated, or two that were linked.
    space : {"comparison", "entity"}, optional
        Whether TN counts record pairs or entities. With two sets of records, both are tried.
    rounding : {"nearest", "any"}
        With "any", digits may also have been cut off or rounded up.
    examples : int
        The most matrices to list for each space.

    Returns
    -------
    Feasibility

    Examples
    --------
    >>> result = feasible(precision="0.967", recall="0.892", f_measure="0.928", matches=1097)
    >>> [(matrix.tp, matrix.fp) for matrix in result.examples]
    [(978, 33), (979, 33)]
    """
    arguments = dict(locals())
    check_options(arguments)
    texts = {name: arguments[name] for name in _PRINTABLE if arguments[name] is not None}
    if not texts:
        raise InputError(f"Give the printed measures, such as {option('precision', '0.967')}.")
    printed = {name: _share(name, text) for name, text in texts.items()}
    if _count("examples", examples) > MAX_EXAMPLES:
        raise InputError(f"{option('examples')} can be {MAX_EXAMPLES:,} at most.")
    matches = _count("matches", matches, flag="--true-matches")
    sizes = [_count("records", size) for size in source_sizes(records, option("records"))]
    totals = _totals(matches, pairs, sizes, space)
    if None in totals.values() and (needy := [n for n in INFLATED_BY_TN if n in printed]):
        raise InputError(
            f"{option(needy[0])} counts true negatives, so it needs {option('pairs')} or "
            f"{option('records')}."
        )
    fits = {
        name: SpaceFit(
            printed, matches, n, rounding, int(examples), sizes if name == "entity" else ()
        )
        for name, n in totals.items()
    }
    return Feasibility(printed=texts, matches=matches, spaces=fits)


def _share(name: str, text: object) -> Printed:
    if not isinstance(text, str):
        raise InputError(f"Give {option(name)} as text, since 0.90 says more than 0.9 does.")
    with located(option(name)):
        number = parse_printed(text)
    if not 0 <= number.value <= 1:
        raise InputError(f"{option(name, text)} is not from 0 to 1. A percentage needs its % sign.")
    if number.last_digit.adjusted() < -MAX_DIGITS:
        raise InputError(f"{option(name)} has more than {MAX_DIGITS} decimals.")
    return number


def _count(name: str, value: object, flag: str | None = None) -> int:
    named = option(name, flag=flag)
    if (count := whole_count(named, value)) >= 10**MAX_DIGITS:
        raise InputError(f"{named} has more than {MAX_DIGITS} digits.")
    return count


def _totals(
    matches: int, pairs: Any, sizes: list[int], space: Space | None
) -> dict[Space, int | None]:
    """TP + FP + FN + TN in each space that is to be tried."""
    if sizes and pairs is not None:
        raise InputError(f"Give {option('pairs')} or {option('records')}, not both.")
    if len(sizes) > 2 or (space == "entity" and len(sizes) != 2):
        raise InputError(
            f"{option('records')} is one count to deduplicate, or two to link. Only linking has "
            "an entity space."
        )
    total = None if pairs is None else _count("pairs", pairs)
    if sizes:
        total = pair_count(sizes, "dedupe" if len(sizes) == 1 else "link")
    if total is not None and total < matches:
        raise InputError(f"There cannot be {matches:,} true matches among {total:,} pairs.")
    totals: dict[Space, int | None] = {} if space == "entity" else {"comparison": total}
    if space == "entity" or (not space and len(sizes) == 2 and matches <= min(sizes)):
        totals["entity"] = matches + unmatched_entities(sizes[0], sizes[1], matches)
    return totals
