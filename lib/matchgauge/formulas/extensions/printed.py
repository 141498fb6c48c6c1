"""Numbers as papers print them, and the tolerance that their digits imply. Our own rule."""

import operator
import re
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from matchgauge.errors import InputError

_BOUNDS = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}
_PLAIN = str.maketrans(
    "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺−–‐‑⋅⩽⩾’\N{NO-BREAK SPACE}\N{THIN SPACE}\N{NARROW NO-BREAK SPACE}",
    "0123456789-+----·≤≥'   ",
    "\\",
)
# Signs that a typesetter replaces. One character for one, so that no place in a text moves.
ALIKE = str.maketrans("‐‑−–—‘’“”∗⋆⩽⩾", "---- ''\"\"**≤≥")
_SUPERSCRIPT = re.compile("(?<!\\^)([⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺]+)")
_SIGNS = {
    **{"<=": "≤", ">=": "≥", "+/-": "±", "+-": "±", "--": "–", "\\,": " ", "~": " ", "≈": ""},
    **{"\\pm": "±", "\\times": "×", "\\cdot": "·", "\\leq": "≤", "\\geq": "≥", "\\approx": ""},
    **{
        "per cent": "%",
        "percent": "%",
        "∼": "",
        "\\le": "≤",
        "\\ge": "≥",
        "\\ddagger": "‡",
        "\\dagger": "†",
    },
}
_MARKUP = re.compile(r"\\(?:text(?:bf|it)?|math(?:bf|rm|it)|emph|underline|num|bm)(?=\{)|[${}]")
# Stars and footnote marks. A raised digit is one, unless it is a power of ten.
MARKS = (
    r"\^?[*∗⋆†‡§¶ᵃᵇᶜᵈ]+(?:,[†‡§¶])*(?! *10\^)|\^[a-z](?:,[a-z])*\^?|(?<![^\d.]10)(?<!^10)\^\d\b\^?"
)
# The units that convert, each with what it measures and its size. A kB may be 1,000 or 1,024 bytes.
_SIZES = {
    "ms": ("time", "0.001"),
    **dict.fromkeys(("s", "sec", "seconds"), ("time", "1")),
    **dict.fromkeys(("min", "minutes"), ("time", "60")),
    **dict.fromkeys(("h", "hours"), ("time", "3600")),
    "m": ("length", "1"),
    "km": ("length", "1000"),
}
UNITS = "|".join([*_SIZES, "[kKMGT]B", "[×x]"])
_POWERS = {"%": -2, "thousand": 3, "k": 3, "K": 3, "million": 6, "M": 6, "billion": 9, "bn": 9}
_POWERS |= {"B": 9, "trillion": 12}
_NUMBER = re.compile(
    rf"""(?:(?P<bound>[<>≤≥])\ *)?
    (?P<sign>(?<![\d%])(?<![\d%]\ )[+-])?
    (?P<digits>(?:[1-9]\d{{0,2}}(?:[,\ ']\d{{3}})+|\d+)(?:\.\d+)?|\.\d+)
    (?:(?:[eE]|\ *[×x*·]\ *10\^)(?P<exponent>[+-]?\d{{1,3}}))?
    (?:\ *(?P<factor>%|(?:(?:m|b|tr)illion|thousand|bn|(?<!\ )[kKMB])\b))?
    (?:\ *(?P<unit>{UNITS})(?!\w))?""",
    re.VERBOSE | re.ASCII,
)
_BARE_POWER = re.compile(r"^([<>≤≥]? *)(?=10\^)")
_NAME = re.compile(r"^[^\W\d][\w^-]* *(?:= *|(?=[<>≤≥]))")  # as in p < .001
_ASIDES = re.compile(r"\d+ ?% CI:?|\(df ?=[\d;, ]+\)")
_RANGE = r"#(?:-|to|[,;])#"
# With # for each number and no spaces: the forms, and what their numbers are.
_FORMS = {
    r"#|\(#\)": ("value",),
    r"#_?±#|#_?\(±?#\)|#_#": ("value", "spread"),
    rf"#(?:-|to)#|[(\[]{_RANGE}[)\]]": ("low", "high"),
    rf"#[(\[]{_RANGE}[)\]]": ("value", "low", "high"),
}
# Digits of a float beyond these are noise: 1 - 0.9 is not below 0.1.
_SOUND_DIGITS = 12


