"""What the default scorer measures about a pair."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from data_prep.scoring.base import Evidence
from data_prep.scoring.default.alignment import Lexicon
from data_prep.scoring.default.counts import mix
from data_prep.scoring.default.fluency import Fluency
from data_prep.scoring.default.language import LanguageModel, one_language
from data_prep.scoring.default.numbers import unmatched_numbers
from data_prep.scoring.default.words import DIGITS, PUNCTUATION, SYMBOLS, Words, WordSplitter
from data_prep.scoring.pairs import SIDES, Pairs

IDENTIFIED_PAIRS = 6000


def _repeats(words: Words) -> np.ndarray:
    """How many word bigrams have occurred earlier in their sentence."""
    bigrams = mix(np.roll(words.stems, 1), 4) ^ words.stems
    bigrams[words.starts] = 0
    keys = np.sort(words.spread(np.arange(len(words.lengths))) << 32 | bigrams)
    return np.bincount(keys[1:][keys[1:] == keys[:-1]] >> 32, minlength=len(words.lengths))


def _numbers(pairs: Pairs, sides: Sequence[Words]) -> dict[str, np.ndarray]:
    counts = np.array([words.total(words.kinds == DIGITS) for words in sides])
    digests = [np.add.reduceat(words.forms * (words.kinds == DIGITS), words.starts) for words in sides]
    counts *= digests[0] != digests[1]
    for row in np.flatnonzero(counts.all(0)).tolist():
        counts[:, row] = unmatched_numbers(pairs.source.text[row], pairs.target.text[row])
    return {f"{side} unmatched numbers": np.log1p(count) for side, count in zip(SIDES, counts, strict=True)}


def _surface(pairs: Pairs, source: Words, target: Words) -> dict[str, np.ndarray]:
    sizes = [words.total(words.sizes) + 1 for words in (source, target)]
    last = [words.starts + words.lengths - 1 for words in (source, target)]
    ratio = np.log(sizes[0] / sizes[1])
    features = {
        "size ratio": ratio,
        "word ratio": np.log(source.lengths / target.lengths),
        "same ending": source.stems[last[0]] == target.stems[last[1]],
    }
    for name, side, words, size, end in zip(SIDES, pairs.sides, (source, target), sizes, last, strict=True):
        features |= {
            f"{name} size": np.log(size),
            f"{name} capitals": np.sqrt(words.total(words.capitals) / size),
            f"{name} digits": np.sqrt(words.total(words.kinds == DIGITS) / words.lengths),
            f"{name} symbols": np.sqrt(words.total(words.kinds == SYMBOLS) / words.lengths),
            f"{name} marks": np.log1p(words.total(words.kinds == PUNCTUATION)),
            f"{name} fragments": np.log(side.lengths / size),
            f"{name} repeats": np.log1p(_repeats(words)),
            f"{name} closed": words.kinds[end] == PUNCTUATION,
        }
    # A translation keeps these alike in any domain.
    for name in ("capitals", "digits", "symbols", "marks", "fragments", "repeats"):
        features[f"{name} gap"] = features[f"source {name}"] - features[f"target {name}"]
    return features


def _rows_or_all(chosen: np.ndarray) -> np.ndarray:
    """The subword model cannot tell the sides apart if they are in one language, as in paraphrasing."""
    return np.flatnonzero(chosen) if chosen.any() else np.arange(len(chosen))


class Features:
    """Models of each language and of translation between them, fitted on trusted text and the corpus together."""

    def __init__(self, evidence: Evidence, pairs: Pairs, trusted: int) -> None:
        """The first ``trusted`` of the pairs are trusted, and the rest are in random order."""
        self.splitter = WordSplitter(evidence.subwords)
        head = pairs.head(trusted + IDENTIFIED_PAIRS)
        self.languages = [
            LanguageModel(code, side, opposite, self.splitter, trusted)
            for code, side, opposite in zip(evidence.languages, head.sides, head.sides[::-1], strict=True)
        ]
        self.one_language = one_language(*self.languages)

        words = self.words(pairs)
        is_trusted = np.arange(len(pairs)) < trusted
        native = [
            is_trusted | self.one_language | (language.mean_log_odds(side) > 0)
            for language, side in zip(self.languages, pairs.sides, strict=True)
        ]
        self.fluency = [Fluency(side.take(_rows_or_all(rows))) for side, rows in zip(words, native, strict=True)]
        rows = _rows_or_all(native[0] & native[1])
        self.lexicon = Lexicon(words[0].take(rows), words[1].take(rows), is_trusted[rows])

    def words(self, pairs: Pairs, folds: Sequence[np.ndarray] | None = None) -> list[Words]:
        words = [self.splitter.split(side) for side in pairs.sides]
        return words if folds is None else [replace(side, folds=f) for side, f in zip(words, folds, strict=True)]

    def measure(self, pairs: Pairs, words: Sequence[Words]) -> dict[str, np.ndarray]:
        features, copied = self.lexicon.features(*words)
        features |= _surface(pairs, *words) | _numbers(pairs, words)
        for axis, side in enumerate(pairs.sides):
            own = self.fluency[axis].features(words[axis])
            own |= self.languages[axis].features(side, words[axis], copied[axis])
            features |= {f"{SIDES[axis]} {name}": value for name, value in own.items()}
        return features


def as_matrix(features: dict[str, np.ndarray]) -> np.ndarray:
    """(pairs, features) float32."""
    return np.array(list(features.values()), np.float32).T


def plausible(features: dict[str, np.ndarray], one_language: bool) -> np.ndarray:
    """Pairs that pass plain rules. They are only a first guess at the corpus's good pairs."""
    passed = np.ones(len(features["size ratio"]), bool)
    for side in SIDES:
        passed &= (features[f"{side} language margin"] > -0.5) & (one_language | (features[f"{side} copied"] < 0.6))
        passed &= (features[f"{side} evidence"] > 0) & (features[f"{side} class bigram mean"] > 0)
    if passed.any():
        passed &= np.abs(features["size ratio"] - np.median(features["size ratio"][passed])) < 0.4
    return passed
