"""Running the code that claims files name, and judging every claim on what it gives."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from msgspec import structs

from matchgauge.errors import InputError, located
from matchgauge.research.changes import Changes, watched_copy
from matchgauge.research.claims import Claim, Finding, Paper
from matchgauge.research.execution import NotebookCall, NotebookRunner
from matchgauge.research.kernels import kernel_for
from matchgauge.research.notebooks import (
    adopt_injected_parameters,
    default_parameters,
    read_notebook,
    records_of,
    sha256,
    typed_like,
)
from matchgauge.research.placeholders import filled
from matchgauge.research.processes import run_command, with_parameters
from matchgauge.research.records import Record
from matchgauge.research.result_files import as_notebook, read_results
from matchgauge.research.scraps import adopt_scraps
from matchgauge.research.verdicts import Audit, Judgement, judge
from matchgauge.research.working_copy import WorkingCopy, code_in, mentioned_above

if TYPE_CHECKING:
    from jupyter_client.kernelspec import KernelSpec


@dataclass(frozen=True)
class NotebookRun(NotebookCall):
    """A notebook or a file of results. Once it has run, it holds its outputs and `records`."""

    files: list[Path]  # the original, its declared inputs, and the files that its command names
    in_effect: dict[str, Any]  # every parameter's value
    changed: dict[str, Any]  # those that differ from the paper's
    other_inputs: dict[str, Any]  # those of them that leave its claims unjudged
    hashes: dict[Path, str]  # of every file that it is known to read
    records: dict[str, Record] = field(default_factory=dict)
    command: tuple[str, ...] = ()
    is_stored: bool = False  # a file of results that nothing makes
    kernel: KernelSpec | None = None  # if it is not this interpreter's
    of_paper: dict[str, Any] = field(default_factory=dict)  # every parameter's value there
    may_lack: bool = False  # it is judged although it varies an input, so rows may be missing
    earlier: Changes = field(default_factory=dict)  # of the files that changed meanwhile

    @property
    def code(self) -> str:
        """Its cells or its command, its parameters, and the inputs that may be code."""
        cells = [cell.source for cell in self.notebook.cells if cell.cell_type == "code"]
        values = map(repr, [*self.command[1:], *self.in_effect.values()])
        return "\n".join([*cells, *self.command, *values, *code_in(self.files[1:])])

    def record(self, name: str) -> Record:
        if name not in self.records:
            raise InputError(
                f"{self.files[0].name} recorded nothing named {name!r}"
                f" (it recorded {', '.join(self.records) or 'nothing'})"
            )
        return self.records[name]


def run_notebooks(papers: Sequence[Paper], settings: Mapping[str, str]) -> dict[str, NotebookRun]:
    with copy_for(papers, plans := plan(papers, settings)) as (copy, _):
        return execute(papers, plans, copy)


def copy_for(
    papers: Sequence[Paper], plans: Sequence[NotebookRun]
) -> AbstractContextManager[tuple[WorkingCopy, Changes]]:
    """A watched copy of the folders in which code runs, and of what it reads outside them."""
    runs, needed, inputs = {run.name: run for run in plans}, [], []
    for paper in papers:
        for name in paper.sources:
            run, folder = runs[name], paper.folder_of(name)
            inputs += run.files
            if not run.is_stored:
                needed += [paper.located("."), folder, *run.files, *run.hashes]
                needed += mentioned_above(run.code, folder)
    read_only = {paper.located(path) for paper in papers for path in paper.read_only}
    return watched_copy(needed, read_only, inputs, "\n".join(run.code for run in plans))


def plan(papers: Sequence[Paper], settings: Mapping[str, str]) -> list[NotebookRun]:
    """`settings` are parameter values as typed, for every source that has such a parameter."""
    plans = [_plan(paper, name, settings) for paper in papers for name in paper.sources]
    known = sorted({key for each in plans for key in each.in_effect})
    if unknown := [key for key in settings if key not in known]:
        raise InputError(
            f"No parameter {unknown[0]!r}; there are: {', '.join(known) or 'none'}. A notebook has"
            ' those of its cell tagged "parameters". A command takes one as in'
            f' `command = [..., "{{{unknown[0]}}}"]`, with `parameters = {{ {unknown[0]} = 1 }}`.'
        )
    return plans


def _plan(paper: Paper, name: str, settings: Mapping[str, str]) -> NotebookRun:
    entry, files, results = paper.sources[name], paper.files_of(name), paper.results.get(name)
    is_made = bool(results and (results.command or results.notebook))
    if missing := [path for path in files[is_made:] if not path.is_file()]:
        raise InputError(f"{_place(paper, name)}: {missing[0]} is not a file.")
    if results and results.notebook:
        maker = _plan(paper, results.notebook, settings)
        return replace(maker, name=name, files=files, hashes=maker.hashes | _hashes(files[1:]))
    kernel, folder = None, paper.folder_of(name)
    if results:
        notebook, defaults = as_notebook(name, "", ()), entry.parameters
    else:
        notebook = read_notebook(files[0])
        with located(_place(paper, name)):
            kernel = kernel_for(paper, name, notebook)
        adopt_injected_parameters(notebook)
        defaults = default_parameters(notebook)
    listed = [*entry.parameters, *entry.assumes, *(key for key in entry.free if key != "seed")]
    if unknown := [key for key in listed if key not in defaults]:
        lack = "among its `parameters`" if results else 'assigned in its cell tagged "parameters"'
        raise InputError(
            f"{paper.path}: {'results' if results else 'notebook'} {name!r}: {unknown[0]!r} is not"
            f" {lack} ({', '.join(defaults) or 'it has none'})."
        )
    of_paper = defaults | entry.parameters | entry.assumes
    typed = {
        key: typed_like(of_paper[key], key, settings[key]) for key in settings if key in of_paper
    }
    in_effect = defaults | (passed := entry.parameters | typed)
    # As in a list, a NaN that was left alone equals itself.
    changed = {key: value for key, value in in_effect.items() if [value] != [of_paper[key]]}
    other_inputs = {key: value for key, value in changed.items() if key not in entry.free}
    command = with_parameters(results.command, in_effect) if results else ()
    scripts = command[1:] or command  # the program before them is no file of the project's
    files += [f for f in _files_named(scripts, folder) if f not in files]
    named = [*files[is_made:], *_files_named(in_effect.values(), folder)]
    hashes = _hashes([paper.path, *paper.manuscripts, *named])
    run = NotebookRun(name, notebook, passed, files, in_effect, changed, other_inputs, hashes)
    is_stored = bool(results and not command)
    return replace(run, kernel=kernel, of_paper=of_paper, command=command, is_stored=is_stored)


def _files_named(values: Iterable[Any], folder: Path) -> list[Path]:
    # os.path.isfile, unlike Path.is_file, is also false for text too long to be a file's name.
    named = [os.path.normpath(folder / value) for value in values if isinstance(value, str)]
    return [*map(Path, filter(os.path.isfile, named))]


def _hashes(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: sha256(path) for path in paths}


def _place(paper: Paper, name: str) -> str:
    user = next((f" (claim {c.id!r})" for c in paper.claims if c.notebook == name), "")
    return f"{paper.path}: {'results' if name in paper.results else 'notebook'} {name!r}{user}"


def execute(
    papers: Sequence[Paper],
    plans: Sequence[NotebookRun],
    copy: WorkingCopy,
    stop: Event | None = None,
) -> dict[str, NotebookRun]:
    """Run the commands in turn, and then the notebooks, in `copy`. `stop` ends them.

    A file that is to be made is first taken out of the copy, so a stale one cannot be read.
    """
    runs = {run.name: run for run in plans}
    files = [(paper, runs[name]) for paper in papers for name in paper.results]
    notebooks = [runs[name] for paper in papers for name in paper.notebooks]
    made = [(paper, run) for paper, run in files if not run.is_stored]

    def clear(results: Iterable[tuple[Paper, NotebookRun]]) -> None:
        for paper, run in results:
            with located(_place(paper, run.name)):
                copy.remove(run.files[0])

    def read(results: Iterable[tuple[Paper, NotebookRun]]) -> None:
        for paper, run in results:
            with located(_place(paper, run.name)):
                # Where the code wrote a file that it was not said to, the new one counts too.
                is_stored = run.is_stored and not copy.has_written(run.files[0])
                path = run.files[0] if is_stored else copy.of(run.files[0])
                runs[run.name] = _with_results(paper, replace(run, is_stored=is_stored), path)

    clear(made)
    for command in dict.fromkeys(run.command for _, run in made if run.command):
        clear(own := [(paper, run) for paper, run in made if run.command == command])
        paper, first = own[0]
        with located(_place(paper, first.name)):
            arguments = [*map(copy.argument, command)]
            run_command(arguments, copy.of(paper.located(".")), stop or Event())
        read(own)
    folders = [copy.of(run.files[0].parent) for run in notebooks]
    with NotebookRunner(folders, [run.kernel for run in notebooks], stop) as runner:
        executed = runner.run(notebooks) if notebooks else []
    read((paper, run) for paper, run in files if not run.command)
    for run, notebook in zip(notebooks, executed, strict=True):
        copy.attach_new_images(notebook.cells, run.files[0].parent)
    for run, notebook in zip(notebooks, executed, strict=True):
        with located(str(run.files[0])):
            adopt_scraps(notebook)
            runs[run.name] = replace(run, notebook=notebook, records=records_of(notebook))
    return runs


def _with_results(paper: Paper, run: NotebookRun, path: Path) -> NotebookRun:
    entry = paper.results[run.name]
    maker = f"`{shlex.join(run.command)}`" if run.command else f"the notebook {entry.notebook!r}"
    if not path.is_file():
        raise InputError(
            f"{maker} did not write {entry.path}. It runs in a copy of its folder, without the old"
            " file, and must write there by a relative path"
        )
    values = dict.fromkeys(claim.value for claim in paper.claims if claim.notebook == run.name)
    records = read_results(path, run.name, values, entry.labels)
    origin = (
        "Read as it was stored." if run.is_stored else shlex.join(run.command) or "Made afresh."
    )
    notebook = as_notebook(Path(entry.path).name, origin, records.values())
    return replace(run, notebook=notebook, records=records)


def judge_runs(papers: Sequence[Paper], runs: Mapping[str, NotebookRun]) -> Audit:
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


def _with_numbers(paper: Paper, runs: Mapping[str, NotebookRun]) -> Paper:
    """The paper with the placeholders in its prose filled in."""
    if paper.format == 1:
        return paper
    own = {name: runs[name] for name in paper.sources}
    values = {name: run.in_effect | run.records for name, run in own.items()}
    may_lack = paper.is_part or any(run.changed for run in own.values())

    def fill(part: Any, *keys: str) -> Any:
        notebook, texts = getattr(part, "notebook", ""), {key: getattr(part, key) for key in keys}
        with located(f"{paper.path}: {getattr(part, 'id', 'summary')!r}"):
            texts = {
                k: filled(text, paper, values, notebook, may_lack) for k, text in texts.items()
            }
        return structs.replace(part, **texts)

    claims = tuple(fill(claim, "evidence", "note") for claim in paper.claims)
    findings = tuple(fill(finding, "title", "text") for finding in paper.findings)
    whole: Paper = fill(paper, "summary")
    return structs.replace(whole, claims=claims, findings=findings)


def _judge(claim: Claim, run: NotebookRun | None) -> Judgement:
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


def _judge_finding(finding: Finding, behind: list[Judgement], run: NotebookRun | None) -> Judgement:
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


def _check_shown(names: Sequence[str], run: NotebookRun | None) -> None:
    if run and not run.changed:
        for name in names:
            run.record(name)


def _recorded_for(claim: Claim, run: NotebookRun) -> Any:
    if claim.figure and run.record(claim.figure).kind != "figure":
        raise InputError(f"{claim.figure!r} is not a figure")
    return run.record(claim.value).locate(claim)[1] if claim.value else None


def describe_parameters(parameters: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {value!r}" for key, value in parameters.items())
