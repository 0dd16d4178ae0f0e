"""``compare``: train every policy with every seed, then measure and report the runs."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import torch

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.runtime.checks import flag_of
from data_prep.runtime.directory import RECORD, SETTINGS, resumable
from data_prep.runtime.jobs import Job, run_jobs
from nmt_curriculum.options import TrainOptions
from nmt_curriculum.policies import parse_policy
from nmt_curriculum.reports.comparison.measures import measure
from nmt_curriculum.reports.comparison.options import CompareOptions
from nmt_curriculum.reports.comparison.views import JSON, PAGE, write_comparison
from nmt_curriculum.runs import migrations, rundir
from nmt_curriculum.runs.inheriting import inherit
from nmt_curriculum.training import train

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
FINGERPRINT = "the data's fingerprint"
WITHOUT_EFFECT = ("log_", "keep_", "no_progress_bar", "no_epoch_checkpoints", "tensorboard_")


def run_directory(out: Path, policy: str, seed: int) -> Path:
    return out / "runs" / quote(policy.replace(":", "=", 1), safe="=,") / f"seed-{seed}"


def _train_options(options: CompareOptions, policy: str, seed: int) -> TrainOptions:
    out, boards = options.out.resolve(), options.setup.output.tensorboard_logdir
    # Runs would write over each other's progress lines, and into each other's TensorBoard curves.
    setup = options.setup.changed(
        log_format="none", tensorboard_logdir=boards and run_directory(boards.resolve(), policy, seed)
    )
    return TrainOptions(options.data.resolve(), run_directory(out, policy, seed), policy, seed, setup)


def _flags(setup: dict[str, Any]) -> dict[str, Any]:
    return {flag_of(name): value for name, value in setup.items() if not name.startswith(WITHOUT_EFFECT)}


SETTINGS_FORMAT = replace(
    RECORD,
    version=migrations.FORMAT_VERSION,
    fields={FINGERPRINT: str},
    migrations={1: lambda stored: _flags(migrations.setup_from_1({})) | stored},
)


def _continued(options: CompareOptions) -> CompareOptions:
    """Runs that join a comparison keep its values of the options whose defaults have changed since."""
    stored = SETTINGS_FORMAT.read(options.out / SETTINGS)
    kept = {name: stored[flag_of(name)] for name in migrations.RELEASED_VALUES}
    return replace(options, setup=inherit(options.setup, kept))


def _train_all(options: CompareOptions, runs: list[TrainOptions]) -> dict[str, str]:
    """Returns the error of each run that failed."""
    jobs = [Job(f"{run.policy}-seed{run.seed}", partial(train, run), run.save_dir / rundir.SUMMARY) for run in runs]
    finished = {job.key for job in jobs if job.product and job.product.exists()}
    if len(finished) == len(jobs):
        logger.info("All %d runs in %s are finished.", len(jobs), options.out)
    else:
        example = next(run.save_dir for run, job in zip(runs, jobs, strict=True) if job.key not in finished)
        logger.info(
            "Training %d of %d runs. To follow one: nmt-curriculum inspect %s",
            len(jobs) - len(finished),
            len(jobs),
            example,
        )
    gpus, failures = 0 if options.setup.hardware.cpu else torch.cuda.device_count(), {}
    for outcome in run_jobs(jobs, options.out / "jobs", options.jobs, gpus):
        if outcome.error:
            failures[outcome.key] = outcome.error
        elif outcome.key not in finished:
            finished.add(outcome.key)
            logger.info(
                "[%d/%d] %s: valid BLEU %.2f", len(finished), len(jobs), outcome.key, outcome.result["valid_bleu"]
            )
    return failures


def compare(options: CompareOptions) -> dict[str, Any]:
    """Returns what ``comparison.json`` holds. Runs that fail are listed under ``failures``, and the rest go on."""
    corpus = Corpus.open(options.data)
    for policy in options.policies:
        parse_policy(policy)
    started = any(any(options.out.glob(f"runs/*/*/{name}")) for name in ("checkpoint*.pt", rundir.SUMMARY))
    if started and (options.out / SETTINGS).exists():
        options = _continued(options)
    # Seed by seed, so that an interrupted comparison has tried every policy.
    runs = [_train_options(options, policy, seed) for seed in options.seeds for policy in options.policies]
    # Policies and seeds can be added later. The rest can change only while nothing has been trained.
    settings = {FINGERPRINT: corpus.fingerprint, **_flags(options.setup.flat())}
    with resumable(options.out, settings, (PAGE, JSON, "runs", "jobs"), SETTINGS_FORMAT, started):
        failures = _train_all(options, runs)
        if len(failures) == len(runs):
            raise InputError(f"Every run failed. The first error: {next(iter(failures.values()))}")
        directories = {policy: [run.save_dir for run in runs if run.policy == policy] for policy in options.policies}
        comparison = {"format_version": FORMAT_VERSION, **measure(directories, corpus), "failures": failures}
        write_comparison(comparison, options.out)
    return comparison
