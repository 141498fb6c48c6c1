"""A stratified sample of scored pairs: which to check, and what their labels show. These are ours.

A *stratum* is a band of scores, parted by whether a pair is the best of both its records, of one
or of neither. A *zone* is a group of strata in which every pair has the same chance of a label.
Zones and their numbers of labels follow from the scores alone, and never from an earlier label. So
several rounds are one stratified sample, and no model of the scores is needed.
notebooks/linkage-sampling.ipynb derives the intervals.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchgauge.formulas.extensions.entities import Bounded
from matchgauge.formulas.values import Counts, Floats, Seed

SAMPLED_MEASURES = (
    "precision",
    "recall_above_floor",
    "recall_of_candidates",
    "f_measure_of_candidates",
)
Mask = NDArray[np.bool_]

# Of the labels: for the accepted pairs, for the others down to the floor, and for the rest.
# Any shares would give valid intervals. These were chosen for small errors: see docs/sampling.md.
_SHARES = np.array([0.65, 0.25, 0.1])
_LABELS_PER_GROUP = 5  # a variance is estimated within groups of strata that have so many


@dataclass(frozen=True)
class Strata:
    """For each stratum its size, its labels that said right, wrong and unsure, and its zone.

    Without `zone`, each stratum was sampled at a rate of its own. `slip_rate` is the share of all
    looks that a recheck has shown to be wrong.
    """

    size: Counts
    right: Counts
    wrong: Counts
    unsure: Counts
    zone: Counts | None = None
    slip_rate: float = 0.0

    @property
    def checked(self) -> Counts:
        return self.right + self.wrong + self.unsure

    @property
    def unknown(self) -> Counts:
        """The items that are unchecked or unsure."""
        return self.size - self.right - self.wrong

    def zones(self, apart: NDArray[Any] | int = 0) -> Counts:
        """The zones numbered from 0, and parted further where `apart`, 0 to 2, differs."""
        zone = np.arange(self.size.size) if self.zone is None else self.zone
        return np.unique(3 * zone + apart, return_inverse=True)[1]


def score_bands(scores: Floats, pairs: Floats, thresholds: Sequence[float]) -> Floats:
    """The lowest score of each band, falling. Bands are narrowest, in rank, at the thresholds.

    Users' sheets were drawn from these bands, so they must never change.

    Parameters
    ----------
    scores, pairs : array
        The distinct scores in falling order, and how many pairs have each.
    thresholds : list of float

    Examples
    --------
    >>> score_bands(np.array([3.0, 2, 1]), np.array([50.0, 50, 900]), [1.5])
    array([ 3. ,  2. ,  1.5, -inf])
    """
    edges, rank = [*thresholds, -math.inf], pairs.cumsum() - pairs / 2
    for threshold in thresholds:
        accepted = pairs[scores >= threshold].sum()
        scale = max(accepted, 20)
        near = np.arcsinh((rank - accepted) / (0.07 * scale))
        far = np.log((rank + scale / 10) / (accepted + scale / 10))
        edges += [*scores[:-1][np.diff(np.floor((near + 1.5 * far) / 0.6)) > 0]]
    return np.unique(edges)[::-1]


def usual_floor(scores: Floats, pairs: NDArray[Any], threshold: float) -> float:
    """The rejected score down to which there are about as many rejected pairs as accepted ones.

    If no pair is rejected, it is the threshold. `pairs` says how many have each of the `scores`.

    Examples
    --------
    >>> usual_floor(np.array([4.0, 3, 2, 1]), np.array([100, 40, 70, 900]), threshold=3.5)
    2.0
    """
    rejected, place = np.unique(-scores[scores < threshold], return_inverse=True)
    if not rejected.size:
        return threshold
    down_to = np.bincount(place, pairs[scores < threshold]).cumsum()
    return float(-rejected[abs(down_to - pairs[scores >= threshold].sum()).argmin()])


def sampling_zones(
    lowest: Floats, best_of: Counts, edges: Floats, threshold: float, floor: float
) -> Counts:
    """The zone of each stratum, for a draw at this threshold and floor. This too must never change.

    On each side of the threshold, the first two bands, the next two and the rest are apart, and so
    is all below the floor. Rejected pairs are also apart by `best_of`: few of them are the best of
    a record, and those hold many of the missed matches.

    Parameters
    ----------
    lowest, best_of : array
        Each stratum's lowest score, and of how many of their two records its pairs are the best.
    edges : array
        The `score_bands` of this threshold alone.
    threshold, floor : float
    """
    band = np.unique(np.searchsorted(-edges, -lowest), return_inverse=True)[1]
    from_threshold = band - band[lowest >= threshold].max(initial=-1)
    level = np.where(lowest < floor, 6, np.digitize(from_threshold, [-3, -1, 1, 3, 5]))
    return np.asarray(3 * level + best_of * (lowest < threshold))


def allocate_pairs(
    strata: Strata,
    is_accepted: Mask,
    is_above_floor: Mask,
    size: int,
    rng: Seed = 0,
    *,
    precision_only: bool = False,
) -> Counts:
    """How many of `size` more labels each stratum gets. No label's answer has a say in it.

    The accepted pairs, the others above the floor and the rest each have a fixed share. In the
    first two, a zone's part grows as the root of its size (Bankier 1988), which favours the small
    zones at the threshold. Below the floor all have the same. With `precision_only`, every accepted
    pair has the same chance, and no other has any.
    """
    side = 2 - is_accepted - is_above_floor.astype(int)
    zone = strata.zones(side)
    pairs, checked = np.bincount(zone, strata.size), np.bincount(zone, strata.checked)
    side = side[np.unique(zone, return_index=True)[1]]
    share = np.where(side < 2, np.sqrt(pairs), 1)
    share *= (_SHARES / np.bincount(side, share, 3).clip(1))[side]
    if precision_only:
        share = pairs * (side == 0)

    # Raise all zones in proportion to their shares, from what they have, until they are full.
    def more(level: Any) -> Floats:
        return np.asarray((level * share).clip(checked, pairs) - checked)

    bends = np.sort(np.r_[0, *(each[share > 0] / share[share > 0] for each in (checked, pairs))])
    level = np.interp(size, more(bends[:, None]).sum(axis=1), bends)
    added, room = np.zeros_like(strata.size), strata.size - strata.checked
    generator = np.random.default_rng(rng)
    running = np.r_[0, more(level).cumsum()].round().astype(np.int64)
    for at, labels in enumerate(np.diff(running)):
        if labels:  # a systematic sample: every pair has the same chance, every stratum its part
            rooms = room[zone == at]
            start = generator.integers(rooms.sum())
            added[zone == at] = np.diff((start + np.r_[0, rooms.cumsum()] * labels) // rooms.sum())
    return added


def _groups(zone: Counts, labels: Counts) -> Counts:
    """Neighbouring strata of a zone, joined until they have enough labels to show a variance."""
    left, group, last, held = np.bincount(zone, labels), np.empty_like(zone), -1, 0
    previous = None
    for at in np.argsort(zone, kind="stable"):
        if zone[at] != previous or min(held, left[zone[at]]) >= _LABELS_PER_GROUP:
            previous, last, held = zone[at], last + 1, 0
        group[at], held = last, held + labels[at]
        left[zone[at]] -= labels[at]
    return group


def expected_matches(strata: Strata, is_accepted: Mask, is_above_floor: Mask) -> Floats:
    """The estimate of each stratum's matches: those seen, and its group's rate for the rest.

    Below the floor one label stands for thousands of pairs, so there a zone's first match counts
    only as itself, a form of Winsorizing. A group without a yes or a no gets the rate of the other
    accepted pairs if it is accepted, and none if not. But if its whole side of the threshold has
    no such label, nothing is known of it, and its estimate is NaN.
    """
    sure = strata.right + strata.wrong
    group = _groups(strata.zones(is_accepted + 1 * is_above_floor), sure * is_above_floor)
    right, labels = np.bincount(group, strata.right)[group], np.bincount(group, sure)[group]
    set_aside = ~is_above_floor & (right > 0) & (labels > 1)
    rate = (right - set_aside) / (labels - set_aside).clip(1)
    seen = strata.size * is_accepted * (labels > 0)
    rate[is_accepted & (labels == 0)] = rate @ seen / seen.sum() if seen.any() else np.nan
    if not sure @ ~is_accepted:
        rate[~is_accepted] = np.nan
    return np.asarray(strata.right + np.where(strata.unknown, strata.unknown * rate, 0), float)


class Limit(NamedTuple):
    """One end of a 95% interval of a count, and the estimate from which that end was measured.

    The estimate takes what the sample leaves open, such as an unsure label, as far as it can go.
    """

    estimate: float
    end: float


def match_limits(strata: Strata, part: Mask) -> tuple[Limit, Limit]:
    """The fewest and the most matches that the strata of `part` can well hold.

    Unsure labels, and the pairs of a zone without a label, may be all matches or none.

    Examples
    --------
    >>> strata = Strata(*np.array([[10_000], [200], [0], [0]]))
    >>> [limit.end for limit in match_limits(strata, np.array([True]))]
    [9818.0, 10000.0]
    """
    zone, pairs = strata.zones()[part], float(strata.size @ part)
    size, labels = strata.size[part], strata.checked[part]
    others = _most(zone, size, labels, labels - strata.right[part])
    most = _most(zone, size, labels, labels - strata.wrong[part])
    slips = _slips_left(strata, part)
    fewest = Limit(pairs - others.estimate, max(pairs - others.end - slips, 0))
    return fewest, Limit(most.estimate, min(most.end + slips, pairs))


def _slips_left(strata: Strata, part: Mask) -> float:
    """By how many pairs the slips that the rechecks have left can well move a count in `part`.

    A slip stays if it turned the rarer answer into the usual one and got no second look, or if two
    of three looks slipped. Those among the labels are counted to their upper 95% limit. The second
    kind looks like a rare error of the linker, and so its share of the unchecked pairs is added.
    """
    right, wrong, twice = strata.right @ part, strata.wrong @ part, 3 * strata.slip_rate**2
    if not (expected := strata.slip_rate * min(right, wrong) + twice * (right + wrong)):
        return 0
    from scipy.stats import poisson

    return float(poisson.ppf(0.975, expected) + math.ceil(twice * (strata.unknown @ part)))


def _most(zone: Counts, size: Counts, labels: Counts, found: Counts) -> Limit:
    """The upper limit of a count, of which the labels have `found` so many in each stratum.

    It is a beta quantile at the effective sample size (Korn and Graubard 1998), after one more case
    is added at the largest weight (Fay and Feuer 1997), for what the sample may have missed.
    """
    from scipy.special import betaincinv

    zone_size, zone_labels, zone_found = (np.bincount(zone, each) for each in (size, labels, found))
    # A zone in which every label is a case already cannot gain one.
    weight = ((zone_size - zone_labels) / zone_labels.clip(1))[zone_found < zone_labels]
    group = _groups(zone, labels)
    pairs, n, cases = (np.bincount(group, each) for each in (size, labels, found))
    rate, unchecked = cases / n.clip(1), (pairs - n) * (n > 0)
    granted, hidden = float(cases.sum() + pairs @ (n == 0)), float(unchecked @ rate)
    if not weight.any() or hidden >= unchecked.sum():
        return Limit(granted + hidden, granted + int(unchecked.sum()))
    # A lone label shows no variance, so its distance from the overall rate is taken.
    lone = (rate - hidden / unchecked.sum()) ** 2
    spread = np.where(n > 1, rate * (1 - rate) / (n - 1).clip(1), lone)
    extra = weight.max()
    variance, whole = unchecked * pairs @ spread + extra * (extra + 1), unchecked.sum() + extra
    share = (hidden + extra) / whole
    effective = share * (1 - share) * whole**2 / variance
    most = unchecked.sum() * betaincinv(share * effective, (1 - share) * effective, 0.975)
    return Limit(granted + hidden, granted + math.ceil(max(hidden, most)))


def _least_share(part: Limit, rest: Limit) -> float:
    """The lower limit of part / (part + rest), from the lower of `part` and the upper of `rest`.

    The two come from different zones, and so are independent. Their margins are joined by the
    method of variance estimates recovery, in the form for a ratio (Donner and Zou 2012).
    """
    (a, low), (b, high) = part, rest
    kept = low * (2 * a - low)
    return kept and kept / (kept + a * b + math.sqrt(kept * (high - b) ** 2 + ((a - low) * b) ** 2))


def sampled_measures(
    strata: Strata, matches: Floats, is_accepted: Mask, is_above_floor: Mask
) -> dict[str, Bounded]:
    """Each of `SAMPLED_MEASURES` with the ends of its 95% interval.

    Parameters
    ----------
    strata : Strata
    matches : array
        The `expected_matches`, from which the values come. The intervals do not use them.
    is_accepted, is_above_floor : array of bool
        For each stratum.
    """
    accepted, tp = int(strata.size @ is_accepted), float(matches[is_accepted].sum())
    fewest, most = match_limits(strata, is_accepted)

    def share(rejected: Mask, added: int = 0) -> Floats:
        """TP over the sum of TP, the matches among `rejected`, and what is `added`."""
        low, high = (Limit(*np.add(each, added)) for each in match_limits(strata, rejected))
        if not most.end + high.end:
            return np.full(3, np.nan)
        value = tp / (tp + matches[rejected].sum() + added or np.nan)
        return np.array([value, _least_share(fewest, high), 1 - _least_share(low, most)])

    precision = np.array([tp, fewest.end, most.end]) / (accepted or np.nan)
    recalls = share(~is_accepted & is_above_floor), share(~is_accepted)
    measures = precision, *recalls, 2 * share(~is_accepted, accepted)
    return dict(zip(SAMPLED_MEASURES, (_around(*each.tolist()) for each in measures), strict=True))


def _around(value: float, low: float, high: float) -> Bounded:
    """An interval that holds its estimate. Ends that differ only by rounding are that estimate."""
    if math.isclose(low, high):
        low = high = value
    return Bounded(value, min(low, value), max(high, value))


def projected(strata: Strata, added: Counts, rate: Floats | float) -> Strata:
    """The strata after `added` more labels, with this `rate` of matches and as many unsure."""
    unsure = added * strata.unsure.sum() / max(strata.checked.sum(), 1)
    right = (added - unsure) * rate
    return replace(
        strata,
        right=strata.right + right,
        wrong=strata.wrong + added - unsure - right,
        unsure=strata.unsure + unsure,
    )
