"""The chance that a unique match is wrong, for each kind of match.

Matches by a main name are wrong as often as the list's estimate of precision says, and their signs
rank them. Matches through an alternate name are of two kinds, and all of a kind share one risk.
"""

from collections.abc import Sequence

import numpy as np

from matchgauge.formulas.values import Counts, Floats

# Calibrated on data/placename-signs.csv.gz. notebooks/gazetteer-estimators.ipynb repeats the fit.
# Each is the change in log-odds for one step of a sign; `signs_of` defines the steps.
RISK_WEIGHTS = {
    "retried": 0.13,
    "state_name": 3.61,
    "short": 0.3,
    "common": 0.13,
    "small": 0.08,
    "obscure": 0.18,
    "remote": 0.29,
    "passed_over": 0.33,
    "wide_search": 0.23,
}
# Calibrated likewise. For an alternate name that is like or unlike the main one: the usual share
# that is wrong, a level, and a weight for each of `alternate_traits`.
ALTERNATE_WEIGHTS = {
    "like": (0.31, -0.9, 1.26, -0.98, -0.06, -0.74),
    "unlike": (0.58, -1.53, 0.91, -1.02, 0.97, 1.17),
}
ALTERNATE_TRAITS = ("list_odds", "share", "by_chance", "in_state")
# A short list says little about its own level, so every list is joined by some ordinary matches.
_ORDINARY_MATCHES, _ORDINARY_RISK = 20, 0.1
_LEAST_WRONG = 0.01  # even where nothing is missed, some rows name the wrong town
_WORTH_SAYING = 0.3  # in log-odds
_STEPS = 50


def expit(logit: Floats) -> Floats:
    """The chance that log-odds stand for. SciPy has it too, but is slow to load."""
    return np.asarray(1 / (1 + np.exp(-logit.clip(-30, 30))))


def risks_of_scores(scores: Floats, precision: float) -> Floats:
    """Shift a list's log-odds together until they leave as many wrong as its precision does.

    Examples
    --------
    >>> risks = risks_of_scores(np.repeat([0.0, 2.0], [9000, 1000]), precision=0.8)
    >>> risks[[0, -1]].round(2), round(float(risks.mean()), 2)
    (array([0.16, 0.58]), 0.2)
    """
    wrong = len(scores) * max(1 - precision, _LEAST_WRONG) + _ORDINARY_MATCHES * _ORDINARY_RISK
    distinct, matches = np.unique(scores, return_counts=True)  # sums in one order, whatever came in
    joined = np.append(distinct, 0), np.append(matches, _ORDINARY_MATCHES)
    return expit(scores + _level(*joined, wrong))


def strongest_signs(parts: Floats) -> list[str]:
    """For each match, the sign that adds most to its log-odds, or "none" if all add little.

    `parts` has a row for each of the `RISK_WEIGHTS`, and a column for each match.

    Examples
    --------
    >>> strongest_signs(np.array([[0.0, 0.1], [3.6, 0.0]]))
    ['state_name', 'none']
    """
    signs = [*RISK_WEIGHTS, "none"]
    strongest = np.where(parts.max(axis=0) < _WORTH_SAYING, -1, parts.argmax(axis=0))
    return [signs[at] for at in strongest.tolist()]


def alternate_traits(
    matches: int, unique: int, precision: float, by_chance: float, in_state: int
) -> Floats:
    """Four things about a list that tell how many of its `matches` of one kind are wrong.

    Three are logarithms: of the odds that any of its `unique` matches is wrong, by the estimated
    `precision`; of this kind's share of them; and of the share of this kind that would be expected
    `by_chance`, from names whose own place is missing. The fourth is the share of this kind that
    was searched `in_state`, and not in a whole country or the world.

    Examples
    --------
    >>> traits = alternate_traits(99, 980, precision=0.8, by_chance=50, in_state=99)
    >>> np.exp(traits[:3]).round(2).tolist(), float(traits[3])
    ([0.25, 0.1, 0.5], 1.0)
    """
    wrong = min(max(1 - precision, _LEAST_WRONG), 1 - _LEAST_WRONG)
    share = (matches + 1) / (unique + _ORDINARY_MATCHES)
    logs = np.log([wrong / (1 - wrong), share, by_chance / (matches + 1)])
    return np.append(logs, in_state / matches)


def alternate_risk(traits: Floats, unique: int, weights: Sequence[float]) -> float:
    """The share of one kind of match that is wrong, in a list with so many `unique` matches.

    A short list says little about itself, and so gets nearly the usual share.

    Examples
    --------
    >>> weights = 0.6, 0.0, 1.0, 0.0, 0.0
    >>> [round(alternate_risk(np.log([0.25, 1, 1]), n, weights), 2) for n in (1, 10_000)]
    [0.58, 0.2]
    """
    usual, level, *slopes = weights
    own = expit(level + traits @ slopes)
    return float((unique * own + _ORDINARY_MATCHES * usual) / (unique + _ORDINARY_MATCHES))


def _level(scores: Floats, matches: Counts, wrong: float) -> float:
    """The shift at which the risks add up to `wrong`, by Newton's method in short steps."""
    level = 0.0
    for _ in range(_STEPS):
        p = expit(scores + level)
        step = float((wrong - matches @ p) / (matches @ (p * (1 - p))))
        level += min(max(step, -1), 1)
        if abs(step) < 1e-9:
            break
    return level
