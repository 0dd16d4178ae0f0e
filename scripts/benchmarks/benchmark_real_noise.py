"""The scorers on real noise: the labels of ParaCrawl's evaluators, and faults planted in news.

    python scripts/benchmarks/benchmark_real_noise.py DATA WORK [--opusfilter PYTHON] [--best] [--save-weights]

Each language is scored by `score`, with NTREX as trusted text and with a judge that was fitted on the other languages.
WORK keeps the scores, so a second run repeats nothing; after changing a scorer, name a new WORK.
"""

import argparse
import json
import logging
import random
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from benchmark_scorers import auc, cached
from scipy.special import logit
from scorer_corpora import read_pairs
from sklearn.linear_model import LogisticRegression

from data_prep.formats.lines import read_lines
from data_prep.made.corpus import NOTE, write_corpus
from data_prep.made.noise import Pair
from data_prep.options import ScoreOptions
from data_prep.options.scoring import ScorerOptions
from data_prep.pipeline.scored import score
from data_prep.scoring import cascade
from data_prep.scoring.base import Fitter
from data_prep.scoring.default.judge import BIAS, INPUTS, WEIGHTS_FILE
from data_prep.scoring.default.scorer import DefaultScorer, fit_default
from data_prep.scoring.embeddings import fit_embeddings
from nmt_curriculum.reports.table import Table

LANGUAGES, GERMAN = ("es", "et", "hr", "nb", "ro"), "de"
GERMAN_COLUMNS = {"v3": (6, 7), "v6": (4, 5), "v7": (4, 5)}  # of Bicleaner's score and of the label
EMBEDDED_PAIRS = 250  # of each language, to fit the cascade's weights on
PLANTED = 200


@dataclass(frozen=True)
class Labelled:
    language: str
    pairs: list[Pair]  # English first
    labels: np.ndarray
    bicleaner: np.ndarray
    releases: np.ndarray

    @classmethod
    def read(cls, data: Path, language: str) -> "Labelled":
        def table(name: str) -> list[list[str]]:
            return [line.split("\t") for line in read_lines(data / "parallel" / f"{name}.en-{language}.tsv.xz")]

        if language == GERMAN:
            rows = [
                [*fields[2:4], fields[label], fields[bicleaner], release]
                for release, (bicleaner, label) in GERMAN_COLUMNS.items()
                for fields in table(f"paracrawl-labelled/{release}")
            ]
        else:
            rows = [fields for fields in table("labelled/paracrawl")[1:] if fields[4] != "v6-2"]  # labelled twice
        english, other, labels, scores, releases = zip(*rows, strict=True)
        pairs = list(zip(english, other, strict=True))
        return cls(language, pairs, np.array(labels), np.array(scores, float), np.array(releases))

    @property
    def bad(self) -> np.ndarray:
        """Misaligned, or in the wrong language."""
        return np.isin(self.labels, ["A", "L"])

    @property
    def good(self) -> np.ndarray:
        """Valid, or free."""
        return np.isin(self.labels, ["V", "F"])

    def figures(self, scores: np.ndarray, flagged: np.ndarray) -> list[list[float]]:
        """For each release: the AUC, and the shares of the bad and of the good pairs that are flagged."""
        parts = [(self.good & (self.releases == r), self.bad & (self.releases == r)) for r in np.unique(self.releases)]
        return [[auc(scores[good], scores[bad]), flagged[bad].mean(), flagged[good].mean()] for good, bad in parts]


