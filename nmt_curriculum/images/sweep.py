"""``images sweep``: every order gets the same tries, the best go on to more seeds, and validation data picks."""

# ruff: noqa: B008 (options are frozen, so they are safe as defaults)

import base64
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, cycle, product
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from data_prep.errors import InputError
from data_prep.runtime.directory import RECORD
from data_prep.runtime.jobs import Job, JobOptions, run_jobs
from nmt_curriculum.images.directory import SUMMARY, is_finished, task_for
from nmt_curriculum.images.measures.difficulty import Scores
from nmt_curriculum.images.options import Budget, Curriculum, Family, Grid, Recipe, ScoreOptions
from nmt_curriculum.images.reports.sweep import write_sweep_report
from nmt_curriculum.images.reports.verdict import Run, Try, Verdict, best_on_validation
from nmt_curriculum.images.scoring import open_with_scores
from nmt_curriculum.images.task import Task
from nmt_curriculum.images.trainer import STANDARD, Trainer, gpu_count

logger = logging.getLogger(__name__)

_SEEDS_APART = 1000


def choose_pacings(grid: Grid, seed: int) -> list[tuple[Family, float, float]]:
    """The grid's pacings, taking the families in turn. A larger sample holds every smaller one."""
    rng = np.random.default_rng(seed)
    points = list(product(sorted(set(grid.pacing_a)), sorted(set(grid.pacing_b))))
    families = [
        [(family, *points[index]) for index in rng.permutation(len(points))] for family in dict.fromkeys(grid.pacings)
    ]
    return list(chain.from_iterable(zip(*families, strict=True)))[: grid.sample]


def plan_tries(grid: Grid, recipe: Recipe, seed: int) -> list[Try]:
    tries = []
    rates = cycle(grid.standard_lrs or [recipe.rate])
    for index, pacing in enumerate(choose_pacings(grid, seed)):
        tries.append(Try(STANDARD, next(rates), seed + index * _SEEDS_APART))
        tries += [Try(Curriculum(order, *pacing), recipe.rate, seed) for order in dict.fromkeys(grid.orders)]
    return tries


def _train(
    task: Task, scores: Scores | None, budget: Budget, recipe: Recipe, curriculum: Curriculum, seed: int
) -> dict[str, Any]:
    trainer = Trainer.of(task, recipe, budget, curriculum, scores, seed)
    trainer.train_until(budget.steps)
    test_bits = base64.b64encode(np.packbits(trainer.evaluate(task.test).correct).tobytes()).decode()
    return {"valid_accuracy": trainer.evaluate(task.valid).accuracy, "test_correct": test_bits}


def sweep_curricula(
    task: Task,
    out: Path,
    grid: Grid = Grid(),
    recipe: Recipe = Recipe(),
    budget: Budget = Budget(),
    scoring: ScoreOptions = ScoreOptions(),
    jobs: JobOptions = JobOptions(),
    seed: int = 1,
) -> Verdict:
    """Write ``summary.json`` and ``report.html`` to ``out``. Finished runs are kept, so the grid may grow later."""
    task, tries = task_for(out, task, recipe), plan_tries(grid, recipe, seed)
    orders = [*dict.fromkeys(grid.orders), "standard"]

    def run_seeds(chosen: Sequence[Try], seeds: int, stage: str) -> None:
        owners, pending = {}, []
        for entry, offset in product(chosen, range(seeds)):
            if (run_seed := entry.first_seed + offset) not in entry.runs:
                key = f"{entry.curriculum},lr={entry.lr:g},seed={run_seed}".replace(" ", "")
                owners[key] = entry, run_seed
                call = partial(_train, task, scores, budget, replace(recipe, lr=entry.lr), entry.curriculum, run_seed)
                pending.append(Job(key, call))
        logger.info("%s: %d runs of %d steps", stage, len(pending), budget.steps)
        # Each job carries the labels and the scores, so a cluster is handed them only as its workers come free.
        queue = iter(pending) if jobs.scheduler else pending
        outcomes = run_jobs(queue, out / "jobs", jobs, gpu_count(recipe)) if pending else ()
        for outcome in tqdm(outcomes, stage, len(pending), disable=None, leave=False):
            entry, run_seed = owners[outcome.key]
            if outcome.error:
                entry.error = outcome.error
            else:
                bits = np.unpackbits(np.frombuffer(base64.b64decode(outcome.result["test_correct"]), np.uint8))
                entry.runs[run_seed] = Run(outcome.result["valid_accuracy"], bits[: len(task.test)].astype(bool))

    def best_of_each_order(chosen: Sequence[Try], count: int) -> list[Try]:
        groups = ([entry for entry in chosen if entry.curriculum.order == order] for order in orders)
        return [entry for group in groups for entry in best_on_validation(group, count)]

    needed = scoring if set(grid.orders) != {"random"} else None
    with open_with_scores(out, "sweep", asdict(budget) | {"seed": seed}, task, recipe, needed, jobs) as scores:
        run_seeds(tries, grid.seeds, "All tries")
        finalists = best_of_each_order(tries, grid.finalists)
        run_seeds(finalists, grid.final_seeds, "Finalists")
        winners: dict[str, Try] = {entry.curriculum.order: entry for entry in best_of_each_order(finalists, 1)}
        if "standard" not in winners or len(winners) < 2:
            error = next(entry.error for entry in tries if entry.error)
            raise InputError(f"Too many runs failed to compare the orders. The first error: {error}")
        verdict = Verdict(tries, winners, budget.steps)
        if not is_finished(out, summary := _summarise(verdict)):
            write_sweep_report(out / "report.html", task, recipe, verdict, needed)
            RECORD.write(out / SUMMARY, summary)
    return verdict


def _summarise(verdict: Verdict) -> dict[str, Any]:
    def describe(entry: Try) -> dict[str, Any]:
        runs = [
            {"seed": seed, "valid_accuracy": run.valid_accuracy, "test_accuracy": 100 * float(run.test_correct.mean())}
            for seed, run in sorted(entry.runs.items())
        ]
        schedule = {"order": "standard"} if entry.curriculum == STANDARD else asdict(entry.curriculum)
        return {**schedule, "lr": entry.lr, "runs": runs, "error": entry.error}

    return {
        "answer": verdict.sentence,
        "gains": {order: asdict(verdict.gain(order)) for order in verdict.winners if order != "standard"},
        "winners": {order: describe(entry) for order, entry in verdict.winners.items()},
        "tries": [describe(entry) for entry in verdict.tries],
    }
