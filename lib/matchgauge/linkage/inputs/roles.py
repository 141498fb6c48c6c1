"""Which column plays which role, in tables of pairs and of records. Where two could, we ask."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import chain

import narwhals as nw

from matchgauge.errors import InputError, option, together
from matchgauge.formulas import ThresholdRule
from matchgauge.tables.engines import Engine, Frame, has_rows, row_count
from matchgauge.tables.ids import NO, YES, select_ids
from matchgauge.tables.table import Column, Header, plain

NONE = "none"  # given for a role, it says that no column has it
RECORD_IDS = ("unique_id", "rec_id", "id", "z_zid")
SOURCES = ("source_dataset", "z_zsource", "z_source")
LIKE_SOURCES = ("source", "dataset")  # these also mean other things, so they are asked about
TRUE_LABELS = ("entity", "cluster_id", "cluster")
PREDICTED_LABELS = ("cluster_id", "z_cluster", "cluster", "entity")
SPLINK_SCORES = ("match_weight", "match_probability")  # one score on two scales
SCORES = (*SPLINK_SCORES, "score", "posterior", "mpost", "weights")
DECISIONS = (
    *("decision", "prediction", "predicted", "z_prediction", "selected", "accepted", "verdict"),
    *("is_match", "match", "matched", "is_link", "link", "linked", "is_duplicate", "duplicate"),
)
_DISTANCE = re.compile(r"dist(ance)?s?(?![a-z])")
# How a pair's two records are told apart by Splink, recordlinkage, Magellan, R and pandas.
_SIDES = (
    *(("{}_l", "{}_r"), ("{}_1", "{}_2"), ("{}1", "{}2"), ("{}_left", "{}_right")),
    *(("ltable_{}", "rtable_{}"), ("ltable.{}", "rtable.{}"), ("l_{}", "r_{}")),
    *(("left_{}", "right_{}"), ("{}.x", "{}.y")),
)
# The ids of reclin2, fastLink, Zingg and an unnamed pandas MultiIndex.
_PAIR_IDS = (
    *((".x", ".y"), ("inds.a", "inds.b"), ("z_zid", "z_z_zid")),
    *(("level_0", "level_1"), ("left", "right")),
)
BOOKKEEPING = ("match_key", "_id", "unnamed:_0", "index", "_index_level_0_", "...1")  # row numbers
_COLUMNS_OFFERED = 3
_VERDICTS = ("score", "distance", "decision")
_REMEDIES = {
    "answers": "{decision} if it says which pairs were accepted",
    "numbers": "{score} if a higher value is a better match, {distance} if a lower one is",
}


@dataclass(frozen=True, kw_only=True)
class GivenColumns:
    """The columns that the user named. The others are found by their usual names."""

    id: str | None = None
    left: str | None = None
    right: str | None = None
    true_left: str | None = None
    true_right: str | None = None
    score: str | None = None
    distance: str | None = None
    decision: str | None = None
    label: str | None = None
    source: str | None = None
    entity: str | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        for left, right in (("left", "right"), ("true_left", "true_right")):
            if (getattr(self, left) is None) != (getattr(self, right) is None):
                raise InputError(f"Name both id columns, with {option(left)} and {option(right)}.")
        if len({self.score, self.distance} - {None, NONE}) > 1:
            raise InputError(f"Give {option('score')} or {option('distance')}, not both.")

    def names(self) -> list[str | None]:
        """The names by which a header of pairs or records is known, for `Reading.looking_for`."""
        stems = [*RECORD_IDS, self.id] if self.id else RECORD_IDS
        paired = [side.format(stem) for stem in stems for both in _SIDES for side in both]
        usual = [*RECORD_IDS, *paired, *chain(*_PAIR_IDS), *PREDICTED_LABELS, *SCORES]
        return [*usual, *(name for name in astuple(self) if name != NONE)]


def sides(table: Header, stem: str) -> tuple[Column, Column] | None:
    """The two columns that hold a field of each record, such as id_l and id_r."""
    return _first_pair(table, [(left.format(stem), right.format(stem)) for left, right in _SIDES])


def _first_pair(table: Header, names: Sequence[tuple[str, str]]) -> tuple[Column, Column] | None:
    for one, other in names:
        if table.fitting([one]) and (right := table.find([other])) and (left := table.find([one])):
            return left, right
    return None


def is_named(name: str, pairs: Sequence[Header], records: Sequence[Header]) -> bool:
    """Whether any of these tables of pairs and of records has a field of this name."""
    return any(sides(t, name) for t in pairs) or any(t.named(name) for t in records)


def check_source(pairs: Sequence[Header], records: Sequence[Header], given: GivenColumns) -> None:
    """Refuse a source column that was named, and that none of the tables has."""
    if given.source is not None and not is_named(given.source, pairs, records):
        raise [*pairs, *records][-1].lacks(f"source column ({given.source})", option("source"))


def id_names(
    engine: Engine, pairs: Sequence[Header], records: Sequence[Header], given: GivenColumns
) -> list[str]:
    """The names that a record id may have, the one that all the tables share first."""
    if given.id is not None:
        if not is_named(given.id, pairs, records):
            raise [*records, *pairs][0].lacks(f"record id column ({given.id})", option("id"))
        return [given.id, *RECORD_IDS]
    if given.left is not None:  # patient_l suggests that the records have a column patient
        patterns = (re.escape(left).replace(r"\{\}", "(.+)") for left, _ in _SIDES)
        stems = (re.fullmatch(pattern, str(given.left)) for pattern in patterns)
        return [
            *(stem[1] for stem in stems if stem),
            *id_names(engine, [], records, GivenColumns()),
        ]
    # Each table with its id columns. Where all share two names, those must pair the records alike.
    fitting = [
        *((t, {s: both[0] for s in RECORD_IDS if (both := sides(t, s))}) for t in pairs),
        *((t, {s: column for s in RECORD_IDS if (column := t.find([s]))}) for t in records),
    ]
    shared = [stem for stem in RECORD_IDS if all(stem in found for _, found in fitting)]
    for table, found in fitting:
        if not shared and len(found) > 1:
            raise _ask_which_id(table.name, list(found))
    for rival in shared[1:] if len(fitting) > 1 else ():
        *others, last = (
            select_ids(engine, table, {"id": found[shared[0]], "rival": found[rival]}).drop_nulls()
            for table, found in fitting
        )
        for frame in others:
            common = frame.join(last, on="id", how="semi")
            if has_rows(engine, common.join(last, on=["id", "rival"], how="anti")):
                names = " and ".join(table.name for table, _ in fitting)
                raise _ask_which_id(f"{names} do not agree", [shared[0], rival])
    return [*shared[:1], *RECORD_IDS]


def _ask_which_id(place: str, stems: Sequence[str]) -> InputError:
    return InputError(
        f"{place}: {' and '.join(map(repr, stems))} could each be the record id. Give "
        f"{' or '.join(option('id', stem) for stem in stems)}."
    )


def usual_pair_ids(table: Header, stems: Sequence[str]) -> tuple[Column, Column] | None:
    """A pair's two ids, if they have the names that some linkage library gives them."""
    for stem in stems:
        if found := sides(table, stem):
            return found
    if len(table.columns) > 2 and not any(column.header for column in table.columns[:2]):
        return table.columns[0], table.columns[1]  # an unnamed MultiIndex, saved
    return _first_pair(table, _PAIR_IDS)


