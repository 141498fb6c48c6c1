"""Where a curator's work stands: how each name is decided, and what the labels say of the rest."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from functools import cache, cached_property
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from matchgauge.placenames.checking.choices import chosen_by_rules
from matchgauge.placenames.checking.decisions import MOST_OFFERED, Decisions, digest, place_keys
from matchgauge.placenames.estimates.checked import Answers, Checked, Suspect, checked_precision
from matchgauge.placenames.estimates.risk import Risks, match_risks
from matchgauge.placenames.estimates.truth import (
    RADIUS_KM,
    distances,
    judge,
)
from matchgauge.placenames.indices import Flags, Indices, is_filled
from matchgauge.placenames.searching.search import Hits
from matchgauge.tables.reading import Source

STATUSES = np.array(["not found", "unique", "ambiguous"], object)  # by the number of hits
IN_DOUBT = "area in doubt"
_LABELLED = ("confirmed", "chosen", "rejected", "unsure")


class Curation(Decisions):
    """Matches with the decisions applied. Arrays have an entry for each name."""

    def __init__(
        self,
        matches: Hits,
        labels: Source | None = None,
        radius_km: float = RADIUS_KM,
        encoding: str = "utf-8",
    ) -> None:
        super().__init__(matches, labels, encoding)
        hits, self.radius_km = matches.hits, radius_km
        self.unique, self.matched = np.flatnonzero(hits == 1), matches.only_place
        self.cited = np.bincount(matches.names.name_of_row + 1)[1:]  # the number of its rows
        # What the list's own coordinates and true ids say, before any label.
        self.is_right, self.is_undecided = judge(matches, radius_km)
        self.is_wrong = ~self.is_right & ~self.is_undecided
        self.labels = self.chosen, self.rejected
        # Each name's decision. Every step below overrules the ones before it.
        self.how = STATUSES[hits.clip(max=2)]
        self.how[(hits == 1) & self.is_wrong] = "contradicted"
        self.how[is_filled(matches.area_doubts) & (hits > 0)] = IN_DOUBT
        self.place = np.where(self.are("unique"), self.matched, -1)  # the row that it is linked to
        for rule, places in chosen_by_rules(matches, radius_km).items():
            applies = self.are("ambiguous") & (places >= 0)
            applies[list(self.sheets)] = False  # any label on a name outranks the rules
            self.how[applies], self.place[applies] = rule, places[applies]
        for name in self.sheets:
            self.how[name] = self._decided(name)
            if self.how[name] != "unique":
                self.place[name] = self.chosen.get(name, -1)

    @cached_property
    def risks(self) -> Risks:
        return match_risks(self.matches)

    @cached_property
    def doubt(self) -> NDArray[np.float64]:
        """The order in which to check unique matches. The list's own word outranks any risk."""
        # A match with no risk is in doubt for its area, so it waits for a label even if right.
        chance = self.risks.chance
        is_right = self.is_right & ~np.isnan(chance)
        return np.asarray(
            np.nan_to_num(chance, nan=1) + np.select([is_right, self.is_wrong], [-2, 2])
        )

    @property
    def decisions(self) -> dict[str, int]:
        """How many names have each decision."""
        return dict(sorted(Counter(self.how).items()))

    @property
    def unchecked(self) -> Flags:
        """The names for a sheet of unique matches."""
        return np.where(self.are(*_LABELLED), False, self.matches.hits == 1)

    @property
    def open(self) -> Flags:
        """The names for a sheet of places to choose from, also those that a rule has linked."""
        return ~(self.are(*_LABELLED) | self.unchecked) | self.are("outdated")

    @property
    def area_doubts(self) -> pa.Array:
        """Why each name that is held back for its area is so, and null for the others."""
        return pc.if_else(self.are(IN_DOUBT), self.matches.area_doubts, None)

    def _decided(self, name: int) -> str:
        """The decision for a name with labels. It stays open while a hit has not been judged."""
        if name in self.chosen:
            return "confirmed" if self.chosen[name] == self.matched[name] else "chosen"
        offered, judged = set(self.matches.candidates(np.array([name]))[1].tolist()), set()
        for answer, places in (("rejected", self.rejected), ("unsure", self.unsure)):
            judged |= places.get(name, set())
            if name in places and (offered <= judged or len(judged) >= MOST_OFFERED):
                return answer
        return "outdated" if name in self.outdated else str(self.how[name])

    def are(self, *decisions: str) -> Flags:
        """Which names have one of these decisions."""
        return np.isin(self.how, decisions)

    def by_doubt(self, ties: pa.Array | list[str]) -> Indices:
        """The unique names, those first that are most likely wrong."""
        table = pa.table({"doubt": -self.doubt, "tie": ties}).take(self.unique)
        order = pc.sort_indices(table, [("doubt", "ascending"), ("tie", "ascending")])
        return self.unique[np.asarray(order, np.int64)]

    def first(self, most: int) -> Indices:
        """The unchecked matches to look at first."""
        names = self.by_doubt(self.matches.names.keys)
        is_open = self.are("unique", "contradicted", IN_DOUBT) & (self.doubt >= 0)
        return names[is_open[names]][:most]

    def suspects(self, most: int) -> tuple[Suspect, ...]:
        """The same by the numbers of their rows."""
        names, table = self.first(most), self.matches.names.table
        with table.rows(numbered=True) as rows:
            numbers = rows.project("row").order("row").fetchnumpy()["row"]
        numbers = numbers[self.matches.names.first_row[names]].tolist()
        return tuple(map(Suspect, map(table.row_number, numbers), self.reasons(names)))

    def reasons(self, names: Indices) -> list[str]:
        """Why to doubt these unique matches. Risks are too rough to be quoted beside one."""
        found = []
        for name, km in zip(
            names, distances(self.matches, names, self.matched[names]), strict=True
        ):
            if self.is_wrong[name] and not np.isnan(self.risks.chance[name]):
                found.append(f"{km:,.0f} km from its coordinates" if km >= 0 else "not its true id")
            else:
                found.append(self.risks.reason[name].as_py())
        return found

    @cached_property
    def population(self) -> str:
        """A sign of all the unique matches, which any sample is drawn from."""
        ids = place_keys(self.matches.gazetteer, self.matched[self.unique])
        pairs = sorted(self.keys[name] + id for name, id in zip(self.unique, ids, strict=True))
        return digest(*pairs, size=4)

    def lots(self, seed: str) -> dict[int, str]:
        """A random lot for each unique name, the same in any list. A sample takes the lowest."""
        return {name: digest(seed, self.keys[name]) for name in self.unique.tolist()}

    def is_fair(self, draw: re.Match[str]) -> bool:
        """Whether a row was drawn at random from all of these very matches."""
        return draw["pick"] == "sample" and draw["population"] == self.population

    def _sample(self) -> Flags:
        """The names that are a simple random sample of today's unique matches.

        A sheet takes names in the order of their lots. So it stands for all from its first row to
        its last label, also those that were skipped or deleted. One that was drawn from other
        matches stands for every name with as low a lot.
        """
        parts = defaultdict(list)
        for row in self.sampled:
            if row.draw and row.draw["name"] in self._name_of:
                seed = row.draw["seed"]
                lot = digest(seed, row.draw["name"])
                parts[row.position[0], seed, self.is_fair(row.draw)].append((lot, row))
        sample, lots_of = np.zeros(len(self.how), bool), cache(self.lots)
        for (_, seed, is_fair), rows in parts.items():
            lots = lots_of(seed)
            order = sorted(lots, key=lots.__getitem__)
            lowest, first = min(rows, key=itemgetter(0))
            highest = max((lot for lot, row in rows if row.answer), default="")
            start = bisect_left(order, lowest, key=lots.__getitem__) if is_fair else 0
            if first.is_numbered:
                start = max(start - (first.position[1] - 1), 0)
            sample[order[start : bisect_right(order, highest, key=lots.__getitem__)]] = True
        return sample

    @cached_property
    def checked(self) -> Checked:
        """What the labels say of the precision of all unique matches."""
        names = self.by_doubt(self.keys)
        right, wrong = self.are("confirmed")[names], self.are("chosen", "rejected")[names]
        unsure, sample = self.are("unsure")[names], self._sample()[names]
        labelled = right | wrong | unsure
        # Matches that were picked for their risk say nothing about the others. Nor do sampled ones
        # that the picking passed over, so the sample stands for the matches below the last pick.
        picked = labelled & ~sample
        from_the_top = np.flatnonzero(picked & np.logical_and.accumulate(labelled))
        picked[: from_the_top.max(initial=0)] = True

        def answers(among: Flags) -> Answers:
            yes, no = int((right & among).sum()), int((wrong & among).sum())
            return yes, no, int(among.sum()) - yes - no

        precision = interval = None
        if ((right | wrong) & (sample | labelled.all())).any():
            precision, interval = checked_precision(
                len(names), answers(sample & ~picked), answers(picked)
            )
        return Checked(
            unique=len(names),
            right=int(right.sum()),
            wrong=int(wrong.sum()),
            unsure=int(unsure.sum()),
            sampled=int((sample & labelled).sum()),
            gaps=int((sample & ~labelled).sum()),
            precision=precision,
            interval=interval,
            decisions=self.decisions,
            unchecked=len({name for name, _, _ in self.drawn} - self.sheets.keys()),
            unlisted=len(self.unlisted),
        )
