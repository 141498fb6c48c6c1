"""The formulas' Confusion, Blocking and Sweep with a look, a frame and a plot.

`formulas` holds bare numbers and knows nothing of pandas, matplotlib or HTML. Users get these.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from numpy.typing import ArrayLike

from matchgauge import display, formulas
from matchgauge.display import wording
from matchgauge.display.text import Result, Section, html_table, listings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

View = TypeVar("View")


def viewed(kind: Callable[..., View], bare: object) -> View:
    """One of the classes here, with the fields of its counterpart in `formulas`."""
    return kind(**vars(bare))


class Confusion(formulas.Confusion):
    __doc__ = formulas.Confusion.__doc__

    def _repr_html_(self) -> str:
        rows: wording.Rows = {} if self.threshold is None else {"Threshold": self.threshold}
        rows |= wording.count_rows(self) | wording.measure_rows(self)
        if self.tn is not None:
            rows |= wording.inflated_rows(self, ", inflated")
        return html_table(list(rows.items()))


class Blocking(formulas.Blocking):
    __doc__ = formulas.Blocking.__doc__

    def _repr_html_(self) -> str:
        return html_table(list(wording.blocking_rows(self).items()))


class Sweep(Result, formulas.Sweep):
    __doc__ = formulas.Sweep.__doc__

    @property
    def blocking(self) -> Blocking:
        """The scored pairs, judged as the outcome of blocking."""
        return Blocking(self.all_accepted)

    def to_dict(self) -> dict[str, Any]:
        """The totals, the average precision and the row with the best F-measure."""
        best = self.best()
        return {
            "total_pairs": self.total_pairs,
            "total_matches": self.total_matches,
            "average_precision": self.average_precision,
            "best": {"threshold": best.threshold} | best.to_dict(),
            "blocking": self.blocking.to_dict(),
        }

    def to_frame(self) -> pd.DataFrame:
        """Every count and measure, one row per threshold."""
        import pandas as pd

        columns = {name: getattr(self, name) for name in (*formulas.COUNTS, *formulas.MEASURES)}
        return pd.DataFrame({"threshold": self.thresholds, **columns})

    def plot(self, ax: Axes | None = None, *, label: str | None = None, **line: Any) -> Axes:
        """Draw the precision-recall graph. `matchgauge.display` has the other views."""
        return display.plot_precision_recall(self, ax=ax, label=label, **line)

    def tables(self) -> list[Section]:
        best, blocking = self.best(), self.blocking
        rows = {
            "Scored pairs": blocking.candidates,
            "Thresholds": self.thresholds.size,
            "True matches": self.total_matches,
            "True matches never scored": blocking.matches_lost,
            "Average precision": self.average_precision,
            "Best F-measure (chosen on the truth)": best.f_measure,
            "Its threshold": wording.threshold_text(best.threshold, self),
            "Its precision": best.precision,
            "Its recall": best.recall,
        }
        title = "Sweep of distances" if self.distances else "Sweep"
        return listings({title: rows})

    def _accepting(self, rows: int, threshold: float | None) -> Confusion:
        return viewed(Confusion, super()._accepting(rows, threshold))


def sweep(
    scores: ArrayLike,
    is_match: ArrayLike,
    *,
    total_matches: int | Literal["all"],
    total_pairs: int | None = None,
) -> Sweep:
    """Evaluate scored pairs at every threshold. A pair is a match if its score ≥ the threshold.

    Parameters
    ----------
    scores, is_match : array_like
        Each pair's score, and whether it is a true match.
    total_matches : int or "all"
        All true matches, those that blocking removed too; "all" if every one was scored.
    total_pairs : int, optional
        The size of the full comparison space, for TN, accuracy and false positive rate.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> sweep([9.5, 7.0, 1.2], [True, True, False], total_matches=4).best()
    Confusion(tp=2, fp=0, fn=2, tn=None, threshold=7.0)
    """
    bare = formulas.sweep(scores, is_match, total_matches=total_matches, total_pairs=total_pairs)
    return viewed(Sweep, bare)
