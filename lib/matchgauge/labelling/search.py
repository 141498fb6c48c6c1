"""The search over all records, which offers the candidates for an entity."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist
from scipy import sparse

from matchgauge.errors import InputError, option
from matchgauge.formulas import whole_count
from matchgauge.labelling.trigrams import TrigramIndex, folded
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.objects import pair_table
from matchgauge.linkage.inputs.pairs import PairTable, join_records, record_name
from matchgauge.linkage.inputs.records import AllRecords, holds_answers, tables_of
from matchgauge.linkage.inputs.truth import reused_id
from matchgauge.tables.engines import (
    Engine,
    Frame,
    distinct,
    engine_for,
    examples,
    local,
    row_count,
)
from matchgauge.tables.ids import as_number, check_unmatched
from matchgauge.tables.reading import Source
from matchgauge.tables.settings import IdsAs, Markers, Reading
from matchgauge.tables.table import SPACES, Header, plain

Id: TypeAlias = str | tuple[str, str]  # with its source first, if the records have sources
Places: TypeAlias = NDArray[np.intp]
_SHORTLIST = 300  # records that are compared field by field
_LINKED = 0.3  # what the linker's best score adds to a cosine
_NO_FIELDS = (*roles.RECORD_IDS, *roles.SOURCES, *roles.BOOKKEEPING)


class RecordSearch:
    """Find the records that are most like some others, or like a typed text, among all records.

    Records are compared by the character trigrams of their fields, whatever the case, accents or
    script, and rare trigrams count for more. Ids are not searched, and neither are columns that
    are named like a truth, a cluster or a score.

    Parameters
    ----------
    records : path or frame, or a list or a dictionary by source of them
        Every record. One is known by its id, as text. If the records have sources, it is known by
        the tuple (source, id).
    pairs : path or frame, optional
        A linker's scored pairs. They move a record's likely partners up the list. If they do not
        name their sources, the left ids are those of the first table in the dictionary.
    fields : str or list of str, optional
        The columns to search and to show.
    id, source, left, right, score, distance, memory, encoding, missing, not_missing, ids_as
        As for `evaluate_linkage`.

    Attributes
    ----------
    fields, hidden : list of str
        The columns that are searched, and the others but for the id and the source.

    Examples
    --------
    >>> names = ["Zoë Müller", "Tom Hardy", "ZOE MULLER", "Zoe Miller"]
    >>> search = RecordSearch({"id": [1, 2, 3, 4], "name": names})
    >>> search.similar([1])
    ['3', '4']
    >>> search.find("hardie")
    ['2']
    """

    def __init__(
        self,
        records: Source,
        pairs: Source | None = None,
        *,
        fields: str | Sequence[str] | None = None,
        id: str | None = None,
        source: str | None = None,
        left: str | None = None,
        right: str | None = None,
        score: str | None = None,
        distance: str | None = None,
        memory: str | None = None,
        encoding: str = "utf-8",
        missing: Markers = (),
        not_missing: Markers = (),
        ids_as: IdsAs | None = None,
    ) -> None:
        of_pairs = {"left": left, "right": right, "score": score, "distance": distance}
        for keyword, name in of_pairs.items():
            if name is not None and pairs is None:
                raise InputError(f"{option(keyword)} goes with {option('pairs')}.")
        given = roles.GivenColumns(id=id, source=source, **of_pairs)
        reading = Reading.of(encoding, missing, not_missing, ids_as).looking_for(given.names())
        sources, listed = tables_of(records), [] if pairs is None else [pair_table(pairs)]
        with engine_for([*(table for _, table in sources), *listed], reading, memory) as engine:
            local(engine, "The search")
            scored = [engine.open(table, "the pairs") for table in listed]
            found = AllRecords.read(engine, sources, given, scored)
            # Ties are broken by this order. That of the file or the ids may give entities away.
            shuffled = engine.hashed(found.frame.with_columns(order=nw.col("id")), "order")
            ranked = shuffled.with_row_index("record", order_by=["order", *found.keys])
            frame = engine.store(ranked, "Numbering records")
            self._rows: pa.Table = (
                frame.sort("record").to_native().to_arrow_table().combine_chunks()
            )
            if not len(self):
                raise InputError(f"{found.name} has no records.")
            self._partners: Any = sparse.csr_array((len(self), len(self)))
            for table in scored:
                read = _scored(engine, table, found, given)
                self._partners = _partners(engine, read, found, frame)
        self._name, self._are_numbers = found.name, ids_as == "numbers"
        self._blanks = {None, *reading.unexplained}
        self._ids: list[Id] = self._rows["id"].to_pylist()
        self._sources = (
            pc.unique(self._rows["source"]).to_pylist() if "source" in found.keys else []
        )
        if self._sources:
            self._ids = list(zip(self._rows["source"].to_pylist(), self._ids, strict=True))
        self._place_of = {id: place for place, id in enumerate(self._ids)}
        self._fields = _chosen(found, fields)
        self._all_fields = _usual(found) | self._fields
        self._id_columns = found.keys | {
            name: header
            for name, header in found.others.items()
            if plain(header) in roles.RECORD_IDS
        }
        self.fields = list(self._fields.values())
        self.hidden = [header for header in found.others.values() if header not in self.fields]
        columns = [self._rows[name].fill_null("") for name in self._fields]
        self._texts = pc.binary_join_element_wise(*columns, " ")
        self._index = TrigramIndex(self._texts)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        hidden = f"; not by {', '.join(self.hidden)}" if self.hidden else ""
        return f"<RecordSearch of {len(self):,} records by {', '.join(self.fields)}{hidden}>"

    def similar(self, ids: Iterable[Any], size: int = 10, skip: Iterable[Any] = ()) -> list[Id]:
        """The likeliest other records of the entity that has the records `ids`, the best first.

        The list leaves out those in `skip`, and those that have nothing in common with them.
        """
        members, skipped = self._places(ids), self._places(skip)
        if not members.size:
            raise InputError("Give the id of at least one record to compare with.")
        cosines, _ = self._index.compare(self._texts.take(members))
        linked = self._partners[members].max(axis=0).toarray().ravel()
        rough = cosines + _LINKED * linked
        shortlist = _best(rough, max(size, _SHORTLIST), np.r_[members, skipped])
        likeness = rough[shortlist] + self._agreement(shortlist, members)
        return [self._ids[place] for place in shortlist[_best(likeness, size)]]

    def find(self, text: str, size: int = 10, skip: Iterable[Any] = ()) -> list[Id]:
        """The records that have most of a text, the best first. Its words may be in any order."""
        cosines, shared = self._index.compare(pa.chunked_array([[str(text)]]))
        # Among those that have as much of it, the one that has least else comes first.
        best = _best(shared * (1 + cosines / 100), size, self._places(skip))
        return [self._ids[place] for place in best]

    def record(self, id: Any) -> dict[str, str]:
        """The `fields` of a record, as text. A missing one is empty."""
        return self._cells(id, self._fields)

    def all_fields(self, id: Any) -> dict[str, str]:
        """As `record`, with the fields that would be searched had none been chosen."""
        return self._cells(id, self._all_fields)

    def id_cells(self, id: Any) -> dict[str, str]:
        """What names a record on a sheet, by header. Ids may give its entity away."""
        return self._cells(id, self._id_columns)

    def id_of(self, cells: Mapping[str, Any]) -> Id:
        """The record that a row of a sheet names."""
        texts = {plain(header): text for header, text in cells.items()}
        headers = [self._id_columns[key] for key in ("source", "id") if key in self._id_columns]
        for header in headers:
            if plain(header) not in texts:
                raise InputError(
                    f"The sheet has no column {header!r}, as {self._name} has. Give the records "
                    f"that it was drawn from, with the same {option('id')} and {option('source')}."
                )
        return self._ids[self._place([texts[plain(header)] for header in headers])]

    def _agreement(self, others: Places, members: Places) -> NDArray[np.float64]:
        """How near each record's fields are to those of the nearest member, from 0 to 1.

        A field that either side lacks is left out. The mean starts from one field that half
        agrees, so that a nearly empty record does not come first.
        """
        total, compared = np.full(others.size, 0.5), np.ones(others.size)
        for name in self._fields:
            theirs, ours = self._values(name, others), {*self._values(name, members)} - {""}
            if ours:
                total += cdist(theirs, [*ours], scorer=OSA.normalized_similarity).max(axis=1)
                compared += [bool(text) for text in theirs]
        return np.asarray(total / compared)

    def _values(self, name: str, places: Places) -> list[str]:
        """To compare. That two records both say NA is no agreement."""
        texts = self._rows[name].take(places).to_pylist()
        return ["" if text in self._blanks else folded(text) for text in texts]

    def _cells(self, id: Any, columns: Mapping[str, str]) -> dict[str, str]:
        place = self._place(id)
        return {header: self._rows[name][place].as_py() or "" for name, header in columns.items()}

    def _places(self, ids: Iterable[Any]) -> Places:
        ids = [ids] if isinstance(ids, str | int) else ids
        return np.unique(np.fromiter(map(self._place, ids), np.intp))

    def _place(self, id: Any) -> int:
        """Where a record is among the rows. A bare id will do if no other source has it."""
        *source, text = map(_text, id if isinstance(id, tuple | list) else [id])
        if self._are_numbers:
            text = nw.from_native(pa.table({"id": [text]})).select(as_number("id")).item()
        meant: list[Id] = [(each, text) for each in source or self._sources] or [text]
        found = [self._place_of[each] for each in meant if each in self._place_of]
        if not found:
            raise InputError(
                f"{self._name} has no record {record_name(''.join(source), text)}. Ids are "
                f"compared as text; if 007 and 7 are one id, give {option('ids_as', 'numbers')}."
            )
        if len(found) > 1:
            raise InputError(f"Several sources have the id {text!r}; give it as (source, id).")
        return found[0]


def _text(id: object) -> str:
    """An id as a table gives it."""
    return (str(id).removesuffix(".0") if isinstance(id, float) else str(id)).strip(SPACES)


def _best(likeness: NDArray[Any], size: int, skip: Places | None = None) -> Places:
    """The places of the highest values above 0. Of equal ones, the first comes first."""
    is_left = likeness > 0
    if skip is not None:
        is_left[skip] = False
    places, size = np.flatnonzero(is_left), whole_count(option("size"), size)
    if 0 < size < places.size:
        places = places[likeness[places] >= np.partition(likeness[places], -size)[-size]]
    return places[np.argsort(-likeness[places], kind="stable")[:size]]


def _usual(records: AllRecords) -> dict[str, str]:
    return {
        name: header
        for name, header in records.others.items()
        if not holds_answers(header) and plain(header) not in _NO_FIELDS
    }


def _chosen(records: AllRecords, fields: str | Sequence[str] | None) -> dict[str, str]:
    """The headers of the columns to search, by their names in the frame."""
    if fields is None:
        chosen = _usual(records)
    else:
        chosen = {}
        for field in [fields] if isinstance(fields, str) else fields:
            fitting = {n: h for n, h in records.others.items() if plain(h) == plain(str(field))}
            if not fitting:
                raise InputError(
                    f"{records.name} has no field {field!r} to search. Give {option('fields')} "
                    f"some of {', '.join(map(repr, records.others.values()))}."
                )
            chosen |= fitting
    if not chosen:
        raise InputError(
            f"{records.name} has no fields to search, apart from ids, truths, clusters and scores. "
            f"Give the records with their fields, or name the columns with {option('fields')}."
        )
    return chosen


def _scored(
    engine: Engine, table: Header, records: AllRecords, given: roles.GivenColumns
) -> PairTable:
    """The pairs. They only order the candidates, so any usual score will do, or none."""
    stems = roles.id_names(engine, [table], records.tables[:1], given)
    columns = roles.pair_keys(table, roles.pair_ids(table, stems, given), given)
    if given.distance not in (None, roles.NONE):
        columns["distance"] = table.role("distance", given=given.distance)
    elif given.score != roles.NONE and (given.score or table.fitting(roles.SCORES)):
        columns["score"] = table.role("score", roles.SCORES, given.score, choose=lambda c: c[0])
    return PairTable.read(engine, table, columns).kept(engine)


def _partners(
    engine: Engine, pairs: PairTable, records: AllRecords, frame: Frame
) -> sparse.csr_array:
    """For each two records that were scored, the share of all pairs that score no higher."""
    if "source" not in records.keys:
        if pairs.has_sources and (reused := reused_id(engine, distinct(pairs.records()))):
            raise InputError(
                f"{pairs.table.name} has the id {reused!r} in several sources. Give the records "
                "of all sources, with a column source_dataset or as a dictionary by source."
            )
        pairs, frame = pairs.pooled(), frame.with_columns(source=nw.lit(""))
    elif not pairs.has_sources and (reused := reused_id(engine, frame)):
        if len(records.sources) != 2:
            raise InputError(
                f"{records.name} has the id {reused!r} in several sources. Give {pairs.table.name} "
                "the columns source_dataset_l and source_dataset_r, or give the left and the right "
                "records, without a source column, as a dictionary in that order."
            )
        pairs = pairs.between(*records.sources)
    known = frame.select("source", "id", "record")
    unknown = pairs.records().join(known, on=pairs.keys, how="anti")
    for found in examples(engine, unknown):
        check_unmatched(engine, distinct(unknown), known, pairs.table.name, records.name)
        raise InputError(
            f"{pairs.table.name} has the record {record_name(*('', *found)[-2:])}, which "
            f"{records.name} lacks. Give all the records, with the ids and sources of the pairs."
        )
    usable = join_records(engine, pairs, known, records.name).distinct(engine, "both")
    low, high, scores = engine.arrays(usable.select("low", "high", "score")).values()
    # Only the order of the scores counts, since each linker has a scale of its own.
    share = np.searchsorted(np.sort(scores), scores, "right") / max(scores.size, 1)
    count = row_count(engine, known)
    one_way = sparse.csr_array((share.astype(np.float32), (low, high)), shape=(count, count))
    return one_way + one_way.T
