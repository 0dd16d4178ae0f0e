"""Builds a policy from its name on the command line: ``NAME`` or ``NAME:VALUE,VALUE``."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from agents.baselines.exp3 import Exp3
from agents.baselines.kumar import EPSILON_SCHEDULE, KumarDQN
from agents.baselines.pacing import Pacing
from agents.baselines.rules import FollowProbes, noise_cut
from agents.baselines.schedules import WANG_FLOOR, WANG_REACH, FixedEpsilon, Paced, Stages, Wang
from agents.dqn.agent import DQN
from agents.mixture import Mixture
from agents.passes import STRESS, Passes
from agents.policy import Bins, Policy
from data_prep.errors import InputError
from data_prep.runtime.plugins import is_plugin, load_plugin
from data_prep.utility.order import NOISE, NOISE_AND_TRUSTED, TRUSTED, UTILITY
from data_prep.utility.parts import Weights
from nmt_curriculum.options.curriculum import AgentOptions
from nmt_curriculum.runs.agent_file import SHIPPED_AGENT, load_agent
from nmt_curriculum.runs.schedule_file import read_schedule, schedule_order

# The published curricula and the filters go by noise alone. Every other policy has the corpus's default bins.
ORDERS = dict.fromkeys(
    (
        "dqn-kumar",
        "uniform",
        "bookends",
        "filter",
        "fixed-epsilon",
        "wang",
        "wang-bins",
        "pacing",
        "competence",
        "noise-cut",
    ),
    NOISE,
) | {"finetune": NOISE_AND_TRUSTED}


@dataclass(frozen=True)
class Context:
    """What policies are built from. A loop of your own needs only ``bins``."""

    bins: Bins
    seed: int = 1
    options: AgentOptions = field(default_factory=AgentOptions)
    bin_names: tuple[str, ...] = ()
    prototypes: int = 0  # the size of ``View.prototypes``
    planned_pairs: float = 0.0  # about how many examples the whole budget draws


def _fraction(text: str | float) -> float:
    if not 0 < float(text) <= 1:
        raise ValueError(f"the fraction must be above 0 and at most 1, not {text}")
    return float(text)


def _dqn(context: Context) -> Policy:
    options = context.options
    agent = None if options.fresh_agent else load_agent(options.agent or SHIPPED_AGENT)
    return DQN(context.bins, context.seed, agent, learning=not options.freeze_agent)


def _passes(context: Context, stress: str | float = STRESS, growth: str | float = 1, *_weights: str) -> Policy:
    """The weights of the utility's parts have already made the bins."""
    return Passes(context.bins, context.planned_pairs, float(stress), float(growth))


def _plugin(spec: str, context: Context) -> Policy:
    policy = load_plugin(spec, "--policy")(context)
    if not isinstance(policy, Policy):
        raise ValueError(f"it gives {type(policy).__name__}, not an agents.policy.Policy")
    return policy


def _bookends(context: Context) -> Policy:
    ends = np.bincount([0, context.bins.scored_bins - 1], minlength=len(context.bins))
    return Stages([Mixture.of_bins(context.bins.edges, ends)])


def _finetune(context: Context, share: str = "0.02") -> Policy:
    trusted = np.arange(len(context.bins)) == len(context.bins) - 1
    if TRUSTED in context.bin_names:  # synthetic bins may follow it
        trusted = np.array(context.bin_names) == TRUSTED
    return Stages([context.bins.only(~trusted), context.bins.only(trusted)], [1 - _fraction(share), _fraction(share)])


def _wang(by_bins: bool) -> Callable[..., Policy]:
    return lambda c, floor=WANG_FLOOR, reach=WANG_REACH: Wang(c.bins, float(floor), float(reach), by_bins)


