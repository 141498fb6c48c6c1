"""All the records, from one table or from one for each source, to draw from and to search."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import narwhals as nw

from matchgauge.errors import InputError, option
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.objects import label_table
from matchgauge.linkage.inputs.pairs import record_name
from matchgauge.tables.engines import Engine, Frame, examples, open_all, repeated
from matchgauge.tables.ids import check_ids, select_ids
from matchgauge.tables.reading import Source, is_table, unwrapped
from matchgauge.tables.sheets import several
from matchgauge.tables.table import Column, Header, plain

# What a matcher or an earlier truth says of a record. It would lead whoever resolves entities.
_ANSWERS = re.compile(
    "|".join((*roles.SCORES, *roles.DECISIONS, "draw", "distance", "z_.*"))
    + r"|entity|gold|(.*_)?(cluster|truth|score|probability)"
    + r"|(.*_)?(entity|cluster|truth)_?(id|key|label|no|number|size|\d+)"
    + r"|(cluster|true|truth|gold|predicted|match|tf|gamma|bf|mw)_.*|(true|gold|match)id"
)


def with_sources(records: Source) -> list[tuple[str | None, Source]]:
    """No table, one, a list or a dictionary by source, each with its source if one is named."""
    if isinstance(records, Mapping) and records and all(map(_is_one_source, records.values())):
        return [(str(name), unwrapped(table)) for name, table in records.items()]
    return [(None, unwrapped(table)) for table in several(records)]


def tables_of(records: Source) -> list[tuple[str | None, Source]]:
    """As `with_sources`, where the records must be given, and may be a clustering."""
    if not (tables := with_sources(records)):
        raise InputError("There are no records; give a file or a frame that lists them all.")
    return [(source, table if source else label_table(table)) for source, table in tables]


def _is_one_source(value: object) -> bool:
    """Text is a path if it has a suffix, and otherwise the label of a record."""
    if isinstance(value, str):
        return bool(re.search(r"\.(csv|tsv|txt|parquet|jsonl?|xls[xm]?|ods|gz|zst)$", value, re.I))
    return is_table(unwrapped(value))


def holds_answers(header: str) -> bool:
    """Whether a column is named like a truth, a cluster or a score."""
    return bool(_ANSWERS.fullmatch(plain(header)))


@dataclass(frozen=True)
class AllRecords:
    """Each record once, with its `id`, perhaps its `source`, and its other columns as text."""

    tables: Sequence[Header]
    frame: Frame
    keys: dict[str, str]  # the headers of `id` and `source`
    others: dict[str, str]  # and those of the frame's other columns
    sources: list[str]  # those that only a dictionary's keys name, in its order

    @classmethod
    def read(
        cls,
        engine: Engine,
        sources: Sequence[tuple[str | None, Source]],
        given: roles.GivenColumns,
        pairs: Sequence[Header] = (),
    ) -> "AllRecords":
        """From `tables_of`. Where several columns could be the id, the `pairs` may say which."""
        tables = open_all(engine, [(table, "the records") for _, table in sources])
        roles.check_source([], tables, given)
        # The ids of one source need not agree with those of another, so the first table decides.
        stems = roles.id_names(engine, pairs, tables[:1], given)
        keys: dict[str, str] = {}
        headers: dict[str, str] = {}
        parts, named = [], []
        for (source, _), table in zip(sources, tables, strict=True):
            own = roles.record_keys(table, stems, given)
            for role, column in own.items():
                table.check_filled(column)
                keys.setdefault(role, column.header)
            carried: dict[str, Column] = {}
            for column in table.named_columns:
                if column not in own.values():
                    name = _name_for(column.header, headers, taken=carried)
                    headers.setdefault(name, column.header)
                    carried[name] = column
            part = select_ids(engine, table, own, carried=carried)
            check_ids(engine, part, "id", table.where(own["id"]))
            if source is not None and "source" not in own:
                part = part.with_columns(source=nw.lit(source))
                keys.setdefault("source", roles.SOURCES[0])
                named.append(source)
            parts.append(part)
        if len({"source" in part.columns for part in parts}) > 1:
            raise InputError(f"Only some tables of records have a source column. {_BY_SOURCE}")
        frame = nw.concat(
            part.select(
                *keys,
                **{n: nw.col(n) if n in part.columns else nw.lit(None, nw.String) for n in headers},
            )
            for part in parts
        )
        found = cls(tables, frame, keys, headers, named)
        for id, *_ in examples(engine, repeated(frame, *keys)):
            remedy = f"List each record once, or give {option('source')} if sources reuse ids."
            raise InputError(
                f"{found.name} repeats the id {record_name('', id)}. "
                f"{remedy if len(tables) == 1 else _BY_SOURCE}"
            )
        return found

    @property
    def name(self) -> str:
        return " with ".join(dict.fromkeys(table.name for table in self.tables))


_BY_SOURCE = "Give the tables as a dictionary by the names of their sources, as {'a': a, 'b': b}."


def _name_for(header: str, headers: Mapping[str, str], taken: Mapping[str, object]) -> str:
    """Columns of several tables are one if their headers differ only in case or spacing."""
    alike = (n for n, other in headers.items() if plain(other) == plain(header) and n not in taken)
    return next(alike, f"field{len(headers)}")
