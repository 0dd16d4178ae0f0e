"""The page of ``images score``: wrong labels, how the scores agree, the implicit curriculum, and both ends."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from nmt_curriculum.images.measures.difficulty import Learning, Scores
from nmt_curriculum.images.measures.labels import LabelCheck
from nmt_curriculum.images.reports.labels import finding, suspects_section, thumbnail
from nmt_curriculum.images.task import Task
from nmt_curriculum.reports.charts import Line, heat_map, histogram, line_chart
from nmt_curriculum.reports.page import Block, ImageGrid, Section, write_page

MOST_CLASSES, MOST_PICTURES, GROUPS = 100, 800, 20


def spearman(columns: Mapping[str, Scores]) -> NDArray[np.float64]:
    """The matrix of rank correlations. A constant column correlates with nothing."""
    ranks = rankdata(list(columns.values()), axis=1)
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True).clip(1e-12)
    return ranks @ ranks.T


def _agreement(title: str, columns: Mapping[str, Scores]) -> Block:
    numbers = [str(index + 1) for index in range(len(columns))]
    rows = [f"{name} ({number})" for name, number in zip(columns, numbers, strict=True)]
    return heat_map(title, spearman(columns), rows, numbers, "", "", centre=0, number_format=".2f")


def _implicit_curriculum(learners: Mapping[str, Learning]) -> Section:
    learned = {name: learning.learned_iteration for name, learning in learners.items()}
    order = np.argsort(np.mean(list(learned.values()), axis=0))
    groups = np.array_split(order, min(GROUPS, len(order)))
    means = [[np.floor(values[group]).mean() for group in groups] for values in learned.values()]
    ends = [f"{(index + 1) / len(groups):.0%}" for index in range(len(groups))]
    curves = [Line(name, np.arange(len(run.valid_accuracy)) + 1, run.valid_accuracy) for name, run in learners.items()]
    blocks: list[Block] = [
        "Each learner saw the images in random order. An image's learned iteration is the first epoch from which its "
        "prediction stays right. Learners that agree on it follow the same curriculum without being given one.",
        heat_map("Learned iteration", means, list(learned), ends, "images, from the first learned to the last", ""),
        line_chart("Validation accuracy", curves, "epoch", "per cent"),
    ]
    if len(learned) > 1:
        blocks.append(_agreement("Spearman correlation of learned iterations", learned))
    return Section("The implicit curriculum", blocks)


def _pictures(task: Task, name: str, scores: Scores) -> Section:
    pixels, classes = task.images.pixels(), task.images.classes[:MOST_CLASSES]
    each_end = min(6, MOST_PICTURES // (2 * len(classes)))

    def picture(position: int, end: str) -> tuple[bytes, str]:
        caption = f"{task.train.names[position].rpartition('/')[2]}: {end}, {scores[position]:.2g}"
        return thumbnail(pixels[task.train.rows[position]]), caption

    shown = f" The first {MOST_CLASSES} classes are shown." if len(classes) < len(task.images.classes) else ""
    blocks: list[Block] = [f"By {name}. Wrong labels gather at the hard end.{shown}"]
    for label, title in enumerate(classes):
        members = np.flatnonzero(task.train.labels == label)
        ranked, count = members[np.argsort(scores[members])], min(each_end, len(members) // 2)
        easy = [picture(position, "easy") for position in ranked[:count]]
        blocks.append(
            ImageGrid(title, easy + [picture(position, "hard") for position in ranked[len(ranked) - count :]])
        )
    return Section("The easiest and hardest pictures", blocks)


def write_score_report(
    path: Path, task: Task, columns: Mapping[str, Scores], learners: Mapping[str, Learning], check: LabelCheck | None
) -> None:
    name, scores = next(iter(columns.items()))
    lead = f"{len(task.train):,} training images in {len(task.images.classes)} classes; a higher score is harder."
    changed = task.changed
    groups = {"own label": scores[~changed], "changed label": scores[changed]} if changed.any() else {name: scores}
    blocks: list[Block] = [histogram(f"Distribution of {name}", groups, name)]
    if len(columns) > 1:
        pairs = spearman(columns)[np.triu_indices(len(columns), 1)]
        lead += f" The scores' Spearman correlations run from {pairs.min():.2f} to {pairs.max():.2f}."
        blocks.insert(0, _agreement("Spearman correlation of the scores", columns))
    sections = [Section("The scores", blocks), *([_implicit_curriculum(learners)] if learners else [])]
    if check:
        lead, sections = f"{finding(check)} {lead}", [suspects_section(task, check)] * check.informed + sections
    write_page(
        path,
        f"How hard is each image of {Path(task.options.data).name}?",
        lead,
        [*sections, _pictures(task, name, scores)],
    )
