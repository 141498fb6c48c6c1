"""Run notebooks and store their outputs in place, as the reference for nbval."""

import sys
from pathlib import Path

from prose import pin_files

from matchgauge.running.notebooks import notebook_bytes, read_notebook
from matchgauge.running.runner import NotebookCall, NotebookRunner
from matchgauge.tables.writing import write_files

paths = [Path(argument) for argument in sys.argv[1:]]
calls = [NotebookCall(path.name, read_notebook(path), {}) for path in paths]
with NotebookRunner([path.parent for path in paths]) as runner:
    executed = runner.run(calls)
write_files(dict(zip(paths, map(notebook_bytes, executed), strict=True)))
sys.exit("\n".join(pin_files(paths)) or None)
