"""``images train``: one run, with a log and exact resume."""

# ruff: noqa: B008 (options are frozen, so they are safe as defaults)

import logging
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agents.dqn.agent import DQN
from data_prep.errors import InputError
from data_prep.runtime.directory import RECORD
from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.images.directory import task_for
from nmt_curriculum.images.measures.difficulty import Scores
from nmt_curriculum.images.options import SAVE_INTERVAL, Budget, Curriculum, Recipe, ScoreOptions, Steering
from nmt_curriculum.images.scoring import WRONG_LABEL, open_with_scores, preferring_wrong_labels
from nmt_curriculum.images.steering.courses import Paced, Steered
from nmt_curriculum.images.steering.env import ImageEnv
from nmt_curriculum.images.steering.trusted import Trusted, load_trusted
from nmt_curriculum.images.task import Task
from nmt_curriculum.images.trainer import Trainer
from nmt_curriculum.learners.protocol import DivergedError
from nmt_curriculum.policies import Context, make_policy, order_for
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.agent_file import save_agent
from nmt_curriculum.runs.interrupts import deferring_signals
from nmt_curriculum.runs.storage import load_state, save_state

logger = logging.getLogger(__name__)

KIND, VERSION = "image checkpoint", 1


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
    steering: Steering = Steering(),
) -> dict[str, Any]:
    """Train, or go on training, in ``save_dir``. The summary's accuracies, in per cent, are those of the last step."""
    if save_interval < 1:
        raise InputError(f"--save-interval-updates must be at least 1, got {save_interval}.")
    task, trusted, settings = task_for(save_dir, task, recipe), None, asdict(curriculum)
    needed = scoring if curriculum.order in ("curriculum", "anti-curriculum") else None
    if steering.policy:
        _check_policy(steering.policy, curriculum)
        needed = preferring_wrong_labels(scoring)
        trusted = load_trusted(steering.trusted, task) if steering.trusted else None
        settings = asdict(steering) | {"trusted": trusted and trusted.training.images.fingerprint}
    settings |= {"class_balance": budget.class_balance, "seed": seed}
    with open_with_scores(save_dir, "train", settings, task, recipe, needed, jobs, bool(steering.policy)) as scores:
        finished = save_dir / rundir.SUMMARY
        if finished.exists() and (summary := RECORD.read(finished))["steps"] == budget.steps:
            logger.info("%s is finished; nothing was changed.", save_dir)
            return summary
        course: Paced | Steered
        if steering.policy and needed and scores is not None:
            calibrated = needed.scores is None or needed.score_column == WRONG_LABEL
            course = _steered(task, scores, calibrated, recipe, budget, steering, trusted, seed)
        else:
            course = Paced(Trainer.of(task, recipe, budget, curriculum, scores, seed))
        _resume(course, save_dir)
        finished.unlink(missing_ok=True)
        if isinstance(course, Steered):
            rundir.CONFIG_FORMAT.write(save_dir / rundir.CONFIG, _configuration(course.env, steering, seed))
        _go(course, task, save_dir, save_interval)
        if isinstance(course, Steered) and isinstance(course.policy, DQN):
            save_agent(save_dir / rundir.AGENT, course.policy.saved())
        summary = {
            "curriculum": steering.policy or str(curriculum),
            "steps": budget.steps,
            "seconds": round(course.seconds, 2),
            "valid_accuracy": course.log[-1]["valid_accuracy"],
            "test_accuracy": course.trainer.evaluate(task.test).accuracy,
        }
        RECORD.write(finished, summary)
    return summary


def _check_policy(spec: str, curriculum: Curriculum) -> None:
    if curriculum != Curriculum():
        raise InputError("--policy takes the place of --order, --pacing, -a and -b. Leave those out.")
    if order_for(spec)[1] and spec.startswith("passes"):
        raise InputError(f"--policy {spec}: only STRESS and GROWTH apply to images.")


def _steered(
    task: Task,
    scores: Scores,
    calibrated: bool,
    recipe: Recipe,
    budget: Budget,
    steering: Steering,
    trusted: Trusted | None,
    seed: int,
) -> Steered:
    spec = str(steering.policy)
    env = ImageEnv(task, scores, calibrated, recipe, budget, steering, trusted, order_for(spec)[0])
    prototypes = len(env.signals.prototype_ranks)
    policy = make_policy(spec, Context(env.bins, seed, steering, env.ranked.names, prototypes, env.planned_pairs))
    env.interval = env.interval_for(policy)
    env.restart(seed)
    return Steered(env, policy)


def _configuration(env: ImageEnv, steering: Steering, seed: int) -> dict[str, Any]:
    """What ``inspect`` and ``--policy schedule:RUN`` read."""
    data = {"examples": "images", "data": env.task.options.data, "data_fingerprint": env.task.images.fingerprint}
    return data | {"policy": steering.policy, "seed": seed, "setup": {"max_update": env.budget}} | env.ranked.record()


def _resume(course: Paced | Steered, save_dir: Path) -> None:
    steps = course.trainer.steps
    if not (save_dir / rundir.LAST).exists():
        if (save_dir / rundir.LOG).exists():
            raise InputError(f"{save_dir} has no {rundir.LAST} to go on from. Restore it, or name another directory.")
        return
    state = load_state(save_dir / rundir.LAST, KIND, VERSION)
    if state["steps"] > steps:
        raise InputError(
            f"{save_dir} was made with steps {state['steps']}, not {steps}. A budget can only grow; "
            "name another directory for a shorter run."
        )
    course.load_state_dict(state)
    rundir.write_log(save_dir, course.log)
    logger.info("Resuming from step %d", course.trainer.step)
    if state["steps"] < steps:
        logger.info("The curriculum and the learning rate are stretched from %d to %d steps", state["steps"], steps)


def _go(course: Paced | Steered, task: Task, save_dir: Path, interval: int) -> None:
    """Ctrl-C and SIGTERM save the run before they end it."""
    trainer, stop, images = course.trainer, threading.Event(), task.images
    about = {"steps": trainer.steps, "classes": images.classes, "side": images.size, "depth": images.depth}
    progress = tqdm(total=trainer.steps, initial=trainer.step, unit=" steps", disable=None, leave=False)
    with deferring_signals(stop.set), progress:
        while trainer.step < trainer.steps:
            try:
                course.update()
            except DivergedError:
                raise trainer.diverged() from None
            progress.update()
            if (stopping := stop.is_set()) or trainer.step % interval == 0 or trainer.step == trainer.steps:
                trainer.check_finite()
                accuracy = course.validate(task.valid)
                save_state(save_dir / rundir.LAST, KIND, VERSION, course.state_dict() | about)
                rundir.write_log(save_dir, course.log)
                progress.clear()
                logger.info("step %d: valid %.2f%%", trainer.step, accuracy)
            if stopping:
                logger.info("Saved. The same command resumes the run.")
                break
