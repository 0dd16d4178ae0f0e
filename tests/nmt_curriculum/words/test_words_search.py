import gc
import json
import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import pytest
from gensim.models import KeyedVectors

from data_prep.errors import InputError
from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.cli.main import main
from nmt_curriculum.words.features import compute_features
from nmt_curriculum.words.options import SearchOptions, VectorOptions
from nmt_curriculum.words.orders import Order, SavedWeights
from nmt_curriculum.words.search import search
from nmt_curriculum.words.study import trial
from nmt_curriculum.words.study.proposals import WeightSearch
from nmt_curriculum.words.study.report import margins, verdict
from nmt_curriculum.words.study.results import BEST_SHUFFLE, MEDIAN_SHUFFLE, Results
from nmt_curriculum.words.vectors import train_vectors

OPTIONS = SearchOptions(groups=("diversity",), trials=3, random_trials=2, seeds=(1,))
VECTORS = VectorOptions(dimensions=4, window=1, negative=1)


def checksum(vectors, split, seed, tune):
    """Tells every set of vectors apart, and ranks them on test in the reverse of their order on dev."""
    return (zlib.crc32(vectors.vectors.tobytes()) / 2**32 + tune) * (1 if split == "dev" else -1)


@pytest.fixture
def run(example, tmp_path):
    def run(out="out", task=checksum, features=example[0], workers=1, **changes):
        tasks = task if isinstance(task, dict) else {"own": task}
        return search(features, tasks, tmp_path / out, replace(OPTIONS, **changes), VECTORS, JobOptions(workers))

    return run


def test_orders_are_chosen_on_dev_and_the_saved_weights_repeat_the_score(run, example, tmp_path):
    results = run(seeds=(0,), tune_vectors=True)  # with the search's own seed, a test score is minus the dev score
    rows = {row: -scores[0] for row, scores in results.test["frozen"]["own"].items()}
    shuffles, searched = ([t.dev for t in results.trials if t.group == group] for group in ("shuffles", "diversity"))
    assert len(set(shuffles)) == len(set(searched)) == 3
    assert [rows[BEST_SHUFFLE], rows[MEDIAN_SHUFFLE]] == [max(shuffles), np.median(shuffles)]
    assert rows["diversity"] == max(searched)
    assert len(set(rows.values())) == 6
    assert results.test["tuned"]["own"]["diversity"] == [pytest.approx(-max(searched) - 1)]
    order = Order("weights", SavedWeights.load(tmp_path / "out/weights/own.json").weights).paragraphs(example[0])
    assert checksum(train_vectors(example[0].corpus, order, VECTORS, 0), "dev", 0, False) == max(searched)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert all(example[0].corpus.text(order[end])[:100] in page for end in (0, -1))


def test_a_stopped_search_resumes_to_the_same_result_without_repeating_work(run):
    calls = []

    def task(*arguments):
        calls.append(arguments[1])
        if len(calls) == 5:
            raise KeyboardInterrupt
        return checksum(*arguments)

    with pytest.raises(KeyboardInterrupt):
        run(task=task)
    assert run(task=task) == run("unbroken")
    assert calls == ["dev"] * 7 + ["test"] * 6


def test_finished_work_is_kept_extended_or_refused(run, tmp_path, caplog):
    def files():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("[!.]*.*")}

    caplog.set_level("INFO")
    first, before = run(), files()
    assert run() == first
    assert "is finished" in caplog.text
    with pytest.raises(InputError, match="search_seed was 0 and is now 5"):
        run(search_seed=5)
    with pytest.raises(InputError, match=r"--trials 3 .* --trials 2 .* asks for less"):
        run(trials=2)
    assert files() == before
    assert run(trials=4, tune_vectors=True) == run("whole", trials=4, tune_vectors=True)


def test_failed_trials_are_recorded_and_harm_no_other_task(run):
    def flaky(vectors, *rest):
        score = checksum(vectors, *rest)
        vectors.vectors[:] = 0
        calls.append(score)
        return float("nan") if len(calls) == 2 else score

    calls = []
    results = run(task={"flaky": flaky, "own": checksum})
    assert [(t.task, t.number, t.error) for t in results.trials if t.dev is None] == [
        ("flaky", 0, "FloatingPointError: the score is nan")
    ]
    assert [t for t in results.trials if t.task == "own"] == run("alone").trials


def test_a_task_that_always_fails_ends_the_search_with_its_error(run):
    with pytest.raises(InputError, match="failed on its first 3 trials: ZeroDivisionError"):
        run(task=lambda *_: 1 / 0)


def test_a_repeated_order_is_recorded_and_not_trained_again(run, example, monkeypatch):
    orders = []
    monkeypatch.setattr(trial, "train_vectors", lambda *args: orders.append(args[1].tobytes()) or train_vectors(*args))
    results = run(features=compute_features(example[0].corpus, names=["types"]), trials=4)
    repeats = sum(t.repeat for t in results.trials)
    assert repeats >= 2  # one feature allows two orders
    assert len(set(orders[: 8 - repeats])) == 8 - repeats == len(orders) - 6


