"""Results in a file of any kind, also in a table that the code writes as LaTeX or Markdown."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from matchgauge.errors import InputError
from matchgauge.manuscripts.cells import labelled_cells
from matchgauge.manuscripts.reading import LATEX, MARKDOWN, open_manuscript
from matchgauge.running import result_files
from matchgauge.running.records import FORMAT, Record


def read_results(
    path: Path, name: str, values: Iterable[str], labels: Sequence[str]
) -> dict[str, Record]:
    """A typeset table is read as a manuscript's is. Its cells stay as printed, with any stars."""
    if path.suffix.lower() not in (*LATEX, *MARKDOWN):
        return result_files.read_results(path, name, values, labels)
    try:
        if len(tables := open_manuscript(path).tables) != 1:
            raise InputError(f"it has {len(tables)} tables")
        cells = labelled_cells(tables[0], labels=len(labels))
    except InputError as error:
        cause = re.split(r", so we cannot|\. It was read", str(error))[0]
        raise InputError(
            f"results in {path.name} must be one plain table, but {cause}. Have the code write"
            " them as CSV too, and name that file as `path`"
        ) from error
    printed = {(cell.row, " / ".join(cell.column) or "value"): cell.text for cell in cells}
    if len(printed) < len(cells):
        raise InputError(f"{path.name} has several rows with the same label")
    rows, columns = (tuple(dict.fromkeys(part)) for part in zip(*printed, strict=True))
    data = [[printed.get((row, column)) for column in columns] for row in rows]
    record = Record(
        format=FORMAT,
        name=name,
        kind="table",
        row_titles=("",) * len(rows[0]),
        rows=rows,
        columns=columns,
        data=data,
    )
    return {name: record}
