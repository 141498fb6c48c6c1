"""Running an author's command, and what commands and kernels have in common as processes."""

from __future__ import annotations

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event
from typing import Any

from matchgauge.errors import InputError


class CodeError(InputError):
    """The author's code failed. `said` is the cause that it gave, in its own words."""

    def __init__(self, message: str, said: str) -> None:
        super().__init__(message)
        # As Python, R and the shell put it.
        self.lacks_a_file = bool(re.search("No such file|FileNotFound|does not exist", said))


def environment_in(folder: Path) -> dict[str, str]:
    """Our environment variables, for code that runs in `folder`.

    Python would otherwise leave `__pycache__` beside each original module that the code imports.
    """
    return os.environ | {"PWD": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}


def kill(process: subprocess.Popen[bytes]) -> None:
    """End a process that has a session of its own, with whatever it started."""
    with suppress(ProcessLookupError, PermissionError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
    process.wait()


def with_parameters(command: Sequence[str], parameters: Mapping[str, Any]) -> tuple[str, ...]:
    """Put each parameter in the place of its {name}. Other braces stay, since code has them too."""

    def filled(found: re.Match[str]) -> str:
        value = parameters.get(found[1], found[0])
        return value if isinstance(value, str) else json.dumps(value)

    return tuple(re.sub(r"\{([^{}]+)\}", filled, argument) for argument in command)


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
                env=environment_in(folder) | {"PATH": search_path()},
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
