"""Sheets of placenames to check: a random sample, the riskiest matches, or the open names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from matchgauge.display.checking import place_in_words
from matchgauge.errors import InputError, option
from matchgauge.formulas import Seed
from matchgauge.options import check_options
from matchgauge.placenames.checking.curation import Curation
from matchgauge.placenames.checking.decisions import MOST_OFFERED, gazetteer_key, place_keys
from matchgauge.placenames.checking.rows import beside_own_columns
from matchgauge.placenames.estimates.truth import RADIUS_KM, distances
from matchgauge.placenames.indices import Indices, is_among_first
from matchgauge.placenames.matching import Matches
from matchgauge.placenames.searching.suggestions import near_places
from matchgauge.tables.reading import Source
from matchgauge.tables.sheets import PLACENAMES, several, size_and_generator, write_once
from matchgauge.tables.table import plain
from matchgauge.tables.writing import AnyPath

if TYPE_CHECKING:
    import pandas as pd

Pick = Literal["sample", "riskiest", "open", "not-found"]


def sample_placenames(
    matches: Matches,
    size: int = 100,
    rng: Seed = 1,
    *,
    labels: Source | None = None,
    pick: Pick = "sample",
    radius_km: float = RADIUS_KM,
    out: AnyPath | None = None,
) -> pd.DataFrame:
    """Draw a sheet of names to check, for `Matches.estimate` and `link_placenames`.

    Label a row 1 if its place is right, 0 if not, or ? if unsure. Of several places, give the
    number of the right one. To name any other place, write id: and its id.

    Parameters
    ----------
    matches : Matches
    size : int
        How many names to draw. There are fewer if no more are left.
    rng : int or Generator
        The same seed gives the same sheet. A later round keeps the seed of the first.
    labels : path, frame or list of these, optional
        The sheets of earlier rounds.
    pick : {"sample", "riskiest", "open", "not-found"}
        Unique matches at random, which measure precision; those most likely to be wrong; names
        with several places or none, the most often cited first; or only those with none.
    radius_km : float
        Matches further than this from their own coordinates are the riskiest.
    out : path, optional
        Where to write the sheet, as .xlsx or CSV. It is written once: run again, the call returns
        the sheet in that file, with its labels. A file that is not of this draw is refused.

    Returns
    -------
    pandas.DataFrame
        The list's columns, the match or the places to choose from, an empty `label`, and `draw`,
        which must stay with its row.

    Examples
    --------
    >>> import matchgauge as mg
    >>> matches = mg.match_placenames("data/examples/placenames.csv", "cities15000")
    >>> list(sample_placenames(matches, size=10).columns[4:])
    ['match_places', 'match_ids', 'match_lat', 'match_lon', 'match_rows', 'label', 'draw']

    To label it in a spreadsheet or with `review`, write it to a file:

    >>> sample_placenames(matches, out="sample.xlsx")  # doctest: +SKIP
    """
    check_options(locals())
    if pick != "sample" and rng != 1:
        raise InputError(f"{option('rng')} goes with {option('pick', 'sample')}, the random draw.")
    return draw_sheet(Curation(matches, labels, radius_km), size, rng, pick, out, several(labels))


def draw_sheet(
    work: Curation,
    size: int,
    rng: Seed,
    pick: Pick,
    out: AnyPath | None = None,
    inputs: Sequence[Source] = (),
) -> pd.DataFrame:
    """The sheet, which is written to `out` unless it is there already."""
    import pandas as pd

    size, rng = size_and_generator(size, rng)
    kind = "open" if pick == "not-found" else pick  # a part of the open names, on the same sheet
    gazetteer, near = work.matches.gazetteer, _near(work) if kind == "open" else {}
    names, seed, population = _picked(work, size, rng, pick, near)
    offered = _offered(work, names, near)
    texts = pd.DataFrame([dict(enumerate(places.values())) for places in offered])
    columns: dict[str, Any]
    if kind == "open":
        columns = {"match_status": work.how[names], "match_hits": work.matches.hits[names]}
        columns |= {f"match_{at + 1}": texts[at] for at in range(texts.shape[1])}
    else:
        places = gazetteer.describe(work.matched[names])
        columns = {"match_places": texts[0], "match_ids": places["id"].to_pandas()}
        columns |= {f"match_{axis}": places[axis].to_pandas() for axis in ("lat", "lon")}
        if pick == "riskiest":
            columns["match_reason"] = work.reasons(names)
    columns["match_rows"] = work.cited[names]  # one label decides them all
    start = kind, seed, population, gazetteer_key(gazetteer)
    draws = [
        PLACENAMES.draw.format(*start, work.keys[name], "|".join([*places, "end"]))
        for name, places in zip(names, offered, strict=True)
    ]
    labels = pd.Series([None] * len(names), dtype=object)  # which takes numbers and text alike
    sheet = _rows_of(work, names).assign(**columns, label=labels, draw=draws)
    return write_once(sheet, PLACENAMES, out, inputs, size, [draw[0] for _, draw, _ in work.drawn])


def _picked(
    work: Curation, size: int, rng: np.random.Generator, pick: Pick, near: dict[int, list[int]]
) -> tuple[Indices, str, str]:
    """The names, and of a sample its seed and what it is a fair sample of by itself."""
    kind, wanted, is_left = {
        "open": ("open", "name with several places or none", work.open),
        "not-found": ("open", "name without a place", work.are("not found")),
    }.get(pick, (pick, "unique match", work.unchecked))
    earlier = [each for each in work.drawn if each[1]["pick"] == kind]
    is_left[[name for name, _, is_labelled in earlier if not is_labelled]] = False
    seed, order = "", work.by_doubt(work.keys).tolist()
    if pick == "sample":
        fresh = str(rng.integers(2**32))
        seed = min((draw["seed"] for _, draw, _ in earlier), default=fresh)
        order.sort(key=work.lots(seed).__getitem__)
    elif kind == "open":
        cited, hits, order = work.cited, work.matches.hits, list(range(len(is_left)))
        order.sort(
            key=lambda n: (work.place[n] >= 0, not hits[n], n not in near, -cited[n], work.keys[n])
        )
    if not (names := [name for name in order if is_left[name]][:size]):
        raise InputError(f"No name is left for {option('pick', pick)}: no {wanted} awaits a sheet.")
    passed_over = {*order[: order.index(names[-1])]} - {*names}
    is_fair = pick == "sample" and passed_over <= {n for n, d, _ in earlier if work.is_fair(d)}
    return np.array(names), seed, work.population if is_fair else ""


def _near(work: Curation) -> dict[int, list[int]]:
    """The places with a near spelling, for each name that was not found and has any."""
    found = defaultdict(list)
    for query, row in zip(*near_places(work.matches), strict=True):
        found[query].append(row)
    queries = enumerate(work.matches.queries.query_of_name)
    return {name: found[query] for name, query in queries if query in found}


def _offered(work: Curation, names: Indices, near: dict[int, list[int]]) -> list[dict[str, str]]:
    """For each name its places in words, by their keys: the nearest or else the largest first."""
    gazetteer, suggested = work.matches.gazetteer, [(n, r) for n in names for r in near.get(n, ())]
    name, row = np.c_[work.matches.candidates(names), np.array(suggested, int).reshape(-1, 2).T]
    km, people = (
        distances(work.matches, name, row),
        np.asarray(gazetteer.cells("population", row), float),
    )
    order = np.lexsort([-people, km, name])
    order = order[is_among_first(name[order], MOST_OFFERED)]
    places, keys = gazetteer.describe(row[order]).to_pylist(), place_keys(gazetteer, row[order])
    offered: dict[int, dict[str, str]] = {each: {} for each in names}
    for at, place, key in zip(order, places, keys, strict=True):
        parts = [f"{place_in_words(place)} [{place['id']}]"]
        if people[at] > 0:
            parts.append(f"{people[at]:,.0f} people")
        if None not in (place["lat"], place["lon"]):
            parts.append(f"at {place['lat']:.3f}, {place['lon']:.3f}")
        if km[at] >= 0:
            parts.append(f"{km[at]:,.0f} km away")
        offered[name[at]][key] = "; ".join(parts)
    return list(offered.values())


def _rows_of(work: Curation, names: Indices) -> pd.DataFrame:
    """A row of the list for each name, the same one in any order of the list."""
    import pandas as pd

    keys = [work.keys[name] for name in names]
    rows = np.flatnonzero(np.isin(work.matches.names.name_of_row, names))
    cells = beside_own_columns(work.matches, "", {}).take(rows)
    cells.index = pd.Index([work.row_keys[row] for row in rows])
    cells = cells.sort_values(cells.columns.tolist())
    found: pd.DataFrame = cells[~cells.index.duplicated()].loc[keys].reset_index(drop=True)
    taken = [
        h for h in found.columns if plain(h) in ("label", "draw") or plain(h).startswith("match_")
    ]
    return found.rename(columns={header: f"{header} (list)" for header in taken})
