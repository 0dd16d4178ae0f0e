"""Times fairseq and the native learner side by side. Run it in the environment of environment.yml, on idle cores.

    python scripts/benchmarks/benchmark_fairseq.py CORPORA --out DIR --parts race throughput decoding

Each corpus is a folder of CORPORA with train, valid and perhaps trusted text, in English and one other language. Every
finished measurement is kept in DIR/results.json, so the same command resumes. Ratios are those of medians.

In the race, fairseq gets the noise filter, the share of trusted text and the recipe that are best on the validation
set. Neither that sweep nor the filter's scoring counts towards its time.
"""

import argparse
import json
import math
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated, Any, Literal

import benchmark_fairseq_stock as stock
from benchmark_fairseq_rates import decoding_table, measure_decoding, measure_training, training_table

from data_prep.runtime.atomic import write_json
from data_prep.runtime.directory import resumable
from data_prep.runtime.flags import add_flags, from_flat
from data_prep.runtime.workers import THREAD_VARIABLES
from nmt_curriculum.reports.table import Table
from nmt_curriculum.runs.rundir import read_summary

# Our budgets, as shares of fairseq's. Each rung is a complete run of its own; the first to reach fairseq's BLEU counts.
LADDER = (1 / 10, 3 / 20, 1 / 5, 3 / 10, 2 / 5, 11 / 20, 3 / 4, 1)
RECIPES = (
    "polynomial_decay,5e-3,0.25",
    "polynomial_decay,2.5e-3,0.25",
    "polynomial_decay,1e-2,0.25",
    "polynomial_decay,5e-3,0.1",
    "inverse_sqrt,5e-3,0.25",
)
OUR_COMMAND = ("-m", "nmt_curriculum")
Part = Literal["race", "throughput", "decoding"]


@dataclass(frozen=True)
class Options:
    folder: Annotated[Path, "the folder of corpora", "CORPORA"]
    out: Annotated[Path, "where results and runs are kept"]
    parts: Annotated[tuple[Part, ...], "what to measure"] = ("race", "throughput", "decoding")
    corpora: Annotated[tuple[str, ...], "throughput and decoding use the first"] = ("captions-0", "crawl", "subtitles")
    threads: Annotated[int, "threads for either side"] = 2
    clock: Annotated[Literal["wall", "cpu"], "race: cpu, with --threads 1, suits a busy machine"] = "wall"
    precision: Annotated[Literal["fp32", "bf16"], "race: of both sides"] = "fp32"
    seeds: Annotated[tuple[int, ...], "race: one run for each; the sweep has the first"] = (1, 2, 3)
    updates: Annotated[int, "race: fairseq's budget"] = 3000
    keep: Annotated[tuple[float, ...], "race: the filters to try, as the cleanest fractions"] = (1, 0.7, 0.5, 0.33, 0.2)
    copies: Annotated[tuple[int, ...], "race: how often to mix the trusted text in"] = (1, 5)
    recipes: Annotated[tuple[str, ...], "race: fairseq's SCHEDULER,RATE,WARM-UP SHARE to try"] = RECIPES
    ladder: Annotated[tuple[float, ...], "race: our budgets to try, as shares of fairseq's"] = LADDER
    rounds: Annotated[int, "throughput, decoding: turns that each side takes"] = 3
    archs: Annotated[tuple[str, ...], "throughput: the models"] = tuple(stock.MODELS)
    checkpoint: Annotated[Path | None, "decoding: our model of the first corpus, if one is trained already"] = None


