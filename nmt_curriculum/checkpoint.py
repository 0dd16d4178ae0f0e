"""A checkpoint holds the set-up, the subwords and the weights; a run's own also hold all that resuming needs."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from data_prep.codec import Codec
from data_prep.errors import InputError
from nmt_curriculum.learner import Learner, make_learner
from nmt_curriculum.native.config import TransformerConfig
from nmt_curriculum.options import HardwareOptions, Setup
from nmt_curriculum.storage import load_state, save_state

KIND, FORMAT_VERSION = "checkpoint", 1
MODEL_KEYS = ("setup", "codec", "languages", "weights")
BY_UPDATE, BY_EPOCH = re.compile(r"checkpoint_\d+_(\d+)\.pt"), re.compile(r"checkpoint(\d+)\.pt")


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    save_state(path, KIND, FORMAT_VERSION, state)


def load_checkpoint(path: Path) -> dict[str, Any]:
    return load_state(path, KIND, FORMAT_VERSION)


def numbered(run: Path, pattern: re.Pattern[str]) -> list[Path]:
    """The checkpoints named by update or by epoch, oldest first."""
    matches = [(int(match[1]), path) for path in run.iterdir() if (match := pattern.fullmatch(path.name))]
    return [path for _, path in sorted(matches)]


def check_vocabulary(path: Path, stored: Codec, wanted: Codec) -> None:
    if (stored.source.fingerprint, stored.target.fingerprint) != (wanted.source.fingerprint, wanted.target.fingerprint):
        raise InputError(
            f"{path} was trained with other dictionaries than this data has. Prepare the data again with that "
            "model's subwords: --spm-model FILE --srcdict FILE --tgtdict FILE."
        )


def load_learner(state: dict[str, Any], hardware: HardwareOptions) -> Learner:
    """A checkpoint's model, ready to translate."""
    setup = dataclasses.replace(Setup.of(**state["setup"]), hardware=hardware, finetune_from_model=None)
    learner = make_learner(setup, Codec.from_state_dict(state["codec"]))
    learner.load_weights(state["weights"])
    return learner


def read_starting_point(path: Path, codec: Codec) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """The model flags and the native weights of a checkpoint to fine-tune."""
    state = load_checkpoint(path)
    check_vocabulary(path, Codec.from_state_dict(state["codec"]), codec)
    model = Setup.of(**state["setup"]).model
    return {"arch": model.arch, **dataclasses.asdict(TransformerConfig.of(model))}, state["weights"]


def average_checkpoints(paths: Sequence[Path], out: Path) -> None:
    """Write the mean of the weights. The result translates and fine-tunes, but does not resume."""
    if out.exists():
        raise InputError(f"{out} exists. Remove it, or name another file.")
    first = {key: value for key, value in load_checkpoint(paths[0]).items() if key in MODEL_KEYS}
    totals = {name: weight.to(torch.float64, copy=True) for name, weight in first["weights"].items()}
    for path in paths[1:]:
        state = load_checkpoint(path)
        check_vocabulary(path, Codec.from_state_dict(state["codec"]), Codec.from_state_dict(first["codec"]))
        if {name: weight.shape for name, weight in state["weights"].items()} != {n: t.shape for n, t in totals.items()}:
            raise InputError(f"{path} and {paths[0]} hold models of different shapes, which cannot be averaged.")
        for name, total in totals.items():
            total += state["weights"][name]
    weights = {name: (total / len(paths)).to(first["weights"][name].dtype) for name, total in totals.items()}
    save_checkpoint(out, {**first, "weights": weights})
