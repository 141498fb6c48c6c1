"""What an evaluation of scored pairs means, in words."""

from collections.abc import Iterator

from matchgauge.display import wording
from matchgauge.display.groups import group_sentences
from matchgauge.display.text import readable
from matchgauge.formulas import Confusion
from matchgauge.linkage.results.pair_counts import PairCounts, Variant

_NOTABLE_CHANGE = 0.05  # in F
_CHOSEN = "was chosen on the truth, so expect a little less on new data."


def paragraphs(result: PairCounts) -> Iterator[str]:
    """The quality, and then what would change it."""
    if not result.sweep.thresholds.size:
        verb = "accepted" if result.compared else "gave"
        yield (
            f"The system {verb} no pair that counts, so all {result.total_matches:,} true matches "
            "are missed, and precision is undefined."
        )
        yield from _rejected(result)
        yield from group_sentences(result.groups)
        return
    yield _quality(result)
    if result.best_beside:
        yield _best(result, result.best_beside)
    yield from _rejected(result)
    if (closed := result.variants.get("closure")) and closed.sweep.thresholds.size:
        yield _closure(result, closed)
    if result.one_to_one:
        yield _one_to_one(result, result.one_to_one)
    yield from group_sentences(result.groups)
    # A bare list of matches does not say whether a pair was rejected or never compared.
    if (result.scored or result.compared) and result.blocking.pairs_removed:
        yield _blocking(result)
    if result.review:
        yield (
            f"Within the error bounds, {result.review.accepted:,} pairs can be accepted unseen, "
            f"and {result.review.to_review:,} are left for clerical review."
        )


def nothing_matched(result: PairCounts) -> str:
    """For a threshold that was given, and that accepts none of the pairs."""
    side, extreme = "above every score", "highest"
    if result.sweep.distances:
        side, extreme = "below every distance", "lowest"
    return (
        f"The threshold {result.threshold_words(result.threshold)} is {side} in {result.name}, so "
        f"nothing is matched. The {extreme} is "
        f"{result.threshold_words(result.sweep.thresholds[0])}: is the threshold on the same scale?"
    )


def _rejected(result: PairCounts) -> Iterator[str]:
    if result.rejected:
        yield f"The system compared and rejected {result.rejected:,} of the true matches."


def _quality(result: PairCounts) -> str:
    taken, caveat = "that the system accepted" if result.compared else "taken as matches", ""
    if result.threshold is not None:
        taken = wording.taken_at(result.threshold_words(result.threshold), result.sweep.distances)
        if result.choice.threshold is None:
            caveat = f" The threshold {_CHOSEN}"
    return (
        f"Of {result.predicted_matches:,} pairs {taken}, {result.tp:,} are right "
        f"(precision {readable(result.precision)}). That is {result.tp:,} of the "
        f"{result.total_matches:,} true matches (recall {readable(result.recall)}). The "
        f"F-measure, a mean of the two that is high only if both are, is "
        f"{readable(result.f_measure)}.{caveat}"
    )


def _best(result: PairCounts, best: Confusion) -> str:
    """What moving to the threshold with the best F would change."""
    rule = result.choice
    before, after = result.f_beta(rule.beta), best.f_beta(rule.beta)
    if not after > before:
        return f"No threshold gives a better {rule.f_name}."
    return (
        f"The best threshold for {rule.f_name} is {result.threshold_words(best.threshold)}. It "
        f"takes false matches from {result.fp:,} to {best.fp:,}, missed ones from {result.fn:,} to "
        f"{best.fn:,}, and {rule.f_name} from {readable(before)} to {readable(after)}. It {_CHOSEN}"
    )


def _closure(result: PairCounts, closed: Variant) -> str:
    _, after, best = closed
    change = after.f_measure - result.f_measure
    if change < -_NOTABLE_CHANGE:
        verdict = "Do not turn these matches into clusters as they are."
    elif change > _NOTABLE_CHANGE:
        verdict = "Turning the matches into clusters helps."
    else:
        verdict = "Turning the matches into clusters changes little."
    text = (
        f"{verdict} That step, transitive closure, also matches A with C wherever A matches B and "
        f"B matches C. It takes the F-measure from {readable(result.f_measure)} to "
        f"{readable(after.f_measure)}: false matches go from {result.fp:,} to {after.fp:,}, and "
        f"true ones from {result.tp:,} to {after.tp:,}."
    )
    if result.scored and best.f_measure > after.f_measure:
        text += (
            f" For clusters the best threshold is {result.threshold_words(best.threshold)}, where "
            f"the F-measure is {readable(best.f_measure)}."
        )
    return text


def _one_to_one(result: PairCounts, after: Confusion) -> str:
    how = ", the best scores first" if result.scored else ""
    if after.threshold != result.threshold:
        how += f", and the threshold is moved to {result.threshold_words(after.threshold)}"
    return (
        f"If each record keeps at most one link{how}, the F-measure goes from "
        f"{readable(result.f_measure)} to {readable(after.f_measure)}: false matches from "
        f"{result.fp:,} to {after.fp:,}, and true ones from {result.tp:,} to {after.tp:,}."
    )


def _blocking(result: PairCounts) -> str:
    """A list of pairs cannot show if blocking or a filter left others out, so neither is blamed."""
    blocking = result.blocking
    kept = f"{blocking.candidates:,} of the {readable(blocking.kept.total_pairs)} record pairs"
    if result.blocked:  # in fact all pairs were scored
        return (
            f"Blocking would compare {kept} and lose {blocking.matches_lost:,} of the true "
            f"matches. The F-measure would then be {readable(result.blocked.f_measure)}."
        )
    if not blocking.matches_lost:
        return f"The system lists {kept}, and every true match is among them."
    remedy, hint = "threshold", f" (its scores stop at {readable(result.sweep.thresholds[-1])})"
    if result.compared:
        remedy, hint = "change of decisions", ""
    return (
        f"The system lists {kept}, without {blocking.matches_lost:,} of the true matches. Either "
        f"blocking never compared those, or they were filtered out of the list{hint}. So a "
        f"{remedy} alone cannot lift recall above {readable(blocking.pairs_completeness)}. That "
        "takes more pairs, from looser blocking or filtering, or from transitive closure."
    )
