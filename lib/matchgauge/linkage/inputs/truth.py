"""The truth as each record's entity: the one reader for linkage, clusters and all pairs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, TypeAlias

import narwhals as nw

from matchgauge.errors import InputError, option, together
from matchgauge.formulas import Mode, pair_count
from matchgauge.linkage.inputs.pairs import (
    PAIR,
    SIDES,
    JoinedPairs,
    Kind,
    PairTable,
    in_space,
    join_records,
    record_name,
    refuse_repeated_header,
)
from matchgauge.linkage.inputs.roles import (
    LIKE_SOURCES,
    SOURCES,
    GivenColumns,
    entity_column,
    record_keys,
)
from matchgauge.tables.engines import (
    Engine,
    Frame,
    distinct,
    examples,
    row_count,
    tally,
    without_repeats,
)
from matchgauge.tables.ids import check_ids, refuse_twins, select_ids, twins
from matchgauge.tables.table import Column, Header

Sample: TypeAlias = Literal["subset"]
SAMPLES = {
    "records": "random records were drawn, and the whole entity of each was found",
    "entities": "whole entities were drawn, each equally likely",
    "subset": "its records were labelled only among themselves; other pairs are then left out",
}
UNNAMED_SOURCES = SIDES


@dataclass(frozen=True)
class Labels:
    """One row per record, with `source`, `id` and `label`, which is null if it was empty."""

    name: str
    frame: Frame
    sources: list[str]  # in order of name; [""] if the table has no source column
    repeats: int

    @property
    def has_sources(self) -> bool:
        return self.sources != [""]


def truth_columns(
    engine: Engine, table: Header, stems: Sequence[str], given: GivenColumns
) -> dict[str, Column]:
    """The `id`, the `source` if there is one, and the `entity`."""
    keys, entity = together(
        lambda: _truth_keys(table, stems, given),
        lambda: entity_column(engine, table, given.entity, option("entity")),
    )
    return {**keys, "entity": entity}


def _truth_keys(table: Header, stems: Sequence[str], given: GivenColumns) -> dict[str, Column]:
    keys = record_keys(table, stems, given)
    if given.source is not None:
        keys["source"] = table.require(
            "source", SOURCES, option=option("source"), given=given.source
        )
    return keys


def read_truth(
    engine: Engine, table: Header, stems: Sequence[str], given: GivenColumns
) -> tuple[dict[str, Column], Labels]:
    """The columns of a truth by role, and its labels."""
    columns = truth_columns(engine, table, stems, given)
    return columns, read_labels(engine, table, columns)


def read_labels(
    engine: Engine,
    table: Header,
    columns: Mapping[str, Column],
    carried: Mapping[str, Column] | None = None,
) -> Labels:
    """A truth or predicted clusters, from the columns for `id`, any `source`, and last the label.

    The repeats of a record are merged. An empty id, or a record with two labels, is refused.
    """
    table.one_role_each(columns)
    *_, label = columns.values()
    keys = {role: column for role, column in columns.items() if column != label}
    frame = select_ids(engine, table, keys | {"label": label.as_label()}, carried=carried)
    if "source" not in keys:
        frame = frame.with_columns(source=nw.lit(""))
    found = tally(engine, frame.with_columns(no_id=nw.col("id").is_null()), "source", "no_id")
    if any(name is None or no_id for name, no_id, _ in found):
        for column in keys.values():
            engine.check_filled(table, column)
    refuse_repeated_header(engine, table, frame, {"id": keys["id"], "label": label})
    together(
        *(partial(check_ids, engine, frame, role, table.where(key)) for role, key in keys.items()),
        partial(check_labels, engine, frame, table.where(label)),
    )
    rows = sum(rows for *_, rows in found)
    once = without_repeats(engine, frame.select(*keys), [*keys], rows, distinct)
    if repeats := rows - row_count(engine, once):
        for column in [] if "source" in keys else table.fitting(LIKE_SOURCES):
            raise InputError(
                f"{table.name} repeats ids, and has a column {column.name!r}. Give "
                f"{option('source', column.name)} if sources reuse ids, or else remove the repeats."
            )
        frame = frame.group_by("source", "id").agg(
            nw.col("label", *(carried or ())).min(), other=nw.col("label").max()
        )
        clashes = frame.filter(nw.col("label") != nw.col("other"))
        for name, id, one, other in examples(
            engine, clashes.select("source", "id", "label", "other")
        ):
            raise InputError(
                f"{table.where(label)}: record {record_name(name, id)} has both {one!r} and "
                f"{other!r}.\nGive each record one label. If sources reuse ids, add a "
                f"source_dataset column or name one with {option('source')}."
            )
    sources = sorted({name for name, *_ in found}) or [""]
    return Labels(
        table.name, frame.select("source", "id", "label", *(carried or ())), sources, repeats
    )


def check_labels(engine: Engine, frame: Frame, place: str) -> None:
    """Refuse a column `label` that would merge entities, or part one."""
    if check_ids(engine, frame, "label", place):
        refuse_twins(engine, twins(frame, "label"), place)


def reused_id(engine: Engine, records: Frame) -> str | None:
    """An id that several sources have, if there is one. `records` has each record once."""
    reused = records.group_by("id").agg(rows=nw.len()).filter(nw.col("rows") > 1)
    [(example,)] = engine.rows(reused.select(nw.col("id").min()))
    return example  # type: ignore[no-any-return]


def check_sample(sample: str | None, kinds: Collection[str] = ("subset",)) -> None:
    if sample not in (None, *kinds):
        remark = f"\nChecked pairs go to linkage with {option('labels')}." * (sample == "pairs")
        raise InputError(
            f"{option('sample', sample)} cannot be measured here. Give{_offered(kinds)}{remark}"
        )


def ask_for_sample(finding: str, kinds: Collection[str] = ("subset",)) -> InputError:
    """For predicted matches between a labelled and an unlabelled record."""
    otherwise = (
        "\nIf instead each labelled entity is whole, such matches are false, and leaving them out "
        "would overstate precision. The commands linkage and clusters can measure that."
    )
    return InputError(
        f"{finding}, so the truth is partial. Say how it was made:{_offered(kinds)}"
        + otherwise * ("records" not in kinds)
    )


def _offered(kinds: Collection[str]) -> str:
    return "".join(f"\n  {option('sample', kind)} if {SAMPLES[kind]}." for kind in kinds)


@dataclass(frozen=True, kw_only=True)
class Truth:
    """`records` has `source`, `id` and `record`; and `entity`, unless there are `true_pairs`."""

    records: Frame
    true_pairs: Frame | None = None
    mode: Mode
    sizes: tuple[int, ...]
    sources: tuple[str, ...] = ("",)  # the left one first
    total_matches: int
    duplicate_free: bool
    untidy: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def total_pairs(self) -> int:
        return pair_count(self.sizes, self.mode)

    def matches(self) -> Frame:
        """Every true pair of the comparison space, as `low` and `high`."""
        if self.true_pairs is not None:
            return self.true_pairs.select(PAIR)
        low, high = (
            self.records.select("entity", **{end: "record", f"{end}_source": "source"})
            for end in PAIR
        )
        pairs = low.join(high, on="entity").filter(nw.col("low") < nw.col("high"))
        within = nw.col("low_source") == nw.col("high_source")
        return in_space(pairs.with_columns(within=within), self.mode).select(PAIR)

    def with_fields(self, pairs: Frame, *names: str) -> Frame:
        """Add columns of the two records to pairs: for "id", `low_id` and `high_id`."""
        for end in PAIR:
            fields = self.records.select(**{end: "record"}, **{f"{end}_{n}": n for n in names})
            pairs = pairs.join(fields, on=end)
        return pairs


def infer_mode(asked: Mode | None, sources: int, systems: Sequence[JoinedPairs]) -> Mode:
    """One source means dedupe. Several mean link, unless a candidate lies within one of them."""
    if asked == "link" and sources == 1:
        raise InputError(
            f"{option('mode', 'link')} needs several sources: a source_dataset column in the "
            f"truth, or with true pairs two counts in {option('records')}."
        )
    if asked is not None or sources == 1:
        return asked or "dedupe"
    paired = Kind.USABLE, Kind.HALF_LABELLED, Kind.UNLABELLED
    within = {bool(s.count(*paired, mode="dedupe")): s.given.table.name for s in systems}
    if len(within) > 1:
        raise InputError(
            f"{within[True]} has pairs within a source, and {within[False]} has none.\nGive "
            f"{option('mode', 'link')} to compare them on the pairs between sources, or "
            f"{option('mode', 'both')} on all pairs."
        )
    return "both" if True in within else "link"


def entity_pairs(engine: Engine, records: Frame, sources: int) -> dict[Mode, int]:
    """The true matches in each mode's space, from the sizes of the entities."""

    def pairs_within(*group: str) -> int:
        labelled = records.filter(~nw.col("entity").is_null())
        sizes = tally(engine, labelled.group_by(*group).agg(size=nw.len()), "size")
        return sum(pair_count([size], "dedupe") * entities for size, entities in sizes)

    pooled = pairs_within("entity")
    within = pooled if sources == 1 else pairs_within("source", "entity")
    return {"dedupe": within, "link": pooled - within, "both": pooled}


