"""Builds a transformers model from its weights, with LoRA adapters if asked, and runs it on batches of our ids."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING

from data_prep.errors import InputError
from nmt_curriculum.batches import Batch, Ints, Sentences, positions_within
from nmt_curriculum.hardware.device import to_device
from nmt_curriculum.learners.protocol import Weights
from nmt_curriculum.learners.transformers.codec import PretrainedCodec
from nmt_curriculum.learners.transformers.fetching import quietly
from nmt_curriculum.learners.transformers.prompts import Prompt
from nmt_curriculum.options.pretrained import PretrainedOptions


def stock_name(name: str) -> str:
    """peft moves the weights of a layer that it adapts."""
    return name.replace(".base_layer.", ".")


def build_model(config: Any, weights: Weights, attention: str = "sdpa") -> Any:
    """The model of ``weights``, whose tensors it takes over. Adapters among them are left out."""
    stock = {name: weight for name, weight in weights.items() if ".lora_" not in name}
    settings = {"dtype": torch.float32, "attn_implementation": attention, "output_loading_info": True}
    kind: Any = MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING[type(config)]
    with quietly():
        model, report = kind.from_pretrained(None, config=copy.deepcopy(config), state_dict=stock, **settings)
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{missing[0]} is absent in the checkpoint, but the model needs it.")
    return model


def add_adapters(model: Any, options: PretrainedOptions) -> Any:
    """Adapts every linear layer but the output, in place, and freezes the rest. Returns peft's wrapper."""
    from peft import LoraConfig, get_peft_model

    alpha = options.lora_alpha or 2 * options.lora_rank
    return get_peft_model(model, LoraConfig(r=options.lora_rank, lora_alpha=alpha, target_modules="all-linear"))  # type: ignore[arg-type]


def merged_model(config: Any, weights: Weights, options: PretrainedOptions, attention: str = "sdpa") -> Any:
    """A stock model, with any adapters added into its weights."""
    adapters = {name: weight for name, weight in weights.items() if ".lora_" in name}
    if not adapters:
        return build_model(config, weights, attention)
    model = build_model(config, {name: weight.clone() for name, weight in weights.items()}, attention)
    wrapper = add_adapters(model, options)
    model.load_state_dict(adapters, strict=False)
    return wrapper.merge_and_unload()


def _padded(sentences: Sentences, ids: Ints, before: list[int], after: list[int], padding: int) -> Ints:
    """(sentences, width): ``before``, each sentence in the model's ``ids``, ``after``, then ``padding``."""
    count, sizes = len(sentences), sentences.sizes
    rows = np.full((count, len(before) + int(sizes.max()) + len(after)), padding)
    rows[:, : len(before)] = before
    rows[np.repeat(np.arange(count), sizes), len(before) + positions_within(sizes)] = ids[sentences.tokens]
    rows[np.arange(count)[:, None], len(before) + sizes[:, None] + np.arange(len(after))] = after
    return rows


class Network:
    """Stops short of the logits, which for a large vocabulary outweigh all else and are made a few rows at a time."""

    def __init__(self, model: Any, codec: PretrainedCodec, device: torch.device) -> None:
        self.model, self.codec, self.device = model.to(device), codec, device
        self.encoder, self.decoder = model.get_encoder(), model.get_decoder()
        self.table: Tensor = model.get_output_embeddings().weight
        bias = getattr(model, "final_logits_bias", None)
        self.bias: Tensor | None = bias[0] if bias is not None and bias.any() else None
        self.scale = model.config.d_model**-0.5 if getattr(model.config, "scale_decoder_outputs", False) else 1.0

    def _sent(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.device)

    def encode(self, sources: Sentences, prompt: Prompt) -> dict[str, Tensor]:
        """What the decoder needs of the sources, as its arguments."""
        rows = _padded(sources, self.codec.model_ids["source"], prompt.before, prompt.after, self.codec.padding)
        mask = self._sent(np.arange(rows.shape[1]) < sources.sizes[:, None] + len(prompt.before + prompt.after))
        states = self.encoder(input_ids=self._sent(rows), attention_mask=mask).last_hidden_state
        return {"encoder_hidden_states": states, "encoder_attention_mask": mask}

    def decode(self, tokens: Tensor, **arguments: Any) -> Tensor:
        return self.decoder(input_ids=tokens, **arguments).last_hidden_state * self.scale

    def states(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The decoder's state before each target token, (tokens, width), and those tokens in the model's ids."""
        start, targets, ids = self.codec.prompt.start, batch.target, self.codec.model_ids["target"]
        # Padding follows the target, so the causal mask hides it.
        rows = _padded(targets, ids, start, [], self.codec.padding)[:, :-1]
        states = self.decode(self._sent(rows), use_cache=False, **self.encode(batch.source, self.codec.prompt))
        firsts = np.arange(len(targets)) * rows.shape[1] + len(start) - 1
        places = np.repeat(firsts, targets.sizes) + positions_within(targets.sizes)
        return states.flatten(0, 1).index_select(0, self._sent(places)), self._sent(ids[targets.tokens])
