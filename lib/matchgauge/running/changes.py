"""Which of an author's files changed while their code ran in a working copy.

The author may have edited them, or the code may have written to them by a full path. We cannot
tell which, so we never write to them. Each is named and left as it is, and its earlier version is
kept if the working copy still has it.
"""

from __future__ import annotations

import filecmp
import logging
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from matchgauge.errors import InputError
from matchgauge.running.processes import CodeError
from matchgauge.running.working_copy import (
    Stamp,
    WorkingCopy,
    stamps,
    survey,
    walk,
    working_copy,
)

# Each file that changed or vanished, and where its earlier version is kept, if we have one.
Changes = dict[Path, Path | None]
_OUTSIDE = "The code runs in a copy of its folder. List what it reads elsewhere under `inputs`."


@contextmanager
def watched_copy(
    paths: Collection[Path], read_only: Collection[Path], inputs: Collection[Path]
) -> Iterator[tuple[WorkingCopy, Changes]]:
    """Give a working copy of `paths`, and name the originals that change until the block ends.

    They are named however it ends, and are then in the mapping that comes with the copy. A change
    to one of the `inputs`, or to a file that the code may have read, is an error: what was computed
    may rest on the earlier version, and must not pass for fresh.
    """
    kinds = survey(paths, read_only)
    before = _present([*paths, *read_only])
    changes: Changes = {}
    with working_copy(kinds) as copy:
        try:
            yield copy, changes
        except CodeError as error:
            if error.lacks_a_file:  # the error keeps its type and what it carries
                error.args = (f"{error}\n{_OUTSIDE}",)
            raise
        finally:
            changes |= _name_changes(before, _present([*paths, *read_only]), copy)
    read = {path.resolve() for path in (*inputs, *copy.uses.read, *copy.uses.unsure)}
    unwatched = {path.resolve() for path in read_only}  # they are read outside the copy
    if used := [p for p in changes if p.resolve() in read or unwatched & {p, *p.parents}]:
        raise InputError(
            f"No verdict is given, since the code may have read {', '.join(map(str, used))} before"
            " it changed. If you edited it, check again. If the code writes it, have it do so by a"
            " relative path, and not under `read_only`."
        )


def _present(paths: Iterable[Path]) -> dict[Path, Stamp]:
    """The stamp of each file in `paths`. Environments and other stores are not looked into."""
    found = walk(Path(os.path.realpath(path)) for path in paths)  # each by one name
    return stamps(path for path, kind in found if kind in ("file", "link"))


def _name_changes(
    before: dict[Path, Stamp], after: dict[Path, Stamp], copy: WorkingCopy
) -> Changes:
    """Log each difference, and save the earlier versions from the copy before that is removed."""
    warn = logging.getLogger(__name__).warning
    for path in sorted(after.keys() - before.keys()):
        warn("%s appeared during the check, and is left as it is.", path)
    changes: Changes = {}
    folder = None
    for path in sorted(path for path in before if after.get(path) != before[path]):
        what = "changed during the check, and is left as it is"
        if path not in after:
            what = "vanished during the check"
        earlier = copy.as_it_was(path)
        if earlier is None:
            changes[path] = None
            warn("%s %s. We have no earlier version.", path, what)
        elif path not in after or not filecmp.cmp(earlier, path, shallow=False):
            folder = folder or Path(mkdtemp(prefix="matchgauge-earlier-"))
            kept = changes[path] = folder / path.relative_to(path.anchor)
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(earlier, kept)
            warn("%s %s. The earlier version is %s", path, what, kept)
    return changes
