"""The command that checks printed measures against one another."""

from typing import Any

import typer

from matchgauge.cli.building import command, variant
from matchgauge.cli.calls import print_json, record_counts
from matchgauge.errors import InputError, option


@command(
    example="matchgauge feasible --precision 0.967 --recall 0.892 --true-matches 1097",
    main="true_matches precision recall f_measure accuracy false_positive_rate pairs records",
    more="space rounding examples json",
    required="true_matches",
    variants=[
        variant("records", help="Instead: the records deduplicated, or those of two sources.")
    ],
)
def feasible(true_matches: str, json: bool = False, **options: Any) -> None:
    """Tell whether printed measures fit any confusion matrix.

    The exit status is 1 if they do not.
    """
    from matchgauge.claims import feasibility

    if "pairs" in options:
        options["pairs"] = _printed_count("pairs", options["pairs"])
    if "records" in options:
        options["records"] = record_counts(options["records"])
    result = feasibility.feasible(matches=_printed_count("true_matches", true_matches), **options)
    if json:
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
