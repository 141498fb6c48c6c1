"""The truth as each record's entity: the one reader for linkage, clusters and all pairs."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import narwhals as nw
from numpy.typing import ArrayLike

from matchgauge.display.views import Sweep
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
    GivenColumns,
    entity_column,
    record_keys,
)
from matchgauge.tables.engines import (
    Engine,
    Frame,
    distinct,
    examples,
    repeated,
    row_count,
    tally,
    without_repeats,
)
from matchgauge.tables.ids import check_ids, check_labels, select_ids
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
    listed: Counter[str]  # the records of each source, which is "" if the table names none
    labelled: Counter[str]
    headers: dict[str, str]  # of the columns that were read, by role
    repeats: int = 0
    is_sample: bool = False  # of whole entities, among all other records without a label

    @classmethod
    def of(cls, engine: Engine, name: str, frame: Frame, headers: dict[str, str]) -> "Labels":
        """Count the records, in one pass. A row without its id or source counts under None."""
        source = nw.when(~nw.col("id").is_null()).then("source")
        marked = frame.select(source=source, has_label=~nw.col("label").is_null())
        listed, labelled = Counter[str](), Counter[str]()
        for key, has_label, rows in tally(engine, marked, "source", "has_label"):
            listed[key] += rows
            if has_label:
                labelled[key] = rows
        return cls(name, frame, listed, labelled, headers)

    @property
    def sources(self) -> list[str]:
        """In order of name."""
        return sorted(self.listed) or [""]

    @property
    def has_sources(self) -> bool:
        return self.sources != [""]

    @property
    def size(self) -> int:
        return self.listed.total()

    @property
    def unlabelled(self) -> int:
        return self.size - self.labelled.total()

    def numbered(self, engine: Engine) -> Frame:
        """As `Records` has them."""
        return engine.numbered(self.frame.rename({"label": "entity"}))


def truth_columns(
    engine: Engine, table: Header, stems: Sequence[str], given: GivenColumns
) -> dict[str, Column]:
    """The `id`, the `source` if there is one, and the `entity`."""
    keys, source, entity = together(
        lambda: record_keys(table, stems, given),
        lambda: {} if given.source is None else {"source": table.role("source", (), given.source)},
        lambda: entity_column(engine, table, given.entity),
    )
    return {**keys, **source, "entity": entity}


def read_labels(
    engine: Engine, table: Header, columns: Mapping[str, Column], prefix: str = ""
) -> Labels:
    """A truth or predicted clusters, from the columns for `id`, any `source`, and last the label.

    The repeats of a record are merged. An empty id, or a record with two labels, is refused.
    Results name the roles with the `prefix`.
    """
    table.one_role_each(columns)
    *_, label = columns.values()
    keys = {role: column for role, column in columns.items() if column != label}
    headers = {prefix + role: column.name for role, column in columns.items()}
    frame = select_ids(engine, table, keys | {"label": label.as_label()})
    if "source" not in keys:
        frame = frame.with_columns(source=nw.lit(""))
    labels = Labels.of(engine, table.name, frame.select("source", "id", "label"), headers)
    if None in labels.listed:
        for column in keys.values():
            table.check_filled(column)
    refuse_repeated_header(engine, table, frame, {"id": keys["id"], "label": label})
    together(
        *(partial(check_ids, engine, frame, role, table.where(key)) for role, key in keys.items()),
        partial(check_labels, engine, frame, "label", table.where(label)),
    )
    once = without_repeats(engine, frame.select(*keys), [*keys], labels.size, distinct)
    if not (repeats := labels.size - row_count(engine, once)):
        return labels
    if "source" not in keys and (likely := table.fitting(LIKE_SOURCES)):
        raise InputError(
            f"{table.name} repeats ids, and has a column {likely[0].name!r}. Give "
            f"{option('source', likely[0].name)} if sources reuse ids, or else remove the repeats."
        )
    merged = frame.group_by("source", "id").agg(nw.col("label").min(), other=nw.col("label").max())
    clashes = merged.filter(nw.col("label") != nw.col("other"))
    for name, id, one, other in examples(engine, clashes):
        raise InputError(
            f"{table.where(label)}: record {record_name(name, id)} has both {one!r} and "
            f"{other!r}.\nGive each record one label. If sources reuse ids, add a "
            f"source_dataset column or name one with {option('source')}."
        )
    return replace(Labels.of(engine, table.name, merged.drop("other"), headers), repeats=repeats)


def reused_id(engine: Engine, records: Frame) -> str | None:
    """An id that several sources have, if there is one. `records` has each record once."""
    return next((id for (id,) in examples(engine, repeated(records, "id"))), None)


def check_sample(sample: str | None, kinds: Collection[str]) -> None:
    """Refuse a kind of sample that is not among the `kinds` which the caller can measure."""
    if sample not in (None, *kinds):
        message = f"{option('sample', sample)} cannot be measured here. Give{_offered(kinds)}"
        if sample == "pairs":
            message += f"\nChecked pairs go to linkage with {option('labels')}."
        raise InputError(message)


def ask_for_sample(finding: str, kinds: Collection[str] = SAMPLES) -> InputError:
    """For predicted matches between a labelled and an unlabelled record."""
    message = f"{finding}, so the truth is partial. Say how it was made:{_offered(kinds)}"
    if "records" not in kinds:
        message += (
            "\nIf instead each labelled entity is whole, such matches are false, and leaving them "
            "out would overstate precision. The commands linkage and clusters can measure that."
        )
    return InputError(message)


def _offered(kinds: Collection[str]) -> str:
    return "".join(f"\n  {option('sample', kind)} if {SAMPLES[kind]}." for kind in kinds)


@dataclass(frozen=True, kw_only=True)
class Records:
    """The records, and which of them match. That is all that groups and lists of errors need.

    `records` has `source`, `id` and `record`; and `entity`, unless there are `true_pairs`.
    """

    records: Frame
    true_pairs: Frame | None = None
    mode: Mode
    sources: tuple[str, ...] = ("",)  # the left one first


@dataclass(frozen=True, kw_only=True)
class Truth(Records):
    """With the counts of the comparison space, and what a result says about its truth."""

    sizes: tuple[int, ...]
    total_matches: int
    duplicate_free: bool
    headers: dict[str, str]
    untidy: dict[str, int]
    notes: tuple[str, ...]

    @property
    def total_pairs(self) -> int:
        return pair_count(self.sizes, self.mode)

    def sweep(self, scores: ArrayLike, matches: ArrayLike, others: ArrayLike) -> Sweep:
        """From the numbers of true and of false pairs at each score."""
        return Sweep.from_counts(
            scores, matches, others, total_matches=self.total_matches, total_pairs=self.total_pairs
        )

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


def with_fields(pairs: Frame, records: Frame, *names: str) -> Frame:
    """Add columns of the two records to pairs: for "id", `low_id` and `high_id`."""
    for end in PAIR:
        fields = records.select(**{end: "record"}, **{f"{end}_{n}": n for n in names})
        pairs = pairs.join(fields, on=end)
    return pairs


def both_ways(pairs: Frame) -> Frame:
    """Each pair twice, as a `record` and the `other` one."""
    return nw.concat(pairs.select(record=one, other=other) for one, other in (PAIR, PAIR[::-1]))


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


def outside_note(matches: dict[Mode, int], mode: Mode, what: str = "True pairs") -> tuple[str, ...]:
    """A note on the true matches that the mode does not count, if there are any."""
    outside = matches["both"] - matches[mode]
    note = f"{what} outside the space of mode {mode}: {outside:,}. The mode both counts them."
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
    records = labels.numbered(engine)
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
    matches = entity_pairs(engine, records, len(sources))
    untidy = {} if labels.is_sample else {"unlabelled_records": labels.unlabelled}
    what = "Sampled true pairs" if labels.is_sample else "True pairs"
    truth = Truth(
        records=records,
        mode=mode,
        sizes=tuple(labels.labelled[source] for source in sources),
        sources=tuple(sources),
        total_matches=matches[mode],
        duplicate_free=matches["dedupe"] == 0,
        headers=labels.headers,
        untidy=untidy | {"repeated_records": labels.repeats},
        notes=(*dict.fromkeys(notes), *outside_note(matches, mode, what)),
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
