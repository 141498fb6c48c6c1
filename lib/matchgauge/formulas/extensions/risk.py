"""The chance that a unique match is wrong: a logistic model with a level for each list.

The signs of a match say how it ranks within its list. The list's precision says how many are wrong.
"""

import numpy as np

from matchgauge.formulas.extensions.sampling import expit
from matchgauge.formulas.values import Counts, Floats

# Calibrated: `fit_risk_weights` on data/placename-signs.csv.gz, which a test repeats.
# Each is the change in log-odds for one step of a sign; placenames/risk.py defines the steps.
RISK_WEIGHTS = {
    "alternate": 1.66,
    "retried": 0.91,
    "state_name": 2.68,
    "namesakes": 0.04,
    "short": 0.24,
    "common": 0.1,
    "small": 0.09,
    "obscure": 0.16,
    "remote": 0.25,
    "passed_over": 0.31,
    "wide_search": 0.25,
}
# A short list says little about its own level, so every list is joined by some ordinary matches.
_ORDINARY_MATCHES, _ORDINARY_RISK = 20, 0.1
_LEAST_WRONG = 0.01  # even where nothing is missed, some rows name the wrong town
_STEPS = 50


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


def fit_risk_weights(signs: Floats, matches: Counts, wrong: Counts, case: Counts) -> Floats:
    """Logistic regression in which each case has a free level, and counts as much as any other.

    Parameters
    ----------
    signs : array
        A row for each kind of match, and a column for each sign.
    matches, wrong, case : array
        For each row: how many matches are of that kind, how many of them are wrong, and a label.

    Examples
    --------
    The sign triples the odds in both cases:

    >>> signs, case = np.array([[0.0], [1], [0], [1]]), np.array([0, 0, 1, 1])
    >>> fitted = fit_risk_weights(signs, np.array([10, 12, 4, 4]), np.array([1, 3, 2, 3]), case)
    >>> np.exp(fitted).round(3)
    array([3.])
    """
    rows = (case == each for each in np.unique(case))
    cases = [(signs[some], matches[some], wrong[some]) for some in rows]
    weights = np.zeros(signs.shape[1])
    for _ in range(_STEPS):
        gradient, information = np.zeros(len(weights)), np.zeros((len(weights),) * 2)
        for x, n, y in cases:
            scores = x @ weights
            p = expit(scores + _level(scores, n, y.sum()))
            variance = n * p * (1 - p)
            centred = x - variance @ x / variance.sum()  # the level takes up the mean
            gradient += (y - n * p) @ centred / n.sum()
            information += (variance * centred.T) @ centred / n.sum()
        step = np.linalg.lstsq(information, gradient)[0]
        weights += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-5:
            break
    return weights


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
