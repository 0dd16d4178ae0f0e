"""Time `prepare` against SentencePiece followed by fairseq-preprocess, and from 1 to 10 million pairs. Linux only.

    python scripts/benchmarks/benchmark_prepare.py DATA_FOLDER WORK --fairseq-python ENV/bin/python

DATA_FOLDER holds bench/ and parallel/. Each finished measurement is kept in WORK/results.json and is not repeated.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from data_prep.formats.lines import read_lines
from data_prep.runtime.atomic import write_json
from data_prep.vocabulary.subwords import default_size, sample_size

LANGUAGES = ("de", "en")
TEXTS = (
    "bench/crawl/train.{}.gz",
    "bench/captions-60/train.{}.gz",
    "parallel/tatoeba/en-de.{}.xz",
    "parallel/news/newstest2013.{}.xz",
    "parallel/news/newstest2014.{}.xz",
)
STEPS = ("ours", "ours-scores", "fairseq", "large", "train")
COMMAND = (sys.executable, "-m", "nmt_curriculum")

# The peer learns as many subwords from as many sentences as we do, and segments in threads with no further start-up.
SEGMENT = """
import itertools, sys, sentencepiece as spm
train, small, out, size, sentences, threads = sys.argv[1:4] + [int(value) for value in sys.argv[4:]]
first = (itertools.islice(open(f"{train}.{code}", newline="\\n"), sentences // 2) for code in ("de", "en"))
spm.SentencePieceTrainer.train(
    sentence_iterator=itertools.chain(*first), model_prefix=f"{out}/spm", model_type="bpe", vocab_size=size,
    num_threads=threads, minloglevel=2)
model = spm.SentencePieceProcessor(f"{out}/spm.model")
for split, prefix in (("train", train), ("valid", f"{small}/valid"), ("test", f"{small}/test")):
    for language in ("de", "en"):
        with open(f"{prefix}.{language}", newline="\\n") as raw, open(f"{out}/{split}.{language}", "w") as pieces:
            while lines := list(itertools.islice(raw, 10000)):
                rows = model.encode(lines, out_type=str, num_threads=threads)
                pieces.writelines(" ".join(row) + "\\n" for row in rows)
"""


def make_corpus(data: Path, prefix: Path, pairs: int) -> None:
    """Each pair joins two real ones, drawn at random, so hardly any repeats.

    A fifth also gain a made-up name, so that new words keep arriving as they do in a crawl.
    """
    if Path(f"{prefix}.scores").exists():
        return
    rng = np.random.default_rng(pairs)
    pools = [pa.array([line for text in TEXTS for line in read_lines(data / text.format(code))]) for code in LANGUAGES]
    syllables = pa.array([first + second for first in "bdfgklmnprstvz" for second in ("a", "e", "i", "o", "u", "er")])
    with Path(f"{prefix}.de").open("wb") as german, Path(f"{prefix}.en").open("wb") as english:
        for done in range(0, pairs, 250_000):
            count = min(250_000, pairs - done)
            first, second = rng.integers(len(pools[0]), size=(2, count))
            parts = (syllables.take(rng.integers(len(syllables), size=count)) for _ in range(4))
            names = pc.if_else(rng.random(count) < 0.2, pc.binary_join_element_wise(" ", *parts, " ", ""), " ")
            for pool, stream in zip(pools, (german, english), strict=True):
                lines = pc.binary_join_element_wise(pool.take(first), names, pool.take(second), "\n", "")
                stream.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
    scores = pa.array(rng.random(pairs).round(4)).cast(pa.string()).to_pylist()
    Path(f"{prefix}.scores").write_text("\n".join(scores) + "\n")


def memory_of(process: int) -> np.ndarray:
    """Resident bytes of a process and its descendants: all of them, and those that no file backs."""
    total = np.zeros(2)
    with suppress(OSError, KeyError):  # it has just ended
        status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
        total += [1024 * int(status[name].split()[0]) for name in ("VmRSS", "RssAnon")]
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            total += sum(memory_of(int(child)) for child in children.read_text().split())
    return total


def measure(
    commands: Sequence[Sequence[object]], log: Path, until: Callable[[], bool] | None = None
) -> dict[str, float]:
    """Run ``commands`` in turn, to their end or ``until`` something has happened."""
    peak, start, cpu_before = np.zeros(2), time.perf_counter(), sum(os.times()[2:4])
    with log.open("w") as output:
        for command in commands:
            with subprocess.Popen(list(map(str, command)), stdout=output, stderr=output) as process:
                while process.poll() is None and not (until and until()):
                    peak = np.maximum(peak, memory_of(process.pid))
                    time.sleep(0.1)
                process.kill()
            if not (until() if until else process.returncode == 0):
                sys.exit(f"{command[:4]} failed; see {log}")
    seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - cpu_before
    return {"seconds": seconds, "cpu": cpu, "peak_gb": peak[0] / 1e9, "unmapped_gb": peak[1] / 1e9}


def run_step(step: str, arguments: argparse.Namespace) -> dict[str, float]:
    work, pairs = arguments.work, arguments.pairs * (10 if step == "large" else 1)
    out, corpus, log = work / step, work / f"train-{pairs}", work / f"{step}.log"
    shutil.rmtree(out, ignore_errors=True)
    if step == "train":
        train = [
            *COMMAND,
            "train",
            work / "large",
            "--save-dir",
            out,
            "--max-update",
            1000,
            "--arch",
            "transformer_micro",
        ]
        train += ["--max-tokens", 1024, "--save-interval-updates", 1]
        return measure([train], log, until=lambda: any(out.glob("checkpoint*.pt")))
    make_corpus(arguments.data, corpus, pairs)
    flags = ["-s", "de", "-t", "en", "--destdir", out, "--workers", arguments.workers]
    if step == "fairseq":
        out.mkdir()
        size = default_size(pairs)
        segment = [
            arguments.fairseq_python,
            "-c",
            SEGMENT,
            corpus,
            work,
            out,
            size,
            2 * sample_size(size),
            arguments.workers,
        ]
        preprocess = [arguments.fairseq_python, "-m", "fairseq_cli.preprocess", *flags, "--joined-dictionary"]
        preprocess += [f"--{split}pref={out / split}" for split in ("train", "valid", "test")]
        return measure([segment, preprocess], log)
    flags += ["--trainpref", corpus, *(f"--{split}pref={work / split}" for split in ("trusted", "valid", "test"))]
    if step == "ours-scores":
        flags += ["--scores", f"{corpus}.scores", "--higher-is", "noisier"]
    return measure([[*COMMAND, "prepare", *flags]], log)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--fairseq-python", default=sys.executable, help="a Python with fairseq and sentencepiece")
    parser.add_argument("--pairs", type=int, default=1_000_000, help="the large corpus has ten times as many")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS, help="train needs large")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(arguments.workers)
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in (f"{split}.{code}" for split in ("trusted", "valid", "test") for code in LANGUAGES):
        lines = read_lines(arguments.data / "bench/crawl" / f"{name}.gz")
        (arguments.work / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    saved = arguments.work / "results.json"
    everything = json.loads(saved.read_text()) if saved.exists() else {}
    results = everything.setdefault(f"{arguments.pairs} pairs, {arguments.workers} workers", {})
    for step in arguments.steps:
        if step not in results:
            results[step] = run_step(step, arguments)
            write_json(saved, everything)
        row = "{step:<12}{seconds:7.1f} s{cpu:7.1f} s of CPU{peak_gb:6.2f} GB at the peak{unmapped_gb:6.2f} GB unmapped"
        print(row.format(step=step, **results[step]), flush=True)
    for slow, fast in (("fairseq", "ours"), ("fairseq", "ours-scores"), ("large", "ours")):
        if slow in results and fast in results:
            print(f"{slow} takes {results[slow]['seconds'] / results[fast]['seconds']:.2f} times as long as {fast}")


if __name__ == "__main__":
    main()
