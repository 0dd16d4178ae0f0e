"""Policies that follow a plan made beforehand."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from agents.baselines.pacing import Pacing
from agents.mixture import Mixture
from agents.policy import Bins, Choice, Policy, View

WANG_FLOOR = 0.2
WANG_REACH = 0.5


def wang_fraction(progress: float, floor: float = WANG_FLOOR, reach: float = WANG_REACH) -> float:
    """The cleanest fraction in use: it halves at a steady rate, down to ``floor`` at the progress ``reach``."""
    return max(floor, floor ** (progress / reach))


def linear_epsilon(progress: float, hold: float, decay: float, floor: float) -> float:
    """1 until the progress ``hold``, then down to ``floor`` over a further ``decay``."""
    return floor + (1 - floor) * min(1.0, max(0.0, (hold + decay - progress) / decay))


class Stages(Policy):
    """Mixtures in turn, each for its share of the budget. One stage is a fixed mixture."""

    def __init__(self, mixtures: Sequence[Mixture], lengths: Sequence[float] = (1.0,)) -> None:
        if not mixtures or len(lengths) != len(mixtures) or not all(0 < length < math.inf for length in lengths):
            raise ValueError(f"every stage needs a length above 0, got {list(lengths)}")
        self.mixtures = mixtures
        self.starts = [start / sum(lengths) for start in itertools.accumulate(lengths[:-1], initial=0.0)]
        self.last_stage = self.starts[-1]

    def choose(self, view: View) -> Choice:
        return Choice(self.mixtures[bisect.bisect_right(self.starts, view.progress + 1e-9) - 1])


class Wang(Policy):
    """Online selection (Wang et al. 2018), in the limit of a large buffer: uniform over a shrinking cleanest part.

    With ``by_bins`` it telescopes, dropping whole bins in turn, as in Kumar et al. 2019.
    """

    def __init__(self, bins: Bins, floor: float = WANG_FLOOR, reach: float = WANG_REACH, by_bins: bool = False) -> None:
        if not (0 < floor <= 1 and 0 < reach <= 1):
            raise ValueError(f"the floor and the progress at which it is reached lie in (0, 1], got {floor}, {reach}")
        self.bins, self.floor, self.last_stage, self.by_bins = bins, floor, reach, by_bins

    def choose(self, view: View) -> Choice:
        count = round(self.bins.scored * wang_fraction(view.progress, self.floor, self.last_stage))
        if self.by_bins:
            edges = self.bins.edges[1 : self.bins.scored_bins + 1]
            count = int(edges[np.abs(edges - count).argmin()])
        return Choice(self.bins.cleanest(count))


class Paced(Policy):
    """A growing first part of the order."""

    decisions = 300
    RESOLUTION = 10**6

    def __init__(self, bins: Bins, pacing: Pacing) -> None:
        self.bins, self.pacing, self.last_stage = bins, pacing, min(1.0, pacing.a)

    def choose(self, view: View) -> Choice:
        step = round(view.progress * self.RESOLUTION)
        return Choice(self.bins.cleanest(self.pacing.size(step, self.RESOLUTION, self.bins.scored)))


class FixedEpsilon(Policy):
    """A random bin with falling probability, else the cleanest: the paper's agent with its learning taken out."""

    decisions = 300

    def __init__(self, bins: Bins, seed: int, hold: float, decay: float, floor: float) -> None:
        self.bins, self.schedule, self.last_stage = bins, (hold, decay, floor), hold + decay
        self.rng = np.random.default_rng(seed)

    def choose(self, view: View) -> Choice:
        epsilon = linear_epsilon(view.progress, *self.schedule)
        explored = bool(self.rng.random() < epsilon)
        chosen = int(self.rng.integers(len(self.bins))) if explored else 0
        return Choice(self.bins.only(chosen), {"epsilon": epsilon, "explored": explored, "action": f"bin {chosen}"})

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rng.bit_generator.state = state["rng"]
