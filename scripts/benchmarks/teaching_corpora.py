"""The corpora that the shipped agent is taught on: varied in noise, script, subject, size and scores.

They hold no medical text, and no validation or test set of any benchmark.
"""

import random
from dataclasses import dataclass
from pathlib import Path

from data_prep.formats.lines import read_lines
from data_prep.made.corpus import DEFAULT_KINDS, add_noise, write_corpus
from nmt_curriculum.cli.main import main

Pairs = list[tuple[str, str]]
DOMAINS = ("it", "law", "koran", "ted", "subtitles")
VALID = 400


@dataclass(frozen=True)
class Recipe:
    text: str  # under the folder of parallel text
    languages: tuple[str, str]
    pairs: int  # of that text
    trusted: int
    noise: float = 0.0
    others: int = 0  # pairs of each other domain
    blind: bool = False  # equal bins by outside scores that run the wrong way, so that only probes can tell


RECIPES = (
    Recipe("domains/it.train", ("de", "en"), 2000, 200, others=2500),
    Recipe("multi30k/train", ("fr", "en"), 6000, 400, noise=0.6, blind=True),
    Recipe("domains/law.train", ("en", "de"), 1200, 0, noise=0.2, others=1500),
    Recipe("tatoeba/en-ja", ("ja", "en"), 5000, 1000, noise=0.7),
    Recipe("domains/ted.train", ("de", "en"), 3500, 600, others=4000),
    Recipe("multi30k/train", ("en", "de"), 1500, 300, others=2000, blind=True),
    Recipe("multi30k/train", ("en", "fr"), 20_000, 500),
    Recipe("domains/koran.train", ("de", "en"), 2500, 100, noise=0.5, others=500, blind=True),
)


def read_pairs(prefix: Path, languages: tuple[str, str]) -> Pairs:
    sides = (read_lines(Path(f"{prefix}.{language}.xz")) for language in languages)
    return list(dict.fromkeys((" ".join(a.split()), " ".join(b.split())) for a, b in zip(*sides, strict=True)))


def make_corpus(number: int, parallel: Path, work: Path) -> Path:
    recipe, draw = RECIPES[number], random.Random(number)
    data, text = work / f"data{number}", work / f"text{number}"
    if (data / "corpus.json").exists():
        return data
    pairs = [pair for pair in read_pairs(parallel / recipe.text, recipe.languages) if len(pair[1]) < 300]
    draw.shuffle(pairs)
    held_out = {"valid": [pairs.pop() for _ in range(VALID)], "trusted": [pairs.pop() for _ in range(recipe.trusted)]}
    third = "de" if "fr" in recipe.languages else "fr"
    foreign = list(read_lines(parallel / "multi30k" / f"train.{third}.xz"))
    kinds = draw.sample(DEFAULT_KINDS, 4)
    train = add_noise(pairs[: recipe.pairs], recipe.noise, number, kinds, foreign, pairs[recipe.pairs :], 0.7)
    for domain in DOMAINS if recipe.others else ():
        if (name := f"domains/{domain}.train") != recipe.text:
            train += [(pair, domain) for pair in read_pairs(parallel / name, recipe.languages)[: recipe.others]]
    draw.shuffle(train)
    held_out = {split: lines for split, lines in held_out.items() if lines}
    write_corpus(text, train, held_out, "Made for teaching.", recipe.languages)
    flags = [f"--{split}pref={text / split}" for split in ("train", *held_out)]
    if recipe.blind:
        centres = {kind: -draw.uniform(1, 2) for kind in (*DEFAULT_KINDS, *DOMAINS)} | {"clean": 0.0}
        (text / "scores").write_text("".join(f"{draw.gauss(centres[kind], 0.3)}\n" for _, kind in train))
        flags += [f"--scores={text / 'scores'}", "--higher-is=noisier", "--bins=6"]
    source, target = recipe.languages
    vocabulary = 3000 if source == "ja" else 1500
    if main(["prepare", "-s", source, "-t", target, f"--vocab-size={vocabulary}", f"--destdir={data}", *flags]):
        raise SystemExit(1)
    return data
