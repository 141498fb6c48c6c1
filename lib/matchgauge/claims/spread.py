"""The verdicts of many runs: which of them depend on the parameters, and how far values moved."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from matchgauge.claims.files import Paper, Verdict
from matchgauge.claims.verdicts import LONGEST_LIST, Audit, Judgement
from matchgauge.display import Section

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("id", "published", "computed", "held", "verdict")
# What became of a claim over the runs, and how a table of such claims is headed, in order.
GROUPS = {
    "changes": "The verdict changes",
    "fails": "Fails in every run",
    "known": "Known to disagree, in every run",
    "moves": "Only the value moves",
    "same": "The same value in every run",
    "not varied": "Not varied, or not judged",
}
_TOLD = {
    "moves": "only the value moves for {}",
    "fails": "{} failed in every run",
    "known": "{} disagreed in every run, as the claims file expects",
}


@dataclass(frozen=True)
class Trial:
    """One claim in one run."""

    parameters: dict[str, Any]
    computed: Any
    shown: str
    verdict: Verdict
    # A statement can stay true while its numbers move, so it has a checksum of the records.
    basis: int = 0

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

    def group(self, claim_id: str) -> str:
        """Which of `GROUPS` the claim or finding is in."""
        trials, each = self.trials[claim_id], self._judged[claim_id]
        if len({trial.verdict for trial in trials}) > 1:
            return "changes"
        if each.failed:
            return "fails"
        if not any(trial.parameters and trial.held is not None for trial in trials):
            return "not varied"
        if each.disagrees:
            return "known"
        return "moves" if len({repr(trial.computed) for trial in trials}) > 1 else "same"

    @cached_property
    def groups(self) -> dict[str, list[Judgement]]:
        """The claims and findings in each of `GROUPS` that has any."""
        groups: dict[str, list[Judgement]] = {group: [] for group in GROUPS}
        for name, each in self._judged.items():
            groups[self.group(name)].append(each)
        return {group: members for group, members in groups.items() if members}

    @cached_property
    def without_effect(self) -> list[str]:
        """The parameters that took several values, none of which moved any claim's result."""

        def is_idle(key: str) -> bool:
            results = defaultdict(set)
            for name, trials in self.trials.items():
                for trial in trials:
                    others = repr(trial.parameters | {key: None})
                    results[name, others].add(repr([trial.computed, trial.basis]))
            return all(len(each) == 1 for each in results.values())

        return [*filter(is_idle, self._varied)]

    @property
    def _varied(self) -> list[str]:
        return [key for key in self.grid[0] if len({repr(point[key]) for point in self.grid}) > 1]

    def answer(self) -> str:
        """One sentence on whether the verdicts depend on what was varied."""
        count = Counter({group: len(members) for group, members in self.groups.items()})
        changes = f"the verdict changes for {_claims(count['changes'])}"
        parts = [changes if count["changes"] else "no verdict changes"]
        if self.without_effect == self._varied:  # then that the verdicts stay is no evidence
            parts = [] if self._varied else ["there is no other run to compare with"]
        if idle := " or ".join(self.without_effect):
            parts.append(f"no result moved with {idle}, which may have had no effect on the code")
        parts += [words.format(_claims(count[g])) for g, words in _TOLD.items() if count[g]]
        runs = f"{len(self.grid):,} runs" if self._varied else "one run"
        return f"In {runs} over {' and '.join(self.grid[0])}, {'; '.join(parts)}."

    def lead(self) -> list[str]:
        return [self.answer(), *super().lead()]

    def to_list(self) -> list[dict[str, Any]]:
        """Each claim gains its `group`, `runs` and `held`, `lowest`, `highest` and `values`."""
        rows = super().to_list()
        for row in rows:
            held, runs = self.held(row["id"])
            numbers = [trial.computed for trial in self._numbers(row["id"])] or [None]
            row |= {"group": self.group(row["id"]), "runs": runs, "held": held}
            row |= {"lowest": numbers[0], "highest": numbers[-1]}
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
        for name, each in self._judged.items():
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

    def tables(self) -> list[Section]:
        """A table for each group comes first. Of many claims, those that stay true are counted."""
        sections = []
        for group, members in self.groups.items():
            rows = {
                j.claim.id: [j.claim.published, self.spread(j.claim.id), self.course(j.claim.id)]
                for j in members
            }
            section = Section(GROUPS[group], ["published", "results", "verdict"], rows)
            if len(rows) > LONGEST_LIST and group in ("moves", "same", "not varied"):
                section = Section(GROUPS[group], [], {_claims(len(rows)): []})
            sections.append(section)
        return [*sections, *super().tables()]

    def _listings(self) -> list[Section]:
        return []  # the groups have every claim and finding

    def course(self, claim_id: str) -> str:
        """The verdict, or if it changes, how many runs gave each."""
        counts = Counter(trial.verdict for trial in self.trials[claim_id])
        if len(counts) > 1:
            return ", ".join(f"{verdict} in {n:,}" for verdict, n in counts.most_common())
        return self._judged[claim_id].verdict

    @cached_property
    def _judged(self) -> dict[str, Judgement]:
        return self.judgements | self.findings


def _claims(count: int) -> str:
    return f"{count:,} claim{'' if count == 1 else 's'}"
