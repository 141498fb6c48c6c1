"""Running the notebooks that claims files name, and judging every claim on what they record."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from matchgauge.errors import InputError
from matchgauge.research.claims import Claim, Paper, load_claims
from matchgauge.research.execution import Job, execute
from matchgauge.research.notebooks import (
    adopt_injected_parameters,
    default_parameters,
    read_notebook,
    records_of,
    typed_like,
)
from matchgauge.research.provenance import sha256
from matchgauge.research.records import Record
from matchgauge.research.verdicts import MEANINGS, Judgement, Verdict, judge


@dataclass(frozen=True)
class Plan:
    """One notebook, ready to run."""

    job: Job
    source: Path
    inputs: tuple[Path, ...]  # as declared; they are saved with the executed notebook
    parameters: dict[str, Any]  # every parameter's value in this run
    changed: dict[str, Any]  # those that differ from the paper's
    hashes: dict[Path, str]  # of every file that it is known to read


@dataclass(frozen=True)
class Run:
    """One notebook, executed."""

    plan: Plan
    notebook: NotebookNode
    records: dict[str, Record]


@dataclass(frozen=True)
class Audit:
    """The verdict on every claim, with the runs behind them."""

    papers: tuple[Paper, ...]
    runs: dict[str, Run]
    judgements: dict[str, Judgement]

    @property
    def failures(self) -> list[Judgement]:
        """The claims whose verdict is not the expected one."""
        return [judgement for judgement in self.judgements.values() if judgement.failed]

    @property
    def counts(self) -> dict[Verdict, int]:
        found = Counter(judgement.verdict for judgement in self.judgements.values())
        return {verdict: found[verdict] for verdict in MEANINGS if found[verdict]}

    @property
    def changed(self) -> dict[str, Any]:
        """The parameters that differed from the paper's."""
        return {key: value for run in self.runs.values() for key, value in run.plan.changed.items()}

    def judgements_of(self, claim_ids: Iterable[str]) -> list[Judgement]:
        return [self.judgements[claim_id] for claim_id in claim_ids]

    def to_list(self) -> list[dict[str, Any]]:
        return [judgement.to_dict() for judgement in self.judgements.values()]

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.counts.items())
        return f"Audit({counts}; {len(self.failures)} failed)"


def verify_claims(path: str | Path) -> Audit:
    """Run the notebooks of a claims file, which executes their code, and judge its claims.

    >>> verify_claims("data/examples/claims/claims.toml").failures
    []
    """
    return audit([load_claims(path)], {})


def audit(papers: Sequence[Paper], settings: Mapping[str, str]) -> Audit:
    """`settings` are parameter values as typed, for every notebook that has such a parameter."""
    plans = [_plan(paper, name, settings) for paper in papers for name in paper.notebooks]
    known = sorted({key for plan in plans for key in plan.parameters})
    if unknown := [key for key in settings if key not in known]:
        raise InputError(f"No parameter {unknown[0]!r}; there are: {', '.join(known) or 'none'}.")

    runs = {}
    for plan, notebook in zip(plans, execute([plan.job for plan in plans]), strict=True):
        with _located(str(plan.source)):
            runs[plan.job.name] = Run(plan, notebook, records_of(notebook))

    judgements = {}
    for paper in papers:
        for claim in paper.claims:
            with _located(f"{paper.path}: claim {claim.id!r}"):
                judgements[claim.id] = _judge(claim, runs.get(claim.notebook))
        for finding in paper.findings:
            if finding.show and not runs[finding.notebook].plan.changed:
                with _located(f"{paper.path}: finding {finding.title!r}"):
                    for name in finding.show:
                        _record(runs[finding.notebook], name)
    return Audit(tuple(papers), runs, judgements)


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}.") from error


def _plan(paper: Paper, name: str, settings: Mapping[str, str]) -> Plan:
    entry, where = paper.notebooks[name], f"{paper.path}: notebook {name!r}"
    source, *inputs = (
        Path(os.path.normpath(paper.path.parent.resolve() / path))
        for path in (entry.path, *entry.inputs)
    )
    if missing := [path for path in (source, *inputs) if not path.is_file()]:
        user = next((f" (claim {c.id!r})" for c in paper.claims if c.notebook == name), "")
        raise InputError(f"{where}{user}: {missing[0]} is not a file.")
    notebook = read_notebook(source)
    adopt_injected_parameters(notebook)
    defaults = default_parameters(notebook)
    if unknown := [key for key in entry.parameters if key not in defaults]:
        raise InputError(
            f'{where}: {unknown[0]!r} is not assigned in its cell tagged "parameters"'
            f" ({', '.join(defaults) or 'it has none'})."
        )
    of_paper = defaults | entry.parameters
    typed = {
        key: typed_like(of_paper[key], key, settings[key]) for key in settings if key in of_paper
    }
    changed = {key: value for key, value in typed.items() if value != of_paper[key]}
    parameters = of_paper | changed
    # os.path.isfile, unlike Path.is_file, is also false for text too long to be a file's name.
    named = [source.parent / value for value in parameters.values() if isinstance(value, str)]
    read = [paper.path, source, *inputs, *filter(os.path.isfile, named)]
    job = Job(name, notebook, source.parent, entry.parameters | changed)
    return Plan(
        job, source, tuple(inputs), parameters, changed, {path: sha256(path) for path in read}
    )


def _judge(claim: Claim, run: Run | None) -> Judgement:
    if run is None or (claim.needs and run.plan.changed):
        return judge(claim, None)
    if not run.plan.changed:
        return judge(claim, _recorded_for(claim, run))
    reason = f"Run with {describe_parameters(run.plan.changed)}."
    try:
        return replace(judge(claim, _recorded_for(claim, run)), verdict="not judged", reason=reason)
    except InputError:  # other parameters may give other rows, which is no fault of the file
        return Judgement(claim, None, "", "not judged", reason)


def _recorded_for(claim: Claim, run: Run) -> Any:
    if claim.figure and _record(run, claim.figure).kind != "figure":
        raise InputError(f"{claim.figure!r} is not a figure")
    return _record(run, claim.value).cell(claim.row_labels, claim.column) if claim.value else None


def _record(run: Run, name: str) -> Record:
    if name not in run.records:
        raise InputError(
            f"{run.plan.source.name} recorded nothing named {name!r}"
            f" (it recorded {', '.join(run.records) or 'nothing'})"
        )
    return run.records[name]


def describe_parameters(parameters: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {value!r}" for key, value in parameters.items())
