"""The default agent's parts, and the agent that is shipped."""

from dataclasses import astuple
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from agents.dqn.actions import INPUTS, STRESSES, mixtures
from agents.dqn.agent import DQN, Agent
from agents.dqn.experience import GAP, PROGRESS, UTILITY, Episode
from agents.dqn.network import QLearning, QNetwork
from agents.dqn.practice import DECISIONS, GRADES, Runs, greedy
from agents.dqn.simulator import Dynamics, fit_dynamics
from agents.passes import Passes, allot_passes
from agents.policy import FEATURES, Bins, Grades
from nmt_curriculum.runs.agent_file import SHIPPED_AGENT, load_agent


@pytest.fixture
def shipped():
    return Agent(1, load_agent(SHIPPED_AGENT))


def test_passes_rise_with_utility_and_spend_the_budget():
    passes = allot_passes(np.array([-1.0, 0.0, -9.0]), np.array([10.0, 1.0, 100.0]), 27, 5)
    assert passes == pytest.approx([2, 7, 0])


def test_an_action_can_stress_a_small_bin_and_keep_the_rest():
    shares = mixtures(np.array([0.0, -3.0]), np.array([0.01, 1.0]))
    assert shares.sum(1) == pytest.approx(1) and (np.diff(shares[:, 0]) > 0).all()
    assert 0.5 < shares[-1, 0] < 1


def test_the_target_values_the_action_that_will_be_taken():
    """The first state's actions both pay nothing, and lead to a state whose second action pays 1."""
    torch.manual_seed(0)
    first, second = torch.zeros(2, 2, INPUTS)
    second[:, 0], first[1, -1], second[1, -1] = 1, 1, 1
    rows = {
        "state": torch.stack([first, second]),
        "actions": torch.tensor([[0, 1], [0, 1]]),
        "reward": torch.tensor([[0.0, 0.0], [0.95, 1.0]]),
        "after": second.expand(2, 2, -1, -1),
        "going_on": torch.tensor([[1.0, 1.0], [0.0, 0.0]]),
    }
    learning = QLearning(QNetwork(), 5e-3)
    for _ in range(400):
        learning.update(rows)
    assert learning.network(rows["state"]).flatten().tolist() == pytest.approx([1, 1, 0.95, 1], abs=0.012)


def simulated_episode(dynamics, seed):
    rng = np.random.default_rng(seed)
    runs = Runs.drawn(dynamics, 1, rng).picked(np.zeros(6, int))
    features, shares, likelihoods = np.zeros((6, DECISIONS + 1, GRADES, len(FEATURES))), [], [runs.likelihood()]
    features[..., PROGRESS], features[..., UTILITY] = np.linspace(0, 1, DECISIONS + 1)[:, None], runs.utility[0]
    for decision in range(DECISIONS):
        if decision % 4 == 0:
            actions = rng.integers(len(STRESSES), size=6)
        shares.append(runs.shares[np.arange(6), actions])
        runs = runs.after(actions)
        likelihoods.append(runs.likelihood())
        features[:, decision + 1, :, GAP] = dynamics.gap(runs.utility, runs.passes, runs.pace)[:, None]
    rest = runs.utility[0], runs.costs[0], np.arange(GRADES), True, 1000
    return Episode(features, np.stack(shares, 1), np.diff(likelihoods, axis=0).T, *rest)


def test_the_simulator_is_fitted_to_the_runs_that_it_is_shown():
    true = Dynamics(overfitting=0.25, drift=0.9)
    found, fit = fit_dynamics([simulated_episode(true, seed) for seed in range(4)])
    assert fit["error"] < fit["spread"] / 10
    assert (found.overfitting, found.drift) == pytest.approx((0.25, 0.9), rel=0.4)


def ending(dynamics, choose):
    return Runs.drawn(dynamics, 300, np.random.default_rng(99)).finished(choose).likelihood().mean()


def test_the_shipped_network_beats_every_fixed_stress_and_its_zeroed_self(shipped):
    dynamics = Dynamics(**shipped.record["dynamics"])
    assert astuple(dynamics) != astuple(Dynamics())
    taught = ending(dynamics, greedy(shipped.network))
    fixed = [ending(dynamics, lambda rows, a=action: torch.full((len(rows),), a)) for action in range(len(STRESSES))]
    assert taught > max(fixed) + 0.001
    for weight in shipped.network.parameters():
        weight.data.zero_()
    assert ending(dynamics, greedy(shipped.network)) < taught - 0.005


def test_the_shipped_agent_says_how_it_was_made(shipped):
    assert len(shipped.record["episodes"]) == len(shipped.episodes) > 5
    assert all(episode.whole for episode in shipped.episodes)


def view_of(features):
    return SimpleNamespace(features=lambda: features, progress=0.5, planned_pairs=6000)


@pytest.fixture
def half_noise(shipped):
    """Real probes, from the middle of a teaching run that had useless bins."""
    episode = next(one for one in shipped.episodes if (one.features[0, 0, :, UTILITY] < -8).sum() >= 3)
    return episode.features[2, len(episode.features[2]) // 2].copy()


def test_without_scores_the_probes_find_the_noise_in_any_order(shipped):
    """On real probes, from the teaching runs that began by training on useless bins too."""
    wasted, by_chance = [], []
    for episode in (one for one in shipped.episodes if (one.features[0, 0, :, UTILITY] < -8).any()):
        observations, useless = episode.features[2, :8].copy(), episode.features[0, 0, :, UTILITY] < -8
        observations[..., UTILITY], count, shares = 0, len(useless), []
        bins = Bins(np.arange(count + 1) * 500, count * 500, np.full(count, np.nan))
        for order in (np.arange(count), np.random.default_rng(0).permutation(count)):
            agent = DQN(bins, 1, shipped.saved(), learning=False)
            for features in observations:
                agent.learn(0.0, view_of(features[order]))
                mixture = agent.choose(view_of(features[order])).mixture
            shares.append(mixture.shares(bins.edges)[order.argsort()])
        assert shares[0] == pytest.approx(shares[1])
        wasted.append(shares[0][useless].sum())
        by_chance.append(useless.mean())
    assert np.mean(wasted) < np.mean(by_chance) / 4


def test_a_small_corpus_is_stressed_otherwise_than_a_large_one(half_noise, shipped):
    features, count = half_noise, len(half_noise)
    chosen = set()
    for size in (30, 300, 30_000):
        edges = np.arange(count + 1) * size
        bins = Bins(edges, edges[-1], np.zeros(count), Grades(edges, features[:, UTILITY], np.ones(count)))
        notes = DQN(bins, 1, shipped.saved()).choose(view_of(features)).notes
        assert notes["action"] == max(notes["q_values"], key=notes["q_values"].get)
        chosen.add(notes["action"])
    assert len(chosen) > 1


@pytest.mark.parametrize("passes", [5, 20, 80])
def test_a_longer_budget_repeats_the_good_pairs_and_does_not_turn_to_noise(shipped, passes):
    edges, utility = np.array([0, 1000, 10_000]), np.array([0.0, -12.0])
    bins = Bins(edges, 10_000, np.array([0, 0.998]), Grades(edges, utility, np.ones(2)), "utility")
    features = np.zeros((2, len(FEATURES)), np.float32)
    features[:, UTILITY], features[1, GAP] = utility, -3
    view = SimpleNamespace(features=lambda: features, progress=0.0, planned_pairs=1000 * passes)
    for policy in (DQN(bins, 1, shipped.saved(), learning=False), Passes(bins, view.planned_pairs, stress=1)):
        assert policy.choose(view).mixture.shares(edges) == pytest.approx([1, 0])
