"""Teaches the Q-network on simulated runs, of which many thousands cost as much as one real one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from agents.dqn.actions import STRESSES, State, describe, mixtures
from agents.dqn.network import QLearning, QNetwork
from agents.dqn.simulator import OFFSET_SPREAD, PACE_SPREAD, Dynamics
from agents.passes import Floats
from agents.replay import Replay

GRADES, DECISIONS = 12, 16
PROBE_NOISE = 0.15  # nats
ROUNDS, BATCH, RATE = 6, 128, 5e-3
WANDERING = 0.5  # the share of runs that keep to some other stress, so that states off the best path are met too

Chooser = Callable[[Tensor], Tensor]  # from described actions to one of them, for each run


@dataclass(frozen=True, eq=False)
class Runs:
    """Simulated runs side by side, all at the same decision."""

    dynamics: Dynamics
    utility: Floats
    costs: Floats
    shares: Floats  # (runs, actions, grades)
    pace: Floats
    gap_errors: Floats  # (runs, decisions)
    passes: Floats
    recent: Floats
    lost: Floats  # nats, to overfitting
    decision: int = 0

    @classmethod
    def drawn(cls, dynamics: Dynamics, count: int, rng: np.random.Generator) -> "Runs":
        """From corpora that are even to those that are mostly useless, and from a sliver of a pass to forty."""

        def between(low: float, high: float) -> Floats:
            return np.exp(rng.uniform(np.log(low), np.log(high), (count, 1)))

        places = np.sort(rng.random((count, GRADES)))
        places -= places[:, :1]
        utility = -between(0.7, 12) * places ** between(0.6, 2)
        sizes = np.exp(rng.normal(0, 0.7, places.shape) + rng.uniform(0, 6, (count, 1)) * places)
        costs = sizes / sizes.sum(-1, keepdims=True) * between(0.025, 30)
        pace = np.exp(rng.normal(0, PACE_SPREAD, count))
        errors = rng.normal(0, OFFSET_SPREAD, (count, 1)) + rng.normal(0, PROBE_NOISE, (count, DECISIONS))
        return cls(dynamics, utility, costs, mixtures(utility, costs), pace, errors, 0 * costs, 0 * costs, 0 * pace)

    def picked(self, rows: np.ndarray) -> "Runs":
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]

    def described(self) -> Tensor:
        gap = self.dynamics.gap(self.utility, self.passes, self.pace) + self.gap_errors[:, self.decision]
        state = State(self.utility, self.costs, self.passes, self.recent, gap, self.decision / DECISIONS)
        return describe(state, self.shares)

    def likelihood(self) -> Floats:
        return self.dynamics.likelihood(self.utility, self.costs, self.passes, self.recent, self.pace) - self.lost

    def after(self, actions: np.ndarray) -> "Runs":
        shares = self.shares[np.arange(len(actions)), actions]
        recent = self.dynamics.remembered(self.recent, shares, 1 / DECISIONS) if self.decision else shares
        passes = self.passes + shares / self.costs / DECISIONS
        lost = self.lost + self.dynamics.overfitted(shares, self.costs, self.pace) / DECISIONS
        return replace(self, passes=passes, recent=recent, lost=lost, decision=self.decision + 1)

    @torch.no_grad()
    def finished(self, choose: Chooser) -> "Runs":
        runs = self
        while runs.decision < DECISIONS:
            runs = runs.after(choose(runs.described()).numpy())
        return runs


def greedy(network: QNetwork) -> Chooser:
    return lambda described: network(described).argmax(-1)


def _tried(runs: Runs, choose: Chooser) -> dict[str, Tensor]:
    """Every action from each run's state, and all the rewards that come of following the policy from there."""
    count, actions = len(runs.pace), np.arange(len(STRESSES))
    ends = runs.picked(np.arange(count).repeat(len(actions))).after(np.tile(actions, count)).finished(choose)
    returns = ends.likelihood().reshape(count, -1) - runs.likelihood()[:, None]
    tries = torch.from_numpy(actions).expand(count, -1)
    return {"state": runs.described(), "actions": tries, "reward": torch.from_numpy(returns).float()}


def _play(runs: Runs, choose: Chooser, replay: Replay, rng: np.random.Generator) -> None:
    """Each run branches once, at a decision of its own."""
    count = len(runs.pace)
    habits = np.where(rng.random(count) < WANDERING, rng.integers(len(STRESSES), size=count), -1)
    for decision in range(min(count, DECISIONS)):
        replay.extend(_tried(runs.picked(np.arange(decision, count, DECISIONS)), choose))
        with torch.no_grad():
            runs = runs.after(np.where(habits < 0, choose(runs.described()).numpy(), habits))


def practise(network: QNetwork, dynamics: Dynamics, simulations: int, rng: np.random.Generator) -> None:
    """In rounds, so that the returns are those of the policy as it has lately become."""
    count = -(-simulations // ROUNDS)
    learning, replay = QLearning(network, RATE), Replay(2 * count)
    steps = -(-count // 6)
    schedule = torch.optim.lr_scheduler.LinearLR(learning.optimiser, 1.0, 0.0, ROUNDS * steps)
    for _ in range(ROUNDS):
        _play(Runs.drawn(dynamics, count, rng), greedy(network), replay, rng)
        for _ in range(steps):
            learning.update(replay.sample(BATCH, rng))
            schedule.step()
