"""The command that draws pairs to check, or records to resolve."""

from pathlib import Path
from typing import Annotated, Any

import typer

from matchgauge.cli import linkage
from matchgauge.cli.common import JsonOption, print_json
from matchgauge.cli.reading import (
    EncodingOption,
    IdsAsOption,
    Inputs,
    MissingOption,
    NotMissingOption,
    ReadOption,
)
from matchgauge.display.text import readable
from matchgauge.errors import InputError

commands = typer.Typer()


@commands.command()
def sample(
    pairs: Annotated[
        Path, typer.Argument(metavar="FILE", help="Scored pairs, or the clusters of all records.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="SHEET", help="The sheet, .xlsx or CSV, written once.")
    ],
    threshold: Annotated[
        float | None,
        typer.Option(metavar="T", help="A match is a score >= T. By default, that of --labels."),
    ] = None,
    size: Annotated[int, typer.Option(metavar="N", help="How many to draw.")] = 100,
    labels: linkage.LabelsOption = None,
    show: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="RECORDS", help="Show these records' fields. Give it twice for left and right."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same sheet.")] = 1,
    width: Annotated[
        float,
        typer.Option(metavar="W", help="Say how many labels an interval of F this wide needs."),
    ] = 0.05,
    sample: Annotated[
        str | None,
        typer.Option(metavar="pairs", help="The --labels were drawn elsewhere, at random."),
    ] = None,
    as_json: JsonOption = False,
    mode: linkage.ModeOption = None,
    id: linkage.IdOption = None,
    left: linkage.LeftOption = None,
    right: linkage.RightOption = None,
    score: linkage.ScoreOption = None,
    distance: linkage.DistanceOption = None,
    decision: linkage.DecisionOption = None,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of --labels with them.")
    ] = None,
    source: linkage.SourceOption = None,
    memory: linkage.MemoryOption = None,
    encoding: EncodingOption = None,
    read: ReadOption = None,
    missing: MissingOption = None,
    not_missing: NotMissingOption = None,
    ids_as: IdsAsOption = None,
) -> None:
    """Draw a sheet of pairs to check, or of records whose entities are to be resolved.

    Label pairs, draw the next with --labels, and after about three give all to linkage --labels.
    A completed sheet of records is a --truth for clusters and linkage.
    """
    arguments = locals() | {"rng": seed}
    inputs = Inputs([pairs, out, *(labels or ()), *(show or ())], encoding, read)
    done = "Kept the {:,} {} that are in {}" if out.exists() else "Wrote {:,} {} to {}"
    from matchgauge.linkage.sampled.entity_sheet import lists_records, sample_records
    from matchgauge.linkage.sampling import sample_pairs

    options = inputs.keywords(arguments, "pairs", "seed", "width")
    is_for_pairs = options.keys() & {"left", "threshold", "labels"}
    if not is_for_pairs and lists_records(inputs[pairs], id, inputs.encoding):
        if options.keys() - {"size", "rng", "out", *linkage.TABLE_OPTIONS}:
            raise InputError(
                f"{pairs} lists records, so only --size, --seed and the options for reading apply. "
                "The sheet shows that file's fields; any table of all the records will do."
            )
        sheet = sample_records(inputs[pairs], **options)
        drawn = sheet["draw"].dropna().tolist()  # a sheet that was kept may have added rows
        if as_json:
            return print_json({"sheet": str(out), "records": len(drawn)})
        print(f"{done.format(len(drawn), 'records', out)}, drawn {drawn[0]}.")
        return print(
            "From the top, name each one's entity, and add a row with that name for every other "
            "record of it.\nThen give the sheet as --truth to clusters or linkage."
        )
    sheet = sample_pairs(inputs[pairs], width=width, **options)
    outlook = {name: sheet.attrs.get(name) for name in ("interval", "labels_needed")}
    if as_json:
        return print_json({"sheet": str(out), "pairs": len(sheet), "width": width, **outlook})
    print(
        done.format(len(sheet), "pairs", out) + ". Label each 1 (a match), 0 (none) or ? (unsure)."
    )
    print(_outlook(width, **outlook))


def _outlook(width: float, interval: Any, labels_needed: int | None) -> str:
    if interval is None:
        return "Then give it as --labels to the next draw, which says how many more are needed."
    so_far = f"So far, F among the candidates is {readable(interval)} (95% interval)."
    if labels_needed is None:
        return f"{so_far} The unsure labels alone keep it wider than {width:g}; settle them."
    if labels_needed == 0:
        return f"{so_far} That is already no wider than {width:g}."
    return (
        f"{so_far} A width of {width:g} needs about {labels_needed:,} more labels, counting these."
    )
