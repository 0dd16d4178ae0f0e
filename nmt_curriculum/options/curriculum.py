"""The options of the agent and its reward."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from data_prep.errors import InputError
from data_prep.runtime.ranges import check_ranges


@dataclass(frozen=True)
class CurriculumOptions:
    decision_interval: Annotated[int, "updates between decisions"] = 0
    agent: Annotated[Path | None, "start dqn from this saved agent, not from the one that is shipped"] = None
    fresh_agent: Annotated[bool, "start dqn untaught, exploring"] = False
    freeze_agent: Annotated[bool, "dqn acts but does not learn"] = False

    def __post_init__(self) -> None:
        check_ranges(self)
        if self.fresh_agent and (self.agent or self.freeze_agent):
            raise InputError("--fresh-agent goes with neither --agent nor --freeze-agent. Leave one out.")
