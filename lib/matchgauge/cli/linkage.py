"""Commands that measure a linkage against its truth."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from matchgauge.cli.common import print_json

if TYPE_CHECKING:
    from matchgauge.linkage.result import LinkageResult, Systems

commands = typer.Typer()


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


ThresholdOption = Annotated[
    float | None, _option("T", "A match is a score >= T. By default, the T with the best F.")
]
MinPrecisionOption = Annotated[
    float | None, _option("P", "Take the threshold with the best recall at this precision.")
]
MinRecallOption = Annotated[
    float | None, _option("R", "Take the threshold with the best precision at this recall.")
]
BetaOption = Annotated[float, _option("B", "Count recall B times as much as precision in F.")]
MaxFalseOption = Annotated[
    float | None, _option("SHARE", "For clerical review: the most of accepted pairs that is false.")
]
MaxMissedOption = Annotated[
    float | None, _option("SHARE", "For clerical review: the most of true matches that is missed.")
]
SweepOption = Annotated[
    Path | None, _option("FILE", "Save every threshold's counts, as CSV or .parquet.")
]
TruePairsOption = Annotated[Path | None, _option("FILE", "The truth as a list of matching pairs.")]
CloseTruePairsOption = Annotated[
    bool, typer.Option("--close-true-pairs", help="Add the true pairs that follow from the others.")
]
HeaderOption = Annotated[
    bool | None,
    typer.Option(
        "--true-pairs-header/--no-true-pairs-header",
        help="Whether two columns of true pairs have a header. Needed only where it is unclear.",
    ),
]


def check_outputs(inputs: Sequence[Path], report: Path | None, *tables: Path | None) -> None:
    """Refuse, before the work starts, outputs that could not be written."""
    from matchgauge.errors import InputError
    from matchgauge.outputs import check_destination

    paths = [path.resolve() for path in (report, *tables) if path]
    if len(set(paths)) < len(paths):
        raise InputError("Two outputs have the same name; give each its own.")
    for path in filter(None, tables):
        check_destination(path, inputs)
    if report:
        from matchgauge.research.data_report import check_report_path

        check_report_path(report, inputs)


def deliver(
    result: "LinkageResult | Systems",
    *,
    as_json: bool,
    inputs: Sequence[Path],
    settings: Mapping[str, Any],
    report: Path | None = None,
    sweep: Path | None = None,
    errors: Path | None = None,
) -> None:
    """Write the files that were asked for, then print the result."""
    from matchgauge.linkage.result import Systems
    from matchgauge.outputs import write_table

    if sweep:
        write_table(result.to_frame(), sweep, inputs)
    if errors and result.errors is not None:
        write_table(result.errors, errors, inputs)
    if report:
        from matchgauge.research.data_report import write_report

        write_report(result, report, inputs=inputs, settings=settings)
    if as_json:
        print_json(result.to_list() if isinstance(result, Systems) else result.to_dict())
    else:
        print(result)
