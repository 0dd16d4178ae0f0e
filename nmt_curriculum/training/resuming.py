"""Where a command takes training up: at its own run's checkpoint, at the one of ``--restore-file``, or at nothing."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.runtime.checks import flag_of
from data_prep.runtime.records import as_stored
from nmt_curriculum.learners.files.checkpoint import check_vocabulary, load_checkpoint
from nmt_curriculum.learners.files.fairseq_model import read_either
from nmt_curriculum.learners.registry import load_codec
from nmt_curriculum.options import BudgetOptions, RestoreOptions, TrainOptions
from nmt_curriculum.runs import rundir
from nmt_curriculum.training.directory import newest_checkpoint
from nmt_curriculum.training.loop import Run

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Origin:
    """What a command goes on from. A new run has no ``config``, and a run's own checkpoint is no ``file``."""

    config: dict[str, Any] | None = None
    file: Path | None = None
    resets: RestoreOptions = field(default_factory=RestoreOptions)  # those that are still to be made
    flags: dict[str, Any] = field(default_factory=dict)  # of restoring, as the run's configuration keeps them


def _restore_flags(options: TrainOptions) -> dict[str, Any]:
    flags = {name: value for name, value in vars(options.restore).items() if value}
    file = flags.pop("restore_file", None)
    # As in fairseq, the bare name means the run's own.
    if file and file != Path(rundir.LAST) and file.resolve() != (options.save_dir / rundir.LAST).resolve():
        flags["restore_file"] = file.resolve()
    return as_stored(flags)


def _config_of(file: Path) -> dict[str, Any]:
    if "environment" not in read_either(file):
        raise InputError(
            f"Only the weights of {file} can be used: it is fairseq's, or holds no optimiser. Add --reset-optimizer."
        )
    state = load_checkpoint(file)
    # A checkpoint of format 1 says nothing of its run's data and policy.
    return state["config"] if "config" in state else {**rundir.read_config(file.parent), "setup": state["setup"]}


def find_origin(options: TrainOptions, stored: dict[str, Any] | None) -> Origin:
    """Restoring happens once. From then on the same command resumes the run."""
    flags = _restore_flags(options)
    if stored and flags in ({}, stored.get("restore")):
        return Origin(stored, flags=stored.get("restore", {}))
    resets = RestoreOptions(**flags)
    if stored:
        if resets.restore_file or resets.reset_optimizer:
            raise InputError(
                f"{options.save_dir} holds a run, which this would replace. Name another --save-dir, and the "
                "checkpoint as --restore-file."
            )
        return Origin(stored, resets=resets, flags=flags)
    if not (file := resets.restore_file):
        if flags:
            logger.warning("There is no checkpoint yet, so these have no effect: %s", " ".join(map(flag_of, flags)))
        return Origin(flags=flags)
    if options.setup.finetune_from_model and options.setup.finetune_from_model.resolve() != file:
        raise InputError("Give only one of --restore-file and --finetune-from-model.")
    if not file.is_file():
        raise InputError(f"--restore-file {options.restore.restore_file} is not a file.")
    if resets.reset_optimizer:
        logger.info("Taking the weights of %s. The updates, the schedule and the data start anew.", file)
    return Origin(None if resets.reset_optimizer else _config_of(file), file, resets, flags)


def is_finished(summary: dict[str, Any], earlier: BudgetOptions, now: BudgetOptions) -> bool:
    """Whether the limits of ``now`` leave nothing to do for a run that ended under the ``earlier`` ones."""

    def limits(budget: BudgetOptions) -> list[float]:
        stated = (budget.max_update, 60 * (budget.max_minutes or 0), max(0, budget.patience))
        return [*(limit or float("inf") for limit in stated), -budget.stop_min_lr]

    updates, seconds, *_ = limits(now)
    if updates <= summary["updates"] or seconds <= summary.get("wall_seconds", summary["seconds"]):
        return True
    return not any(new > old for new, old in zip(limits(now), limits(earlier), strict=True))


def resume(run: Run, origin: Origin) -> None:
    env, state = run.env, load_checkpoint(origin.file) if origin.file else newest_checkpoint(run.directory)
    updates, earlier_budget = state["environment"]["tally"]["updates"], state["setup"]["max_update"]
    limit = run.config["setup"]["max_update"]
    if limit and updates + bool(origin.file) > limit:
        raise InputError(f"{origin.file or run.directory} is at update {updates}. Raise --max-update from {limit}.")
    if origin.file:
        check_vocabulary(origin.file, load_codec(state), env.corpus.codec)
    if run.deadline:
        env.replan(max(updates + 1, min(earlier_budget, limit or earlier_budget)))
    run.restore(state, origin.resets)
    if origin.file:
        run.standing.forget_best()  # that model is not in this directory
    logger.info("Resuming at update %d.", updates)
    if env.budget != earlier_budget and not run.deadline:
        logger.info(
            "The budget goes from %d to %d updates. The schedules of the policy and the learning rate are stretched "
            "over the new one, and go on from %.0f%% of it; the warm-up and the decision interval stay.",
            *(earlier_budget, env.budget, 100 * env.progress),
        )
