"""A manuscript as one text, in which claims read their numbers: by a quote, or in a table's cell.

`Printout` remembers what each claim has read. It then lists the manuscript's numbers, each with the
claims on it, by the rule that docs/claims.md states under "What was checked".
"""

import os
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise, product
from pathlib import Path
from unicodedata import normalize

from msgspec import Struct
from msgspec.structs import replace

from matchgauge.errors import InputError
from matchgauge.formulas.extensions.printed import ALIKE, UNITS
from matchgauge.manuscripts.cells import Cell, labelled_cells
from matchgauge.manuscripts.model import Manuscript, Table, Word
from matchgauge.manuscripts.reading import find_table, open_manuscript
from matchgauge.running.labels import is_numeric

Span = tuple[int, int]  # where something starts and ends in the text
# Line by line: a bound and a sign; the digits; a power of ten; a percent sign or a word such as
# million; a unit. The ++ and *+ keep a quote from reading only some of the digits.
_VALUE = rf"""
    (?:(?:[<>]=?|[≤≥])\s?)? (?:(?<![\w)\]%^-])[-+][$€£]?)? (?<![\d.]) (?<![\s(]-[$€£])
    (?:(?:[1-9]\d{{0,2}}(?:[ ']\d{{3}})+(?!\d)|\d++)(?:[.,·]\d++)*+|(?<![\w.])\.\d++)
    (?:[eE][-+]?\d++|\s?[×x·]\s?10\^[-+]?\d++|(?<=\b10)\^[-+]?\d++)?+
    (?:[ \n]?(?:[%‰]|(?i:per\s?cent|[mb]illion|trillion|thousand|bn)\b)|[kKMB]\b)?
    (?:[ \n]?(?:{UNITS})(?![\w/-]))?"""
_STARS = r"(?:(?<=\d)|(?<=\d[)\]%])) (?:\^?\*++(?![ ]?\d) | [ ]\^?\*++(?=[\t\n]))"
# Digits that belong to a name, as in F1, F_1, R^2 and GPT-2, are taken up by the first branch.
_NUMBERS = re.compile(
    rf"(?:[A-Za-zΑ-ω](?:_|-\n?)?|\^-?)\d++(?:[.,]\d++)*+ | (?P<number>{_VALUE}|{_STARS})",
    re.VERBOSE,
)
# At the braces stands one number. Its spread or range is read too if the quote goes on after them.
_QUOTED = r"""(?P<number>(?x-i: (?:#(?:\^?\*++)??) (?: \s*_?±\s*# | \s*\(#\) | \s*(?:-|to)\s*# )??
    | (?:#\s*)? [(\[] # \s*(?:[,;-]|to)\s* # [)\]] ))""".replace("#", _VALUE)
# What a paper numbers. In "our algorithm 40 times", the small letter shows that it is no name.
_THING = (
    r"\b(?:(?i:table|tab\.|figure|fig\.?|section|sect?\.|equation|eqn?\.?|appendix|chapter|page"
    r"|footnote|column|version)|Algorithm|Listing|Theorem|Lemma|Proposition|Corollary|Definition"
    r"|Step)"
)
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_LABEL = r"\(?(?:[A-Z]\.?)?(?!0\.)\d++(?:\.\d+)*+[a-z]?\)?+(?!\s?%|,\d{3})"
_LEFT_OUT = re.compile(
    "|".join(
        [
            # Years and dates, but not the count in "n = 2000" or "2000 pairs".
            r"(?<![\d.,=])(?<!=\s)(?:19|20)\d\d(?![\d%]|[.,]\d|\s[a-z]{3,}s\b)(?:[-/]\d\d\b){0,2}",
            rf"\b\d\d?\s{_MONTH}(?=,?\s\d{{4}})|\b{_MONTH}\s\d\d?(?=,\s\d{{4}})",
            # References: citations in square brackets, pages, versions and addresses.
            r"(?<![\d=%]\s)(?<!CI\s)\[[1-9]\d{0,2}(?:[,-]\s?\d{1,3})*\]",
            r"\bpp?\.\s?\d+(?:-\d+)?|\b\d+(?:\.\d+){2,}|\b10\.\d{4,}/\S+",
            r"(?<!\S)(?=\S*(?:://|www\.|(?i:doi|arxiv)[:.]|\w@\w+\.))\S+",
            # The numbering of things: after their name, in round brackets, or opening a heading.
            rf"(?:{_THING}|§)\s?{_LABEL}",
            rf"{_THING}s\.?\s{_LABEL}(?:(?:,?\s(?:and|to)\s|,\s|-){_LABEL})*",
            r"\([1-9]\d?\)",
            r"(?:\.\s){3}\d+$",  # a page in a table of contents
            r"^(?:1\d|[1-9])(?:[.):]?|(?:\.\d\d?)+\.?(?=[^\n,]{0,60}(?:$|\. \.)))(?= [A-Z][a-z ])",
        ]
    ),
    re.MULTILINE,
)
# How many words a quote that is offered has before the number and after it, in order of choice.
_REACHES = [*product((4, 3, 2, 1, 0), (2, 1, 0)), (12, 6)]


