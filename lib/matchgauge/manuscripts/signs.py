"""Which sign a PDF draws, where its font does not say so or names another."""

import re
from functools import lru_cache

from matchgauge.manuscripts.layout import UNKNOWN
from matchgauge.manuscripts.model import Box

_STAND_INS = "0123456789abcdefghijklmnopqrstuvwxyz{¼" + UNKNOWN  # for flat signs
# For a sign that TeX's fonts of mathematics do not name, PDFium gives its code: 0 for a prime.
_TEX_FONTS = {
    rb"CMB?SY|MathSymbols": {"0": "′", "k": "‖", "h": "⟨", "i": "⟩", ">": "⊤"},
    rb"CMMI|MathItalic": {"\x0f": "ϵ", "`": "ℓ", "?": "⋆"},
    rb"MSAM": {"X": "✓"},
    rb"CMEX|MathExtension|MSBM": {},
}


@lru_cache(maxsize=256)
def tex_signs(font: bytes) -> dict[str, str] | None:
    """The usual signs by their codes, if this is one of TeX's fonts of mathematics."""
    return next((signs for name, signs in _TEX_FONTS.items() if re.search(name, font)), None)


def by_shape(sign: str, ink: Box) -> str:
    """Some journals' fonts store one sign as another: − as 2 or e, = as 5, < as a comma, † as y.

    The ink, in ems from the sign's origin, gives them away. A soft hyphen may have none.
    """
    height, width = ink.bottom - ink.top, ink.right - ink.left
    if not height:
        return sign.strip("-")
    if sign in _STAND_INS and height < 0.36 < width:
        return "−" if height < 0.12 else "=" if sign in "5¼" else UNKNOWN
    is_too_low = sign in "abcdehiklmnorstuvwx" and ink.bottom > 0.15
    is_too_high = sign in "acemnopqrsuvwxyz" and ink.top < -0.65
    return UNKNOWN if is_too_low or is_too_high or (sign in ".," and width > 0.36) else sign
