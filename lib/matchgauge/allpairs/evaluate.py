"""`evaluate_all_pairs`: quality without blocking (Christen & Goiser, section 6)."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchgauge.allpairs.comparisons import Positions
from matchgauge.allpairs.counting import PairCounter
from matchgauge.allpairs.model import Model, load_model
from matchgauge.allpairs.records import CodedRecords, RecordTables, RecordTruth, mode_of
from matchgauge.display.progress import progress_bar
from matchgauge.display.views import Sweep
from matchgauge.errors import InputError, option
from matchgauge.formulas import ThresholdRule, pair_count
from matchgauge.linkage.inputs.roles import GivenColumns
from matchgauge.linkage.inputs.truth import Sample, ask_for_sample, check_sample
from matchgauge.linkage.opening import Inputs, StatedTruth
from matchgauge.linkage.results.pair_counts import KeyCost
from matchgauge.linkage.results.pairs import LinkageResult
from matchgauge.options import check_options
from matchgauge.tables.database import workspace
from matchgauge.tables.engines import LocalEngine
from matchgauge.tables.reading import Source
from matchgauge.tables.settings import IdsAs, Markers, Reading

MAX_PAIRS = 100_000_000_000
MAX_THREADS = 256
_SAMPLES = ("subset",)


def evaluate_all_pairs(
    records: Source,
    model: Model | Mapping[str, Any] | str | os.PathLike[str],
    *,
    right: Source | None = None,
    true_pairs: Source | None = None,
    sample: Sample | None = None,
    threshold: float | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    beta: float = 1.0,
    max_false: float | None = None,
    max_missed: float | None = None,
    close_true_pairs: bool = False,
    id: str | None = None,
    label: str | None = None,
    true_left: str | None = None,
    true_right: str | None = None,
    max_pairs: float | None = None,
    threads: int | None = None,
    encoding: str = "utf-8",
    missing: Markers = (),
    not_missing: Markers = (),
    ids_as: IdsAs | None = None,
) -> LinkageResult:
    """Score every pair of records with a model, and measure the result without blocking.

    Parameters
    ----------
    records : path or frame
        The records to deduplicate, or to link to `right`.
    model : path or dict
        The comparisons, their weights and any blocking keys: a TOML file, or its content.
    right : path or frame, optional
        A second table. Only pairs between the two then count.
    true_pairs : path, frame or list of tuples, optional
        Every matching pair. By default the truth is the records' entity column.
    sample : {"subset"}, optional
        For an entity column whose records were labelled only among themselves.
    threshold : float, optional
        A match has at least this score. By default, the best for F.
    min_precision, min_recall : float, optional
        Take the best threshold that reaches this.
    beta : float
        How many times as much as precision recall counts in F.
    max_false, max_missed : float, optional
        Add two thresholds, with clerical review between them, that keep to these shares.
    close_true_pairs : bool
        Add the true pairs that follow from the others.
    id : str, optional
        The column with the record id, in place of the model's.
    label : str, optional
        The column of `true_pairs` that says yes or no; or "none".
    true_left, true_right : str, optional
        The columns of `true_pairs` with a pair's two ids.
    max_pairs : float, optional
        Refuse a larger job. By default, 1e11 pairs.
    threads : int, optional
        By default, one per processor. The result does not depend on it.
    encoding : str
        Of the text files. `File` gives one file its own.
    missing, not_missing : str or list of str
        Texts such as "NA" that stand for no value, or that are values like any other.
    ids_as : {"text", "numbers"}, optional
        Whether 007, 7.0 and 7 are different or one, as ids and in fields compared as text.

    Returns
    -------
    LinkageResult
        Its `sweep` is exact at every threshold. If the model has blocking keys, `blocked` and
        `blocked_sweep` are what they would leave, and `key_costs` has each key on its own.

    Raises
    ------
    InputError
        If the input is faulty, or could mean two things. The message gives the remedy.

    Examples
    --------
    Does blocking lose a match that the comparisons would have found?

    >>> result = evaluate_all_pairs("data/examples/people.csv", "data/examples/people-model.toml")
    >>> result.tp, result.blocked.tp
    (6, 4)
    """
    check_options(locals())
    check_sample(sample, _SAMPLES)
    rule = ThresholdRule(
        threshold=threshold,
        min_precision=min_precision,
        min_recall=min_recall,
        beta=beta,
        max_false=max_false,
        max_missed=max_missed,
    )
    threads = _thread_count(threads)
    model = model if isinstance(model, Model) else load_model(model)
    id = model.id if id is None else id
    given = GivenColumns(id=id, true_left=true_left, true_right=true_right, label=label)
    stated = StatedTruth(None, true_pairs, sample, close_true_pairs)  # entities are in the records
    sources = {"records": records} if right is None else {"records": records, "right": right}
    names = [*given.names(), model.entity, *model.columns, *model.right_columns.values()]
    reading = Reading.of(encoding, missing, not_missing, ids_as).looking_for(names)

    with workspace(has_option=False) as connection:
        engine = LocalEngine(connection, reading)
        inputs = Inputs(engine, sources, stated, given)
        opened = RecordTables(engine, inputs, model)
        sizes = opened.sizes(only_labelled=sample is not None)
        _check_size(sizes, MAX_PAIRS if max_pairs is None else max_pairs)
        coded, truth = opened.read()

    name = " and ".join(Path(table.name).name for table in inputs.systems)
    result = _measure(name, coded.take(*truth.labelled), truth, model, rule, threads)
    matrix, _ = result.confusion, result.review  # a requirement that cannot be met is refused here
    if sample is None:
        lowest = -math.inf if matrix.threshold is None else matrix.threshold
        if count := _half_labelled_matches(coded, truth.labelled, model, lowest, threads):
            raise ask_for_sample(
                f"{name}: in {count:,} of the predicted matches only one record has a label",
                _SAMPLES,
            )
    return result


def _count(task: str, parts: Sequence[CodedRecords], model: Model, threads: int) -> PairCounter:
    pairs = sum(part.pair_count for part in parts)
    with progress_bar(f"Scoring {pairs:,} {task}", pairs) as advance:
        counter = PairCounter(model, threads, advance)
        for part in parts:
            counter.add(part)
    return counter


def _measure(
    name: str,
    records: CodedRecords,
    truth: RecordTruth,
    model: Model,
    rule: ThresholdRule,
    threads: int,
) -> LinkageResult:
    counter = _count("pairs", [records], model, threads)
    tally, scores = counter.tally, counter.scale.scores

    def swept(counts: NDArray[np.int64]) -> Sweep:
        pairs, matches = counts
        total = int(tally.every[1].sum())
        return Sweep.from_counts(
            scores, matches, pairs - matches, total_matches=total, total_pairs=records.pair_count
        )

    return LinkageResult(
        name=name,
        sweep=swept(tally.every),
        mode=mode_of(records.sizes),
        records=records.sizes,
        choice=rule,
        duplicate_free=truth.duplicate_free,
        columns=truth.columns,
        untidy=truth.untidy,
        notes=truth.notes,
        blocked_sweep=swept(tally.blocked) if model.blocking else None,
        blocking_keys=tuple(
            KeyCost(key=" + ".join(key), candidates=pairs, true_candidates=matches)
            for key, (pairs, matches) in zip(model.blocking, tally.keys.T.tolist(), strict=True)
        ),
    )


def _half_labelled_matches(
    records: CodedRecords, labelled: list[Positions], model: Model, lowest: float, threads: int
) -> int:
    """The pairs of a labelled and an unlabelled record that score at least `lowest`."""
    if sum(map(len, labelled)) == sum(records.sizes):
        return 0
    unlabelled = list(map(np.setdiff1d, records.sides, labelled))
    parts = list(map(records.take, labelled, unlabelled[::-1]))
    counter = _count("pairs with an unlabelled record", parts, model, threads)
    return int(counter.tally.every[0, counter.scale.scores >= lowest].sum())


def _thread_count(asked: int | None) -> int:
    if asked is None:  # the processors that this process may use
        can_ask = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if can_ask else os.cpu_count() or 1
    if asked < 1:
        raise InputError(f"{option('threads', asked)} is too few; give 1 or more.")
    return min(asked, MAX_THREADS)


def _check_size(sizes: Sequence[int], max_pairs: float) -> None:
    if not max_pairs >= 0:
        raise InputError(f"{option('max_pairs', max_pairs)} is no number of pairs, such as 1e12.")
    if (pairs := pair_count(sizes, mode_of(sizes))) > max_pairs:
        records = " × ".join(f"{size:,}" for size in sizes)
        raise InputError(
            f"{records} records make {pairs:,} pairs, more than the limit of {max_pairs:,.0f}."
            f" To score them all the same, give {option('max_pairs', pairs)}."
        )
