"""Real training, as the agent remembers it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from agents.passes import Floats
from agents.policy import FEATURES, Bins

ALIGNMENT, GAP, EPOCHS, PACE, _, RECENT, PROGRESS, UTILITY = range(len(FEATURES))


@dataclass(frozen=True, eq=False)
class Episode:
    """Several tries of one stretch of training, from the same start. Their rewards differ by their mixtures alone."""

    features: Floats  # (tries, decisions + 1, bins, len(FEATURES))
    shares: Floats  # (tries, decisions, grades): of the budget
    rewards: Floats  # (tries, decisions)
    utility: Floats  # (grades,): as the scores give it
    costs: Floats  # (grades,): the share of the budget that one pass takes
    bin_of: Floats  # (grades,)
    scored: bool  # whether the scores told good bins from bad
    tokens: int  # that each try was trained on; 0 if unknown

    @classmethod
    def of(cls, bins: Bins, planned_pairs: float, tokens: int, *played: Any) -> "Episode":
        """``played`` is the features, the shares and the rewards."""
        grades, (features, shares, rewards) = bins.grades, map(np.array, played)
        costs, bin_of = grades.costs(planned_pairs), bins.bin_of_grade.astype(np.float64)
        episode = cls(features, shares, rewards, grades.utility, costs, bin_of, bins.informative, tokens)
        return cls.restored(episode.stored())  # so that resumed teaching sees the same

    @property
    def whole(self) -> bool:
        progress = self.features[0, :, 0, PROGRESS]
        return bool(progress[0] == 0 and progress[-1] == 1)

    def stored(self) -> dict[str, torch.Tensor]:
        return {name: torch.tensor(value, dtype=torch.float32) for name, value in vars(self).items()}

    @classmethod
    def restored(cls, stored: dict[str, torch.Tensor]) -> "Episode":
        arrays = {name: value.double().numpy() for name, value in stored.items() if value.ndim}
        return cls(**arrays, scored=bool(stored["scored"]), tokens=int(stored["tokens"]))
