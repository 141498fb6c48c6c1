"""Comparing a claim with what was recorded, and the verdicts on a whole file.

`compare` applies a claim's rule to a value, `judge` turns the outcome into a verdict with its
reason, and an `Audit` holds all the verdicts. Nothing here runs code or reads a file.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from matchgauge import display
from matchgauge.claims.coverage import Coverage, Mark, Outcome, Parts, listing, marked
from matchgauge.claims.files import BLANKS, PAPERS, Claim, Paper, ScorecardRow, Verdict
from matchgauge.claims.quotes import Number
from matchgauge.display import Result, Section, readable
from matchgauge.errors import InputError
from matchgauge.formulas.extensions.printed import (
    ALIKE,
    MARKS,
    Numbers,
    Printed,
    not_a_number,
    parse_numbers,
    stars_in,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

LONGEST_LIST = 20
MEANINGS: dict[Verdict, str] = {
    "reproduced": "computed again from the paper's own inputs, and agrees",
    "coherent": "follows from other numbers that the paper prints",
    "consistent": "holds on other data than the paper's, by a stated rule",
    "differs": "fails on other data, which is no proof against the paper",
    "contradicted": "disagrees with the paper's own inputs, or with a proof",
    "calibrated": "agrees because we fitted data or a rule to it: no evidence",
    "not checkable": "needs something that was never published",
    "not judged": "this run used other inputs than the paper",
}
_HELD = ("reproduced", "coherent", "consistent")
_UNTESTED = ("calibrated", "not checkable", "not judged")
_MODEL_MADE = (
    "A language model transcribed the claims and chose the rule by which each is judged."
    " The papers' authors had no part in it."
)
_TRUTHS = dict.fromkeys(("yes", "true", "✓", "✔"), True) | dict.fromkeys(
    ("no", "false", "✗", "×"), False
)
_LEFT_OUT = {
    "value": "Only the first number is checked, since no result gives its spread or range.",
    "low": "The ends of the range are not checked, since the result is a single number.",
}
_STORED = "Checked against a stored file; give a `command` to make it afresh."
_MEANINGS_IF_STORED: dict[Verdict, str] = {
    "reproduced": "agrees with the result",
    "contradicted": "disagrees with the result",
}
_SHAPES = {
    ("value",): "{}",
    ("low",): "{}",
    ("value", "spread"): "{} ± {}",
    ("low", "high"): "{} to {}",
    ("value", "low", "high"): "{} [{}, {}]",
}
Groups = dict[Verdict, list["Judgement"]]


class Comparison(NamedTuple):
    """Whether a recorded value agrees with a claim, the value in the claim's notation, and why."""

    agrees: bool
    shown: str
    reason: str
    caveat: str = ""
    parts: Parts = ()


