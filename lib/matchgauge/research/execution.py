"""Running notebooks through papermill, side by side, each in a kernel of this interpreter."""

from __future__ import annotations

import logging
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from matchgauge.errors import InputError
from matchgauge.progress import progress_bar

MAX_PARALLEL = 4
_KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}

# papermill logs what the errors below already say.
logging.getLogger("papermill").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Job:
    """A notebook, the folder it runs in, and the parameters that replace its defaults."""

    name: str
    notebook: NotebookNode
    folder: Path
    parameters: dict[str, Any]


class NotebookError(InputError):
    """A cell failed. `notebook` is the run as far as it got."""

    def __init__(self, name: str, notebook: NotebookNode, cell: int, cause: str) -> None:
        first_line = notebook.cells[cell].source.strip().partition("\n")[0]
        cause = "\n  ".join(line[:300] for line in cause.splitlines()[:3])
        super().__init__(f"{name} failed in cell {cell + 1} ({first_line[:70]}):\n  {cause}")
        self.name, self.notebook = name, notebook


def execute(jobs: Sequence[Job], *, parallel: bool = True) -> list[NotebookNode]:
    """Run every job. The first failure, or an interrupt, stops them all."""
    cells = sum(cell.cell_type == "code" for job in jobs for cell in job.notebook.cells)
    workers = min(MAX_PARALLEL, os.cpu_count() or 1) if parallel else 1
    stopping = threading.Event()
    with progress_bar("Running notebooks", cells) as advance, ThreadPoolExecutor(workers) as pool:
        try:
            runs = [pool.submit(_run, job, advance, stopping) for job in jobs]
            for run in as_completed(runs):
                run.result()
        finally:
            stopping.set()
            pool.shutdown(cancel_futures=True)
    return [run.result() for run in runs]


def _run(job: Job, advance: Callable[[float], None], stopping: threading.Event) -> NotebookNode:
    running, current_cell = job.notebook, 0

    def on_start(notebook: NotebookNode) -> None:
        nonlocal running
        running = notebook

    def on_cell(cell: NotebookNode, cell_index: int) -> None:
        nonlocal current_cell
        current_cell = cell_index
        advance(1)

    try:
        with tempfile.TemporaryDirectory(prefix="mg") as sockets:
            papermill.execute_notebook(
                _cleared(job.notebook),
                None,
                parameters=job.parameters,
                progress_bar=False,
                resources={"metadata": {"path": str(job.folder)}},  # `cwd` would move every thread
                kernel_manager_class=_kernel_manager(Path(sockets), stopping),
                on_notebook_start=on_start,
                on_cell_execute=on_cell,
                record_timing=False,
            )
    except papermill.PapermillExecutionError as error:
        cause = f"{error.ename}: {error.evalue}"
        # papermill has put two marker cells into the notebook; count without them.
        running.cells = papermill.execute.remove_error_markers(running).cells
        raise NotebookError(job.name, _tidied(running), error.cell_index, cause) from None
    except DeadKernelError:
        cause = "The kernel died, perhaps for lack of memory."
        raise NotebookError(job.name, _tidied(running), current_cell, cause) from None
    return _tidied(running)


def _kernel_manager(sockets: Path, stopping: threading.Event) -> type[AsyncKernelManager]:
    class OwnKernel(AsyncKernelManager):
        """This interpreter, whatever kernels the user has registered."""

        def __init__(self, **options: Any) -> None:
            if os.name == "posix":
                options |= {"transport": "ipc", "ip": str(sockets / "k")}
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # MPLBACKEND would stop figures from being shown, and stdout may be carrying JSON.
            env = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}
            silent = subprocess.DEVNULL
            await super().start_kernel(env=env, stdout=silent, stderr=silent, **options)

        async def is_alive(self) -> bool:  # type: ignore[override]
            # The client asks once a second while a cell runs.
            if stopping.is_set() and self.has_kernel:
                await self.shutdown_kernel(now=True)
            return bool(await super().is_alive())

    return OwnKernel


def _cleared(notebook: NotebookNode) -> NotebookNode:
    """A copy without stored outputs, which would pass for results if the run stopped early."""
    cleared: NotebookNode = nbformat.from_dict(notebook)
    cleared.metadata.kernelspec = nbformat.from_dict(_KERNELSPEC)
    for cell in cleared.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    return cleared


def _tidied(notebook: NotebookNode) -> NotebookNode:
    """Drop papermill's paths and clock times, so that equal runs give equal files."""
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
    return notebook
