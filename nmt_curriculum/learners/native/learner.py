"""Trains the native transformer."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_prep.errors import InputError
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import EOS, PAD, UNK
from nmt_curriculum.batches import Batch, Ints, Sentences, cut_in_order
from nmt_curriculum.hardware import ranks
from nmt_curriculum.hardware.device import keep_freed_memory, pick_device, pick_dtype
from nmt_curriculum.hardware.graphs import Graphs
from nmt_curriculum.hardware.seeding import seeded
from nmt_curriculum.learners.architectures import TransformerConfig
from nmt_curriculum.learners.files.checkpoint import read_starting_point
from nmt_curriculum.learners.native.decoder import decoder_of, packed_decoder_of
from nmt_curriculum.learners.native.initial import initial_weights
from nmt_curriculum.learners.native.kernels import loss_and_gradients, token_log_likelihoods
from nmt_curriculum.learners.native.layout import Layout
from nmt_curriculum.learners.native.model import Transformer, block_shape
from nmt_curriculum.learners.native.optimiser import Optimiser
from nmt_curriculum.learners.protocol import Hypothesis
from nmt_curriculum.learners.schedules import dropout_for, rate_factor
from nmt_curriculum.learners.search import Start, Symbols, translate
from nmt_curriculum.options import Setup
from nmt_curriculum.options.search import SearchOptions

GPU_SCORING_BATCHES = 8  # without gradients, this many fit the memory of one
FP16_START_SCALE = 1.0
FP16_SCALE_WINDOW = 2000
FP16_LEAST_SCALE = 2.0**-14


class NativeLearner:
    """Keeps the weights as one float32 vector. The model's parameters are views of a copy in the working precision."""

    def __init__(self, setup: Setup, codec: Codec, dtype: torch.dtype | None = None) -> None:
        if setup.fairseq_flags:
            raise InputError(
                f"the native learner does not support: {' '.join(setup.fairseq_flags)}. "
                "Leave that out, or pass it to fairseq with --backend fairseq."
            )
        keep_freed_memory()
        self.setup, self.codec = setup, codec
        self.device = pick_device(setup.hardware.cpu)
        self.dtype = dtype or pick_dtype(self.device, setup.hardware.precision)
        self.config = TransformerConfig.of(setup.model)
        if self.config.share_all_embeddings and codec.source.fingerprint != codec.target.fingerprint:
            raise InputError(
                "This data has two dictionaries, so embeddings cannot be shared: add --no-share-all-embeddings."
            )
        self.model = Transformer(self.config, len(codec.source), len(codec.target))
        # Matrices of one shape lie side by side, so that Muon treats them in one batched product.
        named = sorted(self.model.named_parameters(), key=lambda item: block_shape(*item) or (2**62,))
        self._shapes = {name: parameter.shape for name, parameter in named}
        self._weights = torch.zeros(sum(parameter.numel() for _, parameter in named), device=self.device)
        self._working = self._weights.to(self.dtype)
        self._gradient = torch.zeros_like(self._weights)
        self._gradient_views = list(self._views(self._gradient).values())
        self._bind(self.model, self._working)
        self._parameters = [self.model.get_parameter(name) for name in self._shapes]
        blocks = [(shape, weight.numel()) for name, weight in named if (shape := block_shape(name, weight))]
        self._optimiser = Optimiser(setup.optimisation, self._weights, self._gradient, blocks, self.dtype)
        self._seed = self._updates = self._tokens = 0
        self._loss_scale = torch.full((), FP16_START_SCALE, device=self.device)
        self._graphs = Graphs(self.device)
        self._packed: Start | None = None  # a CPU's decoder, kept until the weights change

    def _views(self, flat: Tensor) -> dict[str, Tensor]:
        parts = flat.split([shape.numel() for shape in self._shapes.values()])
        return {name: part.view(shape) for (name, shape), part in zip(self._shapes.items(), parts, strict=True)}

    def _bind(self, model: Transformer, flat: Tensor) -> None:
        model.load_state_dict(self._views(flat), assign=True)

    def cut(self, source_sizes: Ints, target_sizes: Ints) -> list[Ints]:
        return cut_in_order(source_sizes, target_sizes, self.setup.batches.max_tokens, self.setup.batches.batch_size)

    def reset(self, seed: int) -> None:
        if self.setup.finetune_from_model:
            self.load_weights(read_starting_point(self.setup.finetune_from_model, self.codec)[1])
        else:
            self.load_weights(initial_weights(self.model, seed))
        self._optimiser.reset()
        self._seed, self._updates, self._tokens = seed, 0, 0
        self._loss_scale.fill_(FP16_START_SCALE)

    def replan(self, updates: int) -> None:
        self.setup = self.setup.changed(max_update=updates)

    @torch.enable_grad()
    def _backward(self, batch: Batch, smoothing: float, scale: float | Tensor, accumulate: bool) -> Tensor:
        """Put the gradient of the summed loss, times ``scale``, into the flat gradient."""
        model, layout = self.model, Layout.of(batch, self.device, framed=self._graphs.enabled)
        model.positions(layout.target.width)  # a graph cannot copy them to the device
        factor = torch.ones((), device=self.device) * scale

        def backward() -> Tensor:
            hidden, table = model(layout), model.table("output")
            losses, by_hidden, by_table = loss_and_gradients(hidden, table, layout.labels, smoothing, factor)
            gradients = list(torch.autograd.grad([hidden, table], self._parameters, [by_hidden, by_table]))
            (torch._foreach_add_ if accumulate else torch._foreach_copy_)(self._gradient_views, gradients)
            return losses

        inputs = *layout.source.tensors, *layout.target.tensors, layout.labels, factor
        settings = layout.target.width, model.training and (model.dropout.rate,), smoothing, accumulate
        return self._graphs.run(backward, inputs, settings)

    def _step(self) -> None:
        factor = torch.full((), self._rate_factor(), device=self.device)

        def step() -> Tensor:
            self._optimiser.step(factor)
            self._weights_changed()
            return factor

        self._graphs.run(step, [factor])

    def update(self, batches: Sequence[Batch]) -> Tensor:
        if not self.model.training:
            self.model.train()
        losses = torch.zeros(2, device=self.device)
        smoothing = self.setup.optimisation.label_smoothing or 0.0
        tokens = sum(len(batch.target.tokens) for batch in batches)
        self._tokens += tokens
        # Means would underflow in float16, which keeps scaled sums until they are in float32.
        scale = self._loss_scale if self.dtype == torch.float16 else 1 / tokens
        for count, number in enumerate(range(ranks.rank(), len(batches), ranks.world_size())):
            with self._dropout(batches[number], number):
                losses += self._backward(batches[number], smoothing, scale, count > 0)
        ranks.add_up(self._gradient)
        if self.dtype == torch.float16:
            self._unscale(tokens)
        self._step()
        self._updates += 1
        return ranks.add_up(losses)

    def _dropout(self, batch: Batch, number: int) -> AbstractContextManager[None]:
        """Seeded by the batch's place in the run alone, so that resumed and distributed runs drop the same units."""
        self.model.dropout.rate = self.config.dropout
        if self.setup.optimisation.dropout_schedule == "passes" and batch.passes is not None:
            self.model.dropout.rate = dropout_for(batch.passes, len(self._weights), self._tokens)
        seed = hash((self._seed, self._updates, number)) % 2**63
        self.model.dropout.seed(seed)
        draws_globally = self.device.type != "cpu" or self.config.attention_dropout
        return seeded(seed, self.device) if draws_globally else nullcontext()

    def _unscale(self, tokens: int) -> None:
        """A float16 gradient that overflowed counts as zero, and halves the loss scale, which slowly grows back.

        Skipping the step instead would make the host wait for the device.
        """
        overflow = ~self._gradient.div_(tokens * self._loss_scale).sum().isfinite()
        self._gradient.masked_fill_(overflow, 0)
        growth = 2.0 if (self._updates + 1) % FP16_SCALE_WINDOW == 0 else 1.0
        self._loss_scale.mul_(growth + (0.5 - growth) * overflow).clamp_(min=FP16_LEAST_SCALE)

    def _rate_factor(self) -> float:
        return rate_factor(self.setup.optimisation, self._updates, self.setup.budget.max_update or 1)

    def learning_rate(self) -> float:
        return self.setup.optimisation.lr * self._rate_factor()

    def _in_batches(self, pairs: Batch, times: int = 1) -> list[Ints]:
        """Of ``times`` the size in training. Like lengths together make attention's rows narrow."""
        order, limits = (
            np.argsort(np.maximum(pairs.source.sizes, pairs.target.sizes), kind="stable"),
            self.setup.batches,
        )
        sizes = pairs.source.sizes[order], pairs.target.sizes[order]
        return [order[group] for group in cut_in_order(*sizes, times * limits.max_tokens, times * limits.batch_size)]

    @torch.no_grad()
    def log_likelihoods(self, pairs: Batch) -> NDArray[np.float64]:
        self.model.eval()
        if not len(pairs):
            return np.empty(0)
        groups, found = self._in_batches(pairs, 1 if self.device.type == "cpu" else GPU_SCORING_BATCHES), []
        for group in groups:
            layout = Layout.of(Batch.gather(pairs, group), self.device)
            likelihoods = token_log_likelihoods(self.model(layout), self.model.table("output"), layout.labels)
            found.append(likelihoods[: layout.target.count])
        order, result = np.concatenate(groups), np.empty(len(pairs))
        sizes = pairs.target.sizes[order]
        result[order] = np.add.reduceat(torch.cat(found).cpu().numpy().astype(np.float64), sizes.cumsum() - sizes)
        return result

    def gradient(self, pairs: Batch) -> tuple[list[Tensor], float]:
        self.model.eval()
        batches = [Batch.gather(pairs, group) for group in self._in_batches(pairs)]
        # Training survives an overflow in float16, so a probe must too: it lowers a scale of its own.
        scale = float(self._loss_scale) if self.dtype == torch.float16 else 1.0
        while True:
            nll = sum(self._backward(batch, 0.0, scale, count > 0)[1] for count, batch in enumerate(batches))
            if self.dtype != torch.float16 or scale < FP16_LEAST_SCALE or self._gradient.sum().isfinite():
                break
            scale /= 8
        return [view.clone() for view in self._gradient_views if view.dim() == 2], float(nll) / len(pairs.target.tokens)

    def _decoder(self) -> Start:
        if self.device.type != "cpu":
            return decoder_of(self.model.eval())
        if not self._packed:
            model = Transformer(self.config, len(self.codec.source), len(self.codec.target))
            self._bind(model, self._weights)
            # Only when asked, since in float32 a line's translation hardly ever depends on the lines beside it.
            self._packed = packed_decoder_of(model, torch.bfloat16 if self.setup.hardware.bf16 else torch.float32)
        return self._packed

    def translate(
        self, sources: Sentences, search: SearchOptions, references: Sentences | None = None, others: Sequence[Any] = ()
    ) -> list[list[Hypothesis]]:
        models = [learner._decoder() for learner in (self, *others)]
        symbols = Symbols(len(self.codec.target), EOS, PAD, UNK)
        return translate(models, symbols, sources, search, references, self.setup.batches.max_target_positions)

    def weights(self) -> dict[str, Tensor]:
        return {name: view.to("cpu", copy=True) for name, view in self._views(self._weights).items()}

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        for name in sorted(self._shapes.keys() | weights.keys()):
            stored = tuple(weights[name].shape) if name in weights else "absent"
            needed = tuple(self._shapes.get(name, ())) or "absent"
            if stored != needed:
                raise InputError(
                    f"{name} is {stored} in the checkpoint but {needed} in the model. Check the model's flags."
                )
        for name, view in self._views(self._weights).items():
            view.copy_(weights[name])
        self._weights_changed()

    def _weights_changed(self) -> None:
        self._working.copy_(self._weights)
        self._packed = None

    def state_dict(self) -> dict[str, Any]:
        counters = {"seed": self._seed, "updates": self._updates, "tokens": self._tokens}
        return {**counters, "loss_scale": float(self._loss_scale), "optimiser": self._optimiser.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._seed, self._updates, self._tokens = state["seed"], state["updates"], state.get("tokens", 0)
        self._loss_scale.fill_(state["loss_scale"])
        self._optimiser.load_state_dict(state["optimiser"])
