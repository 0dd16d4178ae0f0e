"""Trains policies in the reference setting, from raw text, and tabulates every run that is finished.

    python scripts/benchmarks/benchmark_curricula.py BENCH WORK main
    python scripts/benchmarks/benchmark_curricula.py BENCH WORK run --corpora crawl --policies wang filter:0.33

BENCH holds the four corpora. Runs are kept in WORK, and none is repeated. The part `table` trains nothing,
and the part `fairseq` needs the environment of environment.yml.
"""

import argparse
import json
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from teach_default_agent import refit

from agents.dqn.agent import DQN
from agents.policy import View
from data_prep.corpus import Corpus
from data_prep.formats.lines import read_lines
from data_prep.runtime.jobs import Job, JobOptions, run_jobs
from nmt_curriculum import policies
from nmt_curriculum.batches import Batch, Sentences
from nmt_curriculum.cli.main import main
from nmt_curriculum.options import Setup, TrainOptions
from nmt_curriculum.reports.comparison.study import run_directory
from nmt_curriculum.reports.table import Table
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.agent_file import SHIPPED_AGENT, load_agent
from nmt_curriculum.training import train
from nmt_curriculum.translation import Translator

CORPORA = ("captions-0", "captions-60", "everyday-90", "crawl")
REFERENCE = Setup.of(arch="transformer_micro", max_tokens=1024, max_update=3000, log_format="none")
WIDTHS = {"embed_dim": 256, "ffn_embed_dim": 512}
WIDER = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in WIDTHS.items()}
ON_FAIRSEQ = REFERENCE.changed(
    backend="fairseq", optimizer="adam", lr_scheduler="inverse_sqrt", warmup_updates=500, bf16=True, **WIDER
)
SWEEP = (*(f"filter:{fraction}" for fraction in (0.1, 0.2, 0.33, 0.5, 0.67)), "uniform", "wang")
RIVALS = ("dqn-kumar", "exp3", "noise-cut", "follow-probes")
ORDERS = {"equal": [0, 1, 2, 3, 4, 5], "reversed": [5, 4, 3, 2, 1, 0], "shuffled": [3, 1, 5, 2, 0, 4]}
PARTS = ("main", "sweep", "finalists", "rivals", "controls", "fairseq", "run", "news", "overhead", "table")
Plan = Iterator[tuple[str, str, int]]  # data, policy, seed


class ShuffledRewards(DQN):
    """The control: each reward is replaced by one drawn from those so far."""

    seen: tuple[float, ...] = ()

    def learn(self, reward: float, view: View) -> None:
        self.seen += (reward,)
        super().learn(float(self.agent.rng.choice(self.seen)), view)


def _mistaught(context: policies.Context) -> DQN:
    memories, rng = load_agent(SHIPPED_AGENT)["memories"], np.random.default_rng(context.seed)
    for columns in memories.values():
        rewards = columns["reward"]
        columns["reward"] = rewards.flatten()[torch.from_numpy(rng.permutation(rewards.numel()))].view_as(rewards)
    return ShuffledRewards(context.bins, context.seed, refit(memories).saved())


def run_one(options: TrainOptions) -> dict:
    policies.POLICIES["dqn-shuffled-rewards"] = _mistaught
    policies.POLICIES["dqn-frozen"] = lambda c: DQN(c.bins, c.seed, load_agent(SHIPPED_AGENT), learning=False)
    return train(options)


def prepared(name: str, bench: Path, work: Path) -> Path:
    """``CORPUS@ORDER`` has equal bins in that order, given as outside scores, so that no estimate of noise is left.

    ``CORPUS+news`` is validated on news.
    """
    data, (corpus, _, order) = work / "data" / name, name.partition("@")
    if (data / "corpus.json").exists():
        return data
    if not order:
        folder = bench / corpus.removesuffix("+news")
        splits = {split: folder / split for split in ("train", "trusted", "valid", "test")}
        if corpus.endswith("+news"):
            splits["valid"] = bench.parent / "parallel" / "news" / "newstest2013"
        prefixes = [f"--{split}pref={prefix}" for split, prefix in splits.items()]
        if main(["prepare", "-s", "de", "-t", "en", *prefixes, "--vocab-size=2000", f"--destdir={data}"]):
            raise SystemExit(1)
        return data
    original, scratch = Corpus.open(prepared(corpus, bench, work)), data.with_name(f"{name}.partial")
    shutil.copytree(original.path, scratch, dirs_exist_ok=True)
    scores, sixths = np.loadtxt(original.path / "scores.txt"), np.array_split(original.order, 6)
    scores[original.input_rows()[np.concatenate([sixths[n] for n in ORDERS[order]])]] = np.arange(len(original.order))
    np.savetxt(work / "scores.txt", scores)
    if main(["bin", str(scratch), "--bins=6", f"--scores={work / 'scores.txt'}", "--higher-is=noisier"]):
        raise SystemExit(1)
    return scratch.rename(data)


