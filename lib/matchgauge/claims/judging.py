"""Judging every claim and finding of some papers, on the records that their runs gave."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from matchgauge.claims.files import Claim, Finding, Paper, with_prose
from matchgauge.claims.placeholders import filled
from matchgauge.claims.recording import locate
from matchgauge.claims.runs import Run, Runs
from matchgauge.claims.verdicts import Audit, Judgement, judge
from matchgauge.errors import InputError, located
from matchgauge.running.parameters import describe_parameters


def judge_runs(papers: Sequence[Paper], runs: Runs) -> Audit:
    """The verdicts. A claim that fits no record is an error, and gets none."""
    judgements, findings = {}, {}
    papers = [_with_numbers(paper, runs) for paper in papers]
    for paper in papers:
        for claim in paper.claims:
            with located(f"{paper.path}: claim {claim.id!r}"):
                judgements[claim.id] = _judge(claim, runs.get(claim.notebook))
        for finding in paper.findings:
            with located(f"{paper.path}: finding {finding.title!r}"):
                run = runs.get(finding.notebook)
                _check_shown(finding.show, run)
                if finding.id:
                    behind = [judgements[claim_id] for claim_id in finding.claims]
                    findings[finding.id] = _judge_finding(finding, behind, run)
    changed = {key: value for run in runs.values() for key, value in run.changed.items()}
    return Audit(tuple(papers), judgements, changed, findings)


def _with_numbers(paper: Paper, runs: Runs) -> Paper:
    """The paper with the placeholders in its prose filled in."""
    own = {name: runs[name] for name in paper.sources}
    values = {name: run.in_effect | run.records for name, run in own.items()}
    may_lack = paper.is_part or any(run.changed for run in own.values())

    def fill(text: str, part: Any) -> str:
        with located(f"{paper.path}: {getattr(part, 'id', 'summary')!r}"):
            return filled(text, paper, values, getattr(part, "notebook", ""), may_lack)

    return with_prose(paper, fill)


def _judge(claim: Claim, run: Run | None) -> Judgement:
    """A run with other inputs than the paper still gives its value, but is not judged."""
    _check_shown(claim.show, run)
    if run is None or (claim.needs and run.other_inputs):
        return judge(claim, None)
    if not run.other_inputs:
        try:
            return judge(claim, _recorded_for(claim, run), run.is_stored)
        except InputError as error:
            if claim.needs or not run.may_lack:
                raise
            return Judgement(claim, None, "missing", claim.verdict(False), f"{error}.")
    reason = f"Run with {describe_parameters(run.other_inputs)}. {claim.evidence}".strip()
    try:
        return replace(judge(claim, _recorded_for(claim, run)), verdict="not judged", reason=reason)
    except InputError:  # other parameters may give other rows, which is no fault of the file
        return Judgement(claim, None, "", "not judged", reason)


def _judge_finding(finding: Finding, behind: list[Judgement], run: Run | None) -> Judgement:
    """It holds if it does in each row of its sensitivity tables, and none of its claims fails."""
    has_other_inputs = bool(run and run.other_inputs)
    rows = []
    for name in finding.sensitivity:
        assert run is not None  # a finding with such a table names its notebook
        if name in run.records or not (has_other_inputs or run.may_lack):
            rows += run.record(name).variations()
        else:
            rows.append((f"{name}, which is missing", False))
    against = [label for label, holds in rows if not holds]
    failed = [each.claim.id for each in behind if each.failed]
    support = [f"{len(rows) - len(against)} of {len(rows)} variations"] if rows else []
    support += [f"{len(behind) - len(failed)} of {len(behind)} claims"] if behind else []
    shown, holds = " and ".join(support), not against and not failed
    claim = Claim(
        id=finding.id,
        statement=finding.title,
        notebook=finding.notebook,
        value=finding.id,
        rule="holds",
        origin="finding",
    )
    if has_other_inputs or any(each.verdict == "not judged" for each in behind):
        return Judgement(claim, holds, shown, "not judged", "This run used other inputs.")
    reason = f"Borne out by {shown}." if holds else f"It fails for: {'; '.join(against + failed)}."
    return Judgement(claim, holds, shown, claim.verdict(holds), reason)


def _check_shown(names: Sequence[str], run: Run | None) -> None:
    """Refuse a name that was not recorded, unless other parameters may be the reason."""
    if run and not run.changed:
        for name in names:
            run.record(name)


def _recorded_for(claim: Claim, run: Run) -> Any:
    """The value that the claim addresses."""
    if claim.figure and run.record(claim.figure).kind != "figure":
        raise InputError(f"{claim.figure!r} is not a figure")
    return locate(run.record(claim.value), claim)[1] if claim.value else None
