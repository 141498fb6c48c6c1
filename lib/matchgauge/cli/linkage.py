"""Commands that measure a linkage against its truth."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from matchgauge.cli.common import (
    JsonOption,
    ReportOption,
    check_outputs,
    print_json,
    record_counts,
)
from matchgauge.cli.reading import (
    EncodingOption,
    IdsAsOption,
    Inputs,
    MissingOption,
    NotMissingOption,
    ReadOption,
    path_named,
)
from matchgauge.errors import InputError, option

commands = typer.Typer()

TABLE_OPTIONS = ("id", "source", "memory", "encoding", "missing", "not_missing", "ids_as")
PAIR_OPTIONS = ("sample", "mode", "left", "right", "score", "distance", "decision", "label")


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
    float | None, _option("SHARE", "For clerical review: largest false share of accepted pairs.")
]
MaxMissedOption = Annotated[
    float | None, _option("SHARE", "For clerical review: largest share of true matches missed.")
]
SweepOption = Annotated[
    Path | None, _option("FILE", "Save every threshold's counts, as CSV, .xlsx or .parquet.")
]
TruePairsOption = Annotated[Path | None, _option("FILE", "The truth as a list of every match.")]
SampleOption = Annotated[
    str | None, _option("subset", "The truth's records were labelled only among themselves.")
]
AnySampleOption = Annotated[
    str | None,
    _option(
        "records|entities|subset|pairs",
        "A partial truth has the whole entities of random records, equally likely whole "
        "entities, or records labelled only among themselves. Or --labels are random pairs.",
    ),
]
LabelOption = Annotated[
    str | None, _option("COLUMN", "The column of the true or checked pairs that says yes or no.")
]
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


def deliver(
    result: Any,
    options: Mapping[str, Any],
    inputs: Sequence[Path],
    as_json: bool,
    *,
    report: Path | None = None,
    sweep: Path | None = None,
    errors: Path | None = None,
) -> None:
    """Write the files that were asked for, then print the result."""
    from matchgauge.linkage.results.ranking import Ranked
    from matchgauge.tables.writing import check_replaceable, write_table

    tables = {sweep: result.to_frame()} if sweep else {}
    if errors:
        tables[errors] = result.errors
    for path, frame in tables.items():  # a refusal comes before anything is written
        check_replaceable(path, frame)
    for path, frame in tables.items():
        write_table(frame, path, inputs)
    if report:
        from matchgauge.reports.data_report import write_report

        files = ("truth", "true_pairs", "show")  # the footer lists these with their hashes
        settings = {name: v for name, v in options.items() if v is not False and name not in files}
        write_report(result, report, inputs=inputs, settings=settings)
    if as_json:
        print_json(result.to_list() if isinstance(result, Ranked) else result.to_dict())
    else:
        print(result)


def _column(role: str, usual: str) -> Any:
    return _option("COLUMN", f"The column with {role}. By default, {usual}.")


TruthOption = Annotated[Path | None, _option("FILE", "The truth as each record's entity.")]
IdOption = Annotated[str | None, _column("the record id", "unique_id, rec_id or id")]
SourceOption = Annotated[str | None, _column("a record's source", "source_dataset")]
EntityOption = Annotated[str | None, _column("the true label", "entity, cluster_id or cluster")]
MemoryOption = Annotated[
    str | None, _option("SIZE", "Memory for queries, such as 2GB. The rest spills to disk.")
]
ModeOption = Annotated[
    str | None, _option("dedupe|link|both", "Pairs within sources, between them, or both.")
]
LeftOption = Annotated[str | None, _column("a pair's first id", "the id with _l or _1")]
RightOption = Annotated[str | None, _column("a pair's second id", "the id with _r or _2")]
ScoreOption = Annotated[
    str | None,
    _column("the score, or none", "match_weight, match_probability or score"),
]
DistanceOption = Annotated[
    str | None, _option("COLUMN", "A score in which lower is better: a match is <= T.")
]
DecisionOption = Annotated[
    str | None, _option("COLUMN", "The column that says which pairs were accepted.")
]
LabelsOption = Annotated[
    list[Path] | None, _option("SHEET", "Checked pairs. Repeat it for each sheet.")
]
ByOption = Annotated[
    list[str] | None, _option("COLUMN", "Also measure each group of records with one value here.")
]
ByMissingOption = Annotated[
    list[str] | None, _option("COLUMN", "Also measure the records that lack this, and the rest.")
]
ErrorsOption = Annotated[
    Path | None, _option("FILE", "List the false and missed matches, as CSV, .xlsx or .parquet.")
]
ShowOption = Annotated[
    list[Path] | None,
    _option("RECORDS", "The records' fields, for --errors and --by. Twice for left and right."),
]
TrueLeftOption = Annotated[str | None, _option("COLUMN", "The first id in the true pairs.")]
TrueRightOption = Annotated[str | None, _option("COLUMN", "Their second id.")]
RecordsOption = Annotated[
    str | None, _option("N[,N]", "With --true-pairs or a sample: the records in each source.")
]


@commands.command()
def linkage(
    pairs: Annotated[
        list[Path], typer.Argument(metavar="PAIRS...", help="Scored pairs, a file per system.")
    ],
    truth: TruthOption = None,
    true_pairs: TruePairsOption = None,
    labels: LabelsOption = None,
    records: RecordsOption = None,
    sample: AnySampleOption = None,
    mode: ModeOption = None,
    threshold: Annotated[
        list[str] | None,
        _option(
            "[FILE=]T", "A match is a score >= T, in all PAIRS or in one. By default, the best F."
        ),
    ] = None,
    min_precision: MinPrecisionOption = None,
    min_recall: MinRecallOption = None,
    beta: BetaOption = 1.0,
    max_false: MaxFalseOption = None,
    max_missed: MaxMissedOption = None,
    closure: Annotated[
        bool, typer.Option("--closure", help="Also measure after transitive closure.")
    ] = False,
    one_to_one: Annotated[
        bool, typer.Option("--one-to-one", help="Also measure with one link for each record.")
    ] = False,
    by: ByOption = None,
    by_missing: ByMissingOption = None,
    errors: ErrorsOption = None,
    show: ShowOption = None,
    sweep: SweepOption = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
    close_true_pairs: CloseTruePairsOption = False,
    true_pairs_header: HeaderOption = None,
    true_pairs_order: Annotated[
        Literal["same", "swapped", "any"] | None,
        typer.Option(help="When linking: the order of the sources, against that in PAIRS."),
    ] = None,
    id: IdOption = None,
    left: LeftOption = None,
    right: RightOption = None,
    true_left: TrueLeftOption = None,
    true_right: TrueRightOption = None,
    score: ScoreOption = None,
    distance: DistanceOption = None,
    decision: DecisionOption = None,
    scale: Annotated[
        Literal["probability", "weight"] | None,
        typer.Option(help="With --labels: what the score is, to check its calibration."),
    ] = None,
    label: LabelOption = None,
    source: SourceOption = None,
    entity: EntityOption = None,
    left_source: Annotated[
        str | None, _option("NAME", "The source of the left ids, where the pairs do not say.")
    ] = None,
    resolution: Annotated[
        float | None, _option("STEP", "Report only thresholds that are multiples of STEP.")
    ] = None,
    memory: MemoryOption = None,
    encoding: EncodingOption = None,
    read: ReadOption = None,
    missing: MissingOption = None,
    not_missing: NotMissingOption = None,
    ids_as: IdsAsOption = None,
) -> None:
    """Measure scored pairs against a truth, or estimate them from checked pairs.

    All record pairs count, so true matches that blocking removed are false negatives.
    """
    arguments = locals() | {
        "records": record_counts(records),
        "threshold": _thresholds(threshold or [], pairs[:1] if labels else pairs),
        "errors": errors is not None,
    }
    inputs = Inputs([*pairs, truth, true_pairs, *(labels or ()), *(show or ())], encoding, read)
    check_outputs(inputs.paths, report, sweep, errors)
    options = inputs.keywords(arguments, "pairs", "labels", "sweep")
    first, *others = (inputs[path] for path in pairs)
    result: Any
    if labels:
        from matchgauge.linkage.sampling import estimate_linkage
        from matchgauge.tables.sheets import has_draw, open_table, open_tabs

        options = _for_labels(options)
        # In --labels a.csv b.csv, the parser takes b.csv for more pairs.
        opening = partial(open_table, encoding=inputs.encoding)
        for other in others:
            if not any(map(has_draw, open_tabs(other, opening))):
                raise InputError(
                    f"{other} is not a sheet that matchgauge drew, and --labels measures one "
                    f"system, {first}.\nLeave it out if it holds predictions. If it holds checked "
                    f"pairs, give it as {option('labels', other)}."
                )
        result = estimate_linkage(first, [*(inputs[path] for path in labels), *others], **options)
    elif scale:
        raise InputError("--scale goes with --labels.")
    else:
        from matchgauge.linkage.evaluate import evaluate_linkage

        result = evaluate_linkage([first, *others] if others else first, **options)
    deliver(result, options, inputs.paths, as_json, report=report, sweep=sweep, errors=errors)


def _for_labels(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that an estimate from checked pairs takes. Any other is refused."""
    taken = (*PAIR_OPTIONS, *TABLE_OPTIONS, "threshold", "min_precision", "scale")
    for name, value in options.items():
        if name not in taken and value is not False and (name, value) != ("beta", 1):
            raise InputError(f"{option(name)} needs a truth, and does not go with --labels.")
    return {name: value for name, value in options.items() if name in taken}


