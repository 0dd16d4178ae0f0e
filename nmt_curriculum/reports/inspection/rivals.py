"""Published schedules, laid over a run's bins and decisions."""

from dataclasses import dataclass

import numpy as np

from agents.baselines.schedules import wang_fraction
from agents.mixture import Mixture
from agents.policy import Bins
from data_prep.utility.order import UTILITY, Order
from nmt_curriculum.runs.history import Floats, History, Ints

WANG, REPORTED, UNIFORM = "Wang's schedule", "80/20, reported for the paper", "all data alike"
# Kumar et al. 2019 are reported to settle on the cleanest and the second noisiest of six equal bins.
REPORTED_WEIGHTS = (0.8, 0, 0, 0, 0.2, 0)
PIECES = 4000  # of an order by utility; one pair stands for each


@dataclass(frozen=True, eq=False)
class Rival:
    """Another schedule on the same bins, over the same decisions."""

    shares: Floats  # (decisions, bins)
    overlap: float  # the share of draws that it has in common with the run, decision by decision


def _density(mixture: Mixture, ranks: Ints) -> Floats:
    inside = (mixture.starts <= ranks[:, None]) & (ranks[:, None] < mixture.stops)
    return np.dot(inside, mixture.weights / (mixture.stops - mixture.starts))


def _noise_ranks(order: Order, ranks: Ints) -> Ints:
    """Pairs that are not in the noise order, such as trusted ones, get -1."""
    by_noise, own = order.corpus.order, ranks < len(order.indices)
    places = np.full(max(order.indices.max(), by_noise.max()) + 1, -1)
    places[by_noise] = np.arange(len(by_noise))
    return np.where(own, places[order.indices[ranks * own]], -1)


def _rival(history: History, mixtures: list[Mixture], order: Order | None = None) -> Rival:
    """With ``order``, which is the run's, the ``mixtures`` are over the noise order."""
    edges = history.bins.edges
    bounds = [np.concatenate([one.starts, one.stops]) for one in (*history.mixtures, *mixtures)]
    cuts = np.unique(np.concatenate([edges, np.linspace(0, edges[-1], PIECES).astype(np.int64), *bounds]))
    cuts = cuts[cuts <= edges[-1]]
    ranks, sizes = cuts[:-1], np.diff(cuts)
    their_ranks = _noise_ranks(order, ranks) if order else ranks
    shares, overlaps = [], []
    for ours, theirs in zip(history.mixtures, mixtures, strict=True):
        drawn = _density(theirs, their_ranks) * sizes
        drawn /= drawn.sum()
        shares.append(np.add.reduceat(drawn, ranks.searchsorted(edges[:-1])))
        overlaps.append(np.minimum(drawn, _density(ours, ranks) * sizes).sum())
    return Rival(np.array(shares), float(np.average(overlaps, weights=history.pairs)))


def find_rivals(history: History, order: Order | None) -> dict[str, Rival]:
    """The published schedules go by noise, so a run by utility can be set beside them only with its ``order``."""
    bins, decisions = history.bins, len(history.records)
    uniform = {UNIFORM: _rival(history, [bins.only(slice(None))] * decisions)}
    if bins.order != UTILITY:
        order = None
    elif order:
        edges = order.corpus.edges
        bins = Bins(edges, order.corpus.scored, np.full(len(edges) - 1, np.nan))
    else:
        return uniform
    sixths = np.linspace(0, max(bins.scored, len(REPORTED_WEIGHTS)), len(REPORTED_WEIGHTS) + 1).astype(np.int64)
    fractions = (wang_fraction(update / history.budget) for update in history.updates[:-1])
    return {
        WANG: _rival(history, [bins.cleanest(round(bins.scored * kept)) for kept in fractions], order),
        REPORTED: _rival(history, [Mixture.of_bins(sixths, REPORTED_WEIGHTS)] * decisions, order),
        **uniform,
    }
