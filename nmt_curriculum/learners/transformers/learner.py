"""Fine-tunes a transformers model with AdamW in mixed precision: all of its weights, or LoRA adapters."""

import copy
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils._pytree import tree_map_only

from data_prep.errors import InputError
from data_prep.vocabulary.dictionary import EOS, PAD, UNK
from nmt_curriculum.batches import Batch, Ints, Sentences, cut_by_length
from nmt_curriculum.hardware import ranks
from nmt_curriculum.hardware.device import keep_freed_memory, pick_device, pick_dtype
from nmt_curriculum.hardware.seeding import seeded
from nmt_curriculum.learners.protocol import Hypothesis, Weights
from nmt_curriculum.learners.schedules import rate_factor
from nmt_curriculum.learners.search import Decoder, Symbols, translate
from nmt_curriculum.learners.transformers.codec import SHIFT, PretrainedCodec
from nmt_curriculum.learners.transformers.decoder import PretrainedDecoder
from nmt_curriculum.learners.transformers.fetching import fetch_weights, own_tensors
from nmt_curriculum.learners.transformers.kernels import Kernels
from nmt_curriculum.learners.transformers.model import Network, add_adapters, build_model, merged_model, stock_name
from nmt_curriculum.options import Setup
from nmt_curriculum.options.search import SearchOptions

FP16_START_SCALE, FP16_SCALE_WINDOW = 2.0**12, 2000
PROBED_SHARE = 1 / 3  # of the decoder's layers, from the top: the backward pass of a probe ends below them


def _configured(codec: PretrainedCodec, setup: Setup) -> Any:
    """The model's configuration, with the user's dropout. T5 has one rate for all."""
    config = copy.deepcopy(codec.config)
    for name, rate in setup.model.overrides().items():
        own = "dropout_rate" if name == "dropout" and hasattr(config, "dropout_rate") else name
        if not hasattr(config, own):
            raise InputError(f"A {config.model_type} model has no --{name.replace('_', '-')}. Use --dropout.")
        setattr(config, own, rate)
    return config


