"""Options and printing that the commands share."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from matchgauge.display.text import text_table
from matchgauge.errors import InputError

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
ReportOption = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Write a report as one HTML file.")
]


def record_counts(text: str | None) -> list[int] | None:
    """What --records says: a count for each source."""
    if text is None:
        return None
    # 5,000 is more likely one count than a source of five records and an empty one.
    if not re.fullmatch(r"\s*\d{1,30}(\s*,\s*[1-9]\d{0,29})*\s*", text, re.ASCII):
        raise InputError(
            f"--records is {text!r}; give N, or N,M to link, with no thousands separators."
        )
    return [int(count) for count in text.split(",")]


def check_outputs(inputs: Sequence[Path], report: Path | None, *tables: Path | None) -> None:
    """Refuse, before the work starts, outputs that could not be written."""
    from matchgauge.tables.writing import check_distinct, check_table

    check_distinct(filter(None, (report, *tables)))
    for path in filter(None, tables):
        check_table(path, inputs)
    if report:
        from matchgauge.reports.data_report import check_report_path

        check_report_path(report, inputs)


def print_json(value: Any) -> None:
    """Print strict JSON, in which NaN and infinity are null. It is ASCII, to suit any console."""
    import msgspec

    lenient = json.dumps(msgspec.to_builtins(value, enc_hook=lambda array: array.tolist()))
    print(json.dumps(json.loads(lenient, parse_constant=lambda _: None), indent=2))


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows of equal length in aligned columns."""
    print(text_table(list(rows)))
