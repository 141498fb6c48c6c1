"""The sheet of random records whose entities are to be resolved, and what it says of its draw."""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple, cast, get_args

import narwhals as nw

from matchgauge.errors import InputError, option
from matchgauge.formulas import EntityDesign, Seed
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.records import AllRecords, holds_answers, tables_of
from matchgauge.linkage.sampled.resolution import UNSURE as UNSURE
from matchgauge.linkage.sampled.resolution import Answers
from matchgauge.linkage.sampled.resolution import Resolution as Resolution
from matchgauge.tables import sheets
from matchgauge.tables.engines import Engine, engine_for, row_count, tally
from matchgauge.tables.reading import Source, is_spark, read_table, source_name
from matchgauge.tables.settings import IdsAs, Markers, Reading
from matchgauge.tables.sheets import RECORDS
from matchgauge.tables.table import Header
from matchgauge.tables.writing import AnyPath

if TYPE_CHECKING:
    import pandas as pd


def sample_records(
    records: Source,
    *,
    size: int = 100,
    rng: Seed = 1,
    out: AnyPath | None = None,
    id: str | None = None,
    source: str | None = None,
    memory: str | None = None,
    encoding: str = "utf-8",
    missing: Markers = (),
    not_missing: Markers = (),
    ids_as: IdsAs | None = None,
) -> pd.DataFrame:
    """Draw the records whose entities are to be resolved, as a sheet that becomes the truth.

    Resolve them with `review`. Or else, from the top, give each record's entity a name of its own
    in `entity`, and add a row with that name for every other record of it. A larger `size` with
    the same seed gives the same rows first.

    Parameters
    ----------
    records : path or frame, or a list or a dictionary by source of them
        Every record, singletons too. The predicted clusters will do if they list all.
    size : int
        The number of records to draw.
    rng : int or Generator
        The seed. The order of the rows does not matter.
    out : path, optional
        Where to write the sheet, as .xlsx or CSV. It is written once: run again, the call returns
        the sheet in that file, with its entities. A file that is not of this draw is refused.
    id, source, memory, encoding, missing, not_missing, ids_as
        As for `evaluate_clusters`.

    Returns
    -------
    DataFrame
        The ids, an empty `entity`, the other columns but for truths, clusters and scores, and
        `draw`, which says how the sheet was drawn, numbers its rows, and must stay with its row.

    Examples
    --------
    >>> sheet = sample_records("data/examples/clusters.csv", size=5)
    >>> len(sheet), sheet.draw[0]
    (5, 'at random from 30 records@9106e9e3.0001@')

    To complete it in a spreadsheet, write it to a file:

    >>> sample_records("clusters.csv", out="to-resolve.xlsx")  # doctest: +SKIP
    """
    import pandas as pd

    size, generator = sheets.size_and_generator(size, rng)
    sources, given = tables_of(records), roles.GivenColumns(id=id, source=source)
    tables = [table for _, table in sources]
    reading = Reading.of(encoding, missing, not_missing, ids_as).looking_for(given.names())
    with engine_for(tables, reading, memory) as engine:
        found = AllRecords.read(engine, sources, given)
        frame, keys = found.frame, found.keys
        fields = {name: text for name, text in found.others.items() if not holds_answers(text)}
        total = row_count(engine, frame)
        if size > total:
            raise InputError(f"{option('size', size)}: give 1 to {total:,}, the number of records.")
        order = generator.permutation(total)
        places = order[:size].tolist()
        ranked = frame.with_row_index("place", order_by=list(keys))
        drawn = ranked.filter(nw.col("place").is_in(places)).select("place", *keys, *fields)
        rows = {place: values for place, *values in engine.rows(drawn)}
    headers = [*keys.values(), *fields.values()]
    sheet = pd.DataFrame([rows[place] for place in places], columns=headers, dtype=object)
    sheet.insert(len(keys), "entity", None)
    sheet["draw"] = RECORDS.draw.format(total)
    # The sign does not depend on the size, so that a larger draw carries on a smaller one.
    return sheets.write_once(sheet, RECORDS, out, tables, size, signed=str(order[:20].tolist()))


