"""The one exception that users are meant to read, and how its messages name an option."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class InputError(ValueError):
    """Bad input. The message names the place, the value and the remedy in a line or two."""

    parts: tuple["InputError", ...] = ()  # of an error that asks several questions at once


class Questions:
    """Collect the questions that are due, and ask them all when the `with` block ends.

    Each step that may raise an `InputError` runs under `collecting`, and must not need the result
    of another. An error outside those steps ends the block, and joins the list.

    >>> with Questions() as questions:
    ...     questions.add(InputError("Which column is the id?"))
    ...     with questions.collecting():
    ...         raise InputError("Is NA a value?")
    Traceback (most recent call last):
    matchgauge.errors.InputError: There are 2 things to settle.
    1. Which column is the id?
    2. Is NA a value?
    """

    def __init__(self) -> None:
        self._due: dict[str, InputError] = {}

    def add(self, error: InputError) -> None:
        """A question that is already on the list is not repeated."""
        for each in error.parts or [error]:
            self._due.setdefault(str(each), each)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(error)

    def __enter__(self) -> "Questions":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError):
            self.add(error)
        elif error is not None:
            return
        if len(self._due) == 1:
            [only] = self._due.values()
            raise only from only.__cause__
        if self._due:
            items = (f"{n}. {text}".replace("\n", "\n   ") for n, text in enumerate(self._due, 1))
            together = InputError(
                "\n".join([f"There are {len(self._due)} things to settle.", *items])
            )
            together.parts = tuple(self._due.values())
            raise together from None


def for_each(step: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """What a step returns for each item. The questions about all the items are asked in one run."""
    results = []
    with Questions() as questions:
        for item in items:
            with questions.collecting():
                results.append(step(item))
    return results


def together(*steps: Callable[[], Any]) -> list[Any]:
    """As `for_each`, for steps of different kinds."""
    return for_each(lambda step: step(), steps)


def option(keyword: str, value: object = None, *, flag: str | None = None) -> str:
    """An option, perhaps with its value, as the user would type it: in Python or in a shell.

    `flag` is for an option whose name on the command line is not the keyword with hyphens.

    >>> option("true_pairs"), option("sample", "subset"), option("closure", True)
    ('true_pairs=', "sample='subset'", 'closure=True')
    """
    if not ON_COMMAND_LINE.get():
        return f"{keyword}={'' if value is None else repr(value)}"
    flag = flag or flag_of(keyword)
    if value is None or isinstance(value, bool):
        return flag.replace("--", "--no-", 1) if value is False else flag
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag} {shlex.quote(str(each))}" for each in values)


def flag_of(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"


@contextmanager
def located(where: str) -> Iterator[None]:
    """Say where the input was at fault, before the message of an error in the block."""
    try:
        yield
    except InputError as error:  # it keeps its type, and with that any partly executed notebook
        error.args = (f"{where}: {str(error).removesuffix('.')}.",)
        error.parts = ()  # which would be asked again without the place
        raise
