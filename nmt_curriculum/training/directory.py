"""What a run's directory holds already: nothing, the run, or someone else's files."""

import logging
import re
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.runtime.outputs import check_directory
from nmt_curriculum.learners.files.checkpoint import BY_EPOCH, BY_UPDATE, load_checkpoint, numbered
from nmt_curriculum.runs import rundir

logger = logging.getLogger(__name__)

BY_SCORE = re.compile(r"checkpoint\.best_[a-z_]+_[\d.]+_(\d+)\.pt")
RESULTS = (rundir.SUMMARY, rundir.AGENT, "valid*.hyp", "test.hyp")


def _checkpoints(directory: Path) -> list[Path]:
    """The last one, and the newest of each other kind."""
    named = [path for path in (directory / rundir.LAST, directory / rundir.BEST) if path.exists()]
    return named + [path for pattern in (BY_UPDATE, BY_EPOCH, BY_SCORE) for path in numbered(directory, pattern)[-1:]]


def _configuration(directory: Path) -> dict[str, Any] | None:
    try:
        return rundir.read_config(directory)
    except InputError:
        if (directory / rundir.CONFIG).exists() and (directory / rundir.LOG).exists() and _checkpoints(directory):
            raise  # a damaged run, not a stranger's folder
        return None


def stored_run(directory: Path) -> dict[str, Any] | None:
    """The configuration of the run to go on with, or ``None`` if a new one can begin without replacing anything."""
    saved = _checkpoints(directory) if directory.is_dir() else []
    if (config := _configuration(directory)) is None:
        if saved:
            raise InputError(
                f"{saved[0]} is not from an nmt-curriculum run. Name another --save-dir; "
                "to start from that model, add --finetune-from-model."
            )
        check_directory(directory, (rundir.CONFIG, rundir.LOG, *RESULTS))
        return None
    if rundir.read_summary(directory) is None and not saved:
        # A kill can come between the first validation and its checkpoint, but not after the second.
        if sum("valid_nll" in record for record in rundir.read_log(directory)) > 1:
            raise _no_checkpoint(directory)
        check_directory(directory, RESULTS)
        return None
    return config


def _no_checkpoint(directory: Path) -> InputError:
    return InputError(f"{directory} has no checkpoint to go on from. Put one back, or name another --save-dir.")


def newest_checkpoint(directory: Path) -> dict[str, Any]:
    if (last := directory / rundir.LAST).exists():
        try:
            state = load_checkpoint(last)
        except InputError as error:
            raise InputError(f"{error} Or delete it, and the run goes on from its newest other checkpoint.") from None
        if "environment" not in state:
            raise InputError(f"{last} holds only a model. Start a new run from it with --finetune-from-model.")
        return state
    updates = {}
    for path in _checkpoints(directory):
        try:
            updates[path] = load_checkpoint(path)["environment"]["tally"]["updates"]
        except (InputError, KeyError):
            logger.warning("%s is damaged, or holds only a model.", path)
    if not updates:
        raise _no_checkpoint(directory)
    newest = max(updates, key=updates.__getitem__)
    logger.warning("%s is missing, so the run goes on from %s.", last, newest.name)
    return load_checkpoint(newest)