@dataclass(frozen=True)
class Judgement:
    """The verdict on one claim."""

    claim: Claim
    computed: Any
    shown: str
    verdict: Verdict
    reason: str
    caveats: tuple[str, ...] = ()  # what the verdict does not cover
    parts: Parts = ()

    @property
    def is_stored(self) -> bool:
        """Whether it rests on a file of results that no code made in this check."""
        return _STORED in self.caveats

    @property
    def failed(self) -> bool:
        return self.verdict not in (self.claim.expected, "not judged")

    @property
    def disagrees(self) -> bool:
        return self.verdict in ("differs", "contradicted")

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.claim.id,
            "published": self.claim.published or self.claim.statement,
            "computed": self.computed,
            "verdict": self.verdict,
            "reason": self.reason,
            "expected": self.claim.expected,
            "failed": self.failed,
            "place": self.claim.place,
            "statement": self.claim.statement,
            "notebook": self.claim.notebook,
            "is_finding": self.claim.origin == "finding",
        }


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """The verdict on every claim, from `verify_claims`.

    Attributes
    ----------
    judgements : dict of Judgement
        By the claim's id. Each has `claim`, `computed`, `verdict`, `reason` and `failed`.
    findings : dict of Judgement
        The file's own findings, which hold or fail, and are not counted with the paper's claims.
    coverage
        The manuscript's numbers, in the lists `checked` and `unchecked`.
    changed : dict
        The parameters that differed from the paper's.
    """

    papers: tuple[Paper, ...]
    judgements: dict[str, Judgement]
    changed: dict[str, Any] = field(default_factory=dict)
    findings: dict[str, Judgement] = field(default_factory=dict)

    @property
    def failures(self) -> list[Judgement]:
        """The claims whose verdict is not the expected one, and the findings that fail."""
        return [each for each in (self.judgements | self.findings).values() if each.failed]

    @property
    def counts(self) -> dict[Verdict, int]:
        """How many of the papers' claims got each verdict."""
        return {
            verdict: len(group) for verdict, group in _grouped(self.judgements.values()).items()
        }

    @cached_property
    def coverage(self) -> Coverage:
        """Which of the manuscript's numbers were checked, and which were not."""
        numbers = (n for p in self.papers for n in (p.numbers if p.manuscript else p.other_numbers))
        return Coverage("".join(paper.manuscript for paper in self.papers), self._marked(numbers))

    def _marked(self, numbers: Iterable[Number]) -> list[Mark]:
        tested = {
            name: Outcome(each.parts, each.disagrees)
            for name, each in self.judgements.items()
            if each.disagrees or each.verdict in _HELD
        }
        return marked(numbers, tested)

    def passed_over(self) -> list[Mark]:
        """The unchecked numbers that no verdict speaks of, as "not checkable" would."""
        elsewhere = self._marked(number for p in self.papers for number in p.other_numbers)
        untested = {n for n, j in self.judgements.items() if j.verdict in _UNTESTED}
        return [
            *(self.coverage.unchecked if self.coverage.manuscript else []),
            *(m for m in elsewhere if m.state == "unchecked" and m.claim not in untested),
        ]

    def extent(self) -> str:
        """How much of the manuscript was checked, and whether any code ran for it."""
        tested = [each for each in self.judgements.values() if not each.claim.needs]
        is_idle = tested and all(each.is_stored for each in tested)
        return _sentences(
            self.coverage.statement() if self.coverage.manuscript else "",
            "No code ran for these claims: the results were read as stored." if is_idle else "",
        )

    @property
    def has_stored(self) -> bool:
        """Whether some results were only read from a file, so that we cannot call them computed."""
        return any(each.is_stored for each in self.judgements.values())

    @property
    def meanings(self) -> dict[Verdict, str]:
        """What each verdict says."""
        return MEANINGS | _MEANINGS_IF_STORED if self.has_stored else MEANINGS

    def by_verdict(self, claims: Iterable[Claim]) -> Groups:
        """The judgements of these claims, grouped by verdict."""
        return _grouped([self.judgements[claim.id] for claim in claims])

    def outcome(self, paper: Paper) -> str:
        """The paper's tally as a sentence. A claim that could not be tested has not failed."""
        judgements = [self.judgements[claim.id] for claim in paper.claims]
        held = sum(each.verdict in _HELD for each in judgements)
        against = sum(each.disagrees for each in judgements)
        untested = len(judgements) - held - against
        sentence = f"Claims put to a test: {held + against:,}, of which {held:,} held"
        sentence += f" and {against:,} did not." if against else "."
        return sentence + (f" Claims that this run cannot test: {untested:,}." if untested else "")

    @property
    def authorship(self) -> str:
        """Who transcribed the claims, if they are those that ship with the package."""
        return _MODEL_MADE if any(paper.path.stem in PAPERS for paper in self.papers) else ""

    def lead(self) -> list[str]:
        """What to say first, also where the output is JSON."""
        return [*filter(None, [self.extent()])]

    def opening(self) -> list[str]:
        """How much was checked, and each paper that has a summary, with it and with its tally."""
        told = [p for p in self.papers if p.summary]
        paragraphs = [text for p in told for text in (p.title, p.summary, self.outcome(p))]
        return [*filter(None, [*self.lead(), *paragraphs, self.authorship])]

    def scorecard(self, paper: Paper) -> list[tuple[ScorecardRow, Groups]]:
        """Each table and figure with its claims by verdict, and last the claims of none."""
        rest = [claim for claim in paper.claims if not any(r.takes(claim) for r in paper.scorecard)]
        last = ScorecardRow(
            place="Other claims" if paper.scorecard else "Claims", rerun="", data=""
        )
        rows = [(row, list(filter(row.takes, paper.claims))) for row in paper.scorecard]
        return [(row, self.by_verdict(claims)) for row, claims in [*rows, (last, rest)] if claims]

    def to_list(self) -> list[dict[str, Any]]:
        """What `--json` prints: the claims, and then the findings."""
        return [each.to_dict() for each in (self.judgements | self.findings).values()]

    def to_dict(self) -> dict[str, Any]:
        """The coverage, the totals, and `to_list` under "claims"."""
        totals = {"counts": self.counts, "failed": len(self.failures), "changed": self.changed}
        return {"coverage": self.coverage.to_dict()} | totals | {"claims": self.to_list()}

    def to_frame(self) -> pd.DataFrame:
        """One row per claim."""
        import pandas as pd

        return pd.DataFrame(self.to_list(), dtype=object).astype({"failed": bool})

    def plot(self, ax: Axes | None = None) -> Axes:
        """The number of claims with each verdict, and how many of them failed."""
        ax, verdicts = display.axes_or_new(ax), list(self.counts)
        failures = Counter(judgement.verdict for judgement in self.failures)
        failed = [failures[verdict] for verdict in verdicts]
        passed = [count - failures[verdict] for verdict, count in self.counts.items()]
        ax.barh(verdicts, passed, color=display.BLUE, label="not failed")
        ax.barh(verdicts, failed, left=passed, color=display.VERMILION, label="failed")
        ax.set(xlabel="Claims", ylim=(len(verdicts) - 0.5, -0.5))
        ax.locator_params(axis="x", integer=True)
        display.legend_above(ax)
        return ax

    def tables(self) -> list[Section]:
        """The verdicts, the scorecards and the claims. Of many, those in doubt are listed."""
        counts = {str(verdict): [n, self.meanings[verdict]] for verdict, n in self.counts.items()}
        counts["in all"] = [len(self.judgements), ""]
        counts["failed"] = [len(self.failures), "not the verdict that the claims file expects"]
        sections = [Section("Verdicts", ["claims", "meaning"], counts)]
        for paper in filter(lambda paper: paper.scorecard, self.papers):
            scores = {}
            for row, groups in self.scorecard(paper):
                scores[row.place] = [_tally(groups)]
                if row.rerun:
                    scores[f"{row.place}, what ran"] = [f"{row.rerun}. Data: {row.data}"]
            sections.append(Section(paper.path.stem, ["scorecard"], scores))
        sections += [*self._listings(), listing(self.passed_over())]
        return [section for section in sections if section.rows]

    def _listings(self) -> list[Section]:
        """The tables with a row for each claim or finding."""
        rows = {
            j.claim.id: [j.claim.published, j.shown, j.verdict]
            for j in self.judgements.values()
            if len(self.judgements) <= LONGEST_LIST
            or j.failed
            or j.disagrees
            or j.verdict == "not judged"
        }
        columns = ["published", "result" if self.has_stored else "computed", "verdict"]
        return [Section("Claim", columns, rows), self._findings()]

    def _findings(self) -> Section:
        rows = {name: [j.verdict, j.shown] for name, j in self.findings.items()}
        return Section("Our findings", ["verdict", "borne out by"], rows)

    def remarks(self) -> list[str]:
        """The values behind each statement that does not hold, and what verdicts do not cover."""
        doubts = [each.claim for each in self.judgements.values() if each.disagrees]
        evidence = [f"{claim.id}: {claim.evidence}" for claim in doubts if claim.evidence]
        return evidence + self.caveats()

    def caveats(self) -> list[str]:
        """What the verdicts do not cover."""
        counts = Counter(caveat for each in self.judgements.values() for caveat in each.caveats)
        caveats = [f"{n} of {len(self.judgements)} claims: {said}" for said, n in counts.items()]
        if not self.authorship and any(p.manuscripts and not p.manuscript for p in self.papers):
            caveats.append(
                "The paper's other numbers were not looked at. To have them counted, name it as"
                " `manuscript` in a claims file of `format = 3`."
            )
        return caveats


