"""Seeds PyTorch's global generators for a while. Layers and dropout take no generator of their own."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seeds the CPU, and ``device`` if it is the current accelerator. The caller's generators are put back."""
    accelerators = [device] if device and device.type != "cpu" else []
    with torch.random.fork_rng(accelerators, device_type=accelerators[0].type if accelerators else "cuda"):
        torch.default_generator.manual_seed(seed)
        for accelerator in accelerators:
            torch.get_device_module(accelerator).manual_seed(seed)
        yield