def _thresholds(texts: list[str], systems: list[Path]) -> float | list[float | None] | None:
    """One for all systems, or one for each: in order, or as FILE=T with any T for the rest."""
    named: dict[Path, float] = {}
    bare = []
    for text in texts:
        name, is_named, number = text.rpartition("=")
        try:
            value = float(number)
        except ValueError as error:
            raise InputError(f"--threshold is {text!r}; give a number, or FILE=NUMBER.") from error
        if not is_named:
            bare.append(value)
        elif named.setdefault(_system(name, systems), value) != value:
            raise InputError(f"--threshold is given twice for {name}; keep one.")
    if len(bare) > 1:
        if named or len(bare) != len(systems):
            raise InputError("Give --threshold once, once for each system, or as FILE=T.")
        return list(bare)
    each = [named.get(path, bare[0] if bare else None) for path in systems]
    return each if len(set(each)) > 1 else each[0]


def _system(name: str, systems: list[Path]) -> Path:
    if not (path := path_named(name, systems)):
        raise InputError(f"--threshold names {name!r}; give one of {', '.join(map(str, systems))}.")
    return path


@commands.command()
def clusters(
    predicted: Annotated[
        list[Path],
        typer.Argument(metavar="PREDICTED...", help="Each record's cluster, a file per system."),
    ],
    truth: TruthOption = None,
    true_pairs: TruePairsOption = None,
    sample: AnySampleOption = None,
    records: Annotated[
        str | None,
        _option("N", "With --true-pairs or a sample: all records, if no file lists them."),
    ] = None,
    by: ByOption = None,
    by_missing: ByMissingOption = None,
    errors: ErrorsOption = None,
    show: ShowOption = None,
    max_size: Annotated[
        int | None, _option("N", "Leave larger clusters and entities out of --errors.")
    ] = None,
    close_true_pairs: CloseTruePairsOption = False,
    true_pairs_header: HeaderOption = None,
    true_left: TrueLeftOption = None,
    true_right: TrueRightOption = None,
    label: LabelOption = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
    id: IdOption = None,
    cluster: Annotated[
        str | None, _column("the predicted label", "cluster_id, cluster or entity")
    ] = None,
    entity: EntityOption = None,
    source: SourceOption = None,
    memory: MemoryOption = None,
    encoding: EncodingOption = None,
    read: ReadOption = None,
    missing: MissingOption = None,
    not_missing: NotMissingOption = None,
    ids_as: IdsAsOption = None,
) -> None:
    """Measure predicted clusters against true ones: pairwise, B-cubed and exact."""
    arguments = locals() | {"records": record_counts(records), "errors": errors is not None}
    inputs = Inputs([*predicted, truth, true_pairs, *(show or ())], encoding, read)
    check_outputs(inputs.paths, report, errors)
    from matchgauge.linkage.clusters import evaluate_clusters

    options = inputs.keywords(arguments, "predicted")
    first, *others = (inputs[path] for path in predicted)
    result = evaluate_clusters([first, *others] if others else first, **options)
    deliver(result, options, inputs.paths, as_json, report=report, errors=errors)