def _grouped(judgements: Collection[Judgement]) -> Groups:
    groups = {verdict: [j for j in judgements if j.verdict == verdict] for verdict in MEANINGS}
    return {verdict: group for verdict, group in groups.items() if group}


def _tally(groups: Groups) -> str:
    return ", ".join(f"{len(group)} {verdict}" for verdict, group in groups.items())


def compare(claim: Claim, computed: Any) -> Comparison:
    """Apply the claim's rule."""
    if claim.rule == "holds":
        if not isinstance(computed, bool):
            raise InputError(f'rule "holds" needs True or False, but {computed!r} was recorded')
        outcome = "holds" if computed else "does not hold"
        return Comparison(computed, outcome, f"The statement {outcome}.")
    if claim.is_blank:
        return _outcome(
            computed is None or str(computed).casefold() in BLANKS, readable(computed), "missing"
        )
    if computed is None:
        return Comparison(False, "undefined", "The result is undefined.")
    if not (read := parse_numbers(claim.published)):
        return _compare_text(claim.published, computed)
    stars = ""
    is_text = isinstance(computed, str) and not claim.is_strict
    if is_text and (ours := parse_numbers(computed)):
        if ours.numbers[0].bound:
            parts = tuple((number.digits, ours == read) for number in read.numbers)
            return _outcome(ours == read, computed, claim.published)._replace(parts=parts)
        stars = stars_in(computed)
        values = [float(number.value) for number in ours.numbers]
        computed = values if values[1:] else values[0]
    if isinstance(computed, list) and None in computed:
        return Comparison(False, "undefined", "The range is undefined.")
    if claim.rule == "within":
        return _compare_within(claim, read.numbers[0], computed)
    return _with_stars(_compare_numbers(claim, read, computed), stars_in(claim.published), stars)


