"""Spends a budget on passes over the data, in step with utility.

If a pair's value falls by a constant factor with each repetition (Goyal et al. 2024), the best use of a budget gives it
``stress * (utility - level)`` passes, or none if that is negative. ``level`` is whatever spends the budget.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.policy import Bins, Choice, Policy, View

Floats: TypeAlias = NDArray[np.float64]
STRESS = 2.5
LEAST_UTILITY = -8.0  # below the best; what lies lower is almost all noise
LAST_RESORT = 100.0  # of utility


def shunning_noise(utility: Floats) -> Floats:
    """A long budget lowers the level until noise is drawn, which harms a model more than repeating good text does.

    So noise waits until the rest has had over a hundred passes, as happens only where there is hardly any rest.
    """
    return utility - LAST_RESORT * (utility < utility.max() + LEAST_UTILITY)


def allot_passes(utility: Floats, costs: Floats, budget: ArrayLike, stress: ArrayLike) -> Floats:
    """Passes over each group on the last axis, where one pass over a group takes ``costs`` of the budget."""
    utility, costs = np.broadcast_arrays(utility, costs)
    order = np.argsort(-utility, axis=-1)
    best, spent = (np.take_along_axis(values, order, -1) for values in (utility, costs))
    # Each number of groups that might be used implies a level, and the true one is the highest.
    level = ((np.cumsum(best * spent, -1) - np.divide(budget, stress)) / np.cumsum(spent, -1)).max(-1, keepdims=True)
    return np.multiply(stress, np.maximum(0, utility - level))


class Passes(Policy):
    """The passes rule, which learns nothing. Over the run the stress is multiplied by ``growth``."""

    by_utility = True

    def __init__(self, bins: Bins, planned_pairs: float, stress: float = STRESS, growth: float = 1.0) -> None:
        if not (0 < stress < np.inf and 0 < growth < np.inf):
            raise ValueError(f"the stress and its growth must be above 0, got {stress}, {growth}")
        self.bins, self.planned_pairs, self.stress, self.growth = bins, planned_pairs, stress, growth

    def choose(self, view: View) -> Choice:
        grades, budget = self.bins.grades, getattr(view, "planned_pairs", self.planned_pairs)
        if not budget:
            raise ValueError("the passes rule needs the budget: give Context its planned_pairs")
        costs, stress = grades.costs(budget), self.stress * self.growth ** (view.progress - 0.5)
        return Choice(grades.mixture(costs * allot_passes(shunning_noise(grades.utility), costs, 1.0, stress)))
