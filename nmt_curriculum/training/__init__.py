"""``train``: start or resume a run in its directory, and score its best model."""

import logging
from contextlib import ExitStack
from typing import Any

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.runtime.atomic import exclusive
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.hardware import ranks
from nmt_curriculum.hardware.device import pick_device
from nmt_curriculum.options import Setup, TrainOptions
from nmt_curriculum.runs import rundir
from nmt_curriculum.training.configuration import configure, stored_config
from nmt_curriculum.training.interrupts import saving_on_signals
from nmt_curriculum.training.loop import Run
from nmt_curriculum.training.resuming import resume
from nmt_curriculum.training.start import describe, start_environment
from nmt_curriculum.training.summary import summarise

logger = logging.getLogger(__name__)


def _announce(env: CurriculumEnv, policy: str) -> None:
    setup, optimisation = env.setup, env.setup.optimisation
    logger.info(
        "Training %s (%s learner, %s, %d rank(s)) under %s for %d updates of %d x %d tokens, deciding every %d. "
        "Optimiser: %s, --lr %.3g%s, %s after %d warm-up updates.",
        *(setup.model.arch, setup.backend, env.learner.device, ranks.world_size(), policy, env.budget),
        *(setup.budget.update_freq, setup.batches.max_tokens, env.interval, optimisation.optimizer, optimisation.lr),
        f", --muon-lr {optimisation.muon_lr:.3g}" if optimisation.optimizer == "muon" else "",
        *(optimisation.lr_scheduler, optimisation.warmup_updates),
    )


def _train(options: TrainOptions, stack: ExitStack) -> dict[str, Any]:
    directory, corpus = options.save_dir, Corpus.open(options.data)

    def lock() -> None:
        if ranks.rank() == 0:
            stack.enter_context(exclusive(directory))

    # A new directory is made only once the options have proved good.
    existed = directory.exists()
    if existed:
        lock()
    stored = stored_config(directory) if existed else None
    config = configure(options, corpus, stored)
    setup, summary = Setup.of(**config["setup"]), rundir.read_summary(directory)
    earlier = Setup.of(**stored["setup"]).budget if stored else setup.budget
    more_patient = earlier.patience > 0 and not 0 < setup.budget.patience <= earlier.patience
    budget, earlier_budget = setup.budget.max_update or 0, earlier.max_update or 0
    if summary and (budget <= summary["updates"] or (budget <= earlier_budget and not more_patient)):
        logger.info("%s is finished, after %d updates. Raise --max-update to go on.", directory, summary["updates"])
        return summary
    if summary and not (directory / rundir.LAST).exists():
        raise InputError(f"{directory} has no {rundir.LAST} to go on from. Copy {rundir.BEST} to that name.")

    env, policy = start_environment(options, setup)
    run = Run(env, policy, directory)
    if (directory / rundir.LAST).exists():
        resume(run, earlier_budget)
    ranks.barrier()
    if not existed:
        lock()
    if run.writes:
        (directory / rundir.SUMMARY).unlink(missing_ok=True)
        rundir.CONFIG_FORMAT.write(directory / rundir.CONFIG, {**config, **describe(env)})
    _announce(env, options.policy)
    with saving_on_signals(run):
        run.go()
    return summarise(run)


def train(options: TrainOptions) -> dict[str, Any]:
    """Returns the run's summary. A run found in ``save_dir`` is resumed exactly; a finished one is left as it is."""
    with ranks.process_group(pick_device(options.setup.hardware.cpu)), ExitStack() as stack:
        return _train(options, stack)
