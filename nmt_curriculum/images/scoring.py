"""``images score``, and the scores that a run or a sweep orders by."""

# ruff: noqa: B008 (options are frozen, so they are safe as defaults)

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.errors import InputError
from data_prep.runtime.atomic import write_text
from data_prep.runtime.directory import RECORD, SETTINGS, resumable
from data_prep.runtime.jobs import JobOptions
from data_prep.runtime.outputs import write_output
from data_prep.runtime.records import differences
from nmt_curriculum.images.data.columns import as_scores, read_column
from nmt_curriculum.images.directory import SUMMARY, is_finished, recipe_settings, task_for
from nmt_curriculum.images.measures import difficulty
from nmt_curriculum.images.measures.difficulty import Learning, Scores
from nmt_curriculum.images.measures.features import cross_validate, frozen_features
from nmt_curriculum.images.measures.labels import SPLITS, LabelCheck, check_labels
from nmt_curriculum.images.options import Recipe, ScoreOptions, StudyOptions
from nmt_curriculum.images.reports.labels import finding, suspects_table
from nmt_curriculum.images.reports.scores import spearman, write_score_report
from nmt_curriculum.images.reports.sheets import csv_text, file_cell
from nmt_curriculum.images.task import Task

logger = logging.getLogger(__name__)

TABLE, SUSPECTS = "scores.csv", "wrong_labels.csv"
WRONG_LABEL = "wrong_label"  # the column of probabilities


def _check_scored(path: Path, task: Task) -> None:
    """Scores serve at any image size. The pixels can be compared only at the one that they were computed at."""
    stored, wanted = RECORD.read(path / SETTINGS), task.settings
    comparable = stored.get("image_size") == task.input_size == task.images.size and not stored.get("pretrained")
    names = wanted.keys() - {"image_size", "copies_removed"} - (set() if comparable else {"image_checksum"})
    if changed := differences(*({name: side.get(name) for name in sorted(names)} for side in (stored, wanted))):
        raise InputError(
            f"{path} scores other images or labels: {'; '.join(changed)}. "
            f"Score these, or insist with --scores {path / TABLE} --higher-is harder."
        )


def preferring_wrong_labels(options: ScoreOptions) -> ScoreOptions:
    """Unless another column is named, the probabilities of wrong labels where ``--scores`` has them."""
    summary = options.scores and options.scores / SUMMARY
    if (
        summary
        and not options.score_column
        and summary.is_file()
        and WRONG_LABEL in RECORD.read(summary).get("columns", ())
    ):
        return replace(options, score_column=WRONG_LABEL)
    return options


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
        _check_scored(path, task)
        path, column, encoding = path / TABLE, column or RECORD.read(path / SUMMARY)["columns"][0], "utf-8"
    elif options.higher_is is None:
        raise InputError(f"Say whether a higher score in {path} is harder or easier: --higher-is harder|easier.")
    scores = as_scores(path, read_column(path, task.images, task.positions, "score", column, encoding))
    if column != WRONG_LABEL and scores.min() == scores.max():  # but every label may well be right
        raise InputError(f"Every score in {path} is {scores[0]:g}, which orders nothing. Check --score-column.")
    if column == WRONG_LABEL and not (options.higher_is != "easier" and 0 <= scores.min() <= scores.max() <= 1):
        raise InputError(f"The column {WRONG_LABEL} of {path} must hold the probability that each label is wrong.")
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
    """Write ``scores.csv``, ``wrong_labels.csv`` and ``report.html`` to ``out``. Returns ``task.train``'s scores."""
    task = task_for(out, task, recipe)
    given, epochs = read_scores(task, options), options.score_epochs
    methods = study.methods or (("features",) if recipe.pretrained else ("cscore", "loss", "learned-iteration"))
    if "features" in methods and not recipe.pretrained:
        raise InputError("--methods features needs --pretrained.")
    if watching := {"loss", "learned-iteration"} & set(methods):  # refuse a misspelt learner before any training
        difficulty.learner_recipes(recipe, study)
        difficulty.loss_epoch(study, epochs)
    own = {"command": "images score", "folds": options.folds, "score_epochs": epochs, "seed": seed}
    with resumable(out, task.settings | recipe_settings(recipe) | own):
        columns: dict[str, Scores] = {}
        logits = None
        if "cscore" in methods:
            columns, logits = difficulty.estimate_cscores(task, recipe, options, out, jobs, seed)
        if "features" in methods:
            features = frozen_features(task, recipe, out, jobs)
            logits = cross_validate(features, task.train.labels, len(task.images.classes), options, seed)
        check = None if logits is None else check_labels(task, logits)
        if check and "features" in methods:
            columns["feature_loss"] = check.losses[: len(task.train)].astype(float)
        learners = difficulty.watch_learners(task, recipe, study, epochs, out, jobs, seed) if watching else {}
        for method in sorted(watching):
            name = method.replace("-", "_")
            columns[name] = np.mean([getattr(learning, name) for learning in learners.values()], axis=0)
        if check:
            columns[WRONG_LABEL] = check.wrong[: len(task.train)].clip(0, 1)
        if given is not None:
            columns["given"] = given
        # As the table holds them, so that reading it back gives the same order.
        columns = {name: np.array([f"{value:.8g}" for value in values], float) for name, values in columns.items()}
        _write_results(out, task, columns, learners, check)
    return columns


def _write_results(
    out: Path, task: Task, columns: dict[str, Scores], learners: dict[str, Learning], check: LabelCheck | None
) -> None:
    checksum = _checksum(np.array(list(columns.values())))
    summary = {"columns": list(columns), "spearman": spearman(columns).round(4).tolist(), "checksum": checksum}
    if check:
        logger.info("%s", finding(check))
        summary["wrong_labels"] = {name: round(check.share(name), 4) for name in SPLITS}
    if (out / TABLE).exists() and is_finished(out, summary):
        return
    values = task.train.labels, *columns.values()
    rows = zip(map(file_cell, task.train.names), *(column.tolist() for column in values), strict=True)
    write_text(out / TABLE, csv_text(["image", "label", *columns], rows))
    if check:  # people mark their corrections in this file
        write_output(out / SUSPECTS, suspects_table(task, check))
    write_score_report(out / "report.html", task, columns, learners, check)
    RECORD.write(out / SUMMARY, summary)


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
    wrong_labels: bool = False,
) -> Iterator[Scores | None]:
    """Lock ``directory``, then read the scores or compute them in ``directory/scores``. No ``options``, no scores.

    Computed scores are losses, or with ``wrong_labels`` the probabilities of those.
    """
    settings = {"command": f"images {command}"} | task.settings | recipe_settings(recipe) | settings
    given = read_scores(task, options) if options else None
    if given is not None:
        settings["score_checksum"] = _checksum(given)
    elif options:
        settings["scores"] = f"{options.repeats} repeats of {options.folds} folds, {options.score_epochs} epochs"
    with resumable(directory, settings):
        if options and given is None:
            study = StudyOptions(("features" if recipe.pretrained else "cscore",))
            columns = score_images(task, directory / "scores", recipe, options, study, jobs)
            given = columns[WRONG_LABEL if wrong_labels else next(iter(columns))]
        yield given
