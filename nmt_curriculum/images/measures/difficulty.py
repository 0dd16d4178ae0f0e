"""The paper's three measures of how hard an image is. In all of them, higher is harder."""

import base64
import logging
import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from data_prep.errors import InputError
from data_prep.runtime.jobs import Job, JobOptions
from nmt_curriculum.images.measures.folds import held_out_parts, run_all
from nmt_curriculum.images.measures.labels import every_image
from nmt_curriculum.images.models import check_model
from nmt_curriculum.images.options import Budget, Optimizer, Recipe, ScoreOptions, StudyOptions
from nmt_curriculum.images.task import Task
from nmt_curriculum.images.trainer import Trainer, gpu_count

logger = logging.getLogger(__name__)

Scores: TypeAlias = NDArray[np.float64]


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


def _seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


def _held_out_run(task: Task, recipe: Recipe, held: NDArray[np.bool_], epochs: int, seed: int) -> dict[str, Any]:
    own = held[: len(task.train)]
    rest = replace(task, train=task.train[~own])
    trainer = Trainer.of(rest, recipe, Budget(epochs * epoch_steps(len(rest.train), recipe)), seed=seed)
    trainer.train_until(trainer.steps)
    found, count = trainer.evaluate(every_image(task)[held]), own.sum()
    logits = base64.b64encode(found.log_probabilities.astype("<f2").tobytes()).decode()
    return {"losses": found.losses[:count].tolist(), "wrong": (~found.correct[:count]).tolist(), "logits": logits}


def _learning_run(task: Task, recipe: Recipe, epochs: int, loss_epoch: int, seed: int) -> dict[str, Any]:
    steps = epoch_steps(len(task.train), recipe)
    trainer = Trainer.of(task, recipe, Budget(epochs * steps), seed=seed)
    history, accuracies = [], []
    for epoch in range(1, epochs + 1):
        trainer.train_until(epoch * steps)
        history.append(trainer.evaluate(task.train))
        accuracies.append(trainer.evaluate(task.valid).accuracy)
    losses = np.array([found.losses for found in history])
    learned = learned_iteration(np.array([found.correct for found in history]), losses)
    return {"learned": learned.tolist(), "loss": losses[loss_epoch - 1].tolist(), "valid": accuracies}


def estimate_cscores(
    task: Task, recipe: Recipe, options: ScoreOptions, directory: Path, jobs: JobOptions, seed: int
) -> tuple[dict[str, Scores], Scores | None]:
    """Each image's mean loss and error rate under models trained without it. The c-score is 1 less the error rate.

    Also those models' mean logits for ``every_image``, unless the results in ``directory`` were stored without them.
    """
    held, work, count = {}, [], len(every_image(task))
    for repeat, fold, chosen in held_out_parts(task.train.labels, count, options, seed):
        held[key := f"cscore,repeat={repeat + 1},fold={fold + 1}"] = chosen
        work.append(
            Job(key, partial(_held_out_run, task, recipe, chosen, options.score_epochs, _seed(seed, repeat, fold)))
        )
    logger.info("C-scores need %d models of %d epochs", len(work), options.score_epochs)
    results = run_all(work, directory, jobs, gpu_count(recipe))
    totals, logits = np.zeros((2, len(task.train))), np.zeros((count, len(task.images.classes)))
    has_logits = all("logits" in result for result in results.values())
    for key, chosen in held.items():
        totals[:, chosen[: len(task.train)]] += results[key]["losses"], results[key]["wrong"]
        if has_logits:
            logits[chosen] += np.frombuffer(base64.b64decode(results[key]["logits"]), "<f2").reshape(chosen.sum(), -1)
    columns = dict(zip(("cscore_loss", "cscore_error"), totals / options.repeats, strict=True))
    return columns, logits / options.repeats if has_logits else None


def learner_recipes(recipe: Recipe, study: StudyOptions) -> dict[str, Recipe]:
    """``--lr`` applies to the learners that share ``--optimizer``; the others take their own default."""
    recipes = {}
    for name in study.learners or (f"{recipe.model}:sgd", f"{recipe.model}:adam"):
        model, optimizer = name.rsplit(":", 1) if name.endswith((":sgd", ":adam")) else (name, "")
        optimizer = optimizer or str(recipe.optimizer)
        if not recipe.pretrained:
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
    work = [
        Job(key, partial(_learning_run, task, recipes[name], epochs, early, _seed(seed, run, *name.encode())))
        for name in recipes
        for run, key in enumerate(keys[name])
    ]
    logger.info("Loss and learned iteration need %d models of %d epochs", len(work), epochs)
    results = run_all(work, directory, jobs, gpu_count(recipe))

    def mean(name: str, field: str) -> Scores:
        return np.mean([results[key][field] for key in keys[name]], axis=0)

    return {name: Learning(mean(name, "learned"), mean(name, "loss"), mean(name, "valid").tolist()) for name in recipes}
