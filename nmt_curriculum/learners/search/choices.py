"""One step's choice of continuations: what is ruled out, and the best of the rest or a sample of it."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nmt_curriculum.batches import Ints
from nmt_curriculum.hardware.device import to_device
from nmt_curriculum.options.search import SearchOptions

FEWEST_IN_BLOCKS = 2**14
BLOCK_WIDTHS = range(256, 31, -1)


@dataclass(frozen=True)
class Symbols:
    """A model's output vocabulary: its size, and its own ids of the special symbols."""

    count: int
    end: int
    padding: int
    unknown: int


def top(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """``scores.topk(count)`` over the last of two axes, several times faster on a CPU.

    Cut each row into blocks: its best entries all lie in the blocks with the highest maxima.
    """
    rows, size = scores.shape
    if rows * size < FEWEST_IN_BLOCKS or not scores.is_cpu:
        return scores.topk(count)
    if count == 1:
        places = torch.from_numpy(scores.numpy().argmax(1, keepdims=True))  # torch's does not use vectors
        return scores.gather(1, places), places
    width = next((width for width in BLOCK_WIDTHS if size % width == 0 and size >= 4 * width * count), 0)
    if not width:
        return scores.topk(count)
    blocks = scores.view(rows, -1, width).amax(2).topk(count, sorted=False).indices
    kept = scores.view(-1, width).index_select(0, (blocks + torch.arange(rows)[:, None] * (size // width)).view(-1))
    best, among = kept.view(rows, -1).topk(count)
    return best, blocks.gather(1, among // width) * width + among % width


def _block_repeats(scores: Tensor, history: Tensor, size: int, padding: int) -> None:
    """Rule out each subword that would end a run of ``size`` which ``history``, (sentences, beam, steps), holds."""
    if history.size(2) >= size:
        runs = history.unfold(2, size, 1)
        same = (runs[..., :-1] == history[:, :, None, history.size(2) - size + 1 :]).all(3)
        scores.scatter_(2, runs[..., -1].masked_fill(~same, padding), -math.inf)


def constrain(
    scores: Tensor, step: int, forced: Ints, history: Tensor | None, symbols: Symbols, search: SearchOptions
) -> None:
    """Changes log-probabilities, (sentences, beam, vocabulary). ``forced`` has each sentence's subword, or -1."""
    if search.unkpen:
        scores[:, :, symbols.unknown] -= search.unkpen
    if len(places := np.flatnonzero(forced >= 0)):
        rows, words = to_device(np.stack([places, forced[places]]), scores.device)
        kept = scores[rows, :, words]
    scores[:, :, symbols.padding].fill_(-math.inf)
    if step < search.min_len:
        scores[:, :, symbols.end].fill_(-math.inf)
    if history is not None:
        _block_repeats(scores, history[:, : scores.size(1)], search.no_repeat_ngram_size, symbols.padding)
    if len(places):
        scores.index_fill_(0, rows, -math.inf)[rows, :, words] = kept


def best_continuations(scores: Tensor, totals: Tensor, beam: int) -> tuple[Tensor, Tensor, Tensor]:
    """Their totals, parents and subwords. Twice the beam leaves enough that do not end; greedy search needs one."""
    vocabulary = scores.size(2)
    if scores.size(1) == 1:
        best, words = top(scores[:, 0], 1 if beam == 1 else 2 * beam)
        return best + totals[:, :1], torch.zeros_like(words), words
    best, places = top(scores.add_(totals[:, :, None]).flatten(1), 2 * beam)
    return best, places // vocabulary, places % vocabulary


def sampled_continuations(
    scores: Tensor, totals: Tensor, search: SearchOptions, rng: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """One for each hypothesis. As in fairseq, a total is of the model's probabilities, not of the trimmed ones."""
    scores, words = scores.expand(-1, search.beam, -1).flatten(0, 1), None
    if search.sampling_topk > 0:
        scores, words = top(scores, min(search.sampling_topk, scores.size(1)))
    elif search.sampling_topp > 0:
        scores, words = scores.sort(descending=True)
    weights = scores.softmax(1)
    if search.sampling_topp > 0:
        weights.masked_fill_(weights.cumsum(1) - weights >= search.sampling_topp, 0)
    sums = weights.cumsum(1)
    drawn = to_device(1 - rng.random((len(sums), 1), np.float32), sums.device) * sums[:, -1:]
    picks = (sums < drawn).sum(1, keepdim=True)
    parents = torch.arange(search.beam, device=sums.device).expand(len(totals), -1)
    chosen = picks if words is None else words.gather(1, picks)
    return totals + scores.gather(1, picks).view_as(totals), parents, chosen.view_as(totals)
