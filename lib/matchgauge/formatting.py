"""Numbers as people read them, in tables, reports and on the command line."""

import math
from numbers import Integral, Real

SIGNIFICANT_DIGITS = 4


def readable(value: object) -> str:
    """Show counts in full and other numbers to four digits, never rounding a share up to 1."""
    if value is None:
        return "undefined"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return _readable_float(float(value))
    if isinstance(value, list | tuple):
        return (" to " if len(value) == 2 else ", ").join(map(readable, value))
    return str(value)


def _readable_float(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    if 0.9995 < value < 1 - 1e-14:
        return f"{value:.{1 - math.floor(math.log10(1 - value))}f}"
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.{SIGNIFICANT_DIGITS}g}"
