"""Kills prepare, train and compare at random moments, repeats each command, and checks that no result differs.

python scripts/checks/faults.py WORK [--kills 50]
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from data_prep.made.corpus import write_made_corpus
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.runs import rundir

SMALL_RUN = "--encoder-embed-dim 32 --decoder-embed-dim 32 --encoder-layers 1 --max-tokens 256 --max-update 120"
OFTEN = "--decision-interval 20 --validate-interval-updates 6 --max-target-positions 96"


def files(directory: Path) -> dict[Path, bytes]:
    paths = (path for path in directory.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def runs(directory: Path) -> list[object]:
    """The weights, log and summary of each run below ``directory``, less the timings."""
    found: list[object] = []
    for run in sorted(path.parent for path in directory.rglob(rundir.SUMMARY)):
        for name in (rundir.LAST, rundir.BEST):
            found.append({key: weight.tolist() for key, weight in load_checkpoint(run / name)["weights"].items()})
        records = [*rundir.read_log(run), json.loads((run / rundir.SUMMARY).read_bytes())]
        found.append([{key: value for key, value in record.items() if "seconds" not in key} for record in records])
    return found


def start(words: list[str], out: Path) -> subprocess.Popen[bytes]:
    command, quiet = [sys.executable, "-m", "nmt_curriculum", *words, str(out)], subprocess.DEVNULL
    with out.with_suffix(".log").open("ab") as log:
        return subprocess.Popen(command, stdout=quiet, stderr=log, start_new_session=True)


def check(words: list[str], work: Path, result: Callable[[Path], object], kills: int, draw: random.Random) -> None:
    """Each round kills the command again and again until one attempt gets to the end."""
    unbroken, broken, began = work / words[0], work / f"{words[0]}-killed", time.perf_counter()
    if start(words, unbroken).wait():
        raise SystemExit(f"{words[0]} failed: see {unbroken}.log")
    seconds, expected, killed, rounds = time.perf_counter() - began, result(unbroken), 0, 0
    while killed < kills:
        shutil.rmtree(broken, ignore_errors=True)
        while True:
            process = start(words, broken)
            try:
                status = process.wait(draw.uniform(0.3, 1.0) * seconds if killed < kills else None)
                break
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                killed += 1
        if status or not expected or result(broken) != expected:
            raise SystemExit(f"{words[0]} ended with status {status} or another result: see {broken}")
        rounds += 1
    print(f"{words[0]}: {killed} kills in {rounds} rounds, each ending with the unbroken result", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="a new folder")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    work, draw, third = arguments.work, random.Random(arguments.seed), arguments.kills // 3
    work.mkdir(parents=True)
    write_made_corpus(work / "text", pairs=3000, valid=20, test=20)
    prefixes = [f"--{split}pref={work / 'text' / split}" for split in ("train", "trusted", "valid", "test")]
    check(["prepare", "-s", "de", "-t", "en", *prefixes, "--vocab-size=300", "--destdir"], work, files, third, draw)
    training = [str(work / "prepare"), *SMALL_RUN.split(), *OFTEN.split()]
    check(["train", *training, "--save-dir"], work, runs, arguments.kills - 2 * third, draw)
    check(["compare", *training, "--policies", "wang", "dqn", "--seeds", "1", "--out"], work, runs, third, draw)
