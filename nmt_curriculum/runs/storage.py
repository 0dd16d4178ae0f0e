"""Versioned files of tensors and plain values: checkpoints and agents. Nothing here runs pickled code."""

import pickle
from pathlib import Path
from typing import Any

import torch

from data_prep.errors import InputError
from data_prep.runtime.atomic import atomic_path


def save_state(path: Path, kind: str, version: int, state: dict[str, Any]) -> None:
    # Through a Python file, a full disk is an OSError and not one of torch's own errors.
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        try:
            torch.save({"format": kind, "format_version": version, **state}, file)
        except RuntimeError as error:
            raise OSError(f"could not write {path} ({error.__context__ or error}); the earlier file is kept") from error


def load_state(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Read a file of this ``kind`` whose format is at most ``version``."""
    with path.open("rb") as file:
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, KeyError, IndexError) as error:
            raise InputError(f"{path} is damaged, or is not an nmt-curriculum {kind}. Use an earlier copy.") from error
    if not isinstance(state, dict) or state.get("format") != kind:
        raise InputError(f"{path} is not an nmt-curriculum {kind}.")
    if state["format_version"] > version:
        raise InputError(f"{path} has format version {state['format_version']}. Upgrade nmt-curriculum to read it.")
    return state
