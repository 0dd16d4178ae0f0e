"""``nmt-curriculum images score``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.images.options import DataOptions, Recipe, ScoreOptions, Seed, StudyOptions


@dataclass(frozen=True)
class Options:
    data_set: DataOptions
    out: Annotated[Path, "directory for scores.csv, wrong_labels.csv and report.html"]
    study: StudyOptions
    scoring: ScoreOptions
    training: Recipe
    jobs: JobOptions
    seed: Seed = 1


def run(options: Options) -> None:
    from nmt_curriculum.images.reports.scores import spearman
    from nmt_curriculum.images.scoring import SUSPECTS, TABLE, score_images
    from nmt_curriculum.images.task import load_task
    from nmt_curriculum.reports.table import Table

    task, out = load_task(options.data_set, options.training.pretrained), options.out
    columns = score_images(task, out, options.training, options.scoring, options.study, options.jobs, options.seed)
    rows = [[name, *(f"{value:.3f}" for value in row)] for name, row in zip(columns, spearman(columns), strict=True)]
    print(Table(["Spearman", *columns], rows))
    print(f"\nScores (higher is harder): {out / TABLE}")
    if (out / SUSPECTS).exists():
        print(f"Likely wrong labels: {out / SUSPECTS}")
    print(f"Report: {out / 'report.html'}")