def pair_ids(table: Header, stems: Sequence[str], given: GivenColumns) -> tuple[Column, Column]:
    """The two ids of a system's pairs: as the user named them, or else by their usual names."""
    if given.left is not None:
        left, right = together(
            lambda: table.role("left id", given=given.left, keyword="left"),
            lambda: table.role("right id", given=given.right, keyword="right"),
        )
        return left, right
    if found := usual_pair_ids(table, stems):
        return found
    options = f"{option('left')} and {option('right')}"
    raise table.lacks("pair of id columns (such as id_l and id_r)", options)


def pair_keys(table: Header, ids: tuple[Column, Column], given: GivenColumns) -> dict[str, Column]:
    """`left_id` and `right_id`, and their sources if the table has them."""
    keys = {"left_id": ids[0], "right_id": ids[1]}
    for stem in filter(None, (given.source, *SOURCES)):
        if sources := sides(table, stem):
            return keys | {"left_source": sources[0], "right_source": sources[1]}
    return keys


def for_system(given: GivenColumns, table: Header, systems: Sequence[Header]) -> GivenColumns:
    """Without the score, distance or decision that was named for another system's table."""
    elsewhere = {
        role: None
        for role in _VERDICTS
        if (name := getattr(given, role))
        and not table.fitting([str(name)])
        and any(system.fitting([str(name)]) for system in systems)
    }
    return replace(given, **elsewhere)


def pair_columns(
    engine: Engine, table: Header, stems: Sequence[str], given: GivenColumns, rule: ThresholdRule
) -> dict[str, Column]:
    """All the columns of a system's pairs, by role."""
    keys = pair_keys(table, pair_ids(table, stems, given), given)
    return keys | verdict_columns(engine, table, list(keys.values()), given, rule)


