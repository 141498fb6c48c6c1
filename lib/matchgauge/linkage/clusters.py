"""`evaluate_clusters`: predicted clusters against true ones, from tables or from label arrays."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchgauge.errors import InputError, option
from matchgauge.formulas import Contingency, EntityDesign, source_sizes, whole_count
from matchgauge.linkage.cluster_tables import ask_about_mixed, compare_tables
from matchgauge.linkage.exact.breakdown import Asked, Columns
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.objects import label_table, named_systems, pair_table
from matchgauge.linkage.inputs.records import with_sources
from matchgauge.linkage.inputs.truth import SAMPLES, Sample, check_sample
from matchgauge.linkage.opening import Inputs, StatedTruth, Totals
from matchgauge.linkage.results.clusters import Clusterings, ClusterResult
from matchgauge.linkage.results.entity_estimates import ClusterEstimate, ClusterEstimates
from matchgauge.options import check_options
from matchgauge.tables.engines import engine_for
from matchgauge.tables.ids import are_plain
from matchgauge.tables.reading import (
    Source,
    arrow_column,
    is_table,
    source_name,
    unwrapped,
)
from matchgauge.tables.settings import IdsAs, Markers, Reading

Codes = NDArray[np.int64]
_DESIGNS = ("records", "entities")


def evaluate_clusters(
    predicted: Source,
    truth: Source = None,
    *,
    true_pairs: Source = None,
    sample: Sample | EntityDesign | None = None,
    records: int | Sequence[int] | None = None,
    totals: Totals | None = None,
    max_entity: int | None = None,
    by: Columns = None,
    by_missing: Columns = None,
    errors: bool = False,
    show: Source = None,
    max_size: int | None = None,
    close_true_pairs: bool = False,
    true_left: str | None = None,
    true_right: str | None = None,
    label: str | None = None,
    id: str | None = None,
    source: str | None = None,
    cluster: str | None = None,
    entity: str | None = None,
    memory: str | None = None,
    encoding: str = "utf-8",
    missing: Markers = (),
    not_missing: Markers = (),
    ids_as: IdsAs | None = None,
) -> ClusterResult | Clusterings | ClusterEstimate | ClusterEstimates:
    """Pairwise, B-cubed and exact-cluster measures.

    A record with no predicted cluster is a singleton, and one with no true label is left out.

    Parameters
    ----------
    predicted, truth : path, frame, Series, dictionary or array
        A label for each record. Tables are aligned by their record ids, Series by their index,
        dictionaries by their keys, and arrays by position. dedupe's partition will do as well.
        For several systems, `predicted` is a list of tables or a dictionary from name to each.
    true_pairs : path, frame or list of tuples, optional
        Instead of `truth`: every matching pair.
    sample : {"subset", "records", "entities"}, optional
        "subset" for a `truth` whose records were labelled only among themselves. The others give
        estimates, as in `estimate_clusters`.
    records : int, optional
        For an estimate or with `true_pairs`: the number of all records, if no table lists them.
    totals, max_entity
        As for `estimate_clusters`.
    by, by_missing, errors, show
        As for `evaluate_linkage`. A column to group by may also be one of `predicted`.
    max_size : int, optional
        Leave the pairs of larger clusters and entities out of `errors`, which holds 5,000,000.
    close_true_pairs, true_left, true_right, label
        As for `evaluate_linkage`.
    id, source, cluster, entity : str, optional
        The columns with a record's id, its source, its predicted label and its true one. Give a
        header, or a position such as "@1".
    memory : str, optional
        For queries, such as "2GB". The rest spills to disk.
    encoding : str
        Of the text files. `File` gives one file its own.
    missing, not_missing : str or list of str
        Labels such as "NA" or -1 that stand for none, or that are labels like any other.
    ids_as : {"text", "numbers"}, optional
        Whether 007, 7.0 and 7 are different ids and labels, or one.

    Returns
    -------
    ClusterResult, or Clusterings for several
        From a sample of entities, a ClusterEstimate or ClusterEstimates.

    Examples
    --------
    Two entities were merged. How many of the pairs in a cluster are right?

    >>> evaluate_clusters(["x", "x", "x", "y"], [1, 1, 2, 3]).pairwise.precision
    0.3333333333333333
    """
    check_options(locals())
    check_sample(sample, SAMPLES)
    whole_count(option("max_size"), max_size or 0)
    given = roles.GivenColumns(
        id=id,
        source=source,
        entity=entity,
        cluster=cluster,
        true_left=true_left,
        true_right=true_right,
        label=label,
    )
    asked, shown = Asked(by, by_missing, errors, max_size), with_sources(show)
    reading = Reading.of(encoding, missing, not_missing, ids_as).looking_for(given.names())
    compared = _named_clusterings(predicted, truth)
    named = compared or {Path(source_name(predicted, "clusters")).name: predicted}
    systems = {name: label_table(each) for name, each in named.items()}
    entities = label_table(truth)

    # Arrays of labels have no ids, and are aligned by position.
    is_plain = not (asked.columns or errors)
    are_aligned = truth is not None and all(
        _are_aligned(each, truth, by_index=is_plain) for each in named.values()
    )
    if are_aligned:
        if any(name is not None for name in (cluster, entity, *(() if shown else (id, source)))):
            raise InputError("Arrays of labels have no columns to name. Give tables, or no names.")
        theirs, ids = _codes("truth", truth, reading), np.arange(len(truth))
        for name, each in named.items():
            ours = _codes("predicted", each, reading)
            if len(each) != len(truth):
                raise InputError(
                    f"There are {len(each):,} predicted labels and {len(truth):,} true."
                )
            systems[name] = {"id": ids, "cluster": each}
        is_exact = sample in (None, "subset") and (records, totals, max_entity) == (None,) * 3
        if ours is not None and theirs is not None and is_exact and is_plain and not compared:
            return _compare_codes(ours, theirs, sample)
        entities = {"id": ids, "entity": truth}
    sources = [*systems.values(), pair_table(true_pairs) if truth is None else entities]
    if not all(map(is_table, sources)):
        raise InputError("Give two tables with record ids, or two aligned arrays of labels.")

    sizes = source_sizes(records)
    stated = StatedTruth(
        entities, true_pairs, sample, close_true_pairs, sizes, None, totals, max_entity
    )
    with engine_for([*sources, *(table for _, table in shown)], reading, memory) as engine:
        tables = systems if len(systems) > 1 else {"the predicted clusters": sources[0]}
        inputs = Inputs(engine, tables, stated, given, shown)
        asked.check(inputs)
        inputs.refuse_with_a_sample("Lists need the truth for all their records", errors=errors)
        found: Any = compare_tables(inputs, systems, asked)
    results = tuple(replace(result, columns={}) if are_aligned else result for result in found)
    return replace(found, results=results) if compared else results[0]  # type: ignore[no-any-return]


def _named_clusterings(predicted: Source, truth: Source) -> dict[str, Source] | None:
    """Several systems by name, or None. Texts are labels, unless they name files."""

    def is_system(value: Any) -> bool:
        if isinstance(value, str):
            return has_ids and (not is_named or os.access(value.replace("\0", "?"), os.F_OK))
        is_labels = is_named and truth is not None and not is_table(truth) and np.ndim(value) == 1
        return is_table(unwrapped(value) if is_named else label_table(value)) or is_labels

    is_named = isinstance(predicted, Mapping)
    has_ids = truth is None or is_table(label_table(truth))
    if not (is_named or isinstance(predicted, list | tuple)) or not len(predicted):
        return None
    if not all(map(is_system, predicted.values() if is_named else predicted)):
        return None
    if not is_named:
        return named_systems(predicted)
    is_one_table = any(str(key) in roles.RECORD_IDS for key in predicted)
    return None if is_one_table else {str(name): each for name, each in predicted.items()}


def estimate_clusters(
    predicted: Source,
    truth: Source,
    *,
    sample: EntityDesign | None = None,
    records: int | Sequence[int] | None = None,
    totals: Totals | None = None,
    max_entity: int | None = None,
    by: Columns = None,
    by_missing: Columns = None,
    show: Source = None,
    id: str | None = None,
    source: str | None = None,
    cluster: str | None = None,
    entity: str | None = None,
    memory: str | None = None,
    encoding: str = "utf-8",
    missing: Markers = (),
    not_missing: Markers = (),
    ids_as: IdsAs | None = None,
) -> ClusterEstimate | ClusterEstimates:
    """Pairwise and B-cubed measures, with 95% intervals, from the whole entities of a sample.

    Parameters
    ----------
    predicted : path, frame, Series, dictionary or array
        The clusters of all records. For several systems, a list of tables or a dictionary from
        name to each.
    truth : path, frame, Series, dictionary or array
        Every record of each sampled entity. Other records are left out or have no label.
    sample : {"records", "entities"}
        Whether the entities are those of random records, or were each equally likely. A sheet
        from `sample_records` says so itself.
    totals : {"known", "sample"}, optional
        Whether to scale the estimate to the known numbers of records and predicted matches,
        or to use the weighted sample alone. It is scaled, unless the two contradict each other.
    max_entity : int, optional
        The most records that any entity can have, if you know that.
    by, by_missing : str or list of str, optional
        Fill the result's `groups`: for each value of this column, or for whether it has one.
    show : path or frame, or a list or a dictionary by source of them, optional
        All records, if `predicted` lacks the column to group by.
    records, id, source, cluster, entity, memory, encoding, missing, not_missing, ids_as
        As for `evaluate_clusters`.

    Returns
    -------
    ClusterEstimate, or ClusterEstimates for several

    Examples
    --------
    Entity E is whole, so its pairs with the third record are false.

    >>> result = estimate_clusters([1, 1, 1, 2], ["E", "E", None, None], sample="records")
    >>> round(result.pairwise.precision, 3)
    0.333
    """
    check_sample(sample, _DESIGNS)
    result = evaluate_clusters(**locals())
    if not isinstance(result, ClusterEstimate | ClusterEstimates):
        raise InputError(
            f"Say how the truth was drawn: {' or '.join(option('sample', k) for k in _DESIGNS)}."
        )
    return result


def _are_aligned(predicted: Any, truth: Any, *, by_index: bool) -> bool:
    """Whether these are two arrays of labels, or `by_index` two Series with the same index."""
    pandas = sys.modules.get("pandas")
    others = [s for s in (predicted, truth) if not (pandas and isinstance(s, pandas.Series))]
    if not others:
        return by_index and bool(predicted.index.equals(truth.index))
    return not any(is_table(label_table(side)) for side in others)


def _codes(name: str, labels: Any, reading: Reading) -> Codes | None:
    """Small whole numbers that are equal where the labels are, and −1 for no label.

    None if the labels need the same reading as those in a table, which takes longer.
    """
    is_list = isinstance(labels, list | tuple | range)
    if is_list and len(labels) and isinstance(labels[0], list | tuple | set | frozenset):
        raise InputError(f"{name} lists groups of records; give one label per record.")
    if not is_list and np.ndim(labels) != 1:
        raise InputError(f"{name} has shape {np.shape(labels)}; give one label per record.")
    dtype = getattr(labels, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iu" and len(labels) and not reading.missing:
        numbers = np.asarray(labels)
        if 0 <= (lowest := int(numbers.min())) <= int(numbers.max()) < lowest + 4 * numbers.size:
            return np.asarray(np.subtract(numbers, numbers.min(), dtype=np.int64, casting="unsafe"))
    import pyarrow as pa

    column = pa.chunked_array(labels if _is_stream(labels) else [arrow_column(labels)])
    if pa.types.is_dictionary(column.type):
        column = column.cast(pa.dictionary(pa.int32(), pa.large_string())).cast(pa.large_string())
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        return None
    encoded = column.combine_chunks().dictionary_encode()
    codes, kind = np.asarray(encoded.indices.fill_null(-1), np.int64), encoded.dictionary.type
    if pa.types.is_integer(kind) and not reading.missing:
        return None if -1 in encoded.dictionary.to_numpy() else codes
    if pa.types.is_floating(kind):
        values = encoded.dictionary.to_numpy()
        is_plain = (values >= 0) & (values < 2**24) & ~np.signbit(values)
        return codes if is_plain.all() and not reading.missing else None
    texts = encoded.dictionary.cast(pa.string()).to_pylist()
    absent = {"", *reading.missing}
    if not absent.isdisjoint(texts):
        codes[np.array([*(text in absent for text in texts), True])[codes]] = -1
    return codes if None not in texts and are_plain(texts, reading) else None


def _is_stream(labels: Any) -> bool:
    """An Arrow or Polars column. pandas would pass NaN on as a number."""
    return hasattr(labels, "__arrow_c_stream__") and not hasattr(labels, "iloc")


def _compare_codes(predicted: Codes, true: Codes, sample: str | None) -> ClusterResult:
    """Two aligned arrays need no query. They are measured as their tables would be."""
    if unlabelled := int(np.count_nonzero(true < 0)):
        outside, predicted, true = predicted[true < 0], predicted[true >= 0], true[true >= 0]
        if sample is None and (mixed := np.intersect1d(outside[outside >= 0], predicted).size):
            raise ask_about_mixed("predicted", mixed)
    if missing := int(np.count_nonzero(predicted < 0)):
        predicted[predicted < 0] = predicted.max() + 1 + np.arange(missing)
    return ClusterResult(
        table=Contingency.from_codes(true, predicted),
        untidy={"missing_records": missing, "unlabelled_records": unlabelled},
    )
