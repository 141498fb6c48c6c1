"""The manual's tables of options are made from the commands, so that they cannot fall behind."""

from collections import defaultdict
from pathlib import Path

import typer

from matchgauge.cli import app
from matchgauge.options import PANELS

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
START = "<!-- `make pin` writes the rest of this page from lib/matchgauge/options.py. -->\n"
COMMANDS = typer.main.get_command(app).commands


def cell(text):
    text = text.replace("\N{NON-BREAKING HYPHEN}", "-")  # as the help does, after wrapping
    return text.replace("|", "\\|").replace("<", "&lt;")


def rows_of(name):
    """A row for each form of the option, with the commands that have it in that form."""
    commands = defaultdict(list)
    for command, built in COMMANDS.items():
        for option in built.params:
            if option.name == name and option.param_type_name == "option":
                flags = ", ".join(option.opts + option.secondary_opts)
                typed = f"{flags} {option.metavar or ''}".strip()
                dots = " ..." if option.multiple else ""
                commands[typed + dots, option.help].append(command)
    return [
        f"| `{cell(typed)}` | {', '.join(names)} | {cell(text)} |\n"
        for (typed, text), names in commands.items()
    ]


def test_the_manual_lists_every_option(assert_pinned):
    page = PAGE.read_text("utf-8").partition(START)[0] + START
    for panel, options in PANELS.items():
        page += f"\n### {panel}\n\n| option | commands | meaning |\n|---|---|---|\n"
        page += "".join(row for option in options for row in rows_of(option.name))
    assert_pinned(page, PAGE)
