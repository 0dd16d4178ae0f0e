"""Takes a run up where its checkpoint left it."""

import logging

from data_prep.errors import InputError
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.runs import rundir
from nmt_curriculum.training.loop import Run

logger = logging.getLogger(__name__)


def resume(run: Run, earlier_budget: int) -> None:
    env, last = run.env, run.directory / rundir.LAST
    try:
        state = load_checkpoint(last)
    except InputError as error:
        raise InputError(f"{error} To resume from the best model, copy {rundir.BEST} over it.") from None
    if "environment" not in state:
        raise InputError(f"{last} holds only a model. Start a new run from it with --finetune-from-model.")
    run.restore(state)
    if env.tally.updates > env.budget:
        raise InputError(f"{run.directory} is at update {env.tally.updates}, past --max-update {env.budget}. Raise it.")
    logger.info("Resuming at update %d.", env.tally.updates)
    if env.budget != earlier_budget:
        logger.info(
            "The budget goes from %d to %d updates. The schedules of the policy and the learning rate are stretched "
            "over the new one, and go on from %.0f%% of it; the warm-up and the decision interval stay.",
            *(earlier_budget, env.budget, 100 * env.progress),
        )
