"""Policies against standard training and a sweep of pacings, on CIFAR-10 with permuted, crowd-made and clean labels.

    python scripts/benchmarks/images/policies.py DATA/images OUT [--settings ...] [--policies ...] [--seeds ...]

DATA/images/cifar10 holds cifar10-jpeg.tar.xz (class folders, with training files named by their original index) and
cifar10n-labels.csv.xz (Wei et al. 2022). Finished runs are not repeated. Times are CPU seconds, so use one thread.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from data_prep.runtime.jobs import Job, JobOptions, run_jobs
from nmt_curriculum.images.options import Budget, Curriculum, DataOptions, ScoreOptions, Steering, StudyOptions
from nmt_curriculum.images.run import train_classifier
from nmt_curriculum.images.scoring import TABLE, WRONG_LABEL, score_images
from nmt_curriculum.images.task import Task, load_task
from nmt_curriculum.reports.spread import Spread
from nmt_curriculum.reports.table import Table

SETTINGS = ("permuted", "cifar10n", "clean")
MEASURES = ("valid_accuracy", "test_accuracy")
QUICK_SCORING = ScoreOptions(folds=2, repeats=2, score_epochs=5)  # a sixth of the default's cost
# The kinds that won under label noise in Wu et al. 2021: with a = 1.6, the hardest images are never admitted.
PACINGS = [Curriculum("curriculum", "step", 1.6, start) for start in (0.4, 0.5, 0.6, 0.7, 0.8)]
PACINGS += [
    Curriculum("curriculum", *pacing)
    for pacing in [("linear", 1.6, 0.2), ("linear", 1.6, 0.4), ("quadratic", 1.6, 0.5)]
]


def data_options(folder: Path, setting: str) -> DataOptions:
    noise = {
        "permuted": {"label_noise": 0.4},
        "cifar10n": {"labels": folder / "cifar10/cifar10n-labels.csv.xz", "label_column": "worse_label"},
    }
    return DataOptions(str(folder / "cifar10/cifar10-jpeg.tar.xz"), **noise.get(setting, {}))


def scored(task: Task, out: Path, scoring: ScoreOptions = QUICK_SCORING) -> Path:
    if not (out / "scores" / TABLE).exists():
        score_images(task, out / "scores", options=scoring, study=StudyOptions(("cscore",)), jobs=JobOptions(1))
    return out / "scores" / TABLE


def train(task: Task, table: Path, steps: int, how: Curriculum | str, seed: int) -> dict:
    steered = isinstance(how, str)
    choice = {"steering": Steering(policy=how)} if steered else {"curriculum": how}
    scoring = ScoreOptions(table, WRONG_LABEL if steered else "cscore_loss", "harder")
    with tempfile.TemporaryDirectory() as run:
        start = time.process_time()
        summary = train_classifier(task, Path(run), budget=Budget(steps), scoring=scoring, seed=seed, **choice)
    return summary | {"cpu_seconds": time.process_time() - start}


def compare(arguments: argparse.Namespace, setting: str) -> Table:
    options, out = (
        data_options(arguments.data, setting),
        arguments.out / (setting + "-default" * arguments.default_scores),
    )
    task = load_task(options)
    table = scored(task, out, ScoreOptions() if arguments.default_scores else QUICK_SCORING)

    def runs(how: Curriculum | str, seeds: list[int], task: Task = task) -> list[dict]:
        key = f"{how},steps={arguments.steps},noisy-validation={task.options.noisy_validation}".replace(" ", "")
        jobs = [Job(f"{key},seed={seed}", partial(train, task, table, arguments.steps, how, seed)) for seed in seeds]
        return [outcome.result for outcome in run_jobs(jobs, out / "jobs", JobOptions(1))]

    found = {"standard": runs(Curriculum("standard"), arguments.seeds)}
    if setting != "clean":
        best = max(PACINGS, key=lambda pacing: runs(pacing, arguments.seeds[:1])[0]["valid_accuracy"])
        found[f"best of {len(PACINGS)} pacings ({best})"] = runs(best, arguments.seeds)
    found |= {policy: runs(policy, arguments.seeds) for policy in arguments.policies}
    if setting != "clean" and arguments.noisy_validation:
        noisy = load_task(replace(options, noisy_validation=True))
        found |= {
            f"{policy}, noisy validation": runs(policy, arguments.seeds, noisy) for policy in arguments.noisy_validation
        }
    rows = [[name, *(f"{Spread.of(run[key] for run in own):.2f}" for key in MEASURES)] for name, own in found.items()]
    return Table([setting, "valid %", "test %"], rows)


def overhead(arguments: argparse.Namespace, setting: str) -> str:
    """Whole runs, in turn, after short ones that load what either needs."""
    task = load_task(data_options(arguments.data, setting))
    run, ways = partial(train, task, scored(task, arguments.out / setting)), (Curriculum("standard"), "dqn")
    for how in ways:
        run(2, how, 1)
    seconds = np.array([[run(arguments.steps, how, seed)["cpu_seconds"] for how in ways] for seed in arguments.seeds])
    return f"dqn takes {np.median(seconds[:, 1] / seconds[:, 0]):.2f} times as long: {seconds.round(1).tolist()}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=SETTINGS)
    parser.add_argument("--policies", nargs="*", default=["passes", "dqn"])
    parser.add_argument(
        "--noisy-validation", nargs="*", default=["dqn"], help="policies to run with noisy validation too"
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--steps", type=int, default=1056)
    parser.add_argument("--default-scores", action="store_true", help="score as `images score` does, not more quickly")
    parser.add_argument("--overhead", action="store_true", help="only time dqn against standard training")
    parsed = parser.parse_args()
    for name in parsed.settings:
        print((overhead if parsed.overhead else compare)(parsed, name), end="\n\n", flush=True)
