"""The training loop that the task models share."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch

T = TypeVar("T")


def fit(
    parameters: Iterable[torch.Tensor], loss: Callable[[T], torch.Tensor], batches: Sequence[T], rate: float
) -> None:
    """One Adam step on each batch. The rate falls to zero over the second half, which steadies the final score."""
    optimiser = torch.optim.Adam(
        [tensor for tensor in parameters if tensor.requires_grad], betas=(0.9, 0.99), fused=True
    )
    for step, batch in enumerate(batches):
        optimiser.param_groups[0]["lr"] = rate * min(1.0, 2 * (1 - step / len(batches)))
        value = loss(batch)
        if not math.isfinite(value.item()):
            raise FloatingPointError("the task's loss is not finite")
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
