"""The orders in which a run can see a corpus, each with its bins.

The noise order is the corpus's own. The utility order holds the trusted text too, and has the default bins.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.store.arrays import load_array
from data_prep.store.bins import Bin
from data_prep.utility.parts import LITERALNESS, PARTS, RELEVANCE, TRANSLATION, Weights, fitting_lines, log_probability

NOISE, NOISE_AND_TRUSTED, UTILITY = "noise", "noise+trusted", "utility"
TRUSTED = "trusted"
# Where the bins end, as shares of the corpus. The best pairs are told apart most finely, since they are stressed most.
CUTS = (0.01, 0.03, 0.12, 0.35, 0.65)
_SAMPLE = 512


@dataclass(frozen=True, eq=False)
class Order:
    """``indices`` has each rank's pair: its index in the training split, or that split's size plus its trusted one."""

    corpus: Corpus
    name: str
    indices: np.ndarray
    bins: list[Bin]
    weights: Weights = Weights()  # noqa: RUF009

    @property
    def edges(self) -> np.ndarray:
        return np.array([0, *(one.stop for one in self.bins)], np.int64)

    @property
    def scored(self) -> int:
        return max(one.stop for one in self.bins if not one.whole)

    def record(self) -> dict[str, Any]:
        """What a run's configuration says of its order."""
        return {"order": {"name": self.name, "weights": asdict(self.weights)}, "bins": self.describe()}

    def parts(self, ranks: np.ndarray) -> np.ndarray:
        """(ranks, len(PARTS)). Data that has none stored has only what its scores tell."""
        corpus, parts = self.corpus, np.tile(np.array([0, 1, 0], np.float32), (len(ranks), 1))
        if (stored := stored_parts(corpus)) is not None:
            parts = stored[self.indices[ranks]].astype(np.float32)
        elif corpus.calibrated:
            scored = ranks < len(corpus.order)
            parts[scored, TRANSLATION] = log_probability(corpus.ranked_scores[ranks[scored]])
            parts[scored, LITERALNESS] = 1 - np.minimum(1, ranks[scored] / corpus.scored)
        if self.name != UTILITY and not corpus.calibrated:
            # The user cut these bins by scores of their own, which need not mean that the first bin is best.
            parts[:, [TRANSLATION, LITERALNESS]] = 0, 1
        return parts

    def describe(self) -> list[dict[str, Any]]:
        """Each bin as plain values, with the means of its utility and of the parts, none of them on a log scale."""
        described = []
        for one in self.bins:
            parts = self.parts(spread(one.start, one.stop))
            utility = float(self.weights.utility(parts).mean())
            parts[:, [TRANSLATION, RELEVANCE]] = np.exp(parts[:, [TRANSLATION, RELEVANCE]])
            described.append(
                {**one.record(), "utility": utility, **dict(zip(PARTS, parts.mean(0).tolist(), strict=True))}
            )
        return described

    def text(self, ranks: Iterable[int] | np.ndarray) -> list[tuple[str, str]]:
        """The pairs at ``ranks``. Ask for many at a time."""
        corpus, indices = self.corpus, self.indices[np.fromiter(ranks, np.int64)]
        size, decode = len(corpus.split("train")), corpus.codec.decode
        given = iter(corpus.pairs(indices[indices < size]))

        def trusted(index: int) -> tuple[str, str]:
            split = corpus.split(TRUSTED)
            return decode(split.source[index], "source"), decode(split.target[index], "target")

        return [next(given) if index < size else trusted(index - size) for index in indices]


def spread(start: int, stop: int) -> np.ndarray:
    """Enough ranks of an interval, evenly spaced, to take means over."""
    return np.linspace(start, stop - 1, min(_SAMPLE, stop - start)).round().astype(np.int64)


def stored_parts(corpus: Corpus) -> np.ndarray | None:
    stored = corpus.manifest.get(UTILITY)
    return load_array(corpus.path / stored["parts"]) if stored else None


