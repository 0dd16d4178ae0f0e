"""A bin, as the manifest stores it."""

import math
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Bin:
    name: str
    start: int
    stop: int
    mean_score: float  # nan where the pairs have no scores
    noise: float | None  # the estimated share of noise, where scores are probabilities
    whole: bool  # a corpus that was given as a bin of its own

    def record(self) -> dict[str, Any]:
        """For JSON, which has no nan."""
        return {**asdict(self), "mean_score": None if math.isnan(self.mean_score) else self.mean_score}

    @classmethod
    def of(cls, record: dict[str, Any]) -> "Bin":
        return cls(**{**record, "mean_score": math.nan if record["mean_score"] is None else record["mean_score"]})
