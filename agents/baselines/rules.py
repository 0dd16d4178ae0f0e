"""Two rules that see what the agent sees and learn nothing: its honest rivals."""

import numpy as np

from agents.baselines.schedules import Stages
from agents.policy import FEATURES, Bins, Choice, Policy, View


def noise_cut(bins: Bins) -> Policy:
    """Train on the bins that the scorer takes to be mostly clean."""
    if np.isnan(bins.noise[: bins.scored_bins]).any():
        raise ValueError("it needs the default scorer's estimates of noise, and this data has other scores")
    return Stages([bins.only(bins.mostly_clean)])


class FollowProbes(Policy):
    """Train on the bins whose gradient agrees with the validation set's nearly as well as the best bin's does."""

    MARGIN = 0.05
    shortest_interval = 40

    def __init__(self, bins: Bins) -> None:
        self.bins = bins

    def choose(self, view: View) -> Choice:
        alignment = view.features()[:, FEATURES.index("alignment")]
        kept = alignment >= alignment.max() - self.MARGIN
        return Choice(self.bins.only(kept), {"observation": {"alignment": alignment.tolist()}})