def fitted_lines(corpus: Corpus, split: str) -> np.ndarray:
    """The lines of a validation set that relevance was fitted on, and which therefore give no reward."""
    fitted = UTILITY in corpus.manifest and split in corpus.valid_splits
    return fitting_lines(len(corpus.split(split)) if fitted else 0)


def _trusted_indices(corpus: Corpus) -> np.ndarray:
    return len(corpus.split("train")) + np.arange(len(corpus.split(TRUSTED)) if corpus.has_split(TRUSTED) else 0)


def _groups(corpus: Corpus, ranked: np.ndarray, trusted: bool) -> Sequence[tuple[str, np.ndarray]]:
    """The scored pairs by the user's labels or else by their places, each group still from best to worst."""
    if (labels := corpus.column("labels")) is not None:
        codes = labels[ranked]
        groups = [(name, ranked[codes == code]) for code, name in enumerate(corpus.labels)]
        return [group for group in groups if len(group[1])]
    shares = np.array(CUTS[trusted:])
    cuts = np.maximum(np.rint(shares * len(ranked)).astype(np.int64), 1 + np.arange(len(shares)))
    return [(f"bin{number}", part) for number, part in enumerate(np.split(ranked, cuts), trusted)]


def rank_by_utility(corpus: Corpus, parts: np.ndarray, weights: Weights) -> Order:
    utility, trusted = weights.utility(parts), _trusted_indices(corpus)

    def best_first(indices: np.ndarray) -> np.ndarray:
        return indices[np.argsort(-utility[indices], kind="stable")]

    groups = [(TRUSTED, best_first(trusted))] if len(trusted) else []
    groups += _groups(corpus, best_first(corpus.order[: corpus.scored]), len(trusted) > 0)
    scored_bins = len(groups)
    groups += [(one.name, best_first(corpus.order[one.start : one.stop])) for one in corpus.bins if one.whole]
    bounds = pairwise(np.cumsum([0, *(len(members) for _, members in groups)]).tolist())
    bins: list[Bin] = []
    for (name, members), (start, stop) in zip(groups, bounds, strict=True):
        noise = 1 - float(np.exp(parts[members, TRANSLATION], dtype=np.float32).mean()) if corpus.calibrated else None
        bins.append(Bin(name, start, stop, np.nan if noise is None else noise, noise, len(bins) >= scored_bins))
    return Order(corpus, UTILITY, np.concatenate([members for _, members in groups]), bins, weights)


def default_order(corpus: Corpus) -> str:
    """Bins that the user cut by score are the default ones, and so are those of data that has no utility."""
    return UTILITY if corpus.manifest.get(UTILITY, {}).get("default") else NOISE


def open_order(corpus: Corpus, name: str = "auto", weights: Weights | None = None) -> Order:
    """With ``weights`` other than the default ones, the utility order is worked out afresh."""
    name = default_order(corpus) if name == "auto" else name
    if name == NOISE:
        return Order(corpus, name, corpus.order, corpus.bins, weights or Weights())
    if name == NOISE_AND_TRUSTED:
        if not len(trusted := _trusted_indices(corpus)):
            raise InputError(f"{corpus.path} has no trusted text to train on. Prepare the data with --trustedpref.")
        last = Bin(TRUSTED, len(corpus.order), len(corpus.order) + len(trusted), np.nan, None, True)
        return Order(corpus, name, np.concatenate([corpus.order, trusted]), [*corpus.bins, last], weights or Weights())
    if (parts := stored_parts(corpus)) is None:
        raise InputError(f"{corpus.path} has no utilities. Add them with `nmt-curriculum bin {corpus.path}`.")
    stored = corpus.manifest[UTILITY]
    if weights and asdict(weights) != stored["weights"]:
        return rank_by_utility(corpus, parts, weights)
    bins = [Bin.of(entry) for entry in stored["bins"]]
    return Order(corpus, name, load_array(corpus.path / stored["order"]), bins, Weights(**stored["weights"]))


def stored_order(record: Mapping[str, Any]) -> tuple[str, Weights | None]:
    """What ``open_order`` needs, from a run's configuration."""
    return record["order"]["name"], Weights(**record["order"]["weights"])
