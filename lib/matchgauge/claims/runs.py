"""Running the code that claims files name.

Each notebook and each file of results is a source, and gets a `Run`. `plan` settles how a source
is to be run, and refuses what is wrong before any code starts. `execute` then runs the plans in a
working copy, and gives each its records.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from matchgauge.claims.files import THIS_PYTHON, Paper
from matchgauge.claims.placeholders import Formula
from matchgauge.errors import InputError, located
from matchgauge.manuscripts.results import read_results
from matchgauge.running.changes import Changes, watched_copy
from matchgauge.running.kernels import kernel_of_python, known_kernel, saved_kernel
from matchgauge.running.notebooks import (
    adopt_injected_parameters,
    default_parameters,
    read_notebook,
    records_of,
    sha256,
)
from matchgauge.running.parameters import typed_like, with_parameters
from matchgauge.running.processes import NO_CACHE, run_command
from matchgauge.running.records import Record
from matchgauge.running.runner import NotebookCall, NotebookRunner
from matchgauge.running.scraps import adopt_scraps
from matchgauge.running.working_copy import Uses, WorkingCopy, code_in, mentioned_above

if TYPE_CHECKING:
    from jupyter_client.kernelspec import KernelSpec
    from nbformat import NotebookNode

_SCRIPT = re.compile(r"(?i)\.(py|ipynb|r|rmd|qmd|jl|sh|do|m|smk|sql)")


@dataclass(frozen=True)
class Run:
    """One source of a paper. Once it has run, it has `records`, and a notebook has its outputs."""

    paper: Paper
    name: str
    files: list[Path]  # the original, its declared inputs, and the scripts that its command names
    of_paper: dict[str, Any]  # every parameter's value in the paper
    in_effect: dict[str, Any]  # and in this run
    passed: dict[str, Any] = field(default_factory=dict)  # those that replace a notebook's own
    free: Collection[str] = ()  # the parameters on which no claim depends
    varied: Collection[str] = ()  # those of a sweep, whose every value is judged
    notebook: NotebookNode | None = None  # a file of results has none
    kernel: KernelSpec | None = None  # if it is not this interpreter's
    command: tuple[str, ...] = ()
    is_stored: bool = False  # a file of results that nothing makes
    code: str = ""  # its cells or its command, its parameters, and the inputs that may be code
    reads: Sequence[Path] = ()  # every file that it is known to read
    hashes: dict[Path, str] = field(default_factory=dict)  # of those, as it began
    records: dict[str, Record] = field(default_factory=dict)
    uses: Uses = field(default_factory=Uses)  # by all the code of the check
    earlier: Changes = field(default_factory=dict)  # of the files that changed meanwhile

    @cached_property
    def changed(self) -> dict[str, Any]:
        """The parameters that differ from the paper's."""
        # In a list, a NaN that was left alone equals itself.
        return {k: value for k, value in self.in_effect.items() if [value] != [self.of_paper[k]]}

    @property
    def other_inputs(self) -> dict[str, Any]:
        """The changed parameters that leave its claims unjudged."""
        return {k: v for k, v in self.changed.items() if k not in (*self.free, *self.varied)}

    @property
    def may_lack(self) -> bool:
        """Whether it is judged although an input is varied, so that rows may be missing."""
        return any(key in self.changed for key in {*self.varied} - {*self.free, "seed"})

    @property
    def folder(self) -> Path:
        """Where its code runs."""
        return self.files[0].parent if self.notebook else self.paper.file.parent

    @property
    def place(self) -> str:
        """How an error names it."""
        user = next(
            (f" (claim {c.id!r})" for c in self.paper.claims if c.notebook == self.name), ""
        )
        noun = "results" if self.name in self.paper.results else "notebook"
        return f"{self.paper.path}: {noun} {self.name!r}{user}"

    def record(self, name: str) -> Record:
        if name not in self.records:
            raise InputError(
                f"{self.files[0].name} recorded nothing named {name!r}"
                f" (it recorded {', '.join(self.records) or 'nothing'})"
            )
        return self.records[name]