def outside_note(matches: dict[Mode, int], mode: Mode) -> tuple[str, ...]:
    outside = matches["both"] - matches[mode]
    note = f"True pairs outside the space of mode {mode}: {outside:,}. The mode both counts them."
    return (note,) if outside else ()


def source_order(sources: Sequence[str], left_source: str | None) -> list[str]:
    """The sources by name, but for the one that the user put on the left."""
    if left_source is not None and left_source not in sources:
        listed = ", ".join(repr(source) for source in sources[:10] if source) or "not named"
        raise InputError(f"{option('left_source', left_source)}, but the sources are {listed}.")
    return sorted(sources, key=lambda source: (source != left_source, source))


def against_entities(
    engine: Engine,
    systems: Sequence[PairTable],
    labels: Labels,
    mode: Mode | None,
    left_source: str | None,
) -> tuple[Truth, list[JoinedPairs]]:
    """Join each system's pairs to a table that gives every record its entity."""
    sources = source_order(labels.sources, left_source)
    records = engine.numbered(labels.frame.rename({"label": "entity"}))
    joined, notes = [], []
    for pairs in systems:
        if pairs.has_sources and not labels.has_sources:
            pairs = pairs.kept(engine)
            _refuse_several_sources(engine, pairs, labels, mode)
            pairs = pairs.pooled()
        elif not pairs.has_sources and len(sources) > 1 and (reused := reused_id(engine, records)):
            problem = f"{labels.name} has the id {reused!r} in several sources"
            if len(sources) > 2 or mode in ("dedupe", "both"):
                raise InputError(
                    f"{problem}, so {pairs.table.name} needs the columns source_dataset_l and "
                    "source_dataset_r."
                )
            if left_source is None:
                pairs = pairs.kept(engine)
                _refuse_unclear_sides(engine, pairs, records, sources, problem)
            pairs = pairs.between(*sources)
            notes.append(f"Left ids are those of {sources[0]!r}, right ids of {sources[1]!r}.")
        joined.append(join_records(engine, pairs, records, labels.name))
    mode = infer_mode(mode, len(sources), joined)

    marked = records.with_columns(unlabelled=nw.col("entity").is_null())
    counts = {
        (s, unlabelled): n for s, unlabelled, n in tally(engine, marked, "source", "unlabelled")
    }
    matches = entity_pairs(engine, records, len(sources))
    truth = Truth(
        records=records,
        mode=mode,
        sizes=tuple(counts.get((source, False), 0) for source in sources),
        sources=tuple(sources),
        total_matches=matches[mode],
        duplicate_free=matches["dedupe"] == 0,
        untidy={
            "unlabelled_records": sum(counts.get((source, True), 0) for source in sources),
            "repeated_records": labels.repeats,
        },
        notes=(*dict.fromkeys(notes), *outside_note(matches, mode)),
    )
    return truth, joined


