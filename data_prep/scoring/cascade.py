"""The ``best`` scorer: the default one, with sentence embeddings for the pairs that it is unsure of."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from data_prep.options.scoring import ScorerOptions
from data_prep.scoring.base import Evidence
from data_prep.scoring.columns import KIND, NOISE_KINDS, SCORE
from data_prep.scoring.default.scorer import DefaultScorer, fit_default
from data_prep.scoring.embeddings import Embeddings, fit_embeddings
from data_prep.scoring.pairs import Pairs

UNSURE = 0.1, 0.9
ANCHOR_PAIRS = 100
# Of the default scorer's log odds, of the scaled distance, and the bias: as ``benchmark_real_noise.py`` fits them.
WEIGHTS = 0.8, 6.0, -1.0
# Embeddings take these for good translations, so they cannot clear them.
_UNSEEN = [NOISE_KINDS.index(kind) for kind in ("wrong language", "copy", "numbers differ", "mojibake", "shuffled")]


@dataclass(frozen=True)
class Cascade:
    default: DefaultScorer
    embeddings: Embeddings
    anchors: tuple[float, float]  # the usual distance of a translation, and that of an unrelated sentence
    threaded = True

    @property
    def calibrated(self) -> bool:
        return self.default.calibrated

    def scaled_distances(self, pairs: Pairs) -> np.ndarray:
        """From about 0 for a translation to 1 for unrelated sentences, whatever the model and the languages."""
        near, far = self.anchors
        return (self.embeddings.score(pairs) - near) / max(far - near, 0.05)

    def score(self, pairs: Pairs) -> np.ndarray:
        return self.assess(pairs)[SCORE]

    def assess(self, pairs: Pairs) -> dict[str, np.ndarray]:
        columns = self.default.assess(pairs)
        rows = unsure(columns[SCORE])
        first = columns[SCORE][rows]
        second = expit(WEIGHTS[0] * logit(first) + WEIGHTS[1] * self.scaled_distances(pairs.take(rows)) + WEIGHTS[2])
        unseen = np.isin(columns[KIND][rows], _UNSEEN) & (first > 0.5)
        columns[SCORE][rows] = np.where(unseen, np.maximum(first, second), second)
        return columns


def unsure(scores: np.ndarray) -> np.ndarray:
    return np.flatnonzero((scores > UNSURE[0]) & (scores < UNSURE[1]))


def join(default: DefaultScorer, embeddings: Embeddings, evidence: Evidence) -> Cascade:
    pairs = evidence.sample.take(np.random.default_rng(evidence.seed).permutation(len(evidence.sample))[:5000])
    sure = np.argsort(np.maximum(default.score(pairs), UNSURE[0]), kind="stable")[:ANCHOR_PAIRS]
    good = pairs.take(sure)
    unrelated = Pairs(good.source, good.target.take(np.roll(np.arange(len(good)), 1))).head(ANCHOR_PAIRS // 3)
    near, far = (float(np.median(embeddings.score(part))) for part in (good, unrelated))
    return Cascade(default, embeddings, (near, far))


def fit_best(options: ScorerOptions, evidence: Evidence) -> Cascade:
    embeddings = fit_embeddings(options, evidence)
    return join(fit_default(options, evidence), embeddings, evidence)