Runs = dict[str, Run]


def run_sources(papers: Sequence[Paper], settings: Mapping[str, str]) -> Runs:
    """Run every source once, without judging."""
    with copy_for(plans := plan(papers, settings)) as (copy, _):
        return execute(plans, copy)


def plan(
    papers: Sequence[Paper], settings: Mapping[str, str], varied: Collection[str] = ()
) -> list[Run]:
    """`settings` are parameter values as typed, for every source that has such a parameter."""
    plans = [plan_one(paper, name, settings, varied) for paper in papers for name in paper.sources]
    known = sorted({key for each in plans for key in each.in_effect})
    if unknown := [key for key in settings if key not in known]:
        raise InputError(
            f"No parameter {unknown[0]!r}; there are: {', '.join(known) or 'none'}. A notebook has"
            ' those of its cell tagged "parameters". A command takes one as in'
            f' `command = [..., "{{{unknown[0]}}}"]`, with `parameters = {{ {unknown[0]} = 1 }}`.'
        )
    return plans


def plan_one(paper: Paper, name: str, settings: Mapping[str, str], varied: Collection[str]) -> Run:
    """How one source is to be run. It passes over the `settings` of other sources."""
    entry, files, results = paper.sources[name], paper.files_of(name), paper.results.get(name)
    run = Run(paper, name, files, {}, {}, free=entry.free, varied=varied)
    is_made = results and (results.command or results.notebook)
    reads = files[1:] if is_made else files
    if missing := [path for path in reads if not path.is_file()]:
        raise InputError(f"{run.place}: {missing[0]} is not a file.")
    if results and results.notebook:  # the file has the parameters of the notebook that writes it
        maker = plan_one(paper, results.notebook, settings, varied)
        return replace(maker, name=name, files=files, notebook=None, reads=[*maker.reads, *reads])

    defaults, cells = entry.parameters, []
    if not results:
        notebook = read_notebook(files[0])
        with located(run.place):
            run = replace(run, notebook=notebook, kernel=_kernel(paper, name, notebook))
        adopt_injected_parameters(notebook)
        defaults = default_parameters(notebook)
        cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    listed = [*entry.parameters, *entry.assumes, *(key for key in entry.free if key != "seed")]
    if unknown := [key for key in listed if key not in defaults]:
        lack = "among its `parameters`" if results else 'assigned in its cell tagged "parameters"'
        raise InputError(
            f"{run.place}: {unknown[0]!r} is not {lack} ({', '.join(defaults) or 'it has none'})."
        )
    of_paper = defaults | entry.parameters | entry.assumes
    passed = entry.parameters | {
        key: typed_like(of_paper[key], key, settings[key]) for key in settings if key in of_paper
    }
    in_effect = defaults | passed

    command = with_parameters(results.command, in_effect) if results else ()
    # The program before the arguments is no file of the project's, unless it stands alone.
    arguments = _files_named(command[1:] or command, run.folder)
    # A report hands on `files`, so data that may be private must be declared to be among them.
    scripts = [path for path in arguments if not command[1:] or _SCRIPT.fullmatch(path.suffix)]
    named = [*arguments, *_files_named(in_effect.values(), run.folder)]
    values = map(repr, [*command[1:], *in_effect.values()])
    return replace(
        run,
        files=list(dict.fromkeys([*files, *scripts])),
        of_paper=of_paper,
        in_effect=in_effect,
        passed=passed,
        command=command,
        is_stored=bool(results and not command),
        code="\n".join([*cells, *command, *values, *code_in([*files[1:], *arguments])]),
        reads=[paper.file, *paper.manuscripts, *reads, *named],
    )


def _kernel(paper: Paper, name: str, notebook: NotebookNode) -> KernelSpec | None:
    """The kernel that the claims file names, or else the notebook's own."""
    named = paper.notebooks[name].kernel
    if named in ("", THIS_PYTHON):
        return saved_kernel(notebook, unless_python=named == THIS_PYTHON)
    if Path(named).name == named:
        return known_kernel(named)
    return kernel_of_python(paper.located(named))


