"""A run's configuration: made for a new run, and checked against the stored one on resuming."""

import dataclasses
from pathlib import Path
from typing import Any

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.runtime.records import differences
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.files.checkpoint import BY_EPOCH, BY_UPDATE, numbered
from nmt_curriculum.learners.registry import resolve
from nmt_curriculum.options import BudgetOptions, HardwareOptions, OutputOptions, TrainOptions
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.inheriting import inherit

FREE_ON_RESUME = {
    f.name for group in (BudgetOptions, HardwareOptions, OutputOptions) for f in dataclasses.fields(group)
}


def _identity(config: dict[str, Any]) -> dict[str, Any]:
    flags = {f"--{name.replace('_', '-')}": v for name, v in config["setup"].items() if name not in FREE_ON_RESUME}
    return {
        "the data's fingerprint": config["data_fingerprint"],
        "--policy": config["policy"],
        "--seed": config["seed"],
        **flags,
    }


def configure(options: TrainOptions, corpus: Corpus, stored: dict[str, Any] | None) -> dict[str, Any]:
    """On resuming, what the user left unset keeps the value that the run has."""
    setup = resolve(inherit(options.setup, stored["setup"]) if stored else options.setup, corpus, ranks.world_size())
    config = {
        "data": str(options.data.resolve()),
        "data_fingerprint": corpus.fingerprint,
        "policy": options.policy,
        "seed": options.seed,
        "setup": setup.flat(),
    }
    if stored and (changed := differences(_identity(stored), _identity(config))):
        raise InputError(
            f"{options.save_dir} holds another run, on {stored['data']}: {'; '.join(changed)}. "
            "Repeat its settings to resume it, or name another --save-dir."
        )
    return config


def stored_config(directory: Path) -> dict[str, Any] | None:
    """That of the run in ``directory``, unless it never saved anything."""
    saved = [path for path in (directory / rundir.LAST, directory / rundir.BEST) if path.exists()]
    saved += numbered(directory, BY_UPDATE) + numbered(directory, BY_EPOCH)
    if saved and not (directory / rundir.CONFIG).exists():
        raise InputError(
            f"{saved[0]} is not from an nmt-curriculum run. Name another --save-dir; "
            "to start from that model, add --finetune-from-model."
        )
    return rundir.read_config(directory) if saved or (directory / rundir.SUMMARY).exists() else None
