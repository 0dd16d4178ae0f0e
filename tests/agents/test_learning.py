"""Policies that learn, on a toy environment in which one bin is useful."""

import io

import numpy as np
import pytest
import torch

from agents.baselines.exp3 import Exp3
from agents.baselines.kumar import KumarDQN
from agents.dqn.agent import DQN, Agent, trial
from agents.policy import FEATURES, Bins
from agents.replay import NStep

BINS = Bins(np.arange(7) * 100, 600, np.full(6, np.nan))


class Toy:
    """The observation is noise, so only the reward can tell which bin is useful."""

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


@pytest.mark.parametrize("useful", range(6))
def test_an_untaught_dqn_finds_the_useful_bin_wherever_it_is(useful):
    assert np.mean(Toy(useful, 60).play(DQN(BINS, seed=useful))[-10:]) > 0.8


@pytest.mark.parametrize("useful", [0, 4])
@pytest.mark.parametrize("make", [lambda: Exp3(BINS, 1), lambda: KumarDQN(BINS, 1, 12, ("no-observation",))])
def test_the_rivals_find_it_too(make, useful):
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


def test_what_is_taught_on_three_bins_holds_for_nine_in_any_order():
    rng, agent = np.random.default_rng(0), Agent(1)

    def state(alignments):
        rows = torch.full((len(alignments), len(FEATURES) + 1), 1 / len(alignments))
        rows[:, FEATURES.index("alignment")] = torch.tensor(alignments)
        return rows

    for _ in range(60):
        alignments = rng.uniform(-0.3, 0.3, 3).tolist()
        row = trial(state(alignments), torch.eye(3), alignments, torch.stack([state(alignments)] * 3), True)
        agent.remember({name: torch.as_tensor(value)[None] for name, value in row.items()})
    agent.fit(150, 5e-3)
    for best in (0, 5, 8):
        nine = state([0.3 if number == best else -0.1 for number in range(9)])[None]
        actions = agent.network.actions(nine)
        assert actions[0, agent.network(nine, actions).argmax()].nonzero().flatten().tolist() == [best]


def test_n_step_returns_bootstrap_from_the_true_next_state_until_termination():
    steps = NStep(horizon=2, discount=0.5)
    assert steps.push("a", 0, 1.0, "b", False) == []
    assert steps.push("b", 1, 2.0, "c", False) == [
        {"state": "a", "action": 0, "reward": 2.0, "discount": 0.25, "after": "c"}
    ]
    ended = steps.push("c", 0, 4.0, "d", True)
    assert [(row["reward"], row["discount"], row["after"]) for row in ended] == [(4.0, 0.0, "d"), (4.0, 0.0, "d")]
