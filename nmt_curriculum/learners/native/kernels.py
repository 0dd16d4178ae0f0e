"""The few operations that are much faster written by hand than left to autograd and the defaults."""

import itertools
import random
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from data_prep.vocabulary.dictionary import PAD

CPU_LOGITS_PER_CHUNK = 2**19  # stays in a core's cache
GPU_LOGITS_PER_CHUNK = 2**27
MIN_CHUNK_ROWS = 256
MOST_PLAIN_SCORES = 128**2  # in one row of the grid
FEWEST_ONEDNN_PRODUCTS = 2**20  # it takes half a millisecond to compile the kernel of each new shape
ONEDNN_IS_WIDE = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


class _Regroup(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, index: Tensor, inverse: Tensor) -> Tensor:
        context.inverse = inverse
        return rows.index_select(0, index)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.contiguous().index_select(0, context.inverse), None, None


def regroup(rows: Tensor, index: Tensor, inverse: Tensor) -> Tensor:
    """``rows[index]``, whose gradient is a gather by ``inverse`` instead of a scatter."""
    return _Regroup.apply(rows, index, inverse)


def _onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _prefers_onednn(inputs: Tensor) -> bool:
    """In float32 torch would use MKL, which leaves AVX-512 idle on AMD's CPUs and takes twice as long."""
    return ONEDNN_IS_WIDE and inputs.is_cpu and inputs.dtype == torch.float32


def product(left: Tensor, right: Tensor) -> Tensor:
    """``left @ right``, without gradients."""
    return _onednn_linear(left, right.T, None) if _prefers_onednn(left) else left @ right


def _outer_sum(left: Tensor, right: Tensor) -> Tensor:
    """``left.T @ right``. A CPU copies the transposed factor, so that should be the narrower one."""
    return product(right.T, left).T if left.is_cpu and right.size(1) < left.size(1) else product(left.T, right)


