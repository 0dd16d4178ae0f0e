"""Counts of hashed keys that leave out the fold of whoever asks.

Every sentence belongs to a fold by its own hash. It is judged by counts from the other folds alone, so a sentence
that the scorer was fitted on has no advantage over one that it meets later.
"""

import numpy as np

FOLDS = 8


def mix(values: np.ndarray, salt: int = 0) -> np.ndarray:
    """Scramble to uint32, so that sums and exclusive ors of the results rarely collide."""
    mixed = (values.astype(np.uint32) + np.uint32(salt * 0x632BE5AB % 2**32)) * np.uint32(0x9E3779B1)
    mixed ^= mixed >> 15
    mixed *= np.uint32(0x85EBCA77)
    mixed ^= mixed >> 13
    return mixed


class _Table:
    """A hash table that answers most keys with one read, which is what a look-up costs.

    A key's low bits choose its slot. The slot holds the key's high bits, and in its own low bits a flag and the key's
    number. Keys that find their slot taken raise the flag, and go to a further table.
    """

    def __init__(self, keys: np.ndarray, numbers: np.ndarray) -> None:
        size = 1 << (4 * int(numbers.max(initial=1))).bit_length()
        self.mask, self.flag = np.uint32(size - 1), np.uint32(size // 2)
        places, entries = keys & self.mask, (keys & ~self.mask) | numbers
        self.slots = np.zeros(size, np.uint32)
        self.slots[places] = entries
        displaced = np.flatnonzero(self.slots[places] != entries)
        self.slots[places[displaced]] |= self.flag
        self.displaced = np.append(np.uint32(0), numbers[displaced])
        renumbered = np.arange(1, len(self.displaced), dtype=np.uint32)
        self.further = _Table(mix(keys[displaced], 7), renumbered) if len(displaced) else None

    def find(self, keys: np.ndarray) -> np.ndarray:
        entries = self.slots.take(keys & self.mask, mode="wrap")
        matched = (entries ^ keys) <= self.mask
        numbers = entries & (self.flag - 1)
        numbers *= matched
        if self.further and len(waiting := np.flatnonzero((entries & self.flag).astype(bool) > matched)):
            numbers[waiting] = self.displaced.take(self.further.find(mix(keys.take(waiting), 7)))
        return numbers


class KeyIndex:
    """Numbers distinct scrambled uint32 keys from 1; any other key gets 0."""

    def __init__(self, keys: np.ndarray) -> None:
        ordered = np.sort(keys)
        self.keys = np.concatenate([np.zeros(1, np.uint32), ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
        self.table = _Table(self.keys[1:], np.arange(1, len(self.keys), dtype=np.uint32))

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: np.ndarray) -> np.ndarray:
        return self.table.find(keys.ravel()).view(np.int32).reshape(keys.shape)


def tally(numbers: np.ndarray, folds: np.ndarray, weights: np.ndarray | None, size: int) -> np.ndarray:
    """(size, FOLDS) float32: each number's total weight outside each fold."""
    inside = np.bincount(numbers * FOLDS + folds, weights, size * FOLDS).astype(np.float32).reshape(size, FOLDS)
    return inside @ (1 - np.eye(FOLDS, dtype=np.float32))


class FoldCounts:
    def __init__(self, keys: np.ndarray, folds: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.index = KeyIndex(keys)
        counts = tally(self.index.find(keys), folds, weights, len(self.index))
        self.total = float(counts[:, 0].sum()) + 1
        whole = weights is None and counts.max() < 2**16
        self.counts = counts.astype(np.uint16) if whole else counts  # every worker holds a copy

    def get(self, keys: np.ndarray, folds: np.ndarray) -> np.ndarray:
        return self.counts.take(self.index.find(keys) * FOLDS + folds, mode="wrap").astype(np.float32, copy=False)
