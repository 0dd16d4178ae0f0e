"""Corpora with a known share of noise, written as ``prepare`` reads them."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path

from data_prep.errors import InputError
from data_prep.made.grammar import Grammar
from data_prep.made.noise import NoiseMaker, Pair
from data_prep.runtime.atomic import write_text

DEFAULT_KINDS = ("misaligned", "copy", "wrong-language", "shuffled", "truncated")
NOTE = "README.txt"  # written last, so it also shows that the corpus is whole


def _check_share(noise: float) -> None:
    if not 0 <= noise < 1:
        raise InputError(f"The share of noise must be at least 0 and below 1, not {noise}.")


def add_noise(
    clean: Sequence[Pair],
    noise: float,
    seed: int = 1,
    kinds: Sequence[str] = DEFAULT_KINDS,
    foreign: Sequence[str] = (),
    spare: Sequence[Pair] = (),
    target_share: float = 0.8,
) -> list[tuple[Pair, str]]:
    """The clean pairs mixed with enough noisy ones to make up the share ``noise``, each with its kind.

    The noise is made from ``spare`` pairs if there are any, and otherwise from the clean ones.
    """
    _check_share(noise)
    draw = random.Random(seed)
    material = draw.sample(spare or clean, len(spare or clean))
    maker = NoiseMaker(material, seed, foreign, target_share)
    labelled = [(pair, "clean") for pair in clean]
    for number in range(round(len(clean) * noise / (1 - noise))):
        kind = kinds[number % len(kinds)]
        attempts = (maker.spoil(material[(number + step) % len(material)], kind) for step in range(len(material)))
        spoiled = next(filter(None, attempts), None)
        if spoiled is None:
            raise InputError(f"These pairs are too few or too short to make {kind} noise from. Leave that kind out.")
        labelled.append((spoiled, kind))
    draw.shuffle(labelled)
    return labelled


def write_corpus(
    directory: Path,
    train: Sequence[tuple[Pair, str]],
    held_out: Mapping[str, Sequence[Pair]],
    note: str,
    languages: tuple[str, str] = ("de", "en"),
) -> None:
    """Write ``SPLIT.LANGUAGE`` for train and each held-out split, ``train.kind``, and a note on their origin."""
    for split, pairs in {"train": [pair for pair, _ in train], **held_out}.items():
        for side, language in enumerate(languages):
            write_text(directory / f"{split}.{language}", "".join(pair[side] + "\n" for pair in pairs))
    write_text(directory / "train.kind", "".join(kind + "\n" for _, kind in train))
    write_text(directory / NOTE, f"{note}\ntrain.kind names each training pair's origin. Training never reads it.\n")


def write_made_corpus(
    directory: Path,
    pairs: int = 20_000,
    noise: float = 0.6,
    seed: int = 1,
    trusted: int = 500,
    valid: int = 300,
    test: int = 300,
    kinds: Sequence[str] = DEFAULT_KINDS,
) -> None:
    """Generate a German-English corpus of ``pairs`` training pairs. No German sentence is drawn twice."""
    _check_share(noise)
    grammar = Grammar(seed)
    translations: dict[str, str] = {}
    while len(translations) < pairs + trusted + valid + test:
        translations.setdefault(*grammar.pair())
    drawn = list(translations.items())
    random.Random(seed).shuffle(drawn)  # short sentences run out first, so the order of drawing is not uniform
    held_out = {
        split: [drawn.pop() for _ in range(size)]
        for split, size in {"trusted": trusted, "valid": valid, "test": test}.items()
    }
    clean = max(1, round(pairs * (1 - noise)))
    french = [grammar.french() for _ in range(pairs // len(kinds) + 1)]
    train = add_noise(drawn[:clean], 1 - clean / pairs, seed, kinds, french, spare=drawn[clean:])
    note = f"Generated text: a small German-English grammar wrote it (seed {seed}), and {noise:.0%} of train is noise."
    write_corpus(directory, train, held_out, note)
