"""Runs a transformers model a step at a time, for the search that every learner of ours shares."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache

from nmt_curriculum.batches import Sentences
from nmt_curriculum.hardware.device import to_device
from nmt_curriculum.learners.transformers.kernels import Kernels
from nmt_curriculum.learners.transformers.model import Network
from nmt_curriculum.learners.transformers.prompts import Prompt


class PretrainedDecoder:
    def __init__(self, network: Network, kernels: Kernels, prompt: Prompt, sources: Sentences, beam: int) -> None:
        self.network, self.kernels, self.beam, self.device = network, kernels, beam, network.device
        self.start = to_device(np.tile(prompt.start, (len(sources), 1)), self.device)
        self.source = network.encode(sources, prompt)
        self.cache: Any = EncoderDecoderCache(DynamicCache(), DynamicCache())

    def _select(self, rows: Tensor) -> None:
        self.cache.reorder_cache(rows)
        self.source = {name: values.index_select(0, rows) for name, values in self.source.items()}

    def step(self, tokens: Tensor, position: int) -> Tensor:
        inputs = tokens.reshape(-1, 1) if position else self.start
        states = self.network.decode(inputs, cache=self.cache, use_cache=True, **self.source)[:, -1]
        if not position and self.beam > 1:  # the first step is made once for all of a sentence's hypotheses
            self._select(torch.arange(tokens.numel(), device=self.device) // self.beam)
        return states.view(len(tokens), -1, states.size(-1))

    def logits(self, states: Tensor) -> Tensor:
        return self.kernels.logits(states, self.network.table, self.network.bias)

    def follow(self, parents: Tensor) -> None:
        firsts = torch.arange(0, parents.numel(), self.beam, device=self.device)
        self.cache.self_attention_cache.reorder_cache((firsts[:, None] + parents).flatten())

    def keep(self, sentences: Tensor) -> None:
        self._select((sentences[:, None] * self.beam + torch.arange(self.beam, device=self.device)).flatten())
