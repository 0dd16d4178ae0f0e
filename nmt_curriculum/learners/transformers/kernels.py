"""Faster forms of what dominates an update, for any transformers model and without changing its modules.

Weights stay in float32, and gradients are added straight into their ``grad``, which the caller provides. No step makes
a tensor as large as the embedding table: the system would hand out fresh pages for it every time.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from nmt_curriculum.learners.native.kernels import Dropout, project

CPU_LOGIT_BYTES, GPU_LOGIT_BYTES = 33_000_000, 2**27
CPU_SOFTMAX_VALUES = 2**17  # stays in a core's cache
TABLE_ROWS = 4096


def _product(left: Tensor, right: Tensor) -> Tensor:
    return project(left, right.T) if left.dtype == torch.float32 else left @ right


def _add_gradient(weight: Tensor, by_outputs: Tensor, inputs: Tensor) -> None:
    assert weight.grad is not None
    rows = TABLE_ROWS if weight.is_cpu else len(weight)
    for gradient, part in zip(weight.grad.split(rows), by_outputs.split(rows, dim=1), strict=True):
        gradient.add_(_product(part.T, inputs))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, working: Tensor) -> Tensor:
        context.weight, context.working = weight, working
        context.save_for_backward(inputs if weight.requires_grad else None)
        return project(inputs, working, None if bias is None else bias.to(working.dtype))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        for_inputs, for_weight, for_bias, _ = context.needs_input_grad
        if for_weight:
            _add_gradient(context.weight, gradient, context.saved_tensors[0])
        by_inputs = _product(gradient, context.working) if for_inputs else None
        return by_inputs, None, gradient.sum(0, dtype=torch.float32) if for_bias else None, None


class _Embedding(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, ids: Tensor, table: Tensor, padding: int | None) -> Tensor:
        context.ids, context.table, context.padding = ids.flatten(), table, padding
        return table[ids]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, None]:
        rows = gradient.reshape(len(context.ids), -1)
        if context.padding is not None:
            rows = rows * (context.ids != context.padding)[:, None]
        context.table.grad.index_add_(0, context.ids, rows)
        return None, None, None


class Kernels(TorchFunctionMode):
    """Inside it, a model on a CPU calls these in place of torch's ``linear``, ``embedding`` and ``dropout``."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype, self.dropout = dtype, Dropout()
        self._copies: dict[Tensor, Tensor] = {}
        self._own: dict[Any, Callable[..., Any]] = {
            functional.linear: self._linear,
            functional.embedding: self._embed,
            functional.dropout: self._drop,
        }

    def working(self, weight: Tensor) -> Tensor:
        """A weight in the working precision. It is converted once for each update, and once in all if it is frozen."""
        if weight not in self._copies:
            with torch.inference_mode(False):  # the copy outlives a search
                self._copies[weight] = weight.detach().to(self.dtype)
        return self._copies[weight]

    @torch.no_grad()
    def refresh(self, frozen_too: bool = False) -> None:
        """Call this whenever weights have changed."""
        for weight, copy in self._copies.items():
            if copy.dtype != weight.dtype and (weight.requires_grad or frozen_too):
                copy.copy_(weight)

    def __torch_function__(self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._own.get(function, function)(*args, **(kwargs or {}))

    def _linear(self, inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        rows = inputs.reshape(-1, inputs.size(-1)).to(self.dtype)
        return _Linear.apply(rows, weight, bias, self.working(weight)).view(*inputs.shape[:-1], -1)

    def _embed(self, ids: Tensor, table: Tensor, padding_idx: int | None = None, **_: Any) -> Tensor:
        return _Embedding.apply(ids, table, padding_idx)

    def _drop(self, values: Tensor, p: float = 0.5, training: bool = True, **_: Any) -> Tensor:
        return self.dropout(values, p * training)

    def logits(self, states: Tensor, table: Tensor, bias: Tensor | None) -> Tensor:
        return project(states.to(self.dtype), self.working(table), None if bias is None else bias.to(self.dtype))

    def _logits(self, states: Tensor, table: Tensor, bias: Tensor | None) -> Iterator[tuple[slice, Tensor]]:
        count = max(64, (CPU_LOGIT_BYTES if table.is_cpu else GPU_LOGIT_BYTES) // (len(table) * self.dtype.itemsize))
        for start in range(0, len(states), count):
            rows = slice(start, start + count)
            yield rows, self.logits(states[rows], table, bias)

    @staticmethod
    def _blocks(logits: Tensor, labels: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """A few rows at a time: their logits, their log-probabilities in float32, and their labels as a column."""
        count = max(1, CPU_SOFTMAX_VALUES // logits.size(1)) if logits.is_cpu else len(logits)
        for block, wanted in zip(logits.split(count), labels[:, None].split(count), strict=True):
            yield block, block.float().log_softmax(-1), wanted

    @torch.no_grad()
    def log_likelihoods(self, states: Tensor, table: Tensor, bias: Tensor | None, labels: Tensor) -> Tensor:
        chunks = self._logits(states.to(self.dtype), table, bias)
        blocks = (block for rows, logits in chunks for block in self._blocks(logits, labels[rows]))
        return torch.cat([logs.gather(1, wanted)[:, 0] for _, logs, wanted in blocks])

    @torch.no_grad()
    def cross_entropy(
        self, states: Tensor, table: Tensor, bias: Tensor | None, labels: Tensor, smoothing: float, scale: float
    ) -> tuple[Tensor, Tensor]:
        """The smoothed and the unsmoothed loss, summed, and the first one's gradient by ``states``, times ``scale``.

        The gradient by ``table`` is added to its ``grad``, unless it is frozen. Smoothing is torch's.
        """
        working, by_states, picked, means = states.to(self.dtype), torch.empty_like(states), [], []
        for rows, logits in self._logits(working, table, bias):
            for block, logs, wanted in self._blocks(logits, labels[rows]):
                picked.append(logs.gather(1, wanted))
                means.append(logs.mean(1, keepdim=True) if smoothing else picked[-1])
                errors = logs.exp_().scatter_(1, wanted, picked[-1].exp() - (1 - smoothing))
                block.copy_((errors.sub_(smoothing / len(table)) if smoothing else errors).mul_(scale))
            by_states[rows] = _product(logits, self.working(table))
            if table.requires_grad:
                _add_gradient(table, logits, working[rows])
        nll = -torch.cat(picked).sum()
        return torch.stack([(1 - smoothing) * nll - smoothing * torch.cat(means).sum(), nll]), by_states
