"""Times fairseq and the native learner side by side. Run it in the environment of environment.yml, on idle cores.

    python scripts/benchmarks/benchmark_fairseq.py CORPORA --out DIR --parts throughput decoding race

Each corpus is a folder of CORPORA with train, trusted, valid and test text in de and en. Every finished measurement
is kept in DIR/results.json, so the same command resumes. The sides take turns, and ratios are those of medians.
"""

import argparse
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated, Any, Literal

import benchmark_fairseq_stock as stock
from benchmark_fairseq_rates import decoding_table, measure_decoding, measure_training, training_table

from data_prep.runtime.atomic import exclusive, write_json
from data_prep.runtime.flags import add_flags, from_flat
from data_prep.runtime.jobs import THREAD_VARIABLES
from data_prep.runtime.pinned import pin_settings
from nmt_curriculum.reports.table import Table
from nmt_curriculum.runs.rundir import read_summary

# Our budgets, as shares of fairseq's. Each rung is a complete run of its own; the first to reach fairseq's BLEU counts.
LADDER = (1 / 15, 1 / 10, 3 / 20, 1 / 5, 3 / 10, 2 / 5, 11 / 20, 3 / 4, 1)
TRIALS = (
    "polynomial_decay,5e-3,0.25,bf16",
    "polynomial_decay,2.5e-3,0.25,bf16",
    "polynomial_decay,1.25e-3,0.25,bf16",
    "inverse_sqrt,5e-3,0.25,bf16",
    "polynomial_decay,1e-2,0.25,bf16",
)
OUR_COMMAND = ("-m", "nmt_curriculum")
Part = Literal["throughput", "decoding", "race", "third", "tuning"]


@dataclass(frozen=True)
class Options:
    folder: Annotated[Path, "the folder of corpora", "CORPORA"]
    out: Annotated[Path, "where results and runs are kept"]
    parts: Annotated[tuple[Part, ...], "what to measure"] = ("throughput", "decoding", "race", "third")
    corpora: Annotated[tuple[str, ...], "throughput and decoding use the first"] = (
        "captions-60",
        "crawl",
        "captions-0",
    )
    threads: Annotated[int, "threads for either side"] = 2
    seeds: Annotated[tuple[int, ...], "race, third: one run for each"] = (1, 2, 3)
    updates: Annotated[int, "race, third, tuning: fairseq's budget"] = 3000
    recipe: Annotated[str, "race, third: fairseq's SCHEDULER,RATE,WARM-UP SHARE,PRECISION"] = TRIALS[0]
    trials: Annotated[tuple[str, ...], "tuning: the recipes to try"] = TRIALS
    rounds: Annotated[int, "throughput, decoding: turns that each side takes"] = 3
    archs: Annotated[tuple[str, ...], "throughput: the models"] = tuple(stock.MODELS)
    checkpoint: Annotated[Path | None, "decoding: our model of the first corpus, if one is trained already"] = None


class Benchmark:
    def __init__(self, options: Options) -> None:
        self.options, self.out = options, options.out.resolve()
        self._path = self.out / "results.json"
        self._results = json.loads(self._path.read_bytes()) if self._path.exists() else {}

    def once(self, key: str, measure: Callable[[Path], Any]) -> Any:
        """``measure`` gets an empty place of its own, since half-done work would flatter a time."""
        if key not in self._results:
            shutil.rmtree(self.out / key, ignore_errors=True)
            self._results[key] = measure(self.out / key)
            write_json(self._path, self._results)
            print(key, json.dumps(self._results[key]), flush=True)
        return self._results[key]

    def prepare(self, corpus: str) -> tuple[Path, float]:
        def measure(place: Path) -> dict[str, float]:
            folder = self.options.folder / corpus
            splits = [f"--{split}pref={folder / split}" for split in ("train", "trusted", "valid", "test")]
            words = [*OUR_COMMAND, "prepare", "-s", "de", "-t", "en", *splits, "--destdir", place / "data"]
            return stock.timed(words, place / "prepare.log")

        return self.out / corpus / "prepare" / "data", self.once(f"{corpus}/prepare", measure)["seconds"]

    def train(self, corpus: str, updates: int, seed: int) -> dict[str, Any]:
        """Our defaults. ``seconds`` is from raw text to the final scores."""
        data, preparing = self.prepare(corpus)

        def measure(place: Path) -> dict[str, Any]:
            words = [*OUR_COMMAND, "train", data, "--save-dir", place, "--max-update", updates, "--seed", seed, "--cpu"]
            times = stock.timed(words, place / "train.log")
            return {**times, "bleu": (read_summary(place) or {})["valid_bleu"], "updates": updates, "run": str(place)}

        result = self.once(f"{corpus}/ours-{updates}-seed{seed}", measure)
        return {**result, "seconds": preparing + result["seconds"]}

    def preprocess(self, corpus: str, third: bool = False) -> tuple[Path, float]:
        """For the cleanest third, our scoring is part of the time."""
        folder, key = self.options.folder / corpus, f"{corpus}/{'third' if third else 'all'}-preprocess"
        train, seconds = folder / "train", 0.0
        if third:
            data, seconds = self.prepare(corpus)
            train = self.out / corpus / "export" / "third"
            words = [*OUR_COMMAND, "export", data, "--to", "text", "--keep", 1 / 3, "--out", train]
            seconds += self.once(f"{corpus}/export", lambda place: stock.timed(words, place / "export.log"))["seconds"]
        result = self.once(key, partial(stock.preprocess, train, folder / "valid", threads=self.options.threads))
        return self.out / key / "bin", seconds + result["seconds"]

    def fairseq(self, corpus: str, seed: int, third: bool = False) -> dict[str, float]:
        """Its better BLEU of greedy and beam search. ``seconds`` leaves out its decoding."""
        options, (data, preprocessing) = self.options, self.preprocess(corpus, third)
        key = f"{corpus}/{'third' if third else 'all'}-{options.recipe}-{options.updates}-seed{seed}"
        recipe, valid = stock.Recipe.parse(options.recipe), options.folder / corpus / "valid"
        training = self.once(key, lambda place: stock.train(data, place, recipe, options.updates, seed))
        scores = self.once(f"{key}-bleu", lambda _: [stock.bleu(data, self.out / key, valid, beam) for beam in (1, 5)])
        return {"seconds": preprocessing + training["seconds"], "bleu": max(scores)}

    def climb(self, corpus: str, seed: int, goal: float) -> dict[str, Any]:
        for share in LADDER:
            if (result := self.train(corpus, round(share * self.options.updates), seed))["bleu"] >= goal:
                return result
        return {**result, "seconds": float("inf")}


