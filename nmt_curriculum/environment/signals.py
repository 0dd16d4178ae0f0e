"""Measures a translation learner for a policy: validation likelihood, gradient probes and the prototype batch."""

import itertools

import numpy as np
from numpy.typing import NDArray

from data_prep.corpus import Corpus
from data_prep.utility.order import UTILITY, Order, fitted_lines
from nmt_curriculum.batches import Batch, Ints, cut_in_order
from nmt_curriculum.environment.checks import over_long
from nmt_curriculum.environment.probes import Gradient, Probes, finite
from nmt_curriculum.feeder import RankedPairs
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.protocol import Learner
from nmt_curriculum.options import Setup

PROTOTYPES_PER_BIN = 32
REWARD_BATCHES = 3  # the reward's fixed sample of the validation sets, in batches
PROBE_BATCHES = 0.5  # each bin's probe


def _first_batch(pairs: Batch, tokens: float) -> Batch:
    return Batch.gather(pairs, cut_in_order(pairs.source.sizes, pairs.target.sizes, int(tokens))[0])


def _prototype_ranks(order: Order) -> Ints:
    """From each bin, the pairs whose score is nearest to the bin's mean, or else those at its middle."""
    chosen, corpus = [], order.corpus
    for number, (start, stop) in enumerate(itertools.pairwise(order.edges)):
        middle = (start + stop) // 2
        if order.name != UTILITY and stop <= corpus.scored:
            middle = start + np.searchsorted(
                corpus.ranked_scores[start:stop], np.float32(corpus.bins[number].mean_score)
            )
        first = max(start, min(middle - PROTOTYPES_PER_BIN // 2, stop - PROTOTYPES_PER_BIN))
        chosen.append(np.arange(first, min(stop, first + PROTOTYPES_PER_BIN)))
    return np.concatenate(chosen)


class Signals(Probes):
    def __init__(self, corpus: Corpus, pairs: RankedPairs, learner: Learner, setup: Setup) -> None:
        self._pairs, self._learner = pairs, learner
        self._tokens = min(setup.batches.max_tokens, 8192)
        self._weights = setup.validation.subsets(corpus.valid_splits)
        self._valid: dict[str, Batch] = {}
        self._rewarding: list[tuple[Batch, float]] = []  # the lines that relevance was not fitted on, and their weight
        for name, weight in self._weights.items():
            valid = corpus.split(name)
            usable = np.flatnonzero(~over_long(valid, setup) & (valid.source.sizes > 1) & (valid.target.sizes > 1))
            lines = np.random.default_rng(0).permutation(usable)
            self._valid[name] = Batch.gather(valid, lines)
            if weight:
                self._rewarding.append(
                    (Batch.gather(valid, lines[~np.isin(lines, fitted_lines(corpus, name))]), weight)
                )
        self._reward_samples = [
            (_first_batch(valid, weight * REWARD_BATCHES * self._tokens), weight) for valid, weight in self._rewarding
        ]
        self.prototype_batch = pairs.gather(_prototype_ranks(pairs.order))
        super().__init__(pairs.bins.edges, max(1, int(PROBE_BATCHES * self._tokens) // 4))

    def _log_likelihoods(self, pairs: Batch) -> NDArray[np.float64]:
        values, mine = np.zeros(len(pairs)), np.arange(ranks.rank(), len(pairs), ranks.world_size())
        if len(mine):
            values[mine] = self._learner.log_likelihoods(Batch.gather(pairs, mine))
        return finite(ranks.add_up_array(values))

    def _per_token(self, pairs: Batch) -> float:
        return float(self._log_likelihoods(pairs).sum()) / len(pairs.target.tokens)

    def valid_nlls(self) -> dict[str, float]:
        """Nats per token, over each whole validation set."""
        return {name: -self._per_token(valid) for name, valid in self._valid.items()}

    def valid_nll(self) -> float:
        """Their weighted mean."""
        return sum(self._weights[name] * nll for name, nll in self.valid_nlls().items())

    def reward_likelihood(self) -> float:
        return sum(weight * self._per_token(sample) for sample, weight in self._reward_samples)

    def prototypes(self) -> NDArray[np.float32]:
        return self._log_likelihoods(self.prototype_batch).astype(np.float32)

    def _valid_gradient(self, rng: np.random.Generator) -> Gradient:
        shuffled = ((Batch.gather(valid, rng.permutation(len(valid))), weight) for valid, weight in self._rewarding)
        return self._learner.gradient(
            Batch.joined([_first_batch(valid, weight * self._tokens) for valid, weight in shuffled])
        )

    def _gradient(self, drawn: Ints) -> Gradient:
        return self._learner.gradient(_first_batch(self._pairs.probed(drawn), PROBE_BATCHES * self._tokens))
