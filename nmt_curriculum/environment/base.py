"""The environment's contract, whatever is being trained: an action is a mixture of bins, and a step trains on it."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray

from agents.mixture import Mixture
from agents.policy import FEATURES, Bins, Policy
from data_prep.errors import InputError
from data_prep.runtime.plugins import is_plugin, load_plugin
from data_prep.utility.order import NOISE, UTILITY
from nmt_curriculum.batches import Ints
from nmt_curriculum.environment.probes import Probes, finite
from nmt_curriculum.hardware import ranks
from nmt_curriculum.options.curriculum import AgentOptions

FEATURE_BOUND = 20.0
LONGEST_INTERVAL = 500
RECENT_DECISIONS = 2  # the time constant of ``recent_share``

Observation: TypeAlias = NDArray[np.float32]
Actions = Literal["discrete", "box"]


@dataclass
class Tally:
    """Running totals of an episode."""

    sentences: list[int]  # examples of each bin
    recent_shares: list[float]
    updates: int = 0
    target_tokens: int = 0  # what the loss is summed over
    likelihood: float | None = None  # the reward's measure, when it was last taken
    probed_at: int | None = None


class BinnedEnv(gymnasium.Env[Observation, Any]):
    """An episode is one training run. The reward is the gain in validation log-likelihood.

    The observation is ``agents.policy.FEATURES`` for each bin, flattened. Progress is among them, so the end of the
    budget is a termination. With K bins, the discrete action ``k < K`` is the bins 0 to ``k`` together, and
    ``K + k`` is bin ``k + 1`` alone. A ``box`` action gives each bin a weight, from none at -1 to the most at 1.

    ``step`` is ``begin``, then ``update`` for a decision's length, then ``reward`` and ``features``. The toolkit's own
    loop calls these directly, which allows any interval of ranks and skips what a policy does not look at.

    A subclass gives ``_train``, and adds its learner to ``restart`` and to the state.
    """

    metadata = {"render_modes": []}  # noqa: RUF012

    def __init__(
        self, bins: Bins, signals: Probes, budget: int, per_update: float, options: AgentOptions, actions: Actions
    ) -> None:
        """``budget`` is in updates, each of about ``per_update`` examples."""
        self.bins, self.signals, self.budget, self._per_update, self.options = (
            bins,
            signals,
            budget,
            per_update,
            options,
        )
        self.interval = self.interval_for(Policy)
        self._measure: Callable[[Any], float] = lambda _: signals.reward_likelihood()
        if options.reward:
            if not is_plugin(options.reward):
                raise InputError(f"--reward {options.reward} should be written FILE.py:NAME or MODULE:NAME.")
            self._measure = load_plugin(options.reward, "--reward")
        count = len(bins)
        box, discrete = gymnasium.spaces.Box(-1, 1, (count,)), gymnasium.spaces.Discrete(2 * count - 1)
        self.action_space = box if actions == "box" else discrete
        self.observation_space = gymnasium.spaces.Box(-FEATURE_BOUND, FEATURE_BOUND, (count * len(FEATURES),))

    def _train(self) -> tuple[Ints, int, torch.Tensor]:
        """One update on ``mixture``: the ranks drawn, their target tokens, and the smoothed and unsmoothed loss."""
        raise NotImplementedError

    def _trainable(self, mixture: Mixture) -> Mixture:
        """What can be trained on now, of the mixture that a policy asks for."""
        return mixture

    def limited(self, mixture: Mixture) -> Mixture:
        """With less of any bins that should not fill a run, however large they are."""
        return mixture

    def interval_for(self, policy: Policy | type[Policy]) -> int:
        """Updates between the policy's decisions."""
        fitting = math.ceil(min(LONGEST_INTERVAL * Policy.decisions, self.budget) / policy.decisions)
        return self.options.decision_interval or max(policy.shortest_interval, fitting)

    def restart(self, seed: int) -> None:
        self.signals.reset(seed)
        self.tally = Tally([0] * len(self.bins), [0.0] * len(self.bins))
        self._losses: list[torch.Tensor] = []
        self._summed_losses = np.zeros(2)
        self.mixture, self.decision_end = self.bins.only(slice(None)), 0

    def replan(self, updates: int) -> None:
        """Change the budget while the run is under way."""
        self.budget, self.decision_end = updates, min(updates, self.decision_end)

    @property
    def progress(self) -> float:
        return self.tally.updates / self.budget

    @property
    def planned_pairs(self) -> float:
        return self.budget * self._per_update

    @property
    def epochs(self) -> NDArray[np.float64]:
        return np.array(self.tally.sentences) / self.bins.sizes

    def begin(self, mixture: Mixture) -> None:
        """Train on ``mixture`` until ``decision_end``. Among several ranks, the first one's mixture holds."""
        if ranks.joined():
            shared = ranks.from_first_rank(np.concatenate([mixture.starts, mixture.stops, mixture.weights]))
            starts, stops, weights = shared.reshape(3, -1)
            mixture = Mixture(starts.astype(np.int64), stops.astype(np.int64), weights)
        mixture = self._trainable(mixture)
        self.mixture, self.decision_end = mixture, min(self.budget, self.tally.updates + self.interval)
        earlier = np.array(self.tally.recent_shares)
        self.tally.recent_shares = (earlier + (mixture.shares(self.bins.edges) - earlier) / RECENT_DECISIONS).tolist()

    def update(self) -> None:
        drawn, tokens, losses = self._train()
        self._losses.append(losses)
        per_bin = np.bincount(self.bins.edges.searchsorted(drawn, "right") - 1, minlength=len(self.bins))
        self.tally.sentences = (per_bin + self.tally.sentences).tolist()
        self.tally.target_tokens += tokens
        self.tally.updates += 1

    def losses(self) -> NDArray[np.float64]:
        """The episode's smoothed and unsmoothed training loss so far, summed, in nats. This waits for the device."""
        for losses in torch.stack(self._losses).cpu().numpy() if self._losses else []:
            self._summed_losses = self._summed_losses + losses
        self._losses = []
        return finite(self._summed_losses)

    def reward(self) -> float:
        """The gain since the last call; 0 at the first."""
        measure = float(self._measure(self))
        if not math.isfinite(measure):
            raise InputError(f"--reward {self.options.reward} gave {measure}, which is not a finite number.")
        earlier, self.tally.likelihood = self.tally.likelihood, measure
        return 0.0 if earlier is None else measure - earlier

    def train_on(self, mixture: Mixture) -> float:
        """A whole decision; returns its reward."""
        self.begin(mixture)
        while self.tally.updates < self.decision_end:
            self.update()
        return self.reward()

    def features(self) -> Observation:
        if self.tally.probed_at != self.tally.updates:
            self.signals.probe()
            self.tally.probed_at = self.tally.updates
        assert self.signals.smoothed is not None
        columns = {
            "alignment": self.signals.smoothed[:, 0],
            "likelihood_gap": self.signals.smoothed[:, 1],
            "epochs": np.log1p(self.epochs),
            "pace": np.log1p(self.planned_pairs / self.bins.sizes),
            "noise": np.nan_to_num(self.bins.noise, nan=0.5),
            "recent_share": np.array(self.tally.recent_shares),
            "progress": np.full(len(self.bins), self.progress),
            "utility": self.bins.mean(self.bins.grades.utility),
        }
        return np.stack([columns[name] for name in FEATURES], 1).clip(-FEATURE_BOUND, FEATURE_BOUND).astype(np.float32)

    def prototypes(self) -> Observation:
        return self.signals.prototypes()

    def mixture_of(self, action: Any) -> Mixture:
        count = len(self.bins)
        if isinstance(self.action_space, gymnasium.spaces.Box):
            weights = np.clip(action, -1, 1).astype(np.float64) + 1
            return Mixture.of_bins(self.bins.edges, weights if weights.any() else None)
        if not 0 <= int(action) < 2 * count - 1:
            raise ValueError(f"the action {action} is not in {self.action_space}")
        return self.bins.only(slice(int(action) + 1) if action < count else int(action) - count + 1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.restart(int(self.np_random.integers(2**31)))
        self.reward()
        return self.features().ravel(), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self.progress >= 1:
            raise gymnasium.error.ResetNeeded("The budget is spent: call reset.")
        reward = self.train_on(self.mixture_of(action))
        return self.features().ravel(), reward, self.progress >= 1, False, self._info()

    def _info(self) -> dict[str, Any]:
        return {"updates": self.tally.updates, "valid_log_likelihood": self.tally.likelihood, "epochs": self.epochs}

    def state_dict(self) -> dict[str, Any]:
        """All but the learner's weights."""
        return {
            "by_utility": self.bins.order == UTILITY,
            "tally": dataclasses.asdict(self.tally),
            "mixture": [array.tolist() for array in vars(self.mixture).values()],
            "decision_end": self.decision_end,
            "interval": self.interval,
            "losses": self.losses().tolist(),
            "signals": self.signals.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Call ``restart`` first."""
        if state["by_utility"] != (self.bins.order == UTILITY):
            order = UTILITY if state["by_utility"] else NOISE
            raise InputError(
                f"The run began on bins by {order}. Cut them again as they were, with `nmt-curriculum bin`."
            )
        self.tally = Tally(**state["tally"])
        self.mixture = Mixture(*map(np.array, state["mixture"]))
        self.decision_end, self.interval = min(self.budget, state["decision_end"]), state["interval"]
        self._losses, self._summed_losses = [], np.array(state["losses"])
        self.signals.load_state_dict(state["signals"])
