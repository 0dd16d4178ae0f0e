"""``images train``: one run, with a log and exact resume."""

# ruff: noqa: B008 (options are frozen, so they are safe as defaults)

import json
import logging
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from data_prep.errors import InputError
from data_prep.runtime.atomic import write_text
from data_prep.runtime.directory import RECORD
from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.images.directory import SUMMARY
from nmt_curriculum.images.options import SAVE_INTERVAL, Budget, Curriculum, Recipe, ScoreOptions
from nmt_curriculum.images.scoring import open_with_scores
from nmt_curriculum.images.task import Task
from nmt_curriculum.images.trainer import Trainer
from nmt_curriculum.runs.storage import load_state, save_state

logger = logging.getLogger(__name__)

CHECKPOINT, KIND, VERSION = "checkpoint_last.pt", "image checkpoint", 1


def train_classifier(
    task: Task,
    save_dir: Path,
    curriculum: Curriculum = Curriculum(),
    recipe: Recipe = Recipe(),
    budget: Budget = Budget(),
    scoring: ScoreOptions = ScoreOptions(),
    jobs: JobOptions = JobOptions(),
    seed: int = 1,
    save_interval: int = SAVE_INTERVAL,
) -> dict[str, Any]:
    """Train, or go on training, in ``save_dir``. The summary's accuracies, in per cent, are those of the last step."""
    if save_interval < 1:
        raise InputError(f"--save-interval-updates must be at least 1, got {save_interval}.")
    settings = asdict(curriculum) | {"class_balance": budget.class_balance, "seed": seed}
    needed = scoring if curriculum.order in ("curriculum", "anti-curriculum") else None
    with open_with_scores(save_dir, "train", settings, task, recipe, needed, jobs) as scores:
        if (save_dir / SUMMARY).exists() and (summary := RECORD.read(save_dir / SUMMARY))["steps"] == budget.steps:
            logger.info("%s is finished; nothing was changed.", save_dir)
            return summary
        trainer = Trainer(task.images, task.train, recipe, budget, curriculum, scores, seed)
        log = _resume(trainer, save_dir)
        (save_dir / SUMMARY).unlink(missing_ok=True)
        with tqdm(total=budget.steps, initial=trainer.step, unit=" steps", disable=None, leave=False) as progress:
            while trainer.step < budget.steps:
                log.append(_train_interval(trainer, task, save_interval, progress))
                extra = {"steps": budget.steps, "log": log, "classes": task.images.classes}
                save_state(save_dir / CHECKPOINT, KIND, VERSION, trainer.state_dict() | extra)
                _write_log(save_dir, log)
        _write_log(save_dir, log)
        summary = {
            "curriculum": str(curriculum),
            "steps": budget.steps,
            "seconds": round(sum(record["seconds"] for record in log), 2),
            "valid_accuracy": log[-1]["valid_accuracy"],
            "test_accuracy": trainer.evaluate(task.test).accuracy,
        }
        RECORD.write(save_dir / SUMMARY, summary)
    return summary


def _write_log(save_dir: Path, log: list[dict[str, Any]]) -> None:
    write_text(save_dir / "log.jsonl", "".join(json.dumps(record) + "\n" for record in log))


def _resume(trainer: Trainer, save_dir: Path) -> list[dict[str, Any]]:
    """Restore the trainer if there is a checkpoint, and return the log so far."""
    if not (save_dir / CHECKPOINT).exists():
        return []
    state = load_state(save_dir / CHECKPOINT, KIND, VERSION)
    if state["steps"] > trainer.steps:
        raise InputError(
            f"{save_dir} was made with steps {state['steps']}, not {trainer.steps}. A budget can only grow; "
            "name another directory for a shorter run."
        )
    trainer.load_state_dict(state)
    logger.info("Resuming from step %d", trainer.step)
    if state["steps"] < trainer.steps:
        logger.info("The pacing and the learning rate are stretched from %d to %d steps", state["steps"], trainer.steps)
    return state["log"]


def _train_interval(trainer: Trainer, task: Task, interval: int, progress: tqdm) -> dict[str, Any]:
    first, last, start, total = trainer.step, min(trainer.step + interval, trainer.steps), time.perf_counter(), 0.0
    while trainer.step < last:
        count = min(16, last - trainer.step)
        total += count * trainer.train_until(trainer.step + count)
        progress.update(count)
    record = {"step": last, "in_use": trainer.in_use, "train_loss": total / (last - first)}
    record |= {"seconds": time.perf_counter() - start, "valid_accuracy": trainer.evaluate(task.valid).accuracy}
    progress.clear()
    logger.info("step %(step)d: %(in_use)d images in use, loss %(train_loss).3f, valid %(valid_accuracy).2f%%", record)
    return record
