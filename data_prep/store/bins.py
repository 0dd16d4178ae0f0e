"""A bin, as the manifest stores it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bin:
    name: str
    start: int
    stop: int
    mean_score: float  # nan for a whole corpus beside outside scores
    noise: float | None  # the estimated share of noise, where scores are probabilities
    whole: bool  # a corpus that was given as a bin of its own
