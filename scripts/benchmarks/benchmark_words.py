"""The measurements of docs/words.md. Needs the ``words`` extra, spaCy's en_core_web_sm, and Linux for memory figures.

    python scripts/benchmarks/benchmark_words.py table control planted overhead --data DATA --out DIR --wordnet FILE

DATA holds wikipedia/, sst2/, ner/, ud-ewt/ and lexicons/. All parts share the cache in DIR, and ``table`` resumes.
"""

import argparse
import logging
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

from data_prep.runtime.atomic import atomic_path
from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.reports.spread import Spread
from nmt_curriculum.reports.table import Table
from nmt_curriculum.words.corpus import load_corpus, read_paragraphs
from nmt_curriculum.words.features import Features, compute_features
from nmt_curriculum.words.options import (
    GROUPS,
    CorpusOptions,
    FeatureOptions,
    NetworkOptions,
    SearchOptions,
    TaskOptions,
    VectorOptions,
)
from nmt_curriculum.words.orders import Order
from nmt_curriculum.words.search import search
from nmt_curriculum.words.study.proposals import WeightSearch
from nmt_curriculum.words.study.report import margins, score_table, verdict
from nmt_curriculum.words.tasks.loading import Task, identity, load_tasks
from nmt_curriculum.words.vectors import OrderedText, new_model, train_vectors

WIKIPEDIA = "wikipedia/enwiki-2015-10M.jsonl.xz"
CORPUS_WORDS = 2_600_000  # between spaces, which spaCy splits into just over 3 million tokens
VECTORS = VectorOptions(alpha=0.15)  # the best on dev of 0.05, 0.15 and 0.3 for a shuffle of this small corpus
NETWORK = NetworkOptions(max_sentences=2000)
ONE_WORKER = JobOptions(workers=1)


class Watched:
    """A task that notes the process's resident megabytes whenever it is called."""

    def __init__(self, task: Task) -> None:
        self.task, self.fingerprint = task, identity(task)
        self.megabytes: list[float] = []

    def __call__(self, vectors: KeyedVectors, split: str, seed: int, tune: bool) -> float:
        self.megabytes.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6)
        return self.task(vectors, split, seed, tune)

    def memory(self) -> str:
        quarters = [f"{np.median(part):.0f}" for part in np.array_split(self.megabytes, 4) if len(part)]
        return f"Median resident MB in each quarter of {len(self.megabytes)} calls of one task: {', '.join(quarters)}"


def wikipedia_features(arguments: argparse.Namespace) -> Features:
    path, lexicons = arguments.out / "corpus.txt", arguments.data / "lexicons"
    if not path.exists():
        with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8") as file:
            words = 0
            for paragraph in read_paragraphs(arguments.data / WIKIPEDIA):
                print(paragraph, file=file)
                if (words := words + len(paragraph.split())) >= CORPUS_WORDS:
                    break
    options = FeatureOptions(
        aoa=lexicons / "aoa-kuperman-51715.tsv.xz",
        concreteness=lexicons / "concreteness-brysbaert.tsv.xz",
        imageability=lexicons / "mrc.csv.xz",
        titles=lexicons / "wikipedia-titles-partial.txt.xz",
        wordnet=arguments.wordnet,
    )
    features = compute_features(load_corpus(path, CorpusOptions(arguments.out / "cache")), options)
    print(
        f"{features.corpus.offsets[-1]:,} tokens, {len(features.corpus):,} paragraphs, {len(features.files)} features"
    )
    return features


def task_options(data: Path) -> TaskOptions:
    splits = ("train", "dev", "test")
    trees = tuple(data / f"ud-ewt/en_ewt-ud-{split}.conllu.xz" for split in splits)
    sentiment = tuple(data / f"sst2/{split}.tsv.xz" for split in splits)
    return TaskOptions(sentiment, (data / "ner/wikigold.conll.xz",), trees, trees, network=NETWORK)


def table(arguments: argparse.Namespace) -> None:
    """The paper's table, frozen and tuned."""
    tasks = load_tasks(task_options(arguments.data))
    tasks["sentiment"] = watched = Watched(tasks["sentiment"])
    options = SearchOptions(trials=arguments.trials, seeds=tuple(arguments.seeds), tune_vectors=True)
    results = search(wikipedia_features(arguments), tasks, arguments.out / "search", options, VECTORS, ONE_WORKER)
    for mode in results.test:
        rows = [[m.task, m.group, f"{m.difference:+.2f}", f"{m.p:.3f}"] for m in margins(results, mode)]
        gains = Table(["task", "group", "less the best shuffle", "corrected p"], rows)
        print(score_table(results, mode), gains, verdict(results, mode), sep="\n\n", end="\n\n")
    print(watched.memory())


