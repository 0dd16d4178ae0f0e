"""Whether each side of a text is in the language that it should be in."""

from collections.abc import Sequence

import numpy as np

from data_prep.formats.pairs import Block
from data_prep.scoring.identifier import identifier_code, language_shares, same_language

_BUCKETS = 1 << 16
_FEWEST_PAIRS = 5
_PLAIN_MARGIN = 0.3  # nats for each trigram; German and English differ by about 4, two spellings of Portuguese by none
_CLOSE_PROFILES = 0.7


def _trigrams(sentences: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The hashed character trigrams of all sentences, and where each sentence's begin."""
    padded = [f" {sentence.lower()} " for sentence in sentences]
    codes = np.frombuffer(("".join(padded) + "  ").encode("utf-32-le"), "<u4")
    hashes = (codes[:-2] * np.uint32(0x9E3779B1) + codes[1:-1]) * np.uint32(0x85EBCA77) + codes[2:]
    sizes = np.fromiter(map(len, padded), np.int64)
    return hashes * np.uint32(0xC2B2AE3D) >> 16, np.cumsum(sizes) - sizes


def _profile(sentences: Sequence[str]) -> np.ndarray:
    counts = np.bincount(_trigrams(sentences)[0], minlength=_BUCKETS)
    return counts / counts.sum()


def named_crosswise(text: Block, languages: tuple[str, str]) -> bool:
    """Whether the identifier finds each side in the other one's language."""
    source, target = map(identifier_code, languages)
    if source == target or len(text.source) < _FEWEST_PAIRS:
        return False
    sides = ((language_shares(text.source), source, target), (language_shares(text.target), target, source))
    return all(shares.get(other, 0) > max(0.3, 4 * shares.get(own, 0)) for shares, own, other in sides)


class Sides:
    """The two languages as the corpus shows them, so no identifier needs to know them."""

    def __init__(self, corpus: Block) -> None:
        self.profiles = [_profile(side) for side in (corpus.source, corpus.target)]
        self.shares = [language_shares(side) for side in (corpus.source, corpus.target)]
        self.log_odds = np.log((self.profiles[0] + 1e-5) / (self.profiles[1] + 1e-5))

    def _like_source(self, sentences: Sequence[str]) -> np.ndarray:
        trigrams, starts = _trigrams(sentences)
        return np.add.reduceat(self.log_odds[trigrams], starts) / np.diff(starts, append=len(trigrams))

    def swapped(self, text: Block) -> bool:
        margins = self._like_source(text.source) - self._like_source(text.target)
        return len(margins) >= _FEWEST_PAIRS and bool(np.mean(margins < -_PLAIN_MARGIN) >= 0.7)

    def other_language(self, sentences: Sequence[str], axis: int, named: str) -> str | None:
        """The language of ``sentences``, if it is plainly neither the ``named`` one nor close to the corpus's."""
        shares = language_shares(sentences)
        language, share = next(iter(shares.items()))
        if len(sentences) < 2 * _FEWEST_PAIRS or share < 0.7 or language == identifier_code(named):
            return None
        likeness = np.sqrt(_profile(sentences) * self.profiles[axis]).sum()
        return None if same_language(shares, self.shares[axis]) or likeness > _CLOSE_PROFILES else language
