"""What an environment measures of its learner for a policy, whatever is being trained.

Every rank calls these together; they share the work and get the same answers.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from nmt_curriculum.batches import Ints
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.protocol import DivergedError

PROBE_MEMORY = 0.5  # the weight of earlier probes in the smoothed values

Gradient = tuple[list[torch.Tensor], float]  # a tensor for each weight matrix, and the mean loss in nats


def finite(values: NDArray[np.float64]) -> NDArray[np.float64]:
    if not np.isfinite(values).all():
        raise DivergedError
    return values


def alignment(first: list[torch.Tensor], second: list[torch.Tensor]) -> float:
    """The mean cosine over weight matrices, so that no large matrix decides alone."""
    products = torch.stack([a.flatten() @ b.flatten() for a, b in zip(first, second, strict=True)])
    norms = torch.stack(torch._foreach_norm(first)) * torch.stack(torch._foreach_norm(second))
    return float((products / norms.clamp(min=1e-30)).mean())


class Probes:
    """A subclass measures likelihoods and gradients. ``drawn`` ranks of each bin are offered for each probe."""

    def __init__(self, edges: Ints, drawn: int) -> None:
        self._edges, self._drawn = edges, drawn
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 2])
        self.smoothed: NDArray[np.float64] | None = None  # (bins, 2): alignment and likelihood gap

    def reward_likelihood(self) -> float:
        """The mean log-likelihood of a fixed sample of the validation set, in nats."""
        raise NotImplementedError

    def prototypes(self) -> NDArray[np.float32]:
        """The log-likelihoods of a fixed batch of typical examples from every bin."""
        raise NotImplementedError

    def _valid_gradient(self, rng: np.random.Generator) -> Gradient:
        raise NotImplementedError

    def _gradient(self, drawn: Ints) -> Gradient:
        raise NotImplementedError

    def probe(self) -> None:
        """Compare a small gradient from each bin with one from the validation set, without training on either."""
        edges = self._edges
        valid_gradient, valid_nll = self._valid_gradient(self._rng)
        samples = self._rng.integers(edges[:-1, None], edges[1:, None], size=(len(edges) - 1, self._drawn))
        measured = np.zeros((len(samples), 2))
        for number in range(ranks.rank(), len(samples), ranks.world_size()):
            gradient, nll = self._gradient(samples[number])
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
