"""What lets someone else rebuild a report: pinned requirements, this package, and one script."""

import io
import platform
import re
import subprocess
from base64 import urlsafe_b64encode
from collections.abc import Collection, Iterable, Mapping, Sequence
from hashlib import sha256
from importlib.metadata import distribution, version
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import msgspec

from matchgauge.bundled import DATA, NOTEBOOKS
from matchgauge.reports import pins

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"(?:^|[;:])\s*(?:from +(\w+)|import +([\w., ]+))", re.MULTILINE)


def imported_by(code: Iterable[str]) -> set[str]:
    """The top-level modules that this Python code imports."""
    found = (name or names for text in code for name, names in _IMPORT.findall(text))
    return {module for names in found for module in re.findall(r"(?:^|,) *(\w+)", names)}


def rebuild_files(
    script: Path,
    arguments: Sequence[str],
    modules: Collection[str] = (),
    own_pythons: Mapping[str, str] = {},
) -> dict[Path, bytes]:
    """The script that runs matchgauge with `arguments` in a new environment, and all it installs.

    `modules` are pinned too. `own_pythons` has each notebook or script that ran in another Python.
    """
    wheel = f"matchgauge-{version('matchgauge')}-py3-none-any.whl"
    ours = pins.pins(pins.packages_of(["matchgauge", *modules]), wheel)
    lists = {"requirements.txt": "\n".join([*ours, ""])}
    for notebook, python in own_pythons.items():
        program = Path(pins.__file__).read_bytes()
        done = subprocess.run([python, "-B", "-", wheel], input=program, capture_output=True)
        unknown = "# These could not be read: that takes Python 3.8 or later.\n"
        lists[f"requirements-{notebook}.txt"] = unknown if done.returncode else done.stdout.decode()
    template = Path(__file__).with_name("templates").joinpath("rebuild.txt").read_text("utf-8")
    job = {"python": platform.python_version(), "command": [*arguments], "kernels": [*own_pythons]}
    return {script.with_name(name): text.encode() for name, text in lists.items()} | {
        script: template.replace("JOB = {}", f"JOB = {job!r}").encode(),
        script.with_name(wheel): _wheel(with_papers="matchgauge" in modules),
    }


def _wheel(with_papers: bool) -> bytes:
    """This very package, which no index has, with its notebooks' outputs left out."""
    # An installed package holds the notebooks and the data as well.
    left_out = {"__pycache__", NOTEBOOKS.name, DATA.name}
    paths = [p for p in _PACKAGE.rglob("*") if left_out.isdisjoint(p.relative_to(_PACKAGE).parts)]
    paths += NOTEBOOKS.glob("reports/*.ipynb")
    if with_papers:
        paths += [*NOTEBOOKS.glob("*.*"), *NOTEBOOKS.glob("labelling/*.ipynb")]
        paths += DATA.rglob("*.*")
    files = {}
    for path in sorted(filter(Path.is_file, set(paths))):
        place = path.relative_to(_PACKAGE if path.is_relative_to(_PACKAGE) else DATA.parent)
        content = _without_outputs(path) if path.suffix == ".ipynb" else path.read_bytes()
        files[f"matchgauge/{place.as_posix()}"] = content
    installed, info = distribution("matchgauge"), f"matchgauge-{version('matchgauge')}.dist-info"
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    rows = [f'"{name}",sha256={_digest(each)},{len(each)}' for name, each in files.items()]
    files[f"{info}/RECORD"] = "\n".join([*rows, f"{info}/RECORD,,\n"]).encode()
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():  # without dates, so that equal runs give equal files
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()


def _digest(content: bytes) -> str:
    """A hash in the form that a wheel's RECORD has."""
    return urlsafe_b64encode(sha256(content).digest()).decode().rstrip("=")


def _without_outputs(path: Path) -> bytes:
    notebook = msgspec.json.decode(path.read_bytes())
    for cell in notebook["cells"]:
        cell.get("outputs", []).clear()
    return msgspec.json.encode(notebook)
