"""Reading the numbers of hits that another matcher found."""

from collections.abc import Sequence

import numpy as np

from matchgauge.errors import InputError, option
from matchgauge.formulas import MOST_HITS, MOST_NAMES, Counts, Method, checked_histogram
from matchgauge.options import check_options
from matchgauge.placenames.estimates.estimate import HitCounts, SearchCounts
from matchgauge.placenames.inputs.columns import NONE
from matchgauge.tables.database import literal
from matchgauge.tables.reading import Source, read_table
from matchgauge.tables.settings import MARKERS, Markers, Reading
from matchgauge.tables.table import Column, Table

_IN_THOUSANDS = r"\d{1,3}([.,' ]\d{3})+"


def read_hits(
    source: Source,
    *,
    hits: str | None = None,
    count: str | None = None,
    total: bool | None = None,
    method: Method = "likelihood",
    encoding: str = "utf-8",
    missing: Markers = (),
    not_missing: Markers = (),
) -> HitCounts:
    """Read the results of any matcher, as `matchgauge completeness` does.

    Parameters
    ----------
    source : path or frame
        A row per name with its number of hits, or a histogram.
    hits : str, optional
        The column of hits, if it is not called so.
    count : str, optional
        In a histogram, the column that says how many names each row stands for, or else "none".
    total : bool, optional
        Whether a row that is the sum of all others is their total, and is left out.
    method : {"likelihood", "paper"}
    encoding, missing, not_missing
        As for `match_placenames`. A number of hits that is missing is refused.

    Returns
    -------
    HitCounts

    Examples
    --------
    >>> read_hits("data/examples/hit-histogram.csv", count="names").estimate.names
    386
    """
    check_options(locals())
    reading = Reading.of(encoding, missing, not_missing).looking_for(["hits", hits, count])
    table = read_table(source, reading, name="the table of hits")
    columns = {"hits": table.role("hits", ["hits"], hits)}
    if count is None:
        _refuse_possible_counts(table, [c for c in table.named_columns if c != columns["hits"]])
    elif count != NONE or table.named(count):
        columns["count"] = table.role("count", given=count)
    table.one_role_each(columns)
    for column, most in zip(columns.values(), (MOST_HITS, MOST_NAMES), strict=False):
        table.check_counts(column)
        within = f"{table.value(column)} IS NOT NULL AND {table.number(column)} <= {most}"
        table.check(column, within, f"a known count up to the limit of {most:,}")
    found = np.array([np.asarray(values, np.int64) for values in table.fetch({}, columns).columns])
    if not found.size:
        raise InputError(f"{table.name} has no rows. Give one for each name, with 0 for a miss.")
    found = _without_total(table, columns["hits"], found, total)
    histogram = checked_histogram(np.bincount(found[0], found[1] if "count" in columns else None))
    headers = {role: column.name for role, column in columns.items()}
    return HitCounts((SearchCounts(histogram),), method, headers)


def _refuse_possible_counts(table: Table, others: Sequence[Column]) -> None:
    """A column could be a count if it has numbers, and all of them are whole and from 0 up."""
    if not others:
        return
    tests = []
    for column in others:
        number = table.number(column)
        is_parted = f"regexp_full_match({column.text}, {literal(_IN_THOUSANDS)})"
        is_count = f"if({is_parted}, true, {number} >= 0 AND {number} % 1 = 0)"
        is_marker = f"list_contains([{', '.join(map(literal, MARKERS))}], {column.text})"
        tests.append(
            f"bool_and(if({table.value(column)} IS NULL OR {is_marker}, NULL, {is_count}))"
        )
    with table.rows() as rows:
        [verdicts] = rows.aggregate(", ".join(tests)).fetchall()
    if possible := [column for column, could in zip(others, verdicts, strict=True) if could]:
        answers = " or ".join(option("count", column.name) for column in possible)
        raise InputError(
            f"{table.where(possible[0])} could say how many names each row stands for.\nGive "
            f"{answers} for a histogram, or {option('count', NONE)} if each row is one name."
        )


def _without_total(table: Table, column: Column, found: Counts, total: bool | None) -> Counts:
    """`found` has a row of hits, and in a histogram one of counts. A total is half of each."""
    is_sum = (2 * found == found.sum(axis=1, keepdims=True)).all(axis=0)
    rows = np.flatnonzero(is_sum)
    if total and not len(rows):
        raise InputError(f"{table.name} has no row of totals; leave out {option('total', True)}.")
    if total is None and len(rows) == 1 and found[0].any():
        raise InputError(
            f"{table.place(column, int(rows[0]))}: this is the sum of the other rows.\nGive "
            f"{option('total', True)} if it is their total, or {option('total', False)} if it is "
            "a row like any other."
        )
    return np.delete(found, rows[-1], axis=1) if total else found
