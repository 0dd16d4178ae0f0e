"""Sentence pairs as scorers see them: text beside subword ids in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from data_prep.runtime.spans import spans

SIDES = ("source", "target")


@dataclass(frozen=True)
class Side:
    """The sentences of one language."""

    text: Sequence[str]
    ids: np.ndarray  # (tokens,) SentencePiece ids of all sentences, with no end-of-sentence marks
    lengths: np.ndarray  # (sentences,) each at least 1

    @classmethod
    def encode(cls, text: Sequence[str], subwords: Any) -> "Side":
        """Encode with a ``SentencePieceProcessor``."""
        rows = subwords.encode(list(text), num_threads=1)
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        return cls(text, np.fromiter(chain.from_iterable(rows), np.int32, lengths.sum()), lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def take(self, rows: np.ndarray) -> "Side":
        lengths = self.lengths[rows].astype(np.int64)
        return Side([self.text[row] for row in rows.tolist()], self.ids[spans(self.starts[rows], lengths)], lengths)

    def __add__(self, other: "Side") -> "Side":
        lengths = np.concatenate([self.lengths, other.lengths])
        return Side([*self.text, *other.text], np.concatenate([self.ids, other.ids]), lengths)


@dataclass(frozen=True)
class Pairs:
    source: Side
    target: Side

    @classmethod
    def encode(cls, source: Sequence[str], target: Sequence[str], subwords: Any) -> "Pairs":
        return cls(Side.encode(source, subwords), Side.encode(target, subwords))

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.source, self.target

    def take(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.source.take(rows), self.target.take(rows))

    def head(self, count: int) -> "Pairs":
        return self.take(np.arange(min(count, len(self))))

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs(self.source + other.source, self.target + other.target)

    def __len__(self) -> int:
        return len(self.source.lengths)
