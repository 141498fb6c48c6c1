"""The command that draws pairs to check, or records to resolve."""

from typing import Any

from matchgauge.cli.building import argument, command, variant
from matchgauge.cli.calls import READING, Call, print_json
from matchgauge.display.text import readable


@command(
    argument("table", "FILE", "Scored pairs, or a table of all records such as their clusters."),
    example="matchgauge sample pairs.csv --threshold 0.5 --size 10 --out round1.xlsx",
    main="out threshold size labels show seed json",
    more=f"sample mode width id left right score distance decision label source {READING} ids_as"
    " memory",
    required="out",
    variants=[
        variant("out", value="SHEET", help="The sheet, as .xlsx or CSV. It is written only once."),
        variant("threshold", help="A match is a score >= T. By default, that of the --labels."),
        variant("show", help="Show the fields of these records. Give it twice for left and right."),
        variant("sample", value="pairs", help="The --labels were drawn elsewhere, at random."),
    ],
)
def sample(**given: Any) -> None:
    """Draw a sheet of pairs to check, or of records to resolve.

    Label the pairs, draw the next sheet with --labels, and after about three sheets give them all
    to linkage --labels. A completed sheet of records is a --truth for clusters and linkage.
    """
    from matchgauge.linkage.sampled.entity_sheet import lists_records, sample_records
    from matchgauge.linkage.sampling import WIDTH, sample_pairs

    call, out = Call(given), given["out"]
    done = "Kept the {:,} {} that are in {}" if out.exists() else "Wrote {:,} {} to {}"
    options = call.options
    table = options.pop("table")
    if "seed" in options:
        options["rng"] = options.pop("seed")
    is_for_pairs = options.keys() & {"left", "threshold", "labels"}
    if not is_for_pairs and lists_records(table, given.get("id"), options.get("encoding", "utf-8")):
        call.refuse_beyond(
            sample_records,
            f"is for pairs, and {table} lists records; leave it out. The sheet shows that file's "
            "fields, and any table of all the records will do.",
        )
        # A sheet that was kept may have added rows.
        drawn = sample_records(table, **options)["draw"].dropna().tolist()
        summary: dict[str, Any] = {"records": len(drawn)}
        text = (
            f"{done.format(len(drawn), 'records', out)}, drawn {drawn[0]}.\n"
            "From the top, name each one's entity, and add a row with that name for every other "
            "record of it.\nThen give the sheet as --truth to clusters or linkage."
        )
    else:
        sheet = sample_pairs(table, **options)
        outlook = {name: sheet.attrs.get(name) for name in ("interval", "labels_needed")}
        width = options.get("width", WIDTH)
        summary = {"pairs": len(sheet), "width": width, **outlook}
        text = (
            f"{done.format(len(sheet), 'pairs', out)}. Label each 1 (a match), 0 (none) or ? "
            f"(unsure).\n{_outlook(width, **outlook)}"
        )
    if call.as_json:
        print_json({"sheet": str(out), **summary})
    else:
        print(text)


def _outlook(width: float, interval: Any, labels_needed: int | None) -> str:
    from matchgauge.linkage.sampling import WIDTH

    if interval is None:
        advice = "Then give it as --labels to the next draw, which says how many more are needed."
        return advice if width == WIDTH else f"{advice} Give --width {width:g} there too."
    so_far = f"So far, F among the candidates is {readable(interval)} (95% interval)."
    if labels_needed is None:
        return f"{so_far} The unsure labels alone keep it wider than {width:g}; settle them."
    if labels_needed == 0:
        return f"{so_far} That is already no wider than {width:g}."
    return (
        f"{so_far} A width of {width:g} needs about {labels_needed:,} more labels, counting these."
    )
