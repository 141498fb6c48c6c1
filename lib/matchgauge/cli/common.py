"""Options and printing that the commands share."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from matchgauge.formatting import readable

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
ReportOption = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Write a report as one HTML file.")
]
EncodingOption = Annotated[str, typer.Option(help="Text encoding of the input files.")]


def print_json(value: Any) -> None:
    """Print strict JSON, in which NaN and infinity are null."""
    import msgspec

    encoded = msgspec.json.encode(value, enc_hook=lambda array: array.tolist())
    typer.echo(msgspec.json.format(encoded))


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows of equal length in aligned columns."""
    cells = [[readable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