def finished(work: Path) -> Iterator[tuple[str, Path, dict, dict]]:
    for path in sorted(work.glob(f"results/*/runs/*/*/{rundir.SUMMARY}")):
        yield path.parents[3].name, path.parent, rundir.read_config(path.parent), json.loads(path.read_bytes())


def plan(arguments: argparse.Namespace) -> Plan:
    corpora, part = arguments.corpora, arguments.part
    if part == "main":
        yield from ((corpus, policy, 1) for corpus in ("captions-60", "crawl") for policy in ("dqn", "uniform"))
    elif part == "fairseq":
        yield from (("crawl", policy, 1) for policy in arguments.policies or ("dqn", "uniform"))
    elif part in ("run", "sweep", "rivals"):
        chosen = {"run": arguments.policies or ["dqn"], "sweep": SWEEP, "rivals": RIVALS}[part]
        yield from ((corpus, policy, seed) for seed in arguments.seeds for corpus in corpora for policy in chosen)
    elif part == "finalists":
        for corpus in corpora:
            swept = {
                config["policy"]: summary["valid_bleu"]
                for name, _, config, summary in finished(arguments.work)
                if name == corpus and config["seed"] == 1 and config["policy"] in SWEEP
            }
            if len(swept) < len(SWEEP):
                raise SystemExit(f"Run the part `sweep` on {corpus} first.")
            yield from ((corpus, policy, seed) for seed in (1, 2, 3) for policy in (max(swept, key=swept.get), "dqn"))
    elif part == "news":
        yield from (("crawl", "dqn", 1), ("crawl", "uniform", 1), ("crawl+news", "dqn", 1))
    elif part == "controls":
        yield from ((f"captions-60@{order}", "dqn", 1) for order in ("reversed", "shuffled"))
        yield from (("captions-60@shuffled", policy, 1) for policy in ("dqn-shuffled-rewards", "dqn-frozen"))
        yield from (("captions-60@equal", f"fixed:{w}", 1) for w in ("0.8,0,0,0,0.2,0", "1,0,0,0,0,0"))


def table(work: Path) -> Table:
    rows = []
    for name, _, config, summary in finished(work):
        scores = [f"{summary[key]:.2f}" for key in ("valid_bleu", "test_bleu", "test_chrf")]
        shares = " ".join(f"{100 * share:.0f}" for share in summary["bin_shares"])
        ratio, nll = f"{summary['test_length_ratio']:.3f}", f"{summary['valid_nll']:.3f}"
        rows.append([name, config["policy"], config["seed"], nll, *scores, ratio, shares])
    return Table(["data", "policy", "seed", "valid NLL", "valid BLEU", "test BLEU", "chrF", "length", "% by bin"], rows)


def news_likelihoods(bench: Path, work: Path) -> Table:
    """Whether cleaning `crawl` merely narrowed its domain."""
    lines = [list(read_lines(bench.parent / "parallel" / "news" / f"newstest2014.{side}.xz")) for side in ("de", "en")]
    rows = []
    for name, run, config, _ in finished(work):
        if name in ("crawl", "crawl+news") and config["seed"] == 1:
            model = Translator(run / rundir.BEST)
            pairs = Batch(*map(Sentences.of, map(model.codec.encode, lines, ("source", "target"))))
            nll = -model.learner.log_likelihoods(pairs).sum() / len(pairs.target.tokens)
            rows.append([name, config["policy"], f"{nll:.3f}"])
    return Table(["data", "policy", "newstest2014 NLL"], rows)


def overhead(data: Path, rounds: int = 2) -> str:
    """Whole runs, in turn. It needs an idle machine."""
    seconds: dict[str, list[float]] = {"uniform": [], "dqn": []}
    for _ in range(rounds):
        for policy, times in seconds.items():
            with tempfile.TemporaryDirectory() as run:
                times.append(round(train(TrainOptions(data, Path(run), policy, setup=REFERENCE))["seconds"], 1))
    ratio = statistics.median(seconds["dqn"]) / statistics.median(seconds["uniform"])
    return f"dqn takes {ratio:.2f} times as long as uniform: {seconds}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bench", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--policies", nargs="+", help="for the parts `run` and `fairseq`")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    bench, work = arguments.bench.resolve(), arguments.work.resolve()
    jobs = []
    for name, policy, seed in plan(arguments):
        setup, study = (ON_FAIRSEQ, f"{name}+fairseq") if arguments.part == "fairseq" else (REFERENCE, name)
        run = run_directory(work / "results" / study, policy, seed)
        options = TrainOptions(prepared(name, bench, work), run, policy, seed, setup)
        jobs.append(Job(f"{name} {policy} seed {seed}", partial(run_one, options), run / rundir.SUMMARY))
    # Each run keeps its own result, so several of these scripts can share WORK.
    with tempfile.TemporaryDirectory() as records:
        for outcome in run_jobs(jobs, Path(records), JobOptions(arguments.workers)):
            print(outcome.key, outcome.error or f"valid BLEU {outcome.result['valid_bleu']:.2f}", flush=True)
    if arguments.part == "overhead":
        print(overhead(prepared("captions-60", bench, work)))
    else:
        print(news_likelihoods(bench, work) if arguments.part == "news" else table(work))
