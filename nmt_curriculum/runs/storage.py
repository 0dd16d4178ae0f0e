"""Versioned files of tensors and plain values: checkpoints and agents. Nothing here runs pickled code."""

import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch

from data_prep.errors import InputError
from data_prep.runtime.atomic import atomic_path
from data_prep.runtime.records import RecordFormat
from nmt_curriculum.runs.migrations import STATE_STEPS

REMEDY = "Use an earlier copy."


def save_state(path: Path, kind: str, version: int, state: dict[str, Any]) -> None:
    # Through a Python file, a full disk is an OSError and not one of torch's own errors.
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        try:
            torch.save({"format": kind, "format_version": version, **state}, file)
        except RuntimeError as error:
            raise OSError(f"could not write {path} ({error.__context__ or error}); the earlier file is kept") from error


def check_archive(path: Path) -> None:
    """Refuse a file whose zip checksums fail: torch writes them, but never reads them. Its old format has none."""
    try:
        if not zipfile.is_zipfile(path):
            return
        with zipfile.ZipFile(path) as archive:
            if failed := archive.testzip():
                raise zipfile.BadZipFile(f"the checksum of {failed} fails")
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is damaged ({error}). {REMEDY}") from error


def load_state(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Read a file of this ``kind`` whose format is at most ``version``, and bring it to that version."""
    with path.open("rb") as file:
        check_archive(path)
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError) as error:
            raise InputError(f"{path} is damaged, or is not an nmt-curriculum {kind}. {REMEDY}") from error
    if not isinstance(state, dict) or state.get("format") != kind:
        raise InputError(f"{path} is not an nmt-curriculum {kind}.")
    state = RecordFormat(version, migrations=STATE_STEPS.get(kind, {}), remedy=REMEDY).upgraded(state, path)
    return {**state, "format_version": version}
