"""Paired intervals for the differences between systems, by a jackknife over entities.

Neither paper has them. The pairs of one entity are found or missed together, so entities are
resampled and not pairs: each is left out in turn, with every pair that touches it, from all the
systems at once.
"""

from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

import numpy as np

from matchgauge.formulas.extensions.clusters import Integers
from matchgauge.formulas.extensions.estimator import LEVEL
from matchgauge.formulas.extensions.measures import ConfusionMeasures
from matchgauge.formulas.values import Floats


@dataclass(frozen=True, kw_only=True)
class Difference:
    """A system's measure minus that of the one `against` which it is held, with a 95% interval.

    The two systems are given by their places, from 0.
    """

    system: int
    against: int
    measure: str
    difference: float
    low: float
    high: float


def paired_differences(
    total: Integers,
    touching: Integers,
    between: Integers,
    *,
    entities: int,
    beta: float = 1,
    bunches: Integers | None = None,
) -> tuple[Difference, ...]:
    """Every system against every other, in precision, recall, F-measure and F-beta.

    With d the change in a difference when some pairs are left out, its variance is
    Σ (d − mean d)² over entities, less Σ d² over couples of entities, whose pairs that sum has
    met twice. The interval is Student's, with (Σ d²)² / Σ d⁴ degrees of freedom: about the number
    of entities on which the difference rests.

    Mistakes are rare and come in bunches, so a sample often lacks those that matter. The interval
    has room for one, in either system alone: a bunch of false pairs more or less, or a record lost
    from a typical entity. Its effect counts as a second standard error. That rule is calibrated.

    Parameters
    ----------
    total : array
        The true matches, then each system's TP, then each system's FP.
    touching : array
        Rows of the same counts for the pairs that touch one entity, each followed by the number
        of entities that are alike. Entities without a pair need no row.
    between : array
        Likewise for the pairs between two entities. Without these rows the intervals are wider.
    entities : int
        The number of all entities.
    beta : float
    bunches : array, optional
        The false pairs that one mistake gives each system. By default, its most between two
        entities. It is at least the records of a typical entity.

    Returns
    -------
    tuple of Difference

    Examples
    --------
    Of 100 entities with one true pair each, both systems find 70, and the first 10 more.

    >>> touching = np.array([[1, 1, 1, 0, 0, 70], [1, 1, 0, 0, 0, 10], [1, 0, 0, 0, 0, 20]])
    >>> found = paired_differences([100, 80, 70, 0, 0], touching, touching[:0], entities=100)
    >>> [(round(d.low, 2), round(d.high, 2)) for d in found if d.measure == "recall"]
    [(0.02, 0.18), (-0.18, -0.02)]
    """
    from scipy.special import ndtri, stdtrit

    left_out = np.vstack([np.zeros_like(total), touching[:, :-1], between[:, :-1]])
    repeats, couples = touching[:, -1], between[:, -1]
    erring = _measures(_with_a_mistake(np.asarray(total), touching, between, bunches), beta)
    found, share = [], (1 + LEVEL) / 2
    for measure, values in _measures((total - left_out).T.astype(float), beta).items():
        reserve = np.fmax.reduce(abs(erring[measure] - values[:, :1]), axis=1) * ndtri(share)
        for system, against in permutations(range(len(values)), 2):
            gaps = values[system] - values[against]
            change, twice = np.split(gaps[1:] - gaps[0], [repeats.size])
            squares, fourths = repeats @ change**2, repeats @ change**4
            spread = max(squares - (repeats @ change) ** 2 / max(entities, 1), 0)
            variance = max(spread - couples @ twice**2, spread / 2)
            freedom = squares**2 / fourths if fourths > 0 else 1
            seen = stdtrit(freedom, share) * np.sqrt(variance)
            margin = np.hypot(seen, reserve[[system, against]].max())
            low, high = np.clip([gaps[0] - margin, gaps[0] + margin], -1, 1).tolist()
            found.append(
                Difference(
                    system=system,
                    against=against,
                    measure=measure,
                    difference=float(gaps[0]),
                    low=low,
                    high=high,
                )
            )
    return tuple(found)


def pairs_of_one_link(sizes: Integers) -> int:
    """The pairs that one link makes if it joins the two largest clusters, or the largest's halves.

    >>> pairs_of_one_link(np.array([1, 3, 4])), pairs_of_one_link(np.array([2, 100]))
    (12, 2500)
    """
    second, largest = np.sort(np.r_[0, 0, sizes])[-2:].tolist()
    return int(max(second * largest, largest**2 // 4))


def _with_a_mistake(
    total: Integers, touching: Integers, between: Integers, bunches: Integers | None
) -> Floats:
    """Columns of totals: with a bunch of false pairs more or less, and with a record lost."""
    true, repeats, (tp, fp) = touching[:, 0], touching[:, -1], np.split(total[1:], 2)
    pairs = repeats @ true.astype(float) ** 2 / max(total[0], 1)  # of an average true pair's entity
    size = np.sqrt(2 * pairs) + 0.5  # n records have n(n − 1)/2 pairs
    if bunches is None:
        bunches = between[:, 1 + tp.size : -1].max(axis=0, initial=0)
    bunch = np.maximum(bunches, size)
    changed = (tp, fp + bunch), (tp, fp - bunch), (tp - size, fp)
    return np.array([np.r_[total[0], *counts] for counts in changed]).T.clip(0)


@dataclass(frozen=True, kw_only=True)
class _Totals(ConfusionMeasures[Floats, Floats]):
    tp: Floats = field()
    fp: Floats = field()
    total_matches: Any = field()  # here it too varies with what is left out


def _measures(counts: Floats, beta: float) -> dict[str, Floats]:
    """Table 2, with a row for each system."""
    tp, fp = np.split(counts[1:], 2)
    totals = _Totals(tp=tp, fp=fp, total_matches=counts[0])
    measures = {name: getattr(totals, name) for name in ("precision", "recall", "f_measure")}
    return measures | {"f_beta": totals.f_beta(beta)}