class Bench:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.data, self.work, self.seed = arguments.data, arguments.work / f"seed{arguments.seed}", arguments.seed
        self.python = arguments.opusfilter

    def run(self, name: str, language: str, pairs: list[Pair], title: str, fit: Fitter) -> np.ndarray:
        folder = self.work / name
        if not (folder / NOTE).exists():
            trusted = [pair[::-1] for pair in read_pairs(self.data, "labelled/ntrex", language)]
            write_corpus(folder, [(pair, "") for pair in pairs], {"trusted": trusted}, "A benchmark.", ("en", language))
        options = ScoreOptions(
            source_lang="en",
            target_lang=language,
            trainpref=(folder / "train",),
            trustedpref=(folder / "trusted",),
            scoring=ScorerOptions(title),
            keep_duplicates=True,
            max_length=1024,
            seed=self.seed,
            workers=1,
            out=folder / f"{title}.txt",
        )
        score(options, {title: fit})
        return np.loadtxt(options.out)

    def record(self, text: Labelled, title: str, fit: Fitter, measure: Callable) -> np.ndarray:
        """(pairs, values): what ``measure(scorer, pairs)`` gives inside `score`, with nan for dropped pairs."""

        def compute() -> np.ndarray:
            found = []

            def recording(options, evidence):
                scorer = fit(options, evidence)
                note = lambda pairs: found.append(measure(scorer, pairs)) or np.zeros(len(pairs))  # noqa: E731
                return SimpleNamespace(calibrated=False, score=note)

            kept = ~np.isnan(self.run(text.language, text.language, text.pairs, title, recording))
            values = np.full((len(kept), found[0].shape[1]), np.nan)
            values[kept] = np.concatenate(found)
            return values

        return cached(self.work / f"{text.language}.{title}.json", compute)[0]

    def opusfilter(self, name: str, language: str, pairs: list[Pair]) -> tuple[np.ndarray, np.ndarray]:
        def compute() -> np.ndarray:
            given = json.dumps({"languages": ["en", {"nb": "no"}.get(language, language)], "pairs": pairs})
            command = [self.python, Path(__file__).with_name("opusfilter_rules.py")]
            return np.array(json.loads(subprocess.check_output(command, input=given, text=True)))

        rejections, ranks = cached(self.work / f"{name}.opusfilter.json", compute)[0].T
        return ranks, rejections > 0


def judge_weights(texts: list[Labelled], inputs: dict[str, np.ndarray]) -> dict[str, float]:
    used = [(text.good | text.bad) & ~np.isnan(inputs[text.language][:, 0]) for text in texts]
    examples = np.concatenate([inputs[text.language][rows] for text, rows in zip(texts, used, strict=True)])
    bad, scale = np.concatenate([text.bad[rows] for text, rows in zip(texts, used, strict=True)]), examples.std(0)
    model = LogisticRegression(alpha=33).fit(examples / scale, bad)
    weights = np.append(model.coef_[0] / scale, model.intercept_).round(4).tolist()
    return dict(zip([*INPUTS, BIAS], weights, strict=True))


def best_fitter(weights: dict[str, float]) -> Fitter:
    return lambda *given: cascade.join(fit_default(*given, weights), fit_embeddings(*given), given[1])


def cascade_weights(bench: Bench, texts: list[Labelled], weights: dict[str, dict[str, float]]) -> list[float]:
    def measure(scorer: cascade.Cascade, pairs) -> np.ndarray:
        scores, values = scorer.default.score(pairs), np.full((len(pairs), 2), np.nan)
        rows = np.random.default_rng(0).permutation(cascade.unsure(scores))[:EMBEDDED_PAIRS]
        values[rows] = np.stack([logit(scores[rows]), scorer.scaled_distances(pairs.take(rows))], 1)
        return values

    values = np.concatenate([bench.record(t, "distances", best_fitter(weights[t.language]), measure) for t in texts])
    bad, good = (np.concatenate([getattr(text, name) for text in texts]) for name in ("bad", "good"))
    rows = (bad | good) & ~np.isnan(values[:, 0])
    model = LogisticRegression(alpha=0.01).fit(values[rows], bad[rows])
    return np.append(model.coef_[0], model.intercept_).round(2).tolist()


