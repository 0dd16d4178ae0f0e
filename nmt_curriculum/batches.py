"""Sentence pairs in memory, and the two ways of cutting them into batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints: TypeAlias = NDArray[np.int64]


class Store(Protocol):
    """Sentences in a file or in memory."""

    @property
    def tokens(self) -> np.ndarray: ...

    @property
    def starts(self) -> np.ndarray: ...

    @property
    def sizes(self) -> np.ndarray: ...


class PairStore(Protocol):
    @property
    def source(self) -> Store: ...

    @property
    def target(self) -> Store: ...


def positions_within(sizes: Ints) -> Ints:
    """``[2, 3]`` gives ``[0, 1, 0, 1, 2]``."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


@dataclass(frozen=True, eq=False)
class Sentences:
    """Token ids back to back; each sentence ends in the end symbol."""

    tokens: Ints
    sizes: Ints

    @classmethod
    def of(cls, sentences: Sequence[ArrayLike]) -> "Sentences":
        arrays = [np.asarray(sentence, dtype=np.int64) for sentence in sentences]
        return cls(np.concatenate(arrays), np.array([len(array) for array in arrays], dtype=np.int64))

    @classmethod
    def gather(cls, store: Store, indices: ArrayLike) -> "Sentences":
        chosen = np.asarray(indices)
        sizes = np.asarray(store.sizes[chosen], dtype=np.int64)
        places = np.repeat(store.starts[chosen], sizes) + positions_within(sizes)
        return cls(np.asarray(store.tokens[places], dtype=np.int64), sizes)

    @classmethod
    def joined(cls, parts: Sequence["Sentences"]) -> "Sentences":
        return cls(np.concatenate([part.tokens for part in parts]), np.concatenate([part.sizes for part in parts]))

    @property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def split(self) -> list[Ints]:
        return np.split(self.tokens, self.starts[1:])


@dataclass(frozen=True, eq=False)
class Batch:
    source: Sentences
    target: Sentences
    passes: float | None = None  # how often the run has trained on each of these pairs, on average, if that is known

    @classmethod
    def gather(cls, pairs: PairStore, indices: ArrayLike) -> "Batch":
        return cls(Sentences.gather(pairs.source, indices), Sentences.gather(pairs.target, indices))

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        return cls(Sentences.joined([one.source for one in batches]), Sentences.joined([one.target for one in batches]))

    def __len__(self) -> int:
        return len(self.source)


def cut_in_order(source_sizes: Ints, target_sizes: Ints, max_tokens: int, max_sentences: int = 0) -> list[Ints]:
    """Consecutive runs of pairs with at most ``max_tokens`` on either side, for a learner that needs no padding."""
    totals = [np.concatenate([[0], np.cumsum(sizes)]) for sizes in (source_sizes, target_sizes)]
    runs, start = [], 0
    while start < len(source_sizes):
        stop = min(int(total.searchsorted(total[start] + max_tokens, side="right")) - 1 for total in totals)
        stop = max(start + 1, min(stop, start + (max_sentences or stop)))
        runs.append(np.arange(start, stop))
        start = stop
    return runs


def cut_by_length(source_sizes: Ints, target_sizes: Ints, max_tokens: int, max_sentences: int = 0) -> list[Ints]:
    """Groups of pairs of like length that hold at most ``max_tokens`` on either side once padded, shortest first."""
    lengths = np.maximum(source_sizes, target_sizes)
    order = np.lexsort((target_sizes, lengths))
    groups, start = [], 0
    while start < len(order):
        window = lengths[order[start : start + min(max_tokens, max_sentences or max_tokens)]]
        count = max(1, int(np.count_nonzero(window * np.arange(1, len(window) + 1) <= max_tokens)))
        groups.append(order[start : start + count])
        start += count
    return groups
