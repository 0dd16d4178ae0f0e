"""The options of ``compare``."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from data_prep.runtime.checks import DISTINCT, Checked, Seed
from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.options import Setup


@dataclass(frozen=True)
class CompareOptions(Checked):
    data: Annotated[Path, "a directory made by prepare or bin", "DATA"]
    out: Annotated[Path, "directory for the runs and the report; runs found there are reused or resumed"]
    policies: Annotated[tuple[str, ...], "as for --policy; the first is the baseline", DISTINCT] = ("uniform", "dqn")
    seeds: Annotated[tuple[Seed, ...], "every policy runs with each of these", DISTINCT] = (1, 2, 3)
    jobs: JobOptions = field(default_factory=JobOptions)
    setup: Setup = field(default_factory=Setup)
