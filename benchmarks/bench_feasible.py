"""Checking printed measures, beside mlscorecheck. Both must count the same matrices."""

import json
import logging
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import MATCHGAUGE, Case, Size, run_process
from mlscorecheck.check.binary import check_1_testset_no_kfold

import matchgauge as mg

MATCHES_AND_PAIRS = {
    "small": (1_097, 1_180_452),
    "usual": (700_000, 5 * 10**12),
    "large": (7_000_000, 5 * 10**12),  # with more pairs, the floats of the peer miscount
}
PEER_NAMES = {"precision": "ppv", "recall": "sens", "f_measure": "f1p"}
HALF_A_DIGIT = 0.0005
PEER = """
import json, logging, sys
logging.disable()
from mlscorecheck.check.binary import check_1_testset_no_kfold
print(check_1_testset_no_kfold(**json.loads(sys.argv[1]))["n_valid_tptn_pairs"])
"""


def same_count(ours: int, theirs: int) -> None:
    assert int(ours) == int(theirs), (ours, theirs)


def cases(folder: Path, size: Size) -> Iterator[Case]:
    logging.disable()
    matches, pairs = MATCHES_AND_PAIRS[size]
    for verdict, f_measure in (("feasible", "0.928"), ("not feasible", "0.930")):
        printed = {"precision": "0.967", "recall": "0.892", "f_measure": f_measure}
        problem = {
            "testset": {"p": matches, "n": pairs - matches},
            "scores": {PEER_NAMES[name]: float(text) for name, text in printed.items()},
            "eps": HALF_A_DIGIT,
            "numerical_tolerance": 1e-13,  # its default widens each interval by 1e-6
        }
        given = printed | {"matches": matches, "pairs": pairs}
        yield Case(
            f"{matches:,} matches, {verdict}, Python",
            lambda given=given: mg.feasible(**given).spaces["comparison"].count,
            "mlscorecheck",
            lambda problem=problem: check_1_testset_no_kfold(**problem)["n_valid_tptn_pairs"],
            same_count,
            target=2,
        )
        if verdict == "feasible":
            options = printed | {"true-matches": matches, "pairs": pairs}
            flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
            yield Case(
                f"{matches:,} matches, command",
                lambda flags=flags: run_process([*MATCHGAUGE, "feasible", *flags, "--json"]),
                "mlscorecheck",
                lambda problem=problem: run_process(
                    [sys.executable, "-c", PEER, json.dumps(problem)]
                ),
                lambda ours, theirs: same_count(
                    json.loads(ours)["spaces"]["comparison"]["count"], theirs
                ),
                target=2,
            )
