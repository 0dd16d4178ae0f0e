"""Whether each line of a text's source belongs with the same line of its target.

Two sentences are alike if their lengths agree (Gale and Church 1993) and if they hold words that the corpus pairs.
Only the ranks of that likeness are used, so text of another domain is judged against itself.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from xxhash import xxh32_intdigest

from data_prep.formats.pairs import Block
from data_prep.made.noise import UNSPACED

_WORDS = re.compile(f"[{UNSPACED}]|[^\\s{UNSPACED}!-/:-@]+|[?!]")
_BUCKETS = 1 << 18
_STEM_LETTERS = 5
_REACH = 12  # lines
_FEWEST_PAIRS = 20
_STRANGERS = 20


def _stems(sentences: Sequence[str]) -> csr_array:
    """(sentences, buckets) 1 where a sentence has a word with that beginning."""
    rows = [{word[:_STEM_LETTERS] for word in _WORDS.findall(sentence.lower())} for sentence in sentences]
    buckets = {stem: xxh32_intdigest(stem.encode()) % _BUCKETS for stem in set().union(*rows)}
    indices = np.array([buckets[stem] for row in rows for stem in row], np.int64)
    ends = np.cumsum([0, *map(len, rows)])
    return csr_array((np.ones(len(indices), np.float32), indices, ends), shape=(len(rows), _BUCKETS))


@dataclass(frozen=True)
class Shift:
    lines: int  # by which the target runs behind the source
    start: int  # the place at which that begins, roughly


def _best_stretch(gains: np.ndarray) -> slice:
    totals = np.append(0, np.cumsum(gains))
    stop = int(np.argmax(totals - np.minimum.accumulate(totals)))
    return slice(int(np.argmin(totals[: stop + 1])), stop)


class Lexicon:
    """For each source word, the target word that the corpus has with it most. Other words stand for themselves."""

    def __init__(self, corpus: Block) -> None:
        source, target = _stems(corpus.source), _stems(corpus.target)
        together = (source.T @ target).tocoo()
        often = together.data >= 3
        left, right, both = together.row[often], together.col[often], together.data[often]
        left_counts, right_counts = source.sum(0)[left], target.sum(0)[right]
        expected = left_counts * right_counts / len(corpus.source)
        strength = (both - expected) / np.sqrt(expected) * np.sqrt(both / (left_counts + right_counts))
        order = np.argsort(strength)[np.count_nonzero(strength <= 1) :]
        self.translations = np.arange(_BUCKETS)
        self.translations[left[order]] = right[order]  # the strongest comes last, and stays

    def likeness(self, text: Block, partners: np.ndarray) -> np.ndarray:
        """(ways, pairs) how well each source goes with the target that each row of ``partners`` gives it."""
        source, target = _stems(text.source), _stems(text.target)
        rarity = np.log(len(text.source) / np.maximum(target.sum(0), 1))
        same = target.sum(0)[self.translations[source.indices]] == 0
        stems = np.where(same, source.indices, self.translations[source.indices])
        translated = csr_array((rarity[stems], stems, source.indptr), shape=source.shape)
        shared = np.array([(translated * target[row]).sum(1) for row in partners])
        sizes = [np.log([len(line) + 10 for line in side]) for side in (text.source, text.target)]
        gaps = sizes[0] - sizes[1][partners] - (sizes[0].mean() - sizes[1].mean())
        return shared / 2 - 2 * np.log1p((gaps / 0.25) ** 2)


def _wins(own: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """(pairs,) the share of ``rivals`` that each value beats; 0.5 by chance."""
    return (np.sign(own - rivals).mean(0) + 1) / 2


def find_shift(text: Block, lexicon: Lexicon) -> Shift | None:
    """A shift by a few lines that holds for a fifth of the text or more."""
    if (pairs := len(text.source)) < _FEWEST_PAIRS:
        return None
    reach = min(_REACH, (pairs - 1) // 2)
    lags = np.arange(-reach, reach + 1)
    likeness = lexicon.likeness(text, (np.arange(pairs) + lags[:, None]) % pairs)
    wins = np.array([_wins(row, likeness) for row in likeness])
    found = []
    for lag, shifted in zip(lags.tolist(), wins, strict=True):
        gains = shifted - wins[reach]
        stretch = _best_stretch(gains - 0.15)
        if (size := stretch.stop - stretch.start) >= pairs / 5 and shifted[stretch].mean() > 0.7:
            found.append((gains[stretch].sum() / np.sqrt(size / 6), lag, stretch.start))  # in standard errors
    certainty, lag, start = max(found, default=(0, 0, 0))
    return Shift(lag, start) if certainty > 4 else None


def unrelated(text: Block, lexicon: Lexicon) -> bool:
    """Whether a source goes with its own target no better than with any other."""
    if (pairs := len(text.source)) < _FEWEST_PAIRS:
        return False
    steps = np.random.default_rng(0).integers(1, pairs, (_STRANGERS, pairs))
    likeness = lexicon.likeness(text, (np.arange(pairs) + np.vstack([np.zeros(pairs, int), steps])) % pairs)
    telling = np.mean(likeness[0] != likeness[1:]) > 0.8
    return bool(telling and _wins(likeness[0], likeness[1:]).mean() < 0.62)
