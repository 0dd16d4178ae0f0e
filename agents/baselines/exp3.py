"""EXP3 over bins (Graves et al. 2017; Kreutzer et al. 2021), rewarded on the validation set."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.policy import Bins, Choice, Policy, View

REWARD_WINDOW = 5000


class Exp3(Policy):
    wants_reward = True
    decisions = 300

    def __init__(self, bins: Bins, seed: int, rate: float | None = None, exploration: float = 0.05) -> None:
        """The papers' rate suits 10^5 decisions; the default is the one that minimises EXP3's bound for this many."""
        self.rate = float(np.sqrt(2 * np.log(len(bins)) / (len(bins) * self.decisions))) if rate is None else rate
        if not (self.rate >= 0 and 0 < exploration <= 1):
            raise ValueError(f"the rate is at least 0 and exploration lies in (0, 1], got {rate}, {exploration}")
        self.bins, self.exploration = bins, exploration
        self.rng = np.random.default_rng(seed)
        self.logits = np.zeros(len(bins))
        self.rewards: list[float] = []
        self.chosen = 0

    def probabilities(self) -> NDArray[np.float64]:
        weights = np.exp(self.logits - self.logits.max())
        return (1 - self.exploration) * weights / weights.sum() + self.exploration / len(weights)

    def choose(self, view: View) -> Choice:
        probabilities = self.probabilities()
        self.chosen = int(self.rng.choice(len(self.bins), p=probabilities))
        notes = {"action": f"bin {self.chosen}", "observation": {"probability": probabilities.tolist()}}
        return Choice(self.bins.only(self.chosen), notes)

    def learn(self, reward: float, view: View) -> None:
        self.rewards = [*self.rewards[1 - REWARD_WINDOW :], reward]
        low, high = np.percentile(self.rewards, [20, 80])
        scaled = np.interp(reward, [low, high], [-1, 1]) if high > low else 0.0
        self.logits[self.chosen] += self.rate * scaled / self.probabilities()[self.chosen]

    def state_dict(self) -> dict[str, Any]:
        state = {"logits": self.logits.tolist(), "rewards": self.rewards, "chosen": self.chosen}
        return {**state, "rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.logits, self.rewards, self.chosen = np.array(state["logits"]), state["rewards"], state["chosen"]
        self.rng.bit_generator.state = state["rng"]
