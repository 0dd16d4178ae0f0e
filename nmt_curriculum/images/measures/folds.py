"""Cross-validation: every image is predicted by a model that did not train on it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from data_prep.errors import InputError
from data_prep.runtime.jobs import Job, JobOptions, run_jobs
from nmt_curriculum.images.options import ScoreOptions


def held_out_parts(
    labels: NDArray[np.int64], images: int, options: ScoreOptions, seed: int
) -> Iterator[tuple[int, int, NDArray[np.bool_]]]:
    """Each repeat and fold, and which of ``images`` it predicts. The first have ``labels``; the rest never train."""
    if options.folds > len(labels):
        raise InputError(f"--folds {options.folds} is more than the {len(labels)} training images.")
    for repeat in range(options.repeats):
        shuffled = np.random.default_rng([seed, repeat]).permutation(len(labels))
        folds = np.arange(images) % options.folds
        folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % options.folds
        for fold in range(options.folds):
            yield repeat, fold, folds == fold


def run_all(work: Sequence[Job], directory: Path, jobs: JobOptions, gpus: int) -> dict[str, Any]:
    results = {}
    for outcome in tqdm(
        run_jobs(work, directory / "jobs", jobs, gpus), "scoring", len(work), disable=None, leave=False
    ):
        if outcome.error:
            raise InputError(f"The scoring model {outcome.key} failed: {outcome.error}")
        results[outcome.key] = outcome.result
    return results
