"""Tests the findings of Wu et al. 2021 on CIFAR, with grids that one core covers in about half an hour.

    python scripts/benchmarks/benchmark_images.py DATA/images OUT [PART ...]

DATA/images/cifarN holds cifarN-jpeg.tar.xz (class folders, with training files named by their original index),
cifarN-cscores.csv.xz (Jiang et al. 2021) and cifarNn-labels.csv.xz (Wei et al. 2022). Finished runs are not repeated.
"""

import argparse
import shlex
from pathlib import Path

from scipy.stats import spearmanr

from nmt_curriculum.cli.main import main as command_line
from nmt_curriculum.images.options import DataOptions, ScoreOptions
from nmt_curriculum.images.scoring import read_scores
from nmt_curriculum.images.task import load_task

NOISY = (
    "--folds 2 --repeats 2 --score-epochs 5 --steps 1056 --orders curriculum --pacings step linear -a 1.6 -b 0.4 0.6"
)
CLEAN_SCORES = "score {cifar10} --out {out}/scores-clean --methods cscore --folds 2 --repeats 1 --score-epochs 10"
SWEEP = "sweep --finalists 1 --out {out}/{part} "
PARTS = {
    "cscore": [CLEAN_SCORES],
    "permuted": [SWEEP + "{cifar10} --label-noise 0.4 " + NOISY],
    "real-noise": [SWEEP + "{cifar10} --labels {cifar10n} --label-column worse_label " + NOISY],
    "short": [
        SWEEP + "{cifar100} --scores {cscores100} --higher-is easier --steps 352 "
        "--pacings linear -a 0.8 1.6 -b 0.1 0.2 0.4"
    ],
    "clean": [
        CLEAN_SCORES,
        SWEEP + "{cifar10} --scores {out}/scores-clean --steps 1760 --orders curriculum "
        "--pacings linear -a 0.4 0.8 1.6 -b 0.4",
    ],
    # The winner of "clean", at twice its budget.
    "clean-longer": [
        CLEAN_SCORES,
        SWEEP + "{cifar10} --scores {out}/scores-clean --steps 3520 --orders curriculum --pacings linear -a 0.4 -b 0.4",
    ],
    # Would standard training close the gap with another learning rate?
    "rates": [
        f"train {data} --order standard --steps {steps} --lr {rate} --save-dir {{out}}/standard-{steps}-{rate}"
        for data, steps in [("{cifar100}", 352), ("{cifar10} --label-noise 0.4", 1056)]
        for rate in (0.04, 0.25)
    ],
    "short-tuned": [
        SWEEP + "{cifar100} --scores {cscores100} --higher-is easier --steps 352 --lr 0.25 "
        "--standard-lrs 0.25 0.4 0.6 --orders curriculum --pacings linear -a 1.6 -b 0.1 0.2 0.4"
    ],
}


def correlate(data: Path, published: Path, ours: Path) -> None:
    task = load_task(DataOptions(str(data)))
    theirs = read_scores(task, ScoreOptions(published, higher_is="easier"))
    correlation = spearmanr(read_scores(task, ScoreOptions(ours)), theirs).statistic
    print(f"Spearman correlation with the published c-scores, over {len(task.train):,} images: {correlation:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"any of {', '.join(PARTS)} (default: all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    paths = {
        "cifar10": arguments.data / "cifar10/cifar10-jpeg.tar.xz",
        "cifar100": arguments.data / "cifar100/cifar100-jpeg.tar.xz",
        "cifar10n": arguments.data / "cifar10/cifar10n-labels.csv.xz",
        "cscores10": arguments.data / "cifar10/cifar10-cscores.csv.xz",
        "cscores100": arguments.data / "cifar100/cifar100-cscores.csv.xz",
        "out": arguments.out,
    }
    for part in arguments.parts:
        for template in PARTS[part]:
            words = ["images", *(word.format(part=part, **paths) for word in template.split())]
            print(f"\n$ nmt-curriculum {shlex.join(words)}", flush=True)
            if status := command_line(words):
                raise SystemExit(status)
        if part == "cscore":
            correlate(paths["cifar10"], paths["cscores10"], arguments.out / "scores-clean")


if __name__ == "__main__":
    main()
