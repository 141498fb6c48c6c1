"""What the code used that a report's folder does not hold, so that its recipient would lack it.

Only declared inputs are handed on, since any other file may be private.
"""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path

from matchgauge.claims.files import Paper
from matchgauge.claims.runs import Runs
from matchgauge.running.working_copy import files_in

_FULL_PATH = re.compile(r"""["']((?:~?/|\w:)[^"'\n\0]+)["']""")


def unsent(paper: Paper, runs: Runs) -> list[str]:
    """Sentences that tell the sender what to add. There are none if nothing is lacking."""
    declared = {paper.file, *paper.manuscripts, *(p for run in runs.values() for p in run.files)}
    read = {path for run in runs.values() for path in run.uses.read}
    read |= {*map(paper.located, paper.read_only)}
    unsure = {path for run in runs.values() for path in run.uses.unsure} - read
    declared |= {path.resolve() for path in declared}
    # A folder counts only if nothing in it does: Python, for one, lists each that it imports from.
    known = declared | {folder for path in declared | read for folder in path.parents}

    def names(paths: Collection[Path]) -> str:
        lacking = _by_folder({path for path in paths if path.resolve() not in known}, declared)
        written = (Path(os.path.relpath(path, paper.file.parent)).as_posix() for path in lacking)
        return ", ".join(json.dumps(name, ensure_ascii=False) for name in sorted(written))

    # A full path leads past the working copy, so only the code's own text shows it.
    texts = {text for run in runs.values() for text in _FULL_PATH.findall(run.code)}
    full = [Path(text).name for text in texts if os.path.isfile(os.path.expanduser(text))]  # noqa: PTH111, PTH113
    sentences = {
        "The report cannot be rebuilt yet: the code reads files that are not sent with it. Add"
        " them to `inputs` of the notebook or results that read them: {}. If one is an output"
        " of an earlier run, have the code make it afresh instead.": names(read),
        "The code may also need {}. Add those that it does need to `inputs`; running rebuild.py"
        " shows whether any is lacking.": names(unsure),
        "The code names {} by a full path, which leads nowhere on another computer. Use a relative"
        " path, and add it to `inputs`.": ", ".join(sorted(full)),
    }
    return [sentence.format(paths) for sentence, paths in sentences.items() if paths]


def _by_folder(paths: set[Path], declared: set[Path]) -> set[Path]:
    """The paths, with a folder in place of its files where that would send no other file."""
    folders = {path.parent for path in paths} - {p for path in declared for p in path.parents}
    whole = {folder for folder in folders if paths.issuperset(files_in(folder))}
    return {path for path in paths | whole if whole.isdisjoint(path.parents)}
