"""Reports on users' data.

A template notebook is run on the result's counts, never on the records. So the page, the notebook
and the counts can be handed on, and re-run by someone who may not see the data.

The notebook looks up a result's tables by their titles, as in `result.frames()["Quality"]`, and
users keep their copy of it. So **the titles of those tables are a stored format**: if one changes,
the notebooks beside earlier reports stop running, or pass over that table.
"""

import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from matchgauge.bundled import NOTEBOOKS
from matchgauge.errors import InputError
from matchgauge.reports.bundle import Bundle
from matchgauge.reports.pages import Article, Provenance, render_page
from matchgauge.reports.saved import load_result, saved_bytes
from matchgauge.running.notebooks import notebook_bytes, read_notebook, sha256, title_of
from matchgauge.running.runner import NotebookCall, NotebookRunner, keeping_failures

_MADE_HERE = "matchgauge_report"  # a key in the metadata of each notebook that we wrote
_COUNTS = ".counts.npz"


def check_report_path(page: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse a report that could not be written, or would overwrite something of the user's."""
    _bundle(page, inputs, _COUNTS)


def write_report(
    result: Any,
    page: str | Path,
    *,
    inputs: Iterable[str | Path] = (),
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Write a result as one HTML file, with the executed notebook and the counts beside it.

    An earlier report of that name is replaced. If its notebook has other cells, edited ones for
    example, that notebook is kept as ``NAME.old.ipynb``.

    Parameters
    ----------
    result
        What an evaluation, a matching or an estimate returned, or `load_result`.
    page : str or Path
        ``NAME.html``; beside it go ``NAME.ipynb``, ``NAME.counts.npz`` and the folder
        ``NAME_files``, whose ``rebuild.py`` makes the report again in a clean environment.
    inputs : iterable of paths, optional
        Files whose names and hashes the footer shows. They are never overwritten.
    settings : mapping, optional
        Shown in the footer.

    Examples
    --------
    >>> import os, tempfile, matchgauge as mg
    >>> result = mg.evaluate_linkage("data/examples/pairs.csv", "data/examples/truth.csv")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mg.write_report(result, f"{folder}/linkage.html")
    ...     sorted(os.listdir(folder))
    ['linkage.counts.npz', 'linkage.html', 'linkage.ipynb', 'linkage_files']
    """
    if isinstance(inputs, str | Path):
        raise InputError(f"inputs takes a list of paths, such as [{str(inputs)!r}].")
    bundle = _bundle(page, inputs, _COUNTS)
    summary, counts = _summary(result), bundle.page.with_suffix(_COUNTS)
    stored = bundle.files[counts] = saved_bytes(summary)
    _add_report(bundle, summary.template, stored, counts, settings or {}, bundle.inputs)
    _keep_old(bundle, [bundle.page.with_suffix(".ipynb")])
    bundle.write()


def rebuild_report(saved: Path, page: Path) -> list[Path]:
    """Write the report of a saved result. Returns where the files that it replaced are kept.

    They may hold what the counts do not: the old footer's hashes and settings, or edited cells.
    """
    result = load_result(saved)
    summary = _summary(result)
    bundle = _bundle(page, [saved])
    counts = bundle.page.with_suffix(_COUNTS)
    in_place = counts.exists() and counts.samefile(saved)
    if in_place and type(summary) is not type(result):  # the notebook could not read it
        counts, in_place = bundle.page.with_suffix(f".summary{_COUNTS}"), False
    if in_place:
        stored, bundle.inputs = saved.read_bytes(), [counts]
    else:
        stored = bundle.files[counts] = saved_bytes(summary)
    _add_report(bundle, summary.template, stored, counts, {"rebuilt from": saved.name})
    outputs = (bundle.page, bundle.page.with_suffix(".ipynb"), counts)
    kept = _keep_old(bundle, [path for path in outputs if path in bundle.files])
    bundle.write()
    return kept


def _bundle(page: str | Path, inputs: Iterable[str | Path], *endings: str) -> Bundle:
    """An empty bundle, if its notebook and the files of these `endings` can go beside the page."""
    bundle = Bundle(page, inputs)
    notebook = bundle.page.with_suffix(".ipynb")
    bundle.check(notebook, *map(bundle.page.with_suffix, endings))
    if notebook.exists() and f'"{_MADE_HERE}":'.encode() not in notebook.read_bytes():
        raise InputError(
            f"The report's notebook would overwrite {notebook}; give the report another name."
        )
    return bundle


def _summary(result: Any) -> Any:
    """The counts that a report is made from. Their `template` names its notebook."""
    summary = getattr(result, "summary", result)
    if not hasattr(summary, "template"):
        raise InputError(f"There is no report for a {type(result).__name__}.")
    return summary


def _add_report(
    bundle: Bundle,
    template: str,
    stored: bytes,
    counts: Path,
    settings: Mapping[str, Any],
    listed: Iterable[Path] = (),
) -> None:
    """Run a template on the `stored` counts, which will lie at `counts`, and add what it gives.

    The footer has the hash of the counts, and of the `listed` files that they were made from.
    """
    page, inputs = bundle.page, bundle.inputs
    with tempfile.TemporaryDirectory() as scratch, keeping_failures(page.parent, inputs):
        copy = Path(scratch, counts.name)
        copy.write_bytes(stored)
        with NotebookRunner([copy.parent]) as runner:
            blank = read_notebook(NOTEBOOKS / "reports" / f"{template}.ipynb")
            [notebook] = runner.run([NotebookCall(page.stem, blank, {"saved": copy.name})])
        hashes = {path: sha256(path) for path in listed if path.is_file()} | {counts: sha256(copy)}
    notebook.metadata[_MADE_HERE] = template
    for cell in notebook.cells:
        if cell.cell_type == "code":  # warnings carry this machine's paths
            cell.outputs = [out for out in cell.outputs if out.get("name") != "stderr"]
    beside = page.with_suffix(".ipynb")
    bundle.files[beside] = notebook_bytes(notebook)
    bundle.files[page] = render_page(
        "article.html",
        title_of(notebook) or page.stem,
        [Provenance(beside.name, dict(settings), hashes)],
        bundle.add_rebuilding(["report", os.path.relpath(counts, bundle.script.parent)]),
        article=Article(page.stem, notebook, NOTEBOOKS / "reports"),
    )


def _keep_old(bundle: Bundle, paths: Iterable[Path]) -> list[Path]:
    """Add a copy of each of `paths` that the bundle would change. Returns the copies' names."""
    kept = []
    for path in filter(Path.exists, paths):
        if _substance(path, path.read_bytes()) != _substance(path, bundle.files[path]):
            marks = (f".old{number if number > 1 else ''}" for number in count(1))
            names = (path.with_suffix(mark + path.suffix) for mark in marks)
            kept.append(next(name for name in names if not os.path.lexists(name)))
            bundle.files[kept[-1]] = path.read_bytes()
    return kept


def _substance(path: Path, content: Any) -> object:
    """Of a notebook its cells' sources, since the outputs can be made again."""
    if path.suffix == ".ipynb":
        with suppress(ValueError, LookupError, TypeError):
            return ["".join(cell["source"]) for cell in json.loads(content)["cells"]]
    return content
