"""A search's tables, its verdict and its HTML report."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import stats

from nmt_curriculum.reports.charts import PALETTE, Chart, Line, heat_map, line_chart
from nmt_curriculum.reports.page import Block, Details, Facts, Section, write_page
from nmt_curriculum.reports.spread import Spread
from nmt_curriculum.reports.table import Table
from nmt_curriculum.words.features import Features
from nmt_curriculum.words.orders import Order
from nmt_curriculum.words.study.results import BEST_SHUFFLE, SHUFFLES, Results

SIGNIFICANCE = 0.05
SHOWN_PARAGRAPHS = 3


@dataclass(frozen=True)
class Margin:
    """A searched order's test score less that of the best shuffle, paired by seed. ``p`` is after Holm's correction."""

    task: str
    group: str
    difference: Spread
    p: float


def margins(results: Results, mode: str) -> list[Margin]:
    found = []
    for task, rows in results.test[mode].items():
        for group in (group for group in results.groups if group in rows):
            pairs = zip(rows[group], rows[BEST_SHUFFLE], strict=True)
            if differences := [ours - theirs for ours, theirs in pairs if ours is not None and theirs is not None]:
                spread = Spread.of(differences)
                error = spread.standard_error  # without a spread there is nothing to test against
                p = 2 * float(stats.t.sf(abs(spread.mean) / error, spread.count - 1)) if error else 1.0
                found.append(Margin(task, group, spread, p))
    corrected = 0.0
    for rank, index in enumerate(np.argsort([margin.p for margin in found])):
        corrected = min(1.0, max(corrected, (len(found) - rank) * found[index].p))
        found[index] = replace(found[index], p=corrected)
    return found


def verdict(results: Results, mode: str) -> str:
    if len(results.seeds) < 2:
        return f"With {mode} vectors, one seed cannot tell an order's effect from chance. Give several --seeds."
    clear = [margin for margin in margins(results, mode) if margin.p < SIGNIFICANCE]
    test = f"paired t-test over {len(results.seeds)} seeds, Holm-corrected, at {SIGNIFICANCE}"
    if not clear:
        return f"With {mode} vectors, no searched order differs significantly from the best shuffle ({test})."
    named = ", ".join(f"{margin.group} on {margin.task} ({margin.difference.mean:+.2f})" for margin in clear)
    return f"With {mode} vectors, these searched orders differ from the best shuffle ({test}): {named}."


def score_table(results: Results, mode: str) -> Table:
    """The paper's table: test scores, as mean and standard deviation over the seeds."""

    def cell(scores: list[float | None]) -> str | None:
        known = [score for score in scores if score is not None]
        partial = f" ({len(known)} of {len(scores)})" if len(known) < len(scores) else ""
        return f"{Spread.of(known):.2f}{partial}" if known else None

    columns = results.test[mode]
    orders = dict.fromkeys(order for column in columns.values() for order in column)
    rows = [[order, *(cell(column.get(order, [])) for column in columns.values())] for order in orders]
    return Table([f"order ({mode} vectors)", *columns], rows)


def _progress(results: Results, task: str) -> Chart:
    lines = []
    for group, colour in zip((SHUFFLES, *results.groups), (PALETTE[6], *PALETTE), strict=False):
        trials = sorted(results.ranked(task, group), key=lambda trial: trial.number)
        numbers, scores = [trial.number + 1 for trial in trials], np.array([trial.dev for trial in trials], float)
        lines.append(Line(group, numbers, np.maximum.accumulate(scores), colour=colour))
        lines.append(Line(group, numbers, scores, dots=True, colour=colour))
    return line_chart(task, lines, "trial", "dev score", "Dots are trials, and lines the best so far.")


def _weights(results: Results, group: str, names: list[str]) -> Chart:
    values = np.full((len(names), len(results.tasks)), np.nan)
    for column, task in enumerate(results.tasks):
        for trial in results.ranked(task, group)[:1]:
            values[:, column] = [trial.weights[name] for name in names]
    return heat_map(group, values, names, results.tasks, "task", "", centre=0, number_format="+.2f", limits=(-1, 1))


def _ends(results: Results, task: str, features: Features) -> list[Block]:
    best = results.best(task)
    if best is None:
        return []
    order = Order("weights", best.weights).paragraphs(features)
    positions = np.union1d(np.arange(len(order))[:SHOWN_PARAGRAPHS], np.arange(len(order))[-SHOWN_PARAGRAPHS:])
    texts = [features.corpus.text(order[position]) for position in positions]
    rows = [[at + 1, text if len(text) <= 400 else text[:400] + "…"] for at, text in zip(positions, texts, strict=True)]
    return [
        f"{task}: the best order on dev is {best.group}, trial {best.number + 1}.",
        Table(["position", "paragraph"], rows),
    ]


def write_report(path: Path, results: Results, features: Features) -> None:
    facts = {
        "paragraphs": f"{results.paragraphs:,}",
        "tokens": f"{results.tokens:,}",
        "features": str(sum(len(features.group(group)) for group in results.groups)),
        "failed trials": str(sum(trial.dev is None for trial in results.trials)),
    }
    scores: list[Block] = [
        Facts(facts),
        "Every order was chosen on dev data with frozen vectors, then trained again and tested with the seeds "
        f"{', '.join(map(str, results.seeds))}. Cells are the mean and standard deviation over those seeds.",
    ]
    for mode in results.test:
        rows = [[m.task, m.group, f"{m.difference:+.2f}", f"{m.p:.3f}"] for m in margins(results, mode)]
        gains = Table(["task", "group", "less the best shuffle", "corrected p"], rows)
        scores += [score_table(results, mode), Details(f"Margins with {mode} vectors", gains)]
    trials = [
        [t.task, t.group, t.number + 1, None if t.dev is None else f"{t.dev:.2f}", t.error or "repeat" * t.repeat]
        for t in results.trials
    ]
    progress: list[Block] = [_progress(results, task) for task in results.tasks]
    progress.append(Details("All trials", Table(["task", "group", "trial", "dev score", "note"], trials)))
    weights: list[Block] = ["A positive weight puts paragraphs with more of the feature earlier."]
    weights += [_weights(results, group, features.group(group)) for group in results.groups]
    weights += [f"Left out: {name}, which {reason}." for name, reason in results.left_out.items()]
    sections = [
        Section("Test scores", scores),
        Section("The search's progress", progress),
        Section("Weights of each task", weights),
        Section("First and last paragraphs", [b for task in results.tasks for b in _ends(results, task, features)]),
    ]
    write_page(path, "Word-vector curricula", " ".join(verdict(results, mode) for mode in results.test), sections)
