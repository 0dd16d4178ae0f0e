"""The agent's actions, and what the Q-network is told of each.

An action is the mixture that spends the budget by the passes rule at one stress. Arrays have the grades on their last
axis, and any axes before that are simulated runs. Nothing depends on the grades' order or number.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from agents.passes import LEAST_UTILITY, Floats, allot_passes

STRESSES = np.array([1, 1.4, 2, 2.8, 4, 5.6, 8, 12, 20])
STATE_INPUTS, INPUTS = 6, 13  # the first inputs are the same for every action


@dataclass(frozen=True, eq=False)
class State:
    utility: Floats  # about 0 for the best
    costs: Floats  # the share of the budget that one pass takes
    passes: Floats  # made so far
    recent: Floats  # shares of recent training
    gap: Floats  # by how many nats the model knows the best grades better than the validation text; no axis of grades
    progress: float


def focus(utility: Floats) -> Floats:
    """Weights that pick out the grades which are most like the validation text."""
    return softmax(2 * utility, axis=-1)


def mixtures(utility: Floats, costs: Floats) -> Floats:
    """(..., actions, grades): each action's shares of the budget."""
    costs = costs[..., None, :]
    return costs * allot_passes(utility[..., None, :], costs, 1.0, STRESSES[:, None])


def describe(state: State, shares: Floats) -> Tensor:
    """(..., actions, INPUTS), each on a scale near 1. ``shares`` are the ``mixtures``."""
    value, repeats = np.exp(state.utility / 2), np.log1p(state.passes) / 2
    to_come = np.log1p(state.passes[..., None, :] + (1 - state.progress) * shares / state.costs[..., None, :]) / 2
    best = focus(state.utility)
    of_state = [
        2 * state.progress - 1,
        np.arcsinh(state.gap),
        (best * repeats).sum(-1),
        (state.recent * repeats).sum(-1),
        (state.recent * value).sum(-1),
        np.log((state.costs * value**2).sum(-1)) / 3,  # how much useful text there is for the budget
    ]
    of_action = [
        np.log(STRESSES / 5),
        *((shares @ values[..., None])[..., 0] for values in (value, value**2, repeats)),
        (shares @ state.utility.clip(LEAST_UTILITY)[..., None])[..., 0] / 2,
        (shares * to_come).sum(-1),
        (to_come @ best[..., None])[..., 0],
    ]
    columns = np.broadcast_arrays(*(np.asarray(values)[..., None] for values in of_state), *of_action)
    return torch.from_numpy(np.stack(columns, -1, dtype=np.float32))