@dataclass(frozen=True)
class Printed:
    """A printed number. `value` is a fraction when the print was a percentage."""

    value: Decimal
    last_digit: Decimal  # the value of one unit in the last printed place
    bound: str | None
    is_percentage: bool
    has_exponent: bool
    unit: str = ""

    @property
    def digits(self) -> str:
        """Without sign, point and leading zeros, they tell a number from its neighbours."""
        return "".join(map(str, self.value.as_tuple().digits))

    def admits(self, computed: float, tolerance: Decimal | None = None) -> bool:
        """Could `computed` have been printed like this? By default it must round to the digits."""
        exact = Decimal(str(computed))
        if isinstance(computed, float):
            digits = max(_SOUND_DIGITS, len(self.value.as_tuple().digits) + 3)
            exact = Context(prec=digits).plus(exact)
        if self.bound:
            return bool(_BOUNDS[self.bound](exact, self.value))
        allowed = self.last_digit / 2 if tolerance is None else tolerance
        return abs(exact - self.value) <= allowed

    def alike(self, computed: float) -> str:
        """Write `computed` in this number's notation, with two more digits unless it is a count."""
        scale, unit = (100, "%") if self.is_percentage else (1, "")
        shown = Decimal(str(computed)) * scale
        if not shown.is_finite():
            return str(computed)
        if self.has_exponent and shown:
            return f"{shown:.{len(self.value.as_tuple().digits) + 1}e}{unit}"
        is_count = isinstance(computed, int) and not self.is_percentage
        decimals = 0 if is_count else max(0, 2 - (self.last_digit * scale).adjusted())
        return f"{shown:z,.{decimals}f}{unit}"


class Numbers(NamedTuple):
    """Numbers that are printed together, and the role of each: value, spread, low or high."""

    numbers: tuple[Printed, ...]
    roles: tuple[str, ...]

    @property
    def unit(self) -> str:
        """In 12 ± 3 ms, it is that of both."""
        return next((number.unit for number in self.numbers if number.unit), "")


def parse_printed(text: str) -> Printed:
    """Read '0.68', '94.340%', '175,211', '5 × 10¹²', '1.2 million', '0.85***' or 'p < .001'."""
    if not (read := parse_numbers(text)) or len(read.numbers) > 1:
        raise InputError(not_a_number(text))
    return read.numbers[0]


def stars_in(text: str) -> str:
    """The stars of significance in a printed value, however they are drawn."""
    return "*" * len(re.findall("[*∗⋆]", "".join(re.findall(MARKS, text))))


def not_a_number(text: str) -> str:
    advice = "; write decimals with a point" if "," in text else ""
    return f"{text!r} is not a number like 0.68, 94.3%, 175,211, 5.8e-7 or < 4%{advice}"


@lru_cache(maxsize=10_000)
def parse_numbers(text: str) -> Numbers | None:
    """Read a number, '0.85 ± 0.02', '0.81–0.89' or '0.85 [0.81, 0.89]'. Other text gives None."""
    plain = _MARKUP.sub("", text)
    for written, sign in _SIGNS.items():
        plain = plain.replace(written, sign)
    plain = re.sub(MARKS, "", _SUPERSCRIPT.sub(r"^\1", plain).translate(_PLAIN)).strip()
    plain = _ASIDES.sub("", _BARE_POWER.sub(r"\g<1>1×", _NAME.sub("", plain)))
    plain = re.sub(r"(?<=\d)·(?!10\^)(?=\d)", ".", plain)  # a raised decimal point
    plain = re.sub(r"^\((.*±.*)\) *%$", r"\1%", plain)
    shape = "".join(_NUMBER.sub("#", plain).split())
    roles = next((roles for form, roles in _FORMS.items() if re.fullmatch(form, shape)), None)
    found = list(_NUMBER.finditer(plain))
    if not roles or "#" in plain:
        return None
    # In 81–89% the last factor is that of both, but not in 12 (34%).
    shared = None if shape.endswith((")", "]")) and shape[0] == "#" else found[-1]["factor"]
    return Numbers(tuple(_printed(each, each["factor"] or shared) for each in found), roles)


def _printed(found: re.Match[str], factor: str | None) -> Printed:
    digits = re.sub("[, ']", "", found["digits"])
    power = int(found["exponent"] or 0) + _POWERS.get(factor or "", 0)
    return Printed(
        value=Decimal(f"{found['sign'] or ''}{digits}e{power}"),
        last_digit=Decimal(f"1e{power - len(digits.partition('.')[2])}"),
        bound=found["bound"],
        is_percentage=factor == "%",
        has_exponent=found["exponent"] is not None,
        unit=(found["unit"] or "").strip("×x"),  # "times" is no unit of measure
    )


def size_of(unit: str) -> tuple[str, Decimal]:
    """What a unit measures, and its size. One that does not convert is a kind of its own."""
    kind, size = _SIZES.get(unit, (unit.lower(), "1"))
    return kind, Decimal(size)


def conversion(unit: str, wanted: str) -> float:
    """What turns a number in `unit` into one in the `wanted` unit."""
    (kind, size), (other, other_size) = size_of(unit), size_of(wanted)
    if kind != other:
        raise InputError(
            f"the paper prints {wanted}, but the result is in {unit}; give the `scale` that"
            " converts it"
        )
    return float(size / other_size)
