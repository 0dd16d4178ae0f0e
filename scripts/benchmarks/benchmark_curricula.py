"""Trains policies in the reference setting, from raw text, and tabulates every run that is finished.

    python scripts/benchmarks/benchmark_curricula.py BENCH WORK main --seeds 1 2 3
    python scripts/benchmarks/benchmark_curricula.py BENCH WORK run --corpora crawl --policies wang mixed:0.33

BENCH holds the seven corpora. Runs are kept in WORK, and none is repeated. The parts:

main       dqn and the passes rule
rule       eight settings of the rule
practice   uniform, wang and five filters, and the filters with the trusted text mixed in or fine-tuned on
finalists  the best on valid of each of those two sweeps
long       the policies that you name, at three times the budget
controls   shuffled bins, trusted text of the wrong domain, two validation sets, and a zeroed and a frozen agent
overhead   the wall time of dqn against uniform; it needs an idle machine
run        the policies that you name
table      no training
"""

import argparse
import json
import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from agents.baselines.schedules import Stages
from agents.dqn.agent import DQN
from agents.mixture import Mixture
from data_prep.corpus import Corpus
from data_prep.formats.lines import read_lines
from data_prep.runtime.jobs import Job, JobOptions, run_jobs
from data_prep.utility.order import NOISE_AND_TRUSTED
from nmt_curriculum import policies
from nmt_curriculum.cli.main import main
from nmt_curriculum.options import Setup, TrainOptions
from nmt_curriculum.reports.comparison.study import run_directory
from nmt_curriculum.reports.table import Table
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.agent_file import SHIPPED_AGENT, load_agent
from nmt_curriculum.training import train

CORPORA = ("medical", "subtitles", "lectures", "captions-0", "captions-60", "everyday-90", "crawl")
SOURCES = {"subtitles": "fr", "lectures": "ja"}
REFERENCE = Setup.of(arch="transformer_micro", max_tokens=1024, max_update=3000, log_format="none")
FRACTIONS = (0.1, 0.2, 0.33, 0.5, 0.67)
SWEEPS = {
    "rule": ("passes", *(f"passes:{values}" for values in ("1.3", "5", "11", "2.5,4", "5,7", "2.5,1,4", "2.5,1,0"))),
    "practice": ("uniform", "wang", *(f"{kind}:{kept}" for kind in ("filter", "mixed", "tuned") for kept in FRACTIONS)),
}
ORDERS = {"equal": [0, 1, 2, 3, 4, 5], "shuffled": [3, 1, 5, 2, 0, 4]}
CONTROLS = (
    ("captions-60@shuffled", "dqn"),
    ("medical@law", "dqn"),
    ("medical@general", "dqn"),
    ("medical@general", "uniform"),
    ("subtitles", "dqn-zeroed"),
    ("subtitles", "dqn-frozen"),
    ("captions-60@equal", "dqn"),
)
PARTS = ("main", *SWEEPS, "finalists", "long", "controls", "overhead", "run", "table")
MIXED_SHARE, TUNED_SHARE = 0.2, 0.1


def _filtered(context: policies.Context, kept: str, trusted: float = 0.0) -> Mixture:
    bins = context.bins
    stops = [round(float(kept) * bins.scored), bins.edges[-1]]
    return Mixture.over([0, bins.edges[-2]], stops, [1 - trusted, trusted])


def _changed_agent(context: policies.Context, scale: float) -> DQN:
    agent = load_agent(SHIPPED_AGENT)
    agent["network"] = {name: scale * weight for name, weight in agent["network"].items()}
    return DQN(context.bins, context.seed, agent, learning=False)


def run_one(options: TrainOptions) -> dict:
    policies.POLICIES |= {
        "mixed:FRACTION": lambda c, kept: Stages([_filtered(c, kept, MIXED_SHARE)]),
        "tuned:FRACTION": lambda c, kept: Stages([_filtered(c, kept), c.bins.only(-1)], [1 - TUNED_SHARE, TUNED_SHARE]),
        "dqn-zeroed": partial(_changed_agent, scale=0.0),
        "dqn-frozen": partial(_changed_agent, scale=1.0),
    }
    policies.ORDERS |= dict.fromkeys(("mixed", "tuned"), NOISE_AND_TRUSTED)
    return train(options)


def _command(*words: object) -> None:
    if main(list(map(str, words))):
        raise SystemExit(1)


def _reordered(original: Corpus, order: list[int], data: Path) -> Path:
    """Equal bins in that order, given as outside scores, so that no estimate of noise is left."""
    scratch, path = data.with_name(f"{data.name}.partial"), data.with_name(f"{data.name}.scores")
    shutil.copytree(original.path, scratch, dirs_exist_ok=True)
    scores, sixths = np.loadtxt(original.path / "scores.txt"), np.array_split(original.order, 6)
    scores[original.input_rows()[np.concatenate([sixths[n] for n in order])]] = np.arange(len(original.order))
    np.savetxt(path, scores)
    _command("bin", scratch, "--bins=6", f"--scores={path}", "--higher-is=noisier")
    return scratch.rename(data)


