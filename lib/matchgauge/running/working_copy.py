"""A throwaway copy of a project, in which its code can write without harm to the originals.

`survey` decides what goes into the copy, and `working_copy` makes it. Nothing here writes to an
original. Code can still reach one, by a full path or through a link; `changes` looks out for that.
"""

from __future__ import annotations

import base64
import os
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from mimetypes import guess_type
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal
from urllib.parse import unquote

from matchgauge.errors import InputError

MAX_FILES, MAX_BYTES = 100_000, 10 * 10**9
# What a path is in the copy. A link leads to the copy of its target, and what is shared is not
# copied: a link leads to the original.
Kind = Literal["file", "folder", "link", "shared"]
Stamp = tuple[int, int, int]

# Large, and only read: environments, by a file that they hold, and other stores by their place.
_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")
_STORES = (".git/objects", ".git/lfs", "node_modules", "renv/library")
# Results of earlier runs, which tools give back without noticing every change to an input: those
# of Quarto, targets and Snakemake. Python's own cache would be read in place of a module.
_CACHES = ("_freeze", ".quarto", ".jupyter_cache", "_targets", ".snakemake", "__pycache__")
_IMAGE = re.compile(r"""[("'<]([^()"'<>\n]+?\.(?:png|jpe?g|gif|svg))\b""", re.IGNORECASE)
_CODE = re.compile(r"(?i)\.(py|r|rmd|qmd|jl|sh|do|m|ya?ml|toml|ini|cfg|json)|")
_LARGEST_CODE = 1_000_000
_PREFIX = "matchgauge-copy-"
_STEP = r"""["']?\s*[/\\,]+\s*["']?"""
_UPWARDS = re.compile(rf"(?<![\w.])((?:\.\.{_STEP})+)(\w[\w.-]*)")


@dataclass(frozen=True)
class Uses:
    """What the code did, in all runs of a check. The paths are those of the originals."""

    read: set[Path] = field(default_factory=set)
    # Folders that it listed, and files that it may have read before it replaced or removed them.
    # Where the file system keeps no access times, every file is here.
    unsure: set[Path] = field(default_factory=set)
    written_in: set[Path] = field(default_factory=set)  # folders


