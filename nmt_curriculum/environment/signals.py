"""Measures the learner for a policy: validation likelihood, gradient probes and the prototype batch.

Every rank calls these together; they share the work and get the same answers.
"""

import itertools
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from data_prep.corpus import Corpus
from nmt_curriculum.batches import Batch, Ints, cut_in_order
from nmt_curriculum.environment.checks import over_long
from nmt_curriculum.feeder import RankedPairs
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.protocol import DivergedError, Learner
from nmt_curriculum.options import Setup

PROTOTYPES_PER_BIN = 32
REWARD_BATCHES = 3  # the reward's fixed sample of the validation set, in batches
PROBE_BATCHES = 0.5  # each bin's probe
PROBE_MEMORY = 0.5  # the weight of earlier probes in the smoothed values


def finite(values: NDArray[np.float64]) -> NDArray[np.float64]:
    if not np.isfinite(values).all():
        raise DivergedError
    return values


def _first_batch(pairs: Batch, tokens: float) -> Batch:
    return Batch.gather(pairs, cut_in_order(pairs.source.sizes, pairs.target.sizes, int(tokens))[0])


def _prototype_ranks(corpus: Corpus, edges: Ints) -> Ints:
    """From each bin, the pairs whose score is nearest to the bin's mean."""
    chosen = []
    for number, (start, stop) in enumerate(itertools.pairwise(edges)):
        middle = (start + stop) // 2
        if stop <= corpus.scored:
            middle = start + np.searchsorted(
                corpus.ranked_scores[start:stop], np.float32(corpus.bins[number].mean_score)
            )
        first = max(start, min(middle - PROTOTYPES_PER_BIN // 2, stop - PROTOTYPES_PER_BIN))
        chosen.append(np.arange(first, min(stop, first + PROTOTYPES_PER_BIN)))
    return np.concatenate(chosen)


def alignment(first: list[torch.Tensor], second: list[torch.Tensor]) -> float:
    """The mean cosine over weight matrices, so that no large matrix decides alone."""
    products = torch.stack([a.flatten() @ b.flatten() for a, b in zip(first, second, strict=True)])
    norms = torch.stack(torch._foreach_norm(first)) * torch.stack(torch._foreach_norm(second))
    return float((products / norms.clamp(min=1e-30)).mean())


class Signals:
    def __init__(self, corpus: Corpus, pairs: RankedPairs, learner: Learner, setup: Setup) -> None:
        self._pairs, self._learner = pairs, learner
        self._tokens = min(setup.batches.max_tokens, 8192)
        valid = corpus.split("valid")
        usable = np.flatnonzero(~over_long(valid, setup) & (valid.source.sizes > 1) & (valid.target.sizes > 1))
        self._valid = Batch.gather(valid, np.random.default_rng(0).permutation(usable))
        self._reward_sample = _first_batch(self._valid, REWARD_BATCHES * self._tokens)
        self.prototype_batch = pairs.gather(_prototype_ranks(corpus, pairs.bins.edges))
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 2])
        self.smoothed: NDArray[np.float64] | None = None  # (bins, 2): alignment and likelihood gap

    def _log_likelihoods(self, pairs: Batch) -> NDArray[np.float64]:
        values, mine = np.zeros(len(pairs)), np.arange(ranks.rank(), len(pairs), ranks.world_size())
        if len(mine):
            values[mine] = self._learner.log_likelihoods(Batch.gather(pairs, mine))
        return finite(ranks.add_up_array(values))

    def valid_nll(self) -> float:
        """Nats per token, over the whole validation set."""
        return -float(self._log_likelihoods(self._valid).sum()) / len(self._valid.target.tokens)

    def reward_likelihood(self) -> float:
        """Nats per token, over a fixed sample of it."""
        return float(self._log_likelihoods(self._reward_sample).sum()) / len(self._reward_sample.target.tokens)

    def prototypes(self) -> NDArray[np.float32]:
        return self._log_likelihoods(self.prototype_batch).astype(np.float32)

    def probe(self) -> None:
        """Compare a small gradient from each bin with one from the validation set, without training on either."""
        edges, tokens = self._pairs.bins.edges, PROBE_BATCHES * self._tokens
        enough = max(1, int(tokens) // 4)
        valid = _first_batch(Batch.gather(self._valid, self._rng.permutation(len(self._valid))), self._tokens)
        samples = self._rng.integers(edges[:-1, None], edges[1:, None], size=(len(edges) - 1, enough))
        valid_gradient, valid_nll = self._learner.gradient(valid)
        measured = np.zeros((len(samples), 2))
        for number in range(ranks.rank(), len(samples), ranks.world_size()):
            gradient, nll = self._learner.gradient(_first_batch(self._pairs.gather(samples[number]), tokens))
            measured[number] = alignment(gradient, valid_gradient), valid_nll - nll
        measured = finite(ranks.add_up_array(measured))
        earlier = measured if self.smoothed is None else self.smoothed
        self.smoothed = PROBE_MEMORY * earlier + (1 - PROBE_MEMORY) * measured

    def state_dict(self) -> dict[str, Any]:
        return {
            "rng": self._rng.bit_generator.state,
            "smoothed": None if self.smoothed is None else self.smoothed.tolist(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        self.smoothed = None if state["smoothed"] is None else np.array(state["smoothed"])
