"""Checks and times the CUDA path. It needs no network and no data, and ends within a few minutes.

    python scripts/benchmarks/gpu/run.py OUT [PART ...]

checks    likelihoods, gradients and translations against the CPU's, in each precision, and resuming
training  tokens a second and the share of peak FLOPs, beside plain PyTorch; writes OUT/profile.txt
agent     what a decision costs
decoding  sentences a second
lora      the memory that fine-tuning a model of NLLB-600M's shape takes; needs the transformers extra
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from plain import Plain

from data_prep.corpus import Corpus
from data_prep.made.corpus import write_made_corpus
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import EOS, SPECIALS, UNK, Dictionary
from nmt_curriculum.batches import Batch, Sentences, cut_by_length
from nmt_curriculum.cli.main import main
from nmt_curriculum.environment.decisions import begin_decision, end_decision
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.learners.defaults import resolve
from nmt_curriculum.learners.native.learner import NativeLearner
from nmt_curriculum.options import Setup, TrainOptions
from nmt_curriculum.options.search import SearchOptions
from nmt_curriculum.reports.table import Table
from nmt_curriculum.training.start import start_environment

# Architecture, subwords, and tokens in a batch.
MODELS = (
    ("transformer_micro", 2000, 1024),
    ("transformer_iwslt_de_en", 10_000, 4096),
    ("transformer", 32_000, 4096),
    ("transformer", 32_000, 16_384),
)
TOLERANCES = {"fp32": 1e-3, "bf16": 0.1, "fp16": 0.03}
BATCHES, ROUNDS, INTERVAL = 20, 3, 100


def seconds(work: Callable[[], object], rounds: int = ROUNDS) -> float:
    """The median, after a round to warm up."""
    times = []
    for _ in range(rounds + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def random_pairs(count: int, vocabulary: int) -> Batch:
    """Lengths are log-normal around 24 subwords, as in news and talks, and words follow Zipf's law."""
    rng = np.random.default_rng(0)
    lengths, sides = rng.lognormal(np.log(24), 0.55, count), []
    for _ in range(2):
        sizes = (lengths * rng.lognormal(0, 0.12, count)).astype(np.int64).clip(2, 250)
        tokens = UNK + ((vocabulary - UNK) ** rng.random(sizes.sum())).astype(np.int64)
        tokens[sizes.cumsum() - 1] = EOS
        sides.append(Sentences(tokens, sizes))
    return Batch(*sides)


def new_learner(data: Path, vocabulary: int = 0, **flags: object) -> NativeLearner:
    corpus = Corpus.open(data)
    words = Dictionary.from_symbols(map(str, range(vocabulary - len(SPECIALS))))
    setup = resolve(Setup.of(share_all_embeddings=True, **flags), corpus)
    learner = NativeLearner(setup, Codec(words, words) if vocabulary else corpus.codec)
    learner.reset(1)
    return learner


def _trained(data: Path, precision: str, resumed_at: int = 0) -> CurriculumEnv:
    def started() -> CurriculumEnv:
        env = CurriculumEnv(data, max_update=300, decision_interval=300, dropout=0.1, **{precision: True})
        env.restart(1)
        env.begin(env.bins.only(slice(3)))
        return env

    env = started()
    while env.progress < 1:
        env.update()
        if env.tally.updates == resumed_at:
            stopped, env = env, started()
            env.learner.load_weights(stopped.learner.weights())
            env.load_state_dict(stopped.state_dict())
    return env


def checks(data: Path, out: Path) -> Table:
    pairs, rows = Batch.gather(Corpus.open(data).split("valid"), np.arange(200)), []
    for precision, tolerance in TOLERANCES.items():
        learner, resumed = _trained(data, precision).learner, _trained(data, precision, 130).learner
        drift = max(float((weight - resumed.weights()[name]).abs().max()) for name, weight in learner.weights().items())
        on_cpu, measured = new_learner(data, cpu=True, fp32=True), []
        on_cpu.load_weights(learner.weights())
        for one in (on_cpu, learner):
            gradient = torch.cat([part.cpu().flatten() for part in one.gradient(pairs)[0]])
            lines = [best[0].tokens.tolist() for best in one.translate(pairs.source, SearchOptions())]
            measured.append((torch.from_numpy(one.log_likelihoods(pairs)), gradient, lines))
        (*truths, expected), (*values, lines) = measured
        errors = [float(torch.dist(value, truth) / truth.norm()) for value, truth in zip(values, truths, strict=True)]
        alike = statistics.fmean(ours == theirs for ours, theirs in zip(lines, expected, strict=True))
        nll = -float(truths[0].sum()) / len(pairs.target.tokens)
        rows.append([precision, f"{nll:.3f}", *(f"{error:.1e}" for error in errors), f"{alike:.1%}", f"{drift:g}"])
        if drift or not max(errors) < tolerance or alike < 0.9:
            raise SystemExit(f"The GPU fails a check: {rows}")
    header = ["precision", "NLL after 300 updates", "error of likelihoods", "of gradients", "same translations"]
    return Table([*header, "weights' drift on resuming"], rows)


def _updates(learner: NativeLearner, pairs: Batch) -> Callable[[], object]:
    batches = [Batch.gather(pairs, group) for group in learner.cut(pairs.source.sizes, pairs.target.sizes)]
    return lambda: [learner.update([batch]) for batch in batches]


