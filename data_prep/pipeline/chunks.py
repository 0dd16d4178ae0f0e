"""The second pass: fit on a sample, then encode and score chunk by chunk. Finished chunks survive a stop."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from data_prep.errors import InputError
from data_prep.formats.pairs import Block
from data_prep.options import CorpusOptions
from data_prep.pipeline.staging import Staged
from data_prep.runtime.atomic import atomic_path
from data_prep.runtime.workers import available_cores, share_out
from data_prep.scoring.base import SAMPLE_PAIRS, Fitter, Scorer
from data_prep.scoring.columns import SCORE, assess
from data_prep.scoring.fitting import fit_scorer
from data_prep.scoring.pairs import Pairs, Side
from data_prep.store.indexed import token_dtype
from data_prep.store.reasons import EMPTY, KEPT, TOO_LONG
from data_prep.store.text import TextStore
from data_prep.vocabulary import subwords
from data_prep.vocabulary.codec import SIDES, Codec, join_subwords
from data_prep.vocabulary.segmenter import Segmenter

logger = logging.getLogger(__name__)

_SCORED_PER_WORKER, _ENCODED_PER_WORKER = 30_000, 100_000  # on fewer pairs, a process does not earn its start-up
_COLUMN = "column:"

Segmented = list[tuple[np.ndarray, np.ndarray]]  # for each side, flat ids and lengths


@dataclass
class Encoder:
    codec: Codec
    max_length: int
    scoring_segmenter: Segmenter | None = None  # for text that came segmented, which scorers cannot use as it is

    def segment(self, text: pa.RecordBatch, reasons: np.ndarray) -> tuple[pa.RecordBatch, Segmented]:
        """The pairs that stay, and their pieces. Marks in ``reasons`` those whose length rules them out."""
        rows = np.flatnonzero(reasons == KEPT)
        sides = [self.codec.segmenter(column) for column in text.take(rows).columns]
        (_, source), (_, target) = sides
        reasons[rows[np.maximum(source, target) + 1 > self.max_length]] = TOO_LONG
        reasons[rows[np.minimum(source, target) == 0]] = EMPTY
        stay = reasons[rows] == KEPT
        return text.take(rows[stay]), [(ids[np.repeat(stay, lengths)], lengths[stay]) for ids, lengths in sides]

    def segment_block(self, block: Block) -> tuple[pa.RecordBatch, Segmented]:
        columns = [pa.array(side, pa.large_string()) for side in (block.source, block.target)]
        return self.segment(pa.record_batch(columns, names=SIDES), np.zeros(len(block.source), np.uint8))

    def for_scorer(self, text: pa.RecordBatch, segmented: Segmented) -> Pairs:
        sides = []
        for column, (ids, lengths) in zip(text.columns, segmented, strict=True):
            lines = column.to_pylist()
            if self.scoring_segmenter:
                lines = [join_subwords(line, self.codec.post_process) for line in lines]
                lines = [line if any(map(str.isalnum, line)) else f"{line}." for line in lines]  # never no subwords
                sides.append(Side(lines, *self.scoring_segmenter(lines)))
            else:
                sides.append(Side(lines, self.codec.segmenter.model_ids(ids), lengths))
        return Pairs(*sides)


@dataclass
class ChunkTask:
    store: TextStore
    encoder: Encoder
    scorer: Scorer | None
    keep_ids: bool

    def __call__(self, chunk: int, reasons: np.ndarray) -> dict[str, np.ndarray]:
        text, segmented = self.encoder.segment(self.store.read(chunk), reasons)
        result = {"reasons": reasons}
        if self.scorer and len(text):
            columns = assess(self.scorer, self.encoder.for_scorer(text, segmented))
            result |= {_COLUMN + name: values for name, values in columns.items() if self.keep_ids or name == SCORE}
        if self.keep_ids:
            codec = self.encoder.codec
            for side, pieces in zip(SIDES, segmented, strict=True):
                tokens, sizes = codec.finish(*pieces, side)
                result[side] = tokens.astype(token_dtype(len(codec.dictionary(side))))
                result[f"{side}_sizes"] = sizes.astype(np.int32)
        return result


def make_encoder(staged: Staged, trusted: Block, options: CorpusOptions) -> Encoder:
    """Learn or load the subwords."""
    codec, chosen = subwords.given_codec(options.subwords), options.subwords
    if codec and (codec.model or options.outside_scores.given):
        return Encoder(codec, options.max_length)
    pairs = int(np.count_nonzero(staged.reasons == KEPT))
    count = subwords.sample_size(chosen.vocab_size or subwords.default_size(pairs))
    sample = staged.sample(count, options.seed)
    some_trusted = np.random.default_rng(options.seed).permutation(len(trusted.source))[:count].tolist()
    text = sample.source + sample.target
    clean = [side[row] for side in (trusted.source, trusted.target) for row in some_trusted]
    if codec:
        text, clean = ([join_subwords(line, codec.post_process) for line in lines] for lines in (text, clean))
        return Encoder(codec, options.max_length, Segmenter(subwords.learn_model(text, clean, None, pairs)))
    model = subwords.load_model(chosen.spm_model) if chosen.spm_model else None
    model = model or subwords.learn_model(text, clean, chosen.vocab_size, pairs)
    return Encoder(subwords.counted_codec(model, text), options.max_length)


def make_scorer(
    staged: Staged, trusted: Block, encoder: Encoder, options: CorpusOptions, extra: Mapping[str, Fitter] | None
) -> Scorer:
    block = staged.sample(SAMPLE_PAIRS, options.seed, rows=staged.bounds[1])
    sample, clean = (encoder.for_scorer(*encoder.segment_block(pairs)) for pairs in (block, trusted))
    if not len(sample):
        raise InputError(f"No pair is within --max-length {options.max_length} subwords. Give a sentence on each line.")
    logger.info(f"Fitting the scorer on {len(sample):,} pairs of the corpus and {len(clean):,} trusted pairs")
    processor = (encoder.scoring_segmenter or encoder.codec.segmenter).processor
    return fit_scorer(options.scoring, sample, clean or None, options.languages, processor, options.seed, extra)


@dataclass(frozen=True)
class Results:
    """What the chunks gave, on disk."""

    folder: Path
    chunks: int

    def path(self, chunk: int) -> Path:
        return self.folder / f"chunk-{chunk:06d}.npz"

    def each(self, *names: str) -> Iterator[tuple[np.ndarray, ...]]:
        for chunk in range(self.chunks):
            with np.load(self.path(chunk)) as saved:
                yield tuple(saved[name] for name in names)

    def joined(self, name: str) -> np.ndarray:
        return np.concatenate([array for (array,) in self.each(name)])

    def columns(self, kept: np.ndarray) -> dict[str, np.ndarray]:
        """What the scorer said, by input row. The rows that were not ``kept`` get nan, or 0 for a code."""
        parts = defaultdict(list)
        for chunk in range(self.chunks):
            with np.load(self.path(chunk)) as saved:
                for name in saved.files:
                    if name.startswith(_COLUMN):
                        parts[name.removeprefix(_COLUMN)].append(saved[name])
        columns = {}
        for name, values in parts.items():
            columns[name] = np.full(len(kept), np.nan if values[0].dtype.kind == "f" else 0, values[0].dtype)
            columns[name][kept] = np.concatenate(values)
        return columns


def run_chunks(staged: Staged, task: ChunkTask, folder: Path, workers: int | None) -> Results:
    sizes, bounds = staged.store.sizes, staged.store.bounds
    results = Results(folder, len(sizes))
    waiting = [chunk for chunk in range(len(sizes)) if not results.path(chunk).exists()]
    pairs = sum(sizes[chunk] for chunk in waiting)
    if len(waiting) < len(sizes):
        logger.info(f"Resuming: {len(sizes) - len(waiting)} of {len(sizes)} chunks are finished")
    worthwhile = pairs // (_SCORED_PER_WORKER if task.scorer else _ENCODED_PER_WORKER)
    if getattr(task.scorer, "threaded", False):  # it fills the device by itself, so one copy is enough
        workers = 1
    calls = ((chunk, staged.reasons[bounds[chunk] : bounds[chunk + 1]].copy()) for chunk in waiting)

    def save(result: dict[str, Any], chunk: int, _: np.ndarray) -> None:
        with atomic_path(results.path(chunk)) as scratch:
            np.savez(scratch, **result)
        progress.update(sizes[chunk])

    title = "Scoring" if task.scorer else "Encoding"
    with tqdm(desc=title, total=pairs, unit=" pairs", unit_scale=True, leave=False, disable=None) as progress:
        share_out(task, calls, save, min(workers or min(available_cores(), worthwhile), len(waiting)))
    return results
