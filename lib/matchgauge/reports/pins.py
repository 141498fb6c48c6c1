"""The installed version of each package that some code needs, as pinned requirements.

A notebook's own Python runs this file to list all that it has. So it needs only Python 3.8.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable
from importlib import metadata

_REQUIRES = re.compile(r"^Requires-Dist: *([\w.-]+) *(?:\[(.*?)\])?(.*)", re.MULTILINE)
_EXTRA = re.compile(r"""extra *== *['"](.*?)['"]""")


def packages_of(modules: Iterable[str]) -> list[str]:
    """The names of the packages that provide these modules."""
    imported = set(modules) - sys.stdlib_module_names
    if all(map(_installed, imported)):
        return list(imported)
    names = metadata.packages_distributions()  # sklearn is in scikit-learn; this search is slow
    return [*imported, *(name for module in imported for name in names.get(module, ()))]


def pins(packages: Iterable[str], wheel: str) -> list[str]:
    """These packages, their optional requirements that are installed, and all that those need."""
    wanted = [(name, "*") for name in packages]
    lines, seen = {}, set()
    while wanted:
        name, extras = wanted.pop()
        name = re.sub(r"[-_.]+", "-", name).lower()
        if (name, extras) in seen or not (package := _installed(name)):
            continue
        seen.add((name, extras))
        # Searching the text is many times quicker than having it parsed.
        text = package.read_text("METADATA") or package.read_text("PKG-INFO") or ""
        [version, *_] = re.findall(r"^Version: *(\S+)", text, re.MULTILINE)
        if name == "matchgauge":  # in an index, that name may be a stranger's
            lines[name], extras = f"./{wheel}  # {name}=={version}", ""
        else:
            lines[name] = _line(name, version, package)
        for needed, its_extras, condition in _REQUIRES.findall(text):
            if extras == "*" or all(extra in extras for extra in _EXTRA.findall(condition)):
                wanted.append((needed, its_extras))
    return [lines[name] for name in sorted(lines)]


def _installed(name: str) -> metadata.Distribution | None:
    return next(iter(metadata.distributions(name=name)), None)


def _line(name: str, version: str, package: metadata.Distribution) -> str:
    """One package's line in the requirements."""
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if not origin or "conda" in (package.read_text("INSTALLER") or ""):
        return f"{name}=={version}"
    # Its address may be private, and an index may have another package of its name.
    return f"# {name} {version} did not come from an index: add its file or address here"


if __name__ == "__main__":
    print(
        "\n".join(
            pins([package.metadata["Name"] for package in metadata.distributions()], sys.argv[1])
        )
    )