def _with_stars(numbers: Comparison, published: str, ours: str) -> Comparison:
    """Stars are compared where both sides have some, as in a table that the code writes."""
    if not (published and ours):
        return numbers
    agrees = published == ours
    reason = "" if agrees else f"The result has the stars {ours}, not {published}."
    return numbers._replace(
        agrees=numbers.agrees and agrees,
        shown=f"{numbers.shown} {ours}",
        reason=_sentences(numbers.reason, reason),
        parts=(*numbers.parts, (published, agrees)),
    )


def _compare_text(published: str, computed: Any) -> Comparison:
    """Text against text, whatever its case and spacing, or a word such as "yes" against a bool."""
    if isinstance(computed, bool) and published.casefold() in _TRUTHS:
        return _outcome(_TRUTHS[published.casefold()] == computed, str(computed), published)
    if not isinstance(computed, str):
        raise InputError(f"the result is {readable(computed)}, but {not_a_number(published)}")
    ours, theirs = (
        re.sub(MARKS, "", text).translate(ALIKE).casefold().split()
        for text in (computed, published)
    )
    return _outcome(ours == theirs, computed, published)


def _outcome(agrees: bool, shown: str, published: str) -> Comparison:
    return Comparison(agrees, shown, f"{shown} {'is' if agrees else 'is not'} {published}.")


