"""Adam and Muon over one flat vector of weights."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from data_prep.errors import InputError
from nmt_curriculum.options import OptimisationOptions

CHOICES = {
    "optimizer": ("muon", "adam"),
    "lr_scheduler": ("trapezoid", "inverse_sqrt", "fixed"),
    "criterion": ("label_smoothed_cross_entropy", "cross_entropy"),
}
MUON_MOMENTUM = 0.95
# The quintic iteration of Jordan et al. 2024, which pushes every singular value towards 1.
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 4


def orthogonalise(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Approximately the nearest semi-orthogonal matrix to each of (count, rows, columns)."""
    tall = matrices.size(1) > matrices.size(2)
    x = (matrices / torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True).clamp_(min=1e-12)).to(dtype)
    a, b, c = NEWTON_SCHULZ
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x.mT @ x if tall else x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.baddbmm(x, x, polynomial, beta=a) if tall else torch.baddbmm(x, polynomial, x, beta=a)
    return x


class Optimiser:
    """Steps ``weights`` by ``gradient``. Both start with the hidden matrices, in the order and shapes of ``blocks``."""

    def __init__(
        self,
        options: OptimisationOptions,
        weights: Tensor,
        gradient: Tensor,
        blocks: Sequence[tuple[tuple[int, ...], int]],
        dtype: torch.dtype,
    ) -> None:
        """``blocks`` gives each hidden weight's matrix shape and its number of values."""
        for name, choices in CHOICES.items():
            if (value := getattr(options, name)) not in choices:
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} {value} is not one of {', '.join(choices)}. Others need --backend fairseq.")
        self.options, self.betas = options, options.betas
        self.weights, self.gradient = weights, gradient
        self.dtype = dtype if dtype == torch.bfloat16 else torch.float32
        self.groups: list[tuple[slice, tuple[int, ...]]] = []
        end = 0
        for shape, members in itertools.groupby(blocks if options.optimizer == "muon" else [], lambda block: block[0]):
            start, end = end, end + sum(size for _, size in members)
            self.groups.append((slice(start, end), shape))
        self.rest = slice(end, None)
        self.first = torch.zeros_like(weights)
        self.second = torch.zeros_like(weights[self.rest])
        self.steps = torch.zeros((), device=weights.device)

    def step(self, factor: Tensor) -> None:
        """One step at ``factor`` times the peak rates. The gradient is used up."""
        options, decay = self.options, self.options.weight_decay or 0.0
        if options.clip_norm:
            self.gradient *= (options.clip_norm / (self.gradient.norm() + 1e-6)).clamp_(max=1)
        for part, shape in self.groups:
            momentum = self.first[part].lerp_(self.gradient[part], 1 - MUON_MOMENTUM)
            direction = orthogonalise(self.gradient[part].lerp_(momentum, MUON_MOMENTUM).view(-1, *shape), self.dtype)
            rate = factor * options.muon_lr
            self.gradient[part] = direction.view(-1)
            if decay:
                self.weights[part].mul_(1 - rate * decay)
            self.weights[part].addcmul_(self.gradient[part], rate, value=-(max(1, shape[0] / shape[1]) ** 0.5))
        self.steps += 1
        # torch.optim's classes import the compiler on first use, which takes longer than a hundred small updates.
        torch._fused_adamw_(
            [self.weights[self.rest]],
            [self.gradient[self.rest]],
            [self.first[self.rest]],
            [self.second],
            [],
            [self.steps],
            lr=factor * options.lr,
            beta1=self.betas[0],
            beta2=self.betas[1],
            weight_decay=decay,
            eps=options.adam_eps,
            amsgrad=False,
            maximize=False,
        )

    def reset(self) -> None:
        for tensor in (self.first, self.second, self.steps):
            tensor.zero_()

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name).to("cpu", copy=True) for name in ("first", "second", "steps")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, tensor in state.items():
            getattr(self, name).copy_(tensor)
