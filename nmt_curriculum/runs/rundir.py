"""The files of a run's directory, and readers for those that are JSON. Nothing here imports torch."""

import json
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.runtime.atomic import write_text
from data_prep.runtime.records import RecordFormat, read_object
from nmt_curriculum.runs.migrations import FORMAT_VERSION, RUN_STEPS, decision_record

CONFIG, LOG, SUMMARY = "config.json", "log.jsonl", "summary.json"
LAST, BEST, AGENT = "checkpoint_last.pt", "checkpoint_best.pt", "agent.pt"

_FIELDS = {"data": str, "data_fingerprint": str, "policy": str, "seed": int, "setup": dict, "bins": list}
CONFIG_FORMAT = RecordFormat(FORMAT_VERSION, _FIELDS, RUN_STEPS)


def read_config(run: Path) -> dict[str, Any]:
    if not (run / CONFIG).is_file():
        raise InputError(f"{run} is not a run: it has no {CONFIG}. Name the directory given to train's --save-dir.")
    return CONFIG_FORMAT.read(run / CONFIG)


def read_log(run: Path) -> list[dict[str, Any]]:
    """One record per decision. A last line that a running or killed run has not finished is left out."""
    lines = (run / LOG).read_bytes().split(b"\n")[:-1] if (run / LOG).exists() else []
    return [decision_record(read_object(run / LOG, text=line)) for line in lines]


def write_log(run: Path, records: list[dict[str, Any]]) -> None:
    write_text(run / LOG, "".join(json.dumps(record) + "\n" for record in records))


def read_summary(run: Path) -> dict[str, Any] | None:
    """``None`` until the run has finished."""
    return read_object(run / SUMMARY) if (run / SUMMARY).exists() else None
