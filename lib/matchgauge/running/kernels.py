"""Choosing the kernel that runs a notebook, starting it, and ending it without a trace."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager, NoSuchKernel
from jupyter_client.manager import KernelManager
from jupyter_core.utils import ensure_event_loop

from matchgauge.errors import InputError
from matchgauge.running.processes import kill

if TYPE_CHECKING:
    from nbformat import NotebookNode

_T = TypeVar("_T")
_LONGEST_SOCKET_FOLDER = 90  # a Unix socket's whole path has about 100 bytes


def saved_kernel(notebook: NotebookNode, unless_python: bool) -> KernelSpec | None:
    """The kernel that the notebook was saved with, if Jupyter knows it.

    None stands for this interpreter's. So does "python3", as every environment calls its own.
    """
    stored = notebook.metadata.get("kernelspec", {})
    own, language = str(stored.get("name")), str(stored.get("language", "python"))
    is_python = language.lower().startswith("python")
    if not (is_python and (unless_python or own in ("python", "python3"))):
        with suppress(InputError):
            return known_kernel(own)
    if not is_python:
        raise InputError(f"it is written in {language}, and Jupyter has no kernel {own!r} here")
    return None


def known_kernel(name: str) -> KernelSpec:
    """The kernel that Jupyter knows by this name."""
    try:
        spec = KernelSpecManager().get_kernel_spec(name)
    except (NoSuchKernel, ValueError) as error:
        known = ", ".join(sorted(KernelSpecManager().find_kernel_specs()))
        raise InputError(
            f"Jupyter has no working kernel {name!r}; name one of {known}, or give the path of"
            " a Python, such as .venv/bin/python"
        ) from error
    spec.name = name
    return spec


def kernel_of_python(python: Path) -> KernelSpec:
    """A kernel for the Python at this path, which need not be registered with Jupyter."""
    if not shutil.which(python):
        raise InputError(f"the kernel {python} is not a Python that can be run")
    return KernelSpec(
        name="python3",
        display_name="Python 3 (its own environment)",
        language="python",
        argv=[str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        env={"PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()])},
    )


def python_of(spec: KernelSpec) -> str:
    """The interpreter of an IPython kernel that is started directly, or else nothing."""
    if spec.argv[-4:-2] != ["-m", "ipykernel_launcher"] or "python" not in Path(spec.argv[0]).name:
        return ""
    return str(spec.argv[0]) if Path(spec.argv[0]).is_absolute() else sys.executable  # as Jupyter


def with_own_loop(work: Callable[[], _T]) -> _T:
    """For a thread of ours. Jupyter's libraries open an event loop in it, and never close it."""
    with closing(ensure_event_loop()):
        return work()


def _apart(work: Callable[[], object]) -> None:
    """The caller's thread may have a loop, which is not ours to close."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(with_own_loop, work).result()


class Kernel(KernelManager):
    """Without a `spec`, a kernel of this interpreter, whatever others the user has registered.

    It starts at once, in `folder`. `variables` fill in what our environment does not set.
    If this process is killed outright, IPython notices within a second and exits by itself.
    """

    def __init__(self, folder: Path, spec: KernelSpec | None, variables: Mapping[str, str]) -> None:
        super().__init__(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
        )
        self._kernel_spec = self.own_spec = spec
        self.scratch = tempfile.TemporaryDirectory(prefix="mg")
        is_ipython = spec is None or python_of(spec)
        is_short = len(os.fsencode(self.scratch.name)) <= _LONGEST_SOCKET_FOLDER
        if is_ipython and is_short and os.name == "posix":
            self.transport, self.ip = "ipc", f"{self.scratch.name}/k"
        self.clients: list[Any] = []
        self.stderr = Path(self.scratch.name, "stderr")
        arguments = ["--HistoryManager.hist_file=:memory:"] if is_ipython else []
        environment = {**variables, **os.environ, "PWD": str(folder)}
        environment.pop("MPLBACKEND", None)  # it would stop figures from being shown
        options = {"cwd": folder, "env": environment, "extra_arguments": arguments}
        try:
            with self.stderr.open("wb") as stderr:  # our own stdout may carry JSON
                _apart(
                    lambda: self.start_kernel(stdout=subprocess.DEVNULL, stderr=stderr, **options)
                )
        except OSError as error:
            self.close()
            name = spec.name if spec else "python3"
            raise InputError(f"The kernel {name!r} did not start: {error}.") from error
        self.process: subprocess.Popen[bytes] = self.provisioner.process  # type: ignore[union-attr]

    def client(self, **options: Any) -> Any:
        # papermill leaves it to us to close the client of a kernel that we started.
        self.clients.append(super().client(**options))
        return self.clients[-1]

    def kill(self) -> None:
        """End it at once, with whatever its cells started. Any thread may call this."""
        if self.process.poll() is None:
            kill(self.process)

    async def _async_wait(self, pollinterval: float = 0.1) -> None:
        await super()._async_wait(0.005)  # so the wait for its end is no longer than need be

    def close(self) -> None:
        """Let it exit if it still runs, and release its sockets and scratch files."""
        while self.clients:
            self.clients.pop().stop_channels()
        _apart(lambda: self.shutdown_kernel() if self.is_alive() else self.cleanup_resources())
        self.scratch.cleanup()
