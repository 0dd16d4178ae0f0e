"""What a policy may look at, and what it answers."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from agents.mixture import Mixture, cell_edges

# The columns of ``View.features``. None depends on the corpus's scale or on a bin's place in the order.
FEATURES = (
    "alignment",  # cosine between the bin's gradient and the validation set's, smoothed over recent probes
    "likelihood_gap",  # the bin's log-likelihood per token less the validation set's, in nats, smoothed likewise
    "epochs",  # ln(1 + passes made over the bin)
    "pace",  # ln(1 + passes that the whole budget would make over this bin alone)
    "noise",  # the scorer's estimate of the bin's share of noise; 0.5 if there is none
    "recent_share",  # the bin's share of recent training
    "progress",  # the share of the budget that is spent; the same for every bin
    "utility",  # the mean utility of the bin's examples, on a log scale on which the best have about 0
)
MOST_GRADES = 8  # in a bin


def grade_edges(edges: NDArray[np.int64]) -> NDArray[np.int64]:
    """Divides each bin evenly into grades, which are whole cells of the sampler."""
    cells = cell_edges(edges)
    places = [np.linspace(*span, MOST_GRADES + 1).round() for span in pairwise(cells.searchsorted(edges))]
    return cells[np.unique(places).astype(np.int64)]


@dataclass(frozen=True, eq=False)
class Grades:
    """Finer intervals of the order, so that the better part of a bin can be drawn more often than the rest."""

    edges: NDArray[np.int64]
    utility: NDArray[np.float64]
    lengths: NDArray[np.float64]  # the cost of training on an example, over that of the corpus's mean example

    def costs(self, planned_pairs: float) -> NDArray[np.float64]:
        """The share of the budget that one pass over each grade takes."""
        return np.diff(self.edges) * self.lengths / planned_pairs

    def mixture(self, shares: NDArray[np.float64]) -> Mixture:
        """That which spends these shares of the budget on the grades."""
        return Mixture.of_bins(self.edges, shares / self.lengths)


@dataclass(frozen=True, eq=False)
class Bins:
    """Bin ``i`` holds the ranks ``edges[i]`` to ``edges[i + 1] - 1``.

    The first ``scored`` ranks are sorted from best to worst, by noise or by utility. Any after them are whole
    corpora, each a bin.
    """

    edges: NDArray[np.int64]
    scored: int
    noise: NDArray[np.float64]  # per bin; nan where unknown
    graded: Grades | None = None
    order: str = "noise"  # the name of the order that the ranks are of

    @cached_property
    def grades(self) -> Grades:
        """Where none were given, each bin is one grade, whose utility follows from its noise."""
        clean = np.nan_to_num(1 - self.noise, nan=1.0).clip(1e-4)
        return self.graded or Grades(self.edges, 2 * np.log(clean), np.ones(len(self)))

    @property
    def bin_of_grade(self) -> NDArray[np.intp]:
        return self.edges.searchsorted(self.grades.edges[:-1], "right") - 1

    @property
    def informative(self) -> bool:
        """Whether the utilities tell good bins from bad. Bins that were cut by outside scores may be in any order."""
        return self.order == "utility" or not np.isnan(self.noise).all()

    def mean(self, by_grade: NDArray[np.float64]) -> NDArray[np.float64]:
        """Over each bin's examples."""
        edges = self.grades.edges
        return np.add.reduceat(by_grade * np.diff(edges), edges.searchsorted(self.edges[:-1])) / self.sizes

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.edges)

    @property
    def scored_bins(self) -> int:
        return int(np.searchsorted(self.edges, self.scored))

    @property
    def mostly_clean(self) -> NDArray[np.bool_]:
        """The cleanest bin, and every other that the scorer does not take to be mostly noise."""
        return ~(self.noise >= 0.5) | (np.arange(len(self)) == 0)

    def only(self, chosen: Any) -> Mixture:
        """Every example of the ``chosen`` bins (an index or a mask) is equally likely."""
        return Mixture.over(np.atleast_1d(self.edges[:-1][chosen]), np.atleast_1d(self.edges[1:][chosen]))

    def cleanest(self, count: int) -> Mixture:
        """The first ``count`` scored ranks, and all whole corpora, which have no score to filter by."""
        return Mixture.over([0, self.scored], [max(1, count), self.edges[-1]])


class View(Protocol):
    """The state of training. Observations are computed when asked for, so a policy pays only for what it uses."""

    @property
    def progress(self) -> float: ...

    @property
    def planned_pairs(self) -> float:
        """About how many examples of the mean length the whole budget draws."""

    def features(self) -> NDArray[np.float32]:
        """(bins, len(FEATURES))."""

    def prototypes(self) -> NDArray[np.float32]:
        """The sentence log-likelihoods of a fixed batch of typical examples from every bin."""


@dataclass(frozen=True, eq=False)
class Choice:
    mixture: Mixture
    notes: dict[str, Any] = field(default_factory=dict)  # plain values for the run's log


class Policy:
    """Subclasses implement ``choose``; those that learn set ``wants_reward`` and implement the rest."""

    wants_reward = False
    by_utility = False  # it spends the budget by the passes rule, so a bin's share grows with its size
    decisions = 60  # how many a run should have, where the budget allows
    shortest_interval = 10  # updates; more where observing is costly
    last_stage = 0.0  # the progress at which the schedule's last stage begins; patience counts from there

    def choose(self, view: View) -> Choice:
        raise NotImplementedError

    def learn(self, reward: float, view: View) -> None:
        """Called after the chosen updates, with the gain in validation log-likelihood, in nats per token."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass
