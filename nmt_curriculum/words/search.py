"""The search: choose orders on dev data, then train them again with fresh seeds and test them."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from data_prep.errors import InputError
from data_prep.runtime.directory import resumable
from data_prep.runtime.jobs import Job, JobOptions, run_jobs, stored_outcome
from nmt_curriculum.words.features import Features
from nmt_curriculum.words.hashing import digest
from nmt_curriculum.words.options import SearchOptions, VectorOptions
from nmt_curriculum.words.orders import Order, SavedWeights
from nmt_curriculum.words.study.proposals import WeightSearch
from nmt_curriculum.words.study.report import write_report
from nmt_curriculum.words.study.results import BEST_SHUFFLE, MEDIAN_SHUFFLE, SHUFFLES, Results, Trial
from nmt_curriculum.words.study.trial import Record, run_trial
from nmt_curriculum.words.tasks.loading import Task, identity

logger = logging.getLogger(__name__)

PATIENCE = 3  # a task that fails this often before its first score is broken, not unlucky
FIXED_ORDERS = {
    "long to short": Order("long_to_short"),
    "short to long": Order("short_to_long"),
    "original order": Order("original"),
}


@dataclass(frozen=True)
class _Search:
    features: Features
    tasks: Mapping[str, Task]
    options: SearchOptions
    vector_options: VectorOptions
    job_options: JobOptions
    directory: Path
    results: Results

    def job(self, key: str, order: Order, names: list[str], *arguments: Any) -> Job:
        tasks = {name: self.tasks[name] for name in names}
        return Job(key, partial(run_trial, self.features, order, self.vector_options, tasks, *arguments))

    def order(self, group: str, number: int, weights: dict[str, float]) -> Order:
        shuffled = Order("shuffle", shuffle=(self.options.search_seed, number))
        return shuffled if group == SHUFFLES else Order("weights", weights)

    def plan(self) -> Iterator[tuple[str, int, list[str]]]:
        """Each trial's group, number and tasks. The searches take turns, so that few trials wait for a result."""
        for number in range(self.options.trials):
            for group in (SHUFFLES, *self.results.groups):
                shared = group == SHUFFLES or number < self.options.random_trials
                for names in [list(self.tasks)] if shared else [[name] for name in self.tasks]:
                    yield group, number, names

    def broken(self, task: str, trials: str) -> InputError:
        error = next(trial.error for trial in self.results.trials if trial.task == task and trial.error)
        return InputError(f"The task {task} failed on {trials}: {error}. Mend it, and name another --out.")

    def choose_on_dev(self) -> None:
        options = self.options
        searches = {
            (task, group): WeightSearch(self.features.group(group), options.search_seed, options.random_trials)
            for task in self.tasks
            for group in self.results.groups
        }
        plan = {
            f"dev-{group}-{n}" + (f"-{names[0]}" * (len(names) == 1)): (group, n, names)
            for group, n, names in self.plan()
        }
        proposed: dict[str, dict[str, float]] = {}
        records: list[Record] = []

        def jobs() -> Iterator[Job]:
            for key, (group, number, names) in plan.items():
                proposed[key] = {} if group == SHUFFLES else searches[names[0], group].ask(number)
                earlier = {r["paragraphs"]: r for r in records if set(names) <= set(r["scores"]["frozen"])}
                order = self.order(group, number, proposed[key])
                yield self.job(key, order, names, "dev", options.search_seed, ["frozen"], earlier)

        outcomes = run_jobs(jobs(), self.directory / "jobs", self.job_options)
        for outcome in tqdm(outcomes, "searching", len(plan), unit="trial", disable=None):
            group, number, names = plan[outcome.key]
            record = outcome.result or {"weights": proposed[outcome.key], "scores": {"frozen": {}}, "errors": {}}
            records.append(record)
            for task in names:
                score = record["scores"]["frozen"].get(task)
                error = record["errors"].get(task, outcome.error)
                trial = Trial(task, group, number, record["weights"], score, error, record.get("repeat", False))
                self.results.trials.append(trial)
                if task in record["errors"]:
                    logger.warning("%s failed on %s: %s", outcome.key, task, error)
                if error and [t.dev for t in self.results.trials if t.task == task] == [None] * PATIENCE:
                    raise self.broken(task, f"its first {PATIENCE} trials")
                if group != SHUFFLES:
                    searches[task, group].tell(number, trial.weights, score)
        self.results.trials.sort(key=lambda trial: (trial.task, trial.group, trial.number))

    def chosen_orders(self, task: str) -> dict[str, Order]:
        """The rows of the task's table."""
        shuffles = self.results.ranked(task, SHUFFLES)
        if not shuffles:
            raise self.broken(task, "every shuffle")
        orders = {
            MEDIAN_SHUFFLE: self.order(SHUFFLES, shuffles[len(shuffles) // 2].number, {}),
            BEST_SHUFFLE: self.order(SHUFFLES, shuffles[0].number, {}),
            **FIXED_ORDERS,
        }
        for group in self.results.groups:
            if ranked := self.results.ranked(task, group):
                orders[group] = Order("weights", ranked[0].weights)
        return orders

    def test_chosen(self) -> None:
        seeds = self.options.seeds
        modes = ["frozen", "tuned"] if self.options.tune_vectors else ["frozen"]
        orders: dict[str, Order] = {}
        cells = defaultdict(list)  # one set of vectors serves every task and row that chose its order
        for task in self.tasks:
            for row, order in self.chosen_orders(task).items():
                orders[name := f"{order.rule}-{digest(asdict(order))}"] = order
                cells[name].append((task, row))
                for mode in modes:
                    self.results.test.setdefault(mode, {}).setdefault(task, {})[row] = [None] * len(seeds)
        jobs, places = [], {}
        for index, seed in enumerate(seeds):
            for name, order in orders.items():
                names = sorted({task for task, _ in cells[name]})
                stem = f"test-{name}-{digest(names)}-{seed}"
                frozen_is_stored = stored_outcome(self.directory / "jobs", f"{stem}-frozen")
                for part in [[mode] for mode in modes] if frozen_is_stored else [modes]:
                    jobs.append(self.job(f"{stem}-{'+'.join(part)}", order, names, "test", seed, part))
                    places[jobs[-1].key] = name, index
        outcomes = run_jobs(jobs, self.directory / "jobs", self.job_options)
        for outcome in tqdm(outcomes, "testing", len(jobs), unit="order", disable=None):
            name, index = places[outcome.key]
            record = outcome.result or {"scores": {}, "errors": {}}
            for task, error in record["errors"].items():
                logger.warning("%s failed on %s: %s", outcome.key, task, error)
            for mode, scores in record["scores"].items():
                for task, row in cells[name]:
                    self.results.test[mode][task][row][index] = scores.get(task)

    def save_weights(self) -> None:
        for task in self.tasks:
            for suffix, groups in {"": self.results.groups, **{f".{g}": [g] for g in self.results.groups}}.items():
                for trial in self.results.ranked(task, *groups)[:1]:
                    saved = SavedWeights(trial.weights, self.features.probabilities)
                    saved.save(self.directory / "weights" / f"{task}{suffix}.json")


def search(
    features: Features,
    tasks: Mapping[str, Task],
    out: Path | str,
    options: SearchOptions | None = None,
    vector_options: VectorOptions | None = None,
    job_options: JobOptions | None = None,
) -> Results:
    """Search each feature group for each task, and write ``results.json``, ``report.html`` and ``weights/`` to ``out``.

    Every trial is stored as it ends. Calling again resumes, and may add trials, seeds or tuned vectors.
    """
    options, vector_options, directory = (
        options or SearchOptions(),
        vector_options or VectorOptions(),
        Path(out).resolve(),
    )
    if not tasks or not all(re.fullmatch(r"[\w-]+", name) for name in tasks):
        raise InputError(f"Give one or more tasks, named with letters, digits, '-' and '_', not {list(tasks)}.")
    groups = [group for group in options.groups if features.group(group)]
    for group in set(options.groups) - set(groups):
        logger.warning("Left out: the %s group, which has no feature left.", group)
    if not groups:
        raise InputError("No feature is left to search. Name the missing lexicons, or choose other --groups.")
    corpus = features.corpus
    results = Results(list(tasks), [*groups], [*options.seeds], len(corpus), int(corpus.offsets[-1]), features.left_out)
    settings = {
        "corpus": f"{results.tokens} tokens and {len(corpus.words)} words ({corpus.directory.name})",
        "features": {name: features.files[name].stem for group in groups for name in features.group(group)},
        "tasks": {name: identity(task) for name, task in tasks.items()},
        "vectors": asdict(vector_options),
        "random_trials": options.random_trials,
        "search_seed": options.search_seed,
    }
    with resumable(directory, settings, ("results.json", "report.html", "weights", "jobs")):
        if (directory / "results.json").exists():
            stored = Results.load(directory / "results.json")
            if _covers(stored, options) and (directory / "report.html").exists():
                logger.info("The search in %s is finished; nothing was changed.", directory)
                return stored
            logger.info("Extending the search in %s. Its report and weights will be written again.", directory)
        running = _Search(features, tasks, options, vector_options, job_options or JobOptions(), directory, results)
        running.choose_on_dev()
        running.test_chosen()
        running.save_weights()
        write_report(directory / "report.html", results, features)
        results.save(directory / "results.json")
    return results


def _covers(stored: Results, options: SearchOptions) -> bool:
    """Whether ``stored`` answers ``options`` in full. Asking for less would overwrite it, so is refused."""
    trials, tuned = 1 + max(trial.number for trial in stored.trials), "tuned" in stored.test
    if options.trials < trials or not set(stored.seeds) <= set(options.seeds) or tuned > options.tune_vectors:
        was, now = (
            f"--trials {count} --seeds {' '.join(map(str, seeds))}" + " --tune-vectors" * tune
            for count, seeds, tune in (
                (trials, stored.seeds, tuned),
                (options.trials, options.seeds, options.tune_vectors),
            )
        )
        raise InputError(
            f"This search was finished with {was}, and {now} asks for less. Repeat those, or name another --out."
        )
    whole = all(
        None not in scores for tasks in stored.test.values() for rows in tasks.values() for scores in rows.values()
    )
    return whole and (trials, len(stored.seeds), tuned) == (options.trials, len(options.seeds), options.tune_vectors)
