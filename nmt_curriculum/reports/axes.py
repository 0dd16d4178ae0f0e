"""Scales that place data on a chart, with round ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

LONGEST_NAME = 34


@dataclass(frozen=True)
class Axis:
    """Maps the values ``low`` to ``high`` onto the pixels ``start`` to ``stop``."""

    low: float
    high: float
    start: float
    stop: float
    ticks: Sequence[tuple[float, str]]

    def __call__(self, values: ArrayLike) -> NDArray[np.float64]:
        fractions = (np.asarray(values, dtype=float) - self.low) / (self.high - self.low)
        return np.round(self.start + fractions * (self.stop - self.start), 1)

    @classmethod
    def covering(cls, values: ArrayLike, start: float, stop: float, pad: float = 0, percent: bool = False) -> "Axis":
        """An axis over the finite ``values``, widened on both sides by the fraction ``pad``."""
        numbers = np.asarray(values, dtype=float)
        numbers = numbers[np.isfinite(numbers)]
        low, high = (float(numbers.min()), float(numbers.max())) if numbers.size else (0.0, 1.0)
        if math.isclose(low, high):
            low, high = (low - 0.5, high + 0.5) if low else (0.0, 1.0)
        margin = pad * (high - low)
        low, high = low - margin * (low != 0), high + margin
        rough = (high - low) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        ticks = [index * step for index in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
        labels = [f"{100 * tick:.6g}%" if percent else short_number(tick) for tick in ticks]
        return cls(low, high, start, stop, list(zip(ticks, labels, strict=True)))

    @classmethod
    def of_names(cls, names: Sequence[str], start: float, stop: float, most: int = 24) -> "Axis":
        """Name ``i`` is centred on the value ``i``. At most ``most`` of them are written."""
        short = [name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…" for name in names]
        return cls(-0.5, len(names) - 0.5, start, stop, list(enumerate(short))[:: math.ceil(len(names) / most)])


def short_number(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e4, "k")):
        if abs(value) >= size:
            return f"{value / (1e3 if suffix == 'k' else size):.5g}{suffix}"
    return f"{value:,.6g}"
