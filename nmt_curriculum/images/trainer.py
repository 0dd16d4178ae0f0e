"""The training loop that scoring, single runs and sweeps all use."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from agents.baselines.pacing import Pacing
from agents.mixture import Mixture
from data_prep.errors import InputError
from nmt_curriculum.hardware.device import pick_device, pick_dtype
from nmt_curriculum.hardware.seeding import seeded
from nmt_curriculum.images.data.augment import GREY, augment
from nmt_curriculum.images.data.dataset import ImageSet, Split
from nmt_curriculum.images.models import build_model
from nmt_curriculum.images.options import Budget, Curriculum, Recipe
from nmt_curriculum.images.order import arrange
from nmt_curriculum.sampler import RankSampler

STANDARD = Curriculum("standard")
PIXEL_SCALE = 64


@dataclass(frozen=True, eq=False)
class Evaluation:
    """For each image, its cross-entropy in nats and whether its label was predicted."""

    losses: NDArray[np.float32]
    correct: NDArray[np.bool_]

    @property
    def accuracy(self) -> float:
        """In per cent."""
        return 100 * float(self.correct.mean())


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
    ) -> None:
        self.recipe, self.steps, self.step = recipe, budget.steps, 0
        self.device = pick_device(recipe.cpu)
        self._dtype = pick_dtype(self.device, recipe.precision)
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
            self.model = build_model(recipe.model, len(images.classes), images.size)
        self.model.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        weights = self.model.parameters()
        settings: dict[str, Any] = {"lr": recipe.rate, "weight_decay": recipe.weight_decay, "fused": True}
        self._optimizer = (
            torch.optim.SGD(weights, momentum=0.9, **settings)
            if recipe.optimizer == "sgd"
            else torch.optim.Adam(weights, **settings)
        )
        self._scaler = torch.amp.GradScaler(self.device.type, enabled=self._dtype == torch.float16)

    @property
    def in_use(self) -> int:
        """How many images the next step draws from."""
        return self._pacing.size(self.step, self.steps, len(self._train))

    def train_until(self, step: int) -> float:
        """Returns the mean loss of the steps taken. How a run is cut into calls does not change its weights."""
        self.model.train()
        total, count = torch.zeros((), device=self.device), 0
        while self.step < min(step, self.steps):
            total += self._update()
            count += 1
        if not (total.isfinite() and all(weight.isfinite().all() for weight in self.model.parameters())):
            raise InputError(
                f"The loss stopped being finite by step {self.step}. Lower --lr from {self.recipe.rate:g}."
            )
        return total.item() / max(1, count)

    def _update(self) -> Tensor:
        # Augmentation and dropout are seeded by the step, so a resumed run repeats them.
        rng = np.random.default_rng([self._seed, self.step])
        dropout_seed = int(rng.integers(2**32))
        ranks = self._sampler.draw(Mixture.first(self.in_use), self.recipe.batch_size)
        pixels = self._pixels[self._train.rows[ranks]]
        if self._augmentation != "none":
            pixels = augment(pixels, rng, flip=self._augmentation == "crop-flip")
        with seeded(dropout_seed, self.device):
            loss = cross_entropy(self._logits(pixels), torch.from_numpy(self._train.labels[ranks]).to(self.device))
        self._optimizer.param_groups[0]["lr"] = self.recipe.rate * (1 + math.cos(math.pi * self.step / self.steps)) / 2
        self._optimizer.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self.step += 1
        return loss.detach()

    def _logits(self, pixels: NDArray[np.uint8]) -> Tensor:
        batch = torch.from_numpy(pixels).to(self.device).to(self._dtype).sub_(GREY).mul_(1 / PIXEL_SCALE)
        with torch.autocast(self.device.type, self._dtype, enabled=self._dtype != torch.float32):
            return self.model(batch.permute(0, 3, 1, 2)).float()

    @torch.no_grad()
    def evaluate(self, split: Split) -> Evaluation:
        """Without augmentation."""
        self.model.eval()
        losses, correct = [], []
        for start in range(0, len(split), size := 2 * self.recipe.batch_size):
            batch = split[start : start + size]
            logits, labels = self._logits(self._pixels[batch.rows]), torch.from_numpy(batch.labels).to(self.device)
            losses.append(cross_entropy(logits, labels, reduction="none"))
            correct.append(logits.argmax(dim=1) == labels)
        return Evaluation(torch.cat(losses).cpu().numpy(), torch.cat(correct).cpu().numpy())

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