def verdict_columns(
    engine: Engine, table: Header, keys: Sequence[Column], given: GivenColumns, rule: ThresholdRule
) -> dict[str, Column]:
    """What says whether a pair is a match: a `score` or a `distance`, and a `decision`."""
    asked = {role: getattr(given, role) for role in _VERDICTS}
    if given.score in (given.distance, given.decision):  # these say what kind of score it is
        del asked["score"]
    found = {
        role: table.role(role, given=name)
        for role, name in asked.items()
        if name not in (None, NONE)
    }
    if "score" in found and not given.distance and _DISTANCE.search(plain(found["score"].header)):
        raise InputError(
            f"{table.where(found['score'])} is named like a distance.\nGive "
            f"{option('distance', found['score'].name)} if a lower value is a better match, "
            f"or {option('distance', NONE)} if a higher one is."
        )
    is_ranked = "score" in found or "distance" in found
    if not is_ranked and not given.score and ("decision" not in found or rule.needs_scores):
        if score := _usual_score(table, rule):
            found["score"], is_ranked = score, True
            if not given.decision:
                _refuse_unused_decision(engine, table, score, keys)
        elif not given.decision:
            _refuse_unused_verdicts(engine, table, keys)
    if rule.needs_scores and not is_ranked:
        if given.score == NONE:
            raise InputError(f"A threshold needs a score; leave out {option('score', NONE)}.")
        raise table.lacks("score column, which a threshold needs", option("score"))
    return found


def _usual_score(table: Header, rule: ThresholdRule) -> Column | None:
    """Splink's two scales are one score, unless a threshold could be meant for either."""
    fitting = table.fitting(SCORES)
    if [plain(column.header) for column in fitting[:2]] == [*SPLINK_SCORES]:
        if 0 < (rule.threshold or 0) < 1:
            raise InputError(
                f"{table.name} has both {' and '.join(SPLINK_SCORES)}, and the threshold "
                f"{rule.threshold:g} could be either. Give "
                f"{' or '.join(option('score', name) for name in SPLINK_SCORES)}."
            )
        del fitting[1]
    return table.role("score", among=fitting) if fitting else None


def _refuse_unused_decision(
    engine: Engine, table: Header, score: Column, keys: Sequence[Column]
) -> None:
    for column in _could_deny(engine, table, table.fitting(DECISIONS), keys):
        raise InputError(
            f"{table.name} has the score {score.name!r}, and {column.name!r} may hold decisions.\n"
            f"Give {option('decision', column.name)} to measure those, or "
            f"{option('score', score.name)} to measure the score."
        )


def _refuse_unused_verdicts(engine: Engine, table: Header, keys: Sequence[Column]) -> None:
    """Without a score every pair is a match, so ask about any column that could say otherwise."""
    others = _could_deny(engine, table, _other_columns(table, keys), keys)
    remedies = [
        _REMEDIES[holds].format(**{role: option(role, column.name) for role in _VERDICTS})
        for column, holds in [*others.items()][:_COLUMNS_OFFERED]
        if holds != "text"
    ]
    if others:
        remedies = remedies or [f"{option('decision')} a column in which decisions are 1 and 0"]
        raise InputError(
            f"{table.name} has no score of a usual name, but {_listed(others)} could say which "
            f"pairs match.\nGive {'; '.join(remedies)}; or {option('score', NONE)} if every pair "
            "is a predicted match."
        )


def label_column(
    engine: Engine, table: Header, keys: Sequence[Column], given: GivenColumns
) -> Column | None:
    """What tells the true pairs from the other rows of their table, if anything does."""
    if given.label is not None:
        return None if given.label == NONE else table.role("label", given=given.label)
    others = _could_deny(engine, table, _other_columns(table, keys), keys)
    if not others:
        return None
    labels = [
        option("label", column.name) for column, holds in others.items() if holds == "answers"
    ]
    remedy = (
        f"Give {option('label', NONE)} only if every row is a true pair. A column for "
        f"{option('label')} must hold 1 and 0, or yes and no."
    )
    if labels:
        remedy = (
            "A sample of checked pairs is no truth: each match outside it would count as false. "
            f"Give one as {option('labels')} for an estimate instead.\n"
            f"Only if the file has every match among the records, give {' or '.join(labels)} to "
            f"take the rows that say yes, or {option('label', NONE)} if every row is a match."
        )
    raise InputError(
        f"{table.name}: {_listed(others)} could mark some pairs as non-matches. {remedy}"
    )


def _listed(columns: Iterable[Column]) -> str:
    names = [repr(column.name) for column in columns]
    if len(names) > 10:
        names[10:] = ["..."]
    return ", ".join(names)


def _other_columns(table: Header, keys: Sequence[Column]) -> list[Column]:
    """Those that speak of the pair, and so not a saved index or a field of each record."""
    fields = {
        column
        for left, _ in _SIDES
        if not left.endswith("1")  # coder_1 and coder_2 may well speak of the pair
        for named in table.named_columns
        if (stem := re.fullmatch(left.replace(".", r"\.").format("(.+)"), plain(named.header)))
        for column in sides(table, stem[1]) or ()
    }
    return [
        column
        for column in table.columns
        if column not in (*keys, *fields, *table.fitting(BOOKKEEPING))
        and (column.header or column.position)
    ]


