"""What is shown of a row: its fields, side by side where there are two, and where they differ."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from rapidfuzz.distance import Levenshtein

from matchgauge.linkage.inputs.roles import RECORD_IDS, SCORES, SOURCES
from matchgauge.tables.sheets import PLACENAMES
from matchgauge.tables.table import plain

# The matcher's opinion would lead the checker. The prefixes are Splink's.
_HIDDEN = re.compile(
    "|".join(SCORES) + "|draw|distance|decision|(z_)?predict(ion|ed)|is_(match|link|duplicate)"
    "|match_(key|risk)|(gamma|bf|mw|tf)_.*"
)
_CHOICE = re.compile(r"match_([1-9]\d*)")  # a candidate for a placename
_WORD = re.compile(r"\w+|\W")
_LIKE_A_TYPO = 0.6  # from this similarity, letters are marked and not whole words
Pieces = list[tuple[str, bool]]  # a text, and whether it is marked


def shown(fields: Sequence[tuple[str, str]]) -> list[dict[str, Any]]:
    """Each line's `name`, the one or two `sides` in pieces, and the `sign` between them.

    A place to choose from has its number as `choice`.
    """
    texts, lines = dict(fields), []
    for header, text in fields:
        name, side = header[:-2], header[-2:]
        if _offered(texts) is not None and (choice := _CHOICE.fullmatch(header)):
            if text:
                lines.append({"name": header, "sides": [[(text, False)]], "choice": choice[1]})
        elif side not in ("_l", "_r") or not {f"{name}_l", f"{name}_r"} <= texts.keys():
            if not _HIDDEN.fullmatch(plain(header)):
                lines.append({"name": header, "sides": [[(text, False)]], "sign": ""})
        elif side == "_l" and not name.startswith("tf_"):
            other = texts[f"{name}_r"]
            sides, sign = [[(text, False)], [(other, False)]], ""
            if text and other and plain(name) not in (*RECORD_IDS, *SOURCES):
                sides, sign = differences(text, other), "=" if text == other else "≠"
            lines.append({"name": name, "sides": sides, "sign": sign})
    return lines


def places_offered(fields: Sequence[tuple[str, str]]) -> int:
    """How many places a placename's row is about. Any other row is about one thing."""
    return 1 if (places := _offered(dict(fields))) is None else places


def _offered(texts: Mapping[str, str]) -> int | None:
    draw = PLACENAMES.read(texts.get("draw", ""))
    return draw["places"].count("|") if draw else None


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
