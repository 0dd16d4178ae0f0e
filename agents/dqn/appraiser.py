"""Estimates each bin's utility from the probes, for when the scores say nothing or are plainly wrong.

It is taught on corpora whose scores are sound, to name the utility that it is not shown.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from agents.dqn.experience import ALIGNMENT, EPOCHS, GAP, PROGRESS, RECENT, UTILITY, Episode
from agents.dqn.network import layers
from agents.passes import LEAST_UTILITY, Floats

HIDDEN, STEPS, BATCH, RATE, DECAY = 16, 1200, 128, 1e-2, 0.1
FOLDS, COVERAGE = 3, 0.99
JITTER = 0.1  # on the inputs, so that a few corpora cannot be learned by heart


def _inputs(features: Floats) -> Tensor:
    """(..., bins, FEATURES) -> each bin's probes on a scale near 1, with how they compare to the other bins'."""
    alignment, gap, epochs = features[..., ALIGNMENT], features[..., GAP].clip(-4, 4), features[..., EPOCHS]
    best = alignment.max(-1, keepdims=True)
    columns = [
        2 * best + 0 * alignment,
        2 * (alignment - best) / (abs(best) + 0.1),
        np.arcsinh(gap),
        np.arcsinh(gap - gap.max(-1, keepdims=True).clip(max=0)).clip(max=0),
        np.arcsinh(gap - gap.mean(-1, keepdims=True)),
        epochs / 2,
        (epochs - epochs.mean(-1, keepdims=True)) / 2,
        np.sqrt(features[..., RECENT].clip(0)),
        np.sqrt(features[..., PROGRESS]),
    ]
    return torch.from_numpy(np.stack(columns, -1, dtype=np.float32))


def relative(utility: Floats) -> Floats:
    return utility - utility.max(-1, keepdims=True)


class Appraiser(nn.Module):
    tolerance: Tensor  # in spreads: how far from its estimate nearly all sound scores lay, on corpora held out

    def __init__(self) -> None:
        super().__init__()
        self.layers = layers(9, HIDDEN, 2)
        self.register_buffer("tolerance", torch.tensor(0.0))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The centre and the spread of a Laplace distribution."""
        centre, spread = self.layers(inputs).unbind(-1)
        return 3 * centre - 3, nn.functional.softplus(spread + 1) + 0.3

    @torch.no_grad()
    def judge(self, observations: Floats, informative: bool) -> Floats:
        """Each bin's utility, 0 for the best, from the latest (decisions, bins, FEATURES), since one probe can mislead.

        Informative scores are believed as far as the probes allow.
        """
        given = relative(observations[-1, :, UTILITY])
        if not self.tolerance:
            return given
        centre, spread = (values.mean(0).double().numpy() for values in self(_inputs(observations)))
        if not informative:
            return relative(centre)
        reach = float(self.tolerance) * spread
        useless = centre - reach <= LEAST_UTILITY
        return relative(given.clip(np.where(useless, -np.inf, centre - reach), centre + reach))


def _examples(episodes: Sequence[Episode]) -> tuple[Tensor, Tensor]:
    wanted = [relative(one.features[..., UTILITY]).clip(LEAST_UTILITY).ravel() for one in episodes]
    inputs = [_inputs(one.features).flatten(0, -2) for one in episodes]
    return torch.cat(inputs), torch.from_numpy(np.concatenate(wanted)).float()


def _fit(inputs: Tensor, wanted: Tensor, steps: int) -> Appraiser:
    appraiser = Appraiser()
    optimiser = torch.optim.AdamW(appraiser.parameters(), RATE, weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)
    for rows in torch.randint(len(inputs), (steps, BATCH)):
        centre, spread = appraiser(inputs[rows] + JITTER * torch.randn(BATCH, inputs.size(1)))
        optimiser.zero_grad()
        ((centre - wanted[rows]).abs() / spread + spread.log()).mean().backward()
        optimiser.step()
        schedule.step()
    return appraiser


def fit_appraiser(episodes: Sequence[Episode]) -> Appraiser:
    """With too few episodes to hold some out, its errors are unknown, and it leaves the scores as they are."""
    episodes = [one for one in episodes if one.scored]
    if len(episodes) < FOLDS:
        return Appraiser()
    inputs, wanted = _examples(episodes)
    steps, errors = min(STEPS, len(inputs)), []
    for fold in range(FOLDS):
        others = _fit(*_examples([one for index, one in enumerate(episodes) if index % FOLDS != fold]), steps)
        unseen, truth = _examples(episodes[fold::FOLDS])
        with torch.no_grad():
            centre, spread = others(unseen)
        errors.append((centre - truth).abs() / spread)
    appraiser = _fit(inputs, wanted, steps)
    appraiser.tolerance = torch.cat(errors).quantile(COVERAGE)
    return appraiser
