"""The Gymnasium environment for image classification."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from data_prep.utility.order import UTILITY
from nmt_curriculum.batches import Ints
from nmt_curriculum.environment.base import Actions, BinnedEnv
from nmt_curriculum.images.options import Budget, Recipe, Steering
from nmt_curriculum.images.steering.bins import Pictures, RankedImages
from nmt_curriculum.images.steering.probes import ImageProbes
from nmt_curriculum.images.steering.trusted import Trusted
from nmt_curriculum.images.task import Task
from nmt_curriculum.images.trainer import Trainer
from nmt_curriculum.sampler import RankSampler


class ImageEnv(BinnedEnv):
    """``scores`` are for ``task.train``: probabilities of a wrong label if ``calibrated``, or else difficulties."""

    signals: ImageProbes

    def __init__(
        self,
        task: Task,
        scores: NDArray[np.float64],
        calibrated: bool = True,
        recipe: Recipe = Recipe(),  # noqa: B008
        budget: Budget = Budget(),  # noqa: B008
        steering: Steering = Steering(),  # noqa: B008
        trusted: Trusted | None = None,
        order: str = UTILITY,
        actions: Actions = "discrete",
    ) -> None:
        self.task, self.recipe = task, recipe
        kept = ~trusted.superseded if trusted else slice(None)
        train, checked = Pictures(task.images, task.train[kept]), trusted.training if trusted else None
        self.ranked = RankedImages(train, checked, scores[kept], calibrated, order, steering.bins, budget.class_balance)
        rewarding = [Pictures(task.images, task.valid), *([trusted.rewarding] if trusted else [])]
        probes = ImageProbes(self.ranked, rewarding, recipe.batch_size)
        super().__init__(self.ranked.bins, probes, budget.steps, recipe.batch_size, steering, actions)

    def restart(self, seed: int) -> None:
        super().restart(seed)
        self.trainer = self.signals.trainer = Trainer.of(self.task, self.recipe, Budget(self.budget), seed=seed)
        self._sampler = RankSampler(self.bins.edges, seed)

    def _train(self) -> tuple[Ints, int, torch.Tensor]:
        drawn = self._sampler.draw(self.mixture, self.recipe.batch_size)
        return drawn, len(drawn), (len(drawn) * self.trainer.update(*self.ranked.batch(drawn))).expand(2)

    def state_dict(self) -> dict[str, Any]:
        """All but the trainer's state."""
        return super().state_dict() | {"sampler": self._sampler.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._sampler.load_state_dict(state["sampler"])
