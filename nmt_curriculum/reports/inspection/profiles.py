"""What each bin holds: scores, lengths and a few pairs, from a sample whose size does not grow with the corpus."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from data_prep.utility.order import UTILITY
from nmt_curriculum.feeder import RankedPairs
from nmt_curriculum.runs.history import Floats, Ints

SAMPLE = 5000
LONGEST_TEXT = 400
PERCENTILES = (5, 50, 95)


@dataclass(frozen=True, eq=False)
class Profile:
    scores: Floats  # noise scores, or utilities where the bins go by those
    source_lengths: Ints  # in subwords, with the end symbol
    target_lengths: Ints
    examples: list[tuple[str, str]]

    def plain(self) -> dict[str, Any]:
        samples = {"score": self.scores, "source_length": self.source_lengths, "target_length": self.target_lengths}
        percentiles = {
            f"{name}_percentiles": dict(zip(PERCENTILES, np.percentile(values, PERCENTILES).tolist(), strict=True))
            for name, values in samples.items()
        }
        return {**percentiles, "examples": self.examples}


def spread_ranks(start: int, stop: int, count: int) -> Ints:
    """At most ``count`` distinct ranks, evenly spread."""
    count = min(count, stop - start)
    return start + ((np.arange(count) + 0.5) * (stop - start) / max(1, count)).astype(np.int64)


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"


def profile_bins(pairs: RankedPairs, examples: int) -> list[Profile]:
    order, profiles = pairs.order, []
    shown = [spread_ranks(one.start, one.stop, examples) for one in order.bins]
    text = iter(order.text(np.concatenate(shown)))
    for one, chosen in zip(order.bins, shown, strict=True):
        ranks = spread_ranks(one.start, one.stop, SAMPLE)
        texts = [(_clipped(source), _clipped(target)) for source, target in islice(text, len(chosen))]
        by_noise = order.name != UTILITY and one.stop <= len(order.corpus.order)
        scores = order.corpus.ranked_scores[ranks] if by_noise else order.weights.utility(order.parts(ranks))
        profiles.append(Profile(scores.astype(float), *pairs.sizes(ranks), texts))
    return profiles
