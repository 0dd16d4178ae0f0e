"""Condenses a run's many decisions into a few stages, each with the mean mixture of its decisions."""

from dataclasses import dataclass

import numpy as np

from nmt_curriculum.runs.history import Floats, History, Ints, shares_of

MOST_SPANS = 400
MOST_CUTS = 12
SAME_MIXTURE = 0.02  # neighbours that differ in a smaller share of their pairs are one stage


@dataclass(frozen=True, eq=False)
class Stage:
    start: int  # updates
    stop: int
    length: float  # its share of all the pairs that the run trained on
    shares: Floats  # per interval of the edges that the stages were found over


def used_edges(history: History) -> Ints:
    """The bins' bounds, and the ranks inside bins at which the policy cut most, as ``filter`` and ``wang`` do."""
    bounds = [np.setdiff1d([*mixture.starts, *mixture.stops], history.bins.edges) for mixture in history.mixtures]
    cuts = np.concatenate(bounds).astype(np.int64)
    if len(np.unique(cuts)) > MOST_CUTS:
        cuts = np.quantile(cuts, (np.arange(MOST_CUTS) + 0.5) / MOST_CUTS, method="nearest").astype(np.int64)
        # No interval may reach into the end of a bin that the run never drew from.
        stops = np.concatenate([mixture.stops for mixture in history.mixtures])
        cuts = np.append(cuts, [stops[stops <= edge].max(initial=0) for edge in history.bins.edges])
    return np.union1d(history.bins.edges, cuts)


def find_stages(history: History, edges: Ints, most: int, shortest: float) -> list[Stage]:
    """At most ``most`` stages, none below the share ``shortest`` of the run.

    Neighbours are merged by Ward's rule, so the total drawn from each interval stays what the policy asked for.
    """
    bounds = history.spans(MOST_SPANS)
    shares = history.pooled(shares_of(history.mixtures, edges), bounds)
    lengths = np.add.reduceat(history.pairs, bounds[:-1]) / history.pairs.sum()
    while len(lengths) > 1:
        distances = np.abs(np.diff(shares, axis=0)).sum(axis=1) / 2
        needed = (distances < SAME_MIXTURE) | (np.minimum(lengths[:-1], lengths[1:]) < shortest) | (len(lengths) > most)
        if not needed.any():
            break
        costs = distances**2 * lengths[:-1] * lengths[1:] / (lengths[:-1] + lengths[1:])
        first = int(np.where(needed, costs, np.inf).argmin())
        both = slice(first, first + 2)
        shares[first], lengths[first] = np.average(shares[both], axis=0, weights=lengths[both]), lengths[both].sum()
        shares, lengths = np.delete(shares, first + 1, axis=0), np.delete(lengths, first + 1)
        bounds = np.delete(bounds, first + 1)
    updates = history.updates[bounds].tolist()
    return [Stage(*stage) for stage in zip(updates, updates[1:], lengths.tolist(), shares, strict=False)]
