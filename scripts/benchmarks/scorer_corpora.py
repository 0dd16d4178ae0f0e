"""Noisy corpora for benchmark_scorers.py, made from public text, that the reference corpora do not cover."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from data_prep.formats.lines import read_lines
from data_prep.made.corpus import DEFAULT_KINDS, add_noise
from data_prep.made.noise import Pair

CLEAN_PAIRS = 20_000
TRUSTED_PAIRS = 1000
PAIRS_PER_KIND = 2000


@dataclass(frozen=True)
class Made:
    train: Sequence[tuple[Pair, str]]
    trusted: Sequence[Pair]
    languages: tuple[str, str] = ("de", "en")


def read_pairs(data: Path, prefix: str, source: str = "de") -> list[Pair]:
    sides = (read_lines(data / "parallel" / f"{prefix}.{language}.xz") for language in (source, "en"))
    return [(left.strip(), right.strip()) for left, right in zip(*sides, strict=True) if left.strip() and right.strip()]


def _tatoeba(data: Path, source: str, draw: random.Random) -> tuple[list[Pair], list[Pair], list[Pair]]:
    """Trusted, clean and spare pairs, which share no sentence."""
    pairs = read_pairs(data, f"tatoeba/en-{source}", source)
    draw.shuffle(pairs)
    for side in (0, 1):
        pairs = list({pair[side]: pair for pair in pairs}.values())
    draw.shuffle(pairs)
    end = TRUSTED_PAIRS + CLEAN_PAIRS
    return pairs[:TRUSTED_PAIRS], pairs[TRUSTED_PAIRS:end], pairs[end:]


def _mixed(
    clean: list[Pair], spoil: dict[str, Callable[[], Pair | None]], draw: random.Random
) -> list[tuple[Pair, str]]:
    labelled = [(pair, "clean") for pair in clean]
    for kind, make in spoil.items():
        made: set[Pair] = set()
        while len(made) < PAIRS_PER_KIND:
            made.update(filter(None, [make()]))
        labelled += [(pair, kind) for pair in sorted(made)]
    draw.shuffle(labelled)
    return labelled


def _one_side(
    spare: list[Pair], draw: random.Random, rewrite: Callable[[list[str], Pair, int], list[str]]
) -> Pair | None:
    """Rewrite the words of one side, given those words, the pair and the side."""
    pair, side = draw.choice(spare), draw.randrange(2)
    text = " ".join(rewrite(pair[side].split(), pair, side))
    if text == pair[side] or len(pair[side].split()) < 4:
        return None
    return (pair[0], text) if side else (text, pair[1])


def japanese(data: Path, kinds: Sequence[str] = DEFAULT_KINDS) -> Made:
    trusted, clean, spare = _tatoeba(data, "ja", random.Random(1))
    french = list(read_lines(data / "parallel/multi30k/train.fr.xz"))
    return Made(add_noise(clean, 0.6, 1, kinds, french, spare, target_share=0.5), trusted, ("ja", "en"))


def unimitated(data: Path) -> Made:
    """Kinds of noise that the default scorer is never shown."""
    draw = random.Random(2)
    trusted, clean, spare = _tatoeba(data, "de", draw)
    menu = ["Home", "Login", "FAQ", "Sitemap", "Newsletter", "Impressum", "Cookies", "&copy; 2019", "RSS", "<br/>"]
    alphabetical = sorted(spare, key=lambda pair: pair[1])

    def near_miss() -> Pair:
        place = draw.randrange(len(alphabetical) - 3)
        return alphabetical[place][0], alphabetical[place + 3][1]

    def misread(word: str) -> str:
        return "".join(draw.choice("il1rnceo0") if draw.random() < 0.15 else letter for letter in word)

    rewrites: dict[str, Callable[[list[str], Pair, int], list[str]]] = {
        "mojibake": lambda words, *_: [word.encode().decode("cp1252", "replace") for word in words],
        "misread letters": lambda words, *_: [misread(word) for word in words],
        "stutter": lambda words, *_: words[:1] + words[1:3] * draw.randint(2, 5) + words[3:],
        "replaced words": lambda words, _, side: [
            draw.choice(draw.choice(spare)[side].split()) if number % 2 else word for number, word in enumerate(words)
        ],
        "half untranslated": lambda words, pair, side: (
            words[: len(words) // 2] + pair[1 - side].split()[len(words) // 2 :]
        ),
        "boilerplate": lambda words, *_: [" | ".join(draw.sample(menu, 3)), "|", *words],
    }
    spoil: dict[str, Callable[[], Pair | None]] = {
        kind: lambda rewrite=rewrite: _one_side(spare, draw, rewrite) for kind, rewrite in rewrites.items()
    }
    spoil |= {"swapped sides": lambda: draw.choice(spare)[::-1], "near miss": near_miss}
    return Made(_mixed(clean, spoil, draw), trusted)


def partly_parallel(data: Path) -> Made:
    """A quarter of the good pairs hold two sentences a side, so that length gives nothing away."""
    draw = random.Random(3)
    trusted, clean, spare = _tatoeba(data, "de", draw)

    def joined(first: Pair, second: Pair) -> Pair:
        return f"{first[0]} {second[0]}", f"{first[1]} {second[1]}"

    def lengthened(pairs: list[Pair]) -> list[Pair]:
        return [joined(pair, spare.pop()) if number % 4 == 0 else pair for number, pair in enumerate(pairs)]

    trusted, clean = lengthened(trusted), lengthened(clean)
    spoil: dict[str, Callable[[], Pair | None]] = {
        "one of two sentences": lambda: joined(
            *draw.sample([draw.choice(spare), (draw.choice(spare)[0], draw.choice(spare)[1])], 2)
        ),
        "extra sentence": lambda: _one_side(spare, draw, lambda words, _, side: [*words, draw.choice(spare)[side]]),
        "middle missing": lambda: _one_side(
            spare, draw, lambda words, *_: words[: len(words) // 3] + words[-(len(words) // 3) :]
        ),
    }
    return Made(_mixed(clean, spoil, draw), trusted)


def news(data: Path) -> Made:
    """Few, long sentences with a wide vocabulary; trusted text of another domain; an aligner that slips by one line."""
    draw = random.Random(4)
    pairs = [
        pair
        for name in ("newstest2009", "newstest2013", "newstest2014", "ntrex")
        for pair in read_pairs(data, f"news/{name}")
    ]
    train = []
    for number, (pair, following) in enumerate(pairwise(pairs)):
        slipped = number // 20 % 3 == 0
        train.append(((pair[0], following[1]), "next line") if slipped else (pair, "clean"))
    draw.shuffle(train)
    return Made(train, _tatoeba(data, "de", draw)[0])


MADE = {
    "japanese": japanese,
    "japanese-partly": lambda data: japanese(data, ("extended", "spliced", "gapped")),
    "unimitated": unimitated,
    "partly-parallel": partly_parallel,
    "news": news,
}