def project(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``linear``, without gradients. oneDNN adds the bias in the same pass."""
    if ONEDNN_IS_WIDE and inputs.is_cpu and inputs.dtype in (torch.float32, torch.bfloat16):
        return _onednn_linear(inputs, weight, bias)
    return functional.linear(inputs, weight, bias)


class _CpuLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(inputs, weight)
        return project(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        inputs, weight = context.saved_tensors
        return product(gradient, weight), _outer_sum(gradient, inputs), gradient.sum(0)


class Linear(torch.nn.Linear):
    def reset_parameters(self) -> None:
        """The learner sets the weights. Drawing them here would use up the caller's random numbers."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not torch.is_grad_enabled():
            return project(inputs, self.weight, self.bias)
        if ONEDNN_IS_WIDE and inputs.is_cpu:
            return _CpuLinear.apply(inputs, self.weight, self.bias)
        return functional.linear(inputs, self.weight, self.bias)


class PackedLinear(torch.nn.Module):
    """For decoding on a CPU: float32 in and out, with a weight that is laid out once for oneDNN, in ``dtype``."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.plain, self.dtype = (weight.detach().T.contiguous().T, None if bias is None else bias.detach()), dtype

    @cached_property
    def _packed(self) -> tuple[Tensor, Tensor | None]:
        weight, bias = self.plain
        packed = torch.ops.mkldnn._reorder_linear_weight(weight.to(self.dtype), MIN_CHUNK_ROWS)
        return packed, None if bias is None else bias.to(self.dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        if not ONEDNN_IS_WIDE or inputs.numel() * self.plain[0].size(0) < FEWEST_ONEDNN_PRODUCTS:
            return functional.linear(inputs, *self.plain)
        return _onednn_linear(inputs.to(self.dtype), *self._packed).float()


def _attention_weights(queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
    return torch.baddbmm(mask, queries, keys.mT, alpha=queries.size(-1) ** -0.5).softmax(-1)


class _PlainAttention(torch.autograd.Function):
    """Writes the gradients of stacked inputs in place, where autograd would make them apart and stack them."""

    @staticmethod
    def forward(context: Any, mask: Tensor, *stacks: Tensor) -> Tensor:
        queries, keys, values = itertools.chain(*stacks)
        weights = _attention_weights(queries, keys, mask)
        context.save_for_backward(weights, *stacks)
        return torch.bmm(weights, values)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weights, *stacks = context.saved_tensors
        by_stacks = [torch.empty_like(stack) for stack in stacks]
        (queries, keys, values), (by_queries, by_keys, by_values) = (
            itertools.chain(*stacks),
            itertools.chain(*by_stacks),
        )
        torch.bmm(weights.mT, gradient, out=by_values)
        by_weights = torch.bmm(gradient * queries.size(-1) ** -0.5, values.mT)
        by_scores = torch._softmax_backward_data(by_weights, weights, -1, weights.dtype)
        torch.bmm(by_scores, keys, out=by_queries)
        torch.bmm(by_scores.mT, queries, out=by_keys)
        return None, *by_stacks


def attend(stacks: Sequence[Tensor], mask: Tensor, dropout: float = 0.0) -> Tensor:
    """Scaled dot-product attention with an additive mask.

    ``stacks`` hold the queries, keys and values, in that order, along their first axes; each of the three has the shape
    (groups, length, head width). On a CPU torch's fused kernel is no faster, and far slower in bfloat16.
    """
    queries, keys, values = itertools.chain(*stacks)
    if mask.is_cuda and queries.size(1) * keys.size(1) > MOST_PLAIN_SCORES:
        with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):  # cuDNN's plans anew for every shape
            fused = functional.scaled_dot_product_attention(
                queries[None], keys[None], values[None], mask[None], dropout
            )
        return fused[0]
    if not dropout and torch.is_grad_enabled():
        return _PlainAttention.apply(mask, *stacks)
    if not dropout and mask.is_cpu:  # there, baddbmm would first copy the mask
        return torch.bmm(
            torch.add(mask, torch.bmm(queries, keys.mT), alpha=queries.size(-1) ** -0.5).softmax(-1), values
        )
    return torch.bmm(functional.dropout(_attention_weights(queries, keys, mask), dropout), values)


class Dropout:
    """On a CPU, where random numbers are slow to draw, masks are cut at random places from one long mask."""

    PERIOD, MOST_TAPES = 1_000_003, 8

    def __init__(self) -> None:
        self.rate = 0.0  # on embeddings and on the outputs of sublayers
        self._tapes: dict[tuple[float, torch.dtype], Tensor] = {}
        self._offsets = random.Random(0)

    def seed(self, seed: int) -> None:
        self._offsets.seed(seed)

    def _mask(self, like: Tensor, rate: float) -> Tensor:
        tape = self._tapes.get((rate, like.dtype))
        if tape is None or len(tape) < self.PERIOD + like.numel():
            kept = torch.rand(self.PERIOD, generator=torch.Generator().manual_seed(0)) >= rate
            tape = (kept / (1 - rate)).to(like.dtype).repeat(like.numel() // self.PERIOD + 2)
            if len(self._tapes) == self.MOST_TAPES:
                del self._tapes[next(iter(self._tapes))]
            self._tapes[rate, like.dtype] = tape
        start = self._offsets.randrange(self.PERIOD)
        return tape[start : start + like.numel()].view_as(like)

    def __call__(self, values: Tensor, rate: float) -> Tensor:
        if not rate:
            return values
        return values * self._mask(values, rate) if values.is_cpu else functional.dropout(values, rate)


def _chunks(hidden: Tensor, vocabulary: int) -> list[slice]:
    logits = CPU_LOGITS_PER_CHUNK if hidden.is_cpu else GPU_LOGITS_PER_CHUNK
    rows = max(1, logits // vocabulary // MIN_CHUNK_ROWS) * MIN_CHUNK_ROWS
    return [slice(start, start + rows) for start in range(0, len(hidden), rows)]


@torch.no_grad()
def token_log_likelihoods(hidden: Tensor, table: Tensor, labels: Tensor) -> Tensor:
    picked = [
        project(hidden[rows], table).log_softmax(-1, dtype=torch.float32).gather(1, labels[rows, None])
        for rows in _chunks(hidden, len(table))
    ]
    return torch.cat(picked)[:, 0]


@torch.no_grad()
def loss_and_gradients(
    hidden: Tensor, table: Tensor, labels: Tensor, smoothing: float, scale: float | Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """fairseq's label-smoothed cross-entropy, by chunks, so that the logits are never stored.

    Returns the smoothed and the unsmoothed loss, summed, and the smoothed one's gradients by ``hidden`` and by
    ``table``, times ``scale``. Rows whose label is padding do not count.
    """
    real, vocabulary = (labels != PAD).float(), len(table)
    spread = smoothing / (vocabulary - 1)
    weights = (real * scale).to(hidden.dtype)[:, None]
    weighted = hidden * weights
    wide = torch.float32 if hidden.dtype == torch.float16 else None  # float16 cannot hold small probabilities
    by_table = torch.zeros_like(table.T, memory_format=torch.contiguous_format)
    by_hidden, label_probabilities, label_logits = [], [], []
    for rows in _chunks(hidden, vocabulary):
        logits = project(hidden[rows], table)
        errors = logits.softmax(-1, dtype=wide)
        # Indexing, since gather and scatter convert a whole bfloat16 tensor on a CPU, and MPS has no take.
        places = torch.arange(len(labels[rows]), device=labels.device), labels[rows]
        label_probabilities.append(errors[places])
        label_logits.append(logits[places])
        on_label = (label_probabilities[-1].float() - (1 - smoothing)).to(errors.dtype)
        (errors.sub_(spread) if smoothing else errors)[places] = on_label
        errors = errors.to(hidden.dtype)
        by_hidden.append(product(errors, table))
        if _prefers_onednn(errors):
            by_table += product(weighted[rows].T, errors)
        else:
            by_table.addmm_(weighted[rows].T, errors)
    nll = -torch.cat(label_probabilities).float().clamp_(min=1e-37).log() @ real
    log_partitions = nll + torch.cat(label_logits).float() @ real
    all_logits = hidden.float().T @ real @ table.sum(0, dtype=torch.float32)
    smoothed = (1 - smoothing - spread) * nll + spread * (vocabulary * log_partitions - all_logits)
    return torch.stack([smoothed, nll]), torch.cat(by_hidden).mul_(weights), by_table.T.contiguous()
