"""The verdicts of many runs: how often each claim held, and how far its value moved."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from matchgauge.claims.files import Paper, Verdict
from matchgauge.claims.verdicts import LONGEST_LIST, Audit, Judgement
from matchgauge.display import Section

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("id", "published", "computed", "held", "verdict")


@dataclass(frozen=True)
class Trial:
    """One claim in one run."""

    parameters: dict[str, Any]
    computed: Any
    shown: str
    verdict: Verdict

    @property
    def held(self) -> bool | None:
        if self.verdict in ("not judged", "not checkable"):
            return None
        return self.verdict not in ("contradicted", "differs", "fails")


@dataclass(frozen=True, repr=False)
class VariedAudit(Audit):
    """What `verify_claims` returns with `vary`. A claim fails if it does so in any run.

    Attributes
    ----------
    grid : list of dict
        The varied parameters of each run.
    trials : dict of list
        By the claim's id, its `parameters`, `computed`, `held` and `verdict` in each run.
    """

    papers: tuple[Paper, ...]
    grid: list[dict[str, Any]] = field(default_factory=list)
    trials: dict[str, list[Trial]] = field(default_factory=dict)
    shown_run: int = 0  # the one whose numbers are in the prose

    def held(self, claim_id: str) -> tuple[int, int]:
        """In how many runs the claim held, and in how many it was judged."""
        judged = [trial.held for trial in self.trials[claim_id] if trial.held is not None]
        return sum(judged), len(judged)

    def spread(self, claim_id: str) -> str:
        """The lowest and highest value, written like the printed one; or else each that came up."""
        numbers = self._numbers(claim_id)
        others = [t.shown for t in self.trials[claim_id] if type(t.computed) not in (int, float)]
        ends = " to ".join(dict.fromkeys(trial.shown for trial in numbers[:1] + numbers[-1:]))
        kinds = [*filter(None, dict.fromkeys([ends, *others]))]
        if len(kinds) > 4:
            kinds[4:] = ["…"]
        return "; ".join(kinds)

    def _numbers(self, claim_id: str) -> list[Trial]:
        numbers = [trial for trial in self.trials[claim_id] if type(trial.computed) in (int, float)]
        return sorted(numbers, key=lambda trial: trial.computed)

    def listed(self) -> list[Judgement]:
        """The claims and findings that were run. Of many, those that moved or did not hold."""
        tried = [j for name, j in (self.judgements | self.findings).items() if self.trials[name]]

        def is_steady(trials: list[Trial]) -> bool:
            return all(trial.held and trial.shown == trials[0].shown for trial in trials)

        is_short = len(tried) <= LONGEST_LIST
        return [j for j in tried if is_short or j.failed or not is_steady(self.trials[j.claim.id])]

    def to_list(self) -> list[dict[str, Any]]:
        """Each claim gains `runs` and `held`, its `lowest` and `highest` number, and `values`."""
        rows = super().to_list()
        for row in rows:
            held, runs = self.held(row["id"])
            numbers = [trial.computed for trial in self._numbers(row["id"])] or [None]
            row |= {"runs": runs, "held": held, "lowest": numbers[0], "highest": numbers[-1]}
            row["values"] = [
                {"parameters": t.parameters, "computed": t.computed, "held": t.held}
                for t in self.trials[row["id"]]
            ]
        return rows

    def tidy(self) -> list[list[Any]]:
        """A header, and a row for each claim in each run."""
        keys = list(self.grid[0])
        header = [*(f"parameter {key}" if key in _COLUMNS else key for key in keys), *_COLUMNS]
        rows: list[list[Any]] = [header]
        for name, each in (self.judgements | self.findings).items():
            for t in self.trials[name]:
                cells = [*map(t.parameters.get, keys), name, each.claim.published, t.computed]
                flat = [json.dumps(c) if isinstance(c, list | dict) else c for c in cells]
                rows.append([*flat, t.held, t.verdict])
        return rows

    def runs_frame(self) -> pd.DataFrame:
        """One row for each claim in each run, as in sweep.csv."""
        import pandas as pd

        header, *rows = self.tidy()
        return pd.DataFrame(rows, columns=header)

    def _listings(self) -> list[Section]:
        """As for one run, but with each claim's spread in place of its value."""
        rows = {}
        for each in self.listed():
            held = "{} of {}".format(*self.held(name := each.claim.id))
            rows[name] = [each.claim.published, self.spread(name), held, each.verdict]
        return [
            self._findings(),
            Section("Claim", ["published", "spread", "held", "verdict"], rows),
        ]

    def remarks(self) -> list[str]:
        """Also how many claims the table leaves out."""
        steady = sum(map(bool, self.trials.values())) - len(self.listed())
        note = f"Not listed: {steady:,} more that held in every run, with the same value."
        return [note, *super().remarks()] if steady else super().remarks()