class Number(Struct, frozen=True):
    """One number of a manuscript, or one group of stars. A saved `Audit` holds these fields."""

    text: str
    place: str
    table: str = ""  # the one that it stands in, if any
    context: str = ""
    claims: tuple[str, ...] = ()  # the ids of those that read it
    page: int = 0
    box: tuple[float, ...] = ()  # left, top, right and bottom, as shares of the page
    is_counted: bool = True  # not so a cell of text, which is kept to show where a claim fails


class Printout:
    """The words of a manuscript, without page numbers and running heads, as one text."""

    def __init__(self, manuscript: Manuscript) -> None:
        self.manuscript = manuscript
        self._words = [word for word in manuscript.words if word.role != "margin"]
        self._tables = {word: table for table in manuscript.tables for word in table.words}
        fields = {w: e.words for t in manuscript.tables for r in t.grid for e in r for w in e.words}

        def gap(word: Word, following: Word) -> str:
            if word in fields and fields[word] is fields.get(following):
                return " "
            if word.place[:3] != following.place[:3]:
                return "\n"
            return "\t" if word in self._tables else " "

        pieces = [w.text + gap(w, following) for w, following in pairwise(self._words)]
        pieces += [f"{last.text}\n" for last in self._words[-1:]]
        self._printed = "".join(pieces)
        self._text = self._printed.translate(ALIKE)
        self._starts = [0, *accumulate(map(len, pieces))]
        self._start_of = dict(zip(self._words, self._starts, strict=False))
        self._claims_at: dict[int, list[str]] = defaultdict(list)  # those that read each character
        self._first_read: dict[str, Span] = {}  # by each claim
        self._named: dict[int, list[Cell]] = {}  # the cells of each [[table]], by id() of its table

    def read_table(
        self, place: str, header_rows: int, label_columns: int
    ) -> tuple[str, list[Cell]]:
        """The name and the cells of the table at a place such as "paper.pdf#Table 2"."""
        table = find_table(self.manuscript, place)
        self._named[id(table)] = labelled_cells(table, header_rows, label_columns)
        return table.name if table.marks else "", self._named[id(table)]

    def read_cell(self, cell: Cell, claim_id: str) -> None:
        """Note that a claim reads this cell. Its words may lie on two lines."""
        for word in cell.words:
            start = self._start_of[word]
            self._read((start, start + len(word.text)), claim_id)

    def read_quote(self, quote: str, claim_id: str) -> tuple[str, str]:
        """The number that the manuscript prints at the braces, and its place."""
        if not _is_quote(quote):
            raise InputError(
                '`quote` needs a few words of the manuscript, and {} once, as in "an error of {}"'
            )
        spans, name = self._spans(quote), self.manuscript.path.name
        if not spans:
            raise InputError(
                f"{name} does not have {quote!r} with a number at the braces. Copy the words from"
                " the manuscript as it is now"
            )
        if spans[1:]:
            places = "; ".join(
                f"{self._context(s)!r} ({self._word_at(s).place})" for s in spans[:5]
            )
            raise InputError(
                f"{name} has {quote!r} {len(spans)} times: {places}. Quote more words around the"
                " one that you mean"
            )
        self._read(spans[0], claim_id)
        return " ".join(self._printed[slice(*spans[0])].split()), self._place(spans[0])

    def _read(self, span: Span, claim_id: str) -> None:
        self._first_read.setdefault(claim_id, span)
        for position in range(*span):
            self._claims_at[position].append(claim_id)

    def _spans(self, quote: str) -> list[Span]:
        # A sign such as < belongs to the number, although the quote may spell it out.
        plain = normalize("NFKC", quote).translate(ALIKE)  # a PDF viewer copies ligatures
        before, after = re.split(r"(?:[<>≤≥]=?\s*)?\{\}", plain, maxsplit=1)
        start = r"(?<![a-z\d])" if before.strip() else ""
        end = "(?![a-z])" if after.strip()[-1:].isalpha() else ""
        pattern = rf"{start}{_loosely(before)}\s*{_QUOTED}\s*{_loosely(after)}{end}"
        return [found.span("number") for found in re.finditer(pattern, self._text, re.IGNORECASE)]

    def prints(self, typed: str) -> bool:
        """Whether a value stands somewhere just as it was typed, and no claim reads it there."""
        letters = r"\s?".join(map(re.escape, "".join(typed.translate(ALIKE).split())))
        whole = rf"(?<![\w.])(?<!\d,|[\s(=]-){letters}(?![.,]?\d|\s?%)"
        found = re.finditer(whole, self._text, re.IGNORECASE)
        return any(each.start() not in self._claims_at for each in found)

    def offered_quotes(self) -> Iterator[tuple[str, Number]]:
        """For each number in the text, a short quote that finds it alone, if there is one.

        The quotes around every number are counted once, so the text is not searched for each.
        """
        values = (found.span() for found in re.finditer(_VALUE, self._text, re.VERBOSE))
        around = {
            span: [self._context(span, "{}", *reach) for reach in _REACHES] for span in values
        }
        uses = Counter(key for quotes in around.values() for key in {*map(_letters, quotes)})
        for span, number in self._numbers():
            sole = [q for q in around.get(span, ()) if _is_quote(q) and uses[_letters(q)] == 1]
            if sole and not number.table:
                # A quote that holds another number would be gone as soon as that one is corrected.
                yield min(sole, key=lambda quote: any(map(str.isdigit, quote))), number

    def numbers(self, in_named_tables: bool = False) -> list[Number]:
        """All that count, in reading order; or only those of the tables that claims read."""
        return [
            number
            for span, number in self._numbers()
            if not in_named_tables or id(self._tables.get(self._word_at(span))) in self._named
        ]

    def _numbers(self) -> Iterator[tuple[Span, Number]]:
        left_out = {at for found in _LEFT_OUT.finditer(self._text) for at in range(*found.span())}
        values, labels = self._values_and_labels()
        seen = set()
        spans = [found.span() for found in _NUMBERS.finditer(self._text) if found["number"]]
        for span in spans:
            word = self._word_at(span)
            claims = self._claims_at.get(span[0]) or self._claims_at.get(span[1] - 1, [])
            is_aside = word in labels or word.role in ("references", "figure")
            if claims or word in values or not (is_aside or span[0] in left_out):
                seen.update(claims)
                yield span, self._number(span, claims)
        # A claim may also read a cell of text, or digits that belong to a name such as top-5.
        for claim, span in self._first_read.items():
            if claim not in seen:
                number = self._number(span, [claim])
                yield span, replace(number, is_counted=is_numeric(number.text))

    def _values_and_labels(self) -> tuple[set[Word], set[Word]]:
        """The words of the tables' numeric cells, and those of their labels, unless as in N = 9."""
        values: set[Word] = set()
        labels: set[Word] = set()
        for table in self.manuscript.tables:
            with suppress(InputError):  # the numbers of an unclear table count as those in the text
                cells = self._named.get(id(table)) or labelled_cells(table)
                names = {level for cell in cells for level in (*cell.row, *cell.column)}
                values.update(w for cell in cells if is_numeric(cell.text) for w in cell.words)
                entries = (e for row in table.grid for e in row if e in names and "=" not in e)
                labels.update(word for entry in entries for word in entry.words)
        return values, labels

    def _number(self, span: Span, claims: Sequence[str]) -> Number:
        word, text = self._word_at(span), self._printed[slice(*span)].strip(" ^")
        table = self._tables.get(word)
        return Number(
            text=" ".join(text.replace("∗", "*").replace("⋆", "*").split()),
            place=self._place(span),
            table=name_of(table) if table else "",
            context=self._context(span),
            claims=tuple(claims),
            page=word.place.page,
            box=self._box(span),
        )

    def _box(self, span: Span) -> tuple[float, ...]:
        """A word has one box, so the place of a number within it is estimated from its letters."""
        first, last = (self._words[index] for index in self._word_range(span))
        last = last if last.place[:3] == first.place[:3] else first
        if not (first.place.box and last.place.box):
            return ()

        def across(word: Word, position: int) -> float:
            assert word.place.box
            left, _, right, _ = word.place.box
            before = word.text[: position - self._start_of[word]]
            return left + (right - left) * _width(before) / _width(word.text)

        width, height = self.manuscript.pages[first.place.page - 1]
        _, top, _, bottom = first.place.box
        left, right = across(first, span[0]) / width, across(last, span[1]) / width
        return left, top / height, right, bottom / height

    def _context(self, span: Span, middle: str = "", before: int = 4, after: int = 2) -> str:
        """The words around a part. For a quote, `middle` takes its place."""
        first, last = self._word_range(span)
        start = self._starts[max(0, first - before)]
        end = self._starts[min(len(self._words), last + 1 + after)]
        text = self._printed
        whole = text[start : span[0]] + (middle or text[slice(*span)]) + text[span[1] : end]
        return " ".join(whole.split())

    def _place(self, span: Span) -> str:
        table = self._tables.get(word := self._word_at(span))
        return f"{word.place}, {table.name}" if table and table.marks else str(word.place)

    def _word_at(self, span: Span) -> Word:
        return self._words[self._word_range(span)[0]]

    def _word_range(self, span: Span) -> list[int]:
        """The positions of its first word and its last."""
        return [bisect_right(self._starts, at) - 1 for at in (span[0], span[1] - 1)]


