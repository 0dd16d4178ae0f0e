"""What the environment asks of a translation trainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from data_prep.errors import InputError
from nmt_curriculum.batches import Batch, Ints, Sentences
from nmt_curriculum.options.search import SearchOptions


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """``tokens`` ends in the end symbol. Scores are natural logs; ``score`` has the length penalty applied."""

    tokens: Ints
    score: float
    token_scores: NDArray[np.float32]


class Learner(Protocol):
    device: torch.device

    def cut(self, source_sizes: Ints, target_sizes: Ints) -> list[Ints]:
        """Group pairs into batches within the set-up's limits; each group holds positions in the arguments."""

    def reset(self, seed: int) -> None:
        """New weights (or those of ``--finetune-from-model``) and a new optimiser."""

    def update(self, batches: Sequence[Batch]) -> torch.Tensor:
        """Take one step. ``batches`` is the whole update's, the same on every rank; each rank computes its share.

        Returns the criterion's loss and the unsmoothed one, in nats, summed over all ranks' target tokens, as a tensor
        of two values that stays on the device.
        """

    def learning_rate(self) -> float: ...

    def log_likelihoods(self, pairs: Batch) -> NDArray[np.float64]:
        """Of each target sentence, in nats, without dropout. Any number of pairs, on this rank alone."""

    def gradient(self, pairs: Batch) -> tuple[list[torch.Tensor], float]:
        """The unsmoothed loss's gradient, one tensor per weight matrix at any scale, and that loss in nats per token.

        There is no dropout, only this rank works, and training is unaffected.
        """

    def translate(self, sources: Sentences, search: SearchOptions) -> list[list[Hypothesis]]:
        """The ``nbest`` hypotheses of each source, best first."""

    def weights(self) -> dict[str, torch.Tensor]:
        """The model, in float32 on the CPU."""

    def load_weights(self, weights: dict[str, torch.Tensor]) -> None: ...

    def state_dict(self) -> dict[str, Any]:
        """All else that exact resume needs, as tensors and plain values."""

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class DivergedError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "The loss is no longer finite. The last good checkpoint, if any, is kept. "
            "Start a new run with a lower --lr or --muon-lr, or with --clip-norm 1."
        )
