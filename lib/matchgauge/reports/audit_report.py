"""Saving an audit: the page, the verdicts, and each table, figure and executed notebook."""

import os
import re
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from matchgauge.claims.checking import run_and_judge
from matchgauge.claims.files import Paper
from matchgauge.claims.recording import html_with_claims
from matchgauge.claims.runs import Run, Runs
from matchgauge.claims.spread import GROUPS, VariedAudit
from matchgauge.claims.verdicts import Audit, Judgement
from matchgauge.reports.bundle import Bundle
from matchgauge.reports.marked_pages import Page, first_marks, marked_pages
from matchgauge.reports.pages import Article, Provenance, render_page
from matchgauge.reports.rebuilding import imported_by
from matchgauge.reports.unsent import unsent
from matchgauge.running.kernels import python_of
from matchgauge.running.notebooks import figures_of, notebook_bytes, outputs_of, title_of
from matchgauge.running.parameters import describe_parameters
from matchgauge.running.processes import search_path
from matchgauge.running.records import record_in
from matchgauge.running.runner import failed_path, keeping_failures
from matchgauge.tables.writing import csv_bytes, write_files

_SLASHES = str.maketrans({"/": "%2F", "\\": "%5C"})  # a place in a JSON file may have them


def check_and_report(
    papers: Sequence[Paper],
    settings: dict[str, str],
    vary: Mapping[str, Sequence[str]],
    page: Path,
    folder: Path | None,
    call: Sequence[str],
    figures: Path | None = None,
) -> tuple[Audit, list[str]]:
    """Check the papers and save the report. Returns the verdicts, and what to tell the user.

    A place that cannot be written is refused before any code runs. The figures are also copied to
    `figures`, if the run had the paper's parameters and no claim failed.
    """
    inputs = [path for paper in papers for path in (paper.path, *paper.manuscripts)]
    inputs += [path for paper in papers for name in paper.sources for path in paper.files_of(name)]
    bundle = Bundle(page, inputs, folder)
    bundle.check(bundle.folder / "claims.json")
    with keeping_failures(bundle.folder, inputs):
        audit, runs = run_and_judge(papers, settings, vary)
    notes = save_audit(audit, runs, page, folder, call)
    if figures and (audit.changed or audit.failures):
        cause = "Parameters were changed" if audit.changed else "A claim failed"
        notes.append(f"{cause}, so {figures} is left as it was.")
    elif figures:
        write_files(_figures(runs, figures), inputs)
    return audit, notes


def save_audit(
    audit: Audit, runs: Runs, page: Path, folder: Path | None, call: Sequence[str] = ("verify",)
) -> list[str]:
    """Write the report to `page` and all that backs it into `folder`, replacing an earlier run.

    `call` is the command that makes it again, without its claims file and its outputs.
    Returns what the sender must be told for it to be rebuilt.
    """
    read = {path for run in runs.values() for path in (*run.files, *run.reads)}
    bundle = Bundle(page, [*read, *(paper.path for paper in audit.papers)], folder)
    folder, files = bundle.folder, bundle.files
    files |= _figures(runs, folder / "figures")
    for (notebook, name), stem in _file_stems(runs).items():
        if (table := runs[notebook].records[name]).kind == "table":
            rows = [[*labels, *row] for labels, row in zip(table.rows, table.data, strict=True)]
            header = [*table.row_titles, *table.columns]
            files[folder / "tables" / f"{stem}.csv"] = csv_bytes([header, *rows])

    # Notebooks and their inputs keep their places below this folder, so that their copies re-run.
    root = os.path.commonpath(
        [path.parent for run in runs.values() for path in run.files] or [folder]
    )
    articles, provenance = {name: _article(audit, run) for name, run in runs.items()}, []
    for name, run in runs.items():
        saved_as = ""
        if run.notebook:
            source, *copies = (folder / "executed" / path.relative_to(root) for path in run.files)
            saved = source.with_name(f"{name}.ipynb")
            files |= dict(zip(copies, run.files[1:], strict=True))
            files[saved] = notebook_bytes(run.notebook)
            saved_as = bundle.from_page(saved)
        kernel = run.kernel.display_name if run.kernel else ""
        provenance.append(Provenance(saved_as, run.in_effect, run.hashes, name, kernel))

    files[folder / "claims.json"] = _json(audit.to_list())
    if audit.coverage.manuscript:
        files[folder / "coverage.json"] = _json(audit.coverage.to_dict())
    if isinstance(audit, VariedAudit):
        files[folder / "sweep.csv"] = csv_bytes(audit.tidy())
    lacking = []
    if call[0] == "verify":  # the papers that `reproduce` checks come with the package
        call = ["verify", _add_sources(bundle, audit.papers[0], runs), *call[1:]]
        lacking = unsent(audit.papers[0], runs)
    pythons = {name: own for name, run in runs.items() if (own := _own_python(run))}
    files[bundle.page] = render_page(
        "audit.html",
        audit.papers[0].title if len(audit.papers) == 1 else "How well do the papers reproduce?",
        provenance,
        bundle.add_rebuilding(call, imported_by(run.code for run in runs.values()), pythons),
        audit=audit,
        runs=runs,
        by_evidence=lambda judgements: _by_evidence(audit, runs, judgements),
        judged=lambda ids: [audit.judgements[claim_id] for claim_id in ids],
        changed=describe_parameters(audit.changed),
        describe=describe_parameters,
        command_line=shlex.join,
        lacking=lacking,
        headings=GROUPS,
        meanings=audit.meanings,
        pages=_pages(audit, runs),
        places=first_marks(audit.coverage),
        articles=articles,
        titles={name: _title(run) for name, run in runs.items()},
    )
    bundle.write(leftovers=[failed_path(folder, name) for name in runs])
    return lacking


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value))


