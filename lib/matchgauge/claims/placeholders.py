"""Placeholders for results, such as {record[row][column]:.2f}: in prose, and in arithmetic."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from matchgauge.display import readable
from matchgauge.errors import InputError, for_each
from matchgauge.formulas.extensions.printed import parse_numbers
from matchgauge.running.records import Record

# A label may itself hold a pair of brackets.
_LABEL = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]")
_FIELD = re.compile(rf"(?P<name>[^\[:]+)(?P<labels>(?:{_LABEL.pattern})*)(?::(?P<format>.*))?")
PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")
Values = Mapping[str, Mapping[str, Any]]  # each source's records and parameters, by name
MAX_FORMULA = 2000  # characters
_OPERATIONS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
}


def filled(
    text: str, published: Mapping[str, str], values: Values, source: str, may_lack: bool
) -> str:
    """A name is looked for in `source` first. Other inputs may give other rows: `may_lack`."""

    def fill(found: re.Match[str]) -> str:
        if found[0] in ("{{", "}}"):
            return found[0][0]
        if not (field := _FIELD.fullmatch(found[1] or "")):
            raise InputError(f"{found[0]} is no placeholder; write a brace itself twice")
        try:
            if field["name"] != "published" or not field["labels"]:
                return _formatted(_value(field, values, source), field["format"])
            if not (printed := published.get(field["labels"][1:-1])):
                raise InputError("no claim of that id has a published value")
            return _formatted(printed, field["format"])
        except (ValueError, TypeError) as error:
            if may_lack:
                return "[not in this run]"
            raise InputError(f"{found[0]}: {error}") from error

    return PLACEHOLDER.sub(fill, text)


def owner_of(name: str, values: Values, source: str) -> str:
    """The source that has a value of this name: `source` if it does, or else the only one."""
    owners = [each for each in values if name in values[each]]
    if source not in owners and len(owners) != 1:
        raise InputError(f"{len(owners) or 'no'} notebooks or results have a value named {name!r}")
    return source if source in owners else owners[0]


def _value(field: re.Match[str], values: Values, source: str) -> Any:
    """What a placeholder names: a record or its cell, or a parameter."""
    name, labels = field["name"], _LABEL.findall(field["labels"])
    value = values[owner_of(name, values, source)][name]
    if isinstance(value, Record):
        levels = len(value.row_titles)
        return value.at(tuple(labels[:levels]), " / ".join(labels[levels:]))[1]
    if labels:
        raise InputError("a parameter has no row or column")
    return value


def _formatted(value: Any, form: str | None) -> str:
    if not form or value is None:
        return readable(value)
    if isinstance(value, list):
        return readable([_formatted(item, form) for item in value])
    return format(float(value) if value in ("inf", "-inf") else value, form)


class Formula:
    """A claim's `compute`. Python parses it, but never runs it: we walk the tree ourselves."""

    def __init__(self, text: str) -> None:
        refusal = InputError(
            f"`compute` takes results in braces, numbers, brackets and + - * / **, up to"
            f" {MAX_FORMULA:,} characters. It needs at least one result, as in"
            ' "100 * {metrics[ours][f]}"'
        )
        self.fields: dict[str, re.Match[str]] = {}

        def variable(found: re.Match[str]) -> str:
            if not (field := _FIELD.fullmatch(found[1] or "")) or field["format"]:
                raise refusal
            self.fields[name := f"result_{len(self.fields)}"] = field
            return f" {name} "

        source = " ".join(PLACEHOLDER.sub(variable, text).split())
        is_plain = re.fullmatch(r"[\d\s.e+*/()-]*", PLACEHOLDER.sub("", text))
        if not (self.fields and is_plain and len(text) <= MAX_FORMULA):
            raise refusal
        try:
            self._tree = ast.parse(source, mode="eval").body
            # A trial without results refuses a wrong formula before any code runs.
            _evaluated(self._tree, dict.fromkeys(self.fields, math.nan))
        except (SyntaxError, LookupError, RecursionError) as error:
            raise refusal from error

    @property
    def names(self) -> list[str]:
        """The records that it reads."""
        return [field["name"] for field in self.fields.values()]

    def value(self, records: Values, source: str) -> float | None:
        """None if a result is undefined, or a step such as a division by zero."""
        results = for_each(lambda field: _operand(field, records, source), self.fields.values())
        value = _evaluated(self._tree, dict(zip(self.fields, results, strict=True)))
        return value if math.isfinite(value) else None


def _operand(field: re.Match[str], records: Values, source: str) -> float:
    value = _value(field, records, source)
    # A table that the code writes for print has cells such as 0.85*** (0.02).
    if isinstance(value, str) and (read := parse_numbers(value)) and read.roles[0] == "value":
        value = value if read.numbers[0].bound else float(read.numbers[0].value)
    if value is not None and type(value) not in (int, float):
        raise InputError(f"{{{field[0]}}} is {readable(value)[:60]!r}, but a number is needed")
    return math.nan if value is None else float(value)


def _evaluated(node: ast.expr, results: Mapping[str, float]) -> float:
    """Anything but arithmetic is a LookupError."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(str(number))  # as text, a huge whole number becomes infinity
        case ast.Name(id=name):
            return results[name]
        case ast.UnaryOp(op=sign, operand=operand):
            return _OPERATIONS[type(sign)](_evaluated(operand, results))
        case ast.BinOp(left=left, op=sign, right=right):
            operands = _evaluated(left, results), _evaluated(right, results)
            try:
                return _OPERATIONS[type(sign)](*operands)
            except (ArithmeticError, ValueError):
                return math.nan
    raise LookupError(node)
