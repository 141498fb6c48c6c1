"""The one rule for ids and labels, and the one for yes and no.

An id is its text without outer spaces. It is never silently a marker such as NA, a number that a
spreadsheet has rounded, or another spelling of a number that is in use. A label is the same
whether an accent is part of its letter or follows it; an id stays exactly as it was written.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from unicodedata import is_normalized

import narwhals as nw

from matchgauge.errors import InputError, Questions, option
from matchgauge.tables.engines import Engine, Frame, distinct, examples, has_rows
from matchgauge.tables.settings import MARKERS, Reading
from matchgauge.tables.table import SPACES, Column, Header

YES = ("1", "1.0", "yes", "y", "true", "t", "match", "link", "accept", "accepted", "same")
_NO = ("0", "0.0", "no", "n", "false", "f", "reject", "rejected", "distinct", "different")
NO = (*_NO, *(f"{no}{what}" for no in ("non", "non-", "non_", "no ") for what in ("match", "link")))
_EXPONENT = r"\d(\.\d+)?[eE]\+0?(0\d|10)"  # LibreOffice writes three digits
_IN_THOUSANDS = r"[1-9]\d{0,2}(,\d{3})+"
_PADDED = r"0\d+|-?\d+(\.0+|,0)"
_ROUNDED = r"\d([.,]\d+)?[eE]\+0?(1[1-9]|[2-9]\d)"  # as a spreadsheet saves 12 digits or more
_CELL_ERROR = r"#[^a-z\x00]+[!?]|#[^0-9]/[^0-9]|#NV"  # in any language, such as #BEZUG! and #N/D
_ODD = (_CELL_ERROR, _ROUNDED, _EXPONENT, _IN_THOUSANDS, _PADDED)  # none starts with a letter


def _is(value: nw.Expr, *patterns: str) -> nw.Expr:
    return value.str.contains(f"^({'|'.join(patterns)})$")


def as_number(name: str) -> nw.Expr:
    """007, 7.0 and 7e+00 as 7. Any other text stays as it is."""
    value = nw.col(name)
    has_exponent = _is(value, _EXPONENT)
    number = nw.when(has_exponent).then(value).cast(nw.Float64)
    others = nw.when(_is(value, _IN_THOUSANDS)).then(value.str.replace_all(",", ""))
    bare = nw.when(_is(value, _PADDED)).then(value.str.replace_all(r"^0+\B|[.,]0+$", ""))
    whole = nw.when(number == number.round()).then(number.cast(nw.Int64).cast(nw.String))
    return nw.coalesce(whole, others, bare, value).alias(name)


def select_ids(
    engine: Engine,
    table: Header,
    ids: Mapping[str, Column],
    score: Column | None = None,
    carried: Mapping[str, Column] | None = None,
    *,
    once: bool = False,
) -> Frame:
    """As `Engine.select`, with the `ids` as numbers if the user said that they are."""
    frame = engine.select(table, ids, score, carried, once=once)
    if engine.reading.ids_as != "numbers":
        return frame
    return engine.store(frame.with_columns(*map(as_number, ids)), "Reading ids as numbers")


def check_ids(engine: Engine, frame: Frame, name: str, place: str) -> bool:
    """Refuse markers and rounded numbers in a column. Say whether it has a number like 007."""
    value = nw.col(name)
    is_listed = value.is_in(engine.reading.unexplained)
    is_marker = is_listed | _is(value, _CELL_ERROR)
    if engine.reading.not_missing:
        is_marker &= ~value.is_in(engine.reading.not_missing)
    # Asked apart, each question can mostly be settled from a column's least and greatest text.
    odd = nw.concat([frame.filter(is_listed), frame.filter((value < ":") & _is(value, *_ODD))])
    if not has_rows(engine, odd):
        return False
    with Questions() as questions:
        found = distinct(odd.filter(is_marker).select(name))
        for (marker,) in examples(engine, found, len(MARKERS)):
            questions.add(engine.reading.ask_about(marker, place))
        for (number,) in examples(engine, odd.filter(_is(value, _ROUNDED)).select(name)):
            raise InputError(
                f"{place}: {number!r} is a long number that may have been rounded, as "
                "spreadsheets do. Save ids and labels as text."
            )
    return engine.reading.ids_as is None


def are_plain(texts: Iterable[str], reading: Reading) -> bool:
    """Whether the rule would leave all these ids as they are, and ask about none."""
    odd = [*map(re.escape, reading.unexplained), *_ODD]
    joined = "\0" + "\0".join(texts) + "\0"
    has_spaces = any(f"\0{space}" in joined or f"{space}\0" in joined for space in SPACES)
    is_odd = re.search(f"\0({'|'.join(odd)})\0", joined)
    return not has_spaces and not is_odd and is_normalized("NFC", joined)


def twins(frame: Frame, name: str, *within: str) -> Frame:
    """`one` and `other`: two spellings of a `number` in a column, for each value of `within`."""
    numbers = frame.select(*within, spelled=nw.col(name), number=as_number(name).alias("number"))
    spellings = numbers.group_by(*within, "number").agg(
        one=nw.col("spelled").min(), other=nw.col("spelled").max()
    )
    return spellings.filter(nw.col("one") != nw.col("other"))


def refuse_twins(engine: Engine, found: Frame, place: str) -> None:
    """Ask about the first of the `twins` that were found, if there are any."""
    for one, other in examples(engine, found.select("one", "other")):
        raise ask_about_twins(f"{place}: {one!r} and {other!r}")


def ask_about_twins(both: str) -> InputError:
    """The question about two spellings of a number. `both` says which they are, and where."""
    return InputError(
        f"{both} are one number, written differently.\nGive {option('ids_as', 'numbers')} if they "
        f"are the same, or {option('ids_as', 'text')} if they differ."
    )


def check_labels(engine: Engine, frame: Frame, name: str, place: str) -> None:
    """The whole rule for a column whose values are compared with each other, as labels are."""
    if check_ids(engine, frame, name, place):
        refuse_twins(engine, twins(frame, name), place)


def check_spellings(engine: Engine, columns: Sequence[Frame], place: str) -> None:
    """Ask about two spellings of a number in several `columns`, unless one of them has both.

    Each frame has the column `id`, perhaps after `source`.
    """
    within = columns[0].columns[:-1]
    unclear = twins(nw.concat(columns), "id", *within)
    for column in columns:
        unclear = unclear.join(twins(column, "id", *within), on=[*within, "number"], how="anti")
    refuse_twins(engine, unclear, place)


def check_unmatched(
    engine: Engine, unmatched: Frame, known: Frame, name: str, known_name: str
) -> None:
    """The whole rule for ids of the table `name` that were looked up and not found.

    An id that is found has passed the rule where it is listed, so large tables of pairs are not
    searched. `unmatched` has the column `id`, perhaps with `source`, and so have the `known`.
    """
    keys = unmatched.columns
    if check_ids(engine, nw.concat([unmatched, known.select(keys)]), "id", name):
        ours = unmatched.with_columns(as_number("id"), one=nw.col("id"))
        theirs = known.select(keys).with_columns(as_number("id"), other=nw.col("id"))
        found = ours.join(theirs, on=keys).filter(nw.col("one") != nw.col("other"))
        refuse_twins(engine, found, f"{name} and {known_name}")


def is_yes(engine: Engine, frame: Frame, name: str, place: str) -> nw.Expr:
    """A column of yes and no as true and false. Anything else in it is refused."""
    answer = nw.col(name).str.to_lowercase()
    unclear = frame.filter(answer.is_null() | ~answer.is_in(YES + NO)).select(name)
    for (value,) in examples(engine, unclear):
        found = "an empty value" if value is None else repr(value[:60])
        raise InputError(f"{place}: found {found}, not 1 or 0, yes or no, true or false.")
    return answer.is_in(YES)
