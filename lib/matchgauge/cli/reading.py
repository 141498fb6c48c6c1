"""--encoding and --read, which say how a command's inputs are read."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from matchgauge.errors import InputError
from matchgauge.tables.settings import File

_YES_OR_NO = {"yes": True, "no": False}.__getitem__
_SETTINGS: dict[str, Callable[[str], Any]] = {
    "header": int,
    "sheet": str,
    "separator": str,
    "decimal": str,
    "quoted": _YES_OR_NO,
    "row-names": _YES_OR_NO,
}


def files_with_settings(given: Mapping[str, Any]) -> tuple[dict[str, Any], list[Path]]:
    """The options with a `File` for each path and no `read`, and a list of those paths.

    `encoding` stays only if one was given for all files.
    """
    options = dict(given)
    settings: dict[Path, dict[str, Any]] = {
        each: {}
        for value in options.values()
        for each in (value if isinstance(value, list) else [value])
        if isinstance(each, Path)
    }

    def note(path: Path, setting: str, value: Any) -> None:
        if settings[path].setdefault(setting, value) != value:
            raise InputError(f"The {setting} of {path} is given twice; keep one.")

    def with_files(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(with_files, value))
        return File(value, **settings[value]) if isinstance(value, Path) else value

    for text in options.pop("encoding", ()):
        if "=" in text:
            path, name = split_setting("--encoding", text, settings)
            note(path, "encoding", name)
        elif options.setdefault("encoding", text) != text:
            raise InputError("Give one --encoding for all files, or each its own as FILE=NAME.")
    for text in options.pop("read", ()):
        path, both = split_setting("--read", text, settings)
        setting, _, value = both.partition(":")
        try:
            parsed = _SETTINGS[setting](value)
        except (KeyError, ValueError) as error:
            raise InputError(
                f"--read cannot take {both!r}. Its settings are {', '.join(_SETTINGS)}, as in "
                "header:3 or quoted:no."
            ) from error
        note(path, setting.replace("-", "_"), parsed)
    return {name: with_files(value) for name, value in options.items()}, list(settings)


def split_setting(flag: str, text: str, paths: Collection[Path]) -> tuple[Path, str]:
    """The path that stands before an equals sign, and what follows. Paths may hold one too.

    A path is known by where it leads, or else by its last part.
    """
    for at in (at for at, mark in enumerate(text) if mark == "="):
        named = Path(text[:at])
        found = {path for path in paths if path.resolve() == named.resolve()}
        found = found or {path for path in paths if path.name == str(named)}
        if len(found) == 1:
            return found.pop(), text[at + 1 :]
    listed = ", ".join(map(str, paths))
    raise InputError(f"{flag} {text} does not start with one of these files and =: {listed}.")
