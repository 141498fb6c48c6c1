"""Places to offer for the names that were not found. They never count as hits."""

import numpy as np
import pyarrow.compute as pc

from matchgauge.placenames.indices import Indices, group, is_among_first, taken
from matchgauge.placenames.searching.operators import LONGEST, equals, near, phrase
from matchgauge.placenames.searching.queries import plan_queries
from matchgauge.placenames.searching.retries import base_names
from matchgauge.placenames.searching.scope import Scope
from matchgauge.placenames.searching.search import Hits

_MOST_NEAR = 5
_SHORTEST = 4  # a shorter key is near to hundreds of names


def near_places(matches: Hits) -> tuple[Indices, Indices]:
    """Pairs (query, gazetteer row): the few places with the nearest names, for each failed query.

    They have a near spelling, or hold the base name of one such as "near Tucson" or "Neusiedl/See",
    or are namesakes in another state.
    """
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import cpdist

    names, queries, gazetteer = matches.names, matches.queries, matches.gazetteer
    failed, keys = np.diff(matches.offsets) == 0, queries.keys.take(queries.key)
    length = np.asarray(pc.utf8_length(keys))
    query = np.flatnonzero(failed & (length >= _SHORTEST) & (length <= LONGEST))
    # Each search: its operator, its tries, their queries, and the keys to count edits from.
    searches = [(near, queries.asking(query, keys.take(query)), query, keys.take(query))]
    query, bases, wholes = base_names(names, gazetteer, queries, failed)
    searches.append((phrase, queries.asking(query, bases), query, wholes))
    if matches.scope.keys() - {"country"}:  # the name may be right, and its state wrong
        country = Scope(pair for pair in matches.scope.items() if pair[0] == "country")
        wide, query = plan_queries(names, gazetteer, country), np.flatnonzero(failed)
        tries = wide.asking(wide.query_of_name[queries.first_name[query]], keys.take(query))
        searches.append((equals, tries, query, keys.take(query)))
    best = np.empty((3, 0), np.int64)  # a column for each place: its query, edits and number
    for operator, tries, query, whole in searches:
        for choice, place, at in tries.search(gazetteer, operator):
            tried = tries.query_of_choice[choice]
            ours, theirs = whole.take(tried).to_pylist(), taken(gazetteer.keys, at).to_pylist()
            best = np.hstack(
                [best, [query[tried], cpdist(ours, theirs, scorer=OSA.distance), place]]
            )
            best = best[:, np.lexsort(best[::-1])]
            best = best[:, group(best[0], best[2])[1]]
            best = best[:, is_among_first(best[0], _MOST_NEAR)]
    return best[0], gazetteer.row_of_place[best[2]]