class TransformersLearner:
    def __init__(self, setup: Setup, codec: PretrainedCodec) -> None:
        keep_freed_memory()
        self.setup, self.codec = setup, codec
        self.device = pick_device(setup.hardware.cpu)
        self.dtype = pick_dtype(self.device, setup.hardware.precision)
        if self.dtype == torch.float16 and codec.config.model_type.endswith("t5"):
            if setup.hardware.fp16:
                raise InputError("T5's activations overflow in float16. Leave out --fp16, or use --bf16.")
            self.dtype = torch.float32
        self._config = _configured(codec, setup)
        self._attention = "sdpa" if self.device.type == "cuda" else "eager"
        self._network: Network | None = None
        self._adapted: Any = None  # peft's wrapper, with LoRA

    @property
    def network(self) -> Network:
        assert self._network, "call reset or load_weights first"
        return self._network

    def _take(self, model: Any) -> None:
        self._network, self._kernels = Network(model, self.codec, self.device), Kernels(self.dtype)

    def cut(self, source_sizes: Ints, target_sizes: Ints) -> list[Ints]:
        return cut_by_length(source_sizes, target_sizes, self.setup.batches.max_tokens, self.setup.batches.batch_size)

    def reset(self, seed: int) -> None:
        assert self.setup.finetune_from_model
        self._network = self._adapted = self._optimiser = self._gradient = None  # frees the last episode's memory
        model = build_model(self._config, fetch_weights(self.setup.finetune_from_model), self._attention)
        for name, weight in model.named_parameters():
            weight.requires_grad_(not (self._config.model_type == "marian" and "embed_positions" in name))
        if self.setup.pretrained.gradient_checkpointing:
            model.activation_checkpointing_enable({"use_reentrant": False})
            model.disable_input_require_grads()  # only the reentrant kind needs that
        if self.setup.pretrained.lora_rank:
            with seeded(seed):
                self._adapted = add_adapters(model, self.setup.pretrained)
            model.disable_input_require_grads()
        self._take(model)
        trained = [weight for weight in model.parameters() if weight.requires_grad]
        # One vector, so that ranks add it up, and it is clipped and cleared, in one call each.
        self._gradient = torch.zeros(sum(weight.numel() for weight in trained), device=self.device)
        for weight, part in zip(trained, self._gradient.split([weight.numel() for weight in trained]), strict=True):
            weight.grad = part.view_as(weight)
        options = self.setup.optimisation
        settings = options.lr, options.betas, options.adam_eps, options.weight_decay or 0.0
        self._optimiser = torch.optim.AdamW(trained, *settings, fused=True)
        self._seed, self._updates = seed, 0
        self._loss_scale = FP16_START_SCALE if self.dtype == torch.float16 else 1.0

    @contextmanager
    def _computing(self, kernels: Kernels, training: bool) -> Iterator[None]:
        if self.network.model.training != training:
            self.network.model.train(training)
        with ExitStack() as stack:
            stack.enter_context(torch.autocast(self.device.type, kernels.dtype, kernels.dtype != torch.float32))
            # A layer that is computed again must use the same kernels, and by then these have been left.
            if self.device.type == "cpu" and not (training and self.setup.pretrained.gradient_checkpointing):
                stack.enter_context(kernels)
            yield

    @torch.enable_grad()
    def _backward(self, batch: Batch, training: bool, smoothing: float, scale: float) -> Tensor:
        """Add the gradient of the summed loss, times ``scale``, to each ``grad``."""
        network = self.network
        with self._computing(self._kernels, training):
            states, labels = network.states(batch)
        losses, by_states = self._kernels.cross_entropy(states, network.table, network.bias, labels, smoothing, scale)
        states.backward(by_states)
        return losses

    def update(self, batches: Sequence[Batch]) -> Tensor:
        assert self._gradient is not None
        losses, tokens = torch.zeros(2, device=self.device), sum(len(batch.target.tokens) for batch in batches)
        self._gradient.zero_()
        for number in range(ranks.rank(), len(batches), ranks.world_size()):
            # From the batch's place in the run alone, so that resumed and distributed runs drop the same units.
            seed = hash((self._seed, self._updates, number)) % 2**63
            self._kernels.dropout.seed(seed)
            with seeded(seed, self.device):
                smoothing = self.setup.optimisation.label_smoothing or 0.0
                losses += self._backward(batches[number], True, smoothing, self._loss_scale / tokens)
        self._step(ranks.add_up(self._gradient))
        self._updates += 1
        return ranks.add_up(losses)

    def _step(self, gradient: Tensor) -> None:
        assert self._optimiser
        table, clip = self.network.table, self.setup.optimisation.clip_norm
        if self._config.model_type == "marian" and table.grad is not None:
            table.grad[self.codec.padding] = 0  # the decoder starts from this row, which CTranslate2 takes to be zero
        if self.dtype == torch.float16:
            if not gradient.div_(self._loss_scale).sum().isfinite():
                self._loss_scale /= 2
                return
            self._loss_scale *= 2 if (self._updates + 1) % FP16_SCALE_WINDOW == 0 else 1
        if clip:
            gradient *= (clip / (gradient.dot(gradient).sqrt() + 1e-6)).clamp_(max=1)
        self._optimiser.param_groups[0]["lr"] = self.learning_rate()
        self._optimiser.step()
        self._kernels.refresh()

    def replan(self, updates: int) -> None:
        self.setup = self.setup.changed(max_update=updates)

    def learning_rate(self) -> float:
        options = self.setup.optimisation
        return options.lr * rate_factor(options, self._updates, self.setup.budget.max_update or 1)

    @torch.no_grad()
    def _token_scores(self, batch: Batch) -> NDArray[np.float64]:
        network = self.network
        with self._computing(self._kernels, False):
            states, labels = network.states(batch)
        scores = self._kernels.log_likelihoods(states, network.table, network.bias, labels)
        return scores.cpu().numpy().astype(np.float64)

    def log_likelihoods(self, pairs: Batch) -> NDArray[np.float64]:
        result = np.empty(len(pairs))
        for group in self._even_groups(pairs):
            batch = Batch.gather(pairs, group)
            result[group] = np.add.reduceat(self._token_scores(batch), batch.target.starts)
        return result

    def _even_groups(self, pairs: Batch) -> list[Ints]:
        """A small sample is cut finer, since one batch of all its lengths would be mostly padding."""
        sizes = pairs.source.sizes, pairs.target.sizes
        tokens = self.setup.batches.max_tokens
        if self.device.type == "cpu":
            tokens = min(tokens, max(64, int(np.maximum(*sizes).sum()) // 2))
        return cut_by_length(*sizes, tokens, self.setup.batches.batch_size)

    @contextmanager
    def _probing(self) -> Iterator[list[Tensor]]:
        """Gradients go to the matrices of the decoder's last layers alone, and to tensors of their own."""
        named = dict(self.network.model.named_parameters())
        layers = {name: int(match[1]) for name in named if (match := re.search(r"decoder\.\w+\.(\d+)\.", name))}
        first = math.floor((1 - PROBED_SHARE) * (max(layers.values()) + 1))
        probed = [name for name, layer in layers.items() if layer >= first and named[name].dim() == 2]
        probed = [name for name in probed if ".lora_" not in name]
        earlier = {name: (weight.requires_grad, weight.grad) for name, weight in named.items()}
        gradients = {name: torch.zeros_like(named[name]) for name in probed}
        try:
            for name, weight in named.items():
                weight.requires_grad, weight.grad = name in gradients, gradients.get(name)
            yield list(gradients.values())
        finally:
            for name, weight in named.items():
                weight.requires_grad, weight.grad = earlier[name]

    def gradient(self, pairs: Batch) -> tuple[list[Tensor], float]:
        tokens = len(pairs.target.tokens)
        # A modest scale that does not follow training's, so that float16 neither overflows nor loses the gradient.
        scale = 16 / tokens
        with self._probing() as gradients:
            batches = (Batch.gather(pairs, group) for group in self._even_groups(pairs))
            nll = sum(float(self._backward(batch, False, 0.0, scale)[1]) for batch in batches)
        return gradients, nll / tokens

    def _decoder(self, kernels: Kernels, reverse: bool) -> Callable[[Sentences, int], Decoder]:
        prompt = self.codec.reverse_prompt if reverse else self.codec.prompt
        assert prompt
        self.network.model.eval()
        return partial(PretrainedDecoder, self.network, kernels, prompt)

    def _translate(
        self, sources: Sentences, search: SearchOptions, references: Sentences | None, others: Any, reverse: bool
    ) -> list[list[Hypothesis]]:
        # Shapes change at every step, and a CPU would compile a bfloat16 kernel for each.
        in_float32 = self.device.type == "cpu" and self.setup.hardware.precision == "auto"
        kernels = Kernels(torch.float32) if in_float32 else self._kernels
        ids, longest = self.codec.model_ids["target"], self.setup.batches.max_target_positions
        symbols = Symbols(len(self.network.table), *ids[[EOS, PAD, UNK]].tolist())
        if references is not None:
            references = Sentences(ids[references.tokens], references.sizes)
        with self._computing(kernels, False):
            models = [learner._decoder(kernels, reverse) for learner in (self, *others)]
            found = translate(models, symbols, sources, search, references, longest)
        return [[replace(one, tokens=np.append(one.tokens[:-1] + SHIFT, EOS)) for one in own] for own in found]

    def translate(
        self, sources: Sentences, search: SearchOptions, references: Sentences | None = None, others: Sequence[Any] = ()
    ) -> list[list[Hypothesis]]:
        return self._translate(sources, search, references, others, reverse=False)

    def back_translate(self, targets: Sentences, search: SearchOptions) -> list[list[Hypothesis]]:
        """Adapters learn the forward direction alone, so they are switched off."""
        with self._adapted.disable_adapter() if self._adapted else nullcontext():
            return self._translate(targets, search, None, (), reverse=True)

    def _tensors(self) -> Weights:
        return {stock_name(name): tensor for name, tensor in own_tensors(self.network.model).items()}

    def weights(self) -> Weights:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self._tensors().items()}

    def load_weights(self, weights: Weights) -> None:
        if self._network is None:
            self._take(merged_model(self._config, weights, self.setup.pretrained, self._attention))
            return
        own = self._tensors()
        if differing := sorted(own.keys() ^ weights.keys()) or [n for n in own if own[n].shape != weights[n].shape]:
            raise InputError(f"The checkpoint and the model differ in {differing[0]}. Check the model and --lora-rank.")
        for name, tensor in own.items():
            tensor.copy_(weights[name])
        self._kernels.refresh(frozen_too=True)

    def state_dict(self) -> dict[str, Any]:
        assert self._optimiser
        optimiser = tree_map_only(Tensor, lambda tensor: tensor.to("cpu", copy=True), self._optimiser.state_dict())
        return {"seed": self._seed, "updates": self._updates, "loss_scale": self._loss_scale, "optimiser": optimiser}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        assert self._optimiser
        self._seed, self._updates = state["seed"], state["updates"]
        self._loss_scale = state["loss_scale"] if self.dtype == torch.float16 else 1.0
        self._optimiser.load_state_dict(copy.deepcopy(state["optimiser"]))
