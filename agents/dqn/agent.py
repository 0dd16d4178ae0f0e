"""The agent, and the policy through which it steers a run.

One run gives only some thirty rewards, so the agent starts from what it was taught.
"""

import copy
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.baselines.schedules import linear_epsilon
from agents.dqn.actions import STRESSES, State, describe, focus, mixtures
from agents.dqn.appraiser import Appraiser, fit_appraiser
from agents.dqn.experience import ALIGNMENT, EPOCHS, GAP, RECENT, Episode
from agents.dqn.network import QLearning, QNetwork
from agents.dqn.practice import practise
from agents.dqn.simulator import fit_dynamics
from agents.passes import Floats, shunning_noise
from agents.policy import FEATURES, Bins, Choice, Policy, View
from agents.replay import Replay

LABELS = [f"stress {stress:g}" for stress in STRESSES]
UPDATES_PER_PROBE = 7  # at least, for each bin, so that observing stays a small part of the run
JUDGED_DECISIONS = 10
BATCH, CAPACITY = 32, 2000
TAUGHT_FITS, TAUGHT_RATE = 1, 3e-5  # after each decision
FRESH_FITS, FRESH_RATE, FRESH_EPSILON = 10, 3e-3, (0.1, 0.4, 0.02)


class Agent:
    """A Q-network, an appraiser, the real episodes that they were learned from, and a record of how."""

    def __init__(self, seed: int, saved: dict[str, Any] | None = None) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network, self.appraiser = QNetwork(), Appraiser()
        self.episodes: list[Episode] = []
        self.record: dict[str, Any] = {}
        if saved:
            self.network.load_state_dict(saved["network"])
            self.appraiser.load_state_dict(saved["appraiser"])
            self.episodes, self.record = list(map(Episode.restored, saved["episodes"])), dict(saved["record"])

    def study(self, simulations: int, seed: int) -> None:
        """Learn afresh from all the episodes."""
        dynamics, fit = fit_dynamics(self.episodes)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network, self.appraiser = QNetwork(), fit_appraiser(self.episodes)
        practise(self.network, dynamics, simulations, np.random.default_rng(seed))
        self.record |= {"dynamics": asdict(dynamics), "fit": fit, "simulations": simulations}

    def saved(self) -> dict[str, Any]:
        """What another run starts from."""
        networks = {"network": self.network.state_dict(), "appraiser": self.appraiser.state_dict()}
        return {**networks, "episodes": [episode.stored() for episode in self.episodes], "record": self.record}


