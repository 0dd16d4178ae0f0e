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


class KeyIndex:
    """Numbers distinct scrambled uint32 keys from 1; any other key gets 0. A hash table probed by whole arrays."""

    def __init__(self, keys: np.ndarray) -> None:
        ordered = np.sort(keys)
        self.keys = np.concatenate([np.zeros(1, np.uint32), ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
        self.mask = (1 << (4 * len(self.keys)).bit_length()) - 1
        self.slots = np.zeros(self.mask + 1, np.int32)
        waiting = np.arange(1, len(self.keys))
        places = self.keys[1:].astype(np.intp) & self.mask
        while len(waiting):
            free = self.slots[places] == 0
            self.slots[places[free]] = waiting[free]
            unplaced = self.slots[places] != waiting
            waiting, places = waiting[unplaced], (places[unplaced] + 1) & self.mask

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: np.ndarray) -> np.ndarray:
        flat = keys.ravel()
        numbers = self.slots.take(flat & self.mask, mode="wrap").astype(np.intp)
        waiting = np.flatnonzero((self.keys.take(numbers, mode="wrap") != flat) & (numbers != 0))
        step = 0
        while len(waiting):
            step += 1
            sought = flat[waiting]
            numbers[waiting] = found = self.slots.take((sought + step) & self.mask)
            waiting = waiting[(self.keys.take(found) != sought) & (found != 0)]
        return numbers.reshape(keys.shape)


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
