"""Which columns of a list say where to search, and with which of the gazetteer's they pair."""

from collections.abc import Sequence

from matchgauge.errors import InputError, Questions, option
from matchgauge.placenames.inputs.areas import AREAS, STATES, area_role, countries_in, kinds_of_area
from matchgauge.placenames.inputs.gazetteers import Gazetteer
from matchgauge.placenames.inputs.names import Citations
from matchgauge.tables.table import plain

_AREAS, _COUNTRY, _WORLD = ((word, word) for word in ("areas", "country", "world"))


class Scope(dict[str, str]):
    """For each parent column of the names that is searched, the gazetteer's column."""

    is_named = False  # the user paired the columns, so they are meant to be written alike
    binding: Sequence[str] = ()  # the areas that a link must respect, whether searched or not


def named_parents(scope: str | Sequence[str]) -> dict[str, str]:
    """The columns that a scope names: "state", "state=admin1", or several with commas between."""
    return {
        ours: theirs
        for ours, theirs in _pairs(scope)
        if (ours, theirs) not in (_AREAS, _COUNTRY, _WORLD)
    }


def resolve_scope(scope: str | Sequence[str], names: Citations, gazetteer: Gazetteer) -> Scope:
    """The parent columns to search within. The country is always one, if both sides have it."""
    if _WORLD in _pairs(scope):
        if len(_pairs(scope)) > 1:
            raise InputError(
                f"{option('scope', 'world')} searches everywhere, so it takes no columns."
            )
        return Scope()
    found = Scope(_searched(scope, names, gazetteer))
    found.is_named = bool(named_parents(scope))
    takes_all = found.is_named or _AREAS in _pairs(scope)
    found.binding = [area for area in names.areas if takes_all or area == "country"]
    return found


def _searched(scope: str | Sequence[str], names: Citations, gazetteer: Gazetteer) -> dict[str, str]:
    """The columns that the scope names, or else the widest area of both sides and the state."""
    available = gazetteer.parent_columns
    shared = [area for area in AREAS if area in names.areas and area in available]
    named = {
        area_role(ours, names.areas): area_role(theirs, available)
        for ours, theirs in named_parents(scope).items()
    }
    if not named:
        widest = {area: area for area in shared[:1]}
        # Without a country, a region such as North could be anywhere.
        states = [
            a for a in STATES if a in names.areas and (a != "region" or "country" in names.areas)
        ]
        if _AREAS not in _pairs(scope) or not states or not gazetteer.state_column:
            return widest
        state = next((area for area in states if area in shared), states[0])
        return widest | {state: state if state in shared else gazetteer.state_column}
    for ours, theirs in named.items():
        if ours not in names.areas:
            raise InputError(f"{option('scope')} names {ours!r}, which is not a parent area.")
        if theirs not in available:
            raise InputError(
                f"{gazetteer.name} has no column {theirs!r} to search within; it has"
                f" {', '.join(map(repr, available)) or 'no parent columns'}.\n"
                f"Pair your column with one of those, as in {option('scope', 'state=admin1')}."
            )
    country = {"country": "country"} if "country" in shared else {}
    return country | named


def _pairs(scope: str | Sequence[str]) -> list[tuple[str, str]]:
    """Each term of a scope as (our column, theirs). A term without "=" stands for both."""
    terms = scope.split(",") if isinstance(scope, str) else scope
    sides = [term.split("=", 1) for term in terms if term.strip()]
    return [(plain(side[0]), plain(side[-1])) for side in sides]


def ask_about_other_areas(
    scope: str | Sequence[str], names: Citations, gazetteer: Gazetteer, country: str | None
) -> None:
    """Ask about a column that has no role, but is full of the countries or states that are lacking.

    `country` is the option of that name. It and the scope can say that no such column is wanted.
    """
    lacking = set()
    if country is None and "country" not in names.areas and _WORLD not in _pairs(scope):
        lacking.add("country")
    if _pairs(scope) == [_AREAS] and names.areas.keys().isdisjoint([*STATES, "parent_name"]):
        lacking.add("state")
    if not gazetteer.state_column:
        lacking &= {"country"}.intersection(gazetteer.parent_columns)
    if not lacking or not names.other_columns:
        return
    keys = names.areas["country"].unique().to_pylist() if "country" in names.areas else []
    lands = countries_in(";".join(keys))
    columns = names.table.to_arrow(names.other_columns).columns
    with Questions() as questions:
        for column, cells in zip(names.other_columns, columns, strict=True):
            answers = {
                "country": (option("country", column.name), option("country", "none")),
                "state": (
                    option("scope", f"{column.name}={gazetteer.state_column}"),
                    option("scope", "country"),
                ),
            }
            if kinds := sorted(lacking & kinds_of_area(cells, lands)):
                uses = ", ".join(f"{answers[kind][0]} if it is the {kind}" for kind in kinds)
                questions.add(
                    InputError(
                        f"{names.table.where(column)} is full of known areas, and may say where "
                        f"each place lies.\nGive {uses}, or "
                        f"{' '.join(answers[kind][1] for kind in kinds)} to leave it aside."
                    )
                )
