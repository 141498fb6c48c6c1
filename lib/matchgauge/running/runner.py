"""Running notebooks through papermill, side by side.

`NotebookRunner` is the one way to run a notebook, for claims files and for reports alike. It owns
the kernels, so that it can end them all at the first failure or on Ctrl-C.
"""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from matchgauge.display.progress import progress_bar
from matchgauge.errors import InputError
from matchgauge.running.kernels import Kernel, with_own_loop
from matchgauge.running.notebooks import notebook_bytes, outputs_of
from matchgauge.running.processes import CodeError
from matchgauge.running.records import record_in
from matchgauge.tables.writing import write_files

if TYPE_CHECKING:
    from jupyter_client.kernelspec import KernelSpec
    from nbformat import NotebookNode

MAX_PARALLEL = 4
_KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}

# papermill logs what the errors below already say.
logging.getLogger("papermill").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class NotebookCall:
    """A notebook, with the parameters that replace its defaults."""

    name: str
    notebook: NotebookNode
    parameters: dict[str, Any]


class NotebookError(CodeError):
    """A cell failed. `notebook` is the run as far as it got."""

    def __init__(self, name: str, notebook: NotebookNode, cell: int, cause: str) -> None:
        first_line = notebook.cells[cell].source.strip().partition("\n")[0]
        cause = "\n  ".join(line[:300] for line in cause.splitlines()[:3])
        super().__init__(f"{name} failed in cell {cell + 1} ({first_line[:70]}):\n  {cause}", cause)
        self.name, self.notebook = name, notebook


def failed_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.failed.ipynb"


@contextmanager
def keeping_failures(folder: Path | None, inputs: Iterable[Path]) -> Iterator[None]:
    """If a notebook fails, save it as far as it got: in `folder`, or else in a temporary one."""
    try:
        yield
    except NotebookError as error:
        try:
            kept = failed_path(folder or Path(tempfile.mkdtemp(prefix="matchgauge-")), error.name)
            write_files({kept: notebook_bytes(error.notebook)}, inputs)
        except (InputError, OSError) as why:
            raise InputError(f"{error}\nThe partly executed notebook is not kept: {why}") from None
        raise InputError(f"{error}\nThe partly executed notebook is {kept}") from None


def side_by_side(jobs: int) -> int:
    """How many of these jobs run at once."""
    return max(1, min(jobs, MAX_PARALLEL, os.cpu_count() or 1))


