"""Makes the environment and the policy of a run."""

from typing import Any

from agents.policy import Policy
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.options import Setup, TrainOptions
from nmt_curriculum.policies import Context, make_policy, order_for


def build_policy(spec: str, env: CurriculumEnv, seed: int) -> Policy:
    """Also sets the environment's decision interval to suit the policy."""
    names = tuple(one["name"] for one in env.pairs.described)
    context = Context(env.bins, seed, env.setup.curriculum, names, len(env.signals.prototype_batch), env.planned_pairs)
    policy = make_policy(spec, context)
    env.interval = env.interval_for(policy)
    return policy


def start_environment(options: TrainOptions, setup: Setup) -> tuple[CurriculumEnv, Policy]:
    """Ready for the first update. ``setup`` is the run's own, which on resuming is not that of ``options``."""
    order, weights = order_for(options.policy)
    env = CurriculumEnv(options.data, setup=setup, policy_order=order, weights=weights)
    policy = build_policy(options.policy, env, options.seed)
    env.restart(options.seed)
    return env, policy


def describe(env: CurriculumEnv) -> dict[str, Any]:
    """What the run's configuration says of the bins."""
    return env.pairs.order.record()
