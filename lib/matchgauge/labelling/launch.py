"""`review`, which loads the widget only when it is called, since anywidget is optional."""

import warnings
from collections.abc import Sequence
from typing import Any

from matchgauge.errors import InputError, option
from matchgauge.labelling.entities import EntitySheet
from matchgauge.labelling.labels import LabelSheet
from matchgauge.labelling.search import RecordSearch
from matchgauge.placenames.inputs.gazetteers import Gazetteer
from matchgauge.tables.reading import Source
from matchgauge.tables.settings import IdsAs, Markers
from matchgauge.tables.writing import AnyPath

_BY_HAND = "fill in the sheet in a spreadsheet"
_OWN = ("sheet", "fields", "records", "gazetteer")  # the other keywords are those of the search


def review(
    sheet: AnyPath,
    *,
    fields: str | Sequence[str] | None = None,
    records: RecordSearch | Source | None = None,
    pairs: Source | None = None,
    gazetteer: Gazetteer | Source | None = None,
    id: str | None = None,
    source: str | None = None,
    left: str | None = None,
    right: str | None = None,
    score: str | None = None,
    distance: str | None = None,
    memory: str | None = None,
    encoding: str | None = None,
    missing: Markers | None = None,
    not_missing: Markers | None = None,
    ids_as: IdsAs | None = None,
) -> Any:
    """Fill in a sheet in JupyterLab, one row at a time, starting at the first without an answer.

    A pair gets a yes or a no, a placename its place, and a drawn record the other records of its
    entity. Each answer is saved in the sheet at once, and nothing else in the file changes.

    Parameters
    ----------
    sheet : str, path or File
        A sheet from `sample_pairs`, `sample_records` or `sample_placenames`, or any table with a
        column `label`: as xlsx, as text such as CSV, perhaps gzipped, or as Parquet.
    fields : str or list of str, optional
        The columns to show, in this order. `name` stands for `name_l` and `name_r`, which are shown
        side by side. By default, those that could hold a score, a decision or a truth are left out.
    records : path, frame or RecordSearch, optional
        For a sheet of records: all the records that it was drawn from, to search for members.
    pairs : path or frame, optional
        With `records`, a linker's scored pairs, which help to order the candidates.
    gazetteer : Gazetteer, str, path or frame, optional
        For a sheet of placenames: the gazetteer that they were matched against, such as
        ``matches.gazetteer``, to search for a place that is not offered.
    id, source, left, right, score, distance, memory, encoding, missing, not_missing, ids_as
        With `records`, how to read those and the pairs, as for `RecordSearch`.

    Returns
    -------
    anywidget.AnyWidget
        It appears if it is the last line of a cell, or is given to `display`.

    Examples
    --------
    >>> import matchgauge as mg
    >>> mg.sample_pairs("pairs.csv", threshold=0.5, out="sheet.xlsx")  # doctest: +SKIP
    >>> mg.review("sheet.xlsx")  # doctest: +SKIP
    >>> mg.sample_records("records.csv", size=200, out="entities.xlsx")  # doctest: +SKIP
    >>> mg.review("entities.xlsx", records="records.csv", pairs="pairs.csv")  # doctest: +SKIP
    """
    given = {keyword: value for keyword, value in locals().items() if keyword not in _OWN}
    from IPython.core.getipython import get_ipython

    try:
        from matchgauge.labelling.widget import Review
    except ModuleNotFoundError as error:
        raise InputError(
            f"Reviewing needs {error.name}. Run `pip install anywidget`, which the extra "
            f"`lab` includes, and start JupyterLab again.\nOr {_BY_HAND}."
        ) from error
    if records is None:
        _refuse(given, f"goes with {option('records')}, for a sheet of records")
        widget = Review(LabelSheet(sheet, fields, gazetteer))
    else:
        _refuse({"gazetteer": gazetteer}, "is for a sheet of placenames")
        if isinstance(records, RecordSearch):
            _refuse(given | {"fields": fields}, "must be given to RecordSearch, as it is made")
        else:
            chosen = {keyword: value for keyword, value in given.items() if value is not None}
            records = RecordSearch(records, fields=fields, **chosen)
        widget = Review(EntitySheet(sheet, records))
    if not hasattr(get_ipython(), "kernel"):
        warnings.warn(
            f"mg.review shows only in Jupyter. Call it there, or {_BY_HAND}.", stacklevel=2
        )
    return widget


def _refuse(options: dict[str, Any], why: str) -> None:
    """Refuse those that were given, since they would have no effect."""
    for keyword, value in options.items():
        if value is not None:
            raise InputError(f"{option(keyword)} {why}.")
