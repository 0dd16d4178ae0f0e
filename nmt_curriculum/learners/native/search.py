"""Beam search that finds what fairseq's does, with cached keys and values."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from data_prep.vocabulary.dictionary import EOS, PAD
from nmt_curriculum.batches import Sentences
from nmt_curriculum.learners.native.kernels import attend, project
from nmt_curriculum.learners.native.layout import MASKED, one_per_row
from nmt_curriculum.learners.native.model import Attention, Transformer
from nmt_curriculum.learners.protocol import Hypothesis
from nmt_curriculum.options.search import SearchOptions

CACHE_STEPS = 16  # the cache grows by this many steps at a time
LOGITS_PER_CHUNK = 2**19


def top(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """``scores.topk(count)`` over the last of two axes, several times faster on a CPU.

    Fold each row into a table: its best entries all lie in the columns with the highest maxima.
    """
    rows, size = scores.shape
    depth = next((depth for depth in (40, 32, 25, 16, 8) if size % depth == 0 and size >= 2 * depth * count), 0)
    if not depth or not scores.is_cpu:
        return scores.topk(count)
    columns = scores.view(rows, depth, -1).amax(1).topk(count, sorted=False).indices
    places = (columns[:, None] + torch.arange(0, size, size // depth)[:, None]).view(rows, -1)
    best, among = scores.gather(1, places).topk(count)
    return best, places.gather(1, among)


class _Decoder:
    """Runs the decoder a step at a time, for ``beam`` hypotheses of each sentence.

    A sentence's hypotheses share one cache, which is never reordered: a mask shows each its own ancestors.
    """

    def __init__(self, model: Transformer, sources: Sentences, beam: int) -> None:
        table = model.table("output")
        self.model, self.beam, self.heads = model, beam, model.config.decoder_attention_heads
        grid = one_per_row(sources, table.device)
        # Every cache is (keys and values, heads, sentences, length, head width).
        self.memories = [memory.unflatten(1, (self.heads, -1)) for memory in model.encode(grid)]
        self.caches = [memory[:, :, :, :0] for memory in self.memories]
        beyond = np.arange(grid.width) >= sources.sizes[:, None, None]
        self.source_mask = torch.from_numpy(beyond).to(table) * MASKED
        self.ancestry = table.new_zeros(len(sources), beam, 0)
        self.itself = (1 - torch.eye(beam)).to(table) * MASKED

    def _attend(self, queries: Tensor, cache: Tensor, mask: Tensor) -> Tensor:
        """``queries`` is (heads, sentences, beam, head width); the result has one row per hypothesis."""
        attended = attend([queries.flatten(0, 1)[None], cache.flatten(1, 2)], mask)
        return attended.view(queries.shape).permute(1, 2, 0, 3).flatten(2).flatten(0, 1)

    def _by_head(self, projected: Tensor, parts: int) -> Tensor:
        return projected.view(len(self.ancestry), self.beam, parts, self.heads, -1).permute(2, 3, 0, 1, 4)

    def _self_attention(self, layer: int, mask: Tensor) -> Attention:
        def attention(projected: Tensor) -> Tensor:
            parts, end = self._by_head(projected, 3), mask.size(2)
            if self.caches[layer].size(3) < end:
                self.caches[layer] = functional.pad(self.caches[layer], (0, 0, 0, CACHE_STEPS * self.beam))
            self.caches[layer][:, :, :, end - self.beam : end] = parts[1:]
            return self._attend(parts[0], self.caches[layer][:, :, :, :end], mask)

        return attention

    def _cross_attention(self, layer: int, mask: Tensor) -> Attention:
        return lambda projected: self._attend(self._by_head(projected, 1)[0], self.memories[layer], mask)

    def step(self, tokens: Tensor, position: int) -> Tensor:
        """(sentences, beam) tokens -> (sentences, beam, width) states."""
        self.ancestry = torch.cat([self.ancestry, self.itself.expand(len(tokens), -1, -1)], dim=2)
        own, source = self.ancestry.repeat(self.heads, 1, 1), self.source_mask.repeat(self.heads, 1, 1)
        x = self.model.embed("target", tokens.reshape(-1), position, position + 1)
        for number, layer in enumerate(self.model.decoder):
            x = layer(x, self._self_attention(number, own), self._cross_attention(number, source))
        return self.model.decoder_norm(x).view(*tokens.shape, -1)

    def follow(self, parents: Tensor) -> None:
        self.ancestry = _of_parents(self.ancestry, parents)

    def keep(self, sentences: Tensor) -> None:
        self.memories = [memory.index_select(2, sentences) for memory in self.memories]
        self.caches = [cache.index_select(2, sentences) for cache in self.caches]
        self.source_mask, self.ancestry = self.source_mask[sentences], self.ancestry[sentences]


def _of_parents(history: Tensor, parents: Tensor) -> Tensor:
    return history.gather(1, parents[:, :, None].expand(-1, -1, history.size(2)))


def _candidates(
    states: Tensor, table: Tensor, totals: Tensor, at_limit: Tensor | None, first: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The best ``2 * beam`` continuations of each sentence: their totals, parents and tokens."""
    beam = totals.size(1)
    if first:
        states, totals = states[:, :1], totals[:, :1]
    rows = max(32, LOGITS_PER_CHUNK // (len(table) * states.size(1))) if states.is_cpu else len(states)
    found = []
    for start in range(0, len(states), rows):
        part = slice(start, start + rows)
        scores = project(states[part], table).log_softmax(-1, dtype=torch.float32).add_(totals[part, :, None])
        scores[:, :, PAD] = -math.inf
        if first:
            scores[:, :, EOS] = -math.inf
        if at_limit is not None:
            scores[at_limit[part], :, :EOS] = scores[at_limit[part], :, EOS + 1 :] = -math.inf
        found.append(top(scores.flatten(1), min(2 * beam, scores[0].numel())))
    best, places = (torch.cat(parts) for parts in zip(*found, strict=True))
    return best, places // len(table), places % len(table)


@torch.inference_mode()
def beam_search(model: Transformer, sources: Sentences, search: SearchOptions, longest: int) -> list[list[Hypothesis]]:
    """As in fairseq, a sentence is done once ``beam`` hypotheses have ended among the best ``beam`` of a step."""
    table = model.table("output")
    device, beam = table.device, min(search.beam, (len(table) - 1) // 2)
    decoder = _Decoder(model, sources, beam)
    finished: list[list[Hypothesis]] = [[] for _ in range(len(sources))]
    limits = np.array([min(search.length_limit(size - 1), longest - 1) for size in sources.sizes.tolist()])
    active, wanted = np.arange(len(sources)), np.full(len(sources), beam)
    tokens = torch.full((len(sources), beam, 1), EOS, device=device)
    totals = torch.zeros(len(sources), beam, 1, device=device)

    for step in range(limits.max() + 1):
        at_limit = (limits[active] == step) & (wanted[active] > 0)
        states = decoder.step(tokens[:, :, -1], step)
        forced = torch.from_numpy(at_limit).to(device) if at_limit.any() else None
        best, parents, words = _candidates(states, table, totals[:, :, -1], forced, first=step == 0)

        ends = words == EOS
        rows, columns = (ends & best.isfinite())[:, :beam].nonzero(as_tuple=True)
        if len(rows):
            ended = parents[rows, columns]
            outputs = tokens[rows, ended].roll(-1, dims=1).cpu().numpy()
            sums = torch.cat([totals[rows, ended], best[rows, columns, None]], dim=1).cpu().numpy()
            scores = (sums[:, -1] / (step + 1) ** search.lenpen).tolist()
            for sentence, *fields in zip(active[rows.cpu().numpy()], outputs, scores, np.diff(sums), strict=True):
                if wanted[sentence] > 0:
                    wanted[sentence] -= 1
                    finished[sentence].append(Hypothesis(*fields))
        wanted[active[at_limit]] = 0
        going = np.flatnonzero(wanted[active] > 0)
        if not len(going):
            break

        chosen = ends.to(torch.uint8).argsort(dim=1, stable=True)[:, :beam]
        parents = parents.gather(1, chosen)
        decoder.follow(parents)
        tokens = torch.cat([_of_parents(tokens, parents), words.gather(1, chosen)[:, :, None]], dim=2)
        totals = torch.cat([_of_parents(totals, parents), best.gather(1, chosen)[:, :, None]], dim=2)
        # Dropping sentences copies the caches, so wait until enough are done.
        if len(going) <= 0.85 * len(active):
            kept = torch.from_numpy(going).to(device)
            decoder.keep(kept)
            active, tokens, totals = active[going], tokens[kept], totals[kept]
    return [sorted(found, key=lambda hypothesis: -hypothesis.score)[: search.nbest] for found in finished]
