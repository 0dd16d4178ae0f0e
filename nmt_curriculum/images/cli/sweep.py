"""``nmt-curriculum images sweep``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.images.options import Budget, DataOptions, Grid, Recipe, ScoreOptions, Seed


@dataclass(frozen=True)
class Options:
    data_set: DataOptions
    out: Annotated[Path, "directory of the sweep; the same command resumes it"]
    grid: Grid
    budget: Budget
    scoring: ScoreOptions
    training: Recipe
    jobs: JobOptions
    seed: Seed = 1


def run(options: Options) -> None:
    from nmt_curriculum.images.sweep import sweep_curricula
    from nmt_curriculum.images.task import load_task

    task, out = load_task(options.data_set, options.training.pretrained), options.out
    verdict = sweep_curricula(
        task, out, options.grid, options.training, options.budget, options.scoring, options.jobs, options.seed
    )
    print(f"{verdict.table}\n\n{verdict.sentence}\nReport: {out / 'report.html'}")
