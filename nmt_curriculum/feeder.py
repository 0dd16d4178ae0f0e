"""Turns a mixture into the batches that a learner trains on."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.mixture import Mixture
from agents.policy import Bins
from data_prep.corpus import Corpus
from nmt_curriculum.batches import Batch, Ints, Sentences
from nmt_curriculum.sampler import RankSampler

MOST_BATCHES_AHEAD = 100


class RankedPairs:
    """A corpus's training pairs by rank. With ``with_trusted``, the trusted text follows them as one more bin."""

    def __init__(self, corpus: Corpus, with_trusted: bool = False) -> None:
        self._order, self._train = corpus.order, corpus.split("train")
        self._trusted = corpus.split("trusted") if with_trusted else None
        self.described = [dict(vars(one)) for one in corpus.bins]
        if self._trusted:
            start, stop = len(self._order), len(self._order) + len(self._trusted)
            unscored = {"mean_score": None, "noise": None, "whole": True}
            self.described.append({"name": "trusted", "start": start, "stop": stop, **unscored})
        edges = np.array([0, *(one["stop"] for one in self.described)], dtype=np.int64)
        self.bins = Bins(edges, corpus.scored, np.array([one["noise"] for one in self.described], dtype=np.float64))

    def sizes(self, ranks: Ints) -> tuple[Ints, Ints]:
        if self._trusted:
            batch = self.gather(ranks)
            return batch.source.sizes, batch.target.sizes
        indices = self._order[ranks]
        return self._train.source.sizes[indices].astype(np.int64), self._train.target.sizes[indices].astype(np.int64)

    def gather(self, ranks: Ints) -> Batch:
        count = len(self._order)
        if self._trusted is None or ranks.max() < count:
            return Batch.gather(self._train, self._order[ranks])
        places = [(self._train, self._order[rank]) if rank < count else (self._trusted, rank - count) for rank in ranks]
        sources = Sentences.of([split.source[index] for split, index in places])
        return Batch(sources, Sentences.of([split.target[index] for split, index in places]))


class Feeder:
    """Draws pairs ahead, so that a learner which pads can group them by length. No pair that is drawn is skipped."""

    def __init__(self, pairs: RankedPairs, cut: Callable[[Ints, Ints], list[Ints]], seed: int) -> None:
        self._pairs, self._cut = pairs, cut
        self._sampler = RankSampler(pairs.bins.edges, seed)
        self._rng = np.random.default_rng([seed, 1])
        self._ready: list[Ints] = []
        self._spare = np.empty(0, dtype=np.int64)
        self._pairs_per_batch = 1.0

    def take(self, mixture: Mixture, count: int, upcoming: int) -> list[Ints]:
        """The ranks of ``count`` batches, out of ``upcoming`` that this mixture is going to fill."""
        if len(self._ready) < count:
            self._draw(mixture, max(count, min(upcoming, MOST_BATCHES_AHEAD)) - len(self._ready))
        taken, self._ready = self._ready[:count], self._ready[count:]
        return taken

    def _draw(self, mixture: Mixture, count: int) -> None:
        pool = self._spare
        groups: list[Ints] = []
        # The estimate dates from the last mixture, so come up on the right number from below: few pairs are left over
        # to be trained on under the next one.
        share = 0.25
        while len(groups) <= count:
            wanted = math.ceil(share * (count + 1 - len(groups)) * self._pairs_per_batch)
            pool = np.concatenate([pool, self._sampler.draw(mixture, wanted)])
            groups = self._cut(*self._pairs.sizes(pool))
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