def _compare_within(claim: Claim, printed: Printed, computed: Any) -> Comparison:
    """Whether the printed number lies in a recorded range."""
    if not isinstance(computed, list) or len(computed) != 2:
        raise InputError(f'rule "within" needs (low, high), but {computed!r} was recorded')
    low, high = (_number(end, claim.scale) for end in computed)
    if low > high:
        raise InputError(f"the recorded range {computed!r} must be (low, high)")
    agrees = low <= float(printed.value) <= high
    shown = f"{printed.alike(low)} to {printed.alike(high)}"
    relation = "inside" if agrees else "outside"
    reason = f"{claim.published} lies {relation} {shown}."
    return Comparison(agrees, shown, reason, parts=((printed.digits, agrees),))


def _compare_numbers(claim: Claim, read: Numbers, computed: Any) -> Comparison:
    """Each printed number against its result. A single result may also lie in a printed range."""
    given = computed if isinstance(computed, list) and read.numbers[1:] else [computed]
    if len(given) not in (1, len(read.numbers)):
        raise InputError(f"{claim.published} has {len(read.numbers)} numbers, not {len(given)}")
    pairs = [
        (n, _number(value, claim.scale)) for n, value in zip(read.numbers, given, strict=False)
    ]
    first, ours = pairs[0]
    parts = tuple((n.digits, n.admits(value, claim.allowance(n))) for n, value in pairs)
    agrees = all(is_right for _, is_right in parts)
    shown = _SHAPES[read.roles[: len(pairs)]].format(*(n.alike(value) for n, value in pairs))
    shown = _sentences(shown, read.unit)
    if read.roles[: len(pairs)] == ("low",):
        high = read.numbers[1]
        agrees |= first.value <= ours <= high.value or high.admits(ours, claim.allowance(high))
        relation, parts = "lies inside" if agrees else "lies outside", ()
    elif first.bound:
        relation = "is" if agrees else "is not"
    elif tolerance := claim.tolerance or claim.relative_tolerance:
        relation = f"is {'' if agrees else 'not '}within {tolerance} of"
    elif agrees and shown == claim.published:
        return Comparison(agrees, shown, "The numbers are equal.", parts=parts)
    else:
        relation = "rounds to" if agrees else "does not round to"
    reason = f"{shown} {relation} {claim.published}."
    is_off = first.value and not (first.bound or first.admits(ours) or claim.scale != 1)
    for scale in (100, 0.01):
        if is_off and first.admits(ours * scale):
            reason += f" If one is in percent and the other is not, give `scale = {scale}`."
    caveat = _LEFT_OUT[read.roles[0]] if len(pairs) < len(read.numbers) else ""
    return Comparison(agrees, shown, reason, caveat, parts)


def judge(claim: Claim, computed: Any, is_stored: bool = False) -> Judgement:
    """The verdict on a claim, given its computed value. `is_stored` says that no code made it."""
    if claim.needs:
        reason = _sentences(f"Needs {claim.needs.rstrip('.')}.", claim.evidence, claim.note)
        return Judgement(claim, None, "", "not checkable", reason)
    comparison = compare(claim, computed)
    verdict = claim.verdict(comparison.agrees)
    # The note explains the expected verdict, so it would mislead beside any other.
    note = claim.note if verdict == claim.expected else ""
    is_explained = claim.rule == "holds" and claim.evidence
    reason = _sentences("" if is_explained else comparison.reason, claim.evidence, note)
    caveats = tuple(filter(None, [comparison.caveat, _STORED if is_stored else ""]))
    reason = _sentences(reason, *caveats)
    return Judgement(claim, computed, comparison.shown, verdict, reason, caveats, comparison.parts)


def _sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _number(recorded: Any, scale: float) -> float:
    """A recorded number in the units of the paper."""
    if recorded in ("inf", "-inf"):
        return float(recorded)
    if isinstance(recorded, bool):
        raise InputError('True or False was recorded, which needs rule = "holds"')
    if not isinstance(recorded, int | float):
        raise InputError(f"a number is needed, but {readable(recorded)[:60]!r} was recorded")
    return recorded if scale == 1 else recorded * scale
