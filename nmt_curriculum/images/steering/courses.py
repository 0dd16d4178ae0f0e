"""The two ways to take a run's steps, each with its log: by an order and a pacing, or under a policy."""

import time
from typing import Any

import torch

from agents.policy import Policy
from nmt_curriculum.environment.decisions import Record, begin_decision, end_decision
from nmt_curriculum.images.data.dataset import Split
from nmt_curriculum.images.steering.env import ImageEnv
from nmt_curriculum.images.trainer import Trainer


class Paced:
    """The log has a record for each validation."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.log: list[Record] = []
        self._losses: list[torch.Tensor] = []

    @property
    def seconds(self) -> float:
        return sum(record["seconds"] for record in self.log)

    def update(self) -> None:
        if not self._losses:
            self._began = time.perf_counter()
        self._losses.append(self.trainer.paced_update())

    def validate(self, valid: Split) -> float:
        trainer, loss, self._losses = self.trainer, torch.stack(self._losses).mean().item(), []
        record = {"step": trainer.step, "in_use": trainer.in_use, "train_loss": loss}
        record["seconds"] = time.perf_counter() - self._began
        self.log.append(record | {"valid_accuracy": trainer.evaluate(valid).accuracy})
        return self.log[-1]["valid_accuracy"]

    def state_dict(self) -> dict[str, Any]:
        return self.trainer.state_dict() | {"log": self.log}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.trainer.load_state_dict(state)
        self.log = state["log"]


class Steered:
    """The log has a record for each decision, as that of a translation run has."""

    def __init__(self, env: ImageEnv, policy: Policy) -> None:
        self.env, self.policy, self.trainer, self.seconds = env, policy, env.trainer, 0.0
        self.log: list[Record] = []
        self._record: Record = {}  # of the decision under way; empty between decisions
        self._start: Record = {}

    def update(self) -> None:
        env, began = self.env, time.perf_counter()
        if not self._record:
            self._record, self._start = begin_decision(env, self.policy, len(self.log))
        rate = self.trainer.learning_rate
        env.update()
        rest = end_decision(env, self.policy, self._start) if env.tally.updates >= env.decision_end else {}
        self.seconds += time.perf_counter() - began
        if rest:
            self.log.append(self._record | rest | {"seconds": self.seconds, "lr": rate})
            self._record = {}

    def validate(self, valid: Split) -> float:
        found, record = self.trainer.evaluate(valid), self._record or self.log[-1]
        measures = {
            "valid_nll": float(found.losses.mean()),
            "valid_accuracy": found.accuracy,
            "valid_update": self.trainer.step,
            "valid_seconds": self.seconds,
        }
        if "valid_nll" in record:
            record.setdefault("earlier_validations", []).append({name: record[name] for name in measures})
        record.update(measures)
        return found.accuracy

    def state_dict(self) -> dict[str, Any]:
        standing = {"log": self.log, "record": self._record, "start": self._start, "seconds": self.seconds}
        parts = {"environment": self.env.state_dict(), "policy": self.policy.state_dict()}
        return self.trainer.state_dict() | standing | parts

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.trainer.load_state_dict(state)
        self.env.load_state_dict(state["environment"])
        self.policy.load_state_dict(state["policy"])
        self.log, self._record, self._start, self.seconds = (
            state[key] for key in ("log", "record", "start", "seconds")
        )
