"""The command that draws pairs to check, or records to resolve."""

from collections.abc import Iterator, Mapping
from typing import Any

from matchgauge.cli.building import argument, command, variant
from matchgauge.cli.calls import READING, Call, print_json
from matchgauge.display.text import readable
from matchgauge.errors import InputError


@command(
    argument(
        "table",
        "FILE...",
        "Scored pairs, or a table of all records such as their clusters. Any more are --labels.",
    ),
    example="matchgauge sample pairs.csv --threshold 0.5 --size 10 --out round1.xlsx",
    main="out threshold size labels recheck show seed json",
    more=f"sample mode min_precision floor width id left right score distance decision"
    f" label source {READING} ids_as memory",
    required="out",
    variants=[
        variant("out", value="SHEET", help="The sheet, as .xlsx or CSV. It is written only once."),
        variant("threshold", help="A match is a score >= T. By default, that of the --labels."),
        variant(
            "min_precision",
            help="Draw only accepted pairs: by default, as many as show this precision if all are"
            " matches.",
        ),
        variant("show", help="Show the fields of these records. Give it twice for left and right."),
        variant("sample", value="pairs", help="The --labels were drawn elsewhere, at random."),
    ],
)
def sample(**given: Any) -> None:
    """Draw a sheet of pairs to check, or of records to resolve.

    Label the pairs, and draw the next sheet with --labels. After about 300 labels, draw with
    --recheck until no pair is left, and give all the sheets to linkage --labels. A completed sheet
    of records is a --truth for clusters and linkage.
    """
    from matchgauge.linkage.sampled.entity_sheet import lists_records, sample_records
    from matchgauge.linkage.sampling import WIDTH, sample_pairs

    call, out = Call(given), given["out"]
    done = "Kept the {:,} {} that are in {}" if out.exists() else "Wrote {:,} {} to {}"
    options = call.options
    (first, *others), encoding = options["table"], options.get("encoding", "utf-8")
    is_for_pairs = options.keys() & {"left", "threshold", "labels", "recheck"}
    are_records = not is_for_pairs and lists_records(first, given.get("id"), encoding)
    if are_records and others:
        raise InputError(
            "Give one table of all the records. For several sources, stack their rows, with a "
            "column source_dataset that names each one's source as your pairs or clusters do.\n"
            "Or else draw in Python: mg.sample_records({'a': 'a.csv', 'b': 'b.csv'}, out=...)."
        )
    table = call.first_before_sheets("table")
    if "seed" in options:
        options["rng"] = options.pop("seed")
    if are_records:
        call.refuse_beyond(
            sample_records,
            f"is for pairs, and {table} lists records; leave it out. The sheet shows that file's "
            "fields, and any table of all the records will do.",
        )
        # A sheet that was kept may have added rows.
        drawn = sample_records(table, **options)["draw"].dropna().tolist()
        summary: dict[str, Any] = {"records": len(drawn)}
        text = (
            f"{done.format(len(drawn), 'records', out)}, drawn {drawn[0].partition('@')[0]}.\n"
            "Resolve them in JupyterLab with mg.review, which searches all the records for you.\n"
            "Or else, from the top, give each one's entity a name of its own, and add a row with "
            "that name for every other record of it.\n"
            "Then give the sheet as --truth to clusters or linkage."
        )
    else:
        sheet = sample_pairs(table, **options)
        width = options.get("width", WIDTH)
        summary = {"pairs": len(sheet), "width": width, "interval": None}
        summary |= {str(name): value for name, value in sheet.attrs.items()}
        text = f"{done.format(len(sheet), 'pairs', out)}."
        if len(sheet):
            text += " Label each 1 (a match), 0 (none) or ? (unsure)."
        text = "\n".join([text, *_next_steps(summary, options)])
    if call.as_json:
        print_json({"sheet": str(out), **summary})
    else:
        print(text)


def _next_steps(summary: Mapping[str, Any], options: Mapping[str, Any]) -> Iterator[str]:
    """What the labels show so far, and what to do after the sheet of this `summary`."""
    needed, width, wanted = summary["labels_needed"], summary["width"], options.get("min_precision")
    if missing := summary.get("missing_rounds"):
        yield (
            f"Earlier rounds that are not among the --labels: {', '.join(map(str, missing))}. "
            "Their labels were not used, and this sheet may repeat their pairs."
        )
    if options.get("recheck"):
        if summary["pairs"]:
            yield "Then add it to the --labels and use --recheck again, until no pair is left."
        elif due := summary.get("rechecks_due"):
            yield f"Label the last recheck: {due:,} of its pairs are still due their look."
        else:
            yield "No label is due another look. Give all the sheets to linkage --labels."
        return
    if so_far := summary.get("intervals"):
        yield f"So far, the 95% interval of precision is {readable(so_far['precision'])}."
    if wanted is not None:
        if needed is None:
            yield f"More labels are not likely to show a precision of {wanted}."
        elif needed:
            yield f"To show {wanted}, check {needed:,} more pairs, counting these."
        else:
            yield f"That shows a precision of {wanted}."
    elif so_far:
        yield f"That of recall above the floor is {readable(so_far['recall_above_floor'])}."
        if needed is None:
            yield f"The unsure labels alone keep them wider than {width:g}; settle them."
        elif needed:
            yield f"A width of {width:g} needs about {needed:,} more labels, counting these."
        else:
            yield f"Both are already no wider than {width:g}."
    else:
        again = f", with --width {width:g}" if "width" in options else ""
        yield f"Give it as --labels to the next draw{again}, which says how many more are needed."
    yield "After the last round, give all the sheets as --labels with --recheck, to catch slips."
