"""Teaches an agent over many episodes.

At each decision the learner is set back and several mixtures are tried from the same state. Their rewards then differ
by the mixture alone, which teaches far more than the same number of decisions in a row.
"""

import copy
import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.dqn.agent import DQN, Agent, state_of, trial
from agents.replay import Replay
from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.runtime.records import differences
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.options import TeachOptions
from nmt_curriculum.runs.agent_file import FORMAT_VERSION, KIND, load_agent
from nmt_curriculum.runs.storage import load_state, save_state

logger = logging.getLogger(__name__)

FITS_PER_EPISODE, RATE = 200, 2e-3
WANDERING = 0.15  # how often the episode goes on from a random try, so that the agent also meets bad states


def _tries(agent: Agent, state: Tensor, count: int) -> Tensor:
    """The agent's own choice, then other sets of bins: mostly of its actions, and some at random."""
    actions, rng = agent.network.actions(state[None])[0], agent.rng
    tries = [actions[agent.network.worth(state[None], actions[None]).argmax()]]
    while len(tries) < count:
        at_random = torch.from_numpy(rng.random(len(state)) < 0.5).float()
        one = at_random if rng.random() < 0.25 else actions[rng.integers(len(actions))]
        if one.any() and (2 ** len(state) <= count or not any(one.equal(other) for other in tries)):
            tries.append(one)
    return torch.stack(tries)


def _snapshot(env: CurriculumEnv) -> tuple[dict[str, Tensor], dict[str, Any]]:
    return env.learner.weights(), env.state_dict()


def _restore(env: CurriculumEnv, snapshot: tuple[dict[str, Tensor], dict[str, Any]]) -> None:
    env.learner.load_weights(snapshot[0])
    env.load_state_dict(copy.deepcopy(snapshot[1]))


def play_episode(env: CurriculumEnv, agent: Agent, seed: int, tries: int) -> Replay:
    env.interval = env.interval_for(DQN)
    env.restart(seed)
    env.reward()
    rows = Replay(env.budget)
    while env.progress < 1:
        state = state_of(env, env.bins)
        start, actions = _snapshot(env), _tries(agent, state, tries)
        rewards, after, ends = [], [], []
        for action in actions:
            _restore(env, start)
            rewards.append(env.train_on(env.bins.only(action.bool().numpy())))
            after.append(state_of(env, env.bins))
            ends.append(_snapshot(env))
        # Half precision keeps the agent's file small.
        rows.add(trial(state.half(), actions, rewards, torch.stack(after).half(), env.progress >= 1))
        # An untaught agent follows the best try; a taught one its own choice, so as to learn where that leads.
        followed = 0 if agent.memories and agent.rng.random() < 0.5 else int(np.argmax(rewards))
        _restore(env, ends[agent.rng.integers(tries) if agent.rng.random() < WANDERING else followed])
    return rows


def teach(options: TeachOptions) -> Path:
    """Saves the agent after each episode. The same call goes on from there."""
    start = options.setup.curriculum.agent
    agent = Agent(options.seed, load_agent(start) if start else None)
    data = [Corpus.open(path).fingerprint for path in options.data]
    settings = {"data": data, "tries": options.tries, "seed": options.seed, **options.setup.flat()}
    done = 0
    if options.out.exists():
        stored = load_state(options.out, KIND, FORMAT_VERSION)
        if changed := differences(stored.get("settings", {}), settings):
            raise InputError(
                f"{options.out} holds an agent that was taught otherwise: {'; '.join(changed[:3])}. "
                "Name another --out, and give this one as --agent to go on from it."
            )
        agent.load_state_dict(stored["agent"])
        done = stored["episodes"]
        logger.info("%s has had %d episodes.", options.out, done)
    episodes = options.episodes or len(options.data)
    for episode in range(done, episodes):
        path = options.data[episode % len(options.data)]
        rows = play_episode(CurriculumEnv(path, setup=options.setup), agent, options.seed + episode, options.tries)
        agent.remember(rows.columns)
        agent.fit(FITS_PER_EPISODE, RATE)
        state = {"agent": agent.state_dict(), "episodes": episode + 1, "settings": settings}
        save_state(options.out, KIND, FORMAT_VERSION, state)
        rewards = rows.columns["reward"]
        regret = float((rewards.amax(1) - rewards[:, 0]).mean())
        logger.info(
            "Episode %d of %d, on %s: %.3f nats a decision behind the best try.", episode + 1, episodes, path, regret
        )
    return options.out