def control(arguments: argparse.Namespace) -> None:
    """Test scores with random frozen vectors, and with those of five passes over all of the Wikipedia text."""
    corpus = load_corpus(arguments.data / WIKIPEDIA, CorpusOptions(arguments.out / "cache", spacy_model="en"))
    print(f"{corpus.offsets[-1]:,} tokens")
    tasks = load_tasks(task_options(arguments.data))

    def row(name: str, by_seed: list[KeyedVectors]) -> list[str]:
        runs = list(zip(by_seed, arguments.seeds, strict=True))
        spreads = [Spread.of(task(vectors, "test", seed, False) for vectors, seed in runs) for task in tasks.values()]
        cells = [name, *(f"{spread:.2f}" for spread in spreads)]
        print(*cells, sep=" | ", file=sys.stderr)
        return cells

    # An untrained model has the same words, each with a vector of uniform noise.
    rows = [row("random", [new_model(corpus, VECTORS, seed).wv for seed in arguments.seeds])]
    trained = train_vectors(corpus, np.random.default_rng(0).permutation(len(corpus)), VectorOptions(passes=5))
    rows.append(row("5 passes", [trained] * len(arguments.seeds)))
    print(Table(["frozen vectors", *tasks], rows))


def planted(arguments: argparse.Namespace, seeds: int = 10, limit: int = 100, close: float = 0.95) -> None:
    """Trials until the order's rank correlation with a planted order, which is also the score, passes ``close``."""
    features = wikipedia_features(arguments)

    def trials_needed(names: list[str], seed: int, random_trials: int) -> int:
        def ranks(weights: dict[str, float]) -> np.ndarray:
            return np.argsort(Order("weights", weights).paragraphs(features))

        target = ranks(dict(zip(names, np.random.default_rng(seed).normal(size=len(names)), strict=True)))
        proposals = WeightSearch(names, seed, random_trials)
        for number in range(limit):
            weights = proposals.ask(number)
            if (score := np.corrcoef(ranks(weights), target)[0, 1]) > close:
                return number + 1
            proposals.tell(number, weights, score)
        return limit + 1

    rows = []
    for group in GROUPS:
        tpe, random = (
            np.array([trials_needed(features.group(group), seed, first) for seed in range(seeds)])
            for first in (SearchOptions.random_trials, limit)
        )
        medians = [
            f"{np.median(n):g}" if np.sort(n)[seeds // 2] <= limit else f"> {np.median(n):.0f}" for n in (tpe, random)
        ]
        found = [f"{(n <= limit).sum()} of {seeds}" for n in (tpe, random)]
        rows.append(
            [group, *medians, *found, f"{(tpe < random).sum()} / {(tpe == random).sum()} / {(tpe > random).sum()}"]
        )
    print(Table(["group", "TPE, median", "random, median", "TPE found", "random found", "sooner / tied / later"], rows))


def overhead(arguments: argparse.Namespace) -> None:
    """A whole search's time for each set of vectors, against gensim on text already sorted in memory, plus the task.

    Sentiment is the cheapest task, so it hides the least. The search's share includes its proposals and its report.
    """
    features = wikipedia_features(arguments)
    task = load_tasks(TaskOptions(task_options(arguments.data).sentiment))["sentiment"]
    text = list(OrderedText(features.corpus, np.random.default_rng(0).permutation(len(features.corpus))))

    def clocks() -> np.ndarray:
        return np.array([time.perf_counter(), time.process_time()])

    def bare() -> np.ndarray:
        start = clocks()
        model = new_model(features.corpus, VECTORS, 0)
        model.train(text, total_words=int(features.corpus.offsets[-1]), epochs=1)
        task(model.wv, "dev", 0, False)
        return clocks() - start

    times = [bare(), bare()]
    watched, options = Watched(task), SearchOptions(("simplicity",), trials=3, random_trials=1, seeds=(1,))
    with tempfile.TemporaryDirectory() as out:
        start = clocks()
        search(features, {"sentiment": watched}, out, options, VECTORS, ONE_WORKER)
        ours = (clocks() - start) / len(watched.megabytes)
    theirs = np.median([*times, bare(), bare()], axis=0)
    rows = [
        [clock, f"{a:.2f}", f"{b:.2f}", f"{a / b:.3f}"]
        for clock, a, b in zip(("wall", "CPU"), ours, theirs, strict=True)
    ]
    print(Table(["seconds", "a trial", "gensim and the task", "ratio"], rows), watched.memory(), sep="\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (table, control, planted, overhead)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", choices=parts, nargs="+")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet/index.sense"))
    parser.add_argument("--trials", type=int, default=SearchOptions.trials)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    logging.basicConfig(format="%(message)s")
    logging.getLogger("nmt_curriculum").setLevel(logging.INFO)
    parsed = parser.parse_args()
    for name in parsed.parts:
        parts[name](parsed)
