"""Tokens a second in training and sentences a second in decoding. Each side has a process of its own."""

import logging
import os
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import benchmark_fairseq_stock as stock
import numpy as np

from data_prep.corpus import Corpus
from nmt_curriculum.batches import Batch, Sentences
from nmt_curriculum.options import HardwareOptions, Setup
from nmt_curriculum.options.search import SearchOptions
from nmt_curriculum.reports.table import Table

PRECISIONS = ("fp32", "bf16")
# Every turn repeats the same batches, so neither side pays for compiling its bfloat16 kernels.
UPDATES_A_TURN = {"transformer_micro": 25, "transformer_iwslt_de_en": 3}
FAIRSEQ_DECODERS = (("fp32", 1024), ("fp32", 4096), ("bf16", 4096))  # precision, and source tokens a batch

Turn = Callable[[], dict[str, Any]]
Contestant = tuple[Any, ...]  # a function that makes a turn, and its arguments


def _timing(work: Callable[[], Any], count: float, judge: Callable[[Any], dict[str, float]] = lambda _: {}) -> Turn:
    def turn() -> dict[str, Any]:
        start = time.perf_counter()
        result = work()
        return {"rate": count / (time.perf_counter() - start), **judge(result)}

    return turn


def fairseq_training(data: Path, arch: str, precision: str) -> Turn:
    """Its batches are collated beforehand, as a loader with a core to itself would."""
    from fairseq import tasks
    from fairseq.trainer import Trainer

    recipe = stock.Recipe("fixed", 1e-4, 0, precision)
    cfg = stock.configuration([str(data), *stock.MODELS[arch].split(), *stock.TRAINING.split(), *recipe.flags(1)])
    task = tasks.setup_task(cfg.task)
    trainer = Trainer(cfg, task, task.build_model(cfg.model), task.build_criterion(cfg.criterion))
    batches, pairs = trainer.get_train_iterator(1).frozen_batches, task.dataset("train")
    # Its batches go by length, so take them evenly from short to long.
    places = (np.arange(UPDATES_A_TURN[arch]) + 0.5) / UPDATES_A_TURN[arch] * len(batches)
    samples = [pairs.collater([pairs[index] for index in batches[int(place)]]) for place in places]
    return _timing(lambda: [trainer.train_step([one]) for one in samples], sum(one["ntokens"] for one in samples))


@cache
def _our_learner(data: Path, arch: str, precision: str) -> tuple[Any, list[Batch]]:
    from nmt_curriculum.learners.registry import make_learner, resolve

    corpus, flags = Corpus.open(data), {"optimizer": "adam", "lr": 1e-4, "lr_scheduler": "fixed", precision: True}
    setup = Setup.of(arch=arch, share_all_embeddings=True, max_tokens=stock.MAX_TOKENS, cpu=True, **flags)
    learner = make_learner(resolve(setup, corpus), corpus.codec)
    learner.reset(1)
    pairs = Batch.gather(corpus.split("train"), np.random.default_rng(1).permutation(corpus.order)[:10_000])
    groups = learner.cut(pairs.source.sizes, pairs.target.sizes)[: UPDATES_A_TURN[arch]]
    return learner, [Batch.gather(pairs, group) for group in groups]


def our_training(data: Path, arch: str, precision: str) -> Turn:
    learner, batches = _our_learner(data, arch, precision)
    return _timing(lambda: [learner.update([one]) for one in batches], sum(len(one.target.tokens) for one in batches))


def products_alone(data: Path, arch: str, precision: str) -> Turn:
    """The limit: each weight matrix's three products, forward and backward, on tokens without padding."""
    import torch

    learner, batches = _our_learner(data, arch, precision)
    sources, targets = (np.mean([len(getattr(one, side).tokens) for one in batches]) for side in ("source", "target"))
    operands = []
    for name, weight in learner.model.named_parameters():
        if weight.dim() == 2:
            # Kernels like round numbers of rows. Rounding down while crediting every token errs towards a high limit.
            rows = int(sources if name.startswith("encoder") or "cross_kv" in name else targets) // 32 * 32
            operands.append((weight.detach(), *(torch.randn(rows, size).to(weight) for size in weight.shape)))

    def work() -> None:
        for weight, gradient, inputs in operands * len(batches):
            torch.mm(inputs, weight.T), torch.mm(gradient, weight), torch.mm(gradient.T, inputs)

    return _timing(work, targets * len(batches))


def _decoding(corpus: Corpus, work: Callable[[], list[Any]]) -> Turn:
    from nmt_curriculum.evaluation import bleu_metric, split_text

    references = split_text(corpus, "valid", "target", None)

    def judge(outputs: list[Any]) -> dict[str, float]:
        lines = [corpus.codec.decode(tokens, "target") for tokens in outputs]
        return {"bleu": bleu_metric(corpus.target_lang).corpus_score(lines, [references]).score}

    return _timing(work, len(references), judge)