# The usage of each policy, and its builder, which takes the context and the values as text.
POLICIES: dict[str, Callable[..., Policy]] = {
    "dqn": _dqn,
    "passes[:STRESS,GROWTH,LITERALNESS,TRANSLATION,FLOOR]": _passes,
    "dqn-kumar[:bookends,no-observation,fixed-reward]": lambda c, *on: KumarDQN(c.bins, c.seed, c.prototypes, on),
    "exp3[:RATE,EXPLORATION]": lambda c, rate=None, floor=0.05: Exp3(
        c.bins, c.seed, rate and float(rate), float(floor)
    ),
    "uniform": lambda c: Stages([c.bins.only(slice(None))]),
    "uniform-bins": lambda c: Stages([Mixture.of_bins(c.bins.edges, np.ones(len(c.bins)))]),
    "bookends": _bookends,
    "filter:FRACTION": lambda c, kept: Stages([c.bins.cleanest(round(_fraction(kept) * c.bins.scored))]),
    "fixed:W0,W1,...": lambda c, *weights: Stages([Mixture.of_bins(c.bins.edges, list(map(float, weights)))]),
    "finetune[:SHARE]": _finetune,
    "fixed-epsilon": lambda c: FixedEpsilon(c.bins, c.seed, *EPSILON_SCHEDULE),
    "wang[:FLOOR,REACH]": _wang(by_bins=False),
    "wang-bins[:FLOOR,REACH]": _wang(by_bins=True),
    "pacing:FAMILY[,A,B]": lambda c, family, a=0.8, b=0.2: Paced(c.bins, Pacing(family, float(a), float(b))),
    "competence[:A,C0]": lambda c, a=0.5, start=0.01: Paced(c.bins, Pacing("competence", float(a), float(start))),
    "schedule:FILE": lambda c, first, *rest: read_schedule(
        Path(",".join([first, *rest])), c.bins, c.bin_names, c.planned_pairs
    ),
    "noise-cut": lambda c: noise_cut(c.bins),
    "follow-probes": lambda c: FollowProbes(c.bins),
}


def parse_policy(spec: str) -> tuple[str, Callable[..., Policy], list[str]]:
    """The policy's name, its builder and its values. This needs no data, so a typing error can be caught early."""
    name, _, rest = spec.partition(":")
    usage = next((usage for usage in POLICIES if usage.replace("[", ":").partition(":")[0] == name), None)
    if usage is None:
        known = f"one of: {', '.join(POLICIES)}, FILE.py:NAME, MODULE:NAME"
        if not is_plugin(spec):
            raise InputError(f"--policy {spec} is not {known}.")
        try:
            load_plugin(spec, "--policy")
        except InputError as error:
            raise InputError(f"{error} A policy is {known}.") from None
        return spec, partial(_plugin, spec), []
    values = rest.split(",") if rest else []
    try:
        inspect.signature(POLICIES[usage]).bind(None, *values)
    except TypeError:
        raise InputError(f"--policy {spec} should be written {usage}.") from None
    return name, POLICIES[usage], values


def order_for(spec: str) -> tuple[str, Weights | None]:
    """The order of pairs that the policy works on, and any weights of the utility's parts that it names."""
    name, _, values = parse_policy(spec)
    if name == "schedule":
        try:
            return schedule_order(Path(",".join(values)))
        except ValueError as error:
            raise InputError(f"--policy {spec}: {str(error).rstrip('.')}.") from None
    if name != "passes" or len(values) <= 2:
        return ORDERS.get(name, "auto"), None
    try:
        weights = dict(zip(("literalness", "translation", "floor"), map(float, values[2:]), strict=False))
    except ValueError:
        weights = {}
    if len(weights) < len(values[2:]) or not all(0 <= weight < np.inf for weight in weights.values()):
        raise InputError(f"--policy {spec} takes at most five values, and its weights are numbers from 0 up.")
    return UTILITY, Weights(**weights)


def make_policy(spec: str, context: Context) -> Policy:
    _, build, values = parse_policy(spec)
    try:
        return build(context, *values)
    except ValueError as error:
        raise InputError(f"--policy {spec}: {str(error).rstrip('.')}.") from None
