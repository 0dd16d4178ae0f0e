"""The page of ``images sweep``: the answer, each order's winner, and heat maps over the pacings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agents.baselines.pacing import Pacing
from nmt_curriculum.images.measures.difficulty import epoch_steps
from nmt_curriculum.images.options import Recipe, ScoreOptions
from nmt_curriculum.images.reports.verdict import Try, Verdict, best_on_validation
from nmt_curriculum.images.task import Task
from nmt_curriculum.reports.charts import Chart, Line, heat_map, histogram, line_chart
from nmt_curriculum.reports.page import Block, Details, Facts, Section, write_page
from nmt_curriculum.reports.table import Table


def _heat_map(title: str, tries: Sequence[Try], among: Sequence[Try], baseline: float, reach: float) -> Chart:
    """The best of ``tries`` in each cell, on the axes that ``among`` spans."""
    a_values = sorted({entry.curriculum.pacing_a for entry in among})
    b_values = sorted({entry.curriculum.pacing_b for entry in among}, reverse=True)
    cells = np.full((len(b_values), len(a_values)), np.nan)
    for entry in reversed(best_on_validation(tries, len(tries))):
        cell = b_values.index(entry.curriculum.pacing_b), a_values.index(entry.curriculum.pacing_a)
        cells[cell] = entry.valid.mean - baseline
    rows, columns = ([f"{value:g}" for value in values] for values in (b_values, a_values))
    labels = "a: when all data is in use", "b: the starting fraction"
    return heat_map(title, cells, rows, columns, *labels, centre=0, number_format="+.1f", limits=(-reach, reach))


def _heat_maps(verdict: Verdict) -> list[Section]:
    baseline = float(np.mean([entry.valid.mean for entry in verdict.of_order("standard") if not entry.error]))
    orders = [order for order in verdict.winners if order != "standard"]
    leading = verdict.of_order(verdict.best.curriculum.order)
    note = f"Points of validation accuracy above the mean standard try ({baseline:.2f}%); blue is better."
    # The scale is shared, and set by the gains, or one ruinous pacing would wash them all out.
    reach = max(1.0, best_on_validation(verdict.tries, 1)[0].valid.mean - baseline)
    by_order = [_heat_map(order, verdict.of_order(order), leading, baseline, reach) for order in orders]
    by_family = [
        _heat_map(family, [entry for entry in leading if entry.curriculum.pacing == family], leading, baseline, reach)
        for family in dict.fromkeys(entry.curriculum.pacing for entry in leading)
    ]
    return [
        Section("Pacings, by order", [f"{note} A cell shows its best family; an empty one was not tried.", *by_order]),
        Section(f"Pacings in {verdict.best.curriculum.order} order, by family", by_family),
    ]


def _schedules(verdict: Verdict, images: int) -> Chart:
    steps, lines = np.linspace(0, verdict.steps - 1, 200).astype(int), []
    for order, entry in verdict.winners.items():
        if order != "standard":
            pacing = Pacing(entry.curriculum.pacing, entry.curriculum.pacing_a, entry.curriculum.pacing_b)
            lines.append(Line(order, steps, [pacing.size(step, verdict.steps, images) for step in steps]))
    lines.append(Line("standard", steps, images))
    return line_chart("The winning pacings", lines, "step", "images in use")


def _every_try(verdict: Verdict) -> Details:
    rows = [
        [entry.curriculum.order, entry.setting, len(entry.runs), entry.error or f"{entry.valid:.2f}"]
        for entry in best_on_validation(verdict.tries, len(verdict.tries)) + [e for e in verdict.tries if e.error]
    ]
    return Details("Every try, best first", Table(["order", "try", "seeds", "valid %"], rows))


def write_sweep_report(path: Path, task: Task, recipe: Recipe, verdict: Verdict, scoring: ScoreOptions | None) -> None:
    facts = {
        "training images": f"{len(task.train):,}",
        "labels changed": f"{task.changed.mean():.1%}",
        "model": f"{recipe.model}, {recipe.optimizer}",
        "epochs' worth of steps": f"{verdict.steps / epoch_steps(len(task.train), recipe):.1f}",
        "runs": f"{sum(len(entry.runs) for entry in verdict.tries):,}",
    }
    method = (
        "Each order, and standard training, had the same number of tries. Winners were picked on validation data; "
        "test data picked nothing. ± is the standard deviation over seeds. A gain is over the best standard try, "
        "and its interval covers both the seeds and the draw of the test images."
    )
    if scoring:
        method += " The budget leaves out the cost of the scores"
        epochs = scoring.repeats * (scoring.folds - 1) * scoring.score_epochs
        method += "." if scoring.scores or recipe.pretrained else f", which was {epochs:,} epochs' worth of steps."
    accuracies = {
        order: [entry.valid.mean for entry in verdict.of_order(order) if not entry.error] for order in verdict.winners
    }
    blocks: list[Block] = [
        Facts(facts),
        verdict.table,
        method,
        _schedules(verdict, len(task.train)),
        histogram("Validation accuracy of all tries", accuracies, "per cent"),
        _every_try(verdict),
    ]
    title = f"Does a curriculum help on {Path(task.options.data).name}?"
    write_page(path, title, verdict.sentence, [Section("The winners", blocks), *_heat_maps(verdict)])
