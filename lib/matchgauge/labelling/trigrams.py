"""Texts as TF-IDF vectors of the character trigrams of their words, in SciPy's sparse arrays."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
from anyascii import anyascii
from numpy.typing import NDArray
from scipy import sparse

_COLUMNS = 2**21  # one for each three ASCII characters. Other trigrams share them, at random
_TEXTS_AT_ONCE = 4096
_SPACE = ord(" ")
_WORD = re.compile(r"[^\W_]+")


def folded(text: str) -> str:
    """In lower-case ASCII, so that accents and scripts do not part two spellings of a name.

    Letters without case also stay as they are, since many names in them have one transliteration.
    """
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", text).casefold()
    text = "".join(c for c in text if not unicodedata.combining(c))  # as Arabic's optional vowels
    caseless = "".join(c if unicodedata.category(c) == "Lo" else " " for c in text)
    return " ".join([anyascii(text).lower(), *caseless.split()])


def _trigrams(texts: pa.ChunkedArray) -> sparse.csr_array:
    """Which trigrams each text has. A word counts with a space before and after it."""
    words = [" ".join(_WORD.findall(folded(text))) for text in texts.to_pylist()]
    letters = np.frombuffer(f" {' '.join(words)} ".encode("utf-32-le"), np.uint32)
    letters = np.where(letters < 128, letters, letters * np.uint32(2654435761) >> 11)
    codes = (letters[:-2] * 128**2 + letters[1:-1] * 128 + letters[2:]) % _COLUMNS
    rows = np.repeat(np.arange(len(words), dtype=np.int32), [len(each) + 1 for each in words])
    in_word = letters[1:-1] != _SPACE
    places = rows[:-1][in_word], codes[in_word].astype(np.int32)
    return sparse.csr_array((np.ones(in_word.sum(), bool), places), (len(words), _COLUMNS))


class TrigramIndex:
    """The cosine of any text with each of many."""

    def __init__(self, texts: pa.ChunkedArray) -> None:
        starts = range(0, len(texts), _TEXTS_AT_ONCE)
        found = sparse.vstack([_trigrams(texts.slice(at, _TEXTS_AT_ONCE)) for at in starts])
        counts = np.bincount(found.indices, minlength=_COLUMNS)
        self._weights = np.log((len(texts) + 1) / (counts + 0.5), dtype=np.float32)
        self._lengths = self._lengths_of(found)
        self._by_trigram = found.tocsc()

    def _lengths_of(self, found: sparse.csr_array) -> NDArray[np.float32]:
        """Those of the vectors, in which rare trigrams count for more. None is 0."""
        return np.asarray(np.sqrt(found @ self._weights**2).clip(1e-9), np.float32)

    def compare(self, texts: pa.ChunkedArray) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """For each indexed text, its mean cosine with these, and that times its own length.

        The second is highest for all that have every trigram, whatever else they have.
        """
        found = _trigrams(texts)
        scales = np.repeat(1 / self._lengths_of(found) / len(texts), np.diff(found.indptr))
        used, place = np.unique(found.indices, return_inverse=True)
        mean = np.bincount(place, scales).astype(np.float32) * self._weights[used] ** 2
        shared = self._by_trigram[:, used] @ mean
        return shared / self._lengths, shared
