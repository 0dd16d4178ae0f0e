"""Runs the native transformer a step at a time, with cached keys and values."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nmt_curriculum.batches import Sentences
from nmt_curriculum.hardware.device import to_device
from nmt_curriculum.learners.native.kernels import Linear, PackedLinear, attend, project
from nmt_curriculum.learners.native.layout import MASKED, one_per_row, round_up
from nmt_curriculum.learners.native.model import Attention, Transformer
from nmt_curriculum.learners.search.beam import of_parents

CACHE_STEPS = 16  # the cache grows by this many steps at a time
KEY_MULTIPLE = 16  # attention is up to three times slower over keys that do not fill whole vectors


class NativeDecoder:
    """A sentence's hypotheses share one cache, which is never reordered: a mask shows each its own ancestors."""

    def __init__(self, model: Transformer, output: Callable[[Tensor], Tensor], sources: Sentences, beam: int) -> None:
        table = model.table("output")
        self.model, self.output, self.device = model, output, table.device
        self.beam, self.heads = beam, model.config.decoder_attention_heads
        grid = one_per_row(sources, self.device, KEY_MULTIPLE)
        # Every cache is (keys and values, heads, sentences, length, head width).
        self.memories = [memory.unflatten(1, (self.heads, -1)) for memory in model.encode(grid)]
        self.caches = [memory[:, :, :, :0] for memory in self.memories]
        beyond = np.arange(grid.width) >= sources.sizes[:, None, None]
        self.source_mask = (to_device(beyond, self.device).to(table) * MASKED).repeat(self.heads, 1, 1, 1)
        self.ancestry = table.new_zeros(len(sources), beam, 0)
        self.itself = (1 - torch.eye(beam, device=self.device)).to(table) * MASKED

    def _attend(self, queries: Tensor, cache: Tensor, mask: Tensor) -> Tensor:
        """``queries`` is (heads, sentences, beam, head width); the result has one row per hypothesis."""
        attended = attend([queries.flatten(0, 1)[None], cache.flatten(1, 2)], mask.flatten(0, 1))
        return attended.view(queries.shape).permute(1, 2, 0, 3).flatten(2).flatten(0, 1)

    def _by_head(self, projected: Tensor, parts: int) -> Tensor:
        return projected.view(self.ancestry.size(0), self.beam, parts, self.heads, -1).permute(2, 3, 0, 1, 4)

    def _self_attention(self, layer: int, start: int, mask: Tensor) -> Attention:
        def attention(projected: Tensor) -> Tensor:
            parts, length = self._by_head(projected, 3), mask.size(3)
            if self.caches[layer].size(3) < length:
                self.caches[layer] = functional.pad(self.caches[layer], (0, 0, 0, CACHE_STEPS * self.beam))
            self.caches[layer][:, :, :, start : start + self.beam] = parts[1:]
            return self._attend(parts[0], self.caches[layer][:, :, :, :length], mask)

        return attention

    def _cross_attention(self, layer: int) -> Attention:
        return lambda projected: self._attend(self._by_head(projected, 1)[0], self.memories[layer], self.source_mask)

    def step(self, tokens: Tensor, position: int) -> Tensor:
        start, end = position * self.beam, (position + 1) * self.beam
        if self.ancestry.size(2) < end:
            more = round_up(end, KEY_MULTIPLE) - self.ancestry.size(2)
            self.ancestry = functional.pad(self.ancestry, (0, more), value=MASKED)
        self.ancestry[:, :, start:end] = self.itself
        mask = self.ancestry.expand(self.heads, -1, -1, -1).contiguous()
        x = self.model.embed("target", tokens.reshape(-1), position, position + 1)
        for number, layer in enumerate(self.model.decoder):
            x = layer(x, self._self_attention(number, start, mask), self._cross_attention(number))
        return self.model.decoder_norm(x).view(*tokens.shape, -1)

    def logits(self, states: Tensor) -> Tensor:
        return self.output(states)

    def follow(self, parents: Tensor) -> None:
        self.ancestry = of_parents(self.ancestry, parents)

    def keep(self, sentences: Tensor) -> None:
        self.memories = [memory.index_select(2, sentences) for memory in self.memories]
        self.caches = [cache.index_select(2, sentences) for cache in self.caches]
        self.source_mask = self.source_mask.index_select(1, sentences)
        self.ancestry = self.ancestry.index_select(0, sentences)


def decoder_of(model: Transformer) -> Callable[[Sentences, int], NativeDecoder]:
    return partial(NativeDecoder, model, partial(project, weight=model.table("output")))


def packed_decoder_of(model: Transformer, dtype: torch.dtype) -> Callable[[Sentences, int], NativeDecoder]:
    """For a CPU. It takes over a float32 model, whose linear layers then multiply in ``dtype``."""
    for name, module in list(model.named_modules()):
        if isinstance(module, Linear):
            model.set_submodule(name, PackedLinear(module.weight, module.bias, dtype))
    return partial(NativeDecoder, model.eval(), PackedLinear(model.table("output"), None, dtype))
