"""Running an author's command, and what commands and kernels have in common as processes."""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event

from matchgauge.errors import InputError

# Python would otherwise leave __pycache__ beside each original module that the code imports.
NO_CACHE = {"PYTHONDONTWRITEBYTECODE": "1"}


class CodeError(InputError):
    """The author's code failed. `said` is the cause that it gave, in its own words."""

    def __init__(self, message: str, said: str) -> None:
        super().__init__(message)
        # As Python, R and the shell put it.
        self.lacks_a_file = bool(re.search("No such file|FileNotFound|does not exist", said))


def kill(process: subprocess.Popen[bytes]) -> None:
    """End a process that has a session of its own, with whatever it started."""
    with suppress(ProcessLookupError, PermissionError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
    process.wait()


def search_path() -> str:
    """Ours comes last, so that "python" is found where no environment is active."""
    return os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])


def run_command(command: Sequence[str], folder: Path, stop: Event) -> None:
    """Run it without a shell, until it ends or `stop` is set. What it started ends with it."""
    with TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=os.environ | NO_CACHE | {"PATH": search_path(), "PWD": str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,  # ours may carry JSON
                stderr=log,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            is_absent = isinstance(error, FileNotFoundError) and "/" not in command[0]
            cause = "it is not on the PATH" if is_absent else getattr(error, "strerror", error)
            raise InputError(f"cannot start {command[0]!r}: {cause}") from error
        try:
            while process.poll() is None and not stop.wait(0.02):
                pass
        finally:
            kill(process)
        if status := process.returncode:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 1000))
            said = log.read().decode("utf-8", "replace").strip().splitlines()[-5:]
            ended = f"`{shlex.join(command)}` ended with status {status}"
            raise CodeError("\n  ".join([ended, *said]), "\n".join(said))
