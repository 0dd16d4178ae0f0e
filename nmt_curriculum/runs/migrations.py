"""Brings stored runs, checkpoints and set-ups to today's format, in memory. Their files stay as they are.

A run stores the value of every option, so a changed default never alters it.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

from data_prep.runtime.checks import flag_of
from data_prep.runtime.records import Record
from nmt_curriculum.options import RestoreOptions, Setup
from nmt_curriculum.options.fairseq_flags import TRAIN, by_flag

FORMAT_VERSION = 2  # of runs and of checkpoints

# What a set-up of format 1 means by an option that it lacks. Options that are not listed mean their default.
RELEASED_VALUES: dict[str, Any] = {
    "dropout_schedule": "fixed",
    "augment": "none",
    "valid_subset": "valid",
    "order": "noise",
}


def setup_from_1(stored: Mapping[str, Any]) -> Record:
    """Flags by name, with a value for every option that has been added since."""
    added = Setup().flat()
    # These went to the fairseq backend, which made no use of them.
    idle = TRAIN.flags | set(map(flag_of, [*added, *vars(RestoreOptions()), "distributed_world_size"]))
    used = [word for flag, own in by_flag(stored.get("fairseq_flags", ())).items() if flag not in idle for word in own]
    return {**added, **RELEASED_VALUES, **stored, "fairseq_flags": used}


def decision_record(stored: Record) -> Record:
    """A line of a run's log, which has no version of its own."""
    return {{"sway": "sensitivity"}.get(name, name): value for name, value in stored.items()}


def _run_from_1(config: Record) -> Record:
    config.pop("first_budget", None)
    order = "noise+trusted" if config["policy"].partition(":")[0] == "finetune" else "noise"
    return {**config, "setup": setup_from_1(config["setup"]), "order": {"name": order, "weights": {}}}


def _episodes_from_1(memories: list[Record]) -> list[Record]:
    """A row of replay held one decision: sets of bins that were tried from one state, and what came of each."""
    episodes = []
    for columns in filter(None, memories):
        rows = zip(*(columns[name] for name in ("state", "action", "reward", "after")), strict=True)
        for state, members, rewards, after in rows:
            features = state.new_empty((len(members), 2, *state.shape)).float()
            features[:, 0], features[:, 1] = state, after
            # The last column was each bin's share of the corpus, and is now its utility.
            sizes, noise, pace = (state[:, column].float() for column in (-1, 4, 3))
            features[..., -1] = utility = 2 * (1 - noise).clamp(min=1e-4).log()
            shares = members * sizes
            episodes.append(
                {
                    "features": features,
                    "shares": (shares / shares.sum(1, keepdim=True))[:, None],
                    "rewards": rewards[:, None],
                    "utility": utility,
                    "costs": 1 / pace.expm1().clamp(min=1e-3),
                    "bin_of": sizes.new_tensor(range(len(sizes))),
                    "scored": (noise != 0.5).any(),
                    "tokens": sizes.new_zeros(()),
                }
            )
    return episodes


def _agent_from_1(state: Record) -> Record:
    """Its network valued other actions than today's, so the agent is its episodes alone until it is taught again."""
    agent = {"episodes": _episodes_from_1(list(state["agent"]["memories"].values())), "record": {}}
    if "settings" not in state:
        return {**state, "agent": agent, "lessons": None}
    lessons = {"settings": setup_from_1(state["settings"]), "played": state["episodes"], "studied": state["episodes"]}
    return {**state, "agent": agent, "lessons": lessons}


def _checkpoint_from_1(state: Record) -> Record:
    """An averaged model has no ``environment``, ``policy`` or ``standing``."""
    if "environment" in state:
        standing = state["standing"]
        standing["wall_seconds"] = standing["seconds"]
        if math.isfinite(standing["best_nll"]):
            standing["best_value"] = standing["best_nll"] / math.log(2)
        state["environment"]["augmenter"] = {"drawn": 0, "scheduled": None, "waiting": []}
        state["environment"]["by_utility"] = False
        if "liking" in (policy := state["policy"]):
            episodes = _episodes_from_1([*policy["agent"]["memories"].values(), policy["own"]])
            state["policy"] = {"agent": {"episodes": episodes, "record": {}}}
    return {**state, "setup": setup_from_1(state["setup"])}


Steps = Mapping[int, Callable[[Record], Record]]  # step n turns format n into n + 1
RUN_STEPS: Steps = {1: _run_from_1}
STATE_STEPS: dict[str, Steps] = {"checkpoint": {1: _checkpoint_from_1}, "agent": {1: _agent_from_1}}
