"""The mean and the spread of a measurement over seeds."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Spread:
    """Formats as ``mean ± std``: ``f"{spread:.2f}"``. ``std`` is the sample's, so one value has none."""

    mean: float
    std: float | None
    count: int

    @classmethod
    def of(cls, values: Iterable[float]) -> "Spread":
        numbers = [float(value) for value in values]
        return cls(statistics.fmean(numbers), statistics.stdev(numbers) if len(numbers) > 1 else None, len(numbers))

    @property
    def standard_error(self) -> float | None:
        return None if self.std is None else self.std / self.count**0.5

    def __format__(self, spec: str) -> str:
        mean = format(self.mean, spec)
        return mean if self.std is None else f"{mean} ± {self.std:{spec.lstrip('+')}}"
