"""`review`, which loads the widget only when it is called, since anywidget is optional."""

import os
import warnings
from typing import Any

from matchgauge.errors import InputError

_BY_HAND = "fill in the label column in a spreadsheet: 1 for yes, 0 for no, ? for unsure"


def review(sheet: str | os.PathLike[str]) -> Any:
    """Label a sheet in JupyterLab, one row at a time, starting at the first unchecked row.

    Each answer is saved in the sheet at once, and nothing else in the file changes.

    Parameters
    ----------
    sheet : str, path or File
        An xlsx or CSV file with a column `label`. Columns named X_l and X_r are shown side by
        side, and others on their own. Scores and predictions are not shown. Where a row offers
        several places, choose one by its number.

    Returns
    -------
    anywidget.AnyWidget
        It appears if it is the last line of a cell, or is given to `display`.

    Examples
    --------
    >>> import matchgauge as mg
    >>> mg.sample_pairs("pairs.csv", threshold=0.5, out="sheet.xlsx")  # doctest: +SKIP
    >>> mg.review("sheet.xlsx")  # doctest: +SKIP
    """
    from IPython.core.getipython import get_ipython

    try:
        from matchgauge.labelling.widget import Review
    except ModuleNotFoundError as error:
        raise InputError(
            f"Reviewing needs {error.name}. Run `pip install anywidget`, which the extra "
            f"`lab` includes, and start JupyterLab again.\nOr {_BY_HAND}."
        ) from error
    widget = Review(sheet)
    if not hasattr(get_ipython(), "kernel"):
        warnings.warn(
            f"mg.review shows only in Jupyter. Call it there, or {_BY_HAND}.", stacklevel=2
        )
    return widget