class DQN(Policy):
    """A taught agent acts greedily: its probes see every bin without training on it. A fresh one has to explore."""

    wants_reward = by_utility = True
    decisions = 30

    def __init__(self, bins: Bins, seed: int, saved: dict[str, Any] | None = None, learning: bool = True) -> None:
        self.bins, self.fresh = bins, saved is None
        self.shortest_interval = UPDATES_PER_PROBE * len(bins)
        self.last_stage = sum(FRESH_EPSILON[:2]) if self.fresh else 0.0
        self.agent, self.replay, self.rng = Agent(seed, saved), Replay(CAPACITY), np.random.default_rng(seed)
        self.learning = QLearning(self.agent.network, FRESH_RATE if self.fresh else TAUGHT_RATE) if learning else None
        self.last: dict[str, Tensor] = {}  # the decision under way
        self.played: dict[str, list[Any]] = {"features": [], "shares": [], "rewards": []}
        self.planned_pairs = 1.0

    def _observations(self) -> Floats:
        return np.array(self.played["features"][-JUDGED_DECISIONS:])

    def _offers(self, observations: Floats, view: View) -> tuple[Floats, Floats, Tensor]:
        """Each bin's utility as the agent judges it, and each action's mixture and description."""
        bins, owners, features = self.bins, self.bins.bin_of_grade, observations[-1]
        judged = self.agent.appraiser.judge(observations, bins.informative)
        utility = bins.grades.utility + (judged - bins.mean(bins.grades.utility))[owners]
        costs = bins.grades.costs(view.planned_pairs)
        shares = mixtures(shunning_noise(utility), costs)
        # Only whole bins are observed. Within one, the grades are taken to have been drawn as its utility has it.
        within = shares.mean(0) + 1e-9 * costs
        within /= np.bincount(owners, within)[owners]
        passes = (np.expm1(features[:, EPOCHS]) * np.bincount(owners, costs))[owners] * within / costs
        recent = features[owners, RECENT] * within
        gap = features[owners, GAP] @ focus(utility)
        state = State(utility, costs, passes, recent / max(recent.sum(), 1e-9), gap, view.progress)
        return judged, shares, describe(state, shares)

    @torch.no_grad()
    def choose(self, view: View) -> Choice:
        features = view.features().astype(np.float64)
        self.played["features"][-1:] = [features.tolist()]  # after the first decision, ``learn`` has just seen the same
        judged, shares, described = self._offers(self._observations(), view)
        values = self.agent.network(described)
        epsilon = linear_epsilon(view.progress, *FRESH_EPSILON) if self.fresh else 0.0
        explored = bool(self.rng.random() < epsilon)
        chosen = len(self.played["shares"]) % len(LABELS) if explored else int(values.argmax())
        self.last = {"state": described, "actions": torch.tensor([chosen])}
        self.played["shares"].append(shares[chosen].tolist())
        notes = {
            "action": LABELS[chosen],
            "stress": float(STRESSES[chosen]),
            "epsilon": epsilon,
            "explored": explored,
            "q_values": dict(zip(LABELS, values.tolist(), strict=True)),
            "observation": dict(zip(FEATURES, features.T.tolist(), strict=True)),
            "utility": judged.tolist(),
            "sensitivity": self._sensitivity(view, values),
        }
        return Choice(self.bins.grades.mixture(shares[chosen]), notes)

    def _sensitivity(self, view: View, values: Tensor) -> dict[str, float]:
        """For each observation, how far the actions' values move against one another when all bins look alike in it."""
        moves = {}
        for column in (ALIGNMENT, GAP, EPOCHS, RECENT):
            blinded = self._observations()
            blinded[..., column] = blinded[..., column].mean(-1, keepdims=True)
            moved = self.agent.network(self._offers(blinded, view)[2]) - values
            moves[FEATURES[column]] = float((moved - moved.mean()).abs().mean())
        return moves

    def learn(self, reward: float, view: View) -> None:
        if not self.last:
            return
        features, self.planned_pairs = view.features().astype(np.float64), view.planned_pairs
        self.played["features"].append(features.tolist())
        self.played["rewards"].append(reward)
        if self.learning:
            after = self._offers(self._observations(), view)[2][None]
            self.replay.add({**self.last, "reward": [reward], "after": after, "going_on": [float(view.progress < 1)]})
            for _ in range(FRESH_FITS if self.fresh else TAUGHT_FITS):
                self.learning.update(self.replay.sample(BATCH, self.rng))

    def saved(self) -> dict[str, Any]:
        """The agent for another run, with this one among its episodes."""
        agent = copy.copy(self.agent)
        if count := len(self.played["rewards"]):
            features, shares, rewards = self.played.values()
            own = Episode.of(self.bins, self.planned_pairs, 0, [features], [shares[:count]], [rewards])
            agent.episodes = [*agent.episodes, own]
        return agent.saved()

    def state_dict(self) -> dict[str, Any]:
        return {
            "agent": self.agent.saved(),
            "learning": self.learning and self.learning.state_dict(),
            "replay": self.replay.columns,
            "rng": self.rng.bit_generator.state,
            "run": (self.last, self.played, self.planned_pairs),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """What ``state`` lacks stays as it is."""
        state = self.state_dict() | state | {"agent": self.agent.saved() | state["agent"]}
        network, self.agent = self.agent.network, Agent(0, state["agent"])
        network.load_state_dict(state["agent"]["network"])
        self.agent.network = network
        if self.learning and state["learning"]:
            self.learning.load_state_dict(state["learning"])
        self.replay, self.rng.bit_generator.state = Replay(CAPACITY, state["replay"]), state["rng"]
        self.last, self.played, self.planned_pairs = state["run"]
