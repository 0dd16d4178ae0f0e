"""How well the noise scorers tell noise from translations, and what they cost.

    python scripts/benchmarks/benchmark_scorers.py DATA WORK [--corpora NAME ...] [--scorer NAME] [--no-trusted]
    python scripts/benchmarks/benchmark_scorers.py DATA WORK --paracrawl [--opusfilter]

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
from scipy.stats import rankdata, spearmanr
from scorer_corpora import MADE, read_pairs
from sentencepiece import SentencePieceProcessor
from sklearn.metrics import roc_auc_score

from data_prep.formats.lines import read_lines
from data_prep.made.corpus import NOTE, write_corpus
from data_prep.made.noise import Pair
from data_prep.options import ScoreOptions
from data_prep.options.scoring import ScorerOptions
from data_prep.pipeline.scored import score
from data_prep.runtime.atomic import write_json
from data_prep.scoring.fitting import fit_scorer
from data_prep.scoring.pairs import Pairs
from data_prep.vocabulary.subwords import learn_model
from nmt_curriculum.reports.table import Table
from nmt_curriculum.scorers.registry import NEURAL_FITTERS

REFERENCE = ("captions-0", "captions-60", "everyday-90", "crawl")
PARACRAWL_COLUMNS = {"v3": (6, 7), "v6": (4, 5), "v7": (4, 5)}  # of Bicleaner's score and of the label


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


def default_on_other_text(data: Path, pairs: list[Pair], seed: int) -> np.ndarray:
    """The default scorer, fitted on a mixed corpus that holds no ParaCrawl pair under test, with news as trusted."""
    prefixes = ("opus100/sample", "news/newstest2009", "news/newstest2013", "news/ntrex")
    corpus = [pair for prefix in prefixes for pair in read_pairs(data, prefix)]
    corpus += read_pairs(data, "tatoeba/en-de")[::10] + read_pairs(data, "crawl-rejects/rejects")[::4]
    corpus = sorted(set(corpus) - set(pairs))
    trusted = read_pairs(data, "news/newstest2014")
    model = learn_model([text for pair in corpus[::3] for text in pair], [], 8000, len(corpus))
    subwords = SentencePieceProcessor(model_proto=model)

    def encode(text: list[Pair]) -> Pairs:
        return Pairs.encode([pair[0] for pair in text], [pair[1] for pair in text], subwords)

    sample = encode(corpus)
    sample = sample.take(np.flatnonzero(np.minimum(sample.source.lengths, sample.target.lengths) > 0))
    return fit_scorer(ScorerOptions(), sample, encode(trusted), ("de", "en"), subwords, seed).score(encode(pairs))


def embedding_distances(pairs: list[Pair]) -> np.ndarray:
    from data_prep.scoring.embeddings import Embeddings

    return Embeddings(ScorerOptions().embedding_model).distances(*zip(*pairs, strict=True))


def opusfilter_rules(pairs: list[Pair]) -> np.ndarray:
    """(pairs, 2): how many of OpusFilter's standard filters reject each pair, and its mean rank by their scores."""
    from opusfilter import filters

    rules = [  # each with the sign that makes a higher score noisier
        (filters.LengthFilter(unit="word", min_length=1, max_length=100), 0),
        (filters.LengthRatioFilter(unit="word", threshold=3), 1),
        (filters.LongWordFilter(threshold=40), 1),
        (filters.HtmlTagFilter(), 1),
        (filters.CharacterScoreFilter(scripts=["Latin", "Latin"], thresholds=[1, 1]), -1),
        (filters.LangidFilter(languages=["de", "en"], thresholds=[0, 0]), -1),
        (filters.TerminalPunctuationFilter(threshold=-2), -1),
        (filters.NonZeroNumeralsFilter(threshold=0.5), -1),
        (filters.LongestCommonSubstringFilter(threshold=0.9), 1),
        (filters.RepetitionFilter(), 1),
    ]
    rejections, ranks = np.zeros(len(pairs)), np.zeros(len(pairs))
    for rule, sign in rules:
        scores = list(rule.score(pairs))
        rejections += [not rule.accept(value) for value in scores]
        ranks += rankdata([np.max(sign * np.array(value, float)) for value in scores])
    return np.stack([rejections, ranks], 1)


def measure_paracrawl(arguments: argparse.Namespace) -> Table:
    """Misaligned (A) or wrong-language (L) pairs against valid (V) or free (F) translations."""
    rows = [
        (version, (fields[3].strip(), fields[2].strip()), float(fields[score_column]), fields[label_column])
        for version, (score_column, label_column) in PARACRAWL_COLUMNS.items()
        for line in read_lines(arguments.data / f"parallel/paracrawl-labelled/{version}.en-de.tsv.xz")
        if (fields := line.split("\t"))[label_column] in ("A", "L", "V", "F")
    ]
    versions, pairs, bicleaner, labels = (list(column) for column in zip(*rows, strict=True))
    noisy, work = np.isin(labels, ["A", "L"]), arguments.work
    default = cached(
        work / f"paracrawl.default.{arguments.seed}.json",
        lambda: default_on_other_text(arguments.data, pairs, arguments.seed),
    )
    embeddings = cached(work / "paracrawl.embeddings.json", lambda: embedding_distances(pairs))
    results = {
        "Bicleaner, the files' column": (-np.array(bicleaner), None),
        "default": default,
        "embeddings": embeddings,
        "default+embeddings": (rankdata(default[0]) + rankdata(embeddings[0]), default[1] + embeddings[1]),
    }
    if arguments.opusfilter:
        rules, seconds = cached(work / "paracrawl.opusfilter.json", lambda: opusfilter_rules(pairs))
        results |= {"OpusFilter, rejections": (rules[:, 0], seconds), "OpusFilter, mean rank": (rules[:, 1], seconds)}
    table = []
    for name, (scores, cost) in results.items():
        parts = [np.array(versions) == version for version in PARACRAWL_COLUMNS]
        aucs = [auc(scores[part & ~noisy], scores[part & noisy]) for part in parts]
        table.append([name, *(f"{value:.3f}" for value in [*aucs, np.mean(aucs)]), cost and f"{cost:.0f}"])
    return Table([f"{len(pairs)} pairs", *PARACRAWL_COLUMNS, "mean AUC", "CPU s"], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--corpora", nargs="+", choices=[*REFERENCE, *MADE], default=[*REFERENCE, *MADE])
    parser.add_argument("--scorer", default="default")
    parser.add_argument("--no-trusted", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--paracrawl", action="store_true", help="needs the embeddings extra")
    parser.add_argument("--opusfilter", action="store_true", help="needs opusfilter and py3langid<0.4")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.WARNING)
    if arguments.paracrawl:
        print(measure_paracrawl(arguments))
        return
    results = [measure_corpus(name, arguments) for name in arguments.corpora]
    header = ["corpus", "AUC", "noise", "above 0.5", "clean above 0.5", "length correlation", "CPU s"]
    print(Table(header, [row for row, _ in results]), end="\n\n")
    print(Table(["corpus", "kind", "AUC", "above 0.5"], [row for _, rows in results for row in rows]))


if __name__ == "__main__":
    main()
