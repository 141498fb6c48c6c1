"""Invented names, and the slips that people make in typing them."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

Text = NDArray[np.object_]

_ONSETS = "B Br C Ch Cl D Dr F Fl G Gr H J K L M N P Pr R S Sh St T Tr V W"
_VOWELS = "a e i o u ai ea"
_CODAS = "l ll lm n ld r rd rn ns st b z v"

GIVEN_NAME_ENDINGS = "a ia ie y ine elle ette een ara anna"
SURNAME_ENDINGS = "s er son ton ley man ford well ing ett by ard ini ov ez ic"
PLACE_ENDINGS = "ville dale wood field bury brook mont ong ara view"


def made_up_names(count: int, endings: str, rng: np.random.Generator) -> Text:
    """`count` different names, each a syllable and one of the space-separated `endings`."""
    parts = (choices.split() for choices in (_ONSETS, _VOWELS, _CODAS, endings))
    names = np.array(list(dict.fromkeys(map("".join, product(*parts)))), dtype=object)
    return rng.permutation(names)[:count]


def mistyped(words: Text, rng: np.random.Generator) -> Text:
    """Each word with one character replaced, added, dropped, or swapped with the one before.

    A number keeps its length and stays a number. Now and then a slip changes nothing.
    """
    text = words.astype(str)
    lengths = np.strings.str_len(text)
    width = int(lengths.max(initial=0)) + 1
    characters = text.astype(f"U{width + 1}").view(np.uint32).reshape(text.size, width + 1)
    is_number = np.strings.isdigit(text)
    kinds = np.where(lengths == 1, 1, np.where(is_number, 2, 4))
    replace, swap, add, drop = rng.integers(kinds) == np.c_[0:4]
    place = rng.integers(np.minimum(1, lengths - 1), lengths)

    offset = np.arange(width) - place[:, None]
    shift = (offset >= 0) * drop[:, None] * 1 - (offset > 0) * add[:, None]
    shift += swap[:, None] * ((offset == -1) * 1 - (offset == 0))
    typed = np.take_along_axis(characters, np.arange(width) + shift, axis=1)

    stray = np.where(is_number, ord("0"), ord("a")) + rng.integers(np.where(is_number, 10, 26))
    typed[replace | add, place[replace | add]] = stray[replace | add]
    return np.strings.title(typed.view(f"U{width}").ravel()).astype(object)
