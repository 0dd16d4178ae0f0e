"""What each bin holds: scores, lengths and a few pairs, from a sample whose size does not grow with the corpus."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from data_prep.corpus import Corpus
from nmt_curriculum.runs.history import Floats, Ints

SAMPLE = 5000
LONGEST_TEXT = 400
PERCENTILES = (5, 50, 95)


@dataclass(frozen=True, eq=False)
class Profile:
    scores: Floats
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


def profile_bins(corpus: Corpus, examples: int) -> list[Profile]:
    train, profiles = corpus.split("train"), []
    shown = [spread_ranks(one.start, one.stop, examples) for one in corpus.bins]
    pairs = iter(corpus.text(np.concatenate(shown)))
    for one, chosen in zip(corpus.bins, shown, strict=True):
        ranks = spread_ranks(one.start, one.stop, SAMPLE)
        indices = corpus.order[ranks]
        texts = [(_clipped(source), _clipped(target)) for _, (source, target) in zip(chosen, pairs, strict=False)]
        scores = corpus.ranked_scores[ranks].astype(float)
        profiles.append(Profile(scores, train.source.sizes[indices], train.target.sizes[indices], texts))
    return profiles
