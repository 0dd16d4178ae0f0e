"""From our set-up to fairseq's configuration, through fairseq's own parser."""

import argparse
import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from fairseq import options, utils
from fairseq.dataclass.configs import CheckpointConfig, DatasetConfig
from fairseq.dataclass.utils import convert_namespace_to_omegaconf

import nmt_curriculum.learners.fairseq.trainer  # noqa: F401  (registers the trapezoid schedule)
from data_prep.errors import InputError
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.architectures import OWN_ARCHITECTURES
from nmt_curriculum.options import OptimisationOptions, Setup
from nmt_curriculum.options.fairseq_flags import INERT, TRAIN, by_flag, check_stored, spelt_out
from nmt_curriculum.options.learner import NATIVE_ONLY

# These steer fairseq-train's own loop. ``train`` has taken out those that it supports, and those without effect.
_LOOP_OPTIONS = {field.name for group in (DatasetConfig, CheckpointConfig) for field in dataclasses.fields(group)}
_LOOP_PREFIXES = ("eval_bleu", "eval_tokenized", "distributed_", "stop_", "wandb_")
_BY_EPOCH = ("--force-anneal", "--epoch2lr")


def steers_the_loop(flag: str) -> bool:
    name = flag.removeprefix("--").replace("-", "_")
    return (name in _LOOP_OPTIONS and name != "required_seq_len_multiple") or name.startswith(_LOOP_PREFIXES)


def _own_values(setup: Setup) -> dict[str, Any]:
    """The options that we own and fairseq needs, by fairseq's names."""
    arch = setup.model.arch
    model = {**OWN_ARCHITECTURES.get(arch, {}), **setup.model.overrides()}
    optimisation = dataclasses.asdict(setup.optimisation)
    return {
        "arch": "transformer" if arch in OWN_ARCHITECTURES else arch,
        **model,
        **{name: value for name, value in optimisation.items() if name not in NATIVE_ONLY},
        "max_update": setup.budget.max_update,
        "update_freq": setup.budget.update_freq,
        "max_source_positions": setup.batches.max_source_positions,
        "max_target_positions": setup.batches.max_target_positions,
    }


def screened(stored: Setup, given: Sequence[str]) -> Setup:
    """A checkpoint's set-up, safe to translate with: only the user's ``given`` flags may name code or files."""
    kept, allowed = [], by_flag(given)
    for flag, words in by_flag(stored.fairseq_flags).items():
        # Pretrained embeddings only start a model off.
        if flag not in allowed and not flag.endswith("coder-embed-path"):
            check_stored(words, "The checkpoint")
            kept += words
    return dataclasses.replace(stored, fairseq_flags=(*kept, *given))


def _refuse(message: str) -> NoReturn:
    raise InputError(f"fairseq's parser says: {message}")


def _passed_on(setup: Setup) -> list[str]:
    words = TRAIN.screen(setup.fairseq_flags)
    if setup.optimisation.lr_scheduler == "reduce_lr_on_plateau":
        raise InputError("--lr-scheduler reduce_lr_on_plateau is not supported. Use one that follows the updates.")
    if setup.optimisation.dropout_schedule == "passes":
        raise InputError("--dropout-schedule passes needs the native learner.")
    for flag in by_flag(words):
        if steers_the_loop(flag) or (flag in _BY_EPOCH and not setup.budget.epoch_pairs):
            raise InputError(f"{flag} is not supported here: only train itself takes it.")
    return list(words)


def parse(setup: Setup, on_gpu: bool) -> argparse.Namespace:
    own, usual = _own_values(setup), dataclasses.asdict(OptimisationOptions())
    # A checkpoint, or a run that is resumed, may be the source of these.
    if unsafe := [name for name, value in own.items() if not INERT.fullmatch(str(value))]:
        raise InputError(f"The setting {unsafe[0]} holds text that fairseq might run as code, so it is refused.")
    # What was asked for goes in as flags, so that fairseq refuses any that its chosen parts lack.
    flags = {name: value for name, value in own.items() if value and value != usual.get(name)}
    defaults = {name: value for name, value in own.items() if name not in flags and name != "warmup_init_lr"}
    defaults.update(
        cpu=not on_gpu,
        bf16=setup.hardware.bf16,
        fp16=setup.hardware.fp16,
        fp16_no_flatten_grads=True,
        distributed_world_size=ranks.world_size(),
        distributed_rank=ranks.rank(),
        ddp_backend="legacy_ddp",  # the default wrapper works only on GPUs
    )
    words = [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in flags.items()]
    if user_dir := by_flag(setup.fairseq_flags).get("--user-dir"):
        # The parser lists what is registered when it is made.
        try:
            utils.import_user_module(argparse.Namespace(user_dir=spelt_out(user_dir)[-1]))
        except (FileNotFoundError, ImportError) as error:
            raise InputError(f"{' '.join(user_dir)} cannot be imported ({type(error).__name__}: {error}).") from None
    parser = options.get_training_parser()
    parser.error = _refuse
    words = ["data", *words, *_passed_on(setup)]
    arguments = options.parse_args_and_arch(parser, words, modify_parser=lambda built: built.set_defaults(**defaults))
    arguments.tpu = False  # the parser takes --bf16 to mean a TPU
    return arguments


def configuration(arguments: argparse.Namespace) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Hydra's, about fairseq's use of it
        return convert_namespace_to_omegaconf(arguments)
