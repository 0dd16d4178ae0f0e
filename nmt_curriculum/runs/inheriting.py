"""Work that goes on keeps its own values for the options that the user leaves unset."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

from nmt_curriculum.options import HardwareOptions, Setup

# Stating one of a group replaces the whole group.
TOGETHER = (("max_update", "max_epoch", "max_minutes"), ("best_checkpoint_metric", "maximize_best_checkpoint_metric"))
# These suit a machine or a terminal, not a run; and only the user names code.
NOT_INHERITED = {
    "reward",
    *(field.name for field in dataclasses.fields(HardwareOptions)),
    *("log_interval", "log_format", "no_progress_bar", "tensorboard_logdir", "wandb_project"),
}


def _fairseq_flags(stored: Sequence[str], given: Sequence[str]) -> Sequence[str]:
    """Only switches are inherited, since fairseq imports or evaluates some values."""
    only_switches = all(word in given or re.fullmatch("--[a-z-]+", word) for word in stored)
    return stored if only_switches and set(given) <= set(stored) else given


def inherit(setup: Setup, stored: Mapping[str, Any]) -> Setup:
    """``setup``, with the ``stored`` value of each option that the user left unset."""
    stated, known = setup.stated(), setup.flat()
    left_out = NOT_INHERITED.union(*(group for group in TOGETHER if any(stated.get(name) for name in group)))
    kept = {name: value for name, value in stored.items() if name in known.keys() - left_out}
    flags = {**kept, **stated, "fairseq_flags": _fairseq_flags(stored.get("fairseq_flags", ()), setup.fairseq_flags)}
    return dataclasses.replace(Setup.of(**flags), given=setup.given)
