"""Countries and states by their names and codes, and which of a gazetteer's areas those mean."""

import gettext
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from matchgauge.bundled import DATA
from matchgauge.placenames.indices import as_text, group
from matchgauge.placenames.inputs import doubts
from matchgauge.placenames.inputs.cache import cached
from matchgauge.placenames.inputs.doubts import Choice
from matchgauge.placenames.inputs.geonames import PACKAGED
from matchgauge.placenames.inputs.spelling import Spelling
from matchgauge.tables.settings import plain

Codes = Collection[str]  # of countries
# Parent areas, widest first, each with the headers that stand for it.
AREAS = {
    "country": ("country", "country_code", "countrycode", "country_name", "ccodes"),
    "admin1": ("admin1", "admin1_code", "admin1code"),
    "state": (
        "state",
        "stateprovince",
        "state_province",
        "state_name",
        "state_code",
        "state_alpha",
    ),
    **{area: (area,) for area in ("province", "region", "subdivision", "subd")},
    "admin2": ("admin2", "admin2_code", "admin2code"),
    "county": ("county", "county_name"),
    **{area: (area,) for area in ("district", "municipality", "parent", "parent_id")},
}
STATES = ("admin1", "state", "province", "region", "subdivision", "subd")
_COUNTRIES = PACKAGED / "countries.json"
_STATE_NAMES = DATA / "areas.csv.gz"
# GeoNames still lists these two former countries, but has no place in them.
_DISSOLVED = ("AN", "CS")
# Names in common use that neither ISO nor Unicode lists. Some fit two countries.
_INFORMAL = {
    "CD": "DR Congo|DRC|Congo",
    "CG": "Congo Republic|Congo",
    "GB": "UK|Britain|Great Britain|Großbritannien",
    "IE": "Republic of Ireland|Éire",
    "KP": "Korea",
    "KR": "Republic of Korea|Korea",
    "MK": "Macedonia",
    "MM": "Burma",
    "MO": "Macau",
    "PS": "Palestine",
    "SZ": "Swaziland",
    "TL": "East Timor",
    "VA": "Holy See",
    "VG": "Virgin Islands",
    "VI": "Virgin Islands",
}
# Often written as parts of these countries, where GeoNames has them as countries.
_TERRITORIES = {
    "US": "AS GU MP PR VI",
    "FR": "BL GF GP MF MQ NC PF PM RE WF YT",
    "GB": "AI BM FK GG GI IM JE KY MS SH TC VG",
    "NL": "AW BQ CW SX",
    "DK": "FO GL",
    "AU": "CC CX NF",
    "CN": "HK MO",
    "FI": "AX",
    "NO": "SJ",
}
_SOVEREIGN = {code: land for land, codes in _TERRITORIES.items() for code in codes.split()}
_NEARLY_ALL = 0.9
_MOST_AREAS = 10_000  # about twice the states of the world; a column with more values is of text
_LANGUAGES = (
    "en ar bg ca cs da de el es et fa fi fr he hr hu id it ja ko lt lv nl no pl pt ro ru sk sl sr"
    " sv tr uk vi zh"
)
_KIND = r"(?:state|province|region|county|co|prefecture|department|canton|governorate)"
_FILLERS = rf"^n a$|\b(?:the|and) |^{_KIND} (?:of )?| {_KIND}$| "  # n/a is no area, and & no word
_INITIALS = re.compile(r"(?i)[^u]\W+\w\W*")  # s.d. is not Sudan, though U.S. is a country
_NO_COUNTRY = "^zz$"  # in Darwin Core
_SEVERAL = re.compile(r"\s*[;|]\s*")


def area_role(header: str, roles: Iterable[str] = ()) -> str:
    """The role of a parent column, such as admin1 for admin1_code, unless it is among `roles`."""
    name = plain(header)
    usual = (area for area, headers in AREAS.items() if name in headers and name not in roles)
    return next(usual, name)


def area_keys(role: str, values: pa.Array) -> pa.Array:
    """The key under which each parent area is compared.

    A country that ISO 3166 lists becomes its two-letter code, in capitals, and several become
    "ES;PT". A name that fits two becomes "CD|CG", and Scotland "GB.SCT". Anything else, such as a
    former state, is text under the standard spelling rules.
    """
    distinct = pc.unique(values)
    # A spreadsheet saves the region code 05 as 5.
    keys = pc.replace_substring_regex(Spelling().keys(distinct), r"^0+(\d+)$", r"\1")
    if role == "country":
        lists = [_SEVERAL.split(cell.strip(" ;|")) for cell in distinct.to_pylist()]
        codes = iter(country_codes([name for names in lists for name in names]))
        sets = [sorted({next(codes) for _ in names}) for names in lists]
        known = pa.array([";".join(some) if all(some) else None for some in sets], pa.string())
        keys = pc.coalesce(known, pc.replace_substring_regex(keys, _NO_COUNTRY, ""))
    return keys.take(pc.index_in(values, distinct))


