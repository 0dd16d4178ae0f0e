"""The options of ``compare``."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from data_prep.errors import InputError
from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.options import Setup


@dataclass(frozen=True)
class CompareOptions:
    data: Annotated[Path, "a directory made by prepare or bin", "DATA"]
    out: Annotated[Path, "directory for the runs and the report; runs found there are reused or resumed"]
    policies: Annotated[tuple[str, ...], "as for train's --policy; the first is the baseline"] = ("uniform", "dqn")
    seeds: Annotated[tuple[int, ...], "every policy runs with each of these"] = (1, 2, 3)
    jobs: JobOptions = field(default_factory=JobOptions)
    setup: Setup = field(default_factory=Setup)

    def __post_init__(self) -> None:
        for flag, values in (("--policies", self.policies), ("--seeds", self.seeds)):
            if not values or len(set(values)) < len(values):
                raise InputError(f"{flag} needs one or more values, each once, not: {' '.join(map(str, values))}")
