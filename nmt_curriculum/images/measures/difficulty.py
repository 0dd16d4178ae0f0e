"""The paper's three measures of how hard an image is. In all of them, higher is harder."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from data_prep.errors import InputError
from data_prep.runtime.jobs import Job, JobOptions, run_jobs
from nmt_curriculum.images.models import check_model
from nmt_curriculum.images.options import Budget, Optimizer, Recipe, ScoreOptions, StudyOptions
from nmt_curriculum.images.task import Task
from nmt_curriculum.images.trainer import Trainer, gpu_count

logger = logging.getLogger(__name__)

Scores = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Learning:
    """One learner's scores, as means over its seeds, and its validation accuracy after each epoch."""

    learned_iteration: Scores
    loss: Scores
    valid_accuracy: list[float]


def epoch_steps(images: int, recipe: Recipe) -> int:
    return math.ceil(images / recipe.batch_size)


def learned_iteration(correct: NDArray[np.bool_], losses: NDArray[np.floating[Any]]) -> Scores:
    """The first epoch, from 1, from which each prediction stays right; one past the last epoch if there is none.

    Both arrays have the shape (epochs, images). The mean loss adds a fraction that breaks ties.
    """
    settled = np.logical_and.accumulate(correct[::-1]).sum(axis=0)
    return len(correct) + 1 - settled - np.expm1(-losses.mean(axis=0, dtype=np.float64)) * 0.999


def _stratified_folds(labels: NDArray[np.int64], folds: int, rng: np.random.Generator) -> NDArray[np.int64]:
    shuffled = rng.permutation(len(labels))
    assigned = np.empty(len(labels), dtype=np.int64)
    assigned[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % folds
    return assigned


def _seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


def _held_out_run(task: Task, recipe: Recipe, held: NDArray[np.bool_], epochs: int, seed: int) -> dict[str, Any]:
    rest = task.train[~held]
    trainer = Trainer(task.images, rest, recipe, Budget(epochs * epoch_steps(len(rest), recipe)), seed=seed)
    trainer.train_until(trainer.steps)
    found = trainer.evaluate(task.train[held])
    return {"losses": found.losses.tolist(), "wrong": (~found.correct).astype(int).tolist()}


def _learning_run(task: Task, recipe: Recipe, epochs: int, loss_epoch: int, seed: int) -> dict[str, Any]:
    steps = epoch_steps(len(task.train), recipe)
    trainer = Trainer(task.images, task.train, recipe, Budget(epochs * steps), seed=seed)
    history, accuracies = [], []
    for epoch in range(1, epochs + 1):
        trainer.train_until(epoch * steps)
        history.append(trainer.evaluate(task.train))
        accuracies.append(trainer.evaluate(task.valid).accuracy)
    losses = np.array([found.losses for found in history])
    learned = learned_iteration(np.array([found.correct for found in history]), losses)
    return {"learned": learned.tolist(), "loss": losses[loss_epoch - 1].tolist(), "valid": accuracies}


def _run_all(calls: Mapping[str, Callable[[], Any]], directory: Path, jobs: JobOptions, gpus: int) -> dict[str, Any]:
    results = {}
    outcomes = run_jobs([Job(key, call) for key, call in calls.items()], directory / "jobs", jobs, gpus)
    for outcome in tqdm(outcomes, "scoring models", len(calls), disable=None, leave=False):
        if outcome.error:
            raise InputError(f"The scoring model {outcome.key} failed: {outcome.error}")
        results[outcome.key] = outcome.result
    return results


def estimate_cscores(
    task: Task, recipe: Recipe, options: ScoreOptions, directory: Path, jobs: JobOptions, seed: int
) -> dict[str, Scores]:
    """Each image's mean loss and error rate under models trained without it. The c-score is 1 less the error rate."""
    if options.folds > len(task.train):
        raise InputError(f"--folds {options.folds} is more than the {len(task.train)} training images.")
    held, calls = {}, {}
    for repeat in range(options.repeats):
        folds = _stratified_folds(task.train.labels, options.folds, np.random.default_rng([seed, repeat]))
        for fold in range(options.folds):
            key = f"cscore,repeat={repeat + 1},fold={fold + 1}"
            held[key] = folds == fold
            calls[key] = partial(
                _held_out_run, task, recipe, held[key], options.score_epochs, _seed(seed, repeat, fold)
            )
    logger.info("C-scores need %d models of %d epochs", len(calls), options.score_epochs)
    results = _run_all(calls, directory, jobs, gpu_count(recipe))
    totals = np.zeros((2, len(task.train)))
    for key, chosen in held.items():
        totals[:, chosen] += results[key]["losses"], results[key]["wrong"]
    return dict(zip(("cscore_loss", "cscore_error"), totals / options.repeats, strict=True))


def learner_recipes(recipe: Recipe, study: StudyOptions) -> dict[str, Recipe]:
    """``--lr`` applies to the learners that share ``--optimizer``; the others take their own default."""
    recipes = {}
    for name in study.learners or (f"{recipe.model}:sgd", f"{recipe.model}:adam"):
        model, _, optimizer = name.partition(":")
        optimizer = optimizer or recipe.optimizer
        check_model(model)
        rate = recipe.lr if optimizer == recipe.optimizer else None
        recipes[f"{model}:{optimizer}"] = replace(recipe, model=model, optimizer=cast(Optimizer, optimizer), lr=rate)
    return recipes


def loss_epoch(study: StudyOptions, epochs: int) -> int:
    if (study.loss_epoch or 0) > epochs:
        raise InputError(f"--loss-epoch {study.loss_epoch} is past --score-epochs {epochs}.")
    return study.loss_epoch or math.ceil(epochs / 3)


def watch_learners(
    task: Task, recipe: Recipe, study: StudyOptions, epochs: int, directory: Path, jobs: JobOptions, seed: int
) -> dict[str, Learning]:
    """Train each learner on all the data in no special order, and note when it learns each image."""
    early, recipes = loss_epoch(study, epochs), learner_recipes(recipe, study)
    keys = {
        name: [f"{name},loss-epoch={early},run={run + 1}" for run in range(study.learner_seeds)] for name in recipes
    }
    # Every run has a seed of its own, so that learners do not agree merely by sharing their batches.
    calls = {
        key: partial(_learning_run, task, recipes[name], epochs, early, _seed(seed, run, *name.encode()))
        for name in recipes
        for run, key in enumerate(keys[name])
    }
    logger.info("Loss and learned iteration need %d models of %d epochs", len(calls), epochs)
    results = _run_all(calls, directory, jobs, gpu_count(recipe))

    def mean(name: str, field: str) -> Scores:
        return np.mean([results[key][field] for key in keys[name]], axis=0)

    return {name: Learning(mean(name, "learned"), mean(name, "loss"), mean(name, "valid").tolist()) for name in recipes}
