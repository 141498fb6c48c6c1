"""Saving an audit: the page, the verdicts, and each table, figure and executed notebook."""

import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from matchgauge.research.audit import NotebookRun, describe_parameters
from matchgauge.research.claims import Paper
from matchgauge.research.execution import failed_path
from matchgauge.research.kernels import python_of
from matchgauge.research.notebooks import figures_of, notebook_bytes, outputs_of, title_of
from matchgauge.research.pages import Article, Provenance, render_page
from matchgauge.research.processes import search_path
from matchgauge.research.rebuilding import imported_by, rebuild_files, script_path
from matchgauge.research.records import record_in
from matchgauge.research.report_folder import check_folder, write_folder
from matchgauge.research.spread import VariedAudit
from matchgauge.research.verdicts import MEANINGS, Audit, Judgement
from matchgauge.research.working_copy import quoted_paths
from matchgauge.tables.writing import check_page, csv_bytes, write_files

Runs = Mapping[str, NotebookRun]
Files = dict[Path, bytes | Path]
_SLASHES = str.maketrans({"/": "%2F", "\\": "%5C"})  # a place in a JSON file may have them


def check_audit_paths(page: Path, folder: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before the notebooks run, what `save_audit` would refuse after."""
    check_page(page)
    page, folder = _real(page), folder.resolve()
    check_folder(folder, [page, folder / "claims.json"], inputs)


def save_audit(
    audit: Audit, runs: Runs, page: Path, folder: Path, call: Sequence[str] = ("verify",)
) -> None:
    """Write the report to `page` and all that backs it into `folder`, replacing an earlier run.

    `call` is the command that makes it again, without its claims file and its outputs.
    """
    page, folder = _real(page), folder.resolve()
    files = _figures(runs, folder / "figures")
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
        source, *copies = (folder / "executed" / path.relative_to(root) for path in run.files)
        saved = source.with_name(f"{name}.ipynb")
        saved_as = ""
        if any(name in paper.notebooks for paper in audit.papers):
            files |= dict(zip(copies, run.files[1:], strict=True))
            files[saved] = notebook_bytes(run.notebook)
            saved_as = Path(os.path.relpath(saved, page.parent)).as_posix()
        kernel = run.kernel.display_name if run.kernel else ""
        provenance.append(Provenance(saved_as, run.in_effect, run.hashes, name, kernel))

    files[folder / "claims.json"] = msgspec.json.format(msgspec.json.encode(audit.to_list()))
    if isinstance(audit, VariedAudit):
        files[folder / "sweep.csv"] = csv_bytes(audit.tidy())
    files |= _for_rebuilding(audit, runs, script := script_path(folder), call)
    files[page] = render_page(
        "audit.html",
        audit.papers[0].title if len(audit.papers) == 1 else "How well do the papers reproduce?",
        provenance,
        os.path.relpath(script, page.parent),
        audit=audit,
        runs=runs,
        by_evidence=lambda judgements: _by_evidence(audit, runs, judgements),
        judged=lambda ids: [audit.judgements[claim_id] for claim_id in ids],
        changed=describe_parameters(audit.changed),
        describe=describe_parameters,
        left_out=left_out(audit, runs) if call[0] == "verify" else [],
        meanings=MEANINGS,
        articles=articles,
        titles={name: title_of(run.notebook) for name, run in runs.items()},
    )

    write_folder(folder, files, _inputs(audit, runs), (failed_path(folder, name) for name in runs))


def left_out(audit: Audit, runs: Runs) -> list[str]:
    """Files beside the code that it mentions. They may be private, so only inputs are handed on."""
    declared = {path for run in runs.values() for path in run.files}
    found = set()
    for paper in audit.papers:
        for name in paper.sources:
            code, folder = runs[name].code, paper.folder_of(name)
            found |= quoted_paths(code, folder) | {folder / f"{m}.py" for m in imported_by([code])}
        declared |= {paper.located(paper.path.name), *paper.manuscripts}
    return sorted(path.name for path in filter(os.path.isfile, found - declared))


def _for_rebuilding(audit: Audit, runs: Runs, script: Path, call: Sequence[str]) -> Files:
    """The files of `rebuild_files`, and for `verify` the claims file and all that it names."""
    paper = audit.papers[0]
    made = {runs[name].files[0] for name in paper.results if not runs[name].is_stored}
    named = {path for run in runs.values() for path in run.files} - made
    modules = imported_by(run.code for run in runs.values())
    pythons = {name: own for name in paper.sources if (own := _own_python(paper, runs[name]))}
    copies = {}
    if call[0] == "verify":
        claims = paper.located(paper.path.name)
        named |= {claims, *paper.manuscripts}
        root = os.path.commonpath([path.parent for path in named])
        # A manuscript that was edited meanwhile is handed on as it was checked.
        earlier = {path: kept for run in runs.values() for path, kept in run.earlier.items()}
        for path in named:
            copies[script.with_name("source") / path.relative_to(root)] = earlier.get(path) or path
        call = ["verify", f"source/{claims.relative_to(root).as_posix()}", *call[1:]]
    return {**copies, **rebuild_files(script, call, modules, pythons)}


def _own_python(paper: Paper, run: NotebookRun) -> str | None:
    """The Python that a notebook or a command ran in, unless it is this one."""
    if not run.command:
        return python_of(run.kernel) if run.kernel and run.name in paper.notebooks else None
    program = Path(run.command[0])
    if not re.fullmatch(r"python[\d.]*(\.exe)?", program.name):
        return None
    if program.name != run.command[0]:
        return str(paper.located(run.command[0]))
    found = shutil.which(program, path=search_path())
    return found if found and Path(found).parent != Path(sys.executable).parent else None


def save_figures(audit: Audit, runs: Runs, folder: Path) -> None:
    write_files(_figures(runs, folder), _inputs(audit, runs))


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


def _article(audit: Audit, run: NotebookRun) -> Article:
    claims = [j.claim for j in audit.judgements.values() if j.claim.notebook == run.name]
    if run.other_inputs:  # the notebook knows only of the parameters that its claims file lists
        for output in outputs_of(run.notebook):
            if (record := record_in(output)) and record.kind != "figure":
                output.data["text/html"] = record.html(claims, changed=True)
    return Article(run.name, run.notebook, run.files[0].parent, claims, bool(run.other_inputs))


def _inputs(audit: Audit, runs: Runs) -> list[Path]:
    read = [path for run in runs.values() for path in (*run.files, *run.hashes)]
    return [paper.path for paper in audit.papers] + read


def _file_stems(runs: Runs) -> dict[tuple[str, str], str]:
    """A record's file has its name, after its notebook's if another notebook uses the name too."""
    uses = Counter(name for run in runs.values() for name in run.records)
    return {
        (notebook, name): (name if uses[name] == 1 else f"{notebook}.{name}").translate(_SLASHES)
        for notebook, run in runs.items()
        for name in run.records
    }


def _figures(runs: Runs, folder: Path) -> Files:
    stems = _file_stems(runs)
    return {
        folder / f"{stems[notebook, name]}.png": image
        for notebook, run in runs.items()
        for name, image in figures_of(run.notebook).items()
    }


def _real(page: Path) -> Path:
    return page.parent.resolve() / page.name
