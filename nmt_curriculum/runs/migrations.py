"""Brings stored runs, checkpoints and set-ups to today's format, in memory. Their files stay as they are.

A run stores the value of every option, so a changed default never alters it.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

from data_prep.runtime.records import Record
from data_prep.runtime.checks import flag_of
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


def _run_from_1(config: Record) -> Record:
    config.pop("first_budget", None)
    order = {"name": "noise+trusted" if config["policy"].partition(":")[0] == "finetune" else "noise", "weights": {}}
    return {**config, "setup": setup_from_1(config["setup"]), "order": order}


def _checkpoint_from_1(state: Record) -> Record:
    """An averaged model has no ``environment``, ``policy`` or ``standing``."""
    if "environment" in state:
        standing = state["standing"]
        standing["wall_seconds"] = standing["seconds"]
        if math.isfinite(standing["best_nll"]):
            standing["best_value"] = standing["best_nll"] / math.log(2)
        state["environment"]["augmenter"] = {"drawn": 0, "scheduled": None, "waiting": []}
        state["environment"]["by_utility"] = False
    return {**state, "setup": setup_from_1(state["setup"])}


Steps = Mapping[int, Callable[[Record], Record]]  # step n turns format n into n + 1
RUN_STEPS: Steps = {1: _run_from_1}
STATE_STEPS: dict[str, Steps] = {"checkpoint": {1: _checkpoint_from_1}}  # by the kind of file
