"""The model file: which fields are compared, how, and what each outcome weighs."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from matchgauge.errors import InputError
from matchgauge.tables.formats.toml_files import convert, read_toml

FORMAT = 1
UNITS_PER_WEIGHT = 100  # weights add as whole hundredths, so that equal sums are equal
MAX_WEIGHT = 1_000
MAX_SPAN = 10_000  # from the lowest possible score to the highest
MAX_FIELDS = 64
MAX_LEVELS = 32
MAX_KEYS = 16

Comparator = Literal["exact", "jaro_winkler", "levenshtein", "numeric"]


def in_units(weight: float) -> int:
    """A weight as a whole number of hundredths."""
    return round(weight * UNITS_PER_WEIGHT)


class Field(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """One comparison. Each level is (bound, weight), and the first whose bound holds wins."""

    column: str
    compare: Comparator
    levels: tuple[tuple[float, float], ...]
    disagree: float
    missing: float = 0.0

    def __post_init__(self) -> None:
        if not 1 <= len(self.levels) <= MAX_LEVELS:
            raise ValueError(f"it has {len(self.levels)} levels; give 1 to {MAX_LEVELS}")
        for weight in self.weights:
            if not abs(weight) <= MAX_WEIGHT:
                raise ValueError(f"weight {weight} is not between -{MAX_WEIGHT} and {MAX_WEIGHT}")
            if round(weight, 2) != weight:
                raise ValueError(f"weight {weight} has more than two decimals; round it")
        self._check_bounds()

    def _check_bounds(self) -> None:
        is_numeric = self.compare == "numeric"
        if self.compare == "exact" and self.bounds != (1,):
            raise ValueError("an exact comparison has one level: levels = [[1.0, weight]]")
        for bound in self.bounds:
            if is_numeric and not 0 <= bound < math.inf:
                raise ValueError(f"level {bound} must be a largest difference, of 0 or more")
            if not is_numeric and not 0 <= bound <= 1:
                raise ValueError(f"level {bound} must be a least similarity, from 0 to 1")
        for earlier, later in pairwise(self.bounds):
            if later <= earlier if is_numeric else later >= earlier:
                raise ValueError(
                    f"level {later} would never apply, as {earlier} comes first;"
                    " list the strictest level first"
                )

    @property
    def bounds(self) -> tuple[float, ...]:
        return tuple(bound for bound, _ in self.levels)

    @property
    def weights(self) -> tuple[float, ...]:
        """The weight of each outcome: the levels in order, then disagreement, then missing."""
        return (*(weight for _, weight in self.levels), self.disagree, self.missing)


class Model(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A pair's score is the sum of its fields' weights. docs/all-pairs.md describes each key."""

    format: int = FORMAT
    id: str | None = None
    entity: str | None = None
    blocking: tuple[tuple[str, ...], ...] = ()
    missing_values: tuple[str, ...] | None = None
    right_columns: dict[str, str] = msgspec.field(default_factory=dict)
    fields: tuple[Field, ...] = msgspec.field(name="field", default=())

    def __post_init__(self) -> None:
        if not 1 <= len(self.fields) <= MAX_FIELDS:
            raise ValueError(f"it has {len(self.fields)} [[field]] tables; give 1 to {MAX_FIELDS}")
        if (span := sum(max(f.weights) - min(f.weights) for f in self.fields)) > MAX_SPAN:
            raise ValueError(f"its scores span {span:,g}; scale the weights to span {MAX_SPAN:,}")
        if len(self.blocking) > MAX_KEYS:
            raise ValueError(f"it has {len(self.blocking)} blocking keys; the limit is {MAX_KEYS}")
        if () in self.blocking:
            raise ValueError("a blocking key names no column")
        if len(set(map(frozenset, self.blocking))) < len(self.blocking):
            raise ValueError("a blocking key is listed twice")
        if unused := self.right_columns.keys() - {*self.columns, self.id, self.entity}:
            raise ValueError(
                f"`right_columns` has {min(unused)!r}, which the model does not name; write"
                ' { name_in_the_model = "name in the second table" }'
            )

    @property
    def columns(self) -> list[str]:
        """The columns that are compared or blocked on, each once."""
        blocked_on = [column for key in self.blocking for column in key]
        return list(dict.fromkeys([field.column for field in self.fields] + blocked_on))

    def header(self, name: str, side: int) -> str:
        """What the first table (0) or the second (1) calls a column of the model."""
        return self.right_columns.get(name, name) if side else name


def load_model(source: Mapping[str, Any] | str | os.PathLike[str]) -> Model:
    """Read a model file, or its content as a dictionary. An error names the field and the cause."""
    if isinstance(source, Mapping):
        path, content = "The model", dict(source)
    elif isinstance(source, str | os.PathLike):
        path, content = os.fspath(source), read_toml(Path(source))
    else:
        raise InputError(
            f"The model is a {type(source).__name__}; give a TOML file or a dictionary."
            " A second table goes in `right`."
        )
    if content.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"{path} has format {content['format']!r}; this version reads format {FORMAT}."
        )
    entries = content.get("field", [])
    if not isinstance(entries, list | tuple):
        raise InputError(f"{path}: start each field with [[field]], in double brackets.")
    if not _is_nested_list(content.get("blocking", [])):
        raise InputError(
            f"{path}: `blocking` is a list of keys, each a list of columns,"
            ' such as [["surname"], ["postcode", "birth_year"]].'
        )
    fields = [_read_field(entry, f"{path}: field {n}") for n, entry in enumerate(entries, start=1)]
    return convert(content | {"field": fields}, Model, path)


def _read_field(entry: Any, where: str) -> Field:
    if isinstance(entry, dict):
        if "column" in entry:
            where += f" ({entry['column']!r})"
        if misplaced := entry.keys() & set(Model.__struct_fields__):
            raise InputError(f"{where}: move `{min(misplaced)}` above the first [[field]].")
        if entry.get("compare") not in get_args(Comparator):
            raise InputError(
                f"{where}: `compare` is {entry.get('compare', 'missing')!r};"
                f" choose from {', '.join(get_args(Comparator))}."
            )
        if not _is_nested_list(entry.get("levels", [])):
            raise InputError(f"{where}: write levels = [[bound, weight], ...], in double brackets.")
    return convert(entry, Field, where)


def _is_nested_list(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(v, list | tuple) for v in value)
