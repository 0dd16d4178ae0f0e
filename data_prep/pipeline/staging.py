"""The first pass over a corpus: check it, store its text in chunks, and find the pairs to leave out."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_prep.errors import InputError
from data_prep.formats.files import Input, locate
from data_prep.formats.pairs import Block, beside_training, read_pairs, read_whole
from data_prep.formats.scores import as_noise, read_scores
from data_prep.options import CorpusOptions
from data_prep.pipeline import dropping
from data_prep.runtime.atomic import atomic_path
from data_prep.store.text import TextStore


@dataclass(frozen=True)
class Inputs:
    train: list[Input]
    whole: list[Input]
    trusted: list[Input]
    held_out: dict[str, Input]  # valid and test

    @classmethod
    def find(cls, options: CorpusOptions, whole: Sequence[Path] = ()) -> "Inputs":
        def found(names: Sequence[Path]) -> list[Input]:
            return [locate(name, options.languages, options.reading.format) for name in names]

        splits = {"valid": options.validpref, "test": options.testpref}
        held_out = {split: found([name])[0] for split, name in splits.items() if name}
        return cls(found(options.trainpref), found(whole), found(options.trustedpref), held_out)


@dataclass(frozen=True)
class Staged:
    store: TextStore
    reasons: np.ndarray  # (rows,) a code from `dropping` for every input pair
    bounds: np.ndarray  # the rows at which the scored corpus, then each whole corpus, starts and ends
    outside_scores: np.ndarray  # (scored rows,) higher is noisier; empty without them

    def save(self, path: Path) -> None:
        with atomic_path(path) as scratch:
            np.savez(
                scratch, sizes=self.store.sizes, reasons=self.reasons, bounds=self.bounds, scores=self.outside_scores
            )

    @classmethod
    def load(cls, path: Path, text: Path) -> "Staged":
        with np.load(path) as saved:
            return cls(TextStore(text, saved["sizes"].tolist()), saved["reasons"], saved["bounds"], saved["scores"])

    def sample(self, count: int, seed: int, rows: int | None = None) -> Block:
        """Up to ``count`` kept pairs from the first ``rows``, drawn evenly and in random order."""
        kept = np.flatnonzero(self.reasons[:rows] == dropping.KEPT)
        return Block(*self.store.take(np.random.default_rng(seed).choice(kept, min(count, len(kept)), replace=False)))


def hash_blocks(blocks: Sequence[Block]) -> np.ndarray:
    return np.concatenate(
        [np.empty(0, np.uint64), *(dropping.hash_pairs(block.source, block.target) for block in blocks)]
    )


def screen(block: Block, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reasons that each pair gives by itself to be dropped, and its hash."""
    reasons = np.zeros(len(block.source), np.uint8)
    reasons[block.malformed] = dropping.MALFORMED
    for side in (block.source, block.target):
        dropping.mark(reasons, ~np.fromiter(map(str.strip, side), bool, len(side)), dropping.EMPTY)
    hashes = dropping.hash_pairs(block.source, block.target)
    dropping.mark(reasons, np.isin(hashes, held_out), dropping.HELD_OUT)
    return reasons, hashes


def read_trusted(inputs: Sequence[Input], options: CorpusOptions, held_out: np.ndarray) -> tuple[Block, dict[str, int]]:
    """The usable trusted pairs, and counts of the others."""
    given = read_whole(inputs, options.languages, options.reading)
    reasons, _ = screen(given, held_out)
    kept, dropped = np.flatnonzero(reasons == dropping.KEPT).tolist(), dropping.count_dropped(reasons)
    if inputs and not kept:
        raise InputError(
            f"--trustedpref has no usable pair: {dropping.describe_dropped(dropped)}. "
            "Give text other than the validation and test text, or leave it out."
        )
    return Block([given.source[row] for row in kept], [given.target[row] for row in kept]), dropped


def stage(inputs: Inputs, options: CorpusOptions, held_out: np.ndarray, folder: Path) -> Staged:
    outside = options.outside_scores
    scores = [read_scores(outside.scores, outside.score_column, options.reading)] if outside.scores else []
    score_column = None if outside.scores else outside.score_column
    parts = [(inputs.train, options.reading, score_column)]
    parts += [([whole], beside_training(options.reading), None) for whole in inputs.whole]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    store, screened, bounds = TextStore(folder), [], [0]
    progress = tqdm(desc="Reading", unit=" pairs", unit_scale=True, leave=False, disable=None)
    with progress, ThreadPoolExecutor(1) as compressor:
        for part, reading, column in parts:
            for block in (block for given in part for block in read_pairs(given, options.languages, reading, column)):
                stored = compressor.submit(store.append, block.source, block.target)
                screened.append(screen(block, held_out))
                scores.append(np.array(block.scores))
                stored.result()
                progress.update(len(block.source))
            bounds.append(sum(store.sizes))
    reasons, hashes = map(np.concatenate, zip(*screened, strict=True))
    del screened
    noise = np.concatenate(scores)
    if outside.given:
        noise = as_noise(noise, outside, bounds[1], ", ".join(map(str, inputs.train)))
        dropping.mark(reasons[: bounds[1]], np.isnan(noise), dropping.UNSCORED)
    if not options.keep_duplicates:
        dropping.mark_repeats(reasons, hashes, preferred_from=bounds[1])
    return Staged(store, reasons, np.array(bounds), noise)