class NotebookRunner:
    """Runs one notebook in each of `folders`. The first kernels start up as soon as it is entered.

    So reading the notebooks and importing papermill, inside the block, cost little time.
    `specs` has, by position, the kernels that are not this interpreter's. One run of a sweep
    has a `stop`, which ends it, and shows no progress of its own. `variables` are added to the
    environment of each kernel.
    """

    def __init__(
        self,
        folders: Sequence[Path],
        specs: Sequence[KernelSpec | None] = (),
        stop: Event | None = None,
        variables: Mapping[str, str] = {},
    ) -> None:
        self._folders, self._specs, self._stop = folders, dict(enumerate(specs)), stop
        self._workers = side_by_side(len(folders))
        self._variables = dict(variables)
        at_once = side_by_side(MAX_PARALLEL) if stop else self._workers
        if at_once > 1:  # OpenBLAS threads spin while they wait, and starve other kernels
            self._variables["OPENBLAS_NUM_THREADS"] = str((os.cpu_count() or 1) // at_once)
        self._kernels: dict[int, Kernel] = {}
        self._killed = False

    def __enter__(self) -> NotebookRunner:
        try:
            for position in range(min(self._workers, len(self._folders))):
                self._kernel(position)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self._kill()
        for kernel in self._kernels.values():
            kernel.close()

    def run(self, calls: Sequence[NotebookCall]) -> list[NotebookNode]:
        """The executed notebooks. The first failure, or an interrupt, stops them all."""
        if not calls:
            return []
        cells = sum(cell.cell_type == "code" for call in calls for cell in call.notebook.cells)

        def run_one(position: int) -> NotebookNode:
            kernel = self._kernel(position)
            executed = with_own_loop(lambda: _run(calls[position], kernel, advance))
            kernel.close()
            return executed

        pool = ThreadPoolExecutor(self._workers)
        quiet = nullcontext(lambda amount: None)
        with quiet if self._stop else progress_bar("Running notebooks", cells) as advance:
            try:
                runs = [pool.submit(run_one, position) for position in range(len(calls))]
                pending = set(runs)
                while pending:
                    done, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                    for run in done:
                        run.result()
                    if self._stop and self._stop.is_set():
                        raise InterruptedError
            finally:
                self._kill()
                pool.shutdown(cancel_futures=True)
        return [run.result() for run in runs]

    def _kernel(self, position: int) -> Kernel:
        """The kernel for one notebook, which is started when it is first asked for."""
        if position not in self._kernels:
            folder, spec = self._folders[position], self._specs.get(position)
            self._kernels[position] = Kernel(folder, spec, self._variables)
            if self._killed:
                self._kill()
        return self._kernels[position]

    def _kill(self) -> None:
        self._killed = True
        for kernel in list(self._kernels.values()):
            kernel.kill()


def _run(call: NotebookCall, kernel: Kernel, advance: Callable[[float], None]) -> NotebookNode:
    """Execute a copy of the notebook. Any cell that fails is an error, unless it is tagged to."""
    import papermill

    running, cells, current, replies = call.notebook, [], 0, {}

    def on_start(notebook: NotebookNode) -> None:
        nonlocal running, cells
        running, cells = notebook, list(notebook.cells)

    def on_cell(cell: NotebookNode, cell_index: int) -> None:
        nonlocal current
        current = cell_index
        advance(1)

    def on_error(cell: NotebookNode, cell_index: int, execute_reply: dict[str, Any]) -> None:
        replies[cell_index] = [execute_reply["content"]]

    # papermill's own verdict fails a cell that is tagged to raise, and passes sys.exit(0).
    try:
        with suppress(papermill.PapermillExecutionError):
            papermill.execute_notebook(
                _cleared(call.notebook, kernel.own_spec),
                None,
                parameters=call.parameters,
                progress_bar=False,
                km=kernel,
                on_notebook_start=on_start,
                on_cell_execute=on_cell,
                on_cell_error=on_error,
                record_timing=False,
                coalesce_streams=True,
            )
    except RuntimeError as error:
        if not cells:
            said = kernel.stderr.read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise InputError(f"{call.name}: the kernel did not start: {said or error}") from None
        if kernel.is_alive():
            raise
        cause = "The kernel died: it crashed, ran out of memory or was told to exit."
        raise NotebookError(call.name, _tidied(running), current, cause) from None

    running.cells = cells  # without the markers that papermill puts around an error
    for index, cell in enumerate(cells):
        shown = [output for output in cell.get("outputs", ()) if output.output_type == "error"]
        errors = replies.get(index, shown)
        if errors and "raises-exception" not in cell.metadata.tags:
            kind, message = errors[0]["ename"], errors[0]["evalue"]
            if kind == InputError.__name__ and not any(map(record_in, outputs_of(running))):
                raise InputError(f"{call.name}: {message}")  # it refused its parameters
            cause = "It exited before its end." if kind == "SystemExit" else f"{kind}: {message}"
            raise NotebookError(call.name, _tidied(running), index, cause)
    return _tidied(running)


def _cleared(notebook: NotebookNode, spec: KernelSpec | None) -> NotebookNode:
    """A copy without stored outputs, which would pass for results if the run stopped early."""
    cleared = deepcopy(notebook)
    cleared.metadata.kernelspec = {k: getattr(spec, k, ours) for k, ours in _KERNELSPEC.items()}
    for cell in cleared.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    return cleared


def _tidied(notebook: NotebookNode) -> NotebookNode:
    """Drop papermill's paths, clock times and random id, so that equal runs give equal files."""
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
        elif cell.metadata.tags == ["injected-parameters"]:
            cell.id = "injected-parameters"
    return notebook