def _could_deny(
    engine: Engine, table: Header, columns: Sequence[Column], keys: Sequence[Column]
) -> dict[Column, str]:
    """The columns that differ between rows or say no, and whether each holds answers or numbers.

    A copy of the ids, as pandas makes from an index, says nothing.
    """
    if not columns:
        return {}
    frame = engine.select(table, {}, carried={c.sql: c for c in (*columns, *keys[:2])})
    found = {}
    for column in columns:
        value = nw.col(column.sql).fill_null("")
        answer = value.str.to_lowercase()
        [(lowest, highest, is_yes_or_no, is_number, *is_copy)] = engine.rows(
            frame.select(
                lowest=answer.min(),
                highest=answer.max(),
                is_yes_or_no=answer.is_in(["", *YES, *NO]).all(),
                is_number=answer.str.contains(r"^[-+]?([\d.,]*(e[-+]?\d+)?|inf|nan?)$").all(),
                **{key.sql: (value == nw.col(key.sql).fill_null("")).all() for key in keys[:2]},
            )
        )
        says_no = lowest in NO or str(lowest).startswith(("0.", "-"))
        if (lowest != highest or says_no) and (is_yes_or_no or not any(is_copy)):
            found[column] = "answers" if is_yes_or_no else "numbers" if is_number else "text"
    return dict(sorted(found.items(), key=lambda item: item[1]))


def record_keys(table: Header, stems: Sequence[str], given: GivenColumns) -> dict[str, Column]:
    """The `id`, and the `source` if there is one, in a table of records."""
    named = None if given.id is None else table.named(given.id)
    keys = {"id": named or table.find(stems) or table.role("record id", stems, keyword="id")}
    if source := table.find(SOURCES) if given.source is None else table.named(given.source):
        keys["source"] = source
    return keys


def refuse_pairs_as_truth(table: Header, given: GivenColumns) -> None:
    """A table with the two ids of a pair, and no id of a record, was given to the wrong option."""
    if (
        given.id is None
        and not table.fitting(RECORD_IDS)
        and any(sides(table, s) for s in RECORD_IDS)
    ):
        raise InputError(
            f"{table.name} lists pairs, but {option('truth')} takes each record with its entity. "
            f"If it has every match, give it as {option('true_pairs')}."
        )


def entity_column(
    engine: Engine, table: Header, given: str | None, remedy: str | None = None
) -> Column:
    """The true labels. Splink's clusters have theirs in cluster_id, and often a truth beside it."""
    return _label_of_records(engine, table, "entity", TRUE_LABELS, given, remedy, TRUE_LABELS[1:])


def cluster_column(engine: Engine, table: Header, given: str | None, entity: str) -> Column:
    """The predicted labels. One with the header of the truth's `entity` may be a copy of it."""
    return _label_of_records(engine, table, "cluster", PREDICTED_LABELS, given, None, [entity])


def _label_of_records(
    engine: Engine,
    table: Header,
    role: str,
    usual: Sequence[str],
    given: str | None,
    remedy: str | None,
    doubtful: Sequence[str],
) -> Column:
    """The first usual name counts. If it is `doubtful`, the others must group the records alike."""

    def first(fitting: Sequence[Column]) -> Column | None:
        column = table.find(usual)
        if column not in table.fitting(doubtful):
            return column
        is_agreed = all(_group_alike(engine, table, fitting[0], rival) for rival in fitting[1:])
        return column if is_agreed else None

    column = table.role(role, usual, given, remedy=remedy, choose=first)
    _refuse_labelled_pairs(engine, table, column)
    return column


def _refuse_labelled_pairs(engine: Engine, table: Header, label: Column) -> None:
    """In Zingg's training data a z_cluster is a pair that was shown, whatever the answer was."""
    if plain(label.header) != "z_cluster" or not (answer := table.find(["z_isMatch"])):
        return
    answers = engine.select(table, {}, carried={"answer": answer})
    if row_count(engine, answers.filter(~nw.col("answer").str.to_lowercase().is_in(YES))):
        raise InputError(
            f"{table.name} holds Zingg's training labels: each {label.name!r} is a pair that was "
            f"shown, and {answer.name!r} says that some are no match.\nList each record once, "
            "with a column named entity in which only matching records share a value, and use "
            "that column."
        )


def _group_alike(engine: Engine, table: Header, one: Column, other: Column) -> bool:
    """Whether two columns of labels put the same records together."""
    labels: Frame = engine.select(table, {"one": one, "other": other})
    columns = (["one"], ["other"], ["one", "other"])
    return len({row_count(engine, labels.select(names).unique()) for names in columns}) == 1
