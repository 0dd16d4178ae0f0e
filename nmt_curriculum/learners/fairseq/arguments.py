"""From our set-up to fairseq's configuration, through fairseq's own parser."""

import argparse
import dataclasses
import logging
import re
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
from nmt_curriculum.options.learner import NATIVE_ONLY

logger = logging.getLogger(__name__)

_NO_EPOCHS = "a curriculum has no epochs to step it by. Use a schedule that follows the updates"
# Ignoring these would train another model than the one asked for.
REFUSED = {
    "--(restore-file|continue-once)": "use --finetune-from-model, or the --save-dir of a run to resume it",
    "--(train|valid)-subset(?! (train|valid)$)": "a run uses the splits train and valid",
    "--(force-anneal|epoch2lr|lr-scheduler reduce_lr_on_plateau)": _NO_EPOCHS,
    "--(load-alignments|truncate-source)": "batches hold the prepared pairs as they are",
    "--(store-ema|use-bmuf|tpu|zero-sharding|(pipeline-)?model-parallel|ddp-backend (fully_sharded|slowmo))": (
        "a run's checkpoints hold one whole model and its optimiser"
    ),
}
# These steer fairseq-train's own loop: its loading of data, validation, saving, logs and launching.
_LOOP_OPTIONS = {field.name for group in (DatasetConfig, CheckpointConfig) for field in dataclasses.fields(group)}
_LOOP_PREFIXES = ("eval_bleu", "eval_tokenized", "distributed_", "stop_", "wandb_", "log_file", "upsample_", "aim_")

# fairseq passes some values to eval. A value without brackets calls nothing, and neither does one without names.
_INERT = re.compile(r"[\w.,+-]*|((?!\*\*)[\d\s.,()\[\]*+-]|(?<=\d)e|True|False)*", re.ASCII)
_NAMES_A_FILE = re.compile(r".*[-_](dir|path|file|checkpoint|model|from)")


def by_flag(words: Sequence[str]) -> dict[str, list[str]]:
    """``--a 1 --b=2 --c`` gives the words of ``--a``, ``--b`` and ``--c``. As in a parser, the last mention holds."""
    groups: dict[str, list[str]] = {}
    flag = ""
    for word in words:
        if re.match("--?[A-Za-z]", word):
            flag = word.partition("=")[0]
            groups[flag] = []
        groups.setdefault(flag, []).append(word)
    return groups


def _spelt_out(words: Sequence[str]) -> list[str]:
    return [*words[0].split("=", 1), *words[1:]]


def _steers_the_loop(flag: str) -> bool:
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
    if not all(_INERT.fullmatch(str(value)) for value in _own_values(stored).values()):
        raise InputError("The checkpoint's settings hold text that fairseq might run as code, so it is not loaded.")
    kept, allowed = [], by_flag(given)
    for flag, words in by_flag(stored.fairseq_flags).items():
        # Pretrained embeddings only start a model off.
        if flag in allowed or _steers_the_loop(flag) or flag.endswith("coder-embed-path"):
            continue
        if _NAMES_A_FILE.fullmatch(flag) or not all(map(_INERT.fullmatch, _spelt_out(words))):
            raise InputError(
                f"The checkpoint was trained with {' '.join(words)!r}, which could make fairseq run code or open "
                f"files. If you trust it, add {flag} and its value to this command."
            )
        kept += words
    return dataclasses.replace(stored, fairseq_flags=(*kept, *given))


def _refuse(message: str) -> NoReturn:
    raise InputError(f"fairseq's parser says: {message}")


def _passed_on(setup: Setup) -> list[str]:
    groups = by_flag(setup.fairseq_flags)
    for words in [*groups.values(), ["--lr-scheduler", setup.optimisation.lr_scheduler]]:
        for pattern, reason in REFUSED.items():
            if re.match(pattern, " ".join(_spelt_out(words))):
                raise InputError(f"{' '.join(words)} is not supported: {reason}.")
    if idle := list(filter(_steers_the_loop, groups)):
        logger.warning("These flags steer fairseq-train's own loop, and have no effect here: %s", " ".join(idle))
    return [word for flag, words in groups.items() if flag not in idle for word in words]


def parse(setup: Setup, on_gpu: bool) -> argparse.Namespace:
    own, usual = _own_values(setup), dataclasses.asdict(OptimisationOptions())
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
            utils.import_user_module(argparse.Namespace(user_dir=_spelt_out(user_dir)[-1]))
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
