"""The entity space and the comparison space (Christen & Goiser, section 3)."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, TypeVar, get_args

from matchgauge.errors import InputError
from matchgauge.formulas.christen_goiser.confusion import ConfusionMatrix
from matchgauge.formulas.values import whole_count

Matrix = TypeVar("Matrix", bound=ConfusionMatrix)
Mode = Literal["dedupe", "link", "both"]
MODES: tuple[Mode, ...] = get_args(Mode)


def pair_count(sizes: Iterable[int], mode: Mode) -> int:
    """Section 3: the pairs within each source ("dedupe"), between sources ("link"), or "both".

    Examples
    --------
    >>> pair_count([175_211], "dedupe"), pair_count([25, 20], "link")
    (15349359655, 500)
    """
    if mode not in MODES:
        raise InputError(f"mode is {mode!r}; choose from {', '.join(MODES)}.")
    counts = [whole_count("A number of records", size) for size in sizes]
    within = sum(map(_pairs_among, counts))
    pooled = _pairs_among(sum(counts))
    return {"dedupe": within, "link": pooled - within, "both": pooled}[mode]


def _pairs_among(records: int) -> int:
    return records * (records - 1) // 2


def matched_entity_bounds(size_a: int, size_b: int) -> tuple[int, int]:
    """Eq. 4: the least and most entities that two sets can share."""
    return 0, min(size_a, size_b)


def unmatched_entity_bounds(size_a: int, size_b: int) -> tuple[int, int]:
    """Eq. 5: the least and most entities that can lie in just one of two sets."""
    return abs(size_a - size_b), size_a + size_b


def unmatched_entities(size_a: int, size_b: int, matched: int) -> int:
    """Section 3: |U_e| = |A_e| + |B_e| − 2 |M_e|."""
    least, most = matched_entity_bounds(size_a, size_b)
    if not least <= matched <= most:
        raise InputError(
            f"Sets of {size_a:,} and {size_b:,} entities can share {least} to {most:,},"
            f" not {matched:,}."
        )
    return size_a + size_b - 2 * matched


def comparison_space(confusion: Matrix, total_pairs: int) -> Matrix:
    """Eq. 6: TN is every record pair that is not a TP, FP or FN."""
    others = confusion.tp + confusion.fp + confusion.fn
    if total_pairs < others:
        raise InputError(f"total_pairs is {total_pairs:,}, but TP + FP + FN is already {others:,}.")
    return replace(confusion, tn=total_pairs - others)


def entity_space(confusion: Matrix, size_a: int, size_b: int) -> Matrix | None:
    """The same result with TN = |U_e| − FP, as in section 4, or None where that is undefined.

    It has a meaning only for linking two sets without duplicates, which the caller must know,
    and only while there are no more false matches than unmatched entities.
    """
    if confusion.total_matches > matched_entity_bounds(size_a, size_b)[1]:
        return None
    tn = unmatched_entities(size_a, size_b, confusion.total_matches) - confusion.fp
    return replace(confusion, tn=tn) if tn >= 0 else None
