"""Judging every claim and finding of some papers, on the records that their runs gave."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs

from matchgauge.claims.files import Claim, Finding, Paper, with_prose
from matchgauge.claims.placeholders import Formula, filled, owner_of
from matchgauge.claims.recording import locate
from matchgauge.claims.runs import Run, Runs
from matchgauge.claims.verdicts import Audit, Judgement, judge
from matchgauge.errors import InputError, Questions, located
from matchgauge.running.labels import LabelError, Mismatch
from matchgauge.running.parameters import describe_parameters


def judge_runs(papers: Sequence[Paper], runs: Runs) -> Audit:
    """The verdicts. Claims that fit no record get none, and are all named in one error."""
    judgements: dict[str, Judgement] = {}
    findings, judged = {}, []
    for paper in papers:
        paper = _with_numbers(paper, runs)
        judgements |= (own := _judge_claims(paper, {name: runs[name] for name in paper.sources}))
        judged.append(structs.replace(paper, claims=tuple(each.claim for each in own.values())))
        for finding in paper.findings:
            with located(f"{paper.path}: finding {finding.title!r}"):
                run = runs.get(finding.notebook)
                _check_shown(finding.show, run)
                if finding.id:
                    behind = [judgements[claim_id] for claim_id in finding.claims]
                    findings[finding.id] = _judge_finding(finding, behind, run)
    changed = {key: value for run in runs.values() for key, value in run.changed.items()}
    return Audit(tuple(judged), judgements, changed, findings)


def _judge_claims(paper: Paper, runs: Runs) -> dict[str, Judgement]:
    judgements = {}
    mismatches: dict[str, list[Mismatch]] = defaultdict(list)  # by the [[table]] or [[claim]]
    faults: dict[tuple[str, str], list[str]] = defaultdict(list)  # the claims that have each
    for claim in paper.claims:
        entry = f"table {claim.table!r}" if claim.table else f"claim {claim.id!r}"
        try:
            judgements[claim.id] = _if_typed(_judge(claim, runs), paper)
        except LabelError as error:
            mismatches[entry] += error.mismatches
        except InputError as error:
            faults[entry, str(error).removesuffix(".")].append(claim.id)
    with Questions() as questions:
        for entry, own in mismatches.items():
            questions.add(InputError(f"{paper.path}: {entry}: {LabelError(own)}."))
        for (_, fault), (first, *others) in faults.items():
            more = f" and {len(others):,} more" if others else ""
            questions.add(InputError(f"{paper.path}: claim {first!r}{more}: {fault}."))
    cited = {claim_id for finding in paper.findings for claim_id in finding.claims}
    return {name: j for name, j in judgements.items() if name in cited or not _is_empty_cell(j)}


def _if_typed(judgement: Judgement, paper: Paper) -> Judgement:
    """A typed value checks none of the manuscript's numbers, and must at least be among them."""
    claim = judgement.claim
    if (is_printed := paper.typed.get(claim.id)) is None:
        return judgement
    if is_printed or judgement.verdict == "not judged":
        caveat = "The value is typed, so it checks no number of the manuscript; give a `quote`."
        reason = f"{judgement.reason} {caveat}"
        return replace(judgement, reason=reason, caveats=(*judgement.caveats, caveat))
    reason = (
        f"{claim.published} is typed in the claims file, but {paper.manuscript} does not print it,"
        " except where another claim reads it. Give a `quote` in place of `published`."
    )
    return replace(judgement, verdict="contradicted", reason=reason)


def _is_empty_cell(judgement: Judgement) -> bool:
    """A dash in a table claims nothing, unless the code gives a value there."""
    is_dash = bool(judgement.claim.table) and judgement.claim.is_blank
    return is_dash and not (judgement.disagrees or judgement.failed)


def _with_numbers(paper: Paper, runs: Runs) -> Paper:
    """The paper with the placeholders in its prose filled in."""
    own = {name: runs[name] for name in paper.sources}
    values = {name: run.in_effect | run.records for name, run in own.items()}
    may_lack = paper.is_part or any(run.changed for run in own.values())
    published = {claim.id: claim.published for claim in paper.claims}

    def fill(text: str, part: Any) -> str:
        with located(f"{paper.path}: {getattr(part, 'id', 'summary')!r}"):
            return filled(text, published, values, getattr(part, "notebook", ""), may_lack)

    return with_prose(paper, fill)


def _judge(claim: Claim, runs: Runs) -> Judgement:
    """A run with other inputs than the paper still gives its value, but is not judged."""
    _check_shown(claim.show, runs.get(claim.notebook))
    used = _runs_behind(claim, runs)
    other_inputs = {key: value for run in used for key, value in run.other_inputs.items()}
    if not used or (claim.needs and other_inputs):
        return judge(claim, None)
    if not other_inputs:
        try:
            return judge(claim, _result_for(claim, used), any(run.is_stored for run in used))
        except InputError as error:
            if claim.needs or not any(run.may_lack for run in used):
                raise
            return Judgement(claim, None, "missing", claim.verdict(False), f"{error}.")
    reason = f"Run with {describe_parameters(other_inputs)}. {claim.evidence}".strip()
    try:
        return replace(judge(claim, _result_for(claim, used)), verdict="not judged", reason=reason)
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


def _runs_behind(claim: Claim, runs: Runs) -> list[Run]:
    """The claim's own source, if it names one, and then those that its `compute` reads."""
    records = {name: run.records for name, run in runs.items()}
    read = Formula(claim.compute).names if claim.compute else []
    names = [claim.notebook, *(owner_of(name, records, claim.notebook) for name in read)]
    return [runs[name] for name in names if name]


def _result_for(claim: Claim, used: list[Run]) -> Any:
    """The value that the claim addresses or computes."""
    run = used[0]
    if claim.figure and run.record(claim.figure).kind != "figure":
        raise InputError(f"{claim.figure!r} is not a figure")
    if claim.compute:
        records = {each.name: each.records for each in used}
        return Formula(claim.compute).value(records, claim.notebook)
    return locate(run.record(claim.value), claim)[1] if claim.value else None
