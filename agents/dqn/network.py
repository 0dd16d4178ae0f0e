"""The value of training on a set of bins. Weights are shared across bins, so one network serves any corpus."""

import torch
from torch import Tensor, nn

from agents.policy import FEATURES

HIDDEN = 32
REWARD_UNIT = 0.05  # nats
REPETITION_COST = 0.15  # nats
VAGUENESS_COST, MOST_VAGUENESS = 0.5, 0.4  # for each nat of the likelihood gap, up to this many
LIKING_GAIN = 5.0  # a single number per bin has to move as fast as a whole layer does
# A state has one row per bin: its features, then its share of the corpus.
ALIGNMENT, GAP, EPOCHS, PACE, NOISE, RECENT, PROGRESS = (FEATURES.index(name) for name in FEATURES[:7])
SIZE = 7


def compress(nats: Tensor) -> Tensor:
    """The network's scale: early rewards are a hundred times the late ones, and would drown them."""
    return (nats / REWARD_UNIT).asinh()


def expand(values: Tensor) -> Tensor:
    return REWARD_UNIT * values.clamp(-10, 10).sinh()


def _passes(states: Tensor, members: Tensor) -> Tensor:
    """(N, A): how often the whole budget would go through each set of bins."""
    return 1 / (members / states[:, None, :, PACE].expm1().clamp(min=1e-3)).sum(-1)


def repetition_cost(states: Tensor, members: Tensor) -> Tensor:
    """(N, A), in nats. Narrowing the data pays at once and costs later, beyond the sight of a low discount.

    The cost grows with the passes that the budget would make over a set's useful pairs, and fades as the run ends. A
    bin counts for less as the scorer takes it to be noisier and, unless the scorer vouches for it, as the model
    finds it harder than the validation set.
    """
    noise = states[..., NOISE]
    useful = ((1 - noise) * (states[..., GAP].clamp(max=0) * (4 * noise).clamp(max=2)).exp()).clamp(min=0.01)
    passes = _passes(states, members * useful[:, None])
    return REPETITION_COST * (1 - states[:, :1, PROGRESS]) * (passes / 2).log1p()


def weights_of(states: Tensor, members: Tensor) -> Tensor:
    """(N, K, F) states and (N, A, K) sets of bins -> each bin's share, with a set's examples equally likely."""
    sizes = members * states[:, None, :, SIZE]
    return sizes / sizes.sum(-1, keepdim=True)


def vagueness_cost(states: Tensor, members: Tensor) -> Tensor:
    """(N, A), in nats. Ending on pairs that are harder than the validation set's leaves the model hedging.

    Likelihood rewards the hedge, so no reward shows this cost; beam search pays it.
    """
    hardness = (-states[..., GAP]).clamp(0, MOST_VAGUENESS)
    return VAGUENESS_COST * states[:, :1, PROGRESS] * (weights_of(states, members) @ hardness[..., None])[..., 0]


def _inputs(states: Tensor) -> Tensor:
    """Each bin's features on a scale near 1, with how it compares to the best bin."""
    alignment, gap, epochs = states[..., ALIGNMENT], states[..., GAP].clamp(min=-3), states[..., EPOCHS]
    best = alignment.amax(1, keepdim=True)
    columns = [
        alignment * 2,
        (alignment - best) / (best.abs() + 0.1),
        gap.asinh(),
        (gap - gap.amax(1, keepdim=True).clamp(max=0)).clamp(max=0).asinh(),
        epochs / 2,
        (epochs - epochs.amax(1, keepdim=True)) / 2,
        states[..., NOISE] * 2 - 1,
        (states[..., PROGRESS] * 2 - 1).clamp(min=0),  # a tenth of a short run is no guide to a tenth of a long one
    ]
    return torch.stack(columns, -1)


def _layers(*sizes: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(sizes[0], sizes[1]), nn.SiLU(), nn.Linear(sizes[1], sizes[2]))


class QNetwork(nn.Module):
    """Duelling: a value of the state, from the bins that were lately trained on, plus the advantage of a mixture."""

    def __init__(self) -> None:
        super().__init__()
        self.describe = _layers(_inputs(torch.zeros(1, 1, SIZE + 1)).size(-1), HIDDEN, HIDDEN)
        self.value = _layers(2 * HIDDEN, HIDDEN, 1)
        self.advantage = _layers(2 * HIDDEN + 2, HIDDEN, 1)

    def forward(self, states: Tensor, members: Tensor, liking: Tensor | None = None) -> Tensor:
        """(N, A) compressed values. ``liking`` is what one run has learned of each bin beyond its features."""
        bins, weights = self.describe(_inputs(states)), weights_of(states, members)
        recent = states[:, None, :, RECENT] @ bins
        chosen = weights @ bins
        passes = _passes(states, members)[..., None]
        novelty = (weights - states[:, None, :, RECENT]).clamp(min=0).sum(-1, keepdim=True)
        advantage = self.advantage(torch.cat([chosen, recent.expand_as(chosen), passes.log1p() / 2, novelty], -1))
        values = (self.value(torch.cat([recent, bins.mean(1, keepdim=True)], -1)) + advantage)[..., 0]
        return values if liking is None else values + LIKING_GAIN * (weights @ liking)

    @torch.no_grad()
    def actions(self, states: Tensor, liking: Tensor | None = None) -> Tensor:
        """(N, 2K - 1, K): each bin alone, then the 2, 3, ... K bins that are worth most alone, together."""
        count = states.size(1)
        alone = torch.eye(count).expand(len(states), -1, -1)
        places = self(states, alone, liking).argsort(dim=1, descending=True, stable=True).argsort(1)
        return torch.cat([alone, (places[:, None] <= torch.arange(1, count)[:, None]).float()], 1)

    @torch.no_grad()
    def worth(self, states: Tensor, members: Tensor, liking: Tensor | None = None) -> Tensor:
        """(N, A) Q-values in nats, by which the agent chooses."""
        costs = repetition_cost(states, members) + vagueness_cost(states, members)
        return expand(self(states, members, liking)) - costs
