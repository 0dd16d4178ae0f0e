"""A linear-chain CRF over batches of sentences of one length."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn


class _LogPartition(torch.autograd.Function):
    """The batch's summed log partition, by the scaled forward-backward algorithm.

    Its gradients are the marginals, so nothing is traced: autograd's bookkeeping for each position would cost more
    than the LSTM does.
    """

    @staticmethod
    def forward(ctx: Any, emissions: Tensor, transitions: Tensor) -> Tensor:
        scores = emissions.double().numpy()  # (length, batch, tags)
        peaks = scores.max(axis=2, keepdims=True)
        emit, move = np.exp(scores - peaks), np.exp(transitions.double().numpy())
        alpha, beta, scales = np.empty_like(emit), np.ones_like(emit), np.empty_like(peaks)
        for step in range(len(emit)):
            mass = emit[step] * (alpha[step - 1] @ move) if step else emit[0]
            scales[step] = mass.sum(axis=1, keepdims=True)
            alpha[step] = mass / scales[step]
        emit /= scales
        for step in range(len(emit) - 1, 0, -1):
            beta[step - 1] = (emit[step] * beta[step]) @ move.T
        tags = len(move)
        pairs = alpha[:-1].reshape(-1, tags).T @ (emit * beta)[1:].reshape(-1, tags) * move
        ctx.marginals = [torch.from_numpy(marginal).to(emissions.dtype) for marginal in (alpha * beta, pairs)]
        return emissions.new_tensor(np.log(scales).sum() + peaks.sum())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        return tuple(gradient * marginal for marginal in ctx.marginals)


class CRF(nn.Module):
    """Emissions are (length, batch, tags), and tags are (length, batch)."""

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(tags, tags))  # from, to
        self.ends = nn.Parameter(torch.zeros(2, tags))  # first, last

    def _with_ends(self, emissions: Tensor) -> Tensor:
        where = emissions.new_zeros(len(emissions), 2)
        where[0, 0] = where[-1, 1] = 1
        return emissions + (where @ self.ends)[:, None]

    def loss(self, emissions: Tensor, tags: Tensor) -> Tensor:
        """The negative log-likelihood in nats, summed over the batch."""
        emissions = self._with_ends(emissions)
        moves = torch.bincount(
            (tags[:-1] * len(self.transitions) + tags[1:]).flatten(), minlength=self.transitions.numel()
        )
        gold = emissions.gather(2, tags[..., None]).sum() + (moves * self.transitions.flatten()).sum()
        return _LogPartition.apply(emissions, self.transitions) - gold

    @torch.no_grad()
    def decode(self, emissions: Tensor) -> NDArray[np.int64]:
        """The best tags, by Viterbi's algorithm."""
        best, moves = self._with_ends(emissions).numpy(), self.transitions.detach().numpy()
        for step in range(1, len(best)):
            best[step] += (best[step - 1][:, :, None] + moves).max(axis=1)
        tags = best.argmax(axis=2)
        for step in range(len(best) - 1, 0, -1):
            tags[step - 1] = (best[step - 1] + moves.T[tags[step]]).argmax(axis=1)
        return tags
