"""The things on a page of a PDF, and how words make phrases and lines.

A point is a complex number x + iy with y running down, so that dividing by the direction in which
some text runs turns the page until that text is upright. Distances are in points, and limits in
ems: multiples of the size of the type.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from matchgauge.manuscripts.model import Box, Word

UNKNOWN = "\N{REPLACEMENT CHARACTER}"  # a sign of which the file does not say what it is
# Two such words are two cells, however close, unless brackets hold them.
TWO_DECIMALS = re.compile(r"[^(\[]*\.\d+%? [-−]?\d*\.\d[^)\]]*")


class Rule(NamedTuple):
    left: float
    right: float
    y: float


@dataclass(eq=False, slots=True)
class Run:
    """Words that follow each other on one baseline `y`, measured with them upright."""

    words: list[Word]
    left: float
    right: float
    y: float
    size: float
    direction: complex
    parts: tuple["Run", ...] = ()  # each of several words

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def box(self) -> Box:
        return Box(self.left, self.y - 0.8 * self.size, self.right, self.y + 0.25 * self.size)

    def seen_from(self, direction: complex) -> Self:
        """The same words on a page that is turned for text in another direction."""
        if direction == self.direction:
            return self
        box = turned(self.box, self.direction / direction)
        return type(self)(self.words, box.left, box.right, box.bottom, self.size, direction)


Line = list[Run]


def turned(box: Sequence[float], turn: complex, shift: complex = 0) -> Box:
    a, b = complex(*box[:2]) * turn + shift, complex(*box[2:]) * turn + shift
    return Box(min(a.real, b.real), min(a.imag, b.imag), max(a.real, b.real), max(a.imag, b.imag))


def overlap(a: Run | Rule, b: Run | Rule) -> float:
    """The width that they share, or else minus the gap between them."""
    return min(a.right, b.right) - max(a.left, b.left)


def extent(runs: Iterable[Run | Rule]) -> Rule:
    lefts, rights, ys = zip(*((run.left, run.right, run.y) for run in runs), strict=True)
    return Rule(min(lefts), max(rights), max(ys))


def joined(parts: Sequence[Run]) -> Run:
    """They make one phrase, on the baseline of the largest type."""
    words = [word for run in parts for word in run.words]
    main, whole = max(reversed(parts), key=lambda run: run.size), extent(parts)
    return Run(words, whole.left, whole.right, main.y, main.size, main.direction, (*parts,))


def lines_of(words: Iterable[Run]) -> list[Line]:
    """Lines of phrases, in the order in which the file draws them.

    A phrase ends at a gap that is wider than a space. Between two numbers a narrower one will do,
    and between two decimals any. Before a spread it takes a wider one.
    """
    lines: list[Line] = []
    for word in words:
        last = lines[-1][-1] if lines else None
        if (
            not last
            or word.direction != last.direction
            or abs(word.y - last.y) > 0.5 * max(word.size, last.size)
            or word.left < last.right - last.size
        ):
            lines.append([word])
            continue
        meeting = f"{last.words[-1].text} {word.text}"
        widest = 0.65
        if re.search(r"± | ±|[\d*∗%] [(\[][-−.\d]", meeting):
            widest = 1.0
        elif re.fullmatch(r"\W?\d{1,3} \d{3}\b\S*", meeting):  # perhaps thousands
            widest = 0.4
        elif TWO_DECIMALS.fullmatch(meeting):
            widest = 0
        elif re.search(r"[\d%)] [-−.]?\d", meeting):
            widest = 0.2
        if word.left - last.right > widest * max(word.size, last.size):
            lines[-1].append(word)
        else:
            lines[-1][-1] = joined([*(last.parts or [last]), word])
    return lines


def rules_of(boxes: Iterable[Box]) -> list[Rule]:
    """The horizontal rules among the things drawn. Pieces that touch are one rule."""
    rules: list[Rule] = []
    thin = [box for box in boxes if box.bottom - box.top < 3.5 < box.right - box.left]
    for y, left, right in sorted((round((b.top + b.bottom) / 2), b.left, b.right) for b in thin):
        if rules and y == rules[-1].y and left < rules[-1].right + 1.5:
            rules[-1] = rules[-1]._replace(right=max(right, rules[-1].right))
        else:
            rules.append(Rule(left, right, y))
    return rules
