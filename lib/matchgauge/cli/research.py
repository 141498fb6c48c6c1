"""Commands that run notebooks and check claims."""

import typer

commands = typer.Typer()
