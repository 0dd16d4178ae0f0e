"""An output directory's record of the settings that made it, and of what came out."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

from data_prep.runtime.directory import RECORD
from data_prep.runtime.records import as_stored
from nmt_curriculum.images.options import Recipe

logger = logging.getLogger(__name__)

SUMMARY = "summary.json"


def recipe_settings(recipe: Recipe) -> dict[str, Any]:
    """The device is left out: work may go on elsewhere."""
    return {name: value for name, value in asdict(recipe).items() if name != "cpu"} | {"lr": recipe.rate}


def is_finished(directory: Path, summary: dict[str, Any]) -> bool:
    """Whether this very summary, and the report that goes with it, are there already."""
    if not ((directory / SUMMARY).exists() and (directory / "report.html").exists()):
        return False
    same = RECORD.read(directory / SUMMARY) == as_stored(summary)
    again = "is finished; nothing was changed" if same else "gets a new summary and report; its earlier runs are kept"
    logger.info("%s %s.", directory, again)
    return same
