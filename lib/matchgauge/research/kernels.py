"""Kernels of this interpreter, whatever others the user has registered."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

_LONGEST_SOCKET_FOLDER = 90  # a Unix socket's whole path has about 100 bytes


class Kernels:
    """The kernels of one run, so that any thread can stop them all.

    If this process is killed outright, each kernel notices within a second and exits by itself.
    """

    def __init__(self, side_by_side: int) -> None:
        # MPLBACKEND would stop figures from being shown.
        self._environment = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}
        if side_by_side > 1:  # OpenBLAS threads spin while they wait, and starve the other kernels
            threads = max(1, (os.cpu_count() or 1) // side_by_side)
            self._environment.setdefault("OPENBLAS_NUM_THREADS", str(threads))
        self._processes: list[subprocess.Popen[bytes]] = []
        self._killed = False

    def kill(self) -> None:
        self._killed = True
        for process in self._processes:
            with suppress(ProcessLookupError):
                if os.name != "posix":
                    process.kill()
                elif process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)  # with whatever its cells started

    def manager_class(self, sockets: Path) -> type[AsyncKernelManager]:
        """A class, because a client only shuts down a manager that it made itself."""
        kernels = self

        class Manager(AsyncKernelManager):
            def __init__(self, **options: Any) -> None:
                if os.name == "posix" and len(os.fsencode(sockets)) <= _LONGEST_SOCKET_FOLDER:
                    options |= {"transport": "ipc", "ip": str(sockets / "k")}
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                env, silent = kernels._environment, subprocess.DEVNULL  # stdout may carry JSON
                await super().start_kernel(env=env, stdout=silent, stderr=silent, **options)
                kernels._processes.append(self.provisioner.process)  # type: ignore[union-attr]
                if kernels._killed:
                    kernels.kill()

        return Manager