def _medians(results: list[dict[str, Any]], *names: str) -> list[float]:
    return [median(result[name] for result in results) for name in names]


def race(benchmark: Benchmark) -> Table:
    rows = []
    for corpus in benchmark.options.corpora:
        theirs, ours = [], []
        for seed in benchmark.options.seeds:
            theirs.append(benchmark.fairseq(corpus, seed))
            ours.append(benchmark.climb(corpus, seed, theirs[-1]["bleu"]))
        values = _medians(theirs, "bleu", "seconds") + _medians(ours, "bleu", "seconds")
        sooner = f"{values[1] / values[3]:.2f}×" if values[3] < float("inf") else "not reached"
        rows.append([corpus, *(f"{value:.1f}" for value in values), *_medians(ours, "updates"), sooner])
    return Table(["corpus", "fairseq BLEU", "seconds", "our BLEU", "seconds", "our updates", "sooner"], rows)


def third(benchmark: Benchmark) -> Table:
    rows = []
    for corpus in benchmark.options.corpora:
        results = [benchmark.fairseq(corpus, seed, third=True) for seed in benchmark.options.seeds]
        rows.append([corpus, *(f"{value:.1f}" for value in _medians(results, "bleu", "seconds"))])
    return Table(["corpus", "fairseq BLEU on our cleanest third", "seconds"], rows)


def tuning(benchmark: Benchmark) -> Table:
    rows, updates = [], benchmark.options.updates
    for corpus in benchmark.options.corpora:
        data, _ = benchmark.preprocess(corpus)
        for trial in benchmark.options.trials:
            measure = partial(stock.train, data, recipe=stock.Recipe.parse(trial), updates=updates, seed=1)
            result = benchmark.once(f"{corpus}/all-{trial}-{updates}-seed1", measure)
            rows.append([corpus, trial, f"{result['valid_nll']:.3f}", f"{result['cpu_seconds']:.0f}"])
    return Table(["corpus", "recipe", f"valid_nll after {updates} updates", "CPU seconds"], rows)


def throughput(benchmark: Benchmark) -> Table:
    options = benchmark.options
    data, _ = benchmark.prepare(options.corpora[0])
    key, measure = f"{options.corpora[0]}/throughput-{options.rounds}", partial(measure_training, data, options.rounds)
    return training_table({a: benchmark.once(f"{key}-{a}", lambda _, a=a: measure(a)) for a in options.archs})


def decoding(benchmark: Benchmark) -> Table:
    options, corpus = benchmark.options, benchmark.options.corpora[0]
    data, _ = benchmark.prepare(corpus)
    model = options.checkpoint or Path(benchmark.train(corpus, round(LADDER[3] * options.updates), 1)["run"])
    key = f"{corpus}/decoding-{options.rounds}-{'-'.join(model.parts[-2:])}"
    return decoding_table(benchmark.once(key, partial(measure_decoding, data, model, options.rounds)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_flags(parser, Options)
    options = from_flat(Options, vars(parser.parse_args()))
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(options.threads)))
    parts = {part.__name__: part for part in (throughput, decoding, race, third, tuning)}
    with exclusive(options.out):
        settings = {"format_version": 1, "corpora": options.folder.resolve(), "threads": options.threads}
        pin_settings(options.out / "settings.json", settings)
        benchmark = Benchmark(options)
        for name in options.parts:
            print(f"\n{parts[name](benchmark)}\n", flush=True)


if __name__ == "__main__":
    main()
