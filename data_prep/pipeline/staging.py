"""The first pass over a corpus: check it, store its text in chunks, and find the pairs to leave out."""

import json
import shutil
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_prep.checks.overlap import SentenceSet
from data_prep.errors import InputError
from data_prep.formats.files import encoding_of
from data_prep.formats.lines import read_lines
from data_prep.formats.pairs import Block, beside_training, read_pairs
from data_prep.formats.scores import as_noise, read_scores
from data_prep.options import CorpusOptions, LabelOptions, PrepareOptions
from data_prep.pipeline import dropping
from data_prep.pipeline.inputs import Inputs
from data_prep.pipeline.labels import UNLABELLED, LabelCoder, distinct_names
from data_prep.runtime.atomic import atomic_path
from data_prep.store.manifest import InputFile
from data_prep.store.reasons import KEPT, UNSCORED
from data_prep.store.text import TextStore

_SAMPLED_CHARACTERS = 60_000_000  # a sample of very long pairs has fewer of them


@dataclass(frozen=True)
class Staged:
    store: TextStore
    files: list[InputFile]
    reasons: np.ndarray  # (rows,) a code from `dropping` for every input pair
    outside_scores: np.ndarray  # (scored rows,) higher is noisier; empty without them
    labels: np.ndarray  # (scored rows,) places in `label_names`; empty without them
    label_names: list[str]
    mean_characters: float  # of a pair

    @property
    def bounds(self) -> np.ndarray:
        """The rows at which the scored corpus, then each whole corpus, starts and ends."""
        return np.array([0, *(file.start for file in self.files if file.whole), self.files[-1].stop])

    def save(self, path: Path) -> None:
        notes = json.dumps([self.store.sizes, list(map(asdict, self.files)), self.label_names, self.mean_characters])
        with atomic_path(path) as scratch:
            np.savez(scratch, notes=notes, reasons=self.reasons, scores=self.outside_scores, labels=self.labels)

    @classmethod
    def load(cls, path: Path, text: Path) -> "Staged":
        with np.load(path) as saved:
            sizes, files, names, characters = json.loads(saved["notes"].item())
            arrays = saved["reasons"], saved["scores"], saved["labels"]
        return cls(TextStore(text, sizes), [InputFile(**file) for file in files], *arrays, names, characters)

    def sample(self, count: int, seed: int, rows: int | None = None) -> Block:
        """Up to ``count`` kept pairs from the first ``rows``, drawn evenly and in random order."""
        kept = np.flatnonzero(self.reasons[:rows] == KEPT)
        count = min(count, len(kept), int(_SAMPLED_CHARACTERS / self.mean_characters))
        return Block(*self.store.take(np.random.default_rng(seed).choice(kept, count, replace=False)))


def _read_labels(path: Path | None, options: CorpusOptions) -> Iterable[str]:
    return read_lines(path, encoding_of(path, options.reading)) if path else ()


def _checked_labels(labels: np.ndarray, path: Path, pairs: int, blank: int | None) -> np.ndarray:
    if len(labels) < pairs or (labels[pairs:] != blank).any():
        raise InputError(
            f"{path} has {len(labels):,} labels, but --trainpref has {pairs:,} pairs. "
            "Give one label for each input pair, empty ones included, with no header."
        )
    return labels[:pairs]


def stage(inputs: Inputs, options: CorpusOptions, held_out: SentenceSet, folder: Path) -> Staged:
    outside, preparing = options.outside_scores, isinstance(options, PrepareOptions)
    labelling = options.labelling if isinstance(options, PrepareOptions) else LabelOptions()
    coder = LabelCoder(str(labelling.labels or "--trainpref"))
    scores = [read_scores(outside.scores, outside.score_column, options.reading)] if outside.scores else []
    labels = [coder(_read_labels(labelling.labels, options))]
    columns = {"score_column": None if outside.scores else outside.score_column, "label_column": labelling.label_column}
    names = distinct_names([given.name for given in inputs.train]) + distinct_names([w.name for w in inputs.whole])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    store, files, screened, characters, rows = TextStore(folder), list[InputFile](), [], 0, 0
    progress = tqdm(desc="Reading", unit=" pairs", unit_scale=True, leave=False, disable=None)
    with progress, ThreadPoolExecutor(1) as compressor:
        for name, given in zip(names, inputs.train + inputs.whole, strict=True):
            whole, start, layout = len(files) >= len(inputs.train), rows, {}
            if whole:
                blocks = read_pairs(given, options.languages, beside_training(options.reading))
            else:
                blocks = read_pairs(given, options.languages, options.reading, keep_others=preparing, **columns)
            for block in blocks:
                count = len(block.source)
                lines = np.array(block.lines) if block.lines else np.arange(count) + rows - start + 1
                stored = compressor.submit(store.append, block.source, block.target, lines, block.others)
                reasons, size = dropping.screen(block, held_out, options.max_length)
                screened.append((reasons, dropping.hash_pairs(block.source, block.target)))
                scores.append(np.array(block.scores))
                labels.append(
                    coder([name]).repeat(count) if labelling.label_by_file and not whole else coder(block.labels)
                )
                layout, rows, characters = block.layout, rows + count, characters + size
                stored.result()
                progress.update(count)
            files.append(InputFile(name, list(map(str, given.files)), given.format, start, rows, whole, layout))
    reasons, hashes = map(np.concatenate, zip(*screened, strict=True))
    del screened
    mean_characters = (characters + 1) / max(1, int(np.count_nonzero(reasons == KEPT)))
    noise, codes, scored = np.concatenate(scores), np.concatenate(labels), files[len(inputs.train) - 1].stop
    if labelling.labels:
        codes = _checked_labels(codes, labelling.labels, scored, coder.codes.get(UNLABELLED))
    if outside.given:
        noise = as_noise(noise, outside, scored, ", ".join(map(str, inputs.train)))
        dropping.mark(reasons[:scored], np.isnan(noise), UNSCORED)
    if not options.keep_duplicates:
        dropping.mark_repeats(reasons, hashes, preferred_from=scored)
    return Staged(store, files, reasons, noise, codes, list(coder.codes), mean_characters)
