"""`sample_pairs` and `estimate_linkage`: measuring a linkage from a few hundred checked pairs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import narwhals as nw
import numpy as np

from matchgauge import formulas
from matchgauge.display.estimates import listed
from matchgauge.display.text import with_interval
from matchgauge.errors import InputError, for_each, option, together
from matchgauge.formulas import Mode, Seed, Strata, ThresholdRule
from matchgauge.linkage.inputs import roles
from matchgauge.linkage.inputs.objects import pair_table
from matchgauge.linkage.inputs.pairs import PairTable
from matchgauge.linkage.inputs.records import with_sources
from matchgauge.linkage.results.pair_estimate import LinkageEstimate
from matchgauge.linkage.sampled.pair_sheets import ANSWERS, PairLabels, fields_of, sheet_of
from matchgauge.linkage.sampled.strata import Candidates, Design, PairStrata
from matchgauge.options import check_options
from matchgauge.tables.engines import engine_for, open_all
from matchgauge.tables.reading import Source, source_name
from matchgauge.tables.settings import IdsAs, Markers, Reading
from matchgauge.tables.sheets import (
    PAIRS,
    check_labels,
    open_tabs,
    several,
    size_and_generator,
    write_once,
)
from matchgauge.tables.table import plain
from matchgauge.tables.writing import AnyPath

if TYPE_CHECKING:
    import pandas as pd

WIDTH = 0.05  # of the intervals that are wanted, by default
Scale: TypeAlias = Literal["probability", "weight"]
_SCALES: dict[str, Scale] = {
    "match_weight": "weight",
    **dict.fromkeys(("match_probability", "posterior", "mpost"), "probability"),
}
_COLUMNS = ("id", "left", "right", "score", "distance", "decision", "label", "source")
_NO_LABELS = "No pair of the candidates has been labelled. Fill in 1 for a match, and 0 for none."


def sample_pairs(
    pairs: Source,
    *,
    threshold: float | None = None,
    size: int | None = None,
    labels: Source | None = None,
    recheck: bool = False,
    min_precision: float | None = None,
    floor: float | None = None,
    show: Source | None = None,
    rng: Seed = 1,
    width: float = WIDTH,
    out: AnyPath | None = None,
    sample: Literal["pairs"] | None = None,
    mode: Mode | None = None,
    id: str | None = None,
    left: str | None = None,
    right: str | None = None,
    score: str | None = None,
    distance: str | None = None,
    decision: str | None = None,
    label: str | None = None,
    source: str | None = None,
    memory: str | None = None,
    encoding: str = "utf-8",
    missing: Markers = (),
    not_missing: Markers = (),
    ids_as: IdsAs | None = None,
) -> pd.DataFrame:
    """Draw a stratified sample of pairs to check, or labels to look at again.

    Draw in as many rounds as suit you, and give each the sheets of those before. About 300 labels
    are usual. Then draw with `recheck` until no row is left, since people make slips.

    Parameters
    ----------
    pairs : path, frame or list of tuples
        The scored candidates, also those below the threshold.
    threshold : float
        A match has at least this score, or at most this distance. By default, that of `labels`.
    size : int, optional
        The most pairs to draw. By default, 100, or all that `recheck` or `min_precision` needs.
    labels : path, frame or list of these, optional
        The sheets of earlier rounds. Only `recheck` draws one of their pairs again.
    recheck : bool
        Draw the labels that are due another look: those that disagree with the linker, are unsure,
        or were a yes and a no. As many that agree are mixed in. There are no rows if none is due.
    min_precision : float, optional
        Spend all labels on the accepted pairs, to show that precision is at least this.
    floor : float, optional
        The worst score down to which recall is to be shown. By default, that of `labels`, or else
        the one that takes in as many rejected pairs as there are accepted ones.
    show : path or frame, or a list or a dictionary by source of them, optional
        The records, whose fields are put side by side. Unless the pairs and the tables name their
        sources, the left ids are those of the first of two tables.
    rng : int or Generator
        The same seed and input give the same sheet.
    width : float
        The wanted width of the intervals of precision and of recall above the floor.
    out : path, optional
        Where to write the sheet, as .xlsx or CSV. It is written once: run again, the call returns
        the sheet in that file, with its labels. A file that is not of this draw is refused.
    sample, label
        As for `estimate_linkage`. They describe the `labels`.
    mode, id, left, right, score, distance, decision, source
        As for `evaluate_linkage`.
    memory, encoding, missing, not_missing, ids_as
        Likewise.

    Returns
    -------
    pandas.DataFrame
        Shuffled and without scores: the ids, the fields, an empty `label`, and `draw`, which must
        stay with its row. ``attrs["floor"]`` is the floor. Once there are `labels`,
        ``attrs["intervals"]`` are those so far, ``attrs["interval"]`` is that of F among them,
        ``attrs["labels_needed"]`` about how many more, this sheet's included, `width` or
        `min_precision` needs, and ``attrs["rechecks_due"]`` how many are due another look.
        If `labels` lacks earlier rounds, ``attrs["missing_rounds"]`` lists them.

    Examples
    --------
    >>> sheet = sample_pairs("data/examples/pairs.csv", threshold=0.5, size=10)
    >>> sheet.shape, list(sheet.columns[2:])
    ((10, 4), ['label', 'draw'])

    To label it in a spreadsheet or with `review`, write it to a file:

    >>> sample_pairs("pairs.csv", threshold=0.5, out="round1.xlsx")  # doctest: +SKIP
    """
    arguments = dict(locals())
    check_options(arguments)
    most, generator = size_and_generator(100 if size is None else size, rng)
    if not 0 < width <= 1:
        raise InputError(f"{option('width', width)} must be a share above 0, such as 0.05.")
    if min_precision is not None and floor is not None:
        raise InputError(f"Give {option('min_precision')} or {option('floor')}, not both.")
    records = with_sources(show)
    with _study(arguments, records, is_draw=True) as study:
        estimate, candidates, found = study.estimate, study.strata.candidates, study.found
        # A later round with the same seed should not depend on which pairs came next before.
        generator = np.random.default_rng([int(generator.integers(2**62)), len(found.looks)])
        needed = None
        if min_precision is not None:
            needed = estimate.labels_to_show(min_precision)
            most = most if size else _enough(needed, estimate, min_precision)
        elif estimate.labels:
            needed = estimate.labels_needed(width)
        if recheck:
            codes = found.to_recheck(study.is_accepted(estimate), generator)[: size and most]
        else:
            codes = study.draw(most, generator, precision_only=min_precision is not None)
        ids = candidates.ids(study.strata.find(codes))
        drawn = {code: ids[code] for code in codes}
        fields = study.fields([*drawn.values()]) if records and drawn else {}
    design = study.design
    origin = (
        f"{design.threshold!r}:{study.strata.fingerprint(design)}:{found.last_round + 1}:"
        f"{'again' if recheck else design.floor}"
    )
    follows_labels = recheck or (min_precision is not None and not size and found.looks)
    sheet = write_once(
        sheet_of(candidates, drawn, origin, fields),
        PAIRS,
        out,
        [pairs, *several(labels), *(table for _, table in records)],
        most,
        origin=origin if follows_labels else None,
    )
    for header in sorted(fields.keys() - set(sheet)):
        raise InputError(
            f"{out} was drawn without the column {header!r}. Leave out {option('show')} to go on "
            "with it, or give the new sheet another name."
        )
    sheet.attrs = {"floor": estimate.floor, "labels_needed": needed}
    if estimate.missing_rounds:
        sheet.attrs["missing_rounds"] = list(estimate.missing_rounds)
    if estimate.labels:
        intervals = listed(estimate.intervals)
        sheet.attrs |= {
            "intervals": intervals,
            "interval": intervals["f_measure_of_candidates"],
            "rechecks_due": study.rechecks_due(estimate),
        }
    return sheet


def _enough(needed: int | None, estimate: LinkageEstimate, min_precision: float) -> int:
    if needed is None:
        raise InputError(
            f"More labels are not likely to show {option('min_precision', min_precision)}: so far, "
            f"precision is {with_interval(*estimate.estimates['precision'])}.\nLook at the labels "
            f"again with {option('recheck', True)}, ask for less, or draw at a stricter threshold."
        )
    return needed


def estimate_linkage(
    pairs: Source,
    labels: Source,
    *,
    threshold: float | None = None,
    min_precision: float | None = None,
    floor: float | None = None,
    sample: Literal["pairs"] | None = None,
    scale: Scale | None = None,
    mode: Mode | None = None,
    id: str | None = None,
    left: str | None = None,
    right: str | None = None,
    score: str | None = None,
    distance: str | None = None,
    decision: str | None = None,
    label: str | None = None,
    source: str | None = None,
    memory: str | None = None,
    encoding: str = "utf-8",
    missing: Markers = (),
    not_missing: Markers = (),
    ids_as: IdsAs | None = None,
) -> LinkageEstimate:
    """Estimate precision, and recall down to a floor, from checked pairs.

    Recall and F among all the candidates are estimated too, but a few hundred labels say little of
    them. Matches that blocking lost are in no sample of candidates, so full recall may be lower.

    Parameters
    ----------
    pairs : path, frame or list of tuples
        The scored candidates from which the sample was drawn.
    labels : path, frame or list of these
        Pairs with a label: 1 or 0, yes or no, true or false, ? for unsure, or empty if unchecked.
        Of several for one pair the majority counts. A tie is unsure, and so is a skipped row.
        If every candidate has one, the result is exact.
    threshold : float, optional
        A match has at least this score, or at most this distance. By default, that of the draw.
    min_precision : float, optional
        Report at the loosest threshold whose whole interval of precision reaches this.
    floor : float, optional
        The worst score that counts for `recall_above_floor`. By default, that of the draw.
    sample : {"pairs"}, optional
        For labels that `sample_pairs` did not draw: they were chosen at random, perhaps by score.
    scale : {"probability", "weight"}, optional
        To check the calibration of a score whose name does not say that it is a match probability,
        or its log odds in base 2.
    label : str, optional
        The column of `labels` that holds them.
    mode, id, left, right, score, distance, decision, source
        As for `evaluate_linkage`.
    memory, encoding, missing, not_missing, ids_as
        Likewise.

    Returns
    -------
    LinkageEstimate

    Examples
    --------
    >>> pairs = {"id_l": list("abcd"), "id_r": list("wxyz"), "score": [0.9, 0.8, 0.7, 0.2]}
    >>> sheet = sample_pairs(pairs, threshold=0.75, size=4)
    >>> sheet["label"] = sheet["id_l"] != "d"
    >>> estimate = estimate_linkage(pairs, sheet)
    >>> estimate.precision, estimate.intervals["f_measure_of_candidates"]
    (1.0, (0.8, 0.8))
    """
    arguments = dict(locals())
    check_options(arguments)
    with _study(arguments, [], is_draw=False) as study:
        estimate = study.estimate
        if not (estimate.strata.right + estimate.strata.wrong).any():
            raise InputError(_NO_LABELS)
        if min_precision is not None:
            # Here a threshold serves only to say where the labels were drawn.
            drawn_at = {design.threshold for design, _ in study.found.draws}
            if drawn_at and study.design.threshold not in drawn_at:
                raise InputError(
                    f"Give {option('threshold')} or {option('min_precision')}, not both."
                )
            estimate = _at_precision(estimate, min_precision)
            _check_floor(floor, estimate.threshold, estimate.sign)
        accepted, added = estimate.predicted_matches, None
        if accepted <= study.strata.engine.capacity:
            added = (
                study.strata.candidates.closed_pairs(estimate.sign * estimate.threshold) - accepted
            )
    looked_again, looks_agreed = study.found.agreement()
    return replace(
        estimate,
        added_by_closure=added,
        looked_again=looked_again,
        looks_agreed=looks_agreed,
        rechecks_due=study.rechecks_due(estimate),
    )


def _at_precision(estimate: LinkageEstimate, min_precision: float) -> LinkageEstimate:
    if (found := estimate.threshold_for(min_precision)) is None:
        surest = estimate.to_frame()["precision_low"].max()
        raise InputError(
            f"No threshold is known to reach {option('min_precision', min_precision)}; the labels "
            f"vouch for {math.floor(surest * 1000) / 1000} at most. Ask for less, or check more."
        )
    return replace(estimate, threshold=found, min_precision=min_precision)


@dataclass(frozen=True)
class _Study:
    """The candidates in strata, with what is known of them so far."""

    strata: PairStrata
    estimate: LinkageEstimate
    design: Design  # of the next sheet
    found: PairLabels  # every pair that is on a sheet, checked or not
    places: Mapping[int, int]  # for each of those that is a candidate, its place in the strata
    fields: Callable[..., dict[str, Any]]  # `fields_of` the records that are to be shown

    def is_accepted(self, estimate: LinkageEstimate) -> dict[int, bool]:
        by_place = estimate.is_accepted.tolist()
        return {code: by_place[at] for code, at in self.places.items()}

    def rechecks_due(self, estimate: LinkageEstimate) -> int:
        sides = self.is_accepted(estimate).items()
        return sum(self.found.looks[code].is_due(side) for code, side in sides)

    def draw(self, size: int, rng: np.random.Generator, *, precision_only: bool) -> list[int]:
        """The codes of more pairs. One that is on a sheet is not drawn again, answered or not."""
        strata, estimate = self.strata, self.estimate
        taken = np.bincount([*self.places.values()], minlength=strata.size.size)
        known = Strata(strata.size, 0 * taken, 0 * taken, taken, strata.zones([self.design]))
        sides = estimate.is_accepted, estimate.is_above_floor
        wanted = formulas.allocate_pairs(known, *sides, size, rng, precision_only=precision_only)
        if size and not wanted.any():
            which = "accepted pair" if precision_only else "pair"
            raise InputError(f"Every {which} is already on a sheet; there is none left to draw.")
        return strata.draw(wanted, set(self.places), rng)


@contextmanager
def _study(
    arguments: Mapping[str, Any], records: Sequence[tuple[str | None, Source]], *, is_draw: bool
) -> Iterator[_Study]:
    """Read the pairs and the labels. `arguments` are those of either public function."""
    pairs, labels, threshold, sample = itemgetter("pairs", "labels", "threshold", "sample")(
        arguments
    )
    rule, floor = ThresholdRule(threshold=threshold), arguments["floor"]
    ThresholdRule(min_precision=arguments["min_precision"])  # refuses what is no share
    given = roles.GivenColumns(**{role: arguments[role] for role in _COLUMNS})
    reading = Reading.of(*itemgetter("encoding", "missing", "not_missing", "ids_as")(arguments))
    reading = reading.looking_for(given.names())
    if sample not in (None, "pairs"):
        raise InputError(f"Labelled pairs can only be {option('sample', 'pairs')}, not {sample!r}.")
    if "?" in reading.missing and labels is not None:
        raise InputError(f"{option('missing', '?')} would hide the unsure labels; leave it out.")
    source, sheets = pair_table(pairs), [pair_table(each, "label") for each in several(labels)]
    names, tables = [name for name, _ in records if name], [table for _, table in records]
    with engine_for([source, *sheets, *tables], reading, arguments["memory"]) as engine:
        table, shown, opened = together(
            lambda: engine.open(source, "the pairs"),
            lambda: open_all(engine, [(each, "the records") for each in tables]),
            lambda: [open_tabs(each, partial(engine.open, name="the labels")) for each in sheets],
        )
        # The id that the user named may be that of the records alone.
        stems = roles.id_names(engine, [table], shown if given.id else [], given)
        roles.check_source([table], shown, given)
        used = roles.pair_columns(engine, table, stems, given, rule)
        is_scored = "score" in used or "distance" in used
        if is_scored and "decision" in used:
            raise InputError(
                f"Estimate {option('decision')}, or a score at a threshold, but not both."
            )
        candidates = Candidates.of(engine, PairTable.read(engine, table, used), arguments["mode"])
        found = PairLabels()
        for_each(lambda tabs: found.add(candidates, tabs, stems, given.label), opened)
        check_labels(found.rows)
        found.doubt_skipped()
        if not (is_draw or found.looks):
            raise InputError(_NO_LABELS)
        sign = -1 if "distance" in used else 1
        drawn_at = {design.threshold for design, _ in found.draws}
        cut = _cut(None if threshold is None else sign * threshold, drawn_at, is_scored)
        if floor is not None and not is_scored:
            raise InputError(f"{option('floor')} is a score, and the pairs have none.")
        _check_floor(floor, sign * cut, sign)
        floors = {each.floor for each in found.designs if each.floor is not None}
        floor = min(floors, default=cut) if floor is None else float(sign * floor)
        if not is_draw or arguments["recheck"]:
            design = Design(cut, None)
        elif arguments["min_precision"] is not None:
            design = Design(cut, cut)
        else:
            floor = floor if floor < cut else candidates.usual_floor(cut)
            design = Design(cut, floor + 0.0)
        scale = given_scale = arguments.get("scale")
        if not scale and "score" in used:
            scale = _SCALES.get(plain(used["score"].header))
        if design.floor is not None or not drawn_at:
            drawn_at.add(cut)
        cuts = [cut, floor, *floors]
        strata = PairStrata.of(candidates, sorted(drawn_at), cuts, _probability(scale))
        if found.drawn:
            found.check(strata)
        places = strata.places(code for code in found.looks if isinstance(code, int))
        counts = {answer: np.zeros_like(strata.size) for answer in ANSWERS}
        for code, at in places.items():
            counts[found.looks[code].answer][at] += 1
        outside = [looks.answer for key, looks in found.looks.items() if key not in places]
        zone = strata.zones(found.designs if found.looks else [design], bool(found.foreign))
        answered = counts["right"], counts["wrong"], counts["unsure"]
        known = Strata(strata.size, *answered, zone, found.slip_rate())
        if found.foreign and sample is None and (known.checked < known.size).any():
            raise InputError(
                f"{found.foreign} has labels that matchgauge did not draw, and only "
                f"{known.checked.sum():,} of {candidates.size:,} pairs have one.\nGive "
                f"{option('sample', 'pairs')} if they were chosen at random, perhaps by score. "
                "Pairs that were picked otherwise, or used for training, give no fair estimate. If "
                "matchgauge did draw them, put their column draw back instead."
            )
        has_shares = scale != "probability" or (
            strata.lowest.min() >= 0 and (strata.probability <= strata.size).all()
        )
        if given_scale and not has_shares:
            raise InputError(f"{option('scale', scale)}, but the scores are not all from 0 to 1.")
        estimate = LinkageEstimate(
            name=Path(source_name(pairs, "the pairs")).name,
            threshold=sign * cut + 0.0,
            strata=known,
            lowest_counted=floor,
            lowest=strata.lowest,
            probability=strata.probability if scale and has_shares else None,
            distances=sign < 0,
            scored=is_scored,
            drawn_elsewhere=bool(found.foreign),
            unchecked=int(counts["unchecked"].sum()),
            deleted=found.deleted(),
            missing_rounds=tuple(n for n in range(1, found.last_round) if n not in found.rounds),
            matches_outside=outside.count("right"),
            others_outside=len(outside) - outside.count("right"),
            columns=candidates.given.headers,
            untidy=candidates.untidy,
        )
        fields = partial(fields_of, candidates, shown, names, stems, given)
        yield _Study(strata, estimate, design, found, places, fields)


def _cut(threshold: float | None, drawn_at: set[float], is_scored: bool) -> float:
    """The lowest accepted score. Pairs without one have 1, or 0 if they were rejected."""
    if threshold is not None or not is_scored:
        return 1.0 if threshold is None else float(threshold) + 0.0
    if len(drawn_at) != 1:
        why = "The sheets were drawn at several thresholds" if drawn_at else "The pairs have scores"
        raise InputError(f"{why}. Give the {option('threshold')} from which a pair is a match.")
    return min(drawn_at)


def _check_floor(floor: float | None, threshold: float, sign: int) -> None:
    if floor is not None and not sign * floor < sign * threshold:
        raise InputError(
            f"{option('floor', floor)} must be {'below' if sign > 0 else 'above'} the threshold, "
            f"{threshold + 0.0}: it says how far among the rejected pairs missed matches count."
        )


def _probability(scale: Scale | None) -> nw.Expr | None:
    if scale == "weight":
        return 1 / (1 + (nw.col("score").clip(-100.0, 100.0) * -math.log(2)).exp())
    return nw.col("score") if scale else None
