"""From scores to the order in which a pacing function admits the images."""

import numpy as np
from numpy.typing import NDArray

from nmt_curriculum.images.options import Order


def arrange(
    order: Order, scores: NDArray[np.float64] | None, labels: NDArray[np.int64], balance: bool, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Positions, the first to be used first. A higher score is harder, and ties fall at random.

    With ``balance``, round ``j`` holds the ``j``-th easiest image of every class, easiest first. The anti-curriculum
    is the reverse of that list. The random and standard orders need no scores.
    """
    shuffled = rng.permutation(len(labels))
    if order in ("random", "standard"):
        return shuffled
    if scores is None or np.shape(scores) != labels.shape:
        raise ValueError(f"the {order} order needs one score for each of the {len(labels)} training images")
    ranked = shuffled[np.argsort(scores[shuffled], kind="stable")]
    if balance:
        by_class = np.argsort(labels[ranked], kind="stable")
        grouped = labels[ranked][by_class]
        rounds = np.empty_like(by_class)
        rounds[by_class] = np.arange(len(grouped)) - np.searchsorted(grouped, grouped)
        ranked = ranked[np.argsort(rounds, kind="stable")]
    return ranked if order == "curriculum" else ranked[::-1]
