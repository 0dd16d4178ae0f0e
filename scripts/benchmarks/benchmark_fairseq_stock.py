"""fairseq's side of the benchmark: its own commands, from raw text to BLEU.

Run as a script, this is fairseq-train with one repair. fairseq's parser takes --bf16 to mean a TPU, although its
trainer does well with bfloat16 on a CPU.
"""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.formats.lines import read_lines

TARGET = "en"
VOCABULARY, MAX_TOKENS, MAX_LENGTH = 2000, 1024, 250
ENVIRONMENT = {
    "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1",
    # Padded batches come in more shapes than the caches of bfloat16 kernels hold by default.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "65536",
    "LRU_CACHE_CAPACITY": "65536",
}
MODELS = {
    "transformer_micro": "--arch transformer --encoder-embed-dim 128 --encoder-ffn-embed-dim 256 --encoder-layers 2 "
    "--decoder-layers 1 --encoder-attention-heads 4 --decoder-attention-heads 4 --encoder-normalize-before "
    "--decoder-normalize-before",
    "transformer_iwslt_de_en": "--arch transformer_iwslt_de_en",
}
TRAINING = (
    f"--cpu --share-all-embeddings --max-tokens {MAX_TOKENS} --required-batch-size-multiple 1 --num-workers 0 "
    "--criterion label_smoothed_cross_entropy --label-smoothing 0.1 --optimizer adam --adam-betas (0.9,0.98)"
)


@dataclass(frozen=True)
class Recipe:
    """Written ``SCHEDULER,RATE,WARM-UP,PRECISION``, with the warm-up as a share of the run."""

    scheduler: str
    rate: float
    warmup: float
    precision: str

    @classmethod
    def parse(cls, text: str) -> "Recipe":
        scheduler, rate, warmup, precision = text.split(",")
        return cls(scheduler, float(rate), float(warmup), precision)

    def flags(self, updates: int) -> list[str]:
        words = f"--lr-scheduler {self.scheduler} --lr {self.rate} --warmup-updates {math.ceil(self.warmup * updates)}"
        words += f" --total-num-update {updates}" * (self.scheduler == "polynomial_decay")
        return (words + {"fp32": "", "bf16": " --bf16"}[self.precision]).split()


def clocks() -> np.ndarray:
    """Wall seconds, and the CPU seconds of this process and its finished children."""
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def since(start: np.ndarray) -> dict[str, float]:
    return dict(zip(("wall", "cpu"), (clocks() - start).tolist(), strict=True))


def timed(words: Sequence[object], log: Path, environment: dict[str, str] | None = None) -> dict[str, float]:
    """Run this Python with ``words``, and return its wall and CPU time."""
    log.parent.mkdir(parents=True, exist_ok=True)
    start = clocks()
    with log.open("wb") as file:
        command = [sys.executable, *map(str, words)]
        if subprocess.run(command, stdout=file, stderr=file, env={**os.environ, **(environment or {})}).returncode:
            sys.exit(f"A command failed: see {log}")
    return since(start)


def source_language(folder: Path) -> str:
    return next(language for path in folder.glob("valid.*") if (language := path.name.split(".")[1]) != TARGET)


def text(prefix: Path, language: str) -> list[str]:
    return list(read_lines(next(prefix.parent.glob(f"{prefix.name}.{language}*"))))


def preprocess(train: Sequence[Path], valid: Path, out: Path, threads: int) -> dict[str, float]:
    """As in fairseq's recipes: learn subwords, encode, drop empty and over-long pairs, and binarise."""
    import sentencepiece

    start, languages = clocks(), (source_language(valid.parent), TARGET)
    out.mkdir(parents=True, exist_ok=True)
    splits = {
        name: [[line for prefix in prefixes for line in text(prefix, side)] for side in languages]
        for name, prefixes in (("train", train), ("valid", [valid]))
    }
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(line for side in splits["train"] for line in side),
        model_prefix=out / "subwords",
        model_type="bpe",
        vocab_size=VOCABULARY,
        hard_vocab_limit=False,
        num_threads=threads,
        minloglevel=2,
    )
    model = sentencepiece.SentencePieceProcessor(str(out / "subwords.model"))
    for name, sides in splits.items():
        pairs = zip(*(model.encode(side, out_type=str, num_threads=threads) for side in sides), strict=True)
        kept = [pair for pair in pairs if name == "valid" or all(0 < len(side) <= MAX_LENGTH for side in pair)]
        for language, side in zip(languages, zip(*kept, strict=True), strict=True):
            (out / f"{name}.{language}").write_text("".join(" ".join(line) + "\n" for line in side), encoding="utf-8")
    for stale in out.glob("bin/dict.*"):
        stale.unlink()
    words = [
        "-m",
        "fairseq_cli.preprocess",
        "-s",
        languages[0],
        "-t",
        TARGET,
        "--joined-dictionary",
        "--workers",
        threads,
    ]
    words += ["--trainpref", out / "train", "--validpref", out / "valid", "--destdir", out / "bin"]
    timed([*words, "--nwordssrc", VOCABULARY], out / "preprocess.log")
    return since(start)


def train(data: Path, out: Path, recipe: Recipe, updates: int, seed: int) -> dict[str, float]:
    """It validates and saves only once, at the end."""
    (out / "checkpoint_last.pt").unlink(missing_ok=True)
    words = [__file__, data, *MODELS["transformer_micro"].split(), *TRAINING.split(), *recipe.flags(updates)]
    words += ["--max-update", updates, "--seed", seed, "--save-dir", out, "--log-format", "json"]
    words += ["--validate-interval", updates, "--save-interval", updates, "--no-epoch-checkpoints"]
    times = timed(words, out / "train.log", ENVIRONMENT)
    last = [line for line in read_lines(out / "train.log") if '"valid_nll_loss"' in line][-1]
    return {**times, "valid_nll": float(json.loads(last[last.index("{") :])["valid_nll_loss"]) * math.log(2)}


def bleu(data: Path, run: Path, valid: Path, beam: int) -> float:
    """Of fairseq-generate's output on the validation set, against the raw references."""
    from nmt_curriculum.evaluation import score

    words = ["-m", "fairseq_cli.generate", data, "--path", run / "checkpoint_last.pt", "--gen-subset", "valid", "--cpu"]
    words += ["--beam", beam, "--remove-bpe", "sentencepiece", "--results-path", run, "--num-workers", 0]
    timed(words, run / "generate.log", ENVIRONMENT)
    rows = [line[2:].split("\t") for line in read_lines(run / "generate-valid.txt") if line.startswith("D-")]
    return score([row[2] for row in sorted(rows, key=lambda row: int(row[0]))], text(valid, TARGET), TARGET)["bleu"]


def configuration(words: Sequence[str]) -> Any:
    from fairseq import options
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf

    arguments = options.parse_args_and_arch(options.get_training_parser(), list(words))
    arguments.tpu = False
    return convert_namespace_to_omegaconf(arguments)


if __name__ == "__main__":
    from fairseq_cli.train import main

    main(configuration(sys.argv[1:]))
