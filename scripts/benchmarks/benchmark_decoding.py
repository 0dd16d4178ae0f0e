"""Times decoding against CTranslate2 with the same weights, and checks that the exports translate alike.

    python scripts/benchmarks/benchmark_decoding.py RUN DATA speed
    python scripts/benchmarks/benchmark_decoding.py RUN DATA agreement

`speed` takes a native run; with --arch it times an untrained model of that shape, whose outputs are as long as their
sources on average. `agreement` takes a run of any backend. Both need the extras `ctranslate2` and `transformers`.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ctranslate2
import numpy as np
import torch

from data_prep.corpus import Corpus
from nmt_curriculum.batches import Sentences
from nmt_curriculum.evaluation import score
from nmt_curriculum.exchange.ctranslate2 import export_to_ctranslate2
from nmt_curriculum.exchange.transformers import export_to_transformers
from nmt_curriculum.learners.files.checkpoint import checkpoint_of, load_checkpoint, save_checkpoint
from nmt_curriculum.learners.registry import load_learner, make_learner, resolve
from nmt_curriculum.options import HardwareOptions, SearchOptions, Setup

Route = Callable[[list[str]], list[str]]
BATCH_TOKENS = (1024, 4096)  # CTranslate2 gets the faster of these


def ours(checkpoint: Path, precision: str, search: SearchOptions) -> Route:
    learner = load_learner(load_checkpoint(checkpoint), HardwareOptions(cpu=True, **{precision: True}))

    def translate(lines: list[str]) -> list[str]:
        found = learner.translate(Sentences.of(learner.codec.encode(lines, "source")), search)
        return [learner.codec.decode(best.tokens, "target") for best, *_ in found]

    return translate


def from_readme(folder: Path) -> Callable[..., list[str]]:
    """The function that an export's README gives its users."""
    names, earlier = {}, Path.cwd()
    os.chdir(folder)
    exec((folder / "README.md").read_text(encoding="utf-8").split("```")[1].removeprefix("python"), names)
    os.chdir(earlier)
    if "translator" in names:
        # On as many threads as ours.
        names["translator"] = ctranslate2.Translator(str(folder), intra_threads=torch.get_num_threads())
    return names["translate"]


def served(checkpoint: Path, work: Path) -> dict[str, Callable[..., list[str]]]:
    for kind in ("float32", "int8"):
        export_to_ctranslate2(checkpoint, work / kind, kind)
    return {kind: from_readme(work / kind) for kind in ("float32", "int8")}


def untrained(arch: str, corpus: Corpus, path: Path) -> Path:
    learner = make_learner(resolve(Setup.of(arch=arch, cpu=True), corpus), corpus.codec)
    learner.reset(1)
    state = {"setup": learner.setup.flat(), "codec": corpus.codec.state_dict(), "languages": list(corpus.languages)}
    save_checkpoint(path, {**state, "weights": learner.weights()})
    return path


def speed(checkpoint: Path, corpus: Corpus, text: list[list[str]], arguments: argparse.Namespace, work: Path) -> None:
    sources, references = text
    length = round(np.mean([len(ids) - 1 for ids in corpus.codec.encode(sources, "source")]))
    least, most = (length, length) if arguments.arch else (1, 200)
    checkpoint = untrained(arguments.arch, corpus, work / "untrained.pt") if arguments.arch else checkpoint
    stock = served(checkpoint, work)
    print(f"{len(sources)} sentences of {length} subwords on average. Sentences a CPU second, best of the repeats:")
    for beam in (5, 1):
        search = SearchOptions(beam=beam, min_len=least, max_len_b=most)
        same = {"beam_size": beam, "min_decoding_length": least, "max_decoding_length": most}
        routes = {f"ours, {precision}": [ours(checkpoint, precision, search)] for precision in ("fp32", "bf16")}
        for kind, translate in stock.items():
            batched = partial(translate, **same, batch_type="tokens")
            routes[f"CTranslate2, {kind}, tuned batches"] = [partial(batched, max_batch_size=n) for n in BATCH_TOKENS]
        routes["CTranslate2, int8, default"] = [partial(stock["int8"], **same)]
        seconds, outputs = dict.fromkeys(routes, float("inf")), {}
        for name in [*routes] * arguments.repeats:
            for route in routes[name]:
                start = time.process_time()
                outputs[name] = route(sources)
                seconds[name] = min(seconds[name], time.process_time() - start)
        for name in routes:
            bleu = "" if arguments.arch else f"BLEU {score(outputs[name], references, corpus.target_lang)['bleu']:.2f}"
            print(f"beam {beam}  {name:38}{len(sources) / seconds[name]:9.1f}  {bleu}", flush=True)


def agreement(checkpoint: Path, corpus: Corpus, text: list[list[str]], _: argparse.Namespace, work: Path) -> None:
    (sources, references), most = text, 200
    expected = ours(checkpoint, "fp32", SearchOptions(beam=1, max_len_b=most))(sources)
    export_to_transformers(checkpoint, work / "stock")
    generate, order = from_readme(work / "stock"), np.argsort([len(line) for line in sources])
    lines = {}
    for group in np.array_split(order, -(-len(order) // 16)):
        lines.update(zip(group, generate([sources[n] for n in group], num_beams=1, max_length=most + 1), strict=True))
    outputs = {"ours": expected, "transformers": [lines[number] for number in range(len(sources))]}
    for kind, translate in served(checkpoint, work).items():
        outputs[f"CTranslate2, {kind}"] = translate(sources, beam_size=1, max_decoding_length=most, max_batch_size=32)
    for name, output in outputs.items():
        same = sum(one.split() == other.split() for one, other in zip(output, expected, strict=True))
        print(
            f"{name:22} {same} of {len(sources)} same, BLEU {score(output, references, corpus.target_lang)['bleu']:.2f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=("speed", "agreement"))
    parser.add_argument("--arch")
    parser.add_argument("--sentences", type=int, default=2000, help="of the test set, from its start")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    data = Corpus.open(given.data)
    pairs = [data.raw("test", side)[: given.sentences] for side in ("source", "target")]
    with tempfile.TemporaryDirectory() as scratch:
        {"speed": speed, "agreement": agreement}[given.part](
            checkpoint_of(given.run), data, pairs, given, Path(scratch)
        )
