"""``words search``"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from data_prep.errors import InputError
from data_prep.runtime.jobs import JobOptions
from data_prep.runtime.workers import available_cores
from nmt_curriculum.words.cli import require_extra
from nmt_curriculum.words.options import CorpusOptions, FeatureOptions, SearchOptions, TaskOptions, VectorOptions


@dataclass(frozen=True)
class Options:
    out: Annotated[Path, "directory for the trials, the weights and the report"]
    corpus: Annotated[Path | None, "text with a paragraph on each line, or JSONL"] = None
    example: Annotated[bool, "make a small corpus, lexicons and four tasks in OUT/example, and use those"] = False
    tasks: TaskOptions = field(default_factory=TaskOptions)
    search: SearchOptions = field(default_factory=SearchOptions)
    features: FeatureOptions = field(default_factory=FeatureOptions)
    text: CorpusOptions = field(default_factory=CorpusOptions)
    vectors: VectorOptions = field(default_factory=VectorOptions)
    jobs: JobOptions = field(default_factory=JobOptions)


def _with_example(options: Options) -> Options:
    from nmt_curriculum.words.example import write_example

    corpus, features, tasks = write_example(options.out / "example")
    return replace(
        options,
        corpus=corpus,
        tasks=replace(tasks, own_task=options.tasks.own_task, network=options.tasks.network),
        features=replace(features, probabilities=options.features.probabilities),
        text=replace(options.text, cache_dir=options.out / "example" / "cache"),
    )


def run(options: Options) -> None:
    named = options.tasks
    has_data = bool(named.sentiment or named.ner or named.pos or named.parsing)
    if options.example:
        if (
            options.corpus
            or has_data
            or options.features != FeatureOptions(probabilities=options.features.probabilities)
        ):
            raise InputError("--example makes its own corpus, lexicons and task files. Leave it out to use yours.")
        options = _with_example(options)
    elif not has_data and not named.own_task:
        raise InputError("Name a task with --sentiment, --ner, --pos, --parsing or --own-task, or try --example.")
    if options.corpus is None:
        raise InputError("Name the text with --corpus, or try --example.")
    require_extra()
    from nmt_curriculum.words.corpus import load_corpus
    from nmt_curriculum.words.features import FEATURES, check_lexicons, compute_features
    from nmt_curriculum.words.search import search
    from nmt_curriculum.words.study.report import score_table, verdict
    from nmt_curriculum.words.tasks.loading import load_tasks

    encoding, workers = options.text.encoding, options.jobs.workers or available_cores()
    tasks = load_tasks(options.tasks, options.text)
    check_lexicons(options.features)
    corpus = load_corpus(options.corpus, options.text, workers)
    names = [name for group in options.search.groups for name in FEATURES[group]]
    features = compute_features(corpus, options.features, names, encoding, workers)
    results = search(features, tasks, options.out, options.search, options.vectors, options.jobs)
    for mode in results.test:
        print(score_table(results, mode), verdict(results, mode), sep="\n\n", end="\n\n")
    print(f"Report: {options.out / 'report.html'}\nWeights: {options.out / 'weights'}")