def fairseq_decoding(data: Path, checkpoint: Path, precision: str, max_tokens: int) -> Turn:
    """The steps of fairseq-generate, less its loading, collating and printing."""
    from fairseq.checkpoint_utils import load_model_ensemble_and_task

    from nmt_curriculum.hardware.device import DTYPES

    (model,), cfg, task = load_model_ensemble_and_task([str(checkpoint)], {"data": str(data), "beam": 5})
    model.to(DTYPES[precision]).prepare_for_inference_(cfg)
    task.load_dataset("valid")
    samples = list(task.get_batch_iterator(task.dataset("valid"), max_tokens).next_epoch_itr(shuffle=False))
    generator = task.build_generator([model], cfg.generation)

    def work() -> list[Any]:
        found = {}
        for sample in samples:
            found.update(zip(sample["id"].tolist(), task.inference_step(generator, [model], sample), strict=True))
        return [found[number][0]["tokens"].numpy() for number in range(len(found))]

    return _decoding(Corpus.open(data), work)


def our_decoding(data: Path, checkpoint: Path, precision: str) -> Turn:
    from nmt_curriculum.evaluation import split_sources
    from nmt_curriculum.translation import Translator

    corpus = Corpus.open(data)
    learner = Translator(checkpoint, HardwareOptions(cpu=True, **{precision: True})).learner
    sources = Sentences.of(split_sources(corpus, "valid"))
    return _decoding(corpus, lambda: [best.tokens for best, *_ in learner.translate(sources, SearchOptions())])


@cache
def _prepared(make: Callable[..., Turn], *arguments: Any) -> Turn:
    return make(*arguments)


def _take_turn(*contestant: Any) -> dict[str, Any]:
    return _prepared(*contestant)()


def _start_fairseq() -> None:
    os.environ.update(stock.ENVIRONMENT)
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)


def alternate(contestants: dict[str, Contestant], rounds: int) -> dict[str, list[dict[str, Any]]]:
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in contestants}
    with ExitStack() as stack:
        theirs, ours = (
            stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"), start)) for start in (_start_fairseq, None)
        )
        for _ in range(rounds):
            for name, contestant in contestants.items():
                side = theirs if name.startswith("fairseq") else ours
                results[name].append(side.submit(_take_turn, *contestant).result())
    return results


def measure_training(data: Path, rounds: int, arch: str) -> dict[str, list[float]]:
    makers = {"fairseq": fairseq_training, "ours": our_training, "products": products_alone}
    contestants = {f"{name} {p}": (make, data, arch, p) for p in PRECISIONS for name, make in makers.items()}
    return {name: [turn["rate"] for turn in warm] for name, (_, *warm) in alternate(contestants, rounds + 1).items()}


def training_table(results: dict[str, dict[str, list[float]]]) -> Table:
    rows = []
    for arch, turns in results.items():
        sides = ("fairseq", "ours", "products")
        rates = {p: [median(turns[f"{name} {p}"]) for name in sides] for p in PRECISIONS}
        rates["each side's best"] = [max(pair) for pair in zip(*rates.values(), strict=True)]
        for precision, (theirs, ours, limit) in rates.items():
            figures = (
                f"{theirs:,.0f}",
                f"{ours:,.0f}",
                f"{ours / theirs:.2f}×",
                f"{limit:,.0f}",
                f"{ours / limit:.0%}",
            )
            rows.append([arch, precision, *figures])
    return Table(["target tokens a second", "precision", "fairseq", "ours", "ratio", "products alone", "reached"], rows)


def measure_decoding(data: Path, model: Path, rounds: int, place: Path) -> dict[str, list[dict[str, Any]]]:
    from nmt_curriculum.exchange.fairseq import export_to_fairseq
    from nmt_curriculum.runs.rundir import BEST

    checkpoint, exported = model / BEST if model.is_dir() else model, place / "fairseq.pt"
    export_to_fairseq(checkpoint, exported)
    contestants: dict[str, Contestant] = {
        f"fairseq {precision}, {tokens} tokens a batch": (fairseq_decoding, data, exported, precision, tokens)
        for precision, tokens in FAIRSEQ_DECODERS
    }
    contestants.update({f"ours {p}": (our_decoding, data, checkpoint, p) for p in PRECISIONS})
    return alternate(contestants, rounds)


def decoding_table(results: dict[str, list[dict[str, Any]]]) -> Table:
    rates = {name: median(turn["rate"] for turn in turns) for name, turns in results.items()}
    best = max(rate for name, rate in rates.items() if name.startswith("fairseq"))
    rows = [
        [name, f"{rate:.0f}", f"{rate / best:.2f}×", f"{results[name][-1]['bleu']:.2f}"] for name, rate in rates.items()
    ]
    return Table(["beam 5", "sentences a second", "of fairseq's best", "validation BLEU"], rows)
