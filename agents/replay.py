"""Q-learning's memory: n-step transitions and a buffer to replay them from."""

from typing import Any

import numpy as np
import torch
from torch import Tensor


class Replay:
    """Transitions as named tensors of equal length; the oldest give way."""

    def __init__(self, capacity: int, columns: dict[str, Tensor] | None = None) -> None:
        self.capacity = capacity
        self.columns = dict(columns or {})

    def __len__(self) -> int:
        return len(self.columns["reward"]) if self.columns else 0

    def add(self, transition: dict[str, Any]) -> None:
        self.extend({name: torch.as_tensor(value)[None] for name, value in transition.items()})

    def extend(self, rows: dict[str, Tensor]) -> None:
        for name, column in rows.items():
            self.columns[name] = torch.cat([self.columns.get(name, column[:0]), column])[-self.capacity :]

    def sample(self, count: int, rng: np.random.Generator) -> dict[str, Tensor]:
        rows = torch.from_numpy(rng.integers(len(self), size=count))
        return {name: column[rows] for name, column in self.columns.items()}


class NStep:
    """Holds each step back until the next ``horizon`` rewards, or the episode's end, are known."""

    def __init__(self, horizon: int, discount: float) -> None:
        self.horizon, self.discount = horizon, discount
        self.waiting: list[dict[str, Any]] = []

    def push(self, state: Tensor, action: Any, reward: float, after: Tensor, terminated: bool) -> list[dict[str, Any]]:
        """The transitions that are now complete. ``discount`` weighs the value of ``after``, the true next state."""
        self.waiting.append({"state": state, "action": action, "reward": 0.0, "discount": 1.0})
        for step in self.waiting:
            step["reward"] += step["discount"] * reward
            step["discount"] *= 0.0 if terminated else self.discount
        ready = len(self.waiting) if terminated else max(0, len(self.waiting) - self.horizon + 1)
        complete, self.waiting = self.waiting[:ready], self.waiting[ready:]
        return [{**step, "after": after} for step in complete]