def planted_faults(bench: Bench) -> Table:
    """English-German news in which some pairs have a number changed, and some are misread as Windows-1252."""
    draw, names = random.Random(bench.seed), ("newstest2009", "newstest2013", "newstest2014")
    pairs = [pair[::-1] for name in names for pair in read_pairs(bench.data, f"news/{name}")]
    kinds = np.array(["with numbers" if re.search(r"\d", "".join(pair)) else "sound" for pair in pairs], object)

    def renumber(english: str, german: str) -> Pair | None:
        if shared := [found for found in re.finditer(r"\d+", german) if found[0] in re.findall(r"\d+", english)]:
            old = draw.choice(shared)
            new = draw.choice([n for n in range(10 ** (len(old[0]) - 1), 10 ** len(old[0]))[:5000] if n != int(old[0])])
            return english, f"{german[: old.start()]}{new}{german[old.end() :]}"
        return None

    def misread(english: str, german: str) -> Pair | None:
        return None if german.isascii() else (english, german.encode().decode("cp1252", "replace"))

    for row in draw.sample(range(len(pairs)), len(pairs)):
        for kind, spoil in (("changed number", renumber), ("mojibake", misread)):
            if (kinds == kind).sum() < PLANTED and (spoiled := spoil(*pairs[row])):
                pairs[row], kinds[row] = spoiled, kind
                break
    flagged = {"default": ~(bench.run("planted", GERMAN, pairs, "default", fit_default) <= 0.5)}
    if bench.python:
        flagged["OpusFilter"] = bench.opusfilter("planted", GERMAN, pairs)[1]
    shown = ["changed number", "mojibake", "with numbers", "sound"]
    rows = [[name, *(f"{found[kinds == kind].mean():.1%}" for kind in shown)] for name, found in flagged.items()]
    return Table(["flagged", *shown], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--opusfilter", metavar="PYTHON", help="the Python of an environment that has OpusFilter")
    parser.add_argument(
        "--best", action="store_true", help="also the best scorer on German; needs the embeddings extra"
    )
    parser.add_argument("--fit-cascade", action="store_true", help="print its weights, fitted on the other languages")
    parser.add_argument("--save-weights", action="store_true", help="ship the judge that all six languages give")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.WARNING)
    bench, texts = Bench(arguments), [Labelled.read(arguments.data, code) for code in (*LANGUAGES, GERMAN)]
    inputs = {t.language: bench.record(t, "inputs", fit_default, DefaultScorer.judge_inputs) for t in texts}
    weights = {t.language: judge_weights([other for other in texts if other is not t], inputs) for t in texts}
    if arguments.save_weights:
        Path(str(WEIGHTS_FILE)).write_text(json.dumps(judge_weights(texts, inputs), indent=2) + "\n", encoding="utf-8")
    if arguments.fit_cascade:
        print("The cascade's weights:", cascade_weights(bench, texts[:-1], weights))

    results: dict[str, dict[str, list[list[float]]]] = {}
    judged = []
    for text in texts:
        code, fit = text.language, partial(fit_default, judge_weights=weights[text.language])
        scores = {"default": bench.run(code, code, text.pairs, "default", fit)}
        if arguments.best and code == GERMAN:
            scores["best"] = bench.run(code, code, text.pairs, "best", best_fitter(weights[code]))
            print(f"best embeds {len(cascade.unsure(scores['default'])) / len(text.pairs):.0%} of the German pairs\n")
        found = {name: (values, ~(values <= 0.5)) for name, values in scores.items()}
        found["Bicleaner's column"] = -text.bicleaner, text.bicleaner < 0.7  # the samples begin at 0.5
        if arguments.opusfilter:
            found["OpusFilter"] = bench.opusfilter(code, code, text.pairs)
        for name, values in found.items():
            results.setdefault(name, {})[code] = text.figures(*values)
        judged.append(np.stack([np.nan_to_num(scores["default"], nan=1), text.bad])[:, text.good | text.bad])
    rows = []
    for title, codes in [("mean of five", LANGUAGES), *((code, [code]) for code in (*LANGUAGES, GERMAN))]:
        for name, by_language in results.items():
            if figures := [release for code in codes for release in by_language.get(code, [])]:
                area, bad, good = np.mean(figures, 0)
                rows.append([title, name, f"{area:.3f}", f"{bad:.1%}", f"{good:.1%}"])
    print(Table(["language", "scorer", "AUC", "bad flagged", "good flagged"], rows), end="\n\n")
    probability, bad = np.concatenate(judged, 1)
    bands = [(probability * 5).clip(max=4).astype(int) == band for band in range(5)]
    rows = [[int(band.sum()), f"{probability[band].mean():.2f}", f"{bad[band].mean():.2f}"] for band in bands]
    print(Table(["pairs", "mean score", "share that is bad"], rows), planted_faults(bench), sep="\n\n")


if __name__ == "__main__":
    main()