def _add_sources(bundle: Bundle, paper: Paper, runs: Runs) -> str:
    """Add the claims file and all that it names. Returns the way to it from the script."""
    made = {run.files[0] for run in runs.values() if not (run.notebook or run.is_stored)}
    named = {path for run in runs.values() for path in run.files} - made
    named |= {paper.file, *paper.manuscripts}
    # The code expects the folders that it writes in. Each gets a file, as empty ones get lost.
    folders = {path for run in runs.values() for path in run.uses.written_in}
    folders -= {folder for path in named for folder in path.parents}
    keepers = {folder / ".keep": b"" for folder in folders}
    root = os.path.commonpath([path.parent for path in (*named, *keepers)])
    # A manuscript that was edited meanwhile is handed on as it was checked.
    earlier = {path: kept for run in runs.values() for path, kept in run.earlier.items()}
    for path in (*named, *keepers):
        copy = bundle.script.with_name("source") / path.relative_to(root)
        bundle.files[copy] = keepers.get(path, earlier.get(path) or path)
    return f"source/{paper.file.relative_to(root).as_posix()}"


def _pages(audit: Audit, runs: Runs) -> list[Page]:
    """A manuscript that was edited meanwhile is shown as it was checked."""
    file = (paper := audit.papers[0]).located(paper.manuscript)
    earlier = next((kept for run in runs.values() if (kept := run.earlier.get(file))), file)
    return marked_pages(audit.coverage, earlier, paper.pages)


def _title(run: Run) -> str:
    return (title_of(run.notebook) or run.name) if run.notebook else run.files[0].name


def _own_python(run: Run) -> str | None:
    """The Python that a notebook or a command ran in, unless it is this one."""
    if not run.command:
        return python_of(run.kernel) if run.kernel and run.notebook else None
    program = Path(run.command[0])
    if not re.fullmatch(r"python[\d.]*(\.exe)?", program.name):
        return None
    if program.name != run.command[0]:
        return str(run.paper.located(run.command[0]))
    found = shutil.which(program, path=search_path())
    return found if found and Path(found).parent != Path(sys.executable).parent else None


def _by_evidence(
    audit: Audit, runs: Runs, judgements: list[Judgement]
) -> list[tuple[list[Judgement], str, tuple[str, ...]]]:
    """Claims that the same tables and figures bear on, with their notebook and those names."""
    tables = {each.id: each.sensitivity for paper in audit.papers for each in paper.findings}
    groups: dict[tuple[str, tuple[str, ...]], list[Judgement]] = {}
    for judgement in judgements:
        claim = judgement.claim
        names = tables.get(claim.id) or claim.show or tuple(filter(None, [claim.figure]))
        is_bare = isinstance(judgement.computed, bool) and not (names or claim.evidence)
        recorded = runs[claim.notebook].records.get(claim.value) if claim.notebook else None
        if is_bare and recorded and recorded.kind == "table":
            names = (claim.value,)  # it may also hold the numbers behind the truth value
        groups.setdefault((claim.notebook if names else "", names), []).append(judgement)
    return [(group, *evidence) for evidence, group in groups.items()]


def _article(audit: Audit, run: Run) -> Article:
    claims = [j.claim for j in audit.judgements.values() if j.claim.notebook == run.name]
    # The notebook knows only of the parameters that its claims file lists, so its marks are redone.
    if run.notebook and run.other_inputs:
        for output in outputs_of(run.notebook):
            if (record := record_in(output)) and record.kind != "figure":
                output.data["text/html"] = html_with_claims(record, claims, changed=True)
    return Article(run.name, run.notebook, run.folder, claims, bool(run.other_inputs), run.records)


def _file_stems(runs: Runs) -> dict[tuple[str, str], str]:
    """A record's file has its name, after its notebook's if another notebook uses the name too."""
    uses = Counter(name for run in runs.values() for name in run.records)
    return {
        (notebook, name): (name if uses[name] == 1 else f"{notebook}.{name}").translate(_SLASHES)
        for notebook, run in runs.items()
        for name in run.records
    }


def _figures(runs: Runs, folder: Path) -> dict[Path, bytes]:
    stems = _file_stems(runs)
    return {
        folder / f"{stems[notebook, name]}.png": image
        for notebook, run in runs.items()
        if run.notebook
        for name, image in figures_of(run.notebook).items()
    }
