"""Why a hit may lie outside the area that its row gives.

A search may go beyond the given area, so that there is a place to offer. Each area that it takes
in carries a doubt, which passes to the hits found there. A hit with a doubt is never linked
unchecked.
"""

Choice = dict[int, int]  # the gazetteer's areas in which to search, each with its doubt
ANYWHERE = -1  # in place of an area

# Where several doubts apply, the later one is given.
NONE, UNCONFIRMED, WIDER, AMBIGUOUS, UNKNOWN, NAMES_AN_AREA, ABROAD, TERRITORY = range(8)
LAST_RESORT = ABROAD  # from here on, a hit counts only if the name has no better one
REASONS = (
    "",
    "the gazetteer does not show that the place lies in the area given",
    "searched in a wider area than was given",
    "the area given has several meanings",
    "the area given is not a known one",
    "the name is that of a country or state elsewhere",
    "the area given has several meanings, and the list's others are in another country",
    "found only in a territory of the country given",
)
