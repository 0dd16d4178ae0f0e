"""What every policy answers with: shares of examples to draw from intervals of a rank order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

CELLS = 256


def cell_edges(edges: NDArray[np.int64]) -> NDArray[np.int64]:
    """The bounds of the small cells that ranks are drawn from without replacement. ``edges`` are among them."""
    return np.union1d(edges, np.linspace(0, edges[-1], CELLS + 1).astype(np.int64))


@dataclass(frozen=True, eq=False)
class Mixture:
    """Draw the share ``weights[i]`` of examples uniformly from the ranks ``starts[i]`` to ``stops[i] - 1``."""

    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    weights: NDArray[np.float64]

    @classmethod
    def over(cls, starts: ArrayLike, stops: ArrayLike, weights: ArrayLike | None = None) -> "Mixture":
        """Weights are normalised. Without them, every example in the intervals is equally likely."""
        first, last = np.asarray(starts, dtype=np.int64), np.asarray(stops, dtype=np.int64)
        shares = np.asarray(last - first if weights is None else weights, dtype=np.float64)
        if shares.shape != first.shape:
            raise ValueError(f"expected {len(first)} weights, got {shares.size}")
        if not np.isfinite(shares).all() or (shares < 0).any() or shares.sum() <= 0:
            raise ValueError(f"weights must be finite, not negative and not all zero, got {shares.tolist()}")
        used = shares > 0
        if (last <= first)[used].any():
            raise ValueError("an empty interval cannot have weight")
        return cls(first[used], last[used], shares[used] / shares.sum())

    @classmethod
    def of_bins(cls, edges: NDArray[np.int64], weights: ArrayLike | None = None) -> "Mixture":
        """Bin ``i`` holds the ranks from ``edges[i]`` up to ``edges[i + 1]``."""
        return cls.over(edges[:-1], edges[1:], weights)

    @classmethod
    def first(cls, count: int) -> "Mixture":
        return cls.over([0], [count])

    def shares(self, edges: NDArray[np.int64]) -> NDArray[np.float64]:
        """The share of draws that falls into each bin."""
        below = np.clip((edges[:, None] - self.starts) / (self.stops - self.starts), 0, 1)
        return np.diff(below @ self.weights).clip(0)
