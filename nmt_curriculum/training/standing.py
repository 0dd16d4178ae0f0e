"""Where a run stands, beside the environment and the policy."""

import math
from dataclasses import dataclass, field
from typing import Any

from nmt_curriculum.options.validation import SCORES


@dataclass
class Standing:
    decisions: int = 0
    seconds: float = 0.0  # of training and validation
    wall_seconds: float = 0.0  # of whole commands
    saved_epochs: int = 0
    epoch_lr: float = math.inf  # the learning rate when the last pass over the corpus ended
    record: dict[str, Any] = field(default_factory=dict)  # of the decision under way; empty between decisions
    start: dict[str, Any] = field(default_factory=dict)  # the totals when it began
    validations: list[dict[str, Any]] = field(default_factory=list)  # those that are not in the log yet
    validated_at: int | None = None
    before_training: dict[str, Any] = field(default_factory=dict)  # the measures of a model that is fine-tuned

    metric: str = "loss"
    best_value: float | None = None
    best_nll: float = math.inf  # of the model that is best by the metric
    best_update: int = 0
    stale_validations: int = 0
    kept: dict[str, float] = field(default_factory=dict)  # the files of --keep-best-checkpoints, with their values

    def forget_best(self) -> None:
        self.best_value, self.validated_at, self.stale_validations, self.kept = None, None, 0, {}

    def judge(self, value: float, nll: float, update: int, impatient: bool) -> bool:
        """Whether a model with this value of the metric is the best so far. As in fairseq, a tie counts."""
        gain = math.inf if self.best_value is None else self._goodness(value) - self._goodness(self.best_value)
        self.validated_at = update
        self.stale_validations = self.stale_validations + 1 if gain <= 0 and impatient else 0
        if gain >= 0:
            self.best_value, self.best_nll, self.best_update = value, nll, update
        return gain >= 0

    def keep(self, name: str, value: float, count: int) -> bool:
        """Whether the checkpoint ``name`` is among the best ``count``. Of equals, the later ones are kept."""
        ranked = sorted({**self.kept, name: value}.items(), key=lambda item: self._goodness(item[1]))
        self.kept = dict(ranked[-count:])
        return name in self.kept

    def _goodness(self, value: float) -> float:
        return value if self.metric in SCORES else -value
