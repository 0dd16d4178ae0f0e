"""Runs the native transformer a step at a time, with cached keys and values."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nmt_curriculum.batches import Sentences
from nmt_curriculum.hardware.device import to_device
from nmt_curriculum.learners.native.kernels import attend, project
from nmt_curriculum.learners.native.layout import MASKED, one_per_row
from nmt_curriculum.learners.native.model import Attention, Transformer
from nmt_curriculum.learners.search.beam import of_parents

CACHE_STEPS = 16  # the cache grows by this many steps at a time


class NativeDecoder:
    """Runs the decoder a step at a time, for ``beam`` hypotheses of each sentence.

    A sentence's hypotheses share one cache, which is never reordered: a mask shows each its own ancestors.
    """

    def __init__(self, model: Transformer, sources: Sentences, beam: int) -> None:
        table = model.table("output")
        self.model, self.beam, self.heads = model, beam, model.config.decoder_attention_heads
        self.device = table.device
        grid = one_per_row(sources, table.device)
        # Every cache is (keys and values, heads, sentences, length, head width).
        self.memories = [memory.unflatten(1, (self.heads, -1)) for memory in model.encode(grid)]
        self.caches = [memory[:, :, :, :0] for memory in self.memories]
        beyond = np.arange(grid.width) >= sources.sizes[:, None, None]
        self.source_mask = to_device(beyond, self.device).to(table) * MASKED
        self.ancestry = table.new_zeros(len(sources), beam, 0)
        self.itself = (1 - torch.eye(beam, device=self.device)).to(table) * MASKED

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

    def logits(self, states: Tensor) -> Tensor:
        return project(states, self.model.table("output"))

    def follow(self, parents: Tensor) -> None:
        self.ancestry = of_parents(self.ancestry, parents)

    def keep(self, sentences: Tensor) -> None:
        self.memories = [memory.index_select(2, sentences) for memory in self.memories]
        self.caches = [cache.index_select(2, sentences) for cache in self.caches]
        self.source_mask, self.ancestry = self.source_mask[sentences], self.ancestry[sentences]
