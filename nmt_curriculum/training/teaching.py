"""Teaches an agent: real runs under set schedules, then practice in a simulator that is fitted to them.

The tries of an episode are whole runs with the same seed, so their results differ by their mixtures alone.
"""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from agents.dqn.agent import DQN, Agent
from agents.dqn.experience import Episode
from agents.passes import Floats, allot_passes
from agents.policy import Bins
from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.runtime.records import differences
from nmt_curriculum.environment.base import BinnedEnv
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.options import TeachOptions
from nmt_curriculum.runs.agent_file import load_agent, load_lessons, save_agent
from nmt_curriculum.runs.inheriting import inherit

logger = logging.getLogger(__name__)

# The stress at the start and at the end of the tries that follow the scores.
RAMPS = ((2.0, 2.0), (6.0, 6.0), (1.2, 14.0), (14.0, 14.0), (14.0, 1.2))
MISJUDGEMENT, PHASES = 2.5, 3

Schedule = Callable[[float], tuple[Floats, float]]  # from the progress to each grade's utility and the stress


def _schedule(number: int, bins: Bins, rng: np.random.Generator) -> Schedule:
    """Every third try starts with all bins alike and then misjudges them, so that bad bins are seen in training too."""
    utility = bins.grades.utility
    if number % 3 != 2:
        first, last = RAMPS[(number - number // 3) % len(RAMPS)]
        return lambda progress: (utility, first * (last / first) ** progress)
    heed = np.sort(rng.random(PHASES)) * (np.arange(PHASES) > 0)
    errors = rng.normal(0, MISJUDGEMENT, (PHASES, len(bins))) * np.sqrt(heed)[:, None]
    judged = heed[:, None] * utility.clip(-8) + errors[:, bins.bin_of_grade]
    bounds = np.sort(rng.random(PHASES - 1)) * 0.7
    return lambda progress: (judged[bounds.searchsorted(progress)], 5.0)


def play_episode(env: BinnedEnv, seed: int, tries: int) -> Episode:
    grades, rng = env.bins.grades, np.random.default_rng(seed)
    env.interval, costs = env.interval_for(DQN(env.bins, seed, learning=False)), grades.costs(env.planned_pairs)
    played = []
    for number in range(tries):
        schedule = _schedule(number, env.bins, rng)
        env.restart(seed)
        env.reward()
        features, shares, rewards = [env.features()], [], []
        while env.progress < 1:
            utility, stress = schedule(env.progress)
            shares.append(costs * allot_passes(utility, costs, 1.0, stress))
            rewards.append(env.train_on(grades.mixture(shares[-1])))
            features.append(env.features())
        played.append((features, shares, rewards))
    return Episode.of(env.bins, env.planned_pairs, env.tally.target_tokens, *zip(*played, strict=True))


def teach(options: TeachOptions) -> Path:
    """Saves the agent after each episode. The same call goes on from there."""
    setup, episodes = options.setup, options.episodes or len(options.data)
    stored = load_lessons(options.out) if options.out.exists() else None
    if stored:
        setup = inherit(setup, stored["settings"])
    data = [Corpus.open(path).fingerprint for path in options.data]
    settings: dict[str, Any] = {"data": data, "tries": options.tries, "seed": options.seed, **setup.flat()}
    if stored and (changed := differences(stored["settings"], settings)):
        raise InputError(
            f"{options.out} holds an agent that was taught otherwise: {'; '.join(changed[:3])}. "
            "Name another --out, and give this one as --agent to go on from it."
        )
    start = options.out if stored else setup.curriculum.agent
    agent = Agent(options.seed, load_agent(start) if start else None)
    lessons = stored or {"settings": settings, "played": 0, "studied": 0}
    if stored:
        logger.info("%s has had %d episodes.", options.out, lessons["played"])
    for number in range(lessons["played"], episodes):
        path = options.data[number % len(options.data)]
        agent.episodes.append(play_episode(CurriculumEnv(path, setup=setup), options.seed + number, options.tries))
        source = {"data": path.name, "fingerprint": data[number % len(data)], "seed": options.seed + number}
        flags = {name: str(value) for name, value in setup.stated().items() if name != "agent"}
        agent.record["episodes"] = [*agent.record.get("episodes", []), {**source, "tries": options.tries, **flags}]
        lessons["played"] += 1
        # Networks that have not yet studied must not steer a run.
        taught = "dynamics" in agent.record
        saved = {name: part for name, part in agent.saved().items() if taught or name in ("episodes", "record")}
        save_agent(options.out, saved, lessons)
        ends = agent.episodes[-1].rewards.sum(1)
        logger.info(
            "Episode %d of %d, on %s: the tries ended %.3f nats apart.", number + 1, episodes, path, np.ptp(ends)
        )
    if lessons["studied"] < lessons["played"] and options.simulations:
        logger.info("Practising on %s simulated runs.", f"{options.simulations:,}")
        agent.study(options.simulations, options.seed)
        save_agent(options.out, agent.saved(), lessons | {"studied": lessons["played"]})
    return options.out