@dataclass
class WorkingCopy:
    """Each file keeps its whole path below `root`, so that ../ leads where it did."""

    root: Path
    kinds: dict[Path, Kind]
    copied: dict[Path, Stamp]  # of the files in the copy, before any code ran
    uses: Uses  # shared with the copies that are made of this one

    def of(self, path: Path) -> Path:
        """Where an original is in the copy."""
        return self.root / path.relative_to(path.anchor)

    def argument(self, text: str) -> str:
        """A command's argument, which leads into the copy if it is the full path of an original."""
        is_copied = Path(text).is_absolute() and os.path.isfile(self.of(Path(text)))  # noqa: PTH113
        return str(self.of(Path(text))) if is_copied else text

    @contextmanager
    def noting_uses(self) -> Iterator[None]:
        """Add to `uses` what the code does in the copy during the block.

        The file system is the witness, so the code's language does not matter. Each time of last
        access is set to zero, and moves when any program reads the file or lists the folder.
        """
        originals = {self.of(path): path for path in self.kinds}
        folders = [self.of(path) for path, kind in self.kinds.items() if kind == "folder"]
        # A folder that lies behind a link may be an original, which is not ours to touch.
        own = [*stamps(self.copied), *(path for path in folders if _real(path) == path)]
        _mark_unread(own)
        before = stamps(own)
        self.copied |= {path: before[path] for path in own if path in self.copied}
        yield
        is_witnessed = _records_reading(self.root.parent)
        links = {path: _real(path) for path, kind in self.kinds.items() if kind == "link"}
        for copy in own:
            path, is_file = originals[copy], copy in self.copied
            is_changed = _stamp(copy) != before[copy]
            if is_changed:
                self.uses.written_in.add(path.parent if is_file else path)
            if _may_be_read(copy) or (is_file and not is_witnessed):
                is_sure = is_witnessed and is_file and not is_changed
                # The code may have reached it through any link that leads there.
                ways = [a / path.relative_to(b) for a, b in links.items() if path.is_relative_to(b)]
                (self.uses.read if is_sure else self.uses.unsure).update([path, *ways])

    def has_written(self, path: Path) -> bool:
        """Whether the code made or changed this file in the copy, whatever the original is now."""
        copy = _real(self.of(path))
        is_ours = copy.is_relative_to(self.root) and os.path.isfile(copy)  # noqa: PTH113
        return is_ours and _stamp(copy) != self.copied.get(copy)

    def as_it_was(self, path: Path) -> Path | None:
        """Where the copy has this file as it was copied, unless the code has changed it there."""
        if (aside := self._aside(path)).is_file():
            return aside
        copy = self.of(path)
        return copy if copy in self.copied and _stamp(copy) == self.copied[copy] else None

    def attach_new_images(self, cells: Iterable[Any], folder: Path) -> None:
        """Keep in a notebook the images that it wrote and its Markdown shows, as the copy goes."""
        for cell in (cell for cell in cells if cell.cell_type == "markdown"):
            for name in map(unquote, _IMAGE.findall(cell.source)):
                if self.has_written(folder / name):
                    image = base64.b64encode(self.of(folder / name).read_bytes()).decode()
                    cell.setdefault("attachments", {})[name] = {guess_type(name)[0]: image}

    def remove(self, path: Path) -> None:
        """Take a file out of the code's sight, and leave a folder for it to be made in."""
        folder = self.of(path).parent
        if not folder.resolve().is_relative_to(self.root):
            raise InputError(f"{path} is to be made afresh, so it cannot be under `read_only`")
        original = _real(path.parent) / path.name
        if earlier := self.as_it_was(original):
            self._aside(original).parent.mkdir(parents=True, exist_ok=True)
            earlier.replace(self._aside(original))
        folder.mkdir(parents=True, exist_ok=True)
        self.of(path).unlink(missing_ok=True)

    def _aside(self, path: Path) -> Path:
        return self.root.with_name("aside") / path.relative_to(path.anchor)


@contextmanager
def working_copy(
    kinds: dict[Path, Kind], source: WorkingCopy | None = None
) -> Iterator[WorkingCopy]:
    """Copy what `survey` found: from the originals, or as it is in the copy `source`."""
    with TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as scratch:
        uses = source.uses if source else Uses()
        copy = WorkingCopy(Path(scratch).resolve() / "copy", kinds, {}, uses)
        for path, kind in sorted(kinds.items()):
            if any(kinds.get(parent) in ("link", "shared") for parent in path.parents):
                continue  # it is reached through the link
            (target := copy.of(path)).parent.mkdir(parents=True, exist_ok=True)
            if kind == "folder":
                target.mkdir(exist_ok=True)
            elif kind == "file":
                with suppress(FileNotFoundError):  # an editor's scratch file may be gone by now
                    # With its time, by which make decides.
                    shutil.copy2(source.of(path) if source else path, target)
                    copy.copied |= stamps([target])
            else:
                target.symlink_to(path if kind == "shared" else copy.of(_real(path)))
        yield copy


