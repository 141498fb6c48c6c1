"""The command line: it parses, calls and prints, and computes nothing.

Commands import what they need when they run, so that `--help` stays quick. A command whose claim
failed raises `typer.Exit(1)`, and nothing else leads to that status.
"""

import codecs
import io
import os
import signal
import sys
import traceback
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

import typer

from matchgauge import __version__

# Importing a module adds its commands, and the help lists them in this order.
from matchgauge.cli import linkage, sampling, placenames, feasible, claims  # noqa: F401  # isort: skip
from matchgauge.cli.building import app
from matchgauge.display.text import wrapped
from matchgauge.errors import ON_COMMAND_LINE, InputError

__all__ = ["app", "main"]

CLAIM_FAILED, REFUSED, UNEXPECTED = 1, 2, 3
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports the two signals


def _show_version(asked: bool) -> None:
    if asked:
        print(f"matchgauge {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """How good is this matching?

    COMMAND --help has an example. It runs in the folder work/data/examples, which
    `matchgauge copy work` makes.

    Exit status: 0 done, 1 a claim failed, 2 bad input or too little memory, 3 an unexpected error.
    """


def main() -> None:
    """Run the command that `sys.argv` names, and exit."""
    ON_COMMAND_LINE.set(True)
    # Treat a request to stop like Ctrl-C, so that kernels and scratch files are cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("transliterate", _transliterate)
        sys.stdout.reconfigure(errors="transliterate")
    try:
        status = _run_command()
        print(end="", flush=True)
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it ends, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = PIPE_CLOSED
    except BaseException as error:
        status, message = _explain(error)
        with suppress(OSError):
            print(message, file=sys.stderr)
    sys.exit(status)


_built = cache(typer.main.get_command)  # for a program that runs many commands


def _run_command() -> int:
    try:
        _built(app)(prog_name="matchgauge")
    except SystemExit as stop:
        if stop.code == CLAIM_FAILED and not isinstance(stop.__context__, typer.Exit):
            # Typer also exits with 1 for a closed pipe, and for a file that ends too soon.
            failure = stop.__context__ or stop
        elif isinstance(stop.code, int):
            return stop.code
        else:
            failure = stop
    raise failure


def _explain(error: BaseException) -> tuple[int, str]:
    if isinstance(error, InputError | OSError):
        return REFUSED, wrapped(f"matchgauge: {error}", sys.stderr)
    trace = "".join(traceback.format_exception(error))
    return UNEXPECTED, f"{trace}matchgauge: Stopped by an unexpected error, shown above."


def _transliterate(error: Any) -> tuple[str, int]:
    """Spell in ASCII what the console cannot show, such as >= for ≥."""
    from anyascii import anyascii

    return anyascii(error.object[error.start : error.end]) or "?", error.end
