"""The command that checks printed measures against one another."""

from typing import Annotated, Literal

import typer

from matchgauge.cli.common import JsonOption, print_json, record_counts
from matchgauge.errors import InputError, option

commands = typer.Typer()

_Printed = Annotated[
    str | None, typer.Option(metavar="AS_PRINTED", help="Such as 0.90, 96.7% or '> 0.999'.")
]


@commands.command()
def feasible(
    matches: Annotated[str, typer.Option(metavar="N", help="The true matches, TP + FN.")],
    precision: _Printed = None,
    recall: _Printed = None,
    f_measure: _Printed = None,
    accuracy: _Printed = None,
    false_positive_rate: _Printed = None,
    pairs: Annotated[
        str | None, typer.Option(metavar="N", help="All pairs, TP + FP + FN + TN.")
    ] = None,
    records: Annotated[
        str | None,
        typer.Option(
            metavar="N[,N]", help="Instead: the records deduplicated, or those of two sources."
        ),
    ] = None,
    space: Annotated[
        Literal["comparison", "entity"] | None,
        typer.Option(help="Whether TN counts pairs or entities. With two sources, both are tried."),
    ] = None,
    rounding: Annotated[
        Literal["nearest", "any"],
        typer.Option(help="With any, digits may also have been cut off or rounded up."),
    ] = "nearest",
    examples: Annotated[int, typer.Option(metavar="N", help="The most matrices to list.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """Tell whether printed measures can come from any confusion matrix. Exits with 1 if not."""
    from matchgauge.claims import feasibility

    result = feasibility.feasible(
        precision=precision,
        recall=recall,
        f_measure=f_measure,
        accuracy=accuracy,
        false_positive_rate=false_positive_rate,
        matches=_printed_count("matches", matches),
        pairs=None if pairs is None else _printed_count("pairs", pairs),
        records=record_counts(records),
        space=space,
        rounding=rounding,
        examples=examples,
    )
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
    if not result.is_feasible:
        raise typer.Exit(1)


def _printed_count(name: str, text: str) -> int:
    from matchgauge.formulas import parse_printed

    number = parse_printed(text)
    # 1.000 is a thousand in many journals.
    has_decimals = number.last_digit < 1
    if number.bound or number.is_percentage or has_decimals:
        raise InputError(f"{option(name, text)} is no whole number, such as 1097, 1,097 or 5e12.")
    return int(number.value)