def searched_name(id: str | Sequence[str]) -> str:
    """The name for the entity of a drawn record, which marks it as resolved with our search.

    It does not show the id, and no spreadsheet takes it for a number or a date.

    >>> searched_name("7")
    'search-7902699be4'
    """
    parts = [id] if isinstance(id, str) else id
    return f"search-{sha256(chr(0).join(parts).encode()).hexdigest()[:10]}"


class OpenedTruth(NamedTuple):
    """A truth. For a drawn sheet, `table` has only what is resolved and sure."""

    table: Header
    resolution: Resolution | None = None
    with_doubtful: Header | None = None  # in which the unsure candidates are members


def open_truth(
    engine: Engine, truth: Source, given: roles.GivenColumns, *, is_in_doubt: bool = True
) -> OpenedTruth:
    """Open a table of records with their entities. A sheet is checked, and its tabs are joined.

    It `is_in_doubt` unless the user has answered for how it was drawn, by giving `totals`.
    """
    if is_spark(truth) and "draw" not in truth.columns:
        return OpenedTruth(engine.open(truth, "the truth"))
    tabs = sheets.open_tabs(truth, lambda tab: engine.open(tab, "the truth"))
    if not any(tab.fitting(["draw"]) and sheets.has_draw(tab) for tab in tabs):
        return OpenedTruth(tabs[0] if len(tabs) == 1 else engine.open(truth, "the truth"))
    rows, records = [], []
    for tab in sheets.sheet_tabs(tabs, [given.entity or RECORDS.answer]):
        entity = roles.entity_column(engine, tab, given.entity, option("entity"))
        own = sheets.read_rows(tab, RECORDS, entity)
        # A sheet starts with its id, which may get its name from the other tables later.
        id = (given.id and tab.named(given.id)) or tab.find(roles.RECORD_IDS) or tab.columns[0]
        source = tab.named(given.source) if given.source else tab.find(roles.SOURCES)
        records += [(source and r.cells[source.name], r.cells[id.name] or r.position) for r in own]
        rows += own
    answers = Answers.of(rows, records, engine.reading.missing)
    if is_in_doubt:
        answers.check_chance(rows)
        answers.check_drawn(rows)
    answers.check_agreement(rows)

    def table(names: Sequence[str]) -> Header:
        named = [
            row._replace(cells={**row.cells, row.column.name: name or None})
            for row, name in zip(rows, names, strict=True)
        ]
        return engine.open(sheets.columns_of(named), source_name(truth, "the truth"))

    generous = table(answers.with_doubtful()) if answers.resolution.doubtful else None
    return OpenedTruth(table(answers.sure), answers.resolution, generous)


def lists_records(source: Source, id: str | None, encoding: str) -> bool:
    """Whether a table has a record's id, and not the two of a pair."""
    reading = Reading.of(encoding).looking_for(roles.GivenColumns(id=id).names())
    table, stems = read_table(source, reading), [id] if id else []
    has_id = table.fitting(roles.RECORD_IDS) or (id and table.named(id))
    return bool(has_id) and not roles.usual_pair_ids(table, [*stems, *roles.RECORD_IDS])


def stated_design(
    engine: Engine, truth: Header, sample: str | None, records: int | None
) -> tuple[EntityDesign | None, int | None]:
    """How whole entities were drawn, if they were, and from how many records, if that is said."""
    cells = [
        text or ""
        for column in truth.fitting(["draw"])
        for text, _ in tally(engine, engine.select(truth, {}, carried={"draw": column}), "draw")
    ]
    for total in sorted(int(m[1]) for c in cells if (m := RECORDS.read(c))):
        if sample not in (None, "records") or records not in (None, total):
            raise InputError(
                f"{truth.name} was drawn at random from {total:,} records, as its column 'draw' "
                f"says. Leave out {option('sample')} and {option('records')}, and keep apart "
                "sheets that were drawn from different records."
            )
        sample, records = "records", total
    if sample in get_args(EntityDesign):
        return cast("EntityDesign", sample), records
    if records is not None:
        raise InputError(
            f"{option('records')} goes with a list of true pairs, or with {option('sample')} of "
            f"whole entities; otherwise {option('truth')} lists the records itself."
        )
    return None, None
