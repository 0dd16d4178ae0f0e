"""``train``: start or resume a run in its directory, and score its best model."""

import logging
from contextlib import ExitStack
from typing import Any

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.runtime.atomic import exclusive
from nmt_curriculum.hardware import ranks
from nmt_curriculum.hardware.device import pick_device
from nmt_curriculum.options import RestoreOptions, Setup, TrainOptions
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.interrupts import deferring_signals
from nmt_curriculum.training.configuration import configure
from nmt_curriculum.training.directory import stored_run
from nmt_curriculum.training.forgetting import read_general_text
from nmt_curriculum.training.loop import Run
from nmt_curriculum.training.progress import check_trackers
from nmt_curriculum.training.resuming import find_origin, is_finished, resume
from nmt_curriculum.training.start import describe, start_environment
from nmt_curriculum.training.summary import summarise
from nmt_curriculum.training.timing import Clock

logger = logging.getLogger(__name__)


def _announce(run: Run) -> None:
    env, setup, optimisation = run.env, run.env.setup, run.env.setup.optimisation
    minutes = run.config["setup"]["max_minutes"]
    length = f"{minutes:g} minutes, or about {env.budget}" if minutes else env.budget
    logger.info(
        "Training %s (%s learner, %s, %d rank(s)) under %s for %s updates of %d x %d tokens, deciding every %d. "
        "Optimiser: %s, --lr %.3g%s, %s after %d warm-up updates.",
        *(setup.model.arch, setup.backend, env.learner.device, ranks.world_size(), run.config["policy"], length),
        *(setup.budget.update_freq, setup.batches.max_tokens, env.interval, optimisation.optimizer, optimisation.lr),
        f", --muon-lr {optimisation.muon_lr:.3g}" if optimisation.optimizer == "muon" else "",
        *(optimisation.lr_scheduler, optimisation.warmup_updates),
    )


def _write_config(run: Run) -> None:
    run.config.update(describe(run.env), planned_updates=run.env.budget)
    if run.writes:
        rundir.CONFIG_FORMAT.write(run.directory / rundir.CONFIG, run.config)


def _go(run: Run) -> None:
    def request_stop() -> None:
        run.stop_requested = True

    # A rank cannot tell a second request from its launcher's copy of the first.
    with deferring_signals(request_stop, patient=ranks.joined()):
        run.go()
        ranks.barrier()  # a rank that left before the first has saved would end the job
        if run.stop_requested or not run.ended_by:
            logger.info("Saved at update %d. The same command resumes the run.", run.env.tally.updates)
    if not run.ended_by:
        raise KeyboardInterrupt  # another rank had the signal


def _train(options: TrainOptions, clock: Clock, stack: ExitStack) -> dict[str, Any]:
    directory, corpus = options.save_dir, Corpus.open(options.data)
    check_trackers(options.setup.output)

    def lock() -> None:
        if ranks.rank() == 0:
            stack.enter_context(exclusive(directory))

    # Nothing is made in the directory until the options have proved good.
    if existed := stored_run(directory) is not None:
        lock()
    origin = find_origin(options, stored := stored_run(directory) if existed else None)
    config = configure(options, corpus, origin)
    setup, summary = Setup.of(**config["setup"]), rundir.read_summary(directory)
    if stored and summary and is_finished(summary, Setup.of(**stored["setup"]).budget, setup.budget):
        limit = summary.get("ended_by", "max_update").replace("_", "-")
        logger.info("%s is finished, after %d updates. Change --%s to go on.", directory, summary["updates"], limit)
        return summary

    env, policy = start_environment(options, setup.changed(max_update=config["planned_updates"], max_minutes=None))
    read_general_text(env)
    run = Run(env, policy, directory, config, clock)
    if origin.config:
        resume(run, origin)
    if summary and not origin.resets.reset_meters:
        clock.earlier = max(clock.earlier, summary.get("wall_seconds", 0))
    ranks.barrier()
    if not existed:
        lock()
        if run.writes and stored_run(directory):
            raise InputError(
                f"Another process has just begun a run in {directory}. Run the command again to resume it."
            )
    if run.writes:
        (directory / rundir.SUMMARY).unlink(missing_ok=True)
        if not existed:
            (directory / rundir.LOG).unlink(missing_ok=True)  # of an attempt that never saved
    _write_config(run)
    if origin.config and origin.resets != RestoreOptions():
        run.save([])  # the same command will not restore again
    _announce(run)
    _go(run)
    if run.deadline:
        _write_config(run)
    return summarise(run)


def train(options: TrainOptions, started: float | None = None) -> dict[str, Any]:
    """Returns the run's summary. A run found in ``save_dir`` is resumed exactly; a finished one is left as it is.

    ``--max-minutes`` counts from this call, or from the ``time.monotonic()`` of ``started``.
    """
    clock = Clock(started)
    with ranks.process_group(pick_device(options.setup.hardware.cpu)), ExitStack() as stack:
        if options.distributed_world_size not in (0, ranks.world_size()):
            raise InputError(
                f"--distributed-world-size is {options.distributed_world_size}, but {ranks.world_size()} rank(s) were "
                "started. Leave it out under torchrun and in Python."
            )
        return _train(options, clock, stack)
