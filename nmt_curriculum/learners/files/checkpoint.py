"""A checkpoint holds the set-up, the subwords and the weights; a run's own also hold all that resuming needs."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from data_prep.errors import InputError
from data_prep.runtime.outputs import check_outputs, output_path
from data_prep.vocabulary.codec import Codec
from nmt_curriculum.learners.files.fairseq_model import FINGERPRINTS, FairseqModel, read_either
from nmt_curriculum.learners.registry import backend_named, load_codec
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.migrations import FORMAT_VERSION
from nmt_curriculum.runs.storage import load_state, save_state

KIND = "checkpoint"
MODEL_KEYS = ("setup", "codec", "languages", "weights")
BY_UPDATE, BY_EPOCH = re.compile(r"checkpoint_\d+_(\d+)\.pt"), re.compile(r"checkpoint(\d+)\.pt")


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    save_state(path, KIND, FORMAT_VERSION, state)


def load_checkpoint(path: Path) -> dict[str, Any]:
    return load_state(path, KIND, FORMAT_VERSION)


def checkpoint_of(path: Path) -> Path:
    """A run stands for its best checkpoint."""
    if not path.is_dir():
        return path
    if not (path / rundir.BEST).exists():
        raise InputError(f"{path} has no {rundir.BEST}. Give a checkpoint, or a run that has validated at least once.")
    return path / rundir.BEST


def numbered(run: Path, pattern: re.Pattern[str]) -> list[Path]:
    """The checkpoints named by update or by epoch, oldest first."""
    matches = [(int(match[1]), path) for path in run.iterdir() if (match := pattern.fullmatch(path.name))]
    return [path for _, path in sorted(matches)]


def _fingerprints(codec: Codec) -> list[str]:
    return [codec.source.fingerprint, codec.target.fingerprint]


def _other_dictionaries(path: Path) -> InputError:
    return InputError(
        f"{path} was trained with other dictionaries than this data has. Prepare the data again with that "
        "model's subwords: --spm-model FILE --srcdict FILE --tgtdict FILE."
    )


def same_vocabulary(one: Codec, other: Codec) -> bool:
    return _fingerprints(one) == _fingerprints(other)


def check_vocabulary(path: Path, stored: Codec, wanted: Codec) -> None:
    if not same_vocabulary(stored, wanted):
        raise _other_dictionaries(path)


def fairseq_arguments(state: dict[str, Any]) -> dict[str, Any]:
    """What fairseq's parser made of the flags. A run keeps that in its learner's state; an average, on top."""
    return (state["environment"]["learner"] if "environment" in state else state).get("fairseq_arguments", {})


def as_fairseq_model(state: dict[str, Any]) -> FairseqModel:
    return FairseqModel(*backend_named(state["setup"]["backend"]).to_fairseq(state))


def read_starting_point(
    path: Path, codec: Codec, backend: str = "native"
) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """The model flags of a checkpoint to fine-tune, ours or fairseq's, and its weights by the names of ``backend``.

    There are no flags unless the model is a transformer.
    """
    path = checkpoint_of(path)
    state = read_either(path)
    if "model" in state:
        model = FairseqModel.stored(state)
        known = state.get(FINGERPRINTS)
        if not (known == _fingerprints(codec) if known else model.has_dictionaries(codec, path)):
            raise _other_dictionaries(path)
        flags = model.flags()
    else:
        state = load_checkpoint(path)
        model = as_fairseq_model(state)
        check_vocabulary(path, load_codec(state), codec)
        flags = model.flags() and {**model.flags(), "arch": state["setup"]["arch"]}
    return flags, backend_named(backend).from_fairseq(model.arguments, model.weights, path)


def average_checkpoints(paths: Sequence[Path], out: Path) -> None:
    """Write the mean of the weights. The result translates and fine-tunes, but does not resume."""
    check_outputs(out)
    state = load_checkpoint(paths[0])
    first = {**{key: state[key] for key in MODEL_KEYS}, "fairseq_arguments": fairseq_arguments(state)}
    totals = {name: weight.to(torch.float64, copy=True) for name, weight in first["weights"].items()}
    for path in paths[1:]:
        state = load_checkpoint(path)
        check_vocabulary(path, load_codec(state), load_codec(first))
        if {name: weight.shape for name, weight in state["weights"].items()} != {n: t.shape for n, t in totals.items()}:
            raise InputError(f"{path} and {paths[0]} hold models of different shapes, which cannot be averaged.")
        for name, total in totals.items():
            total += state["weights"][name]
    weights = {name: (total / len(paths)).to(first["weights"][name].dtype) for name, total in totals.items()}
    with output_path(out) as scratch:
        save_checkpoint(scratch, {**first, "weights": weights})
