"""Numbers in a claims file's prose, which are taken from the run: {record[row][column]:.2f}."""

import re
from collections.abc import Mapping
from typing import Any

from matchgauge.claims.files import Paper
from matchgauge.display import readable
from matchgauge.errors import InputError
from matchgauge.running.records import Record

# A label may itself hold a pair of brackets.
_LABEL = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]")
_FIELD = re.compile(rf"(?P<name>[^\[:]+)(?P<labels>(?:{_LABEL.pattern})*)(?::(?P<format>.*))?")
PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")
Values = Mapping[str, Mapping[str, Any]]  # each notebook's records and parameters, by name


def filled(text: str, paper: Paper, values: Values, notebook: str, may_lack: bool) -> str:
    """A name is looked for in `notebook` first. Other inputs may give other rows: `may_lack`."""

    def fill(found: re.Match[str]) -> str:
        if found[0] in ("{{", "}}"):
            return found[0][0]
        if not (field := _FIELD.fullmatch(found[1] or "")):
            raise InputError(f"{found[0]} is no placeholder; write a brace itself twice")
        try:
            value = _value(field["name"], _LABEL.findall(field["labels"]), paper, values, notebook)
            return _formatted(value, field["format"])
        except (ValueError, TypeError) as error:
            if may_lack:
                return "[not in this run]"
            raise InputError(f"{found[0]}: {error}") from error

    return PLACEHOLDER.sub(fill, text)


def _value(name: str, labels: list[str], paper: Paper, values: Values, notebook: str) -> Any:
    """What a placeholder names: a published value, a record or its cell, or a parameter."""
    if name == "published" and labels:
        for claim in paper.claims:
            if [claim.id] == labels and claim.published:
                return claim.published
        raise InputError("no claim of that id has a published value")
    owners = [each for each in values if name in values[each]]
    if notebook not in owners and len(owners) != 1:
        raise InputError(f"{len(owners) or 'no'} notebooks have a record or parameter of that name")
    value = values[notebook if notebook in owners else owners[0]][name]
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