def _files_named(values: Iterable[Any], folder: Path) -> list[Path]:
    """The files that these values name, seen from `folder`."""
    # os.path.isfile, unlike Path.is_file, is also false for text too long to be a file's name.
    named = [os.path.normpath(folder / value) for value in values if isinstance(value, str)]
    return [*map(Path, filter(os.path.isfile, named))]


def copy_for(plans: Iterable[Run]) -> AbstractContextManager[tuple[WorkingCopy, Changes]]:
    """A watched copy of the folders in which code runs, and of what it reads outside them."""
    needed, read_only, inputs = set(), set(), set()
    for run in plans:
        inputs |= {*run.files}
        if not run.is_stored:
            needed |= {run.paper.file.parent, run.folder, run.files[0], *run.reads}
            needed |= {*mentioned_above(run.code, run.folder)}
            read_only |= {*map(run.paper.located, run.paper.read_only)}
    return watched_copy(needed, read_only, inputs)


def execute(plans: Sequence[Run], copy: WorkingCopy, stop: Event | None = None) -> Runs:
    """Run the commands in turn, and then the notebooks, in `copy`. `stop` ends them.

    A file that is to be made is first taken out of the copy, so a stale one cannot be read.
    """
    read = {path for run in plans for path in run.reads}
    hashes = {path: sha256(copy.as_it_was(path) or path) for path in read}
    plans = [
        replace(run, hashes={path: hashes[path] for path in run.reads}, uses=copy.uses)
        for run in plans
    ]
    runs = {run.name: run for run in plans}
    files = [run for run in plans if not run.notebook]
    calls = [NotebookCall(run.name, run.notebook, run.passed) for run in plans if run.notebook]

    def clear(results: Iterable[Run]) -> None:
        for run in results:
            with located(run.place):
                copy.remove(run.files[0])

    clear(run for run in files if not run.is_stored)
    with copy.noting_uses():
        for command in dict.fromkeys(run.command for run in files if run.command):
            clear(own := [run for run in files if run.command == command])
            with located(own[0].place):
                run_command([*map(copy.argument, command)], copy.of(own[0].folder), stop or Event())
            runs |= {run.name: _with_results(run, copy) for run in own}

        own = [runs[call.name] for call in calls]
        folders, kernels = [copy.of(run.folder) for run in own], [run.kernel for run in own]
        with NotebookRunner(folders, kernels, stop, NO_CACHE) as runner:
            executed = runner.run(calls)
    for run, notebook in zip(own, executed, strict=True):
        copy.attach_new_images(notebook.cells, run.folder)
        with located(str(run.files[0])):
            adopt_scraps(notebook)
            runs[run.name] = replace(run, notebook=notebook, records=records_of(notebook))
    return runs | {run.name: _with_results(run, copy) for run in files if not run.command}


def _with_results(run: Run, copy: WorkingCopy) -> Run:
    """The run of a file of results, with the records that the file holds now."""
    entry = run.paper.results[run.name]
    # Where the code wrote a file that it was not said to, the new one counts too.
    is_stored = run.is_stored and not copy.has_written(run.files[0])
    path = run.files[0] if is_stored else copy.of(run.files[0])
    maker = f"`{shlex.join(run.command)}`" if run.command else f"the notebook {entry.notebook!r}"
    values = [claim.value for claim in run.paper.claims if claim.notebook == run.name]
    values += [name for c in run.paper.claims if c.compute for name in Formula(c.compute).names]
    with located(run.place):
        if not path.is_file():
            raise InputError(
                f"{maker} did not write {entry.path}. It runs in a copy of its folder, without the"
                " old file, and must write there by a relative path"
            )
        records = read_results(path, run.name, dict.fromkeys(values), entry.labels)
    return replace(run, is_stored=is_stored, records=records)
