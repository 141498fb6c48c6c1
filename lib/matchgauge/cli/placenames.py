"""Commands that estimate the quality of placename matching."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matchgauge.cli.building import argument, command, variant
from matchgauge.cli.calls import READING, Call, print_json
from matchgauge.cli.curation import next_steps, print_guidance, without_folders
from matchgauge.errors import InputError

if TYPE_CHECKING:
    from matchgauge.placenames.estimates.estimate import HitCounts


@command(
    argument("names", "NAMES", "A table with a column of placenames."),
    example="matchgauge placenames towns.csv --linked linked.csv",
    main="gazetteer scope matches review labels linked report json",
    more="match classes plain rule strict merge method misspelt radius size pick seed id name"
    " country lat lon true_id gazetteer_id gazetteer_name gazetteer_country alternates"
    f" alternates_separator {READING} ids_as",
    variants=[
        variant(
            "id",
            help="Your own id of a place, which keeps namesakes apart. Give none to ignore it.",
        )
    ],
)
def placenames(**given: Any) -> None:
    """Match placenames to a gazetteer, and check and link them.

    The output says how many of the unique matches are likely to be wrong, and what to run next.
    """
    from matchgauge.placenames.checking.curation import Curation
    from matchgauge.placenames.checking.linking import linked_table, write_links
    from matchgauge.placenames.checking.sheets import draw_sheet
    from matchgauge.placenames.estimates.truth import RADIUS_KM
    from matchgauge.placenames.inputs.geonames import BUNDLED
    from matchgauge.placenames.inputs.spelling import Spelling
    from matchgauge.placenames.matching import match_placenames
    from matchgauge.tables.writing import check_replaceable

    if "gazetteer" in given and given["gazetteer"] not in BUNDLED:
        given["gazetteer"] = Path(given["gazetteer"])
    if "seed" in given and given.get("pick", "sample") != "sample":
        raise InputError(f"Leave out --seed: --pick {given['pick']} is not drawn at random.")
    call = Call(given)
    # What is not taken here goes to the search.
    take, outputs = call.options.pop, call.outputs
    spelling = Spelling(take("strict", False), take("rule", ()))
    labels, radius = take("labels", []), take("radius", RADIUS_KM)
    method, misspelt = take("method", "likelihood"), take("misspelt", None)
    draw = take("size", 100), take("seed", 1), take("pick", "sample")
    matched = match_placenames(spelling=spelling, **call.options)
    work = Curation(matched, labels, radius, take("encoding", "utf-8"))
    counts = matched.counts(
        method=method, radius_km=radius, compare="report" in outputs, labels=work
    )
    counts = counts.supposing(misspelt)
    values = counts.to_dict()

    tables, linked = {}, outputs.get("linked")
    if path := outputs.get("matches"):
        tables[path] = matched.to_frame(radius_km=radius, labels=work)
        check_replaceable(path, tables[path])  # a refusal comes before anything is written
    if linked:
        check_replaceable(linked, linked_table(work))
    if "review" in outputs:
        draw_sheet(work, *draw, outputs["review"], call.inputs)
    if linked:
        write_links(work, linked, call.inputs)
    if "report" in outputs:
        steps = next_steps(without_folders(given, call.inputs), work, values, len(counts.suspects))
        counts = replace(counts, next_steps=steps)
    _deliver(call, counts, tables, matched.unknown_countries, matched.unknown_areas)
    if not call.as_json:
        print_guidance(work, next_steps(given, work, values), linked)


@command(
    argument("table", "HITS", "A table with a row for each name, and a column of hits."),
    example="matchgauge completeness hit-histogram.csv --count names",
    main="hits count method misspelt report json",
    more=f"total {READING}",
)
def completeness(misspelt: float | None = None, **given: Any) -> None:
    """Estimate a gazetteer's completeness from any matcher's hits.

    The output also says how many of the unique matches are likely to be wrong.
    """
    from matchgauge.placenames.inputs.hit_counts import read_hits

    call = Call(given)
    counts = read_hits(call.options.pop("table"), **call.options)
    _deliver(call, counts.supposing(misspelt), {})


def _deliver(call: Call, counts: "HitCounts", tables: dict[Path, Any], *unknown: list[str]) -> None:
    call.write(counts, tables, counts.settings())
    if call.as_json:
        print_json(counts.to_dict())
    else:
        print(counts.text(*unknown))
