"""What is shown of a row: its fields, side by side where there are two, and where they differ."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from rapidfuzz.distance import Levenshtein

from matchgauge.errors import InputError, option
from matchgauge.linkage.inputs.records import holds_answers
from matchgauge.linkage.inputs.roles import RECORD_IDS, SOURCES
from matchgauge.tables.table import plain

_WORD = re.compile(r"\w+|\W")
_LIKE_A_TYPO = 0.6  # from this similarity, letters are marked and not whole words
Pieces = list[tuple[str, bool]]  # a text, and whether it is marked
Field: TypeAlias = tuple[str, ...]  # its name, and then its header or those of its two sides


def chosen_fields(
    headers: Sequence[str], wanted: str | Sequence[str] | None
) -> tuple[list[Field], list[str]]:
    """The fields to show, and the names of the others.

    Where records are compared side by side, a column that stands alone is about the pair, as a
    score, a decision or a truth is. So it is not shown by default, whatever its name.
    """
    fields, names = list[Field](), [wanted] if isinstance(wanted, str) else wanted
    for header in headers:
        both = f"{header[:-2]}_l", f"{header[:-2]}_r"
        if header in both and {*both} <= {*headers}:
            fields += [(header[:-2], *both)] if header == both[0] else []
        elif header != "draw":
            fields.append((header, header))
    safe = [field for field in fields if not holds_answers(field[0])]
    paired = [field for field in safe if len(field) > 2]
    chosen: list[Field] = safe if all(_is_id(field[0]) for field in paired) else paired
    if names is not None:
        chosen = []
        for name in names:
            if not (fitting := [field for field in fields if plain(name) in map(plain, field)]):
                raise InputError(
                    f"The sheet has no field {name!r}. Give {option('fields')} some of "
                    f"{', '.join(repr(field[0]) for field in fields)}."
                )
            chosen += fitting
    return chosen, [field[0] for field in fields if field not in chosen]


def shown(cells: Mapping[str, str], fields: Sequence[Field]) -> list[dict[str, Any]]:
    """Each line's `name`, the one or two `sides` in pieces, and the `sign` between them."""
    lines = []
    for name, *headers in fields:
        texts = [cells[header] for header in headers]
        sides, sign = [[(text, False)] for text in texts], ""
        if len(texts) == 2 and all(texts) and not _is_id(name):
            sides, sign = differences(*texts), "=" if texts[0] == texts[1] else "≠"
        lines.append({"name": name, "sides": sides, "sign": sign})
    return lines


def _is_id(name: str) -> bool:
    return plain(name) in (*RECORD_IDS, *SOURCES)


def differences(left: str, right: str) -> list[Pieces]:
    """Both texts in pieces: words are aligned first, and then the letters of similar ones."""
    pieces = []
    for one, other, differs in _aligned(_WORD.findall(left), _WORD.findall(right)):
        is_typo = differs and Levenshtein.normalized_similarity(one, other) >= _LIKE_A_TYPO
        pieces += _aligned(one, other) if is_typo else [(one, other, differs)]
    return [
        [(one, differs) for one, _, differs in pieces if one],
        [(other, differs) for _, other, differs in pieces if other],
    ]


def _aligned(left: Sequence[str], right: Sequence[str]) -> list[tuple[str, str, bool]]:
    return [
        ("".join(left[i:j]), "".join(right[k:m]), step != "equal")
        for step, i, j, k, m in Levenshtein.opcodes(left, right).as_list()
    ]
