"""Fine-tunes t5-small on `medical`, English to German. Needs the transformers extra.

    python scripts/benchmarks/benchmark_pretrained.py BENCH WORK quality [--updates 200]
    python scripts/benchmarks/benchmark_pretrained.py BENCH WORK speed

quality  chrF of the untouched model, and after uniform and dqn. Finished runs are kept in WORK.
speed    target tokens a CPU second against Seq2SeqTrainer, on the same pairs, in float32. Use one thread.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import transformers

from data_prep.corpus import Corpus
from data_prep.runtime.atomic import write_json
from nmt_curriculum.batches import Batch
from nmt_curriculum.cli.main import main
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.evaluation import score
from nmt_curriculum.options import SearchOptions, Setup, TrainOptions
from nmt_curriculum.reports.table import Table
from nmt_curriculum.runs.rundir import read_summary
from nmt_curriculum.training import train

MODEL, PREFIX = "google-t5/t5-small", "translate English to German: "
PAIRS, BATCH = 256, 16


def prepared(bench: Path, work: Path) -> Path:
    flags = [f"--{split}pref={bench / 'medical' / split}" for split in ("train", "trusted", "valid", "test")]
    if main(["prepare", "-s", "en", "-t", "de", *flags, f"--destdir={work / 'data'}"]):
        raise SystemExit(1)
    return work / "data"


def _untouched(data: Path, setup: Setup) -> dict[str, float]:
    env = CurriculumEnv(data, setup=setup)
    env.restart(1)
    test = env.corpus.split("test")
    found = env.learner.translate(Batch.gather(test, range(len(test))).source, SearchOptions())
    lines = [env.corpus.codec.decode(best.tokens, "target") for best, *_ in found]
    return {f"test_{name}": value for name, value in score(lines, env.corpus.raw("test", "target"), "de").items()}


def quality(data: Path, work: Path, updates: int) -> Table:
    setup = Setup.of(finetune_from_model=Path(MODEL), max_update=updates, log_format="none")
    if not (before := work / "untouched.json").exists():
        write_json(before, _untouched(data, setup))
    results = {"untouched": json.loads(before.read_bytes())}
    for policy in ("uniform", "dqn"):
        run = work / f"{policy}-{updates}"
        results[policy] = read_summary(run) or train(TrainOptions(data, run, policy, setup=setup))
    rows = [[name, f"{own['test_chrf']:.2f}", f"{own['test_bleu']:.2f}"] for name, own in results.items()]
    return Table(["model", "test chrF", "test BLEU"], rows)


def _trainer_rate(pairs: list[tuple[str, str]], work: Path) -> float:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    rows = [dict(tokenizer(PREFIX + source, text_target=target)) for source, target in pairs]
    arguments = transformers.Seq2SeqTrainingArguments(
        str(work / "trainer"),
        per_device_train_batch_size=BATCH,
        num_train_epochs=1,
        train_sampling_strategy="group_by_length",
        save_strategy="no",
        use_cpu=True,
        disable_tqdm=True,
    )
    trainer = transformers.Seq2SeqTrainer(model, arguments, transformers.DataCollatorForSeq2Seq(tokenizer, model), rows)
    start = time.process_time()
    trainer.train()
    return sum(len(row["labels"]) for row in rows) / (time.process_time() - start)


def speed(data: Path, work: Path, _: int) -> Table:
    """Both sides make about as many updates."""
    corpus = Corpus.open(data)
    ranks = np.random.default_rng(0).choice(corpus.scored, PAIRS, replace=False)
    flags = {"finetune_from_model": Path(MODEL), "cpu": True, "fp32": True}
    pairs = Batch.gather(CurriculumEnv(data, **flags).corpus.split("train"), corpus.order[ranks])
    env = CurriculumEnv(data, max_tokens=len(pairs.target.tokens) * BATCH // PAIRS, **flags)
    env.restart(1)
    groups, start = env.learner.cut(pairs.source.sizes, pairs.target.sizes), time.process_time()
    for group in groups:
        env.learner.update([Batch.gather(pairs, group)])
    ours, theirs = len(pairs.target.tokens) / (time.process_time() - start), _trainer_rate(corpus.text(ranks), work)
    rows = [["ours", len(groups), f"{ours:.0f}"], ["Seq2SeqTrainer", PAIRS // BATCH, f"{theirs:.0f}"]]
    return Table(["trainer", "updates", "target tokens/s"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bench", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("part", choices=("quality", "speed"))
    parser.add_argument("--updates", type=int, default=200)
    given = parser.parse_args()
    print(
        {"quality": quality, "speed": speed}[given.part](prepared(given.bench, given.work), given.work, given.updates)
    )