def _first_lines(prefix: Path, count: int, out: Path) -> Path:
    out.parent.mkdir(parents=True, exist_ok=True)
    for side in ("de", "en"):
        lines = list(read_lines(Path(f"{prefix}.{side}.xz")))[:count]
        Path(f"{out}.{side}").write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return out


def prepared(name: str, bench: Path, work: Path) -> Path:
    """``CORPUS@law`` has legal text as its trusted text, and ``CORPUS@general`` news as a second validation set."""
    data, (corpus, _, variant) = work / "data" / name, name.partition("@")
    if (data / "corpus.json").exists():
        return data
    if variant in ORDERS:
        return _reordered(Corpus.open(prepared(corpus, bench, work)), ORDERS[variant], data)
    folder, parallel, source = bench / corpus, bench.parent / "parallel", SOURCES.get(corpus, "de")
    splits = {
        split: [folder / split] for split in ("train", "trusted", "valid", "test") if any(folder.glob(f"{split}.*"))
    }
    if variant == "law":
        splits["trusted"] = [_first_lines(parallel / "domains" / "law.test", 300, work / "text" / "law")]
    if variant == "general":
        splits["valid"].append(_first_lines(parallel / "news" / "newstest2013", 500, work / "text" / "news"))
    prefixes = [word for split, paths in splits.items() for word in (f"--{split}pref", *paths)]
    vocabulary = 4000 if source == "ja" else 2000
    _command("prepare", "-s", source, "-t", "en", *prefixes, f"--vocab-size={vocabulary}", f"--destdir={data}")
    return data


def finished(work: Path) -> dict[tuple[str, str], dict[int, dict]]:
    """Summaries by study and policy, then by seed."""
    found: dict[tuple[str, str], dict[int, dict]] = defaultdict(dict)
    for path in sorted(work.glob(f"results/*/runs/*/*/{rundir.SUMMARY}")):
        config = rundir.read_config(path.parent)
        found[path.parents[3].name, config["policy"]][config["seed"]] = json.loads(path.read_bytes())
    return found


def plan(arguments: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """Data and policies."""
    part, done = arguments.part, finished(arguments.work)
    if part == "controls":
        yield from CONTROLS
    chosen = {"main": ("dqn", "passes"), "long": arguments.policies, "run": arguments.policies, **SWEEPS}
    for corpus in arguments.corpora:
        trusted = any((arguments.bench / corpus.partition("@")[0]).glob("trusted.*"))
        yield from ((corpus, one) for one in chosen.get(part, ()) if trusted or not one.startswith(("mixed", "tuned")))
        for sweep in SWEEPS.values() if part == "finalists" else ():
            if swept := {one: done[corpus, one][1]["valid_bleu"] for one in sweep if 1 in done[corpus, one]}:
                yield corpus, max(swept, key=swept.get)


def table(work: Path) -> Table:
    rows = []
    for (name, policy), by_seed in finished(work).items():
        runs = by_seed.values()
        means = [statistics.fmean(run[key] for run in runs) for key in ("valid_nll", "valid_bleu", "test_bleu")]
        each = ", ".join(f"{run['test_bleu']:.2f}" for run in runs)
        shares = " ".join(f"{100 * share:.0f}" for share in np.mean([run["bin_shares"] for run in runs], 0))
        rows.append([name, policy, f"{means[0]:.3f}", f"{means[1]:.2f}", f"{means[2]:.2f}", each, shares])
    return Table(["data", "policy", "valid NLL", "valid BLEU", "test BLEU", "by seed", "% by bin"], rows)


def overhead(data: Path, rounds: int) -> str:
    """Whole runs, in turn."""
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
    parser.add_argument("--policies", nargs="+", default=["dqn"], help="for the parts `run` and `long`")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    bench, work, jobs = arguments.bench.resolve(), arguments.work.resolve(), []
    for seed in arguments.seeds:
        for name, policy in plan(arguments):
            long = arguments.part == "long"
            run = run_directory(work / "results" / (name + "-long" * long), policy, seed)
            setup = REFERENCE.changed(max_update=9000) if long else REFERENCE
            options = TrainOptions(prepared(name, bench, work), run, policy, seed, setup)
            jobs.append(Job(f"{name} {policy} seed {seed}", partial(run_one, options), run / rundir.SUMMARY))
    # Each run keeps its own result, so several of these scripts can share WORK.
    with tempfile.TemporaryDirectory() as records:
        for outcome in run_jobs(jobs, Path(records), JobOptions(arguments.workers)):
            print(outcome.key, outcome.error or f"valid BLEU {outcome.result['valid_bleu']:.2f}", flush=True)
    if arguments.part == "overhead":
        print(overhead(prepared(arguments.corpora[0], bench, work), len(arguments.seeds)))
    else:
        print(table(work))
