"""Whether a sentence's words are in a likely order, and whether it begins and ends as sentences do."""

import numpy as np

from data_prep.scoring.default.counts import FoldCounts, mix
from data_prep.scoring.default.words import PUNCTUATION, Words

FIT_WORDS = 600_000
FREQUENT_SHARE = 3e-4  # rarer words are known to the class model only by their endings
_BOUNDARY = np.uint32(0x5BD1E995)


def _lift(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Log of observed over expected counts, which fades to 0 where both are small."""
    return np.log((observed + 0.03 * expected + 0.3) / (1.03 * expected + 0.3))


class _Stream:
    """All sentences in a row, each closed by a boundary. Closing punctuation is left out: it is too easily faked."""

    def __init__(self, words: Words) -> None:
        ends = words.starts + words.lengths - 1
        self.marked = words.kinds[ends] == PUNCTUATION
        self.marked &= words.lengths > 1
        self.lengths = words.lengths + ~self.marked
        self.ends = np.cumsum(self.lengths) - 1
        self.starts = self.ends - self.lengths + 1
        self.folds = np.repeat(words.folds, self.lengths)
        self.words = np.arange(len(self.folds)) - np.repeat(self.starts - words.starts, self.lengths)
        self.words[self.ends] = 0

    def tokens(self, values: np.ndarray) -> np.ndarray:
        tokens = values[self.words]
        tokens[self.ends] = _BOUNDARY
        return tokens

    def previous(self, values: np.ndarray, at_start: np.ndarray | np.uint32) -> np.ndarray:
        shifted = np.roll(values, 1)
        shifted[self.starts] = at_start
        return shifted

    def grams(self, values: np.ndarray, order: int) -> list[np.ndarray]:
        """Keys of the 1-gram up to the ``order``-gram that end at each token."""
        grams = [self.tokens(values)]
        for _ in range(order - 1):
            grams.append(mix(self.previous(grams[-1], _BOUNDARY), 2) ^ grams[0])
        return grams

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts)


class _NGrams:
    def __init__(self, stream: _Stream, values: np.ndarray, order: int) -> None:
        self.tables = [FoldCounts(keys, stream.folds) for keys in stream.grams(values, order)]

    def lifts(self, stream: _Stream, values: np.ndarray) -> list[np.ndarray]:
        """For each order from 2, how much likelier each token's n-gram is than the order below would have it."""
        grams = stream.grams(values, len(self.tables))
        counts = [table.get(keys, stream.folds) for table, keys in zip(self.tables, grams, strict=True)]
        sentences = counts[0][stream.ends]
        contexts: list[np.ndarray | float] = [
            self.tables[0].total,
            *(stream.previous(count, sentences) for count in counts[:-1]),
        ]
        return [
            _lift(counts[n], contexts[n] * counts[n - 1] / np.maximum(contexts[n - 1], 1))
            for n in range(1, len(counts))
        ]


class Fluency:
    """Word bigrams and word-class trigrams, from any sentences of one language, translated well or not."""

    def __init__(self, words: Words) -> None:
        words = words.take(np.flatnonzero(np.cumsum(words.lengths) - words.lengths < FIT_WORDS))
        self.frequency = FoldCounts(words.forms, words.spread(words.folds))
        stream = _Stream(words)
        classes = self._classes(words)
        (lifts,) = _NGrams(stream, classes, 2).lifts(stream, classes)
        orderly = np.flatnonzero(stream.total(lifts) > 0)
        if len(orderly) > len(words.lengths) / 4:
            words = words.take(orderly)
        stream = _Stream(words)
        self.by_form, self.by_class = _NGrams(stream, words.forms, 2), _NGrams(stream, self._classes(words), 3)

    def _classes(self, words: Words) -> np.ndarray:
        counts = self.frequency.counts[self.frequency.index.find(words.forms), 0]
        return np.where(counts > 3 + FREQUENT_SHARE * self.frequency.total, words.forms, words.endings)

    def features(self, words: Words) -> dict[str, np.ndarray]:
        stream = _Stream(words)
        unseen = self.frequency.get(words.forms, words.spread(words.folds)) == 0
        features = {"unseen": words.total(unseen) / words.lengths}
        models = self.by_form.lifts(stream, words.forms) + self.by_class.lifts(stream, self._classes(words))
        for name, lifts in zip(("word bigram", "class bigram", "class trigram"), models, strict=True):
            features |= {
                f"{name} mean": stream.total(lifts) / stream.lengths,
                f"{name} against": -np.log1p(-stream.total(np.minimum(lifts, 0))),
                f"{name} worst": np.minimum.reduceat(lifts, stream.starts),
                f"{name} first": lifts[stream.starts],
                f"{name} last": lifts[stream.ends],
            }
        return features
