"""``nmt-curriculum images train``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from data_prep.runtime.checks import Positive
from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.images.options import (
    SAVE_INTERVAL,
    Budget,
    Curriculum,
    DataOptions,
    Recipe,
    ScoreOptions,
    Seed,
    Steering,
)


@dataclass(frozen=True)
class Options:
    data_set: DataOptions
    save_dir: Annotated[Path, "directory of the run; the same command resumes it", "--out"]
    policy_options: Steering
    curriculum: Curriculum
    budget: Budget
    scoring: ScoreOptions
    training: Recipe
    scoring_jobs: JobOptions
    seed: Seed = 1
    save_interval_updates: Annotated[Positive, "steps between validations and checkpoints"] = SAVE_INTERVAL


def run(options: Options) -> None:
    from nmt_curriculum.images.run import train_classifier
    from nmt_curriculum.images.task import load_task

    summary = train_classifier(
        load_task(options.data_set, options.training.pretrained),
        options.save_dir,
        options.curriculum,
        options.training,
        options.budget,
        options.scoring,
        options.scoring_jobs,
        options.seed,
        options.save_interval_updates,
        options.policy_options,
    )
    print("{curriculum}, {steps} steps: valid {valid_accuracy:.2f}%, test {test_accuracy:.2f}%".format(**summary))
