"""A report as one bundle of files: its page, and a folder with all that backs it.

The folder may also hold the user's own files, which are never touched. To tell them from ours, each
report leaves a list of what it wrote there.
"""

import json
import os
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from matchgauge.errors import InputError
from matchgauge.reports.rebuilding import rebuild_files
from matchgauge.tables.writing import check_destination, check_page, write_files

_LIST_OF_OURS = ".matchgauge-files"
_OUR_FOOTER = b'<footer id="provenance">'  # every version's page has it


class Bundle:
    """Gathers a report's `files`, and writes all of them or none. None goes over one of `inputs`.

    Making a bundle writes nothing. It refuses a place that could not be written, so make it before
    the work starts. The folder is by default NAME_files, beside NAME.html.
    """

    def __init__(
        self, page: str | Path, inputs: Iterable[str | Path], folder: Path | None = None
    ) -> None:
        check_page(page)
        self.page = Path(page).parent.resolve() / Path(page).name
        self.folder = (folder or self.page.with_name(f"{self.page.stem}_files")).resolve()
        self.inputs = list(map(Path, inputs))
        self.files: dict[Path, bytes | Path] = {}  # each with its content, or the file to copy
        self.script = self.folder / "rebuild.py"
        if self._foreign([self.script, self.folder / "requirements.txt"]):
            self.script = self.folder / "matchgauge-rebuild" / "rebuild.py"
        self.check(self.page, self.script)
        if self.page.is_file() and (old := self.page.read_bytes()) and _OUR_FOOTER not in old:
            raise InputError(f"{page} is not an earlier report; give the report another name.")

    def check(self, *paths: Path) -> None:
        """Refuse to replace an input, or a file in the folder that an earlier run did not write."""
        for path in paths:
            check_destination(path, self.inputs)
        if foreign := self._foreign(paths):
            raise InputError(f"{foreign[0]} is not from an earlier run; write to another folder.")

    def from_page(self, path: Path) -> str:
        """The way from the page to one of its files."""
        return Path(os.path.relpath(path, self.page.parent)).as_posix()

    def add_rebuilding(
        self, call: Sequence[str], modules: Collection[str] = (), pythons: Mapping[str, str] = {}
    ) -> str:
        """Add the files of `rebuild_files`. Returns what to type beside the page to run them."""
        self.files |= rebuild_files(self.script, call, modules, pythons)
        return shlex.join(["python", self.from_page(self.script)])

    def write(self, leftovers: Iterable[Path] = ()) -> None:
        """Write the files, and remove the `leftovers` and what else an earlier run wrote."""
        self.check(*self.files)
        stale = {*self._written_before(), *leftovers} - set(self.files)
        inside = (path for path in self.files if path.is_relative_to(self.folder))
        names = json.dumps([path.relative_to(self.folder).as_posix() for path in inside])
        write_files(self.files | {self.folder / _LIST_OF_OURS: names.encode()}, self.inputs)
        for path in filter(Path.is_file, stale):
            if not any(map(path.samefile, filter(Path.exists, self.inputs))):
                path.unlink()

    def _foreign(self, paths: Iterable[Path]) -> list[Path]:
        others = filter(os.path.lexists, {*paths} - self._written_before())
        return sorted(path for path in others if path.is_relative_to(self.folder))

    def _written_before(self) -> set[Path]:
        try:
            names = json.loads((self.folder / _LIST_OF_OURS).read_bytes())
            paths = {self.folder / name for name in names}
        except (OSError, ValueError, TypeError):
            return set()
        # The folder may have come from someone else, so its list cannot point outside it.
        return {path for path in paths if path.resolve().is_relative_to(self.folder)}
