"""Turns a mixture into the batches that a learner trains on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from agents.mixture import Mixture
from agents.policy import Bins, Grades, grade_edges
from data_prep.corpus import Corpus
from data_prep.utility.order import Order, open_order, spread
from data_prep.utility.parts import Weights
from nmt_curriculum.batches import Batch, Ints, PairStore
from nmt_curriculum.sampler import RankSampler

MOST_BATCHES_AHEAD = 100


class RankedPairs:
    """A corpus's pairs by rank, in the order of its default bins unless another is named."""

    def __init__(
        self,
        corpus: Corpus,
        order: str | Order = "auto",
        weights: Weights | None = None,
        more: Sequence[PairStore] = (),
    ) -> None:
        """``more`` has the pairs whose indices follow those of the training and the trusted text."""
        self.order = open_order(corpus, order, weights) if isinstance(order, str) else order
        self._stores = [*map(corpus.split, filter(corpus.has_split, ("train", "trusted"))), *more]
        self._firsts = np.cumsum([0, *(len(store.source.sizes) for store in self._stores[:-1])])
        self.described = self.order.describe()
        noise = np.array([one.noise for one in self.order.bins], dtype=np.float64)
        self.bins = Bins(self.order.edges, self.order.scored, noise, self._grades(), self.order.name)

    def _grades(self) -> Grades:
        edges = grade_edges(self.order.edges)
        samples = [spread(*span) for span in pairwise(edges)]
        utility = np.array([self.order.weights.utility(self.order.parts(ranks)).mean() for ranks in samples], float)
        lengths = np.array([np.maximum(*self.sizes(ranks)).mean() for ranks in samples])
        return Grades(edges, utility, lengths / np.average(lengths, weights=np.diff(edges)))

    def _places(self, ranks: Ints) -> tuple[list[tuple[PairStore, Ints]], Ints]:
        """The indices in each store, and the permutation that puts their pairs back as ``ranks`` has them."""
        indices = self.order.indices[ranks]
        numbers = self._firsts.searchsorted(indices, "right") - 1
        back = np.argsort(np.argsort(numbers, kind="stable"))
        return [(store, indices[numbers == n] - self._firsts[n]) for n, store in enumerate(self._stores)], back

    def sizes(self, ranks: Ints) -> tuple[Ints, Ints]:
        places, back = self._places(ranks)
        sources = np.concatenate([split.source.sizes[indices] for split, indices in places], dtype=np.int64)
        targets = np.concatenate([split.target.sizes[indices] for split, indices in places], dtype=np.int64)
        return sources[back], targets[back]

    def gather(self, ranks: Ints) -> Batch:
        places, back = self._places(ranks)
        parts = [Batch.gather(split, indices) for split, indices in places if len(indices)]
        return parts[0] if len(parts) == 1 else Batch.gather(Batch.joined(parts), back)

    def probed(self, ranks: Ints) -> Batch:
        """Pairs to measure a bin by, out of these ranks of it."""
        return self.gather(ranks)


class Items(Protocol):
    """Turns drawn ranks into the items that are trained on in their place."""

    def vary(self, ranks: Ints) -> Ints: ...

    def sizes(self, items: Ints) -> tuple[Ints, Ints]: ...

    def take(self, items: Ints) -> tuple[Batch, Ints]: ...


class Feeder:
    """Draws pairs ahead, so that a learner which pads can group them by length. No pair that is drawn is skipped."""

    def __init__(self, pairs: RankedPairs, cut: Callable[[Ints, Ints], list[Ints]], seed: int, items: Items) -> None:
        self._cut, self._items = cut, items
        self._sampler = RankSampler(pairs.bins.edges, seed)
        self._rng = np.random.default_rng([seed, 1])
        self._ready: list[Ints] = []
        self._spare = np.empty(0, dtype=np.int64)
        self._pairs_per_batch = 1.0

    def take(self, mixture: Mixture, count: int, upcoming: int) -> tuple[list[Batch], Ints]:
        """``count`` batches, and the ranks in them, out of ``upcoming`` that this mixture is going to fill."""
        if len(self._ready) < count:
            self._draw(mixture, max(count, min(upcoming, MOST_BATCHES_AHEAD)) - len(self._ready))
        taken, self._ready = self._ready[:count], self._ready[count:]
        batches, drawn = zip(*map(self._items.take, taken), strict=True)
        ranks = np.concatenate(drawn)
        passes = self._sampler.passes(ranks)
        return [replace(batch, passes=passes) for batch in batches], ranks

    def _draw(self, mixture: Mixture, count: int) -> None:
        pool = self._spare
        groups: list[Ints] = []
        # The estimate dates from the last mixture, so come up on the right number from below: few pairs are left over
        # to be trained on under the next one.
        share = 0.25
        while len(groups) <= count:
            wanted = math.ceil(share * (count + 1 - len(groups)) * self._pairs_per_batch)
            pool = np.concatenate([pool, self._items.vary(self._sampler.draw(mixture, wanted))])
            groups = self._cut(*self._items.sizes(pool))
            self._pairs_per_batch, share = len(pool) / len(groups), 0.9
        # The last group may be short, so it waits. Where groups go by length it holds the longest pairs, which are
        # trained on once there are enough of them to fill a batch.
        self._ready += [pool[groups[number]] for number in self._rng.permutation(count)]
        self._spare = pool[np.concatenate(groups[count:])]

    def state_dict(self) -> dict[str, Any]:
        return {
            "sampler": self._sampler.state_dict(),
            "rng": self._rng.bit_generator.state,
            "ready": [ranks.tolist() for ranks in self._ready],
            "spare": self._spare.tolist(),
            "pairs_per_batch": self._pairs_per_batch,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._sampler.load_state_dict(state["sampler"])
        self._rng.bit_generator.state = state["rng"]
        self._ready = [np.array(ranks, dtype=np.int64) for ranks in state["ready"]]
        self._spare, self._pairs_per_batch = np.array(state["spare"], dtype=np.int64), state["pairs_per_batch"]
