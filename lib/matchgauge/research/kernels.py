"""Kernels of this interpreter, whatever others the user has registered."""

import os
import subprocess
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager


class Kernels:
    """The kernels of one run, so that any thread can stop them all.

    If this process is killed outright, each kernel notices within a second and exits by itself.
    """

    def __init__(self) -> None:
        self._processes: list[subprocess.Popen[bytes]] = []
        self._killed = False

    def kill(self) -> None:
        self._killed = True
        for process in self._processes:
            process.kill()

    def manager_class(self, sockets: Path) -> type[AsyncKernelManager]:
        """A class, because a client only shuts down a manager that it made itself."""
        kernels = self

        class Manager(AsyncKernelManager):
            def __init__(self, **options: Any) -> None:
                if os.name == "posix":
                    options |= {"transport": "ipc", "ip": str(sockets / "k")}
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                # MPLBACKEND would stop figures from being shown, and stdout may be carrying JSON.
                env = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}
                silent = subprocess.DEVNULL
                await super().start_kernel(env=env, stdout=silent, stderr=silent, **options)
                kernels._processes.append(self.provisioner.process)  # type: ignore[union-attr]
                if kernels._killed:
                    kernels.kill()

        return Manager
