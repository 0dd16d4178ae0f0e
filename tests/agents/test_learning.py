"""Policies that learn, on a toy environment in which one bin is useful."""

import io

import numpy as np
import pytest
import torch

from agents.baselines.exp3 import Exp3
from agents.baselines.kumar import KumarDQN
from agents.dqn.agent import DQN, Agent
from agents.policy import FEATURES, Bins
from agents.replay import NStep

BINS = Bins(np.arange(7) * 100, 600, np.linspace(0, 0.8, 6))


class Toy:
    """The observation is noise, so only the reward can tell which bin is useful."""

    planned_pairs = 1000

    def __init__(self, useful, decisions):
        self.useful, self.decisions, self.done = useful, decisions, 0

    @property
    def progress(self):
        return self.done / self.decisions

    def _rng(self):
        return np.random.default_rng(self.done)

    def features(self):
        features = np.full((6, len(FEATURES)), 0.5, np.float32)
        features[:, :2] = self._rng().normal(0, 0.01, (6, 2))
        features[:, -1] = BINS.grades.utility
        return features

    def prototypes(self):
        return self._rng().normal(size=12).astype(np.float32)

    def play(self, policy, until=None):
        shares = []
        while self.done < (until or self.decisions):
            shares.append(policy.choose(self).mixture.shares(BINS.edges)[self.useful])
            self.done += 1
            policy.learn(float(0.2 * shares[-1] - 0.1 + self._rng().normal(0, 0.01)), self)
        return shares


def test_an_untaught_dqn_learns_from_rewards_which_way_to_stress():
    best, worse = (np.mean(Toy(useful, 60).play(DQN(BINS, seed=1))[-10:]) for useful in (0, 4))
    assert best > 0.5 and worse > 0.05


@pytest.mark.parametrize("useful", [0, 4])
@pytest.mark.parametrize("make", [lambda: Exp3(BINS, 1), lambda: KumarDQN(BINS, 1, 12, ("no-observation",))])
def test_the_rivals_find_the_useful_bin(make, useful):
    assert np.mean(Toy(useful, 300).play(make())[-60:]) > 0.6


@pytest.mark.parametrize("make", [lambda s: DQN(BINS, s), lambda s: Exp3(BINS, s), lambda s: KumarDQN(BINS, s, 12)])
def test_a_saved_policy_goes_on_as_the_original_does(make):
    toy, policy, file = Toy(2, 14), make(1), io.BytesIO()
    toy.play(policy, until=7)
    torch.save(policy.state_dict(), file)
    expected = toy.play(policy), policy.choose(toy).notes

    restored, toy.done = make(2), 7
    restored.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert (toy.play(restored), restored.choose(toy).notes) == expected


def test_a_frozen_agent_keeps_its_values():
    policy, toy = DQN(BINS, 1, Agent(1).saved(), learning=False), Toy(3, 5)
    toy.play(policy, until=2)
    before = policy.choose(toy).notes["q_values"]
    toy.play(policy)
    toy.done = 2
    assert policy.choose(toy).notes["q_values"] == before


def test_n_step_returns_bootstrap_from_the_true_next_state_until_termination():
    steps = NStep(horizon=2, discount=0.5)
    assert steps.push("a", 0, 1.0, "b", False) == []
    assert steps.push("b", 1, 2.0, "c", False) == [
        {"state": "a", "action": 0, "reward": 2.0, "discount": 0.25, "after": "c"}
    ]
    ended = steps.push("c", 0, 4.0, "d", True)
    assert [(row["reward"], row["discount"], row["after"]) for row in ended] == [(4.0, 0.0, "d"), (4.0, 0.0, "d")]
