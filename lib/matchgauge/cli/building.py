"""How a command is built from the table of options, and how its help is laid out."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from inspect import Parameter, Signature, cleandoc
from pathlib import Path
from typing import Any, Literal

import typer
from typer.core import TyperCommand

from matchgauge.cli.memory import explaining_lack_of_memory
from matchgauge.errors import InputError, flag_of
from matchgauge.options import OPTIONS, PANELS, Option, check_options

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
ARGUMENTS, MAIN = "Arguments", "Main options"
# Click breaks lines at any hyphen, so those of a flag are hidden from it while it does.
_HIDDEN_HYPHEN = "\N{NON-BREAKING HYPHEN}"


def _unbreakable(text: str) -> str:
    return re.sub(r"--[\w-]+", lambda flag: flag[0].replace("-", _HIDDEN_HYPHEN), text)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that is given twice, of which the parser would keep the last."""
        trial = typer.Context(self, resilient_parsing=True)
        given: list[Any] = self.make_parser(trial).parse_args(list(args))[2]
        for each, times in Counter(given).items():
            if times > 1 and not each.multiple and (each.secondary_opts or not each.is_flag):
                flags = " or ".join(each.opts + each.secondary_opts)
                raise InputError(f"{flags} is given {times} times; give it once.")
        return super().parse_args(ctx, args)

    def get_help(self, ctx: Any) -> str:
        return super().get_help(ctx).replace(_HIDDEN_HYPHEN, "-")

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(value for value, _ in self._rows(ctx, ARGUMENTS)), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer shows panels only through Rich, which would be slow to load."""
        for panel in (ARGUMENTS, MAIN, *PANELS):
            if rows := self._rows(ctx, panel):
                with formatter.section(panel):
                    formatter.write_dl(rows, col_max=24)

    def _rows(self, ctx: Any, panel: str) -> list[Any]:
        parameters: list[Any] = self.params
        # An early Typer on a later Click loses the help of an argument.
        return [
            (each.metavar, each.help or "") if panel == ARGUMENTS else each.get_help_record(ctx)
            for each in parameters
            if each.rich_help_panel == panel
        ]


def command(
    *arguments: Option,
    example: str,
    main: str = "",
    more: str = "",
    required: str = "",
    variants: Sequence[Option] = (),
) -> Callable[[Callable[..., None]], None]:
    """Make a function the command of its name. It gets what the user gave, as keywords.

    Parameters
    ----------
    arguments
        What comes without a flag. One whose `value` is in square brackets may be left out.
    example
        Lines that run in the folder of examples. The help has them under the docstring.
    main, more, required
        Names in `OPTIONS`, with spaces between: those that the help shows first, the rest, and
        those of either kind that must be given.
    variants
        Options of which this command takes another form, or has more to say.
    """
    rows = OPTIONS | {each.name: each for each in variants}
    panels = dict.fromkeys(main.split(), MAIN)
    for panel, listed in PANELS.items():
        panels |= {each.name: panel for each in listed if each.name in more.split()}
    parameters = [_parameter(each, ARGUMENTS, each.value[0] != "[") for each in arguments]
    for name, panel in panels.items():
        parameters.append(_parameter(rows[name], panel, name in required.split()))

    def register(function: Callable[..., None]) -> None:
        def run(**parsed: Any) -> None:
            check_options(parsed)
            with explaining_lack_of_memory(parsed.get("memory")):
                function(**{name: value for name, value in parsed.items() if value is not None})

        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]  # Typer reads it
        # The mark \b keeps a paragraph's lines as they are.
        lines = "\n  ".join(["\b\nExample:", *example.splitlines()])
        text = f"{cleandoc(function.__doc__ or '')}\n\n{lines}"
        app.command(function.__name__, cls=_Command, help=_unbreakable(text))(run)

    return register


def argument(name: str, value: str, text: str) -> Option:
    """A path that comes without a flag. Several may be given if `value` ends in dots."""
    return Option(name, value, text, Path, repeats=value.endswith("..."))


def variant(name: str, **changes: Any) -> Option:
    return replace(OPTIONS[name], **changes)


def _parameter(row: Option, panel: str, is_required: bool) -> Parameter:
    """A row as Typer takes it. What is not given is None, and the library's default holds."""
    kind: Any = Literal[row.choices] if row.choices else row.type
    declare: Any = typer.Argument if panel == ARGUMENTS else typer.Option
    is_switch = row.type is bool and not row.opposite  # Typer adds --no-NAME unless given a flag
    declared = declare(
        ... if is_required else None,
        *([flag_of(row.name)] if is_switch else []),
        metavar=row.value or "|".join(row.choices) or None,
        help=_unbreakable(row.help),
        rich_help_panel=panel,
        show_default=False,
    )
    annotation = list[kind] if row.repeats else kind
    return Parameter(row.name, Parameter.KEYWORD_ONLY, default=declared, annotation=annotation)
