"""Finding held-out sentences in other text, whatever their case, punctuation, spacing and Unicode form."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

_TABULATED = 0x10000  # later characters add nothing to a checksum
_LINES_AT_ONCE = 2000


def _letters(text: str) -> str:
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return "".join(character for character in folded if unicodedata.category(character)[0] in "LMN")


def loose_form(sentence: str) -> str:
    """What near-duplicates share: their letters and digits or, lacking those, their symbols."""
    return _letters(sentence) or "".join(sentence.split())


@cache
def _values() -> np.ndarray:
    drawn = np.random.default_rng(0).integers(2**32, size=_TABULATED, dtype=np.uint32)
    categories = [unicodedata.category(chr(code))[0] for code in range(_TABULATED)]
    values = drawn * np.array([category in "LMN" for category in categories])
    for code in range(_TABULATED):
        if unicodedata.decomposition(character := chr(code)) or character.casefold() != character:
            values[code] = sum(int(drawn[ord(part)]) for part in _letters(character) if part < "\uffff") % 2**32
    hangul = "".join(unicodedata.normalize("NFD", chr(code)).ljust(3, "\0") for code in range(0xAC00, 0xD7A4))
    values[0xAC00:0xD7A4] = values[np.frombuffer(hangul.encode("utf-32-le"), "<u4")].reshape(-1, 3).sum(1, np.uint32)
    return values


def checksums(sentences: Sequence[str]) -> np.ndarray:
    """A sum over each sentence's letters, so sentences with the same ``loose_form`` have the same one."""
    sums = [np.empty(0, np.uint32)]
    for start in range(0, len(sentences), _LINES_AT_ONCE):
        part = sentences[start : start + _LINES_AT_ONCE]
        codes = np.frombuffer((" ".join(part) + " ").encode("utf-32-le"), "<u4")
        sizes = np.fromiter(map(len, part), np.int64, len(part)) + 1
        sums.append(np.add.reduceat(_values().take(codes, mode="clip"), np.cumsum(sizes) - sizes, dtype=np.uint32))
    return np.concatenate(sums)


class SentenceSet:
    """Sentences up to their ``loose_form``. That form is slow to work out, so checksums rule most text out first."""

    def __init__(self, sentences: Iterable[str]) -> None:
        listed = [sentence for sentence in sentences if sentence.strip()]
        self.checksums = np.unique(checksums(listed))
        self._forms = set(map(loose_form, listed))

    def __contains__(self, sentence: str) -> bool:
        return loose_form(sentence) in self._forms

    def holds(self, sentences: Sequence[str]) -> np.ndarray:
        """(sentences,) bool."""
        found = np.zeros(len(sentences), bool)
        if self._forms:
            suspects = np.flatnonzero(np.isin(checksums(sentences), self.checksums)).tolist()
            found[suspects] = [sentences[row] in self for row in suspects]
        return found
