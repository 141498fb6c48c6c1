"""Reading the TOML files that people write by hand: claims and models."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from matchgauge.errors import InputError

MAX_BYTES = 5_000_000
Part = TypeVar("Part")


def read_text(path: Path) -> str:
    """A UTF-8 file of at most `MAX_BYTES`."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) <= MAX_BYTES:
            return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def convert(entry: object, kind: type[Part], where: str) -> Part:
    """Check a TOML table against a msgspec Struct. An error starts with `where`."""
    try:
        return msgspec.convert(entry, kind)
    except msgspec.ValidationError as error:
        cause = re.sub(r"Object (contains )?(.*) field", r"\2 key", str(error)).replace("$.", "")
        if cause.startswith("Expected `str"):
            cause += "; put it in quotes, so that it is read as typed"
        raise InputError(f"{where}: {cause}.") from error
