"""The quick scorer: cross-validated logistic regression on a pretrained model's frozen features."""

import logging
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_prep.runtime.atomic import atomic_path
from data_prep.runtime.jobs import Job, JobOptions
from nmt_curriculum.images.classifier import Classifier
from nmt_curriculum.images.measures.folds import held_out_parts, run_all
from nmt_curriculum.images.measures.labels import every_image
from nmt_curriculum.images.options import Recipe, ScoreOptions
from nmt_curriculum.images.task import Task
from nmt_curriculum.images.trainer import gpu_count

logger = logging.getLogger(__name__)

IMAGES_A_JOB = 2048
# A penalty this strong keeps wrong labels from being fitted. The noise model gives the predictions back their scale.
INVERSE_PENALTY = 0.5


def _store_features(task: Task, recipe: Recipe, rows: NDArray[np.int64], path: Path) -> None:
    with atomic_path(path) as scratch:
        np.save(scratch, Classifier(recipe, 0, task.input_size).outputs(task.images.pixels(), rows))


def frozen_features(task: Task, recipe: Recipe, directory: Path, jobs: JobOptions) -> NDArray[np.float32]:
    """For ``every_image``. They are kept in ``directory``."""
    rows, work = every_image(task).rows, {}
    for start in range(0, len(rows), IMAGES_A_JOB):
        path = directory.absolute() / "features" / f"{start}.npy"
        call = partial(_store_features, task, recipe, rows[start : start + IMAGES_A_JOB], path)
        work[path] = Job(f"features,from={start}", call, path)
    logger.info("Features of %d images from %s, at %d pixels", len(rows), recipe.model, task.input_size)
    run_all(list(work.values()), directory, jobs, gpu_count(recipe))
    return np.concatenate([np.load(path) for path in work])


def cross_validate(
    features: NDArray[np.float32], labels: NDArray[np.int64], classes: int, options: ScoreOptions, seed: int
) -> NDArray[np.float64]:
    """Held-out logits for every row of ``features``. The first rows have the ``labels``, and only they are fitted."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import normalize

    # Roots keep a few large features from deciding alone.
    roots = np.sign(features) * np.sqrt(np.abs(features))
    inputs, logits = normalize(roots - roots.mean(axis=0)), np.zeros((len(features), classes))
    for _, _, held in held_out_parts(labels, len(features), options, seed):
        rest = np.flatnonzero(~held[: len(labels)])
        # One image of every class, with the mean features, lets a class be scored that has none outside this fold.
        blanks = np.zeros((classes, inputs.shape[1]), inputs.dtype)
        model = LogisticRegression(max_iter=500)
        given = np.concatenate([labels[rest], np.arange(classes)])
        model.fit(np.concatenate([inputs[rest], blanks]), given, np.full(len(given), INVERSE_PENALTY))
        logits[held] += model.predict_log_proba(inputs[held])
    return logits / options.repeats
