"""Measures an image classifier for a policy, on validation labels that may be as noisy as the training labels.

Plain likelihood would pay a model for doubting itself, which is what wrong labels teach it, so wrong labels would seem
useful. Every measure is therefore taken at the temperature, and the share of random labels, that fit the sample best.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import log_softmax
from torch import Tensor
from torch.nn.functional import cross_entropy

from data_prep.utility.order import spread
from nmt_curriculum.batches import Ints
from nmt_curriculum.environment.probes import Gradient, Probes, finite
from nmt_curriculum.hardware.seeding import seeded
from nmt_curriculum.images.steering.bins import Batch, Pictures, RankedImages
from nmt_curriculum.images.trainer import Trainer

PROTOTYPES_PER_BIN = 32
REWARD_BATCHES, VALID_PROBE_BATCHES, PROBE_BATCHES = 2, 1, 0.25
_SCALES, _NOISE_SHARES = np.geomspace(0.25, 8, 26), np.linspace(0.002, 0.902, 31)


def best_fit(logits: NDArray[np.float32], labels: Ints) -> tuple[float, float, float]:
    """The labels' highest mean log-likelihood, and the scale of the logits and the share of noise that give it."""
    count, classes = logits.shape
    scaled = _SCALES[:, None, None].astype(np.float32) * finite(logits)  # type: ignore[arg-type]
    right = np.exp(log_softmax(scaled, axis=2)[:, np.arange(count), labels])
    shares = _NOISE_SHARES[:, None, None].astype(np.float32)
    likelihoods = np.log((1 - shares) * right + shares / classes).mean(axis=2, dtype=np.float64)
    share, scale = np.unravel_index(likelihoods.argmax(), likelihoods.shape)
    return float(likelihoods[share, scale]), float(_SCALES[scale]), float(_NOISE_SHARES[share])


def _fitted_loss(logits: Tensor, labels: Tensor) -> Tensor:
    _, scale, share = best_fit(logits.detach().cpu().numpy(), labels.cpu().numpy())
    right = cross_entropy(scale * logits, labels, reduction="none").neg().exp()
    return -((1 - share) * right + share / logits.shape[1]).log().mean()


class ImageProbes(Probes):
    """Likelihoods are in nats an image. Each of the ``rewarding`` sets counts alike."""

    trainer: Trainer

    def __init__(self, ranked: RankedImages, rewarding: Sequence[Pictures], batch_size: int) -> None:
        self._ranked, self._rewarding, self._batch_size = ranked, rewarding, batch_size
        self._samples = [self._sample(part, REWARD_BATCHES, np.random.default_rng(0)) for part in rewarding]
        typical = (spread(*span) for span in pairwise(ranked.bins.edges))
        self.prototype_ranks = np.concatenate([ranks[:: -(-len(ranks) // PROTOTYPES_PER_BIN)] for ranks in typical])
        super().__init__(ranked.bins.edges, max(2, int(PROBE_BATCHES * batch_size)))

    def _sample(self, pictures: Pictures, batches: float, rng: np.random.Generator) -> Batch:
        count = max(2, int(batches * self._batch_size / len(self._rewarding)))
        return pictures.batch(np.resize(rng.permutation(len(pictures)), min(count, max(2, len(pictures)))))

    def _logits(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self.trainer.classifier.outputs(pixels, np.arange(len(pixels)))

    def reward_likelihood(self) -> float:
        return float(np.mean([best_fit(self._logits(pixels), labels)[0] for pixels, labels in self._samples]))

    def prototypes(self) -> NDArray[np.float32]:
        pixels, labels = self._ranked.batch(self.prototype_ranks)
        return log_softmax(self._logits(pixels), axis=1)[np.arange(len(labels)), labels]

    def _loss(self, batch: Batch, measure: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        return measure(self.trainer.classifier(batch[0]), torch.from_numpy(batch[1]).to(self.trainer.device))

    def _differentiate(self, batches: Sequence[Batch], measure: Callable[[Tensor, Tensor], Tensor]) -> Gradient:
        loss = torch.stack([self._loss(batch, measure) for batch in batches]).mean()
        matrices = [weight for weight in self.trainer.model.parameters() if weight.dim() > 1]
        gradients = torch.autograd.grad(loss, matrices, materialize_grads=True)
        # An overflow in float16, which training would skip, must not end the run.
        return [gradient.nan_to_num(0, 0, 0) for gradient in gradients], loss.item()

    def _valid_gradient(self, rng: np.random.Generator) -> Gradient:
        samples = [self._sample(part, VALID_PROBE_BATCHES, rng) for part in self._rewarding]
        return self._differentiate(samples, _fitted_loss)

    def _gradient(self, drawn: Ints) -> Gradient:
        return self._differentiate([self._ranked.batch(drawn)], cross_entropy)

    def probe(self) -> None:
        """Gradients are those that training would take. Batch normalisation's running statistics are put back."""
        model = self.trainer.model.train()
        statistics = [(buffer, buffer.clone()) for buffer in model.buffers()]
        with seeded(self.trainer.step, self.trainer.device), torch.enable_grad():
            super().probe()
        for buffer, before in statistics:
            buffer.copy_(before)
