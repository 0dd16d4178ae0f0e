"""What we add to fairseq: the trapezoid schedule, and a Trainer that hands over its losses."""

from dataclasses import dataclass, field
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.optim.lr_scheduler import FairseqLRScheduler, register_lr_scheduler
from fairseq.trainer import Trainer
from omegaconf import II
from torch import Tensor

from nmt_curriculum.learners.protocol import DivergedError
from nmt_curriculum.learners.schedules import trapezoid


@dataclass
class TrapezoidConfig(FairseqDataclass):
    warmup_updates: int = field(default=0, metadata={"help": "updates over which the learning rate rises"})
    max_update: int = II("optimization.max_update")
    lr: list[float] = II("optimization.lr")  # noqa: RUF009


@register_lr_scheduler("trapezoid", dataclass=TrapezoidConfig)
class TrapezoidSchedule(FairseqLRScheduler):
    def step_update(self, num_updates: int) -> float:
        self.optimizer.set_lr(self.cfg.lr[0] * trapezoid(num_updates, self.cfg.warmup_updates, self.cfg.max_update))
        return self.optimizer.get_lr()


class ReportingTrainer(Trainer):
    def step(self, samples: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The criterion's logs from all ranks, unrounded. There are none if float16 overflowed."""
        self._logs: list[dict[str, Any]] = []
        self.train_step(samples, raise_oom=True)
        return self._logs

    def _reduce_and_log_stats(self, logging_outputs: list[dict[str, Any]], *_: Any) -> None:
        self._logs = logging_outputs

    def _check_grad_norms(self, grad_norm: Tensor) -> None:
        # fairseq would go on to its NanDetector, which itself fails on a transformer. Under --amp it tries again.
        if not self.cfg.common.amp and not grad_norm.isfinite().all():
            raise DivergedError
        super()._check_grad_norms(grad_norm)

    def save_checkpoint(self, *_: Any) -> None:
        """On any error, fairseq would write checkpoints/crash.pt into the working directory."""
