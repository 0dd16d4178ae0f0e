"""A model of how validation log-likelihood follows from what is trained on, fitted to real whole runs.

A grade teaches in step with its utility, and less with each pass (Goyal et al. 2024). The model loses some of that for
good while text is repeated quickly, and some more if it ends on text that is unlike the validation set's. How soon
repetition sets in differs between runs, and shows in the likelihood gap.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields

import numpy as np
from scipy.optimize import least_squares

from agents.dqn.actions import focus
from agents.dqn.experience import GAP, PROGRESS, UTILITY, Episode
from agents.passes import LEAST_UTILITY, Floats

SEED_NOISE, GAP_NOISE, OFFSET_SPREAD, PACE_SPREAD = 0.015, 0.4, 0.5, 0.7  # the scales that weigh the fit's errors
LATENESS = 4  # a validation counts by this power of its progress, since it is the end that matters


@dataclass(frozen=True)
class Dynamics:
    """The defaults are only where a fit starts."""

    gain: float = 0.4  # nats for each e-fold of what has been learned
    start: float = 0.02  # what is known without any useful text, in budgets of the best
    steepness: float = 0.7  # a grade teaches exp(steepness * utility) of what the best does
    half_life: float = 4.0  # passes after which a grade teaches half as much
    memory: float = 0.1  # the share of the run that counts as lately
    drift: float = 0.3  # nats lost by ending on text that is wholly unlike the validation set's
    drift_steepness: float = 0.3
    overfitting: float = 0.05  # nats lost over a run that repeats its text quickly
    memorising: float = 0.6  # nats of likelihood gap

    def remembered(self, recent: Floats, shares: Floats, elapsed: float) -> Floats:
        return shares + (recent - shares) * np.exp(-elapsed / self.memory)

    def overfitted(self, shares: Floats, costs: Floats, pace: Floats) -> Floats:
        """The nats that a whole run on ``shares`` would lose. ``pace`` is how soon repetition sets in, typically 1."""
        return self.overfitting * (shares * np.log1p(shares / costs * pace[..., None] / self.half_life) ** 2).sum(-1)

    def likelihood(self, utility: Floats, costs: Floats, passes: Floats, recent: Floats, pace: Floats) -> Floats:
        """Less a constant, and before what is ``overfitted``."""
        utility, half_life = utility.clip(LEAST_UTILITY), self.half_life / pace[..., None]
        fresh = half_life / np.log(2) * (1 - np.exp2(-passes / half_life))
        learned = (np.exp(self.steepness * utility) * costs * fresh).sum(-1)
        unlike = (recent * (1 - np.exp(self.drift_steepness * utility))).sum(-1)
        return self.gain * np.log(self.start + learned) - self.drift * unlike

    def gap(self, utility: Floats, passes: Floats, pace: Floats) -> Floats:
        """Less a constant, since the best text may be easier or harder than the validation set's."""
        return self.memorising * (focus(utility) * np.log1p(passes * pace[..., None] / self.half_life)).sum(-1)


def _errors(dynamics: Dynamics, episode: Episode, pace: Floats, offset: float) -> tuple[Floats, Floats]:
    """(tries, decisions): of the likelihood, set against the other tries' at that time, and of the gap."""
    utility = episode.utility - episode.features[0, -1, :, UTILITY].max()
    elapsed = np.diff(episode.features[0, :, 0, PROGRESS])
    passes = np.cumsum(episode.shares * elapsed[:, None], 1) / episode.costs
    recent = episode.shares.copy()
    for step in range(1, len(elapsed)):
        recent[:, step] = dynamics.remembered(recent[:, step - 1], episode.shares[:, step], elapsed[step])
    lost = (dynamics.overfitted(episode.shares, episode.costs, pace) * elapsed).cumsum(1)
    errors = dynamics.likelihood(utility, episode.costs, passes, recent, pace) - lost - episode.rewards.cumsum(1)
    gaps = episode.features[:, 1:, episode.bin_of.astype(int), GAP] @ focus(utility)
    return errors - errors.mean(0), dynamics.gap(utility, passes, pace) + offset - gaps


def fit_dynamics(episodes: Sequence[Episode]) -> tuple[Dynamics, dict[str, float]]:
    """Also gives, in nats, how far apart the tries of an episode ended, and how much of that the fit misses."""
    episodes = [one for one in episodes if one.whole and one.tokens and len(one.rewards) > 1]
    first, count = np.log(astuple(Dynamics())), len(fields(Dynamics))
    if not episodes:
        return Dynamics(), {}
    # A short run learns little more than which words are common, so longer ones count for more.
    lengths = np.array([one.tokens for one in episodes]) / max(one.tokens for one in episodes)

    def all_errors(values: Floats) -> list[tuple[Floats, Floats]]:
        dynamics, own = Dynamics(*np.exp(values[:count])), values[count:].reshape(-1, 2)
        return [_errors(dynamics, one, np.exp(pace), offset) for one, (pace, offset) in zip(episodes, own, strict=True)]

    def residuals(values: Floats) -> Floats:
        parts = [values[:count] - first, (values[count:].reshape(-1, 2) / [PACE_SPREAD, OFFSET_SPREAD]).ravel()]
        for one, length, (likelihoods, gaps) in zip(episodes, lengths, all_errors(values), strict=True):
            weights = length * one.features[0, 1:, 0, PROGRESS] ** LATENESS
            parts += [(weights * likelihoods).ravel() / SEED_NOISE, length * gaps.ravel() / GAP_NOISE]
        return np.concatenate(parts)

    fitted = least_squares(residuals, np.append(first, np.zeros(2 * len(episodes))), loss="soft_l1", max_nfev=60).x
    ends = [one.rewards.sum(1).var() for one in episodes]
    missed = [likelihoods[:, -1].var() for likelihoods, _ in all_errors(fitted)]
    spread, error = np.sqrt(np.average([ends, missed], 1, lengths**2)).tolist()
    return Dynamics(*np.exp(fitted[:count]).tolist()), {"spread": spread, "error": error}
