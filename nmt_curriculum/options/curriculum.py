"""The options of the agent and its reward."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from data_prep.errors import InputError
from data_prep.runtime.checks import Checked, Count


@dataclass(frozen=True)
class AgentOptions(Checked):
    decision_interval: Annotated[Count, "updates between decisions"] = 0
    reward: Annotated[str, "FILE.py:NAME or MODULE:NAME, a measure to reward in place of validation likelihood"] = ""
    agent: Annotated[Path | None, "start dqn from this saved agent, not from the one that is shipped"] = None
    fresh_agent: Annotated[bool, "start dqn untaught, exploring"] = False
    freeze_agent: Annotated[bool, "dqn acts but does not learn"] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fresh_agent and (self.agent or self.freeze_agent):
            raise InputError("--fresh-agent goes with neither --agent nor --freeze-agent. Leave one out.")


@dataclass(frozen=True)
class CurriculumOptions(AgentOptions):
    order: Annotated[
        Literal["auto", "utility", "noise", "noise+trusted"], "the order that the bins are of; auto follows the policy"
    ] = "auto"
