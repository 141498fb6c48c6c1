"""`evaluate_linkage`: from scored pairs and a truth to the whole evaluation."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from matchgauge.errors import InputError, option
from matchgauge.formulas import EntityDesign, Mode, ThresholdRule, source_sizes
from matchgauge.linkage.exact.breakdown import Asked, Columns
from matchgauge.linkage.exact.comparing import compare_pairs
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.objects import named_systems, pair_table
from matchgauge.linkage.inputs.records import with_sources
from matchgauge.linkage.inputs.true_pairs import Order
from matchgauge.linkage.inputs.truth import SAMPLES, Sample, check_sample
from matchgauge.linkage.opening import Inputs, StatedTruth, Totals
from matchgauge.linkage.pair_tables import System, against_truth, estimate_systems
from matchgauge.linkage.results.entity_estimates import EntityEstimate, EntityEstimates
from matchgauge.linkage.results.pairs import LinkageResult, Systems
from matchgauge.options import check_options
from matchgauge.tables.engines import engine_for, local
from matchgauge.tables.reading import Source, source_name, unwrapped
from matchgauge.tables.settings import IdsAs, Markers, Reading


def evaluate_linkage(
    pairs: Source,
    truth: Source | None = None,
    *,
    true_pairs: Source | None = None,
    records: int | Sequence[int] | None = None,
    sample: Sample | EntityDesign | None = None,
    totals: Totals | None = None,
    max_entity: int | None = None,
    mode: Mode | None = None,
    threshold: float | Sequence[float | None] | Mapping[str, float] | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    beta: float = 1.0,
    max_false: float | None = None,
    max_missed: float | None = None,
    closure: bool = False,
    one_to_one: bool = False,
    by: Columns = None,
    by_missing: Columns = None,
    errors: bool = False,
    show: Source | None = None,
    close_true_pairs: bool = False,
    true_pairs_order: Order | None = None,
    id: str | None = None,
    left: str | None = None,
    right: str | None = None,
    true_left: str | None = None,
    true_right: str | None = None,
    score: str | None = None,
    distance: str | None = None,
    decision: str | None = None,
    label: str | None = None,
    source: str | None = None,
    entity: str | None = None,
    left_source: str | None = None,
    resolution: float | None = None,
    memory: str | None = None,
    encoding: str = "utf-8",
    missing: Markers = (),
    not_missing: Markers = (),
    ids_as: IdsAs | None = None,
) -> LinkageResult | Systems | EntityEstimate | EntityEstimates:
    """Measure scored pairs over the full comparison space (Christen & Goiser 2005).

    True matches that are not among the pairs are false negatives at every threshold.

    Parameters
    ----------
    pairs : path, frame or list of tuples
        One system's pairs. For several, a list of these or a dictionary from name to each.
    truth : path or frame, optional
        Each record's entity.
    true_pairs : path, frame or list of tuples, optional
        Instead of `truth`: every matching pair.
    records : int or sequence of int, optional
        With `true_pairs`: the number of records in each source. Also with a sample of
        entities, if `truth` lists only those.
    sample : {"subset", "records", "entities"}, optional
        How a partial `truth` was made: its records were labelled only among themselves, it has
        the whole entities of random records, or whole entities that were each equally likely.
    totals : {"known", "sample"}, optional
        For an estimate: whether to scale it to the known numbers of records and predicted matches,
        or to use the weighted sample alone. It is scaled, unless the two contradict each other.
    max_entity : int, optional
        For an estimate: the most records that any entity can have, if you know that.
    mode : {"dedupe", "link", "both"}, optional
        Whether pairs within sources count, those between them, or both.
    threshold : float, list or dictionary, optional
        A match has at least this score, or at most this distance. By default, the best for F.
        Several systems can each have their own: in their order, or by their names.
    min_precision, min_recall : float, optional
        Take the best threshold that reaches this.
    beta : float
        How many times as much as precision recall counts in F.
    max_false, max_missed : float, optional
        Add two thresholds, with clerical review between them, that keep to these shares.
    closure : bool
        Also measure after transitive closure.
    one_to_one : bool
        Also measure with at most one link for each record, the best scores first.
    by, by_missing : str or list of str, optional
        Fill the result's `groups`: for each value of this column, or for whether it has one. The
        column is one of `show`, or else of `truth`.
    errors : bool
        List the false and missed matches in the result's `errors`.
    show : path or frame, or a list or a dictionary by source of them, optional
        The records, whose fields go into `errors`: one table, or the left and the right records.
    close_true_pairs : bool
        Add the true pairs that follow from the others.
    true_pairs_order : {"same", "swapped", "any"}, optional
        When linking: whether true pairs have the sources in the order of `pairs`, in the other
        order, or in any order because no id is in both sources.
    id, left, right, source, entity : str, optional
        The columns with a record's id, a pair's two ids, a record's source and its true label.
        Give a header, or a position such as "@1".
    true_left, true_right : str, optional
        The columns with a true pair's two ids.
    score, distance, decision : str, optional
        The column in which a better match is higher, is lower, or says yes; or "none".
    label : str, optional
        The column of `true_pairs` that says yes or no; or "none".
    left_source : str, optional
        The source of the left ids, where the pairs do not say.
    resolution : float, optional
        Report only thresholds that are multiples of this step.
    memory : str, optional
        For queries, such as "2GB". The rest spills to disk.
    encoding : str
        Of the text files. `File` gives one file its own.
    missing, not_missing : str or list of str
        Texts such as "NA" that stand for no value, or that are values like any other.
    ids_as : {"text", "numbers"}, optional
        Whether 007, 7.0 and 7 are different ids or one.

    Returns
    -------
    LinkageResult, or Systems for several
        From a sample of entities, an EntityEstimate or EntityEstimates.

    Raises
    ------
    InputError
        If the input is faulty, or could mean two things. The message gives the remedy.

    Examples
    --------
    One of three true pairs was never compared.

    >>> pairs = {"id_l": ["a", "b"], "id_r": ["b", "c"], "score": [0.9, 0.8]}
    >>> truth = {"id": ["a", "b", "c", "d"], "entity": [1, 1, 1, 2]}
    >>> result = evaluate_linkage(pairs, truth)
    >>> result.tp, result.fn, result.never_compared
    (2, 1, 1)
    """
    check_options(locals())
    check_sample(sample, SAMPLES)
    rule = ThresholdRule(
        min_precision=min_precision,
        min_recall=min_recall,
        beta=beta,
        max_false=max_false,
        max_missed=max_missed,
    )
    given = roles.GivenColumns(
        id=id,
        left=left,
        right=right,
        true_left=true_left,
        true_right=true_right,
        score=score,
        distance=distance,
        decision=decision,
        label=label,
        source=source,
        entity=entity,
    )
    sizes, closes = source_sizes(records), closure or close_true_pairs
    if true_pairs is not None and not sizes:
        raise InputError(
            f"{option('true_pairs')} needs {option('records')}: one count to deduplicate, or two "
            "to link."
        )
    if true_pairs_order and len(sizes) == 1:
        raise InputError(
            f"{option('true_pairs_order')} is for linking, but {option('records')} has one count."
        )
    if true_pairs_order == "any" and closes:
        raise InputError(
            "Closure needs each record's source. Put the first source on the left in every file."
        )
    stated = StatedTruth(
        truth, true_pairs, sample, close_true_pairs, sizes, true_pairs_order, totals, max_entity
    )
    asked, shown = Asked(by, by_missing, errors), with_sources(show)
    compared = named_systems(pairs)
    named = compared or {Path(source_name(pairs, "pairs")).name: pairs}
    systems = [
        System(name, named[name], replace(rule, threshold=t), _step(resolution, t))
        for name, t in zip(named, _thresholds(threshold, list(named)), strict=True)
    ]
    tables = {name: pair_table(each) for name, each in named.items()}
    sources = map(unwrapped, [*tables.values(), truth, true_pairs, *(t for _, t in shown)])
    reading = Reading.of(encoding, missing, not_missing, ids_as).looking_for(given.names())

    with engine_for(sources, reading, memory) as engine:
        if closes:
            local(engine, "Transitive closure")
        inputs = Inputs(engine, tables, stated, given, shown, are_pairs=True)
        asked.check(inputs)
        refuse = inputs.refuse_with_a_sample
        refuse("Cluster the matches, and measure the clusters with it", closure=closure)
        refuse("Choose the links first, and measure those", one_to_one=one_to_one)
        refuse(f"Use {option('min_precision')}", max_false=max_false is not None)
        refuse("It tries few thresholds anyway", resolution=resolution)

        if inputs.design:
            found = estimate_systems(inputs, systems, asked, mode, left_source)
            return found if compared else found[0]
        known, joined = against_truth(inputs, systems, mode, left_source)
        breakdown = asked.about(inputs, known, [each.given for each in joined])
        measured = [
            system.measure(inputs, each, known, breakdown, closure, one_to_one)
            for system, each in zip(systems, joined, strict=True)
        ]
        results, matches = zip(*measured, strict=True)
        differences = compare_pairs(engine, known, matches, [r.confusion for r in results], beta)
    return Systems(results=results, differences=differences) if compared else results[0]


def _thresholds(threshold: Any, names: Sequence[str]) -> list[float | None]:
    """One for each system, or None where the usual rule chooses it."""
    if isinstance(threshold, Mapping):
        for name in sorted(set(map(str, threshold)) - set(names)):
            raise InputError(f"{option('threshold')} names {name!r}, but the systems are {names}.")
        return [{str(key): value for key, value in threshold.items()}.get(name) for name in names]
    if not np.ndim(threshold):
        return [threshold] * len(names)
    if len(threshold) != len(names):
        raise InputError(
            f"There are {len(threshold)} thresholds for {len(names)} systems. Give "
            f"{option('threshold')} one for all, or one for each."
        )
    return list(threshold)


def _step(resolution: float | None, threshold: float | None) -> Fraction | None:
    """The resolution as an exact fraction, of which a threshold must be a multiple."""
    if resolution is None:
        return None
    if not 1e-12 <= resolution <= 1e12:
        raise InputError(f"{option('resolution', resolution)} is no step above 0, such as 0.001.")
    step = Fraction(str(resolution))
    if threshold is not None and math.isfinite(threshold) and Fraction(str(threshold)) % step:
        raise InputError(
            f"{option('threshold', threshold)} is not a multiple of "
            f"{option('resolution', resolution)}, so its counts would not be exact."
        )
    return step
