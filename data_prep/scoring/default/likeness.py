"""How unlike the trusted text a pair is, in its words and in everything else that the scorer measures.

This orders the good pairs by literalness. It has no part in the probability of noise: text may be unusual and sound.
"""

import numpy as np

from data_prep.scoring.default.counts import FOLDS, tally
from data_prep.scoring.default.network import Network, sigmoid
from data_prep.scoring.default.words import Words
from data_prep.scoring.pairs import Pairs

STEPS = 200
MOST_FOR_WORDS = 0.03  # what an unusual choice of words can add to a pair's looseness
MOST_FOR_STRANGENESS = 0.4  # a pair like neither the trusted text nor any known noise may still be a good one


class _Trend:
    """A line against log length, taken off a measure so that it does not rank by length."""

    def __init__(self, values: np.ndarray, pairs: Pairs, weights: np.ndarray) -> None:
        root = np.sqrt(weights)
        self.line = np.linalg.lstsq(self._design(pairs) * root[:, None], values * root, rcond=None)[0]
        self.spread = float(np.sqrt(np.average(self.remove(values, pairs) ** 2, weights=weights))) + 1e-6

    @staticmethod
    def _design(pairs: Pairs) -> np.ndarray:
        return np.stack([np.log(np.minimum(pairs.source.lengths, pairs.target.lengths)), np.ones(len(pairs))], 1)

    def remove(self, values: np.ndarray, pairs: Pairs) -> np.ndarray:
        return values - self._design(pairs) @ self.line


class Likeness:
    def __init__(
        self,
        pairs: Pairs,
        words: list[Words],
        measured: np.ndarray,
        model: np.ndarray,
        good: np.ndarray,
        vocabulary: int,
        random: np.random.Generator | None,
    ) -> None:
        """``model`` marks the pairs to be like, and ``good`` weighs those of the corpus that are no known noise.

        Without ``random``, only the choice of words is compared.
        """
        self.log_odds = []
        for side, side_words in zip(pairs.sides, words, strict=True):
            folds = np.repeat(side_words.folds, side.lengths)
            inside, outside = (
                tally(side.ids, folds, np.repeat(weights, side.lengths), vocabulary) for weights in (model * 1.0, good)
            )
            expected = outside * inside.sum(0) / (outside.sum(0) + 1)
            self.log_odds.append(np.log((expected + 2) / (inside + 2)))
        wording = self._wording(pairs, words)
        self.wording_trend = _Trend(wording[:, 0] + wording[:, 2], pairs, good)

        self.network = None
        held_out = words[0].folds < FOLDS // 4
        if random and all(weights[rows].sum() >= 10 for weights in (model, good) for rows in (held_out, ~held_out)):
            features = np.hstack([measured, wording])
            self.network = Network(features, 2, random)
            labels = np.stack([model / model.sum(), good / good.sum()], 1)
            self.network.train(features[~held_out], labels[~held_out], STEPS, random)
            log_ratios = np.diff(self.network.logits(features[held_out]))[:, 0]
            self.threshold, self.overlap = _find_threshold(log_ratios, model[held_out], good[held_out])
            # Where little of the corpus is like the trusted text, the two are of different domains, which is no fault.
            self.most = MOST_FOR_STRANGENESS * float(np.interp(self.overlap, [0.1, 0.3], [0, 1]))

    def _wording(self, pairs: Pairs, words: list[Words]) -> np.ndarray:
        """For each side, the mean and the largest log odds of a subword in the corpus against the model text."""
        columns = []
        for side, side_words, table in zip(pairs.sides, words, self.log_odds, strict=True):
            odds = table.take(side.ids * FOLDS + np.repeat(side_words.folds, side.lengths))
            columns += [np.add.reduceat(odds, side.starts) / side.lengths, np.maximum.reduceat(odds, side.starts)]
        return np.array(columns, np.float32).T

    def penalty(self, pairs: Pairs, words: list[Words], measured: np.ndarray) -> np.ndarray:
        wording = self._wording(pairs, words)
        unusual = self.wording_trend.remove(wording[:, 0] + wording[:, 2], pairs) / self.wording_trend.spread
        penalty = MOST_FOR_WORDS * sigmoid(unusual)
        if self.network:
            log_ratios = np.diff(self.network.logits(np.hstack([measured, wording])))[:, 0]
            penalty += self.most * sigmoid(log_ratios - self.threshold) ** 3
        return penalty


def _find_threshold(log_ratios: np.ndarray, model: np.ndarray, good: np.ndarray) -> tuple[float, float]:
    """Where the classifier's output marks a pair as strange, and the share of the corpus that is then not strange.

    The corpus less its strange pairs should be distributed as the trusted text is. Of the thresholds that make
    held-out trusted pairs about as likely as the best one does, this takes the most lenient.
    """
    thresholds = np.arange(-10, 20, 0.25)
    ordinary = sigmoid(thresholds[:, None] - log_ratios) + 1e-12
    shares = ordinary @ good / good.sum()
    likelihoods = np.log(ordinary[:, model] + 0.01 * shares[:, None]).sum(1) - model.sum() * np.log(shares)
    best = np.flatnonzero(likelihoods >= likelihoods.max() - 3)[-1]
    return float(thresholds[best]), float(shares[best])
