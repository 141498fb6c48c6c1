"""Parameters: reading a value as it was typed, and putting it into a command.

A typed value takes the type of the parameter's default. It reaches the code exactly, or is refused.
"""

from __future__ import annotations

import ast
import json
import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import msgspec

from matchgauge.errors import InputError

_WORDS = {"true": True, "false": False, "null": None, "inf": math.inf, "nan": math.nan}
_PIECE = re.compile(r""""[^"]*"|(?<!\w)'[^']*'|.""", re.DOTALL)


def typed_like(default: Any, key: str, text: str) -> Any:
    """Read a value from the command line as the type of the parameter's default, or refuse it."""
    try:
        return _typed(default, text)
    except (ValueError, SyntaxError, OverflowError) as error:
        cause = f": {error}" if isinstance(error, InputError) else ""
        raise InputError(
            f"{key} takes a value like its default, {default!r}; {text!r} is not one{cause}."
        ) from error


def _typed(default: Any, text: str) -> Any:
    """A plain value or a bare list, a,b,c, follows its default. Anything else is a literal."""
    is_notation = text.lstrip().startswith(("[", "{", "(", "'", '"'))
    match default:
        case str():
            return text
        case bool():
            return msgspec.convert(text, bool, strict=False)
        case int():
            return int(text)
        case float():
            return _float(text)
        case list() if not is_notation and not isinstance(_item_like(default), list):
            items = [item.strip() for item in text.split(",")] if text.strip() else []
            for item in items:
                if not item or item[0] in "'\"" or _is_unbalanced(item):
                    raise InputError(
                        'write the list in brackets, with text in quotes: ["a,b", "c"]'
                    )
            return [_typed(_item_like(default), item) for item in items]
    try:
        return _conformed(default, _literal(text))
    except SyntaxError:
        if is_notation or isinstance(default, list | dict):
            raise InputError("write it as in Python or JSON, with text in quotes") from None
        return text  # there is no type to follow


def _is_unbalanced(item: str) -> bool:
    return sum(map(item.count, "([{")) != sum(map(item.count, ")]}"))


def _item_like(default: list[Any]) -> Any:
    """An item of the type that all have, or None."""
    types = set(map(type, default))
    return 0.0 if types == {int, float} else default[0] if len(types) == 1 else None


def _conformed(default: Any, value: Any) -> Any:
    """The value, if it and its items have the types of the default."""
    if isinstance(default, float) and type(value) is int:
        return _float(str(value))
    if isinstance(default, str | int | float | list | dict) and type(value) is not type(default):
        raise InputError(f"{value!r} is no {type(default).__name__}")
    if isinstance(default, list):
        return [_conformed(_item_like(default), item) for item in value]
    return value


def _float(text: str) -> float:
    """A float, unless it would overflow, vanish, or change a whole number."""
    number, typed = float(text), Decimal(text)
    is_rounding = number and math.isfinite(number) and typed.as_tuple().exponent != 0
    if typed.is_finite() and not is_rounding and Decimal(number) != typed:
        raise InputError(f"as a float, {text} would become {number!r}")
    return number


def _literal(text: str) -> Any:
    """Python's or JSON's notation, for the values that papermill passes on unchanged."""
    source = text.strip()

    def value(node: ast.expr | None) -> Any:
        match node:
            case ast.Constant(value=float()):
                return _float(ast.get_source_segment(source, node) or "")
            case ast.Constant(value=str() | int() | None as constant):
                return constant
            case ast.Name(id=word) if word in _WORDS:
                return _WORDS[word]
            case ast.UnaryOp(op=ast.USub(), operand=size) if type(value(size)) in (int, float):
                return -value(size)
            case ast.List(elts=items):
                return list(map(value, items))
            case ast.Dict(keys=keys, values=items):
                names = list(map(value, keys))
                if not all(isinstance(name, str) and names.count(name) == 1 for name in names):
                    raise InputError("each key must be text, and be given once")
                return dict(zip(names, map(value, items), strict=True))
            case ast.Tuple() | ast.Set():
                raise InputError("papermill cannot pass a tuple or a set; write a list, [1, 2]")
        raise SyntaxError(source)

    return value(ast.parse(source, mode="eval").body)


def as_written(value: Any) -> Any:
    """A value as a claims file would give it, where a tuple, a range or an array is a list."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: as_written(item) for key, item in value.items()}
    return list(map(as_written, value)) if isinstance(value, list | tuple | range) else value


def split_values(text: str) -> list[str]:
    """At each comma that is outside brackets and quotes. A value loses the quotes around it."""
    values = [""]
    depth = 0
    for piece in _PIECE.findall(text):
        depth += (piece in "([{") - (piece in ")]}")
        if piece == "," and not depth:
            values.append("")
        else:
            values[-1] += piece
    stripped = [value.strip() for value in values]
    if depth or not all(stripped):
        raise InputError(f"{text!r} has an empty value or an open bracket; write A,B,C.")
    return [v[1:-1] if v[1:] and _PIECE.fullmatch(v) else v for v in stripped]


def with_parameters(command: Sequence[str], parameters: Mapping[str, Any]) -> tuple[str, ...]:
    """Put each parameter in the place of its {name}. Other braces stay, since code has them too."""

    def filled(found: re.Match[str]) -> str:
        value = parameters.get(found[1], found[0])
        return value if isinstance(value, str) else json.dumps(value)

    return tuple(re.sub(r"\{([^{}]+)\}", filled, argument) for argument in command)


def describe_parameters(parameters: Mapping[str, Any]) -> str:
    """Such as "seed = 2, size = 10"."""
    return ", ".join(f"{key} = {value!r}" for key, value in parameters.items())