class Printouts:
    """The files that a claims file reads published numbers from. Each is opened once."""

    def __init__(self, folder: Path, manuscript: str) -> None:
        self._folder, self._opened = folder, dict[Path, Printout]()
        self.main = self.of(manuscript) if manuscript else None
        if self.main and self.main.manuscript.refusal:
            raise InputError(self.main.manuscript.refusal)

    def of(self, name: str) -> Printout:
        if (path := Path(os.path.normpath(self._folder / name))) not in self._opened:
            self._opened[path] = Printout(open_manuscript(path))
        return self._opened[path]

    def files(self) -> tuple[Path, ...]:
        """Also those that they include."""
        files = (file for each in self._opened.values() for file in each.manuscript.files)
        return tuple(dict.fromkeys(Path(os.path.normpath(file)) for file in files))

    def numbers_elsewhere(self) -> tuple[Number, ...]:
        """Those of the named tables that are not in the main manuscript."""
        others = (each for each in self._opened.values() if each is not self.main)
        return tuple(number for each in others for number in each.numbers(in_named_tables=True))


def name_of(table: Table) -> str:
    return table.name if table.marks else f"the table at {table.place}"


def _is_quote(text: str) -> bool:
    return text.count("{}") == 1 and any(map(str.isalnum, text))


def _letters(quote: str) -> str:
    """Quotes that differ only in case, spacing and punctuation may find the same places."""
    return re.sub(r"[^\w{}]", "", quote).casefold()


def _loosely(words: str) -> str:
    """A pattern for these words, wherever lines and hyphens break them."""
    letters = re.sub(r"[\s^_]|(?<=\w)-(?=\s*\w)", "", words)
    return r"[\s^_-]*?".join(map(re.escape, letters))


def _width(text: str) -> float:
    """Roughly, in digits. The marks for raised and lowered text are not printed."""
    return sum(
        0 if c in "^_" else 0.55 if c in ".,;:()[]" else 1.6 if c == "%" else 1 for c in text
    )
