"""The corpora that the shipped agent is taught on: varied in noise, script, subject and size.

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
    by_kind: bool = False  # a bin for each kind of noise and each domain, so that the probes meet each on its own
    large: bool = False  # for long runs of the reference model


RECIPES = (
    Recipe("domains/it.train", ("de", "en"), 1200, 150, others=1500),
    Recipe("multi30k/train", ("fr", "en"), 3000, 300, noise=0.6, by_kind=True),
    Recipe("tatoeba/en-ja", ("ja", "en"), 4000, 800, noise=0.7, by_kind=True),
    Recipe("domains/law.train", ("en", "de"), 600, 0, noise=0.2, others=1000),
    Recipe("domains/ted.train", ("de", "en"), 2500, 400, others=2500),
    Recipe("multi30k/train", ("en", "de"), 1000, 200, others=1200, by_kind=True),
    Recipe("multi30k/train", ("en", "fr"), 3000, 0),
    Recipe("multi30k/train", ("fr", "de"), 9000, 400, noise=0.4, by_kind=True),
    Recipe("domains/koran.train", ("de", "en"), 1500, 100, noise=0.5, others=400),
    Recipe("tatoeba/en-ja", ("en", "ja"), 25_000, 500, noise=0.1),
    Recipe("domains/it.train", ("de", "en"), 3000, 300, others=4500, large=True),
    Recipe("multi30k/train", ("en", "de"), 3000, 1000, others=4500, large=True),
    Recipe("tatoeba/en-ja", ("ja", "en"), 12_000, 1000, noise=0.6, large=True),
    Recipe("domains/ted.train", ("de", "en"), 3500, 600, others=5000, large=True),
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
    third = next(language for language in ("fr", "de", "en") if language not in recipe.languages)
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
    if recipe.by_kind:
        labels = (f"clean{draw.randrange(2)}" if kind == "clean" else kind for _, kind in train)
        (text / "labels").write_text("".join(f"{label}\n" for label in labels))
        flags.append(f"--labels={text / 'labels'}")
    source, target = recipe.languages
    vocabulary = (2500 if "ja" in recipe.languages else 1000) + 1000 * recipe.large
    if main(["prepare", "-s", source, "-t", target, f"--vocab-size={vocabulary}", f"--destdir={data}", *flags]):
        raise SystemExit(1)
    return data