def _plain_seconds(learner: NativeLearner, pairs: Batch) -> float:
    plain = Plain(learner.config, len(learner.codec.target))
    groups = cut_by_length(pairs.source.sizes, pairs.target.sizes, learner.setup.batches.max_tokens)
    batches = [plain.prepared(Batch.gather(pairs, group)) for group in groups]
    return seconds(lambda: [plain.update(batch) for batch in batches])


def training(data: Path, out: Path) -> Table:
    """Peak is this GPU's rate on one large product in bfloat16. A weight costs 6 FLOPs for each token."""
    square, rows, profiles = torch.randn(8192, 8192, dtype=torch.bfloat16, device="cuda"), [], []
    peak = 10 * 2 * len(square) ** 3 / seconds(lambda: [square @ square for _ in range(10)])
    for arch, vocabulary, size in MODELS:
        pairs, times = random_pairs(BATCHES * size // 28, vocabulary), []
        for optimizer in ("adam", "muon"):
            learner = new_learner(data, vocabulary, arch=arch, max_tokens=size, optimizer=optimizer)
            times.append(seconds(_updates(learner, pairs)))
        torch.cuda.set_sync_debug_mode("error")
        _updates(learner, pairs)()
        torch.cuda.set_sync_debug_mode("default")
        with torch.profiler.profile() as profile:
            _updates(learner, Batch.gather(pairs, np.arange(len(pairs) // 5)))()
            torch.cuda.synchronize()
        profiles += [f"{arch}, {size}", profile.key_averages().table("self_device_time_total", 25)]
        times.append(_plain_seconds(learner, pairs))
        tokens, weights = len(pairs.target.tokens), sum(map(torch.numel, learner.model.parameters()))
        share, rates = 6 * weights * tokens / times[0] / peak, (f"{tokens / spent:,.0f}" for spent in times)
        rows.append([arch, size, *rates, f"{times[2] / times[0]:.2f}", f"{share:.1%}"])
    (out / "profile.txt").write_text("\n".join(profiles))
    header = ["model", "batch", "tokens/s, Adam", "Muon", "plain PyTorch, Adam", "times as fast"]
    return Table([*header, f"share of {peak / 1e12:.0f} TFLOP/s"], rows)


def _decision_seconds(data: Path, name: str, setup: Setup) -> float:
    env, policy = start_environment(TrainOptions(data, policy=name), setup)

    def decide() -> None:
        _, start = begin_decision(env, policy, 0)
        while env.tally.updates < env.decision_end:
            env.update()
        end_decision(env, policy, start)

    return seconds(decide)


def agent(data: Path, out: Path) -> Table:
    rows = []
    for arch, _, size in MODELS[:3]:
        setup = Setup.of(arch=arch, max_tokens=size, max_update=3000, decision_interval=INTERVAL)
        uniform, dqn = (_decision_seconds(data, name, setup) for name in ("uniform", "dqn"))
        rows.append([arch, size, f"{uniform:.3f}", f"{dqn:.3f}", f"{dqn / uniform - 1:+.0%}"])
    return Table(["model", "batch", f"seconds for {INTERVAL} updates, uniform", "dqn", "overhead"], rows)


def decoding(data: Path, out: Path) -> Table:
    """The weights are random, so each output is made as long as its source."""
    rows = []
    for arch, vocabulary, _ in MODELS[:3]:
        learner, sources = new_learner(data, vocabulary, arch=arch), random_pairs(2000, vocabulary).source
        searches = [SearchOptions(beam, max_len_a=1, max_len_b=0) for beam in (5, 1)]
        times = [seconds(lambda: learner.translate(sources, search), 1) for search in searches]  # noqa: B023
        rows.append([arch, *(f"{len(sources) / spent:,.0f}" for spent in times)])
    return Table(["model", "sentences/s, beam 5", "greedy"], rows)


def lora(data: Path, out: Path) -> Table:
    import transformers

    sizes = {"layers": 12, "attention_heads": 16, "ffn_dim": 4096, "layerdrop": 0.0}
    shape = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    config = transformers.M2M100Config(vocab_size=256_206, d_model=1024, **shape)
    symbols = dict.fromkeys([*SPECIALS, "▁", *"".join(Corpus.open(data).codec.source.symbols)])
    folder, rows = data.with_name("nllb"), []
    transformers.NllbTokenizer({symbol: index for index, symbol in enumerate(symbols)}, []).save_pretrained(folder)
    with torch.device("cuda"):
        transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    for flags in ({"lora_rank": 16, "gradient_checkpointing": True}, {"lora_rank": 16}):
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        env = CurriculumEnv(data, finetune_from_model=folder, max_update=10, decision_interval=10, **flags)
        env.reset(seed=1)
        env.step(2)
        rows.append([flags, env.setup.batches.max_tokens, f"{torch.cuda.max_memory_reserved() / 1e9:.1f}"])
        del env
    return Table(["flags", "batch", "most GB reserved"], rows)


PARTS = {part.__name__: part for part in (checks, training, agent, decoding, lora)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS)
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        raise SystemExit("This needs a CUDA GPU.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__)
    with tempfile.TemporaryDirectory() as scratch:
        text, data = Path(scratch, "text"), Path(scratch, "data")
        write_made_corpus(text, 8000)
        prefixes = [f"--{split}pref={text / split}" for split in ("train", "trusted", "valid")]
        if main(["prepare", "-s", "de", "-t", "en", *prefixes, "--vocab-size=500", f"--destdir={data}"]):
            raise SystemExit(1)
        for name in arguments.parts:
            print(f"\n{PARTS[name](data, arguments.out)}", flush=True)