def _loose_keys(names: Iterable[str] | pa.Array) -> list[str]:
    """Keys in which "N.Y." is "NY", and "Otago Region" is "Otago"."""
    # In an ISO code such as US-CO, CO does not stand for "county".
    names = pc.replace_substring_regex(as_text(names), r"^(?i)([a-z]{2})[- ](\w{1,3})$", r"\1\2")
    keys = Spelling(rules=("saints",)).keys(names)
    return list(pc.replace_substring_regex(keys, _FILLERS, "").to_pylist())


def country_codes(names: Sequence[str]) -> list[str]:
    """The key of each country, or "" for a name that is none."""
    usual, names = _usual_countries(), ["" if _INITIALS.fullmatch(n) else n for n in names]
    return [key and (usual.get(key) or _all_countries().get(key, "")) for key in _loose_keys(names)]


def _by_key(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From pairs (name, code)."""
    names, codes = zip(*pairs, strict=True)
    found = defaultdict(set)
    for key, code in zip(_loose_keys(names), codes, strict=True):
        found[key].add(code)
    return {key: "|".join(sorted(some)) for key, some in found.items()}


@cache
def _usual_countries() -> dict[str, str]:
    """Countries by their codes and English names, which are quick to load."""
    listed = json.loads(_COUNTRIES.read_bytes())
    return _by_key(
        (name, code)
        for code, country in listed.items()
        for name in (code, country["iso3"], country["name"], *_INFORMAL.get(code, "").split("|"))
        if name and code not in _DISSOLVED
    )


def _kept(
    name: str, sources: Sequence[object], make: Callable[[], dict[str, str]]
) -> dict[str, str]:
    """A dictionary that is slow to make, kept in the cache."""
    [table] = cached(
        name, sources, lambda: [pa.table(list(zip(*make().items(), strict=True)), ["key", "value"])]
    )
    return dict(zip(table[0].to_pylist(), table[1].to_pylist(), strict=True))


@cache
def _all_countries() -> dict[str, str]:
    """Countries by their names in other languages, and the nations of the United Kingdom."""
    libraries = [spec.origin for spec in map(find_spec, ("babel", "pycountry")) if spec]
    return _kept("countries", [_COUNTRIES, _STATE_NAMES, *libraries], _read_countries)


def _read_countries() -> dict[str, str]:
    import pycountry
    from babel import localedata

    english = [
        (name, country.alpha_2)
        for country in pycountry.countries
        for form in ("name", "official_name", "common_name")
        if (name := dict(country).get(form))
    ]
    present, others = {*_usual_countries().values()}, []
    for language in _LANGUAGES.split():
        # Unicode has the short names that people use, such as Russland, and ISO the formal ones.
        short = localedata.load(language, merge_inherited=False)["territories"]
        formal = gettext.translation("iso3166-1", pycountry.LOCALES_DIR, [language], fallback=True)
        others += [(name, code) for code, name in short.items() if code in present]
        others += [(formal.gettext(name), code) for name, code in english]
    nations = {key: state for key, state in _states(1).items() if state.startswith("GB.")}
    return nations | _by_key({*others}) | _by_key(english)


@cache
def _state_table(level: int) -> pa.Table:
    table = pyarrow.csv.read_csv(_STATE_NAMES, pyarrow.csv.ReadOptions(use_threads=False))
    return table.filter(pc.equal(table["level"], level))


def state_names(countries: pa.ChunkedArray, codes: pa.ChunkedArray) -> pa.Array:
    """The names for GeoNames' admin1 codes, null where there is none."""
    states = _state_table(1)
    whole = pc.binary_join_element_wise(countries, codes, ".")
    return states["name"].take(pc.index_in(whole, states["admin1"]))


@cache
def _states(deepest: int) -> dict[str, str]:
    """The states that each key may mean, such as "AU.08 US.WA" for "wa".

    A territory counts as a state, under its own country code.
    Level 2 adds smaller areas, each for the state it lies in, unless a state has that name too.
    """

    def read() -> dict[str, str]:
        table, above = _state_table(deepest), _states(1) if deepest > 1 else {}
        lists = pc.split_pattern(pc.binary_join_element_wise(table["name"], table[3], "|"), "|")
        states = table["admin1"].take(pc.list_parent_indices(lists)).to_pylist()
        found = defaultdict(set, {key: {*some.split()} for key, some in above.items()})
        for key, state in zip(_loose_keys(pc.list_flatten(lists)), states, strict=True):
            if key and state[:3] not in above.get(key, ""):
                found[key].add(state)
        for key, code in _usual_countries().items():
            found[key] = _with_countries(found[key], _SOVEREIGN.keys() & code.split("|"))
        return {key: " ".join(some) for key, some in found.items() if some}

    return _kept(f"states-{deepest}", [_STATE_NAMES, _COUNTRIES], read)


def _with_countries(states: set[str], countries: set[str]) -> set[str]:
    """Both meanings of a name. The state of México is none beside Mexico, in which it lies."""
    return countries | {state for state in states if state[:2] not in countries}


def _land_of(state: str) -> str:
    """The country of a state, or the sovereign of a territory."""
    return _SOVEREIGN.get(state, state[:2])


def named_states(names: pa.Array, countries: Iterable[Codes], deepest: int) -> list[set[str]]:
    """The states that each name may mean within its countries, or anywhere if it has none."""
    return [
        _within(own, _states(deepest).get(key, "").split())
        for key, own in zip(_loose_keys(names), countries, strict=True)
    ]


def _within(countries: Codes, states: Iterable[str]) -> set[str]:
    """The states that lie in these countries or their territories; all, if there is no country."""
    return {s for s in states if not countries or s[:2] in countries or _land_of(s) in countries}


def kinds_of_area(cells: pa.ChunkedArray, countries: Codes) -> set[str]:
    """Whether nearly all filled cells name a "country", or a "state" (in these countries, if any).

    A number or a single letter may be the code of a state, but is far more often something else.
    """
    texts, rows = pc.value_counts(cells.drop_null()).flatten()
    if not 0 < len(texts) <= _MOST_AREAS:
        return set()
    is_word = np.asarray(pc.match_substring_regex(texts, r"^\pL\D+$"), bool)
    known: dict[str, Iterable[object]] = {
        "country": country_codes(texts.filter(is_word).to_pylist()),
        "state": named_states(texts.filter(is_word), [countries] * is_word.sum(), 1),
    }
    enough, rows = _NEARLY_ALL * np.asarray(rows).sum(), np.asarray(rows)[is_word]
    return {kind for kind, areas in known.items() if sum(compress(rows, areas)) >= enough}


def with_territories(countries: pa.Array, states: pa.Array) -> pa.Array:
    """The same keys of countries, but "US;PR" for the US where the state is Puerto Rico."""
    pair, first = group(countries, states)
    lands = countries.take(first).to_pylist()
    named = named_states(states.take(first), ([land] for land in lands), 1)
    both = zip(lands, named, strict=True)
    wider = [land and ";".join([land, *(some & _SOVEREIGN.keys())]) for land, some in both]
    return as_text(wider).take(pair)


def parts_of(key: str) -> list[str]:
    """What the key of a country stands for: countries, and nations such as GB.SCT."""
    return re.findall("[^;|]+", key)


def countries_in(key: str) -> list[str]:
    """The countries under a key, such as ["GB"] for GB.SCT."""
    return [part.partition(".")[0] for part in parts_of(key)]


def _home(meanings: Iterable[set[str]]) -> str:
    """The one country in which nearly all of a list's distinct areas may lie, or ""."""
    known = {frozenset(some) for some in meanings if some}
    counts = Counter(land for some in known for land in {*map(_land_of, some)})
    homes = [land for land, count in counts.items() if count >= _NEARLY_ALL * len(known)]
    return homes[0] if len(homes) == 1 else ""


class Areas:
    """The distinct areas of a gazetteer's column, each within its country, by number.

    A state is known by a code such as "US.WA". The areas are indexed in five ways, which `_marked`
    looks up: by their "text"; by the country or state that they are "inside"; and by their country
    if their state is "named", is "open" (it could be any), or is "unnamed" (we do not know it).
    """

    def __init__(
        self, countries: pa.Array, inner: pa.Array, column: str | None, is_geonames: bool
    ) -> None:
        self.of_row, first = group(countries, inner)
        keys, written = area_keys("country", countries.take(first)), inner.take(first)
        lands = [countries_in(key) for key in keys.to_pylist()]
        self._holds_states = column in STATES
        self._holds_codes = self._holds_states and is_geonames
        states = [{part for part in parts_of(key) if "." in part} for key in keys.to_pylist()]
        if self._holds_states:
            named = states if is_geonames else named_states(written, lands, 1)
            states = [one | other for one, other in zip(states, named, strict=True)]
            codes = pc.binary_join_element_wise(keys, written, ".").to_pylist()
            for area in np.flatnonzero(pc.is_valid(state_names(keys, written))).tolist():
                states[area] = states[area] or {codes[area]}
        self._lands = lands
        self._by: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for area, key in enumerate(_loose_keys(area_keys("", written))):
            self._by["text"][key].add(area)
            if states[area]:
                kind = "named"
            elif self._holds_states and (is_geonames or not key):
                # A place with no state, or with a code that is no longer in use, could be in any.
                kind = "open"
            else:
                kind = "unnamed"
            for land in lands[area] or {*map(_land_of, states[area])} or [""]:
                self._by[kind][land].add(area)
                for around in (land, *states[area]):
                    self._by["inside"][around].add(area)

    def _marked(self, kind: str, marks: Iterable[str], doubt: int = doubts.NONE) -> Choice:
        return {area: doubt for mark in marks for area in self._by[kind].get(mark, ())}

    def in_countries(self, key: str) -> Choice:
        """The areas of the countries under this key, and as a last resort their territories."""
        codes = countries_in(key)
        territories = [code for land in codes for code in _TERRITORIES.get(land, "").split()]
        own = self._marked("inside", codes, doubts.AMBIGUOUS if "|" in key else doubts.NONE)
        return self._marked("inside", territories, doubts.TERRITORY) | own

    def by_states(self, key: str) -> Choice:
        """The areas whose state puts them in a country or nation, and those that cannot tell."""
        lands = [*countries_in(key), ""]
        unsure = self._marked("open", lands, doubts.UNCONFIRMED)
        unsure |= self._marked("unnamed", lands, doubts.UNCONFIRMED)
        return unsure | self._marked("inside", parts_of(key))

    def meant(
        self,
        names: pa.Array,
        countries: Sequence[Codes],
        *,
        own_codes: bool = False,
        or_countries: bool = False,
    ) -> list[Choice | None]:
        """The areas in which to search for each name of an area; None if it is not understood.

        GeoNames numbers areas in a way of its own: its JP.13 is Hyōgo, where ISO's JP-13 is Tokyo.
        So a number counts only with `own_codes`. With `or_countries` a name may be a country too.
        """
        exact, named = (named_states(names, countries, deepest) for deepest in (1, 2))
        if not self._holds_states and not or_countries:
            named = [set() for _ in named]
        for at, key in enumerate(country_codes(names.to_pylist()) if or_countries else ()):
            whole = _within(countries[at], parts_of(key))
            named[at] = _with_countries(named[at], whole)
            exact[at] |= whole
        home = _home(some for some, own in zip(named, countries, strict=True) if not own)
        keys = _loose_keys(area_keys("", names))
        return [
            self._meant(*each, home, own_codes)
            for each in zip(keys, named, exact, countries, strict=True)
        ]

    def _meant(
        self, key: str, states: set[str], exact: set[str], own: Codes, home: str, own_codes: bool
    ) -> Choice | None:
        """`exact` are those of the `states` that the name means whole, and not only a part of."""
        # First the areas that the gazetteer writes like this, and then those of the states meant.
        alike = self._marked("text", [key] if key else [])
        if own:
            alike = dict.fromkeys(alike.keys() & self._marked("inside", [*own, ""]), doubts.NONE)
        if self._holds_codes and own_codes and alike:
            states = set()
        elif self._holds_codes and (states or key.isdigit()):
            alike = {}
        likely = _within([home], states) or states
        territories = [code for state in states for code in _TERRITORIES.get(state, "").split()]
        found = self._marked("inside", territories, doubts.TERRITORY)
        for state in sorted(states, key=likely.__contains__):
            if state not in likely:
                doubt = doubts.ABROAD
            elif len(likely) > 1:
                doubt = doubts.AMBIGUOUS
            else:
                doubt = doubts.NONE if state in exact else doubts.WIDER
            found |= self._marked("inside", [state], doubt)
        # The gazetteer's own wording is exact, unless it has such areas in several countries.
        if not own and len({land for area in alike | found for land in self._lands[area]}) > 1:
            alike = {area: found.get(area, doubts.AMBIGUOUS) for area in alike}
        # A state is understood if the gazetteer has it, or if we know all that it has there.
        lands = [*({state[:2] for state in states} or own or self._by["open"]), ""]
        has_country = any(self._marked("inside", [s]) for s in states if "." not in s)
        if not (alike or has_country or (states and not self._marked("unnamed", lands))):
            return None
        return self._marked("open", lands, doubts.UNCONFIRMED) | found | alike


def are_known(codes: Codes) -> bool:
    """Whether all of these are the codes of present countries."""
    return all(_usual_countries().get(code.lower()) == code for code in codes)