def test_no_trial_keeps_its_vectors_alive(run):
    def alive(*_):
        return sum(type(thing) is KeyedVectors for thing in gc.get_objects())

    gc.freeze()  # hides the libraries' objects from the count, which would otherwise be slow
    try:
        assert len({t.dev for t in run(task=alive).trials}) == 1
    finally:
        gc.unfreeze()


def test_parallel_workers_give_the_scores_of_one(run):
    def task(vectors, *_):
        return float(vectors.vectors.sum())

    assert run("two", task, workers=2, random_trials=3) == run("one", task, random_trials=3)


def test_the_search_finds_a_planted_order_sooner_than_random_search(example):
    features = example[0]
    names = ["age_of_acquisition", "concreteness", "conventionalisation", "syllables", "synset_frequency"]

    def trials_needed(seed, random_trials, limit=100):
        def ranks(weights):
            return np.argsort(Order("weights", weights).paragraphs(features))

        planted = ranks(dict(zip(names, np.random.default_rng(seed).normal(size=5), strict=True)))
        proposals = WeightSearch(names, seed, random_trials)
        for number in range(limit):
            weights = proposals.ask(number)
            if (score := np.corrcoef(ranks(weights), planted)[0, 1]) > 0.95:
                return number + 1
            proposals.tell(number, weights, score)
        return limit

    searched, random = ([trials_needed(seed, first) for seed in range(6)] for first in (5, 100))
    assert sum(searched) < 0.6 * sum(random)


def test_a_margin_within_the_seeds_spread_is_reported_as_none():
    results = Results(["pos"], ["diversity", "simplicity"], [1, 2, 3], 9, 99, {})
    rows = {BEST_SHUFFLE: [90, 91, 92], "diversity": [91, 93, 95], "simplicity": [90, 91, 92]}
    results.test = {"frozen": {"pos": rows}}
    # The differences 1, 2, 3 have t = sqrt(12) at 2 degrees of freedom, and two comparisons double the p.
    assert [margin.p for margin in margins(results, "frozen")] == pytest.approx([2 * (1 - (12 / 14) ** 0.5), 1])
    assert "no searched order differs" in verdict(results, "frozen")
    rows["diversity"] = [92, 93.1, 94.2]
    assert "diversity on pos (+2.10)" in verdict(results, "frozen")


def test_the_example_searches_and_its_weights_train_vectors(tmp_path, write, capsys):
    own = write("mine.py", "def size(vectors, split, seed, tune):\n    return abs(vectors.vectors).sum()\n")
    small = ["--spacy-model", "en", "--dimensions", "8", "--window", "1", "--negative", "1"]
    flags = [
        "--trials",
        "1",
        "--seeds",
        "1",
        "--groups",
        "diversity",
        "--epochs",
        "1",
        "--max-sentences",
        "10",
        "--hidden-size",
        "4",
        "--workers",
        "1",
    ]
    assert (
        main(["words", "search", "--example", "--out", str(tmp_path), "--own-task", f"{own}:size", *small, *flags]) == 0
    )
    assert capsys.readouterr().out.split("\n")[0].split()[3:] == ["sentiment", "ner", "pos", "parsing", "size"]
    assert all(t["error"] is None for t in json.loads((tmp_path / "results.json").read_bytes())["trials"])

    out = tmp_path / "vectors.txt"
    paths = {"corpus": "example/corpus.txt", "cache-dir": "example/cache", "weights": "weights/pos.json", "out": out}
    train = ["words", "train", *small, *(f"--{flag}={tmp_path / path}" for flag, path in paths.items())]
    assert main(train) == 0
    assert KeyedVectors.load_word2vec_format(str(out))["the"].shape == (8,)
    written = out.stat().st_mtime_ns
    assert [main(train), main([*train, "--seed", "2"])] == [0, 2]
    assert "seed was 1 and is now 2" in capsys.readouterr().err
    assert out.stat().st_mtime_ns == written
    write("weights/pos.json", '{"weights": {"concreteness": 1}}')
    assert main(train) == 2
    assert "needs --concreteness" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--corpus c.txt", "Name a task"),
        ("--example --corpus c.txt", "makes its own"),
        ("--example --groups diverse", "diversity"),
        ("--example --trials 0", "at least 1"),
        ("--corpus c.txt --own-task math:nothing", "no function or class nothing"),
        ("--corpus c.txt --own-task math:sqrt", "vectors, split, seed, tune"),
    ],
)
def test_a_mistake_exits_with_one_message(tmp_path, capsys, flags, message):
    assert main(["words", "search", "--out", str(tmp_path), *flags.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_commands_import_no_heavy_library():
    code = "import sys, nmt_curriculum.words.cli.search, nmt_curriculum.words.cli.train; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "gensim", "spacy", "optuna", "sklearn", "scipy"} & set(modules)
