"""Difficulty by length and by word rarity (Platanios et al. 2019), and weighted combinations of any scorers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from data_prep.options.scoring import ScorerOptions
from data_prep.scoring.base import Evidence, Scorer
from data_prep.scoring.pairs import Pairs

RANKED_PAIRS = 2000


class Length:
    """Subwords in the source sentence."""

    calibrated = False

    def score(self, pairs: Pairs) -> np.ndarray:
        return pairs.source.lengths.astype(np.float32)


@dataclass(frozen=True)
class Rarity:
    """The source sentence's surprisal under the corpus's subword frequencies, in nats."""

    surprisal: np.ndarray  # (vocabulary,)
    calibrated = False

    def score(self, pairs: Pairs) -> np.ndarray:
        return np.add.reduceat(self.surprisal[pairs.source.ids], pairs.source.starts).astype(np.float32)


def fit_length(options: ScorerOptions, evidence: Evidence) -> Length:
    return Length()


def fit_rarity(options: ScorerOptions, evidence: Evidence) -> Rarity:
    counts = np.bincount(evidence.sample.source.ids, minlength=evidence.subwords.get_piece_size()) + 1
    return Rarity(-np.log(counts / counts.sum()))


@dataclass(frozen=True)
class Combination:
    """The weighted mean of a pair's percentiles under several scorers, which puts their scales on one footing."""

    parts: Sequence[tuple[Scorer, float]]
    references: Sequence[np.ndarray]  # each part's scores on a sample of the corpus
    calibrated = False

    @property
    def threaded(self) -> bool:
        return any(getattr(scorer, "threaded", False) for scorer, _ in self.parts)

    @classmethod
    def fit(cls, parts: Sequence[tuple[Scorer, float]], evidence: Evidence) -> "Combination":
        rows = np.random.default_rng(evidence.seed).permutation(len(evidence.sample))[:RANKED_PAIRS]
        sample = evidence.sample.take(rows)
        return cls(parts, [scorer.score(sample) for scorer, _ in parts])

    def score(self, pairs: Pairs) -> np.ndarray:
        percentiles = []
        for (scorer, _), reference in zip(self.parts, self.references, strict=True):
            values, counts = np.unique(reference, return_counts=True)
            percentiles.append(np.interp(scorer.score(pairs), values, (counts.cumsum() - counts / 2) / counts.sum()))
        return np.average(percentiles, axis=0, weights=[weight for _, weight in self.parts]).astype(np.float32)
