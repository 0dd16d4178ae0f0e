"""``images score``, and the scores that a run or a sweep orders by."""

# ruff: noqa: B008 (options are frozen, so they are safe as defaults)

import csv
import hashlib
import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.errors import InputError
from data_prep.runtime.atomic import write_text
from data_prep.runtime.directory import RECORD, SETTINGS, resumable
from data_prep.runtime.jobs import JobOptions
from data_prep.runtime.records import differences
from nmt_curriculum.images.data.columns import as_scores, read_column
from nmt_curriculum.images.directory import SUMMARY, is_finished, recipe_settings
from nmt_curriculum.images.measures import difficulty
from nmt_curriculum.images.measures.difficulty import Scores
from nmt_curriculum.images.models import check_model
from nmt_curriculum.images.options import Recipe, ScoreOptions, StudyOptions
from nmt_curriculum.images.reports.scores import spearman, write_score_report
from nmt_curriculum.images.task import Task

logger = logging.getLogger(__name__)

TABLE = "scores.csv"


def read_scores(task: Task, options: ScoreOptions) -> Scores | None:
    """The scores that ``--scores`` names, if any, for ``task.train``. Higher is harder."""
    path, column, encoding = options.scores, options.score_column, task.options.encoding
    if path is None:
        return None
    if path.is_dir():
        if not (path / TABLE).exists() or not (path / SUMMARY).exists():
            raise InputError(f"{path} holds no finished scores. Run `images score --out {path}` first.")
        if options.higher_is == "easier":
            raise InputError(f"In {path}, higher is harder. Leave out --higher-is, or use --order anti-curriculum.")
        stored = RECORD.read(path / SETTINGS)
        if changed := differences({name: stored.get(name) for name in task.settings}, task.settings):
            raise InputError(
                f"{path} scores other images or labels: {'; '.join(changed)}. "
                f"Score these, or insist with --scores {path / TABLE} --higher-is harder."
            )
        path, column, encoding = path / TABLE, column or RECORD.read(path / SUMMARY)["columns"][0], "utf-8"
    elif options.higher_is is None:
        raise InputError(f"Say whether a higher score in {path} is harder or easier: --higher-is harder|easier.")
    scores = as_scores(path, read_column(path, task.images, task.positions, "score", column, encoding))
    return -scores if options.higher_is == "easier" else scores


def score_images(
    task: Task,
    out: Path,
    recipe: Recipe = Recipe(),
    options: ScoreOptions = ScoreOptions(),
    study: StudyOptions = StudyOptions(),
    jobs: JobOptions = JobOptions(),
    seed: int = 1,
) -> dict[str, Scores]:
    """Write ``scores.csv`` and ``report.html`` to ``out``, and return each column for ``task.train``."""
    given, epochs = read_scores(task, options), options.score_epochs
    check_model(recipe.model)
    watching = {"loss", "learned-iteration"} & set(study.methods)
    if watching:  # refuse a misspelt learner before any model is trained
        difficulty.learner_recipes(recipe, study)
        difficulty.loss_epoch(study, epochs)
    own = {"command": "images score", "folds": options.folds, "score_epochs": epochs, "seed": seed}
    with resumable(out, task.settings | recipe_settings(recipe) | own):
        columns = (
            difficulty.estimate_cscores(task, recipe, options, out, jobs, seed) if "cscore" in study.methods else {}
        )
        learners = difficulty.watch_learners(task, recipe, study, epochs, out, jobs, seed) if watching else {}
        for method in sorted(watching):
            name = method.replace("-", "_")
            columns[name] = np.mean([getattr(learning, name) for learning in learners.values()], axis=0)
        if given is not None:
            columns["given"] = given
        # As the table holds them, so that reading it back gives the same order.
        columns = {name: np.array([f"{value:.8g}" for value in values], float) for name, values in columns.items()}
        checksum = _checksum(np.array(list(columns.values())))
        summary = {"columns": list(columns), "spearman": spearman(columns).round(4).tolist(), "checksum": checksum}
        if not ((out / TABLE).exists() and is_finished(out, summary)):
            _write_table(out / TABLE, task, columns)
            write_score_report(out / "report.html", task, columns, learners)
            RECORD.write(out / SUMMARY, summary)
    return columns


def _write_table(path: Path, task: Task, columns: dict[str, Scores]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["image", "label", *columns])
    # "./" keeps a spreadsheet from taking a name such as "=cat/1.png" for a formula.
    names = (name if name[0].isalnum() else f"./{name}" for name in task.train.names)
    writer.writerows(
        zip(names, task.train.labels.tolist(), *(values.tolist() for values in columns.values()), strict=True)
    )
    write_text(path, text.getvalue())


def _checksum(scores: Scores) -> str:
    return hashlib.sha256(scores.tobytes()).hexdigest()[:16]


@contextmanager
def open_with_scores(
    directory: Path,
    command: str,
    settings: dict[str, Any],
    task: Task,
    recipe: Recipe,
    options: ScoreOptions | None,
    jobs: JobOptions,
) -> Iterator[Scores | None]:
    """Lock ``directory``, then read the scores or compute them in ``directory/scores``. No ``options``, no scores."""
    check_model(recipe.model)
    settings = {"command": f"images {command}"} | task.settings | recipe_settings(recipe) | settings
    given = read_scores(task, options) if options else None
    if given is not None:
        settings["score_checksum"] = _checksum(given)
    elif options:
        settings["scores"] = f"{options.repeats} repeats of {options.folds} folds, {options.score_epochs} epochs"
    with resumable(directory, settings):
        if options and given is None:
            columns = score_images(task, directory / "scores", recipe, options, StudyOptions(("cscore",)), jobs)
            given = columns["cscore_loss"]
        yield given
