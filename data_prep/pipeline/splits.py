"""Writes the encoded splits and the raw text of the held-out ones."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from data_prep.corpus import split_prefix
from data_prep.formats.pairs import Block
from data_prep.options import PrepareOptions
from data_prep.pipeline.scored import Scored
from data_prep.runtime.atomic import write_text
from data_prep.store.indexed import write_indexed
from data_prep.store.manifest import RAW, SPM_MODEL
from data_prep.store.reasons import KEPT, REASONS, TOO_LONG
from data_prep.vocabulary.codec import SIDES, Codec, join_subwords
from data_prep.vocabulary.dictionary import UNK

logger = logging.getLogger(__name__)


_SUSPECT_UNKNOWN_SHARE = 0.05


def write_raw(path: Path, split: str, languages: tuple[str, str], block: Block, rule: str | None = None) -> None:
    for language, lines in zip(languages, (block.source, block.target), strict=True):
        # A space takes the place of a bare CR, at which other tools that read the references would break the line.
        text = "".join(join_subwords(line, rule).replace("\r", " ") + "\n" for line in lines)
        write_text(path / RAW / f"{split}.{language}", text)


def _write_held_out(path: Path, split: str, block: Block, codec: Codec, options: PrepareOptions) -> None:
    """Every line is kept, however long or empty, so that it stays beside its reference."""
    write_raw(path, split, options.languages, block, codec.post_process)
    for side, lines in zip(SIDES, (block.source, block.target), strict=True):
        tokens, sizes = codec.finish(*codec.segmenter(lines), side)
        write_indexed(
            split_prefix(path, split, options.languages, side), [(tokens, sizes)], len(codec.dictionary(side))
        )
        if sizes.max() > options.max_length:
            logger.warning(
                f"{split} {side}, line {sizes.argmax() + 1}: {sizes.max():,} subwords, more than any training "
                f"sentence (--max-length {options.max_length}). It is kept."
            )
        if (unknown := np.mean(tokens == UNK)) > _SUSPECT_UNKNOWN_SHARE:
            logger.warning(
                f"{split} {side}: {unknown:.0%} of subwords are unknown. Do the vocabulary and -s, -t fit it?"
            )


def _train_ids(scored: Scored, side: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each chunk's ids and sizes, less the pairs that were set aside after it was encoded."""
    final = np.split(scored.reasons, scored.staged.store.bounds[1:-1])
    for now, (then, tokens, sizes) in zip(final, scored.results.each("reasons", side, f"{side}_sizes"), strict=True):
        stay = now[then == KEPT] == KEPT
        yield (tokens, sizes) if stay.all() else (tokens[np.repeat(stay, sizes)], sizes[stay])


def write_splits(path: Path, scored: Scored, options: PrepareOptions) -> None:
    codec = scored.encoder.codec
    if codec.model:
        (path / SPM_MODEL).write_bytes(codec.model)
    _, trusted = scored.encoder.segment_block(scored.trusted)
    for side, language, pieces in zip(SIDES, options.languages, trusted, strict=True):
        dictionary = codec.dictionary(side)
        dictionary.save(path / f"dict.{language}.txt")
        write_indexed(split_prefix(path, "train", options.languages, side), _train_ids(scored, side), len(dictionary))
        if len(pieces[1]):
            prefix = split_prefix(path, "trusted", options.languages, side)
            write_indexed(prefix, [codec.finish(*pieces, side)], len(dictionary))
    if too_long := len(scored.trusted.source) - len(trusted[0][1]):
        reason = REASONS[TOO_LONG]
        scored.trusted_dropped[reason] = scored.trusted_dropped.get(reason, 0) + too_long
    for split, block in scored.held_out.items():
        _write_held_out(path, split, block, codec, options)