def survey(paths: Iterable[Path], read_only: Collection[Path]) -> dict[Path, Kind]:
    """What each path is in the copy. Nothing is copied until all is known to be within limits."""
    kinds: dict[Path, Kind] = {}
    sizes: Counter[Path] = Counter()
    total = 0
    copied = [path for path in paths if not any(map(path.is_relative_to, read_only))]
    for path, kind in walk([*copied, *read_only], read_only):
        kinds[path] = kind
        if kind == "file":
            total += (size := path.stat().st_size)
            sizes[path.parent] += max(size, MAX_BYTES // MAX_FILES)
        if len(kinds) > MAX_FILES or total > MAX_BYTES:
            raise InputError(
                f"The code runs in a copy of its folder, which is limited to {MAX_FILES:,} files"
                f" and {MAX_BYTES // 10**9} GB. List large files and folders that are only read"
                ' at the top of the claims file, as in `read_only = ["data"]`.'
                f" Much of it is in {max(sizes, key=sizes.__getitem__, default=path)}."
            )
    return kinds


def walk(paths: Iterable[Path], shared: Collection[Path] = ()) -> Iterator[tuple[Path, Kind]]:
    """These paths, all that their folders hold and all that their links lead to, each once.

    A tool's cache is passed over, unless it is one of `paths`.
    """
    seen = set()
    pending = [each for path in paths for each in (path, _real(path))]
    while pending:
        path = pending.pop()
        is_a_copy = path.name.startswith(_PREFIX)  # ours, or that of a check beside this one
        if path in seen or is_a_copy or not os.access(path, os.R_OK):
            continue
        seen.add(path)
        if path in shared or (path.is_dir() and _is_store(path)):
            yield path, "shared"
        elif path.is_symlink():
            yield path, "link"
            pending.append(_real(path))
        elif path.is_dir():
            yield path, "folder"
            with suppress(OSError):
                pending += filterfalse(_is_cache, path.iterdir())
        elif path.is_file():
            yield path, "file"


def files_in(folder: Path) -> Iterator[Path]:
    """The files below a folder that is listed as an input, but for those in a tool's cache."""
    for path in sorted(folder.iterdir()):
        if path.is_file():
            yield path
        elif path.is_dir() and not (path.is_symlink() or _is_cache(path)):
            yield from files_in(path)


def stamps(paths: Iterable[Path]) -> dict[Path, Stamp]:
    """The stamps of those that exist."""
    return {path: stamp for path in paths if (stamp := _stamp(path))}


def _stamp(path: Path) -> Stamp | None:
    """What changes when a file is written, even if its size stays and its date is set back."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _mark_unread(paths: Iterable[Path]) -> None:
    """Linux and macOS record only the first access since the last write, so the time goes back."""
    for path in paths:
        os.utime(path, ns=(0, path.stat().st_mtime_ns))


def _may_be_read(path: Path) -> bool:
    """Whether it was read since `_mark_unread`, or is gone, so that we cannot tell."""
    try:
        return path.stat().st_atime_ns != 0
    except OSError:
        return True


def _records_reading(folder: Path) -> bool:
    """Whether the folder's file system keeps access times. One mounted with noatime does not."""
    (probe := folder / "probe").write_text("x")
    _mark_unread([probe])
    probe.read_text()
    return _may_be_read(probe)


def code_in(paths: Iterable[Path]) -> Iterator[str]:
    """The text of the scripts and settings among them."""
    for path in filter(os.path.isfile, paths):
        if _CODE.fullmatch(path.suffix) and path.stat().st_size < _LARGEST_CODE:
            yield path.read_text("latin-1")


def mentioned_above(code: str, folder: Path) -> list[Path]:
    """What code in `folder` names outside it, as ../data or join("..", "data")."""
    return [
        Path(os.path.normpath(folder.joinpath(*[".."] * steps.count(".."), name)))
        for steps, name in _UPWARDS.findall(code)
    ]


def _is_cache(path: Path) -> bool:
    """knitr keeps a file `__packages` in its cache, which for NAME.Rmd is NAME_cache by default."""
    name, is_named_so = re.subn("_cache$", "", str(path))
    signs = [f"{path}/__packages", *([f"{name}.Rmd", f"{name}.qmd"] if is_named_so else [])]
    return path.name in _CACHES or any(map(os.path.lexists, signs))


def _is_store(folder: Path) -> bool:
    """Whether the folder is an environment or another large store, which is linked."""
    holds = (os.path.lexists(folder / name) for name in _ENVIRONMENTS)
    return any(map(folder.match, _STORES)) or any(holds)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
