"""The keys under which names are compared, the same for both sides."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, product

import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from matchgauge.errors import InputError
from matchgauge.placenames.indices import as_text, joined

_SAINTS = ("st", "saint", "sainte", "sankt", "sint", "skt", "ste")
# Optional rules, each a pattern and its replacement in a key that is already lower-case ASCII.
RULES = {
    "umlauts": (r"([aou])e+", r"\1"),
    "saints": (rf"\b(?:{'|'.join(_SAINTS)})\b", "st"),
}
_APOSTROPHES = "'`´‘’‛′"
_MAY_COMPOSE = r"[\p{M}\x{1100}-\x{11FF}]"  # combining marks, and the parts of Hangul syllables
# Many different names in these scripts would get one spelling in ASCII: 苏州 and 宿州 are Suzhou.
_KEPT_SCRIPTS = ("CJK", "ARABIC LETTER", "HEBREW LETTER", "THAI CHARACTER")
# Yeh, kaf and a final heh are each written in several ways.
_ARABIC_FORMS = str.maketrans("\u06cc\u0649\u06a9\u0629", "\u064a\u064a\u0643\u0647")
_END = "\0"
_STANDS_FOR = {
    **dict.fromkeys(_SAINTS, _SAINTS),
    "s": ("s", *_SAINTS, "san", "santa", "santo", "sao"),
    **{"sta": ("sta", "santa"), "sto": ("sto", "santo")},
    **{f"{vowel}e": (f"{vowel}e", vowel) for vowel in "aou"},
}
# The e of Bauer, Neuen- and -que is no umlaut.
_VARIABLE = re.compile(rf"(\b(?:{'|'.join(_SAINTS)}|s|sta|sto)(?= )|[ao]e|(?<![aeq])ue)")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe"})
_MOST_VARIANTS = 64
MAY_VARY = rf"(?i)\b(?:{'|'.join(_SAINTS)}|s|sta|sto)\b|[aou]e|[äöüø\x{{308}}]"


@dataclass(frozen=True)
class Spelling:
    """Which spellings count as the same name.

    By default, names are transliterated into lower-case ASCII, apostrophes are dropped, and any
    other punctuation separates words. Han, Arabic, Hebrew and Thai are not transliterated.

    Parameters
    ----------
    strict : bool
        Ignore only Unicode form and the amount of white space.
    rules : list of {"umlauts", "saints"}
        Always take Muenchen for München, or Saint and Sankt for St. Without this, the rules are
        tried only on names that are otherwise not found.

    Examples
    --------
    >>> Spelling(rules=("umlauts",)).keys(["München", "MUENCHEN"]).to_pylist()
    ['munchen', 'munchen']
    """

    strict: bool = False
    rules: Sequence[str] = ()

    def __post_init__(self) -> None:
        # A tuple whatever was given, since loaded gazetteers are cached by their spelling.
        rules = (self.rules,) if isinstance(self.rules, str) else tuple(self.rules)
        object.__setattr__(self, "rules", rules)
        if unknown := [rule for rule in self.rules if rule not in RULES]:
            raise InputError(f"There is no spelling rule {unknown[0]!r}; use {' or '.join(RULES)}.")
        if self.strict and self.rules:
            raise InputError("Strict spelling takes no rules; leave out one or the other.")

    def __str__(self) -> str:
        return "strict" if self.strict else " + ".join(("standard", *self.rules))

    def keys(self, names: Iterable[str | None] | pa.Array) -> pa.Array:
        """The key of each name: its words with one space between them, or "" if it has none."""
        texts = pc.replace_substring(as_text(names), _END, " ")
        # Python translates pure ASCII many times faster, so those names go in a call of their own.
        is_ascii = pc.string_is_ascii(texts)
        is_other = pc.invert(is_ascii)
        others = self._folded(_composed(texts.filter(is_other)))
        spaced = pc.replace_with_mask(texts, is_ascii, self._folded(texts.filter(is_ascii)))
        spaced = pc.replace_with_mask(spaced, is_other, others)
        keys = pc.binary_join(pc.ascii_split_whitespace(pc.ascii_trim(spaced, " ")), " ")
        for rule, (pattern, replacement) in RULES.items():
            if rule in self.rules:
                keys = pc.replace_substring_regex(keys, pattern, replacement)
        return keys

    def _folded(self, texts: pa.Array) -> pa.Array:
        """One call on all the names together is many times faster than one for each."""
        folded = joined(texts, _END).translate(_FOLDINGS[self.strict])
        return pc.split_pattern(as_text([folded]), _END).values[: len(texts)]

    def variants(self, names: Sequence[str]) -> list[list[str]]:
        """For each name its key, and then its other keys under the saint and umlaut rules."""
        if self.strict:
            return [[key] for key in self.keys(names).to_pylist()]
        spelt_out = [unicodedata.normalize("NFC", n).lower().translate(_UMLAUTS) for n in names]
        both = zip(self.keys(names).to_pylist(), self.keys(spelt_out).to_pylist(), strict=True)
        return [list(dict.fromkeys([key, other, *_respelt(key)])) for key, other in both]


def _respelt(key: str) -> Iterable[str]:
    parts = enumerate(_VARIABLE.split(key))  # every second one varies
    choices = product(*(_STANDS_FOR[part] if at % 2 else (part,) for at, part in parts))
    return map("".join, islice(choices, _MOST_VARIANTS))


def _composed(names: pa.Array) -> pa.Array:
    """Normal form C, computed only for the few names in which neighbours could combine."""
    loose = pc.match_substring_regex(names, _MAY_COMPOSE)
    composed = [unicodedata.normalize("NFC", name) for name in names.filter(loose).to_pylist()]
    return pc.replace_with_mask(names, loose, pa.array(composed, pa.string()))


@dataclass
class _Folding(dict[int, str | None]):
    """A table for `str.translate`, which works out each character when it first meets it."""

    strict: bool

    def __missing__(self, point: int) -> str | None:
        # None drops a character as "" does, but keeps the quick way with ASCII.
        self[point] = _folded(unicodedata.normalize("NFC", chr(point)), self.strict) or None
        return self[point]


_FOLDINGS = {strict: _Folding(strict) for strict in (False, True)}


def _folded(character: str, strict: bool) -> str:
    if strict or character == _END:
        return " " if character.isspace() else character
    category = unicodedata.category(character[0])
    if character in _APOSTROPHES or category == "Cf":  # Cf: invisible, such as a soft hyphen
        return ""
    if category[0] not in "LMN":
        return " "
    if unicodedata.name(character[0], "").startswith(_KEPT_SCRIPTS):
        return unicodedata.normalize("NFKD", character)[0].translate(_ARABIC_FORMS)
    return "".join(filter(str.isalnum, anyascii(character.casefold()).lower()))
