"""The Q-network and its update: Double DQN with a duelling network and a target network."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from agents.dqn.actions import INPUTS, STATE_INPUTS

HIDDEN = 48
ADVANTAGE_UNIT = 0.003  # nats: what one decision typically changes in the end
TARGET_RATE = 0.02


def layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU(), nn.Linear(hidden, outputs)
    )


class QNetwork(nn.Module):
    """The validation log-likelihood that is still to be gained, in nats, after each action."""

    def __init__(self) -> None:
        super().__init__()
        self.value, self.advantage = layers(STATE_INPUTS, HIDDEN // 3, 1), layers(INPUTS, HIDDEN, 1)

    def forward(self, described: Tensor) -> Tensor:
        """(..., actions, INPUTS) -> (..., actions)."""
        advantages = ADVANTAGE_UNIT * self.advantage(described)[..., 0]
        return self.value(described[..., 0, :STATE_INPUTS]) + advantages - advantages.mean(-1, keepdim=True)


class QLearning:
    """A row of replay holds a ``state``, the M ``actions`` that were tried from it, and for each of those the sum of
    the next n rewards and the state ``after`` them. ``going_on`` is 0 if the run ended there. Nothing is discounted,
    since only the final model counts.
    """

    def __init__(self, network: QNetwork, rate: float) -> None:
        self.network, self.target = network, copy.deepcopy(network)
        self.optimiser = torch.optim.Adam(network.parameters(), rate)

    def update(self, rows: dict[str, Tensor]) -> None:
        returns = rows["reward"]
        if "after" in rows:
            with torch.no_grad():
                followed = self.network(rows["after"]).argmax(-1, keepdim=True)
                returns = returns + rows["going_on"] * self.target(rows["after"]).gather(-1, followed)[..., 0]
        errors = self.network(rows["state"]).gather(-1, rows["actions"]) - returns
        # What the tries from one state share is hundreds of times what sets them apart, and changes no choice.
        shared = errors.mean(-1, keepdim=True)
        apart = (errors - shared) / ADVANTAGE_UNIT
        loss = huber_loss(shared, torch.zeros_like(shared)) + huber_loss(apart, torch.zeros_like(apart), delta=0.3)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(list(self.target.parameters()), list(self.network.parameters()), TARGET_RATE)

    def state_dict(self) -> dict[str, Any]:
        return {"target": self.target.state_dict(), "optimiser": self.optimiser.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.target.load_state_dict(state["target"])
        self.optimiser.load_state_dict(state["optimiser"])
