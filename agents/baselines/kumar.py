"""The agent of Kumar et al. 2019: a plain DQN that sees a prototype batch's log-likelihoods and picks one bin.

The paper's periods suit runs of several hundred thousand steps. Here they are shares of the run.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.baselines.schedules import linear_epsilon
from agents.mixture import Mixture
from agents.policy import Bins, Choice, Policy, View
from agents.replay import NStep, Replay

VARIANTS = ("bookends", "no-observation", "fixed-reward")
WARM_UP, REPLAY_FILL, EPSILON_DECAY, EPSILON_FLOOR = 0.05, 0.03, 0.25, 0.01
EPSILON_SCHEDULE = (WARM_UP + REPLAY_FILL, EPSILON_DECAY, EPSILON_FLOOR)
HIDDEN, DISCOUNT, HORIZON, BATCH = 512, 0.99, 2, 32
# A decision stands for ten of the paper's steps, in which it fits Q about twice; it copies the target every hundred.
FITS_PER_DECISION, DECISIONS_PER_COPY = 2, 10


class KumarDQN(Policy):
    wants_reward = True
    decisions = 300
    last_stage = WARM_UP + REPLAY_FILL + EPSILON_DECAY

    def __init__(self, bins: Bins, seed: int, observation_size: int, variants: tuple[str, ...] = ()) -> None:
        if unknown := set(variants) - set(VARIANTS):
            raise ValueError(f"{', '.join(sorted(unknown))} is not one of {', '.join(VARIANTS)}")
        self.bins, self.variants, self.observation_size = bins, variants, observation_size
        self.arms = [0, bins.scored_bins - 1] if "bookends" in variants else list(range(len(bins)))
        self.rng = np.random.default_rng(seed)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            hidden = [nn.Linear(observation_size, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, HIDDEN), nn.Tanh()]
            self.network = nn.Sequential(*hidden, nn.Linear(HIDDEN, len(self.arms)))
        self.target = copy.deepcopy(self.network)
        self.optimiser = torch.optim.RMSprop(self.network.parameters(), 2.5e-4, alpha=0.95, eps=1e-5, centered=True)
        self.replay, self.steps = Replay(10_000), NStep(HORIZON, DISCOUNT)
        self.last: tuple[Tensor, int] | None = None
        self.learned = 0

    def _observe(self, view: View) -> Tensor:
        if "no-observation" in self.variants:
            return torch.zeros(self.observation_size)
        values = torch.from_numpy(view.prototypes())
        return (values - values.mean()) / (values.std() + 1e-6)

    def choose(self, view: View) -> Choice:
        if view.progress < WARM_UP:
            weights = np.bincount(self.arms, minlength=len(self.bins))
            return Choice(Mixture.of_bins(self.bins.edges, weights), {"action": "warm-up"})
        state = self._observe(view)
        with torch.no_grad():
            values = self.network(state)
        epsilon = linear_epsilon(view.progress, *EPSILON_SCHEDULE)
        explored = bool(self.rng.random() < epsilon)
        action = int(self.rng.integers(len(self.arms)) if explored else values.argmax())
        self.last = state, action
        labels = [f"bin {arm}" for arm in self.arms]
        notes = {"action": labels[action], "epsilon": epsilon, "explored": explored}
        return Choice(
            self.bins.only(self.arms[action]), {**notes, "q_values": dict(zip(labels, values.tolist(), strict=True))}
        )

    def learn(self, reward: float, view: View) -> None:
        if self.last is None:
            return
        state, action = self.last
        if "fixed-reward" in self.variants:
            reward = float(action == 0)
        for transition in self.steps.push(state, action, reward, self._observe(view), view.progress >= 1):
            self.replay.add(transition)
        if view.progress < WARM_UP + REPLAY_FILL or len(self.replay) < 2:
            return
        for _ in range(FITS_PER_DECISION):
            self._fit(self.replay.sample(BATCH, self.rng))
        self.learned += 1
        if self.learned % DECISIONS_PER_COPY == 0:
            self.target.load_state_dict(self.network.state_dict())

    def _fit(self, batch: dict[str, Tensor]) -> None:
        with torch.no_grad():
            rewards = batch["reward"] / (self.replay.columns["reward"].std() + 1e-6)
            wanted = rewards + batch["discount"] * self.target(batch["after"]).amax(1)
        values = self.network(batch["state"]).gather(1, batch["action"][:, None])[:, 0]
        self.optimiser.zero_grad()
        nn.functional.huber_loss(values, wanted).backward()
        self.optimiser.step()

    def state_dict(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).state_dict() for name in ("network", "target", "optimiser")}
        memory = {"replay": self.replay.columns, "waiting": self.steps.waiting, "last": self.last}
        return {**parts, **memory, "learned": self.learned, "rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in ("network", "target", "optimiser"):
            getattr(self, name).load_state_dict(state[name])
        self.replay.columns, self.steps.waiting, self.last = state["replay"], state["waiting"], state["last"]
        self.learned, self.rng.bit_generator.state = state["learned"], state["rng"]
