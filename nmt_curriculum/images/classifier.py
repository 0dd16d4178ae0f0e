"""A model on its device, behind the scaling that takes it from stored pixels to its input."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import interpolate

from nmt_curriculum.hardware.device import pick_device, pick_dtype
from nmt_curriculum.images.data.augment import GREY
from nmt_curriculum.images.models import build_model, check_input
from nmt_curriculum.images.options import IMAGE_SIZE, Recipe
from nmt_curriculum.images.pretrained import Intake, load_pretrained, own_intake

PIXEL_SCALE = 64


def intake_of(recipe: Recipe) -> Intake:
    return (
        own_intake(recipe.name)
        if recipe.pretrained
        else Intake(IMAGE_SIZE, (GREY / 255,) * 3, (PIXEL_SCALE / 255,) * 3)
    )


class Classifier:
    """With no ``classes``, a pretrained model gives its features. Without ``weights``, none are downloaded."""

    def __init__(self, recipe: Recipe, classes: int, size: int, weights: bool = True) -> None:
        self.size, self.intake, self._batch_size = size, intake_of(recipe), 2 * recipe.batch_size
        self.device = pick_device(recipe.cpu)
        self.dtype = pick_dtype(self.device, recipe.precision)
        if recipe.pretrained:
            self.model = check_input(recipe.name, load_pretrained(recipe.name, classes, size, weights), size)
        else:
            self.model = build_model(recipe.name, classes, size)
        self.model.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        mean, scale = 255 * np.array(self.intake.mean), 1 / (255 * np.array(self.intake.std))
        self._mean, self._scale = (torch.from_numpy(row).to(self.dtype).to(self.device) for row in (mean, scale))

    def __call__(self, pixels: NDArray[np.uint8]) -> Tensor:
        """(count, side, side, 3) to (count, classes)."""
        side = pixels.shape[1]
        # By whole rows, since broadcasting over an axis of three is several times slower.
        rows = torch.from_numpy(pixels).to(self.device).to(self.dtype).flatten(2)
        batch = rows.sub_(self._mean.repeat(side)).mul_(self._scale.repeat(side)).view(pixels.shape).permute(0, 3, 1, 2)
        if side != self.size:
            batch = interpolate(batch.float(), self.size, mode="bicubic")
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            return self.model(batch).float()

    @torch.no_grad()
    def outputs(self, pixels: NDArray[np.uint8], rows: NDArray[np.int64]) -> NDArray[np.float32]:
        """For these rows of ``pixels``, without augmentation or dropout."""
        self.model.eval()
        return torch.cat([self(pixels[part]) for part in self._batches(rows)]).cpu().numpy()

    def _batches(self, rows: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
        # Large images go in batches that a CPU's cache and a small GPU's memory hold.
        count = max(1, min(self._batch_size, 2**21 // self.size**2))
        return (rows[start : start + count] for start in range(0, len(rows), count))
