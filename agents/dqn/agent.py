"""The default agent: a Double DQN over mixtures of bins, rewarded by the change in validation log-likelihood.

One run gives only some sixty rewards, so the agent starts from what it was taught in earlier episodes, and goes on
learning from those and its own.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss
from torch.optim.adam import adam

from agents.baselines.schedules import linear_epsilon
from agents.dqn.network import SIZE, QNetwork, compress, expand
from agents.policy import FEATURES, Bins, Choice, Policy, View
from agents.replay import Replay

# Training on noise is followed by a recovery that looks like a gain, so distant rewards mislead more than they inform.
DISCOUNT = 0.3
TARGET_RATE = 0.02
ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.99,
    "eps": 1e-8,
    "weight_decay": 1e-3,
    "amsgrad": False,
    "maximize": False,
}
BATCH, CAPACITY = 64, 5000
LEVEL_WEIGHT = 0.25  # of the error that all the actions tried from one state share, which changes no choice
# Until the model attends to its source, it gains as much from misaligned pairs as from clean ones.
WARM_UP_DECISIONS, WARM_UP_SHARE = 3, 0.3
TAUGHT_FITS, TAUGHT_RATE = 2, 1e-4  # after each decision
FRESH_FITS, FRESH_RATE, FRESH_EPSILON = 10, 3e-3, (0.1, 0.4, 0.02)


def state_of(view: View, bins: Bins) -> Tensor:
    return torch.from_numpy(np.column_stack([view.features()[:, :SIZE], bins.sizes / bins.edges[-1]])).float()


def label(members: Tensor) -> str:
    chosen = members.nonzero()[:, 0].tolist()
    return f"bin{'s' * (len(chosen) > 1)} {'+'.join(map(str, chosen))}"


def trial(state: Tensor, actions: Tensor, rewards: list[float], after: Tensor, terminated: bool) -> dict[str, Any]:
    """A row of replay: the M ``actions`` that were tried from one state, their rewards and the M states they led to."""
    discount = 0.0 if terminated else DISCOUNT
    return {"state": state, "action": actions.bool(), "reward": rewards, "after": after, "discount": discount}


class Agent:
    """A Q-network, and the experience that it learns from."""

    def __init__(self, seed: int, saved: dict[str, Any] | None = None) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = QNetwork()
        self.memories: dict[str, Replay] = {}  # by shape, since rows of one replay are stacked
        if saved:
            self.network.load_state_dict(saved["network"])
            self.memories = {key: Replay(CAPACITY, columns) for key, columns in saved["memories"].items()}
        self.target = copy.deepcopy(self.network)
        self.rng = np.random.default_rng(seed)
        self._moments: list[list[Tensor]] = []

    def remember(self, rows: dict[str, Tensor]) -> None:
        key = "x".join(map(str, rows["action"].shape[1:]))
        self.memories.setdefault(key, Replay(CAPACITY)).extend(rows)

    def _loss(self, batch: dict[str, Tensor], liking: Tensor | None = None) -> Tensor:
        with torch.no_grad():
            after = batch["after"].flatten(0, 1).float()
            actions = self.network.actions(after, liking)
            best = actions[torch.arange(len(after)), self.network(after, actions, liking).argmax(1)]
            future = self.target(after, best[:, None], liking).view_as(batch["reward"])
            wanted = compress(batch["reward"] + batch["discount"][:, None] * expand(future))
        errors = self.network(batch["state"].float(), batch["action"].float(), liking) - wanted
        level = errors.mean(1, keepdim=True)
        shared = huber_loss(level, torch.zeros_like(level))
        return LEVEL_WEIGHT * shared + huber_loss(errors, level.expand_as(errors), delta=0.3)

    def fit(self, steps: int, rate: float, own: Replay | None = None, liking: Tensor | None = None) -> None:
        """Learn from the memories and, in a run, from its ``own`` transitions, which also move its ``liking``."""
        learned = [*self.network.parameters(), *([] if liking is None else [liking])]
        if not self._moments:
            self._moments = [[torch.zeros(p.shape if kind < 2 else ()) for p in learned] for kind in range(3)]
        memories, sizes = list(self.memories.values()), np.array([len(one) for one in self.memories.values()])
        for _ in range(steps):
            losses = [self._loss(own.sample(min(BATCH, len(own)), self.rng), liking)] if own else []
            if memories:
                memory = memories[self.rng.choice(len(memories), p=sizes / sizes.sum())]
                losses.append(self._loss(memory.sample(BATCH, self.rng)))
            gradients = list(torch.autograd.grad(torch.stack(losses).sum(), learned))
            first, second, counts = self._moments
            with torch.no_grad():
                # The function, since the class imports torch's compiler, which takes seconds.
                adam(learned, gradients, first, second, [], counts, True, lr=rate, **ADAM)
                torch._foreach_lerp_(list(self.target.parameters()), list(self.network.parameters()), TARGET_RATE)

    def saved(self) -> dict[str, Any]:
        """What another run starts from."""
        return {"network": self.network.state_dict(), "memories": {k: m.columns for k, m in self.memories.items()}}

    def state_dict(self) -> dict[str, Any]:
        rest = {"target": self.target.state_dict(), "moments": self._moments, "rng": self.rng.bit_generator.state}
        return {**self.saved(), **rest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self.target.load_state_dict(state["target"])
        self.memories = {key: Replay(CAPACITY, columns) for key, columns in state["memories"].items()}
        self._moments, self.rng.bit_generator.state = state["moments"], state["rng"]


class DQN(Policy):
    """A taught agent acts greedily: its probes see every bin without training on it. A fresh one has to explore."""

    wants_reward = True
    shortest_interval = 40

    def __init__(self, bins: Bins, seed: int, saved: dict[str, Any] | None = None, learning: bool = True) -> None:
        self.bins, self.fresh, self.learning = bins, saved is None, learning
        self.last_stage = sum(FRESH_EPSILON[:2]) if self.fresh else 0.0
        self.agent, self.own = Agent(seed, saved), Replay(CAPACITY)
        self.liking = torch.zeros(len(bins), requires_grad=True)
        self.last: tuple[Tensor, Tensor] | None = None
        self.made = 0

    @torch.no_grad()
    def choose(self, view: View) -> Choice:
        self.made += 1
        if not self.fresh and self.made <= WARM_UP_DECISIONS and view.progress < WARM_UP_SHARE:
            return Choice(self.bins.only(self.bins.mostly_clean), {"action": "warm-up"})
        network, rng, state = self.agent.network, self.agent.rng, state_of(view, self.bins)
        actions = network.actions(state[None], self.liking)[0]
        values = network.worth(state[None], actions[None], self.liking)[0]
        epsilon = linear_epsilon(view.progress, *FRESH_EPSILON) if self.fresh else 0.0
        explored = bool(rng.random() < epsilon)
        # Exploring in turn starts with each bin alone. At random, the one useful bin may never be tried.
        chosen = (self.made - 1) % len(actions) if explored else int(values.argmax())
        self.last = state, actions[chosen]
        notes = {
            "action": label(actions[chosen]),
            "epsilon": epsilon,
            "explored": explored,
            "q_values": dict(zip(map(label, actions), values.tolist(), strict=True)),
            "observation": dict(zip(FEATURES, state.T.tolist(), strict=False)),
            "sway": dict(zip(FEATURES, self._sway(state, actions, values).tolist(), strict=False)),
        }
        return Choice(self.bins.only(actions[chosen].bool().numpy()), notes)

    def _sway(self, state: Tensor, actions: Tensor, values: Tensor) -> Tensor:
        """For each feature, how far the actions' values move against one another when all bins look alike in it."""
        blinded = torch.where(torch.eye(SIZE, SIZE + 1, dtype=torch.bool)[:, None], state.mean(0), state)
        moved = self.agent.network.worth(blinded, actions.expand(SIZE, -1, -1), self.liking) - values
        return (moved - moved.mean(1, keepdim=True)).abs().mean(1)

    def learn(self, reward: float, view: View) -> None:
        if self.learning and self.last:
            state, action = self.last
            self.own.add(trial(state, action[None], [reward], state_of(view, self.bins)[None], view.progress >= 1))
            fits, rate = (FRESH_FITS, FRESH_RATE) if self.fresh else (TAUGHT_FITS, TAUGHT_RATE)
            self.agent.fit(fits, rate, self.own, self.liking)

    def saved(self) -> dict[str, Any]:
        """The agent for another run, with this run's experience among its memories."""
        agent = Agent(0, self.agent.saved())
        if self.own:
            agent.remember(self.own.columns)
        return agent.saved()

    def state_dict(self) -> dict[str, Any]:
        run = {"own": self.own.columns, "liking": self.liking.detach(), "last": self.last, "made": self.made}
        return {"agent": self.agent.state_dict(), **run}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.agent.load_state_dict(state["agent"])
        self.own, self.last, self.made = Replay(CAPACITY, state["own"]), state["last"], state["made"]
        self.liking = state["liking"].clone().requires_grad_()
