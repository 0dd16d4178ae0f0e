"""An output directory's record of the settings that made it, and of what came out."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

from data_prep.runtime.directory import RECORD, SETTINGS
from data_prep.runtime.records import as_stored
from nmt_curriculum.images.models import check_model
from nmt_curriculum.images.options import Recipe
from nmt_curriculum.images.pretrained import own_intake
from nmt_curriculum.images.task import Task
from nmt_curriculum.runs.rundir import SUMMARY

logger = logging.getLogger(__name__)


def task_for(directory: Path, task: Task, recipe: Recipe) -> Task:
    """At the size that the model takes. Work that was begun with the copies among its images goes on with them."""
    if recipe.pretrained:
        task = task.at_size(task.options.image_size or own_intake(recipe.name).size)
    else:
        check_model(recipe.name)
    if (
        task.with_copies
        and (directory / SETTINGS).exists()
        and "copies_removed" not in RECORD.read(directory / SETTINGS)
    ):
        logger.info("%s was begun with those copies, so it keeps them. A new directory leaves them out.", directory)
        return task.with_copies
    return task


def recipe_settings(recipe: Recipe) -> dict[str, Any]:
    """The device is left out: work may go on elsewhere."""
    resolved = {"lr": recipe.rate, "pretrained": recipe.pretrained or None}
    return {name: value for name, value in asdict(recipe).items() if name != "cpu"} | resolved


def is_finished(directory: Path, summary: dict[str, Any]) -> bool:
    """Whether this very summary, and the report that goes with it, are there already."""
    if not ((directory / SUMMARY).exists() and (directory / "report.html").exists()):
        return False
    same = RECORD.read(directory / SUMMARY) == as_stored(summary)
    again = "is finished; nothing was changed" if same else "gets a new summary and report; its earlier runs are kept"
    logger.info("%s %s.", directory, again)
    return same
