"""Other readings of a name: under the spelling rules, or as a place and its area."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matchgauge.placenames.indices import Flags, Indices, as_text, group, is_filled
from matchgauge.placenames.inputs.areas import Areas, Codes, countries_in, country_codes
from matchgauge.placenames.inputs.doubts import ANYWHERE, NONE, WIDER, Choice
from matchgauge.placenames.inputs.gazetteers import Gazetteer
from matchgauge.placenames.inputs.names import Citations
from matchgauge.placenames.inputs.spelling import MAY_VARY
from matchgauge.placenames.searching.operators import LONGEST
from matchgauge.placenames.searching.queries import Queries

# The last part of "Paris, Texas", "Cambridge (Mass.)", "Friesach/Kärnten" or "Buchs SG".
_QUALIFIED = re.compile(
    r"(?s)(.*[^\s,;(/\[])(?:\s*(?:[,;(/\[]| - )\s*([^,;()/\[]+)\)?\??|(?<=[a-z]) ([A-Z]{2,3}))"
)
_MAY_BE_QUALIFIED = r"[,;(/\[]| - |[a-z] [A-Z]{2,3}$"
_NEARBY = (
    r"(?i)^\W*(?:[\d.,]+ ?(?:km|mi|miles?)\b.*?\b(?:of|from|von|de)|near|nr|outside|around"
    r"|(?:vicinity|north|south|east|west) of|bei|nahe|près de|cerca de|perto de|presso)\b\W+"
)
_AFTER_THE_BASE = r"(?s)\s*[,(/;].*|\s\pL\..*"  # as in "Frankfurt a. M."
WHOLE, RESPELT, HEAD, FIRST_PART = 0, 1, 2, 4  # the ranks of tries; a respelling adds 1


def _written(
    names: Citations, queries: Queries, chosen: Flags, pattern: str
) -> tuple[Indices, pa.Array]:
    """Each way in which these queries are written, so that the order of rows decides nothing."""
    query = queries.query_of_name[names.name_of_row]
    rows = np.flatnonzero(chosen[query] & (names.name_of_row >= 0))
    cells = names.cells["name"].take(rows)
    fits = np.asarray(pc.match_substring_regex(cells, pattern))
    fits = fits & (np.asarray(pc.utf8_length(cells)) <= LONGEST)
    query, cells = query[rows[fits]], cells.filter(fits)
    first = group(query, cells)[1]
    return query[first], cells.take(first)


def second_tries(
    names: Citations, gazetteer: Gazetteer, queries: Queries, failed: Flags
) -> tuple[Queries, Indices, Indices]:
    """Further queries in order of rank, and for each the query that it stands in for and its rank.

    A failed name is tried under the spelling rules, and a qualified one without its qualifier,
    within that area. Any qualified name is first tried whole there, since "Pueblo, Colorado" is
    found as written too: it has the key of Pueblo Colorado in Mexico.
    """
    spelling = gazetteer.spelling
    query, cells = _written(names, queries, failed, MAY_VARY)
    variants = zip(query.tolist(), spelling.variants(cells.to_pylist()), strict=True)
    # A try is a rank, a key, the query that it stands in for, and a position in `choices`.
    tries = [(RESPELT, key, number, 0) for number, (_, *others) in variants for key in others]

    query, cells = _written(names, queries, np.ones_like(failed), _MAY_BE_QUALIFIED)
    choices = [{ANYWHERE: NONE}]
    if len(query):
        areas, heads = gazetteer.areas(gazetteer.state_column), []
        wholes = spelling.keys(cells).to_pylist()
        own: list[Codes] = [()] * len(query)
        if "country" in queries.unknown:  # it is searched
            keys = names.areas["country"].take(queries.first_name[query]).to_pylist()
            own = [countries_in(key) if key.isupper() else () for key in keys]
        for at, head, found in _qualified(cells.to_pylist(), own, areas):
            tries.append((WHOLE, wholes[at], query[at], len(choices)))
            choices.append(dict.fromkeys(found, NONE))
            heads.append((HEAD, head, query[at], len(choices)))
            choices.append(found)
            if "," in head:  # "Towson, Baltimore County, Maryland" is also tried without the county
                heads.append((FIRST_PART, head.split(",")[0], query[at], len(choices)))
                choices.append({area: max(doubt, WIDER) for area, doubt in found.items()})
        spelt = spelling.variants([head for _, head, *_ in heads])
        for (rank, _, number, choice), keys in zip(heads, spelt, strict=True):
            tries += [(rank + (key != keys[0]), key, number, choice) for key in keys if key]
    tries.sort()
    ranks, query, value = (np.array([t[i] for t in tries], np.int64) for i in (0, 2, 3))
    again = queries.asking(query, as_text([key for _, key, *_ in tries]))
    if len(choices) > 1:
        again = again.narrowed(value, choices, areas.of_row)
    return again, query, ranks


def _split(name: str) -> tuple[str, str]:
    """A name before its last qualifier, and that qualifier or ""."""
    found = _QUALIFIED.fullmatch(name)
    return (found[1], found[2] or found[3]) if found else (name, "")


def _qualified(
    cells: Sequence[str], own: Sequence[Codes], areas: Areas
) -> Iterator[tuple[int, str, Choice]]:
    """The position, name and areas of each cell whose qualifier is known in its `own` countries."""
    heads, lasts = zip(*map(_split, cells), strict=True)
    inner_heads, inners = zip(*map(_split, heads), strict=True)
    countries = country_codes(lasts)
    outer = areas.meant(as_text(lasts), own, or_countries=True)
    within = areas.meant(as_text(inners), [countries_in(key) for key in countries])
    for at, key in enumerate(countries):
        if key.isalpha() and (inner := within[at]) is not None:  # "Dresden, Ontario, Canada"
            yield at, inner_heads[at], inner
        elif (found := outer[at]) is not None:
            yield at, heads[at], found


def base_names(
    names: Citations, gazetteer: Gazetteer, queries: Queries, failed: Flags
) -> tuple[Indices, pa.Array, pa.Array]:
    """To suggest places for "near Neusiedl/See": its query, "neusiedl" and "neusiedl see"."""
    query, cells = _written(names, queries, failed, f"{_AFTER_THE_BASE}|{_NEARBY}")
    whole = pc.replace_substring_regex(cells, _NEARBY, "")
    base = gazetteer.spelling.keys(pc.replace_substring_regex(whole, _AFTER_THE_BASE, ""))
    kept = is_filled(base)
    return query[kept], base.filter(kept), gazetteer.spelling.keys(whole.filter(kept))
