"""From scores to an order, and from the order to bins, which are intervals of it."""

import numpy as np

from data_prep.errors import InputError
from data_prep.options.bins import BinOptions
from data_prep.store.bins import Bin

DEFAULT_BINS = 6
_NOISE_LEVELS = (0.5, 0.1, 0.9)  # the most telling first, since a cut too near an earlier one is left out
_SMALLEST_SHARE = 0.02


class BinningError(InputError):
    """The bins that were asked for cannot be cut from these scores."""


def rank(scores: np.ndarray) -> np.ndarray:
    """Indices from cleanest to noisiest, then nan. Ties fall in a fixed random order, as files are often sorted."""
    shuffled = np.random.default_rng(0).permutation(len(scores))
    return shuffled[np.argsort(scores[shuffled], kind="stable")]


def check_enough(pairs: int, options: BinOptions) -> None:
    bins = options.bins or (len(cuts) + 1 if (cuts := options.cuts or options.cut_shares) else DEFAULT_BINS)
    if pairs < bins:
        raise InputError(f"{pairs} usable pairs are too few for {bins} bins. Give more text, or fewer --bins.")


def _divided(edges: list[int], bins: int) -> np.ndarray:
    """Add cuts until there are ``bins``, each time dividing evenly the interval whose parts are largest."""
    sizes = np.diff(edges)
    parts = np.ones(len(sizes), np.int64)
    for _ in range(bins - len(sizes)):
        parts[np.argmax(sizes / parts)] += 1
    inner = [start + size * np.arange(count) // count for start, size, count in zip(edges, sizes, parts, strict=False)]
    return np.concatenate([*inner, edges[-1:]])


def cut(ranked_scores: np.ndarray, options: BinOptions, calibrated: bool, negated: bool = False) -> np.ndarray:
    """The bins' bounds, from 0 to the number of scores. A pair whose score equals a cut goes to the cleaner side.

    ``negated`` says that the scores are outside ones with their sign changed, so ``options.cuts`` change theirs too.
    """
    pairs = len(ranked_scores)
    check_enough(pairs, options)
    if options.cuts or options.cut_shares:
        sign = -1 if negated else 1
        if options.cuts:
            inner = np.searchsorted(ranked_scores, np.sort(sign * np.array(options.cuts)), side="right")
        else:
            inner = np.rint(np.sort(options.cut_shares) * pairs)
        edges = np.array([0, *inner, pairs], np.int64)
        if not np.diff(edges).all():
            best, median, worst = sign * ranked_scores[[0, pairs // 2, -1]] + 0.0
            raise BinningError(
                f"Those cuts leave bin {np.argmin(np.diff(edges))} empty. The {pairs:,} scores run from {best:.6g} "
                f"(cleanest) to {worst:.6g}, with median {median:.6g}. Give other --cuts or --cut-shares."
            )
        return edges
    bounds = [0, pairs]
    if calibrated and not options.bins:
        for position in np.searchsorted(ranked_scores, _NOISE_LEVELS, side="right").tolist():
            if min(abs(position - bound) for bound in bounds) >= _SMALLEST_SHARE * pairs:
                bounds.append(position)
    return _divided(sorted(bounds), options.bins or DEFAULT_BINS)


def describe_bin(name: str, start: int, stop: int, ranked_scores: np.ndarray, calibrated: bool, whole: bool) -> Bin:
    mean = float(ranked_scores[start:stop].mean())
    return Bin(name, int(start), int(stop), mean, mean if calibrated else None, whole)
