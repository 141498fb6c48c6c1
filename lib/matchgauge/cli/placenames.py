"""Commands that estimate the quality of placename matching."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from matchgauge.cli.common import (
    JsonOption,
    ReportOption,
    check_outputs,
    print_json,
    print_table,
)
from matchgauge.cli.curation import next_steps, print_guidance
from matchgauge.cli.reading import (
    EncodingOption,
    IdsAsOption,
    Inputs,
    MissingOption,
    NotMissingOption,
    ReadOption,
)
from matchgauge.errors import InputError

if TYPE_CHECKING:
    from matchgauge.placenames.estimates.estimate import HitCounts

commands = typer.Typer()


def _column(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=text)


MethodOption = Annotated[
    Literal["likelihood", "paper"], typer.Option(help="The estimator; paper is the original.")
]
MisspeltOption = Annotated[
    float | None,
    typer.Option(metavar="SHARE", help="Also estimate as if this share of names is misspelt."),
]


@commands.command()
def placenames(
    context: typer.Context,
    names: Annotated[Path, typer.Argument(metavar="NAMES", help="A table with a name column.")],
    gazetteer: Annotated[
        str,
        typer.Option(
            metavar="FILE|SET",
            help="A GeoNames dump, a table of ids and names, or one of cities500, cities1000,"
            " cities5000 and cities15000.",
        ),
    ] = "cities500",
    match: Annotated[
        Literal["equals", "phrase"], typer.Option(help="The whole name, or words within a name.")
    ] = "equals",
    scope: Annotated[
        str,
        typer.Option(
            metavar="areas|country|world|COLUMN",
            help="Where to search; areas is the country and the state. Pair two differently named"
            " columns as in land=admin1.",
        ),
    ] = "areas",
    plain: Annotated[
        bool,
        typer.Option("--plain", help="Give no name a second try, and let airport codes count."),
    ] = False,
    classes: Annotated[
        str, typer.Option(metavar="LIST", help="Feature classes or codes to keep, such as P,ADM2.")
    ] = "",
    rule: Annotated[
        list[str] | None,
        typer.Option(
            metavar="umlauts|saints",
            help="Apply a rule to every name, not only to those not found. May be repeated.",
        ),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Let case, accents and punctuation count.")
    ] = False,
    merge: Annotated[bool, typer.Option(help="Count repeated citations of a place once.")] = True,
    method: MethodOption = "likelihood",
    misspelt: MisspeltOption = None,
    radius: Annotated[
        float, typer.Option(metavar="KM", help="How near to a name's coordinates a right hit is.")
    ] = 30.0,
    matches: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Save every row with its matches: CSV, .xlsx or .parquet."
        ),
    ] = None,
    review: Annotated[
        Path | None,
        typer.Option(metavar="SHEET", help="Write a new sheet of names to check, as .xlsx or CSV."),
    ] = None,
    size: Annotated[int, typer.Option(metavar="N", help="How many names go on that sheet.")] = 100,
    pick: Annotated[
        Literal["sample", "riskiest", "open"],
        typer.Option(
            help="Which: unique matches at random, those most likely wrong, or the names with"
            " several places or none."
        ),
    ] = "sample",
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same sheet.")] = 1,
    labels: Annotated[
        list[Path] | None, typer.Option(metavar="SHEET", help="A labelled sheet. May be repeated.")
    ] = None,
    linked: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Save every row with its decided place: a table or .geojson."
        ),
    ] = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
    name: Annotated[str | None, _column("The names to look up.")] = None,
    country: Annotated[str | None, _column("Their countries, by code or name.")] = None,
    lat: Annotated[str | None, _column("Their true latitudes.")] = None,
    lon: Annotated[str | None, _column("Their true longitudes.")] = None,
    true_id: Annotated[str | None, _column("Their true ids in the gazetteer.")] = None,
    own_id: Annotated[
        str | None,
        typer.Option(
            "--id", metavar="COLUMN", help="Your own ids of places, which keep rows apart, or none."
        ),
    ] = None,
    gazetteer_id: Annotated[str | None, _column("The ids in a gazetteer table.")] = None,
    gazetteer_name: Annotated[str | None, _column("Its main names.")] = None,
    gazetteer_country: Annotated[str | None, _column("Its countries.")] = None,
    alternates: Annotated[str | None, _column("Its alternate names.")] = None,
    alternates_separator: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="What parts the alternate names in a cell, or none."),
    ] = None,
    missing: MissingOption = None,
    not_missing: NotMissingOption = None,
    read: ReadOption = None,
    encoding: EncodingOption = None,
    ids_as: IdsAsOption = None,
    gazetteer_encoding: Annotated[
        str | None, typer.Option(help="Text encoding of a gazetteer table, if it differs.")
    ] = None,
) -> None:
    """Match placenames, say how many unique matches are wrong, and check and link them."""
    from matchgauge.placenames.checking.curation import Curation
    from matchgauge.placenames.checking.linking import is_geojson, write_links
    from matchgauge.placenames.checking.sheets import draw_sheet
    from matchgauge.placenames.inputs.geonames import BUNDLED
    from matchgauge.placenames.inputs.spelling import Spelling
    from matchgauge.placenames.matching import match_placenames
    from matchgauge.tables.writing import (
        check_destination,
        check_distinct,
        check_replaceable,
        write_table,
    )

    path = None if gazetteer in BUNDLED else Path(gazetteer)
    inputs = Inputs([names, path, *(labels or ())], encoding, read)
    check_distinct(filter(None, (report, matches, review, linked)))
    if is_map := linked and is_geojson(linked):
        check_destination(linked, inputs.paths)
    check_outputs(inputs.paths, report, matches, None if is_map else linked)
    if not review and (size, pick, seed) != (100, "sample", 1):
        raise InputError("--size, --pick and --seed go with --review SHEET.")
    matched = match_placenames(
        inputs[names],
        inputs[path] or gazetteer,
        match=match,
        scope=scope,
        plain=plain,
        merge=merge,
        classes=classes,
        spelling=Spelling(strict, rule or ()),
        name=name,
        country=country,
        lat=lat,
        lon=lon,
        true_id=true_id,
        id=own_id,
        gazetteer_id=gazetteer_id,
        gazetteer_name=gazetteer_name,
        gazetteer_country=gazetteer_country,
        alternates=alternates,
        alternates_separator=alternates_separator,
        encoding=inputs.encoding,
        gazetteer_encoding=gazetteer_encoding,
        missing=missing or (),
        not_missing=not_missing or (),
        ids_as=ids_as,
    )
    work = Curation(matched, [inputs[each] for each in labels or ()], radius, inputs.encoding)
    counts = matched.counts(method=method, radius_km=radius, compare=bool(report), labels=work)
    counts = counts.supposing(misspelt)
    tables = {matches: matched.to_frame(radius_km=radius, labels=work)} if matches else {}
    if linked and not is_map:
        tables[linked] = write_links(work, None, ())
    for file, frame in tables.items():  # a refusal comes before anything is written
        check_replaceable(file, frame)
    if review:
        draw_sheet(work, size, seed, pick, review, inputs.paths)
    for file, frame in tables.items():
        write_table(frame, file, inputs.paths)
    if is_map:
        write_links(work, linked, inputs.paths)
    values = counts.to_dict()
    if report:
        counts = replace(counts, next_steps=next_steps(context, work, values, len(counts.suspects)))
    _deliver(
        counts, inputs.paths, report, as_json, matched.unknown_countries, matched.unknown_areas
    )
    if not as_json:
        print_guidance(work, next_steps(context, work, values), linked)


@commands.command()
def completeness(
    table: Annotated[
        Path, typer.Argument(metavar="HITS", help="A table with a row per name and a hits column.")
    ],
    method: MethodOption = "likelihood",
    misspelt: MisspeltOption = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
    hits: Annotated[str | None, _column("The number of places found for each name.")] = None,
    count: Annotated[
        str | None, _column("In a histogram, the names with so many hits; else none.")
    ] = None,
    total: Annotated[
        bool | None, typer.Option(help="Whether a row that sums the others is their total.")
    ] = None,
    missing: MissingOption = None,
    not_missing: NotMissingOption = None,
    read: ReadOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Estimate the same from the hit counts of any matcher."""
    from matchgauge.placenames.inputs.reading import read_hits

    inputs = Inputs([table], encoding, read)
    check_outputs(inputs.paths, report)
    counts = read_hits(
        inputs[table],
        hits=hits,
        count=count,
        total=total,
        method=method,
        encoding=inputs.encoding,
        missing=missing or (),
        not_missing=not_missing or (),
    )
    _deliver(counts.supposing(misspelt), inputs.paths, report, as_json)


def _deliver(
    counts: "HitCounts",
    inputs: Sequence[Path],
    report: Path | None,
    as_json: bool,
    *unknown_areas: Sequence[str],
) -> None:
    if report:
        from matchgauge.reports.data_report import write_report

        write_report(counts, report, inputs=inputs, settings=counts.settings())
    if as_json:
        print_json(counts.to_dict())
        return
    findings, [measures] = counts.findings(), counts.tables()
    print(*filter(None, (findings["outcome"], findings["conclusion"])), "", sep="\n")
    print_table([("", *measures.columns), *((name, *row) for name, row in measures.rows.items())])
    print("", *counts.remarks(*unknown_areas), findings["caveat"], "", sep="\n")
    print_table(counts.settings().items())