def _refuse_several_sources(
    engine: Engine, pairs: PairTable, labels: Labels, mode: Mode | None
) -> None:
    """Without sources in the truth, only a single pool of records has a known size."""
    records = distinct(pairs.records())
    if mode != "both" and len(tally(engine, records, "source")) > 1:
        raise InputError(
            f"{pairs.table.name} has several sources, but {labels.name} does not say which record "
            f"is in which.\nAdd a source_dataset column there, or give {option('mode', 'both')} to "
            "pool them."
        )
    if reused := reused_id(engine, records):
        raise InputError(
            f"{pairs.table.name} has the id {reused!r} in several sources, so {labels.name} "
            "needs a source_dataset column."
        )


def _refuse_unclear_sides(
    engine: Engine, pairs: PairTable, records: Frame, sources: Sequence[str], problem: str
) -> None:
    """The first source by name is on the left, unless the other way round finds more matches."""

    def matches(order: Sequence[str]) -> int:
        frame = pairs.frame
        for side, source in zip(SIDES, order, strict=True):
            own = records.filter(nw.col("source") == source)
            named = own.select(**{f"{side}_id": "id", f"{side}_entity": "entity"})
            frame = frame.join(named, on=f"{side}_id")
        return row_count(engine, frame.filter(nw.col("left_entity") == nw.col("right_entity")))

    if matches(sources[::-1]) > matches(sources):
        options = " or ".join(option("left_source", source) for source in sources)
        raise InputError(f"{problem}. Say whose the left ids of {pairs.table.name} are: {options}.")
