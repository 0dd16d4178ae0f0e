"""Text to subword ids in bulk. Each distinct word goes through SentencePiece once; the rest is array work."""

from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sentencepiece import SentencePieceProcessor

from data_prep.runtime.spans import spans
from data_prep.runtime.workers import available_cores

_REMEMBERED_WORDS = 600_000
_REMEMBERED_IDS = 4_000_000
_THREADED_TEXTS = 30_000  # more than the new words of a chunk, whose workers have a core each


def _flatten(rows: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    return np.fromiter(chain.from_iterable(rows), np.int32, lengths.sum()), lengths


class Segmenter:
    """Gives indices into ``pieces``: the model's own pieces by id, then any further ``symbols``.

    The further symbols matter because fairseq-preprocess gives ids to characters that SentencePiece does not know.
    Without a model, the text is taken as segmented already and is split on white space.
    """

    def __init__(self, model: bytes | None, symbols: Iterable[str] = ()) -> None:
        self.model = model
        processor = cast(Any, SentencePieceProcessor(model_proto=model) if model else None)
        self.processor = processor
        self.pieces: list[str] = processor.id_to_piece(list(range(len(processor)))) if model else ["<unk>"]
        self._own_pieces = len(self.pieces)
        self._unknown = processor.unk_id() if model else 0
        self._by_word = not model or self._words_are_independent()
        self.pieces += sorted(set(symbols) - set(self.pieces))
        self._index = {piece: index for index, piece in enumerate(self.pieces)}
        self._forget()

    def _words_are_independent(self) -> bool:
        encode = self.processor.encode
        return not any("▁" in piece[1:] for piece in self.pieces) and encode(" a  b ") == encode("a") + encode("b")

    def _forget(self) -> None:
        self._slots: dict[str, int] = {}
        self._ids = np.empty(0, np.int32)
        self._lengths = np.empty(0, np.int64)

    def _encode(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        if not self.model:
            return _flatten([self._look_up(text.split()) for text in texts])
        rows = self.processor.encode(texts, num_threads=available_cores() if len(texts) > _THREADED_TEXTS else 1)
        if len(self.pieces) > self._own_pieces:
            rows = [
                self._look_up(self.processor.encode(text, out_type=str)) if self._unknown in row else row
                for text, row in zip(texts, rows, strict=True)
            ]
        return _flatten(rows)

    def _look_up(self, pieces: list[str]) -> list[int]:
        return [self._index.get(piece, self._unknown) for piece in pieces]

    def __call__(self, text: Sequence[str] | pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The flat ids of all sentences, and each sentence's length."""
        column = text if isinstance(text, pa.Array) else pa.array(text, pa.large_string())
        if not self._by_word or not len(column):
            return self._encode(column.to_pylist())
        if len(self._slots) > _REMEMBERED_WORDS or len(self._ids) > _REMEMBERED_IDS:
            self._forget()
        sentences = pc.split_pattern(column, " ")
        coded = sentences.values.dictionary_encode()
        words = coded.dictionary.to_pylist()
        slots = np.fromiter(map(self._slots.get, words, repeat(-1)), np.int64, len(words))
        if len(new := np.flatnonzero(slots < 0)):
            new_words = [words[position] for position in new.tolist()]
            ids, lengths = self._encode(new_words)
            slots[new] = np.arange(len(new)) + len(self._slots)
            self._slots.update(zip(new_words, slots[new].tolist(), strict=True))
            self._ids = np.concatenate([self._ids, ids])
            self._lengths = np.concatenate([self._lengths, lengths])
        running = coded.indices.to_numpy()
        starts = (np.cumsum(self._lengths) - self._lengths)[slots].take(running)
        lengths = self._lengths[slots].take(running)
        return self._ids.take(spans(starts, lengths)), np.add.reduceat(lengths, sentences.offsets.to_numpy()[:-1])

    def model_ids(self, ids: np.ndarray) -> np.ndarray:
        """The same text in the model's own ids."""
        return ids if len(self.pieces) == self._own_pieces else np.where(ids < self._own_pieces, ids, self._unknown)

    def __reduce__(self) -> tuple[type, tuple[bytes | None, list[str]]]:
        return type(self), (self.model, self.pieces)
