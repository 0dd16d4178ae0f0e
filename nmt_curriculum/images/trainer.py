"""The training loop that scoring, single runs and sweeps all use."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import log_softmax
from torch import Tensor
from torch.nn.functional import cross_entropy

from agents.baselines.pacing import Pacing
from agents.mixture import Mixture
from data_prep.errors import InputError
from nmt_curriculum.hardware.seeding import seeded
from nmt_curriculum.images.classifier import Classifier
from nmt_curriculum.images.data.augment import augment
from nmt_curriculum.images.data.dataset import ImageSet, Split
from nmt_curriculum.images.data.order import arrange
from nmt_curriculum.images.options import Budget, Curriculum, Recipe
from nmt_curriculum.images.pretrained import rate_groups
from nmt_curriculum.images.task import Task
from nmt_curriculum.sampler import RankSampler

STANDARD = Curriculum("standard")
WARM_UP = 0.1  # of the steps, for a pretrained model


@dataclass(frozen=True, eq=False)
class Evaluation:
    """For each image, its log-probabilities of the classes and its label."""

    log_probabilities: NDArray[np.float32]
    labels: NDArray[np.int64]

    @property
    def losses(self) -> NDArray[np.float32]:
        """Cross-entropies in nats."""
        return -self.log_probabilities[np.arange(len(self.labels)), self.labels]

    @property
    def correct(self) -> NDArray[np.bool_]:
        return self.log_probabilities.argmax(axis=1) == self.labels

    @property
    def accuracy(self) -> float:
        """In per cent."""
        return 100 * float(self.correct.mean())


def _optimizer(model: torch.nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    weights = rate_groups(model) if recipe.pretrained else model.parameters()
    settings: dict[str, Any] = {"lr": recipe.rate, "weight_decay": recipe.weight_decay, "fused": True}
    if recipe.optimizer == "adam":
        # Adam would scale up an L2 penalty on the weights that the new task hardly uses, and so erase them.
        return (torch.optim.AdamW if recipe.pretrained else torch.optim.Adam)(weights, **settings)
    optimizer = torch.optim.SGD(weights, momentum=0.9, **settings)
    # Fused SGD fills its momentum in the first step, which float16 skips if it overflows.
    for weight in model.parameters():
        optimizer.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
    return optimizer


class Trainer:
    """Trains one classifier. At step ``t`` it samples uniformly from the first ``g(t)`` images of the order.

    Unlike the authors' code, which moves ``g`` once a pass and never below 256, this follows the paper's text.
    """

    def __init__(
        self,
        images: ImageSet,
        train: Split,
        recipe: Recipe,
        budget: Budget,
        curriculum: Curriculum = STANDARD,
        scores: NDArray[np.float64] | None = None,
        seed: int = 1,
        input_size: int | None = None,
    ) -> None:
        self.recipe, self.steps, self.step = recipe, budget.steps, 0
        self._pixels = images.pixels()
        self._augmentation = recipe.augment or ("crop-flip" if images.mirror else "crop")
        # Separate streams, so that one seed gives every order the same first weights.
        order_seed, sampler_seed, self._seed = map(int, np.random.SeedSequence(seed).generate_state(3))
        order_rng = np.random.default_rng(order_seed)
        self._train = train[arrange(curriculum.order, scores, train.labels, budget.class_balance, order_rng)]
        start = 1.0 if curriculum.order == "standard" else curriculum.pacing_b
        self._pacing = Pacing(curriculum.pacing, curriculum.pacing_a, start)
        self._sampler = RankSampler([0, len(train)], sampler_seed)

        with seeded(self._seed):
            self.classifier = Classifier(recipe, len(images.classes), input_size or images.size)
        self.model, self.device = self.classifier.model, self.classifier.device
        self._optimizer = _optimizer(self.model, recipe)
        self._scaler = torch.amp.GradScaler(self.device.type, enabled=self.classifier.dtype == torch.float16)

    @classmethod
    def of(
        cls,
        task: Task,
        recipe: Recipe,
        budget: Budget,
        curriculum: Curriculum = STANDARD,
        scores: NDArray[np.float64] | None = None,
        seed: int = 1,
    ) -> "Trainer":
        return cls(task.images, task.train, recipe, budget, curriculum, scores, seed, task.input_size)

    @property
    def in_use(self) -> int:
        """How many images the next step draws from."""
        return self._pacing.size(self.step, self.steps, len(self._train))

    @property
    def learning_rate(self) -> float:
        """That of the next step."""
        warming = min(1, (self.step + 1) / (WARM_UP * self.steps)) if self.recipe.pretrained else 1
        return warming * self.recipe.rate * (1 + math.cos(math.pi * self.step / self.steps)) / 2

    def train_until(self, step: int) -> float:
        """Returns the mean loss of the steps taken. How a run is cut into calls does not change its weights."""
        losses = [self.paced_update() for _ in range(self.step, min(step, self.steps))]
        self.check_finite()
        return torch.stack(losses).mean().item() if losses else 0.0

    def check_finite(self) -> None:
        if not all(values.isfinite().all() for values in self.model.state_dict().values()):
            raise self.diverged()

    def diverged(self) -> InputError:
        return InputError(f"The loss stopped being finite by step {self.step}. Lower --lr from {self.recipe.rate:g}.")

    def paced_update(self) -> Tensor:
        ranks = self._sampler.draw(Mixture.first(self.in_use), self.recipe.batch_size)
        return self.update(self._pixels[self._train.rows[ranks]], self._train.labels[ranks])

    def update(self, pixels: NDArray[np.uint8], labels: NDArray[np.int64]) -> Tensor:
        """One step on this batch. Returns its mean loss."""
        # Augmentation and dropout are seeded by the step, so a resumed run repeats them.
        rng = np.random.default_rng([self._seed, self.step])
        dropout_seed = int(rng.integers(2**32))
        if self._augmentation != "none":
            pixels = augment(pixels, rng, flip=self._augmentation == "crop-flip")
        if not self.model.training:
            self.model.train()
        with seeded(dropout_seed, self.device):
            loss = cross_entropy(self.classifier(pixels), torch.from_numpy(labels).to(self.device))
        for group in self._optimizer.param_groups:
            group["lr"] = group.get("share", 1) * self.learning_rate
        self._optimizer.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self.step += 1
        return loss.detach()

    def evaluate(self, split: Split) -> Evaluation:
        """Without augmentation."""
        return Evaluation(log_softmax(self.classifier.outputs(self._pixels, split.rows), axis=1), split.labels)

    def _stateful(self) -> dict[str, Any]:
        return {"model": self.model, "optimizer": self._optimizer, "scaler": self._scaler, "sampler": self._sampler}

    def state_dict(self) -> dict[str, Any]:
        return {"step": self.step, **{name: part.state_dict() for name, part in self._stateful().items()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        for name, part in self._stateful().items():
            part.load_state_dict(state[name])


def gpu_count(recipe: Recipe) -> int:
    return 0 if recipe.cpu else torch.cuda.device_count()
