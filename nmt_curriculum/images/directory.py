"""An output directory's record of the settings that made it, and of what came out."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.runtime.atomic import write_json
from data_prep.runtime.pinned import pin_settings
from nmt_curriculum.images.options import Recipe

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
SETTINGS, SUMMARY = "settings.json", "summary.json"


def recipe_settings(recipe: Recipe) -> dict[str, Any]:
    """The device is left out: work may go on elsewhere."""
    return {name: value for name, value in asdict(recipe).items() if name != "cpu"} | {"lr": recipe.rate}


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        if record.pop("format_version") == FORMAT_VERSION:
            return record
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"{path} is damaged, or is not from this release's image commands. Name another directory.")


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_json(path, {"format_version": FORMAT_VERSION, **record})


def claim(directory: Path, command: str, settings: dict[str, Any]) -> None:
    """Record the settings in a new directory, or check that they are those of the work in it."""
    if settings["seed"] < 0:
        raise InputError(f"--seed must be at least 0, got {settings['seed']}.")
    if not (directory / SETTINGS).exists() and any(not path.name.startswith(".") for path in directory.iterdir()):
        raise InputError(f"{directory} holds other files. Name a new or empty directory.")
    pin_settings(directory / SETTINGS, {"format_version": FORMAT_VERSION, "command": f"images {command}", **settings})


def is_finished(directory: Path, summary: dict[str, Any]) -> bool:
    """Whether this very summary, and the report that goes with it, are there already."""
    if not ((directory / SUMMARY).exists() and (directory / "report.html").exists()):
        return False
    same = read_record(directory / SUMMARY) == json.loads(json.dumps(summary))
    again = "is finished; nothing was changed" if same else "gets a new summary and report; its earlier runs are kept"
    logger.info("%s %s.", directory, again)
    return same
