"""Prepared data in a pretrained model's subwords. The data is only read: the ids are kept in the hub's cache."""

import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from huggingface_hub import cached_assets_path, constants

from data_prep.corpus import Corpus, Monolingual, Split
from data_prep.runtime.outputs import digest
from data_prep.store.indexed import IndexedTokens, write_indexed
from data_prep.store.manifest import MONO
from data_prep.vocabulary.codec import SIDES, SideName
from data_prep.vocabulary.dictionary import EOS
from nmt_curriculum.batches import Ints, Sentences, positions_within
from nmt_curriculum.learners.transformers.codec import PretrainedCodec

logger = logging.getLogger(__name__)

BLOCK_LINES = 10_000


def _cut_short(sentences: Sentences, longest: int) -> tuple[Ints, Ints]:
    sizes = np.minimum(sentences.sizes, longest)
    tokens = sentences.tokens[positions_within(sentences.sizes) < longest]
    tokens[np.cumsum(sizes) - 1] = EOS
    return tokens, sizes


class TokenizedCorpus(Corpus):
    codec: PretrainedCodec

    def __init__(self, prepared: Corpus, codec: PretrainedCodec) -> None:
        super().__init__(prepared.path, prepared.manifest)
        self.prepared, self.codec = prepared, codec
        self._tokenized: dict[str, Split] = {}

    def _prepared_ids(self, name: str, side: SideName) -> IndexedTokens:
        monolingual = self.prepared.monolingual() if name == MONO else None
        return monolingual.tokens if monolingual else getattr(self.prepared.split(name), side)

    def _blocks(self, name: str, side: SideName) -> Iterator[list[str]]:
        """The split's text as it was given, or rebuilt from its ids where that is not kept."""
        if name == "train" and self.manifest["chunks"]:
            rows = np.asarray(self.input_rows())
            for start in range(0, len(rows), 10 * BLOCK_LINES):
                lines = self.store.take(rows[start : start + 10 * BLOCK_LINES])[SIDES.index(side)]
                yield from (lines[at : at + BLOCK_LINES] for at in range(0, len(lines), BLOCK_LINES))
            return
        ids, decode = self._prepared_ids(name, side), self.prepared.codec.decode
        text = iter(self.raw(name, side) or (decode(ids[index], side) for index in range(len(ids))))
        while block := list(itertools.islice(text, BLOCK_LINES)):
            yield block

    def _write(self, name: str, side: SideName, prefix: Path) -> None:
        longest, over_long = self.codec.longest(side), 0

        def parts() -> Iterator[tuple[Ints, Ints]]:
            nonlocal over_long
            for block in self._blocks(name, side):
                sentences = self.codec.sentences(block, side)
                if name in ("train", "trusted", MONO):
                    over_long += int((sentences.sizes > longest).sum())
                    yield _cut_short(sentences, longest)
                else:
                    yield sentences.tokens, sentences.sizes

        write_indexed(prefix, parts(), len(self.codec.dictionary(side)))
        if over_long:
            logger.warning("%d %s sentences of %s are cut to the model's %d subwords.", over_long, side, name, longest)

    def _side(self, name: str, side: SideName) -> IndexedTokens:
        ids = self._prepared_ids(name, side).prefix
        content = digest([Path(f"{ids}.bin"), Path(f"{ids}.idx"), *sorted(self.path.glob("dict.*.txt"))])
        folder = cached_assets_path("nmt-curriculum", self.codec.digest, content, assets_dir=constants.HF_ASSETS_CACHE)
        prefix = folder / f"{name}-{side}"
        with FileLock(f"{prefix}.lock"):  # ranks and parallel runs wait for the first
            if not (done := Path(f"{prefix}.done")).exists():
                if name == "train":
                    logger.info("Cutting the %s side into the model's subwords, once, in %s.", side, folder)
                self._write(name, side, prefix)
                done.touch()
        return IndexedTokens(prefix)

    def has_split(self, name: str) -> bool:
        return self.prepared.has_split(name)

    def split(self, name: str) -> Split:
        if name not in self._tokenized:
            self._tokenized[name] = Split(*(self._side(name, side) for side in SIDES))
        return self._tokenized[name]

    def monolingual(self) -> Monolingual | None:
        prepared = self.prepared.monolingual()
        return Monolingual(self._side(MONO, "target"), prepared.origins) if prepared else None

    def __reduce__(self) -> tuple[Any, ...]:  # type: ignore[override]
        return type(self), (self.prepared, self.codec)
