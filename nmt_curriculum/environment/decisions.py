"""A policy's decision, and the record of it that a run logs and ``inspect`` reads, whatever is being trained."""

from typing import Any

import numpy as np

from agents.policy import Policy
from nmt_curriculum.environment.base import BinnedEnv

Record = dict[str, Any]


def _totals(env: BinnedEnv) -> Record:
    return {"sentences": env.tally.sentences, "tokens": env.tally.target_tokens, "nll": float(env.losses()[1])}


def begin_decision(env: BinnedEnv, policy: Policy, number: int) -> tuple[Record, Record]:
    """Let the policy choose. Returns the record so far, and the totals that ``end_decision`` starts from."""
    if policy.wants_reward and env.tally.likelihood is None:
        env.reward()
    choice = policy.choose(env)
    env.begin(env.limited(choice.mixture) if policy.by_utility else choice.mixture)
    intervals = zip(env.mixture.starts.tolist(), env.mixture.stops.tolist(), env.mixture.weights.tolist(), strict=True)
    record = {
        "decision": number,
        "requested": env.mixture.shares(env.bins.edges).tolist(),
        "intervals": [list(interval) for interval in intervals],
        **choice.notes,
    }
    return record, _totals(env)


def end_decision(env: BinnedEnv, policy: Policy, start: Record) -> Record:
    """Reward the policy. Returns the rest of the record, but for the time, the learning rate and any validation."""
    now, rewarded = _totals(env), {}
    if policy.wants_reward:
        rewarded["reward"] = env.reward()
        policy.learn(rewarded["reward"], env)
    sentences = np.subtract(now["sentences"], start["sentences"])
    return rewarded | {
        "update": env.tally.updates,
        "target_tokens": now["tokens"],
        "sentences": sentences.tolist(),
        "realised": (sentences / sentences.sum()).tolist(),
        "epochs": env.epochs.tolist(),
        "loss": (now["nll"] - start["nll"]) / (now["tokens"] - start["tokens"]),
    }