@dataclass(frozen=True)
class Setting:
    """What fairseq's user tunes."""

    keep: float
    copies: int
    recipe: str

    def __str__(self) -> str:
        return f"keep {self.keep:g}, trusted × {self.copies}, {self.recipe}"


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

    def _trusted(self, corpus: str) -> list[Path]:
        folder = self.options.folder / corpus
        return [folder / "trusted"] if any(folder.glob("trusted.*")) else []

    def prepare(self, corpus: str) -> tuple[Path, float]:
        def measure(place: Path) -> dict[str, float]:
            folder = self.options.folder / corpus
            splits = [
                f"--{path.name}pref={path}" for path in (folder / "train", folder / "valid", *self._trusted(corpus))
            ]
            words = [*OUR_COMMAND, "prepare", "-s", stock.source_language(folder), "-t", stock.TARGET, *splits]
            words += [
                f"--vocab-size={stock.VOCABULARY}",
                f"--workers={self.options.threads}",
                f"--destdir={place / 'data'}",
            ]
            return stock.timed(words, place / "prepare.log")

        return self.out / corpus / "prepare" / "data", self.once(f"{corpus}/prepare", measure)[self.options.clock]

    def train(self, corpus: str, updates: int, seed: int) -> dict[str, Any]:
        """Our defaults. ``seconds`` is from raw text to the final validation BLEU."""
        (data, preparing), precision = self.prepare(corpus), self.options.precision

        def measure(place: Path) -> dict[str, Any]:
            words = [*OUR_COMMAND, "train", data, "--save-dir", place, "--max-update", updates, "--seed", seed]
            times = stock.timed([*words, "--cpu", f"--{precision}"], place / "train.log")
            return {**times, "bleu": (read_summary(place) or {})["valid_bleu"], "updates": updates, "run": str(place)}

        result = self.once(f"{corpus}/ours-{precision}-{updates}-seed{seed}", measure)
        return {**result, "seconds": preparing + result[self.options.clock]}

    def climb(self, corpus: str, seed: int, goal: float) -> dict[str, Any]:
        for share in self.options.ladder:
            if (result := self.train(corpus, round(share * self.options.updates), seed))["bleu"] >= goal:
                return result
        return {**result, "seconds": math.inf}

    def _filtered(self, corpus: str, keep: float) -> Path:
        if keep == 1:
            return self.options.folder / corpus / "train"
        key = f"{corpus}/keep-{keep:g}"
        words = [*OUR_COMMAND, "export", self.prepare(corpus)[0], "--to", "text", "--keep", keep, "--out"]
        self.once(key, lambda place: stock.timed([*words, place / "train"], place / "export.log"))
        return self.out / key / "train"

    def fairseq(self, corpus: str, setting: Setting, seed: int) -> dict[str, float]:
        """Its better BLEU of greedy and beam search. ``seconds`` is from filtered text, and leaves out decoding."""
        options, valid = self.options, self.options.folder / corpus / "valid"
        trusted = self._trusted(corpus) * setting.copies
        text, encoded = (
            [self._filtered(corpus, setting.keep), *trusted],
            f"{corpus}/bin-{setting.keep:g}-{len(trusted)}",
        )
        preprocessing = self.once(encoded, partial(stock.preprocess, text, valid, threads=options.threads))
        data, recipe = self.out / encoded / "bin", f"{setting.recipe},{options.precision}"
        key = f"{encoded}-{recipe}-{options.updates}-seed{seed}"
        training = self.once(key, lambda out: stock.train(data, out, stock.Recipe.parse(recipe), options.updates, seed))
        scores = self.once(f"{key}-bleu", lambda _: [stock.bleu(data, self.out / key, valid, beam) for beam in (1, 5)])
        return {"seconds": preprocessing[options.clock] + training[options.clock], "bleu": max(scores)}

    def sweep(self, corpus: str) -> tuple[Setting, list[dict[str, float]]]:
        """Tunes one thing after another. Returns the best setting, and the result of each that was tried."""
        options, tried = self.options, {}
        copies = options.copies if self._trusted(corpus) else (0,)
        best = Setting(options.keep[0], copies[0], options.recipes[0])
        for name, values in (("keep", options.keep), ("copies", copies), ("recipe", options.recipes)):
            for setting in [replace(best, **{name: value}) for value in values]:
                tried[setting] = self.fairseq(corpus, setting, options.seeds[0])
            best = max(tried, key=lambda setting: tried[setting]["bleu"])
        return best, list(tried.values())


def _medians(results: list[dict[str, Any]], *names: str) -> list[float]:
    return [median(result[name] for result in results) for name in names]


def race(benchmark: Benchmark) -> Table:
    rows = []
    for corpus in benchmark.options.corpora:
        (setting, tried), theirs, ours = benchmark.sweep(corpus), [], []
        for seed in benchmark.options.seeds:
            theirs.append(benchmark.fairseq(corpus, setting, seed))
            ours.append(benchmark.climb(corpus, seed, theirs[-1]["bleu"]))
        values = _medians(theirs, "bleu", "seconds") + _medians(ours, "bleu", "seconds")
        sooner = f"{values[1] / values[3]:.2f}×" if math.isfinite(values[3]) else "not reached"
        sweep = f"{len(tried)} runs, {sum(result['seconds'] for result in tried):.0f} s"
        figures = (f"{value:.1f}" for value in values)
        rows.append([corpus, *figures, *_medians(ours, "updates"), sooner, str(setting), sweep])
    names = [
        "fairseq BLEU",
        "seconds",
        "our BLEU",
        "seconds",
        "our updates",
        "sooner",
        "fairseq's setting",
        "its sweep",
    ]
    return Table(["corpus", *names], rows)


def throughput(benchmark: Benchmark) -> Table:
    options = benchmark.options
    data, _ = benchmark.prepare(options.corpora[0])
    key, measure = f"{options.corpora[0]}/throughput-{options.rounds}", partial(measure_training, data, options.rounds)
    return training_table({a: benchmark.once(f"{key}-{a}", lambda _, a=a: measure(a)) for a in options.archs})


def decoding(benchmark: Benchmark) -> Table:
    options, corpus = benchmark.options, benchmark.options.corpora[0]
    data, _ = benchmark.prepare(corpus)
    model = options.checkpoint or Path(benchmark.train(corpus, round(LADDER[2] * options.updates), 1)["run"])
    key = f"{corpus}/decoding-{options.rounds}-{'-'.join(model.parts[-2:])}"
    return decoding_table(benchmark.once(key, partial(measure_decoding, data, model, options.rounds)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_flags(parser, Options)
    options = from_flat(Options, vars(parser.parse_args()))
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(options.threads)))
    parts = {part.__name__: part for part in (race, throughput, decoding)}
    with resumable(options.out, {"corpora": str(options.folder.resolve()), "threads": options.threads}):
        benchmark = Benchmark(options)
        for name in options.parts:
            print(f"\n{parts[name](benchmark)}\n", flush=True)


if __name__ == "__main__":
    main()
