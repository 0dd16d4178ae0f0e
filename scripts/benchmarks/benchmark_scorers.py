"""How well the noise scorers tell made noise from translations, and what they cost.

    python scripts/benchmarks/benchmark_scorers.py DATA WORK [--corpora NAME ...] [--scorer NAME] [--no-trusted]

DATA holds bench/ and parallel/. WORK keeps made corpora and scores, so a second run repeats nothing;
after changing a scorer, name a new WORK.
"""

import argparse
import json
import logging
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from scorer_corpora import MADE
from sklearn.metrics import roc_auc_score

from data_prep.formats.lines import read_lines
from data_prep.made.corpus import NOTE, write_corpus
from data_prep.options import ScoreOptions
from data_prep.options.scoring import ScorerOptions
from data_prep.pipeline.scored import score
from data_prep.runtime.atomic import write_json
from nmt_curriculum.reports.table import Table
from nmt_curriculum.scorers.registry import NEURAL_FITTERS

REFERENCE = ("captions-0", "captions-60", "everyday-90", "crawl")


def auc(clean: np.ndarray, noisy: np.ndarray) -> float:
    """A dropped pair, whose score is nan, counts as the noisiest."""
    scores = np.nan_to_num(np.concatenate([clean, noisy]), nan=1e30)
    return float(roc_auc_score(np.arange(len(scores)) >= len(clean), scores))


def cached(path: Path, compute: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    """Scores, and the CPU seconds that they took."""
    if not path.exists():
        start = time.process_time()
        scores = compute().tolist()
        write_json(path, {"seconds": time.process_time() - start, "scores": scores})
    saved = json.loads(path.read_text(encoding="utf-8"))
    return np.array(saved["scores"]), saved["seconds"]


def corpus_folder(name: str, data: Path, work: Path) -> Path:
    if name in REFERENCE:
        return data / "bench" / name
    if not (work / name / NOTE).exists():
        made = MADE[name](data)
        write_corpus(work / name, made.train, {"trusted": made.trusted}, "Made for a benchmark.", made.languages)
    return work / name


def measure_corpus(name: str, arguments: argparse.Namespace) -> tuple[list[object], list[list[object]]]:
    """A row for the corpus, and one for each kind of noise in it, from the ``score`` command's own code."""
    folder = corpus_folder(name, arguments.data, arguments.work)
    out = arguments.work / f"{name}.{arguments.scorer}.{arguments.seed}{'.untrusted' * arguments.no_trusted}.txt"
    options = ScoreOptions(
        source_lang="ja" if name.startswith("japanese") else "de",
        target_lang="en",
        trainpref=(folder / "train",),
        trustedpref=() if arguments.no_trusted else (folder / "trusted",),
        scoring=ScorerOptions(arguments.scorer),
        seed=arguments.seed,
        workers=1,
        out=out,
    )

    def compute() -> np.ndarray:
        score(options, NEURAL_FITTERS)
        return np.loadtxt(out)

    scores, seconds = cached(out.with_suffix(".json"), compute)
    kinds = np.array(list(read_lines(next(folder.glob("train.kind*")))))
    lengths = np.array([len(line) for line in read_lines(next(folder.glob("train.en*")))])
    clean, labelled = kinds == "clean", kinds != "unlabelled"
    kept, flagged = clean & ~np.isnan(scores), ~(scores <= 0.5)

    def flagged_share(rows: np.ndarray) -> str | None:
        return f"{flagged[rows].mean():.1%}" if arguments.scorer == "default" else None

    noisy = labelled & ~clean
    row = [
        name,
        f"{auc(scores[clean], scores[noisy]):.4f}" if noisy.any() else None,
        f"{noisy[labelled].mean():.1%}",
        flagged_share(labelled),
        flagged_share(clean),
        f"{spearmanr(scores[kept], lengths[kept])[0]:+.2f}",
        f"{seconds:.0f}",
    ]
    return row, [
        [name, kind, f"{auc(scores[clean], scores[kinds == kind]):.4f}", flagged_share(kinds == kind)]
        for kind in np.unique(kinds[noisy])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--corpora", nargs="+", choices=[*REFERENCE, *MADE], default=[*REFERENCE, *MADE])
    parser.add_argument("--scorer", default="default")
    parser.add_argument("--no-trusted", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.WARNING)
    results = [measure_corpus(name, arguments) for name in arguments.corpora]
    header = ["corpus", "AUC", "noise", "above 0.5", "clean above 0.5", "length correlation", "CPU s"]
    print(Table(header, [row for row, _ in results]), end="\n\n")
    print(Table(["corpus", "kind", "AUC", "above 0.5"], [row for _, rows in results for row in rows]))


if __name__ == "__main__":
    main()
