"""The files of a run's directory, and readers for those that are JSON. Nothing here imports torch."""

import json
from pathlib import Path
from typing import Any

from data_prep.errors import InputError

FORMAT_VERSION = 1
CONFIG, LOG, SUMMARY = "config.json", "log.jsonl", "summary.json"
LAST, BEST, AGENT = "checkpoint_last.pt", "checkpoint_best.pt", "agent.pt"


def _parse(path: Path, text: bytes) -> dict[str, Any]:
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Restore it from a copy.") from None


def read_config(run: Path) -> dict[str, Any]:
    if not (run / CONFIG).is_file():
        raise InputError(f"{run} is not a run: it has no {CONFIG}. Name the directory given to train's --save-dir.")
    config = _parse(run / CONFIG, (run / CONFIG).read_bytes())
    if config.get("format_version", FORMAT_VERSION + 1) > FORMAT_VERSION:
        raise InputError(f"{run / CONFIG} is not of a format that this version reads. Upgrade nmt-curriculum.")
    return config


def read_log(run: Path) -> list[dict[str, Any]]:
    """One record per decision. A last line that a running or killed run has not finished is left out."""
    lines = (run / LOG).read_bytes().split(b"\n")[:-1] if (run / LOG).exists() else []
    return [_parse(run / LOG, line) for line in lines]


def read_summary(run: Path) -> dict[str, Any] | None:
    """``None`` until the run has finished."""
    return _parse(run / SUMMARY, (run / SUMMARY).read_bytes()) if (run / SUMMARY).exists() else None
