"""`evaluate_linkage`: from scored pairs and a truth to the whole evaluation."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, get_args, overload

import narwhals as nw
import numpy as np

from matchgauge.display.views import Sweep
from matchgauge.errors import ON_COMMAND_LINE, InputError, for_each, option, together
from matchgauge.formulas import EntityDesign, Mode, ThresholdRule, pair_count, source_sizes
from matchgauge.linkage.exact.closure import closed_sweep
from matchgauge.linkage.exact.comparing import compare_pairs
from matchgauge.linkage.exact.error_lists import check_room, listed_errors
from matchgauge.linkage.exact.judged import JudgedPairs, check_room_for_scores
from matchgauge.linkage.exact.one_to_one import one_to_one_sweep
from matchgauge.linkage.exact.questions import Answering, Columns, Questions
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.fields import Fields
from matchgauge.linkage.inputs.objects import named_systems, pair_table
from matchgauge.linkage.inputs.pairs import PAIR, JoinedPairs, Kind, PairTable, only_accepted
from matchgauge.linkage.inputs.true_pairs import Order, against_true_pairs, read_true_pairs
from matchgauge.linkage.inputs.truth import (
    SAMPLES,
    Sample,
    Truth,
    against_entities,
    ask_for_sample,
    check_sample,
    read_truth,
)
from matchgauge.linkage.results.entity_estimates import EntityEstimate
from matchgauge.linkage.results.pairs import LinkageResult, Systems
from matchgauge.linkage.sampled.entities import (
    all_candidates,
    estimate_from_pairs,
    with_all_records,
)
from matchgauge.linkage.sampled.entity_sheet import open_truth, stated_design
from matchgauge.tables.engines import Engine, Frame, engine_for, local, open_all, row_count, tally
from matchgauge.tables.reading import Source, is_same, source_name, unwrapped
from matchgauge.tables.settings import IdsAs, Markers, Reading
from matchgauge.tables.table import Header


class _AnyFrame(Protocol):
    @property
    def columns(self) -> Any: ...


@overload
def evaluate_linkage(
    pairs: object, truth: Source, *, sample: EntityDesign, **options: Any
) -> EntityEstimate: ...
@overload
def evaluate_linkage(
    pairs: str | PathLike[str] | _AnyFrame, truth: Source | None = None, **options: Any
) -> LinkageResult: ...
@overload
def evaluate_linkage(
    pairs: Sequence[str | PathLike[str] | _AnyFrame], truth: Source | None = None, **options: Any
) -> Systems: ...
@overload
def evaluate_linkage(
    pairs: object, truth: Source | None = None, **options: Any
) -> LinkageResult | Systems: ...
def evaluate_linkage(  # type: ignore[misc]  # the options are spelt out once, here
    pairs: Source,
    truth: Source | None = None,
    *,
    true_pairs: Source | None = None,
    records: int | Sequence[int] | None = None,
    sample: Sample | EntityDesign | None = None,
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
    true_pairs_header: bool | None = None,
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
) -> LinkageResult | Systems | EntityEstimate:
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
    show : path, frame or list of these, optional
        The records, whose fields go into `errors`: one table, or the left and the right records.
    close_true_pairs : bool
        Add the true pairs that follow from the others.
    true_pairs_header : bool, optional
        Whether a file of true pairs has a header.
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
    LinkageResult, Systems for several, or EntityEstimate from a sample of entities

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
    asked = Questions.of(by, by_missing, errors, show)
    sizes = _sizes(truth, true_pairs, records, mode)
    _check_options(truth is not None, sample, label, true_pairs_order, closure or close_true_pairs)
    several = named_systems(pairs)
    named = several or {Path(source_name(pairs, "pairs")).name: pairs}
    systems = {name: pair_table(system) for name, system in named.items()}
    requests = [
        _Request(
            replace(rule, threshold=t), _step(resolution, t), closure, one_to_one, asked, sample
        )
        for t in _thresholds(threshold, list(systems))
    ]
    answers = pair_table(true_pairs, "label") if truth is None else unwrapped(truth)
    reading = Reading.of(encoding, missing, not_missing, ids_as).looking_for(given.names())

    with engine_for([*systems.values(), answers, *asked.show], reading, memory) as engine:
        if closure or close_true_pairs:
            local(engine, "Transitive closure")
        opened, table = together(
            lambda: open_all(engine, zip(systems.values(), systems, strict=True)),
            lambda: (
                engine.open(answers, "the true pairs")
                if truth is None
                else open_truth(engine, answers, given)
            ),
        )

        def read_pairs() -> list[PairTable]:
            return for_each(
                lambda at: _read_pairs(engine, opened[at], opened, stems, given, requests[at]),
                range(len(opened)),
            )

        if truth is not None:
            stems = roles.id_names(engine, opened, [table], given)
            tables, (used, labels) = together(
                read_pairs, lambda: read_truth(engine, table, stems, given)
            )
            headers = {f"truth_{role}": column.name for role, column in used.items()}
            design, total = stated_design(engine, table, sample, sum(sizes) if sizes else None)
            if design:
                _refuse_beyond_a_sample(requests[0], len(tables))
                tables = [tables[0].kept(engine)]
                ids, name = tables[0].records(), opened[0].name
                labels, total = with_all_records(engine, labels, ids, name, total, listed=False)
            known, joined = against_entities(engine, tables, labels, mode, left_source)
            if design and total:
                sizes = _sizes_of_sources(engine, known, sizes, total)
                answering = asked.about(engine, known, [], stems, given, [joined[0].given])
                return _estimate(
                    engine,
                    next(iter(systems)),
                    joined[0],
                    answering,
                    headers,
                    requests[0],
                    design,
                    sizes,
                )
        else:
            stems = roles.id_names(engine, [*opened, table], [], given)
            tables = read_pairs()
            ids = nw.concat(each.records().select("id") for each in tables)
            listed = read_true_pairs(engine, table, stems, given, ids, true_pairs_header)
            for system, each in zip(named.values(), tables, strict=True):
                if is_same(system, true_pairs) and "label" in listed.columns:
                    table.one_role_each({**each.columns, "label": listed.columns["label"]})
            known, joined = against_true_pairs(
                engine,
                tables,
                listed,
                sizes,
                mode=mode,
                left_source=left_source,
                order=true_pairs_order,
                close=close_true_pairs,
            )
            headers = {f"true_{role}": header for role, header in listed.headers.items()}
        own = [] if truth is None else [table]
        answering = asked.about(engine, known, own, stems, given, [each.given for each in joined])
        results, matches = zip(
            *(
                _measure(engine, name, each, answering, headers, request)
                for name, each, request in zip(systems, joined, requests, strict=True)
            ),
            strict=True,
        )
        matrices = [result.confusion for result in results]
        differences = compare_pairs(engine, known, matches, matrices, beta) if results[1:] else ()
    return Systems(results=results, differences=differences) if several else results[0]


@dataclass(frozen=True)
class _Request:
    """What is wanted of each system."""

    rule: ThresholdRule
    step: Fraction | None
    closure: bool
    one_to_one: bool
    asked: Questions
    sample: str | None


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


def _sizes(truth: Source, true_pairs: Source, records: Any, mode: Mode | None) -> tuple[int, ...]:
    entities, listed, counted = option("truth"), option("true_pairs"), option("records")
    if (truth is None) == (true_pairs is None):
        estimated, drawn = "them to estimate_linkage", "sample_pairs(..., out=...)"
        if ON_COMMAND_LINE.get():
            estimated, drawn = option("labels"), "the command sample"
        raise InputError(
            f"Give the truth in one way: {entities} with each record's entity, or {listed} with "
            f"every match and {counted}.\nFor checked pairs give {estimated} instead; {drawn} "
            "draws some."
        )
    if true_pairs is not None and (records is None or np.size(records) == 0):
        raise InputError(f"{listed} needs {counted}: one count to deduplicate, or two to link.")
    sizes = source_sizes(records)
    pair_count(sizes, mode or "both")  # refuses an unknown mode
    return sizes


def _check_options(
    has_entities: bool, sample: str | None, label: str | None, order: str | None, closes: bool
) -> None:
    check_sample(sample, SAMPLES)
    if has_entities and (label or order):
        unused = option("label" if label else "true_pairs_order")
        raise InputError(f"{unused} is for a list of true pairs, and the truth has entities.")
    if sample and not has_entities:
        raise InputError(f"{option('sample')} goes with {option('truth')}.")
    if order not in (None, *get_args(Order)):
        raise InputError(f"{option('true_pairs_order', order)} is none of {get_args(Order)}.")
    if order == "any" and closes:
        raise InputError(
            "Closure needs each record's source. Put the first source on the left in every file."
        )


def _step(resolution: float | None, threshold: float | None) -> Fraction | None:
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


def _read_pairs(
    engine: Engine,
    table: Header,
    systems: Sequence[Header],
    stems: Sequence[str],
    given: roles.GivenColumns,
    request: _Request,
) -> PairTable:
    given = roles.for_system(given, table, systems)
    keys = roles.pair_keys(table, roles.pair_ids(table, stems, given), given)
    verdicts = roles.verdict_columns(engine, table, list(keys.values()), given, request.rule)
    pairs = PairTable.read(engine, table, keys | verdicts)
    if request.step is None:
        check_room_for_scores(engine, pairs)
    return pairs


def _measure(
    engine: Engine,
    name: str,
    joined: JoinedPairs,
    answering: Answering,
    truth_headers: dict[str, str],
    request: _Request,
) -> tuple[LinkageResult, Frame]:
    """The result, and the pairs that it takes as matches."""
    truth = answering.truth
    columns, mode = joined.given.columns, truth.mode

    def as_given(sweep: Sweep) -> Sweep:
        return sweep.as_distances() if "distance" in columns else sweep

    judged = JudgedPairs.of(engine, joined, truth)
    stepped = judged.accepted().in_steps(request.step)
    sweep, compared = (
        as_given(stepped.sweep()),
        judged.as_matches() if "decision" in columns else None,
    )
    candidates = (compared or sweep.all_accepted).predicted_matches
    result = LinkageResult(
        name=name,
        sweep=sweep,
        compared=compared,
        mode=mode,
        records=truth.sizes,
        choice=request.rule,
        duplicate_free=truth.duplicate_free,
        scored="score" in columns or "distance" in columns,
        resolution=None if request.step is None else float(request.step),
        columns=joined.given.headers | truth_headers,
        untidy=_untidy(joined, judged, candidates) | truth.untidy,
        notes=truth.notes,
        closure_sweep=as_given(closed_sweep(stepped)) if request.closure else None,
        one_to_one_sweep=as_given(one_to_one_sweep(judged.accepted(), request.step))
        if request.one_to_one
        else None,
    )
    try:
        matrix, *_ = result.confusion, result.review, result.one_to_one
    except InputError as error:  # a requirement that this system cannot meet
        raise InputError(f"{name}: {error}") from error
    lowest_score = -math.inf if matrix.threshold is None else sweep.sign * matrix.threshold
    _refuse_swept_decisions(matrix.threshold, sweep.thresholds[:3].tolist(), joined.given, request)
    if request.sample is None and joined.count(Kind.HALF_LABELLED, mode=mode):
        result = _refuse_partial_truth(engine, joined, result, lowest_score)
    if request.asked.errors:
        check_room(engine, name, matrix.fp + matrix.fn)
        result = replace(
            result, errors=_listed_errors(judged, result, lowest_score, answering.fields)
        )
    groups = (
        group for each in answering.groupings for group in each.of_pairs(judged, lowest_score)
    )
    if (request.closure or request.one_to_one) and (answering.groupings or request.asked.errors):
        note = "Groups and lists of errors are of the pairs as scored, not of clusters or links."
        result = replace(result, notes=(*result.notes, note))
    return replace(result, groups=tuple(groups)), judged.frame.filter(judged.is_taken(lowest_score))


def _untidy(joined: JoinedPairs, judged: JudgedPairs, candidates: int) -> dict[str, int]:
    return {
        "repeated_pairs": judged.most_rows - candidates,
        "self_pairs": joined.count(Kind.SELF),
        "unlabelled_pairs": joined.count(Kind.HALF_LABELLED, Kind.UNLABELLED),
        "pairs_outside_mode": joined.count(Kind.USABLE) - judged.most_rows,
        "rows_without_partner": joined.count(Kind.NO_PARTNER),
    }


def _refuse_beyond_a_sample(request: _Request, systems: int) -> None:
    if systems > 1:
        raise InputError("With a sample of entities, measure one system at a time.")
    request.asked.refuse_groups()
    for keyword, is_asked, remedy in (
        ("closure", request.closure, "Cluster the matches, and measure the clusters with it"),
        ("one_to_one", request.one_to_one, "Choose the links first, and measure those"),
        ("max_false", request.rule.max_false is not None, f"Use {option('min_precision')}"),
        ("resolution", request.step is not None, "It tries few thresholds anyway"),
    ):
        if is_asked:
            raise InputError(f"Leave out {option(keyword)} with a sample of entities. {remedy}.")


def _sizes_of_sources(
    engine: Engine, truth: Truth, given: tuple[int, ...], total: int
) -> tuple[int, ...]:
    """The records of each source if that is known, and otherwise their total."""
    listed = dict(tally(engine, truth.records, "source"))
    if len(given) not in (0, 1, len(listed)):
        raise InputError(
            f"{option('records')} has {len(given)} counts, but the number of sources is "
            f"{len(listed)}. To link, give the pairs and the truth source_dataset columns."
        )
    is_complete = sum(listed.values()) == total
    return tuple(listed[source] for source in truth.sources) if is_complete else given or (total,)


def _estimate(
    engine: Engine,
    name: str,
    joined: JoinedPairs,
    answering: Answering,
    truth_headers: dict[str, str],
    request: _Request,
    design: EntityDesign,
    sizes: tuple[int, ...],
) -> EntityEstimate:
    joined, pairs, truth = all_candidates(joined), joined.given, answering.truth
    judged = JudgedPairs.of(engine, joined, truth)
    result = estimate_from_pairs(
        judged,
        design,
        sizes,
        request.rule,
        list(pairs.columns),
        name=name,
        columns=pairs.headers | truth_headers,
        notes=tuple(note.replace("True pairs", "Sampled true pairs") for note in truth.notes),
    )
    tried = [threshold for threshold, *_ in result.by_threshold]
    _refuse_swept_decisions(result.threshold, tried[:3], pairs, request)
    repeats = {"repeated_records": truth.untidy["repeated_records"]}
    result = replace(result, untidy=_untidy(joined, judged, result.candidates) | repeats)
    if not request.asked.errors:
        return result
    sign = -1 if result.distances else 1
    lowest_score = -math.inf if result.threshold is None else sign * result.threshold
    note = "The list of errors has only those with a record of the sample."
    listed = _listed_errors(judged, result, lowest_score, answering.fields)
    return replace(result, errors=listed, notes=(*result.notes, note))


def _refuse_swept_decisions(
    lowest: float | None, scores: list[float], pairs: PairTable, request: _Request
) -> None:
    """Where the scores are only yes and no, the best threshold may be one that accepts the noes."""
    is_chosen = request.rule.threshold is None and request.step is None
    if "score" in pairs.columns and is_chosen and scores in ([1, 0], [0], [1, -1]):
        column = pairs.columns["score"]
        if lowest is not None and lowest < 1:
            decided = option("decision", column.name) if lowest == 0 else option("threshold", 1)
            raise InputError(
                f"{pairs.table.where(column)} may hold decisions, and the best threshold would "
                f"accept the pairs with {lowest:g}.\nGive {decided} if those were rejected, or "
                f"{option('threshold', int(lowest))} if this is a score like any other."
            )


def _refuse_partial_truth(
    engine: Engine, joined: JoinedPairs, result: LinkageResult, lowest_score: float
) -> LinkageResult:
    """No threshold that the result puts forward may join a labelled to an unlabelled record."""
    review, linked, swept = (
        result.review,
        result.one_to_one,
        (result.closure_sweep, result.one_to_one_sweep),
    )
    best = (sweep.best(result.choice.beta).threshold for sweep in swept if sweep)
    others = review and review.lower, linked and linked.threshold, *best
    lowest = min([lowest_score, *(result.sweep.sign * t for t in others if isinstance(t, float))])
    pairs = only_accepted(joined.of_kind(Kind.HALF_LABELLED, result.mode))
    if count := row_count(engine, pairs.filter(nw.col("score") >= lowest).select(PAIR).unique()):
        raise ask_for_sample(
            f"{joined.given.table.name} joins a labelled to an unlabelled record in {count:,} of "
            "its predicted matches",
            SAMPLES,
        )
    note = "Looser thresholds, and so average precision, leave out pairs with an unlabelled record."
    return replace(result, notes=(*result.notes, note))


def _listed_errors(
    judged: JudgedPairs,
    result: LinkageResult | EntityEstimate,
    lowest_score: float,
    fields: Fields | None,
) -> Any:
    values = {"score": nw.col("score"), "distance": 0.0 - nw.col("score")}
    values = {role: value for role, value in values.items() if role in result.columns}
    return listed_errors(judged.engine, judged.truth, judged.mistakes(lowest_score), fields, values)
