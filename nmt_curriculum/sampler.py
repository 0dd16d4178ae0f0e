"""Draws ranks under a changing mixture, without replacement, in memory that does not grow with the data."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.mixture import Mixture, cell_edges


def _scramble(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The SplitMix64 finaliser: a stateless hash of each value."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


class RankSampler:
    """Samples the ranks ``0`` to ``edges[-1] - 1``; index your own order with them.

    The ranks are split into small cells, each with a cursor into a permutation that is new for every epoch. So an
    example returns only after the rest of its cell, however the mixture moves. Where an interval covers part of a
    cell, that part is drawn with replacement.
    """

    def __init__(self, edges: ArrayLike, seed: int) -> None:
        """``edges`` are the bins' bounds, from 0 to the number of examples: ``[0, n]`` if there are no bins."""
        self.edges = np.asarray(edges, dtype=np.int64)
        self._cell_edges = cell_edges(self.edges)
        self._cursors = np.zeros(len(self._cell_edges) - 1, dtype=np.int64)
        self._rng = np.random.default_rng(seed)
        self._keys = self._rng.integers(2**63, size=len(self._cursors), dtype=np.uint64)

    def draw(self, mixture: Mixture, count: int) -> NDArray[np.int64]:
        """``count`` ranks in random order, whose shares match the mixture as closely as whole numbers allow."""
        if mixture.starts.min() < 0 or mixture.stops.max() > self.edges[-1]:
            raise ValueError(f"the mixture reaches outside the ranks 0 to {self.edges[-1] - 1}")
        edges = np.union1d(self._cell_edges, np.concatenate([mixture.starts, mixture.stops]))
        cumulative = np.cumsum(mixture.shares(edges))
        points = (self._rng.random() + np.arange(count)) / count * cumulative[-1]
        pieces = np.searchsorted(cumulative, points, side="right")
        ranks = self._rng.integers(edges[pieces], edges[pieces + 1])
        cells = np.searchsorted(self._cell_edges, ranks, side="right") - 1
        whole = np.diff(edges)[pieces] == np.diff(self._cell_edges)[cells]
        ranks[whole] = self._advance(cells[whole])
        return self._rng.permutation(ranks)

    def _advance(self, cells: NDArray[np.intp]) -> NDArray[np.int64]:
        """The next rank of each entry of ``cells``, which is sorted and may repeat."""
        sizes = np.diff(self._cell_edges)[cells]
        earlier_repeats = np.arange(len(cells)) - np.searchsorted(cells, cells)
        epochs, positions = np.divmod(self._cursors[cells] + earlier_repeats, sizes)
        self._cursors += np.bincount(cells, minlength=len(self._cursors))
        # A stride that shares no factor with the cell's size visits each of its ranks once.
        hashes = _scramble(self._keys[cells] + epochs.astype(np.uint64))
        strides = (hashes >> np.uint64(32)).astype(np.int64) % sizes
        while (shared := np.gcd(strides, sizes) != 1).any():
            strides += shared
        offsets = hashes.astype(np.uint32).astype(np.int64)
        return self._cell_edges[cells] + (offsets + strides * positions) % sizes

    def passes(self, ranks: NDArray[np.int64]) -> float:
        """How often these ranks have been drawn, on average."""
        cells = np.searchsorted(self._cell_edges, ranks, side="right") - 1
        return float((self._cursors / np.diff(self._cell_edges))[cells].mean()) if len(ranks) else 0.0

    def state_dict(self) -> dict[str, Any]:
        return {"cursors": self._cursors.tolist(), "keys": self._keys.tolist(), "rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._cursors = np.array(state["cursors"], dtype=np.int64)
        self._keys = np.array(state["keys"], dtype=np.uint64)
        self._rng.bit_generator.state = state["rng"]
