"""Mixes reversed and synthetic pairs into what a run draws."""

from typing import Any

import numpy as np

from agents.mixture import Mixture
from nmt_curriculum.augmentation.augmenter import Augmenter
from nmt_curriculum.backtranslation.pairs import REVERSE_TAG, SyntheticPairs, tagged
from nmt_curriculum.batches import Batch, Ints

START, LAST_ROUND = 0.25, 0.85  # the progress at which the first round begins, and the last one has ended
MOST_REVERSED = 0.5  # of the real pairs
MOST_SYNTHETIC = (0.6, 0.97), (0.6, 0.1)  # points of progress, and the share of all pairs at each


class BackTranslation:
    """Stands between the feeder and the augmenter. The item ``rank + size`` is that rank's pair, reversed.

    The reverse direction is trained as much as the policy asks for synthetic pairs, so text that it does not want
    costs nothing.
    """

    def __init__(self, pairs: SyntheticPairs, augmenter: Augmenter, seed: int) -> None:
        self._pairs, self._augmenter, self._size = pairs, augmenter, int(pairs.bins.edges[-1])
        self._rng, self.reversed_share = np.random.default_rng([seed, 3]), 0.0
        pairs.restart(seed)

    def limited(self, wanted: Mixture, progress: float) -> Mixture:
        """Only real pairs teach the source language and the reverse direction, and a model should end on them."""
        synthetic, most = wanted.starts >= self._pairs.first, np.interp(progress, *MOST_SYNTHETIC)
        asked = wanted.weights[synthetic].sum()
        if asked <= most or synthetic.all():
            return wanted
        factors = np.where(synthetic, most / asked, (1 - most) / (1 - asked))
        return Mixture(wanted.starts, wanted.stops, wanted.weights * factors)

    def plan(self, wanted: Mixture, progress: float) -> Mixture:
        """The mixture to train on. Until the model can translate backwards, it has only real pairs."""
        pairs, rounds = self._pairs, self._pairs.options.back_translate_rounds
        if not pairs.learns_reverse:
            pairs.round = 1
            return wanted
        due = int(np.floor(1 + rounds * (progress - START) / (LAST_ROUND - START) + 1e-9))
        pairs.round = max(pairs.round, min(rounds, due))
        asked = float(wanted.shares(np.array([pairs.first, self._size]))[0])
        self.reversed_share = min(MOST_REVERSED, asked) * min(1.0, (1 - progress) / (1 - START))
        if pairs.round:
            return wanted
        starts, stops = np.minimum(wanted.starts, pairs.first), np.minimum(wanted.stops, pairs.first)
        weights = wanted.weights * (stops - starts) / (wanted.stops - wanted.starts)
        return Mixture.over(starts, stops, weights) if weights.any() else pairs.bins.only(0)

    def vary(self, ranks: Ints) -> Ints:
        synthetic = ranks[ranks >= self._pairs.first]
        self._pairs.refresh(synthetic)
        real = np.array(self._augmenter.vary(ranks[ranks < self._pairs.first]))
        # A changed pair stays as it is: reversed, it would teach the model to write typos.
        turned = (self._rng.random(len(real)) < self.reversed_share) & (real >= 0)
        turned &= np.maximum(*self._augmenter.sizes(real)) < self._pairs.longest
        real[turned] += self._size
        return self._rng.permutation(np.concatenate([real, synthetic]))

    def sizes(self, items: Ints) -> tuple[Ints, Ints]:
        turned = items >= self._size
        source, target = self._augmenter.sizes(items - turned * self._size)
        return np.where(turned, target + 1, source), np.where(turned, source, target)

    def take(self, items: Ints) -> tuple[Batch, Ints]:
        forward, turned = items[items < self._size], items[items >= self._size] - self._size
        parts = [self._augmenter.take(forward)] if len(forward) else []
        if len(turned):
            pairs = self._pairs.gather(turned)
            parts.append((Batch(tagged(pairs.target, REVERSE_TAG), pairs.source), turned))
        batches, ranks = zip(*parts, strict=True)
        return Batch.joined(batches), np.concatenate(ranks)

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self._rng.bit_generator.state, "reversed_share": self.reversed_share, **self._pairs.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state, self.reversed_share = state["rng"], state["reversed_share"]
        self._pairs.load_state_dict(state)
