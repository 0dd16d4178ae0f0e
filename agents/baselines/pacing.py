"""Pacing functions: how much of a ranked data set is in use at each point of training.

The first six families are those of Wu et al. 2021. ``competence`` is the square-root form of Platanios et al. 2019.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

# Each maps (starting fraction b, progress u towards the full data set) to the fraction in use.
FAMILIES: dict[str, Callable[[float, float], float]] = {
    "log": lambda b, u: b + (1 - b) * (1 + 0.1 * math.log(u + math.exp(-10))),
    "root": lambda b, u: b + (1 - b) * math.sqrt(u),
    "linear": lambda b, u: b + (1 - b) * u,
    "quadratic": lambda b, u: b + (1 - b) * u**2,
    "exp": lambda b, u: b + (1 - b) * math.expm1(10 * u) / math.expm1(10),
    "step": lambda b, u: b + math.floor(u),
    "competence": lambda b, u: math.sqrt(u * (1 - b**2) + b**2),
}


@dataclass(frozen=True)
class Pacing:
    """Start with the fraction ``b`` of the data, and use all of it from the fraction ``a`` of training on."""

    family: str
    a: float
    b: float

    def __post_init__(self) -> None:
        if self.family not in FAMILIES:
            raise ValueError(f"unknown pacing family {self.family!r}; choose from {', '.join(FAMILIES)}")
        if not (self.a >= 0 and 0 < self.b <= 1):
            raise ValueError(f"pacing needs a >= 0 and 0 < b <= 1, got a={self.a}, b={self.b}")

    def size(self, step: int, total_steps: int, examples: int) -> int:
        """How many of the first-ranked examples are in use at ``step``; at least one."""
        progress = min(1.0, step / (self.a * total_steps)) if self.a else 1.0
        # The margin keeps a product such as 299.99999999999994 from rounding down to 299.
        return max(1, min(examples, math.floor(examples * FAMILIES[self.family](self.b, progress) + 1e-9)))
